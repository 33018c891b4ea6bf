//! One statistic's changes as limits see them: with the shaders that only one run has, and less
//! what is waived.

use std::collections::{HashMap, HashSet};

use super::counterparts::{Counterpart, counterparts};
use super::item::{Item, ShaderId};
use super::limit::Worsening;
use super::waiver::{Subject, Waivers};
use super::{Scope, Sum, Waived};
use crate::diff::{Change, Comparison, Statistic, Tally, WhichRun};
use crate::model::catalogue::Role;
use crate::model::{Amount, Shader};

/// What limits are held against.
pub(super) struct JudgedFigures<'a> {
    pub comparison: &'a Comparison<'a>,
    /// Each with its app. The comparison's own sums leave them out, as report-fossil.py does.
    counterparts: Vec<(usize, Counterpart<'a>)>,
}

/// One shader's change in one statistic.
#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    pub item: Item<'a>,
    pub change: Change,
}

pub(super) struct Ledger<'a> {
    pub statistic: &'a Statistic<'a>,
    pub total: Sum,
    pub apps: Vec<Sum>,
    /// The shaders that changed. After [`Self::waive`], only those that got worse without a waiver.
    pub entries: Vec<Entry<'a>>,
}

impl<'a> JudgedFigures<'a> {
    pub fn new(comparison: &'a Comparison<'a>) -> Self {
        let mut all = Vec::new();
        for pipeline in comparison.pipelines() {
            for counterpart in counterparts(comparison, &pipeline) {
                all.push((pipeline.app, counterpart));
            }
        }
        Self {
            comparison,
            counterparts: all,
        }
    }

    /// Whether any shader of the head has one in the base to be compared with.
    pub fn has_overlap(&self) -> bool {
        let is_across = |(_, counterpart): &(usize, Counterpart)| {
            matches!(counterpart, Counterpart::AcrossWidths { .. })
        };
        self.comparison.matched_count() > 0 || self.counterparts.iter().any(is_across)
    }

    /// `index` is the statistic's place in the comparison.
    pub fn ledger(&self, index: usize) -> Ledger<'a> {
        let comparison = self.comparison;
        let statistic = &comparison.statistics()[index];
        let sum = |tally: &Tally| Sum {
            change: tally.totals[index].all,
            waived: Amount::ZERO,
        };
        let apps = comparison.apps().iter().map(|app| sum(&app.tally));
        let mut ledger = Ledger {
            statistic,
            total: sum(comparison.tally()),
            apps: apps.collect(),
            entries: Vec::new(),
        };
        if comparison.tally().totals[index].moved() {
            for (pair, change) in comparison.changes_in(statistic) {
                let item = Item::of_pair(comparison, pair);
                ledger.entries.push(Entry { item, change });
            }
        }
        for &(app, counterpart) in &self.counterparts {
            if let Some((head, change)) = self.change_of(counterpart, statistic) {
                ledger.total.change += change;
                ledger.apps[app].change += change;
                let item = Item::of_shader(app, WhichRun::Head, head);
                ledger.entries.push(Entry { item, change });
            }
        }
        ledger
    }

    /// The head's shader, and what it adds to the sums of `statistic`.
    fn change_of(
        &self,
        counterpart: Counterpart<'a>,
        statistic: &Statistic,
    ) -> Option<(&'a Shader, Change)> {
        let is_steady =
            |shader: &Shader| !shader.unstable || self.comparison.filter.include_unstable;
        let between = |base: Option<&Shader>, head: &'a Shader| {
            let before = match base {
                Some(base) => statistic.base.amount(base)?,
                None => Amount::ZERO,
            };
            let after = statistic.head.amount(head)?;
            // Code that varies in the head alone is no less to blame for what it cost this time.
            base.map_or(is_steady(head), is_steady)
                .then_some((head, Change { before, after }))
        };
        match counterpart {
            Counterpart::AcrossWidths { base, head } => between(Some(base), head),
            // A wider variant is larger by nature, but need not spill more. It earns no credit,
            // since the shader that it is held against is still there.
            Counterpart::AddedVariant { base, head } => {
                between(Some(base), head).filter(|(_, change)| {
                    statistic.role == Role::Spills && change.after > change.before
                })
            }
            // More code is a cost, but its occupancy is no gain.
            Counterpart::AddedStage(head) => {
                between(None, head).filter(|_| !statistic.more_is_better)
            }
            Counterpart::DroppedVariant(_) | Counterpart::Lost(_) => None,
        }
    }
}

impl Ledger<'_> {
    /// A waiver takes off what its shaders lost together. So it never makes a sum worse, and a gain
    /// among its shaders pays for their own losses before it pays for any other.
    ///
    /// Returns the shaders that got worse and have a waiver.
    pub fn waive(&mut self, waivers: &mut Waivers) -> HashSet<ShaderId> {
        let for_rule = waivers.for_rule(Subject::Limits(self.statistic));
        let what = Waived::Worse(self.statistic.name.to_owned());
        let mut waived = HashSet::new();
        let mut in_app: HashMap<(usize, usize), Amount> = HashMap::new();
        for entry in std::mem::take(&mut self.entries) {
            let worse_by = self.statistic.worsening(entry.change);
            let waiver = waivers.find_for(&for_rule, &entry.item);
            if let Some(waiver) = waiver {
                *in_app.entry((waiver, entry.item.app)).or_default() += worse_by;
            }
            match waiver {
                _ if worse_by <= Amount::ZERO => {}
                Some(waiver) => {
                    waivers.count(waiver, &what);
                    waived.extend(entry.item.shader_id());
                }
                None => self.entries.push(entry),
            }
        }
        let mut in_all: HashMap<usize, Amount> = HashMap::new();
        for ((waiver, app), worse_by) in in_app {
            self.apps[app].waived += worse_by.max(Amount::ZERO);
            *in_all.entry(waiver).or_default() += worse_by;
        }
        self.total.waived = in_all.into_values().map(|net| net.max(Amount::ZERO)).sum();
        waived
    }

    pub fn worsening(&self, sum: Sum) -> Worsening {
        Worsening {
            before: sum.change.before,
            worse_by: self.statistic.worsening(sum.change) - sum.waived,
        }
    }

    pub fn worsening_of(&self, entry: &Entry) -> Worsening {
        self.worsening(Sum {
            change: entry.change,
            waived: Amount::ZERO,
        })
    }

    /// All that a limit in `scope` is held against.
    pub fn worsenings(&self, scope: Scope) -> Vec<Worsening> {
        match scope {
            Scope::Total => vec![self.worsening(self.total)],
            Scope::App => self.apps.iter().map(|&sum| self.worsening(sum)).collect(),
            Scope::Shader => {
                let entries = self.entries.iter();
                entries.map(|entry| self.worsening_of(entry)).collect()
            }
        }
    }
}
