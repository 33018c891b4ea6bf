//! Intel's occupancy: the widest SIMD width of each stage, counted once for the stage.
//!
//! ANV repeats that figure for every width, so a stage would weigh more the more widths it keeps.
//! iris lists the widths, and has no such figure.

use std::collections::{BTreeSet, HashMap};

use super::counterparts::width;
use crate::diff::Comparison;
use crate::model::{Hash, Run, Shader, Value, without_width};

const MAX_DISPATCH_WIDTH: &str = "Max dispatch width";

type Widths<'a> = HashMap<(Hash, &'a str), BTreeSet<u32>>;

/// Copies of the base and the head with that figure, if their stages have widths.
pub(super) fn with_dispatch_widths(comparison: &Comparison) -> Option<[Run; 2]> {
    let Comparison { base, head, .. } = comparison;
    let mut stages = base.stages().chain(head.stages());
    if stages.all(|stage| stage == without_width(stage)) {
        return None;
    }
    let in_base = widths_of(base);
    let in_head = widths_of(head);
    Some([
        completed(base, &in_base, &in_head),
        completed(head, &in_head, &in_base),
    ])
}

fn stage_of<'a>(run: &'a Run, shader: &Shader) -> (Hash, &'a str) {
    (shader.hash, without_width(run.stage(shader)))
}

fn widths_of(run: &Run) -> Widths<'_> {
    let mut widths = Widths::new();
    for shader in run.shaders() {
        let of_stage = widths.entry(stage_of(run, shader)).or_default();
        of_stage.insert(width(run, shader));
    }
    widths
}

fn completed(run: &Run, own: &Widths, others: &Widths) -> Run {
    let columns = run.columns();
    let reported = columns
        .iter()
        .find(|column| column.name().eq_ignore_ascii_case(MAX_DISPATCH_WIDTH));
    let figure_of = |shader: &Shader| {
        let stage = stage_of(run, shader);
        let shared = others
            .get(&stage)
            .and_then(|widths| widths.intersection(&own[&stage]).next());
        if shared.is_some_and(|&narrowest| narrowest != width(run, shader)) {
            return None;
        }
        match reported.map(|column| column.value(shader)) {
            Some(Some(Value::Unsigned(figure))) => u32::try_from(figure).ok(),
            Some(None) => None,
            _ => own[&stage].last().copied(),
        }
    };
    let mut copy = run.clone();
    let name = reported.map_or(MAX_DISPATCH_WIDTH, |column| column.name());
    copy.table.fill_column(name, figure_of);
    copy
}
