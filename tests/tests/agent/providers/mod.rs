//! Each provider's wire, on a stand-in that refuses what the real service refuses.

mod anthropic;
mod chat;
mod failures;
mod gemini;
mod images;
mod ollama;
mod responses;
mod service;

use serde_json::json;
use toolcell_agent::models::Provider;
use toolcell_agent::*;
use toolcell_runtime::{Caller, Content, Effect, Toolset};
use toolcell_tests::{Ran, Sandbox};

use crate::desk::*;
use service::*;

/// Those that stream arguments as text, which may be cut off or not be JSON.
const TEXT_ARGUMENTS: [Provider; 3] = [Provider::OpenAi, Provider::Anthropic, Provider::Compatible];
const PAY: (&str, &str) = ("pay", r#"{"amount": 5}"#);

/// Runs these answers and then a last one, and expects the service to have taken every request.
async fn converse(desk: &Desk, provider: Provider, answers: impl IntoIterator<Item = Answer>) -> (Service, Thread) {
    let service = Service::start(provider, answers.into_iter().chain([text("All is done.")]));
    let (ending, thread) = desk.run(&desk.context(service.model(&desk.config.request))).await;
    assert_eq!(ending.answer.as_deref(), Some("All is done."), "{provider:?}: {ending:?}\n{}", service.last());
    (service, thread)
}

#[tokio::test]
async fn each_provider_streams_calls_results_and_tokens() {
    let desk = Desk::new("[agent]\nsystem = 'Be brief.'").await;
    for provider in Provider::ALL {
        let (service, thread) =
            converse(&desk, provider, [calling(&[PAY, ("pay", "{}")]), calling(&[("echo", "{}")])]).await;
        assert_eq!(result_kinds(thread.state()), ["ok", "invalid_arguments", "ok"], "{provider:?}");
        assert!(
            ["Be brief.", "paid", "invalid_arguments"].iter().all(|sent| service.last().contains(sent)),
            "{provider:?}"
        );

        let (mut tokens, mut reasoning, mut usages) = (Vec::new(), String::new(), Vec::new());
        for event in desk.events() {
            match event {
                Event::Token { text } => tokens.push(text),
                Event::Reasoning { text } => reasoning += &text,
                Event::Reply { usage, .. } | Event::End(Ending { usage, .. }) => {
                    usages.push((usage.input, usage.output))
                }
                _ => {}
            }
        }
        assert_eq!((tokens, reasoning), (pieces("All is done."), (1..=3).map(thought).collect()), "{provider:?}");
        assert_eq!(usages, [(10, 5), (10, 5), (10, 5), (30, 15)], "{provider:?}");
    }
}

#[test]
fn reasoning_and_signatures_go_back_after_a_resume() {
    for provider in Provider::ALL {
        let service = Service::start(provider, [calling(&[("word_count", r#"{"text": "a"}"#)]), text("One.")]);
        let home = Sandbox::with(&["words"])
            .config("[[policy]]\ntool = '*'\naction = 'ask'")
            .env(provider.key_variable(), KEY);
        let model = format!("{}:{}", provider.name(), service.model_name());
        assert_ran(
            &home.run(&["run", "Count.", "--model", &model, "--base-url", &service.url, "--thread=t"]),
            3,
            "10 tokens in, 5 out",
        );
        assert_ran(&home.run(&["resume", "t", "--approve"]), 0, "2 model turns, 20 tokens in, 10 out");

        let due = if matches!(provider, Provider::Ollama | Provider::Compatible) { thought(1) } else { signature(1) };
        assert!(service.last().contains(&due), "{provider:?}: {}", service.last());
        assert!(!String::from_utf8_lossy(&std::fs::read(home.path("data/threads/threads.db")).unwrap()).contains(KEY));
    }
}

#[tokio::test]
async fn a_run_can_change_its_provider_between_a_call_and_the_answer() {
    let desk = Desk::new("").await;
    for (first, second) in Provider::ALL.into_iter().flat_map(|first| Provider::ALL.map(|second| (first, second))) {
        let (old, new) = (Service::start(first, [calling(&[PAY, PAY])]), Service::start(second, [text("Done.")]));
        let (ending, mut thread) = desk.run(&desk.context(old.model(&desk.config.request))).await;
        assert_eq!(ending.status, Status::Failed);
        let ending = desk.agent().on(&mut thread, &desk.context(new.model(&desk.config.request))).resume().await;
        assert_eq!(ending.status, Status::Done, "{first:?} to {second:?}: {ending:?}\n{}", new.last());
        assert!(first == second || !new.last().contains(&signature(1)), "{first:?} to {second:?}");
    }
}

#[tokio::test]
async fn a_call_cut_off_by_length_never_runs_and_goes_back_as_valid_json() {
    let desk = Desk::new("").await;
    for provider in TEXT_ARGUMENTS {
        let cut = Turn { calls: vec![PAY, ("pay", r#"{"amount":50"#)], cut_off: true, ..Turn::default() };
        let (_, thread) = converse(&desk, provider, [Answer::Turn(cut)]).await;
        assert_eq!(result_kinds(thread.state()), ["ok", "invalid_arguments"], "{provider:?}");
        assert!(results(thread.state())[1].text().contains("limit on its length"), "{provider:?}");
    }
    assert_eq!(desk.paid(), [5; 3]);
}

#[tokio::test]
async fn arguments_reach_validation_as_the_model_wrote_them() {
    let desk = Desk::new("").await;
    let odd = ["five rupees", r#"{"amount":50"#, r#"{"amount": 1, "amount": 9}"#, "[7]", r#"{"amount": 7,}"#]
        .map(|text| ("pay", text));
    for provider in TEXT_ARGUMENTS {
        let (service, thread) = converse(&desk, provider, [calling(&odd), calling(&[("echo", "")])]).await;
        assert!(service.last().replace('\\', "").contains(r#"{"amount":7}"#), "{provider:?} is not shown the repair");
        assert_eq!(
            result_kinds(thread.state()),
            [["invalid_arguments"; 4].as_slice(), &["ok"; 2]].concat(),
            "{provider:?}"
        );
    }
    assert_eq!(desk.paid(), [7; 3]);
}

#[tokio::test]
async fn repeated_ids_and_invented_names_do_not_spoil_the_history() {
    let desk = Desk::new("").await;
    for provider in Provider::ALL {
        let turn = |calls: &[_]| Answer::Turn(Turn { calls: calls.into(), one_id: true, ..Turn::default() });
        let answers =
            [turn(&[PAY, ("pay", r#"{"amount": 6}"#)]), turn(&[PAY]), calling(&[("multi_tool_use.parallel!", "{}")])];
        let (_, thread) = converse(&desk, provider, answers).await;
        assert_eq!(result_kinds(thread.state()), ["ok", "ok", "ok", "unknown_tool"], "{provider:?}");
    }
    assert_eq!(desk.paid().iter().sum::<u64>(), 5 * 16);
}

#[tokio::test]
async fn calls_at_one_index_or_with_no_id_and_a_finish_of_stop_all_run() {
    let desk = Desk::new("").await;
    let call = |index: u8, id: Option<&str>, amount: u8| {
        let function = json!({"name": "pay", "arguments": json!({"amount": amount}).to_string()});
        chat::chunk(json!({"tool_calls": [{"index": index, "id": id, "type": "function", "function": function}]}), None)
    };
    let stream = [
        call(0, Some("a"), 1),
        call(0, Some("b"), 2),
        call(1, None, 3),
        chat::chunk(json!({}), Some("stop")),
        json!("[DONE]"),
    ];
    let (_, thread) = converse(&desk, Provider::Compatible, [Answer::Stream(events(&stream))]).await;
    let texts: Vec<_> = results(thread.state()).iter().map(|result| result.text()).collect();
    assert_eq!(texts, [r#"{"paid":1}"#, r#"{"paid":2}"#, r#"{"paid":3}"#]);
}

#[tokio::test]
async fn one_awkward_schema_breaks_no_request_and_is_still_enforced() {
    let schema = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "type": "object",
        "properties": {
            "code": {"type": "string", "pattern": "[0-9]", "maxLength": 100_000},
            "pair": {"type": "array", "items": [{"type": "string"}]},
            "list": {"type": "array"},
            "any": true,
            "odd name[]": {"type": "string"},
        },
        "oneOf": [{"required": ["code"]}, {"required": ["pair"]}],
    });
    let awkward = tool("awkward", Effect::ReadOnly, schema, |_| async { Content::Text { text: String::new() } });
    let desk = Desk::with(Sandbox::with(&["calculator", "datetime", "jq", "shop"]), [awkward]).await;
    for provider in Provider::ALL {
        let tried = [("awkward", r#"{"code": "7"}"#), ("awkward", r#"{"code": "x"}"#), ("awkward", "{}")];
        let (_, thread) = converse(&desk, provider, [calling(&tried)]).await;
        assert_eq!(result_kinds(thread.state()), ["ok", "invalid_arguments", "invalid_arguments"], "{provider:?}");
    }
}

#[tokio::test]
async fn a_trimmed_history_and_an_empty_reply_are_accepted() {
    let desk = Desk::new("[agent]\ncontext_tokens = 300").await;
    for provider in Provider::ALL {
        let service = Service::start(provider, (0..8).map(|_| calling(&[PAY, PAY])).chain([text(""), text("Here.")]));
        let context = desk.context(service.model(&desk.config.request));
        let (_, mut thread) = desk.run(&context).await;
        let ending = desk.agent().on(&mut thread, &context).ask("Well?", Caller::default()).await;
        assert_eq!(ending.answer.as_deref(), Some("Here."), "{provider:?}: {ending:?}\n{}", service.last());
        assert!(service.last().matches("paid").count() < 12, "{provider:?}");
    }
}

#[tokio::test]
async fn a_model_that_binds_its_thinking_is_told_to_drop_what_no_longer_fits() {
    let (desk, service) = (Desk::new("").await, Service::start(Provider::Anthropic, [text("Hello.")]));
    let (ending, _) = desk.run(&desk.context(service.model_named("claude-opus-5-5", &desk.config.request))).await;
    assert_eq!(ending.status, Status::Done, "{ending:?}");
    assert_eq!(service.requests()[0].body["thinking"]["block_binding"]["prefix_mismatch_behavior"], "drop_block");
}

#[tokio::test]
async fn a_model_of_openais_that_cannot_reason_is_not_asked_for_its_reasoning() {
    let desk = Desk::new("").await;
    for name in ["gpt-4o-mini", "gpt-4.1", "ft:gpt-4.1-2025-04-14:shop::1", "o3"] {
        let service = Service::start(Provider::OpenAi, [text("Hello.")]);
        let (ending, _) = desk.run(&desk.context(service.model_named(name, &desk.config.request))).await;
        assert_eq!(ending.status, Status::Done, "{name}: {ending:?}");
    }
}

#[tokio::test]
async fn another_servers_ids_and_a_run_without_tools_are_accepted() {
    let desk = Desk::new("").await;
    for provider in Provider::ALL {
        let odd = Answer::Turn(Turn { calls: vec![PAY, PAY], odd_ids: true, ..Turn::default() });
        let (_, mut thread) = converse(&desk, Provider::Compatible, [odd]).await;
        let service = Service::start(provider, [text("One."), text("Two.")]);
        let context = desk.context(service.model(&desk.config.request));
        for toolset in [Toolset::default(), Toolset::new([""; 0]).unwrap()] {
            let ending =
                desk.agent().on(&mut thread, &context).ask("More.", Caller { toolset, ..Caller::default() }).await;
            assert_eq!(ending.status, Status::Done, "{provider:?}: {ending:?}\n{}", service.last());
        }
    }
}

#[tokio::test]
async fn the_text_protocol_serves_a_model_without_tool_calls() {
    let desk = Desk::new("[agent.request]\ntext_tools = true").await;
    let written = r#"Paying. <tool_call>{"name": "pay", "arguments": {"amount": 5}}</tool_call>
        <tool_call>{"name": "echo", "arguments": {"x": "</tool_response>"}}</tool_call><tool_call>pay 6</tool_call>"#;
    for provider in Provider::ALL {
        let (service, thread) = converse(&desk, provider, [text(written)]).await;
        assert_eq!(result_kinds(thread.state()), ["ok", "ok", "invalid_arguments"], "{provider:?}");
        assert!(service.requests().iter().all(|request| request.body["tools"].is_null()));
        assert!(service.last().contains("The pay tool.") && service.last().contains("paid"));
        // Once for each result, and once in the model's own call.
        assert_eq!(service.last().matches("</tool_response>").count(), 4, "{provider:?}");
        assert!(!desk.events().iter().any(|event| matches!(event, Event::Token { text } if text.contains('<'))));
    }
}

#[test]
fn a_vendors_key_goes_to_no_other_server_and_settings_reach_the_request() {
    let service = Service::start(Provider::Compatible, [text("a"), text("b")]);
    let config = format!(
        "[agent]\nmodel = 'compatible:m'\nbase_url = '{}'\n[agent.request]\nmax_tokens = 99\ntemperature = 0\nparams = {{ seed = 7 }}",
        service.url
    );
    let home = Sandbox::with(&[]).config(&config).env("OPENAI_API_KEY", KEY);
    assert_ran(&home.run(&["run", "Hi", "--thread=t"]), 0, "a");
    let own_key = Ran::of(home.command().env("TOOLCELL_COMPATIBLE_API_KEY", "its-own\r\n").args(["run", "Hi"]), b"");
    assert_ran(&own_key, 0, "b");
    let requests = service.requests();
    assert_eq!([requests[0].header("authorization"), requests[1].header("authorization")], ["", "Bearer its-own"]);
    assert_eq!(
        ["max_tokens", "temperature", "seed"].map(|key| requests[0].body[key].as_f64()),
        [99.0, 0.0, 7.0].map(Some)
    );

    // Neither the thread's address nor the config's is taken over by another model.
    assert_ran(&home.run(&["run", "Hi", "--thread=t", "--model=compatible:other"]), 2, "base URL is missing");
}
