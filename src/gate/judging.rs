//! The state of judging one comparison.

use std::collections::{BTreeMap, HashSet};

use super::item::{Item, ShaderId};
use super::ledger::JudgedFigures;
use super::waiver::{Subject, Waivers};
use super::{Check, Policy, Remark, Rule, Verdict, Violation, Waived};
use crate::diff::Comparison;

pub(super) struct Judging<'a> {
    pub policy: &'a Policy,
    pub comparison: &'a Comparison<'a>,
    pub figures: &'a JudgedFigures<'a>,
    pub waivers: Waivers<'a>,
    /// For each app, the indices of the policy's limits that name it.
    pub limits_by_app: Vec<Vec<usize>>,
    /// The shaders that a waiver lets get worse.
    pub waived_shaders: HashSet<ShaderId>,
    pub objections: BTreeMap<Check, Objections<'a>>,
    pub verdict: Verdict,
}

/// What breaks one rule.
pub(super) struct Objections<'a> {
    /// Which waivers are for the rule.
    waivers: Vec<bool>,
    /// What none of them covers.
    pub items: Vec<Item<'a>>,
}

impl<'a> Judging<'a> {
    pub fn remark(&mut self, remark: Remark) {
        self.verdict.remarks.push(remark);
    }

    /// Holds `item` against `check`, unless a waiver covers it. Returns whether one does.
    pub fn object_unless_waived(&mut self, check: Check, item: Item<'a>) -> bool {
        let objections = self.objections.entry(check).or_insert_with(|| Objections {
            waivers: self.waivers.for_rule(Subject::Check(check)),
            items: Vec::new(),
        });
        let waiver = self.waivers.find_for(&objections.waivers, &item);
        match waiver {
            Some(waiver) => self.waivers.count(waiver, &Waived::Check(check)),
            None => objections.items.push(item),
        }
        waiver.is_some()
    }

    /// Records that `rule` holds, or how it is broken.
    pub fn decide(&mut self, rule: Rule, violation: Option<Violation>) {
        let allowed = match rule {
            Rule::Check(check) => self.policy.allowed.contains(&check).then_some(check),
            Rule::MinCompiled | Rule::MinCoverage | Rule::Limit(..) | Rule::Budget(_) => None,
        };
        match (violation, allowed) {
            (Some(violation), Some(_)) => self.remark(Remark::Allowed(violation)),
            (Some(violation), None) => self.verdict.violations.push(violation),
            (None, _) => {
                self.verdict.kept.push(rule);
                self.verdict
                    .remarks
                    .extend(allowed.map(Remark::AllowedInVain));
            }
        }
    }
}
