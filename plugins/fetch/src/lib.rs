//! A web page as Markdown.

mod html;
mod table;

use encoding_rs::{Encoding, UTF_8};
use schemars::JsonSchema;
use serde::Serialize;
use toolcell_sdk::http::{self, Response};
use toolcell_sdk::{Error, Result, needs, tool};

needs! { "http": ["https://*"] }

#[derive(Debug, Serialize, JsonSchema)]
struct Page {
    /// Where the page was found, after any redirects.
    url: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    title: Option<String>,
    content: String,
    total_characters: usize,
    /// Present if there is more: pass it as `start`.
    #[serde(skip_serializing_if = "Option::is_none")]
    next_start: Option<usize>,
}

/// Fetches a web page and gives it as Markdown. Plain text, JSON and XML come as they are. A long page comes in parts.
#[tool(read_only)]
fn fetch(
    /// Starts with `https://` or `http://`.
    #[schemars(length(max = 8192))]
    url: &str,
    /// How many characters to skip: the `next_start` of the part before.
    #[serde(default)]
    start: usize,
    /// The most characters to return.
    #[serde(default = "part_size")]
    #[schemars(range(min = 1, max = 200_000))]
    max_characters: usize,
) -> Result<Page> {
    let response = http::get(url)
        .map_err(Error::invalid_arguments)?
        .header("accept", "text/markdown, text/html;q=0.9, */*;q=0.5")
        .header("accept-encoding", "identity")
        .send_any_status()?;
    // An error page's markup tells a model nothing.
    let response = if (200..300).contains(&response.status) { response } else { without_body(response) };
    let response = response.error_for_status()?;
    let (title, text) = read(&response)?;

    let total_characters = text.chars().count();
    if start > total_characters {
        return Err(Error::invalid_arguments(format_args!("the page has only {total_characters} characters")));
    }
    Ok(Page {
        url: response.url.to_string(),
        title,
        content: text.chars().skip(start).take(max_characters).collect(),
        total_characters,
        next_start: Some(start + max_characters).filter(|&next| next < total_characters),
    })
}

fn part_size() -> usize {
    20_000
}

fn without_body(mut response: Response) -> Response {
    response.body.clear();
    response
}

/// The title and the text.
fn read(response: &Response) -> Result<(Option<String>, String)> {
    if let Some(coding) = response.header("content-encoding").filter(|coding| !["", "identity"].contains(coding)) {
        return Err(Error::failed(format_args!("the server compressed the page ({coding}), though asked not to")));
    }
    let content_type = response.header("content-type").unwrap_or("text/plain").to_ascii_lowercase();
    let media_type = content_type.split(';').next().unwrap_or_default().trim();
    let encoding = charset(&content_type);
    if matches!(media_type, "text/html" | "application/xhtml+xml") {
        return html::to_markdown(&response.body, encoding, &response.url);
    }
    let is_text = media_type.starts_with("text/")
        || ["json", "xml", "javascript", "yaml", "toml"].iter().any(|format| media_type.ends_with(format));
    if !is_text {
        return Err(Error::failed(format_args!("the address holds {media_type}, which is not text")));
    }
    Ok((None, encoding.unwrap_or(UTF_8).decode(&response.body).0.into_owned()))
}

/// The encoding that a content type names.
fn charset(content_type: &str) -> Option<&'static Encoding> {
    let mut parameters = content_type.split(';').filter_map(|parameter| parameter.split_once('='));
    let (_, label) = parameters.find(|(name, _)| name.trim().eq_ignore_ascii_case("charset"))?;
    Encoding::for_label_no_replacement(label.trim().trim_matches(['"', '\'']).as_bytes())
}

#[cfg(test)]
mod tests;
