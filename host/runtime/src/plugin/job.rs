//! The work on a plugin that could take minutes and gigabytes, or crash, and the child process's side of it.

use std::io::{self, Read, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use wasmtime::Engine;

use super::incremental::Functions;
use super::pauses;
use super::shelf::Shelf;
use crate::sandbox::Layout;
use crate::{Size, platform, schemas};

/// The child's exit status when the plugin is at fault. Its reason is on stderr.
pub(super) const REFUSED: u8 = 65;
/// What all of a plugin's schemas may take, compiled. The largest manifest of usual ones takes half.
const SCHEMA_MEMORY: Size = Size::mib(512);
const WEIGH_EVERY: Duration = Duration::from_millis(5);

#[derive(Serialize, Deserialize)]
pub(super) enum Job {
    /// Turns a component into machine code.
    Compile { layout: Layout, shelf: Shelf },
    /// Compiles a list of [`schemas::Written`], only to show that the host can do so without harm.
    TrySchemas,
}

/// The first line that the child reads. The job's input follows it.
#[derive(Serialize, Deserialize)]
pub(super) struct Order {
    pub job: Job,
    pub memory: u64,
    pub timeout: Duration,
}

impl Job {
    /// Its output, or why the plugin is refused.
    pub fn run(&self, input: &[u8]) -> Result<Vec<u8>, String> {
        match self {
            Self::Compile { layout, shelf } => compile(*layout, shelf, input),
            Self::TrySchemas => {
                let written: Vec<schemas::Written> = serde_json::from_slice(input).map_err(|it| it.to_string())?;
                // All are held together, as the host would hold them.
                let compiled: Result<Vec<_>, _> = written.iter().map(schemas::Written::compile).collect();
                compiled.map(|_| Vec::new())
            }
        }
    }
}

fn compile(layout: Layout, shelf: &Shelf, wasm: &[u8]) -> Result<Vec<u8>, String> {
    let functions = Functions::of(wasm, shelf).map(Arc::new);
    let wasm = pauses::added_to(wasm).map_err(|error| format!("{error:#}"))?;
    let compile = |layout: Layout| {
        let mut config = layout.config();
        if let Some(functions) = &functions {
            config.enable_incremental_compilation(functions.clone())?;
        }
        Engine::new(&config)?.precompile_component(&wasm)
    };
    // The usual layout refuses a component that has streams.
    let either = || compile(layout).or_else(|_| compile(Layout::Concurrent));
    let compiled = catch_unwind(AssertUnwindSafe(either)).map_err(|_| "it made the compiler panic".to_owned())?;
    let code = compiled.map_err(|error| format!("{error:#}"))?;
    functions.inspect(|functions| functions.keep());
    Ok(code)
}

/// The child's side of [`Compiler::Command`](crate::Compiler::Command): does one job, from stdin to stdout.
/// Exit with the status that it returns.
pub fn compile_for_parent() -> u8 {
    let work = || -> io::Result<Result<(), String>> {
        let (mut header, mut input) = (String::new(), Vec::new());
        io::stdin().read_line(&mut header)?;
        let Order { job, memory, timeout } = serde_json::from_str(&header)?;
        // The parent's deadline comes first. This one is for when the parent has died.
        let cpu = timeout.saturating_add(Duration::from_secs(1)).saturating_mul(platform::cores() as u32);
        platform::confine_this_process(memory, cpu)?;
        io::stdin().read_to_end(&mut input)?;
        if matches!(job, Job::TrySchemas) {
            std::thread::Builder::new().spawn(refuse_heavy_schemas)?;
        }
        match job.run(&input) {
            Ok(output) => io::stdout().write_all(&output).and_then(|()| io::stdout().flush()).map(Ok),
            Err(reason) => Ok(Err(reason)),
        }
    };
    match work() {
        Ok(Ok(())) => 0,
        Ok(Err(reason)) => say(&reason, REFUSED),
        Err(error) => say(&error.to_string(), 1),
    }
}

/// The system's own limit would not do: it counts what an allocator has only reserved, which can be a gigabyte.
fn refuse_heavy_schemas() {
    while memory_stats::memory_stats().is_none_or(|used| used.physical_mem <= SCHEMA_MEMORY.bytes()) {
        std::thread::sleep(WEIGH_EVERY);
    }
    let reason = format!("its schemas take more than {SCHEMA_MEMORY} of memory when they are compiled");
    std::process::exit(say(&reason, REFUSED).into());
}

fn say(reason: &str, status: u8) -> u8 {
    let _ = writeln!(io::stderr(), "{reason}");
    status
}
