//! Starting a side: its first worker, and the checks and the provenance that follow from its greeting.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::sync::Mutex;
use std::time::Instant;

use anyhow::{Result, anyhow, ensure};

use super::known_start::KnownStart;
use super::loaded::check_driver;
use super::surroundings::Surroundings;
use super::{StartedSide, WorkOptions, compile_small_pipeline};
use crate::cache::Topic;
use crate::digest::Digest;
use crate::driver::spirv_opt::Optimizer;
use crate::driver::{self, Candidate, Driver, Gpu, Launch};
use crate::files::{FileStamp, Outputs};
use crate::model::listing::NO_DISASSEMBLER;
use crate::model::{Api, BuildSettings, InputKind, Notice, Provenance, Side};
use crate::pool::Workers;
use crate::process::is_shortage;
use crate::words::labelled;
use crate::worker::protocol::Setup;

impl StartedSide {
    /// Starts the first driver and target that works, of those that `side` leaves open.
    pub fn start(label: &str, side: &Side, options: &WorkOptions) -> Result<Self> {
        let mut last_error = anyhow!("no driver was found; `shaderstat doctor` tells why");
        for Candidate { driver, gpu } in driver::candidates(side)? {
            match Self::start_on(label, side, driver, gpu, options) {
                Ok(started) => return Ok(started),
                Err(error) if is_shortage(&error) => return Err(error),
                Err(error) => last_error = error,
            }
        }
        Err(last_error)
    }

    pub fn start_on(
        label: &str,
        side: &Side,
        driver: Driver,
        gpu: Option<Gpu>,
        options: &WorkOptions,
    ) -> Result<Self> {
        let start = Instant::now();
        let workers = workers_for(
            side,
            Launch::new(side, driver, gpu, &options.folder)?,
            options,
        )?;
        let launch = &workers.launch;
        if options.verbose {
            options
                .events
                .printed(labelled(label, "(start)"), &workers.greeting.output);
        }

        let (read, unread): (BTreeMap<_, _>, _) = inherited_variables(side, &workers)
            .into_iter()
            .partition(|(name, _)| workers.asked.contains(name));
        let resolved = Side {
            gpu: launch.gpu.as_ref().map(|gpu| gpu.name.clone()),
            env: side.env.clone().into_iter().chain(read).collect(),
            ..side.clone().with_build_settings(BuildSettings::default())
        };
        let surroundings = Surroundings::read(&resolved, &workers);
        refuse_outputs(&options.outputs, side, &workers, &surroundings)?;

        Ok(Self {
            label: label.to_owned(),
            provenance: Provenance {
                driconf: Some(surroundings.driconf.clone()),
                warnings: warnings(side, &resolved, launch, options),
                ..provenance(&resolved, &workers, options)
            },
            lasting: resolved.clone(),
            resolved,
            defaults: options.defaults,
            unread,
            validated: None,
            has_false_hits: false.into(),
            surroundings: Mutex::new(surroundings),
            is_default_target: side.gpu.is_none() && launch.gpu.is_some(),
            starting_time: Mutex::new(start.elapsed()),
            workers,
        })
    }
}

fn workers_for(side: &Side, launch: Launch, options: &WorkOptions) -> Result<Workers> {
    ensure!(
        side.spirv_opt.is_none() || launch.api.input_kind() == InputKind::Pipelines,
        "--spirv-opt needs SPIR-V, and OpenGL programs are GLSL"
    );
    let setup = Workers::setup(
        &launch,
        side.spirv_opt.as_deref().map(Optimizer::new).transpose()?,
        side.counts(),
        options.limits,
        options.verbose || options.reads_stdout,
    )?;
    let topic = KnownStart::topic(&launch, options);
    if let Some(known) = KnownStart::recall(topic.as_ref(), &launch, &setup, options) {
        return Ok(known.into_workers(launch, setup, options));
    }

    let workers = start_workers(launch, setup, options)?;
    check_driver(&workers.launch, &workers.greeting)?;
    // A driver reads some of its variables only as it compiles its first shader.
    let may_be_read_later = |name: &String| {
        !workers.asked.contains(name) && workers.launch.strings.may_name_variable(name)
    };
    if inherited_variables(side, &workers)
        .keys()
        .any(may_be_read_later)
    {
        let _ = compile_small_pipeline(&workers, options)?;
    }
    KnownStart::remember(topic.as_ref(), &workers, options);
    Ok(workers)
}

fn start_workers(launch: Launch, setup: Setup, options: &WorkOptions) -> Result<Workers> {
    // The stamp is taken before the driver is copied, so that it vouches for the copy if it holds afterwards.
    let stamp = FileStamp::of(launch.driver.library.clone()).ok();
    let topic = stamp
        .clone()
        .and_then(|stamp| Topic::new("digest", vec![stamp]));
    let known = options.cache.recall(topic.as_ref());
    let mut workers = Workers::start(launch, setup, options.limits, |launch| {
        known.map_or_else(|| Digest::of_file(&launch.library), Ok)
    })?;
    match known {
        Some(_) if stamp.is_some_and(|stamp| stamp.is_current()) => {}
        Some(_) => workers.build = Digest::of_file(&workers.launch.library)?,
        None => options.cache.note(topic.as_ref(), &workers.build),
    }
    Ok(workers)
}

/// The variables that reach the workers from the shell.
fn inherited_variables(side: &Side, workers: &Workers) -> BTreeMap<String, String> {
    let mut inherited = driver::inherited_variables(side, &workers.launch);
    inherited.retain(|name, _| workers.greeting.environment.contains_key(OsStr::new(name)));
    inherited
}

fn provenance(resolved: &Side, workers: &Workers, options: &WorkOptions) -> Provenance {
    let launch = &workers.launch;
    let device = &workers.greeting.device;
    let device_name = device.device.trim().to_owned();
    let settings = resolved.compiler_settings().relative_to(&options.folder);
    Provenance {
        side: Side {
            api: Some(launch.api).filter(|&api| api != Api::Vulkan),
            gpu: None,
            device: None,
            label: resolved.label.clone(),
            wrapper: if launch.has_users_wrapper {
                settings.wrapper.clone()
            } else {
                None
            },
            spirv_opt: workers
                .setup
                .optimizer
                .as_ref()
                .map(|optimizer| optimizer.passes.join(" ")),
            ..settings
        },
        driver: device.driver.clone(),
        version: device.version.clone(),
        build: workers.build.to_string(),
        vendor: match (launch.api.input_kind(), &launch.gpu) {
            (InputKind::Programs, Some(gpu)) => gpu.vendor.id,
            _ => device.vendor_id,
        },
        gpu: resolved.gpu.clone().unwrap_or_else(|| device_name.clone()),
        device: device_name,
        ..Provenance::default()
    }
}

/// The reasons to think that the driver or its options are not what the user meant.
fn warnings(stated: &Side, resolved: &Side, launch: &Launch, options: &WorkOptions) -> Vec<Notice> {
    // The loader and other libraries read variables that the driver does not know.
    let mut for_driver = resolved.env.clone();
    for_driver.retain(|name, _| stated.env.contains_key(name) || launch.strings.has(name));
    let mut warnings = driver::unknown_options(&for_driver, &launch.strings);
    // NVK would not have started, but Nouveau goes on with an older chip's engines.
    if launch.api == Api::Gl
        && let Some(limit) = launch.shim_limit()
    {
        warnings.push(Notice::warning(limit));
    }
    if let Some(warning) = driver::stale_build(&launch.driver, &options.folder) {
        warnings.push(warning);
    }
    if !stated.count.is_empty() && launch.lacks_disassembler() {
        warnings.push(Notice::warning(format_args!(
            "{NO_DISASSEMBLER}, so --count counts lines of ACO's own listing, not of machine code"
        )));
    }
    warnings
}

/// Fails if an output would replace a file that the driver is made of or steered by.
fn refuse_outputs(
    outputs: &Outputs,
    side: &Side,
    workers: &Workers,
    surroundings: &Surroundings,
) -> Result<()> {
    let launch = &workers.launch;
    let loaded = workers
        .greeting
        .libraries
        .iter()
        .map(|library| &library.path);
    outputs.refuse_if_input(
        "library",
        loaded.chain([&launch.driver.library]).chain(&launch.shim),
    )?;
    outputs.refuse_if_input("driver's manifest", side.driver_path())?;
    let driconf = launch.driver.driconf().unwrap_or_default();
    outputs.refuse_if_input("file", surroundings.paths.iter().chain(&driconf))
}
