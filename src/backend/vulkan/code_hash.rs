//! Takes a hash of each executable's code, in the cheapest way that its driver allows.

use std::rc::Rc;

use ash::vk;

use crate::backend::DumpFolder;
use crate::backend::cached_code::{self, word_at};
use crate::model::{CodeHash, Executable};

/// Where a driver's code can be had.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CodeSource {
    /// The driver reports a hash itself, or offers no code.
    None,
    Listing,
    Cache(CacheLayout),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CacheLayout {
    Intel,
    Nvk,
    Honeykrisp,
    Turnip,
}

impl CodeSource {
    pub fn of(driver: vk::DriverId) -> Self {
        /// `VK_DRIVER_ID_MESA_HONEYKRISP`, which is newer than `ash`.
        const HONEYKRISP: vk::DriverId = vk::DriverId::from_raw(26);
        match driver {
            vk::DriverId::MESA_NVK => Self::Cache(CacheLayout::Nvk),
            vk::DriverId::MESA_TURNIP => Self::Cache(CacheLayout::Turnip),
            HONEYKRISP => Self::Cache(CacheLayout::Honeykrisp),
            vk::DriverId::INTEL_OPEN_SOURCE_MESA => Self::Cache(CacheLayout::Intel),
            vk::DriverId::MESA_V3DV | vk::DriverId::MESA_PANVK => Self::Listing,
            _ => Self::None,
        }
    }

    /// Whether a pipeline must capture its listings, even if its job does not ask for them.
    pub fn needs_listings(self, is_ray_tracing: bool) -> bool {
        self == Self::Listing || (is_ray_tracing && self == Self::Cache(CacheLayout::Intel))
    }
}

/// The shaders that a pipeline, or a library that it links, has put into its pipeline cache.
#[derive(Clone, Default)]
pub struct CachedShaders(Vec<Rc<CachedShader>>);

struct CachedShader {
    stage: vk::ShaderStageFlags,
    entry: Vec<u8>,
    /// One for each executable of the stage, where the entry tells them apart.
    variants: Vec<CodeHash>,
}

impl CachedShaders {
    /// Reads what `vk_common_GetPipelineCacheData` writes.
    pub fn read(layout: CacheLayout, data: &[u8]) -> Self {
        let dumps = match layout {
            CacheLayout::Intel => DumpFolder::take(),
            _ => Vec::new(),
        };
        let mut shaders = Vec::new();
        for (key, entry) in cache_objects(data).unwrap_or_default() {
            if let Some(stage) = layout.stage_of(key, entry) {
                let variants = match layout {
                    CacheLayout::Intel => cached_code::intel(entry, &dumps),
                    CacheLayout::Turnip => cached_code::ir3(entry),
                    CacheLayout::Nvk | CacheLayout::Honeykrisp => Vec::new(),
                };
                let entry = entry.to_vec();
                shaders.push(Rc::new(CachedShader {
                    stage,
                    entry,
                    variants,
                }));
            }
        }
        Self(shaders)
    }

    /// Adds a library's shaders. They come last, so they count where a link compiles nothing anew.
    pub fn inherit(&mut self, library: &Self) {
        self.0.extend_from_slice(&library.0);
    }

    /// `earlier` is the count of the pipeline's earlier executables of these `stages`.
    pub fn hash(
        &self,
        layout: CacheLayout,
        stages: vk::ShaderStageFlags,
        earlier: usize,
        executable: &Executable,
    ) -> Option<CodeHash> {
        // A ray-tracing pipeline repeats stages, and the cache does not say which shader is which.
        if stages.as_raw() >= vk::ShaderStageFlags::RAYGEN_KHR.as_raw() {
            return None;
        }
        let mut fitting = self.0.iter().filter(|shader| shader.stage == stages);
        fitting.find_map(|shader| match layout {
            CacheLayout::Nvk => cached_code::nvk(
                &shader.entry,
                executable.count(&["Code size", "Code Size"])?,
            ),
            CacheLayout::Honeykrisp => cached_code::honeykrisp(&shader.entry),
            CacheLayout::Intel | CacheLayout::Turnip => shader.variants.get(earlier).copied(),
        })
    }
}

impl CacheLayout {
    /// Turnip's key is a digest of 20 or 32 bytes, with one more for a graphics stage. The other
    /// drivers' entries start with the stage, and so do those that hold its NIR.
    fn stage_of(self, key: &[u8], entry: &[u8]) -> Option<vk::ShaderStageFlags> {
        let stage = match self {
            Self::Turnip if key.len().is_multiple_of(2) => {
                return Some(vk::ShaderStageFlags::COMPUTE);
            }
            Self::Turnip => key.last()?,
            Self::Intel | Self::Nvk | Self::Honeykrisp => entry.first()?,
        };
        // Mesa numbers the stages as Vulkan orders their bits.
        Some(vk::ShaderStageFlags::from_raw(
            1_u32.checked_shl((*stage).into())?,
        ))
    }
}

/// Each object's key and data. After Vulkan's header comes their count, and each starts with its
/// type and the sizes of the two.
fn cache_objects(data: &[u8]) -> Option<Vec<(&[u8], &[u8])>> {
    let header_size = word_at(data, 0)?;
    let mut offset = header_size + 4;
    let mut objects = Vec::new();
    for _ in 0..word_at(data, header_size)? {
        let key_start = offset.next_multiple_of(4) + 12;
        let key_end = key_start + word_at(data, key_start - 8)?;
        let start = key_end.next_multiple_of(8);
        offset = start + word_at(data, key_start - 4)?;
        objects.push((data.get(key_start..key_end)?, data.get(start..offset)?));
    }
    Some(objects)
}
