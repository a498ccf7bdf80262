//! Takes a plugin out again.

use std::path::{Path, PathBuf};
use std::{fs, io};

use toolcell_runtime::Config;

use super::shelf::{self, Shelf};
use super::source::{self, Source};
use super::{ShareError, edit};

/// What there is to remove of one plugin.
pub struct Removal {
    config: Config,
    shelf: Shelf,
}

impl Removal {
    /// Looks, and changes nothing.
    pub fn of(config: &Config, name: &str) -> Result<Self, ShareError> {
        Ok(Self { config: config.clone(), shelf: Shelf::of(config, name.trim_suffix(".wasm"))? })
    }

    /// Whether it has a file or a table.
    pub fn is_installed(&self) -> bool {
        self.shelf.sha256.is_some() || self.shelf.table.is_some()
    }

    /// Its file, if the config knows no place that has it too.
    pub fn irreplaceable_file(&self) -> Option<&Path> {
        let Shelf { name, file, sha256, .. } = &self.shelf;
        let source =
            self.config.source_of(name).and_then(|it| Source::parse(it, source::config_dir(&self.config)).ok());
        let is_kept = source.is_some_and(|source| match source {
            Source::File(path) => shelf::digest_of(&path, &self.config) == *sha256,
            Source::Url(_) | Source::Registry(_) => true,
        });
        let can_be_fetched = is_kept && self.config.pin_of(name) == sha256.as_deref();
        (sha256.is_some() && !can_be_fetched).then_some(file)
    }

    /// Its store, if it has stored anything.
    pub fn store(&self) -> Option<PathBuf> {
        Some(self.config.store_file_of(&self.shelf.name)).filter(|file| file.exists())
    }

    /// The file goes first: without its table it would load again, free of its pin and its own limits.
    pub fn commit(&self, with_store: bool) -> Result<(), ShareError> {
        let Shelf { name, file, table, .. } = &self.shelf;
        table.iter().try_for_each(|_| self.config.check_savable())?;
        let turn = self.shelf.take_turn(&self.config)?;
        let config = table.as_ref().map(|_| edit::without_plugin(&turn.config, name)).transpose()?;

        // Set aside rather than deleted, until the config is known to have followed.
        let aside = file.with_file_name(format!(".{name}.removed"));
        let has_file = self.shelf.sha256.is_some();
        if has_file {
            fs::rename(file, &aside).map_err(ShareError::at(file))?;
        }
        if let Some(Err(error)) = config.map(|config| config.save()) {
            if has_file {
                fs::rename(&aside, file).map_err(ShareError::at(&aside))?;
            }
            return Err(error.into());
        }
        delete(&aside)?;

        let Some(store) = self.store().filter(|_| with_store) else { return Ok(()) };
        let endings = ["sqlite", "sqlite-wal", "sqlite-shm", "sqlite-journal"];
        endings.into_iter().try_for_each(|ending| delete(&store.with_extension(ending)))
    }
}

fn delete(file: &Path) -> Result<(), ShareError> {
    match fs::remove_file(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        deleted => deleted.map_err(ShareError::at(file)),
    }
}
