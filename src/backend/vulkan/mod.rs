//! Replay on Vulkan: the device, the support check, create infos and statistics.

mod code_hash;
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
mod twins;

use std::mem;
use std::rc::Rc;

use super::{Backend, DeviceInfo, Extras, FalseHit};
use crate::digest::Digest;
use crate::driver::{DeviceChoice, GlSetup};
use crate::foz::{Bundle, Object};
use crate::model::{Compiled, Failure, Listing};
use code_hash::CodeSource;
use device::{Application, Device, Instance, Loader};
use objects::DeviceObjects;
use recent::Recent;

/// A worker mostly finishes one capture before it starts the next, so few devices are of use.
const KEPT_DEVICES: usize = 3;

/// The loaded driver, with the devices and libraries that are worth keeping between pipelines.
pub struct Vulkan {
    /// Each device and its objects, by the digest of the application info that it was made for.
    stores: Recent<Option<Digest>, DeviceObjects>,
    /// Without an instance the loader unloads the driver, and loading it is slow.
    _probe: Instance,
    loader: Rc<Loader>,
    code_source: CodeSource,
    library_output: String,
    false_hit: Option<FalseHit>,
}

impl Backend for Vulkan {
    fn open(device: DeviceChoice, _: Option<&GlSetup>) -> anyhow::Result<(Self, DeviceInfo)> {
        let loader = Rc::new(Loader::load(device)?);
        let probe = Instance::new(&loader, &Application::unrecorded(loader.version))
            .map_err(|failure| anyhow::anyhow!(failure.reason))?;
        let info = probe.describe();
        let vulkan = Self {
            stores: Recent::new(KEPT_DEVICES),
            code_source: CodeSource::of(probe.driver().driver_id),
            library_output: String::new(),
            false_hit: None,
            _probe: probe,
            loader,
        };
        Ok((vulkan, info))
    }

    fn prepare(&mut self, application: Option<&Object>) -> Result<(), Failure> {
        self.store(application).map(|_| ())
    }

    fn compile(
        &mut self,
        bundle: &Bundle,
        extras: Extras,
    ) -> Result<(Compiled, Vec<Listing>), Failure> {
        let store = self.store(bundle.application.as_ref())?;
        store.keeps_output = extras.library_output;
        let result = store.compile(bundle, extras);
        let false_hit = store.false_hit.take();
        self.library_output = mem::take(&mut store.library_output);
        self.false_hit = false_hit;
        result
    }

    fn library_output(&mut self) -> String {
        mem::take(&mut self.library_output)
    }

    fn false_hit(&mut self) -> Option<FalseHit> {
        self.false_hit.take()
    }
}

impl Vulkan {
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
            let objects = DeviceObjects::new(device, self.code_source);
            self.stores.insert(key, objects, 1);
        }
        Ok(self.stores.get(&key).expect("the newest entry is kept"))
    }
}
