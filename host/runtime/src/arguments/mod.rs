//! Checks arguments and output against a tool's JSON Schema.
//!
//! Arguments go through `parse`, `repair` and `defaults`, and `explain` words a refusal. Those walk the schema's
//! `outline`, but only the `jsonschema` crate says what is valid. A schema is a stranger's, and runs outside the
//! sandbox, so all of it works under a `budget`.

mod applying;
mod budget;
mod defaults;
mod describe;
mod explain;
mod metered;
mod names;
mod outline;
mod parse;
mod path;
mod pattern;
mod repair;
mod schema;
#[cfg(test)]
mod tests;

pub(crate) use names::nearest;
pub use parse::{parse_lenient, parse_strict};
pub(crate) use schema::Schema;
