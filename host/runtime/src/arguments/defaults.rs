//! Fills a schema's defaults into valid arguments, and keeps them valid.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::budget::{self, Exceeded, spend};
use super::outline::{Fallback, Id, ROOT};
use super::path::Path;
use super::schema::Schema;

/// The most that defaults may add to one call.
pub(super) const MAX_BYTES: usize = 16 << 20;

/// How deep defaults are filled into defaults.
const MAX_NESTING: usize = 16;

/// Counts what defaults have added.
#[derive(Default)]
pub(super) struct Room {
    used: usize,
}

impl Room {
    pub(super) fn copy(&mut self, default: &Fallback) -> Value {
        self.take(default.bytes);
        default.value.clone()
    }

    fn take(&mut self, bytes: usize) {
        self.used += bytes;
        if self.used > MAX_BYTES {
            budget::stop(Exceeded::Defaults);
        }
        budget::extend(bytes);
    }
}

pub(super) fn fill(schema: &Schema, arguments: &mut Value) {
    Filler { schema, room: Room::default(), inside: Vec::new() }.fill(ROOT, arguments);
}

/// A member that is left out and has a default.
struct Gap<'a> {
    /// The pointer of its object.
    object: String,
    default: &'a Fallback,
}

struct Filler<'a> {
    schema: &'a Schema,
    room: Room,
    /// The parts whose defaults are being filled in themselves. A recursive schema would go on for ever.
    inside: Vec<Id>,
}

impl<'a> Filler<'a> {
    fn fill(&mut self, id: Id, value: &mut Value) {
        let mut gaps = Vec::new();
        self.find(id, value, &Path::Root, &mut gaps);
        if gaps.is_empty() || self.try_to_close(id, value, &gaps) {
            return;
        }
        // A default that fits its own field can still break a rule about several, such as `oneOf`.
        let mut by_default: BTreeMap<Id, Vec<Gap<'a>>> = BTreeMap::new();
        gaps.into_iter().for_each(|gap| by_default.entry(gap.default.part).or_default().push(gap));
        by_default.values().for_each(|gaps| _ = self.try_to_close(id, value, gaps));
    }

    fn find(&mut self, id: Id, value: &Value, path: &Path<'_>, gaps: &mut Vec<Gap<'a>>) {
        let schema = self.schema;
        let part = &schema.parts[id];
        spend(1 + part.defaults.len());
        let evaluators = schema.evaluators(part, Some(value));
        let holds_more = |value: &Value| value.is_object() || value.is_array();
        match value {
            Value::Object(members) => {
                spend(members.len());
                for default in &part.defaults {
                    if !members.contains_key(&default.name) && !self.inside.contains(&default.part) {
                        let object = path.pointer();
                        // A pointer is only scaffolding, but one with a huge name in it must not be copied for ever.
                        self.room.take(default.bytes + object.len() / 16);
                        gaps.push(Gap { object, default });
                    }
                }
                for (name, member) in members.iter().filter(|(_, member)| holds_more(member)) {
                    schema
                        .of_member(part, &evaluators, name)
                        .for_each(|id| self.find(id, member, &Path::Field(path, name), gaps));
                }
            }
            Value::Array(items) => {
                spend(items.len());
                for (index, item) in items.iter().enumerate().filter(|(_, item)| holds_more(item)) {
                    let Some(id) = schema.of_item(part, &evaluators, index, item) else { continue };
                    self.find(id, item, &Path::Item(path, index), gaps);
                }
            }
            _ => return,
        }
        let taken = part.choices.iter().filter_map(|branches| schema.branch_taken(branches, value));
        for id in part.all.iter().copied().chain(taken).chain(schema.picked(part, value)) {
            self.find(id, value, path, gaps);
        }
    }

    /// Fills all of the gaps, or none if that would make the value invalid.
    fn try_to_close(&mut self, id: Id, value: &mut Value, gaps: &[Gap<'a>]) -> bool {
        let mut closed = Vec::with_capacity(gaps.len());
        for gap in gaps {
            let Some(members) = object(value, gap).filter(|it| !it.contains_key(&gap.default.name)) else { continue };
            let mut filling = gap.default.value.clone();
            if (filling.is_object() || filling.is_array()) && self.inside.len() < MAX_NESTING {
                self.inside.push(gap.default.part);
                self.fill(gap.default.part, &mut filling);
                self.inside.pop();
            }
            members.insert(gap.default.name.clone(), filling);
            closed.push(gap);
        }
        let valid = self.schema.fits(id, value);
        if !valid {
            // Each is the last of its object by then, so the order of the others stays.
            for gap in closed.into_iter().rev() {
                object(value, gap).and_then(|members| members.swap_remove(&gap.default.name));
            }
        }
        valid
    }
}

fn object<'v>(value: &'v mut Value, gap: &Gap<'_>) -> Option<&'v mut Map<String, Value>> {
    value.pointer_mut(&gap.object)?.as_object_mut()
}
