//! One side, while its run is made.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::Ordering;

use anyhow::Result;

use super::counts::OutcomeSource;
use super::early_stop::{ENOUGH_DEATHS, FailureStreak};
use super::identity::Identity;
use super::record::{Copies, Record};
use super::surroundings::ChangedFile;
use super::{Engine, Picks, StartedSide};
use crate::digest::Digest;
use crate::events::Counts;
use crate::model::{Marks, Outcome, Run};
use crate::pool::Done;
use crate::words::first_few;

pub(super) struct PendingRun<'a> {
    engine: &'a Engine,
    pub side: &'a StartedSide,
    pub record: Record<'a>,
    /// `None` without a cache.
    identity: Option<Identity<'a>>,
    /// The pipelines that have no outcome yet, by content.
    pub missing: HashMap<Digest, usize>,
    /// `None` once the side is known to compile, or if it may not stop early.
    pub streak: Option<FailureStreak>,
    /// Once a file has changed, no more results are cached.
    pub changed: Option<ChangedFile>,
    /// The counts of what is in `record`.
    pub counts: Counts<'a>,
    /// How many outcomes the cache had at the start, failures included.
    pub cached: usize,
    pub shares_among_twins: bool,
    /// Whether some twin may have been given code that is not its own.
    pub has_doubtful_twins: bool,
    /// The state for which a false hit has been told.
    told_fields: HashSet<Vec<String>>,
}

impl<'a> PendingRun<'a> {
    /// Starts with what the cache has.
    pub fn new(
        engine: &'a Engine,
        picks: &Picks,
        copies: &'a Copies,
        side: &'a StartedSide,
    ) -> Result<Self> {
        side.catch_up();
        let may_stop = !engine.options.keeps_going
            && !picks.may_all_fail
            && copies.originals.len() > ENOUGH_DEATHS;
        let mut missing: HashMap<_, _> = copies
            .originals
            .iter()
            .map(|&pipeline| (engine.digest(pipeline), pipeline))
            .collect();
        let mut pending = Self {
            engine,
            side,
            record: Record::new(&engine.corpus, picks, copies, side),
            identity: None,
            missing: HashMap::new(),
            streak: may_stop.then(FailureStreak::default),
            changed: None,
            counts: Counts::default(),
            cached: 0,
            shares_among_twins: false,
            has_doubtful_twins: false,
            told_fields: HashSet::new(),
        };
        pending
            .counts
            .count_undispatched(&engine.corpus, &picks.pipelines, copies);
        let identity = Identity::of(side, &engine.options.cache)?;
        if let Some(identity) = &identity {
            identity.look_up(&mut missing, |pipeline, outcome, is_flaky| {
                pending.record(pipeline, outcome, is_flaky, OutcomeSource::Cache)
            });
        }
        Ok(Self {
            identity,
            // A second look is there to compile afresh.
            shares_among_twins: !picks.is_second_look
                && !side.has_false_hits.load(Ordering::Relaxed),
            cached: copies.originals.len() - missing.len(),
            missing,
            ..pending
        })
    }

    pub fn is_equal_to(&self, other: &Self) -> bool {
        match (&self.identity, &other.identity) {
            (Some(own), Some(others)) => own.is_equal_to(others),
            _ => false,
        }
    }

    pub fn lacks(&self, pipeline: usize) -> bool {
        self.missing.contains_key(&self.engine.digest(pipeline))
    }

    /// Takes a result of its own or of an equal side's.
    pub fn add(&mut self, done: &Done, source: OutcomeSource) {
        if self.missing.remove(&self.engine.digest(done.id)).is_some() {
            self.record(done.id, &done.outcome, done.is_flaky, source);
        }
    }

    fn record(
        &mut self,
        pipeline: usize,
        outcome: &Outcome,
        is_flaky: bool,
        source: OutcomeSource,
    ) {
        if let Some(streak) = &mut self.streak
            && streak.try_hold(pipeline, outcome, is_flaky, source)
        {
            return;
        }
        self.end_streak();
        self.counts.count(outcome.as_ref().err(), source);
        self.record
            .add(pipeline, outcome, &Marks::flaky_if(is_flaky));
    }

    /// Caches `results`, which have all arrived, unless a file in their key has changed before now.
    pub fn cache(&mut self, results: &[&Done]) -> Result<()> {
        if !self.has_driconf_changed() {
            self.changed = self.side.changed_file()?;
        }
        if self.changed.is_none()
            && let Some(identity) = &mut self.identity
        {
            identity.keep(results, |pipeline| self.engine.digest(pipeline));
        }
        Ok(())
    }

    pub fn tell_of_false_hit(&mut self, done: &Done) {
        let Some(hit) = &done.false_hit else { return };
        if hit.is_in_fixed_function {
            self.has_doubtful_twins = true;
            self.side.has_false_hits.store(true, Ordering::Relaxed);
            if let Some(identity) = &self.identity {
                identity.give_up_twins();
            }
        }
        if self.told_fields.insert(hit.fields.clone()) {
            self.engine.events().warn(self.side.labelled(format_args!(
                "the driver has a bug: its pipeline cache gives {} the code of {}, though their code differs \
                 when each is compiled alone, as it is here. They differ in {}",
                self.engine.corpus.key(done.id),
                hit.twin,
                first_few(&hit.fields).unwrap_or_else(|| "nothing".to_owned())
            )));
        }
    }

    pub fn has_driconf_changed(&self) -> bool {
        self.changed.as_ref().is_some_and(|file| file.is_driconf)
    }

    /// Whether the side may be failing on everything, with pipelines still to go.
    pub fn is_suspicious(&self) -> bool {
        !self.missing.is_empty()
            && self
                .streak
                .as_ref()
                .is_some_and(FailureStreak::is_suspicious)
    }

    /// Records the outcomes that were held back. From now on the side does not stop early.
    pub fn end_streak(&mut self) {
        let Some(streak) = self.streak.take() else {
            return;
        };
        for (pipeline, held) in streak.held {
            self.counts.count(held.outcome.as_ref().err(), held.source);
            self.record
                .add(pipeline, &held.outcome, &Marks::flaky_if(held.is_flaky));
        }
    }

    /// Records `rest` as not tried.
    pub fn stop(&mut self, rest: &[usize]) {
        if let Some(streak) = &mut self.streak {
            streak.mark_not_tried(rest);
        }
        self.end_streak();
        self.missing.clear();
    }

    pub fn finish(self) -> Run {
        self.record.finish()
    }
}
