//! A stand-in for the driver that shows tests what reaches Vulkan.

use std::any::Any;
use std::cell::RefCell;
use std::collections::HashSet;
use std::ffi::{CStr, c_char, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::rc::Rc;
use std::{ptr, slice};

use ash::vk::{self, TaggedStructure};

use super::capture::SampleCapture;
use crate::backend::Extras;
use crate::backend::vulkan::device::Device;
use crate::backend::vulkan::objects::DeviceObjects;
use crate::backend::vulkan::registry::{FEATURE_STRUCTS, STRUCTS};
use crate::backend::vulkan::support::{DeviceLimits, KnownFormat, Support};
use crate::model::Failure;

type Base = vk::BaseInStructure<'static>;

#[derive(Default)]
struct StandInDriver {
    /// The type of each create info so far; its position, from 1, is its handle.
    created: Vec<vk::StructureType>,
    alive: HashSet<u64>,
    inspect: Option<Rc<dyn Fn(*const Base)>>,
    /// A panic cannot cross the C interface, so it waits here.
    panic: Option<Box<dyn Any + Send>>,
}

thread_local! {
    static DRIVER: RefCell<StandInDriver> = RefCell::default();
}

unsafe extern "system" fn create(_: usize, info: *const Base, _: usize, handle: *mut u64) -> i32 {
    if let Some(inspect) = DRIVER.with_borrow(|driver| driver.inspect.clone())
        && let Err(panic) = catch_unwind(AssertUnwindSafe(|| inspect(info)))
    {
        DRIVER.with_borrow_mut(|driver| driver.panic = Some(panic));
    }
    DRIVER.with_borrow_mut(|driver| {
        driver.created.push(array(info, 1)[0].s_type);
        driver.alive.insert(driver.created.len() as u64);
        // SAFETY: every create function takes a place for the handle.
        unsafe { *handle = driver.created.len() as u64 };
    });
    0
}

unsafe extern "system" fn create_pipeline(
    device: usize,
    _cache: u64,
    _count: u32,
    info: *const Base,
    allocator: usize,
    handle: *mut u64,
) -> i32 {
    // SAFETY: the arguments are the caller's.
    unsafe { create(device, info, allocator, handle) }
}

unsafe extern "system" fn create_ray_tracing_pipeline(
    device: usize,
    _operation: u64,
    _cache: u64,
    _count: u32,
    info: *const Base,
    allocator: usize,
    handle: *mut u64,
) -> i32 {
    // SAFETY: the arguments are the caller's.
    unsafe { create(device, info, allocator, handle) }
}

extern "system" fn destroy(_: usize, handle: u64, _: usize) {
    assert!(DRIVER.with_borrow_mut(|driver| driver.alive.remove(&handle)));
}

extern "system" fn destroy_device(_: usize, _: usize) {
    assert!(DRIVER.with_borrow(|driver| driver.alive.is_empty()));
}

extern "system" fn no_executables(_: usize, _: usize, count: &mut u32, _: usize) -> i32 {
    *count = 0;
    0
}

extern "system" fn empty_cache(_: usize, _: u64, size: &mut usize, _: usize) -> i32 {
    *size = 0;
    0
}

extern "system" fn merge_caches(_: usize, _: u64, _: u32, _: usize) -> i32 {
    0
}

unsafe extern "system" fn device_function(_: usize, name: *const c_char) -> *const c_void {
    // SAFETY: Vulkan's names are C strings.
    function(unsafe { CStr::from_ptr(name) })
}

fn function(name: &CStr) -> *const c_void {
    match name.to_str().unwrap() {
        "vkGetDeviceProcAddr" => device_function as _,
        "vkGetPipelineExecutablePropertiesKHR" => no_executables as _,
        "vkCreateGraphicsPipelines" | "vkCreateComputePipelines" => create_pipeline as _,
        "vkCreateRayTracingPipelinesKHR" => create_ray_tracing_pipeline as _,
        "vkGetPipelineCacheData" => empty_cache as _,
        "vkMergePipelineCaches" => merge_caches as _,
        "vkDestroyDevice" => destroy_device as _,
        name if name.starts_with("vkCreate") => create as _,
        name if name.starts_with("vkDestroy") => destroy as _,
        _ => ptr::null(),
    }
}

/// Every version, extension, feature and property.
pub fn every_fact() -> HashSet<String> {
    let of_structs = STRUCTS.iter().flat_map(|item| item.needs.split([',', '+']));
    let of_features = FEATURE_STRUCTS
        .iter()
        .flat_map(|layout| layout.members().chain(layout.extensions()));
    let others = [
        "VK_KHR_push_descriptor",
        "VK_KHR_sampler_mirror_clamp_to_edge",
        "primitiveUnderestimation",
        "support for robustImageAccess",
        "support for robustImageAccess2",
        "support for robustBufferAccess2",
    ];
    let facts = of_structs.chain(of_features).chain(others);
    facts.map(str::to_owned).collect()
}

/// The one format that the stand-in cannot use.
pub const LACKING_FORMAT: vk::Format = vk::Format::X8_D24_UNORM_PACK32;

fn limits() -> DeviceLimits {
    let square = |side| vk::Extent2D::default().width(side).height(side);
    let modes = vk::ResolveModeFlags::SAMPLE_ZERO | vk::ResolveModeFlags::MIN;
    let mut limits = DeviceLimits {
        core: vk::PhysicalDeviceLimits::default()
            .max_bound_descriptor_sets(4)
            .max_push_constants_size(128)
            .max_descriptor_set_samplers(16)
            .max_descriptor_set_sampled_images(16)
            .max_descriptor_set_storage_images(16)
            .max_descriptor_set_storage_buffers(16)
            .max_color_attachments(8)
            .max_viewports(16)
            .max_vertex_input_bindings(16)
            .max_vertex_input_attributes(16)
            .max_compute_work_group_size([1024, 1024, 64])
            .max_compute_work_group_invocations(1024),
        resolve: vk::PhysicalDeviceDepthStencilResolveProperties::default()
            .supported_depth_resolve_modes(modes)
            .supported_stencil_resolve_modes(modes)
            .independent_resolve(true),
        subgroups: vk::PhysicalDeviceSubgroupSizeControlProperties::default()
            .min_subgroup_size(32)
            .max_subgroup_size(64)
            .required_subgroup_size_stages(vk::ShaderStageFlags::COMPUTE),
        shading_rate: vk::PhysicalDeviceFragmentShadingRatePropertiesKHR::default()
            .max_fragment_shading_rate_attachment_texel_size(square(16))
            .max_fragment_shading_rate_attachment_texel_size_aspect_ratio(2),
        sample_locations: vk::PhysicalDeviceSampleLocationsPropertiesEXT::default()
            .max_sample_location_grid_size(square(2))
            .sample_location_sample_counts(vk::SampleCountFlags::TYPE_2),
        push_descriptors: 8,
        divisor: 100,
        views: 6,
        discard_rectangles: 4,
        ..DeviceLimits::default()
    };
    limits.ray_tracing.max_ray_recursion_depth = 1;
    limits.density_layers.max_fragment_density_map_layers = 4;
    limits
}

/// A store on a fresh stand-in device, which can do everything but the `lacking` facts.
pub fn store(lacking: &[&str]) -> DeviceObjects {
    DRIVER.take();
    let mut facts = every_fact();
    facts.retain(|fact| !lacking.contains(&fact.as_str()));
    let formats = |format: KnownFormat| match format.get() {
        LACKING_FORMAT => vk::FormatFeatureFlags::empty(),
        _ => !vk::FormatFeatureFlags::empty(),
    };
    let support = Support::new(facts, limits(), Box::new(formats));
    // SAFETY: each stand-in has the signature of the functions that it is given for.
    let (instance, device) = unsafe {
        (
            ash::Instance::load_with(function, vk::Instance::null()),
            ash::Device::load_with(function, vk::Device::null()),
        )
    };
    // SAFETY: the stand-in has no state but this thread's, and accepts any call.
    let device = unsafe { Device::around(&instance, device, support) };
    DeviceObjects::new(device, crate::backend::vulkan::CodeSource::None)
}

/// How many objects have been created from a `T` since the store was made.
pub fn created<T: TaggedStructure>() -> usize {
    let is_match = |kind: &&vk::StructureType| **kind == T::STRUCTURE_TYPE;
    DRIVER.with_borrow(|driver| driver.created.iter().filter(is_match).count())
}

pub fn alive() -> usize {
    DRIVER.with_borrow(|driver| driver.alive.len())
}

/// The type of the create info that `handle` was made from.
pub fn origin(handle: impl vk::Handle) -> vk::StructureType {
    DRIVER.with_borrow(|driver| driver.created[handle.as_raw() as usize - 1])
}

/// An array in a create info that is being inspected.
pub fn array<'a, T>(pointer: *const T, count: u32) -> &'a [T] {
    if pointer.is_null() {
        return &[];
    }
    // SAFETY: this is the promise of the decoder that the tests are there to check.
    unsafe { slice::from_raw_parts(pointer, count as usize) }
}

/// Every struct that a driver reaches from `info` by `pNext` or by a member that has an `sType`.
fn reachable(info: *const Base, found: &mut Vec<*const Base>) {
    fn each<T>(pointer: *const T, count: u32, found: &mut Vec<*const Base>) {
        for item in array(pointer, count) {
            reachable(ptr::from_ref(item).cast(), found);
        }
    }
    fn view<'a, T: TaggedStructure>(info: *const Base) -> &'a [T] {
        array(
            info.cast(),
            (array(info, 1)[0].s_type == T::STRUCTURE_TYPE).into(),
        )
    }
    found.push(info);
    let next = array(info, 1)[0].p_next;
    if !next.is_null() {
        reachable(next, found);
    }
    for pipeline in view::<vk::ComputePipelineCreateInfo>(info) {
        each(&pipeline.stage, 1, found);
    }
    for pipeline in view::<vk::GraphicsPipelineCreateInfo>(info) {
        each(pipeline.p_stages, pipeline.stage_count, found);
        each(pipeline.p_vertex_input_state, 1, found);
        each(pipeline.p_viewport_state, 1, found);
        each(pipeline.p_rasterization_state, 1, found);
        each(pipeline.p_multisample_state, 1, found);
        each(pipeline.p_color_blend_state, 1, found);
    }
    for pass in view::<vk::RenderPassCreateInfo2>(info) {
        each(pass.p_attachments, pass.attachment_count, found);
        each(pass.p_subpasses, pass.subpass_count, found);
        each(pass.p_dependencies, pass.dependency_count, found);
    }
    for subpass in view::<vk::SubpassDescription2>(info) {
        each(subpass.p_depth_stencil_attachment, 1, found);
    }
}

impl SampleCapture {
    /// Compiles it on a device without the `lacking` facts.
    pub fn outcome(&self, lacking: &[&str]) -> Result<(), Failure> {
        store(lacking)
            .compile(&self.bundle(), Extras::default())
            .map(|_| ())
    }

    /// Asserts that exactly one `T` reaches the driver, and runs `inspect` on it.
    pub fn shows<T: TaggedStructure>(&self, inspect: impl Fn(&T) + 'static) {
        let mut store = store(&[]);
        let seen = Rc::new(RefCell::new(0));
        let counter = Rc::clone(&seen);
        let inspect = move |info| {
            let mut structs = Vec::new();
            reachable(info, &mut structs);
            structs.retain(|&found| array(found, 1)[0].s_type == T::STRUCTURE_TYPE);
            *counter.borrow_mut() += structs.len();
            for found in structs {
                inspect(&array(found.cast(), 1)[0]);
            }
        };
        DRIVER.with_borrow_mut(|driver| driver.inspect = Some(Rc::new(inspect)));
        store.compile(&self.bundle(), Extras::default()).unwrap();
        if let Some(panic) = DRIVER.with_borrow_mut(|driver| driver.panic.take()) {
            resume_unwind(panic);
        }
        assert_eq!(*seen.borrow(), 1);
    }
}
