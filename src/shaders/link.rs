//! Which of a group's shaders make a pipeline together.

use std::collections::BTreeMap;

use super::interface::{feeds, linked_by_name, unwritten_input};
use super::reflect::ReflectedShader;
use super::stage::Stage;
use crate::digest::Digest;

/// An entry point, and the file that holds it.
#[derive(Clone)]
pub struct ShaderInFile {
    pub file: String,
    /// The digest of the file and all that it includes.
    pub digest: Digest,
    pub shader: ReflectedShader,
    pub dialect: Dialect,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    SpirV,
    /// Any source whose stages link by location.
    Source,
    /// GLSL whose stages link by name.
    OpenGlGlsl,
}

impl ShaderInFile {
    fn id(&self) -> (&str, Stage, &str) {
        (&self.file, self.shader.stage, self.shader.name())
    }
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
        let entry_point = source.shader.name();
        let alone = format!("{} {} {entry_point}", source.file, stage.extension());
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
            let pipeline = pipelines.entry(name.to_owned()).or_default();
            // Only a damaged module repeats an entry point.
            if pipeline.last().is_none_or(|last| last.id() != source.id()) {
                pipeline.push(source.clone());
            }
        }
    }
    pipelines
}

/// Splits a pipeline wherever a stage reads what the one before it does not write, and adds each
/// reason to `reasons`. The last part keeps the name, and so its key.
pub fn agreeing_parts(
    name: &str,
    sources: Vec<ShaderInFile>,
    reasons: &mut Vec<String>,
) -> Vec<(String, Vec<ShaderInFile>)> {
    let mut parts = Vec::new();
    let mut part = Vec::<ShaderInFile>::new();
    for mut after in sources {
        if let Some(before) = part.last()
            && feeds(before.shader.stage, after.shader.stage)
        {
            let is_by_name = after.dialect != Dialect::SpirV
                && [before.dialect, after.dialect].contains(&Dialect::OpenGlGlsl);
            let mut linked = after.shader.clone();
            if is_by_name && let Some(renumbered) = linked_by_name(&before.shader, &after.shader) {
                linked = renumbered;
            }
            match unwritten_input(&before.shader, &linked) {
                None => after.shader = linked,
                Some(location) => {
                    reasons.push(format!(
                        "{} reads location {location}, which {} does not write with that type",
                        after.file, before.file
                    ));
                    let name = format!("{name} to {}", before.shader.stage.extension());
                    parts.push((name, std::mem::take(&mut part)));
                }
            }
        }
        part.push(after);
    }
    parts.push((name.to_owned(), part));
    parts
}
