//! Wasmtime's settings.

use wasmtime::{Config, Enabled, Engine, PoolingAllocationConfig, WasmBacktraceDetails};

/// The most that one component may declare. Interpreters use about half of each.
pub(super) const MEMORIES: u32 = 8;
pub(super) const TABLES: u32 = 16;
pub(super) const CORE_INSTANCES: u32 = 256;
pub(super) const TABLE_ELEMENTS: usize = 200_000;
/// Cells beyond the running calls, in which plugins describe themselves while they load.
pub(crate) const LOADING_CELLS: u32 = 8;

/// How guest memory is laid out. Compiled code works with only one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) enum Layout {
    /// Each memory has 4 GiB of address space from a pool, and needs no bounds checks.
    Pooled,
    /// For where address space is short: each memory is mapped when needed, and moves as it grows.
    Compact,
    /// As `Compact`, for a component that has streams or tasks. Their bookkeeping would slow every other's calls.
    Concurrent,
}

impl Layout {
    /// Settings that compile for this layout, and reserve nothing.
    pub fn config(self) -> Config {
        let mut config = Config::new();
        config
            .consume_fuel(true)
            .concurrency_support(self == Self::Concurrent)
            // WASI 0.2 cannot use it, and the rewriting of fills and copies knows only 32 bits.
            .wasm_memory64(false)
            .max_wasm_stack(1 << 20)
            .async_stack_size(2 << 20)
            .wasm_backtrace_details(WasmBacktraceDetails::Disable)
            .generate_address_map(false)
            // Registering it makes loading and dropping code slow, and only native debuggers read it.
            .native_unwind_info(cfg!(windows));
        if self != Self::Pooled {
            config.memory_reservation(0).memory_reservation_for_growth(8 << 20).memory_guard_size(64 << 10);
        }
        config
    }
}

/// The fastest engine that this machine can hold, with room for so many calls at once.
pub(super) fn for_running(calls: u16) -> wasmtime::Result<(Engine, Layout)> {
    let cells = u32::from(calls) + LOADING_CELLS + super::standby::PLACES;
    match Engine::new(Layout::Pooled.config().allocation_strategy(pool(cells))) {
        Ok(engine) => Ok((engine, Layout::Pooled)),
        Err(error) => {
            tracing::debug!("no address space for a pool of instances, so each is mapped on demand: {error:#}");
            Ok((Engine::new(&Layout::Compact.config())?, Layout::Compact))
        }
    }
}

/// Sized so that it cannot run out, whatever the components: an empty pool would fail innocent calls.
fn pool(cells: u32) -> PoolingAllocationConfig {
    // Rewriting the pages that a call touched beats unmapping them, but without the scan all must be rewritten.
    // A place keeps them for good, so this is not much more than a Python call touches.
    let keep_resident = if PoolingAllocationConfig::is_pagemap_scan_available() { 1536 << 10 } else { 64 << 10 };
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(cells)
        .total_stacks(cells)
        .total_memories(cells * MEMORIES)
        .total_tables(cells * TABLES)
        .total_core_instances(cells * CORE_INSTANCES)
        .max_memories_per_component(MEMORIES)
        .max_memories_per_module(MEMORIES)
        .max_tables_per_component(TABLES)
        .max_tables_per_module(TABLES)
        .max_core_instances_per_component(CORE_INSTANCES)
        .max_component_instance_size(8 << 20)
        .max_core_instance_size(4 << 20)
        .table_elements(TABLE_ELEMENTS)
        .pagemap_scan(Enabled::Auto)
        .linear_memory_keep_resident(keep_resident)
        .table_keep_resident(keep_resident)
        .max_unused_warm_slots(64);
    pool
}
