//! Which of a schema's parts apply to a value, and to what it holds.

use serde_json::Value;

use super::budget;
use super::outline::{Fallback, Id, Kinds, Part};
use super::schema::Schema;

impl Schema {
    /// The parts whose members and items `unevaluatedProperties` and `unevaluatedItems` leave alone. Unless the value
    /// is known to be valid, that is every part that it could be meant for.
    pub(super) fn evaluators(&self, part: &Part, valid: Option<&Value>) -> Vec<&Part> {
        let mut found = Vec::new();
        if part.unevaluated.iter().chain(&part.unevaluated_items).any(|&id| self.parts[id].kinds != Kinds::NONE) {
            self.gather(part, valid, &mut found);
        }
        found
    }

    fn gather<'a>(&'a self, part: &Part, valid: Option<&Value>, found: &mut Vec<&'a Part>) {
        let ids: Vec<Id> = match valid {
            None => part.beside().collect(),
            Some(value) => {
                let tried = part.choices.iter().flatten().chain(part.condition.as_ref().map(|it| &it.test));
                let fitting = tried.filter(|&&id| self.fits(id, value));
                fitting.chain(&part.all).copied().chain(self.picked(part, value)).collect()
            }
        };
        budget::spend(1 + ids.len());
        for id in ids {
            found.push(&self.parts[id]);
            self.gather(&self.parts[id], valid, found);
        }
    }

    /// The parts that a member of this name must fit.
    pub(super) fn of_member(&self, part: &Part, evaluators: &[&Part], name: &str) -> impl Iterator<Item = Id> + use<> {
        budget::spend(evaluators.len());
        let names_it = |it: &Part| it.of_member(name).next().is_some();
        let is_left = || !names_it(part) && !evaluators.iter().any(|it| names_it(it) || it.unevaluated.is_some());
        part.of_member(name).chain(part.unevaluated.filter(|&id| self.parts[id].kinds != Kinds::NONE && is_left()))
    }

    /// The part that the item at this index must fit.
    pub(super) fn of_item(&self, part: &Part, evaluators: &[&Part], index: usize, item: &Value) -> Option<Id> {
        budget::spend(evaluators.len());
        let contains_it = |it: &Part| it.contains.is_some_and(|id| self.fits(id, item));
        let takes_it = |it: &&Part| it.of_item(index).or(it.unevaluated_items).is_some() || contains_it(it);
        let is_left = || !contains_it(part) && !evaluators.iter().any(takes_it);
        part.of_item(index)
            .or_else(|| part.unevaluated_items.filter(|&id| self.parts[id].kinds != Kinds::NONE && is_left()))
    }

    /// The default of a member, in this part or in one that a value must fit with it.
    pub(super) fn default_of<'a>(&'a self, part: &'a Part, name: &str) -> Option<&'a Fallback> {
        budget::spend(1 + part.defaults.len());
        let own = part.defaults.iter().find(|default| default.name == name);
        own.or_else(|| part.all.iter().find_map(|&id| self.default_of(&self.parts[id], name)))
    }

    /// The parts that this value must fit because of what it holds: `then`, `else` and `dependentSchemas`.
    pub(super) fn picked(&self, part: &Part, value: &Value) -> Vec<Id> {
        let picked =
            part.condition.as_ref().and_then(|it| if self.fits(it.test, value) { it.then } else { it.otherwise });
        let dependents = part.dependents.iter().filter(|(name, _)| value.get(name).is_some()).map(|&(_, id)| id);
        picked.into_iter().chain(dependents).collect()
    }

    /// The branches of a choice that the value could be meant for, going by its type and its tag.
    pub(super) fn candidates(&self, branches: &[Id], value: &Value) -> Vec<Id> {
        let could_be = |&id: &Id| self.parts[id].kinds.allow(value) && self.wrong_tag(id, value).is_none();
        branches.iter().copied().filter(could_be).collect()
    }

    /// A member such as `"type": "circle"` that rules this part out, and the part that it should fit.
    pub(super) fn wrong_tag(&self, id: Id, value: &Value) -> Option<(&str, Id)> {
        let (part, members) = (&self.parts[id], value.as_object()?);
        budget::spend(1 + part.properties.len());
        let tags =
            part.properties.iter().filter(|&(_, &id)| self.parts[id].listed && self.parts[id].kinds == Kinds::STRING);
        let mut tags = tags.map(|(name, &id)| (name.as_str(), id));
        tags.find(|&(name, id)| members.get(name).is_some_and(|tag| tag.is_string() && !self.fits(id, tag)))
            .or_else(|| part.all.iter().find_map(|&id| self.wrong_tag(id, value)))
    }

    /// The first branch that the value fits, given that it fits one.
    pub(super) fn branch_taken(&self, branches: &[Id], value: &Value) -> Option<Id> {
        // Checking a lone candidate again at every level would make a recursive schema quadratic.
        match self.candidates(branches, value)[..] {
            [only] => Some(only),
            ref several => several.iter().copied().find(|&id| self.fits(id, value)),
        }
    }
}
