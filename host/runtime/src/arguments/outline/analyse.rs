//! Works out what a part inherits from others, and refuses references that loop or multiply.

use serde_json::Value;

use super::{Fallback, Id, Kinds, Part, ROOT};
use crate::arguments::budget::spend;
use crate::arguments::describe::clip;
use crate::arguments::parse::Survey;
use crate::arguments::schema::SchemaError;

/// The longest chain of subschemas that apply to one value.
const MAX_CHAIN: usize = 64;

/// The most subschemas that apply to one value, counting each way of reaching them.
const MAX_FAN_OUT: usize = 100_000;

/// The most bytes of defaults, counting each property that has one.
const MAX_DEFAULT_BYTES: usize = 8 << 20;

#[derive(Clone, Copy)]
enum Mark<T> {
    New,
    Open,
    Done(T),
}

#[derive(Clone, Copy)]
struct Reach<'a> {
    chain: usize,
    fan_out: usize,
    default: Option<&'a Value>,
}

pub(super) fn analyse(parts: &mut [Part], sources: &[&Value]) -> Result<(), SchemaError> {
    let mut marks = vec![Mark::New; parts.len()];
    let reaches = (0..parts.len()).map(|id| inherit(id, parts, sources, &mut marks)).collect::<Result<Vec<_>, _>>()?;

    let mut room = MAX_DEFAULT_BYTES;
    for (part, source) in parts.iter_mut().zip(sources) {
        for name in source.get("properties").and_then(Value::as_object).into_iter().flat_map(|it| it.keys()) {
            let Some(&id) = part.properties.get(name) else { continue };
            let Some(value) = reaches[id].default else { continue };
            let bytes = name.len() + Survey::of(value).map_err(SchemaError::Limit)?.bytes;
            let too_large = || SchemaError::Limit(format!("its defaults come to over {} MiB", MAX_DEFAULT_BYTES >> 20));
            room = room.checked_sub(bytes).ok_or_else(too_large)?;
            part.defaults.push(Fallback { name: name.clone(), part: id, value: value.clone(), bytes });
        }
    }
    parts[ROOT].cost = cost(ROOT, parts, &mut vec![Mark::New; parts.len()], 0);
    Ok(())
}

/// Narrows a part by those that apply to the same value.
fn inherit<'a>(
    id: Id,
    parts: &mut [Part],
    sources: &[&'a Value],
    marks: &mut [Mark<Reach<'a>>],
) -> Result<Reach<'a>, SchemaError> {
    spend(1);
    let refuse =
        |parts: &[Part], fault: &str| SchemaError::Limit(format!("#{} {fault}", clip(&parts[id].pointer, 200)));
    match marks[id] {
        Mark::Done(reach) => return Ok(reach),
        Mark::Open => return Err(refuse(parts, "refers to itself for the same value, so checking would never end")),
        Mark::New => marks[id] = Mark::Open,
    }

    let mut reach = Reach { chain: 1, fan_out: 1, default: sources[id].get("default") };
    for other in parts[id].beside().collect::<Vec<_>>() {
        let other = inherit(other, parts, sources, marks)?;
        reach.chain = reach.chain.max(other.chain + 1);
        reach.fan_out = reach.fan_out.saturating_add(other.fan_out);
    }
    if reach.chain > MAX_CHAIN {
        return Err(refuse(parts, &format!("starts a chain of more than {MAX_CHAIN} subschemas for one value")));
    }
    if reach.fan_out > MAX_FAN_OUT {
        return Err(refuse(parts, &format!("applies more than {MAX_FAN_OUT} subschemas to one value")));
    }

    let part = &parts[id];
    let (mut kinds, mut listed) = (part.kinds, part.listed);
    let default_of = |&other: &Id| if let Mark::Done(other) = marks[other] { other.default } else { None };
    for other in &part.all {
        kinds = kinds & parts[*other].kinds;
        listed |= parts[*other].listed;
        reach.default = reach.default.or(default_of(other));
    }
    for branches in &part.choices {
        kinds = kinds & branches.iter().fold(Kinds::NONE, |kinds, &branch| kinds | parts[branch].kinds);
        if let [only] = Vec::from_iter(branches.iter().filter(|&&branch| parts[branch].kinds != Kinds::NULL))[..] {
            reach.default = reach.default.or(default_of(only));
        }
    }
    (parts[id].kinds, parts[id].listed) = (kinds, listed);
    marks[id] = Mark::Done(reach);
    Ok(reach)
}

/// The most steps that a byte can take in this part or below. A recursive schema has no such bound.
fn cost(id: Id, parts: &[Part], marks: &mut [Mark<usize>], depth: usize) -> usize {
    match marks[id] {
        Mark::Done(cost) => return cost,
        Mark::New if depth < 256 => marks[id] = Mark::Open,
        Mark::New | Mark::Open => return usize::MAX,
    }
    let part = &parts[id];
    let mut of = |id: Id| cost(id, parts, marks, depth + 1);
    let mut total = part.cost.saturating_add((part.required.len() + part.properties.len()) / 4);

    let always = part.beside().chain(part.patterns.iter().map(|&(_, id)| id));
    for id in always.chain(part.unevaluated).chain(part.names).chain(part.contains).chain(part.unevaluated_items) {
        total = total.saturating_add(of(id));
    }
    for default in &part.defaults {
        let inner = if default.value.is_object() || default.value.is_array() { of(default.part) } else { 0 };
        total = total.saturating_add(1 + default.bytes / 16).saturating_add(inner.saturating_mul(default.bytes / 4));
    }
    let one_of = part.properties.values().chain(&part.prefix).chain(&part.additional).chain(&part.items);
    total = total.saturating_add(one_of.map(|&id| of(id)).max().unwrap_or(0));
    marks[id] = Mark::Done(total);
    total
}
