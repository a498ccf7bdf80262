//! A schema's regular expressions, matched under the budget.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use fancy_regex::{CompileError, Expr, Input, Regex, RegexBuilder};
use jsonschema::json::Node;
use jsonschema::{Keyword, ValidationError};

use super::budget::{self, Exceeded, spend};
use super::metered::{Metered, View};

/// The longest pattern, in bytes.
pub(super) const MAX_LENGTH: usize = 8192;

/// One scan of a string cannot be interrupted, so its worst case, length times width, is bounded beforehand.
const MAX_SCAN: usize = 1 << 29;

/// `\p{L}{0,256}`, which real schemas have, takes more than the library's default.
const COMPILED_BYTES: usize = 64 << 20;

/// The states that one automaton may remember as it matches.
pub(super) const DFA_BYTES: usize = 256 << 10;

/// What the patterns of one schema may take while they match, beyond their compiled form.
const MAX_SCRATCH: usize = 256 << 20;

pub(super) struct Pattern {
    regex: Regex,
    size: Size,
}

/// An expression's measures, once its counted repetitions are written out.
#[derive(Clone, Copy, Default)]
struct Size {
    /// How many characters it matches with.
    width: usize,
    /// About the states of its automata. A class of Unicode letters is hundreds.
    states: usize,
    groups: usize,
    /// The backtracking engine may give each of these an automaton of its own.
    branches: usize,
    backtracks: bool,
}

impl Pattern {
    fn compile(source: &str) -> Result<Self, String> {
        if source.len() > MAX_LENGTH {
            return Err(format!("it is longer than {MAX_LENGTH} bytes"));
        }
        budget::check_clock();
        let source = jsonschema_regex::to_rust_regex(source).map_err(|()| "it is not a regular expression")?;
        let size = Size::of(&Expr::parse_tree(&source).map_err(|error| error.to_string())?.expr)?;
        let regex =
            RegexBuilder::new(&source).delegate_size_limit(COMPILED_BYTES).delegate_dfa_size_limit(DFA_BYTES).build();
        Ok(Self { regex: regex.map_err(unbuilt)?, size })
    }

    pub(super) fn is_match(&self, text: &str) -> bool {
        let scan = text.len().saturating_mul(self.size.width);
        if scan > MAX_SCAN {
            budget::stop(Exceeded::Pattern(text.len()));
        }
        let haystack = Haystack { text, steps: 1 + scan / 1024 };
        self.regex.is_match(&haystack).unwrap_or_else(|_| budget::stop(Exceeded::Backtracking))
    }

    /// The most steps that one byte of a string can take.
    pub(super) fn cost(&self) -> usize {
        if self.size.backtracks { usize::MAX } else { self.size.width }
    }
}

impl Size {
    fn of(expr: &Expr) -> Result<Self, String> {
        use Expr::{Alt, Any, Assertion, Concat, Delegate, Empty, Group, Literal, Repeat};

        let is_leaf = matches!(expr, Empty | Any { .. } | Assertion(_) | Literal { .. } | Delegate { .. });
        let mut size = Self {
            width: 0,
            states: match expr {
                Delegate { inner, .. } => 2 * inner.len() + 400 * unicode_classes(inner),
                Any { .. } | Literal { .. } => 10,
                _ => 2,
            },
            groups: matches!(expr, Group(_)).into(),
            branches: (!is_leaf).into(),
            backtracks: !is_leaf && !matches!(expr, Concat(_) | Alt(_) | Group(_) | Repeat { .. }),
        };
        for child in expr.children_iter() {
            let child = Self::of(child)?;
            size.width = size.width.saturating_add(child.width);
            size.states = size.states.saturating_add(child.states);
            size.groups += child.groups;
            size.branches += child.branches;
            size.backtracks |= child.backtracks;
        }
        let copies = match *expr {
            Repeat { lo, hi: usize::MAX, .. } => lo.max(1),
            Repeat { hi, .. } => hi.max(1),
            Expr::SubroutineCall(_) => return Err("it calls a group, which ECMA-262 does not allow".to_owned()),
            _ => 1,
        };
        // A counted repetition loops without reading the string, and so without spending.
        match size.width.max(1).saturating_mul(copies) {
            width @ ..=1_000_000 => Ok(Self { width, states: size.states.saturating_mul(copies), ..size }),
            _ => Err("its counted repetitions come to more than a million".to_owned()),
        }
    }

    /// About the most memory that a match takes. The slowest engine keeps every group's place for every state.
    fn scratch(self) -> usize {
        let automata = if self.backtracks { self.branches } else { 1 };
        self.states.saturating_mul(32 * (1 + self.groups)).saturating_add(automata * DFA_BYTES)
    }
}

fn unbuilt(error: fancy_regex::Error) -> String {
    match &error {
        fancy_regex::Error::CompileError(cause) if matches!(&**cause, CompileError::InnerError(inner) if inner.size_limit().is_some()) =>
        {
            format!("it takes more than {} MiB when compiled", COMPILED_BYTES >> 20)
        }
        _ => error.to_string(),
    }
}

fn unicode_classes(class: &str) -> usize {
    class.as_bytes().windows(2).filter(|pair| matches!(pair, [b'\\', b'p' | b'P' | b'w' | b'W'])).count()
}

/// Charges each of the backtracking engine's looks at a string as if it began a scan.
struct Haystack<'a> {
    text: &'a str,
    steps: usize,
}

impl Input for Haystack<'_> {
    type Match<'t>
        = ()
    where
        Self: 't;

    fn len(&self) -> usize {
        spend(1);
        self.text.len()
    }

    fn as_bytes(&self) -> &[u8] {
        spend(self.steps);
        self.text.as_bytes()
    }

    fn is_char_boundary(&self, index: usize) -> bool {
        self.text.is_char_boundary(index)
    }

    fn is_ascii(&self) -> bool {
        self.text.is_ascii()
    }

    fn prev_codepoint_ix(&self, index: usize) -> usize {
        spend(1);
        self.text.prev_codepoint_ix(index)
    }

    fn make_match(&self, _start: usize, _end: usize) {}

    fn advance_position(&self, index: usize) -> usize {
        self.text.advance_position(index)
    }
}

/// The patterns of one schema, each compiled once.
#[derive(Clone, Default)]
pub(super) struct Patterns(Arc<Mutex<Compiled>>);

#[derive(Default)]
struct Compiled {
    by_source: HashMap<String, Arc<Pattern>>,
    scratch: usize,
}

impl Patterns {
    pub(super) fn get(&self, source: &str) -> Result<Arc<Pattern>, String> {
        let mut compiled = self.lock();
        if let Some(pattern) = compiled.by_source.get(source) {
            return Ok(pattern.clone());
        }
        let pattern = Arc::new(Pattern::compile(source)?);
        compiled.scratch = compiled.scratch.saturating_add(pattern.size.scratch());
        if compiled.scratch > MAX_SCRATCH {
            return Err(format!("with it, matching the schema's patterns could take over {} MiB", MAX_SCRATCH >> 20));
        }
        compiled.by_source.insert(source.to_owned(), pattern.clone());
        Ok(pattern)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.lock().by_source.is_empty()
    }

    fn lock(&self) -> MutexGuard<'_, Compiled> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Stands in for the validator's own `pattern`, whose matches no budget could stop.
pub(super) struct PatternKeyword(pub(super) Arc<Pattern>);

impl<'i> Keyword<'i, Metered> for PatternKeyword {
    fn validate(&self, instance: View<'i>) -> Result<(), ValidationError<'i>> {
        if self.is_valid(instance) { Ok(()) } else { Err(ValidationError::custom("does not match the pattern")) }
    }

    fn is_valid(&self, instance: View<'i>) -> bool {
        instance.as_string().is_none_or(|text| self.0.is_match(&text))
    }
}
