//! The call that compiles a pipeline, and how long it takes.

use std::ffi::c_void;
use std::ptr;
use std::rc::Rc;
use std::time::Instant;

use ash::vk::{self, PipelineCreateFlags2KHR as Flags, TaggedStructure};
use serde_json::Value;

use super::code_hash::{CachedShaders, CodeSource};
use super::create_info::Decoded;
use super::device::Device;
use super::handle::Owned;
use super::info::Info;
use super::refusal::rejected;
use crate::backend::cpu_time;
use crate::model::{Failure, Timing};

const CAPTURE_DATA: Flags = Flags::from_raw(1 << 31);
/// Vulkan's header, and Mesa's count of entries.
const EMPTY_CACHE_SIZE: usize = 36;

pub enum CreateInfo {
    Graphics(Decoded<vk::GraphicsPipelineCreateInfo<'static>>),
    Compute(Decoded<vk::ComputePipelineCreateInfo<'static>>),
    RayTracing(Decoded<vk::RayTracingPipelineCreateInfoKHR<'static>>),
}

/// What a compile leaves besides the pipeline.
pub struct Feedback {
    pub timing: Timing,
    /// The driver's nanoseconds for each stage.
    pub stages: Vec<(vk::ShaderStageFlags, u64)>,
    pub shaders: CachedShaders,
    pub has_listings: bool,
    /// Whether the driver found the whole pipeline in the cache.
    pub is_hit: bool,
}

/// Asks for statistics, and drops the flags that would tie the pipeline to a parent or to a cache.
pub fn adjust_flags(info: &mut Value, with_listings: bool) {
    let dropped = Flags::DERIVATIVE
        | Flags::ALLOW_DERIVATIVES
        | Flags::CAPTURE_INTERNAL_REPRESENTATIONS
        | Flags::EARLY_RETURN_ON_FAILURE
        | Flags::FAIL_ON_PIPELINE_COMPILE_REQUIRED
        | CAPTURE_DATA;
    let mut added = Flags::CAPTURE_STATISTICS;
    if with_listings {
        added |= Flags::CAPTURE_INTERNAL_REPRESENTATIONS;
    }
    let adjust = |holder: &mut Value| {
        if let Some(flags) = holder["flags"].as_u64() {
            holder["flags"] = (Flags::from_raw(flags) & !dropped | added).as_raw().into();
        }
    };
    let wide = vk::PipelineCreateFlags2CreateInfoKHR::STRUCTURE_TYPE.as_raw();
    let chain = info.get_mut("pNext").and_then(Value::as_array_mut);
    match chain.and_then(|chain| chain.iter_mut().find(|link| link["sType"] == wide)) {
        Some(holder) => {
            adjust(holder);
            // Vulkan ignores the 32-bit flags then, so a capture may hold anything in them.
            info["flags"] = 0.into();
        }
        None => adjust(info),
    }
}

/// A cache with the entries of `sources`. Of those with one key, it has the first.
///
/// An empty one makes a compile a real one. With none, the driver would use its own, which only grows.
pub fn new_cache(device: &Rc<Device>, sources: &[&Owned]) -> Result<Owned, Failure> {
    // SAFETY: the create info is empty, and the handle is fresh.
    let cache = unsafe {
        let cache = device.raw.create_pipeline_cache(&Default::default(), None);
        Owned::new(device, cache.map_err(rejected("vkCreatePipelineCache"))?)
    };
    for source in sources {
        // SAFETY: both caches are alive, and the callers take them from this device.
        unsafe {
            device
                .raw
                .merge_pipeline_caches(cache.get(), &[source.get()])
        }
        .map_err(rejected("vkMergePipelineCaches"))?;
    }
    Ok(cache)
}

/// # Safety
/// `decoded` is `info`, which has passed the support check. The handles in it and `cache` are alive.
pub unsafe fn create(
    device: &Rc<Device>,
    decoded: &mut CreateInfo,
    info: Info,
    code_source: CodeSource,
    has_listings: bool,
    cache: vk::PipelineCache,
) -> Result<(Owned, Feedback), Failure> {
    let mut whole = vk::PipelineCreationFeedback::default();
    let mut stages = vec![whole; decoded.feedback_count()];
    let mut feedback = vk::PipelineCreationFeedbackCreateInfo::default()
        .pipeline_creation_feedback(&mut whole)
        .pipeline_stage_creation_feedbacks(&mut stages);
    feedback.p_next = *decoded.chain();
    if device.support.has("1.3,VK_EXT_pipeline_creation_feedback") {
        *decoded.chain() = ptr::from_ref(&feedback).cast();
    }

    // SAFETY: the caller's promise.
    let size_before = unsafe { cache_size(device, cache) }?;
    let started = Instant::now();
    let cpu_before = cpu_time();
    // SAFETY: the caller's promise; the feedback structs and the cache outlive the call.
    let handle = unsafe { decoded.call(device, cache) };
    let cpu = cpu_time() - cpu_before;
    let wall = started.elapsed();
    *decoded.chain() = feedback.p_next;
    // SAFETY: the handle is fresh.
    let handle = unsafe { Owned::new(device, handle?) };

    let mut shaders = CachedShaders::default();
    if let CodeSource::Cache(layout) = code_source {
        // SAFETY: the cache is alive, and from this device.
        let data = unsafe { cache_data(device, cache) }?;
        shaders = CachedShaders::read(layout, &data);
    }

    let hit = vk::PipelineCreationFeedbackFlags::VALID
        | vk::PipelineCreationFeedbackFlags::APPLICATION_PIPELINE_CACHE_HIT;
    // Turnip never sets the flag for a graphics pipeline, but a compile would have added to the cache.
    // SAFETY: the caller's promise.
    let is_hit = whole.flags.contains(hit)
        || (size_before > EMPTY_CACHE_SIZE && unsafe { cache_size(device, cache) }? == size_before);

    let kinds = info.stages().map(Info::stage);
    let feedback = Feedback {
        timing: Timing {
            wall: wall.as_nanos() as u64,
            cpu,
            feedback: duration(whole),
        },
        stages: kinds.zip(stages.into_iter().map(duration)).collect(),
        shaders,
        has_listings,
        is_hit,
    };
    Ok((handle, feedback))
}

/// # Safety
/// `cache` is alive, and from `device`.
unsafe fn cache_size(device: &Device, cache: vk::PipelineCache) -> Result<usize, Failure> {
    let get = device.raw.fp_v1_0().get_pipeline_cache_data;
    let mut size = 0;
    // SAFETY: the caller's promise; without a buffer, the call only writes the size.
    let result = unsafe { get(device.raw.handle(), cache, &mut size, ptr::null_mut()) };
    result
        .result_with_success(size)
        .map_err(rejected("vkGetPipelineCacheData"))
}

/// Mesa needs room for the header of an entry that it then leaves out, as NVK does with a shader that
/// has a listing. It does not count that room, so ash's loop for an exact size would never end.
///
/// # Safety
/// `cache` is alive, and from `device`.
unsafe fn cache_data(device: &Device, cache: vk::PipelineCache) -> Result<Vec<u8>, Failure> {
    const SPARE_ROOM: usize = 256;
    let get = device.raw.fp_v1_0().get_pipeline_cache_data;
    // SAFETY: the caller's promise.
    let mut size = unsafe { cache_size(device, cache) }? + SPARE_ROOM;
    let mut data = vec![0; size];
    // SAFETY: the caller's promise, and the buffer has the size that is stated.
    let filled = unsafe {
        get(
            device.raw.handle(),
            cache,
            &mut size,
            data.as_mut_ptr().cast(),
        )
    };
    filled
        .result()
        .map_err(rejected("vkGetPipelineCacheData"))?;
    data.truncate(size);
    Ok(data)
}

impl CreateInfo {
    /// Stages repeat in a ray-tracing pipeline, so their feedback fits no executable.
    fn feedback_count(&self) -> usize {
        match self {
            Self::Graphics(decoded) => decoded.info.stage_count as usize,
            Self::Compute(_) => 1,
            Self::RayTracing(_) => 0,
        }
    }

    fn chain(&mut self) -> &mut *const c_void {
        match self {
            Self::Graphics(decoded) => &mut decoded.info.p_next,
            Self::Compute(decoded) => &mut decoded.info.p_next,
            Self::RayTracing(decoded) => &mut decoded.info.p_next,
        }
    }

    /// # Safety
    /// As [`create`].
    unsafe fn call(
        &self,
        device: &Device,
        cache: vk::PipelineCache,
    ) -> Result<vk::Pipeline, Failure> {
        const NO_PARENT: i32 = -1;
        // SAFETY: the caller's promise.
        let (name, result) = unsafe {
            match self {
                Self::Graphics(decoded) => {
                    let infos = [decoded.info.base_pipeline_index(NO_PARENT)];
                    let result = device.raw.create_graphics_pipelines(cache, &infos, None);
                    ("vkCreateGraphicsPipelines", result)
                }
                Self::Compute(decoded) => {
                    let infos = [decoded.info.base_pipeline_index(NO_PARENT)];
                    let result = device.raw.create_compute_pipelines(cache, &infos, None);
                    ("vkCreateComputePipelines", result)
                }
                Self::RayTracing(decoded) => {
                    let infos = [decoded.info.base_pipeline_index(NO_PARENT)];
                    let at_once = vk::DeferredOperationKHR::null();
                    let result = device
                        .ray_tracing
                        .create_ray_tracing_pipelines(at_once, cache, &infos, None);
                    ("vkCreateRayTracingPipelinesKHR", result)
                }
            }
        };
        let pipelines = result.map_err(|(_, result)| rejected(name)(result))?;
        Ok(pipelines[0])
    }
}

fn duration(feedback: vk::PipelineCreationFeedback) -> u64 {
    let is_valid = feedback
        .flags
        .contains(vk::PipelineCreationFeedbackFlags::VALID);
    if is_valid { feedback.duration } else { 0 }
}
