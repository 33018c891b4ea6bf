//! The support check. Drivers assume valid input, so nothing reaches one that it cannot run, or
//! whose members contradict each other.
//!
//! The decoder asks about single values. The submodules hold the rules that span several.

mod atomics;
mod graphics;
pub mod layouts;
pub mod module;
mod needs;
pub mod pipeline;
pub mod render_pass;
pub mod sampler;
mod stage;

use std::collections::HashSet;
use std::fmt::Display;

use ash::vk;

use super::create_info::newer;
use super::refusal::{Checked, unsupported};
use super::registry::{self, Enumeration, RegistryItem};

/// The fact that the driver hides descriptor heaps unless it is asked for them.
pub const HEAPS_ON_REQUEST: &str = "descriptor heaps on request";

#[derive(Default)]
pub struct DeviceLimits {
    pub core: vk::PhysicalDeviceLimits,
    pub indexing: vk::PhysicalDeviceDescriptorIndexingProperties<'static>,
    pub inline_uniforms: vk::PhysicalDeviceInlineUniformBlockProperties<'static>,
    pub resolve: vk::PhysicalDeviceDepthStencilResolveProperties<'static>,
    pub subgroups: vk::PhysicalDeviceSubgroupSizeControlProperties<'static>,
    pub mesh: vk::PhysicalDeviceMeshShaderPropertiesEXT<'static>,
    pub nv_mesh: vk::PhysicalDeviceMeshShaderPropertiesNV<'static>,
    pub ray_tracing: vk::PhysicalDeviceRayTracingPipelinePropertiesKHR<'static>,
    pub acceleration: vk::PhysicalDeviceAccelerationStructurePropertiesKHR<'static>,
    pub shading_rate: vk::PhysicalDeviceFragmentShadingRatePropertiesKHR<'static>,
    pub sample_locations: vk::PhysicalDeviceSampleLocationsPropertiesEXT<'static>,
    pub dynamic_buffers: newer::Maintenance7Properties,
    pub density_layers: newer::FragmentDensityMapLayeredProperties,
    pub push_descriptors: u32,
    pub divisor: u32,
    pub views: u32,
    pub discard_rectangles: u32,
}

/// A format that the device's version or extensions define. Drivers index tables by it.
pub struct KnownFormat(vk::Format);

impl KnownFormat {
    pub fn get(self) -> vk::Format {
        self.0
    }
}

pub type FormatFeatures = Box<dyn Fn(KnownFormat) -> vk::FormatFeatureFlags>;

/// What one device, as it was created, can do.
pub struct Support {
    /// The versions, enabled extensions, enabled features and properties that hold.
    facts: HashSet<String>,
    limits: DeviceLimits,
    formats: FormatFeatures,
}

/// What a format is wanted for.
#[derive(Clone, Copy)]
enum FormatUse {
    Vertex,
    Color,
    DepthStencil,
    Input,
}

impl Support {
    pub fn new(mut facts: HashSet<String>, limits: DeviceLimits, formats: FormatFeatures) -> Self {
        for (extension, feature) in needs::IMPLIED_FEATURES {
            if facts.contains(extension) {
                facts.insert(feature.to_owned());
            }
        }
        Self {
            facts,
            limits,
            formats,
        }
    }

    pub fn has(&self, needs: &str) -> bool {
        registry::holds(needs, |fact| self.facts.contains(fact))
    }

    pub fn require(&self, what: impl Display, needs: &str) -> Checked {
        if self.has(needs) {
            return Ok(());
        }
        Err(unsupported(format!("{what} needs {}", self.lacking(needs))))
    }

    /// Says what the device lacks, for those alternatives of `needs` that it comes nearest to.
    fn lacking(&self, needs: &str) -> String {
        let lacks = |all: &str| -> Vec<String> {
            let absent = all.split('+').filter(|&fact| !self.facts.contains(fact));
            let words = absent.map(|fact| {
                if fact.starts_with("1.") {
                    format!("Vulkan {fact}")
                } else {
                    fact.to_owned()
                }
            });
            words.collect()
        };
        let alternatives: Vec<Vec<String>> = needs.split(',').map(lacks).collect();
        let fewest = alternatives.iter().map(Vec::len).min();
        let nearest = alternatives.iter().filter(|all| Some(all.len()) == fewest);
        let mut words: Vec<String> = nearest.map(|all| all.join(" and ")).collect();
        words.sort_unstable();
        words.dedup();
        let lacking = words.join(" or ");
        let is_about_heaps =
            |fact: &String| ["VK_EXT_descriptor_heap", "descriptorHeap"].contains(&fact.as_str());
        if self.facts.contains(HEAPS_ON_REQUEST)
            && alternatives.iter().flatten().any(is_about_heaps)
        {
            return format!("{lacking}, which --env RADV_EXPERIMENTAL=heap turns on");
        }
        lacking
    }

    /// A struct, an enum value or a flag bit.
    pub fn item(&self, item: &RegistryItem) -> Checked {
        self.require(item.name, item.needs)?;
        self.require(item.name, needs::features_of(item.name))
    }

    pub fn value(&self, enumeration: Enumeration, value: u64) -> Checked {
        let item = registry::find(enumeration.items, value).ok_or_else(|| {
            let name = enumeration.name;
            unsupported(format!(
                "the value {value} of Vk{name} is unknown to shaderstat"
            ))
        })?;
        self.item(item)
    }

    pub fn mask(&self, enumeration: Enumeration, mut mask: u64) -> Checked {
        while mask != 0 {
            let bit = 1 << mask.trailing_zeros();
            self.value(enumeration, bit)?;
            mask ^= bit;
        }
        Ok(())
    }

    /// `UNDEFINED`, which stands for no attachment, passes.
    fn format(&self, format: u64, usage: FormatUse) -> Checked {
        use vk::FormatFeatureFlags as Feature;
        const FORMATS: Enumeration = Enumeration::named("Format");
        let (feature, role) = match usage {
            FormatUse::Vertex => (Feature::VERTEX_BUFFER, "a vertex attribute"),
            FormatUse::Color => (Feature::COLOR_ATTACHMENT, "a colour attachment"),
            FormatUse::DepthStencil => (
                Feature::DEPTH_STENCIL_ATTACHMENT,
                "a depth/stencil attachment",
            ),
            FormatUse::Input => (Feature::SAMPLED_IMAGE, "an input attachment"),
        };
        self.value(FORMATS, format)?;
        let is_unused = format == 0 && !matches!(usage, FormatUse::Vertex);
        let known = KnownFormat(vk::Format::from_raw(format as i32));
        if is_unused || (self.formats)(known).contains(feature) {
            return Ok(());
        }
        let name = registry::find(FORMATS.items, format).map_or("", |item| item.name);
        Err(unsupported(format!("{name} is not supported as {role}")))
    }

    fn view_mask(&self, mask: u64) -> Checked {
        if mask == 0 {
            return Ok(());
        }
        self.require("a view mask", "multiview")?;
        let views = mask.ilog2() + 1;
        within("the number of views", views, self.limits.views)
    }

    fn color_attachments(&self, count: u64) -> Checked {
        let limit = self.limits.core.max_color_attachments;
        within("the number of colour attachments", count, limit)
    }
}

/// The amount stays out of the reason, so that like failures are counted together.
fn within(what: &str, amount: impl Into<u64>, limit: u32) -> Checked {
    if amount.into() > limit.into() {
        return Err(unsupported(format!(
            "{what} is over the device's limit of {limit}"
        )));
    }
    Ok(())
}
