//! JSON Schemas from Rust types, in the plain form that models and their providers handle best.

use schemars::generate::SchemaSettings;
use schemars::transform::{RecursiveTransform, transform_subschemas};
use schemars::{JsonSchema, Schema};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

#[doc(hidden)]
pub fn input_schema<T: JsonSchema>() -> String {
    let mut schema = generate::<T>(SchemaSettings::draft2020_12().with_transform(RecursiveTransform(bound_integer)));
    if !is_union(&schema) {
        schema.ensure_object().entry("properties").or_insert(json!({}));
    }
    close(&mut schema);
    to_text(&schema)
}

/// None for a type that may be any JSON.
pub fn output_schema<T: JsonSchema>() -> Option<String> {
    let schema = generate::<T>(SchemaSettings::draft2020_12().for_serialize());
    schema.as_object().is_some_and(|keywords| !keywords.is_empty()).then(|| to_text(&schema))
}

fn generate<T: JsonSchema>(mut settings: SchemaSettings) -> Schema {
    settings.meta_schema = None;
    settings.inline_subschemas = true;
    let mut schema = settings.with_transform(RecursiveTransform(tidy)).into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    schema
}

/// schemars names the Rust type in `format`. It gives the bounds of only the smallest ones, and a `range` replaces them.
fn bound_integer(schema: &mut Schema) {
    let (min, max): (i64, u64) = match schema.get("format").and_then(Value::as_str) {
        Some("int8") => (i8::MIN.into(), i8::MAX as u64),
        Some("int16") => (i16::MIN.into(), i16::MAX as u64),
        Some("int32") => (i32::MIN.into(), i32::MAX as u64),
        Some("int64") => (i64::MIN, i64::MAX as u64),
        Some("int") => (isize::MIN as i64, isize::MAX as u64),
        Some("uint8") => (0, u8::MAX.into()),
        Some("uint16") => (0, u16::MAX.into()),
        Some("uint32") => (0, u32::MAX.into()),
        Some("uint64") => (0, u64::MAX),
        Some("uint") => (0, usize::MAX as u64),
        _ => return,
    };
    if schema.get("minimum").and_then(Value::as_f64).is_none_or(|stated| stated < min as f64) {
        schema.insert("minimum".into(), min.into());
    }
    if schema.get("maximum").and_then(Value::as_f64).is_none_or(|stated| stated > max as f64) {
        schema.insert("maximum".into(), max.into());
    }
}

fn tidy(schema: &mut Schema) {
    let is_rust_number = |format: &str| {
        matches!(format.trim_end_matches(|c: char| c.is_ascii_digit()), "int" | "uint" | "float" | "double")
    };
    if schema.get("format").and_then(Value::as_str).is_some_and(is_rust_number) {
        schema.remove("format");
    }
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = description.trim().to_owned();
    }
    merge_unit_variants(schema);
}

/// Documented variants come as a `oneOf` of constants. Makes them an `enum`, with their docs in its description.
fn merge_unit_variants(schema: &mut Schema) -> Option<()> {
    let mut names = Vec::new();
    let mut docs: Vec<String> = schema.get("description").and_then(Value::as_str).map(Into::into).into_iter().collect();
    for variant in schema.get("oneOf")?.as_array()? {
        if variant["type"] != "string" {
            return None;
        }
        match variant["const"].as_str() {
            Some(name) => {
                names.push(name.into());
                docs.extend(variant["description"].as_str().map(|doc| format!("{name}: {}", doc.trim())));
            }
            None => names.extend_from_slice(variant["enum"].as_array()?),
        }
    }
    schema.remove("oneOf");
    schema.insert("type".into(), "string".into());
    schema.insert("enum".into(), Value::Array(names));
    if !docs.is_empty() {
        schema.insert("description".into(), docs.join("\n").into());
    }
    Some(())
}

const BRANCHES: [&str; 3] = ["oneOf", "anyOf", "allOf"];

fn is_union(schema: &Schema) -> bool {
    BRANCHES.iter().any(|keyword| schema.get(*keyword).is_some())
}

/// Refuses unknown keys wherever the type has fixed fields.
fn close(schema: &mut Schema) {
    let has = |keyword: &str| schema.get(keyword).is_some();
    let is_open = !has("additionalProperties") && !has("unevaluatedProperties");
    // A flattened enum spreads one object's fields over the schema and its branches, so no part can be closed alone.
    let is_spread = has("allOf") || (has("oneOf") && has("anyOf")) || (has("properties") && is_union(schema));
    if is_open && (is_spread || has("properties")) {
        schema.insert(if is_spread { "unevaluatedProperties" } else { "additionalProperties" }.into(), false.into());
    }
    if is_spread { close_members(schema) } else { transform_subschemas(&mut close, schema) }
}

/// Closes the values within an object, and leaves the object itself as it is, in every branch.
fn close_members(schema: &mut Schema) {
    let branches = BRANCHES.map(|keyword| (keyword, schema.remove(keyword)));
    transform_subschemas(&mut close, schema);
    for (keyword, branches) in branches {
        let Some(Value::Array(mut branches)) = branches else { continue };
        for branch in branches.iter_mut().filter_map(|branch| branch.try_into().ok()) {
            close_members(branch);
        }
        schema.insert(keyword.into(), branches.into());
    }
}

fn to_text(schema: &Schema) -> String {
    serde_json::to_string(&InOrder(schema.as_value(), &[])).expect("a JSON value has a JSON text")
}

/// A value with the given keys first. Models write fields in the schema's order, and only `required` remembers the
/// order in which they were declared.
struct InOrder<'a>(&'a Value, &'a [Value]);

impl Serialize for InOrder<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Array(items) => serializer.collect_seq(items.iter().map(|item| InOrder(item, &[]))),
            Value::Object(members) => {
                let required = self.0["required"].as_array().map_or(&[][..], Vec::as_slice);
                let first = self.1.iter().filter_map(|key| members.get_key_value(key.as_str()?));
                let rest = members.iter().filter(|(key, _)| self.1.iter().all(|first| first != *key));
                serializer.collect_map(
                    first
                        .chain(rest)
                        .map(|(key, value)| (key, InOrder(value, if key == "properties" { required } else { &[] }))),
                )
            }
            scalar => scalar.serialize(serializer),
        }
    }
}
