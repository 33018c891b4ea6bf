//! The pipelines and files that failed in either run, and what became of them in the other.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Serialize;

use super::which_run::PerRun;
use super::{AppComparison, Comparison, WhichRun};
use crate::model::{Failure, FailureKind, PipelineId, Run};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Trend {
    /// It fails in the head. In the base it compiled, or never reached the driver.
    NewlyFailing,
    Fixed,
    /// It fails in both runs.
    StillFailing,
    /// It fails in the head, and the base has no record of it.
    #[serde(rename = "only-after")]
    OnlyHead,
    /// It fails in the base, and the head has no record of it.
    #[serde(rename = "only-before")]
    OnlyBase,
    /// One run never tried it, so nothing is known of a change.
    NotTried,
}

#[derive(Clone, Copy, Debug)]
pub struct FailedPipeline<'a> {
    /// An index into [`Comparison::apps`](super::Comparison::apps).
    pub app: usize,
    pub id: PipelineId,
    pub trend: Trend,
    /// The head's failure, unless only the base failed.
    pub failure: &'a Failure,
    /// The base's failure, where both runs failed.
    pub earlier: Option<&'a Failure>,
    /// The run that `failure` is of.
    pub side: WhichRun,
}

impl<'a> FailedPipeline<'a> {
    pub fn failure_in(&self, side: WhichRun) -> Option<&'a Failure> {
        if side == self.side {
            Some(self.failure)
        } else {
            self.earlier
        }
    }

    pub fn is_unsupported_in_both(&self) -> bool {
        self.failure.kind == FailureKind::Unsupported && self.fails_alike_in_both()
    }

    pub(super) fn fails_alike_in_both(&self) -> bool {
        self.earlier
            .is_some_and(|in_base| in_base.kind == self.failure.kind)
    }
}

impl<'a> Comparison<'a> {
    pub fn failures_with(&self, trend: Trend) -> Vec<&FailedPipeline<'a>> {
        self.failures()
            .iter()
            .filter(|failed| failed.trend == trend)
            .collect()
    }

    pub fn newly_failing(&self) -> Vec<&FailedPipeline<'a>> {
        self.failures_with(Trend::NewlyFailing)
    }

    pub fn fixed(&self) -> Vec<&FailedPipeline<'a>> {
        self.failures_with(Trend::Fixed)
    }

    /// The pipelines that, in either run, failed once and then compiled.
    pub fn flaky(&self) -> BTreeSet<(usize, PipelineId)> {
        let mut flaky = self.flaky_in(WhichRun::Base);
        flaky.extend(self.flaky_in(WhichRun::Head));
        flaky
    }

    pub fn flaky_in(&self, side: WhichRun) -> BTreeSet<(usize, PipelineId)> {
        let compared = compared_apps(self.apps(), side);
        let flaky = self.run(side).flaky();
        flaky
            .filter_map(|(app, id)| Some((*compared.get(&app)?, id)))
            .collect()
    }

    /// What is wrong with whole files of one run, each with its index in [`Self::apps`].
    pub fn problems(&self, side: WhichRun) -> Vec<(usize, &'a str)> {
        let compared = compared_apps(self.apps(), side);
        let mut problems = Vec::new();
        for (app, text) in self.run(side).problems() {
            if let Some(&app) = compared.get(&app) {
                problems.push((app, text));
            }
        }
        problems.sort();
        problems
    }

    /// The head's index of each app that it cannot read, unless the base cannot read it either.
    pub fn newly_unreadable(&self) -> impl Iterator<Item = usize> {
        self.apps().iter().filter_map(|app| {
            let unreadable_in = |side| {
                let index = app.index_in(side)?;
                self.run(side).is_unreadable(index).then_some(index)
            };
            unreadable_in(WhichRun::Head).filter(|_| unreadable_in(WhichRun::Base).is_none())
        })
    }

    /// The problems of one run that the other is known not to have.
    pub fn problems_only_in(&self, side: WhichRun) -> Vec<(usize, &'a str)> {
        // A format without failures, such as a CSV, does not record problems either.
        if self.run(side.other()).origin().lacks_failures() {
            return Vec::new();
        }
        let others = self.problems(side.other());
        let mut problems = self.problems(side);
        problems.retain(|problem| others.binary_search(problem).is_err());
        problems
    }
}

/// The pipelines that failed in either run, sorted by app and pipeline.
pub(super) fn compare<'a>(
    runs: PerRun<&'a Run>,
    apps: &[AppComparison],
) -> Vec<FailedPipeline<'a>> {
    let mut by_pipeline: BTreeMap<_, PerRun<Option<&Failure>>> = BTreeMap::new();
    for side in WhichRun::BOTH {
        let compared = compared_apps(apps, side);
        for (app, id, failure) in runs[side].failures() {
            if let Some(&app) = compared.get(&app) {
                by_pipeline.entry((app, id.hash, id.kind)).or_default()[side] = Some(failure);
            }
        }
    }
    let mut failed = Vec::new();
    for ((app, hash, kind), failures) in by_pipeline {
        let id = PipelineId { kind, hash };
        let (side, failure, earlier) = match (failures.base, failures.head) {
            (in_base, Some(in_head)) => (WhichRun::Head, in_head, in_base),
            (Some(in_base), None) => (WhichRun::Base, in_base, None),
            (None, None) => continue,
        };
        let trend = if failure.kind == FailureKind::NotTried {
            Trend::NotTried
        } else if let Some(in_base) = earlier {
            trend_of_two_failures(in_base, failure)
        } else {
            let other = side.other();
            let other_compiled = apps[app]
                .index_in(other)
                .is_some_and(|index| runs[other].compiled(index, id));
            trend_of_one_failure(side, other_compiled)
        };
        failed.push(FailedPipeline {
            app,
            id,
            trend,
            failure,
            earlier,
            side,
        });
    }
    failed
}

fn trend_of_two_failures(base: &Failure, head: &Failure) -> Trend {
    if !base.kind.is_drivers_fault() && head.kind.is_drivers_fault() {
        Trend::NewlyFailing
    } else {
        Trend::StillFailing
    }
}

fn trend_of_one_failure(failing: WhichRun, other_compiled: bool) -> Trend {
    match failing {
        WhichRun::Head if other_compiled => Trend::NewlyFailing,
        WhichRun::Head => Trend::OnlyHead,
        WhichRun::Base if other_compiled => Trend::Fixed,
        WhichRun::Base => Trend::OnlyBase,
    }
}

/// Maps an app's index in one run to its index in `apps`.
pub(super) fn compared_apps(apps: &[AppComparison], side: WhichRun) -> HashMap<usize, usize> {
    apps.iter()
        .enumerate()
        .filter_map(|(index, app)| Some((app.index_in(side)?, index)))
        .collect()
}
