//! What a guest reached for and did not get.

use std::sync::{Mutex, PoisonError};

use crate::config::plugin_table;
use crate::one_line;
use crate::text::shortened;

/// A guest can be denied without end; the first few tell the story.
const MOST_PER_CALL: usize = 8;

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{what}")]
pub(crate) struct Denial {
    /// For the model, so it holds no host path or address. It completes "the plugin was denied ...".
    pub what: String,
    /// For the operator: the line of the plugin's table that would allow it, if any would.
    pub remedy: Option<String>,
}

impl Denial {
    pub fn new(what: impl AsRef<str>) -> Self {
        Self { what: one_line(&shortened(what.as_ref(), 300)).into_owned(), remedy: None }
    }

    pub fn allowed_by(self, line: impl AsRef<str>) -> Self {
        Self { remedy: Some(shortened(line.as_ref(), 600).into_owned()), ..self }
    }

    /// `what` without the path or key in quotes, which may have come from the arguments.
    pub fn without_names(&self) -> String {
        let Some((before, rest)) = self.what.split_once('"') else { return self.what.clone() };
        let after = rest.rsplit_once('"').filter(|_| !rest.ends_with('…')).map_or("", |(_, after)| after);
        format!("{before}\"…\"{after}")
    }

    /// What the guest is told.
    pub fn sentence(&self) -> String {
        format!("The plugin was denied {}.", self.what)
    }
}

#[derive(Default)]
pub(super) struct Denials(Mutex<Vec<Denial>>);

impl Denials {
    pub fn record(&self, plugin: &str, denial: Denial) {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if all.len() >= MOST_PER_CALL || all.contains(&denial) {
            return;
        }
        let what = &denial.what;
        match &denial.remedy {
            Some(line) => {
                tracing::warn!(
                    "`{plugin}` was denied {what}. To allow it, merge into {}: {line}",
                    plugin_table(plugin)
                );
            }
            None => tracing::warn!("`{plugin}` was denied {what}."),
        }
        all.push(denial);
    }

    pub fn all(&self) -> Vec<Denial> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}
