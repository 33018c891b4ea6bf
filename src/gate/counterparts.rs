//! What a shader is held against if only one run has it, though both compile its pipeline.
//!
//! Intel's compiler chooses SIMD widths as it goes, and an OpenGL driver chooses how many variants
//! of a stage to compile. So a shader may come or go while its stage stays.

use std::collections::BTreeMap;

use crate::diff::{Comparison, Fate, Pair, PipelinePair};
use crate::model::{InputKind, Run, Shader, without_width};

#[derive(Clone, Copy, Debug)]
pub(super) enum Counterpart<'a> {
    /// The stage has no width in common, and these are its nearest.
    AcrossWidths { base: &'a Shader, head: &'a Shader },
    /// One more width or variant of a stage that is judged at another, where the base has `base`.
    AddedVariant { base: &'a Shader, head: &'a Shader },
    /// A width or variant of the base, whose stage is judged at another.
    DroppedVariant(&'a Shader),
    /// The head's pipeline has one more stage.
    AddedStage(&'a Shader),
    /// The head's pipeline lacks this stage.
    Lost(&'a Shader),
}

/// The widths and variants of one stage.
#[derive(Default)]
struct Variants<'a> {
    in_common: Option<(&'a Shader, &'a Shader)>,
    only_in_base: Vec<&'a Shader>,
    only_in_head: Vec<&'a Shader>,
}

/// Places each unmatched shader of `pipeline` once. It gives nothing unless both runs compile it.
pub(super) fn counterparts<'a>(
    comparison: &Comparison,
    pipeline: &PipelinePair<'a>,
) -> Vec<Counterpart<'a>> {
    let is_compiled = matches!(
        (pipeline.base, pipeline.head),
        (Fate::Compiled, Fate::Compiled)
    );
    if !is_compiled || pipeline.only_in_base.len() + pipeline.only_in_head.len() == 0 {
        return Vec::new();
    }
    let repeats_are_variants = comparison.input_kind() == InputKind::Programs;
    let stage_of = |run: &Run, shader: &Shader| {
        // A Vulkan pipeline's second miss shader is other code than its first.
        let occurrence = (!repeats_are_variants).then_some(shader.occurrence);
        (without_width(run.stage(shader)).to_owned(), occurrence)
    };
    let mut stages: BTreeMap<_, Variants> = BTreeMap::new();
    for &Pair { base, head, .. } in pipeline.pairs {
        let variants = stages.entry(stage_of(comparison.head, head)).or_default();
        variants.in_common.get_or_insert((base, head));
    }
    for &shader in pipeline.only_in_base {
        let variants = stages.entry(stage_of(comparison.base, shader)).or_default();
        variants.only_in_base.push(shader);
    }
    for &shader in pipeline.only_in_head {
        let variants = stages.entry(stage_of(comparison.head, shader)).or_default();
        variants.only_in_head.push(shader);
    }

    let are_variants = |base: &Shader, head: &Shader| {
        repeats_are_variants || comparison.base.stage(base) != comparison.head.stage(head)
    };
    let mut found = Vec::new();
    for mut variants in stages.into_values() {
        let mut judged = variants.in_common;
        if judged.is_none() {
            judged = variants.take_nearest(comparison);
            found.extend(judged.map(|(base, head)| Counterpart::AcrossWidths { base, head }));
        }
        for shader in variants.only_in_base {
            found.push(match judged {
                Some((_, head)) if are_variants(shader, head) => {
                    Counterpart::DroppedVariant(shader)
                }
                _ => Counterpart::Lost(shader),
            });
        }
        for head in variants.only_in_head {
            found.push(match judged {
                Some((base, _)) if are_variants(base, head) => {
                    Counterpart::AddedVariant { base, head }
                }
                _ => Counterpart::AddedStage(head),
            });
        }
    }
    found
}

impl<'a> Variants<'a> {
    /// Removes one shader of each run: the head's whose width is nearest to the base's widest, and
    /// the base's that is nearest to that one. Figures differ least between near widths.
    fn take_nearest(&mut self, comparison: &Comparison) -> Option<(&'a Shader, &'a Shader)> {
        let nearest = |run: &Run, shaders: &[&Shader], wanted: u32| {
            (0..shaders.len()).min_by_key(|&index| width(run, shaders[index]).abs_diff(wanted))
        };
        let base_widths = self.only_in_base.iter();
        let widest = base_widths
            .map(|shader| width(comparison.base, shader))
            .max()?;
        let head = nearest(comparison.head, &self.only_in_head, widest)?;
        let head = self.only_in_head.remove(head);
        let wanted = width(comparison.head, head);
        let base = nearest(comparison.base, &self.only_in_base, wanted)?;
        Some((self.only_in_base.remove(base), head))
    }
}

/// 16 for `fs.16` and for `fs.2x8`, and 1 for a stage without a width.
pub(super) fn width(run: &Run, shader: &Shader) -> u32 {
    let (_, width) = run.stage(shader).split_once('.').unwrap_or_default();
    let factors = width.split('x').filter_map(|factor| factor.parse().ok());
    factors.fold(1, u32::saturating_mul)
}
