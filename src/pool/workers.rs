//! The workers of one side, which stay warm between calls of the pool.

use std::sync::{Arc, Mutex};
use std::{env, io, thread};

use anyhow::{Context, Result, anyhow, bail, ensure};
use bytesize::ByteSize;
use signal_hook::low_level::signal_name;

use super::exposure::AskedVariables;
use super::frames::Symbols;
use super::start_failure::{StartAdvice, StartFailure};
use super::worker::Worker;
use crate::corpus::program::FRAMEBUFFER_FETCH;
use crate::digest::Digest;
use crate::driver::spirv_opt::Optimizer;
use crate::driver::{Allocator, Launch, Variables};
use crate::files::FileStamp;
use crate::model::listing::{Count, Counted};
use crate::model::{Failure, FailureKind, Limits};
use crate::process::{is_shortage, locked};
use crate::worker::OWN_FAULTS;
use crate::worker::protocol::{Greeting, Job, Setup};

pub struct Workers {
    /// Declared first, so that the workers end before the launch's files are removed.
    idle: Mutex<Vec<Worker>>,
    pub launch: Launch,
    pub setup: Setup,
    pub limits: Limits,
    /// What the first worker found itself running on. Every later one must find the same.
    pub greeting: Greeting,
    /// The digest of the driver's library.
    pub build: Digest,
    pub asked: Arc<AskedVariables>,
    symbols: Arc<Symbols>,
}

impl Workers {
    /// With `logs_stdout`, a job's output holds the driver's stdout as well as its stderr.
    pub fn setup(
        launch: &Launch,
        optimizer: Option<Optimizer>,
        counts: Vec<Count>,
        limits: Limits,
        logs_stdout: bool,
    ) -> Result<Setup> {
        let counts_code = counts.iter().any(|count| count.of == Counted::Code);
        let counts_output = counts.iter().any(|count| count.of == Counted::Output);
        let mut setup = Setup {
            gl: launch.gl.as_ref().map(|gl| gl.setup.clone()),
            memory_limit: limits.memory,
            optimizer,
            logs_stdout: logs_stdout || counts_output,
            counts,
            holds_results: limits.time.is_none_or(|time| time.as_secs() > 0),
            home: launch.home.clone(),
            device: launch.device,
            scratch: launch.scratch.path().to_owned(),
            breakpoints: None,
        };
        if counts_code && setup.gl.is_some() {
            ensure!(
                !counts_output,
                "an OpenGL driver gives its code by printing it, which --count-output would count too; use one option at a time"
            );
            setup = setup.printing_code();
        }
        Ok(setup)
    }

    /// Starts the first worker, while `examine` finds the digest of the driver's library.
    pub fn start(
        launch: Launch,
        setup: Setup,
        limits: Limits,
        examine: impl FnOnce(&Launch) -> io::Result<Digest> + Send,
    ) -> Result<Self> {
        launch.copies.make()?;
        let symbols = Arc::default();
        let asked = Arc::default();
        let (started, build) = thread::scope(|scope| {
            let build = scope.spawn(|| examine(&launch));
            (
                start_one(&launch, &setup, limits, &symbols, &asked),
                build.join(),
            )
        });
        let (worker, greeting) = started?;
        Ok(Self {
            idle: Mutex::new(vec![worker]),
            build: build.map_err(|_| anyhow!("cannot read the driver"))??,
            launch,
            setup,
            limits,
            greeting,
            asked,
            symbols,
        })
    }

    /// Workers whose `greeting` is known from an earlier start. None starts until there is something to compile.
    pub fn unstarted(
        launch: Launch,
        setup: Setup,
        limits: Limits,
        greeting: Greeting,
        build: Digest,
    ) -> Self {
        Self {
            idle: Mutex::default(),
            launch,
            setup,
            limits,
            greeting,
            build,
            asked: Arc::default(),
            symbols: Arc::default(),
        }
    }

    /// Workers like these, but with `variables`. None starts until there is something to compile.
    pub fn with_variables(&self, variables: &Variables) -> Self {
        let mut greeting = self.greeting.clone();
        for (name, value) in variables {
            greeting.environment.insert(name.into(), value.into());
        }
        Self {
            idle: Mutex::default(),
            launch: self.launch.with_variables(variables),
            setup: self.setup.clone(),
            limits: self.limits,
            greeting,
            build: self.build,
            asked: self.asked.clone(),
            symbols: self.symbols.clone(),
        }
    }

    pub(super) fn has_idle(&self) -> bool {
        !locked(&self.idle).is_empty()
    }

    /// Whether `job` needs a worker that is set up for reading the framebuffer.
    pub(super) fn is_for_framebuffer_fetch(&self, job: &Job) -> bool {
        job.device == FRAMEBUFFER_FETCH && self.greeting.device.driver == "asahi"
    }

    /// An OpenGL driver reads as it starts what it is to print and to compile.
    fn setup_for(&self, job: &Job) -> Setup {
        let mut setup = if job.extras.listings && self.setup.gl.is_some() {
            self.setup.printing_code()
        } else {
            self.setup.clone()
        };
        if let Some(gl) = &mut setup.gl {
            gl.is_for_framebuffer_fetch = self.is_for_framebuffer_fetch(job);
        }
        setup
    }

    /// Takes the most recently used idle worker that can do `job` and `suits`, or else starts a new one.
    pub(super) fn take(&self, job: &Job, suits: impl Fn(&Worker) -> bool) -> Result<Worker> {
        let setup = &self.setup_for(job);
        let mut idle = locked(&self.idle);
        let place = idle
            .iter()
            .rposition(|worker| suits(worker) && worker.gl == setup.gl);
        if let Some(place) = place {
            return Ok(idle.remove(place));
        }
        drop(idle);

        self.launch.copies.make()?;
        let (worker, greeting) =
            start_one(&self.launch, setup, self.limits, &self.symbols, &self.asked)?;
        for library in &self.greeting.libraries {
            ensure!(
                self.is_among(library, &greeting.libraries),
                "{} changed during the run; run again once its build is done",
                library.path.display()
            );
        }
        Ok(worker)
    }

    /// Whether `library`, which the first worker loaded, is unchanged among a later worker's.
    fn is_among(&self, library: &FileStamp, loaded: &[FileStamp]) -> bool {
        if loaded.contains(library) {
            return true;
        }
        // A copy that came after the greeting has been checked against its original.
        if *library == FileStamp::to_come(library.path.clone()) {
            return loaded.iter().any(|other| other.path == library.path);
        }
        if !loaded.iter().any(|other| other.looks_like(library)) {
            return false;
        }
        // Only the change time has moved, as it does for a new link. The driver itself is read
        // again to be sure.
        library.path != self.launch.library
            || Digest::of_file(&library.path).is_ok_and(|digest| digest == self.build)
    }

    /// Fails if a fault of the machine, such as a full disk, ended `worker` and would end any other.
    pub(super) fn check_machine(&self, worker: &Worker) -> Result<()> {
        match &worker.fatal_error {
            Some(cause) => bail!("{cause}"),
            None => self.launch.scratch.ensure_room(),
        }
    }

    /// Turns a failure that is not the pipeline's fault into "not tried".
    pub(super) fn assign_blame(&self, worker: &Worker, failure: &mut Failure) {
        if worker.lacked_memory
            && let Some(limit) = self.greeting.address_limit
        {
            failure.kind = FailureKind::NotTried;
            failure.reason = format!(
                "the worker ran into this machine's limit of {} on address space; raise `ulimit -v`",
                ByteSize(limit)
            );
        }
        if worker.is_making_device {
            failure.kind = FailureKind::NotTried;
            failure.reason.insert_str(0, "while the device was made, ");
        }
    }

    /// Whether the same input is sure to fail in the same way. A failure that a limit may have
    /// caused is not, since limits and the state of the machine are no part of the cache's key.
    pub(super) fn will_recur(&self, worker: &Worker, failure: &Failure) -> bool {
        let is_own_fault = OWN_FAULTS
            .iter()
            .any(|&signal| signal_name(signal) == failure.signal.as_deref());
        let is_limited = worker.lacked_memory
            || self.greeting.address_limit.is_some()
            || self.greeting.has_small_stack;
        failure.kind == FailureKind::Crashed && is_own_fault && !is_limited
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

fn start_one(
    launch: &Launch,
    setup: &Setup,
    limits: Limits,
    symbols: &Arc<Symbols>,
    asked: &Arc<AskedVariables>,
) -> Result<(Worker, Greeting)> {
    let program =
        env::current_exe().context("cannot find the shaderstat binary to start workers from")?;
    let start = |allocator: Option<&Allocator>| {
        let command = launch.command(&program);
        Worker::start(
            command,
            allocator,
            setup,
            limits,
            symbols.clone(),
            asked.clone(),
        )
    };
    let started = match launch.faster_allocator() {
        // A prefix may bring a libc that is too old for the system's allocator.
        Some(allocator) => start(Some(&allocator)).or_else(|_| start(None)),
        None => start(None),
    };
    match started {
        Ok(started) => Ok(started),
        Err(error) if is_shortage(&error) => Err(error),
        Err(error) => Err(start_failure(launch, &error).into()),
    }
}

fn start_failure(launch: &Launch, cause: &anyhow::Error) -> StartFailure {
    let library = launch.driver.library.display();
    let fact = match &launch.gpu {
        Some(gpu) => format!("{library} did not start as {}: {cause:#}", gpu.name),
        None => format!("{library} did not start: {cause:#}"),
    };
    let advice = match launch.known_targets() {
        Some(targets) => StartAdvice::OtherTargets(targets),
        None => StartAdvice::RunDoctor,
    };
    StartFailure { fact, advice }
}
