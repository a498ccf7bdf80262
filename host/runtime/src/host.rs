//! The host: what every front end holds.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use tokio::sync::watch;
use tracing::Instrument;

use crate::config::UNATTACHED;
use crate::executor::{self, AuditLog, Gate, Lane, ResultCache};
use crate::native;
use crate::plugin::Loader;
use crate::registry::{Registry, Subscription};
use crate::sandbox::{Sandbox, Workers};
use crate::{
    Call, Catalog, Checked, Compiler, Config, ConfigError, Decision, Failure, Fence, LoadError, Manifest, NativeTool,
    Outcome, PluginId, Tool, Toolset, ToolsetError,
};

/// Loaded plugins, and the means to call their tools. Cheap to clone. It has threads of its own,
/// so its futures work on any executor.
#[derive(Clone)]
pub struct Host {
    shared: Arc<Shared>,
    fence: Option<Fence>,
}

pub(crate) struct Shared {
    loader: Arc<Loader>,
    registry: Subscription,
    results: OnceLock<ResultCache>,
    pub gate: Gate,
}

/// Sets up a [`Host`].
pub struct HostBuilder {
    config: Config,
    compiler: Compiler,
    extra_dirs: Vec<PathBuf>,
    natives: Vec<NativeTool>,
    watch: bool,
}

/// Why a host could not start. A broken plugin is never the cause: see [`Catalog::problems`].
#[derive(Debug, thiserror::Error)]
pub enum HostError {
    /// The config names something that cannot be used.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// One of the embedder's own tools breaks a rule.
    #[error("{0}")]
    NativeTool(String),
    /// The system refused threads, memory or a directory.
    #[error("cannot start the sandbox: {0}")]
    System(String),
}

impl HostBuilder {
    /// Adds a plugin directory. Its plugins get no grants, unless the config pins them by `sha256`.
    pub fn plugins(mut self, dir: impl Into<PathBuf>) -> Self {
        self.extra_dirs.push(dir.into());
        self
    }

    /// Adds one of the embedder's own tools. No plugin can take its name.
    pub fn native(mut self, tool: NativeTool) -> Self {
        self.natives.push(tool);
        self
    }

    /// Whether to follow changes to the plugin directories and the config file. Off by default.
    pub fn watch(self, watch: bool) -> Self {
        Self { watch, ..self }
    }

    /// Starts the host and waits until every plugin is loaded or refused.
    pub async fn load(self) -> Result<Host, HostError> {
        let host = self.start()?;
        host.loaded().await;
        Ok(host)
    }

    /// Starts the host at once. Its tools appear as their plugins load.
    pub fn start(self) -> Result<Host, HostError> {
        let Self { config, compiler, extra_dirs, natives, watch } = self;
        if config.lacks_backends() {
            let path = config.path().map(Into::into).unwrap_or_default();
            return Err(ConfigError { path, reason: UNATTACHED.to_owned() }.into());
        }
        let natives = native::check(natives)?;
        let audit = AuditLog::open(&config)?;
        let loader = Arc::new(Loader::new(&config, compiler).map_err(HostError::System)?);
        let gate = Gate::new(config.host.concurrency.get(), config.host.queue, "The host");
        // The working directory may change while the host runs.
        let extra_dirs = extra_dirs.into_iter().map(|dir| std::path::absolute(&dir).unwrap_or(dir)).collect();
        let registry = Registry::start(loader.clone(), config, audit, extra_dirs, natives, watch)
            .map_err(|error| HostError::System(error.to_string()))?;
        Ok(Host { shared: Arc::new(Shared { loader, registry, results: OnceLock::new(), gate }), fence: None })
    }

    /// Reads what one file is, with nothing granted to it and no other plugin loaded.
    pub async fn inspect(self, file: &Path) -> Result<(PluginId, Manifest), LoadError> {
        let loader = Arc::new(Loader::new(&self.config, self.compiler).map_err(LoadError::Host)?);
        let (file, worker) = (file.to_owned(), loader.clone());
        let inspected = loader.sandbox.workers.spawn(async move { worker.inspect(&file).await }).await;
        loader.close();
        inspected.map_err(|error| LoadError::Host(error.to_string()))?
    }
}

impl Host {
    /// Begins to set up a host.
    pub fn builder(config: Config, compiler: Compiler) -> HostBuilder {
        HostBuilder { config, compiler, extra_dirs: Vec::new(), natives: Vec::new(), watch: false }
    }

    /// The same host, whose calls must also pass the fence.
    pub fn fenced(&self, fence: Fence) -> Self {
        Self { shared: self.shared.clone(), fence: Some(fence) }
    }

    /// Waits until every plugin that was there at the start is loaded or refused.
    pub async fn loaded(&self) {
        let _ = self.subscribe().wait_for(|catalog| catalog.is_loaded()).await;
    }

    /// The tools and the config as they are now.
    pub fn catalog(&self) -> Arc<Catalog> {
        self.shared.registry.catalog.borrow().clone()
    }

    /// Each new catalog from now on. The channel closes when no more can come.
    pub fn subscribe(&self) -> watch::Receiver<Arc<Catalog>> {
        let mut receiver = self.shared.registry.catalog.clone();
        receiver.mark_unchanged();
        receiver
    }

    /// The tools of a toolset, by name.
    pub fn tools(&self, toolset: &Toolset) -> Vec<Arc<Tool>> {
        self.catalog().tools(toolset).cloned().collect()
    }

    /// One of the config's toolsets, as it is now.
    pub fn toolset(&self, name: &str) -> Result<Toolset, ToolsetError> {
        self.catalog().config().toolset(name)
    }

    /// Takes a call the whole way. One that needs a person's approval is denied. Dropping the future stops the tool.
    pub async fn call(&self, call: Call) -> Outcome {
        match self.check(call).await.map(Checked::decide) {
            Ok(Decision::Allow(cleared)) => cleared.run().await,
            Ok(Decision::Ask(pending)) => pending.nobody_to_ask(),
            Ok(Decision::Deny(outcome)) | Err(outcome) => outcome,
        }
    }

    /// The first step of a call, for a front end that can ask a person: looks up the tool, and repairs and
    /// validates the arguments. [`Checked::decide`] is the next.
    pub async fn check(&self, call: Call) -> Result<Checked, Outcome> {
        self.check_in(self.catalog(), call).await
    }

    /// As [`check`](Self::check), with the tools and config of one of this host's catalogs.
    pub async fn check_in(&self, catalog: Arc<Catalog>, call: Call) -> Result<Checked, Outcome> {
        let span = tracing::debug_span!("check", tool = ?crate::text::shortened(&call.name, 100), id = call.id);
        Checked::new(&self.shared, self.fence.clone(), catalog, call).instrument(span).await
    }

    /// Answers and audits a call that will not run, such as one that was cut off or cancelled.
    pub fn abandon(&self, call: Call, failure: Failure) -> Outcome {
        executor::abandon(&self.catalog(), &call, failure)
    }
}

impl Shared {
    pub fn sandbox(&self) -> &Sandbox {
        &self.loader.sandbox
    }

    pub fn workers(&self) -> &Workers {
        &self.loader.sandbox.workers
    }

    pub fn results(&self) -> &ResultCache {
        self.results.get_or_init(ResultCache::new)
    }

    /// Does a plugin's slow work on a thread of its own, but no more of it at once than there are cores.
    pub async fn compute<T: Send + 'static>(
        &self,
        lane: &Lane,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Failure> {
        let turn = lane.computing.clone().acquire_owned().await;
        self.workers().blocking(move || (work(), turn).0).await
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.loader.close();
    }
}
