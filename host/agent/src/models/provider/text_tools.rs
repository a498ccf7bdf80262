//! Tool calls as text, for models that have none of their own. The tags are those that many open models know.

use std::fmt::Write;

use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

use crate::{Part, PartKind, Reply, ToolCall, ToolDefinition, ToolResult};

const OPEN: &str = "<tool_call>";
const CLOSE: &str = "</tool_call>";
const RESPONSE: &str = "<tool_response>";
const FORM: &str = r#"<tool_call>{"name": "TOOL", "arguments": {...}}</tool_call>"#;
/// Stands for the name of a call that has none.
const UNREADABLE: &str = "unreadable_call";

pub(super) fn instructions(tools: &[ToolDefinition]) -> String {
    let mut text = format!(
        "To call a tool, write {FORM} and end your reply. You may make several calls. Their results come back in \
         order, in <tool_response> tags. When you need no tool, answer without these tags.\n\nThe tools:"
    );
    for ToolDefinition { name, description, input_schema } in tools {
        let _ = write!(text, "\n{}", json!({"name": name, "description": description, "parameters": input_schema}));
    }
    text
}

pub(super) fn write_reply(reply: &Reply) -> String {
    let calls = reply.calls().map(|call| match call.fault {
        Some(_) => format!("{OPEN}{}{CLOSE}", call.arguments),
        None => format!(r#"{OPEN}{{"name": {}, "arguments": {}}}{CLOSE}"#, json!(call.name), call.arguments),
    });
    [reply.text()].into_iter().filter(|text| !text.is_empty()).chain(calls).collect::<Vec<_>>().join("\n")
}

pub(super) fn write_result(result: &ToolResult) -> String {
    // With `<` escaped, no result can close its tag or pass for a call.
    let json = json!({"name": result.outcome.name, "content": result.text()}).to_string().replace('<', "\\u003c");
    format!("{RESPONSE}{json}</tool_response>")
}

/// The reply with the calls in its text as calls.
pub(super) fn read_calls(reply: Reply) -> Reply {
    let text = reply.text();
    let (mut rest, mut prose, mut calls) = (text.as_str(), String::new(), Vec::new());
    let mut cut_off = reply.cut_off;
    while let Some((before, block)) = rest.split_once(OPEN) {
        prose.push_str(before);
        let call;
        (call, rest) = read_call(block);
        calls.push(call);
        // A model that does not stop makes up the result, and all that it writes next rests on that.
        if let Some((before, _)) = rest.split(OPEN).next().and_then(|between| between.split_once(RESPONSE)) {
            (rest, cut_off) = (before, false);
        }
    }
    if calls.is_empty() {
        return reply;
    }
    let reasoning = reply.parts.into_iter().filter(|part| matches!(part.kind, PartKind::Reasoning(_)));
    let parts: Vec<Part> = reasoning.chain(Reply::new((prose + rest).trim(), calls).parts).collect();
    Reply { parts, cut_off, ..reply }
}

/// Reads the call that `block` starts with, and returns what follows it.
fn read_call(block: &str) -> (ToolCall, &str) {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Written<'a> {
        name: String,
        #[serde(borrow, alias = "parameters")]
        arguments: Option<&'a RawValue>,
    }

    // The JSON says where it ends, since a string in it may hold the closing tag.
    let mut values = serde_json::Deserializer::from_str(block).into_iter::<Written>();
    let problem = match values.next() {
        Some(Ok(Written { name, arguments })) => {
            let after = block[values.byte_offset()..].trim_start();
            if after.is_empty() || after.starts_with(CLOSE) || after.starts_with(OPEN) {
                let call = ToolCall::new(name, arguments.map_or("{}", RawValue::get));
                return (call, after.trim_prefix(CLOSE));
            }
            "there is more after the object".to_owned()
        }
        Some(Err(error)) => error.to_string(),
        None => "it is empty".to_owned(),
    };
    let (inside, rest) = block.split_once(CLOSE).unwrap_or((block, ""));
    let fault = Some(format!("The call could not be read: {problem}. Write it as {FORM}"));
    (ToolCall { fault, ..ToolCall::new(UNREADABLE, inside) }, rest)
}

/// Lets a streamed text through up to its first call.
#[derive(Default)]
pub(super) struct Prose {
    text: String,
    shown: usize,
}

impl Prose {
    /// Takes a piece, and returns what can now be shown.
    pub fn push(&mut self, piece: &str) -> &str {
        if !self.in_call() {
            self.text.push_str(piece);
        }
        let start = self.shown;
        let fresh = &self.text[start..];
        let partial_tag = || fresh.rfind('<').filter(|&at| OPEN.starts_with(&fresh[at..]));
        self.shown += fresh.find(OPEN).or_else(partial_tag).unwrap_or(fresh.len());
        &self.text[start..self.shown]
    }

    /// What was held back as the possible start of a tag.
    pub fn finish(&mut self) -> Option<&str> {
        Some(&self.text[self.shown..]).filter(|rest| !rest.is_empty() && !self.in_call())
    }

    fn in_call(&self) -> bool {
        self.text[self.shown..].starts_with(OPEN)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Reply {
        read_calls(Reply::new(text, []))
    }

    #[test]
    fn what_is_written_reads_back() {
        let pieces = ["<", OPEN, CLOSE, "\"", "\\", "é", "}", "\n"];
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let calls = (0..random.usize(1..4)).map(|_| {
                let text: String = (0..random.usize(..6)).map(|_| pieces[random.usize(..pieces.len())]).collect();
                ToolCall::new("note", json!({"text": text}))
            });
            let reply = Reply::new("1 < 2", calls.collect::<Vec<_>>());
            assert_eq!(read(&write_reply(&reply)), reply, "seed {seed}");
        }
    }

    #[test]
    fn a_broken_call_is_still_a_call() {
        for broken in [r#"{"name": "pay", "arguments": {"amount":50"#, "", r#"{"name": "pay", "amount": 5}"#] {
            let reply = read(&format!("{OPEN}{broken}{CLOSE}{OPEN}{{\"name\": \"now\"}}"));
            let calls: Vec<_> = reply.calls().map(|call| (call.name.as_str(), call.fault.is_some())).collect();
            assert_eq!(calls, [(UNREADABLE, true), ("now", false)]);
        }
    }

    #[test]
    fn nothing_counts_after_a_result_that_the_model_made_up() {
        let call = |name| format!(r#"{OPEN}{{"name": "{name}"}}{CLOSE}"#);
        let text = format!("Look. {}\n{RESPONSE}paid</tool_response> So: {}", call("look_up"), call("refund"));
        let reply = read_calls(Reply { cut_off: true, ..Reply::new(text, []) });
        assert_eq!(reply, Reply::new("Look.", [ToolCall::new("look_up", "{}")]));
    }

    #[test]
    fn only_prose_is_streamed_however_the_text_is_split() {
        for (text, expected) in [("a < b <tool_call>{}</tool_call> c", "a < b "), ("a <tool", "a <tool")] {
            for split in 0..text.len() {
                let mut prose = Prose::default();
                let shown = prose.push(&text[..split]).to_owned() + prose.push(&text[split..]);
                assert_eq!(shown + prose.finish().unwrap_or_default(), expected);
            }
        }
    }
}
