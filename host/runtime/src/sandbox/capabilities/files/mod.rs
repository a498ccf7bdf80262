//! Granted directories.
//!
//! Wasmtime keeps every path beneath its directory. This adds what it leaves open: which directories may be granted
//! at all, a limit on writing and on open files, and no links or special files.

mod descriptor;
mod disk;
mod listing;
mod reserved;

use std::collections::BTreeSet;
use std::fs::File;
use std::sync::Weak;

use tokio::sync::RwLock;
use wasmtime::component::{HasData, Linker};
use wasmtime_wasi::p2::bindings::filesystem::{preopens, types};
use wasmtime_wasi::{FsPerms, WasiCtxBuilder};

pub(crate) use reserved::Reserved;

use crate::config::DirGrant;
use crate::platform::Identity;
use crate::sandbox::{CellState, Denial, Invocation};
use crate::{Effect, Failure};

/// A plugin's directories, by their real paths.
#[derive(Default)]
pub(crate) struct GrantedDirs {
    dirs: Vec<DirGrant>,
    /// Keeps one call from renaming a FIFO into a path between another's look at it and its opening.
    renaming: RwLock<()>,
}

impl GrantedDirs {
    pub fn check(grants: &[DirGrant], reserved: &Reserved) -> Result<Self, String> {
        let check = |grant: &DirGrant| {
            let refuse = |reason: &str| format!("the grant of {} is refused: {reason}", grant.host.display());
            let host = grant.host.canonicalize().map_err(|error| refuse(&error.to_string()))?;
            if !host.is_dir() {
                return Err(refuse("it is not a directory"));
            }
            reserved
                .check_way(&grant.host)
                .and_then(|()| reserved.check(&host, grant.write))
                .map_err(|reason| refuse(&reason))?;
            Ok(DirGrant { host, ..grant.clone() })
        };
        let dirs: Vec<_> = grants.iter().map(check).collect::<Result<_, _>>()?;
        for inner in dirs.iter().filter(|dir| !dir.write) {
            if let Some(outer) = dirs.iter().find(|outer| outer.write && inner.host.starts_with(&outer.host)) {
                let (inner, outer) = (inner.host.display(), outer.host.display());
                return Err(format!("the read-only grant of {inner} is refused: it can be written through {outer}"));
            }
        }
        Ok(Self { dirs, renaming: RwLock::default() })
    }

    pub fn all(&self) -> &[DirGrant] {
        &self.dirs
    }
}

/// What one cell has done with files.
#[derive(Default)]
pub(crate) struct FileUse {
    looked_for_dirs: bool,
    /// A stream keeps its file open after the descriptor is dropped, so count the files themselves.
    open: Vec<Weak<File>>,
    listings: usize,
    warned_of_names: bool,
    created: BTreeSet<Identity>,
}

impl FileUse {
    /// A guest's libc finds by itself that a path is in no granted directory, so the host sees no request to deny.
    /// All that shows is libc's wording in the failure.
    pub fn explain_missing(&self, call: &Invocation, failure: &mut Failure) {
        if !self.looked_for_dirs || !failure.message.to_ascii_lowercase().contains("no such file") {
            return;
        }
        let visible: Vec<&str> = call.grants.dirs.all().iter().map(|dir| dir.guest.as_str()).collect();
        if visible.is_empty() {
            let line = r#"dirs = [{ host = "DIRECTORY", guest = "/data" }]"#;
            call.deny(Denial::new("access to files: no directory is granted").allowed_by(line));
        } else {
            failure.append(&format!("The plugin can see only {}.", visible.join(" and ")));
        }
    }
}

struct Guarded;

impl HasData for Guarded {
    type Data<'a> = descriptor::Files<'a>;
}

pub(super) fn link(linker: &mut Linker<CellState>) -> wasmtime::Result<()> {
    types::add_to_linker::<_, Guarded>(linker, |cell| descriptor::Files(cell))?;
    preopens::add_to_linker::<_, Guarded>(linker, |cell| descriptor::Files(cell))
}

pub(super) fn prepare(wasi: &mut WasiCtxBuilder, call: &Invocation) {
    for DirGrant { host, guest, write } in call.grants.dirs.all() {
        let access = if *write && call.effect != Effect::ReadOnly { FsPerms::ReadWrite } else { FsPerms::ReadOnly };
        // A link that has taken the directory's place since the check could lead anywhere.
        let unmoved = host.canonicalize().is_ok_and(|real| real == *host);
        if !unmoved || wasi.preopened_dir(host, guest, access).is_err() {
            call.deny(Denial::new(format!("{guest}, whose directory has gone or moved")));
        }
    }
}
