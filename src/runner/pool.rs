//! Keeps `-j` workers busy from one queue of batches, whatever side each belongs to.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use anyhow::{Result, anyhow};

use super::protocol::Request;
use super::side::Side;
use super::worker::Worker;
use crate::backend::vulkan::Listing;
use crate::corpus::{Corpus, Parcel};
use crate::run::{Failure, FailureKind, Outcome};

/// Results are handed over in bulk, since waking for each would cost more than handling it.
const DELIVERY_INTERVAL: Duration = Duration::from_millis(200);
/// A request ends after the pipeline that takes it past this many bytes.
const REQUEST_SIZE: usize = 4 << 20;
const MAX_REQUEST_LENGTH: usize = 256;

/// Pipelines for one worker, in order.
pub struct Batch {
    pub side: usize,
    pub pipelines: Vec<usize>,
}

pub struct Done {
    pub side: usize,
    pub pipeline: usize,
    pub outcome: Outcome,
    /// It crashed one worker and compiled in the next.
    pub is_flaky: bool,
    pub listings: Vec<Listing>,
}

pub struct Pool<'a> {
    pub corpus: &'a Corpus,
    pub sides: &'a [&'a Side],
    pub jobs: usize,
    pub with_listings: bool,
}

impl Pool<'_> {
    /// Compiles every batch, and calls `deliver` on this thread a few times a second.
    pub fn execute(&self, batches: &[Batch], mut deliver: impl FnMut(Vec<Done>)) -> Result<()> {
        let next = &AtomicUsize::new(0);
        let (results, arrived) = mpsc::channel();
        let (ending, ended) = mpsc::channel();
        thread::scope(|scope| {
            for _ in 0..self.jobs.min(batches.len()) {
                let (results, ending) = (results.clone(), ending.clone());
                let slot = move || {
                    while let Some(batch) = batches.get(next.fetch_add(1, Ordering::Relaxed)) {
                        if let Err(error) = self.compile(batch, &results) {
                            next.store(batches.len(), Ordering::Relaxed);
                            let _ = ending.send(error);
                        }
                    }
                };
                thread::Builder::new()
                    .spawn_scoped(scope, slot)
                    .map_err(|error| anyhow!("cannot start a thread: {error}; lower -j"))?;
            }
            drop(ending);
            let mut verdict = Ok(());
            loop {
                let event = ended.recv_timeout(DELIVERY_INTERVAL);
                deliver(arrived.try_iter().collect());
                match event {
                    Ok(error) => verdict = verdict.and(Err(error)),
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => return verdict,
                }
            }
        })
    }

    fn compile(&self, batch: &Batch, results: &Sender<Done>) -> Result<()> {
        let side = self.sides[batch.side];
        let finish = |pipeline, (outcome, listings), is_flaky| {
            let _ = results.send(Done {
                side: batch.side,
                pipeline,
                outcome,
                is_flaky,
                listings,
            });
        };
        let mut pending: VecDeque<usize> = batch.pipelines.iter().copied().collect();
        while !pending.is_empty() {
            let request = self.request(side, &mut pending, |pipeline, failure| {
                finish(pipeline, (Err(failure), Vec::new()), false)
            });
            if request.parcels.is_empty() {
                continue;
            }
            let mut worker = side.take_worker()?;
            if !worker.submit(&request) {
                worker = side.fresh_worker()?;
                worker.submit(&request);
            }
            let mut unanswered = VecDeque::from(request.parcels);
            let ending = loop {
                let Some(&pipeline) = pending.front().filter(|_| !unanswered.is_empty()) else {
                    break None;
                };
                match worker.next_result() {
                    Ok(result) => finish(pipeline, result, false),
                    Err(failure) => break Some(failure),
                }
                pending.pop_front();
                unanswered.pop_front();
            };
            let Some(failure) = ending else {
                release(side, worker);
                continue;
            };
            // Those before the culprit, whose results went with the worker, stay in the queue.
            let culprit = worker.lost_results().min(unanswered.len() - 1);
            if let Some((pipeline, parcel)) =
                pending.remove(culprit).zip(unanswered.remove(culprit))
            {
                let result = self.second_opinion(side, pipeline, parcel, &worker, failure)?;
                let is_flaky = result.0.is_ok();
                finish(pipeline, result, is_flaky);
            }
        }
        Ok(())
    }

    /// The parcels of the first few pending pipelines. Those that cannot be read, or whose device
    /// cannot be made, leave the queue.
    fn request(
        &self,
        side: &Side,
        pending: &mut VecDeque<usize>,
        hopeless: impl Fn(usize, Failure),
    ) -> Request {
        let (mut parcels, mut size) = (Vec::new(), 0);
        while let Some(&pipeline) = pending.get(parcels.len()).filter(|_| size < REQUEST_SIZE) {
            let known = side.device_failures().get(&self.device(pipeline)).cloned();
            match known.map_or_else(|| self.corpus.parcel(pipeline), Err) {
                Ok(parcel) => {
                    size += parcel.size().max(REQUEST_SIZE / MAX_REQUEST_LENGTH);
                    parcels.push(parcel);
                }
                Err(failure) => {
                    pending.remove(parcels.len());
                    hopeless(pipeline, failure);
                }
            }
        }
        Request {
            parcels,
            with_listings: self.with_listings,
        }
    }

    /// A crash may be the fault of an earlier pipeline or of someone's `kill`, so it counts only if
    /// it happens again in a new process. That also keeps a run independent of its order.
    fn second_opinion(
        &self,
        side: &Side,
        pipeline: usize,
        parcel: Parcel,
        ended: &Worker,
        mut failure: Failure,
    ) -> Result<(Outcome, Vec<Listing>)> {
        let mut concerns_device = ended.is_making_device;
        if failure.kind == FailureKind::Crashed {
            let mut worker = side.fresh_worker()?;
            worker.submit(&Request {
                parcels: vec![parcel],
                with_listings: self.with_listings,
            });
            match worker.next_result() {
                Ok(result) => {
                    release(side, worker);
                    return Ok(result);
                }
                Err(again) => (failure, concerns_device) = (again, worker.is_making_device),
            }
        }
        // A broken compiler often fails on the driver's own shaders, and would do so for each pipeline.
        if concerns_device {
            side.device_failures()
                .insert(self.device(pipeline), failure.clone());
        }
        Ok((Err(failure), Vec::new()))
    }

    fn device(&self, pipeline: usize) -> u64 {
        self.corpus
            .content(pipeline)
            .map_or(0, |content| content.device)
    }
}

fn release(side: &Side, mut worker: Worker) {
    if worker.is_fit() {
        side.keep_worker(worker);
    }
}
