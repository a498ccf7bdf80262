//! A directory's entries, which Wasmtime reads all at once.

use wasmtime_wasi::p2::FsResult;
use wasmtime_wasi::p2::bindings::filesystem::types::{DirectoryEntry, DirectoryEntryStream, ErrorCode};

pub(super) struct Listing {
    pub entries: std::vec::IntoIter<FsResult<DirectoryEntry>>,
    /// What the host holds for it.
    pub bytes: usize,
    /// Whether an entry was left out for its name.
    pub hides_names: bool,
}

impl Listing {
    /// A guest's libc ends a listing at its first error. So an entry that has just gone, or whose name WASI cannot
    /// express, is left out, or it would hide the rest.
    pub fn new(stream: DirectoryEntryStream) -> Self {
        let (mut entries, mut hides_names) = (Vec::new(), false);
        for entry in stream {
            match entry.as_ref().err().and_then(|error| error.downcast_ref()) {
                Some(ErrorCode::NoEntry) => {}
                Some(ErrorCode::IllegalByteSequence) => hides_names = true,
                _ => entries.push(entry),
            }
        }
        entries.shrink_to_fit();
        let names: usize = entries.iter().flatten().map(|entry| entry.name.capacity()).sum();
        Self { bytes: size_of_val(&*entries) + names, entries: entries.into_iter(), hides_names }
    }
}
