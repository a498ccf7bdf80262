//! The provider library's response, as our reply.

use std::collections::VecDeque;

use rig_core::completion::{CompletionResponse, FinishReason};
use rig_core::message::{AssistantContent, ToolFunction, turn_failure};

use super::Fault;
use crate::{Origin, Part, PartKind, Reply, TokenUsage, ToolCall};

/// `streamed` holds the text of each call's arguments, in order.
pub(super) fn read(response: CompletionResponse, mut streamed: VecDeque<String>) -> Result<Reply, Fault> {
    let finish = response.finish_reason();
    if let Some(reason) = turn_failure(&response.choice, Some(&response.stop()), finish.as_ref()) {
        // Gemini withholds a call that it cannot parse, so there is none to answer. It mostly does better next time.
        let may_heal = reason.contains("MALFORMED_FUNCTION_CALL");
        return Err(if may_heal { Fault::transient(reason) } else { Fault::permanent(reason) });
    }
    // The library drops a call that has no name. The run must not end as if the model were done.
    let is_call = |block: &AssistantContent| matches!(block, AssistantContent::ToolCall(_));
    if finish == Some(FinishReason::ToolCalls) && !response.choice.iter().any(is_call) {
        return Err(Fault::transient("the model made a tool call with no name".to_owned()));
    }
    let parts = response.choice.iter().filter_map(|block| {
        let kind = match block {
            AssistantContent::Text(text) => PartKind::Text(text.text.clone()),
            AssistantContent::Reasoning(thought) => {
                PartKind::Reasoning((!thought.redacted).then(|| thought.text.clone()))
            }
            AssistantContent::Opaque(opaque) if opaque.replay => PartKind::Opaque(opaque.item.clone()),
            AssistantContent::ToolCall(call) => PartKind::Call(ToolCall {
                provider_id: call.id.provider().map(|id| id.as_str().to_owned()),
                ..ToolCall::new(call.function.name.as_str(), arguments(&call.function, &mut streamed))
            }),
            _ => return None,
        };
        Some(Part { kind, native: block.native_item().filter(|item| crate::threads::is_storable(item)).cloned() })
    });
    let (usage, origin) = (response.usage, &response.origin);
    Ok(Reply {
        parts: parts.collect(),
        usage: TokenUsage {
            input: usage.input_tokens.unwrap_or(0),
            output: usage.output_tokens.unwrap_or(0),
            cached: usage.cached_input_tokens.unwrap_or(0),
            reasoning: usage.reasoning_tokens.unwrap_or(0),
        },
        cut_off: finish == Some(FinishReason::Length),
        origin: Some(Origin {
            api: origin.api.to_string(),
            provider: origin.provider.clone(),
            model: origin.model.clone(),
            context: serde_json::to_value(origin.context).ok().and_then(|digest| digest.as_str().map(str::to_owned)),
        }),
    })
}

/// The arguments as the model wrote them. The library's parse hides a repeated key, rounds a long integer, and
/// completes what was cut off.
fn arguments(function: &ToolFunction, streamed: &mut VecDeque<String>) -> String {
    let position = streamed.iter().position(|text| ToolFunction::parse(function.name.clone(), text) == *function);
    let text = position.and_then(|position| streamed.remove(position));
    text.or_else(|| function.invalid_arguments.clone()).unwrap_or_else(|| function.arguments_value().to_string())
}
