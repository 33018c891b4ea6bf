//! What a worker compiles with: a graphics API, behind one trait.

#[cfg(test)]
pub mod stand_in;
mod vulkan;

use serde::{Deserialize, Serialize};

pub use vulkan::Vulkan;

use crate::config::DeviceChoice;
use crate::corpus::{Bundle, Object};
use crate::run::{Compiled, Failure, Listing};

/// What the driver says of itself and of the chosen device.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DeviceInfo {
    /// `driverName`, such as `radv`.
    pub driver: String,
    /// `driverInfo`, such as `Mesa 22.3.6`.
    pub version: String,
    pub device: String,
    pub vendor_id: u32,

    /// Whether it has `VK_KHR_pipeline_executable_properties`.
    pub has_statistics: bool,
}

/// What to bring back besides statistics.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Extras {
    pub listings: bool,
    /// What the driver prints.
    pub output: bool,
    /// Has a copy of the worker compile it, so that a crash costs no new device. Such a job must be
    /// the only one in its batch.
    pub in_copy: bool,
}

/// A loaded driver. It may crash or hang in any call, so only a worker has one.
pub trait Backend: Sized {
    /// Loads the driver that the environment names, and finds its device.
    fn open(device: DeviceChoice) -> anyhow::Result<(Self, DeviceInfo)>;

    /// Makes the device for this application info, unless it is at hand. [`Self::compile`] does so
    /// too; calling this first tells a driver that cannot start from a pipeline that crashes it.
    fn prepare(&mut self, application: Option<&Object>) -> Result<(), Failure>;

    /// Compiles the bundle's pipeline afresh, even if it is kept as a library.
    fn compile(
        &mut self,
        bundle: &Bundle,
        extras: Extras,
    ) -> Result<(Compiled, Vec<Listing>), Failure>;
}
