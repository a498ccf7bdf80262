//! A tool: what it says about itself, and what runs when it is called.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::executor::Lane;
use crate::native::NativeFunction;
use crate::plugin::Plugin;
use crate::sandbox::Grants;
use crate::schemas::{LazySchemas, Schemas};
use crate::text::shortened;
use crate::{ErrorKind, Failure, PluginId};

/// The plugin name under which toolsets, rules and limits refer to an embedder's own tools.
pub(crate) const NATIVE: &str = "native";
pub(crate) const LONGEST_NAME: usize = 64;

/// What a tool says about itself.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    /// The declared name.
    pub name: String,
    /// What it does, for a model.
    pub description: String,
    /// A JSON Schema whose root is an object.
    pub input_schema: Value,
    /// With one, the result is exactly one JSON item, which it describes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output_schema: Option<Value>,
    /// The tool's own claim.
    pub effect: Effect,
}

impl ToolSpec {
    /// A mutating tool with no output schema.
    pub fn new(name: impl Into<String>, description: impl Into<String>, input_schema: Value) -> Self {
        let (name, description) = (name.into(), description.into());
        Self { name, description, input_schema, output_schema: None, effect: Effect::Mutating }
    }

    /// All of the rules for a tool but that its schemas compile.
    pub(crate) fn check(&self) -> Result<(), String> {
        let name = shortened(&self.name, 2 * LONGEST_NAME);
        if !is_valid_name(&self.name) {
            return Err(format!("the tool name {name:?} must match ^[A-Za-z_][A-Za-z0-9_-]{{0,63}}$ and hold no `__`"));
        }
        if self.input_schema.get("type").is_none_or(|root| root != "object") {
            return Err(format!(r#"the input schema of `{name}` must have "type": "object" at its root"#));
        }
        Ok(())
    }
}

/// What running a tool does to the world.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    /// It can write no file, store or state.
    ReadOnly,
    /// It may be retried.
    Idempotent,
    /// It runs at most once.
    Mutating,
}

impl std::fmt::Display for Effect {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// A tool that the host has loaded.
#[derive(Clone)]
pub struct Tool {
    pub(crate) name: String,
    pub(crate) declared: Arc<Declared>,
    pub(crate) handler: Handler,
    pub(crate) grants: Arc<Grants>,
    pub(crate) lane: Arc<Lane>,
    /// Whether the config could mean another file by its plugin's name: this one is elsewhere, and not pinned.
    pub(crate) is_outsider: bool,
}

#[derive(Clone)]
pub(crate) enum Handler {
    Plugin(Arc<Plugin>),
    Native(NativeFunction),
}

impl Tool {
    /// The name to call it by: the declared one, or `plugin__tool` when two plugins declare the same.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What it says about itself, with the operator's description if there is one.
    pub fn spec(&self) -> &ToolSpec {
        &self.declared.spec
    }

    /// Its plugin, unless it is the embedder's own.
    pub fn plugin(&self) -> Option<&Arc<PluginId>> {
        match &self.handler {
            Handler::Plugin(plugin) => Some(&plugin.id),
            Handler::Native(_) => None,
        }
    }

    /// Its plugin's name, or `native`.
    pub fn plugin_name(&self) -> &str {
        self.plugin().map_or(NATIVE, |id| &id.name)
    }

    /// Whether its plugin may send HTTP requests.
    pub fn has_network(&self) -> bool {
        !self.grants.config.http.is_empty()
    }

    /// Whether its plugin may read this key of the agent's state.
    pub fn reads_state(&self, key: &str) -> bool {
        self.grants.config.state.read.iter().any(|granted| granted == key)
    }

    /// Whether it may change the agent's state.
    pub fn writes_state(&self) -> bool {
        self.spec().effect != Effect::ReadOnly && !self.grants.config.state.write.is_empty()
    }

    /// Whether it is known to change nothing: it claims so, and either the sandbox can hold it to that
    /// or the operator vouches for it. A request to a server can change anything.
    pub fn is_surely_read_only(&self) -> bool {
        let vouched = self.grants.config.tools.get(&self.spec().name).is_some_and(|tool| tool.trust_read_only);
        self.spec().effect == Effect::ReadOnly && (vouched || !self.has_network())
    }
}

impl std::fmt::Debug for Tool {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Tool({}/{})", self.plugin_name(), self.name)
    }
}

/// A spec with its schemas.
pub(crate) struct Declared {
    pub spec: ToolSpec,
    pub schemas: Arc<LazySchemas>,
}

impl Declared {
    pub fn new(spec: ToolSpec) -> Self {
        Self { spec, schemas: Arc::default() }
    }

    pub fn described_as(&self, description: String) -> Self {
        Self { spec: ToolSpec { description, ..self.spec.clone() }, schemas: self.schemas.clone() }
    }

    /// Checks a value with the schemas, and compiles them first if need be.
    pub fn with_schemas<T>(&self, check: impl FnOnce(&Schemas) -> Result<T, Failure>) -> Result<T, Failure> {
        self.schemas.with(&self.spec, check).map_err(|reason| Failure::new(ErrorKind::Failed, reason))?
    }
}

pub(crate) fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-')
}

pub(crate) fn is_valid_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.len() <= LONGEST_NAME
        && name.chars().all(is_name_char)
        && !name.contains("__")
}
