//! Fetches plugins and sends them, and lets nothing through that the host would not load.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use toolcell_runtime::{Compiler, Config, Host, LoadError, Manifest, PluginId, Size};

use super::shelf::{self, Shelf};
use super::source::{self, Source};
use super::{Previous, Proposal, ShareError, digest, name, remote};

/// What a [`Courier`] is doing.
pub enum Progress {
    /// A step has begun.
    Began(String),
    /// So much of that step's bytes have come or gone.
    Moved {
        /// Until now.
        done: Size,
        /// In all, if the server says.
        total: Option<Size>,
    },
    /// Something that the operator should know.
    Noted(String),
}

pub(super) type Report = Arc<dyn Fn(Progress) + Send + Sync>;

/// What it took to have a plugin as the config pins it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Restored {
    /// Its file was the pinned one already.
    Present,
    /// It was fetched.
    Installed,
    /// It was fetched, and the other file that had its name is now at this path.
    Replaced(PathBuf),
}

/// Fetches plugins for one config, and sends them to registries.
pub struct Courier {
    config: Config,
    compiler: Compiler,
    report: Report,
}

impl Courier {
    /// The config's file need not exist yet.
    pub fn new(config: Config, compiler: Compiler, report: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self { config, compiler, report: Arc::new(report) }
    }

    /// Publishes a plugin, and gives the reference that will always name this very artifact.
    pub async fn push(&self, file: &Path, reference: &str) -> Result<String, ShareError> {
        let reference = source::reference(reference)?;
        let wasm = shelf::read(file, self.config.largest_plugin())?;
        self.examine(&wasm).await?;
        (self.report)(Progress::Began(format!("Sending {} to {reference}", Size(wasm.len() as u64))));
        let title = file.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let sha256 = remote::push(&reference, title, wasm, &self.report).await?;
        Ok(format!("{reference}@sha256:{sha256}"))
    }

    /// Fetches a file, a URL, a reference, or what the source of the plugin with this name holds now.
    pub async fn propose(&self, what: &str, name: Option<&str>, sha256: Option<&str>) -> Result<Proposal, ShareError> {
        self.config.check_savable()?;
        let not_a_digest = || ShareError::Usage("a sha256 is 64 hex digits".into());
        let expected = sha256.map(|text| digest::parse(text).ok_or_else(not_a_digest)).transpose()?;
        let (source, usual_name, recorded) = match self.config.source_of(what) {
            Some(written) => (Source::parse(written, self.config_dir())?, what.to_owned(), written.to_owned()),
            None if !what.contains(['.', '/', '\\', ':']) => return Err(self.unknown_name()),
            None => {
                let source = Source::parse(what, Path::new(""))?;
                let (name, recorded) = (source.name(), source.recorded(self.config_dir())?);
                if source.has_private_parts() {
                    (self.report)(Progress::Noted("The URL's login and query are used now, and not recorded.".into()));
                }
                (source, name, recorded)
            }
        };
        let shelf = self.shelf_for(name, &usual_name)?;
        let old_source = self.config.source_of(&shelf.name).and_then(|it| Source::parse(it, self.config_dir()).ok());

        let wasm = self.fetch(&source, None).await?;
        expected.map_or(Ok(()), |expected| digest::verify(&wasm, &expected)).inspect_err(|_| {
            if let Source::Registry(_) = source {
                let hint =
                    "--sha256 is the file's digest. The one that `push` prints goes after an @ in the reference.";
                (self.report)(Progress::Noted(hint.into()));
            }
        })?;
        let sha256 = Config::digest_of(&wasm);
        let trusted = self.config.pin_of(&shelf.name).or(shelf.sha256.as_deref());
        let is_change = trusted.map_or(shelf.table.is_some(), |trusted| trusted != sha256);
        if let Some(old) = old_source.as_ref().filter(|old| is_change && name.is_none() && !old.is_akin_to(&source)) {
            return Err(ShareError::Usage(format!(
                "`{usual_name}` is installed from {old}. Pass --name {usual_name} to replace it, or another name to have both"
            )));
        }
        let manifest = self.examine(&wasm).await?;

        let previous = match is_change {
            true => Some(Previous {
                sha256: trusted.filter(|digest| !digest.is_empty()).map(str::to_owned),
                source: old_source.as_ref().map(Source::to_string),
                manifest: self.installed_manifest(&shelf, trusted).await,
            }),
            false => None,
        };
        // The installed file is no source of itself.
        let recorded = match &source {
            Source::File(path) if path.canonicalize().ok() == shelf.file.canonicalize().ok() => {
                self.config.source_of(&shelf.name).filter(|_| !is_change).map(str::to_owned)
            }
            _ => Some(recorded),
        };
        // With the same code nothing is asked, yet a team's next install and each update will go to the new place.
        if let (false, Some(old), Some(new)) = (is_change, self.config.source_of(&shelf.name), &recorded)
            && let Some(shown) = old_source.filter(|_| old != new)
        {
            (self.report)(Progress::Noted(format!("Its recorded source will be {new}, in place of {shown}.")));
        }
        Proposal::new(self.config.clone(), shelf, wasm, manifest, recorded, previous)
    }

    /// The plugins for which the config has a pin or a source.
    pub fn pinned(&self) -> impl Iterator<Item = &str> {
        let config = &self.config;
        config.plugin_tables().filter(|name| config.pin_of(name).or(config.source_of(name)).is_some())
    }

    /// Installs the very file that the config pins. The config is only read.
    pub async fn restore(&self, name: &str) -> Result<Restored, ShareError> {
        let shelf = Shelf::of(&self.config, name)?;
        let lacks = |what: &str| ShareError::Usage(format!("its table has no {what}"));
        let pin = self.config.pin_of(name).ok_or_else(|| lacks("`sha256`; add it by its name to review and pin it"))?;
        if shelf.sha256.as_deref() == Some(pin) {
            return Ok(Restored::Present);
        }
        let source = self.config.source_of(name).ok_or_else(|| lacks("`source`, and the pinned file is not there"))?;
        let wasm = self.fetch(&Source::parse(source, self.config_dir())?, Some(pin)).await?;
        digest::verify(&wasm, pin)?;
        self.examine(&wasm).await?;
        let _turn = shelf.take_turn(&self.config)?;
        let (staged, aside) = (shelf.stage(&wasm)?, shelf.set_aside()?);
        shelf.put(staged)?;
        Ok(aside.map_or(Restored::Installed, Restored::Replaced))
    }

    /// The other installed plugins that declare a tool of the same name as this one does, and those names.
    pub async fn clashes(&self, proposal: &Proposal) -> Vec<(String, Vec<String>)> {
        let own: HashSet<_> = proposal.manifest.tools.iter().map(|tool| &tool.name).collect();
        let mut clashes = Vec::new();
        for file in shelf::installed(&self.config).filter(|file| file != proposal.file()) {
            // One that does not load has no tools.
            let Ok((other, manifest)) = self.inspect(&file).await else { continue };
            let shared: Vec<_> = manifest.tools.into_iter().map(|it| it.name).filter(|it| own.contains(it)).collect();
            clashes.extend((!shared.is_empty()).then_some((other.name, shared)));
        }
        clashes.sort();
        clashes
    }

    /// A bare word is never looked for on Docker Hub: a slip would fetch a stranger's code.
    fn unknown_name(&self) -> ShareError {
        let known: Vec<_> = self.config.plugin_tables().filter(|name| self.config.source_of(name).is_some()).collect();
        let known = if known.is_empty() { "none".into() } else { known.join(", ") };
        ShareError::Usage(format!(
            "that names no registry, .wasm file or https:// URL, nor a plugin with a `source` (the config has: {known})"
        ))
    }

    fn config_dir(&self) -> &Path {
        source::config_dir(&self.config)
    }

    fn shelf_for(&self, chosen: Option<&str>, usual: &str) -> Result<Shelf, ShareError> {
        let name = chosen.map_or(usual, |name| name.trim_suffix(".wasm"));
        let checked = name::check(name).and_then(|()| name::check_unlike_others(name, &self.config));
        checked.map_err(|error| ShareError::Usage(format!("{error}; choose another with --name")))?;
        Shelf::of(&self.config, name)
    }

    async fn fetch(&self, source: &Source, pin: Option<&str>) -> Result<Vec<u8>, ShareError> {
        let limit = self.config.largest_plugin();
        (self.report)(Progress::Began(format!("Fetching {source}")));
        match source {
            Source::File(path) => shelf::read(path, limit),
            Source::Url(url) => remote::download(url, limit, &self.report).await,
            Source::Registry(reference) => remote::pull(reference, pin, limit, &self.report).await,
        }
    }

    /// Loads it with nothing granted. That also fills the cache, so a running host need not compile it.
    async fn examine(&self, wasm: &[u8]) -> Result<Manifest, ShareError> {
        (self.report)(Progress::Began("Checking that it loads".into()));
        let dir = tempfile::tempdir().map_err(ShareError::at(&std::env::temp_dir()))?;
        let file = dir.path().join("plugin.wasm");
        std::fs::write(&file, wasm).map_err(ShareError::at(&file))?;
        Ok(self.inspect(&file).await?.1)
    }

    async fn inspect(&self, file: &Path) -> Result<(PluginId, Manifest), LoadError> {
        Host::builder(self.config.clone(), self.compiler.clone()).inspect(file).await
    }

    /// A file that is not the pinned one is nothing to compare with: a swap would then look like no change.
    async fn installed_manifest(&self, shelf: &Shelf, trusted: Option<&str>) -> Option<Manifest> {
        let inspected = self.inspect(&shelf.file).await;
        inspected.ok().filter(|(plugin, _)| Some(&*plugin.sha256) == trusted).map(|(_, manifest)| manifest)
    }
}
