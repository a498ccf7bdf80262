use toolcell_sdk::ErrorKind;

use super::*;

const NEW_YORK: &str = "America/New_York";

fn new_york() -> Option<String> {
    Some(NEW_YORK.into())
}

#[test]
fn the_current_time_is_the_clock() {
    let before = Timestamp::now().as_second();
    let now = current_time("asia/kolkata").unwrap();
    assert!((before..=Timestamp::now().as_second()).contains(&now.unix_seconds));
    assert!(now.time.ends_with("+05:30"));
    assert_eq!(now.timezone, "Asia/Kolkata");
    assert!(convert_time("now", new_york(), "UTC").unwrap().unix_seconds >= before);
}

#[test]
fn converts_by_the_offset_of_that_day() {
    for (time, from, to, expected) in [
        ("2027-01-15T09:00", new_york(), "Asia/Kolkata", "2027-01-15T19:30:00+05:30"),
        ("2027-07-15 09:00", new_york(), "Asia/Kolkata", "2027-07-15T18:30:00+05:30"),
        ("2027-11-07T01:30-05:00", new_york(), "UTC", "2027-11-07T06:30:00+00:00"),
        ("2027-07-15T23:00:00.5Z", None, "UTC+05:45", "2027-07-16T04:45:00.5+05:45"),
        ("2027-07-15T09:00[Europe/Paris]", None, "-03:00", "2027-07-15T04:00:00-03:00"),
        ("2027-07-15T09:00", Some("utc+5:30".into()), "GMT-8", "2027-07-14T19:30:00-08:00"),
        ("2027-07-15T09:00Z", Some("Z".into()), "+0530", "2027-07-15T14:30:00+05:30"),
        ("2018-11-04", Some("America/Sao_Paulo".into()), "UTC", "2018-11-04T03:00:00+00:00"),
    ] {
        assert_eq!(convert_time(time, from, to).unwrap().time, expected);
    }
}

#[test]
fn refuses_what_is_ambiguous_or_wrong() {
    for (time, from, expected) in [
        ("2027-03-14T02:30", NEW_YORK, "does not exist"),
        ("2027-11-07T01:30", NEW_YORK, "`2027-11-07T01:30:00-04:00` for the first or `2027-11-07T01:30:00-05:00`"),
        ("2027-07-15T09:00-05:00[America/New_York]", "UTC", "offset"),
        ("2027-02-30", "UTC", "not a time"),
        ("03/04/2027", "UTC", "not a time"),
        ("2027-07-15", "EST", "several things"),
        ("2027-07-15", "New York", "did you mean America/New_York"),
        ("2027-07-15", "Asia/Kolkota", "did you mean Asia/Kolkata"),
        ("2027-07-15", "Asia/Mumbai", "largest city"),
        ("2027-07-15T09:00Z", NEW_YORK, "offset +00, but `from_timezone` is at -04"),
        ("2027-07-15T09:00-05:00", NEW_YORK, "leave one of them out"),
        ("2027-07-15", "+5.5", "not an offset"),
    ] {
        let error = convert_time(time, Some(from.into()), "UTC").unwrap_err();
        assert_eq!(error.kind, ErrorKind::InvalidArguments);
        assert!(error.message.contains(expected), "{error}");
    }
    assert!(convert_time("2027-07-15T09:00", None, "UTC").unwrap_err().message.contains("from_timezone"));
    assert!(time_difference("2027-07-15T09:00", "2027-07-15T09:00Z", None).unwrap_err().message.contains("timezone"));
    assert_eq!(add_time("9999-01-01", "5 years", None).unwrap_err().kind, ErrorKind::InvalidArguments);
    assert!(add_time("now", "10,000 hours", None).unwrap_err().message.contains("thousands"));
    assert_eq!(add_time("now", "soon", None).unwrap_err().kind, ErrorKind::InvalidArguments);
}

#[test]
fn a_day_is_not_always_24_hours() {
    for (time, duration, expected, note) in [
        ("2027-03-13T12:00", "1 day", "2027-03-14T12:00:00-04:00", None),
        ("2027-03-13T12:00", "24 hours", "2027-03-14T13:00:00-04:00", None),
        ("2027-03-13T12:00", "-3 hours 30 minutes", "2027-03-13T08:30:00-05:00", None),
        ("2027-03-13T02:30", "P1D", "2027-03-14T03:30:00-04:00", Some("skipped or repeated")),
        ("2027-11-06T01:30", "1d", "2027-11-07T01:30:00-04:00", Some("skipped or repeated")),
        ("2027-01-01", "1 year, 2 months", "2028-03-01T00:00:00-05:00", None),
        ("2027-01-31", "1 month", "2027-02-28T00:00:00-05:00", Some("no day 31")),
    ] {
        let sum = add_time(time, duration, new_york()).unwrap();
        assert_eq!(sum.time, expected);
        assert_eq!(sum.note.is_some(), note.is_some(), "{sum:?}");
        assert!(sum.note.unwrap_or_default().contains(note.unwrap_or_default()));
    }
}

#[test]
fn differences_count_both_the_calendar_and_the_clock() {
    let short_day = time_difference("2027-03-14", "2027-03-15", new_york()).unwrap();
    assert_eq!((short_day.duration.as_str(), short_day.days, short_day.total_hours), ("1d", 1, 23.0));
    let no_midnight = time_difference("2027-04-30", "2027-05-07", Some("Africa/Cairo".into())).unwrap();
    assert_eq!((no_midnight.duration.as_str(), no_midnight.days, no_midnight.total_hours), ("7d", 7, 167.0));
    let apart = time_difference("2027-01-01[Asia/Tokyo]", "2027-01-01[America/Los_Angeles]", None).unwrap();
    assert_eq!(apart.duration, "17h");
    let backwards = time_difference("2025-03-01", "2024-02-01", None).unwrap();
    assert_eq!((backwards.duration.as_str(), backwards.days), ("1y 1mo ago", -394));
    let flight = time_difference("2027-01-01T22:00-05:00", "2027-01-02T23:00+05:30", None).unwrap();
    assert_eq!(flight.duration, "14h 30m");
}
