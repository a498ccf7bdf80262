//! Mends the slips that models make, where a value is invalid as sent and has exactly one other reading.

use serde_json::{Map, Value};

use super::budget::spend;
use super::defaults::Room;
use super::describe::{clip, shown};
use super::outline::{Id, Kinds, Part, ROOT};
use super::parse::{EXACT_DOUBLES, Survey, loses_digits, parse_lenient, whole_double};
use super::path::Path;
use super::schema::Schema;

/// Mends what it can of invalid arguments. The result may still be invalid.
pub(super) fn mend(schema: &Schema, value: &mut Value) -> Result<(), String> {
    Mender { schema, room: Room::default() }.visit(ROOT, value, &Path::Root, Mode::Repair)
}

/// Turns `3.0` into `3` wherever a valid value must be an integer.
pub(super) fn integers(schema: &Schema, id: Id, value: &mut Value) -> Result<(), String> {
    Mender { schema, room: Room::default() }.visit(id, value, &Path::Root, Mode::Valid)
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    /// The value may be invalid.
    Repair,
    /// The value is known to fit, so only its integers may change.
    Valid,
}

struct Mender<'a> {
    schema: &'a Schema,
    room: Room,
}

impl Mender<'_> {
    /// Goes only through parts that the value must fit, so that whatever fails one of them is invalid as sent.
    fn visit(&mut self, id: Id, value: &mut Value, path: &Path<'_>, mode: Mode) -> Result<(), String> {
        spend(1);
        let part = &self.schema.parts[id];
        let evaluators = self.schema.evaluators(part, (mode == Mode::Valid).then_some(&*value));
        match value {
            Value::String(_) if mode == Mode::Repair => return self.unquote(id, value, path),
            Value::Number(_) if value.is_f64() => make_integer(part, value, path)?,
            Value::Object(members) => self.members(part, &evaluators, members, path, mode)?,
            Value::Array(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    let Some(id) = self.schema.of_item(part, &evaluators, index, item) else { continue };
                    self.visit(id, item, &Path::Item(path, index), mode)?;
                }
            }
            _ => return Ok(()),
        }
        // A condition may ask about a value that another part mends, so the unconditional ones go first.
        part.all.iter().try_for_each(|&id| self.visit(id, value, path, mode))?;
        part.choices.iter().try_for_each(|branches| self.choose(branches, value, path, mode))?;
        self.schema.picked(part, value).into_iter().try_for_each(|id| {
            if let (Value::Object(members), Mode::Repair) = (&mut *value, mode) {
                self.supply(&self.schema.parts[id], part, members);
            }
            self.visit(id, value, path, mode)
        })
    }

    /// Reads a string that does not fit as the JSON that it holds.
    fn unquote(&mut self, id: Id, value: &mut Value, path: &Path<'_>) -> Result<(), String> {
        let kinds = self.schema.parts[id].kinds;
        let may_be_string = kinds.allow(value);
        if kinds == Kinds::STRING || may_be_string && self.schema.fits(id, value) {
            return Ok(());
        }
        let text = value.as_str().unwrap_or_default();
        super::budget::spend_on_parsing(text);
        let will_do = |held: &Value| !held.is_string() && kinds.allow(held) && !loses_digits(text);
        let Some(mut held) = parse_lenient(text).ok().filter(will_do) else { return Ok(()) };
        self.visit(id, &mut held, path, Mode::Repair)?;
        // Where no string can do, what is wrong with the value inside makes the better message.
        if !may_be_string || self.schema.fits(id, &held) {
            *value = held;
        }
        Ok(())
    }

    fn members(
        &mut self,
        part: &Part,
        evaluators: &[&Part],
        members: &mut Map<String, Value>,
        path: &Path<'_>,
        mode: Mode,
    ) -> Result<(), String> {
        spend(members.len());
        if mode == Mode::Repair {
            members.retain(|name, member| {
                let refuses_null = || part.properties.get(name).is_some_and(|&id| !self.schema.fits(id, member));
                !(member.is_null() && refuses_null() && !part.required.contains(name))
            });
            self.supply(part, part, members);
        }
        for (name, member) in members {
            let mut ids = self.schema.of_member(part, evaluators, name);
            ids.try_for_each(|id| self.visit(id, member, &Path::Field(path, name), mode))?;
        }
        Ok(())
    }

    /// Gives the missing members that one part requires the defaults that another has for them.
    fn supply(&mut self, requiring: &Part, having: &Part, members: &mut Map<String, Value>) {
        spend(1 + requiring.required.len());
        for name in &requiring.required {
            if !members.contains_key(name)
                && let Some(default) = self.schema.default_of(having, name)
            {
                members.insert(name.clone(), self.room.copy(default));
            }
        }
        requiring.all.iter().for_each(|&id| self.supply(&self.schema.parts[id], having, members));
    }

    fn choose(&mut self, branches: &[Id], value: &mut Value, path: &Path<'_>, mode: Mode) -> Result<(), String> {
        let mut candidates = self.schema.candidates(branches, value);
        if candidates.len() > 1 {
            candidates.retain(|&id| !self.lacks_a_member(id, id, value));
        }
        if let [only] = candidates[..] {
            return self.visit(only, value, path, mode);
        }
        // `1e30` fits a branch for integers and is refused by it, and may yet do as a number.
        let mut refusal = None;
        for &id in &candidates {
            if self.schema.fits(id, value) {
                let Err(cause) = self.visit(id, value, path, Mode::Valid) else { return Ok(()) };
                refusal.get_or_insert(cause);
            }
        }
        refusal.map_or(Ok(()), Err)?;
        let bytes = Survey::of(value)?.bytes;
        let mut reading = None;
        for id in candidates {
            spend(bytes);
            let mut trial = value.clone();
            if self.visit(id, &mut trial, path, mode).is_ok() && self.schema.fits(id, &trial) {
                if reading.as_ref().is_some_and(|reading| *reading != trial) {
                    return Ok(());
                }
                reading = Some(trial);
            }
        }
        if let Some(reading) = reading {
            *value = reading;
        }
        Ok(())
    }

    fn lacks_a_member(&self, branch: Id, id: Id, value: &Value) -> bool {
        let (part, Some(members)) = (&self.schema.parts[id], value.as_object()) else { return false };
        spend(1 + part.required.len());
        let has_default = |name: &String| self.schema.default_of(&self.schema.parts[branch], name).is_some();
        part.required.iter().any(|name| !members.contains_key(name) && !has_default(name))
            || part.all.iter().any(|&id| self.lacks_a_member(branch, id, value))
    }
}

fn make_integer(part: &Part, value: &mut Value, path: &Path<'_>) -> Result<(), String> {
    match whole_double(value) {
        Some(number) if number.abs() < EXACT_DOUBLES && part.kinds & Kinds::NUMBER == Kinds::INTEGER => {
            *value = Value::from(number as i64);
        }
        Some(_) if part.integer => {
            let advice = "expected an integer of at most 64 bits, with no point or exponent";
            return Err(format!(
                "{}: {advice}, got {}, which may have been rounded",
                clip(&path.to_string(), 300),
                shown(value)
            ));
        }
        _ => {}
    }
    Ok(())
}
