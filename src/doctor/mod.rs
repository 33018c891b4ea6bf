//! Finds out which drivers and targets work here, and what the others lack.

mod text;
mod trials;

use anyhow::{Context, Result};

pub use text::{write_checkup, write_targets};
use trials::{Trials, Tried};

use crate::build::Need;
use crate::driver::{Driver, Gpu};
use crate::measure::Measurer;
use crate::model::{Api, FileSource, Provenance, Side, SideOptions};

pub struct Checkup {
    /// What was tried of each driver, under its name.
    drivers: Vec<(String, Vec<Tried>)>,
    configurations: Vec<(String, ConfigurationState)>,
    /// Whether the machine has what the checkout's build needs.
    needs: Vec<Need>,
}

enum ConfigurationState {
    Tried(Result<Box<Provenance>>),
    /// Trying it would take a build.
    FromSource(FileSource),
}

impl Checkup {
    pub fn new(measurer: &Measurer) -> Result<Self> {
        let request = measurer.request;
        let trials = Trials {
            options: &measurer.options,
        };
        let mut drivers = Vec::new();
        for side in request.compiled_sides() {
            let mut side = side.clone();
            // A misspelt name is the user's error, and no finding.
            side.gpu.as_deref().map(Gpu::parse).transpose()?;
            if let Some(commit) = measurer.builder.commit_of(&side)? {
                side.driver = Some(FileSource::Path(measurer.builder.build(&commit, &side)??));
            }
            drivers.extend(try_drivers(&trials, &side)?);
        }

        let mut configurations = Vec::new();
        for name in request.settings.configuration_names() {
            let options = SideOptions {
                config: Some(name.to_owned()),
                ignores_defaults: true,
                ..SideOptions::default()
            };
            for side in request
                .heads_for(&options)
                .with_context(|| format!("[config.{name}] is not valid"))?
            {
                let state = match &side.driver {
                    Some(driver) if side.is_from_source() => {
                        ConfigurationState::FromSource(driver.clone())
                    }
                    _ => ConfigurationState::Tried(trials.try_side(&side).map(Box::new)),
                };
                configurations.push((name.to_owned(), state));
            }
        }

        let heads: Vec<_> = request
            .heads_for(&request.stated)?
            .into_iter()
            .map(on_an_api_that_it_has)
            .collect();
        let needs = measurer
            .builder
            .needs(&heads)
            .unwrap_or_else(|error| vec![Need::unmet(format!("{error:#}"))]);
        Ok(Self {
            drivers,
            configurations,
            needs,
        })
    }

    /// A driver that the checkout can be built into counts too.
    pub fn any_driver_works(&self) -> bool {
        let can_build = !self.needs.is_empty() && self.needs.iter().all(|need| need.is_met);
        let mut tried = self.drivers.iter().flat_map(|(_, tried)| tried);
        can_build
            || tried.any(|tried| tried.result.is_ok())
            || self
                .configurations
                .iter()
                .any(|(_, state)| matches!(state, ConfigurationState::Tried(Ok(_))))
    }
}

/// `side` on OpenGL, if it names no API and its GPU has no Vulkan driver.
fn on_an_api_that_it_has(side: Side) -> Side {
    let gpu = side.gpu.as_deref().and_then(|name| Gpu::parse(name).ok());
    let lacks_vulkan = gpu.is_some_and(|gpu| !gpu.has_driver(Api::Vulkan));
    Side {
        api: side.api.or(lacks_vulkan.then_some(Api::Gl)),
        ..side
    }
}

/// Each Vulkan driver that `side` leaves open, and then OpenGL, unless it names one API.
fn try_drivers(trials: &Trials, side: &Side) -> Result<Vec<(String, Vec<Tried>)>> {
    let mut on_gl = if side.api == Some(Api::Vulkan) {
        Vec::new()
    } else {
        trials.try_gl(side)
    };
    // Whoever names only a GPU may have just one of its drivers.
    if side.api.is_none() && side.gpu.is_some() {
        on_gl.retain(|tried| tried.result.is_ok());
    }
    let vulkan = match vulkan_drivers(side) {
        _ if side.api.is_some_and(|api| api != Api::Vulkan) => Vec::new(),
        Err(_) if !on_gl.is_empty() => Vec::new(),
        // The checkout may have the driver that the system lacks.
        Err(error) if side.driver.is_none() => {
            let tried = Tried {
                gpu: side.gpu.clone(),
                result: Err(error),
            };
            return Ok(vec![("The system's".to_owned(), vec![tried])]);
        }
        found => found?,
    };
    let mut groups = Vec::new();
    for driver in vulkan {
        groups.push((
            driver.library.display().to_string(),
            trials.try_driver(side, &driver)?,
        ));
    }
    if !on_gl.is_empty() {
        groups.push(("OpenGL".to_owned(), on_gl));
    }
    Ok(groups)
}

fn vulkan_drivers(side: &Side) -> Result<Vec<Driver>> {
    let drivers = Driver::find(crate::driver::place_of(side).as_deref())?;
    match &side.gpu {
        Some(gpu) => Ok(vec![Driver::choose(&drivers, &Gpu::parse(gpu)?)?.clone()]),
        None => Ok(drivers),
    }
}
