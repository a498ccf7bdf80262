//! A cell: the store in which one instance lives for one call.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Instant;

use wasmtime::component::ResourceTable;
use wasmtime::{Engine, Store};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use super::capabilities::{self, FileUse, Outbound, ProgressMeter};
use super::console::Console;
use super::memory::MemoryMeter;
use super::pace::{self, FUEL_RATION, Pace, Pacer};
use super::{Grants, Invocation, MemoryBudget, Sandbox, fault};
use crate::{Effect, ErrorKind, Failure, Limits, Size};

/// Handles to host resources, such as streams and requests, that a guest may hold at once.
pub(super) const HANDLES: usize = 2048;
/// The tasks and streams of a guest that has them. Each task can take a stack that no budget counts.
pub(super) const TASKS: usize = 64;
/// What a guest may hand over in one host call, when its output limit is lower.
const HOST_CALL: Size = Size::mib(16);
const RANDOM_BYTES: u64 = 1 << 20;
/// For making an instance in advance, which cannot pause.
const VACANT_FUEL: u64 = 5_000_000;

/// Dropping it stops the guest and frees all that it held.
pub(crate) struct Cell {
    pub store: Store<CellState>,
    /// What the store had when its use was last counted.
    fuel: u64,
}

/// What host functions see of a cell.
pub(crate) struct CellState {
    pub(super) invocation: Arc<Invocation>,
    pub(super) table: ResourceTable,
    /// Made on first use: most small tools never touch WASI.
    wasi: Option<Box<Wasi>>,
    pub(super) files: FileUse,
    pub(super) http: Outbound,
    pub(super) progress: ProgressMeter,
    pub(super) memory: MemoryMeter,
    pub(super) pace: Pace,
}

struct Wasi {
    context: WasiCtx,
    stdout: Console,
    stderr: Console,
}

/// Stands for the call in a cell that has none. It is granted nothing, and no host function ever sees it.
#[derive(Clone)]
pub(super) struct Vacancy(Arc<Invocation>);

impl Vacancy {
    /// The vacant cells share so much memory.
    pub fn new(memory: u64) -> Self {
        let grants = Grants::none("", Limits::default());
        Self(Arc::new(Invocation::new(Arc::new(grants), Effect::ReadOnly, Arc::new(MemoryBudget::new(memory)))))
    }

    fn state(&self) -> CellState {
        CellState::new(&self.0, Arc::new(MemoryBudget::new(u64::MAX)), Pace::standing_by())
    }
}

impl CellState {
    fn new(invocation: &Arc<Invocation>, host_memory: Arc<MemoryBudget>, pace: Pace) -> Self {
        let mut table = ResourceTable::new();
        table.set_max_capacity(HANDLES);
        Self {
            invocation: invocation.clone(),
            table,
            wasi: None,
            files: FileUse::default(),
            http: Outbound::new(invocation.clone()),
            progress: ProgressMeter::default(),
            memory: MemoryMeter::new(invocation.clone(), host_memory),
            pace,
        }
    }

    fn of_call(sandbox: &Sandbox, call: &Arc<Invocation>) -> Self {
        Self::new(call, sandbox.memory.clone(), Pace::running())
    }

    /// Counts memory that the host holds for the guest.
    pub fn charge(&mut self, bytes: usize) -> wasmtime::Result<()> {
        self.memory.charge(bytes)
    }
}

impl Cell {
    pub fn new(sandbox: &Sandbox, engine: &Engine, call: &Arc<Invocation>) -> Self {
        let mut cell = Self::with(engine, CellState::of_call(sandbox, call));
        cell.begin(0);
        cell
    }

    /// A cell that has no call yet. Its guest traps if it turns to the host.
    pub(super) fn vacant(engine: &Engine, vacancy: &Vacancy) -> Self {
        let mut cell = Self::with(engine, vacancy.state());
        cell.store.set_fuel(VACANT_FUEL).expect("the engine counts fuel");
        cell.fuel = VACANT_FUEL;
        cell
    }

    fn with(engine: &Engine, state: CellState) -> Self {
        let mut store = Store::new(engine, state);
        store.limiter(|state| &mut state.memory);
        store.call_hook_async(Pacer);
        store.set_max_component_handles(2 * HANDLES);
        if let Some(tasks) = store.concurrent_resource_table() {
            tasks.set_max_capacity(TASKS);
        }
        Self { store, fuel: 0 }
    }

    /// Gives a vacant cell to a call, which pays for the fuel and memory that its instance has taken.
    pub fn occupy(&mut self, sandbox: &Sandbox, call: &Arc<Invocation>) -> wasmtime::Result<()> {
        let vacant = std::mem::replace(self.store.data_mut(), CellState::of_call(sandbox, call));
        self.begin(self.fuel - self.store.get_fuel()?);
        self.store.data_mut().charge(vacant.memory.held())
    }

    fn begin(&mut self, fuel_used: u64) {
        let call = &self.store.data().invocation;
        let output = call.limits().output;
        self.fuel = call.fuel_left();
        self.store.set_fuel(self.fuel.saturating_sub(fuel_used)).expect("the engine counts fuel");
        self.store.fuel_async_yield_interval(Some(FUEL_RATION)).expect("the engine counts fuel");
        // The margin is for a result's framing, so that the output check is what refuses one just over the limit.
        self.store.set_hostcall_fuel(output.max(HOST_CALL).bytes().saturating_add(1 << 20));
    }

    /// Ends the call's part in this cell, and lets go of all that the host held for it.
    pub(super) fn vacate(&mut self, vacancy: &Vacancy) {
        self.account();
        *self.store.data_mut() = vacancy.state();
    }

    /// Runs work on a cell's store. None means that the deadline came first.
    pub fn run<T>(
        sandbox: &Sandbox,
        call: &Invocation,
        deadline: Instant,
        work: Pin<&mut impl Future<Output = T>>,
    ) -> impl Future<Output = Option<T>> {
        sandbox.workers.until(deadline, pace::in_slices(call, work))
    }

    /// What the guest returned, or why it did not.
    pub fn settle<T>(&self, ended: Option<wasmtime::Result<T>>) -> Result<T, Failure> {
        let ended = ended.ok_or_else(|| Failure::timeout(self.store.data().invocation.limits()))?;
        ended.map_err(|error| self.explain(&error))
    }

    /// The cause is for the model, and the backtrace for the log.
    fn explain(&self, error: &wasmtime::Error) -> Failure {
        let state = self.store.data();
        let stderr = state.wasi.as_ref().map(|wasi| wasi.stderr.text()).unwrap_or_default();
        let failure = fault::explain(error, &stderr, state.invocation.limits());
        if failure.kind == ErrorKind::Trap {
            let trace = crate::text::shortened(&format!("{error:#}"), 4096).into_owned();
            tracing::warn!("`{}` crashed: {}", state.invocation.grants.plugin, crate::printable(&trace));
        }
        failure
    }

    /// Looks at a failure for denials that the host could not see happen, and passes on what the guest printed.
    pub fn review(&self, failure: &mut Failure) {
        let state = self.store.data();
        state.files.explain_missing(&state.invocation, failure);
        if let Some(text) = state.wasi.as_ref().map(|wasi| wasi.stderr.text()).filter(|text| !text.is_empty()) {
            tracing::info!("`{}` failed, and its stderr ends:\n{text}", state.invocation.grants.plugin);
        }
    }

    fn account(&mut self) {
        let (CellState { invocation, wasi, .. }, left) = (self.store.data(), self.store.get_fuel().unwrap_or(0));
        invocation.fuel.spend(std::mem::replace(&mut self.fuel, left) - left, u64::MAX);
        if let Some(Wasi { stdout, stderr, .. }) = wasi.as_deref() {
            tracing::debug!(
                plugin = invocation.grants.plugin,
                stdout = stdout.text(),
                stderr = stderr.text(),
                "printed"
            );
        }
    }
}

impl Drop for Cell {
    fn drop(&mut self) {
        self.account();
    }
}

impl WasiView for CellState {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        let wasi = self.wasi.get_or_insert_with(|| {
            let (stdout, stderr) = (Console::default(), Console::default());
            let mut builder = WasiCtx::builder();
            builder.stdout(stdout.clone()).stderr(stderr.clone()).max_random_size(RANDOM_BYTES);
            capabilities::prepare(&mut builder, &self.invocation);
            Box::new(Wasi { context: builder.build(), stdout, stderr })
        });
        WasiCtxView { ctx: &mut wasi.context, table: &mut self.table }
    }
}
