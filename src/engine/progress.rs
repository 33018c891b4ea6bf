//! How far a call of the pool has got, in pipelines and in expected time.

use std::time::{Duration, Instant};

use super::schedule::Costs;
use crate::events::{Events, Progress};
use crate::pool::Done;

pub(super) struct Tracker<'a> {
    costs: &'a Costs<'a>,
    events: &'a Events,
    /// Pipelines and their cost.
    total: (usize, Duration),
    done: (usize, Duration),
    failed: usize,
    start: Instant,
    /// When the rest is expected to be done, as of the last result.
    end: Option<Instant>,
}

impl<'a> Tracker<'a> {
    pub fn new(
        costs: &'a Costs,
        pipelines: impl Iterator<Item = usize> + Clone,
        events: &'a Events,
    ) -> Self {
        let mut tracker = Self {
            costs,
            events,
            total: (
                pipelines.clone().count(),
                pipelines.map(|it| costs.of(it)).sum(),
            ),
            done: (0, Duration::ZERO),
            failed: 0,
            start: Instant::now(),
            end: None,
        };
        tracker.advance(&[]);
        tracker
    }

    pub fn advance(&mut self, results: &[Done]) {
        for Done { id, outcome, .. } in results {
            self.done = (self.done.0 + 1, self.done.1 + self.costs.of(*id));
            self.failed +=
                usize::from(outcome.as_ref().is_err_and(|it| it.kind.is_drivers_fault()));
        }
        let share = self.done.1.div_duration_f64(self.total.1);
        if !results.is_empty() {
            let whole = Duration::try_from_secs_f64(self.start.elapsed().as_secs_f64() / share);
            self.end = whole.ok().and_then(|whole| self.start.checked_add(whole));
        }
        if self.done.0 < self.total.0 {
            self.events.progress(Progress::Compiling {
                done: self.done.0,
                total: self.total.0,
                failed: self.failed,
                share,
                left: self
                    .end
                    .and_then(|end| end.checked_duration_since(Instant::now())),
            });
        }
    }
}

impl Drop for Tracker<'_> {
    fn drop(&mut self) {
        self.events.progress(Progress::Over);
    }
}
