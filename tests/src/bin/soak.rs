//! Many calls at once, a tenth of them misbehaving, and then many reloads under load. Every answer is checked,
//! and the process must hold no more at the end than it did early on.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use axum::Router;
use axum::extract::Path;
use axum::routing::get;
use serde_json::{Value, json};
use toolcell_runtime::{Call, ErrorKind, Host};
use toolcell_tests::{Handmade, Mock, Sandbox, built};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const AT_ONCE: usize = 64;
const STAGES: u64 = 10;

/// What the process holds.
#[derive(Debug, Clone, Copy)]
struct Held {
    mib: usize,
    descriptors: usize,
    threads: usize,
    mappings: usize,
}

impl Held {
    fn now() -> Self {
        let read = |name: &str| std::fs::read_to_string(format!("/proc/self/{name}")).unwrap();
        let count = |name: &str| std::fs::read_dir(format!("/proc/self/{name}")).unwrap().count();
        let pages: usize = read("statm").split(' ').nth(1).unwrap().parse().unwrap();
        Self {
            mib: pages / 256,
            descriptors: count("fd"),
            threads: count("task"),
            mappings: read("maps").lines().count(),
        }
    }
}

/// Runs the stages, and compares the second half with the first, which had the time to fill every pool.
async fn flat(what: &str, mut stage: impl AsyncFnMut(u64) -> u64) {
    let (began, mut all) = (Instant::now(), Vec::new());
    for number in 1..=STAGES {
        let done = stage(number).await;
        all.push(Held::now());
        println!("{done:>9} {what} after {:>6.1?}: {:?}", began.elapsed(), all[all.len() - 1]);
    }
    let (early, late) = all.split_at(all.len() / 2);
    let measures: [fn(&Held) -> usize; 4] = [|it| it.mib, |it| it.descriptors, |it| it.threads, |it| it.mappings];
    for measure in measures {
        let most = |held: &[Held]| held.iter().map(measure).max().unwrap();
        assert!(most(late) <= most(early) + most(early) / 10 + 16, "something grows: {all:#?}");
    }
}

/// One call of the mix: its tool, its arguments, and the text or the kind of failure that it must give.
fn nth_call(number: u64, origin: &str) -> (&'static str, Value, Result<String, ErrorKind>) {
    use ErrorKind::*;
    let words = number as usize % 37;
    match (number % 100, number / 100 % 10) {
        (0, _) => ("rogue__spin", json!({}), Err(OutOfFuel)),
        (10, _) => ("rogue__hold_memory", json!({"mib": 64, "millis": 0}), Err(OutOfMemory)),
        (20, _) => ("rogue__panic", json!({"message": "oh"}), Err(Trap)),
        (30, _) => ("rogue__exit", json!({}), Err(Trap)),
        (40, _) => ("rogue__recurse", json!({}), Err(Trap)),
        (50, _) => ("rogue__hoard_handles", json!({}), Err(OutOfMemory)),
        (60, _) => ("rogue__produce", json!({"items": 1, "bytes": 100_000}), Err(OutputTooLarge)),
        (70, _) => ("slow__sleep", json!({"millis": u32::MAX}), Err(Timeout)),
        (80, 0) => ("slow__flood", json!({"blocks": u64::MAX}), Err(Timeout)),
        (80, 1) => ("slow__random", json!({"bytes": 65536, "times": u64::MAX}), Err(Timeout)),
        (80, 2) => ("rogue__hoard_memory", json!({}), Err(OutOfMemory)),
        (80, _) => ("probe__file_op", json!({"op": "hoard_streams", "path": "note", "n": 100}), Err(Denied)),
        (90, _) => ("probe__file_op", json!({"op": "open", "path": "../toolcell.toml"}), Err(Denied)),
        (1, _) => ("probe__file_read", json!({"path": "/work/note"}), Ok("tea".into())),
        (2, _) => ("probe__request", json!({"url": format!("{origin}/{number}")}), Ok(format!(r#""body":"{number}""#))),
        (3, _) => ("probe__store_get", json!({"key": "absent"}), Ok("null".into())),
        (4, 0) => ("keeper__increment", json!({}), Ok(String::new())),
        (4, 1) => ("keeper__flaky", json!({"failures": 1}), Ok("2".into())),
        (4, 2) => ("keeper__file_write", json!({"path": format!("/out/{words}"), "bytes": 100}), Ok(String::new())),
        (4, _) => ("keeper__nonce", json!({"salt": words}), Ok(format!("{words}:"))),
        _ => ("word_count", json!({"text": "a ".repeat(words)}), Ok(format!(r#"{{"words":{words}}}"#))),
    }
}

async fn call_until(host: Host, next: Arc<AtomicU64>, end: u64, origin: String) -> u64 {
    let mut answered = 0;
    while let Ok(number) = next.try_update(Ordering::Relaxed, Ordering::Relaxed, |n| (n < end).then_some(n + 1)) {
        let (tool, arguments, expected) = nth_call(number, &origin);
        let outcome = host.call(Call::new(tool, arguments)).await;
        let is_right = match &expected {
            Ok(text) => outcome.success && outcome.text().contains(text),
            Err(kind) => outcome.error_kind() == Some(*kind),
        };
        assert!(is_right, "call {number} should give {expected:?}, but gave {outcome:?}");
        answered += 1;
    }
    answered
}

async fn calls(total: u64) {
    let server = Mock::start(Router::new().route("/{text}", get(async |Path(text): Path<String>| text)));
    let home = Sandbox::with(&["words", "rogue", "probe"]).config(&format!(
        "[audit]\nfile = 'audit.jsonl'
         [plugins.keeper]\nstore = '64 MiB'\ncache = '1m'\ndirs = [{{ host = 'out', guest = '/out', write = true }}]
         [plugins.rogue]\nlimits = {{ fuel = 3_000_000, memory = '4 MiB', output = '64 KiB' }}
         [plugins.slow]\nlimits = {{ timeout = '5ms', concurrency = {AT_ONCE} }}
         [plugins.probe]\nhttp = ['{}']\nstore = '1 MiB'\ndirs = [{{ host = 'work', guest = '/work' }}]",
        server.origin
    ));
    home.install("slow", std::fs::read(built("rogue")).unwrap());
    home.install("keeper", std::fs::read(built("probe")).unwrap());
    home.write("work/note", "tea");
    home.write("out/0", "");
    let (host, next, mut answered) = (home.host().await, Arc::new(AtomicU64::new(0)), 0);
    flat("calls", async |stage| {
        let caller =
            |_| tokio::spawn(call_until(host.clone(), next.clone(), total * stage / STAGES, server.origin.clone()));
        answered += futures::future::try_join_all((0..AT_ONCE).map(caller)).await.unwrap().into_iter().sum::<u64>();
        answered
    })
    .await;
    assert_eq!(answered, total);
    let audited = BufReader::new(File::open(home.path("audit.jsonl")).unwrap()).lines().count();
    assert_eq!(audited as u64, total, "each call has its line in the audit log");
    let increments = (0..total).filter(|&number| nth_call(number, "").0 == "keeper__increment").count();
    let count = host.call(Call::new("keeper__store_get", json!({"key": "count"}))).await;
    assert_eq!(count.text(), increments.to_string(), "no update of the store is lost");
}

async fn reloads(total: u64) {
    let home = Sandbox::with(&[]).own_cache();
    let install = |version: u64| home.install("hot", Handmade::saying("version", &version.to_string()).wasm());
    install(0);
    let (host, mut installed, mut answered) = (home.builder().watch(true).load().await.unwrap(), 0, 0_u64);
    flat("reloads", async |stage| {
        while installed < total * stage / STAGES {
            installed += 1;
            install(installed);
            loop {
                let outcome = host.call(Call::new("version", "{}")).await;
                answered += 1;
                match outcome.text().parse::<u64>() {
                    Ok(version) if version == installed => break,
                    seen => assert_eq!(seen, Ok(installed - 1), "{outcome:?}"),
                }
            }
        }
        installed
    })
    .await;
    println!("{answered} calls were answered during the reloads.");
}

#[tokio::main]
async fn main() {
    let total = std::env::args().nth(1).and_then(|count| count.parse().ok()).expect("give the number of calls");
    toolcell_runtime::raise_open_file_limit();
    calls(total).await;
    reloads(total / 1000).await;
    println!("Every answer was right, and nothing grew.");
}
