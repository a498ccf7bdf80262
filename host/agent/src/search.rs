//! With more tools than a model can take, it gets two that find and call the rest. The list then stays the same
//! for the whole run, which providers' caches and signed reasoning need.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;
use toolcell_runtime::{Content, ErrorKind, Failure, Output, Tool};

use crate::{ToolCall, ToolDefinition};

// No plugin can declare a name that holds `__`.
pub(crate) const SEARCH: &str = "toolcell__search_tools";
const CALL: &str = "toolcell__call_tool";
const MATCHES: usize = 5;

pub(crate) fn definitions() -> [ToolDefinition; 2] {
    let tool = |name: &str, description: &str, properties: serde_json::Value| {
        let required: Vec<_> = properties.as_object().into_iter().flat_map(|fields| fields.keys()).collect();
        let input_schema = json!({"type": "object", "properties": properties, "required": required});
        ToolDefinition { name: name.into(), description: description.into(), input_schema }
    };
    [
        tool(
            SEARCH,
            "Many more tools exist than are listed here. Finds those that fit some keywords, with their schemas.",
            json!({"query": {"type": "string", "description": "A few words for what the tool does."}}),
        ),
        tool(
            CALL,
            "Calls a tool that a search found.",
            json!({
                "name": {"type": "string", "description": "The tool's name."},
                "arguments": {"type": "object", "description": "Arguments that fit its schema.", "additionalProperties": true},
            }),
        ),
    ]
}

impl From<&Tool> for ToolDefinition {
    fn from(tool: &Tool) -> Self {
        let spec = tool.spec();
        Self {
            name: tool.name().into(),
            description: spec.description.clone(),
            input_schema: spec.input_schema.clone(),
        }
    }
}

/// The call that a call of the calling tool stands for, so that the policy and the audit see the real one.
pub(crate) fn unwrap(call: &ToolCall) -> ToolCall {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Inner<'a> {
        name: String,
        #[serde(borrow)]
        arguments: Option<&'a RawValue>,
    }

    if call.name != CALL || call.fault.is_some() {
        return call.clone();
    }
    match serde_json::from_str::<Inner>(&call.arguments) {
        Ok(inner) => ToolCall::new(inner.name, inner.arguments.map_or("{}", RawValue::get)),
        Err(error) => {
            let fault = format!(r#"Send {{"name": "TOOL", "arguments": {{...}}}}: {error}."#);
            ToolCall { fault: Some(fault), ..call.clone() }
        }
    }
}

/// Answers a call of the searching tool.
pub(crate) fn find(arguments: &str, tools: &[Arc<Tool>]) -> Result<Output, Failure> {
    #[derive(Deserialize)]
    struct Search {
        query: String,
    }

    let Search { query } = serde_json::from_str(arguments).map_err(|error| {
        Failure::new(ErrorKind::InvalidArguments, format!(r#"Send {{"query": "WORDS"}}: {error}."#))
    })?;
    let described: Vec<_> = tools.iter().map(|tool| (words(tool.name()), words(&tool.spec().description))).collect();
    let mut scores = vec![0.0; tools.len()];
    for word in words(&query).into_iter().take(64) {
        let weight = |(name, text): &(BTreeSet<_>, BTreeSet<_>)| {
            2 * u8::from(name.contains(&word)) + u8::from(text.contains(&word))
        };
        // A word that few tools have says more.
        let holders = described.iter().filter(|tool| weight(tool) > 0).count().max(1);
        let rarity = (1.0 + tools.len() as f64 / holders as f64).ln();
        scores.iter_mut().zip(&described).for_each(|(score, tool)| *score += f64::from(weight(tool)) * rarity);
    }
    let mut found: Vec<_> = scores.into_iter().zip(tools).filter(|(score, _)| *score > 0.0).collect();
    found.sort_by(|(a, _), (b, _)| b.total_cmp(a));
    let best: Vec<_> = found.iter().take(MATCHES).map(|(_, tool)| ToolDefinition::from(&***tool)).collect();
    Ok(Content::Json { json: json!({"tools": best, "matched": found.len(), "searched": tools.len()}) }.into())
}

/// Lowercase words, split at punctuation and at camelCase, without a plural's `s`.
fn words(text: &str) -> BTreeSet<String> {
    let words = heck::ToSnakeCase::to_snake_case(text);
    words.split('_').filter(|word| !word.is_empty()).map(|word| word.trim_suffix('s').to_owned()).collect()
}
