//! Intel's occupancy: the widest SIMD width of each stage, counted once for the stage.
//!
//! ANV repeats that figure for every width, so a stage would weigh more the more widths it keeps.
//! iris lists the widths, and has no such figure.

use std::collections::{HashMap, HashSet};

use super::counterparts::width;
use crate::diff::{Comparison, WhichRun};
use crate::model::{Run, Shader, Value, without_width};

const MAX_DISPATCH_WIDTH: &str = "Max dispatch width";

pub(super) fn has_widths(comparison: &Comparison) -> bool {
    let mut stages = comparison.base.stages().chain(comparison.head.stages());
    stages.any(|stage| stage != without_width(stage))
}

/// Gives that figure to `copy`, which is of the run `side` of `comparison`.
pub(super) fn add_dispatch_widths(comparison: &Comparison, side: WhichRun, copy: &mut Run) {
    let run = comparison.run(side);
    let columns = run.columns();
    let reported = columns
        .iter()
        .find(|column| column.name().eq_ignore_ascii_case(MAX_DISPATCH_WIDTH));
    let stage_of = |shader: &Shader| without_width(run.stage(shader));

    let mut figures = HashMap::new();
    for pipeline in comparison.pipelines() {
        let pairs = pipeline.pairs.iter();
        let (matched, unmatched): (Vec<_>, _) = match side {
            WhichRun::Base => (pairs.map(|pair| pair.base).collect(), pipeline.only_in_base),
            WhichRun::Head => (pairs.map(|pair| pair.head).collect(), pipeline.only_in_head),
        };
        let mut widest = HashMap::new();
        for &shader in matched.iter().chain(unmatched) {
            let known = widest.entry(stage_of(shader)).or_insert(0);
            *known = width(run, shader).max(*known);
        }
        let figure_of = |shader: &Shader| match reported.map(|column| column.value(shader)) {
            Some(Some(Value::Unsigned(figure))) => u32::try_from(figure).ok(),
            Some(None) => None,
            _ => Some(widest[stage_of(shader)]),
        };
        let mut counted = HashSet::new();
        for shader in matched {
            let is_first = counted.insert(stage_of(shader));
            figures.insert(
                shader.slot,
                if is_first { figure_of(shader) } else { Some(0) },
            );
        }
        for shader in unmatched {
            figures.insert(shader.slot, figure_of(shader));
        }
    }
    let name = reported.map_or(MAX_DISPATCH_WIDTH, |column| column.name());
    copy.table
        .fill_column(name, |shader| *figures.get(&shader.slot)?);
}
