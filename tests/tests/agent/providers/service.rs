//! A stand-in for a provider. It gives planned answers, but first refuses what the real service refuses.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::DefaultBodyLimit;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use toolcell_agent::models::{Provider, ProviderModel};
use toolcell_agent::{Model, RequestOptions};
use toolcell_tests::Mock;

use super::{anthropic, chat, gemini, ollama, responses};

pub const KEY: &str = "key-of-the-test";

/// A turn of the model. Each costs 10 tokens in and 5 out.
#[derive(Clone, Default)]
pub struct Turn {
    pub text: String,
    /// Names and arguments.
    pub calls: Vec<(&'static str, &'static str)>,
    pub cut_off: bool,
    /// Whether every call has the same id.
    pub one_id: bool,
    /// Whether the ids are longer than OpenAI takes, with characters that Anthropic refuses.
    pub odd_ids: bool,
}

impl Turn {
    pub fn call_id(&self, turn: usize, position: usize) -> String {
        let prefix = if self.odd_ids { "functions.pay:".repeat(5) } else { String::new() };
        if self.one_id { "call_0".into() } else { format!("{prefix}call_{turn}_{position}") }
    }
}

pub enum Answer {
    Turn(Turn),
    /// A status, a header and a body.
    Status(u16, (&'static str, String), Value),
    /// An event stream, as it is.
    Stream(String),
    /// This text, again and again.
    Endless(String),
    Silence,
}

pub fn text(text: &str) -> Answer {
    Answer::Turn(Turn { text: text.into(), ..Turn::default() })
}

pub fn calling(calls: &[(&'static str, &'static str)]) -> Answer {
    Answer::Turn(Turn { calls: calls.into(), ..Turn::default() })
}

#[derive(Clone, Debug)]
pub struct Request {
    pub uri: Uri,
    pub headers: HeaderMap,
    pub body: Value,
}

impl Request {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}

pub struct Service {
    provider: Provider,
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
    _server: Mock,
}

impl Service {
    pub fn start(provider: Provider, answers: impl IntoIterator<Item = Answer>) -> Self {
        let (answers, requests) =
            (Arc::new(Mutex::new(VecDeque::from_iter(answers))), Arc::new(Mutex::new(Vec::new())));
        let seen = requests.clone();
        let server = Mock::start(
            Router::new()
                .fallback(async move |uri: Uri, headers: HeaderMap, body: String| {
                    let request = Request { uri, headers, body: serde_json::from_str(&body).unwrap() };
                    seen.lock().unwrap().push(request.clone());
                    let (number, answer) = (seen.lock().unwrap().len(), answers.lock().unwrap().pop_front());
                    respond(provider, &request, number, answer).await
                })
                .layer(DefaultBodyLimit::disable()),
        );
        let path = if matches!(provider, Provider::OpenAi | Provider::Compatible) { "/v1" } else { "" };
        Self { provider, url: format!("{}{path}", server.origin), requests, _server: server }
    }

    pub fn model_name(&self) -> &'static str {
        match self.provider {
            Provider::OpenAi => "gpt-5",
            Provider::Anthropic => "claude-sonnet-4-5",
            Provider::Gemini => "gemini-3-pro-preview",
            Provider::Ollama | Provider::Compatible => "qwen3",
        }
    }

    pub fn model(&self, options: &RequestOptions) -> Arc<dyn Model> {
        self.model_named(self.model_name(), options)
    }

    pub fn model_named(&self, name: &str, options: &RequestOptions) -> Arc<dyn Model> {
        Arc::new(ProviderModel::new(self.provider, name, Some(&self.url), Some(KEY), options.clone()).unwrap())
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    /// The body of the latest request, as text.
    pub fn last(&self) -> String {
        self.requests().last().unwrap().body.to_string()
    }
}

type Check = fn(&Request) -> anyhow::Result<()>;
type Write = fn(&Turn, usize) -> Vec<Value>;

async fn respond(provider: Provider, request: &Request, number: usize, answer: Option<Answer>) -> Response {
    let (check, write): (Check, Write) = match provider {
        Provider::OpenAi => (responses::check, responses::write),
        Provider::Anthropic => (anthropic::check, anthropic::write),
        Provider::Gemini => (gemini::check, gemini::write),
        Provider::Ollama => (ollama::check, ollama::write),
        Provider::Compatible => (chat::check, chat::write),
    };
    let refuse =
        |message: String| (StatusCode::BAD_REQUEST, axum::Json(json!({"error": {"message": message}}))).into_response();
    if let Err(error) = check(request) {
        return refuse(error.to_string());
    }
    let stream = match answer {
        None => return refuse("no answer is planned".into()),
        Some(Answer::Silence) => std::future::pending().await,
        Some(Answer::Status(status, header, body)) => {
            return (StatusCode::from_u16(status).unwrap(), [header], axum::Json(body)).into_response();
        }
        Some(Answer::Stream(stream)) => stream,
        Some(Answer::Turn(turn)) if provider == Provider::Ollama => {
            let lines: String = write(&turn, number).iter().map(|line| format!("{line}\n")).collect();
            return ([("content-type", "application/x-ndjson")], lines).into_response();
        }
        Some(Answer::Endless(piece)) => {
            let pieces = futures::stream::repeat(Ok::<_, !>(Bytes::from(piece)));
            return ([("content-type", "text/event-stream")], Body::from_stream(pieces)).into_response();
        }
        Some(Answer::Turn(turn)) => {
            let mut data = write(&turn, number);
            if provider == Provider::Compatible && request.body["stream_options"]["include_usage"] != true {
                data.retain(|chunk| chunk["usage"].is_null());
            }
            events(&data)
        }
    };
    ([("content-type", "text/event-stream")], stream).into_response()
}

pub fn events(data: &[Value]) -> String {
    let event = |data: &Value| match (data.as_str(), data["type"].as_str()) {
        (Some(bare), _) => format!("data: {bare}\n\n"),
        (_, Some(name)) => format!("event: {name}\ndata: {data}\n\n"),
        _ => format!("data: {data}\n\n"),
    };
    data.iter().map(event).collect()
}

/// A text as a stream delivers it.
pub fn pieces(text: &str) -> Vec<String> {
    text.chars().collect::<Vec<_>>().chunks(5).map(String::from_iter).collect()
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn thought(turn: usize) -> String {
    format!("Thought of turn {turn}.")
}

pub fn signature(turn: usize) -> String {
    format!("c2lnbmVk{turn:04}")
}

/// `^[a-zA-Z0-9_-]{1,64}$`
pub fn is_name(name: &Value) -> bool {
    let legal = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
    name.as_str().is_some_and(|name| (1..=64).contains(&name.len()) && name.bytes().all(legal))
}

/// What OpenAI and Anthropic both demand of a tool's schema.
pub fn check_root(schema: &Value) -> anyhow::Result<()> {
    anyhow::ensure!(schema["type"] == "object" && schema["properties"].is_object(), "the schema must be an object");
    let combined = ["oneOf", "anyOf", "allOf"].iter().any(|key| schema.get(key).is_some());
    anyhow::ensure!(!combined, "the schema may not have oneOf, allOf or anyOf at the top level");
    Ok(())
}

/// The vendors refuse a field that they do not know. `known` lists the others, with spaces between.
pub fn check_fields(object: &Value, known: &str) -> anyhow::Result<()> {
    let unknown = object.as_object().unwrap().keys().find(|key| !known.split(' ').any(|field| field == *key));
    anyhow::ensure!(unknown.is_none(), "unknown field {unknown:?}");
    Ok(())
}

/// Whether the value, or any value inside it, passes the test.
pub fn anywhere(value: &Value, test: &impl Fn(&Value) -> bool) -> bool {
    let fields = value.as_object().into_iter().flat_map(|fields| fields.values());
    test(value) || fields.chain(items(value)).any(|inner| anywhere(inner, test))
}

pub fn is_json_object(text: &Value) -> bool {
    text.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok()).is_some_and(|value| value.is_object())
}
