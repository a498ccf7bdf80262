//! Runs a cleared call: the result cache, a place to run, the attempts, and the check of what came back.

use std::panic::AssertUnwindSafe;
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use futures::FutureExt;
use serde_json::Value;
use tokio::sync::SemaphorePermit;
use tracing::Instrument;

use super::audit::Entry;
use super::cache::{self, Key, Writing};
use super::{Cleared, Fence, output};
use crate::host::Shared;
use crate::native::NativeFunction;
use crate::plugin::{Plugin, Reply, Stop};
use crate::sandbox::Invocation;
use crate::tool::Handler;
use crate::{Effect, ErrorKind, Failure, Outcome, Output, Tool, Usage};

/// The longest wait before the first retry. It doubles for each one after.
const BACKOFF: Duration = Duration::from_millis(200);

impl Cleared {
    /// Runs the call. Dropping the future stops the tool.
    pub async fn run(self) -> Outcome {
        let super::Checked { tool, call, .. } = &self.checked;
        let span = tracing::debug_span!("run", tool = tool.name(), plugin = tool.plugin_name(), id = call.id);
        let mut running = Running::new(self);
        let result = running.result().instrument(span).await;
        running.finish(result)
    }

    /// For a native tool that the embedder must run itself, such as one in another language, in place of `run`.
    /// It then has no deadline or limits.
    pub fn begin(self) -> Running {
        Running::new(self)
    }
}

/// A call from its start to its audit line, which it gets even if it is dropped.
pub struct Running {
    cleared: Cleared,
    job: Job,
    cached: bool,
    finished: bool,
}

/// What a call takes along to a worker.
#[derive(Clone)]
struct Job {
    shared: Arc<Shared>,
    tool: Arc<Tool>,
    call: Arc<Invocation>,
    fence: Option<Fence>,
    started: Instant,
}

impl Running {
    fn new(cleared: Cleared) -> Self {
        let super::Checked { shared, fence, tool, call: sent, .. } = &cleared.checked;
        let mut call = Invocation::new(tool.grants.clone(), tool.spec().effect, tool.lane.memory.clone());
        call.id = sent.id.clone().map_or_else(OnceLock::new, OnceLock::from);
        call.context = Some(sent.caller.context.clone());
        call.state = sent.state.clone();
        call.progress = sent.progress.clone();
        call.http = sent.http.clone();
        let job = Job {
            shared: shared.clone(),
            tool: tool.clone(),
            call: Arc::new(call),
            fence: fence.clone(),
            started: Instant::now(),
        };
        Self { cleared, job, cached: false, finished: false }
    }

    async fn result(&mut self) -> Result<Output, Failure> {
        let (checked, shared) = (&self.cleared.checked, &self.job.shared);
        let key = match cache::lifetime(&checked.tool) {
            Some(lifetime) => Box::pin(Key::of(checked, &self.job.call, lifetime)).await,
            None => None,
        };
        if let Some(key) = &key
            && let Some(output) = Box::pin(shared.results().get(key)).await
        {
            self.cached = true;
            return Ok(output);
        }
        let output = match &self.job.tool.handler {
            Handler::Native(function) => Box::pin(self.job.run_native(function, checked.arguments.clone())).await?,
            Handler::Plugin(plugin) => {
                let (job, plugin) = (self.job.clone(), plugin.clone());
                let arguments = serde_json::to_string(&checked.arguments).expect("a JSON value can be written");
                let work = async move { job.run_plugin(&plugin, &arguments).await };
                shared.workers().run(&self.job.tool.lane.running, work.in_current_span()).await??
            }
        };
        if let Some(key) = key {
            Box::pin(shared.results().keep(key, &output)).await;
        }
        Ok(output)
    }

    /// Ends the call with this result.
    pub fn finish(mut self, result: Result<Output, Failure>) -> Outcome {
        self.record(result)
    }

    fn record(&mut self, result: Result<Output, Failure>) -> Outcome {
        self.finished = true;
        let Job { tool, call, started, .. } = &self.job;
        let usage = Usage {
            fuel: call.fuel.used(),
            memory: call.peak_memory.load(Ordering::Relaxed),
            micros: started.elapsed().as_micros().try_into().unwrap_or(u64::MAX),
        };
        let outcome =
            Outcome { plugin: tool.plugin().cloned(), usage: Some(usage), ..Outcome::new(tool.name(), result) };
        let Cleared { checked, ruling } = &self.cleared;
        tracing::debug!(
            tool = tool.name(),
            error = outcome.error_kind().map(tracing::field::display),
            ?usage,
            "finished"
        );
        if let Some(audit) = &checked.catalog.audit {
            let entry =
                Entry { id: call.id.get().map(String::as_str), cached: self.cached, ..Entry::of(checked, *ruling) };
            audit.write(&Entry { denials: call.denials(), ..entry }, &outcome);
        }
        outcome
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if !self.finished {
            self.record(Err(Failure::new(ErrorKind::Cancelled, "The caller gave up.")));
        }
    }
}

impl Job {
    async fn run_plugin(&self, plugin: &Plugin, arguments: &str) -> Result<Output, Failure> {
        let code = plugin.code().await?;
        let (_places, deadline) = self.admit().await?;
        let _writing = (self.call.effect != Effect::ReadOnly).then(|| Writing::begin(&self.tool.lane));
        let _announced = match &self.tool.grants.generations {
            Some(shared) if self.call.effect != Effect::ReadOnly => {
                Some(Box::pin(cache::announce_write(&**shared, &self.tool, deadline)).await?)
            }
            _ => None,
        };
        let mut retries = 0;
        let result = loop {
            self.pass_fence()?;
            match code.call(self.shared.sandbox(), &self.call, &self.tool.spec().name, arguments, deadline).await {
                Ok(reply) => break self.accept(reply).await.map_err(Stop::CutShort),
                Err(Stop::Transient(_)) if let Some(pause) = self.pause_before_retry(retries, deadline) => {
                    tracing::debug!(retries, ?pause, "retrying");
                    Box::pin(tokio::time::sleep(pause)).await;
                    self.call.asked_wait.store(0, Ordering::Relaxed);
                    retries += 1;
                }
                Err(stop) => break Err(stop),
            }
        };
        result.map_err(|stop| self.explain(stop))
    }

    /// Runs on the caller's own task, whose runtime the function may depend on.
    async fn run_native(&self, function: &NativeFunction, arguments: Value) -> Result<Output, Failure> {
        let (_places, deadline) = self.admit().await?;
        self.pass_fence()?;
        let work = AssertUnwindSafe(async { function(arguments).await }).catch_unwind();
        let result = match self.shared.workers().until(deadline, work).await {
            None => Err(Failure::timeout(self.call.limits())),
            Some(Err(_)) => Err(Failure::new(ErrorKind::Trap, "The tool crashed.")),
            Some(Ok(returned)) => {
                let output = returned?;
                self.check(output::size(&output, crate::weight::as_text), move || Ok(output)).await
            }
        };
        result.map_err(|failure| self.explain(Stop::CutShort(failure)))
    }

    /// The deadline starts once there is a place, so that a long wait cannot leave a call cut off half done.
    async fn admit(&self) -> Result<([SemaphorePermit<'_>; 2], Instant), Failure> {
        let (workers, timeout) = (self.shared.workers(), self.call.limits().timeout);
        let patience = Instant::now() + timeout;
        // The plugin's own gate comes first, so that its queue takes no room in the host's.
        let places =
            [self.tool.lane.gate.enter(workers, patience).await?, self.shared.gate.enter(workers, patience).await?];
        Ok((places, Instant::now() + timeout))
    }

    fn pass_fence(&self) -> Result<(), Failure> {
        self.fence.as_ref().map_or(Ok(()), |fence| fence(&self.tool))
    }

    fn pause_before_retry(&self, retries: u8, deadline: Instant) -> Option<Duration> {
        let pause = BACKOFF.mul_f64(f64::from(1 << retries.min(6)) * (0.25 + 0.75 * fastrand::f64()));
        let pause = pause.max(self.asked_wait());
        let allowed = self.call.effect != Effect::Mutating && retries < self.call.limits().retries;
        let in_time = pause < deadline.saturating_duration_since(Instant::now());
        // A denial would only come again.
        (allowed && in_time && self.call.denials().is_empty()).then_some(pause)
    }

    fn asked_wait(&self) -> Duration {
        Duration::from_millis(self.call.asked_wait.load(Ordering::Relaxed))
    }

    async fn accept(&self, reply: Reply) -> Result<Output, Failure> {
        let limits = *self.call.limits();
        let output = self.check(reply.size(), move || reply.parse(&limits)).await?;
        let granted = output.update.as_ref().map_or(Ok(()), |update| self.call.check_update(update));
        granted.map(|()| output).map_err(|denial| Failure::new(ErrorKind::Denied, denial))
    }

    async fn check(
        &self,
        size: usize,
        parse: impl FnOnce() -> Result<Output, Failure> + Send + 'static,
    ) -> Result<Output, Failure> {
        if size > self.call.limits().output.bytes() {
            return Err(Failure::output_too_large(self.call.limits()));
        }
        if output::is_cheap(&self.tool.declared, size) {
            return output::check(&self.tool.declared, parse()?);
        }
        let declared = self.tool.declared.clone();
        self.shared.compute(&self.tool.lane, move || output::check(&declared, parse()?)).await?
    }

    fn explain(&self, stop: Stop) -> Failure {
        let (mut failure, cut_short) = match stop {
            Stop::Reported(failure) | Stop::Transient(failure) => (failure, false),
            Stop::CutShort(failure) => (failure, true),
        };
        if let seconds @ 1.. = self.asked_wait().as_secs() {
            failure.append(&format!("A server asked for a wait of {seconds} s."));
        }
        for denial in self.call.denials() {
            failure.append(&denial.sentence());
            if failure.kind == ErrorKind::Failed {
                failure.kind = ErrorKind::Denied;
            }
        }
        // An idempotent tool knows a repeat by its call id, and a model's repeat has a new one.
        if cut_short && self.call.effect != Effect::ReadOnly {
            failure.append("The call may have taken effect, so check before repeating it.");
        }
        failure
    }
}
