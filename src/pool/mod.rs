//! Keeps `-j` worker processes busy from one queue of batches, whatever side each belongs to.

mod call;
mod exposure;
mod frames;
mod start_failure;
#[cfg(test)]
mod tests;
mod worker;
mod workers;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use anyhow::{Result, anyhow};

use call::Call;
pub use exposure::{Exposure, Reads};
pub use start_failure::without_doctor_advice;

pub use workers::Workers;

use crate::backend::FalseHit;
use crate::model::{Listing, Outcome};
use crate::process::{Cancel, locked};
pub use crate::worker::protocol::Job;

/// Results are handed over in bulk, since waking for each would cost more than handling it.
const DELIVERY_INTERVAL: Duration = Duration::from_millis(200);

/// Jobs for one worker, in order.
pub struct Batch {
    /// An index into [`Pool::sides`].
    pub side: usize,
    pub jobs: Vec<Job>,
}

/// The result of one job.
pub struct Done {
    pub side: usize,
    /// The [`Job::id`] of the job.
    pub id: usize,
    pub outcome: Outcome,
    /// Whether the pipeline crashed one worker and compiled in the next.
    pub is_flaky: bool,
    pub listings: Vec<Listing>,
    /// What the driver printed while it compiled the pipeline.
    pub output: String,
    /// What the driver printed before that, while it made a device.
    pub device_output: String,
    pub false_hit: Option<FalseHit>,
    /// What the worker had read. It is `None` if the same input might end another way, and then
    /// the result must not be cached.
    pub exposure: Option<Arc<Exposure>>,
}

pub struct Pool<'a> {
    pub sides: &'a [&'a Workers],
    /// How many workers compile at once.
    pub size: usize,
    /// Whether to avoid the workers of earlier calls, whose drivers may remember a compile.
    pub in_new_workers: bool,
    /// Setting this ends the call and its busy workers. The pool sets it on an error.
    pub cancel: &'a Cancel,
}

/// The batches that no thread has taken yet.
struct BatchQueue<Batches> {
    /// The next few, up to one for each side, from which a thread may choose.
    ahead: Vec<Batch>,
    rest: Batches,
}

impl Pool<'_> {
    /// Compiles every batch, and calls `deliver` on this thread a few times a second.
    pub fn run(
        &self,
        batches: impl ExactSizeIterator<Item = Batch> + Send,
        mut deliver: impl FnMut(Vec<Done>),
    ) -> Result<()> {
        static CALLS: AtomicU64 = AtomicU64::new(0);
        let id = CALLS.fetch_add(1, Ordering::Relaxed);
        let threads = self.size.min(batches.len());
        let queue = &Mutex::new(BatchQueue {
            ahead: Vec::new(),
            rest: batches,
        });
        let broken_devices = &Mutex::default();
        let (results, arrived) = mpsc::channel();
        let (errors, failed) = mpsc::channel();
        thread::scope(|scope| {
            for _ in 0..threads {
                let call = Call {
                    pool: self,
                    id,
                    results: results.clone(),
                    broken_devices,
                };
                let errors_of_thread = errors.clone();
                let work = move || {
                    while let Some(batch) = self.next_batch(queue) {
                        if let Err(error) = call.compile(batch) {
                            let _ = errors_of_thread.send(error);
                            break;
                        }
                    }
                };
                if let Err(error) = thread::Builder::new().spawn_scoped(scope, work) {
                    let _ = errors.send(anyhow!("cannot start a thread: {error}; lower -j"));
                }
            }
            // The channel of errors now closes when the last thread ends.
            drop(errors);
            let mut result = Ok(());
            loop {
                let event = failed.recv_timeout(DELIVERY_INTERVAL);
                deliver(arrived.try_iter().collect());
                match event {
                    Ok(error) => {
                        self.cancel.set();
                        if result.is_ok() {
                            result = Err(error);
                        }
                    }
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => return result,
                }
            }
        })
    }

    /// Of the next few batches, one whose side has an idle worker goes first, since starting a
    /// worker and its device takes longer than most batches.
    fn next_batch(&self, queue: &Mutex<BatchQueue<impl Iterator<Item = Batch>>>) -> Option<Batch> {
        let BatchQueue { ahead, rest } = &mut *locked(queue);
        ahead.extend(rest.take(self.sides.len() - ahead.len()));
        if ahead.is_empty() || self.cancel.is_set() {
            return None;
        }
        let with_idle_worker = ahead
            .iter()
            .position(|batch| self.sides[batch.side].has_idle());
        Some(ahead.remove(with_idle_worker.unwrap_or(0)))
    }
}
