//! An embedder's own tools.

use std::collections::HashSet;
use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use serde_json::Value;

use crate::tool::Declared;
use crate::{Failure, HostError, Output, ToolSpec};

pub(crate) type NativeFunction = Arc<dyn Fn(Value) -> BoxFuture<'static, Result<Output, Failure>> + Send + Sync>;

/// A Rust function as a tool. It meets the same validation, policy, deadline and audit as a plugin's tool,
/// under the plugin name `native`, but runs with no sandbox.
#[derive(Clone)]
pub struct NativeTool {
    pub(crate) spec: ToolSpec,
    pub(crate) function: NativeFunction,
}

impl NativeTool {
    /// A tool whose function receives arguments that satisfy the spec's input schema.
    pub fn new<F>(spec: ToolSpec, function: impl Fn(Value) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Output, Failure>> + Send + 'static,
    {
        Self { spec, function: Arc::new(move |arguments| function(arguments).boxed()) }
    }
}

/// A native tool that meets the rules for names and schemas.
pub(crate) type Native = (Arc<Declared>, NativeFunction);

pub(crate) fn check(tools: Vec<NativeTool>) -> Result<Vec<Native>, HostError> {
    let mut names = HashSet::new();
    let check = |NativeTool { spec, function }| {
        spec.check()?;
        if !names.insert(spec.name.clone()) {
            return Err(format!("two tools are named `{}`", spec.name));
        }
        let declared = Declared::new(spec);
        declared.with_schemas(|_| Ok(())).map_err(|failure| failure.message)?;
        Ok((Arc::new(declared), function))
    };
    tools.into_iter().map(check).collect::<Result<_, _>>().map_err(HostError::NativeTool)
}
