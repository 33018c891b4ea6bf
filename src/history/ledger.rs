//! What each step did to the shaders, as the history is read from its start.

use std::collections::{HashMap, HashSet};

use indexmap::{IndexMap, IndexSet};

use super::absent::{Absent, LastSeen};
use super::effects::{Effects, Moved};
use crate::diff::{Change, Comparison, Statistic, WhichRun};
use crate::formats::history::Point;
use crate::model::{Amount, Hash, Run, Shader, catalogue};
use crate::words::first_few;

#[derive(Default)]
pub struct Ledger {
    pub(super) effects: Effects,
    /// There is one for each of the effects.
    pub(super) steps: Vec<Step>,
    /// By the name that all spellings of a statistic share.
    pub(super) statistics: IndexMap<String, Measure>,
    pub(super) app_paths: IndexSet<String>,
    /// Each shader's app, pipeline and stage.
    pub(super) shaders: IndexSet<(usize, Hash, String)>,
    /// The step at which each pipeline of an app began to fail.
    pub(super) failing: HashMap<(usize, Hash), usize>,
    /// The step from which on each app cannot be read, as when its source has an error.
    pub(super) unreadable: HashMap<usize, usize>,
    pub(super) absent: Absent,
}

pub(super) struct Step {
    pub(super) mark: usize,
    pub(super) commit: String,
    pub(super) label: String,
    pub(super) doubts: Vec<String>,
    /// The corpus's sums just before it, by statistic.
    pub(super) sums: HashMap<usize, Amount>,
}

pub(super) struct Measure {
    pub(super) name: String,
    pub(super) more_is_better: bool,
}

impl Ledger {
    /// Forgets the failures that end between the two runs, which have the pipelines that changed at a point.
    pub fn forget_mended(&mut self, base: &Run, head: &Run) {
        let failing_now: HashSet<_> = head
            .failures()
            .map(|(app, id, _)| (&head.apps()[app].path, id.hash))
            .collect();
        for (app, id, _) in base.failures() {
            let path = &base.apps()[app].path;
            if !failing_now.contains(&(path, id.hash)) {
                let app = self.app_number(path);
                self.failing.remove(&(app, id.hash));
            }
        }
        // Where nothing has changed, the runs have no apps either.
        if head.apps().is_empty() {
            return;
        }
        let still: HashSet<_> = (head.apps().iter().enumerate())
            .filter(|&(index, _)| head.is_unreadable(index))
            .map(|(_, app)| &app.path)
            .collect();
        self.unreadable
            .retain(|&app, _| still.contains(&self.app_paths[app]));
    }

    /// The runs have the pipelines that changed at the start of a segment, which is no step.
    pub fn start_segment(&mut self, base: &Run, head: &Run) {
        self.absent.forget_values();
        for shader in base.shaders() {
            let number = self.shader_number(base, shader);
            let last_seen = LastSeen {
                until: String::new(),
                values: Vec::new(),
            };
            self.absent.add(number, last_seen);
        }
        for shader in head.shaders() {
            let number = self.shader_number(head, shader);
            self.absent.take(number);
        }
    }

    pub fn add_step(
        &mut self,
        mark: usize,
        point: &Point,
        doubt: Option<String>,
        comparison: &Comparison,
        sum_of_others: impl Fn(&str) -> Amount,
    ) {
        let mut sums = HashMap::new();
        let mut statistics = Vec::new();
        for (statistic, total) in comparison.totals() {
            if !statistic.is_counter() {
                let number = self.statistic_number(statistic);
                sums.insert(number, total.all.before);
                statistics.push((number, statistic));
            }
        }
        for statistic in comparison.one_sided_statistics(WhichRun::Head) {
            let sum = sum_of_others(statistic.head.name());
            sums.insert(self.statistic_number(&statistic), sum);
        }
        let mut moves = Vec::new();
        for pair in comparison.affected() {
            let shader = self.shader_number(comparison.head, pair.head);
            for &(number, statistic) in &statistics {
                let change = statistic.change(pair).filter(|change| change.differs());
                moves.extend(
                    change.map(|change| Moved::new(number, shader, statistic.worsening(change))),
                );
            }
        }
        let mut doubts = Vec::from_iter(doubt);
        doubts.extend(self.add_returns(comparison, &mut moves));
        self.add_departures(comparison, point);
        self.add_failures(comparison);
        self.effects.add(&point.subject, moves);
        self.steps.push(Step {
            mark,
            commit: point.commit.clone(),
            label: point.label(),
            doubts,
            sums,
        });
    }

    /// Compares the shaders that are back with what they were, and gives the doubt that this raises.
    fn add_returns(&mut self, comparison: &Comparison, moves: &mut Vec<Moved>) -> Option<String> {
        let statistics = self.statistics_in(comparison, WhichRun::Head);
        let mut departures = IndexSet::new();
        for (_, shader) in comparison.only_in(WhichRun::Head) {
            let number = self.shader_number(comparison.head, shader);
            let Some(last_seen) = self.absent.take(number) else {
                continue;
            };
            for &(statistic, before) in last_seen.values.iter().filter(|_| !shader.unstable) {
                let Some(described) = statistics.get(&statistic) else {
                    continue;
                };
                let after = described.head.amount(shader).unwrap_or(before);
                if after != before {
                    let worsening = described.worsening(Change { before, after });
                    moves.push(Moved::new(statistic, number, worsening));
                    departures.insert(last_seen.until.clone());
                }
            }
        }
        let since = first_few(departures)?;
        Some(format!(
            "it brings back shaders that had failed or were missing, so any commit may be the cause from {since} on"
        ))
    }

    fn add_departures(&mut self, comparison: &Comparison, point: &Point) {
        let statistics = self.statistics_in(comparison, WhichRun::Base);
        for (_, shader) in comparison.only_in(WhichRun::Base) {
            let values = statistics
                .iter()
                .filter(|_| !shader.unstable)
                .filter_map(|(&number, statistic)| Some((number, statistic.base.amount(shader)?)));
            let last_seen = LastSeen {
                until: point.short_id(),
                values: values.collect(),
            };
            let number = self.shader_number(comparison.base, shader);
            self.absent.add(number, last_seen);
        }
    }

    fn add_failures(&mut self, comparison: &Comparison) {
        let (head, step) = (comparison.head, self.steps.len());
        for failed in comparison.newly_failing() {
            if let Some(index) = comparison.apps()[failed.app].index_in(WhichRun::Head) {
                let app = self.app_number(&head.apps()[index].path);
                self.failing.insert((app, failed.id.hash), step);
            }
        }
        for index in comparison.newly_unreadable() {
            let app = self.app_number(&head.apps()[index].path);
            self.unreadable.insert(app, step);
        }
    }

    /// The statistics that help or hurt in one of the runs, by their numbers.
    fn statistics_in<'a>(
        &mut self,
        comparison: &Comparison<'a>,
        side: WhichRun,
    ) -> HashMap<usize, Statistic<'a>> {
        let shared = comparison.totals().map(|(statistic, _)| *statistic);
        shared
            .chain(comparison.one_sided_statistics(side))
            .filter(|statistic| !statistic.is_counter())
            .map(|statistic| (self.statistic_number(&statistic), statistic))
            .collect()
    }

    fn statistic_number(&mut self, statistic: &Statistic) -> usize {
        let entry = self
            .statistics
            .entry(catalogue::identity(statistic.head.name()));
        let number = entry.index();
        entry.or_insert_with(|| Measure {
            name: statistic.name.to_owned(),
            more_is_better: statistic.more_is_better,
        });
        number
    }

    fn shader_number(&mut self, run: &Run, shader: &Shader) -> usize {
        let app = self.app_number(&run.apps()[shader.app()].path);
        let stage = run.numbered_stage(shader).into_owned();
        self.shaders.insert_full((app, shader.hash, stage)).0
    }

    fn app_number(&mut self, path: &str) -> usize {
        match self.app_paths.get_index_of(path) {
            Some(number) => number,
            None => self.app_paths.insert_full(path.to_owned()).0,
        }
    }
}
