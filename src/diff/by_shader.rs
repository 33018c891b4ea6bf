//! The pipelines that changed on any GPU, each with its shaders on every GPU.

use std::collections::BTreeMap;

use super::{Comparison, Fate, PipelinePair, Statistic, WhichRun};
use crate::model::catalogue::Figure;
use crate::model::{Amount, FailureKind, Hash, Shader};

pub struct ChangedPipeline {
    /// The app's name, and the pipeline's too if the app has several.
    pub name: String,
    pub rows: Vec<ShaderRow>,
}

/// One shader on one GPU.
pub struct ShaderRow {
    /// An index into the comparisons.
    pub target: usize,
    /// A pipeline that has no shader on either side has none.
    pub stage: String,
    pub has_changed: bool,
    /// One for each of [`Figure::ALL`], with the value in the base and in the head.
    pub figures: [[Option<Amount>; 2]; Figure::ALL.len()],
    /// How the pipeline fails in the base and in the head.
    pub failures: [Option<FailureKind>; 2],
}

impl<'a> Comparison<'a> {
    /// The statistics whose sum is this driver's `figure`.
    pub fn statistics_of(&self, figure: Figure) -> Vec<&Statistic<'a>> {
        let all = self.statistics().iter();
        let mut own: Vec<_> = all
            .filter(|statistic| figure.includes(statistic.name, statistic.role))
            .collect();
        // Spills of different registers add up, and a driver's several estimates of time do not.
        if figure != Figure::Spills {
            own.truncate(1);
        }
        own
    }
}

pub fn changed_pipelines(comparisons: &[&Comparison]) -> Vec<ChangedPipeline> {
    let key_of = |comparison: &Comparison, pipeline: &PipelinePair| {
        (comparison.apps()[pipeline.app].name.clone(), pipeline.hash)
    };
    let mut changed: BTreeMap<(String, Hash), ChangedPipeline> = BTreeMap::new();
    for comparison in comparisons {
        let pipelines: Vec<_> = comparison.pipelines().collect();
        for of_app in pipelines.chunk_by(|one, other| one.app == other.app) {
            for pipeline in of_app.iter().filter(|pipeline| has_changed(pipeline)) {
                let key = key_of(comparison, pipeline);
                let name = match of_app {
                    [_] => key.0.clone(),
                    _ => comparison.pipeline_key(pipeline.app, pipeline.hash),
                };
                changed.insert(
                    key,
                    ChangedPipeline {
                        name,
                        rows: Vec::new(),
                    },
                );
            }
        }
    }
    for (target, comparison) in comparisons.iter().enumerate() {
        let statistics = Figure::ALL.map(|figure| comparison.statistics_of(figure));
        for pipeline in comparison.pipelines() {
            if let Some(entry) = changed.get_mut(&key_of(comparison, &pipeline)) {
                entry
                    .rows
                    .extend(rows_of(comparison, target, &statistics, &pipeline));
            }
        }
    }
    // A stage that is the same on every GPU is no news, even if its neighbour changed.
    for ChangedPipeline { rows, .. } in changed.values_mut() {
        let kind = |row: &ShaderRow| {
            row.stage
                .split(['.', '_', ':'])
                .next()
                .unwrap_or_default()
                .to_owned()
        };
        let stages: Vec<_> = rows
            .iter()
            .filter(|row| row.has_changed)
            .map(kind)
            .collect();
        rows.retain(|row| row.stage.is_empty() || stages.contains(&kind(row)));
    }
    changed.into_values().collect()
}

fn failure_kind(fate: Fate) -> Option<FailureKind> {
    match fate {
        Fate::Failed(failure) => Some(failure.kind),
        Fate::Absent | Fate::Compiled => None,
    }
}

fn has_changed(pipeline: &PipelinePair) -> bool {
    pipeline.pairs.iter().any(|pair| pair.has_changed())
        || pipeline.only_in_base.len() + pipeline.only_in_head.len() > 0
        || failure_kind(pipeline.base) != failure_kind(pipeline.head)
}

fn rows_of(
    comparison: &Comparison,
    target: usize,
    statistics: &[Vec<&Statistic>; Figure::ALL.len()],
    pipeline: &PipelinePair,
) -> Vec<ShaderRow> {
    let mut shaders: Vec<([Option<&Shader>; 2], bool)> = Vec::new();
    for pair in pipeline.pairs {
        shaders.push(([Some(pair.base), Some(pair.head)], pair.has_changed()));
    }
    match (pipeline.only_in_base, pipeline.only_in_head) {
        // The driver has chosen another width for it.
        ([base], [head]) => shaders.push(([Some(*base), Some(*head)], true)),
        (in_base, in_head) => {
            shaders.extend(in_base.iter().map(|&base| ([Some(base), None], true)));
            shaders.extend(in_head.iter().map(|&head| ([None, Some(head)], true)));
        }
    }
    if shaders.is_empty() {
        shaders.push(([None, None], has_changed(pipeline)));
    }
    let row = |(sides, has_changed): ([Option<&Shader>; 2], bool)| {
        let shader_in = |side: WhichRun| sides[usize::from(side == WhichRun::Head)];
        let mut stages: Vec<_> = WhichRun::BOTH
            .into_iter()
            .filter_map(|side| Some(comparison.run(side).numbered_stage(shader_in(side)?)))
            .collect();
        stages.dedup();
        let sum = |statistics: &[&Statistic], side| {
            let amounts = statistics
                .iter()
                .filter_map(|statistic| statistic.column_in(side).amount(shader_in(side)?));
            amounts.reduce(|sum, amount| sum + amount)
        };
        ShaderRow {
            target,
            stage: stages.join(" -> "),
            has_changed,
            figures: statistics
                .each_ref()
                .map(|own| WhichRun::BOTH.map(|side| sum(own, side))),
            failures: [pipeline.base, pipeline.head].map(failure_kind),
        }
    };
    shaders.into_iter().map(row).collect()
}
