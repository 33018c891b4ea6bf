//! The life of a worker process, whose stdin is its socket to the coordinator.

use std::collections::{BTreeSet, HashMap, hash_map};
use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read};
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::{fs, thread};

use anyhow::{Context, Result};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Resource, Rlimit, Signal, kill_current_process_group, setrlimit};

use super::protocol::{self, FileStamp, Greeting, Reply, Request, Setup};
use super::replies::Replies;
use crate::backend::vulkan::{Listing, Session};
use crate::config::spirv_opt::Optimizer;
use crate::corpus::foz::{Entry, Tag};
use crate::corpus::{Bundle, Object};
use crate::digest::Digest;
use crate::run::{Compiled, Failure, FailureKind};

const WATCH_INTERVAL: Timespec = Timespec {
    tv_sec: 0,
    tv_nsec: 50_000_000,
};
/// A driver that prints without end must not fill the disk.
const MAX_LOG_SIZE: i64 = 64 << 20;
const MAX_REMEMBERED_MODULES: usize = 1024;

pub fn serve() -> Result<()> {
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

    let served = work(&mut requests, &replies, &count_file, setup);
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

fn work(
    requests: &mut impl Read,
    replies: &Replies,
    count_file: &File,
    setup: Setup,
) -> io::Result<()> {
    let opened = Session::open().and_then(|(session, device)| {
        Ok((
            session,
            Greeting {
                device,
                libraries: loaded_libraries()?,
            },
        ))
    });
    let (session, greeting) = match opened {
        Ok(opened) => opened,
        Err(error) => return replies.send(&Reply::Started(Err(format!("{error:#}")))),
    };
    replies.send(&Reply::Started(Ok(greeting)))?;

    let mut compiler = Compiler {
        session,
        setup,
        optimized: HashMap::new(),
    };
    let (mut application, mut begun) = (None, 0u64);
    loop {
        let Request {
            parcels,
            with_listings,
        } = protocol::receive(&mut *requests)?;
        for parcel in parcels {
            begun += 1;
            count_file.write_all_at(&begun.to_le_bytes(), 0)?;
            let bundle = parcel.open();
            if let Ok(bundle) = &bundle {
                let wanted = Some(bundle.application.as_ref().map(|object| object.digest));
                if wanted != application {
                    replies.send(&Reply::MakingDevice)?;
                    application = compiler.prepare(bundle).then_some(wanted).flatten();
                    replies.send(&Reply::MadeDevice)?;
                }
            }
            replies.hold(
                &match bundle.and_then(|bundle| compiler.compile(bundle, with_listings)) {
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

struct Compiler {
    session: Session,
    setup: Setup,
    optimized: HashMap<Digest, Entry>,
}

impl Compiler {
    /// Whether the bundle's device is at hand. If not, compiling it gives the reason.
    fn prepare(&mut self, bundle: &Bundle) -> bool {
        if self.setup.has_log {
            empty_log();
        }
        self.session.prepare(bundle.application.as_ref()).is_ok()
    }

    fn compile(
        &mut self,
        mut bundle: Bundle,
        with_listings: bool,
    ) -> Result<(Compiled, Vec<Listing>), Failure> {
        if self.setup.has_log {
            empty_log();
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
        let mut result = self.session.compile(&bundle, with_listings);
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
            failure.last_words = log.and_then(|log| super::worker::last_words(&log.into()));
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

fn log_size() -> i64 {
    rustix::fs::fstat(io::stderr()).map_or(0, |found| found.st_size)
}

fn empty_log() {
    if log_size() > 0 {
        let _ = rustix::fs::ftruncate(io::stderr(), 0);
    }
}

/// Ends the worker when the coordinator dies or memory runs away, even in the middle of a compile.
/// Unlike a parent-death signal or a limit set from outside, this works through any wrapper.
fn watch(socket: &UnixStream, setup: &Setup, replies: &Replies) {
    loop {
        let mut watched = [PollFd::new(socket, PollFlags::RDHUP)];
        if poll(&mut watched, Some(&WATCH_INTERVAL)) == Ok(1) {
            // A live coordinator ends a worker before it closes the socket.
            let _ = fs::remove_dir_all(&setup.scratch);
            break;
        }
        if setup
            .memory_limit
            .is_some_and(|limit| resident_memory() > limit)
        {
            let _ = replies.send(&Reply::OverMemory);
            break;
        }
        let _ = replies.flush();
        if setup.has_log && log_size() > MAX_LOG_SIZE {
            empty_log();
        }
    }
    let _ = kill_current_process_group(Signal::KILL);
}

fn resident_memory() -> u64 {
    let pages = || {
        fs::read_to_string("/proc/self/statm")
            .ok()?
            .split(' ')
            .nth(1)?
            .parse::<u64>()
            .ok()
    };
    pages().unwrap_or(0) * rustix::param::page_size() as u64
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
