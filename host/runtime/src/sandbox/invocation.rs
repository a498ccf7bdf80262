//! One call as the sandbox sees it. Its budgets span all of the call's attempts.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use serde_json::{Map, Value};

use super::denials::Denials;
use super::{Denial, Grants, MemoryBudget};
use crate::{Effect, HttpStandIn, Limits, ProgressSink};

pub(crate) struct Invocation {
    pub grants: Arc<Grants>,
    pub effect: Effect,
    pub id: OnceLock<String>,
    pub context: Option<Arc<Map<String, Value>>>,
    pub state: Option<Arc<Map<String, Value>>>,
    pub progress: Option<ProgressSink>,
    pub http: Option<HttpStandIn>,
    /// What the plugin's running calls share.
    pub(super) memory: Arc<MemoryBudget>,
    pub fuel: Meter,
    pub peak_memory: AtomicU64,
    /// Whether the guest has run, and not chosen to pause, since it was last polled.
    pub(super) has_run: AtomicBool,
    pub(super) disk: Meter,
    pub(super) network: Meter,
    pub(super) requests: Meter,
    /// The longest `Retry-After` that this attempt has met, in milliseconds.
    pub asked_wait: AtomicU64,
    denials: Denials,
}

/// How much of something a call has used.
#[derive(Default)]
pub(crate) struct Meter(AtomicU64);

impl Meter {
    /// Adds to the count if that keeps it within the limit.
    pub fn spend(&self, amount: u64, limit: u64) -> bool {
        let within = |used: u64| used.checked_add(amount).filter(|total| *total <= limit);
        self.0.try_update(Ordering::Relaxed, Ordering::Relaxed, within).is_ok()
    }

    pub fn used(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}

impl Invocation {
    pub fn new(grants: Arc<Grants>, effect: Effect, memory: Arc<MemoryBudget>) -> Self {
        Self {
            grants,
            effect,
            id: OnceLock::new(),
            context: None,
            state: None,
            progress: None,
            http: None,
            memory,
            fuel: Meter::default(),
            peak_memory: AtomicU64::new(0),
            has_run: AtomicBool::new(false),
            disk: Meter::default(),
            network: Meter::default(),
            requests: Meter::default(),
            asked_wait: AtomicU64::new(0),
            denials: Denials::default(),
        }
    }

    pub fn id(&self) -> &str {
        self.id.get_or_init(|| uuid::Uuid::new_v4().to_string())
    }

    pub fn limits(&self) -> &Limits {
        &self.grants.limits
    }

    pub(super) fn fuel_left(&self) -> u64 {
        self.limits().fuel.saturating_sub(self.fuel.used())
    }

    /// Notes a denial for the log, the audit and the call's error, and gives what to tell the guest.
    pub fn deny(&self, denial: Denial) -> String {
        let sentence = denial.sentence();
        self.denials.record(&self.grants.plugin, denial);
        sentence
    }

    pub fn denials(&self) -> Vec<Denial> {
        self.denials.all()
    }

    /// Holds a read-only tool to its word. `what` is what it would write.
    pub fn check_may_write(&self, what: &str) -> Result<(), String> {
        match self.effect {
            Effect::ReadOnly => Err(self.deny(Denial::new(format!("writing {what}, because the tool is read-only")))),
            _ => Ok(()),
        }
    }
}
