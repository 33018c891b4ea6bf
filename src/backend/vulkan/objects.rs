//! Creates the objects that a pipeline needs, when it needs them, and keeps the recent ones.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use ash::prelude::VkResult;
use ash::vk::{self, Handle};
use serde_json::Value;

use super::code_hash::{CachedShaders, CodeSource};
use super::create_info::{self, Decode, Decoded, HandleSource};
use super::declarations::Declarations;
use super::device::Device;
use super::handle::Owned;
use super::info::Info;
use super::recent::Recent;
use super::refusal::{Checked, ensure, malformed, rejected, unsupported};
use super::support::pipeline::Referent;
use super::{executables, pipeline, support};
use crate::backend::log;
use crate::digest::Digest;
use crate::foz::{Bundle, EntryId, Object, Payload, Tag};
use crate::model::{Compiled, Failure, FailureKind, Listing};

/// The kept objects' entries, with all that they refer to, add up to no more than this.
const KEPT_BYTES: usize = 48 << 20;
/// What a small object counts as, which bounds their number to 3072: under the 4000 samplers that
/// every device allows.
const LEAST_BYTES: usize = 16 << 10;
/// How deep objects may refer to objects. The corpus has the same limit, and applies it first.
const MAX_DEPTH: usize = 32;

/// One device and the objects that are kept on it.
pub struct DeviceObjects {
    kept: Recent<ObjectKey, Rc<Created>>,
    device: Rc<Device>,
    code_source: CodeSource,
    /// Whether a library keeps what the driver printed for it.
    pub keeps_output: bool,
    /// What it printed for the libraries of the last pipeline.
    pub library_output: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct ObjectKey {
    content: Digest,
    /// A library that was compiled without listings cannot give any to a pipeline that links it.
    has_listings: bool,
}

struct Created {
    /// Declared first, so that it is destroyed before what it was made from.
    handle: Owned,
    referent: Referent,
    parts: Parts,
    /// The size of its entry and of its parts' entries, as a measure of the driver's memory.
    bytes: usize,
}

/// What an object was made from.
#[derive(Default)]
struct Parts {
    objects: BTreeMap<EntryId, Rc<Created>>,
    conversions: Vec<Owned>,
    /// RADV 22.3 keeps pointers into a ray-tracing library's stages, and follows them in a link.
    create_info: Option<pipeline::CreateInfo>,
    /// A library's code, which a pipeline that links it may take as it is.
    shaders: CachedShaders,
    /// What the driver printed while it compiled a library.
    output: String,
}

impl Parts {
    /// Adds what the driver printed for each library below this object, unless it is in `seen`.
    fn add_library_output(&self, seen: &mut HashSet<EntryId>, text: &mut String) {
        for (&id, part) in &self.objects {
            if id.pipeline().is_some() && seen.insert(id) {
                part.parts.add_library_output(seen, text);
                text.extend(part.parts.output.lines().flat_map(|line| [line, "\n"]));
            }
        }
    }
}

impl DeviceObjects {
    pub fn new(device: Device, code_source: CodeSource) -> Self {
        Self {
            kept: Recent::new(KEPT_BYTES),
            device: Rc::new(device),
            code_source,
            keeps_output: false,
            library_output: String::new(),
        }
    }

    pub fn compile(
        &mut self,
        bundle: &Bundle,
        with_listings: bool,
    ) -> Result<(Compiled, Vec<Listing>), Failure> {
        let dependencies = bundle.dependencies.iter();
        let mut objects = BundleObjects {
            store: self,
            dependencies: dependencies
                .map(|object| (object.entry.id, object))
                .collect(),
            made: HashMap::new(),
            with_listings,
        };
        let result = objects.compile(&bundle.pipeline);
        result.map_err(|refusal| refusal.about(bundle.pipeline.entry.id))
    }
}

/// One bundle's objects, each made when something first refers to it.
struct BundleObjects<'a> {
    store: &'a mut DeviceObjects,
    dependencies: HashMap<EntryId, &'a Object>,
    /// Each object is made once for a bundle, even if the store forgets it meanwhile.
    made: HashMap<EntryId, Rc<Created>>,
    with_listings: bool,
}

impl BundleObjects<'_> {
    fn compile(&mut self, object: &Object) -> Checked<(Compiled, Vec<Listing>)> {
        let device = Rc::clone(&self.store.device);
        let with_listings = self.with_listings;
        let source = self.store.code_source;
        let mut info = object.entry.payload()?.info;
        let mut builder = ObjectBuilder::new(self, object, 0);
        let (handle, feedback) = builder.pipeline(&mut info)?;
        let created = Rc::new(builder.finish(handle, Referent::Other));
        let handle = created.handle.get();
        // SAFETY: `created` keeps the pipeline alive, and `adjust_flags` has asked for these.
        let result = unsafe {
            executables::read(
                &device,
                handle,
                Info(&info),
                &feedback,
                source,
                with_listings,
            )
        }?;
        if self.store.keeps_output {
            let text = &mut self.store.library_output;
            created.parts.add_library_output(&mut HashSet::new(), text);
        }
        if Info(&info).is_library() {
            self.keep(object, &created);
        }
        Ok(result)
    }

    fn key(&self, object: &Object) -> ObjectKey {
        let is_pipeline = object.entry.id.pipeline().is_some();
        ObjectKey {
            content: object.digest,
            has_listings: is_pipeline && self.with_listings,
        }
    }

    fn keep(&mut self, object: &Object, created: &Rc<Created>) {
        let weight = created.bytes.max(LEAST_BYTES);
        self.store
            .kept
            .insert(self.key(object), Rc::clone(created), weight);
    }

    fn dependency(&mut self, id: EntryId, depth: usize) -> Checked<Rc<Created>> {
        if let Some(created) = self.made.get(&id) {
            return Ok(Rc::clone(created));
        }
        let Some(&object) = self.dependencies.get(&id) else {
            return Err(Failure::new(FailureKind::Damaged, format!("{id} is missing")).into());
        };
        if depth > MAX_DEPTH {
            return Err(unsupported(format!("libraries nest over {MAX_DEPTH} deep")));
        }
        let created = match self.store.kept.get(&self.key(object)) {
            Some(created) => Rc::clone(created),
            None => {
                let created = ObjectBuilder::new(self, object, depth).dependency();
                let created = Rc::new(created.map_err(|refusal| refusal.about(id))?);
                self.keep(object, &created);
                created
            }
        };
        self.made.insert(id, Rc::clone(&created));
        Ok(created)
    }
}

/// Makes one object: decodes it, checks it, and only then hands it to the driver.
struct ObjectBuilder<'a, 'bundle> {
    bundle: &'a mut BundleObjects<'bundle>,
    object: &'a Object,
    device: Rc<Device>,
    parts: Parts,
    depth: usize,
}

impl<'a, 'bundle> ObjectBuilder<'a, 'bundle> {
    fn new(bundle: &'a mut BundleObjects<'bundle>, object: &'a Object, depth: usize) -> Self {
        Self {
            device: Rc::clone(&bundle.store.device),
            bundle,
            object,
            parts: Parts::default(),
            depth,
        }
    }

    fn finish(self, handle: Owned, referent: Referent) -> Created {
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

    fn dependency(mut self) -> Checked<Created> {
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
                let (handle, _) = self.pipeline(info)?;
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

    fn pipeline(&mut self, info: &mut Value) -> Checked<(Owned, pipeline::Feedback)> {
        let source = self.bundle.store.code_source;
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
        let (handle, mut feedback) =
            unsafe { pipeline::create(&self.device, decoded, Info(info), source, has_listings) }?;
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
