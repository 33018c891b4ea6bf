//! Intel's occupancy, for the drivers that list a stage's SIMD widths and do not sum them up.

use std::collections::HashMap;

use super::counterparts::width;

use crate::diff::Comparison;
use crate::model::{Column, Run, Shader, without_width};

/// Today's ANV reports this statistic itself.
const MAX_DISPATCH_WIDTH: &str = "Max dispatch width";

/// The base and the head with the widest width of each shader's stage as a statistic, so that losing
/// SIMD32 counts as it does on ANV. A run that needs no such copy has none.
pub(super) fn with_dispatch_widths(comparison: &Comparison) -> [Option<Run>; 2] {
    let runs = [comparison.base, comparison.head];
    let mut stages = runs.iter().flat_map(|run| run.stages());
    let has_widths = stages.any(|stage| stage != without_width(stage));
    runs.map(|run| {
        let mut names = run.columns().into_iter().map(Column::name);
        let is_reported = names.any(|name| name.eq_ignore_ascii_case(MAX_DISPATCH_WIDTH));
        (has_widths && !is_reported).then(|| completed(run))
    })
}

fn completed(run: &Run) -> Run {
    let stage_of = |shader: &Shader| (shader.app, shader.hash, without_width(run.stage(shader)));
    let mut widest = HashMap::new();
    for shader in run.shaders() {
        let so_far = widest.entry(stage_of(shader)).or_insert(0);
        *so_far = width(run, shader).max(*so_far);
    }
    let mut copy = run.clone();
    copy.table
        .add_column(MAX_DISPATCH_WIDTH, |shader| widest[&stage_of(shader)]);
    copy
}
