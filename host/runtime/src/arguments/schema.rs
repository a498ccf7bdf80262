//! A compiled schema, and the steps that arguments take through it.

use std::sync::Arc;
use std::thread;

use jsonschema::{Draft, PatternCache, PatternOptions, ReferencingError, Registry, ValidationError, Validator};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::budget::{self, Budget, Exceeded};
use super::describe::{clip, quoted, shown};
use super::metered::{Metered, View};
use super::outline::{self, Id, Part, ROOT};
use super::parse::{Survey, parse_lenient, parse_strict};
use super::pattern::{self, Pattern, PatternKeyword, Patterns};
use super::{defaults, explain, repair};
use crate::Arguments;

/// What a schema without an `$id` is called.
pub(super) const BASE_URI: &str = "json-schema:///";

const MAX_BYTES: usize = 4 << 20;

/// About a millisecond of steps.
const CHEAP_STEPS: usize = 200_000;

const FRAGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'~').remove(b'$').remove(b'_');

/// Why a schema cannot be used.
#[derive(Debug, thiserror::Error)]
pub(crate) enum SchemaError {
    #[error("the schema is not valid at #{location}: {cause}")]
    Invalid { location: String, cause: String },
    #[error("the schema names a draft that is not supported: {0}")]
    Draft(String),
    #[error("a reference in the schema cannot be resolved, and none is fetched: {0}")]
    Reference(String),
    #[error("the schema's pattern {pattern} at #{location} cannot be used: {cause}")]
    Pattern { location: String, pattern: String, cause: String },
    #[error("the schema is refused: {0}")]
    Limit(String),
    #[error("the schema cannot be compiled: {0}")]
    Exceeded(#[from] Exceeded),
    #[error("no thread could be started to compile the schema: {0}")]
    Thread(#[from] std::io::Error),
}

impl From<ReferencingError> for SchemaError {
    fn from(error: ReferencingError) -> Self {
        Self::Reference(clip(&error.to_string(), 400).into_owned())
    }
}

impl From<ValidationError<'_>> for SchemaError {
    fn from(error: ValidationError<'_>) -> Self {
        let location = clip(error.instance_path().as_str(), 200).into_owned();
        let cause = error.masked_with(shown(error.instance())).to_string();
        Self::Invalid { location, cause: clip(&cause, 400).into_owned() }
    }
}

/// A JSON Schema, ready to check values.
pub(crate) struct Schema {
    source: Value,
    pub(super) parts: Vec<Part>,
    whole: Validator<Metered>,
    /// Checks `{"4": {"2": value}}` against part 42. One validator for all parts compiles what they share once.
    by_part: Validator<Metered>,
    part_names: Vec<String>,
    name_patterns: Vec<Arc<Pattern>>,
    has_defaults: bool,
    pub(crate) has_patterns: bool,
}

impl Schema {
    /// Compiles a schema of draft 2020-12, or of the draft that it names. The budget sees neither its memory nor its
    /// last pass, so a stranger's schema is tried in a child process first.
    pub(crate) fn compile(source: &Value) -> Result<Self, SchemaError> {
        let bytes = Survey::of(source).map_err(SchemaError::Limit)?.bytes;
        if bytes > MAX_BYTES {
            return Err(SchemaError::Limit(format!("it is larger than {} MiB", MAX_BYTES >> 20)));
        }
        // The compiler recurses where no budget sees it, so it gets a stack that the deepest schema fits in.
        let compiler = thread::Builder::new().name("schema".to_owned()).stack_size(Budget::COMPILE_STACK);
        thread::scope(|scope| {
            let compiling = compiler.spawn_scoped(scope, || Budget::to_compile(bytes).run(|| Self::build(source)))?;
            compiling.join().map_err(|_| Exceeded::Panic)??
        })
    }

    fn build(source: &Value) -> Result<Self, SchemaError> {
        if !source.is_object() && !source.is_boolean() {
            let cause = format!("expected an object, got {}", shown(source));
            return Err(SchemaError::Invalid { location: String::new(), cause });
        }
        let draft = Draft::Draft202012.detect(source);
        if draft == Draft::Unknown {
            return Err(SchemaError::Draft(quoted(source["$schema"].as_str().unwrap_or_default())));
        }
        let registry = Registry::new().draft(draft).add(BASE_URI, source)?.prepare()?;
        let patterns = Patterns::default();
        let parts = outline::read(source, draft, &registry, &patterns)?;
        let has_patterns = !patterns.is_empty();

        let options = jsonschema::options_for::<Metered>()
            .offline()
            .should_validate_formats(true)
            .with_format("uuid", jsonschema::formats::is_valid_uuid)
            .with_format("duration", jsonschema::formats::is_valid_duration)
            .with_format("regex", |it| it.len() <= pattern::MAX_LENGTH && jsonschema::formats::is_valid_regex(it))
            .with_pattern_cache(PatternCache::new())
            .with_pattern_options(PatternOptions::fancy_regex().dfa_size_limit(pattern::DFA_BYTES))
            .with_keyword("pattern", move |_, source, _| {
                let source = source.as_str().ok_or_else(|| ValidationError::schema("a pattern must be a string"))?;
                Ok(Box::new(PatternKeyword(patterns.get(source).map_err(ValidationError::schema)?)))
            });
        let whole = options.build(source)?;

        let digits = parts.len().to_string().len();
        let part_names: Vec<String> = (0..parts.len()).map(|id| format!("{id:0digits$}")).collect();
        let (indexed, index) = with_index(source, draft, &parts, &part_names);
        let registry = Registry::new().draft(draft).add(BASE_URI, &indexed)?.prepare()?;
        let by_part = options.with_registry(&registry).build_at(BASE_URI, &index)?;

        let name_patterns = parts.iter().flat_map(|part| &part.patterns).map(|(it, _)| it.clone()).collect();
        let source = source.clone();
        let mut schema =
            Self { source, parts, whole, by_part, part_names, name_patterns, has_defaults: false, has_patterns };
        for id in 0..schema.parts.len() {
            let mut defaults = std::mem::take(&mut schema.parts[id].defaults);
            defaults.retain_mut(|default| {
                schema.fits(default.part, &default.value)
                    && repair::integers(&schema, default.part, &mut default.value).is_ok()
            });
            schema.has_defaults |= !defaults.is_empty();
            schema.parts[id].defaults = defaults;
        }
        Ok(schema)
    }

    /// Parses, repairs and validates arguments, and fills in defaults. The error is a message for the model.
    pub(crate) fn accept(&self, arguments: Arguments, repair: bool) -> Result<Value, String> {
        let mut value = into_object(arguments, repair)?;
        let mut survey = Survey::of(&value)?;
        let checked = Budget::to_check(survey.bytes).run(|| {
            let mut valid = self.fits(ROOT, &value);
            if !valid && repair {
                repair::mend(self, &mut value)?;
                survey = Survey::of(&value)?;
                valid = self.fits(ROOT, &value);
            }
            if valid && survey.whole_doubles {
                repair::integers(self, ROOT, &mut value)?;
                valid = self.fits(ROOT, &value);
            }
            if !valid {
                return Err(explain::explain(self, &value));
            }
            if self.has_defaults {
                defaults::fill(self, &mut value);
            }
            Ok(())
        });
        checked.map_err(|cause| format!("the arguments cannot be checked against the schema: {cause}"))??;
        Ok(value)
    }

    /// Checks a value as it is.
    pub(crate) fn validate(&self, value: &Value) -> Result<(), String> {
        let check = || if self.fits(ROOT, value) { Ok(()) } else { Err(explain::explain(self, value)) };
        let checked = Budget::to_check(Survey::of(value)?.bytes).run(check);
        checked.map_err(|cause| format!("the value cannot be checked against the schema: {cause}"))?
    }

    /// Whether checking this much input takes at most about a millisecond.
    pub(crate) fn is_cheap(&self, input_bytes: usize) -> bool {
        // Parsing costs something under any schema.
        self.parts[ROOT].cost.saturating_add(8).saturating_mul(input_bytes.max(2)) <= CHEAP_STEPS
    }

    /// Whether the value is valid for this part.
    pub(super) fn fits(&self, id: Id, value: &Value) -> bool {
        budget::spend(4);
        if !self.name_patterns.is_empty() {
            self.rehearse_names(value);
        }
        match id {
            ROOT => self.whole.is_valid(View::Plain(value)),
            _ => self.by_part.is_valid(View::Nested(&self.part_names[id], value)),
        }
    }

    /// The validator matches `patternProperties` where no budget can stop it, so each match is first tried under one.
    fn rehearse_names(&self, value: &Value) {
        match value {
            Value::Array(items) => items.iter().for_each(|item| self.rehearse_names(item)),
            Value::Object(members) => members.iter().for_each(|(name, member)| {
                self.name_patterns.iter().for_each(|pattern| _ = pattern.is_match(name));
                self.rehearse_names(member);
            }),
            _ => {}
        }
    }

    /// A part as the schema has it.
    pub(super) fn source(&self, id: Id) -> &Value {
        self.source.pointer(&self.parts[id].pointer).unwrap_or(&Value::Null)
    }
}

/// The schema with one more definition, which leads to each part by the digits of its name, and that one's pointer.
///
/// Compiling is quadratic in references from another document, and in those under one `properties`.
fn with_index(source: &Value, draft: Draft, parts: &[Part], names: &[String]) -> (Value, String) {
    let mut index = json!({});
    for (part, name) in parts.iter().zip(names).skip(1) {
        let leaf = name.chars().fold(&mut index, |node, digit| &mut node["properties"][digit.to_string()]);
        *leaf = json!({"$ref": format!("#{}", utf8_percent_encode(&part.pointer, FRAGMENT))});
    }
    let mut indexed = source.as_object().cloned().unwrap_or_default();
    let keyword = if draft.is_known_keyword("$defs") { "$defs" } else { "definitions" };
    if let Value::Object(definitions) = indexed.entry(keyword).or_insert(json!({})) {
        definitions.insert("toolcell_parts".to_owned(), index);
    }
    (indexed.into(), format!("/{keyword}/toolcell_parts"))
}

fn into_object(arguments: Arguments, repair: bool) -> Result<Value, String> {
    let parse = |text: &str| match text.trim_ascii() {
        "" => Ok(json!({})),
        _ if repair => parse_lenient(text),
        _ => parse_strict(text),
    };
    let value = match arguments {
        Arguments::Text(text) => parse(&text)?,
        Arguments::Value(value) => value,
    };
    let value = match value {
        Value::String(text) if repair && (text.is_empty() || text.trim_start().starts_with(['{', '`'])) => {
            parse(&text)?
        }
        Value::Null if repair => json!({}),
        value => value,
    };
    if value.is_object() { Ok(value) } else { Err(format!("expected a JSON object, got {}", shown(&value))) }
}
