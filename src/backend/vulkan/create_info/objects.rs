//! The create infos of the objects in an archive, and the structs that they hold.

use ash::vk::{self, DynamicState as Dynamic, ShaderStageFlags as Stage};
use serde_json::Value;

use super::{Decode, Decoder, JsonKey, structs};
use crate::backend::vulkan::info::Info;
use crate::backend::vulkan::refusal::{Checked, ensure};

fn is_used(reference: Info) -> bool {
    reference.number("attachment") != u64::from(vk::ATTACHMENT_UNUSED)
}

fn color_count(subpass: Info) -> u64 {
    subpass.count("colorAttachments")
}

/// `ALL` and `ALL_GRAPHICS` are valid whichever stages the device has.
fn names_stages(binding: Info) -> bool {
    let stages = Stage::from_raw(binding.number("stageFlags") as u32);
    !matches!(stages, Stage::ALL | Stage::ALL_GRAPHICS)
}

// Samplers, layouts and modules.
structs! {
    vk::SamplerCreateInfo<'static> {
        p_next, flags, mag_filter, min_filter, mipmap_mode, address_mode_u, address_mode_v,
        address_mode_w, mip_lod_bias, anisotropy_enable, max_anisotropy, compare_enable,
        compare_op = enabled_by("compareEnable"), min_lod, max_lod, border_color = unchecked(),
        unnormalized_coordinates,
    }
    vk::SamplerYcbcrConversionCreateInfo<'static> {
        format, ycbcr_model, ycbcr_range, components = rgba(), x_chroma_offset, y_chroma_offset,
        chroma_filter, force_explicit_reconstruction,
    }
    vk::DescriptorSetLayoutCreateInfo<'static> { p_next, flags, p_bindings[binding_count] }
    vk::DescriptorSetLayoutBinding<'static> {
        binding, descriptor_type, descriptor_count, stage_flags = checked_if(names_stages),
        p_immutable_samplers = absent_or(|binding| binding.number("descriptorCount")),
    }
    vk::PipelineLayoutCreateInfo<'static> {
        p_next, flags, p_set_layouts[set_layout_count],
        p_push_constant_ranges[push_constant_range_count],
    }
    vk::PushConstantRange { stage_flags = unchecked(), offset, size }
    vk::ShaderModuleCreateInfo<'static> { p_next, flags }
}

// Render passes.
structs! {
    vk::RenderPassCreateInfo<'static> {
        p_next, flags, p_attachments[attachment_count], p_subpasses[subpass_count],
        p_dependencies[dependency_count],
    }
    vk::AttachmentDescription {
        flags, format, samples, load_op, store_op, stencil_load_op, stencil_store_op,
        initial_layout, final_layout,
    }
    vk::AttachmentReference { attachment, layout = checked_if(is_used) }
    vk::SubpassDescription<'static> {
        flags, pipeline_bind_point, p_input_attachments[input_attachment_count],
        p_color_attachments[color_attachment_count], p_resolve_attachments = absent_or(color_count),
        p_depth_stencil_attachment, p_preserve_attachments[preserve_attachment_count],
    }
    vk::SubpassDependency {
        src_subpass, dst_subpass, src_stage_mask, dst_stage_mask, src_access_mask, dst_access_mask,
        dependency_flags,
    }
    vk::RenderPassCreateInfo2<'static> {
        p_next, flags, p_attachments[attachment_count], p_subpasses[subpass_count],
        p_dependencies[dependency_count], p_correlated_view_masks[correlated_view_mask_count],
    }
    vk::AttachmentDescription2<'static> {
        p_next, flags, format, samples, load_op, store_op, stencil_load_op, stencil_store_op,
        initial_layout, final_layout,
    }
    vk::AttachmentReference2<'static> {
        p_next, attachment, layout = checked_if(is_used), aspect_mask = unchecked(),
    }
    vk::SubpassDescription2<'static> {
        p_next, flags, pipeline_bind_point, view_mask, p_input_attachments[input_attachment_count],
        p_color_attachments[color_attachment_count], p_resolve_attachments = absent_or(color_count),
        p_depth_stencil_attachment, p_preserve_attachments[preserve_attachment_count],
    }
    vk::SubpassDependency2<'static> {
        p_next, src_subpass, dst_subpass, src_stage_mask, dst_stage_mask, src_access_mask,
        dst_access_mask, dependency_flags, view_offset,
    }
}

// Pipelines. A derivative's parent is left out.
structs! {
    vk::ComputePipelineCreateInfo<'static> { p_next, flags, stage, layout }
    vk::GraphicsPipelineCreateInfo<'static> {
        flags, p_stages[stage_count], p_vertex_input_state, p_input_assembly_state,
        p_tessellation_state, p_viewport_state, p_rasterization_state, p_multisample_state,
        p_depth_stencil_state, p_color_blend_state, p_dynamic_state, layout, render_pass, subpass,
        p_next,
    }
    vk::RayTracingPipelineCreateInfoKHR<'static> {
        p_next, flags, p_stages[stage_count], p_groups[group_count],
        max_pipeline_ray_recursion_depth, p_library_interface, p_dynamic_state, layout,
        p_library_info,
    }
    vk::RayTracingShaderGroupCreateInfoKHR<'static> {
        p_next, ty as "type", general_shader, closest_hit_shader, any_hit_shader,
        intersection_shader,
    }
    vk::RayTracingPipelineInterfaceCreateInfoKHR<'static> {
        p_next, max_pipeline_ray_payload_size, max_pipeline_ray_hit_attribute_size,
    }
    vk::PipelineShaderStageCreateInfo<'static> {
        p_next, flags, stage, module, p_name, p_specialization_info,
    }
    vk::SpecializationInfo<'static> { p_map_entries[map_entry_count], data_size, p_data = base64() }
    vk::SpecializationMapEntry { constant_id as "constantID", offset, size }
    vk::PipelineDynamicStateCreateInfo<'static> {
        p_next, flags, p_dynamic_states[dynamic_state_count] as "dynamicState",
    }
}

// The state of a graphics pipeline.
structs! {
    vk::PipelineVertexInputStateCreateInfo<'static> {
        p_next, flags,
        p_vertex_binding_descriptions[vertex_binding_description_count] as "bindings",
        p_vertex_attribute_descriptions[vertex_attribute_description_count] as "attributes",
    }
    vk::VertexInputBindingDescription { binding, stride, input_rate }
    vk::VertexInputAttributeDescription { location, binding, format, offset }
    vk::PipelineInputAssemblyStateCreateInfo<'static> {
        p_next, flags, topology, primitive_restart_enable,
    }
    vk::PipelineTessellationStateCreateInfo<'static> { p_next, flags, patch_control_points }
    vk::PipelineViewportStateCreateInfo<'static> {
        p_next, flags, viewport_count, scissor_count,
        p_viewports = counted("viewportCount", &[Dynamic::VIEWPORT, Dynamic::VIEWPORT_WITH_COUNT]),
        p_scissors = counted("scissorCount", &[Dynamic::SCISSOR, Dynamic::SCISSOR_WITH_COUNT]),
    }
    vk::Viewport { x, y, width, height, min_depth, max_depth }
    vk::Rect2D { offset = inline(), extent = inline() }
    vk::Offset2D { x, y }
    vk::Extent2D { width, height }
    vk::PipelineRasterizationStateCreateInfo<'static> {
        p_next, flags,
        depth_clamp_enable = static_needs(Dynamic::DEPTH_CLAMP_ENABLE_EXT, "depthClamp"),
        rasterizer_discard_enable, polygon_mode = unless(Dynamic::POLYGON_MODE_EXT),
        cull_mode = unless(Dynamic::CULL_MODE), front_face = unless(Dynamic::FRONT_FACE),
        depth_bias_enable, depth_bias_constant_factor, depth_bias_clamp, depth_bias_slope_factor,
        line_width,
    }
    vk::PipelineMultisampleStateCreateInfo<'static> {
        p_next, flags, rasterization_samples = unless(Dynamic::RASTERIZATION_SAMPLES_EXT),
        sample_shading_enable, min_sample_shading,
        p_sample_mask = absent_or(|state| state.number("rasterizationSamples").div_ceil(32).max(1)),
        alpha_to_coverage_enable, alpha_to_one_enable,
    }
    vk::PipelineDepthStencilStateCreateInfo<'static> {
        p_next, flags, depth_test_enable, depth_write_enable,
        depth_compare_op = enabled_by("depthTestEnable"), depth_bounds_test_enable,
        stencil_test_enable, front = enabled_by("stencilTestEnable"),
        back = enabled_by("stencilTestEnable"), min_depth_bounds, max_depth_bounds,
    }
    vk::StencilOpState {
        fail_op, pass_op, depth_fail_op, compare_op, compare_mask, write_mask, reference,
    }
    vk::PipelineColorBlendStateCreateInfo<'static> {
        p_next, flags, logic_op_enable = static_needs(Dynamic::LOGIC_OP_ENABLE_EXT, "logicOp"),
        logic_op = enabled_by("logicOpEnable"), p_attachments[attachment_count], blend_constants,
    }
    vk::PipelineColorBlendAttachmentState {
        blend_enable, color_write_mask = unchecked(),
        src_color_blend_factor = enabled_by("blendEnable"),
        dst_color_blend_factor = enabled_by("blendEnable"),
        color_blend_op = enabled_by("blendEnable"),
        src_alpha_blend_factor = enabled_by("blendEnable"),
        dst_alpha_blend_factor = enabled_by("blendEnable"),
        alpha_blend_op = enabled_by("blendEnable"),
    }
}
