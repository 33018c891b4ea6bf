//! Tries drivers and targets by compiling one small pipeline on each.

use anyhow::{Result, anyhow, ensure};

use crate::driver::{Driver, GlLibraries, Gpu, VENDORS, Vendor, may_find_device};
use crate::engine::{StartedSide, WorkOptions, compile_small_pipeline};
use crate::model::{Api, Provenance, Side};

pub(super) struct Trials<'a> {
    pub options: &'a WorkOptions,
}

pub(super) struct Tried {
    /// Without one, it was whatever device the driver finds by itself.
    pub gpu: Option<String>,
    pub result: Result<Provenance>,
}

impl Trials<'_> {
    /// Tries the named target, or else the real device and one of the driver's stand-ins.
    pub fn try_driver(&self, side: &Side, driver: &Driver) -> Result<Vec<Tried>> {
        let example = VENDORS
            .iter()
            .find(|vendor| driver.is_for(vendor))
            .map(|vendor| vendor.example);
        let stand_in = side
            .gpu
            .as_deref()
            .or(example)
            .map(Gpu::parse)
            .transpose()?;
        let mut targets = Vec::new();
        if stand_in.is_none() || (side.gpu.is_none() && may_find_device()) {
            targets.push(None);
        }
        if stand_in.is_some() {
            targets.push(stand_in);
        }
        let try_on = |gpu: Option<Gpu>| Tried {
            gpu: gpu.as_ref().map(|gpu| gpu.name.clone()),
            result: StartedSide::start_on("", side, driver.clone(), gpu, self.options)
                .and_then(|started| self.compile_on(&started)),
        };
        Ok(targets.into_iter().map(try_on).collect())
    }

    /// Tries the named target, or else the real device and a chip of each line whose shim lies with the libraries.
    pub fn try_gl(&self, side: &Side) -> Vec<Tried> {
        let mut targets = Vec::new();
        if side.gpu.is_some() {
            targets.push(side.gpu.clone());
        } else {
            if may_find_device() {
                targets.push(None);
            }
            let vendors = VENDORS.iter().filter(|vendor| has_gl_shim(side, vendor));
            targets.extend(vendors.map(|vendor| Some(vendor.example.to_owned())));
        }
        let try_on = |gpu: Option<String>| {
            let on_target = Side {
                api: side.api.or(Some(Api::Gl)),
                // A device that is named gets no stand-in in its place.
                device: side.device.or(gpu.is_none().then_some(0)),
                gpu: gpu.clone(),
                ..side.clone()
            };
            Tried {
                gpu,
                result: self.try_side(&on_target),
            }
        };
        targets.into_iter().map(try_on).collect()
    }

    pub fn try_side(&self, side: &Side) -> Result<Provenance> {
        self.compile_on(&StartedSide::start("", side, self.options)?)
    }

    fn compile_on(&self, side: &StartedSide) -> Result<Provenance> {
        let outcome = compile_small_pipeline(&side.workers, self.options)?;
        let compiled =
            outcome.map_err(|failure| anyhow!("a small shader was {}", failure.summary()))?;
        ensure!(
            compiled
                .executables
                .iter()
                .any(|executable| !executable.statistics.is_empty()),
            "it gave no statistics for a small shader"
        );
        Ok(side.provenance.clone())
    }
}

fn has_gl_shim(side: &Side, vendor: &Vendor) -> bool {
    let libraries = vendor.gl.as_ref().and_then(|gl| {
        GlLibraries::find(crate::driver::place_of(side).as_deref(), Some(gl.loader)).ok()
    });
    libraries.is_some_and(|libraries| libraries.gallium.shim(vendor.shim).is_some())
}
