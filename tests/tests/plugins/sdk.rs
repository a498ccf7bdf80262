use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, RawQuery};
use axum::http::StatusCode;
use axum::response::Redirect;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};
use toolcell_runtime::ErrorKind::{Failed, InvalidArguments, Trap};
use toolcell_runtime::{Call, Content, Progress};
use toolcell_tests::{Mock, Sandbox, built};

use crate::{assert_fails, text, value};

#[test]
fn the_host_enforces_the_derived_schema() {
    let sandbox = Sandbox::with(&["guide"]);
    let quote = |arguments| sandbox.call("quote", arguments);
    assert_eq!(value(quote(json!({"pin_code": "411001", "kilograms": 2}))), 80);
    assert_eq!(value(quote(json!({"pin_code": "411001", "kilograms": 2, "speed": "express"}))), 180);
    assert_fails(quote(json!({"pin_code": "411001", "kilograms": 31})), InvalidArguments, "30");
    assert_fails(quote(json!({"pin_code": "411001", "kilograms": 1, "sped": "express"})), InvalidArguments, "sped");
    assert_fails(quote(json!({"pin_code": "41", "kilograms": 1})), InvalidArguments, "six digits");
}

#[test]
fn unknown_keys_are_refused_at_any_depth_but_not_in_a_map() {
    let sandbox = Sandbox::with(&["guide"]);
    let group = |member| json!({"labels": {}, "kind": "group", "members": [member]});
    let mirror = |drawing: &Value| sandbox.call("mirror", json!({"drawing": drawing}));
    let mut circle = json!({"labels": {"any": "key"}, "kind": "circle", "radius": u64::MAX});
    let drawing = group(group(circle.clone()));
    assert_eq!(value(mirror(&drawing)), drawing);
    circle["colour"] = json!("red");
    assert_fails(mirror(&circle), InvalidArguments, "colour");
    assert_fails(mirror(&group(group(circle))), InvalidArguments, "colour");
}

#[test]
fn content_and_panics_reach_the_caller() {
    let sandbox = Sandbox::with(&["guide"]);
    let media = Content::Media { mime_type: "image/png".into(), data: vec![0, 255], uri: None };
    let expected = [Content::Text { text: "a".into() }, media, Content::Json { json: json!([1]) }];
    assert_eq!(sandbox.call("mixed", json!({})).content, expected);
    assert_fails(
        sandbox.call("give_up", json!({"why": "no tea"})),
        Trap,
        "crashed: gave up: no tea (a panic at edges.rs:",
    );
}

#[tokio::test]
async fn state_progress_and_http_work_as_the_guide_shows() {
    let courier =
        Mock::start(Router::new().route("/parcels", get(async |RawQuery(query)| Json(json!({"status": query})))));
    let sandbox = Sandbox::with(&["guide"]).config(&format!(
        "[plugins.guide]\nhttp = ['{0}']\nenv = {{ COURIER_URL = '{0}' }}\nstate = {{ read = ['cart'], write = ['cart'] }}",
        courier.origin
    ));
    let host = sandbox.host().await;

    let state = json!({"cart": ["tea"]}).as_object().cloned().map(Arc::new);
    let added = host.call(Call { state, ..Call::new("add_to_cart", json!({"item": "milk"})) }).await;
    assert_eq!(json!(added.update), json!({"cart": ["tea", "milk"]}));

    let reports = Arc::new(Mutex::new(Vec::new()));
    let (mut call, sink) = (Call::new("track", json!({"parcel_id": "a&b c"})), reports.clone());
    call.progress = Some(Arc::new(move |report| sink.lock().unwrap().push(report)));
    assert_eq!(value(host.call(call).await), json!({"status": "id=a%26b%20c"}));
    assert_eq!(
        *reports.lock().unwrap(),
        [Progress { done: 0.0, total: Some(1.0), message: Some("Asking the courier".into()) }]
    );
}

#[test]
fn the_client_sends_large_bodies_and_gives_up_in_time() {
    let mock = Mock::start(
        Router::new()
            .route("/count", post(async |body: Bytes| body.len().to_string()))
            .route("/moved", post(async |_: Bytes| Redirect::temporary("/count")))
            .route("/refuse", post(async |_: Bytes| (StatusCode::FORBIDDEN, "Not today.")))
            .route("/silent", post(std::future::pending::<()>))
            .layer(DefaultBodyLimit::disable()),
    );
    let sandbox = Sandbox::with(&["guide"]).config(&format!("[plugins.guide]\nhttp = ['{}']", mock.origin));
    let upload = |path, bytes, timeout_ms| {
        sandbox
            .call("upload", json!({"url": format!("{}/{path}", mock.origin), "bytes": bytes, "timeout_ms": timeout_ms}))
    };
    assert_eq!(text(upload("count", 0, u64::MAX)), "0");
    assert_eq!(text(upload("moved", 3_000_000, 60_000)), "3000000");
    assert_fails(upload("refuse", 1, 60_000), Failed, "status 403: Not today.");
    assert_fails(upload("silent", 1, 50), Failed, "did not answer in time");
}

#[test]
fn a_plugin_imports_only_what_it_uses_and_declares_what_it_needs() {
    let sandbox = Sandbox::with(&[]);
    let inspect = |name| sandbox.run(&["inspect", built(name).to_str().unwrap(), "--json"]).json::<Value>();
    let (words, shop) = (inspect("words"), inspect("shop"));
    let is_libcs = |import: &Value| {
        ["wasi:io/", "wasi:cli/", "wasi:clocks/monotonic-clock"]
            .iter()
            .any(|prefix| import.as_str().unwrap().starts_with(prefix))
    };
    assert!(words["imports"].as_array().unwrap().iter().all(is_libcs), "{}", words["imports"]);
    assert_eq!(shop["imports"].as_array().unwrap().iter().filter(|import| !is_libcs(import)).count(), 3);
    assert_eq!(shop["needs"], json!({"context": ["user_id"], "store": true}));
}
