use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;
use toolcell_sdk::{Error, Result};

use crate::roots::Walk;

const PAGE_ENTRIES: usize = 200;
/// A page ends here even if few entries matched, so that a huge tree does not run into the deadline.
const PAGE_VISITS: usize = 20_000;

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Listing {
    /// The directories that were listed.
    pub directories: Vec<String>,
    pub entries: Vec<Entry>,
    /// Present if there is more: pass it as `cursor`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Entry {
    pub path: String,
    pub kind: Kind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes: Option<u64>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    File,
    Directory,
    Link,
    Unreadable,
}

pub fn list(walk: &Walk, recursive: bool, cursor: Option<&str>) -> Result<Listing> {
    let text = |path: &Path| path.to_string_lossy().into_owned();
    let mut listing =
        Listing { directories: walk.starts.iter().map(|start| text(start)).collect(), ..Listing::default() };
    let depth = if recursive || walk.glob.goes_deeper() { usize::MAX } else { 1 };
    let entries = walk.entries(depth, Path::new(cursor.unwrap_or_default()));
    for (visits, entry) in entries.enumerate() {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) => {
                let path = error.path().ok_or_else(|| Error::failed(format_args!("the listing broke off: {error}")))?;
                listing.entries.push(Entry { path: text(path), kind: Kind::Unreadable, bytes: None });
                continue;
            }
        };
        if listing.entries.len() >= PAGE_ENTRIES || visits >= PAGE_VISITS {
            listing.next = Some(text(entry.path()));
            break;
        }
        if walk.matches(entry.path()) {
            let (kind, bytes) = match entry.file_type() {
                kind if kind.is_dir() => (Kind::Directory, None),
                kind if kind.is_symlink() => (Kind::Link, None),
                kind if kind.is_file() => (Kind::File, entry.metadata().ok().map(|metadata| metadata.len())),
                _ => (Kind::Unreadable, None),
            };
            listing.entries.push(Entry { path: text(entry.path()), kind, bytes });
        }
    }
    Ok(listing)
}
