//! The life of a worker process, whose stdin is its socket to the coordinator.

mod crash;
pub mod ledger;
pub mod log;
pub mod protocol;
mod replies;
mod surroundings;
mod variables;
mod watchdog;

use std::collections::{HashMap, hash_map};
use std::io::{self, BufReader, ErrorKind, Read};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::{env, thread};

use anyhow::{Context, Result};
use rustix::process::{Resource, Rlimit, setrlimit};

pub use crash::OWN_FAULTS;
use protocol::{Job, Reply, Setup};
use replies::Replies;
pub use variables::name_hash;
use watchdog::{resident_memory, watch};

use crate::backend::{Backend, Extras};
use crate::config::Environment;
use crate::config::spirv_opt::{Optimizer, Refused};
use crate::corpus::foz::{Entry, Tag};
use crate::corpus::{Bundle, Object};
use crate::digest::Digest;
use crate::run::{Compiled, Failure, FailureKind, Listing};

/// The hidden command that makes the binary a worker.
pub const COMMAND: &str = "worker";
const MAX_REMEMBERED_MODULES: usize = 1024;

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
    let environment = Environment::from_iter(env::vars_os());
    if let Some(home) = &setup.home {
        // SAFETY: no other thread has started yet.
        unsafe { env::set_var("HOME", home) };
    }
    // Crashes are expected here, and a core dump takes seconds.
    setrlimit(
        Resource::Core,
        Rlimit {
            current: Some(0),
            maximum: Some(0),
        },
    )?;
    let watched = (setup.clone(), replies.clone());
    let watchdog = thread::spawn(move || watch(&socket, &watched.0, &ledger, &watched.1));

    let served = work::<Api>(&mut requests, &replies, setup, environment);
    if served.as_ref().is_err_and(|error| {
        matches!(
            error.kind(),
            ErrorKind::UnexpectedEof | ErrorKind::BrokenPipe | ErrorKind::ConnectionReset
        )
    }) {
        let _ = watchdog.join();
    }
    Ok(served?)
}

fn work<Api: Backend>(
    requests: &mut impl Read,
    replies: &Replies,
    setup: Setup,
    environment: Environment,
) -> io::Result<()> {
    let opened = Api::open(setup.device)
        .and_then(|(backend, device)| Ok((backend, surroundings::greeting(device, environment)?)));
    let (backend, greeting) = match opened {
        Ok(opened) => opened,
        Err(error) => return replies.send(&Reply::Started(Err(format!("{error:#}")))),
    };
    replies.send(&Reply::Started(Ok(greeting)))?;

    let mut compiler = Compiler {
        backend,
        setup,
        optimized: HashMap::new(),
    };
    let (mut application, mut begun) = (None, 0u64);
    loop {
        for job in protocol::receive::<Vec<Job>>(&mut *requests)? {
            begun += 1;
            ledger::note_begun(begun)?;
            let bundle = job.unit.open();
            if let Ok(bundle) = &bundle {
                let wanted = Some(bundle.application.as_ref().map(|object| object.digest));
                if wanted != application {
                    replies.send(&Reply::MakingDevice)?;
                    // For any other failure, compiling gives the reason again.
                    application = match compiler.prepare(bundle) {
                        Err(failure) if failure.kind.is_drivers_fault() => {
                            return replies.send(&Reply::GaveUp(failure));
                        }
                        prepared => prepared.ok().and(wanted),
                    };
                    let libraries = surroundings::loaded_libraries().map_err(io::Error::other)?;
                    replies.send(&Reply::MadeDevice(libraries))?;
                }
            }
            replies.hold(
                &match bundle.and_then(|bundle| compiler.compile(bundle, job.extras)) {
                    Ok((compiled, listings)) => Reply::Finished(Ok(compiled), listings),
                    Err(failure) => match failure.kind {
                        FailureKind::NotTried => {
                            return replies.send(&Reply::Trouble(failure.reason));
                        }
                        FailureKind::OutOfMemory => return replies.send(&Reply::GaveUp(failure)),
                        _ => Reply::Finished(Err(failure), Vec::new()),
                    },
                },
            )?;
            if !compiler.setup.holds_results {
                replies.flush()?;
            }
        }
        replies.send(&Reply::Idle {
            resident: resident_memory(),
        })?;
    }
}

struct Compiler<Api> {
    backend: Api,
    setup: Setup,
    optimized: HashMap<Digest, Entry>,
}

impl<Api: Backend> Compiler<Api> {
    fn prepare(&mut self, bundle: &Bundle) -> Result<(), Failure> {
        if self.setup.has_log {
            log::empty();
        }
        self.backend.prepare(bundle.application.as_ref())
    }

    fn compile(
        &mut self,
        mut bundle: Bundle,
        extras: Extras,
    ) -> Result<(Compiled, Vec<Listing>), Failure> {
        if self.setup.has_log {
            log::empty();
        }
        if let Some(optimizer) = &self.setup.optimizer {
            if self.optimized.len() > MAX_REMEMBERED_MODULES {
                self.optimized.clear();
            }
            for module in bundle
                .dependencies
                .iter_mut()
                .filter(|object| object.entry.id.tag == Tag::Module)
            {
                module.entry = match self.optimized.entry(module.digest) {
                    hash_map::Entry::Occupied(known) => known.get().clone(),
                    hash_map::Entry::Vacant(place) => {
                        place.insert(optimize(optimizer, module)?).clone()
                    }
                };
            }
        }
        let mut result = self.backend.compile(&bundle, extras);
        if let Err(
            failure @ Failure {
                kind: FailureKind::Rejected,
                ..
            },
        ) = &mut result
        {
            let log = io::stderr()
                .as_fd()
                .try_clone_to_owned()
                .ok()
                .filter(|_| self.setup.has_log);
            failure.last_words = log.and_then(|file| log::last_words(&file.into()));
        }
        result
    }
}

/// The module after the passes, under its old hash.
pub fn optimize(optimizer: &Optimizer, module: &Object) -> Result<Entry, Failure> {
    let id = module.entry.id;
    let words = module.entry.payload().and_then(|payload| payload.spirv());
    let words =
        words.map_err(|damage| Failure::new(FailureKind::Damaged, format!("{id} {damage}")))?;
    let optimized = optimizer.apply(&words).map_err(|error| {
        let kind = if error.is::<Refused>() {
            FailureKind::Rejected
        } else {
            FailureKind::NotTried
        };
        Failure::new(kind, format!("{error:#}"))
    })?;
    Ok(Entry::from_spirv(id.hash, &optimized))
}
