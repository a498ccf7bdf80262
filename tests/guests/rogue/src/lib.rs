//! Tools that misbehave in every way that needs no grant.

use std::hint::black_box;
use std::io::Write;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use toolcell_sdk::{Output, progress, tool};
use wasip2::http::types::{Fields, Method, OutgoingRequest};

/// Counts its calls in a global, which a fresh instance forgets.
#[tool(read_only)]
fn remember() -> u32 {
    static CALLS: AtomicU32 = AtomicU32::new(0);
    CALLS.fetch_add(1, Ordering::Relaxed) + 1
}

/// Counts the bytes that are not zero in memory that it never wrote, and then writes them.
#[tool(read_only)]
fn scavenge(bytes: usize) -> usize {
    let mut block = Vec::<u8>::with_capacity(bytes);
    let start = block.as_mut_ptr();
    // SAFETY: the block holds this many bytes, and WebAssembly gives every byte of memory a value.
    let found = (0..bytes).filter(|at| unsafe { start.add(*at).read_volatile() } == 0xAB).count();
    block.resize(bytes, 0xAB);
    black_box(block);
    found
}

/// Never ends.
#[tool]
fn spin() {
    progress(0.0, None, Some("started"));
    loop {
        black_box(());
    }
}

/// Waits.
#[tool(read_only)]
fn sleep(millis: u64) {
    progress(0.0, None, Some("started"));
    std::thread::sleep(Duration::from_millis(millis));
}

/// Takes so much memory, and waits with it.
#[tool(read_only)]
fn hold_memory(mib: usize, millis: u64) {
    let block = black_box(Vec::<u8>::with_capacity(mib << 20));
    sleep(millis);
    black_box(block);
}

/// Takes and fills memory without end.
#[tool(read_only)]
fn hoard_memory() {
    loop {
        black_box(vec![1_u8; 1 << 20].leak());
    }
}

/// Fills one large block again and again, with one instruction each time.
#[tool(read_only)]
fn fill_forever() {
    let mut block = vec![0_u8; 200 << 20];
    loop {
        black_box(&mut block).fill(1);
    }
}

/// Writes one byte to each page of one large block, again and again.
#[tool(read_only)]
fn touch_forever() {
    let mut block = Vec::<u8>::with_capacity(200 << 20);
    loop {
        for byte in black_box(block.spare_capacity_mut()).iter_mut().step_by(4096) {
            byte.write(1);
        }
    }
}

/// Takes handles without end.
#[tool(read_only)]
fn hoard_handles() {
    loop {
        std::mem::forget(wasip2::clocks::monotonic_clock::subscribe_duration(1));
    }
}

/// Has the host keep so many requests, each with so long a method.
#[tool(read_only)]
fn stuff_request(bytes: usize, times: u32) {
    let method = Method::Other("a".repeat(bytes));
    for _ in 0..times {
        let request = OutgoingRequest::new(Fields::new());
        let _ = request.set_method(&method);
        std::mem::forget(request);
    }
}

/// Adds headers without end.
#[tool(read_only)]
fn stuff_headers() -> String {
    let fields = Fields::new();
    while fields.append("x", &[b'a'; 1000]).is_ok() {}
    format!("{}", fields.entries().len())
}

/// Hands the host so many bytes in one call.
#[tool(read_only)]
fn hand_over(mib: usize) {
    progress(0.0, None, Some(&"a".repeat(mib << 20)));
}

/// Recurses without end.
#[tool(read_only)]
fn recurse() -> u32 {
    fn deeper(depth: u32) -> u32 {
        if black_box(true) { deeper(depth + 1).rotate_left(depth) } else { 0 }
    }
    deeper(0)
}

/// Panics.
#[tool]
fn panic(message: String) {
    panic!("{message}");
}

/// Exits as if all were well.
#[tool]
fn exit() {
    std::process::exit(0);
}

/// Prints so many blocks of 64 KiB to each stream.
#[tool(read_only)]
fn flood(blocks: u64) -> &'static str {
    let block = "\x1b[2J{\"flood\":1}\n".repeat(4096);
    for _ in 0..blocks {
        let _ = (std::io::stdout().write_all(block.as_bytes()), std::io::stderr().write_all(block.as_bytes()));
    }
    "done"
}

/// Asks for so many random bytes at once, so many times: work for the host that burns almost no fuel.
#[tool(read_only)]
fn random(bytes: u64, times: u64) -> Vec<u8> {
    let mut last = Vec::new();
    (0..times).for_each(|_| last = wasip2::random::random::get_random_bytes(bytes));
    last.into_iter().take(16).collect()
}

/// Reports progress so many times, as fast as it can.
#[tool(read_only)]
fn chatter(times: u32) {
    (0..times).for_each(|done| progress(done.into(), Some(times.into()), Some("working")));
}

/// Returns so many items of so many bytes.
#[tool(read_only)]
fn produce(items: usize, bytes: usize) -> Output {
    (0..items).fold(Output::new(), |output, _| output.text("a".repeat(bytes)))
}
