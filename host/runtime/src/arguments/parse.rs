//! Turns text into JSON without losing any of it.

use std::cell::{Cell, RefCell};
use std::fmt;

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::error::Category;
use serde_json::{Map, Number, Value, map::Entry};

use super::describe::clip;
use super::path::Path;

/// The deepest nesting that serde_json parses.
pub(super) const MAX_DEPTH: usize = 127;

/// From here on, a double no longer tells neighbouring integers apart.
pub(super) const EXACT_DOUBLES: f64 = (1_u64 << 53) as f64;

/// Parses JSON that has no repeated key and no integer that would be rounded.
pub fn parse_strict(text: &str) -> Result<Value, String> {
    let numbers = Numbers { parsed: Cell::new(0), found: RefCell::new((0, Tokens(text))) };
    let mut reader = serde_json::Deserializer::from_str(text);
    let value = Strict { numbers: &numbers, path: &Path::Root }.deserialize(&mut reader);
    value.and_then(|value| reader.end().map(|()| value)).map_err(|error| match error.classify() {
        Category::Data => clip(&error.to_string(), 1000).into_owned(),
        Category::Eof => format!("the JSON is cut off ({error})"),
        _ if error.to_string().starts_with("recursion limit") => too_deep(),
        _ => format!("not valid JSON ({error})"),
    })
}

/// Like [`parse_strict`], but it also reads past a code fence and trailing commas.
pub fn parse_lenient(text: &str) -> Result<Value, String> {
    parse_strict(text).or_else(|error| {
        let bare = unfence(text.trim_start_matches('\u{feff}').trim());
        let mended = blank_trailing_commas(bare);
        if mended == text { Err(error) } else { parse_strict(&mended) }
    })
}

fn unfence(text: &str) -> &str {
    let Some(inside) = text.strip_circumfix("```", "```") else { return text };
    match inside.split_at_checked(4) {
        Some((language, json)) if language.eq_ignore_ascii_case("json") => json,
        _ => inside,
    }
}

/// Spaces take the commas' places, so that an error's column stays right.
fn blank_trailing_commas(text: &str) -> String {
    let mut mended = String::with_capacity(text.len());
    let mut follows_value = false;
    let mut tokens = Tokens(text);
    while let Some(token) = tokens.next() {
        let trailing = token == "," && follows_value && tokens.0.trim_ascii_start().starts_with([']', '}']);
        mended.push_str(if trailing { " " } else { token });
        if !token.trim_ascii().is_empty() {
            follows_value = !matches!(token, "," | ":" | "[" | "{");
        }
    }
    mended
}

/// Splits text into strings, numbers and single characters.
struct Tokens<'a>(&'a str);

impl<'a> Iterator for Tokens<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let end = match self.0.chars().next()? {
            '"' => {
                let mut escaped = true;
                let closes = |byte: u8| {
                    let closes = byte == b'"' && !escaped;
                    escaped = byte == b'\\' && !escaped;
                    closes
                };
                self.0.bytes().position(closes).map(|quote| quote + 1)
            }
            '-' | '0'..='9' => self.0.find(|c| !matches!(c, '0'..='9' | '-' | '+' | '.' | 'e' | 'E')),
            other => Some(other.len_utf8()),
        };
        let token;
        (token, self.0) = self.0.split_at(end.unwrap_or(self.0.len()));
        Some(token)
    }
}

/// Finds how a number was written, which serde does not tell. The text is scanned only as far as is asked.
struct Numbers<'a> {
    parsed: Cell<usize>,
    found: RefCell<(usize, Tokens<'a>)>,
}

impl<'a> Numbers<'a> {
    fn count(&self) {
        self.parsed.set(self.parsed.get() + 1);
    }

    fn latest(&self) -> &'a str {
        let (found, tokens) = &mut *self.found.borrow_mut();
        let skipped = self.parsed.get() - std::mem::replace(found, self.parsed.get()) - 1;
        tokens.filter(|token| is_number(token)).nth(skipped).unwrap_or_default()
    }
}

fn is_number(token: &str) -> bool {
    token.starts_with(|c| matches!(c, '-' | '0'..='9'))
}

/// Whether a number in this JSON has more digits than it keeps when it is read.
pub(super) fn loses_digits(text: &str) -> bool {
    let digits = |literal: &str| {
        let written = literal.split(['e', 'E']).next().unwrap_or_default();
        written.replace(['-', '.'], "").trim_matches('0').to_owned()
    };
    // Any 15 digits come back from a double.
    let mut long = Tokens(text).filter(|token| token.len() > 15 && is_number(token));
    long.any(|it| it.parse::<Number>().is_ok_and(|number| digits(&number.to_string()) != digits(it)))
}

/// Whether a JSON number has only zeros after its point, once the exponent has moved that.
fn is_whole(literal: &str) -> bool {
    let (digits, exponent) = literal.split_once(['e', 'E']).unwrap_or((literal, "0"));
    let (whole, fraction) = digits.trim_start_matches('-').split_once('.').unwrap_or((digits, ""));
    let point = exponent.parse().unwrap_or(i64::MIN).saturating_add(whole.len() as i64);
    whole.bytes().chain(fraction.bytes()).skip(point.max(0) as usize).all(|digit| matches!(digit, b'0' | b'-'))
}

#[derive(Clone, Copy)]
struct Strict<'a, 't> {
    numbers: &'a Numbers<'t>,
    path: &'a Path<'a>,
}

impl<'de> DeserializeSeed<'de> for Strict<'_, '_> {
    type Value = Value;

    fn deserialize<D: de::Deserializer<'de>>(self, reader: D) -> Result<Value, D::Error> {
        reader.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Strict<'_, '_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        self.numbers.count();
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        self.numbers.count();
        Ok(value.into())
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Value, E> {
        self.numbers.count();
        if value.fract() != 0.0 {
            return Ok(value.into());
        }
        let literal = self.numbers.latest();
        let fault = if !is_whole(literal) {
            Some("would be rounded to a whole number")
        } else if value.abs() < EXACT_DOUBLES {
            None
        } else {
            // JavaScript writes a double below 1e21 in full: its shortest digits, and then zeros.
            let is_double = literal.contains(['.', 'e', 'E']) || literal == value.to_string();
            (!is_double).then_some("does not fit in 64 bits, and would be rounded")
        };
        match (fault, self.path) {
            (None, _) => Ok(value.into()),
            (Some(fault), Path::Root) => Err(E::custom(format_args!("{} {fault}", clip(literal, 48)))),
            (Some(fault), path) => Err(E::custom(format_args!("{path}: {} {fault}", clip(literal, 48)))),
        }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut source: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = source.next_element_seed(Strict { path: &Path::Item(self.path, items.len()), ..self })? {
            items.push(item);
        }
        Ok(Value::Array(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut source: A) -> Result<Value, A::Error> {
        let mut members = Map::new();
        while let Some(name) = source.next_key::<String>()? {
            match members.entry(name) {
                Entry::Vacant(entry) => {
                    let value =
                        source.next_value_seed(Strict { path: &Path::Field(self.path, entry.key()), ..self })?;
                    entry.insert(value);
                }
                Entry::Occupied(entry) => {
                    let path = Path::Field(self.path, entry.key());
                    return Err(de::Error::custom(format_args!("{path}: this key is given twice")));
                }
            }
        }
        Ok(Value::Object(members))
    }
}

/// What one pass over a value finds.
#[derive(Default)]
pub(super) struct Survey {
    /// About its size as compact JSON.
    pub(super) bytes: usize,
    /// Whether it holds a number such as `3.0`.
    pub(super) whole_doubles: bool,
}

impl Survey {
    /// Fails if the value nests more deeply than text may.
    pub(super) fn of(value: &Value) -> Result<Self, String> {
        let mut survey = Self::default();
        survey.add(value, MAX_DEPTH).ok_or_else(too_deep)?;
        Ok(survey)
    }

    fn add(&mut self, value: &Value, depth: usize) -> Option<()> {
        self.bytes += 2;
        match value {
            Value::Null | Value::Bool(_) => {}
            Value::Number(_) => self.whole_doubles |= whole_double(value).is_some(),
            Value::String(text) => self.bytes += text.len(),
            Value::Array(items) => {
                let depth = depth.checked_sub(1)?;
                items.iter().try_for_each(|item| self.add(item, depth))?;
            }
            Value::Object(members) => {
                let depth = depth.checked_sub(1)?;
                for (name, member) in members {
                    self.bytes += name.len() + 3;
                    self.add(member, depth)?;
                }
            }
        }
        Some(())
    }
}

/// The number, if it is whole and yet held as a double.
pub(super) fn whole_double(value: &Value) -> Option<f64> {
    value.as_f64().filter(|number| value.is_f64() && number.fract() == 0.0)
}

fn too_deep() -> String {
    format!("the JSON nests more than {MAX_DEPTH} levels deep")
}
