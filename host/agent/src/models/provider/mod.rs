//! Models behind an HTTP API. Only this module sees the provider library.

mod connect;
mod images;
mod reply;
mod request;
mod retry;
mod schema;
mod text_tools;
mod transport;

use std::collections::BTreeMap;

use futures::StreamExt;
use futures::future::BoxFuture;
use rig_core::DynModel;
use rig_core::completion::CompletionRequest;
use rig_core::operation::Completion;
use rig_core::streaming::{Item, StreamEvent};

pub use connect::Provider;
use retry::Fault;
pub use schema::portable as portable_schema;
use transport::{REPLY_LIMIT, TooLong};

use super::{Delta, DeltaSink, Model, ModelError, ModelId, Request};
use crate::{Reply, RequestOptions};

/// A model of one of the [`Provider`]s: streamed, with a timeout and retries.
pub struct ProviderModel {
    id: ModelId,
    provider: Provider,
    wire: DynModel<Completion>,
    key: String,
    options: RequestOptions,
}

impl ProviderModel {
    /// Connects to nothing yet, but checks the address and that a needed key is there.
    pub fn new(
        provider: Provider,
        model: &str,
        base_url: Option<&str>,
        key: Option<&str>,
        options: RequestOptions,
    ) -> Result<Self, ModelError> {
        let key = key.unwrap_or_default().trim().to_owned();
        let wire = provider.connect(model, base_url, &key)?;
        let id = ModelId { name: format!("{}:{model}", provider.name()), base_url: base_url.map(str::to_owned) };
        Ok(Self { id, provider, wire, key, options })
    }

    async fn attempt(&self, request: CompletionRequest, sink: DeltaSink<'_>) -> Result<Reply, Fault> {
        let mut stream = self.wire.stream(request)?;
        let mut prose = self.options.text_tools.then(text_tools::Prose::default);
        let mut arguments = BTreeMap::<_, String>::new();
        let mut size = 0;
        let silent = |_| Fault::transient(format!("no reply for {}", humantime::format_duration(self.options.timeout)));
        while let Some(item) = tokio::time::timeout(self.options.timeout, stream.next()).await.map_err(silent)? {
            let piece = match item? {
                Item::Event(StreamEvent::Text { text, .. }) => {
                    let shown = prose.as_mut().map_or(text.as_str(), |prose| prose.push(&text));
                    if !shown.is_empty() {
                        sink(Delta::Text(shown));
                    }
                    text
                }
                Item::Event(StreamEvent::Reasoning { text, .. }) => {
                    sink(Delta::Reasoning(&text));
                    text
                }
                Item::Event(StreamEvent::Arguments { part, json }) => {
                    arguments.entry(part).or_default().push_str(&json);
                    json
                }
                _ => String::new(),
            };
            size += piece.len().max(16);
            if size > REPLY_LIMIT {
                return Err(Fault::permanent(TooLong.to_string()));
            }
        }
        let reply = reply::read(stream.finish().await?, arguments.into_values().collect())?;
        let Some(mut prose) = prose else { return Ok(reply) };
        if let Some(rest) = prose.finish() {
            sink(Delta::Text(rest));
        }
        Ok(text_tools::read_calls(reply))
    }

    /// Gemini's key travels in the URL, which an error may quote, and a server may echo any key.
    fn masked(&self, message: &str) -> String {
        const SHORTEST_KEY: usize = 8;
        let message =
            if self.key.len() < SHORTEST_KEY { message.to_owned() } else { message.replace(&self.key, "[key]") };
        toolcell_runtime::cut(&message, 2000).into_owned()
    }
}

impl Model for ProviderModel {
    fn id(&self) -> ModelId {
        self.id.clone()
    }

    fn reply<'a>(&'a self, request: Request<'a>, sink: DeltaSink<'a>) -> BoxFuture<'a, Result<Reply, ModelError>> {
        Box::pin(async move {
            let mut retries = 0;
            loop {
                let fault = match self.attempt(request::write(request, self), sink).await {
                    Ok(reply) => return Ok(reply),
                    Err(fault) => fault,
                };
                let mut reason = self.masked(&fault.message);
                match fault.status {
                    Some(401) => reason = format!("{reason} (check {})", self.provider.key_variable()),
                    Some(404) if self.provider == Provider::Compatible => {
                        reason += " (check the model's name, and the base URL: most end in /v1)";
                    }
                    _ => {}
                }
                let Some(wait) = fault.wait(retries).filter(|_| retries < self.options.retries) else {
                    return Err(ModelError::Failed(reason));
                };
                sink(Delta::Retry { reason: &reason, wait });
                tokio::time::sleep(wait).await;
                retries += 1;
            }
        })
    }
}
