//! Makes a running guest pause, so that deadlines fire and other calls get their turn.
//!
//! Fuel is the only meter in a guest's code. The guest comes out for more after each few microseconds' worth, and
//! there, as after each host call, the clock says whether its slice is over.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use wasmtime::{CallHook, CallHookHandler, StoreHookState};

use super::{CellState, Invocation};

const SLICE: Duration = Duration::from_millis(1);
/// About 5 microseconds of usual code, and 20 milliseconds of a loop that touches a fresh page each time round.
pub(super) const FUEL_RATION: u64 = 50_000;
/// A page's first touch costs microseconds and almost no fuel, so a guest with more than this is sent to a worker.
const CALLERS_MEMORY: usize = 32 << 20;

pub(super) struct Pace {
    /// When this slice began. None while the cell waits for a call.
    slice: Option<Instant>,
    /// How many host calls the guest is inside.
    depth: u32,
    has_paused: bool,
    result: ResultTurn,
}

enum ResultTurn {
    Unneeded,
    After(usize, Arc<Semaphore>),
    Held { _turn: OwnedSemaphorePermit },
}

impl Pace {
    pub fn standing_by() -> Self {
        Self { slice: None, depth: 0, has_paused: false, result: ResultTurn::Unneeded }
    }

    pub fn running() -> Self {
        Self { slice: Some(Instant::now()), ..Self::standing_by() }
    }

    async fn pause(&mut self, call: &Invocation) {
        call.has_run.store(false, Ordering::Relaxed);
        tokio::task::yield_now().await;
        (self.slice, self.has_paused) = (Some(Instant::now()), true);
    }
}

impl CellState {
    /// Ends the slice now, which moves the call off its caller's thread.
    pub async fn pause(&mut self) {
        self.pace.pause(&self.invocation).await;
    }

    /// Makes the next call wait for one of these turns before its result is read, and keep it while the cell lives.
    /// The guest returns first from `allocations` calls that make room for the arguments.
    pub fn read_result_in_turn(&mut self, allocations: usize, turns: Arc<Semaphore>) {
        self.pace.result = ResultTurn::After(allocations, turns);
    }
}

/// Sees each crossing between guest and host.
pub(super) struct Pacer;

#[async_trait::async_trait]
impl CallHookHandler<CellState> for Pacer {
    async fn handle_call_event(&self, mut cell: StoreHookState<'_, CellState>, hook: CallHook) -> wasmtime::Result<()> {
        let CellState { pace, invocation, memory, .. } = cell.data_mut();
        let Some(began) = pace.slice else {
            wasmtime::ensure!(!matches!(hook, CallHook::CallingHost), "it uses the host while it is instantiated");
            return Ok(());
        };
        match hook {
            CallHook::CallingHost => pace.depth += 1,
            CallHook::ReturningFromHost => pace.depth = pace.depth.saturating_sub(1),
            CallHook::ReturningFromWasm if pace.depth == 0 => match &mut pace.result {
                ResultTurn::After(0, turns) => {
                    pace.result = ResultTurn::Held { _turn: turns.clone().acquire_owned().await? };
                }
                ResultTurn::After(allocations, _) => *allocations -= 1,
                _ => {}
            },
            _ => {}
        }
        if hook.exiting_host() {
            let is_too_large = !pace.has_paused && memory.held() > CALLERS_MEMORY;
            if is_too_large || began.elapsed() > SLICE {
                pace.pause(invocation).await;
            }
            invocation.has_run.store(true, Ordering::Relaxed);
        }
        Ok(())
    }
}

/// The work, without the pause that Wasmtime makes at each ration of fuel.
pub(super) fn in_slices<T>(call: &Invocation, mut work: Pin<&mut impl Future<Output = T>>) -> impl Future<Output = T> {
    poll_fn(move |task| {
        loop {
            let polled = work.as_mut().poll(task);
            // If the guest waits for something else, the next poll finds that it has not run.
            if polled.is_ready() || !call.has_run.swap(false, Ordering::Relaxed) {
                return polled;
            }
        }
    })
}
