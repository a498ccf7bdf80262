//! Finds a place by its name: <https://open-meteo.com/en/docs/geocoding-api>.

use serde::Deserialize;
use toolcell_sdk::{Error, Result};

const MAX_SUGGESTIONS: usize = 5;

/// The service leaves out whatever is empty.
#[derive(Deserialize)]
struct Found {
    #[serde(default)]
    results: Vec<Place>,
}

#[derive(Deserialize)]
pub struct Place {
    pub latitude: f64,
    pub longitude: f64,
    name: String,
    admin1: Option<String>,
    admin2: Option<String>,
    country: Option<String>,
    country_code: Option<String>,
}

impl Place {
    pub fn label(&self) -> String {
        let parts = [Some(&self.name), self.admin1.as_ref(), self.country.as_ref()];
        parts.into_iter().flatten().filter(|part| !part.is_empty()).cloned().collect::<Vec<_>>().join(", ")
    }

    fn is_in(&self, region: &str) -> bool {
        let region = region.to_lowercase();
        let region = match region.as_str() {
            "uk" => "gb",
            "usa" => "us",
            "uae" => "ae",
            other => other,
        };
        let regions = [&self.admin1, &self.admin2, &self.country, &self.country_code];
        regions.into_iter().flatten().any(|own| own.to_lowercase() == region)
    }
}

/// The best match, and the labels of a few others.
pub fn find(location: &str) -> Result<(Place, Vec<String>)> {
    // The service searches names alone, so the regions are matched here.
    let mut parts = location.split(',').map(str::trim).filter(|part| !part.is_empty());
    let (name, regions): (&str, Vec<&str>) = (parts.next().unwrap_or_default(), parts.collect());
    let found: Found = crate::get("OPEN_METEO_GEOCODING_URL", crate::GEOCODING, "/v1/search")?
        .query("name", name)
        .query("count", if regions.is_empty() { 10 } else { 100 })
        .send()?
        .json()?;

    let (mut matches, elsewhere): (Vec<_>, Vec<_>) =
        found.results.into_iter().partition(|place| regions.iter().all(|region| place.is_in(region)));
    if matches.is_empty() {
        let advice = match labels(&elsewhere).join("; ") {
            known if known.is_empty() => "try the nearest town".to_owned(),
            known => format!("write the region in full, or choose one of: {known}"),
        };
        return Err(Error::invalid_arguments(format_args!("no place matches `{location}`; {advice}")));
    }
    let best = matches.remove(0);
    // `CA` is Canada here, and may have been meant as California.
    if regions.iter().any(|region| region.len() == 2) {
        matches.extend(elsewhere);
    }
    matches.retain(|place| place.name == best.name && place.label() != best.label());
    Ok((best, labels(&matches)))
}

fn labels(places: &[Place]) -> Vec<String> {
    places.iter().take(MAX_SUGGESTIONS).map(Place::label).collect()
}
