//! The `glob` argument.

use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};
use toolcell_sdk::{Error, Result};

const MOST_ALTERNATIVES: usize = 100;

pub struct Glob {
    alternatives: Vec<Pattern>,
    /// After `!`.
    negated: bool,
    /// After `./`.
    anchored: bool,
}

impl Glob {
    pub fn new(text: &str) -> Result<Self> {
        let invalid = |cause: &str| Error::invalid_arguments(format_args!("`glob` is not a pattern: {cause}"));
        let (negated, text) = text.strip_prefix('!').map_or((false, text), |rest| (true, rest));
        let (anchored, text) = text.strip_prefix("./").map_or((false, text), |rest| (true, rest));
        let (mut pending, mut alternatives) = (vec![text.to_owned()], Vec::new());
        while let Some(text) = pending.pop() {
            match text.rsplit_once('{') {
                None => alternatives.push(Pattern::new(&text).map_err(|error| invalid(error.msg))?),
                Some((before, rest)) => {
                    let (choices, after) = rest.split_once('}').ok_or_else(|| invalid("a `{` is not closed"))?;
                    let choices = choices.split(',').take(MOST_ALTERNATIVES + 1);
                    pending.extend(choices.map(|choice| [before, choice, after].concat()));
                }
            }
            if pending.len() + alternatives.len() > MOST_ALTERNATIVES {
                return Err(invalid(&format!("its braces make more than {MOST_ALTERNATIVES} patterns")));
            }
        }
        Ok(Self { alternatives, negated, anchored })
    }

    /// Whether it speaks of subdirectories.
    pub fn goes_deeper(&self) -> bool {
        self.alternatives.iter().any(|pattern| pattern.as_str().contains('/') || pattern.as_str().contains("**"))
    }

    /// It may cover the name alone or any longer end of the path. An anchored one covers all that is below a start.
    pub fn matches(&self, path: &Path, starts: &[PathBuf]) -> bool {
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        let covers = |end: &str| self.alternatives.iter().any(|pattern| pattern.matches_with(end, options));
        let text = path.to_string_lossy();
        let covered = match self.anchored {
            true => starts.iter().filter_map(|start| path.strip_prefix(start).ok()?.to_str()).any(covers),
            false => text.match_indices('/').map(|(slash, _)| &text[slash + 1..]).chain([&*text]).any(covers),
        };
        covered != self.negated
    }
}
