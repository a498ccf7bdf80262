//! Date and time-zone arithmetic on the bundled IANA database.

mod parse;

use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, Unit, ZonedDateTime};
use schemars::JsonSchema;
use serde::Serialize;
use toolcell_sdk::{Error, Result, tool};

#[derive(Debug, Serialize, JsonSchema)]
struct Moment {
    /// ISO 8601, with the zone's offset at that moment.
    time: String,
    timezone: String,
    weekday: String,
    is_daylight_saving: bool,
    unix_seconds: i64,
    /// A choice that had to be made to get this result.
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
}

impl From<ZonedDateTime> for Moment {
    fn from(moment: ZonedDateTime) -> Self {
        let (zone, instant) = (moment.time_zone(), moment.timestamp());
        Self {
            time: moment.strftime("%Y-%m-%dT%H:%M:%S%.f%:z").to_string(),
            timezone: moment.strftime("%:Q").to_string(),
            weekday: moment.strftime("%A").to_string(),
            is_daylight_saving: zone.to_offset_info(instant).dst().is_dst(),
            unix_seconds: instant.as_second(),
            note: None,
        }
    }
}

#[derive(Debug, Serialize, JsonSchema)]
struct Difference {
    /// By the calendar, as in `1y 2mo 3d 4h`. It ends in `ago` if the end is before the start.
    duration: String,
    /// Whole calendar days.
    days: i32,
    /// The time that really passes, across any change of the clocks.
    total_hours: f64,
    total_seconds: f64,
}

/// Gives the current date, time and weekday in a time zone.
#[tool(read_only)]
fn current_time(
    /// An IANA name such as `Asia/Kolkata`, or an offset such as `+05:30`.
    #[serde(default = "utc")]
    timezone: &str,
) -> Result<Moment> {
    Ok(now()?.to_zoned_datetime(parse::zone(timezone)?).into())
}

/// Converts a date and time from one time zone to another.
#[tool(read_only)]
fn convert_time(
    /// ISO 8601, such as `2027-03-14T09:30` or `2027-03-14T09:30+05:30`, or `now`.
    time: &str,
    /// The zone that `time` is in, such as `America/New_York`. Not needed if `time` has an offset.
    from_timezone: Option<String>,
    /// The zone to convert to, such as `Asia/Kolkata`.
    to_timezone: &str,
) -> Result<Moment> {
    let from = from_timezone.as_deref().map(parse::zone).transpose()?;
    let missing = || Error::invalid_arguments("`time` has no offset, so give `from_timezone`");
    let moment = parse::moment(time, None, || from.clone().ok_or_else(missing))?;
    if let Some(offset) = from.map(|zone| zone.to_offset(moment.timestamp()))
        && offset != moment.offset()
        && !parse::is_now(time)
    {
        return Err(Error::invalid_arguments(format_args!(
            "`time` has the offset {}, but `from_timezone` is at {offset} then: leave one of them out",
            moment.offset()
        )));
    }
    Ok(moment.with_time_zone(parse::zone(to_timezone)?).into())
}

/// Adds a duration to a date or time, or subtracts one. Days and longer units keep the time on the clock; hours and shorter ones are time that passes.
#[tool(read_only)]
fn add_time(
    /// ISO 8601, such as `2027-03-14` or `2027-03-14T09:30`, or `now`.
    time: &str,
    /// Such as `90 days`, `1 month 2 days`, `-3 hours 30 minutes` or `P1DT2H`. A sign covers all of it.
    duration: &str,
    /// The zone whose clocks to follow, such as `Europe/Paris`. By default the offset of `time`, or else UTC.
    timezone: Option<String>,
) -> Result<Moment> {
    let start = in_zone_or_utc(time, timezone.as_deref())?;
    let span = parse::duration(duration)?;
    let end = start.checked_add(span).map_err(Error::invalid_arguments)?;
    Ok(Moment { note: choices_made(&start, span)?, ..end.into() })
}

/// Gives the time between two dates or times.
#[tool(read_only)]
fn time_difference(
    /// ISO 8601, such as `2027-03-14` or `2027-03-14T09:30+05:30`, or `now`.
    start: &str,
    /// In the same form as `start`.
    end: &str,
    /// The zone of a time that has no offset, such as `Europe/Paris`.
    timezone: Option<String>,
) -> Result<Difference> {
    if timezone.is_none() && parse::has_offset(start) != parse::has_offset(end) {
        return Err(Error::invalid_arguments("only one of `start` and `end` has an offset, so give `timezone`"));
    }
    let are_dates = parse::is_date(start) && parse::is_date(end);
    let start = in_zone_or_utc(start, timezone.as_deref())?;
    let end = in_zone_or_utc(end, timezone.as_deref())?;
    let are_dates = are_dates && start.time_zone() == end.time_zone();
    let local_end = end.with_time_zone(start.time_zone().clone());
    // A day whose midnight is skipped starts late, and is still a whole day.
    let until = |unit| if are_dates { start.date().until((unit, end.date())) } else { start.until((unit, &local_end)) };
    let total_seconds = start.duration_until(&end).as_secs_f64();
    Ok(Difference {
        duration: format!("{:#}", until(Unit::Year)?),
        days: until(Unit::Day)?.get_days(),
        total_hours: total_seconds / 3600.0,
        total_seconds,
    })
}

fn utc() -> String {
    "UTC".to_owned()
}

/// To the second: a model has no use for more.
fn now() -> Result<Timestamp> {
    Ok(Timestamp::from_second(Timestamp::now().as_second())?)
}

fn in_zone_or_utc(time: &str, timezone: Option<&str>) -> Result<ZonedDateTime> {
    parse::moment(time, timezone.map(parse::zone).transpose()?, || Ok(TimeZone::UTC))
}

/// Says where the calendar part of a sum had no single answer.
fn choices_made(start: &ZonedDateTime, span: Span) -> Result<Option<String>> {
    let months = Span::new().years(span.get_years()).months(span.get_months());
    let calendar = months.weeks(span.get_weeks()).days(span.get_days());
    let mut notes = Vec::new();
    if start.date().checked_add(months)?.day() != start.day() {
        notes.push(format!("That month has no day {}, so its last day was used.", start.day()));
    }
    let landing = start.datetime().checked_add(calendar)?;
    if !calendar.is_zero() && start.time_zone().to_ambiguous_timestamp(landing).is_ambiguous() {
        let used = start.checked_add(calendar)?;
        notes.push(format!("{landing} is skipped or repeated by a change of the clocks, so {used} was used."));
    }
    Ok((!notes.is_empty()).then(|| notes.join(" ")))
}

#[cfg(test)]
mod tests;
