//! Takes the suspects from the recorded compile times, and measures them again on both sides in turn.
//!
//! The recorded times may be days apart, so they prove nothing. Of the new ones each pipeline's least
//! counts, since a busy machine only ever adds time.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use crate::digest::Digest;
use crate::engine::StartedSide;
use crate::measure::{CorpusView, Measured};
use crate::model::{CpuSeconds, Notice, Slowdown, TimeFinding};
use crate::words::counted;

/// A time that is within this factor of a limit may be on either side of it by chance.
const DOUBT: f64 = 1.1;
/// A loss that would still break a limit if the head were this much faster needs fewer rounds.
const CERTAINTY: f64 = 1.4;
const LEAST_ROUNDS: usize = 3;
const MOST_ROUNDS: usize = 7;
/// Each of the two groups that are measured takes about this share of the head's time, or else these seconds.
const SHARE_OF_GROUP: f64 = 0.01;
const SECONDS_OF_GROUP: f64 = 0.5;
/// Without a verdict, groups of these seconds go first, so that a drift of the machine costs a quick turn little.
const SECONDS_OF_FIRST_GROUP: f64 = 0.05;
/// A group has at least this many pipelines, whatever they take.
const LEAST_IN_GROUP: usize = 3;

/// A pipeline's index in the corpus, and its times.
type Timed = (usize, CpuSeconds);

/// What to measure again.
#[derive(Serialize)]
struct Suspects {
    /// The pipelines that seem to have lost most.
    leaders: Vec<Timed>,
    /// These stand for all others. There are none if the total is not in doubt.
    sample: Vec<Timed>,
    /// The recorded time of all but the leaders, in the base.
    others: f64,
}

/// Records in the head's run whether it takes too long. Without a verdict, a warning says so.
pub(super) fn judge(base: &Measured, head: &mut Measured, has_verdict: bool) -> Result<()> {
    let (Some(base_side), Some(head_side)) = (&base.side, &head.side) else {
        return Ok(());
    };
    // An edited shader may well take longer, which is not the compiler's doing.
    if !base.view.is_shared_with(&head.view) {
        return Ok(());
    }
    let recorded = recorded_times(base, head);
    if recorded.is_empty() {
        return Ok(());
    }
    let sides = [base_side, head_side];
    let find = |seconds: f64| measure_again(&recorded, seconds, &head.view, sides);
    let is_cleared =
        !has_verdict && matches!(find(SECONDS_OF_FIRST_GROUP)?, TimeFinding::WithinLimits);
    let finding = if is_cleared {
        TimeFinding::WithinLimits
    } else {
        find(SECONDS_OF_GROUP)?
    };
    if let TimeFinding::Slower(slowdown) = &finding
        && !has_verdict
    {
        let fact = format!(
            "compiling is much slower, at {} of CPU time",
            slowdown.total
        );
        head.add_notice(Notice::warning(fact).with_advice("--gate names the worst pipelines"));
    }
    head.run.second_look.compile_time = finding;
    Ok(())
}

/// What new times make of the suspects among `recorded`, in groups of at least `seconds`. It is cached.
fn measure_again(
    recorded: &[Timed],
    seconds: f64,
    view: &CorpusView,
    sides: [&StartedSide; 2],
) -> Result<TimeFinding> {
    let Some(suspects) = Suspects::among(recorded, seconds) else {
        return Ok(TimeFinding::WithinLimits);
    };
    let cache = &view.engine.options().cache;
    // No other two runs have the same times to the nanosecond.
    let key = Digest::of([postcard::to_stdvec(&("compile time", &suspects))?]);
    let kept = cache.listing(key);
    if let Some(finding) = kept.and_then(|bytes| postcard::from_bytes(&bytes).ok()) {
        return Ok(finding);
    }
    let finding = suspects.measure(view, sides)?;
    cache.keep_listings(&[(key, postcard::to_stdvec(&finding)?)]);
    Ok(finding)
}

fn recorded_times(base: &Measured, head: &Measured) -> Vec<Timed> {
    let view = &head.view;
    let timed = |pipeline: usize| {
        let seconds = |measured: &Measured| {
            let nanoseconds = measured.run.cpu_times.get(&view.hash_of(pipeline))?;
            // A pipeline that took its twin's result has no time.
            (*nanoseconds > 0).then(|| Duration::from_nanos(*nanoseconds).as_secs_f64())
        };
        let base = seconds(base)?;
        let head = seconds(head)?;
        Some((pipeline, CpuSeconds { base, head }))
    };
    let mut times: Vec<_> = view
        .engine
        .distinct(&view.picks)
        .into_iter()
        .filter_map(timed)
        .collect();
    // In this order, the first few of any part are a fair sample of it.
    times.sort_by_key(|&(pipeline, _)| view.hash_of(pipeline));
    times
}

fn sum(times: &[Timed]) -> CpuSeconds {
    times.iter().map(|(_, seconds)| *seconds).sum()
}

/// The first of `times` that take about `budget` in the head.
fn first_within(budget: f64, times: &[Timed]) -> Vec<Timed> {
    let mut spent = 0.0;
    let mut group = Vec::new();
    for &(pipeline, seconds) in times {
        if group.len() < LEAST_IN_GROUP || spent + seconds.head <= budget {
            spent += seconds.head;
            group.push((pipeline, seconds));
        }
    }
    group
}

impl Suspects {
    fn among(recorded: &[Timed], least_seconds: f64) -> Option<Self> {
        let total = sum(recorded);
        let is_total_in_doubt = total.with_head_times(DOUBT).is_over_limit_of_total();
        let is_in_doubt = |seconds: CpuSeconds| {
            seconds
                .with_head_times(CERTAINTY)
                .is_over_limit_of_pipeline()
        };
        let mut by_loss = recorded.to_vec();
        by_loss.retain(|&(_, seconds)| is_total_in_doubt || is_in_doubt(seconds));
        by_loss.sort_by(|(_, one), (_, other)| {
            let by_doubt = is_in_doubt(*other).cmp(&is_in_doubt(*one));
            by_doubt.then(other.loss().total_cmp(&one.loss()))
        });
        let budget = (total.head * SHARE_OF_GROUP).max(least_seconds);
        let leaders = first_within(budget, &by_loss);
        let is_leader: HashMap<_, _> = leaders.iter().copied().collect();
        let mut others = recorded.to_vec();
        others.retain(|(pipeline, _)| !is_leader.contains_key(pipeline));
        (!leaders.is_empty()).then(|| Self {
            leaders,
            others: sum(&others).base,
            sample: if is_total_in_doubt {
                first_within(budget, &others)
            } else {
                Vec::new()
            },
        })
    }

    fn measure(&self, view: &CorpusView, sides: [&StartedSide; 2]) -> Result<TimeFinding> {
        let all = self.leaders.iter().chain(&self.sample);
        let mut pipelines: Vec<_> = all.map(|(pipeline, _)| *pipeline).collect();
        pipelines.sort_unstable();
        view.engine.events().step(sides[1].labelled(format_args!(
            "compiling seems slower, so both sides are timed again on {}",
            counted(pipelines.len(), "pipeline")
        )));
        let mut least: HashMap<usize, CpuSeconds> = HashMap::new();
        for rounds in 1..=MOST_ROUNDS {
            for (pipeline, seconds) in view.engine.time_round(sides, &pipelines, rounds)? {
                let known = least.entry(pipeline).or_insert(seconds);
                known.base = known.base.min(seconds.base);
                known.head = known.head.min(seconds.head);
            }
            let total = self.total(&least);
            let breaks_limit = |factor: f64| {
                let mut each = least
                    .values()
                    .map(|seconds| seconds.with_head_times(factor));
                total.with_head_times(factor).is_over_limit_of_total()
                    || each.any(CpuSeconds::is_over_limit_of_pipeline)
            };
            if !breaks_limit(if rounds < LEAST_ROUNDS { DOUBT } else { 1.0 }) {
                break;
            }
            if rounds == MOST_ROUNDS || (rounds >= LEAST_ROUNDS && breaks_limit(1.0 / CERTAINTY)) {
                let timed = least
                    .iter()
                    .map(|(&pipeline, &seconds)| (view.hash_of(pipeline), seconds));
                let mut pipelines: Vec<_> = timed.collect();
                pipelines.sort_by(|(_, one), (_, other)| other.loss().total_cmp(&one.loss()));
                return Ok(TimeFinding::Slower(Slowdown {
                    total,
                    pipelines,
                    rounds,
                }));
            }
        }
        Ok(TimeFinding::WithinLimits)
    }

    /// The leaders as they were measured, and all others in the ratio of their sample.
    fn total(&self, measured: &HashMap<usize, CpuSeconds>) -> CpuSeconds {
        let again = |(pipeline, _): &Timed| measured.get(pipeline).copied();
        let leaders: CpuSeconds = self.leaders.iter().filter_map(again).sum();
        let mut sample = self.sample.clone();
        sample.retain(|(pipeline, _)| measured.contains_key(pipeline));
        let others = if sum(&sample).base > 0.0 {
            let scale = self.others / sum(&sample).base;
            let of_sample: CpuSeconds = sample.iter().filter_map(again).sum();
            CpuSeconds {
                base: of_sample.base * scale,
                head: of_sample.head * scale,
            }
        } else {
            CpuSeconds {
                base: self.others,
                head: self.others,
            }
        };
        [leaders, others].into_iter().sum()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    fn timed(base: &[f64], head: impl Fn(usize, f64) -> f64) -> Vec<Timed> {
        let times = base.iter().enumerate();
        times
            .map(|(index, &base)| {
                (
                    index,
                    CpuSeconds {
                        base,
                        head: head(index, base),
                    },
                )
            })
            .collect()
    }

    proptest! {
        #![proptest_config(seeded(200))]

        #[test]
        fn the_total_follows_the_new_times_whatever_was_recorded(
            base in prop::collection::vec(0.01..2.0_f64, 20..300),
            recorded_factor in 1.2..4.0_f64,
            true_factor in 0.5..3.0_f64,
        ) {
            let suspects = Suspects::among(&timed(&base, |_, time| time * recorded_factor), SECONDS_OF_GROUP).unwrap();
            let measured = timed(&base, |_, time| time * true_factor).into_iter().collect();
            let total = suspects.total(&measured);
            prop_assert!((total.factor() - true_factor).abs() < 1e-9);
            prop_assert!((total.base - base.iter().sum::<f64>()).abs() < 1e-6);
        }

        #[test]
        fn one_slow_pipeline_is_a_suspect_in_any_corpus(
            base in prop::collection::vec(0.001..0.4_f64, 1..2000),
            slow in any::<prop::sample::Index>(),
        ) {
            prop_assert!(Suspects::among(&timed(&base, |_, time| time), SECONDS_OF_GROUP).is_none());
            let slow = slow.index(base.len());
            let recorded = timed(&base, |index, time| if index == slow { time + 1.0 } else { time });
            prop_assert_eq!(Suspects::among(&recorded, SECONDS_OF_GROUP).unwrap().leaders[0].0, slow);
        }
    }
}
