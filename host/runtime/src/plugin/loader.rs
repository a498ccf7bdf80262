//! From a file to a plugin, by way of the cache.

use std::fs::{File, Metadata};
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tokio::sync::{OnceCell, Semaphore};

use super::cache::Cache;
use super::shelf::read_in_chunks;
use super::{Code, Compiler, Docs, Manifest, Plugin};
use crate::config::HostLimits;
use crate::platform::Stamp;
use crate::sandbox::{Grants, Invocation, LOADING_CELLS, MemoryBudget, Sandbox};
use crate::text::hex;
use crate::tool::{Declared, NATIVE};
use crate::{Config, Effect, ErrorKind, Failure, Limits, PluginId, platform};

/// About a second of computing.
const DESCRIBE_FUEL: u64 = 10_000_000_000;

/// Why a file is not a plugin.
#[derive(Debug, Clone, PartialEq, thiserror::Error, Serialize, Deserialize)]
pub enum LoadError {
    /// The file cannot be read, is too large, or is no component at all.
    #[error("{0}")]
    File(String),
    /// The compiler refused it.
    #[error("it is not a component that can run here: {0}")]
    Invalid(String),
    /// The compiler did not finish.
    #[error("compiling it {0}; change that setting, or touch the file to try again")]
    Compiler(String),
    /// It imports what the host does not have.
    #[error("it needs what this host does not offer: {0}")]
    Import(String),
    /// It did not answer when asked for its manifest.
    #[error("it failed to describe itself: {0}")]
    Describe(Failure),
    /// Its tools break a rule.
    #[error("{0}")]
    Manifest(String),
    /// The host failed, and the file may be sound.
    #[error("{0}")]
    Host(String),
}

impl From<Failure> for LoadError {
    fn from(failure: Failure) -> Self {
        Self::Host(failure.message)
    }
}

pub(crate) struct Loader {
    pub sandbox: Sandbox,
    cache: Cache,
    compiler: Compiler,
    limits: HostLimits,
    describe_limits: Limits,
    reading: Semaphore,
    building: Semaphore,
}

/// A component that is ready, with its code if that had to be mapped.
struct Loaded {
    sha256: String,
    manifest: Manifest,
    code: Option<Code>,
}

impl Loader {
    pub fn new(config: &Config, compiler: Compiler) -> Result<Self, String> {
        let sandbox = Sandbox::new(&config.host).map_err(|error| format!("{error:#}"))?;
        let cache =
            Cache::open(&config.cache_dir, &sandbox.engine, format!("{:?}", (&config.host, config.limits.memory)))
                .map_err(|error| format!("no cache: {error}"))?;
        let (timeout, memory) = (config.host.describe_timeout.0, config.limits.memory.max(Limits::default().memory));
        Ok(Self {
            sandbox,
            cache,
            compiler,
            limits: config.host.clone(),
            describe_limits: Limits { fuel: DESCRIBE_FUEL, timeout, memory, ..Limits::default() },
            reading: Semaphore::new(platform::cores()),
            // More than a small machine has cores, so that two slow plugins do not hold up a third.
            building: Semaphore::new(platform::cores().clamp(4, LOADING_CELLS as usize)),
        })
    }

    pub fn cache_dir(&self) -> &Path {
        self.cache.shelf.dir()
    }

    pub fn close(&self) {
        self.cache.close();
    }

    #[tracing::instrument(level = "debug", skip(self))]
    pub async fn load(self: &Arc<Self>, path: &Path) -> Result<Plugin, LoadError> {
        let name = plugin_name(path)?;
        let Loaded { sha256, manifest, code } = self.fetch(path).await?;
        Ok(Plugin {
            id: Arc::new(PluginId { name, sha256 }),
            path: path.to_owned(),
            tools: manifest.tools.into_iter().map(|spec| Arc::new(Declared::new(spec))).collect(),
            needs: manifest.needs,
            code: OnceCell::new_with(code),
            loader: self.clone(),
        })
    }

    pub async fn inspect(self: &Arc<Self>, path: &Path) -> Result<(PluginId, Manifest), LoadError> {
        let name = plugin_name(path)?;
        let Loaded { sha256, manifest, .. } = self.fetch(path).await?;
        Ok((PluginId { name, sha256 }, manifest))
    }

    /// The code of a plugin that was loaded from its cached manifest.
    pub(super) async fn code(self: &Arc<Self>, path: &Path, sha256: &str) -> Result<Code, LoadError> {
        if let Some(Ok(code)) = self.cached_code(sha256).await? {
            return Ok(code);
        }
        let _turn = self.building.acquire().await;
        match self.read(path).await? {
            (read, wasm) if read == sha256 => self.compile(sha256, wasm).await,
            _ => Err(LoadError::File("its compiled code has left the cache, and the file has changed since".into())),
        }
    }

    async fn fetch(self: &Arc<Self>, path: &Path) -> Result<Loaded, LoadError> {
        let file = path.to_owned();
        let turn = self.reading.acquire().await;
        let (sha256, verdict) = self
            .blocking(move |loader| {
                let (sha256, changed) = loader.known_digest(&file)?;
                let verdict = loader.cache.verdict(&sha256, changed);
                Ok((sha256, verdict))
            })
            .await?;
        drop(turn);
        if let Some(verdict) = verdict {
            return Ok(Loaded { sha256, manifest: verdict?, code: None });
        }

        // Read again only now, so that files which wait for their turn hold no memory.
        let _turn = self.building.acquire().await;
        let (sha256, wasm) = self.read(path).await?;
        let built = self.build(sha256.clone(), wasm).await;
        self.blocking(move |loader| {
            let verdict = built.as_ref().map(|loaded| &loaded.manifest);
            if !matches!(verdict, Err(LoadError::Host(_)))
                && let Err(error) = loader.cache.keep_verdict(&sha256, verdict)
            {
                tracing::warn!("cannot write to the cache: {error}");
            }
            built
        })
        .await
    }

    async fn build(self: &Arc<Self>, sha256: String, wasm: Vec<u8>) -> Result<Loaded, LoadError> {
        let (docs, wasm) = self.blocking(move |_| Ok((Docs::read(&wasm), wasm))).await?;
        let code = match self.cached_code(&sha256).await? {
            Some(Ok(code)) => code,
            _ => self.compile(&sha256, wasm).await?,
        };
        let grants = Arc::new(Grants::none(&sha256[..12], self.describe_limits));
        let call = Arc::new(Invocation::new(grants, Effect::ReadOnly, Arc::new(MemoryBudget::new(u64::MAX))));
        let manifest = code.describe(&self.sandbox, &call, &docs).await.map_err(|error| match error {
            LoadError::Describe(failure) if failure.kind == ErrorKind::Overloaded => failure.into(),
            other => other,
        })?;
        manifest.check().map_err(LoadError::Manifest)?;
        self.compiler.try_schemas(&self.sandbox, &self.limits, &manifest.tools).await?;
        Ok(Loaded { sha256, manifest, code: Some(code) })
    }

    #[tracing::instrument(level = "debug", skip(self, wasm))]
    async fn compile(self: &Arc<Self>, sha256: &str, wasm: Vec<u8>) -> Result<Code, LoadError> {
        let (code, key) =
            (self.compiler.compile(&self.sandbox, &self.limits, &self.cache.shelf, wasm).await?, sha256.to_owned());
        let unwritable = |error| LoadError::Host(format!("cannot write its compiled code to the cache: {error}"));
        self.blocking(move |loader| loader.cache.keep_code(&key, &code).map_err(unwritable)).await?;
        self.cached_code(sha256)
            .await?
            .unwrap_or_else(|| Err(LoadError::Host("the cache lost its compiled code".into())))
    }

    async fn cached_code(self: &Arc<Self>, sha256: &str) -> Result<Option<Result<Code, LoadError>>, LoadError> {
        let sha256 = sha256.to_owned();
        self.blocking(move |Self { cache, sandbox, .. }| {
            Ok(cache.code(&sha256, sandbox).map(|component| Code::link(sandbox, &component.map_err(unmappable)?)))
        })
        .await
    }

    async fn read(self: &Arc<Self>, path: &Path) -> Result<(String, Vec<u8>), LoadError> {
        let path = path.to_owned();
        self.blocking(move |loader| {
            let mut wasm = Vec::new();
            let sha256 = digest(&path, &loader.examine(&path)?, |chunk| wasm.extend_from_slice(chunk))?;
            check_header(&wasm).map_err(|reason| LoadError::File(reason.into()))?;
            Ok((sha256, wasm))
        })
        .await
    }

    /// The file's digest, and when it was last changed.
    fn known_digest(&self, path: &Path) -> Result<(String, SystemTime), LoadError> {
        let metadata = self.examine(path)?;
        let stamp = platform::stamp(path, &metadata).map_err(unreadable)?;
        let changed = metadata.modified().map_err(unreadable)?;
        if let Some(sha256) = self.cache.digest(path, stamp) {
            return Ok((sha256, changed));
        }
        let is_settled = stamp.is_settled();
        let sha256 = digest(path, &metadata, |_| {})?;
        if is_settled && Stamp::of(path) == Some(stamp) {
            // Without it the next start is only slower.
            let _ = self.cache.keep_digest(path, stamp, &sha256);
        }
        Ok((sha256, changed))
    }

    fn examine(&self, path: &Path) -> Result<Metadata, LoadError> {
        let (metadata, limit) = (path.metadata().map_err(unreadable)?, self.limits.plugin_size);
        if !metadata.is_file() {
            return Err(LoadError::File("it is not a plain file".into()));
        }
        if metadata.len() > limit.0 {
            return Err(LoadError::File(format!("it is larger than the {limit} of `plugin_size` under [host]")));
        }
        Ok(metadata)
    }

    async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T, LoadError> + Send + 'static,
    ) -> Result<T, LoadError> {
        let loader = self.clone();
        self.sandbox.workers.blocking(move || work(&loader)).await?
    }
}

/// The digest of the bytes that `each_chunk` saw.
fn digest(path: &Path, metadata: &Metadata, mut each_chunk: impl FnMut(&[u8])) -> Result<String, LoadError> {
    let (file, mut digest) = (File::open(path).map_err(unreadable)?, Sha256::new());
    read_in_chunks(&file, metadata.len(), |chunk| (digest.update(chunk), each_chunk(chunk)).1).map_err(unreadable)?;
    Ok(hex(&digest.finalize()))
}

fn unreadable(error: io::Error) -> LoadError {
    LoadError::File(format!("it cannot be read: {error}"))
}

fn unmappable(error: wasmtime::Error) -> LoadError {
    match error.chain().any(platform::is_system_error) {
        true => LoadError::Host(format!("its code cannot be mapped: {error:#}")),
        // It is too large for a cell.
        false => LoadError::Invalid(format!("{error:#}")),
    }
}

fn plugin_name(path: &Path) -> Result<String, LoadError> {
    match path.file_stem().and_then(|stem| stem.to_str()) {
        Some(NATIVE) => {
            Err(LoadError::File(format!("the name `{NATIVE}` is for an embedder's own tools; rename the file")))
        }
        Some(name) if crate::one_line(name) == name => Ok(name.to_owned()),
        _ => Err(LoadError::File("its name is not plain text; rename the file".into())),
    }
}

fn check_header(wasm: &[u8]) -> Result<(), &'static str> {
    match wasm {
        [] => Err("it is empty"),
        _ if wasmparser::Parser::is_component(wasm) => Ok(()),
        _ if wasmparser::Parser::is_core_wasm(wasm) => {
            Err("it is a core WebAssembly module, not a component; build it for the wasm32-wasip2 target")
        }
        _ => Err("it is not WebAssembly"),
    }
}
