//! Turns whatever stopped a guest into a failure that a model can read.

use wasmtime::Trap;
use wasmtime::component::ResourceTableError;
use wasmtime_wasi::I32Exit;

use super::cell::{HANDLES, TASKS};
use crate::text::shortened;
use crate::{ErrorKind, Failure, Limits};

pub(super) fn explain(error: &wasmtime::Error, stderr: &str, limits: &Limits) -> Failure {
    if let Some(failure) = error.downcast_ref::<Failure>() {
        return failure.clone();
    }
    // Wasmtime has no public type for its limits on handles and on copying.
    let cause = error.root_cause().to_string();
    if matches!(error.downcast_ref(), Some(ResourceTableError::Full)) || cause.contains("handle limit exceeded") {
        return Failure::new(
            ErrorKind::OutOfMemory,
            format!("The tool held more than its {HANDLES} handles, or its {TASKS} tasks and streams."),
        );
    }
    if cause.contains("fuel allocated for hostcalls") {
        return Failure::output_too_large(limits);
    }
    let what = match (error.downcast_ref::<Trap>(), error.downcast_ref::<I32Exit>()) {
        (Some(Trap::OutOfFuel), _) => {
            let message =
                format!("The tool was stopped after using its {} units of fuel. Ask it for less work.", limits.fuel);
            return Failure::new(ErrorKind::OutOfFuel, message);
        }
        (Some(Trap::StackOverflow), _) => "recursed too deeply".to_owned(),
        // Compilers keep a second stack in the guest's memory, and that one mostly ends first.
        (Some(Trap::MemoryOutOfBounds), _) => "reached outside its memory, as deep recursion makes it do".to_owned(),
        (Some(Trap::UnreachableCodeReached), _) => "crashed".to_owned(),
        (_, Some(I32Exit(status))) => format!("exited with status {status} instead of returning"),
        _ => format!("crashed ({})", shortened(&cause, 300)),
    };
    let said: Vec<&str> = stderr.lines().filter(|line| !line.is_empty() && !line.contains("RUST_BACKTRACE")).collect();
    let message =
        if said.is_empty() { format!("The tool {what}.") } else { format!("The tool {what}: {}", said.join("\n")) };
    Failure::new(ErrorKind::Trap, message)
}

impl Failure {
    pub(crate) fn output_too_large(limits: &Limits) -> Self {
        Self::new(
            ErrorKind::OutputTooLarge,
            format!("The tool's output is over the limit of {}. Ask for less.", limits.output),
        )
    }

    pub(crate) fn timeout(limits: &Limits) -> Self {
        let limit = humantime::format_duration(limits.timeout);
        Self::new(ErrorKind::Timeout, format!("The tool was stopped at its time limit of {limit}."))
    }
}
