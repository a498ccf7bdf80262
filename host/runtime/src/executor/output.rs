//! Holds a result to the tool's output schema.

use serde_json::Value;

use crate::schemas::Schemas;
use crate::tool::Declared;
use crate::{Content, ErrorKind, Failure, Output};

pub(super) fn check(tool: &Declared, mut output: Output) -> Result<Output, Failure> {
    output.update.take_if(|update| update.is_empty());
    if tool.spec.output_schema.is_none() {
        return Ok(output);
    }
    let invalid = |message: String| Failure::new(ErrorKind::InvalidOutput, message);
    let mut items = output.content.iter().filter_map(|item| match item {
        Content::Json { json } => Some(json),
        _ => None,
    });
    let (Some(json), None) = (items.next(), items.next()) else {
        return Err(invalid("The tool has an output schema, but did not return exactly one JSON item.".into()));
    };
    tool.with_schemas(|schemas| {
        let checked = schemas.output.iter().try_for_each(|schema| schema.validate(json));
        checked.map_err(|cause| invalid(format!("The tool's result breaks its own schema. {cause}")))
    })?;
    Ok(output)
}

/// Whether `check` is too quick to need a thread of its own.
pub(super) fn is_cheap(tool: &Declared, size: usize) -> bool {
    let is_cheap = |schemas: &Schemas| schemas.output.as_ref().is_none_or(|schema| schema.is_cheap(size));
    size <= 256 << 10 && tool.schemas.are_ready_and(is_cheap)
}

/// The size of a result, by one way of weighing JSON.
pub(super) fn size(output: &Output, weigh: fn(&Value) -> usize) -> usize {
    let size = |item: &Content| match item {
        Content::Text { text } => text.len(),
        Content::Json { json } => weigh(json),
        Content::Media { data, .. } => data.len(),
    };
    output.content.iter().map(size).chain(output.update.iter().flatten().map(|(_, value)| weigh(value))).sum()
}
