//! Creates the objects that a pipeline needs, when it needs them, and keeps the recent ones.

mod builder;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use ash::vk;
use serde_json::Value;

use builder::ObjectBuilder;

use super::code_hash::{CachedShaders, CodeSource};
use super::device::Device;
use super::handle::Owned;
use super::info::Info;
use super::recent::Recent;
use super::refusal::{Checked, unsupported};
use super::support::pipeline::Referent;
use super::twins::{Difference, Twins, have_same_statistics};
use super::{executables, pipeline};
use crate::backend::{Extras, FalseHit};
use crate::digest::Digest;
use crate::foz::{Bundle, EntryId, Object, Tag};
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
    twins: Twins,
    kept: Recent<ObjectKey, Rc<Created>>,
    device: Rc<Device>,
    code_source: CodeSource,
    /// Whether a library keeps what the driver printed for it.
    pub keeps_output: bool,
    /// What it printed for the libraries of the last pipeline.
    pub library_output: String,
    /// What the last pipeline has shown of the driver's cache.
    pub false_hit: Option<FalseHit>,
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
            twins: Twins::default(),
            false_hit: None,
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
        extras: Extras,
    ) -> Result<(Compiled, Vec<Listing>), Failure> {
        let dependencies = bundle.dependencies.iter();
        let may_share = extras.may_share && self.turn_to_modules_of(bundle);
        let mut objects = BundleObjects {
            store: self,
            dependencies: dependencies
                .map(|object| (object.entry.id, object))
                .collect(),
            made: HashMap::new(),
            with_listings: extras.listings,
        };
        let result = objects.compile(&bundle.pipeline, may_share);
        result.map_err(|refusal| refusal.about(bundle.pipeline.entry.id))
    }

    /// Tells whether the bundle's pipeline is of a kind that can have twins.
    fn turn_to_modules_of(&mut self, bundle: &Bundle) -> bool {
        let ids = || bundle.dependencies.iter().map(|object| object.entry.id);
        let is_plain = bundle.pipeline.entry.id.tag != Tag::RayTracingPipeline
            && ids().all(|id| id.pipeline().is_none());
        let modules = bundle
            .dependencies
            .iter()
            .filter(|object| object.entry.id.tag == Tag::Module);
        self.twins
            .turn_to(Digest::of(modules.map(|module| module.digest)));
        // Drivers pass their cache by when they are to keep listings.
        is_plain && !self.code_source.needs_listings(false)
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

struct Made {
    compiled: Compiled,
    listings: Vec<Listing>,
    is_hit: bool,
}

impl BundleObjects<'_> {
    fn compile(&mut self, object: &Object, may_share: bool) -> Checked<(Compiled, Vec<Listing>)> {
        let mut info = object.entry.payload()?.info;
        if may_share && !Info(&info).is_library() {
            return Ok((self.compile_twin(object, info)?, Vec::new()));
        }
        let cache = pipeline::new_cache(&self.store.device, &[])?;
        let made = self.compile_in(cache.get(), object, &mut info, self.store.code_source)?;
        Ok((made.compiled, made.listings))
    }

    fn compile_twin(&mut self, object: &Object, mut info: Value) -> Checked<Compiled> {
        pipeline::adjust_flags(&mut info, false);
        if let Some(index) = self.store.twins.likely_original(&info) {
            let cache = self.store.twins.original(index).cache.get();
            let made = self.compile_in(cache, object, &mut info, CodeSource::None)?;
            if let Some(compiled) = self.store.twins.settle(index, &made.compiled, made.is_hit) {
                return Ok(compiled);
            }
        }
        let cache = pipeline::new_cache(&self.store.device, &[])?;
        let compiled = self
            .compile_in(cache.get(), object, &mut info, self.store.code_source)?
            .compiled;
        if !self.store.twins.add_if_alike(&info, &compiled) {
            self.look_for_false_hit(object, &mut info, &cache, &compiled)?;
            self.store
                .twins
                .add_original(object.entry.id.hash, info, cache, compiled.clone());
        }
        Ok(compiled)
    }

    /// Finds out whether an application's cache would give this pipeline the other code of a twin.
    /// With its own entries in the cache too, that costs no compile.
    fn look_for_false_hit(
        &mut self,
        object: &Object,
        info: &mut Value,
        cache: &Owned,
        compiled: &Compiled,
    ) -> Checked<()> {
        let Some((index, differences)) = self.store.twins.nearest(info) else {
            return Ok(());
        };
        let is_in_fixed_function = differences.iter().all(Difference::is_fixed_function);
        if is_in_fixed_function {
            self.store.twins.distrust(&differences);
        }
        let original = self.store.twins.original(index);
        let twin = original.hash;
        let both = pipeline::new_cache(&self.store.device, &[&original.cache, cache])?;
        let made = self.compile_in(both.get(), object, info, CodeSource::None)?;
        if !made.is_hit {
            self.store.twins.count_waste();
        } else if !have_same_statistics(&made.compiled, compiled)
            && self.is_repeatable(object, info, compiled)?
        {
            self.store.false_hit = Some(FalseHit {
                twin,
                fields: differences
                    .into_iter()
                    .map(|difference| difference.field)
                    .collect(),
                is_in_fixed_function,
            });
        }
        Ok(())
    }

    /// A compiler that differs from itself also differs from its cache, which is then not to blame.
    fn is_repeatable(
        &mut self,
        object: &Object,
        info: &mut Value,
        compiled: &Compiled,
    ) -> Checked<bool> {
        let empty = pipeline::new_cache(&self.store.device, &[])?;
        let again = self.compile_in(empty.get(), object, info, self.store.code_source)?;
        Ok(have_same_statistics(&again.compiled, compiled))
    }

    /// `cache` must be one of this device's, and alive.
    fn compile_in(
        &mut self,
        cache: vk::PipelineCache,
        object: &Object,
        info: &mut Value,
        source: CodeSource,
    ) -> Checked<Made> {
        let device = Rc::clone(&self.store.device);
        let with_listings = self.with_listings;
        let mut builder = ObjectBuilder::new(self, object, 0);
        let (handle, feedback) = builder.pipeline(info, cache, source)?;
        let created = Rc::new(builder.finish(handle, Referent::Other));
        let handle = created.handle.get();
        // SAFETY: `created` keeps the pipeline alive, and `adjust_flags` has asked for these.
        let (compiled, listings) = unsafe {
            executables::read(
                &device,
                handle,
                Info(info),
                &feedback,
                source,
                with_listings,
            )
        }?;
        if self.store.keeps_output {
            let text = &mut self.store.library_output;
            created.parts.add_library_output(&mut HashSet::new(), text);
        }
        if Info(info).is_library() {
            self.keep(object, &created);
        }
        Ok(Made {
            compiled,
            listings,
            is_hit: feedback.is_hit,
        })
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
