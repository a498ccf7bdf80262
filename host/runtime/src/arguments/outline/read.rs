//! Reads a schema into parts.

use std::collections::HashMap;
use std::ptr;

use jsonschema::{Draft, Registry};
use referencing::Resolver;
use serde_json::{Map, Value};

use super::{Condition, Id, Kinds, Part, analyse};
use crate::arguments::budget::spend;
use crate::arguments::describe::{clip, quoted};
use crate::arguments::path::Path;
use crate::arguments::pattern::Patterns;
use crate::arguments::schema::{BASE_URI, SchemaError};

const MAX_PARTS: usize = 50_000;
const MAX_REFERENCES: usize = 5000;

const REFERENCES: [&str; 3] = ["$ref", "$dynamicRef", "$recursiveRef"];

/// Every subschema is kept with its location, so long names deep down cost far more than they weigh.
const MAX_POINTER_BYTES: usize = 32 << 20;

/// The parts of `schema`, which `registry` holds under [`BASE_URI`].
pub(in crate::arguments) fn read<'a>(
    schema: &'a Value,
    draft: Draft,
    registry: &'a Registry<'a>,
    patterns: &Patterns,
) -> Result<Vec<Part>, SchemaError> {
    let (mut pointers, mut room) = (HashMap::new(), MAX_POINTER_BYTES);
    locate(schema, String::new(), &mut pointers, &mut room)?;
    let mut reader = Reader { pointers, ids: HashMap::new(), found: Vec::new(), patterns };
    let resolver = registry.resolver(jsonschema::uri::from_str(BASE_URI)?);
    reader.child(schema, &Scope { resolver, draft })?;

    let mut parts = Vec::new();
    while let Some((source, scope)) = reader.found.get(parts.len()).cloned() {
        if parts.len() == MAX_PARTS {
            return Err(SchemaError::Limit(format!("it has more than {MAX_PARTS} subschemas")));
        }
        parts.push(reader.part(source, &scope)?);
    }
    let sources: Vec<&Value> = reader.found.iter().map(|&(source, _)| source).collect();
    if sources.iter().filter(|source| REFERENCES.iter().any(|&it| source.get(it).is_some())).count() > MAX_REFERENCES {
        return Err(SchemaError::Limit(format!("it has more than {MAX_REFERENCES} references")));
    }
    if dynamic_scopes(schema).saturating_mul(parts.len()) > MAX_PARTS {
        return Err(SchemaError::Limit("its dynamic anchors can be bound in too many ways".to_owned()));
    }
    analyse::analyse(&mut parts, &sources)?;
    Ok(parts)
}

/// How many times the validator may compile a subschema: once for each way of binding the dynamic anchors.
fn dynamic_scopes(schema: &Value) -> usize {
    let (mut anchors, mut pending) = (HashMap::new(), vec![schema]);
    while let Some(value) = pending.pop() {
        if let Some(name) = value["$dynamicAnchor"].as_str().or((value["$recursiveAnchor"] == true).then_some("")) {
            *anchors.entry(name).or_insert(1_usize) += 1;
        }
        pending.extend(value.as_array().into_iter().flatten());
        pending.extend(value.as_object().into_iter().flat_map(Map::values));
    }
    anchors.into_values().fold(1, usize::saturating_mul)
}

/// Notes the pointer of everything that could be a subschema.
fn locate(
    value: &Value,
    pointer: String,
    pointers: &mut HashMap<*const Value, String>,
    room: &mut usize,
) -> Result<(), SchemaError> {
    let too_long = || SchemaError::Limit("its names are too long for how deeply they nest".to_owned());
    *room = room.checked_sub(pointer.len()).ok_or_else(too_long)?;
    match value {
        Value::Object(members) => members.iter().try_for_each(|(name, member)| {
            locate(member, pointer.clone() + &Path::Field(&Path::Root, name).pointer(), pointers, room)
        })?,
        Value::Array(items) => {
            let mut items = items.iter().enumerate();
            items.try_for_each(|(index, item)| locate(item, format!("{pointer}/{index}"), pointers, room))?;
        }
        _ => {}
    }
    if value.is_object() || value.is_boolean() {
        pointers.insert(ptr::from_ref(value), pointer);
    }
    Ok(())
}

#[derive(Clone)]
struct Scope<'a> {
    resolver: Resolver<'a>,
    draft: Draft,
}

struct Reader<'a, 'p> {
    pointers: HashMap<*const Value, String>,
    ids: HashMap<*const Value, Id>,
    /// By id. Parts are read in this order and not by recursion, since a chain of references can be long.
    found: Vec<(&'a Value, Scope<'a>)>,
    patterns: &'p Patterns,
}

impl<'a> Reader<'a, '_> {
    /// None for what is no subschema of this document, such as a meta-schema.
    fn id(&mut self, source: &'a Value, scope: Scope<'a>) -> Option<Id> {
        let address = ptr::from_ref(source);
        self.pointers.get(&address)?;
        Some(*self.ids.entry(address).or_insert_with(|| {
            self.found.push((source, scope));
            self.found.len() - 1
        }))
    }

    fn child(&mut self, source: &'a Value, scope: &Scope<'a>) -> Result<Option<Id>, SchemaError> {
        let draft = scope.draft.detect(source);
        let resolver = scope.resolver.in_subresource(draft.create_resource_ref(source))?;
        Ok(self.id(source, Scope { resolver, draft }))
    }

    fn one(&mut self, source: Option<&'a Value>, scope: &Scope<'a>) -> Result<Option<Id>, SchemaError> {
        source.map_or(Ok(None), |source| self.child(source, scope))
    }

    fn list(&mut self, source: Option<&'a Value>, scope: &Scope<'a>) -> Result<Vec<Id>, SchemaError> {
        let items = source.and_then(Value::as_array).into_iter().flatten();
        items.filter_map(|item| self.child(item, scope).transpose()).collect()
    }

    fn named(&mut self, source: Option<&'a Value>, scope: &Scope<'a>) -> Result<Vec<(String, Id)>, SchemaError> {
        let mut named = Vec::new();
        for (name, member) in source.and_then(Value::as_object).into_iter().flatten() {
            named.extend(self.child(member, scope)?.map(|id| (name.clone(), id)));
        }
        Ok(named)
    }

    fn part(&mut self, source: &'a Value, scope: &Scope<'a>) -> Result<Part, SchemaError> {
        spend(64);
        let pointer = self.pointers.get(&ptr::from_ref(source)).cloned().unwrap_or_default();
        let kinds = if source == false { Kinds::NONE } else { Kinds::ANY };
        let mut part = Part { pointer, kinds, cost: 1, ..Part::default() };
        let Value::Object(keywords) = source else { return Ok(part) };

        let get = |keyword: &str| keywords.get(keyword).filter(|_| scope.draft.is_known_keyword(keyword));
        // A dynamic reference is taken to its first target. The validator has the last word.
        for reference in REFERENCES.into_iter().filter_map(|it| get(it)?.as_str()) {
            let (target, resolver, draft) = scope.resolver.lookup(reference)?.into_inner();
            part.all.extend(self.id(target, Scope { resolver, draft }));
        }
        let ignores_siblings = matches!(scope.draft, Draft::Draft4 | Draft::Draft6 | Draft::Draft7);
        if ignores_siblings && keywords.contains_key("$ref") {
            return Ok(part);
        }

        part.all.extend(self.list(get("allOf"), scope)?);
        part.choices = vec![self.list(get("anyOf"), scope)?, self.list(get("oneOf"), scope)?];
        part.choices.retain(|branches| !branches.is_empty());
        part.not = self.one(get("not"), scope)?;
        if let Some(test) = self.one(get("if"), scope)? {
            let (then, otherwise) = (self.one(get("then"), scope)?, self.one(get("else"), scope)?);
            part.condition = Some(Condition { test, then, otherwise });
        }
        part.dependents = self.named(get("dependentSchemas"), scope)?;
        part.dependents.extend(self.named(get("dependencies"), scope)?);

        part.properties = self.named(get("properties"), scope)?.into_iter().collect();
        for (source, id) in self.named(get("patternProperties"), scope)? {
            let pattern = self.patterns.get(&source).map_err(|cause| bad_pattern(&part, &source, cause))?;
            part.cost = part.cost.saturating_add(pattern.cost());
            part.patterns.push((pattern, id));
        }
        part.additional = self.one(get("additionalProperties"), scope)?;
        part.unevaluated = self.one(get("unevaluatedProperties"), scope)?;
        part.names = self.one(get("propertyNames"), scope)?;
        part.required = strings(get("required")).map(str::to_owned).collect();

        let old_tuple = get("items").filter(|items| items.is_array());
        part.prefix = self.list(old_tuple.or(get("prefixItems")), scope)?;
        part.items = self.one(get(if old_tuple.is_some() { "additionalItems" } else { "items" }), scope)?;
        part.contains = self.one(get("contains"), scope)?;
        part.unevaluated_items = self.one(get("unevaluatedItems"), scope)?;

        if let Some(source) = get("pattern").and_then(Value::as_str) {
            let pattern = self.patterns.get(source).map_err(|cause| bad_pattern(&part, source, cause))?;
            part.cost = part.cost.saturating_add(pattern.cost());
        }
        read_kinds(&mut part, keywords, get("const"));
        Ok(part)
    }
}

fn read_kinds(part: &mut Part, keywords: &Map<String, Value>, constant: Option<&Value>) {
    if let Some(kinds) = strings(keywords.get("type")).map(Kinds::named).reduce(|a, b| a | b) {
        part.kinds = kinds;
        part.integer = kinds & Kinds::NUMBER == Kinds::INTEGER;
    }
    let listed = keywords.get("enum").and_then(Value::as_array).map(Vec::as_slice);
    for values in listed.into_iter().chain(constant.map(std::slice::from_ref)) {
        part.kinds = part.kinds & values.iter().map(Kinds::of).fold(Kinds::NONE, |a, b| a | b);
        part.listed = true;
        part.cost = part.cost.saturating_add(values.len() / 4);
    }
}

/// One string, or the strings of an array.
fn strings(value: Option<&Value>) -> impl Iterator<Item = &str> {
    let values = value.map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
    values.into_iter().flatten().filter_map(Value::as_str)
}

fn bad_pattern(part: &Part, source: &str, cause: String) -> SchemaError {
    let (location, cause) = (clip(&part.pointer, 200).into_owned(), clip(&cause, 200).into_owned());
    SchemaError::Pattern { location, pattern: quoted(source), cause }
}
