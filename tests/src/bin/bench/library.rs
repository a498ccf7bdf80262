//! Calls through the Rust library.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use toolcell_runtime::{Call, Content, ErrorKind, Host};
use toolcell_tests::Sandbox;

use crate::floor::{Floor, Metering};
use crate::report::Figure::Time;
use crate::report::Report;
use crate::{NINE_WORDS, ROUNDS, in_turns, mean};

const GUARDED: &str = "[audit]\nfile = 'audit.jsonl'\n[[policy]]\nwhen = 'size(args.text) == 0'\naction = 'deny'";
const ENDLESS_FUEL: &str = "[limits]\nfuel = 9_000_000_000_000_000";

/// The time of one call on the floor, and on a host.
async fn beside(floor: &Floor, host: &Host, tool: &str, arguments: Value, expected: Value) -> [Duration; 2] {
    let (arguments, text) = (arguments.to_string(), expected.to_string());
    let bare = async || assert_eq!(floor.call(tool, &arguments).await.unwrap(), text);
    let ours = async || {
        let outcome = host.call(Call::new(tool, arguments.as_str())).await;
        assert!(matches!(&outcome.content[..], [Content::Json { json }] if *json == expected), "{outcome:?}");
    };
    in_turns(ROUNDS, async |index| if index == 0 { mean(&bare).await } else { mean(&ours).await }).await
}

pub async fn small(report: &mut Report) {
    let floor = Floor::new("words", Metering::FuelAndEpochs).unwrap();
    for (label, config, times, goal) in [
        ("a library call", "", 1, Some(1.5)),
        ("a library call, with the audit log and a rule", GUARDED, 1, None),
        ("a library call, 1 MB in", "", 24_000, None),
    ] {
        let (home, text) = (Sandbox::with(&["words"]).config(config), [NINE_WORDS].repeat(times).join(" "));
        let (host, expected) = (home.host().await, json!({"words": 9 * times}));
        let [bare, ours] = beside(&floor, &host, "word_count", json!({"text": text}), expected).await.map(Time);
        report.near(label, ours, ("bare Wasmtime", bare), goal);
    }
}

pub async fn heavy(report: &mut Report) {
    let home = Sandbox::with(&["heavy"]);
    let host = home.host().await;
    for (name, metering, goal) in
        [("unmetered Wasmtime", Metering::None, Some(1.3)), ("Wasmtime with fuel", Metering::Fuel, None)]
    {
        let floor = Floor::new("heavy", metering).unwrap();
        for (label, tool, arguments, expected) in [
            ("a sieve to 10 million", "sieve", json!({"below": 10_000_000}), 664_579),
            ("20,000 JSON records", "records", json!({"count": 20_000}), 199_990_000),
        ] {
            let [bare, ours] = beside(&floor, &host, tool, arguments, json!(expected)).await.map(Time);
            report.near(label, ours, (name, bare), goal);
        }
    }
}

pub async fn deadlines() {
    println!("\nTime past a 100 ms deadline, the worst of 10");
    let home = Sandbox::with(&["rogue"]).config(&format!("{ENDLESS_FUEL}\ntimeout = '100ms'"));
    let host = home.host().await;
    let guests: [(&str, &str, Value, usize); 8] = [
        ("spins", "spin", json!({}), 1),
        ("spins, 32 at once", "spin", json!({}), 32),
        ("sleeps", "sleep", json!({"millis": u32::MAX}), 1),
        ("floods stdout", "flood", json!({"blocks": u64::MAX}), 1),
        ("loops on host calls", "random", json!({"bytes": 1 << 20, "times": u64::MAX}), 1),
        ("fills 200 MiB, again", "fill_forever", json!({}), 1),
        ("fills 200 MiB, 4 at once", "fill_forever", json!({}), 4),
        ("touches 200 MiB by page", "touch_forever", json!({}), 1),
    ];
    for (label, tool, arguments, at_once) in guests {
        let late = async |_| {
            let began = Instant::now();
            assert_eq!(host.call(Call::new(tool, arguments.clone())).await.error_kind(), Some(ErrorKind::Timeout));
            began.elapsed() - Duration::from_millis(100)
        };
        let mut worst = Duration::ZERO;
        for _ in 0..10 {
            worst = futures::future::join_all((0..at_once).map(&late)).await.into_iter().fold(worst, Duration::max);
        }
        println!("  {label:26}{worst:>14.1?}");
    }
}
