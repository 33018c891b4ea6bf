//! Holds comparisons against a policy, and finds the concessions that would let them pass.

use std::collections::{BTreeMap, HashSet};
use std::iter::zip;

use anyhow::Result;

use super::derived::with_derived_statistics;
use super::judging::Judging;
use super::ledger::JudgedFigures;
use super::limit::names;
use super::waiver::Waivers;
use super::{Check, Concession, Limit, Policy, Remark, Rule, Scope, Share, Verdict, Violation};
use crate::diff::{Comparison, Filter};
use crate::model::Run;

pub struct Judgement {
    /// One for each comparison.
    pub verdicts: Vec<Verdict>,
    /// With these, every comparison passes.
    pub concessions: Vec<Concession>,
}

impl Policy {
    /// Judges the two runs whole, whatever apps, stages or statistics `comparison` was limited to.
    /// Fails for a statistic that is unknown, or that the command line names and the runs lack.
    pub fn judge(&self, comparison: &Comparison) -> Result<Verdict> {
        Ok(self.judge_all(&[comparison])?.verdicts.remove(0))
    }

    /// Judges one comparison for each GPU. A limit needs to apply to only one of them.
    pub fn judge_all(&self, comparisons: &[&Comparison]) -> Result<Judgement> {
        let completed: Vec<_> = comparisons
            .iter()
            .map(|given| with_derived_statistics(given, self))
            .collect::<Result<_>>()?;
        let mut remade = Vec::new();
        for (given, completed) in zip(comparisons, &completed) {
            remade.push(as_judged(given, completed)?);
        }
        let whole: Vec<&Comparison> = zip(&remade, comparisons)
            .map(|(remade, given)| remade.as_ref().unwrap_or(given))
            .collect();
        self.check_against(&whole)?;
        let figures: Vec<JudgedFigures> = whole.into_iter().map(JudgedFigures::new).collect();
        let mut verdicts = self.judge_each(&figures)?;
        for (verdict, given) in zip(&mut verdicts, comparisons) {
            if !given.filter.keeps_everything() {
                verdict.remarks.push(Remark::Filtered);
            }
        }
        Ok(Judgement {
            concessions: self.concessions(&figures, &verdicts)?,
            verdicts,
        })
    }

    fn judge_each(&self, all: &[JudgedFigures]) -> Result<Vec<Verdict>> {
        let verdicts = all.iter().map(|figures| self.judge_whole(figures));
        verdicts.collect()
    }

    fn judge_whole(&self, figures: &JudgedFigures) -> Result<Verdict> {
        let comparison = figures.comparison;
        let mut judging = Judging {
            policy: self,
            comparison,
            figures,
            waivers: Waivers::new(&self.waivers, comparison),
            limits_by_app: self.limits_by_app(comparison)?,
            waived_shaders: HashSet::new(),
            objections: BTreeMap::new(),
            verdict: Verdict {
                coverage: comparison.coverage(),
                lost_effects: comparison.lost_effects(),
                ..Verdict::default()
            },
        };
        judging.judge_statistics();
        judging.judge_budgets();
        judging.draw_up_account();
        judging.judge_checks();
        let mut verdict = judging.verdict;
        verdict.remarks.extend(judging.waivers.remarks());
        // What did not compile is read first.
        let violations = &mut verdict.violations;
        violations.sort_by_key(|violation| violation.limit().is_some());
        Ok(verdict)
    }

    fn concessions(&self, all: &[JudgedFigures], verdicts: &[Verdict]) -> Result<Vec<Concession>> {
        let violations = || verdicts.iter().flat_map(|verdict| &verdict.violations);
        let is_broken = |rule: Rule| violations().any(|violation| violation.rule() == rule);
        let mut concessions = Vec::new();
        for check in Check::ALL {
            if is_broken(Rule::Check(check)) {
                concessions.push(Concession::Allow(check));
            }
        }
        let shares = verdicts
            .iter()
            .map(|verdict| Share::of(verdict.coverage.compared, verdict.coverage.pipelines));
        if is_broken(Rule::MinCompiled)
            && let Some(least) = shares.min()
        {
            concessions.push(Concession::LowerMinCompiled(least));
        }
        let shares = violations().filter_map(|violation| match violation {
            Violation::TooLittleRan { share, .. } => Some(*share),
            _ => None,
        });
        concessions.extend(shares.min().map(Concession::LowerMinCoverage));

        let mut budgets = BTreeMap::new();
        for violation in violations() {
            if let Violation::OverBudget {
                statistic,
                more_is_better,
                over,
                ..
            } = violation
            {
                let (_, worst) = over.first[0];
                let needed = budgets.entry(statistic.clone()).or_insert(worst);
                *needed = if *more_is_better {
                    worst.min(*needed)
                } else {
                    worst.max(*needed)
                };
            }
        }
        concessions.extend(
            budgets
                .into_iter()
                .map(|(name, value)| Concession::Budget(name, value)),
        );

        // A total's limit moves the default for apps, so the rest is judged again under the new one.
        let mut raised = self.clone();
        let of_totals = raised.raise_limits(all, verdicts, Scope::Total);
        let again = if of_totals.is_empty() {
            None
        } else {
            Some(raised.judge_each(all)?)
        };
        concessions.extend(of_totals);
        for scope in [Scope::App, Scope::Shader] {
            let verdicts = again.as_deref().unwrap_or(verdicts);
            concessions.extend(raised.raise_limits(all, verdicts, scope));
        }
        Ok(concessions)
    }

    /// Raises each limit in `scope` that one of `verdicts` finds broken.
    fn raise_limits(
        &mut self,
        all: &[JudgedFigures],
        verdicts: &[Verdict],
        scope: Scope,
    ) -> Vec<Concession> {
        let mut concessions = Vec::new();
        let mut raised = Vec::new();
        for violation in verdicts.iter().flat_map(|verdict| &verdict.violations) {
            if let (Rule::Limit(broken, name), Some(limit)) = (violation.rule(), violation.limit())
                && broken == scope
                && !raised.contains(&name)
            {
                let limit = self.raised_limit(all, scope, &name, limit);
                self.set_limit(scope, &name, limit);
                raised.push(name.clone());
                concessions.push(Concession::Raise(scope, name, limit));
            }
        }
        concessions
    }

    /// An option replaces the limits of every GPU and app, so it must suit those that passed too.
    fn raised_limit(&self, all: &[JudgedFigures], scope: Scope, name: &str, limit: Limit) -> Limit {
        let mut worsenings = Vec::new();
        for figures in all {
            let mut waivers = Waivers::new(&self.waivers, figures.comparison);
            for (index, statistic) in figures.comparison.statistics().iter().enumerate() {
                if names(name, statistic) {
                    let mut ledger = figures.ledger(index);
                    ledger.waive(&mut waivers);
                    worsenings.extend(ledger.worsenings(scope));
                }
            }
        }
        limit.raised_for(&worsenings)
    }
}

/// The comparison of the whole runs, or of their `completed` copies. Gives `None` if that is `given`.
fn as_judged<'a>(
    given: &Comparison<'a>,
    completed: &'a Option<[Run; 2]>,
) -> Result<Option<Comparison<'a>>> {
    let Some([base, head]) = completed else {
        return given.unfiltered();
    };
    let whole = Filter {
        include_unstable: given.filter.include_unstable,
        ..Filter::default()
    };
    Comparison::new(base, head, &whole).map(Some)
}
