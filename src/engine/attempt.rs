//! One attempt at the runs of some sides. It ends early if driconf changes under it, or if a
//! driver's cache turns out to be unfit for sharing results among twins.

use std::time::{Duration, Instant};

use anyhow::Result;
use rayon::prelude::*;

use super::counts::OutcomeSource;
use super::early_stop::StopDecision;
use super::pending::PendingRun;
use super::record::Copies;
use super::{Engine, Order, Picks, StartedSide};
use crate::backend::Extras;
use crate::events::Event;
use crate::model::Run;
use crate::pool::Done;

const FIRST_INTERIM: Duration = Duration::from_millis(500);
/// Interim comparisons take longer as the runs grow, and get at most one part in this many of the time.
const INTERIM_SHARE: u32 = 100;

pub(super) struct Attempt<'a> {
    engine: &'a Engine,
    picks: &'a Picks,
    copies: &'a Copies,
    sides: &'a [&'a StartedSide],
    /// Interim events compare a single side with this run.
    earlier: Option<&'a Run>,
    /// The run of each side.
    pub pending: Vec<PendingRun<'a>>,
    /// For each side, the index of the first that is the same in all that matters. Such sides are compiled as one.
    equals: Vec<usize>,
}

impl<'a> Attempt<'a> {
    /// Starts with what the cache has.
    pub fn new(
        engine: &'a Engine,
        picks: &'a Picks,
        copies: &'a Copies,
        sides: &'a [&'a StartedSide],
        earlier: Option<&'a Run>,
    ) -> Result<Self> {
        let pending: Vec<_> = sides
            .par_iter()
            .map(|side| PendingRun::new(engine, picks, copies, side))
            .collect::<Result<_>>()?;
        let mut equals = Vec::new();
        for (index, run) in pending.iter().enumerate() {
            let equal = pending[..index]
                .iter()
                .position(|other| other.is_equal_to(run));
            equals.push(equal.unwrap_or(index));
        }
        Ok(Self {
            engine,
            picks,
            copies,
            sides,
            earlier,
            pending,
            equals,
        })
    }

    pub fn must_start_over(&self) -> bool {
        self.pending
            .iter()
            .any(|run| run.has_driconf_changed() || run.has_doubtful_twins)
    }

    /// Gets each side an outcome for each pipeline, unless the attempt must start over.
    pub fn complete(&mut self) -> Result<()> {
        while !self.must_start_over() && self.pending.iter().any(|run| !run.missing.is_empty()) {
            match self.pending.iter().position(PendingRun::is_suspicious) {
                Some(suspect) => self.examine(suspect)?,
                None => self.compile(&self.copies.originals, None)?,
            }
        }
        for run in &mut self.pending {
            run.end_streak();
        }
        Ok(())
    }

    /// Takes one step towards stopping the side of index `suspect`, or towards letting it go on.
    fn examine(&mut self, suspect: usize) -> Result<()> {
        // The order of digests is spread over the corpus, and is the same on every side and machine.
        let mut order = self.copies.originals.clone();
        order.sort_by_cached_key(|&pipeline| self.engine.digest(pipeline));
        let run = &mut self.pending[suspect];
        let decision = match &run.streak {
            Some(streak) => streak.decide(&order),
            None => StopDecision::GoOn,
        };
        match decision {
            StopDecision::GoOn => run.end_streak(),
            StopDecision::StopAfter(tried) => run.stop(&order[tried..]),
            StopDecision::CompileFirst(mut pipelines) => {
                pipelines.sort_unstable();
                self.compile(&pipelines, Some(suspect))?;
            }
        }
        Ok(())
    }

    /// The pairs of a pipeline and a side's index that are still to be compiled, in order.
    fn needed(&self, pipelines: &[usize], suspect: Option<usize>) -> Vec<(usize, usize)> {
        let mut needed = Vec::new();
        for &pipeline in pipelines {
            let lacks = |index: usize| {
                suspect.is_none_or(|suspect| suspect == index)
                    && self.pending[index].lacks(pipeline)
            };
            let is_left_to_equal = |index: usize| {
                (0..index).any(|other| self.equals[other] == self.equals[index] && lacks(other))
            };
            for index in 0..self.sides.len() {
                if lacks(index) && !is_left_to_equal(index) {
                    needed.push((pipeline, index));
                }
            }
        }
        needed
    }

    /// Compiles those of `pipelines` that are missing, on every side or only on `suspect`. It stops
    /// as soon as a side comes under suspicion or is cleared of it.
    fn compile(&mut self, pipelines: &[usize], suspect: Option<usize>) -> Result<()> {
        let needed = self.needed(pipelines, suspect);
        let mut distinct: Vec<_> = needed.iter().map(|&(pipeline, _)| pipeline).collect();
        distinct.dedup();
        let order = Order {
            sides: self.sides,
            pipelines: &distinct,
            first: Some(&self.picks.first),
            extras: Extras {
                may_share: self.pending.iter().all(|run| run.shares_among_twins),
                ..Extras::default()
            },
            ..Order::default()
        };
        for side in self.sides {
            // The user may rebuild a driver while the other side compiles.
            side.workers.launch.copies.make()?;
            side.listen_for_changes();
        }
        let cancel = self.engine.options.cancel.part();
        let mut taken = Ok(());
        let mut next_interim = Instant::now() + FIRST_INTERIM;
        let is_needed =
            |side_index, pipeline| needed.binary_search(&(pipeline, side_index)).is_ok();
        self.engine.dispatch(order, is_needed, &cancel, |results| {
            if taken.is_ok() {
                taken = self.take(&results);
            }
            let has_suspicion_changed = match suspect {
                Some(index) => self.pending[index].streak.is_none(),
                None => self.pending.iter().any(PendingRun::is_suspicious),
            };
            if taken.is_err() || has_suspicion_changed || self.must_start_over() {
                cancel.set();
            }
            let now = Instant::now();
            if now >= next_interim {
                self.send_interim();
                next_interim = now + now.elapsed() * INTERIM_SHARE;
            }
        })?;
        taken
    }

    /// Sends the runs so far, if there are two to compare.
    fn send_interim(&mut self) {
        let runs = match (self.earlier, &mut self.pending[..]) {
            (Some(base), [head]) => [base, head.record.builder.so_far()],
            (None, [base, head]) => [base.record.builder.so_far(), head.record.builder.so_far()],
            _ => return,
        };
        self.engine.events().send(Event::Interim(runs));
    }

    fn take(&mut self, results: &[Done]) -> Result<()> {
        for (index, run) in self.pending.iter_mut().enumerate() {
            let own: Vec<_> = results.iter().filter(|done| done.side == index).collect();
            for done in &own {
                run.tell_of_false_hit(done);
            }
            run.cache(&own)?;
            for done in results {
                if done.side == index {
                    run.add(done, OutcomeSource::Worker);
                } else if self.equals[done.side] == self.equals[index] {
                    run.add(done, OutcomeSource::Cache);
                }
            }
        }
        Ok(())
    }
}
