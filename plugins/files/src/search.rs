use std::io::{self, BufRead, Read};
use std::path::Path;

use regex_lite::{Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::Serialize;
use toolcell_sdk::{Error, Result};

use crate::read::open_text;
use crate::roots::Walk;

const PAGE_MATCHES: usize = 100;
/// A page ends after this many bytes even with few matches, so that a huge tree does not run into the deadline.
const PAGE_WORK: usize = 16 << 20;
/// What looking at an entry, and starting a line, count as.
const WORK_PER_ENTRY: usize = 2048;
const WORK_PER_LINE: usize = 8;
/// A regex takes many times the fuel of plain text.
const WORK_PER_REGEX_BYTE: usize = 8;
const MAX_SKIPPED: usize = 20;
/// Bytes shown on each side of the start of a match.
const EXCERPT: usize = 150;

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Found {
    pub matches: Vec<Match>,
    /// The first few files that were not searched, because they are not UTF-8 text, have a line of megabytes or cannot be read.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<String>,
    /// Present if the search is not finished: pass it as `cursor`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
    #[serde(skip)]
    work: usize,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Match {
    pub path: String,
    pub line: u32,
    /// The line, or its part around the match if it is long.
    pub text: String,
}

pub enum Query {
    Exact(String),
    Lowercase(String),
    Regex(Regex),
}

impl Query {
    pub fn new(text: &str, is_regex: bool, case_sensitive: bool) -> Result<Self> {
        if text.contains('\n') {
            return Err(Error::invalid_arguments("`query` is matched within a line, so it cannot hold a line break"));
        }
        if !is_regex {
            return Ok(if case_sensitive { Self::Exact(text.to_owned()) } else { Self::Lowercase(lowercase(text)) });
        }
        let regex = RegexBuilder::new(text).case_insensitive(!case_sensitive).build();
        regex
            .map(Self::Regex)
            .map_err(|error| Error::invalid_arguments(format_args!("`query` is not a regex: {error}")))
    }

    /// About where the match starts: lowering a letter can change its length.
    fn find(&self, line: &str) -> Option<usize> {
        match self {
            Self::Exact(text) => line.find(text),
            Self::Lowercase(text) => lowercase(line).find(text),
            Self::Regex(regex) => regex.find(line).map(|found| found.start()),
        }
    }
}

/// A sigma is lowered differently at the end of a word, and a query may end within one.
fn lowercase(text: &str) -> String {
    let lowered = text.to_lowercase();
    if lowered.is_ascii() { lowered } else { lowered.replace('ς', "σ") }
}

pub fn search(walk: &Walk, query: &Query, cursor: Option<&str>) -> Result<Found> {
    let position =
        cursor.unwrap_or(":1").rsplit_once(':').and_then(|(path, line)| Some((Path::new(path), line.parse().ok()?)));
    let (from, from_line) =
        position.ok_or_else(|| Error::invalid_arguments("`cursor` must be the `next` of a search"))?;

    let mut found = Found::default();
    for entry in walk.entries(usize::MAX, from) {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) => {
                found.skip(error.path().ok_or_else(|| Error::failed(format_args!("the search broke off: {error}")))?);
                continue;
            }
        };
        let path = entry.path();
        let first_line = if path == from { from_line } else { 1 };
        if found.ends_before(path, first_line) {
            break;
        }
        found.work += WORK_PER_ENTRY;
        if !entry.file_type().is_dir() && walk.matches(path) && found.search_file(path, first_line, query).is_err() {
            found.skip(path);
        }
        if found.next.is_some() {
            break;
        }
    }
    Ok(found)
}

impl Found {
    fn search_file(&mut self, path: &Path, first_line: u32, query: &Query) -> io::Result<()> {
        let mut reader = open_text(path, first_line)?.ok_or(io::ErrorKind::InvalidData)?;
        let weight = if matches!(query, Query::Regex(_)) { WORK_PER_REGEX_BYTE } else { 1 };
        let (longest, mut read) = (PAGE_WORK / weight, String::new());
        for line in first_line..=u32::MAX {
            if reader.fill_buf()?.is_empty() || self.ends_before(path, line) {
                break;
            }
            read.clear();
            let length = (&mut reader).take(longest as u64).read_line(&mut read)?;
            self.work += weight * length + WORK_PER_LINE;
            if length == longest {
                return Err(io::ErrorKind::FileTooLarge.into());
            }
            let text = read.lines().next().unwrap_or_default();
            if let Some(at) = query.find(text) {
                let shown = text.floor_char_boundary(at.saturating_sub(EXCERPT))..text.ceil_char_boundary(at + EXCERPT);
                self.matches.push(Match {
                    path: path.to_string_lossy().into_owned(),
                    line,
                    text: text[shown].to_owned(),
                });
            }
        }
        Ok(())
    }

    /// Whether the page is full. If so, notes where the next one starts.
    fn ends_before(&mut self, path: &Path, line: u32) -> bool {
        if self.matches.len() >= PAGE_MATCHES || self.work >= PAGE_WORK {
            self.next = Some(format!("{}:{line}", path.display()));
        }
        self.next.is_some()
    }

    fn skip(&mut self, path: &Path) {
        if self.skipped.len() < MAX_SKIPPED {
            self.skipped.push(path.to_string_lossy().into_owned());
        }
    }
}
