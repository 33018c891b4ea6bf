//! What a worker compiles with: a graphics API, behind one trait.

mod cached_code;
mod dump_folder;
mod gl;
pub mod log;
mod shim_repairs;
#[cfg(test)]
pub mod stand_in;
mod vulkan;

use serde::{Deserialize, Serialize};

pub use dump_folder::DumpFolder;
use gl::Gl;
use vulkan::Vulkan;

use crate::driver::{DeviceChoice, GlSetup};
use crate::foz::{Bundle, Object};
use crate::model::{Compiled, Failure, Hash, Listing};

/// What the driver says of itself and of the chosen device.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DeviceInfo {
    /// `driverName`, such as `radv`.
    pub driver: String,
    /// `driverInfo`, such as `Mesa 22.3.6`.
    pub version: String,
    pub device: String,
    pub vendor_id: u32,
    /// Whether it has `VK_KHR_pipeline_executable_properties`, or is a hardware driver for OpenGL.
    pub has_statistics: bool,
}

/// What to bring back besides statistics.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Extras {
    pub listings: bool,
    /// What the driver prints.
    pub output: bool,
    /// What it prints for the libraries that the pipeline links, for [`Backend::library_output`].
    pub library_output: bool,
    /// Has a copy of the worker compile it, so that a crash costs no new device. Such a job must be
    /// the only one in its batch.
    pub in_copy: bool,
    /// Whether the result may be that of a twin: a pipeline with the same shaders and the same code.
    pub may_share: bool,
}

/// A bug of the driver: its pipeline cache gives a pipeline the code of a twin, though its own differs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FalseHit {
    pub twin: Hash,
    /// Where the two create infos differ.
    pub fields: Vec<String>,
    /// Such state is not checked for every twin, so other results may be wrong.
    pub is_in_fixed_function: bool,
}

/// A loaded driver. It may crash or hang in any call, so only a worker has one.
pub trait Backend: Sized {
    /// Loads the driver that the environment names, and finds its device.
    fn open(device: DeviceChoice, gl: Option<&GlSetup>) -> anyhow::Result<(Self, DeviceInfo)>;

    /// Makes the device for this application info, unless it is at hand. [`Self::compile`] does so
    /// too; calling this first tells a driver that cannot start from a pipeline that crashes it.
    fn prepare(&mut self, application: Option<&Object>) -> Result<(), Failure>;

    /// Compiles the bundle's pipeline, even if it is kept as a library.
    fn compile(
        &mut self,
        bundle: &Bundle,
        extras: Extras,
    ) -> Result<(Compiled, Vec<Listing>), Failure>;

    /// What the driver printed for the libraries that the last pipeline links, whenever it compiled
    /// them.
    fn library_output(&mut self) -> String {
        String::new()
    }

    /// What the last pipeline has shown of the driver's cache.
    fn false_hit(&mut self) -> Option<FalseHit> {
        None
    }
}

/// The API that a worker is set up for.
pub enum Chosen {
    Vulkan(Box<Vulkan>),
    Gl(Box<Gl>),
}

impl Backend for Chosen {
    fn open(device: DeviceChoice, gl: Option<&GlSetup>) -> anyhow::Result<(Self, DeviceInfo)> {
        if gl.is_some() {
            let (backend, info) = Gl::open(device, gl)?;
            Ok((Self::Gl(Box::new(backend)), info))
        } else {
            let (backend, info) = Vulkan::open(device, gl)?;
            Ok((Self::Vulkan(Box::new(backend)), info))
        }
    }

    fn prepare(&mut self, application: Option<&Object>) -> Result<(), Failure> {
        match self {
            Self::Vulkan(backend) => backend.prepare(application),
            Self::Gl(backend) => backend.prepare(application),
        }
    }

    fn compile(
        &mut self,
        bundle: &Bundle,
        extras: Extras,
    ) -> Result<(Compiled, Vec<Listing>), Failure> {
        match self {
            Self::Vulkan(backend) => backend.compile(bundle, extras),
            Self::Gl(backend) => backend.compile(bundle, extras),
        }
    }

    fn library_output(&mut self) -> String {
        match self {
            Self::Vulkan(backend) => backend.library_output(),
            Self::Gl(backend) => backend.library_output(),
        }
    }

    fn false_hit(&mut self) -> Option<FalseHit> {
        match self {
            Self::Vulkan(backend) => backend.false_hit(),
            Self::Gl(backend) => backend.false_hit(),
        }
    }
}

/// The whole process's CPU time in nanoseconds, since a driver may compile on threads of its own.
fn cpu_time() -> u64 {
    let time = rustix::time::clock_gettime(rustix::time::ClockId::ProcessCPUTime);
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}
