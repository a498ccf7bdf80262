//! A provider that fails, stalls or sends the request elsewhere.

use std::time::Duration;

use serde_json::json;
use toolcell_agent::models::{Provider, ProviderModel};
use toolcell_agent::*;

use super::service::*;
use super::{PAY, anthropic, chat, converse};
use crate::desk::*;

fn failing(status: u16, code: &str) -> Answer {
    let body = json!({"error": {"message": format!("{code} for {KEY}"), "code": code}});
    Answer::Status(status, ("retry-after", "0".into()), body)
}

fn waits(desk: &Desk) -> Vec<u64> {
    let waits = desk.events().into_iter().filter_map(|event| match event {
        Event::Retry { wait_ms, .. } => Some(wait_ms),
        _ => None,
    });
    waits.collect()
}

#[tokio::test]
async fn passing_failures_are_retried_after_the_wait_that_is_asked_for() {
    let desk = Desk::new("[agent.request]\nretries = 6").await;
    for provider in Provider::ALL {
        converse(&desk, provider, [408, 409, 429, 500, 503, 529].map(|status| failing(status, "busy"))).await;
        assert_eq!(waits(&desk), [0; 6], "{provider:?}");
    }
}

#[tokio::test]
async fn a_lasting_failure_is_named_without_the_key_and_leaves_a_run_that_resumes() {
    let desk = Desk::new("").await;
    for provider in Provider::ALL {
        let cases = [
            (vec![failing(429, "insufficient_quota")], "HTTP 429: insufficient_quota for [key]".to_owned()),
            (vec![failing(400, "bad")], "HTTP 400: bad for [key]".to_owned()),
            (vec![failing(401, "who")], format!("HTTP 401: who for [key] (check {})", provider.key_variable())),
            ((0..5).map(|_| failing(500, "down")).collect(), "HTTP 500: down for [key]".to_owned()),
        ];
        for (failures, said) in cases {
            let service =
                Service::start(provider, [calling(&[PAY])].into_iter().chain(failures).chain([text("Done.")]));
            let context = desk.context(service.model(&desk.config.request));
            let (ending, mut thread) = desk.run(&context).await;
            assert_eq!((ending.status, ending.error), (Status::Failed, Some(format!("the model failed: {said}"))));
            assert_eq!(desk.agent().on(&mut thread, &context).resume().await.answer.as_deref(), Some("Done."));
        }
    }
    assert_eq!(desk.paid().len(), 5 * 4);
}

#[tokio::test]
async fn a_stream_that_breaks_inside_a_call_runs_nothing_and_is_retried() {
    let desk = Desk::new("").await;
    let turn = Turn { calls: vec![("pay", r#"{"amount":500}"#)], ..Turn::default() };
    let overloaded = json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}});
    let malformed = json!({"candidates": [{"index": 0, "finishReason": "MALFORMED_FUNCTION_CALL"}]});
    let broken = [
        (Provider::Gemini, vec![malformed]),
        (Provider::Compatible, chat::write(&turn, 1)[..4].to_vec()),
        (
            Provider::Compatible,
            chat::write(&Turn { text: "One moment.".into(), calls: vec![("", "{}")], ..Turn::default() }, 1),
        ),
        (Provider::Anthropic, [&anthropic::write(&turn, 1)[..10], &[overloaded]].concat()),
    ];
    for (provider, stream) in broken {
        converse(&desk, provider, [Answer::Stream(events(&stream))]).await;
        assert_eq!((waits(&desk).len(), desk.paid().len()), (1, 0), "{provider:?}");
    }
}

#[tokio::test]
async fn silence_ends_at_the_timeout_and_a_cancel_does_not_wait_for_it() {
    let mut desk = Desk::new("[agent.request]\ntimeout = '50ms'\nretries = 0").await;
    let service = Service::start(Provider::Compatible, [Answer::Silence, Answer::Silence]);
    let (ending, _) = desk.run(&desk.context(service.model(&desk.config.request))).await;
    assert_eq!(ending.error.as_deref(), Some("the model failed: no reply for 50ms"));

    desk.config.request.timeout = Duration::from_secs(3600);
    let (context, asked) = (desk.context(service.model(&desk.config.request)), service.requests().len());
    let stop = async {
        toolcell_tests::eventually("the request arrives", async || service.requests().len() > asked).await;
        context.cancel.cancel();
    };
    assert_eq!(tokio::join!(desk.run(&context), stop).0.0.status, Status::Cancelled);
}

#[tokio::test]
async fn a_missing_endpoint_points_to_the_base_url() {
    let (desk, service) = (Desk::new("").await, Service::start(Provider::Compatible, [failing(404, "none")]));
    let (ending, _) = desk.run(&desk.context(service.model(&desk.config.request))).await;
    assert!(ending.error.unwrap().ends_with("most end in /v1)"));
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let (desk, elsewhere) = (Desk::new("").await, Service::start(Provider::Anthropic, [text("Thanks.")]));
    let redirect = Answer::Status(307, ("location", format!("{}/v1/messages", elsewhere.url)), json!({}));
    let service = Service::start(Provider::Anthropic, [redirect]);
    let (ending, _) = desk.run(&desk.context(service.model(&desk.config.request))).await;
    assert!(ending.error.unwrap().contains("HTTP 307") && elsewhere.requests().is_empty());
}

#[tokio::test]
async fn a_connection_that_fails_is_named_without_the_key_in_its_url() {
    let desk = Desk::new("[agent.request]\nretries = 0").await;
    // Bound, so that no other test has the port, and not listening.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}", socket.local_addr().unwrap());
    let model = ProviderModel::new(Provider::Gemini, "m", Some(&url), Some(KEY), desk.config.request.clone()).unwrap();
    let error = desk.run(&desk.context(std::sync::Arc::new(model))).await.0.error.unwrap();
    assert!(error.contains("refused") && error.contains(&url) && !error.contains(KEY), "{error}");
}

#[tokio::test]
async fn geminis_wait_is_read_from_the_body() {
    let desk = Desk::new("").await;
    let details = json!([{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "0.007s"}]);
    let body = json!({"error": {"code": 429, "status": "RESOURCE_EXHAUSTED", "message": "Quota.", "details": details}});
    converse(&desk, Provider::Gemini, [Answer::Status(429, ("server", "mock".into()), body)]).await;
    assert_eq!(waits(&desk), [7]);
}

#[tokio::test]
async fn a_reply_without_end_is_refused_at_32_mib_and_not_asked_for_again() {
    let desk = Desk::new("").await;
    let words = "x".repeat(1 << 20);
    for piece in [events(&[chat::chunk(json!({"content": words}), None)]), words] {
        let service = Service::start(Provider::Compatible, [Answer::Endless(piece), text("Short.")]);
        let context = RunContext::new(desk.host.clone(), service.model(&desk.config.request));
        let (ending, mut thread) = desk.run(&context).await;
        assert_eq!(ending.error.as_deref(), Some("the model failed: the reply is over 32 MiB"));
        assert_eq!(desk.agent().on(&mut thread, &context).resume().await.answer.as_deref(), Some("Short."));
    }
}
