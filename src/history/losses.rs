//! What the steps still cost today: the regressions that were never won back.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::iter::repeat;

use indexmap::{IndexMap, IndexSet};
use rayon::prelude::*;

use super::absent::{Absent, LastSeen};
use super::effects::{Effects, Moved};
use super::remainder::{OpenLosses, Remainder};
use crate::diff::{Change, Comparison, Statistic, WhichRun};
use crate::formats::history::Point;
use crate::model::{Amount, Hash, Run, Shader, catalogue};
use crate::report::history::{FAILURES, Loss};
use crate::words::first_few;

#[derive(Default)]
pub struct Ledger {
    effects: Effects,
    /// There is one for each of the effects.
    steps: Vec<Step>,
    /// By the name that all spellings of a statistic share.
    statistics: IndexMap<String, Measure>,
    app_paths: IndexSet<String>,
    /// Each shader's app, pipeline and stage.
    shaders: IndexSet<(usize, Hash, String)>,
    /// The step at which each pipeline of an app began to fail.
    failing: HashMap<(usize, Hash), usize>,
    /// The step from which on each app cannot be read, as when its source has an error.
    unreadable: HashMap<usize, usize>,
    absent: Absent,
}

struct Step {
    mark: usize,
    commit: String,
    label: String,
    doubts: Vec<String>,
    /// The corpus's sums just before it, by statistic.
    sums: HashMap<usize, Amount>,
}

struct Measure {
    name: String,
    more_is_better: bool,
}

pub struct Losses {
    /// The failures come first, and then the largest shares.
    pub of_corpus: Vec<Loss>,
    /// By the app's path. Their shares are those of the corpus.
    pub of_apps: HashMap<String, Vec<Loss>>,
}

/// By step and app.
type Remainders = BTreeMap<(usize, usize), Remainder>;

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
        let shared = comparison.totals().map(|(statistic, _)| statistic.clone());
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

    pub fn finish(&self) -> Losses {
        let mut failures = Remainders::new();
        let failing = self.failing.iter().map(|((app, _), step)| (app, step));
        for (&app, &step) in failing.chain(&self.unreadable) {
            let of_step = failures.entry((step, app)).or_default();
            of_step.add(Remainder::of(Amount::whole(1)));
        }
        let rivalries = self.effects.rivalries();
        let mut all = vec![(None, failures)];
        all.par_extend(
            (0..self.statistics.len())
                .into_par_iter()
                .map(|statistic| (Some(statistic), self.remainders(statistic, &rivalries))),
        );

        let mut of_corpus = Vec::new();
        let mut of_apps: HashMap<String, Vec<Loss>> = HashMap::new();
        for (statistic, remainders) in all {
            let mut by_step: BTreeMap<usize, Remainder> = BTreeMap::new();
            for ((step, app), left) in remainders {
                by_step.entry(step).or_default().add(left);
                if let Some(loss) = self.loss(step, statistic, left, &rivalries) {
                    let path = self.app_paths[app].clone();
                    of_apps.entry(path).or_default().push(loss);
                }
            }
            for (step, left) in by_step {
                of_corpus.extend(self.loss(step, statistic, left, &rivalries));
            }
        }
        of_corpus.sort_by(Loss::largest_first);
        Losses { of_corpus, of_apps }
    }

    /// What is left of each step's losses, less its own gains.
    fn remainders(&self, statistic: usize, rivalries: &[Vec<usize>]) -> Remainders {
        let mut remainders = Remainders::new();
        let mut book = |step, shader: usize, left| {
            let (app, ..) = self.shaders[shader];
            remainders.entry((step, app)).or_default().add(left);
        };
        let mut open = vec![OpenLosses::default(); self.shaders.len()];
        for (step, effect) in self.effects.steps.iter().enumerate() {
            for moved in effect.in_statistic(statistic as u32) {
                let shader = moved.shader as usize;
                let worsening = Amount::from_millionths(moved.worsening.into());
                if worsening > Amount::ZERO {
                    open[shader].add(step, worsening);
                } else {
                    open[shader].win_back(-worsening);
                    book(step, shader, Remainder::of(worsening));
                }
            }
        }
        for (shader, losses) in open.into_iter().enumerate() {
            let has_left = self.has_left(shader);
            for (step, left) in losses.by_step {
                book(
                    step,
                    shader,
                    if has_left { left.out_of_sight() } else { left },
                );
            }
        }
        // Those that were taken for undone may be the ones that stand.
        for rivals in rivalries {
            let of_first = remainders.range((rivals[0], 0)..(rivals[0] + 1, 0));
            let of_first: Vec<_> = of_first.map(|(&(_, app), &left)| (app, left)).collect();
            for (&rival, &(app, left)) in
                rivals.iter().flat_map(|rival| repeat(rival).zip(&of_first))
            {
                remainders.entry((rival, app)).or_insert(left);
            }
        }
        remainders
    }

    /// A shader that fails has not left, and keeps what it cost.
    fn has_left(&self, shader: usize) -> bool {
        let (app, hash, _) = self.shaders[shader];
        self.absent.has(shader)
            && !self.failing.contains_key(&(app, hash))
            && !self.unreadable.contains_key(&app)
    }

    /// No `statistic` stands for the failures.
    fn loss(
        &self,
        index: usize,
        statistic: Option<usize>,
        left: Remainder,
        rivalries: &[Vec<usize>],
    ) -> Option<Loss> {
        if left.most <= Amount::ZERO {
            return None;
        }
        let step = &self.steps[index];
        let mut loss = Loss {
            mark: step.mark,
            commit: step.commit.clone(),
            label: step.label.clone(),
            statistic: FAILURES.to_owned(),
            amount: left.most,
            at_least: left.least.max(Amount::ZERO),
            percent: None,
            doubts: step.doubts.clone(),
        };
        let Some(statistic) = statistic else {
            return Some(loss);
        };
        if let Some(rivals) = rivalries.iter().find(|rivals| rivals.contains(&index)) {
            let standing = rivals
                .iter()
                .filter(|&&rival| self.effects.steps[rival].stands());
            let others = rivals.iter().filter(|&&rival| rival != index);
            let others = first_few(others.map(|&rival| &self.steps[rival].label));
            loss.at_least = Amount::ZERO;
            loss.doubts.push(format!(
                "it has the same effect as {}; the loss remains for {} of these {}, and nothing tells which",
                others.unwrap_or_default(),
                standing.count(),
                rivals.len()
            ));
        } else if left.shares_gains {
            loss.doubts.push(
                "it cannot be told whether later gains won back this step's loss or another's"
                    .to_owned(),
            );
        }
        if left.is_out_of_sight {
            loss.doubts
                .push("shaders that it hurt have since been removed or renamed".to_owned());
        }
        if let Some(revert) = self.effects.steps[index].reverted_by {
            let revert = &self.steps[revert].label;
            loss.doubts
                .push(format!("this is what {revert} did not take back"));
        }
        let sum = step
            .sums
            .get(&statistic)
            .filter(|&&sum| sum != Amount::ZERO);
        loss.percent = sum.map(|sum| left.most.to_f64() / sum.abs().to_f64() * 100.0);
        let measure = &self.statistics[statistic];
        loss.statistic.clone_from(&measure.name);
        if measure.more_is_better {
            loss.amount = -loss.amount;
            loss.at_least = -loss.at_least;
        }
        Some(loss)
    }
}
