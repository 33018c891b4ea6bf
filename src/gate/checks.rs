//! The rules that have no limit: each turns its objections into a violation.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::item::Item;
use super::judging::Judging;
use super::waiver::Subject;
use super::{Check, Examples, LossCause, Remark, Rule, Share, Violation, Waived};
use crate::diff::{Comparison, FailedPipeline, Trend, WhichRun};
use crate::model::Run;
use crate::model::{Slowdown, TimeFinding, by_cause};

/// One crash that does not recur may be the machine's doing.
const CRASHES_BY_CHANCE: usize = 1;

impl Judging<'_> {
    /// The account must have been drawn up, since that raises the objections.
    pub(super) fn judge_checks(&mut self) {
        let comparison = self.comparison;
        for check in Check::ALL {
            let objections = self.objections.remove(&check);
            let items = objections.map_or_else(Vec::new, |objections| objections.items);
            let keys = || Examples::of(&items, |item| (item.key(comparison), ()));
            let violation = match check {
                Check::NothingInCommon => self.lack_of_overlap(),
                Check::UnreadableInput => self.unreadable_input(),
                Check::CompileTime => match &comparison.head.second_look.compile_time {
                    TimeFinding::Unknown => continue,
                    TimeFinding::WithinLimits => None,
                    TimeFinding::Slower(slowdown) => self.loss_of_time(slowdown),
                },
                _ if items.is_empty() => None,
                Check::NewFailures => Some(new_failures(comparison, &items)),
                Check::NewFlakiness => {
                    (crashes(&items) > CRASHES_BY_CHANCE).then(|| Violation::NewFlakiness(keys()))
                }
                Check::NewInstability => Some(Violation::NewInstability(keys())),
                Check::LostShaders => Some(lost_shaders(comparison, &items)),
                Check::LostStatistics => Some(Violation::LostStatistics(keys())),
            };
            self.decide(Rule::Check(check), violation);
        }
        if let Some(least) = self.policy.min_compiled {
            let coverage = &self.verdict.coverage;
            let violation = (!least.is_reached_by(coverage.compared, coverage.pipelines))
                .then(|| Violation::TooFewCompiled(coverage.clone(), least));
            self.decide(Rule::MinCompiled, violation);
        }
        if let Some(least) = self.policy.min_coverage {
            self.judge_coverage(least);
        }
        self.remark_on_flakiness();
        self.remark_on_incomplete_input();
        if let Some(provenance) = &comparison.head.provenance
            && !provenance.validation.is_all()
        {
            self.remark(Remark::Unvalidated(provenance.validation));
        }
    }

    fn judge_coverage(&mut self, least: Share) {
        let Some(coverage) = &self.comparison.head.second_look.coverage else {
            return self.remark(Remark::CoverageUnknown);
        };
        let ran = coverage.lines().filter(|line| line.ran()).count();
        let lines = coverage.lines().count();
        // Code of which nothing could be measured has not been shown to run.
        let whole = lines.max(usize::from(coverage.lacks_code()));
        let violation = (!least.is_reached_by(ran, whole)).then(|| Violation::TooLittleRan {
            ran,
            lines,
            share: Share::of(ran, whole),
            least,
        });
        self.decide(Rule::MinCoverage, violation);
    }

    fn loss_of_time(&mut self, slowdown: &Slowdown) -> Option<Violation> {
        let comparison = self.comparison;
        let items: HashMap<_, _> = comparison
            .pipelines()
            .map(|pipeline| (pipeline.hash, Item::of_pipeline(&pipeline)))
            .collect();
        let mut total = slowdown.total;
        let mut slowed = Vec::new();
        for (hash, seconds) in &slowdown.pipelines {
            let Some(&item) = items.get(hash).filter(|_| seconds.loss() > 0.0) else {
                continue;
            };
            if self.object_unless_waived(Check::CompileTime, item) {
                total.head -= seconds.loss();
            } else {
                slowed.push((item.key(comparison), *seconds));
            }
        }
        let total = total.is_over_limit_of_total().then_some(total);
        slowed.retain(|(_, seconds)| total.is_some() || seconds.is_over_limit_of_pipeline());
        (total.is_some() || !slowed.is_empty()).then(|| Violation::CompileTime {
            total,
            rounds: slowdown.rounds,
            slowed: Examples::of(&slowed, Clone::clone),
        })
    }

    fn lack_of_overlap(&self) -> Option<Violation> {
        let comparison = self.comparison;
        let gpus =
            [comparison.base, comparison.head].map(|run| run.provenance.as_ref()?.stand_in());
        if let [Some(base), Some(head)] = gpus
            && base != head
        {
            return Some(Violation::OtherGpu([base, head]));
        }
        // A change that mends or breaks the only pipeline leaves no shader in common, yet was judged.
        let tells_something = |failed: &FailedPipeline| {
            matches!(failed.trend, Trend::Fixed | Trend::NewlyFailing)
                && failed.failure.kind.is_drivers_fault()
        };
        if comparison.failures().iter().any(tells_something) {
            return None;
        }
        if !self.figures.has_overlap() {
            let counts = [comparison.base, comparison.head].map(|run| run.shader_count());
            return Some(Violation::NothingInCommon(counts));
        }
        // Where the head is to blame for that, the rule that it breaks says so.
        let account = &self.verdict.account;
        let is_bases_fault = account
            .reasons
            .iter()
            .all(|unjudged| unjudged.reason.rule().is_none());
        (is_bases_fault && account.shaders.not_judged == account.shaders.total)
            .then_some(Violation::NothingJudged)
    }

    fn unreadable_input(&mut self) -> Option<Violation> {
        let comparison = self.comparison;
        let check = Check::UnreadableInput;
        let for_rule = self.waivers.for_rule(Subject::Check(check));
        let mut unwaived = Vec::new();
        let origin = |run: &Run| {
            run.provenance
                .as_ref()
                .map(|made| made.remarks.shaders.clone())
        };
        let has_own_sources = matches!([comparison.base, comparison.head].map(origin), [Some(base), Some(head)] if base != head);
        for (app, side, text) in comparison.unreadable() {
            // A source that the head has mended or removed is as good as new, or as gone.
            if has_own_sources && side == WhichRun::Base {
                continue;
            }
            match self.waivers.find_for_app(&for_rule, app) {
                Some(waiver) => self.waivers.count(waiver, &Waived::Check(check)),
                None => unwaived.push((app, side, text)),
            }
        }
        let found = Examples::of(&unwaived, |&(app, side, text)| {
            (comparison.apps()[app].name.clone(), (side, text.to_owned()))
        });
        (found.count > 0).then_some(Violation::UnreadableInput(found))
    }

    fn remark_on_flakiness(&mut self) {
        let comparison = self.comparison;
        let flaky: Vec<_> = comparison.flaky().into_iter().collect();
        if !flaky.is_empty() && !self.verdict.breaks(Check::NewFlakiness) {
            self.remark(Remark::Flaky(Examples::of(&flaky, |(app, id)| {
                (comparison.pipeline_key(*app, id.hash), ())
            })));
        }
    }

    fn remark_on_incomplete_input(&mut self) {
        let comparison = self.comparison;
        let mut incomplete = BTreeMap::new();
        for side in WhichRun::BOTH {
            let is_read = |&(app, _): &(usize, &str)| {
                let index = comparison.apps()[app].index_in(side);
                index.is_some_and(|index| !comparison.run(side).is_unreadable(index))
            };
            incomplete.extend(comparison.problems(side).into_iter().filter(is_read));
        }
        let incomplete: Vec<_> = incomplete.into_iter().collect();
        if !incomplete.is_empty() {
            self.remark(Remark::Incomplete(Examples::of(
                &incomplete,
                |&(app, text)| (comparison.apps()[app].name.clone(), text.to_owned()),
            )));
        }
    }
}

/// The copies of a pipeline in several apps are compiled once, and so share one crash.
fn crashes(flaky: &[Item]) -> usize {
    let hashes: HashSet<_> = flaky.iter().map(|item| item.hash).collect();
    hashes.len()
}

fn new_failures(comparison: &Comparison, items: &[Item]) -> Violation {
    let failed = items.iter().filter_map(|item| Some((item, item.failure?)));
    let causes = by_cause(failed, |(_, failure)| failure);
    let examples = Examples::of(&causes, |alike| {
        let (item, failure) = alike[0];
        (item.key(comparison), (failure.clone(), alike.len()))
    });
    Violation::NewFailures(Examples {
        count: items.len(),
        ..examples
    })
}

fn lost_shaders(comparison: &Comparison, items: &[Item]) -> Violation {
    let lost = Examples::of(items, |item| (item.key(comparison), item.failure.cloned()));
    let head = comparison.head;
    let cause = match head.selection().shard {
        Some(shard) if comparison.base.selection().shard != Some(shard) => {
            Some(LossCause::LoneShard(shard))
        }
        _ => head.origin().lacks_failures().then_some(LossCause::Csv),
    };
    Violation::LostShaders(lost, cause)
}
