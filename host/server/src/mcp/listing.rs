//! The list of tools, and word of its changes.

use std::sync::{Arc, Mutex, PoisonError, Weak};

use rmcp::model::{self, JsonObject, ToolAnnotations};
use serde_json::{Value, json};
use tokio::sync::watch;
use toolcell_runtime::{Catalog, Effect, Tool};

use super::Endpoint;

/// The list for the latest catalog that was asked about, sorted by name.
#[derive(Default)]
pub(super) struct Listing(Mutex<(Weak<Catalog>, Arc<[model::Tool]>)>);

pub(super) struct Changes<'a> {
    endpoint: &'a Endpoint,
    catalogs: watch::Receiver<Arc<Catalog>>,
    known: Arc<[model::Tool]>,
}

impl Endpoint {
    pub(super) fn tools(&self, catalog: &Arc<Catalog>) -> Arc<[model::Tool]> {
        let (made_for, tools) = &mut *self.listing.0.lock().unwrap_or_else(PoisonError::into_inner);
        if made_for.as_ptr() != Arc::as_ptr(catalog) {
            *tools = catalog.tools(&self.identity.caller(catalog).toolset).map(|tool| describe(tool)).collect();
            *made_for = Arc::downgrade(catalog);
        }
        tools.clone()
    }

    pub fn tool(&self, name: &str) -> Option<model::Tool> {
        let tools = self.tools(&self.server.host.catalog());
        tools.binary_search_by(|tool| (*tool.name).cmp(name)).ok().map(|index| tools[index].clone())
    }

    /// The first load is no change: a list waits for it.
    pub(super) async fn changes(&self) -> Changes<'_> {
        let catalogs = self.server.host.subscribe();
        Changes { endpoint: self, catalogs, known: self.tools(&self.server.loaded().await) }
    }
}

impl Changes<'_> {
    /// Waits until this identity's list is another. False if it never will be.
    pub async fn next(&mut self) -> bool {
        while self.catalogs.changed().await.is_ok() {
            let catalog = self.catalogs.borrow_and_update().clone();
            let tools = self.endpoint.tools(&catalog);
            if std::mem::replace(&mut self.known, tools) != self.known {
                return true;
            }
        }
        false
    }
}

/// A tool as `tools/list` gives it.
pub fn describe_tool(tool: &Tool) -> Value {
    json!(describe(tool))
}

fn describe(tool: &Tool) -> model::Tool {
    let spec = tool.spec();
    let mut hints = ToolAnnotations::new();
    // Clients skip their confirmation on this hint, so a plugin's own word is not enough.
    hints.read_only_hint = tool.is_surely_read_only().then_some(true);
    // MCP means the same arguments. Our `idempotent` promises only the same call id, as for a refund.
    hints.idempotent_hint = Some(spec.effect == Effect::ReadOnly);
    hints.open_world_hint = tool.plugin().map(|_| tool.has_network());
    let mut described = model::Tool::new(tool.name().to_owned(), spec.description.clone(), schema(&spec.input_schema));
    described.output_schema = spec.output_schema.as_ref().map(schema);
    described.with_annotations(hints)
}

/// MCP wants an object for a schema and for each of its properties, and some clients refuse the whole list otherwise.
fn schema(source: &Value) -> Arc<JsonObject> {
    let as_object = |schema: &Value| match schema {
        Value::Object(keywords) => keywords.clone(),
        Value::Bool(false) => JsonObject::from_iter([("not".to_owned(), json!({}))]),
        _ => JsonObject::new(),
    };
    let mut schema = as_object(source);
    let properties = schema.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten();
    properties.filter(|(_, it)| it.is_boolean()).for_each(|(_, it)| *it = as_object(it).into());
    Arc::new(schema)
}
