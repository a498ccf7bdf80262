//! Reads zones and times, and refuses what has more than one meaning.

use jiff::civil::DateTime;
use jiff::fmt::temporal::{DateTimeParser, Pieces};
use jiff::tz::{self, AmbiguousOffset, TimeZone};
use jiff::{Span, ZonedDateTime};
use toolcell_sdk::{Error, Result};

pub fn zone(name: &str) -> Result<TimeZone> {
    let name = name.trim();
    let capitals = name.to_ascii_uppercase();
    if ["UTC", "GMT", "Z"].contains(&capitals.as_str()) {
        return Ok(TimeZone::UTC);
    }
    let offset = ["UTC", "GMT"].iter().find_map(|prefix| capitals.strip_prefix(prefix)).unwrap_or(name);
    if let Some((sign @ ("+" | "-"), size)) = offset.split_at_checked(1) {
        let padding = if size.find(':').unwrap_or(size.len()) == 1 { "0" } else { "" };
        return DateTimeParser::new().parse_time_zone(format!("{sign}{padding}{size}")).map_err(|_| {
            Error::invalid_arguments(format_args!("`{name}` is not an offset such as `+05:30` or `-08:00`"))
        });
    }
    // The database has a few of these, but its EST has no summer time, whatever the speaker meant.
    if name.len() <= 4 {
        return Err(Error::invalid_arguments(format_args!(
            "`{name}` can mean several things: give an IANA name such as `America/New_York` or `Asia/Kolkata`"
        )));
    }
    TimeZone::get(name).map_err(|_| {
        let advice = nearest(name).map_or_else(
            || "most are named for the zone's largest city, such as `Asia/Kolkata` for all of India".to_owned(),
            |zone| format!("did you mean {zone}?"),
        );
        Error::invalid_arguments(format_args!("`{name}` is not an IANA time zone; {advice}"))
    })
}

/// The zone whose city is misspelt here. One that is only somewhat alike would be in another part of the world.
fn nearest(name: &str) -> Option<String> {
    let city = |zone: &str| zone.rsplit('/').next().unwrap_or(zone).chars().take(40).collect::<String>().to_lowercase();
    let wanted = city(name);
    let zones = tz::db().available().map(|zone| zone.to_string()).filter(|zone| zone.contains('/'));
    let (slips, zone) = zones.map(|zone| (strsim::damerau_levenshtein(&wanted, &city(&zone)), zone)).min()?;
    (slips <= wanted.len() / 5).then_some(zone)
}

pub fn duration(text: &str) -> Result<Span> {
    // ISO 8601 takes a comma for the point, which makes ten of `10,000`.
    if text.as_bytes().windows(3).any(|it| matches!(it, [b'0'..=b'9', b',', b'0'..=b'9'])) {
        return Err(Error::invalid_arguments(
            "write a duration with no thousands separators, and a point for decimals",
        ));
    }
    text.trim().parse().map_err(|_| {
        Error::invalid_arguments(format_args!("`{text}` is not a duration such as `1 month 2 days` or `-90 minutes`"))
    })
}

pub fn is_now(text: &str) -> bool {
    text.trim().eq_ignore_ascii_case("now")
}

/// Whether the text is a date with no time.
pub fn is_date(text: &str) -> bool {
    Pieces::parse(text.trim()).is_ok_and(|pieces| pieces.time().is_none())
}

/// Whether the text names an instant by itself.
pub fn has_offset(text: &str) -> bool {
    Pieces::parse(text.trim())
        .map_or(true, |pieces| pieces.offset().is_some() || pieces.time_zone_annotation().is_some())
}

/// The moment, seen from `zone` if there is one. `fallback` gives the zone of a text that has none either.
pub fn moment(
    text: &str,
    zone: Option<TimeZone>,
    fallback: impl FnOnce() -> Result<TimeZone>,
) -> Result<ZonedDateTime> {
    let text = text.trim();
    if is_now(text) {
        return Ok(crate::now()?.to_zoned_datetime(zone.unwrap_or(TimeZone::UTC)));
    }
    let malformed = |cause: jiff::Error| {
        Error::invalid_arguments(format_args!("`{text}` is not a time such as `2027-03-14T09:30`: {cause}"))
    };
    let pieces = Pieces::parse(text).map_err(malformed)?;
    let clock = pieces.date().to_datetime(pieces.time().unwrap_or_default());
    let moment = match (pieces.to_numeric_offset(), pieces.to_time_zone().map_err(malformed)?) {
        (Some(_), Some(_)) => text.parse().map_err(malformed)?,
        (Some(offset), None) => clock.to_zoned_datetime(TimeZone::fixed(offset)).map_err(malformed)?,
        (None, named) => {
            let local = named.or(zone.clone()).map_or_else(fallback, Ok)?;
            // A bare date is the start of its day, even where that is not midnight.
            if pieces.time().is_some() {
                check_unambiguous(clock, &local)?;
            }
            clock.to_zoned_datetime(local).map_err(malformed)?
        }
    };
    Ok(zone.map_or_else(|| moment.clone(), |zone| moment.with_time_zone(zone)))
}

fn check_unambiguous(clock: DateTime, zone: &TimeZone) -> Result<()> {
    let name = zone.iana_name().unwrap_or("that zone");
    let written = |offset| Pieces::from(clock).with_offset(offset);
    match zone.to_ambiguous_timestamp(clock).offset() {
        AmbiguousOffset::Unambiguous { .. } => Ok(()),
        AmbiguousOffset::Gap { before, after } => Err(Error::invalid_arguments(format_args!(
            "{clock} does not exist in {name}: the clocks skip it as they go from UTC{before} to UTC{after}"
        ))),
        AmbiguousOffset::Fold { before, after } => Err(Error::invalid_arguments(format_args!(
            "{clock} happens twice in {name}: write `{}` for the first or `{}` for the second",
            written(before),
            written(after)
        ))),
    }
}
