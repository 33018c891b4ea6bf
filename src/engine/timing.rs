//! Times the same pipelines on two sides, under the same state of the machine.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::Result;

use super::{Engine, Order, StartedSide};
use crate::model::CpuSeconds;

impl Engine {
    /// Compiles `pipelines` afresh on the base and the head in turn, in new workers, and gives the
    /// times of those that compile on both. `round` counts the calls.
    pub fn time_round(
        &self,
        sides: [&StartedSide; 2],
        pipelines: &[usize],
        round: usize,
    ) -> Result<HashMap<usize, CpuSeconds>> {
        // The sides alternate in going first, so that neither always finds the warmer caches.
        let sequence = if round.is_multiple_of(2) {
            [0, 1]
        } else {
            [1, 0]
        };
        let order = Order {
            sides: &sequence.map(|side| sides[side]),
            pipelines,
            in_new_workers: true,
            ..Order::default()
        };
        let mut times: HashMap<usize, [Option<f64>; 2]> = HashMap::new();
        self.compile(order, |done| {
            if let Ok(compiled) = done.outcome {
                let seconds = Duration::from_nanos(compiled.timing.cpu).as_secs_f64();
                times.entry(done.id).or_default()[sequence[done.side]] = Some(seconds);
            }
        })?;
        let on_both = times.into_iter().filter_map(|(pipeline, [base, head])| {
            Some((
                pipeline,
                CpuSeconds {
                    base: base?,
                    head: head?,
                },
            ))
        });
        Ok(on_both.collect())
    }
}
