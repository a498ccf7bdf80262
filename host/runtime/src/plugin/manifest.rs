//! What a plugin is, and the rules that it must meet to load.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::{Needs, Skipped};
use crate::ToolSpec;

const MOST_TOOLS: usize = 2000;

/// What is known of a plugin before any of its tools is called.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    /// Its tools, by their declared names.
    pub tools: Vec<ToolSpec>,
    /// What it asks for. Asking grants nothing.
    pub needs: Needs,
    /// The interfaces that its code can call.
    pub imports: Vec<String>,
    /// Its exported functions that are not tools.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<Skipped>,
}

impl Manifest {
    /// All of the rules but that its schemas compile.
    pub(super) fn check(&self) -> Result<(), String> {
        // A file that is cut off between two sections can be a valid component with nothing in it.
        if self.tools.is_empty() {
            return Err("it has no tools".into());
        }
        if self.tools.len() > MOST_TOOLS {
            return Err(format!("it has {} tools, and the limit is {MOST_TOOLS}", self.tools.len()));
        }
        let mut names = HashSet::new();
        self.tools.iter().try_for_each(|spec| {
            spec.check()?;
            if names.insert(&spec.name) { Ok(()) } else { Err(format!("it declares `{}` twice", spec.name)) }
        })
    }
}
