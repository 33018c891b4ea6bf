//! One thread's share of a call of the pool: it has workers compile batches, and decides which job
//! is to blame when a worker dies.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::mpsc::Sender;
use std::{mem, slice};

use anyhow::Result;

use super::worker::Worker;
use super::{Batch, Done, Job, Pool, Workers};
use crate::model::{Failure, FailureKind};
use crate::process::locked;
use crate::worker::protocol::Answer;

/// A message to a worker ends after the job that takes it past this many bytes.
const MESSAGE_SIZE: usize = 4 << 20;
const MAX_JOBS_IN_MESSAGE: usize = 256;

#[derive(PartialEq, Eq, Hash)]
pub(super) struct DeviceOfSide {
    side: usize,
    device: u64,
}

impl DeviceOfSide {
    fn of(side: usize, job: &Job) -> Self {
        Self {
            side,
            device: job.device,
        }
    }
}

/// One call of [`Pool::run`], as one of its threads sees it.
pub(super) struct Call<'a> {
    pub pool: &'a Pool<'a>,
    pub id: u64,
    pub results: Sender<Done>,
    /// The devices that could not be made, each with the failure of the worker that tried.
    pub broken_devices: &'a Mutex<HashMap<DeviceOfSide, Failure>>,
}

impl Call<'_> {
    pub fn compile(&self, batch: Batch) -> Result<()> {
        let Batch { side, mut jobs } = batch;
        let cancel = self.pool.cancel;
        while !cancel.is_set() {
            self.fail_jobs_of_broken_devices(side, &mut jobs);
            if jobs.is_empty() {
                break;
            }
            let message = &jobs[..message_length(self.pool.sides[side], &jobs)];
            let mut worker = self.submit(side, message)?;
            let mut answered = 0;
            let mut death = None;
            for job in message {
                match worker.next_result(cancel) {
                    Ok(answer) => self.report(answered_by(&mut worker, side, job, answer)),
                    Err(failure) => {
                        death = Some(failure);
                        break;
                    }
                }
                answered += 1;
            }
            match death {
                None => self.release(side, worker),
                Some(_) if cancel.is_set() => break,
                Some(failure) => {
                    // The worker may have died with unsent results. Their jobs come before the
                    // culprit, and stay in the queue.
                    let culprit = (answered + worker.lost_results()).min(message.len() - 1);
                    self.handle_death(side, &jobs.remove(culprit), worker, failure)?;
                }
            }
            jobs.drain(..answered);
        }
        Ok(())
    }

    /// Reports the jobs whose device could not be made, and removes them from `jobs`.
    fn fail_jobs_of_broken_devices(&self, side: usize, jobs: &mut Vec<Job>) {
        let broken_devices = locked(self.broken_devices);
        jobs.retain(|job| {
            let Some(failure) = broken_devices.get(&DeviceOfSide::of(side, job)) else {
                return true;
            };
            self.report(done(side, job, failure.clone().into()));
            false
        });
    }

    /// Gives `jobs` to an idle worker if one suits, or else to a new one, and returns that worker.
    fn submit(&self, side: usize, jobs: &[Job]) -> Result<Worker> {
        let suits = |worker: &Worker| {
            let is_of_this_call = worker.first_call.is_none_or(|call| call == self.id);
            is_of_this_call || !self.pool.in_new_workers
        };
        let mut worker = self.pool.sides[side].take(&jobs[0], suits)?;
        worker.first_call.get_or_insert(self.id);
        if worker.submit(jobs) {
            Ok(worker)
        } else {
            self.submit_to_new_worker(side, jobs)
        }
    }

    fn submit_to_new_worker(&self, side: usize, jobs: &[Job]) -> Result<Worker> {
        let mut worker = self.pool.sides[side].take(&jobs[0], |_| false)?;
        worker.first_call = Some(self.id);
        // If this worker is dead too, the wait for its first result says how it died.
        worker.submit(jobs);
        Ok(worker)
    }

    /// Reports `job`, over which `worker` has died.
    ///
    /// A crash or a lack of memory may be the fault of an earlier pipeline or of someone's `kill`, so
    /// it counts only if it happens in a new process. That also keeps a run independent of its order.
    fn handle_death(&self, side: usize, job: &Job, worker: Worker, failure: Failure) -> Result<()> {
        let workers = self.pool.sides[side];
        workers.check_machine(&worker)?;
        let needs_retry = match failure.kind {
            FailureKind::TimedOut => false,
            FailureKind::OutOfMemory => worker.lacked_memory || !worker.was_fresh(),
            _ => true,
        };
        if !needs_retry {
            self.report_death(side, job, worker, failure);
            return Ok(());
        }

        let had_crashed = failure.kind == FailureKind::Crashed && !worker.lacked_memory;
        drop(worker);
        let mut worker = self.submit_to_new_worker(side, slice::from_ref(job))?;
        match worker.next_result(self.pool.cancel) {
            Ok(answer) => {
                let mut result = answered_by(&mut worker, side, job, answer);
                result.is_flaky = had_crashed && result.outcome.is_ok();
                self.report(result);
                self.release(side, worker);
            }
            Err(_) if self.pool.cancel.is_set() => {}
            Err(failure) => {
                workers.check_machine(&worker)?;
                self.report_death(side, job, worker, failure);
            }
        }
        Ok(())
    }

    fn report_death(&self, side: usize, job: &Job, mut worker: Worker, mut failure: Failure) {
        let workers = self.pool.sides[side];
        workers.assign_blame(&worker, &mut failure);
        let will_recur = workers.will_recur(&worker, &failure);
        // A broken compiler often fails on the driver's own shaders, and would do so for each pipeline.
        if worker.is_making_device {
            locked(self.broken_devices).insert(DeviceOfSide::of(side, job), failure.clone());
        }
        let mut result = done(side, job, failure.into());
        result.device_output = mem::take(&mut worker.device_output);
        if job.extras.output {
            result.output = worker.output();
        }
        // What the worker read belongs in the run, even if its result is not kept.
        let exposure = worker.exposure();
        result.exposure = will_recur.then_some(exposure);
        self.report(result);
    }

    fn report(&self, result: Done) {
        // The receiver outlives every thread of the call.
        let _ = self.results.send(result);
    }

    /// Keeps `worker` for later jobs, unless it has grown too large.
    fn release(&self, side: usize, mut worker: Worker) {
        if worker.is_reusable(self.pool.cancel) {
            self.pool.sides[side].put_back(worker, self.pool.size);
        }
    }
}

/// A result without an exposure, so that the cache will not keep it.
fn done(side: usize, job: &Job, answer: Answer) -> Done {
    Done {
        side,
        id: job.id,
        outcome: answer.outcome,
        is_flaky: false,
        listings: answer.listings,
        output: answer.output,
        device_output: String::new(),
        false_hit: answer.false_hit,
        exposure: None,
    }
}

/// The result of a job that `worker` survived. The cache may keep it, unless the input was damaged.
fn answered_by(worker: &mut Worker, side: usize, job: &Job, answer: Answer) -> Done {
    let mut result = done(side, job, answer);
    result.device_output = mem::take(&mut worker.device_output);
    let is_damaged =
        matches!(&result.outcome, Err(failure) if failure.kind == FailureKind::Damaged);
    if !is_damaged {
        result.exposure = Some(worker.exposure());
    }
    result
}

/// How many of the first jobs go into one message.
fn message_length(workers: &Workers, jobs: &[Job]) -> usize {
    let suits_one_worker = |job: &&Job| {
        workers.is_for_framebuffer_fetch(job) == workers.is_for_framebuffer_fetch(&jobs[0])
    };
    let mut length = 0;
    let mut size = 0;
    for job in jobs
        .iter()
        .take(MAX_JOBS_IN_MESSAGE)
        .take_while(suits_one_worker)
    {
        length += 1;
        size += job.unit.size();
        if size >= MESSAGE_SIZE {
            break;
        }
    }
    length
}
