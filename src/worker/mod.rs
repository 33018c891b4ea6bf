//! The life of a worker process, whose stdin is its socket to the coordinator.

pub mod log;
pub mod protocol;
mod replies;
mod watchdog;

use std::collections::{BTreeSet, HashMap, hash_map};
use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read};
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::{fs, thread};

use anyhow::{Context, Result};
use rustix::process::{Resource, Rlimit, setrlimit};

use protocol::{Greeting, Job, Reply, Setup};
use replies::Replies;
use watchdog::{resident_memory, watch};

use crate::backend::{Backend, Extras};
use crate::cache::FileStamp;
use crate::config::spirv_opt::Optimizer;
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
    let (setup, count_path): (Setup, PathBuf) = protocol::receive(&mut requests)?;
    let count_file = File::options().write(true).open(count_path)?;
    // Crashes are expected here, and a core dump takes seconds.
    setrlimit(
        Resource::Core,
        Rlimit {
            current: Some(0),
            maximum: Some(0),
        },
    )?;
    let watched = (setup.clone(), replies.clone());
    let watchdog = thread::spawn(move || watch(&socket, &watched.0, &watched.1));

    let served = work::<Api>(&mut requests, &replies, &count_file, setup);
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
    count_file: &File,
    setup: Setup,
) -> io::Result<()> {
    let opened = Api::open().and_then(|(backend, device)| {
        Ok((
            backend,
            Greeting {
                device,
                libraries: loaded_libraries()?,
            },
        ))
    });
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
            count_file.write_all_at(&begun.to_le_bytes(), 0)?;
            let bundle = job.unit.open();
            if let Ok(bundle) = &bundle {
                let wanted = Some(bundle.application.as_ref().map(|object| object.digest));
                if wanted != application {
                    replies.send(&Reply::MakingDevice)?;
                    application = compiler.prepare(bundle).then_some(wanted).flatten();
                    replies.send(&Reply::MadeDevice)?;
                }
            }
            replies.hold(
                &match bundle.and_then(|bundle| compiler.compile(bundle, job.extras)) {
                    Ok((compiled, listings)) => Reply::Finished(Ok(compiled), listings),
                    Err(failure) => Reply::Finished(Err(failure), Vec::new()),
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
    /// Whether the bundle's device is at hand. If not, compiling it gives the reason.
    fn prepare(&mut self, bundle: &Bundle) -> bool {
        if self.setup.has_log {
            log::empty();
        }
        self.backend.prepare(bundle.application.as_ref()).is_ok()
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
    let optimized = optimizer
        .apply(&words)
        .map_err(|error| Failure::new(FailureKind::Rejected, format!("{error:#}")))?;
    Ok(Entry::from_spirv(id.hash, &optimized))
}

fn loaded_libraries() -> Result<Vec<FileStamp>> {
    let maps = fs::read("/proc/self/maps").context("cannot read /proc/self/maps; mount /proc")?;
    let maps = String::from_utf8_lossy(&maps);
    let code = maps.lines().filter(|line| {
        line.split(' ')
            .nth(1)
            .is_some_and(|mode| mode.contains('x'))
    });
    let paths: BTreeSet<_> = code
        .filter_map(|line| Some(&line[line.find('/')?..]))
        .filter(|path| !path.starts_with("/memfd:"))
        .collect();
    let stamp = |path: &str| {
        FileStamp::of(PathBuf::from(path))
            .with_context(|| format!("{path} was replaced while it loaded; run again"))
    };
    paths.into_iter().map(stamp).collect()
}
