//! Retries, the result cache, limits on calls at once, and an embedder's own tools.

use std::sync::Arc;

use serde_json::{Value, json};
use toolcell_runtime::ErrorKind::*;
use toolcell_runtime::{Call, Caller, Content, Host, NativeTool, ToolSpec};
use toolcell_tests::{Handmade, Sandbox, built, eventually};

use crate::{assert_has, call, failed, names, started, value};

fn probe(settings: &str) -> Sandbox {
    Sandbox::with(&["probe"]).config(&format!("[plugins.probe]\nstore = '1 MiB'\n{settings}"))
}

#[tokio::test]
async fn a_transient_failure_is_retried_with_the_same_id_unless_the_tool_is_mutating() {
    let home = probe("limits.retries = 2");
    let host = home.host().await;
    assert_eq!(value(call(&host, "flaky", json!({"failures": 2})).await), 3);
    assert_eq!(failed(call(&host, "flaky", json!({"failures": 9})).await, Failed), "attempt 3 failed");
    assert_eq!(failed(call(&host, "flaky_mutating", json!({"failures": 1})).await, Failed), "attempt 1 failed");
}

#[tokio::test]
async fn retries_share_the_calls_one_deadline_and_fuel() {
    let home = probe("limits = { retries = 255, timeout = '400ms' }");
    let outcome = call(&home.host().await, "flaky", json!({"failures": 1000})).await;
    assert!(matches!(outcome.error_kind(), Some(Failed | Timeout)), "{outcome:?}");

    let once = home.call("flaky", json!({"failures": 0})).usage.unwrap().fuel;
    home.set_config(&format!("[plugins.probe]\nstore = '1 MiB'\nlimits.fuel = {}", once * 3 / 2));
    assert!(home.call("flaky", json!({"failures": 0})).success);
    failed(home.call("flaky", json!({"failures": 1})), OutOfFuel);
}

#[tokio::test]
async fn an_idempotent_call_that_is_cut_short_may_have_taken_effect() {
    let home = probe("limits.fuel = 1000");
    let outcome = call(&home.host().await, "flaky", json!({"failures": 0})).await;
    assert_has(failed(outcome, OutOfFuel), "may have taken effect");
}

async fn nonce(host: &Host, salt: u8, context: Value, state: Value) -> Value {
    let map = |value: Value| Arc::new(value.as_object().unwrap().clone());
    let call = Call { state: Some(map(state)), ..Call::new("nonce", json!({"salt": salt})) };
    value(host.call(call.by(Caller { context: map(context), ..Caller::default() })).await)
}

#[tokio::test]
async fn the_result_cache_is_keyed_on_all_that_the_tool_can_read() {
    let home = probe("cache = '1h'\ncontext = ['user']\nstate.read = ['cart']");
    let host = home.builder().watch(true).load().await.unwrap();
    let usual = async || nonce(&host, 0, json!({"user": "a"}), json!({"cart": 1})).await;
    let first = usual().await;

    assert_eq!(nonce(&host, 0, json!({"user": "a", "unread": 1}), json!({"cart": 1, "unread": 1})).await, first);
    assert_ne!(nonce(&host, 1, json!({"user": "a"}), json!({"cart": 1})).await, first);
    assert_ne!(nonce(&host, 0, json!({"user": "b"}), json!({"cart": 1})).await, first);
    assert_ne!(nonce(&host, 0, json!({"user": "a"}), json!({"cart": 2})).await, first);
    assert_eq!(usual().await, first);

    assert_eq!(
        [value(call(&host, "increment", json!({})).await), value(call(&host, "increment", json!({})).await)],
        [1, 2]
    );
    let after_a_write = usual().await;
    assert_ne!(after_a_write, first);

    home.set_config("[plugins.probe]\ncache = '1h'\ncontext = ['user']\nstate.read = ['cart']");
    eventually("new grants drop the result", async || usual().await != after_a_write).await;
}

#[tokio::test]
async fn results_are_cached_only_when_asked_for_and_only_for_so_long() {
    let ask = async |host: &Host| nonce(host, 0, json!({}), json!({})).await;
    let (plain, brief) = (probe(""), probe("cache = '30ms'"));
    let host = plain.host().await;
    assert_ne!(ask(&host).await, ask(&host).await);

    let host = brief.host().await;
    let first = ask(&host).await;
    eventually("the result expires", async || ask(&host).await != first).await;
}

#[tokio::test]
async fn a_full_plugin_queues_then_refuses_and_others_go_on() {
    let home = Sandbox::with(&["rogue", "words"])
        .config("[plugins.rogue]\nlimits = { concurrency = 1, queue = 1, timeout = '1h' }");
    let host = home.host().await;
    let running = started(&host, "sleep", json!({"millis": u32::MAX})).await;
    let mut queued = Box::pin(call(&host, "sleep", json!({"millis": 0})));
    assert!(futures::poll!(&mut queued).is_pending());

    assert_has(failed(call(&host, "remember", json!({})).await, Overloaded), "did not run");
    assert!(call(&host, "word_count", json!({"text": ""})).await.success);
    running.abort();
    assert!(queued.await.success);
}

#[tokio::test]
async fn calls_whose_arguments_are_slow_to_check_have_a_bounded_queue_too() {
    let home = Sandbox::with(&["words"]).config("[plugins.slow]\nlimits = { concurrency = 1, queue = 0 }");
    let branch = |extra: &str| json!({"type": "object", "properties": {"v": {"$ref": "#"}, extra: {}}});
    let doubling = json!({"type": "object", "anyOf": [branch("a"), branch("b")]});
    home.install("slow", Handmade::with_schema("slow", &doubling).wasm());
    let host = home.host().await;
    let mut first = Box::pin(call(&host, "slow", (0..60).fold(json!(1), |inner, _| json!({"v": inner}))));
    assert!(futures::poll!(&mut first).is_pending());

    assert_has(failed(call(&host, "slow", json!({})).await, Overloaded), "did not run");
    assert!(call(&host, "word_count", json!({"text": ""})).await.success);
    assert_has(failed(first.await, InvalidArguments), "takes too long");
}

#[tokio::test]
async fn the_host_has_a_limit_of_its_own_and_a_wait_ends() {
    let config =
        "[host]\nconcurrency = 1\n[plugins.rogue]\nlimits.timeout = '1h'\n[plugins.words]\nlimits.timeout = '20ms'";
    let home = Sandbox::with(&["rogue", "words"]).config(config);
    let host = home.host().await;
    let _running = started(&host, "sleep", json!({"millis": u32::MAX})).await;
    assert_has(failed(call(&host, "word_count", json!({"text": ""})).await, Overloaded), "The host has too many");
}

#[tokio::test]
async fn running_calls_share_the_memory_of_their_plugin_and_of_the_host() {
    let home = Sandbox::with(&["rogue"])
        .config("[host]\nmemory = '100 MiB'\n[limits]\nmemory = '50 MiB'\ntotal_memory = '60 MiB'\ntimeout = '1h'");
    ["second", "third"].into_iter().for_each(|name| home.install(name, std::fs::read(built("rogue")).unwrap()));
    let host = home.host().await;
    let hold = |millis: u32| json!({"mib": 40, "millis": millis});

    let first = started(&host, "rogue__hold_memory", hold(u32::MAX)).await;
    assert_has(failed(call(&host, "rogue__hold_memory", hold(0)).await, Overloaded), "The plugin's running calls");
    let _second = started(&host, "second__hold_memory", hold(u32::MAX)).await;
    assert_has(failed(call(&host, "third__hold_memory", hold(0)).await, Overloaded), "The host's running calls");

    first.abort();
    eventually("the memory is back", async || call(&host, "rogue__hold_memory", hold(0)).await.success).await;
}

#[tokio::test]
async fn native_tools_take_the_same_way_and_keep_their_names() {
    let rules = "[plugins.native]\nlimits.timeout = '50ms'\n[[policy]]\nplugin = 'native'\nwhen = 'args.n == 13'\naction = 'deny'";
    let home = Sandbox::with(&[]).config(rules);
    home.install("stranger", Handmade::echo("double").wasm());
    let schema = json!({"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]});
    let spec = ToolSpec { output_schema: Some(json!({"maximum": 100})), ..ToolSpec::new("double", "Doubles.", schema) };
    let double = NativeTool::new(spec, async |arguments: Value| match arguments["n"].as_i64().unwrap() {
        0 => std::future::pending().await,
        1 => panic!("a native tool's bug"),
        n => Ok(Content::Json { json: (2 * n).into() }.into()),
    });
    let host = home.builder().native(double.clone()).load().await.unwrap();

    assert_eq!(names(&host), ["double", "stranger__double"]);
    assert_eq!(value(call(&host, "double", json!({"n": "21"})).await), 42);
    for (n, kind) in [
        (json!("x"), InvalidArguments),
        (json!(13), Denied),
        (json!(0), Timeout),
        (json!(1), Trap),
        (json!(51), InvalidOutput),
    ] {
        failed(call(&host, "double", json!({"n": n})).await, kind);
    }
    assert!(home.builder().native(double.clone()).native(double).start().is_err());
}
