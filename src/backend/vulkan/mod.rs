//! Inside a worker: the device, the support check, create infos and statistics.

mod create_info;
mod declarations;
mod device;
mod executables;
mod handle;
mod info;
mod objects;
mod pipeline;
mod recent;
mod refusal;
mod registry;
mod support;
#[cfg(test)]
mod tests;

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::corpus::{Bundle, Object};
use crate::digest::Digest;
use crate::run::{Compiled, Failure};
use device::{Application, Device, Instance, Loader};
use objects::DeviceObjects;
use recent::Recent;

/// A worker mostly finishes one capture before it starts the next, so few devices are of use.
const KEPT_DEVICES: usize = 3;

/// What the driver says of itself and of its first device.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DeviceInfo {
    /// `driverName`, such as `radv`.
    pub driver: String,
    /// `driverInfo`, such as `Mesa 22.3.6`.
    pub version: String,
    pub device: String,
    pub vendor_id: u32,
    pub device_id: u32,
    /// Whether it has `VK_KHR_pipeline_executable_properties`.
    pub has_statistics: bool,
}

/// One internal representation of one executable, such as its assembly.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Listing {
    /// The index into [`Compiled::executables`].
    pub executable: usize,
    pub name: String,
    pub text: String,
}

/// The loaded driver, with the devices and libraries that are worth keeping between pipelines.
pub struct Session {
    /// By the digest of the application info.
    stores: Recent<Option<Digest>, DeviceObjects>,
    /// Without an instance the loader unloads the driver, and loading it is slow.
    _probe: Instance,
    loader: Rc<Loader>,
}

impl Session {
    /// Loads the Vulkan loader and finds the first device. The environment picks the driver.
    pub fn open() -> anyhow::Result<(Self, DeviceInfo)> {
        let loader = Rc::new(Loader::load()?);
        let probe = Instance::new(&loader, &Application::unrecorded(loader.version))
            .map_err(|failure| anyhow::anyhow!(failure.reason))?;
        let info = probe.describe();
        let session = Self {
            stores: Recent::new(KEPT_DEVICES),
            _probe: probe,
            loader,
        };
        Ok((session, info))
    }

    /// Makes the device for this application info, unless it is at hand. [`Self::compile`] does so
    /// too; calling this first tells a driver that cannot start from a pipeline that crashes it.
    pub fn prepare(&mut self, application: Option<&Object>) -> Result<(), Failure> {
        self.store(application).map(|_| ())
    }

    /// Compiles the bundle's pipeline afresh, even if it is kept as a library. The listings are
    /// empty unless asked for.
    pub fn compile(
        &mut self,
        bundle: &Bundle,
        with_listings: bool,
    ) -> Result<(Compiled, Vec<Listing>), Failure> {
        self.store(bundle.application.as_ref())?
            .compile(bundle, with_listings)
    }

    fn store(&mut self, recorded: Option<&Object>) -> Result<&mut DeviceObjects, Failure> {
        let key = recorded.map(|object| object.digest);
        if self.stores.get(&key).is_none() {
            let application = match recorded {
                Some(object) => Application::read(&object.entry)?,
                None => None,
            };
            let application =
                application.unwrap_or_else(|| Application::unrecorded(self.loader.version));
            let device = Device::new(&self.loader, &application)?;
            self.stores.insert(key, DeviceObjects::new(device), 1);
        }
        Ok(self.stores.get(&key).expect("the newest entry is kept"))
    }
}
