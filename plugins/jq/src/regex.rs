//! Regular expressions. jaq's own leave out the groups that took no part in a match, so the others change places.

use jaq_core::data::JustLut;
use jaq_core::native::{self, Fun};
use jaq_json::{Error, Val, ValR};
use regex_bites::{Match, RegexBuilder};

/// `_pieces(re; flags)` gives an array of the matches, as jq's `match` has them, and the text around each.
pub fn function() -> Fun<JustLut<Val>> {
    native::run::<JustLut<Val>>(("_pieces", native::v(2), |(mut context, text)| {
        let (flags, pattern) = (context.pop_var(), context.pop_var());
        native::bome(pieces(&text, &pattern, &flags))
    }))
}

fn pieces(text: &Val, pattern: &Val, flags: &Val) -> ValR {
    let (text, flags) = (string(text)?, string(flags)?);
    if let Some(flag) = flags.chars().find(|&flag| !"gnimsxp".contains(flag)) {
        return Err(Error::str(format_args!("the regex flag `{flag}` is not supported")));
    }
    let regex = RegexBuilder::new(string(pattern)?)
        .case_insensitive(flags.contains('i'))
        // These are Oniguruma's meanings, as in jq. Its `s` is how `^` and `$` work anyway.
        .dot_matches_new_line(flags.contains(['m', 'p']))
        .ignore_whitespace(flags.contains('x'))
        .build()
        .map_err(|error| Error::str(format_args!("invalid regex: {error}")))?;

    let matches = regex.captures_iter(text).filter_map(|groups| Some((groups.get(0)?, groups)));
    let matches = matches.filter(|(whole, _)| !whole.is_empty() || !flags.contains('n'));
    let (mut pieces, mut end, mut characters) = (Vec::new(), 0, 0);
    for (whole, groups) in matches.take(if flags.contains('g') { usize::MAX } else { 1 }) {
        let describe = |group: Option<Match<'_>>, last: (&str, Val)| {
            let fields = [
                ("offset", group.map_or(-1, |it| characters + length(&text[end..it.start()])).into()),
                ("length", group.map_or(0, |it| length(it.as_str())).into()),
                ("string", text_or_null(group.map(|it| it.as_str()))),
                last,
            ];
            Val::obj(fields.into_iter().map(|(key, value)| (key.to_owned().into(), value)).collect())
        };
        let named = groups.iter().zip(regex.capture_names()).skip(1);
        let captures = named.map(|(group, name)| describe(group, ("name", text_or_null(name)))).collect();
        pieces.extend([text[end..whole.start()].to_owned().into(), describe(Some(whole), ("captures", captures))]);
        (characters, end) = (characters + length(&text[end..whole.end()]), whole.end());
    }
    Ok(pieces.into_iter().chain([text[end..].to_owned().into()]).collect())
}

fn string(value: &Val) -> Result<&str, Error> {
    jaq_std::ValT::as_bytes(value)
        .and_then(|bytes| str::from_utf8(bytes).ok())
        .ok_or_else(|| Error::typ(value.clone(), "string"))
}

fn text_or_null(text: Option<&str>) -> Val {
    text.map_or(Val::Null, |text| text.to_owned().into())
}

fn length(text: &str) -> isize {
    text.chars().count() as isize
}
