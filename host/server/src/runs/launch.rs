//! A run as a task of its own, and its events as the response. The run outlives a client that leaves: stopping it
//! in the middle of a call would leave the call's effect unknown.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use axum::response::sse::{self, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures::StreamExt;
use futures::channel::mpsc;
use http::StatusCode;
use tokio::sync::{Semaphore, oneshot};
use tokio_util::sync::CancellationToken;
use toolcell_agent::nodes::TOOLS;
use toolcell_agent::{Decision, Delegation, Ending, Event, RunContext, Status, Thread, TokenUsage};

use super::{Configured, Refusal, Runs, locked};
use crate::Identity;

/// The runs that one token may have going.
const MOST_RUNS: usize = 256;
/// A client that falls this many events behind loses its stream, and can read the thread instead.
const BACKLOG: usize = 16_384;

/// Who sent a request.
#[derive(Clone)]
pub(crate) struct Client {
    pub identity: Arc<Identity>,
    /// Cancelled when their token leaves the config.
    revoked: CancellationToken,
    places: Arc<Semaphore>,
}

impl Client {
    pub fn new(identity: Arc<Identity>, revoked: CancellationToken) -> Self {
        Self { identity, revoked, places: Arc::new(Semaphore::new(MOST_RUNS)) }
    }
}

pub(super) enum Job {
    Ask { thread: Option<String>, prompt: String },
    Resume { thread: String, decision: Option<(String, Decision)>, is_owner: bool },
}

/// The events on their way to a client.
struct Outbox(Mutex<mpsc::Sender<Event>>);

impl Outbox {
    fn send(&self, event: Event) {
        let mut sender = locked(&self.0);
        if sender.try_send(event).is_err() {
            sender.close_channel();
        }
    }
}

impl Runs {
    pub(super) async fn launch(self: Arc<Self>, client: Client, job: Job) -> Result<Response, Refusal> {
        let (sender, events) = mpsc::channel(BACKLOG);
        let (accept, accepted) = oneshot::channel();
        self.server.running.clone().spawn(async move {
            let (outbox, mut accept) = (Arc::new(Outbox(Mutex::new(sender))), Some(accept));
            let mut answer = |result| accept.take().map(|accept| accept.send(result));
            // Sent only now that the thread is free, so that a client can answer a pause at once.
            match self.run(client, job, outbox.clone(), || drop(answer(Ok(())))).await {
                Ok(ending) if ending.status == Status::Waiting => {
                    outbox.send(Event::Pause { questions: ending.questions.clone() });
                    outbox.send(Event::End(ending));
                }
                Ok(ending) => outbox.send(Event::End(ending)),
                Err(refusal) => drop(answer(Err(refusal))),
            }
        });
        accepted.await.map_err(|_| Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, "the run could not start"))??;

        let events = events.map(|event| {
            let data = serde_json::json!(event);
            Ok::<_, !>(sse::Event::default().event(data["type"].as_str().unwrap_or_default()).data(data.to_string()))
        });
        Ok(Sse::new(events).keep_alive(KeepAlive::default()).into_response())
    }

    /// Calls `accepted` once nothing can refuse the job any more.
    async fn run(
        &self,
        client: Client,
        job: Job,
        outbox: Arc<Outbox>,
        accepted: impl FnOnce(),
    ) -> Result<Ending, Refusal> {
        let (configured, store, name) = (self.configured()?, self.store().await?, &client.identity.name);
        let too_many =
            |_| Refusal::new(StatusCode::TOO_MANY_REQUESTS, format!("this token has {MOST_RUNS} runs going"));
        let _place = client.places.try_acquire().map_err(too_many)?;
        self.server.loaded().await;
        let mut thread = match &job {
            Job::Ask { thread: None, .. } => Thread::create(store, None, Some(name)).await?,
            Job::Ask { thread: Some(thread), .. } | Job::Resume { thread, .. } => Thread::open(store, thread).await?,
        };
        let ending = self.run_on(&mut thread, &configured, &client, job, outbox, accepted).await;
        // The client's next request may come at once, and to another replica.
        if let Err(error) = thread.close().await {
            tracing::warn!("a thread stays busy until its lease lapses: {error}");
        }
        ending
    }

    async fn run_on(
        &self,
        thread: &mut Thread,
        configured: &Configured,
        client: &Client,
        job: Job,
        outbox: Arc<Outbox>,
        accepted: impl FnOnce(),
    ) -> Result<Ending, Refusal> {
        let (store, name) = (self.store().await?, &client.identity.name);
        let caller = client.identity.caller(&self.server.host.catalog());
        if matches!(job, Job::Resume { .. }) && !self.may_go_on(&store.info(thread.id()).await?, thread.state()) {
            let reason = "the token that began this run is gone, or has another toolset or context now";
            return Err(Refusal::new(StatusCode::CONFLICT, reason));
        }

        // An approver decides on a call. The conversation stays its owner's.
        let is_owner = !matches!(job, Job::Resume { is_owner: false, .. });
        // Workers need no server, so a shutdown leaves their runs going.
        let mut closing = self.server.closing.clone();
        if let Some(workers) = self.server.workers.clone() {
            let leave = std::mem::take(&mut closing);
            thread.delegate(Delegation { workers, system: configured.system.clone(), leave });
        }
        let stop = Arc::new(Stop {
            cancel: client.revoked.child_token(),
            closing,
            in_tools: AtomicBool::new(thread.state().run.next == TOOLS),
        });
        let (server, told) = (self.server.clone(), stop.clone());
        let mut context = RunContext::new(server.host.clone(), configured.model.clone()).on_event(move |event| {
            match &event {
                Event::Node { next, .. } => told.entering(next),
                Event::ToolResult { outcome, .. } => server.record(outcome),
                Event::Pause { .. } | Event::End(_) => return,
                _ => {}
            }
            if is_owner {
                outbox.send(event);
            }
        });
        context.cancel = stop.cancel.clone();
        let _listed = Listed::new(self, thread.id(), context.cancel.clone());

        let mut runner = configured.agent.on(thread, &context);
        match job {
            Job::Ask { prompt, .. } => runner.begin(prompt, caller).await?,
            Job::Resume { decision, .. } => {
                if let Some((call, decision)) = decision {
                    runner.decide(Some(&call), decision, Some(name)).await?;
                }
                runner.reopen();
            }
        }
        accepted();
        let ending = tokio::select! {
            ending = runner.finish() => ending,
            never = stop.at_shutdown() => never,
        };
        Ok(if is_owner {
            ending
        } else {
            Ending { answer: None, error: None, turns: 0, usage: TokenUsage::default(), ..ending }
        })
    }
}

/// Cancels a run once the server is shutting down and none of the run's calls is running.
struct Stop {
    cancel: CancellationToken,
    closing: CancellationToken,
    in_tools: AtomicBool,
}

impl Stop {
    fn entering(&self, node: &str) {
        self.in_tools.store(node == TOOLS, Ordering::Relaxed);
        if self.closing.is_cancelled() {
            self.cancel.cancel();
        }
    }

    /// Never ends. Poll it in the run's own task.
    async fn at_shutdown<T>(&self) -> T {
        self.closing.cancelled().await;
        if !self.in_tools.load(Ordering::Relaxed) {
            self.cancel.cancel();
        }
        std::future::pending().await
    }
}

/// A run's place among those that are going.
struct Listed<'a> {
    runs: &'a Runs,
    thread: String,
    cancel: Arc<CancellationToken>,
}

impl<'a> Listed<'a> {
    fn new(runs: &'a Runs, thread: &str, cancel: CancellationToken) -> Self {
        let cancel = Arc::new(cancel);
        locked(&runs.running).insert(thread.to_owned(), cancel.clone());
        Self { runs, thread: thread.to_owned(), cancel }
    }
}

impl Drop for Listed<'_> {
    fn drop(&mut self) {
        // Workers free a thread before its front end knows, so a later run may be listed in this one's place.
        let mut running = locked(&self.runs.running);
        if running.get(&self.thread).is_some_and(|listed| Arc::ptr_eq(listed, &self.cancel)) {
            running.remove(&self.thread);
        }
    }
}
