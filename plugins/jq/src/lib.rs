//! jq filters, run by jaq.

mod compile;
mod delete;
mod regex;

use jaq_core::{Ctx, Exn, Vars, data::JustLut};
use jaq_json::Val;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use toolcell_sdk::{Error, Result, Value, tool};

const MAX_OUTPUT: usize = 1 << 20;
const MAX_ERROR: usize = 500;

/// Runs a jq filter on JSON, to select, reshape, sort, group or total it. Prints each result as one line of JSON.
/// The dialect is jaq: `.a.b = 1` needs `.a` to exist (`setpath` does not), `.[0]` of an object is null, `%` keeps fractions, and division gives a float, as `2.0`.
#[tool(read_only)]
fn jq(
    /// For example `.items | map(.price) | add`.
    filter: &str,
    /// A JSON value. A string is read as JSON text, which may hold several values; the filter runs on each.
    // Raw, so that numbers keep their digits and objects their order.
    #[schemars(with = "Value")]
    input: Box<RawValue>,
    /// Take a string `input` as the string that it is, not as JSON text.
    #[serde(default)]
    raw_input: bool,
) -> Result<String> {
    let filter = compile::filter(filter)?;
    let text = match serde_json::from_str::<String>(input.get()) {
        Ok(text) if !raw_input => text,
        _ => Box::<str>::from(input).into(),
    };
    let text = text.trim_start_matches('\u{feff}');
    if text.trim().is_empty() {
        return Err(Error::invalid_arguments("`input` is empty: send null if the filter needs none"));
    }
    let mut output = String::new();
    for value in jaq_json::read::parse_many(text.as_bytes()) {
        let value = value.map_err(|error| {
            Error::invalid_arguments(format_args!("`input` is not JSON text ({error}); for plain text set `raw_input`"))
        })?;
        for result in filter.id.run((Ctx::<JustLut<Val>>::new(&filter.lut, Vars::new([])), value)) {
            match result {
                Ok(result) => output.extend([&to_json(&result)?, "\n"]),
                Err(exception) => return stopped(exception).map(|()| finish(output)),
            }
            if output.len() > MAX_OUTPUT {
                return Err(Error::invalid_arguments("the results pass 1 MiB: select less, or use `limit(n; ...)`"));
            }
        }
    }
    Ok(finish(output))
}

/// jaq's values are more than JSON has.
fn to_json(result: &Val) -> Result<String> {
    let text = result.to_string();
    let Err(error) = serde_json::from_str::<IgnoredAny>(&text) else { return Ok(text) };
    let rest = &text[text.floor_char_boundary(error.column().saturating_sub(1))..];
    Err(Error::invalid_arguments(format_args!(
        "a result is not JSON at `{}`: an object's key must be a string, so use `tostring`, \
         and there is no NaN or Infinity, such as division by zero gives",
        &rest[..rest.floor_char_boundary(30)]
    )))
}

fn finish(mut output: String) -> String {
    output.pop();
    output
}

/// A plain `halt` is not a failure.
fn stopped(exception: Exn<'_, Val>) -> Result<()> {
    let cause = match exception.get_err().map_err(Exn::get_halt) {
        Err(Ok(0)) => return Ok(()),
        Err(_) => "it halted with an error".to_owned(),
        // jaq quotes whole values, and says what it wanted of them last.
        Ok(error) => shorten(error.to_string()),
    };
    Err(Error::invalid_arguments(format_args!("the filter failed: {cause}")))
}

fn shorten(text: String) -> String {
    if text.len() <= MAX_ERROR {
        return text;
    }
    let (head, tail) = (text.floor_char_boundary(MAX_ERROR / 2), text.len() - MAX_ERROR / 2);
    format!("{} ... {}", &text[..head], &text[text.ceil_char_boundary(tail)..])
}

#[cfg(test)]
mod tests;
