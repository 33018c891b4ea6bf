//! What the steps still cost today: the regressions that were never won back.

use std::collections::{BTreeMap, HashMap};
use std::iter::repeat;

use rayon::prelude::*;

use super::ledger::Ledger;
use super::remainder::{OpenLosses, Remainder};
use crate::model::Amount;
use crate::report::history::{FAILURES, Loss};
use crate::words::first_few;

pub struct Losses {
    /// The failures come first, and then the largest shares.
    pub of_corpus: Vec<Loss>,
    /// By the app's path. Their shares are those of the corpus.
    pub of_apps: HashMap<String, Vec<Loss>>,
}

/// By step and app.
type Remainders = BTreeMap<(usize, usize), Remainder>;

impl Ledger {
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
