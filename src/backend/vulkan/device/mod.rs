//! The instance and device, made as the application made them.

mod application;
mod complaints;
mod extensions;
mod features;
mod instance;
mod properties;

use std::collections::HashSet;
use std::ffi::{CString, c_char};
use std::rc::Rc;

use ash::{khr, vk};

use super::refusal::rejected;
use super::support::{HEAPS_ON_REQUEST, Support};
use crate::model::{Failure, FailureKind};
use features::Features;

pub use application::Application;
pub use instance::{Instance, Loader, text};

const STATISTICS_EXTENSION: &str = "VK_KHR_pipeline_executable_properties";

pub struct Device {
    pub raw: ash::Device,
    pub executables: khr::pipeline_executable_properties::Device,
    pub ray_tracing: khr::ray_tracing_pipeline::Device,
    pub render_pass_2: khr::create_renderpass2::Device,
    pub ycbcr: khr::sampler_ycbcr_conversion::Device,
    /// This owns the instance, so the instance outlives the device.
    pub support: Support,
}

impl Device {
    pub fn new(loader: &Rc<Loader>, application: &Application) -> Result<Self, Failure> {
        let instance = Instance::new(loader, application)?;
        if !instance.offers(STATISTICS_EXTENSION) {
            let reason = format!("the driver lacks {STATISTICS_EXTENSION}, so gives no statistics");
            return Err(Failure::new(FailureKind::Unsupported, reason));
        }
        let mut extensions = extensions::for_device(&instance);
        let mut features = Features::query(&instance, &extensions);
        let on_request = features.on_request();
        features.restrict(application, &mut extensions);
        extensions::drop_unmet(&mut extensions, &instance.facts);
        features.keep_enabled(&extensions);

        let raw = create(&instance, &extensions, &mut features)?;
        let mut facts = instance.facts.clone();
        facts.extend(extensions.into_iter().chain(on_request));
        facts.extend(features.enabled().map(str::to_owned));
        if instance.hides_descriptor_heaps() {
            facts.insert(HEAPS_ON_REQUEST.to_owned());
        }
        let limits = properties::query(&instance, &mut facts);
        let functions = instance.raw.clone();
        let formats = Box::new(move |format| instance.format_features(format));
        let support = Support::new(facts, limits, formats);
        // SAFETY: the device is fresh, and `support` describes it and holds its instance.
        Ok(unsafe { Self::around(&functions, raw, support) })
    }

    /// # Safety
    /// `raw` is from `instance`, which outlives the result, and nothing else destroys it. `support`
    /// is true of it.
    pub unsafe fn around(instance: &ash::Instance, raw: ash::Device, support: Support) -> Self {
        Self {
            executables: khr::pipeline_executable_properties::Device::new(instance, &raw),
            ray_tracing: khr::ray_tracing_pipeline::Device::new(instance, &raw),
            render_pass_2: khr::create_renderpass2::Device::new(instance, &raw),
            ycbcr: khr::sampler_ycbcr_conversion::Device::new(instance, &raw),
            raw,
            support,
        }
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        // SAFETY: every child holds an `Rc` of this device, so none is left. Nothing was submitted.
        unsafe { self.raw.destroy_device(None) };
    }
}

fn create(
    instance: &Instance,
    extensions: &HashSet<String>,
    features: &mut Features,
) -> Result<ash::Device, Failure> {
    let names = ExtensionNames::new(extensions);
    let queues = [vk::DeviceQueueCreateInfo::default()
        .queue_family_index(instance.graphics_family())
        .queue_priorities(&[1.0])];
    let mut info = vk::DeviceCreateInfo::default()
        .queue_create_infos(&queues)
        .enabled_extension_names(&names.pointers);
    info.p_next = features.chain().cast();
    // SAFETY: the physical device is the instance's, and all that `info` points to outlives the call.
    unsafe { instance.raw.create_device(instance.physical, &info, None) }
        .map_err(rejected("vkCreateDevice"))
}

/// Extension names as Vulkan takes them, in a repeatable order.
struct ExtensionNames {
    pointers: Vec<*const c_char>,
    _strings: Vec<CString>,
}

impl ExtensionNames {
    fn new(names: &HashSet<String>) -> Self {
        let strings = names.iter().filter_map(|name| CString::new(&**name).ok());
        let mut strings: Vec<CString> = strings.collect();
        strings.sort_unstable();
        Self {
            pointers: strings.iter().map(|name| name.as_ptr()).collect(),
            _strings: strings,
        }
    }
}
