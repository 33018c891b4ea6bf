//! The order of the queue: longest first, with pipelines that share work kept together.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::time::Duration;

use crate::corpus::{self, Corpus};

/// Cheap pipelines are sent together up to this cost, to save round trips.
const BATCH_COST: Duration = Duration::from_millis(60);
/// A family is split so that no part is more than this share of one worker's load.
const PARTS_PER_WORKER: u32 = 8;

/// Guesses how long a pipeline takes. It only orders work and paces the progress bar.
pub struct Costs<'a> {
    pub corpus: &'a Corpus,
    /// The times of earlier compiles, by the short form of a pipeline's digest.
    pub remembered: HashMap<u64, Duration>,
}

impl Costs<'_> {
    pub fn of(&self, pipeline: usize) -> Duration {
        let Some(content) = self.corpus.content(pipeline) else {
            return Duration::ZERO;
        };
        let by_size = || Duration::from_micros(500 + content.weight);
        self.remembered
            .get(&content.digest.short())
            .copied()
            .unwrap_or_else(by_size)
    }
}

struct Part {
    cost: Duration,
    device: u64,
    pipelines: Vec<usize>,
}

/// Pipelines that one worker gets at once.
#[derive(Debug, PartialEq)]
pub struct PlannedBatch {
    pub side_index: usize,
    pub pipelines: Vec<usize>,
}

/// Plans each pipeline on each side for which `is_needed(side_index, pipeline)` holds.
/// The sides advance together, so that a comparison has pairs to count from the start.
pub fn batches(
    costs: &Costs,
    pipelines: &[usize],
    sides: usize,
    jobs: usize,
    is_needed: impl Fn(usize, usize) -> bool,
) -> Vec<PlannedBatch> {
    let total: Duration = pipelines.iter().map(|&pipeline| costs.of(pipeline)).sum();
    let share = total / PARTS_PER_WORKER.saturating_mul(u32::try_from(jobs).unwrap_or(u32::MAX));
    let mut parts = Vec::new();
    for family in corpus::families_with_twins(costs.corpus, pipelines) {
        let singles = family.into_iter().map(|pipeline| Part {
            cost: costs.of(pipeline),
            device: costs
                .corpus
                .content(pipeline)
                .map_or(0, |content| content.device),
            pipelines: vec![pipeline],
        });
        parts.extend(joined(singles, share));
    }
    // Among parts of like cost, those of one application go together and spare workers a new device.
    parts.sort_by_key(|part| {
        (
            Reverse(part.cost.as_micros().checked_ilog2()),
            part.device,
            Reverse(part.cost),
        )
    });

    let mut batches = Vec::new();
    for part in joined(parts, BATCH_COST.min(share)) {
        for side_index in 0..sides {
            let pipelines: Vec<_> = part
                .pipelines
                .iter()
                .copied()
                .filter(|&pipeline| is_needed(side_index, pipeline))
                .collect();
            if !pipelines.is_empty() {
                batches.push(PlannedBatch {
                    side_index,
                    pipelines,
                });
            }
        }
    }
    batches
}

/// Joins neighbours while their cost stays within `limit`.
fn joined(parts: impl IntoIterator<Item = Part>, limit: Duration) -> Vec<Part> {
    let mut joined: Vec<Part> = Vec::new();
    for part in parts {
        match joined.last_mut() {
            Some(last) if last.cost + part.cost <= limit => {
                last.cost += part.cost;
                last.pipelines.extend(part.pipelines);
            }
            _ => joined.push(part),
        }
    }
    joined
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::backend::stand_in::Rig;
    use crate::engine::Engine;
    use crate::model::{Limits, Selection};
    use crate::testing::seeded;

    /// The batches for pipelines that are remembered to take these times.
    fn planned(
        milliseconds: &[u64],
        sides: usize,
        jobs: usize,
        is_needed: impl Fn(usize, usize) -> bool,
    ) -> Vec<PlannedBatch> {
        let rig = Rig::new();
        let cues: Vec<_> = (1..=milliseconds.len() as u64)
            .map(|hash| (hash, ""))
            .collect();
        rig.capture("app", &cues);
        let mut engine =
            Engine::open(&rig.corpus(), &[None], rig.options(jobs, Limits::default())).unwrap();
        let pipelines = engine.select(Selection::default()).unwrap().pipelines;
        let corpus = engine.corpus();
        let time = |&pipeline: &usize| {
            (
                corpus.content(pipeline).unwrap().digest.short(),
                Duration::from_millis(milliseconds[pipeline]),
            )
        };
        let remembered = pipelines.iter().map(time).collect();
        batches(
            &Costs { corpus, remembered },
            &pipelines,
            sides,
            jobs,
            is_needed,
        )
    }

    #[test]
    fn the_longest_go_first_and_alone_and_the_sides_advance_together() {
        let plan = planned(&[1, 900, 2, 5000, 4], 2, 2, |_, _| true);
        let mut expected = Vec::new();
        for pipelines in [vec![3], vec![1], vec![4, 2, 0]] {
            for side_index in 0..2 {
                expected.push(PlannedBatch {
                    side_index,
                    pipelines: pipelines.clone(),
                });
            }
        }
        assert_eq!(plan, expected);
    }

    #[test]
    fn a_small_corpus_still_keeps_every_worker_busy() {
        assert!(planned(&[1; 16], 1, 8, |_, _| true).len() >= 8);
    }

    proptest! {
        #![proptest_config(seeded(16))]

        #[test]
        fn each_pipeline_is_planned_once_on_each_side_that_needs_it(
            pipelines in prop::collection::vec((0..200_u64, any::<[bool; 2]>()), 1..40),
            jobs in 1..9_usize,
        ) {
            let (times, needs): (Vec<_>, Vec<_>) = pipelines.into_iter().unzip();
            let plan = planned(&times, 2, jobs, |side_index, pipeline| needs[pipeline][side_index]);
            let mut counts = vec![[0; 2]; times.len()];
            for PlannedBatch { side_index, pipelines: batch } in &plan {
                for &pipeline in batch {
                    counts[pipeline][*side_index] += 1;
                }
                let cost = Duration::from_millis(batch.iter().map(|&pipeline| times[pipeline]).sum());
                // These pipelines have the same modules, so they stay together up to a worker's share.
                let share = Duration::from_millis(times.iter().sum()) / (PARTS_PER_WORKER * jobs as u32);
                prop_assert!(batch.len() == 1 || (!batch.is_empty() && cost <= BATCH_COST.max(share)));
            }
            let expected: Vec<_> = needs.iter().map(|need| need.map(u8::from)).collect();
            prop_assert_eq!(counts, expected);
        }
    }
}
