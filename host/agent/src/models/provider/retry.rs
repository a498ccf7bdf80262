//! Which failures may heal, and how long to wait for that.

use std::error::Error;
use std::time::Duration;

use rig_core::{ProviderError, ProviderResponseError, http_client};
use serde_json::Value;

const FIRST_WAIT: Duration = Duration::from_millis(500);
/// A run that would have to wait longer stops instead, and can be resumed.
const LONGEST_WAIT: Duration = Duration::from_secs(120);
/// Codes of failures that arrive inside a stream, after its status of 200.
const PASSING_CODES: [&str; 5] =
    ["overloaded_error", "api_error", "rate_limit_error", "server_error", "rate_limit_exceeded"];

/// A failed attempt.
#[derive(Debug)]
pub(super) struct Fault {
    pub message: String,
    pub status: Option<u16>,
    transient: bool,
    asked_wait: Option<Duration>,
}

impl Fault {
    pub fn permanent(message: String) -> Self {
        Self { message, status: None, transient: false, asked_wait: None }
    }

    pub fn transient(message: String) -> Self {
        Self { transient: true, ..Self::permanent(message) }
    }

    /// The time until the next attempt, after so many retries. None if another is of no use.
    pub fn wait(&self, retries: u32) -> Option<Duration> {
        let backoff = || (FIRST_WAIT * (1 << retries.min(6))).mul_f64(1.0 - fastrand::f64() / 4.0);
        Some(self.asked_wait.unwrap_or_else(backoff)).filter(|wait| self.transient && *wait <= LONGEST_WAIT)
    }

    fn answered(response: &ProviderResponseError) -> Self {
        let status = response.status.map(|status| status.as_u16()).filter(|status| !(200..300).contains(status));
        let code = response.machine_code().unwrap_or_default();
        let passing = response.is_retryable() || status.map_or(PASSING_CODES.contains(&&*code), |status| status == 409);
        let body: Value = serde_json::from_str(&response.body).unwrap_or_default();
        let asked_wait =
            response.headers.as_ref().and_then(toolcell_runtime::retry_after).or_else(|| retry_delay(&body));

        let explanation = body["error"]["message"].as_str().or(body["error"].as_str()).unwrap_or(&response.body);
        let mut message =
            status.map_or_else(|| explanation.to_owned(), |status| format!("HTTP {status}: {explanation}"));
        if let Some(wait) = asked_wait.filter(|wait| *wait > LONGEST_WAIT) {
            message = format!("{message} (try again in {} seconds)", wait.as_secs());
        }
        let transient = passing && code != "insufficient_quota";
        Self { message, status, transient, asked_wait }
    }
}

impl From<ProviderError> for Fault {
    fn from(error: ProviderError) -> Self {
        let message = match (&error, error.provider_response()) {
            (_, Some(response)) => return Self::answered(response),
            (ProviderError::Http(error), None) => match &**error {
                http_client::Error::Permanent(cause) => cause.to_string(),
                error => causes(error),
            },
            (error, None) => error.to_string(),
        };
        Self { transient: error.is_retryable(), ..Self::permanent(message) }
    }
}

/// Gemini names the wait in the body, such as `"37s"`.
fn retry_delay(body: &Value) -> Option<Duration> {
    let delay = body["error"]["details"].as_array()?.iter().find_map(|detail| detail["retryDelay"].as_str())?;
    Duration::try_from_secs_f64(delay.strip_suffix('s')?.parse().ok()?).ok()
}

/// An error and its root cause, which is the part that says "connection refused".
pub(super) fn causes(error: &(dyn Error + 'static)) -> String {
    match std::iter::successors(error.source(), |&cause| cause.source()).last() {
        Some(root) => format!("{error}: {root}"),
        None => error.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use reqwest::header::{HeaderMap, RETRY_AFTER};

    use super::*;

    fn fault(status: u16, retry_after: Option<&str>) -> Fault {
        let headers = retry_after.map(|text| HeaderMap::from_iter([(RETRY_AFTER, text.parse().unwrap())]));
        Fault::answered(&ProviderResponseError::new(status.try_into().unwrap(), "no").with_headers(headers))
    }

    #[test]
    fn the_wait_is_what_the_server_asks_for() {
        assert_eq!(fault(429, Some("7")).wait(0), Some(Duration::from_secs(7)));
        let date = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(100));
        assert!(fault(503, Some(&date)).wait(0).unwrap() > Duration::from_secs(60));
        assert_eq!(fault(429, Some("3600")).wait(0), None);
        assert!(fault(429, Some("3600")).message.ends_with("(try again in 3600 seconds)"));
    }

    #[test]
    fn without_a_usable_header_the_wait_doubles() {
        for header in [None, Some("-1"), Some("NaN"), Some("soon")] {
            assert!((375..=500).contains(&fault(500, header).wait(0).unwrap().as_millis()));
            assert!((3000..=4000).contains(&fault(500, header).wait(3).unwrap().as_millis()));
        }
    }
}
