//! A schema as a graph of its subschemas, with references resolved: which of them applies where.

mod analyse;
mod read;

use std::collections::BTreeMap;
use std::ops::{BitAnd, BitOr};
use std::sync::Arc;

use serde_json::Value;

use super::pattern::Pattern;

pub(super) use read::read;

/// The index of a [`Part`].
pub(super) type Id = usize;

/// The whole schema's part.
pub(super) const ROOT: Id = 0;

/// One subschema.
#[derive(Default)]
pub(super) struct Part {
    /// Where it is in the schema.
    pub(super) pointer: String,
    /// What can be valid here, going by this part and those that apply to the same value.
    pub(super) kinds: Kinds,
    /// Whether its own `type` asks for an integer.
    pub(super) integer: bool,
    /// Whether it lists its values, with `const` or `enum`, here or behind a reference.
    pub(super) listed: bool,
    /// The most steps that one byte of a value can take: for the root in all, and for others by their own keywords.
    pub(super) cost: usize,

    // Parts that apply to the same value.
    /// `$ref` and `allOf`.
    pub(super) all: Vec<Id>,
    /// The branches of `anyOf`, and those of `oneOf`.
    pub(super) choices: Vec<Vec<Id>>,
    pub(super) condition: Option<Condition>,
    /// `dependentSchemas`.
    pub(super) dependents: Vec<(String, Id)>,
    pub(super) not: Option<Id>,

    // Parts that apply to what the value holds.
    pub(super) properties: BTreeMap<String, Id>,
    pub(super) patterns: Vec<(Arc<Pattern>, Id)>,
    pub(super) additional: Option<Id>,
    pub(super) unevaluated: Option<Id>,
    pub(super) names: Option<Id>,
    pub(super) prefix: Vec<Id>,
    pub(super) items: Option<Id>,
    pub(super) contains: Option<Id>,
    pub(super) unevaluated_items: Option<Id>,

    pub(super) required: Vec<String>,
    /// The properties that have a default, in the schema's order.
    pub(super) defaults: Vec<Fallback>,
}

/// `if`, `then` and `else`.
pub(super) struct Condition {
    pub(super) test: Id,
    pub(super) then: Option<Id>,
    pub(super) otherwise: Option<Id>,
}

/// A property's default.
pub(super) struct Fallback {
    pub(super) name: String,
    pub(super) part: Id,
    pub(super) value: Value,
    pub(super) bytes: usize,
}

impl Part {
    /// The parts that a member of this name must fit, but for `unevaluatedProperties`.
    pub(super) fn of_member(&self, name: &str) -> impl Iterator<Item = Id> + use<> {
        let named = self.properties.get(name).copied();
        let matched: Vec<Id> =
            self.patterns.iter().filter(|(pattern, _)| pattern.is_match(name)).map(|&(_, id)| id).collect();
        let additional = self.additional.filter(|_| named.is_none() && matched.is_empty());
        named.into_iter().chain(matched).chain(additional)
    }

    /// The part that the item at this index must fit, but for `unevaluatedItems`.
    pub(super) fn of_item(&self, index: usize) -> Option<Id> {
        self.prefix.get(index).copied().or(self.items)
    }

    /// Every part that may apply to the same value.
    pub(super) fn beside(&self) -> impl Iterator<Item = Id> {
        let condition = self.condition.iter().flat_map(|it| [Some(it.test), it.then, it.otherwise]).flatten();
        let dependents = self.dependents.iter().map(|&(_, id)| id);
        self.all
            .iter()
            .chain(self.choices.iter().flatten())
            .chain(&self.not)
            .copied()
            .chain(condition)
            .chain(dependents)
    }
}

/// A set of JSON types.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Kinds(u8);

impl Kinds {
    pub(super) const NONE: Self = Self(0);
    pub(super) const STRING: Self = Self(1);
    pub(super) const INTEGER: Self = Self(2);
    pub(super) const NUMBER: Self = Self(2 | 4);
    const NULL: Self = Self(8);
    const BOOLEAN: Self = Self(16);
    const ARRAY: Self = Self(32);
    const OBJECT: Self = Self(64);
    const ANY: Self = Self(127);

    fn named(name: &str) -> Self {
        match name {
            "string" => Self::STRING,
            "integer" => Self::INTEGER,
            "number" => Self::NUMBER,
            "null" => Self::NULL,
            "boolean" => Self::BOOLEAN,
            "array" => Self::ARRAY,
            "object" => Self::OBJECT,
            _ => Self::ANY,
        }
    }

    fn of(value: &Value) -> Self {
        match value {
            Value::String(_) => Self::STRING,
            Value::Number(number) if number.as_f64().is_some_and(|number| number.fract() == 0.0) => Self::INTEGER,
            Value::Number(_) => Self::NUMBER,
            Value::Null => Self::NULL,
            Value::Bool(_) => Self::BOOLEAN,
            Value::Array(_) => Self::ARRAY,
            Value::Object(_) => Self::OBJECT,
        }
    }

    pub(super) fn allow(self, value: &Value) -> bool {
        self & Self::of(value) == Self::of(value)
    }
}

impl BitAnd for Kinds {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for Kinds {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}
