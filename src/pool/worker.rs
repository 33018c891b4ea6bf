//! The coordinator's end of one worker process.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use bytesize::ByteSize;
use rustix::fs::{OFlags, fcntl_setfl};
use signal_hook::low_level::signal_name;

use super::Exposure;
use super::exposure::AskedVariables;
use super::frames::Symbols;
use crate::backend::log;
use crate::driver::Allocator;
use crate::driver::GlSetup;
use crate::model::{Failure, FailureKind, Limits};
use crate::process::{self, Cancel, ChildGroup, no_room};
use crate::worker::last_words;
use crate::worker::ledger::WorkerLedger;
use crate::worker::protocol::{self, Answer, Greeting, Job, Reply, Setup};

/// Loading a driver and making a device are not compiles, so `--timeout` does not cut them short.
const START_TIMEOUT: Duration = Duration::from_secs(120);
const DEVICE_TIMEOUT: Duration = Duration::from_secs(30);
/// How long a worker that has closed its socket gets to deliver its exit status.
const EXIT_GRACE: Duration = Duration::from_secs(5);
/// How often a wait checks whether it has been cancelled.
const WAKE_INTERVAL: Duration = Duration::from_millis(50);
/// A worker that holds more than this between pipelines is replaced.
const MAX_IDLE_MEMORY: u64 = 1 << 30;

/// A socket whose reads give up at a deadline, or on being cancelled.
struct TimedReader<'a> {
    socket: &'a mut BufReader<UnixStream>,
    deadline: Option<Instant>,
    cancel: &'a Cancel,
}

impl Read for TimedReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let result = self.socket.read(buffer);
            let is_silent =
                matches!(&result, Err(error) if error.kind() == io::ErrorKind::WouldBlock);
            let is_due = || {
                self.deadline
                    .is_some_and(|deadline| Instant::now() >= deadline)
            };
            if !is_silent || is_due() || self.cancel.is_set() {
                return result;
            }
        }
    }
}

pub struct Worker {
    process: ChildGroup,
    /// Dropped before the socket. A worker that finds its socket closed and its ledger still there
    /// concludes that the coordinator has died.
    ledger: WorkerLedger,
    socket: BufReader<UnixStream>,
    log: File,
    symbols: Arc<Symbols>,
    asked: Arc<AskedVariables>,
    /// What the driver has printed while it made devices, since this was last taken.
    pub device_output: String,
    limits: Limits,
    answered: u64,
    /// The libraries that it had loaded when it sent its greeting.
    first_libraries: BTreeSet<PathBuf>,
    exposure: Arc<Exposure>,
    /// The call of the pool that first gave it work.
    pub first_call: Option<u64>,
    /// How its OpenGL driver was set up, which cannot change later.
    pub gl: Option<GlSetup>,
    /// After a failure: whether the worker died making a device, before it reached the pipeline.
    pub is_making_device: bool,
    /// After a failure: whether a refused allocation caused it.
    pub lacked_memory: bool,
    /// After a failure: why the run cannot go on, if it cannot.
    pub fatal_error: Option<String>,
}

impl Worker {
    /// Starts `command` and waits until it has loaded its driver.
    pub(super) fn start(
        mut command: Command,
        allocator: Option<&Allocator>,
        setup: &Setup,
        limits: Limits,
        symbols: Arc<Symbols>,
        asked: Arc<AskedVariables>,
    ) -> Result<(Self, Greeting)> {
        let (socket, far_end) = UnixStream::pair()?;
        let log = tempfile::tempfile().with_context(|| no_room(&std::env::temp_dir()))?;
        let ledger =
            WorkerLedger::new_in(&setup.scratch).with_context(|| no_room(&setup.scratch))?;
        if let Some(allocator) = allocator {
            allocator.preload_in(&mut command);
        }
        command
            .arg(crate::worker::COMMAND)
            .stdin(OwnedFd::from(far_end));
        fcntl_setfl(&log, OFlags::APPEND)?;
        command.stderr(log.try_clone()?);
        if setup.logs_stdout {
            command.stdout(log.try_clone()?);
        } else {
            command.stdout(Stdio::null());
        }
        let process = ChildGroup::spawn(&mut command).with_context(|| {
            format!(
                "cannot start {} (check --wrapper)",
                command.get_program().display()
            )
        })?;
        // The command holds the far end open, which would hide the worker's death.
        drop(command);

        socket.set_read_timeout(Some(
            WAKE_INTERVAL.min(limits.time.unwrap_or(WAKE_INTERVAL)),
        ))?;
        socket.set_write_timeout(Some(START_TIMEOUT))?;
        let mut worker = Self {
            process,
            socket: BufReader::with_capacity(1 << 16, socket),
            log,
            symbols,
            asked,
            device_output: String::new(),
            limits,
            ledger,
            first_libraries: BTreeSet::new(),
            exposure: Arc::default(),
            lacked_memory: false,
            fatal_error: None,
            answered: 0,
            first_call: None,
            gl: setup.gl.clone(),
            is_making_device: false,
        };
        // A worker that is already gone is noticed by the read.
        let _ = protocol::send(worker.socket.get_ref(), &(setup, worker.ledger.path()));
        let cause = match worker.receive(Some(START_TIMEOUT), &Cancel::default()) {
            Ok(Reply::Started(Ok(mut greeting))) => {
                worker.first_libraries = greeting
                    .libraries
                    .iter()
                    .map(|library| library.path.clone())
                    .collect();
                if let Some(allocator) = allocator {
                    allocator.remove_from(&mut greeting.libraries, &mut greeting.environment);
                }
                Arc::make_mut(&mut worker.exposure).environment =
                    greeting.environment.clone().into();
                worker.exposure();
                return Ok((worker, greeting));
            }
            Ok(Reply::Started(Err(cause))) => cause,
            Ok(_) => "the worker is of another version".to_owned(),
            Err(Failure {
                kind: FailureKind::TimedOut,
                ..
            }) => format!("no answer in {} s", START_TIMEOUT.as_secs()),
            Err(failure) => failure.reason,
        };
        match last_words(&worker.log) {
            Some(words) => bail!("{cause}. It said:\n{words}"),
            None => bail!("{cause}"),
        }
    }

    /// Whether the worker took the jobs. One that died while idle does not.
    pub fn submit(&mut self, jobs: &[Job]) -> bool {
        protocol::send(self.socket.get_ref(), &jobs).is_ok()
    }

    /// The next job's result, or how the worker ended over it. Cancelling ends the worker too.
    pub fn next_result(&mut self, cancel: &Cancel) -> Result<Answer, Failure> {
        loop {
            let limit = match self.limits.time {
                Some(time) if self.is_making_device => Some(time.max(DEVICE_TIMEOUT)),
                limit => limit,
            };
            let reply = self.receive(limit, cancel)?;
            self.is_making_device = matches!(reply, Reply::MakingDevice);
            match reply {
                Reply::Finished(answer) => {
                    self.answered += 1;
                    return Ok(answer);
                }
                Reply::CopyDied(status) => {
                    self.answered += 1;
                    let mut failure = self.cause_of_death(Some(ExitStatus::from_raw(status)));
                    failure.last_words = last_words(&self.log);
                    return Ok(failure.into());
                }
                Reply::MakingDevice => {}
                Reply::MadeDevice { libraries, output } => {
                    self.device_output += &output;
                    for library in libraries.difference(&self.first_libraries) {
                        Arc::make_mut(&mut self.exposure)
                            .reads
                            .libraries
                            .insert(library.clone());
                    }
                }
                _ => {
                    return Err(Failure::new(
                        FailureKind::Crashed,
                        "the worker answered out of turn",
                    ));
                }
            }
        }
    }

    /// After a failure: how many pipelines it had finished, but not yet answered for.
    pub fn lost_results(&self) -> usize {
        self.ledger.begun().saturating_sub(self.answered + 1) as usize
    }

    /// After a failure: whether it came over the worker's first pipeline.
    pub fn was_fresh(&self) -> bool {
        self.ledger.begun() <= 1
    }

    /// Everything that the worker has read so far.
    pub fn exposure(&mut self) -> Arc<Exposure> {
        let known = self.exposure.reads.names.len();
        for name in self.ledger.names_after(known) {
            Arc::make_mut(&mut self.exposure).reads.names.push(name);
        }
        if self.exposure.reads.names.len() > known {
            self.asked.add_all(&self.exposure.reads);
        }
        self.exposure.clone()
    }

    /// After the last result of a list: whether the worker is small enough to be given another.
    pub fn is_reusable(&mut self, cancel: &Cancel) -> bool {
        // What earlier pipelines left behind must not push the next one over the limit.
        let most = match self.limits.memory {
            Some(limit) => MAX_IDLE_MEMORY.min(limit / 2),
            None => MAX_IDLE_MEMORY,
        };
        match self.receive(Some(START_TIMEOUT), cancel) {
            Ok(Reply::Idle { resident }) => resident <= most,
            _ => false,
        }
    }

    fn receive(&mut self, limit: Option<Duration>, cancel: &Cancel) -> Result<Reply, Failure> {
        let reader = TimedReader {
            socket: &mut self.socket,
            deadline: limit.map(|limit| Instant::now() + limit),
            cancel,
        };
        let mut failure = match protocol::receive(reader) {
            Ok(Reply::OverMemory) => {
                let limit = ByteSize(self.limits.memory.unwrap_or_default());
                Failure::new(
                    FailureKind::OutOfMemory,
                    format!("passed the memory limit of {limit}; --memory-limit raises it"),
                )
            }
            Ok(Reply::GaveUp(failure)) => {
                self.lacked_memory = failure.kind == FailureKind::OutOfMemory;
                failure
            }
            Ok(Reply::Fatal(cause)) => {
                self.fatal_error = Some(cause.clone());
                Failure::new(FailureKind::NotTried, cause)
            }
            Ok(reply) => return Ok(reply),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                let seconds = limit.unwrap_or_default().as_secs_f64();
                Failure::new(
                    FailureKind::TimedOut,
                    format!("no result within the limit of {seconds} s; --timeout raises it"),
                )
            }
            Err(_) => {
                let status = self.process.finish(EXIT_GRACE).ok();
                self.cause_of_death(status)
            }
        };
        let _ = self.process.finish(Duration::ZERO);
        failure.last_words = last_words(&self.log);
        Err(failure)
    }

    /// After a failure: everything that the driver printed for the pipeline.
    pub fn output(&self) -> String {
        log::text(&self.log, 0)
    }

    fn cause_of_death(&mut self, status: Option<ExitStatus>) -> Failure {
        let crash = self.ledger.take_crash();
        self.lacked_memory = crash.errno == libc::ENOMEM;
        // A wrapper may hide the signal.
        let signal = status
            .and_then(process::signal_of)
            .or(signal_name(crash.signal));
        let reason = match (signal, status.and_then(|status| status.code())) {
            (Some(signal), _) => format!("the worker was killed by {signal}"),
            (None, Some(code)) => format!("the worker exited with status {code}"),
            (None, None) => "the worker vanished".to_owned(),
        };
        Failure {
            signal: signal.map(str::to_owned),
            frames: self.symbols.describe(&crash.frames),
            ..Failure::new(FailureKind::Crashed, reason)
        }
    }
}
