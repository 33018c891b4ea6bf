//! The owner of one Vulkan object.

use std::rc::Rc;

use ash::vk::{self, Handle, ObjectType};

use super::device::Device;

pub struct Owned {
    /// Private, since `Drop` relies on being the handle's sole owner.
    raw: u64,
    kind: ObjectType,
    device: Rc<Device>,
}

impl Owned {
    /// # Safety
    /// `handle` is fresh from `device`, and nothing else destroys it.
    pub unsafe fn new<T: Handle>(device: &Rc<Device>, handle: T) -> Self {
        Self {
            raw: handle.as_raw(),
            kind: T::TYPE,
            device: Rc::clone(device),
        }
    }

    pub fn raw(&self) -> u64 {
        self.raw
    }

    pub fn get<T: Handle>(&self) -> T {
        assert_eq!(self.kind, T::TYPE);
        T::from_raw(self.raw)
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        let Device { raw, ycbcr, .. } = &*self.device;
        // SAFETY: the handle is of this type and from this device, which the `Rc` keeps alive.
        // Replay submits no commands, so nothing is using it.
        unsafe {
            match self.kind {
                vk::Sampler::TYPE => raw.destroy_sampler(self.get(), None),
                vk::SamplerYcbcrConversion::TYPE if self.device.support.has("1.1") => {
                    raw.destroy_sampler_ycbcr_conversion(self.get(), None);
                }
                vk::SamplerYcbcrConversion::TYPE => {
                    ycbcr.destroy_sampler_ycbcr_conversion(self.get(), None);
                }
                vk::DescriptorSetLayout::TYPE => {
                    raw.destroy_descriptor_set_layout(self.get(), None)
                }
                vk::PipelineLayout::TYPE => raw.destroy_pipeline_layout(self.get(), None),
                vk::ShaderModule::TYPE => raw.destroy_shader_module(self.get(), None),
                vk::RenderPass::TYPE => raw.destroy_render_pass(self.get(), None),
                vk::PipelineCache::TYPE => raw.destroy_pipeline_cache(self.get(), None),
                vk::Pipeline::TYPE => raw.destroy_pipeline(self.get(), None),
                other => unreachable!("replay creates no {other:?}"),
            }
        }
    }
}
