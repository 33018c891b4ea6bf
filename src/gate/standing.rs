//! Gives each pipeline and shader of either run its one place in the account.
//!
//! No match on fates or counterparts here has a wildcard arm, so a new case cannot pass by default.

use std::collections::HashSet;

use super::account::Standing;
use super::counterparts::{Counterpart, counterparts};
use super::item::Item;
use super::judging::Judging;
use super::{Check, Examples, Reason, Remark};
use crate::diff::{Comparison, Fate, PipelinePair, WhichRun};
use crate::model::{Column, FailureKind, Hash, InputKind, Picker, Shader};

/// A statistic that has a limit, and that the base has.
struct Limited<'a> {
    base: &'a Column,
    head: Option<&'a Column>,
}

/// What is gathered on the way through the pipelines.
struct Walk<'a, 'judging> {
    judging: &'judging mut Judging<'a>,
    limited: Vec<Limited<'a>>,
    /// The pipelines, by app and hash, that are flaky in the head alone.
    newly_flaky: HashSet<(usize, Hash)>,
    across_widths: Vec<Item<'a>>,
    dropped_variants: Vec<Item<'a>>,
}

/// Whether the selection of each run takes a pipeline in.
#[derive(Clone, Copy)]
struct Selected {
    in_base: bool,
    in_head: bool,
}

impl Judging<'_> {
    /// The limits must have been judged, since their waivers bear on the account.
    pub(super) fn draw_up_account(&mut self) {
        let comparison = self.comparison;
        let base_picker = comparison.picker(WhichRun::Base);
        let head_picker = comparison.picker(WhichRun::Head);
        let base_selects = selected_by(&base_picker, comparison);
        let head_selects = selected_by(&head_picker, comparison);
        let mut walk = Walk {
            limited: limited_statistics(self),
            newly_flaky: newly_flaky(comparison),
            across_widths: Vec::new(),
            dropped_variants: Vec::new(),
            judging: self,
        };
        for pipeline in comparison.pipelines() {
            let selected = || Selected {
                in_base: base_selects(pipeline.app, pipeline.hash),
                in_head: head_selects(pipeline.app, pipeline.hash),
            };
            let base_lacks_failures = comparison.base.origin().lacks_failures();
            let standing = match reason_for(&pipeline, selected, base_lacks_failures) {
                Some(reason) => walk.place_uncompared(&pipeline, reason),
                None => walk.place_compared(&pipeline),
            };
            walk.judging.verdict.account.add_pipelines(standing, 1);
        }
        walk.remark_on_variants();
        self.account_for_other_api();
    }

    fn account_for_other_api(&mut self) {
        let comparison = self.comparison;
        let count = comparison.inputs_of_other_api();
        let account = &mut self.verdict.account;
        match comparison.input_kind() {
            _ if count == 0 => {}
            InputKind::Pipelines => {
                account.add_pipelines(Standing::NotJudged(Reason::OtherApi), count);
            }
            InputKind::Programs => account.vulkan_files = count,
        }
    }
}

/// Why a pipeline's shaders cannot be compared. There is no reason if both runs compile it.
fn reason_for(
    pipeline: &PipelinePair,
    selected: impl Fn() -> Selected,
    base_lacks_failures: bool,
) -> Option<Reason> {
    Some(match (pipeline.base, pipeline.head) {
        (Fate::Compiled, Fate::Compiled) | (Fate::Absent, Fate::Absent) => return None,
        // A CSV has no row for a pipeline without shaders, and nothing in it can get worse.
        (Fate::Compiled, Fate::Absent) | (Fate::Absent, Fate::Compiled)
            if !pipeline.has_shaders() =>
        {
            return None;
        }

        (Fate::Compiled, Fate::Failed(head)) if head.kind.is_drivers_fault() => {
            Reason::NewlyFailing
        }
        (Fate::Compiled, Fate::Failed(_)) => Reason::Lost,
        (Fate::Compiled, Fate::Absent) if selected().in_head => Reason::Lost,
        (Fate::Compiled, Fate::Absent) => Reason::LeftOut,

        (Fate::Failed(base), Fate::Failed(head))
            if head.kind.is_drivers_fault() && !base.kind.is_drivers_fault() =>
        {
            Reason::NewlyFailing
        }
        (Fate::Failed(_), Fate::Absent) if !selected().in_head => Reason::LeftOut,
        (Fate::Failed(base), Fate::Failed(head))
            if base.kind == FailureKind::Unsupported && head.kind == base.kind =>
        {
            Reason::Unsupported
        }
        (Fate::Failed(_), Fate::Failed(_) | Fate::Absent) => Reason::FailsInBase,
        (Fate::Failed(base), Fate::Compiled) if base.kind == FailureKind::NotTried => {
            Reason::NotTriedInBase
        }
        (Fate::Failed(_), Fate::Compiled) => Reason::Fixed,

        (Fate::Absent, Fate::Failed(head)) if !head.kind.is_drivers_fault() => {
            Reason::NewAndUnsupported
        }
        (Fate::Absent, Fate::Failed(_)) if base_lacks_failures || !selected().in_base => {
            Reason::MayFailInBase
        }
        (Fate::Absent, Fate::Failed(_)) => Reason::NewlyFailing,
        (Fate::Absent, Fate::Compiled) if selected().in_base => Reason::New,
        (Fate::Absent, Fate::Compiled) => Reason::LeftOut,
    })
}

impl<'a> Walk<'a, '_> {
    /// Places the shaders of a pipeline that is not compared, and gives its standing.
    fn place_uncompared(&mut self, pipeline: &PipelinePair<'a>, reason: Reason) -> Standing {
        let whole = Item::of_pipeline(pipeline);
        let in_base = pipeline.only_in_base.iter().copied();
        let in_base = in_base.chain(pipeline.pairs.iter().map(|pair| pair.base));
        let in_head = pipeline.only_in_head.iter();
        let shaders = in_base
            .map(|shader| (WhichRun::Base, shader))
            .chain(in_head.map(|&shader| (WhichRun::Head, shader)));
        self.check_flakiness(pipeline);

        // A waiver may name one lost shader, while a failure belongs to the whole pipeline.
        if reason == Reason::Lost && pipeline.has_shaders() {
            let mut standing = Standing::Judged;
            for shader in shaders {
                let item = Item {
                    shader: Some(shader),
                    ..whole
                };
                standing = standing.max(self.place_shader(item, Some(reason)));
            }
            return standing;
        }
        let standing = self.leave_unjudged(whole, reason);
        for _ in shaders {
            self.judging.verdict.account.add_shader(standing);
        }
        standing
    }

    /// The same for a pipeline that both runs compile.
    fn place_compared(&mut self, pipeline: &PipelinePair<'a>) -> Standing {
        let comparison = self.judging.comparison;
        let of_base = |shader| Item::of_shader(pipeline.app, WhichRun::Base, shader);
        let of_head = |shader| Item::of_shader(pipeline.app, WhichRun::Head, shader);
        let mut standing = self.check_flakiness(pipeline);
        for pair in pipeline.pairs {
            let item = Item::of_pair(comparison, pair);
            standing = standing.max(self.place_against(item, Some(pair.base), pair.head));
        }
        for counterpart in counterparts(comparison, pipeline) {
            standing = standing.max(match counterpart {
                Counterpart::AcrossWidths { base, head } => {
                    let of_both = self.place_against(of_head(head), Some(base), head);
                    self.judging.verdict.account.add_shader(of_both);
                    self.across_widths.push(of_head(head));
                    of_both
                }
                Counterpart::AddedVariant { base, head } => {
                    self.place_against(of_head(head), Some(base), head)
                }
                Counterpart::AddedStage(head) => self.place_against(of_head(head), None, head),
                Counterpart::DroppedVariant(base) => {
                    self.dropped_variants.push(of_base(base));
                    self.place_shader(of_base(base), None)
                }
                Counterpart::Lost(base) => self.place_shader(of_base(base), Some(Reason::Lost)),
            });
        }
        standing
    }

    /// Places a shader of the head whose figures are held against those of `base`, or against zero.
    fn place_against(&mut self, item: Item<'a>, base: Option<&Shader>, head: &Shader) -> Standing {
        let was_unstable = base.is_some_and(|base| base.unstable);
        let is_newly_unstable = head.unstable && !was_unstable;
        if !self.judging.comparison.filter.include_unstable {
            if was_unstable {
                return self.place_shader(item, Some(Reason::UnstableInBase));
            }
            if is_newly_unstable {
                return self.place_shader(item, Some(Reason::NewlyUnstable));
            }
        } else if is_newly_unstable
            && self
                .judging
                .object_unless_waived(Check::NewInstability, item)
        {
            self.judging.waived_shaders.extend(item.shader_id());
        }
        let lacks_figure = self.limited.iter().any(|limited| {
            base.is_some_and(|base| limited.base.amount(base).is_some())
                && limited
                    .head
                    .and_then(|column| column.amount(head))
                    .is_none()
        });
        self.place_shader(item, lacks_figure.then_some(Reason::LostStatistic))
    }

    fn place_shader(&mut self, item: Item<'a>, reason: Option<Reason>) -> Standing {
        let is_waived = |id| self.judging.waived_shaders.contains(&id);
        let standing = match reason {
            None if item.shader_id().is_some_and(is_waived) => Standing::Waived,
            None => Standing::Judged,
            Some(reason) => self.leave_unjudged(item, reason),
        };
        self.judging.verdict.account.add_shader(standing);
        standing
    }

    /// This is the only way for something in the runs to go unjudged, and it raises the objection
    /// that `reason` calls for.
    fn leave_unjudged(&mut self, item: Item<'a>, reason: Reason) -> Standing {
        let judging = &mut *self.judging;
        if let Some(check) = reason.rule()
            && judging.object_unless_waived(check, item)
        {
            return Standing::Waived;
        }
        let unjudged = judging.verdict.account.unjudged(reason);
        if unjudged.example.is_none() {
            unjudged.example = Some(item.key(judging.comparison));
            unjudged.failure = item.failure.map(|failure| failure.kind);
        }
        Standing::NotJudged(reason)
    }

    /// A flaky pipeline has figures from its second compile, so it is still judged.
    fn check_flakiness(&mut self, pipeline: &PipelinePair<'a>) -> Standing {
        let item = Item::of_pipeline(pipeline);
        if self.newly_flaky.contains(&(pipeline.app, pipeline.hash))
            && self.judging.object_unless_waived(Check::NewFlakiness, item)
        {
            Standing::Waived
        } else {
            Standing::Judged
        }
    }

    fn remark_on_variants(self) {
        let comparison = self.judging.comparison;
        let examples = |items: &[Item]| Examples::of(items, |item| (item.key(comparison), ()));
        if !self.across_widths.is_empty() {
            let shaders = examples(&self.across_widths);
            self.judging.remark(Remark::AcrossWidths(shaders));
        }
        if !self.dropped_variants.is_empty() {
            let shaders = examples(&self.dropped_variants);
            let remark = Remark::DroppedVariants(shaders, comparison.input_kind());
            self.judging.remark(remark);
        }
    }
}

fn limited_statistics<'a>(judging: &Judging<'a>) -> Vec<Limited<'a>> {
    let comparison = judging.comparison;
    let shared = comparison.statistics().iter();
    let shared = shared.map(|&statistic| (statistic, Some(statistic.head)));
    let only_in_base = comparison.one_sided_statistics(WhichRun::Base).into_iter();
    shared
        .chain(only_in_base.map(|statistic| (statistic, None)))
        .filter(|(statistic, _)| judging.has_limit(statistic))
        .map(|(statistic, head)| Limited {
            base: statistic.base,
            head,
        })
        .collect()
}

/// A pipeline that crashes in the base is not newly flaky if the head's second try succeeds.
fn newly_flaky(comparison: &Comparison) -> HashSet<(usize, Hash)> {
    let mut in_base = comparison.flaky_in(WhichRun::Base);
    for failed in comparison.failures() {
        let failure = failed.failure_in(WhichRun::Base);
        if failure.is_some_and(|failure| failure.kind.is_drivers_fault()) {
            in_base.insert((failed.app, failed.id));
        }
    }
    let in_head = comparison.flaky_in(WhichRun::Head);
    let only_in_head = in_head.difference(&in_base);
    only_in_head.map(|&(app, id)| (app, id.hash)).collect()
}

/// Tells which pipelines, by app and hash, `picker` keeps.
fn selected_by<'a>(picker: &'a Picker, comparison: &'a Comparison) -> impl Fn(usize, Hash) -> bool {
    let apps = comparison.apps().iter();
    let kept: Vec<_> = apps.map(|app| picker.within(&app.name)).collect();
    move |app, hash| kept[app](hash)
}
