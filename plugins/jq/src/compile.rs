//! Compiles a filter, and says where it is wrong.

use jaq_core::compile::Undefined;
use jaq_core::data::JustLut;
use jaq_core::load::{self, Arena, File, Loader};
use jaq_core::{Compiler, Filter};
use jaq_json::Val;
use toolcell_sdk::{Error, Result};

pub fn filter(code: &str) -> Result<Filter<JustLut<Val>>> {
    let like_jq = load::parse(include_str!("like_jq.jq"), |parser| parser.defs()).expect("like_jq.jq is valid");
    let definitions = jaq_core::defs().chain(jaq_std::defs()).chain(jaq_json::defs()).chain(like_jq);
    let functions = jaq_core::funs()
        .chain(jaq_std::funs())
        .chain(jaq_json::funs())
        .chain([crate::regex::function(), crate::delete::function()]);

    let arena = Arena::default();
    let modules = Loader::new(definitions)
        .load(&arena, File { code, path: () })
        .map_err(|files| invalid(files.into_iter().flat_map(|(_, error)| syntax_errors(error))))?;
    Compiler::default()
        .with_funs(functions)
        .compile(modules)
        .map_err(|files| invalid(files.into_iter().flat_map(|(_, errors)| errors).map(undefined)))
}

fn invalid(problems: impl Iterator<Item = String>) -> Error {
    Error::invalid_arguments(format_args!("the filter is wrong: {}", problems.take(5).collect::<Vec<_>>().join("; ")))
}

fn syntax_errors(error: load::Error<&str>) -> Vec<String> {
    let expected = |what: &str, found: &str| match found {
        "" => format!("expected {what} at the end"),
        _ => format!("expected {what} at `{}`", &found[..found.floor_char_boundary(30)]),
    };
    match error {
        load::Error::Io(_) => vec!["modules cannot be imported".to_owned()],
        load::Error::Lex(errors) => errors.iter().map(|(what, found)| expected(what.as_str(), found)).collect(),
        load::Error::Parse(errors) => errors.iter().map(|(what, found)| expected(what.as_str(), found)).collect(),
    }
}

fn undefined((name, kind): (&str, Undefined)) -> String {
    match kind {
        Undefined::Filter(arity) => format!("`{name}/{arity}` is not defined"),
        other => format!("the {} `{name}` is not defined", other.as_str()),
    }
}
