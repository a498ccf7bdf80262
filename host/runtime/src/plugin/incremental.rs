//! Compiled functions, kept for the next component that carries the same interpreter.
//!
//! Cranelift finds a function by the SHA-256 of all that its code depends on, so no component can plant one for another.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use wasmparser::{Parser, Payload};
use wasmtime::CacheStore;
use xxhash_rust::xxh3::xxh3_128;

use super::shelf::{self, Shelf};

/// Less code than this is no interpreter, and would differ in the next build anyway.
const LEAST_CODE: usize = 2 << 20;

type Key = [u8; 32];

/// A file of records: a key, the length of its value in four bytes, and the value.
#[derive(Debug)]
pub(super) struct Functions {
    shelf: Shelf,
    path: PathBuf,
    known: Vec<u8>,
    index: HashMap<Key, Range<usize>>,
    new: Mutex<Vec<u8>>,
}

impl Functions {
    /// Those of the components whose largest piece of code is the same as this one's.
    pub fn of(wasm: &[u8], shelf: &Shelf) -> Option<Self> {
        let code = |payload| match payload {
            Payload::CodeSectionStart { unchecked_range: range, .. } => {
                wasm.get(range.start as usize..range.end as usize)
            }
            _ => None,
        };
        let largest = Parser::new(0).parse_all(wasm).map_while(Result::ok).filter_map(code).max_by_key(|it| it.len());
        let family = xxh3_128(largest.filter(|code| code.len() >= LEAST_CODE)?);
        let path = shelf.path(&format!("{family:032x}"), "functions");
        let known = shelf.read(&path).unwrap_or_default();
        Some(Self { shelf: shelf.clone(), path, index: index(&known), known, new: Mutex::default() })
    }

    /// Only the first of a family is written, so that the file cannot grow and later ones pay for no write.
    pub fn keep(&self) {
        match self.known.is_empty() {
            // Without it the next compile is only slower.
            true => _ = self.shelf.write(&self.path, &self.new.lock().unwrap_or_else(PoisonError::into_inner)),
            false => shelf::mark_used(&self.path),
        }
    }
}

impl CacheStore for Functions {
    fn get(&self, key: &[u8]) -> Option<Cow<'_, [u8]>> {
        self.known.get(self.index.get(key)?.clone()).map(Cow::Borrowed)
    }

    fn insert(&self, key: &[u8], value: Vec<u8>) -> bool {
        let (Ok(key), Ok(length)) = (Key::try_from(key), u32::try_from(value.len())) else { return false };
        let mut new = self.new.lock().unwrap_or_else(PoisonError::into_inner);
        [&key[..], &length.to_le_bytes(), &value].into_iter().for_each(|part| new.extend_from_slice(part));
        true
    }
}

fn index(records: &[u8]) -> HashMap<Key, Range<usize>> {
    let mut end = 0;
    let next = || {
        let (key, rest) = records.get(end..)?.split_first_chunk()?;
        let (length, rest) = rest.split_first_chunk()?;
        let start = records.len() - rest.len();
        end = start + u32::from_le_bytes(*length) as usize;
        Some((*key, start..end))
    };
    std::iter::from_fn(next).collect()
}
