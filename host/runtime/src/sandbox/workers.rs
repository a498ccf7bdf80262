//! The threads on which slow calls run, so that they never hold up the caller's.

use std::future::poll_fn;
use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};
use std::time::Instant;

use tokio::runtime::{Builder, Handle, Runtime};
use tokio::sync::Semaphore;
use tokio::task::JoinError;
use tokio_util::sync::PollSemaphore;
use tokio_util::task::AbortOnDropHandle;

use crate::{ErrorKind, Failure, platform};

const SPARE_THREADS: usize = 4;
/// For files, stores and name look-ups. Unbounded, each burst would start more.
const BLOCKING_THREADS: usize = 32;

pub(crate) struct Workers {
    handle: Handle,
    runtime: Option<Runtime>,
}

impl Workers {
    pub fn start() -> io::Result<Self> {
        // More threads than one plugin has turns, so that others find one free and the system shares out the cores.
        // A poll here can be a whole time slice, so look for timers, sockets and new calls after each.
        let runtime = Builder::new_multi_thread()
            .thread_name("toolcell-worker")
            .worker_threads(platform::cores() + SPARE_THREADS)
            .max_blocking_threads(BLOCKING_THREADS + 2 * platform::cores())
            .event_interval(1)
            .global_queue_interval(1)
            .enable_all()
            .build()?;
        Ok(Self { handle: runtime.handle().clone(), runtime: Some(runtime) })
    }

    /// Starts the work on the caller's thread, where most calls end within microseconds, and moves it to a worker
    /// at its first pause. There it takes one of the turns for each slice. Dropping the future stops the work.
    pub async fn run<T: Send + 'static>(
        &self,
        turns: &Arc<Semaphore>,
        work: impl Future<Output = T> + Send + 'static,
    ) -> Result<T, Failure> {
        let mut work = Box::pin(work);
        let first = {
            let _timers_and_sockets = self.handle.enter();
            work.as_mut().poll(&mut Context::from_waker(Waker::noop()))
        };
        match first {
            Poll::Ready(done) => Ok(done),
            Poll::Pending => {
                let mut turns = PollSemaphore::new(turns.clone());
                let in_turns = poll_fn(move |task| {
                    let _turn = ready!(turns.poll_acquire(task));
                    work.as_mut().poll(task)
                });
                self.spawn(in_turns).await.map_err(lost)
            }
        }
    }

    /// Runs work that cannot pause on a thread of its own.
    pub async fn blocking<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Result<T, Failure> {
        AbortOnDropHandle::new(self.handle.spawn_blocking(work)).await.map_err(lost)
    }

    pub fn spawn<T: Send + 'static>(&self, work: impl Future<Output = T> + Send + 'static) -> AbortOnDropHandle<T> {
        AbortOnDropHandle::new(self.handle.spawn(work))
    }

    /// Starts work that nobody waits for.
    pub fn detach(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.handle.spawn(work);
    }

    /// The work's result, unless the deadline comes first. Any executor can poll it.
    pub async fn until<T>(&self, deadline: Instant, work: impl Future<Output = T>) -> Option<T> {
        // Tokio polls before it looks at the time. Each guest would get one more slice, and make the others later.
        let mut work = pin!(work);
        let while_in_time = poll_fn(|task| match Instant::now() < deadline {
            true => work.as_mut().poll(task).map(Some),
            false => Poll::Ready(None),
        });
        let timed = {
            let _timers = self.handle.enter();
            tokio::time::timeout_at(deadline.into(), while_in_time)
        };
        timed.await.ok()?
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        // The usual drop waits for the threads, which async code may not do.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

fn lost(error: JoinError) -> Failure {
    tracing::error!("a call was lost inside the host: {error}");
    Failure::new(ErrorKind::Interrupted, "The host failed while it handled this call.")
}
