//! The drivers and targets that a side leaves open, in the order in which to try them.

use std::env;

use anyhow::Result;

use super::binary::Strings;
use super::stand_in::FORCE_FAMILY;
use super::{DEFAULT_GPU, Driver, GlLibraries, Gpu, RealGpu, VENDORS, may_find_device};
use crate::model::{Api, Side};

pub struct Candidate {
    pub driver: Driver,
    /// `None` for whatever device the driver finds by itself.
    pub gpu: Option<Gpu>,
}

/// If the side names no GPU, real devices come first and a stand-in last.
pub fn candidates(side: &Side) -> Result<Vec<Candidate>> {
    match side.api.unwrap_or_default() {
        Api::Vulkan | Api::Zink => vulkan_candidates(side),
        Api::Gl => gl_candidates(side),
    }
}

fn vulkan_candidates(side: &Side) -> Result<Vec<Candidate>> {
    let mut drivers = Driver::find(super::place_of(side).as_deref())?;
    if let Some(name) = &side.gpu {
        let mut gpu = Gpu::parse(name)?;
        if gpu.is_amd()
            && let Some(family) = side.env.get(FORCE_FAMILY)
        {
            gpu = Gpu::parse(family).or_else(|_| Gpu::parse(&format!("amd:{family}")))?;
        }
        let driver = Driver::choose(&drivers, &gpu)?.clone();
        return Ok(vec![Candidate {
            driver,
            gpu: Some(gpu),
        }]);
    }

    let stand_in = default_stand_in(&drivers)?;
    // A revision is built for the real GPU's vendor, so that vendor's driver goes first here too.
    if let Some(vendor) = RealGpu::chosen(side.device)?.and_then(|gpu| gpu.vendor) {
        drivers.sort_by_key(|driver| !driver.is_for(vendor));
    }
    let may_have_own_stand_in =
        is_set(side, FORCE_FAMILY) || is_set(side, "LD_PRELOAD") || side.wrapper.is_some();
    let mut candidates = Vec::new();
    if may_find_device() || may_have_own_stand_in || stand_in.is_none() {
        for driver in drivers {
            candidates.push(Candidate { driver, gpu: None });
        }
    }
    // Whoever names a device must not get a stand-in's figures for it.
    if let Some(stand_in) = stand_in
        && (side.device.is_none() || candidates.is_empty())
    {
        candidates.push(stand_in);
    }
    Ok(candidates)
}

/// The first vendor's example chip for which there is a driver.
fn default_stand_in(drivers: &[Driver]) -> Result<Option<Candidate>> {
    let stand_in = |driver: &Driver, name| {
        Ok(Some(Candidate {
            driver: driver.clone(),
            gpu: Some(Gpu::parse(name)?),
        }))
    };
    for vendor in VENDORS {
        if let Some(driver) = drivers.iter().find(|driver| driver.is_for(vendor)) {
            return stand_in(driver, vendor.example);
        }
    }
    // A copy of RADV may have any name.
    for driver in drivers {
        if Strings::read(&driver.library).is_ok_and(|strings| strings.has(FORCE_FAMILY)) {
            return stand_in(driver, DEFAULT_GPU);
        }
    }
    Ok(None)
}

fn gl_candidates(side: &Side) -> Result<Vec<Candidate>> {
    let stand_in = Gpu::parse(side.gpu.as_deref().unwrap_or(DEFAULT_GPU))?;
    let stand_in_loader = stand_in.gl_loader()?;
    let real_loader = RealGpu::chosen(side.device)?.and_then(|gpu| gpu.vendor?.gl_loader());
    let tries_real = side.gpu.is_none() && (may_find_device() || is_set(side, "LD_PRELOAD"));

    let mut candidates = Vec::new();
    if tries_real {
        let driver = GlLibraries::find(super::place_of(side).as_deref(), real_loader)?.gallium;
        candidates.push(Candidate { driver, gpu: None });
    }
    if !tries_real || side.device.is_none() {
        let driver =
            GlLibraries::find(super::place_of(side).as_deref(), Some(stand_in_loader))?.gallium;
        candidates.push(Candidate {
            driver,
            gpu: Some(stand_in),
        });
    }
    Ok(candidates)
}

/// Whether the side's workers will have this variable.
fn is_set(side: &Side, name: &str) -> bool {
    side.env.contains_key(name) || env::var_os(name).is_some()
}
