//! The granted directories, and the paths within them. The host enforces the grants; this only explains them.

use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

use toolcell_sdk::{Error, Result};
use walkdir::{DirEntry, WalkDir};

use crate::pattern::Glob;

pub struct Roots(pub Vec<PathBuf>);

impl Roots {
    pub fn granted() -> Result<Self> {
        #[cfg(target_family = "wasm")]
        let granted = wasip2::filesystem::preopens::get_directories().into_iter().map(|(_, path)| path);
        #[cfg(not(target_family = "wasm"))]
        let granted = std::iter::empty::<String>();

        let mut roots: Vec<PathBuf> = granted.map(|path| Path::new("/").join(path).components().collect()).collect();
        if roots.is_empty() {
            // The host knows libc's words for this, and adds the denial and the config that would lift it.
            return Err(Error::failed("No such file or directory."));
        }
        roots.sort();
        Ok(Self(roots))
    }

    /// A relative path starts at the granted directory, if there is only one.
    pub fn resolve(&self, path: &str) -> Result<PathBuf> {
        let start = if let [only] = &self.0[..] { only } else { Path::new("") };
        let mut resolved = PathBuf::new();
        for component in start.join(path).components() {
            match component {
                Component::ParentDir => _ = resolved.pop(),
                other => resolved.push(other),
            }
        }
        if self.0.iter().any(|root| resolved.starts_with(root)) {
            return Ok(resolved);
        }
        let roots: Vec<_> = self.0.iter().map(|root| root.to_string_lossy()).collect();
        Err(Error::invalid_arguments(format_args!("`{path}` is outside the granted directories: {}", roots.join(", "))))
    }

    pub fn walk(&self, path: Option<&str>, glob: Option<&str>) -> Result<Walk> {
        let starts = match path {
            None | Some("" | "." | "/") => self.0.clone(),
            Some(path) => vec![self.resolve(path)?],
        };
        for start in &starts {
            start.metadata().map_err(|error| explain(start, &error))?;
        }
        Ok(Walk { starts, glob: Glob::new(glob.filter(|glob| !glob.is_empty()).unwrap_or("*"))? })
    }
}

/// The entries under some paths, in the order of their paths, so that a path can mark where a page ended.
pub struct Walk {
    pub starts: Vec<PathBuf>,
    pub glob: Glob,
}

impl Walk {
    /// Those at or after `from`. Follows no link, and enters `.git` only if it starts there.
    pub fn entries(&self, max_depth: usize, from: &Path) -> impl Iterator<Item = Result<DirEntry, walkdir::Error>> {
        let in_git =
            |entry: &DirEntry| entry.depth() > 1 && entry.path().parent().is_some_and(|dir| dir.ends_with(".git"));
        let walks = self.starts.iter().flat_map(move |start| {
            let walk = WalkDir::new(start).max_depth(max_depth).sort_by_file_name().into_iter();
            walk.filter_entry(move |entry| !in_git(entry) && (entry.path() >= from || from.starts_with(entry.path())))
        });
        let is_start = |entry: &DirEntry| entry.depth() == 0 && entry.path().is_dir();
        walks.filter(move |entry| !entry.as_ref().is_ok_and(|entry| entry.path() < from || is_start(entry)))
    }

    pub fn matches(&self, path: &Path) -> bool {
        self.glob.matches(path, &self.starts)
    }
}

pub fn explain(path: &Path, error: &io::Error) -> Error {
    let path = path.display();
    match error.kind() {
        ErrorKind::NotFound => {
            Error::invalid_arguments(format_args!("{path} does not exist; `list_files` shows what does"))
        }
        ErrorKind::IsADirectory => Error::invalid_arguments(format_args!("{path} is a directory")),
        ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => {
            Error::failed(format_args!("{path}: not permitted; it may be read-only, or a link out of its directory"))
        }
        _ => Error::failed(format_args!("{path}: {error}")),
    }
}
