//! Our conversation, as the provider library takes it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use rig_core::completion::{CompletionRequest, ToolDefinition};
use rig_core::message::{
    self as rig, AssistantContent, AssistantMessage, CallId, Opaque, Reasoning, ToolFunction, ToolName,
    ToolResultContent, UserContent,
};
use serde_json::{Map, Value, json};

use super::{Provider, ProviderModel, images, schema, text_tools};
use crate::models::Request;
use crate::{Body, Message, Origin, Part, PartKind, Reply, ToolCall};

pub(super) fn write(request: Request<'_>, model: &ProviderModel) -> CompletionRequest {
    let options = &model.options;
    let takes_images = options.images.unwrap_or(model.provider.is_vendor());
    let mut images = if takes_images { images::choose(request.history) } else { HashMap::new() };
    let mut instructions: Vec<_> = request.history.instructions().map(Message::text).collect();
    let mut out = CompletionRequest::new("");
    if !options.text_tools {
        out.tools = request.tools.iter().filter_map(definition).map(Arc::new).collect();
    } else if !request.tools.is_empty() {
        instructions.push(text_tools::instructions(request.tools).into());
    }

    let mut messages = vec![rig::Message::system(instructions.join("\n\n"))];
    let mut ids = HashSet::new();
    let mut unanswered = Vec::new().into_iter();
    for message in request.history.window() {
        let pictures = images.remove(&*message.id).into_iter().flatten();
        messages.extend(match &message.body {
            Body::System(text) | Body::User(text) => Some(rig::Message::user(text)),
            Body::Assistant(reply) if options.text_tools => {
                Some(rig::Message::assistant(text_tools::write_reply(reply)))
            }
            Body::Assistant(reply) => {
                let turn = assistant(reply, &mut ids);
                unanswered = turn.tool_calls().map(|call| call.result(Vec::new())).collect::<Vec<_>>().into_iter();
                (!turn.content.is_empty()).then_some(rig::Message::Assistant(turn))
            }
            Body::Tool(result) if options.text_tools => {
                let text = UserContent::text(text_tools::write_result(result));
                let content = [text].into_iter().chain(pictures.map(UserContent::Image)).collect();
                Some(rig::Message::User { content })
            }
            Body::Tool(result) => unanswered.next().map(|mut answer| {
                let text = result.text();
                answer.content.push(ToolResultContent::text(if text.trim().is_empty() {
                    "(no output)"
                } else {
                    &text
                }));
                answer.content.extend(pictures.map(ToolResultContent::Image));
                answer.is_error = !result.outcome.success;
                rig::Message::tool_results(vec![answer])
            }),
        });
    }
    out.chat_history = messages.into_iter().map(Arc::new).collect();

    let mut params = options.params.clone();
    if model.provider == Provider::OpenAi {
        // The thread is the record. Without storage OpenAI hands its reasoning over, encrypted, to be sent back.
        params.entry("store").or_insert(json!(false));
    } else if model.provider == Provider::Ollama {
        // Otherwise it silently drops what does not fit its context, which is small unless `num_ctx` is set.
        params.entry("truncate").or_insert(json!(false));
        params.entry("shift").or_insert(json!(false));
    }
    out.additional_params = (!params.is_empty()).then_some(Value::Object(params));
    out.max_tokens = options.max_tokens;
    out.temperature = options.temperature;
    out.accept_unknown_finish_reasons = !model.provider.is_vendor();
    out
}

fn definition(tool: &crate::ToolDefinition) -> Option<ToolDefinition> {
    Some(ToolDefinition::new(ToolName::new(&tool.name).ok()?, &tool.description, schema::portable(&tool.input_schema)))
}

fn assistant<'a>(reply: &'a Reply, ids: &mut HashSet<&'a str>) -> AssistantMessage {
    let blocks = reply.parts.iter().filter_map(|Part { kind, native }| {
        let mut native = native.clone();
        let block = match kind {
            PartKind::Text(text) => AssistantContent::text(text),
            PartKind::Reasoning(text) => {
                let reasoning = Reasoning::new(text.clone().unwrap_or_default());
                AssistantContent::Reasoning(Reasoning { redacted: text.is_none(), ..reasoning })
            }
            PartKind::Opaque(item) => AssistantContent::Opaque(Opaque { item: item.clone(), replay: true }),
            PartKind::Call(call) => {
                let function = function(call)?;
                native.iter_mut().for_each(|item| mend(item, &function));
                // The library makes up an id for a call that has none of its own.
                let id = call.provider_id.as_deref().filter(|id| ids.insert(id)).unwrap_or_default();
                AssistantContent::ToolCall(rig::ToolCall::new(CallId::from_wire(id), function))
            }
        };
        Some(match native {
            Some(item) => block.with_native(item),
            None => block,
        })
    });
    AssistantMessage::new(blocks.collect()).with_origin(reply.origin.as_ref().map(origin))
}

/// The call in a form that no provider refuses, whatever the model sent.
fn function(call: &ToolCall) -> Option<ToolFunction> {
    let legal = |letter: char| if letter.is_ascii_alphanumeric() || letter == '-' { letter } else { '_' };
    let name: String = call.name.chars().map(legal).take(64).collect();
    let name = ToolName::new(name).or_else(|_| ToolName::new("_")).ok()?;
    let mut function = ToolFunction::parse(name, &call.arguments);
    // The model should see what its tool was given, not an empty call that worked.
    if function.invalid_arguments.take().is_some()
        && let Ok(Value::Object(repaired)) = toolcell_runtime::parse_lenient(&call.arguments)
    {
        function.arguments = repaired;
    }
    Some(function)
}

/// Makes a call's own item as acceptable as `function` is. The item is kept for its id and its signature.
fn mend(item: &mut Value, function: &ToolFunction) {
    for pointer in ["/name", "/function/name", "/functionCall/name"] {
        if let Some(name) = item.pointer_mut(pointer) {
            *name = function.name.as_str().into();
        }
    }
    if let Some(Value::String(text)) = item.get_mut("arguments")
        && serde_json::from_str::<Map<String, Value>>(text).is_err()
    {
        *text = function.arguments_value().to_string();
    }
}

fn origin(Origin { api, provider, model, context }: &Origin) -> rig::Origin {
    let context = context.as_deref().and_then(|digest| serde_json::from_value(digest.into()).ok());
    rig::Origin { context, ..rig::Origin::new(api.clone(), provider, model) }
}
