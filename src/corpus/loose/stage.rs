//! Shader stages, and the file names that stand for them.

use std::ffi::OsStr;
use std::path::Path;

use spirv::ExecutionModel;

use crate::corpus::spirv::stage_of;

/// Graphics stages are in the order in which data flows through them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Vertex,
    TessControl,
    TessEvaluation,
    Geometry,
    Task,
    Mesh,
    Fragment,
    Compute,
    RayGeneration,
    Miss,
    ClosestHit,
    AnyHit,
    Intersection,
    Callable,
}

/// In the order of [`Stage`]'s variants.
#[rustfmt::skip]
const STAGES: [(Stage, &str, ExecutionModel); 14] = [
    (Stage::Vertex, "vert", ExecutionModel::Vertex),
    (Stage::TessControl, "tesc", ExecutionModel::TessellationControl),
    (Stage::TessEvaluation, "tese", ExecutionModel::TessellationEvaluation),
    (Stage::Geometry, "geom", ExecutionModel::Geometry),
    (Stage::Task, "task", ExecutionModel::TaskEXT),
    (Stage::Mesh, "mesh", ExecutionModel::MeshEXT),
    (Stage::Fragment, "frag", ExecutionModel::Fragment),
    (Stage::Compute, "comp", ExecutionModel::GLCompute),
    (Stage::RayGeneration, "rgen", ExecutionModel::RayGenerationKHR),
    (Stage::Miss, "rmiss", ExecutionModel::MissKHR),
    (Stage::ClosestHit, "rchit", ExecutionModel::ClosestHitKHR),
    (Stage::AnyHit, "rahit", ExecutionModel::AnyHitKHR),
    (Stage::Intersection, "rint", ExecutionModel::IntersectionKHR),
    (Stage::Callable, "rcall", ExecutionModel::CallableKHR),
];

impl Stage {
    /// glslang's name for the stage, which is also its file extension.
    pub fn extension(self) -> &'static str {
        STAGES[self as usize].1
    }

    pub fn model(self) -> ExecutionModel {
        STAGES[self as usize].2
    }

    /// Its `VkShaderStageFlagBits`.
    pub fn bit(self) -> u32 {
        stage_of(self.model()).as_raw()
    }

    pub fn from_model(model: ExecutionModel) -> Option<Self> {
        let mut stages = STAGES.into_iter();
        stages.find_map(|(stage, _, known)| (known == model).then_some(stage))
    }

    pub fn is_ray_tracing(self) -> bool {
        self >= Self::RayGeneration
    }
}

/// The stem of a shader's file; `None` for any other file, such as an included `.glsl`.
pub fn stem(path: &Path) -> Option<&OsStr> {
    let name = path.file_name()?;
    let without_spv = strip_extension(name, "spv");
    let without_stage = strip_stage(without_spv.unwrap_or(name));
    without_stage.map(|(stem, _)| stem).or(without_spv)
}

/// The stage of a GLSL file. A SPIR-V module names its own.
pub fn glsl_stage(path: &Path) -> Option<Stage> {
    strip_stage(path.file_name()?).map(|(_, stage)| stage)
}

fn strip_stage(name: &OsStr) -> Option<(&OsStr, Stage)> {
    let name = strip_extension(name, "glsl").unwrap_or(name);
    let strip = |(stage, extension, _)| Some((strip_extension(name, extension)?, stage));
    STAGES.into_iter().find_map(strip)
}

fn strip_extension<'a>(name: &'a OsStr, extension: &str) -> Option<&'a OsStr> {
    let name = Path::new(name);
    let matches = name.extension()?.eq_ignore_ascii_case(extension);
    name.file_stem().filter(|_| matches)
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_stage_indexes_its_own_row() {
        for (index, (stage, ..)) in super::STAGES.into_iter().enumerate() {
            assert_eq!(stage as usize, index);
        }
    }
}
