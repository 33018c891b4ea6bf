//! Takes a hash of each executable's code, in the cheapest way that its driver allows.

use std::rc::Rc;

use ash::vk;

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
            vk::DriverId::INTEL_OPEN_SOURCE_MESA
            | vk::DriverId::MESA_V3DV
            | vk::DriverId::MESA_PANVK => Self::Listing,
            _ => Self::None,
        }
    }
}

/// The shaders that a pipeline, or a library that it links, has put into its pipeline cache.
#[derive(Clone, Default)]
pub struct CachedShaders(Vec<Rc<CachedShader>>);

struct CachedShader {
    stage: vk::ShaderStageFlags,
    entry: Vec<u8>,
}

impl CachedShaders {
    /// Reads what `vk_common_GetPipelineCacheData` writes.
    pub fn read(layout: CacheLayout, data: &[u8]) -> Self {
        let mut shaders = Vec::new();
        for (key, entry) in cache_objects(data).unwrap_or_default() {
            if let Some(stage) = layout.stage_of(key, entry) {
                let entry = entry.to_vec();
                shaders.push(Rc::new(CachedShader { stage, entry }));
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
        let mut fitting = self.0.iter().filter(|shader| shader.stage == stages);
        fitting.find_map(|shader| match layout {
            CacheLayout::Nvk => cached_code::nvk(
                &shader.entry,
                executable.count(&["Code size", "Code Size"])?,
            ),
            CacheLayout::Honeykrisp => cached_code::honeykrisp(&shader.entry),
            CacheLayout::Turnip => cached_code::ir3(&shader.entry).get(earlier).copied(),
        })
    }
}

impl CacheLayout {
    /// Turnip's key is a digest of 20 or 32 bytes, with one more for a graphics stage. The other
    /// drivers' entries start with the stage, and so do those that hold its NIR.
    fn stage_of(self, key: &[u8], entry: &[u8]) -> Option<vk::ShaderStageFlags> {
        let stage = match self {
            Self::Turnip if key.len() % 2 == 0 => return Some(vk::ShaderStageFlags::COMPUTE),
            Self::Turnip => key.last()?,
            Self::Nvk | Self::Honeykrisp => entry.first()?,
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
