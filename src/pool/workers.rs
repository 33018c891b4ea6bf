//! The workers of one side, which stay warm between calls of the pool.

use std::sync::Mutex;
use std::{env, thread};

use anyhow::{Context, Result, anyhow, bail};

use super::worker::Worker;
use crate::cache::FileStamp;
use crate::config::spirv_opt::Optimizer;
use crate::config::{Launch, Limits};
use crate::digest::Digest;
use crate::process::locked;
use crate::worker::protocol::{Greeting, Setup};

pub const DOCTOR_ADVICE: &str = "`shaderstat doctor` shows what works here";

pub struct Workers {
    /// First, so that they end before the launch's files go.
    idle: Mutex<Vec<Worker>>,
    pub launch: Launch,
    pub setup: Setup,
    pub limits: Limits,
    /// What the first worker found itself running on. Every later one must find the same.
    pub greeting: Greeting,
    /// The digest of the driver's library.
    pub build: Digest,
}

impl Workers {
    /// Starts the first. With `is_verbose`, what drivers print goes to stderr.
    pub fn start(
        launch: Launch,
        optimizer: Option<Optimizer>,
        limits: Limits,
        is_verbose: bool,
    ) -> Result<Self> {
        let setup = Setup {
            memory_limit: limits.memory,
            optimizer,
            has_log: !is_verbose,
            holds_results: limits.time.is_none_or(|time| time.as_secs() > 0),
            scratch: launch.scratch.path().to_owned(),
        };
        let (started, build) = thread::scope(|scope| {
            let build = scope.spawn(|| Digest::of_file(&launch.driver.library));
            (start_one(&launch, &setup, limits), build.join())
        });
        let (worker, greeting) = started?;
        Ok(Self {
            idle: Mutex::new(vec![worker]),
            build: build.map_err(|_| anyhow!("cannot read the driver"))??,
            launch,
            setup,
            limits,
            greeting,
        })
    }

    pub(super) fn has_idle(&self) -> bool {
        !locked(&self.idle).is_empty()
    }

    /// The idle worker that was used last among those that `suit`, or else a new one.
    pub(super) fn take(&self, suit: impl Fn(&Worker) -> bool) -> Result<Worker> {
        let mut idle = locked(&self.idle);
        if let Some(place) = idle.iter().rposition(suit) {
            return Ok(idle.remove(place));
        }
        drop(idle);
        let (worker, now) = start_one(&self.launch, &self.setup, self.limits)?;
        let is_unchanged = |library: &FileStamp| {
            let is_same_build = || {
                library.path != self.launch.driver.library
                    || Digest::of_file(&library.path).is_ok_and(|digest| digest == self.build)
            };
            now.libraries.contains(library)
                || (now.libraries.iter().any(|now| now.looks_like(library)) && is_same_build())
        };
        if let Some(changed) = self.greeting.libraries.iter().find(|it| !is_unchanged(it)) {
            let path = changed.path.display();
            bail!("{path} changed during the run; run again once its build is done");
        }
        Ok(worker)
    }

    /// Keeps `worker` warm, in place of the longest idle one if there are `most` already.
    pub(super) fn put_back(&self, worker: Worker, most: usize) {
        let mut idle = locked(&self.idle);
        idle.push(worker);
        if idle.len() > most {
            idle.remove(0);
        }
    }

    /// Ends the idle workers, which frees their memory. Later work starts new ones.
    pub fn dismiss(&self) {
        locked(&self.idle).clear();
    }
}

fn start_one(launch: &Launch, setup: &Setup, limits: Limits) -> Result<(Worker, Greeting)> {
    let program =
        env::current_exe().context("cannot find the shaderstat binary to start workers from")?;
    Worker::start(launch.command(&program), setup, limits).map_err(|error| {
        let library = launch.driver.library.display();
        let target = launch
            .gpu
            .as_ref()
            .map(|gpu| format!(" as {}", gpu.name))
            .unwrap_or_default();
        let next_step = launch
            .known_targets()
            .unwrap_or_else(|| DOCTOR_ADVICE.to_owned());
        anyhow!("{library} did not start{target}: {error:#}\n{next_step}")
    })
}
