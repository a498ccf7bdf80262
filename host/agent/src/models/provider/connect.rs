//! The providers: where each one is, and which key goes there.

use std::net::IpAddr;
use std::time::Duration;

use reqwest::Url;
use rig_core::DynModel;
use rig_core::operation::Completion;
use rig_core::providers::anthropic::AnthropicConfig;
use rig_core::providers::gemini::GeminiConfig;
use rig_core::providers::ollama::OllamaConfig;
use rig_core::providers::openai::OpenAIConfig;
use rig_core::providers::openai::wire::{Auth, Dialect, Quirks};

use super::transport::Transport;
use crate::models::ModelError;

/// Anthropic needs a limit on the reply. This is for the models whose own limit is not known.
const ANTHROPIC_MAX_TOKENS: u64 = 8192;

/// A kind of API.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Provider {
    /// OpenAI's Responses API.
    OpenAi,
    /// Anthropic's Messages API.
    Anthropic,
    /// Google's Gemini API.
    Gemini,
    /// Ollama's own chat API.
    Ollama,
    /// Any Chat Completions server.
    Compatible,
}

impl Provider {
    /// Every provider.
    pub const ALL: [Self; 5] = [Self::OpenAi, Self::Anthropic, Self::Gemini, Self::Ollama, Self::Compatible];

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|provider| provider.name() == name)
    }

    /// What comes before the colon in a model's name.
    pub fn name(self) -> &'static str {
        match self {
            Self::OpenAi => "openai",
            Self::Anthropic => "anthropic",
            Self::Gemini => "gemini",
            Self::Ollama => "ollama",
            Self::Compatible => "compatible",
        }
    }

    /// The environment variable that holds its key.
    pub fn key_variable(self) -> &'static str {
        match self {
            Self::OpenAi => "OPENAI_API_KEY",
            Self::Anthropic => "ANTHROPIC_API_KEY",
            Self::Gemini => "GEMINI_API_KEY",
            Self::Ollama => "OLLAMA_API_KEY",
            Self::Compatible => "TOOLCELL_COMPATIBLE_API_KEY",
        }
    }

    /// Whether this is one vendor's service, rather than a server that could run any model.
    pub(super) fn is_vendor(self) -> bool {
        !matches!(self, Self::Ollama | Self::Compatible)
    }

    fn usual_url(self) -> Option<&'static str> {
        match self {
            Self::OpenAi => Some("https://api.openai.com/v1"),
            Self::Anthropic => Some("https://api.anthropic.com"),
            Self::Gemini => Some("https://generativelanguage.googleapis.com"),
            Self::Ollama => Some("http://localhost:11434"),
            Self::Compatible => None,
        }
    }

    pub(super) fn connect(self, model: &str, url: Option<&str>, key: &str) -> Result<DynModel<Completion>, ModelError> {
        if key.is_empty() && self.is_vendor() {
            return Err(ModelError::MissingKey(self.key_variable()));
        } else if !key.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(ModelError::BadKey(self.key_variable()));
        }
        let missing = || ModelError::BaseUrl("is missing; give one such as http://localhost:8080/v1".into());
        let url = url.or(self.usual_url()).ok_or_else(missing)?.trim_end_matches('/');
        let refused_field = (self == Self::OpenAi && !reasons(model)).then_some("include");
        let http = Transport { client: client(url)?, refused_field };
        Ok(match self {
            Self::OpenAi => OpenAIConfig::new(key).with_base_url(url).connect(http).responses(model).erase(),
            Self::Anthropic => {
                let mut model = AnthropicConfig::new(key).with_base_url(url).connect(http).completion(model);
                model.wire.default_max_tokens.get_or_insert(ANTHROPIC_MAX_TOKENS);
                model.wire.prompt_caching = true;
                model.erase()
            }
            Self::Gemini => GeminiConfig::new(key).with_base_url(url).connect(http).completion(model).erase(),
            Self::Ollama => {
                OllamaConfig::new().with_base_url(url).with_api_key(key).connect(http).native_completion(model).erase()
            }
            Self::Compatible => {
                let quirks = Quirks::openai().done_without_finish_reason();
                let dialect = Dialect::gateway(self.name(), "", self.key_variable()).with_quirks(quirks);
                let config = OpenAIConfig::with_key(&dialect, key).with_auth(Auth::OptionalBearer).with_base_url(url);
                config.connect(http).chat(model).erase()
            }
        })
    }
}

/// Whether a model of OpenAI's may reason. One that cannot refuses to `include` its encrypted reasoning.
fn reasons(model: &str) -> bool {
    let model = model.trim_prefix("ft:");
    !["gpt-3", "gpt-4", "chatgpt-", "gpt-5-chat"].iter().any(|family| model.starts_with(family))
}

fn client(base_url: &str) -> Result<reqwest::Client, ModelError> {
    let url = Url::parse(base_url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or_else(|| ModelError::BaseUrl("must be a URL that starts with http:// or https://".into()))?;
    // A thread records the URL, so it must hold no secret.
    if !url.username().is_empty() || url.password().is_some() || url.query().is_some() {
        return Err(ModelError::BaseUrl("must hold no user, password or query; a key goes in its variable".into()));
    }
    // A redirect would carry the key and the conversation to another host.
    let mut builder =
        reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()).connect_timeout(Duration::from_secs(20));
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    if host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback()) {
        builder = builder.no_proxy();
    }
    builder.build().map_err(|error| ModelError::Failed(super::retry::causes(&error)))
}
