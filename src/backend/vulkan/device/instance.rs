//! The Vulkan loader, and an instance with the chosen physical device.

use std::collections::HashSet;
use std::ffi::{CStr, FromBytesUntilNulError};
use std::rc::Rc;

use anyhow::Context;
use ash::{khr, vk};

use super::complaints::{self, Complaints};
use super::{Application, ExtensionNames, STATISTICS_EXTENSION, extensions};
use crate::backend::DeviceInfo;
use crate::backend::vulkan::refusal::rejected;
use crate::backend::vulkan::support::KnownFormat;
use crate::driver::DeviceChoice;
use crate::model::{Failure, FailureKind};

pub struct Loader {
    entry: ash::Entry,
    pub version: u32,
    /// Listed once, since each listing makes the loader read every manifest.
    extensions: HashSet<String>,
    choice: DeviceChoice,
}

impl Loader {
    pub fn load(choice: DeviceChoice) -> anyhow::Result<Self> {
        // SAFETY: this runs the initialisers of the system's Vulkan loader, which is what it is for.
        let entry = unsafe { ash::Entry::load() }
            .context("cannot load the Vulkan loader; install libvulkan1 or your system's like")?;
        // SAFETY: neither call takes anything from us.
        let (version, extensions) = unsafe {
            (
                entry.try_enumerate_instance_version()?,
                entry.enumerate_instance_extension_properties(None)?,
            )
        };
        let extensions = names(&extensions);
        anyhow::ensure!(
            extensions.contains("VK_KHR_get_physical_device_properties2"),
            "the Vulkan loader could not load the driver"
        );
        Ok(Self {
            entry,
            version: major_minor(version.unwrap_or(vk::API_VERSION_1_0)),
            extensions,
            choice,
        })
    }
}

pub struct Instance {
    pub raw: ash::Instance,
    pub physical: vk::PhysicalDevice,
    /// The extension's query functions are used because, unlike the core ones, they serve Vulkan 1.0.
    pub queries: khr::get_physical_device_properties2::Instance,
    pub properties: vk::PhysicalDeviceProperties,
    /// The enabled instance extensions, and the versions such as `1.1` that both the application
    /// and the device have.
    pub facts: HashSet<String>,
    /// The device's extensions.
    pub offered: HashSet<String>,
    complaints: Option<Complaints>,
    _loader: Rc<Loader>,
}

impl Instance {
    pub fn new(loader: &Rc<Loader>, application: &Application) -> Result<Self, Failure> {
        let mut enabled = loader.extensions.clone();
        extensions::drop_unmet(&mut enabled, &versions(application.api_version));
        let names = ExtensionNames::new(&enabled);
        let application_info = application.info();
        // The version goes in as recorded: a loader accepts one that is newer than itself.
        let info = vk::InstanceCreateInfo::default()
            .application_info(&application_info)
            .enabled_extension_names(&names.pointers);
        // SAFETY: all that `info` points to outlives the call.
        let raw = unsafe { loader.entry.create_instance(&info, None) }
            .map_err(rejected("vkCreateInstance"))?;
        let can_listen = enabled.contains(complaints::EXTENSION);
        // SAFETY: the extension is enabled, and `drop` ends the listening before the instance.
        let complaints = can_listen.then(|| unsafe { Complaints::listen(&loader.entry, &raw) });
        let mut instance = Self {
            complaints: complaints.flatten(),
            queries: khr::get_physical_device_properties2::Instance::new(&loader.entry, &raw),
            raw,
            physical: vk::PhysicalDevice::null(),
            properties: vk::PhysicalDeviceProperties::default(),
            facts: enabled,
            offered: HashSet::new(),
            _loader: Rc::clone(loader),
        };
        instance.pick_device(loader.choice)?;
        let version = application.api_version.min(instance.properties.api_version);
        instance.facts.extend(versions(version));
        Ok(instance)
    }

    fn pick_device(&mut self, choice: DeviceChoice) -> Result<(), Failure> {
        // SAFETY: the instance is alive.
        let devices = match unsafe { self.raw.enumerate_physical_devices() } {
            // The loader's way to say that no driver has one.
            Err(vk::Result::ERROR_INITIALIZATION_FAILED) => Vec::new(),
            other => other.map_err(rejected("vkEnumeratePhysicalDevices"))?,
        };
        for (index, &device) in (0..).zip(&devices) {
            self.use_device(device)?;
            let is_chosen = match choice {
                DeviceChoice::Index(wanted) => index == wanted,
                DeviceChoice::RenderNode(minor) => {
                    let node = || self.query::<vk::PhysicalDeviceDrmPropertiesEXT>();
                    self.offers("VK_EXT_physical_device_drm")
                        && node().render_minor == i64::from(minor)
                }
            };
            if is_chosen {
                return Ok(());
            }
        }
        let reason = match (devices.len(), choice) {
            (0, _) => "the driver found no device".to_owned(),
            (count, DeviceChoice::Index(wanted)) => {
                format!(
                    "there is no device {wanted}: the driver found {count}, and --device counts from 0"
                )
            }
            (_, DeviceChoice::RenderNode(minor)) => {
                format!("it does not drive /dev/dri/renderD{minor}, which --device names")
            }
        };
        Err(Failure::new(FailureKind::Rejected, reason))
    }

    fn use_device(&mut self, device: vk::PhysicalDevice) -> Result<(), Failure> {
        self.physical = device;
        // SAFETY: the physical device is the instance's.
        let offered = unsafe {
            self.properties = self.raw.get_physical_device_properties(self.physical);
            self.raw
                .enumerate_device_extension_properties(self.physical)
        };
        self.offered = names(&offered.map_err(rejected("vkEnumerateDeviceExtensionProperties"))?);
        Ok(())
    }

    pub fn offers(&self, extension: &str) -> bool {
        self.offered.contains(extension)
    }

    /// Fills in a struct of properties, which the device must know.
    pub fn query<T: vk::ExtendsPhysicalDeviceProperties2 + Default>(&self) -> T {
        let mut properties = T::default();
        let mut chain = vk::PhysicalDeviceProperties2::default().push_next(&mut properties);
        // SAFETY: the physical device is the instance's, and the chain holds two valid structs.
        unsafe {
            self.queries
                .get_physical_device_properties2(self.physical, &mut chain)
        };
        properties
    }

    /// RADV has them as an experiment since Mesa 26.1, whose development builds are numbered 26.0.99.
    pub fn hides_descriptor_heaps(&self) -> bool {
        self.properties.driver_version >= vk::make_api_version(0, 26, 0, 99)
            && !self.offers("VK_EXT_descriptor_heap")
            && self.describe().driver == "radv"
    }

    pub fn driver(&self) -> vk::PhysicalDeviceDriverProperties<'static> {
        if self.facts.contains("1.2") || self.offers("VK_KHR_driver_properties") {
            self.query()
        } else {
            vk::PhysicalDeviceDriverProperties::default()
        }
    }

    pub fn describe(&self) -> DeviceInfo {
        let driver = self.driver();
        DeviceInfo {
            driver: text(driver.driver_name_as_c_str()),
            version: text(driver.driver_info_as_c_str()),
            device: text(self.properties.device_name_as_c_str()),
            vendor_id: self.properties.vendor_id,
            has_statistics: self.offers(STATISTICS_EXTENSION),
        }
    }

    /// The first family that has graphics, or else the first.
    pub fn graphics_family(&self) -> u32 {
        // SAFETY: the physical device is the instance's.
        let families = unsafe {
            self.raw
                .get_physical_device_queue_family_properties(self.physical)
        };
        let has_graphics = |family: &vk::QueueFamilyProperties| {
            family.queue_count > 0 && family.queue_flags.contains(vk::QueueFlags::GRAPHICS)
        };
        families.iter().position(has_graphics).unwrap_or(0) as u32
    }

    /// What a format can do in any tiling, or in a buffer.
    pub fn format_features(&self, format: KnownFormat) -> vk::FormatFeatureFlags {
        // SAFETY: the physical device is the instance's, and knows the format.
        let features = unsafe {
            self.raw
                .get_physical_device_format_properties(self.physical, format.get())
        };
        features.linear_tiling_features
            | features.optimal_tiling_features
            | features.buffer_features
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        self.complaints = None;
        // SAFETY: a device owns its instance, so has been destroyed by now.
        unsafe { self.raw.destroy_instance(None) };
    }
}

pub fn text(name: Result<&CStr, FromBytesUntilNulError>) -> String {
    name.unwrap_or_default().to_string_lossy().into_owned()
}

fn names(extensions: &[vk::ExtensionProperties]) -> HashSet<String> {
    let names = extensions
        .iter()
        .map(|extension| extension.extension_name_as_c_str());
    names.map(text).collect()
}

fn major_minor(version: u32) -> u32 {
    version - vk::api_version_patch(version)
}

/// `1.1` and so on, up to `version`.
fn versions(version: u32) -> HashSet<String> {
    let minors = 1..=vk::api_version_minor(version);
    minors.map(|minor| format!("1.{minor}")).collect()
}
