//! A guest that misbehaves ends in the right kind of failure, and harms nothing else.

use std::sync::{Arc, Mutex};

use serde_json::json;
use toolcell_runtime::ErrorKind::*;
use toolcell_runtime::{Call, Outcome};
use toolcell_tests::{Handmade, Ran, Sandbox, binary, eventually};

use crate::{assert_has, assert_lacks, call, failed, started, value};

const ENDLESS_FUEL: &str = "fuel = 9_000_000_000_000_000";

fn with_little_address_space(home: &Sandbox, args: &[&str]) -> Outcome {
    let script = ["-c", r#"ulimit -v 4000000 && exec "$@""#, "sh"];
    Ran::of(home.program("sh").args(script).arg(binary()).args(args).arg("--json"), b"").json()
}

#[tokio::test]
async fn each_misbehaviour_has_its_kind_and_the_next_call_works() {
    let home = Sandbox::with(&["rogue"]).config("[limits]\nfuel = 200_000_000\nmemory = '64 MiB'\ntimeout = '1m'");
    let host = home.host().await;
    for (tool, arguments, kind, says) in [
        ("spin", json!({}), OutOfFuel, "200000000 units of fuel"),
        ("hoard_memory", json!({}), OutOfMemory, "64 MiB"),
        ("hoard_handles", json!({}), OutOfMemory, "2048 handles"),
        ("recurse", json!({}), Trap, "recursed too deeply"),
        ("panic", json!({"message": "the kettle is empty"}), Trap, "the kettle is empty"),
        ("panic", json!({"message": format!("first{}", "-".repeat(9000))}), Trap, "first---"),
        ("panic", json!({"message": "-".repeat(9000)}), Trap, "- [...] -"),
        ("exit", json!({}), Trap, "exited with status 0"),
        ("random", json!({"bytes": 64 << 20, "times": 1}), Trap, "exceeds limit"),
        ("hand_over", json!({"mib": 20}), OutputTooLarge, "16 MiB"),
        ("produce", json!({"items": 1, "bytes": (16 << 20) + 1}), OutputTooLarge, "16 MiB"),
        ("produce", json!({"items": 2, "bytes": 10 << 20}), OutputTooLarge, "16 MiB"),
    ] {
        assert_has(failed(call(&host, tool, arguments).await, kind), says);
        assert_eq!(value(call(&host, "remember", json!({})).await), 1, "after {tool}");
    }
}

#[tokio::test]
async fn the_deadline_stops_what_fuel_cannot() {
    let home = Sandbox::with(&["rogue"]).config(&format!("[limits]\n{ENDLESS_FUEL}\ntimeout = '100ms'"));
    let host = home.host().await;
    for (tool, arguments) in [
        ("spin", json!({})),
        ("sleep", json!({"millis": u32::MAX})),
        ("fill_forever", json!({})),
        ("touch_forever", json!({})),
        ("flood", json!({"blocks": u64::MAX})),
        ("random", json!({"bytes": 65536, "times": u64::MAX})),
    ] {
        assert_has(failed(call(&host, tool, arguments).await, Timeout), "100ms");
    }
    assert_eq!(value(call(&host, "remember", json!({})).await), 1);
}

#[tokio::test]
async fn the_deadline_stops_a_fill_or_a_copy_part_way() {
    // Each byte costs a unit of fuel, so the fuel says how far it came.
    const BYTES: u64 = 2 << 30;
    for instruction in ["memory.fill $large", "memory.copy $large $large"] {
        let home = Sandbox::with(&[]).config("[host]\nmemory = '3 GiB'\n[limits]\nmemory = '3 GiB'\ntimeout = '20ms'");
        let in_call = format!("({instruction} (i32.const 1) (i32.const 0) (i32.const {BYTES})) (loop (br 0))");
        let plugin = Handmade { module: "(memory $large 32769)".into(), in_call, ..Handmade::echo("write") };
        home.install("large", plugin.wasm());
        let outcome = call(&home.host().await, "write", json!({})).await;
        assert!(outcome.usage.unwrap().fuel < BYTES, "{instruction}");
        failed(outcome, Timeout);
    }
}

#[tokio::test]
async fn the_deadline_stops_a_guest_that_touches_fresh_pages() {
    // 200,000 units of fuel touch over 20,000 pages, which no machine does within this timeout.
    let touch = "(loop (i32.store8 $large (global.get $at) (i32.const 1))
        (global.set $at (i32.add (global.get $at) (i32.const 65536))) (br_if 0 (global.get $at)))";
    let module = "(memory $large 32768) (global $at (mut i32) (i32.const 0))".into();
    let home = Sandbox::with(&[]).config("[host]\nmemory = '3 GiB'\n[limits]\nmemory = '3 GiB'\ntimeout = '3ms'");
    home.install("large", Handmade { module, in_call: touch.into(), ..Handmade::echo("touch") }.wasm());
    let outcome = call(&home.host().await, "touch", json!({})).await;
    assert!(outcome.usage.unwrap().fuel < 200_000);
    failed(outcome, Timeout);
}

#[test]
fn a_table_has_the_same_cap_with_little_address_space() {
    let home = Sandbox::with(&[]);
    let grow = |by: u32| format!("(table.grow $t (ref.null func) (i32.const {by}))");
    let in_call = format!("(if (i32.or {} (i32.ne {} (i32.const -1))) (then unreachable))", grow(200_000), grow(1));
    home.install("table", Handmade { module: "(table $t 0 funcref)".into(), in_call, ..Handmade::echo("grow") }.wasm());
    assert_eq!(value(home.run(&["call", "grow", "--json"]).json()), json!({}));
    assert_eq!(value(with_little_address_space(&home, &["call", "grow"])), json!({}));
}

#[tokio::test]
async fn only_a_call_that_can_write_is_said_to_have_perhaps_taken_effect() {
    let home = Sandbox::with(&["rogue"]).config("[limits]\ntimeout = '50ms'");
    let host = home.host().await;
    assert_has(failed(call(&host, "spin", json!({})).await, Timeout), "may have taken effect");
    assert_lacks(failed(call(&host, "sleep", json!({"millis": 9999})).await, Timeout), "effect");
}

#[tokio::test]
async fn no_call_sees_what_an_earlier_one_left_in_memory() {
    let home = Sandbox::with(&["rogue"]);
    let host = home.host().await;
    // Below and above what is kept resident between calls.
    for bytes in [100_000, 100_000, 6 << 20, 6 << 20] {
        assert_eq!(value(call(&host, "scavenge", json!({"bytes": bytes})).await), 0);
    }
}

#[tokio::test]
async fn what_the_host_holds_for_a_guest_is_bounded_and_counts_as_its_memory() {
    let home = Sandbox::with(&["rogue"]).config("[limits]\nmemory = '24 MiB'");
    let host = home.host().await;
    assert!(call(&host, "stuff_request", json!({"bytes": 100, "times": 100})).await.success);
    for (bytes, times) in [(0, 1000), (1 << 20, 30)] {
        assert_has(
            failed(call(&host, "stuff_request", json!({"bytes": bytes, "times": times})).await, OutOfMemory),
            "24 MiB",
        );
    }
    let headers = call(&host, "stuff_headers", json!({})).await;
    assert!(headers.text().parse().map_or(headers.error_kind() == Some(Trap), |count: u32| count < 33), "{headers:?}");
    failed(Sandbox::with(&["rogue"]).call("produce", json!({"items": 600_000, "bytes": 0})), OutputTooLarge);
}

#[tokio::test]
async fn all_memories_and_tables_count_together() {
    let home = Sandbox::with(&[]).config("[limits]\nmemory = '4 MiB'");
    let growing = |module: &str, in_call: &str| Handmade {
        module: module.into(),
        in_call: in_call.into(),
        ..Handmade::echo("grow")
    };
    let memories = "(memory $a 0) (memory $b 0)";
    let grow = |name: &str| format!("(drop (memory.grow ${name} (i32.const 40)))");
    let table = "(drop (table.grow $t (ref.null func) (i32.const 199000)))";
    home.install("one", growing(memories, &grow("a")).wasm());
    home.install("two", growing(memories, &(grow("a") + &grow("b"))).wasm());
    home.install("table", growing("(memory $a 0) (table $t 0 funcref)", &(grow("a") + table)).wasm());
    let host = home.host().await;

    assert!(call(&host, "one__grow", json!({})).await.success);
    failed(call(&host, "two__grow", json!({})).await, OutOfMemory);
    failed(call(&host, "table__grow", json!({})).await, OutOfMemory);
}

#[tokio::test]
async fn spinning_guests_do_not_starve_a_quick_call_even_on_one_thread() {
    let home = Sandbox::with(&["rogue", "words"]).config(&format!("[limits]\n{ENDLESS_FUEL}\ntimeout = '1h'"));
    let host = home.host().await;
    let mut spinners = Vec::new();
    for _ in 0..8 {
        spinners.push(started(&host, "spin", json!({})).await);
    }
    assert_eq!(value(call(&host, "word_count", json!({"text": "a b"})).await), json!({"words": 2}));
    assert!(call(&host, "sleep", json!({"millis": 1})).await.success);
    assert!(spinners.iter().all(|spinner| !spinner.is_finished()));
}

#[tokio::test]
async fn dropping_a_call_stops_its_guest_and_frees_its_place() {
    let home = Sandbox::with(&["rogue"])
        .config(&format!("[limits]\n{ENDLESS_FUEL}\ntimeout = '1h'\nconcurrency = 1\nqueue = 0"));
    let host = home.host().await;
    for (tool, arguments) in [("spin", json!({})), ("sleep", json!({"millis": u32::MAX}))] {
        let running = started(&host, tool, arguments).await;
        failed(call(&host, "remember", json!({})).await, Overloaded);
        running.abort();
        eventually("the place is free", async || call(&host, "remember", json!({})).await.success).await;
    }
}

#[test]
fn the_host_needs_no_tokio_runtime_of_the_caller() {
    let home = Sandbox::with(&["rogue"]);
    futures::executor::block_on(async {
        let host = home.host().await;
        assert!(call(&host, "sleep", json!({"millis": 5})).await.success);
    });
}

#[tokio::test]
async fn progress_arrives_but_cannot_flood() {
    let home = Sandbox::with(&["rogue"]);
    let reports = Arc::new(Mutex::new(Vec::new()));
    let sink = reports.clone();
    let chatter = Call::new("chatter", json!({"times": 20_000}));
    let chatter = Call { progress: Some(Arc::new(move |report| sink.lock().unwrap().push(report))), ..chatter };
    assert!(home.host().await.call(chatter).await.success);

    let reports = reports.lock().unwrap();
    assert_eq!(json!(reports[1]), json!({"done": 1.0, "total": 20000.0, "message": "working"}));
    assert!(reports.len() < 600, "{}", reports.len());
}

#[test]
fn what_a_guest_prints_reaches_no_terminal() {
    let home = Sandbox::with(&["rogue"]);
    let ran = home.run(&["call", "flood", r#"{"blocks": 20}"#]);
    assert_eq!((&*ran.stdout, &*ran.stderr), ("done\n", ""));

    let ran = home.run(&["call", "panic", r#"{"message": "\u001b[2Jhi\nerror: forged"}"#]);
    assert_has(&ran.stderr, "\\u001b[2Jhi\n  error: forged");
    assert_lacks(&ran.stderr, "\x1b");
}

#[test]
fn a_backtrace_goes_to_the_log_and_not_to_the_model() {
    let (outcome, log) = Sandbox::with(&["rogue"]).call_logged("panic", json!({"message": "oh"}));
    assert_has(log, "backtrace");
    assert_lacks(failed(outcome, Trap).to_lowercase(), "backtrace");
}

#[test]
fn a_guest_gets_the_granted_variables_and_nothing_of_the_hosts() {
    let home = Sandbox::with(&["probe"]).env("HOST_TOKEN", "hush");
    let seen =
        |home: &Sandbox| Ran::of(home.command().args(["call", "surroundings"]), b"typed").json::<serde_json::Value>();
    assert_eq!(seen(&home), json!({"env": [], "args": [], "stdin": ""}));
    assert_eq!(seen(&home.config("[plugins.probe]\nenv = { CURRENCY = 'INR' }"))["env"], json!([["CURRENCY", "INR"]]));
}

#[test]
fn the_host_works_with_little_address_space() {
    let home = Sandbox::with(&["rogue"]);
    let limited = |args: &[&str]| with_little_address_space(&home, args);
    assert_eq!(value(limited(&["call", "scavenge", r#"{"bytes": 20000000}"#])), 0);
    failed(limited(&["call", "hoard_memory"]), OutOfMemory);
}

#[tokio::test]
async fn work_that_is_done_while_returning_meets_the_limits() {
    let work = "(i32.store8 (i32.const 0) (i32.const 0))".repeat(200);
    let exits = [
        "",
        "return",
        "(br 0)",
        "(br_if 0 (i32.const 1))",
        "(block (br_table 0 1 (i32.const 1)))",
        "(if (i32.const 1) (then (br 1)))",
    ];
    for exit in exits {
        let module = format!(
            "(func $deep (param $n i32)
               (if (local.get $n) (then (call $deep (i32.sub (local.get $n) (i32.const 1))))) {work} {exit})"
        );
        let plugin = Handmade { module, in_call: "(call $deep (i32.const 5000))".into(), ..Handmade::echo("echo") };
        for (fuel, expected) in [(1_000_000, Some(OutOfFuel)), (10_000_000, None)] {
            let home = Sandbox::with(&[]).config(&format!("[limits]\nfuel = {fuel}"));
            home.install("deep", plugin.wasm());
            assert_eq!(call(&home.host().await, "echo", json!({})).await.error_kind(), expected, "{exit}");
        }
    }
}
