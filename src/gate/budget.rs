//! Absolute limits, which every shader of the head must keep, whatever the base has.

use anyhow::{Result, bail};

use super::item::Item;
use super::judging::Judging;
use super::limit::names;
use super::waiver::Subject;
use super::{Examples, Limit, Remark, Rule, Violation, Waived};
use crate::diff::{Statistic, WhichRun};
use crate::model::Amount;
use crate::model::catalogue::{Figure, Role};

/// Mesa 26 reports 0 for it, whatever a shader uses.
const INTEL_SCRATCH: &str = "Scratch Memory Size";

#[derive(Clone, Debug)]
pub(super) struct Budget {
    /// The name as it was typed.
    pub statistic: String,
    /// With `None`, it lifts an earlier budget.
    value: Option<Amount>,
    /// Its file and line, unless it is from the command line.
    pub place: Option<String>,
}

impl Budget {
    pub fn new(statistic: &str, limit: Limit, place: Option<String>) -> Result<Self> {
        let value = match limit {
            Limit::Units(value) => Some(value),
            Limit::Unlimited => None,
            Limit::Percent(_) => {
                bail!("the budget for {statistic} is a percentage; give a number, such as 128")
            }
        };
        Ok(Self {
            statistic: statistic.to_owned(),
            value,
            place,
        })
    }

    pub fn origin(&self) -> &str {
        self.place.as_deref().unwrap_or("--budget")
    }

    /// A figure's name stands for that statistic of every vendor.
    pub fn is_for(&self, statistic: &Statistic) -> bool {
        names(&self.statistic, statistic)
            || Figure::named(&self.statistic)
                .is_some_and(|figure| figure.includes(statistic.name, statistic.role))
    }
}

impl Judging<'_> {
    pub(super) fn judge_budgets(&mut self) {
        let budgets = &self.policy.budgets;
        if budgets.is_empty() {
            return;
        }
        let statistics = self.comparison.statistics_of_head();
        let in_force = |statistic| budgets.iter().rfind(|budget| budget.is_for(statistic));
        let on_scratch = statistics
            .iter()
            .find(|statistic| statistic.head.name() == INTEL_SCRATCH)
            .and_then(in_force);
        // Intel's spills go to scratch, so no scratch means no spills.
        let on_spills = on_scratch.filter(|budget| budget.value == Some(Amount::ZERO));
        for statistic in &statistics {
            let implied = on_spills.filter(|_| statistic.role == Role::Spills);
            if let Some(value) = in_force(statistic)
                .or(implied)
                .and_then(|budget| budget.value)
            {
                let excess = self.excess_over(statistic, value);
                self.decide(Rule::Budget(statistic.name.to_owned()), excess);
            }
        }
        for budget in budgets.iter().filter(|budget| budget.value.is_some()) {
            if !statistics.iter().any(|statistic| budget.is_for(statistic)) {
                self.remark(Remark::IdleLimit {
                    statistic: budget.statistic.clone(),
                    origin: budget.origin().to_owned(),
                });
            }
        }
    }

    fn excess_over(&mut self, statistic: &Statistic, budget: Amount) -> Option<Violation> {
        let comparison = self.comparison;
        let excess = |value: Amount| {
            if statistic.more_is_better {
                budget - value
            } else {
                value - budget
            }
        };
        let matched = comparison
            .matched()
            .map(|pair| (Item::of_pair(comparison, pair), pair.head));
        let new = comparison
            .only_in(WhichRun::Head)
            .map(|(app, shader)| (Item::of_shader(app, WhichRun::Head, shader), shader));
        let waivers = self.waivers.for_rule(Subject::Limits(statistic));
        let mut over = Vec::new();
        for (item, shader) in matched.chain(new) {
            let Some(value) = statistic
                .head
                .amount(shader)
                .filter(|&value| excess(value) > Amount::ZERO)
            else {
                continue;
            };
            match self.waivers.find_for(&waivers, &item) {
                Some(waiver) => {
                    self.waivers
                        .count(waiver, &Waived::OverBudget(statistic.name.to_owned()));
                    self.waived_shaders.extend(item.shader_id());
                }
                None => over.push((item, value)),
            }
        }
        over.sort_by_key(|&(_, value)| -excess(value));
        (!over.is_empty()).then(|| Violation::OverBudget {
            statistic: statistic.name.to_owned(),
            budget,
            more_is_better: statistic.more_is_better,
            over: Examples::of(&over, |(item, value)| (item.key(comparison), *value)),
        })
    }
}
