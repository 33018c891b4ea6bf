//! Shader stages, and the words that stand for them.

use spirv::ExecutionModel;

use crate::spirv::stage_of;

/// Graphics stages are in the order in which data flows through them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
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

/// What file names and `#pragma shader_stage` call stages, apart from glslang's extensions.
#[rustfmt::skip]
const OTHER_WORDS: [(Stage, &[&str]); 11] = [
    (Stage::Vertex, &["vs", "vsh", "vertex", "glslv"]),
    (Stage::TessControl, &["tcs", "tesscontrol"]),
    (Stage::TessEvaluation, &["tes", "tesseval"]),
    (Stage::Geometry, &["gs", "gsh", "geometry"]),
    (Stage::Fragment, &["fs", "fsh", "fragment", "glslf"]),
    (Stage::Compute, &["cs", "csh", "compute"]),
    (Stage::RayGeneration, &["raygen"]),
    (Stage::Miss, &["miss"]),
    (Stage::ClosestHit, &["closest"]),
    (Stage::AnyHit, &["anyhit"]),
    (Stage::Intersection, &["intersect"]),
];

impl Stage {
    pub fn all() -> impl Iterator<Item = Self> {
        STAGES.into_iter().map(|(stage, ..)| stage)
    }

    pub fn has_workgroups(self) -> bool {
        matches!(self, Self::Compute | Self::Task | Self::Mesh)
    }

    pub fn from_extension(word: &str) -> Option<Self> {
        let mut stages = STAGES.into_iter();
        stages.find_map(|(stage, known, _)| known.eq_ignore_ascii_case(word).then_some(stage))
    }

    pub fn from_word(word: &str) -> Option<Self> {
        for (stage, words) in OTHER_WORDS {
            if words.iter().any(|known| known.eq_ignore_ascii_case(word)) {
                return Some(stage);
            }
        }
        Self::from_extension(word)
    }

    /// glslang's name for the stage, which is also its file extension.
    pub fn extension(self) -> &'static str {
        let (_, extension, _) = STAGES[self as usize];
        extension
    }

    pub fn model(self) -> ExecutionModel {
        let (_, _, model) = STAGES[self as usize];
        model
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

#[cfg(test)]
mod tests {
    #[test]
    fn each_stage_indexes_its_own_row() {
        for (index, (stage, ..)) in super::STAGES.into_iter().enumerate() {
            assert_eq!(stage as usize, index);
        }
    }
}
