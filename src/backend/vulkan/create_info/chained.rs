//! The structs that a `pNext` chain can hold. A new one needs an entry here, with its fields in these forms:
//!
//! | Form | Meaning |
//! |---|---|
//! | `field` | Read from the key of the same name in camel case, without `p_`. Enums, flags and handles are checked by their type. |
//! | `field as "key"` | Read from another key |
//! | `p_items[item_count]` | An array, and the field that takes its length |
//! | `field = needs("feature")` | Any value but zero needs the feature |
//! | `field = unless(Dynamic::STATE)` | Not checked if that state is dynamic |
//! | `p_items = counted("itemCount", &[Dynamic::STATE])` | An array whose length is in the key `itemCount`. The array may be absent if that state is dynamic. |
//!
//! The other forms are the methods of `Decoder` in `create_info/mod.rs`. A struct that ash lacks is declared
//! first in `create_info/newer.rs`, and a new enum type is named in `create_info/values.rs`. Then add a row
//! to `src/backend/vulkan/tests/structs.rs`, which checks the values that a mock driver receives.

use std::ffi::c_void;

use ash::vk::{self, DynamicState as Dynamic, TaggedStructure};
use serde_json::Value;

use super::{Decode, Decoder, JsonKey, newer, structs};
use crate::backend::vulkan::info::Info;
use crate::backend::vulkan::refusal::{Checked, ensure};

/// Decodes one struct and puts it in front of a chain.
type Link = fn(&Value, &mut Decoder, *const c_void) -> Checked<*const c_void>;

/// As `structs!`. A struct that stands in for another names it after `where stored as`.
macro_rules! chained {
    ($($type:ty $(where stored as $stored:ty)? { $($fields:tt)* })*) => {
        structs! { $($type { $($fields)* })* }

        static LINKS: &[(vk::StructureType, Link)] = &[$((
            [$(<$stored>::STRUCTURE_TYPE,)? <$type>::STRUCTURE_TYPE][0],
            |value, decoder, next| {
                let mut link = <$type>::decode(value, decoder)?;
                link.p_next = next.cast_mut();
                Ok(decoder.keep(vec![link]).cast())
            },
        )),*];
    };
}

pub fn decoder_of(structure_type: u32) -> Option<Link> {
    let mut links = LINKS.iter();
    let found = links.find(|(kind, _)| kind.as_raw().cast_unsigned() == structure_type);
    found.map(|&(_, link)| link)
}

fn color_count(info: Info) -> u64 {
    info.number("colorAttachmentCount")
}

chained! {
    // Samplers.
    vk::SamplerYcbcrConversionInfo<'static> where stored as vk::SamplerYcbcrConversionCreateInfo {
        conversion = conversion(),
    }
    vk::SamplerCustomBorderColorCreateInfoEXT<'static> { custom_border_color, format }
    vk::SamplerReductionModeCreateInfo<'static> { reduction_mode }
    vk::SamplerBorderColorComponentMappingCreateInfoEXT<'static> { components, srgb }

    // Set layouts.
    vk::DescriptorSetLayoutBindingFlagsCreateInfo<'static> { p_binding_flags[binding_count] }
    vk::MutableDescriptorTypeCreateInfoEXT<'static> {
        p_mutable_descriptor_type_lists[mutable_descriptor_type_list_count],
    }

    // Render passes.
    vk::RenderPassMultiviewCreateInfo<'static> {
        p_view_masks[subpass_count], p_view_offsets[dependency_count],
        p_correlation_masks[correlation_mask_count],
    }
    vk::RenderPassInputAttachmentAspectCreateInfo<'static> {
        p_aspect_references[aspect_reference_count],
    }
    vk::RenderPassFragmentDensityMapCreateInfoEXT<'static> { fragment_density_map_attachment }
    vk::RenderPassCreationControlEXT<'static> { disallow_merging }
    vk::AttachmentDescriptionStencilLayout<'static> { stencil_initial_layout, stencil_final_layout }
    vk::AttachmentReferenceStencilLayout<'static> { stencil_layout }
    vk::SubpassDescriptionDepthStencilResolve<'static> {
        depth_resolve_mode, stencil_resolve_mode, p_depth_stencil_resolve_attachment,
    }
    vk::FragmentShadingRateAttachmentInfoKHR<'static> {
        p_fragment_shading_rate_attachment, shading_rate_attachment_texel_size,
    }
    vk::MultisampledRenderToSingleSampledInfoEXT<'static> {
        multisampled_render_to_single_sampled_enable = needs("multisampledRenderToSingleSampled"),
        rasterization_samples,
    }
    vk::MemoryBarrier2<'static> { src_stage_mask, src_access_mask, dst_stage_mask, dst_access_mask }

    // Pipelines of any kind, and their stages.
    vk::PipelineCreateFlags2CreateInfoKHR<'static> { flags }
    vk::PipelineRobustnessCreateInfoEXT<'static> {
        storage_buffers, uniform_buffers, vertex_inputs, images,
    }
    vk::PipelineLibraryCreateInfoKHR<'static> { p_next, p_libraries[library_count] }
    vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo<'static> { required_subgroup_size }
    newer::ShaderDescriptorSetAndBindingMappingInfo { p_mappings[mapping_count] }
    newer::RayTracingPipelineClusterAccelerationStructureCreateInfo {
        allow_cluster_acceleration_structure = needs("clusterAccelerationStructure"),
    }

    // Graphics pipelines.
    vk::PipelineRenderingCreateInfo<'static> {
        view_mask, p_color_attachment_formats[color_attachment_count], depth_attachment_format,
        stencil_attachment_format,
    }
    vk::GraphicsPipelineLibraryCreateInfoEXT<'static> { flags }
    vk::PipelineFragmentShadingRateStateCreateInfoKHR<'static> {
        fragment_size = optional(), combiner_ops = optional(),
    }
    vk::PipelineDiscardRectangleStateCreateInfoEXT<'static> {
        flags, discard_rectangle_mode = unless(Dynamic::DISCARD_RECTANGLE_MODE_EXT),
        discard_rectangle_count,
        p_discard_rectangles = counted("discardRectangleCount", &[Dynamic::DISCARD_RECTANGLE_EXT]),
    }
    vk::RenderingAttachmentLocationInfoKHR<'static> {
        color_attachment_count, p_color_attachment_locations = absent_or(color_count),
    }
    vk::RenderingInputAttachmentIndexInfoKHR<'static> {
        color_attachment_count, p_color_attachment_input_indices = absent_or(color_count),
        p_depth_input_attachment_index, p_stencil_input_attachment_index,
    }
    newer::CustomResolveCreateInfo {
        custom_resolve = needs("customResolve"), p_color_attachment_formats[color_attachment_count],
        depth_attachment_format, stencil_attachment_format,
    }
    newer::PipelineFragmentDensityMapLayeredCreateInfo { max_fragment_density_map_layers }

    // The state of graphics pipelines.
    vk::PipelineVertexInputDivisorStateCreateInfoKHR<'static> {
        vertex_binding_divisor_count,
        p_vertex_binding_divisors =
            counted("vertexBindingDivisorCount", &[Dynamic::VERTEX_INPUT_EXT]),
    }
    vk::PipelineTessellationDomainOriginStateCreateInfo<'static> {
        domain_origin = unless(Dynamic::TESSELLATION_DOMAIN_ORIGIN_EXT),
    }
    vk::PipelineViewportDepthClipControlCreateInfoEXT<'static> {
        negative_one_to_one = needs("depthClipControl"),
    }
    newer::PipelineViewportDepthClampControlCreateInfo {
        depth_clamp_mode, p_depth_clamp_range = clamp_range(),
    }
    vk::PipelineRasterizationDepthClipStateCreateInfoEXT<'static> { flags, depth_clip_enable }
    vk::PipelineRasterizationStateStreamCreateInfoEXT<'static> {
        flags,
        rasterization_stream = static_needs(Dynamic::RASTERIZATION_STREAM_EXT, "geometryStreams"),
    }
    vk::PipelineRasterizationConservativeStateCreateInfoEXT<'static> {
        flags,
        conservative_rasterization_mode = unless(Dynamic::CONSERVATIVE_RASTERIZATION_MODE_EXT),
        extra_primitive_overestimation_size,
    }
    vk::PipelineRasterizationProvokingVertexStateCreateInfoEXT<'static> {
        provoking_vertex_mode = unless(Dynamic::PROVOKING_VERTEX_MODE_EXT),
    }
    vk::PipelineRasterizationLineStateCreateInfoKHR<'static> {
        line_rasterization_mode = unless(Dynamic::LINE_RASTERIZATION_MODE_EXT),
        stippled_line_enable, line_stipple_factor, line_stipple_pattern,
    }
    vk::DepthBiasRepresentationInfoEXT<'static> {
        depth_bias_representation, depth_bias_exact = needs("depthBiasExact"),
    }
    vk::PipelineSampleLocationsStateCreateInfoEXT<'static> {
        sample_locations_enable, sample_locations_info = optional(),
    }
    vk::SampleLocationsInfoEXT<'static> {
        sample_locations_per_pixel, sample_location_grid_size,
        p_sample_locations[sample_locations_count],
    }
    vk::PipelineColorWriteCreateInfoEXT<'static> {
        attachment_count,
        p_color_write_enables = counted("attachmentCount", &[Dynamic::COLOR_WRITE_ENABLE_EXT]),
    }
    vk::PipelineColorBlendAdvancedStateCreateInfoEXT<'static> {
        src_premultiplied, dst_premultiplied,
        blend_overlap = unless(Dynamic::COLOR_BLEND_ADVANCED_EXT),
    }
}

// What the chained structs hold.
structs! {
    vk::ComponentMapping { r, g, b, a }
    vk::InputAttachmentAspectReference { subpass, input_attachment_index, aspect_mask }
    vk::VertexInputBindingDivisorDescriptionKHR { binding, divisor }
    vk::SampleLocationEXT { x, y }
}
