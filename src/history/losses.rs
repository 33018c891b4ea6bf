//! What the steps still cost today: the regressions that were never won back.

use std::collections::{BTreeMap, HashMap, HashSet};

use indexmap::{IndexMap, IndexSet};
use rayon::prelude::*;

use super::effects::{Effects, Moved};
use crate::diff::{Comparison, WhichRun};
use crate::formats::history::Point;
use crate::model::{Amount, Hash, Run, catalogue};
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
}

struct Step {
    mark: usize,
    commit: String,
    label: String,
    doubt: Option<String>,
    /// The corpus's sums just before it, by statistic.
    sums: HashMap<usize, Amount>,
}

struct Measure {
    name: String,
    more_is_better: bool,
}

/// The bounds of what is left of a loss. They differ where a later gain may be another step's.
#[derive(Clone, Copy, Default)]
struct Remainder {
    least: Amount,
    most: Amount,
}

impl Remainder {
    fn of(amount: Amount) -> Self {
        Self {
            least: amount,
            most: amount,
        }
    }

    fn add(&mut self, other: Self) {
        self.least += other.least;
        self.most += other.most;
    }
}

/// One shader's losses in one statistic.
#[derive(Clone, Default)]
struct OpenLosses {
    total: Amount,
    by_step: Vec<(usize, Remainder)>,
}

impl OpenLosses {
    fn win_back(&mut self, gain: Amount) {
        self.total = (self.total - gain).max(Amount::ZERO);
        for (_, left) in &mut self.by_step {
            left.least = (left.least - gain).max(Amount::ZERO);
            left.most = left.most.min(self.total);
        }
        self.by_step.retain(|(_, left)| left.most > Amount::ZERO);
    }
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
    }

    pub fn add_step(
        &mut self,
        mark: usize,
        point: &Point,
        doubt: Option<String>,
        comparison: &Comparison,
    ) {
        let head = comparison.head;
        let mut sums = HashMap::new();
        let mut statistics = Vec::new();
        for (statistic, total) in comparison.totals() {
            if statistic.is_counter() {
                continue;
            }
            let entry = self
                .statistics
                .entry(catalogue::identity(statistic.head.name()));
            sums.insert(entry.index(), total.all.before);
            statistics.push((entry.index(), statistic));
            entry.or_insert_with(|| Measure {
                name: statistic.name.to_owned(),
                more_is_better: statistic.more_is_better,
            });
        }
        let paths = head.apps().iter().map(|app| &app.path);
        let apps: Vec<usize> = paths.map(|path| self.app_number(path)).collect();

        let mut moves = Vec::new();
        for pair in comparison.affected() {
            let stage = head.numbered_stage(pair.head).into_owned();
            let key = (apps[pair.head.app()], pair.head.hash, stage);
            let (shader, _) = self.shaders.insert_full(key);
            for &(number, statistic) in &statistics {
                if let Some(change) = statistic.change(pair).filter(|change| change.differs()) {
                    let millionths = statistic.worsening(change).millionths();
                    moves.push(Moved {
                        statistic: number as u32,
                        shader: shader as u32,
                        worsening: millionths.clamp(i64::MIN.into(), i64::MAX.into()) as i64,
                    });
                }
            }
        }
        for failed in comparison.newly_failing() {
            let index = comparison.apps()[failed.app].index_in(WhichRun::Head);
            if let Some(index) = index {
                self.failing
                    .insert((apps[index], failed.id.hash), self.steps.len());
            }
        }
        self.effects.add(&point.subject, moves);
        self.steps.push(Step {
            mark,
            commit: point.commit.clone(),
            label: point.label(),
            doubt,
            sums,
        });
    }

    fn app_number(&mut self, path: &str) -> usize {
        match self.app_paths.get_index_of(path) {
            Some(number) => number,
            None => self.app_paths.insert_full(path.to_owned()).0,
        }
    }

    pub fn finish(&self) -> Losses {
        let mut failures = Remainders::new();
        for (&(app, _), &step) in &self.failing {
            let of_step = failures.entry((step, app)).or_default();
            of_step.add(Remainder::of(Amount::whole(1)));
        }
        let mut all = vec![(None, failures)];
        all.par_extend(
            (0..self.statistics.len())
                .into_par_iter()
                .map(|statistic| (Some(statistic), self.remainders(statistic))),
        );

        let mut of_corpus = Vec::new();
        let mut of_apps: HashMap<String, Vec<Loss>> = HashMap::new();
        for (statistic, remainders) in all {
            let mut by_step: BTreeMap<usize, Remainder> = BTreeMap::new();
            for ((step, app), left) in remainders {
                by_step.entry(step).or_default().add(left);
                if let Some(loss) = self.loss(step, statistic, left) {
                    let path = self.app_paths[app].clone();
                    of_apps.entry(path).or_default().push(loss);
                }
            }
            for (step, left) in by_step {
                of_corpus.extend(self.loss(step, statistic, left));
            }
        }
        of_corpus.sort_by(Loss::largest_first);
        Losses { of_corpus, of_apps }
    }

    /// What is left of each step's losses, less its own gains.
    fn remainders(&self, statistic: usize) -> Remainders {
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
                    open[shader].total += worsening;
                    open[shader].by_step.push((step, Remainder::of(worsening)));
                } else {
                    open[shader].win_back(-worsening);
                    book(step, shader, Remainder::of(worsening));
                }
            }
        }
        for (shader, losses) in open.into_iter().enumerate() {
            for (step, left) in losses.by_step {
                book(step, shader, left);
            }
        }
        remainders
    }

    /// No `statistic` stands for the failures.
    fn loss(&self, index: usize, statistic: Option<usize>, left: Remainder) -> Option<Loss> {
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
            doubts: step.doubt.iter().cloned().collect(),
        };
        let Some(statistic) = statistic else {
            return Some(loss);
        };
        let effect = &self.effects.steps[index];
        let rivals = effect.rivals.iter().map(|&rival| &self.steps[rival].label);
        if let Some(rivals) = first_few(rivals) {
            loss.at_least = Amount::ZERO;
            loss.doubts.push(format!(
                "it cannot be told whether this step was undone or one with the same effect: {rivals}"
            ));
        } else if loss.at_least != loss.amount {
            loss.doubts.push(
                "it cannot be told whether later gains won back this step's loss or another's"
                    .to_owned(),
            );
        }
        if let Some(reverted) = effect.reverts {
            loss.doubts.push(format!(
                "it reverts {}, and this is what the two leave, which steps between them may have caused",
                self.steps[reverted].label
            ));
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
