//! Makes one object of a capture on the device.

use std::rc::Rc;

use ash::prelude::VkResult;
use ash::vk::{self, Handle};
use serde_json::Value;

use super::{BundleObjects, Created, Parts};
use crate::backend::log;
use crate::backend::vulkan::code_hash::CodeSource;
use crate::backend::vulkan::create_info::{self, Decode, Decoded, HandleSource};
use crate::backend::vulkan::declarations::Declarations;
use crate::backend::vulkan::device::Device;
use crate::backend::vulkan::handle::Owned;
use crate::backend::vulkan::info::Info;
use crate::backend::vulkan::refusal::{Checked, ensure, malformed, rejected};
use crate::backend::vulkan::support::pipeline::Referent;
use crate::backend::vulkan::{pipeline, support};
use crate::foz::{EntryId, Object, Payload, Tag};

/// Makes one object: decodes it, checks it, and only then hands it to the driver.
pub(super) struct ObjectBuilder<'a, 'bundle> {
    bundle: &'a mut BundleObjects<'bundle>,
    object: &'a Object,
    device: Rc<Device>,
    parts: Parts,
    depth: usize,
}

impl<'a, 'bundle> ObjectBuilder<'a, 'bundle> {
    pub(super) fn new(
        bundle: &'a mut BundleObjects<'bundle>,
        object: &'a Object,
        depth: usize,
    ) -> Self {
        Self {
            device: Rc::clone(&bundle.store.device),
            bundle,
            object,
            parts: Parts::default(),
            depth,
        }
    }

    pub(super) fn finish(self, handle: Owned, referent: Referent) -> Created {
        let own = self.object.entry.decoded_size() as usize + self.parts.output.len();
        let parts = self.parts.objects.values().map(|part| part.bytes);
        Created {
            bytes: parts.fold(own, usize::saturating_add),
            handle,
            referent,
            parts: self.parts,
        }
    }

    fn decode<T: Decode>(&mut self, info: &Value) -> Checked<Decoded<T>> {
        let device = Rc::clone(&self.device);
        create_info::decode(self.object.entry.id.tag, info, &device.support, self)
    }

    /// # Safety
    /// As [`Owned::new`].
    unsafe fn own(&self, call: &str, result: VkResult<impl Handle>) -> Checked<Owned> {
        let handle = result.map_err(rejected(call))?;
        // SAFETY: the caller's promise.
        Ok(unsafe { Owned::new(&self.device, handle) })
    }

    pub(super) fn dependency(mut self) -> Checked<Created> {
        let mut payload = self.object.entry.payload()?;
        let info = &mut payload.info;
        let (handle, referent) = match self.object.entry.id.tag {
            Tag::Sampler => (self.sampler(info)?, Referent::Other),
            Tag::SetLayout => (self.set_layout(info)?, Referent::Other),
            Tag::PipelineLayout => (self.pipeline_layout(info)?, Referent::Other),
            Tag::Module => self.module(&payload)?,
            Tag::RenderPass => {
                let subpasses = Info(info).count("subpasses");
                let handle = self.render_pass(&payload)?;
                (handle, Referent::RenderPass { subpasses })
            }
            _ => {
                let is_library = Info(info).is_library();
                ensure(is_library, "it is linked as a library, but is none")?;
                let cache = pipeline::new_cache(&self.device, &[])?;
                let (handle, _) =
                    self.pipeline(info, cache.get(), self.bundle.store.code_source)?;
                (handle, Referent::Other)
            }
        };
        Ok(self.finish(handle, referent))
    }

    fn sampler(&mut self, info: &Value) -> Checked<Owned> {
        let decoded = self.decode(info)?;
        support::sampler::check(&self.device.support, Info(info))?;
        // SAFETY: the create info is decoded and checked, and the handle is fresh.
        unsafe {
            let result = self.device.raw.create_sampler(&decoded.info, None);
            self.own("vkCreateSampler", result)
        }
    }

    fn set_layout(&mut self, info: &Value) -> Checked<Owned> {
        let decoded = self.decode(info)?;
        support::layouts::check_set(&self.device.support, Info(info))?;
        // SAFETY: the create info is decoded and checked, and the handle is fresh.
        unsafe {
            let result = self
                .device
                .raw
                .create_descriptor_set_layout(&decoded.info, None);
            self.own("vkCreateDescriptorSetLayout", result)
        }
    }

    fn pipeline_layout(&mut self, info: &Value) -> Checked<Owned> {
        let decoded = self.decode(info)?;
        support::layouts::check_pipeline_layout(&self.device.support, Info(info))?;
        // SAFETY: the create info is decoded and checked, and the handle is fresh.
        unsafe {
            let result = self.device.raw.create_pipeline_layout(&decoded.info, None);
            self.own("vkCreatePipelineLayout", result)
        }
    }

    fn module(&mut self, payload: &Payload) -> Checked<(Owned, Referent)> {
        let decoded = self.decode::<vk::ShaderModuleCreateInfo>(&payload.info)?;
        let words = payload.spirv()?;
        let module = Declarations::scan(&words)?;
        support::module::check(&self.device.support, &module, &words)?;
        // SAFETY: the create info is decoded and checked, and the handle is fresh.
        let handle = unsafe {
            let result = self
                .device
                .raw
                .create_shader_module(&decoded.info.code(&words), None);
            self.own("vkCreateShaderModule", result)?
        };
        Ok((handle, Referent::Module(Box::new(module))))
    }

    fn render_pass(&mut self, payload: &Payload) -> Checked<Owned> {
        let device = Rc::clone(&self.device);
        let info = &payload.info;
        let check = || support::render_pass::check(&device.support, Info(info));
        if !payload.is_render_pass_2 {
            let decoded = self.decode(info)?;
            check()?;
            // SAFETY: the create info is decoded and checked, and the handle is fresh.
            return unsafe {
                let result = device.raw.create_render_pass(&decoded.info, None);
                self.own("vkCreateRenderPass", result)
            };
        }
        device
            .support
            .require("vkCreateRenderPass2", "1.2,VK_KHR_create_renderpass2")?;
        let decoded = self.decode(info)?;
        check()?;
        // SAFETY: as above, and the device has the function that is called.
        unsafe {
            let result = if device.support.has("1.2") {
                device.raw.create_render_pass2(&decoded.info, None)
            } else {
                device
                    .render_pass_2
                    .create_render_pass2(&decoded.info, None)
            };
            self.own("vkCreateRenderPass2", result)
        }
    }

    pub(super) fn pipeline(
        &mut self,
        info: &mut Value,
        cache: vk::PipelineCache,
        source: CodeSource,
    ) -> Checked<(Owned, pipeline::Feedback)> {
        let tag = self.object.entry.id.tag;
        let has_listings =
            self.bundle.with_listings || source.needs_listings(tag == Tag::RayTracingPipeline);
        pipeline::adjust_flags(info, has_listings);
        let decoded = match tag {
            Tag::GraphicsPipeline => pipeline::CreateInfo::Graphics(self.decode(info)?),
            Tag::ComputePipeline => pipeline::CreateInfo::Compute(self.decode(info)?),
            Tag::RayTracingPipeline => {
                // First, since every stage would otherwise give a reason of its own.
                self.device
                    .support
                    .require("a ray-tracing pipeline", "rayTracingPipeline")?;
                pipeline::CreateInfo::RayTracing(self.decode(info)?)
            }
            _ => return Err(malformed("it is no pipeline")),
        };
        let referents = |id| Some(&self.parts.objects.get(&id)?.referent);
        support::pipeline::check(&self.device.support, tag, Info(info), referents)?;
        let decoded = self.parts.create_info.insert(decoded);
        log::mark();
        // SAFETY: the create info is decoded and checked, and `self.parts` keeps its handles alive.
        // The caller keeps the cache.
        let (handle, mut feedback) = unsafe {
            pipeline::create(
                &self.device,
                decoded,
                Info(info),
                source,
                has_listings,
                cache,
            )
        }?;
        for part in self.parts.objects.values() {
            feedback.shaders.inherit(&part.parts.shaders);
        }
        if Info(info).is_library() {
            self.parts.shaders = feedback.shaders.clone();
            if self.bundle.store.keeps_output {
                self.parts.output = log::text_since_mark();
            }
        }
        Ok((handle, feedback))
    }
}

impl HandleSource for ObjectBuilder<'_, '_> {
    fn handle(&mut self, id: EntryId) -> Checked<u64> {
        let created = self.bundle.dependency(id, self.depth + 1)?;
        let handle = created.handle.raw();
        self.parts.objects.insert(id, created);
        Ok(handle)
    }

    unsafe fn conversion(
        &mut self,
        info: &vk::SamplerYcbcrConversionCreateInfo,
    ) -> Checked<vk::SamplerYcbcrConversion> {
        let device = &self.device;
        // SAFETY: the caller's promise, and the handle is fresh.
        let conversion = unsafe {
            let result = if device.support.has("1.1") {
                device.raw.create_sampler_ycbcr_conversion(info, None)
            } else {
                device.ycbcr.create_sampler_ycbcr_conversion(info, None)
            };
            self.own("vkCreateSamplerYcbcrConversion", result)?
        };
        let handle = conversion.get();
        self.parts.conversions.push(conversion);
        Ok(handle)
    }
}
