//! The life of a worker process, whose stdin is its socket to the coordinator.

pub mod alone;
pub mod breakpoints;
mod compiler;
mod copy;
mod crash;
mod last_words;
pub mod ledger;
pub mod protocol;
mod replies;
mod surroundings;
mod variables;
mod watchdog;

use std::io::{self, BufReader, ErrorKind, Read};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::{env, thread};

use anyhow::{Context, Result};
use rustix::process::{Resource, Rlimit, setrlimit};

use breakpoints::Breakpoints;
use compiler::Compiler;
pub use compiler::optimize;
pub use crash::OWN_FAULTS;
pub use last_words::last_words;
use protocol::{Answer, Job, Reply, Setup};
use replies::Replies;
pub use variables::name_hash;
use watchdog::{resident_memory, watch};

use crate::backend::Backend;
use crate::backend::log;
use crate::driver::Environment;
use crate::model::FailureKind;

/// The hidden command that makes the binary a worker.
pub const COMMAND: &str = "worker";

pub fn serve<Api: Backend>() -> Result<()> {
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    socket
        .local_addr()
        .context("only shaderstat itself starts a worker; see `shaderstat --help`")?;
    let mut requests = BufReader::new(socket.try_clone()?);
    let replies = Replies::new(socket.try_clone()?);
    let (setup, ledger): (Setup, PathBuf) = protocol::receive(&mut requests)?;
    ledger::open(&ledger)?;
    variables::catch_up();
    crash::note_crashes();
    if setup.logs_stdout {
        log::buffer_by_line();
    }
    let environment: Environment = env::vars_os().collect();
    // SAFETY: no other thread has started yet.
    unsafe { setup.set_variables() };
    // Crashes are expected here, and a core dump takes seconds.
    setrlimit(
        Resource::Core,
        Rlimit {
            current: Some(0),
            maximum: Some(0),
        },
    )?;
    let watchdog = thread::spawn({
        let setup = setup.clone();
        let replies = replies.clone();
        move || watch(&socket, &setup, &ledger, &replies)
    });

    let served = work::<Api>(&mut requests, &replies, setup, environment);
    if served.as_ref().is_err_and(is_disconnection) {
        // The coordinator may have died, and then the watchdog must tidy up before we exit.
        let _ = watchdog.join();
    }
    Ok(served?)
}

fn is_disconnection(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::UnexpectedEof | ErrorKind::BrokenPipe | ErrorKind::ConnectionReset
    )
}

fn work<Api: Backend>(
    requests: &mut impl Read,
    replies: &Replies,
    setup: Setup,
    environment: Environment,
) -> io::Result<()> {
    let armed = setup.breakpoints.as_ref().map_or(Ok(()), Breakpoints::arm);
    let opened = armed
        .and_then(|()| Api::open(setup.device, setup.gl.as_ref()))
        .and_then(|(backend, device)| Ok((backend, surroundings::greeting(device, environment)?)));
    let (backend, greeting) = match opened {
        Ok(opened) => opened,
        Err(error) => return replies.send(&Reply::Started(Err(format!("{error:#}")))),
    };
    replies.send(&Reply::Started(Ok(greeting)))?;

    let mut compiler = Compiler::new(backend, &setup).map_err(io::Error::other)?;
    // Once a device is made, this holds the digest of its application info, if it had any.
    let mut prepared_for = None;
    let mut begun = 0;
    loop {
        let jobs: Vec<Job> = protocol::receive(&mut *requests)?;
        for job in jobs {
            begun += 1;
            ledger::note_begun(begun)?;
            let bundle = job.unit.open();
            if let Ok(bundle) = &bundle {
                let application = bundle.application.as_ref();
                let digest = application.map(|object| object.digest);
                if prepared_for != Some(digest) {
                    replies.send(&Reply::MakingDevice)?;
                    Breakpoints::credit(None);
                    log::empty();
                    prepared_for = match compiler.backend.prepare(application) {
                        Ok(()) => Some(digest),
                        Err(failure) if failure.kind.is_drivers_fault() => {
                            return replies.send(&Reply::GaveUp(failure));
                        }
                        // The compile will fail for the same reason, and report it.
                        Err(_) => None,
                    };
                    replies.send(&made_device(job.extras.output)?)?;
                }
            }
            log::empty();
            Breakpoints::credit(Some(job.id));
            let compile = || match bundle {
                Ok(bundle) => reply_for(compiler.answer(bundle, job.extras)),
                Err(failure) => reply_for(failure.into()),
            };
            let reply = if job.extras.in_copy {
                copy::run(compile)?
            } else {
                compile()
            };
            if matches!(reply, Reply::Fatal(_) | Reply::GaveUp(_)) {
                return replies.send(&reply);
            }
            replies.hold(&reply)?;
            if !setup.holds_results {
                replies.flush()?;
            }
        }
        replies.send(&Reply::Idle {
            resident: resident_memory(),
        })?;
    }
}

fn made_device(wants_output: bool) -> io::Result<Reply> {
    let libraries = surroundings::loaded_libraries().map_err(io::Error::other)?;
    let output = if wants_output {
        log::text_from(0)
    } else {
        String::new()
    };
    Ok(Reply::MadeDevice { libraries, output })
}

fn reply_for(answer: Answer) -> Reply {
    match answer.outcome {
        Err(failure) if failure.kind == FailureKind::NotTried => Reply::Fatal(failure.reason),
        Err(failure) if failure.kind == FailureKind::OutOfMemory => Reply::GaveUp(failure),
        _ => Reply::Finished(answer),
    }
}
