//! Counts a cell's memories and tables against its own limit, its plugin's and the host's.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use wasmtime::ResourceLimiter;

use super::{Invocation, engine};
use crate::{ErrorKind, Failure};

/// Memory that several cells share.
pub(crate) struct MemoryBudget {
    left: AtomicU64,
}

impl MemoryBudget {
    pub fn new(bytes: u64) -> Self {
        Self { left: AtomicU64::new(bytes) }
    }

    fn take(&self, bytes: u64) -> bool {
        self.left.try_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(bytes)).is_ok()
    }

    fn give_back(&self, bytes: u64) {
        self.left.fetch_add(bytes, Ordering::Relaxed);
    }
}

pub(super) struct MemoryMeter {
    invocation: Arc<Invocation>,
    host: Arc<MemoryBudget>,
    held: u64,
}

impl MemoryMeter {
    pub fn new(invocation: Arc<Invocation>, host: Arc<MemoryBudget>) -> Self {
        Self { invocation, host, held: 0 }
    }

    /// Counts memory that the host holds for the guest.
    pub fn charge(&mut self, bytes: usize) -> wasmtime::Result<()> {
        self.grow(0, bytes, None, 1).map(drop)
    }

    /// Undoes a `charge`.
    pub fn release(&mut self, bytes: usize) {
        self.held -= bytes as u64;
        self.invocation.memory.give_back(bytes as u64);
        self.host.give_back(bytes as u64);
    }

    pub fn held(&self) -> usize {
        self.held as usize
    }

    /// A refusal traps rather than fails the growth, so that the call ends with its true cause.
    fn grow(
        &mut self,
        current: usize,
        desired: usize,
        own_maximum: Option<usize>,
        unit: usize,
    ) -> wasmtime::Result<bool> {
        let bytes = (desired.saturating_sub(current) as u64).saturating_mul(unit as u64);
        let limit = self.invocation.limits().memory;
        if self.held.saturating_add(bytes) > limit.0 {
            let message = format!("The tool needed more than its {limit} of memory.");
            return Err(Failure::new(ErrorKind::OutOfMemory, message).into());
        }
        if own_maximum.is_some_and(|maximum| desired > maximum) {
            return Ok(false);
        }
        let plugin = &self.invocation.memory;
        let full = |whose: &str| {
            Failure::new(
                ErrorKind::Overloaded,
                format!("{whose} running calls hold all the memory allowed. Try again later."),
            )
        };
        if !plugin.take(bytes) {
            return Err(full("The plugin's").into());
        }
        if !self.host.take(bytes) {
            plugin.give_back(bytes);
            return Err(full("The host's").into());
        }
        self.held += bytes;
        self.invocation.peak_memory.fetch_max(self.held, Ordering::Relaxed);
        Ok(true)
    }
}

impl Drop for MemoryMeter {
    fn drop(&mut self) {
        self.release(self.held());
    }
}

impl ResourceLimiter for MemoryMeter {
    fn memory_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> wasmtime::Result<bool> {
        self.grow(current, desired, maximum, 1)
    }

    fn table_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> wasmtime::Result<bool> {
        // The pool's cap, for every layout: one instruction can fill a table, and cannot pause.
        let maximum = maximum.unwrap_or(usize::MAX).min(engine::TABLE_ELEMENTS);
        self.grow(current, desired, Some(maximum), size_of::<usize>())
    }

    fn memory_grow_failed(&mut self, error: wasmtime::Error) -> wasmtime::Result<()> {
        Err(error.context(Failure::new(ErrorKind::OutOfMemory, "The tool needed more memory than it could get.")))
    }

    // The pool has these caps too, but the compact layout has no pool.
    fn instances(&self) -> usize {
        engine::CORE_INSTANCES as usize
    }

    fn tables(&self) -> usize {
        engine::TABLES as usize
    }

    fn memories(&self) -> usize {
        engine::MEMORIES as usize
    }
}
