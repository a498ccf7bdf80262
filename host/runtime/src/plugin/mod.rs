//! A plugin: one version of one component, from its file to a call of one of its tools.

mod cache;
mod compiler;
mod contract;
mod functions;
mod incremental;
mod job;
mod loader;
mod manifest;
mod needs;
mod pauses;
mod reply;
mod shelf;

use std::path::PathBuf;
use std::pin::pin;
use std::sync::Arc;
use std::time::Instant;

use tokio::sync::OnceCell;
use wasmtime::component::{Component, InstancePre};

pub use compiler::Compiler;
pub use functions::Skipped;
pub use job::compile_for_parent;
pub use loader::LoadError;
pub(crate) use loader::Loader;
pub use manifest::Manifest;
pub use needs::Needs;
pub(crate) use reply::{Reply, Stop};

use crate::sandbox::{Cell, CellState, Invocation, Sandbox, Standby};
use crate::tool::Declared;
use crate::{ErrorKind, Failure, PluginId};
use functions::{Docs, Functions};

pub(crate) struct Plugin {
    pub id: Arc<PluginId>,
    pub path: PathBuf,
    pub tools: Vec<Arc<Declared>>,
    pub needs: Needs,
    /// After a warm start, mapped only when a tool is first called.
    code: OnceCell<Code>,
    loader: Arc<Loader>,
}

impl Plugin {
    pub fn is_mapped(&self) -> bool {
        self.code.initialized()
    }

    pub async fn code(&self) -> Result<&Code, Failure> {
        let code = self.code.get_or_try_init(|| Box::pin(self.loader.code(&self.path, &self.id.sha256))).await;
        code.map_err(|error| {
            tracing::error!("{}: {error}", self.path.display());
            Failure::new(ErrorKind::Failed, "The tool's plugin could not be loaded.")
        })
    }
}

/// A component that is compiled and linked.
pub(crate) struct Code {
    linked: InstancePre<CellState>,
    exports: Exports,
    standby: Option<Standby>,
}

enum Exports {
    Contract(contract::Exports),
    Functions(Functions),
}

impl Code {
    fn link(sandbox: &Sandbox, component: &Component) -> Result<Self, LoadError> {
        let linked = sandbox.link(component).map_err(|error| LoadError::Import(format!("{error:#}")))?;
        let exports = match contract::Exports::find(component)? {
            Some(contract) => Exports::Contract(contract),
            None => Exports::Functions(Functions::find(component)?),
        };
        Ok(Self { standby: Standby::new(&linked), linked, exports })
    }

    /// Asks the plugin what it is. Instantiating runs guest code too, so it is inside the deadline.
    async fn describe(&self, sandbox: &Sandbox, call: &Arc<Invocation>, docs: &Docs) -> Result<Manifest, LoadError> {
        let component = self.linked.component();
        let imports = component.component_type().imports(component.engine()).map(|(name, _)| name.to_owned()).collect();
        let contract = match &self.exports {
            Exports::Contract(contract) => contract,
            Exports::Functions(functions) => return Ok(functions.manifest(component, docs, imports)),
        };
        let (mut cell, deadline) =
            (Cell::new(sandbox, component.engine(), call), Instant::now() + call.limits().timeout);
        let described =
            Cell::run(sandbox, call, deadline, pin!(contract.describe(&self.linked, &mut cell.store))).await;
        let described = cell.settle(described).map_err(LoadError::Describe)?;
        contract::manifest(described, imports).map_err(LoadError::Manifest)
    }

    /// Runs one attempt in a fresh cell.
    pub async fn call(
        &self,
        sandbox: &Sandbox,
        call: &Arc<Invocation>,
        tool: &str,
        arguments: &str,
        deadline: Instant,
    ) -> Result<Reply, Stop> {
        let (mut cell, ready) = match self.standby.as_ref().and_then(Standby::take) {
            Some((cell, instance)) => (cell, Some(instance)),
            None => (Cell::new(sandbox, self.linked.engine(), call), None),
        };
        let mut has_started = false;
        let ended = {
            let work = pin!(async {
                let instance = match ready {
                    Some(instance) => cell.occupy(sandbox, call).map(|()| instance)?,
                    None => self.linked.instantiate_async(&mut cell.store).await?,
                };
                has_started = true;
                match &self.exports {
                    Exports::Contract(contract) => contract.call(instance, &mut cell.store, tool, arguments).await,
                    Exports::Functions(functions) => {
                        Box::pin(functions.call(instance, &mut cell.store, call.limits(), tool, arguments)).await
                    }
                }
            });
            Cell::run(sandbox, call, deadline, work).await
        };
        let mut result = cell.settle(ended).map_err(Stop::CutShort).flatten();
        if let Err(stop) = &mut result {
            cell.review(stop.failure_mut());
        }
        // Only then is the next instance known to be within the plugin's limits.
        if let Some(standby) = self.standby.as_ref().filter(|_| has_started) {
            standby.replace(sandbox, cell);
        }
        result
    }
}
