//! The create infos of the smallest valid pipeline for a set of shaders.

mod format;
mod graphics;
mod layout;
mod ray_tracing;
mod render_pass;

use anyhow::Result;
use ash::vk::{self, StructureType};
use serde_json::{Value, json};

use super::link::ShaderInFile;
use super::partner;
use super::reflect::ReflectedShader;
use super::stage::Stage;
use crate::digest::Digest;
use crate::foz::{Entry, EntryId, PARTNER_STAGES_KEY, Tag};
use crate::model::{Hash, Robustness, ShaderOptions};
use crate::spirv::bytes;

/// A key of our own, with the digest of the files that a pipeline is made from. Unlike the
/// modules, it does not depend on the version of glslang.
pub const SOURCES_KEY: &str = "shaderstatSources";

/// The entries that a pipeline refers to, each named by its content.
#[derive(Default)]
struct Objects {
    entries: Vec<Entry>,
}

impl Objects {
    /// Gives the handle by which others refer to the object.
    fn add(&mut self, tag: Tag, info: Value) -> String {
        let hash = Hash(Digest::of([info.to_string()]).short());
        self.entries
            .push(Entry::from_info(EntryId { tag, hash }, info));
        hash.to_string()
    }

    fn add_stage(&mut self, shader: &ReflectedShader, subgroup_size: Option<u32>) -> Value {
        let module: Vec<u8> = bytes(shader.words()).collect();
        let hash = Hash(Digest::of([module]).short());
        self.entries.push(Entry::from_spirv(hash, shader.words()));
        let mut stage = json!({
            "flags": 0,
            "stage": shader.stage.bit(),
            "name": shader.name(),
            "module": hash.to_string(),
        });
        if let Some(size) = subgroup_size.filter(|_| shader.stage.has_workgroups()) {
            stage["pNext"] = json!([{
                "sType": StructureType::PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO.as_raw(),
                "requiredSubgroupSize": size,
            }]);
        }
        stage
    }
}

/// The application info is the same for every loose shader, so that they can share an archive and a device. Replay turns
/// on every feature that the device has, except those that it takes from here.
fn application(robustness: Robustness) -> Value {
    let mut application = json!({
        "applicationInfo": {
            "applicationName": "shaderstat",
            "applicationVersion": 0,
            "engineVersion": 0,
            "apiVersion": vk::API_VERSION_1_3,
        },
        "physicalDeviceFeatures": {
            "robustBufferAccess": u8::from(robustness != Robustness::Off),
            "pNext": [
                {
                    "sType": StructureType::PHYSICAL_DEVICE_MESH_SHADER_FEATURES_EXT.as_raw(),
                    "taskShader": 1,
                    "meshShader": 1,
                    "multiviewMeshShader": 1,
                    "primitiveFragmentShadingRateMeshShader": 1,
                    "meshShaderQueries": 0,
                },
                {
                    "sType": StructureType::PHYSICAL_DEVICE_FRAGMENT_SHADING_RATE_FEATURES_KHR.as_raw(),
                    "pipelineFragmentShadingRate": 1,
                    "primitiveFragmentShadingRate": 1,
                    "attachmentFragmentShadingRate": 0,
                },
            ],
        },
    });
    if robustness == Robustness::Strict
        && let Some(chain) = application["physicalDeviceFeatures"]["pNext"].as_array_mut()
    {
        chain.push(json!({
            "sType": StructureType::PHYSICAL_DEVICE_ROBUSTNESS_2_FEATURES_EXT.as_raw(),
            "robustBufferAccess2": 1,
            "robustImageAccess2": 1,
            "nullDescriptor": 1,
        }));
    }
    application
}

/// The pipeline of `sources`, which are in stage order and not empty, with all that it needs.
pub fn entries(
    hash: Hash,
    sources: &[ShaderInFile],
    options: &ShaderOptions,
) -> Result<Vec<Entry>> {
    let real: Vec<_> = sources.iter().map(|source| source.shader.clone()).collect();
    let real = real.as_slice();
    let (tag, partners) = match real[0].stage {
        Stage::Compute => (Tag::ComputePipeline, Vec::new()),
        stage if stage.is_ray_tracing() => (
            Tag::RayTracingPipeline,
            partner::ray_tracing::partners(real)?,
        ),
        _ => (Tag::GraphicsPipeline, partner::graphics::partners(real)?),
    };
    let mut shaders = [real, &partners].concat();
    shaders.sort_by_key(|shader| shader.stage);

    let mut objects = Objects::default();
    objects.add(
        Tag::Application,
        application(options.robustness.unwrap_or_default()),
    );
    let mut info = match tag {
        Tag::GraphicsPipeline => graphics::state(&shaders, &mut objects)?,
        Tag::RayTracingPipeline => ray_tracing::state(&shaders),
        _ => json!({}),
    };
    info["flags"] = 0.into();
    info["basePipelineHandle"] = Hash(0).to_string().into();
    info["basePipelineIndex"] = (-1).into();
    info["layout"] = layout::add(&shaders, &mut objects)?.into();
    let mut stages: Vec<Value> = shaders
        .iter()
        .map(|shader| objects.add_stage(shader, options.subgroup_size))
        .collect();
    match tag {
        Tag::ComputePipeline => info["stage"] = stages.remove(0),
        _ => info["stages"] = stages.into(),
    }
    let digests = sources.iter().map(|source| source.digest);
    info[SOURCES_KEY] = Digest::of(digests).to_string().into();
    if !partners.is_empty() {
        info[PARTNER_STAGES_KEY] = hidden_stages(real, &partners).into();
    }
    let mut entries = objects.entries;
    entries.push(Entry::from_info(EntryId { tag, hash }, info));
    Ok(entries)
}

fn hidden_stages(real: &[ReflectedShader], partners: &[ReflectedShader]) -> u32 {
    let mask = |shaders: &[ReflectedShader]| {
        shaders
            .iter()
            .fold(0, |mask, shader| mask | shader.stage.bit())
    };
    // RADV reports its traversal loop as an intersection shader, with these stages inlined.
    let traversal = Stage::AnyHit.bit() | Stage::Intersection.bit();
    if real[0].stage.is_ray_tracing() && mask(real) & traversal == 0 {
        mask(partners) | traversal
    } else {
        mask(partners)
    }
}
