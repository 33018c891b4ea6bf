//! One statistic's changes as shader-db's `report.py` counts them.

use rayon::prelude::*;

use super::statistic::column_named;
use super::{Change, Comparison, Detail, Pair, Statistic};
use crate::model::Origin;
use crate::model::catalogue::{COMPACTED, PROMOTED};

const LOOPS: &str = "loops";

pub struct Measurement<'a, 'b> {
    pub statistic: &'b Statistic<'a>,
    pub all: Change,
    /// Both lists are in the order of a log's lines until they are sorted.
    pub helped: Vec<(&'b Pair<'a>, Change)>,
    pub hurt: Vec<(&'b Pair<'a>, Change)>,
    pub detail: Detail,
}

impl<'a> Comparison<'a> {
    /// Measures each statistic. Unless `ignores_loops`, a shader whose number of loops has changed
    /// counts only for that, since unrolling makes its other figures mislead.
    pub fn measurements(&self, ignores_loops: bool) -> Vec<Measurement<'a, '_>> {
        let all = self.pairs_in_log_order();
        let mut with_same_loops = all.clone();
        if !ignores_loops
            && let Some(base_loops) = column_named(self.base, LOOPS)
            && let Some(head_loops) = column_named(self.head, LOOPS)
        {
            with_same_loops
                .retain(|pair| base_loops.amount(pair.base) == head_loops.amount(pair.head));
        }
        self.measured_statistics()
            .into_par_iter()
            .map(|statistic| {
                let pairs = if statistic.is_named(LOOPS) {
                    &all
                } else {
                    &with_same_loops
                };
                Measurement::new(statistic, pairs)
            })
            .collect()
    }

    /// The statistics that the user named, or else those of `report.py` in the driver's order.
    pub fn measured_statistics(&self) -> Vec<&Statistic<'a>> {
        let mut statistics: Vec<&Statistic> = self.statistics().iter().collect();
        if !self.filter.statistics.is_empty() {
            return statistics;
        }
        statistics.retain(|statistic| !statistic.is_counter());
        statistics.retain(|statistic| ![COMPACTED, PROMOTED].contains(&statistic.base.name()));
        if let Some(first_shader) = self.base.shaders().first() {
            statistics.sort_by_key(|statistic| {
                self.base
                    .columns_of(first_shader)
                    .position(|column| column.name() == statistic.base.name())
                    .unwrap_or(usize::MAX)
            });
        }
        statistics
    }

    fn pairs_in_log_order(&self) -> Vec<&Pair<'a>> {
        let mut pairs: Vec<&Pair> = self.matched().collect();
        if self.base.origin() == Origin::Log {
            pairs.sort_by_key(|pair| pair.base.arrival());
        } else {
            pairs.sort_by_cached_key(|pair| (pair.app(), self.base.name_of(pair.base.hash)));
        }
        pairs
    }
}

impl<'a, 'b> Measurement<'a, 'b> {
    fn new(statistic: &'b Statistic<'a>, pairs: &[&'b Pair<'a>]) -> Self {
        let mut all = Change::default();
        let mut changes = Vec::new();
        let mut helped = Vec::new();
        let mut hurt = Vec::new();
        for &pair in pairs {
            if pair.is_noise() {
                continue;
            }
            let Some(change) = statistic.change(pair) else {
                continue;
            };
            all += change;
            if !change.differs() {
                continue;
            }
            changes.push(change);
            if statistic.is_helped_by(change) {
                helped.push((pair, change));
            } else {
                hurt.push((pair, change));
            }
        }
        Self {
            statistic,
            all,
            helped,
            hurt,
            detail: Detail::of(statistic, &changes),
        }
    }

    /// Orders both lists from the smallest change to the largest. Ties stay as they were.
    pub fn sort(&mut self) {
        sort_by_size(&mut self.helped, -1.0);
        sort_by_size(&mut self.hurt, 1.0);
    }
}

/// `sign` is that of a change in the list's usual direction. A change from zero has no relative
/// size, so it is placed by its new value.
fn sort_by_size(list: &mut [(&Pair, Change)], sign: f64) {
    let size = |change: &Change| {
        let before = change.before.to_f64();
        let after = change.after.to_f64();
        if before == 0.0 {
            after
        } else {
            sign * (after - before) / before
        }
    };
    list.sort_by(|(_, one), (_, other)| size(one).total_cmp(&size(other)));
}
