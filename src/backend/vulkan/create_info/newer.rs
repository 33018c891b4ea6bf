//! What Vulkan has gained since ash 0.38, laid out as vk.xml gives it.

use std::ffi::c_void;

use ash::vk::{self, TaggedStructure};
use serde_json::Value;

use super::{Decode, Decoder, JsonKey, structs};
use crate::backend::vulkan::refusal::{Checked, ensure, unsupported};

pub const DESCRIPTOR_HEAP: vk::PipelineCreateFlags2KHR =
    vk::PipelineCreateFlags2KHR::from_raw(1 << 36);
const DYNAMIC_DEPTH_CLAMP_RANGE: vk::DynamicState = vk::DynamicState::from_raw(1000582000);
const CLAMP_TO_USER_RANGE: i32 = 1;

macro_rules! enums {
    ($($name:ident($raw:ty);)*) => {$(
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        #[repr(transparent)]
        pub struct $name(pub $raw);

        impl $name {
            pub fn from_raw(raw: $raw) -> Self {
                Self(raw)
            }
        }
    )*};
}

enums! {
    DepthClampModeEXT(i32);
    DescriptorMappingSourceEXT(i32);
    SpirvResourceTypeFlagsEXT(u32);
}

/// Structs that start with `sType` and `pNext`.
macro_rules! tagged {
    ($($name:ident = $tag:literal { $($field:ident: $type:ty),* $(,)? })*) => {$(
        #[derive(Clone, Copy)]
        #[repr(C)]
        pub struct $name {
            pub s_type: vk::StructureType,
            pub p_next: *const c_void,
            $(pub $field: $type),*
        }

        // SAFETY: the struct is `repr(C)` and starts as `VkBaseInStructure` does.
        unsafe impl TaggedStructure for $name {
            const STRUCTURE_TYPE: vk::StructureType = vk::StructureType::from_raw($tag);
        }

        impl Default for $name {
            fn default() -> Self {
                Self {
                    s_type: Self::STRUCTURE_TYPE,
                    p_next: std::ptr::null(),
                    $($field: Default::default()),*
                }
            }
        }
    )*};
}

tagged! {
    CustomResolveCreateInfo = 1000628002 {
        custom_resolve: vk::Bool32,
        color_attachment_count: u32,
        p_color_attachment_formats: *const vk::Format,
        depth_attachment_format: vk::Format,
        stencil_attachment_format: vk::Format,
    }
    PipelineFragmentDensityMapLayeredCreateInfo = 1000611002 { max_fragment_density_map_layers: u32 }
    PipelineViewportDepthClampControlCreateInfo = 1000582001 {
        depth_clamp_mode: DepthClampModeEXT,
        p_depth_clamp_range: *const DepthClampRange,
    }
    RayTracingPipelineClusterAccelerationStructureCreateInfo = 1000569007 {
        allow_cluster_acceleration_structure: vk::Bool32,
    }
    ShaderDescriptorSetAndBindingMappingInfo = 1000135006 {
        mapping_count: u32,
        p_mappings: *const DescriptorSetAndBindingMapping,
    }
    DescriptorSetAndBindingMapping = 1000135005 {
        descriptor_set: u32,
        first_binding: u32,
        binding_count: u32,
        resource_mask: SpirvResourceTypeFlagsEXT,
        source: DescriptorMappingSourceEXT,
        source_data: MappingSourceData,
    }
    FragmentDensityMapLayeredProperties = 1000611001 { max_fragment_density_map_layers: u32 }
    Maintenance7Properties = 1000562001 {
        robust_fragment_shading_rate_attachment_access: vk::Bool32,
        separate_depth_stencil_attachment_access: vk::Bool32,
        max_uniform_buffers_dynamic: u32,
        max_storage_buffers_dynamic: u32,
        max_buffers_dynamic: u32,
        max_update_after_bind_uniform_buffers_dynamic: u32,
        max_update_after_bind_storage_buffers_dynamic: u32,
        max_update_after_bind_buffers_dynamic: u32,
    }
}

// SAFETY: vk.xml says that it extends `VkPhysicalDeviceProperties2`.
unsafe impl vk::ExtendsPhysicalDeviceProperties2 for FragmentDensityMapLayeredProperties {}
// SAFETY: likewise.
unsafe impl vk::ExtendsPhysicalDeviceProperties2 for Maintenance7Properties {}

structs! {
    DescriptorSetAndBindingMapping {
        p_next, descriptor_set, first_binding, binding_count, resource_mask = unchecked(), source,
        source_data = selected_source(),
    }
}

/// Structs with no `sType`, whose every member is read from the key of its name.
macro_rules! plain {
    ($($name:ident { $($field:ident: $type:ty),* $(,)? })*) => {$(
        #[derive(Clone, Copy, Default)]
        #[repr(C)]
        pub struct $name {
            $(pub $field: $type),*
        }

        structs! { $name { $($field),* } }
    )*};
}

type Sampler = *const vk::SamplerCreateInfo<'static>;

plain! {
    DepthClampRange { min_depth_clamp: f32, max_depth_clamp: f32 }
    ConstantOffset {
        heap_offset: u32, heap_array_stride: u32, p_embedded_sampler: Sampler,
        sampler_heap_offset: u32, sampler_heap_array_stride: u32,
    }
    PushIndex {
        heap_offset: u32, push_offset: u32, heap_index_stride: u32, heap_array_stride: u32,
        p_embedded_sampler: Sampler, use_combined_image_sampler_index: vk::Bool32,
        sampler_heap_offset: u32, sampler_push_offset: u32, sampler_heap_index_stride: u32,
        sampler_heap_array_stride: u32,
    }
    IndirectIndex {
        heap_offset: u32, push_offset: u32, address_offset: u32, heap_index_stride: u32,
        heap_array_stride: u32, p_embedded_sampler: Sampler,
        use_combined_image_sampler_index: vk::Bool32, sampler_heap_offset: u32,
        sampler_push_offset: u32, sampler_address_offset: u32, sampler_heap_index_stride: u32,
        sampler_heap_array_stride: u32,
    }
    IndirectIndexArray {
        heap_offset: u32, push_offset: u32, address_offset: u32, heap_index_stride: u32,
        p_embedded_sampler: Sampler, use_combined_image_sampler_index: vk::Bool32,
        sampler_heap_offset: u32, sampler_push_offset: u32, sampler_address_offset: u32,
        sampler_heap_index_stride: u32,
    }
    HeapData { heap_offset: u32, push_offset: u32 }
    IndirectAddress { push_offset: u32, address_offset: u32 }
    ShaderRecordIndex {
        heap_offset: u32, shader_record_offset: u32, heap_index_stride: u32, heap_array_stride: u32,
        p_embedded_sampler: Sampler, use_combined_image_sampler_index: vk::Bool32,
        sampler_heap_offset: u32, sampler_shader_record_offset: u32, sampler_heap_index_stride: u32,
        sampler_heap_array_stride: u32,
    }
}

/// The members of `VkDescriptorMappingSourceDataEXT`, each after the `source` that selects it.
macro_rules! sources {
    ($($source:literal => $field:ident: $type:ty),* $(,)?) => {
        #[derive(Clone, Copy)]
        #[repr(C)]
        pub union MappingSourceData {
            $(pub $field: $type),*
        }

        impl Decoder<'_> {
            fn selected_source(&mut self, mapping: &Value, key: &str) -> Checked<MappingSourceData> {
                let mut data = MappingSourceData::default();
                match mapping["source"].as_u64() {
                    $(Some($source) => {
                        data.$field = self.member(&mapping[key], structs!(@key $field))?;
                    })*
                    _ => return Err(unsupported("a descriptor mapping's source is unknown to shaderstat")),
                }
                Ok(data)
            }
        }
    };
}

sources! {
    0 => constant_offset: ConstantOffset,
    1 => push_index: PushIndex,
    2 => indirect_index: IndirectIndex,
    3 => indirect_index_array: IndirectIndexArray,
    4 => heap_data: HeapData,
    5 => push_data_offset: u32,
    6 => push_address_offset: u32,
    7 => indirect_address: IndirectAddress,
    8 => shader_record_index: ShaderRecordIndex,
    9 => shader_record_data_offset: u32,
    10 => shader_record_address_offset: u32,
}

impl Default for MappingSourceData {
    fn default() -> Self {
        // The largest member, since drivers hash the union whole.
        let indirect_index = IndirectIndex::default();
        Self { indirect_index }
    }
}

impl Decoder<'_> {
    pub(super) fn clamp_range(
        &mut self,
        object: &Value,
        key: &str,
    ) -> Checked<*const DepthClampRange> {
        let range: *const DepthClampRange = self.member(object, key)?;
        let is_read = object["depthClampMode"] == CLAMP_TO_USER_RANGE
            && !self.root.is_dynamic(DYNAMIC_DEPTH_CLAMP_RANGE);
        ensure(!(is_read && range.is_null()), "depthClampRange is absent")?;
        Ok(range)
    }
}
