//! Sums over a set of matched shaders.

use std::ops::AddAssign;

use super::matching::PairStatus;
use super::{Change, Pair, Statistic};
use crate::model::Amount;

/// The shaders that one statistic moved in, in one direction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Moved {
    pub shaders: usize,
    /// The sum of their changes.
    pub delta: Amount,
}

impl AddAssign for Moved {
    fn add_assign(&mut self, other: Self) {
        self.shaders += other.shaders;
        self.delta += other.delta;
    }
}

/// One statistic's sums.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Total {
    pub all: Change,
    /// The sums over the shaders that changed in any statistic.
    pub affected: Change,
    pub helped: Moved,
    pub hurt: Moved,
    /// The changes of a counter, which neither help nor hurt.
    pub neutral: Moved,
}

impl Total {
    fn new(statistic: &Statistic, pairs: &[Pair]) -> Self {
        let mut total = Self::default();
        for pair in pairs {
            let Some(change) = statistic.change(pair) else {
                continue;
            };
            match pair.status {
                PairStatus::Unchanged | PairStatus::CodeOnly => total.all += change,
                PairStatus::Affected => total.add_affected(statistic, change),
                PairStatus::Noise => {}
            }
        }
        total
    }

    pub(super) fn add_affected(&mut self, statistic: &Statistic, change: Change) {
        self.all += change;
        self.affected += change;
        if change.differs() {
            let moved = if statistic.is_counter() {
                &mut self.neutral
            } else if statistic.is_helped_by(change) {
                &mut self.helped
            } else {
                &mut self.hurt
            };
            moved.shaders += 1;
            moved.delta += change.delta();
        }
    }

    /// Whether any shader changed in it, even if the changes cancel.
    pub fn moved(&self) -> bool {
        self.helped.shaders + self.hurt.shaders + self.neutral.shaders > 0
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tally {
    pub matched: usize,
    pub affected: usize,
    /// One for each of [`Comparison::statistics`](super::Comparison::statistics).
    pub totals: Vec<Total>,
}

impl Tally {
    pub(super) fn new(statistics: &[Statistic], pairs: &[Pair]) -> Self {
        let affected = pairs.iter().filter(|pair| pair.is_affected());
        Self {
            matched: pairs.len(),
            affected: affected.count(),
            totals: statistics
                .iter()
                .map(|statistic| Total::new(statistic, pairs))
                .collect(),
        }
    }

    pub(super) fn absorb(&mut self, other: &Self) {
        self.matched += other.matched;
        self.affected += other.affected;
        for (total, other) in self.totals.iter_mut().zip(&other.totals) {
            total.all += other.all;
            total.affected += other.affected;
            total.helped += other.helped;
            total.hurt += other.hurt;
            total.neutral += other.neutral;
        }
    }

    /// The share of the matched shaders that are affected, from 0 to 100.
    pub fn affected_percent(&self) -> f64 {
        self.affected as f64 / self.matched.max(1) as f64 * 100.0
    }
}
