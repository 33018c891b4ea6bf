//! Measures how long two sides take to compile.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::diff::{CompileTime, PipelineTimes};
use crate::engine::StartedSide;
use crate::measure::CorpusView;

/// Rounds go on past the least number while the budget lasts, which narrows the interval.
const MIN_ROUNDS: usize = 4;
const MAX_ROUNDS: usize = 16;
const BUDGET: Duration = Duration::from_secs(10);

/// Compiles every distinct pipeline on both sides in turn, several times, each time in new workers.
pub(super) fn measure_compile_time(
    view: &CorpusView,
    sides: [&StartedSide; 2],
) -> Result<CompileTime> {
    let engine = &view.engine;
    let mut pipelines = engine.distinct(&view.picks);
    let mut times: HashMap<usize, [Vec<f64>; 2]> = HashMap::new();
    let start = Instant::now();
    engine.events().step(format_args!(
        "measuring compile time, in at least {MIN_ROUNDS} rounds"
    ));
    for round in 0..MAX_ROUNDS {
        if round >= MIN_ROUNDS && start.elapsed() >= BUDGET {
            break;
        }
        let of_round = engine.time_round(sides, &pipelines, round)?;
        pipelines.retain(|pipeline| of_round.contains_key(pipeline));
        for (pipeline, seconds) in of_round {
            let [base, head] = times.entry(pipeline).or_default();
            base.push(seconds.base);
            head.push(seconds.head);
        }
    }
    let measured = pipelines.iter().filter_map(|pipeline| {
        let [base, head] = times.remove(pipeline)?;
        Some(PipelineTimes {
            key: engine.corpus().key(*pipeline),
            base,
            head,
        })
    });
    CompileTime::new(measured.collect())
}
