//! The coordinator's end of one worker process.

use std::fs::File;
use std::io::{self, BufReader};
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use bytesize::ByteSize;
use rustix::fs::{OFlags, fcntl_setfl};
use tempfile::NamedTempFile;

use super::Limits;
use super::protocol::{self, Greeting, Reply, Request, Setup};
use crate::backend::vulkan::Listing;
use crate::process::{self, ChildGroup};
use crate::run::{Failure, FailureKind, Outcome};

/// The hidden command that makes the binary a worker.
pub const WORKER_COMMAND: &str = "worker";

/// Loading a driver and making a device are not compiles, so a short `--timeout` spares them.
const START_TIMEOUT: Duration = Duration::from_secs(120);
const DEVICE_TIMEOUT: Duration = Duration::from_secs(30);
/// How long a worker that has closed its socket gets to deliver its exit status.
const EXIT_GRACE: Duration = Duration::from_secs(5);
const LAST_WORDS_LINES: usize = 12;

pub struct Worker {
    process: ChildGroup,
    socket: BufReader<UnixStream>,
    log: Option<File>,
    limits: Limits,
    /// Holds the number of pipelines that the worker has begun.
    begun: NamedTempFile,
    answered: u64,
    is_unused: bool,
    /// After a failure: whether the pipeline was never reached.
    pub is_making_device: bool,
}

/// The end of a log, after its first line: Mesa names a fault first, and then dumps the shader.
pub(super) fn last_words(log: &File) -> Option<String> {
    let end = process::tail(log, LAST_WORDS_LINES)?;
    let mut start = [0; 300];
    let length = log.read_at(&mut start, 0).ok()?;
    let start = String::from_utf8_lossy(&start[..length]);
    let first = start.trim_start().lines().next()?.trim_end();
    Some(if end.trim_start().starts_with(first) {
        end
    } else {
        format!("{first}\n...\n{end}")
    })
}

impl Worker {
    /// Starts `command` and waits until it has loaded its driver.
    pub fn start(mut command: Command, setup: &Setup, limits: Limits) -> Result<(Self, Greeting)> {
        let (socket, far_end) = UnixStream::pair()?;
        let log = setup
            .has_log
            .then(tempfile::tempfile)
            .transpose()
            .context("cannot make a temporary file; check TMPDIR")?;
        let begun = NamedTempFile::new_in(&setup.scratch)
            .context("cannot make a temporary file; check TMPDIR")?;
        command.arg(WORKER_COMMAND).stdin(OwnedFd::from(far_end));
        match &log {
            Some(log) => {
                fcntl_setfl(log, OFlags::APPEND)?;
                command.stdout(Stdio::null()).stderr(log.try_clone()?)
            }
            None => command.stdout(io::stderr()),
        };
        let process = ChildGroup::spawn(&mut command).with_context(|| {
            format!(
                "cannot start {} (check --wrapper)",
                command.get_program().display()
            )
        })?;
        // The command holds the far end open, which would hide the worker's death.
        drop(command);

        socket.set_read_timeout(Some(START_TIMEOUT))?;
        let mut worker = Self {
            process,
            socket: BufReader::with_capacity(1 << 16, socket),
            log,
            limits,
            begun,
            answered: 0,
            is_unused: true,
            is_making_device: false,
        };
        // A worker that is already gone is noticed by the read.
        let _ = protocol::send(worker.socket.get_ref(), &(setup, worker.begun.path()));
        let cause = match worker.receive() {
            Ok(Reply::Started(Ok(greeting))) => {
                worker.socket.get_ref().set_read_timeout(limits.time)?;
                worker
                    .socket
                    .get_ref()
                    .set_write_timeout(Some(START_TIMEOUT))?;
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
        match worker.log.as_ref().and_then(last_words) {
            Some(words) => bail!("{cause}. It said:\n{words}"),
            None => bail!("{cause}"),
        }
    }

    pub fn is_unused(&self) -> bool {
        self.is_unused
    }

    /// Whether the worker took the request. One that died while idle does not.
    pub fn submit(&mut self, request: &Request) -> bool {
        self.is_unused = false;
        protocol::send(self.socket.get_ref(), request).is_ok()
    }

    /// The next pipeline's result, or how the worker ended over it.
    pub fn next_result(&mut self) -> Result<(Outcome, Vec<Listing>), Failure> {
        loop {
            let reply = self.receive()?;
            self.is_making_device = matches!(reply, Reply::MakingDevice);
            match reply {
                Reply::Finished(outcome, listings) => {
                    self.answered += 1;
                    return Ok((outcome, listings));
                }
                Reply::MakingDevice | Reply::MadeDevice => {
                    drop(self.socket.get_ref().set_read_timeout(self.time_limit()))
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
        let mut begun = [0; 8];
        let _ = self.begun.as_file().read_exact_at(&mut begun, 0);
        u64::from_le_bytes(begun).saturating_sub(self.answered + 1) as usize
    }

    fn time_limit(&self) -> Option<Duration> {
        let limit = self.limits.time?;
        Some(if self.is_making_device {
            limit.max(DEVICE_TIMEOUT)
        } else {
            limit
        })
    }

    /// After a request's last result: whether the worker is small enough to be given another.
    pub fn is_fit(&mut self) -> bool {
        matches!(self.receive(), Ok(Reply::Idle { resident }) if resident <= self.limits.idle_memory())
    }

    fn receive(&mut self) -> Result<Reply, Failure> {
        let mut failure = match protocol::receive(&mut self.socket) {
            Ok(Reply::OverMemory) => {
                let limit = ByteSize(self.limits.memory.unwrap_or_default());
                Failure::new(
                    FailureKind::OutOfMemory,
                    format!("passed the memory limit of {limit}; --memory-limit raises it"),
                )
            }
            Ok(reply) => return Ok(reply),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                let seconds = self.time_limit().unwrap_or_default().as_secs_f64();
                Failure::new(
                    FailureKind::TimedOut,
                    format!("no result within the limit of {seconds} s; --timeout raises it"),
                )
            }
            Err(_) => self.cause_of_death(),
        };
        let _ = self.process.finish(Duration::ZERO);
        if self.is_making_device {
            failure.reason.insert_str(0, "while the device was made, ");
        }
        failure.last_words = self.log.as_ref().and_then(last_words);
        Err(failure)
    }

    fn cause_of_death(&mut self) -> Failure {
        let status = self.process.finish(EXIT_GRACE).ok();
        let signal = status.and_then(process::signal_of);
        let reason = match (signal, status.and_then(|status| status.code())) {
            (Some(signal), _) => format!("the worker was killed by {signal}"),
            (None, Some(code)) => format!("the worker exited with status {code}"),
            (None, None) => "the worker vanished".to_owned(),
        };
        Failure {
            signal: signal.map(str::to_owned),
            ..Failure::new(FailureKind::Crashed, reason)
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn words(text: &str) -> Option<String> {
        let mut log = tempfile::tempfile().unwrap();
        log.write_all(text.as_bytes()).unwrap();
        last_words(&log)
    }

    #[test]
    fn a_long_dump_keeps_the_line_that_names_the_fault() {
        let dump = format!("\nNIR validation failed\n{}end\n", "ssa\n".repeat(5000));
        let expected = format!(
            "NIR validation failed\n...\n{}end",
            "ssa\n".repeat(LAST_WORDS_LINES - 1)
        );
        assert_eq!(words(&dump), Some(expected));
        assert_eq!(words("one\n\ntwo\n").as_deref(), Some("one\ntwo"));
        assert_eq!(words("\n"), None);
    }
}
