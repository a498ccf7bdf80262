//! The weather, from Open-Meteo's geocoding and forecast APIs.

mod forecast;
mod place;

use schemars::JsonSchema;
use serde::Serialize;
use toolcell_sdk::http::{self, Request};
use toolcell_sdk::{Result, needs, tool};

use forecast::{Forecast, Units};

const GEOCODING: &str = "https://geocoding-api.open-meteo.com";
const FORECAST: &str = "https://api.open-meteo.com";

needs! { "http": [GEOCODING, FORECAST] }

#[derive(Serialize, JsonSchema)]
struct Weather {
    /// The place that was found, with its region and country.
    location: String,
    /// Other places of that name. Ask again with one of these if it was meant.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    other_matches: Vec<String>,
    #[serde(flatten)]
    forecast: Forecast,
    source: &'static str,
}

/// Gives the current weather and the daily forecast for a place.
#[tool(read_only)]
fn weather_lookup(
    /// A town or a postal code. Add the region or the country to choose among namesakes, as in `Paris, Texas`.
    #[schemars(length(min = 2, max = 200))]
    location: &str,
    /// Days of forecast, starting today.
    #[serde(default = "three")]
    #[schemars(range(min = 1, max = 14))]
    days: u8,
    /// The units of the result.
    #[serde(default)]
    units: Units,
) -> Result<Weather> {
    let (place, other_matches) = place::find(location)?;
    let forecast = forecast::at(&place, days, units)?;
    Ok(Weather { location: place.label(), other_matches, forecast, source: "Open-Meteo.com, CC BY 4.0" })
}

fn three() -> u8 {
    3
}

/// The variable lets an operator use a self-hosted server.
fn get(variable: &str, default: &str, path: &str) -> Result<Request> {
    let base = std::env::var(variable).unwrap_or_else(|_| default.to_owned());
    http::get(&format!("{}{path}", base.trim_end_matches('/')))
}

#[cfg(test)]
mod tests {
    use toolcell_sdk::http::Response;
    use toolcell_sdk::{ErrorKind, Value, json, testing};

    use super::*;

    fn lookup(location: &str) -> Result<Value> {
        testing::serve(|request| {
            let paris = |admin1, country, code, latitude| {
                json!({"name": "Paris", "admin1": admin1, "country": country, "country_code": code,
                       "latitude": latitude, "longitude": 2.0})
            };
            let body = match request.url.query("name").as_deref() {
                Some("Paris") => {
                    json!({"results": [paris("Île-de-France", "France", "FR", 48.9), paris("Texas", "United States", "US", 33.7)]})
                }
                Some(_) => json!({"generationtime_ms": 0.1}),
                None => json!({
                    "timezone": request.url.query("latitude"),
                    "current": {"time": "2027-01-02T10:00", "temperature_2m": 4.5, "weather_code": 61},
                    "daily": {"time": ["2027-01-02"], "weather_code": [null], "temperature_2m_min": [1.0],
                              "temperature_2m_max": [6.0], "precipitation_sum": [0.2], "precipitation_probability_max": [null]},
                }),
            };
            Ok(Response::new(request, 200, body.to_string()))
        });
        weather_lookup(location, 1, Units::Metric).map(|weather| json!(weather))
    }

    #[test]
    fn a_region_or_country_chooses_among_namesakes() {
        assert_eq!(lookup("Paris").unwrap()["other_matches"], json!(["Paris, Texas, United States"]));
        assert_eq!(lookup("Paris, FR").unwrap()["other_matches"], json!(["Paris, Texas, United States"]));
        assert_eq!(lookup("Paris, île-de-france").unwrap()["timezone"], "48.9");
        for texas in ["Paris, Texas", "Paris,us", "Paris, USA", "Paris, Texas, United States"] {
            assert_eq!(lookup(texas).unwrap()["timezone"], "33.7", "{texas}");
        }
    }

    #[test]
    fn never_answers_for_another_place() {
        let error = lookup("Paris, Peru").unwrap_err();
        assert!(error.message.contains("Paris, Texas, United States"), "{error}");
        assert_eq!(lookup("Nowhere").unwrap_err().kind, ErrorKind::InvalidArguments);
    }

    #[test]
    fn a_missing_reading_is_null() {
        let weather = lookup("Paris").unwrap();
        assert_eq!(weather["current"]["conditions"], "light rain");
        assert_eq!(weather["days"][0]["conditions"], Value::Null);
        assert_eq!(weather["days"][0]["precipitation_chance_percent"], Value::Null);
        assert_eq!(weather["days"][0]["high"], 6.0);
    }
}
