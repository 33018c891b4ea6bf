//! Which of a group's shaders make a pipeline together.

use std::collections::BTreeMap;

use super::reflect::Shader;
use super::stage::Stage;
use crate::digest::Digest;

/// An entry point, and the file that holds it.
#[derive(Clone)]
pub struct ShaderInFile {
    pub file: String,
    /// Of the file and all that it includes.
    pub digest: Digest,
    pub shader: Shader,
}

/// Each pipeline's shaders in stage order, under a name that is unique in the group.
///
/// The names go into pipeline hashes, which stored runs hold, so they never change.
pub fn pipelines(mut sources: Vec<ShaderInFile>) -> BTreeMap<String, Vec<ShaderInFile>> {
    sources.sort_by_key(|source| source.shader.stage);
    let count = |stage| {
        sources
            .iter()
            .filter(|source| source.shader.stage == stage)
            .count()
    };
    let is_linked = |stages: &[Stage]| stages.iter().any(|&stage| count(stage) == 1);
    let has_mesh = is_linked(&[Stage::Task, Stage::Mesh]);
    let has_vertices = is_linked(&[
        Stage::Vertex,
        Stage::TessControl,
        Stage::TessEvaluation,
        Stage::Geometry,
    ]);

    let mut pipelines: BTreeMap<String, Vec<ShaderInFile>> = BTreeMap::new();
    for source in &sources {
        let stage = source.shader.stage;
        let alone = format!(
            "{} {} {}",
            source.file,
            stage.extension(),
            source.shader.name()
        );
        let names = match stage {
            _ if stage.is_ray_tracing() => vec!["ray tracing"],
            // Nothing says which of several belongs with the other stages.
            _ if count(stage) > 1 => vec![alone.as_str()],
            Stage::Compute => vec!["compute"],
            Stage::Task | Stage::Mesh => vec!["mesh"],
            Stage::Fragment if has_mesh && has_vertices => vec!["mesh", "graphics"],
            Stage::Fragment if has_mesh => vec!["mesh"],
            _ => vec!["graphics"],
        };
        for name in names {
            pipelines
                .entry(name.to_owned())
                .or_default()
                .push(source.clone());
        }
    }
    // Only a damaged module repeats an entry point.
    for sources in pipelines.values_mut() {
        sources.dedup_by_key(|source| {
            (
                source.file.clone(),
                source.shader.stage,
                source.shader.name().to_owned(),
            )
        });
    }
    pipelines
}
