//! A base against a head on each target, with all that a report on them may hold.

use anyhow::{Result, ensure};

use super::compile_time::measure_compile_time;
use super::judge;
use crate::baseline::Baseline;
use crate::diff::{Comparison, Filter};
use crate::inspect::{self, LiveSide};
use crate::measure::{LastComparison, Measured, Measurer, Plan, Plans};
use crate::model::{
    CommandLine, FileSource, OwnOptions, REVISION_PREFIX, Run, SideOptions, TimeFinding,
};
use crate::report::{Options, Report};
use crate::request::Source;
use crate::settings::baselines;

/// What became of one target.
pub struct Compared<'a> {
    plans: &'a Plans,
    pub base: Measured,
    pub head: Measured,
    /// A partial turn has the head of the turn before.
    last_head: Option<Run>,
}

/// What the reports are to hold.
#[derive(Default)]
pub struct Study {
    pub filter: Filter,
    pub options: Options,
    pub measures_compile_time: bool,
    pub counts_opcodes: bool,
    /// Whether the format has room for the code of some shaders.
    pub shows_code: bool,
}

impl Study {
    pub fn compare<'a>(&self, measurer: &'a Measurer) -> Result<Vec<Compared<'a>>> {
        self.check(measurer)?;
        let mut compared = Vec::new();
        for (plans, [base, head]) in measurer.targets.iter().zip(measurer.compare_all()?) {
            let is_partial = !plans.head.view.picks.selection.only.is_empty();
            let last_comparison = plans.last_comparison.as_ref().filter(|_| is_partial);
            compared.push(Compared {
                plans,
                base,
                head,
                last_head: last_comparison.and_then(LastComparison::last_head),
            });
        }
        Ok(compared)
    }

    /// A report for each target, with its verdict if the request has a policy. `typed` is the command in hand.
    pub fn reports<'a>(
        &self,
        measurer: &Measurer,
        compared: &'a [Compared],
        typed: &[String],
    ) -> Result<Vec<Report<'a>>> {
        let reports = compared.iter().map(|target| self.report(measurer, target));
        let mut reports: Vec<_> = reports.collect::<Result<_>>()?;
        if let Some(policy) = &measurer.request.policy {
            judge(
                policy,
                &mut reports,
                typed,
                baseline_update(compared, measurer),
            )?;
        }
        // The verdict decides which shaders are worth showing, so their code comes last.
        for (report, target) in reports.iter_mut().zip(compared) {
            if let Some(sides) = target.live_sides().filter(|_| self.shows_code) {
                inspect::illustrate(sides, report);
            }
        }
        Ok(reports)
    }

    /// Fails before the slow work if a side cannot give what is asked for.
    fn check(&self, measurer: &Measurer) -> Result<()> {
        for plans in &measurer.targets {
            let has_saved = plans.all().any(|plan| plan.side().is_none());
            let has_two_corpora = plans
                .all()
                .any(|plan| !plan.view.is_shared_with(&plans.head.view));
            for (is_asked, option, need) in [
                (
                    self.measures_compile_time,
                    "--compile-time",
                    "measures both sides now, and a saved run holds no times",
                ),
                (
                    self.counts_opcodes,
                    "--opcodes",
                    "reads the code of both sides, and a saved run holds none",
                ),
            ] {
                ensure!(
                    !is_asked || !has_saved,
                    "{option} {need}; name its driver instead"
                );
            }
            ensure!(
                !self.measures_compile_time || !has_two_corpora,
                "--compile-time needs the same shaders on both sides; give both the same defines and constants"
            );
        }
        Ok(())
    }

    /// The report on one target, which the next turn will remember.
    fn report<'a>(&self, measurer: &Measurer, compared: &'a Compared) -> Result<Report<'a>> {
        let comparison = Comparison::new(&compared.base.run, &compared.head.run, &self.filter)?;
        let mut report = Report::new(comparison, self.options.clone())?;
        report.show_arguments = compared.show_arguments(measurer);
        report.since_last_turn = compared.since_last_turn(&self.filter);
        if let Some(last_comparison) = &compared.plans.last_comparison {
            last_comparison.record(&report.comparison);
        }
        let Some(sides) = compared.live_sides() else {
            report.shows_one_side = true;
            return Ok(report);
        };
        let view = &compared.head.view;
        if self.measures_compile_time {
            report.compile_time = Some(measure_compile_time(view, sides.map(|side| side.started))?);
        }
        if self.counts_opcodes {
            inspect::add_opcodes(sides, &mut report)?;
        }
        Ok(report)
    }
}

impl Compared<'_> {
    /// Whether the head has failures, unstable shaders or a loss of time that the base has not.
    pub fn has_faults_of_head(&self) -> bool {
        let base = &self.base.run;
        let head = &self.head.run;
        head.failures
            .keys()
            .any(|place| !base.failures.contains_key(place))
            || !head
                .unstable_pipelines()
                .is_subset(&base.unstable_pipelines())
            || matches!(head.second_look.compile_time, TimeFinding::Slower(_))
    }

    /// Gives `None` if a side is a saved run.
    fn live_sides(&self) -> Option<[LiveSide<'_>; 2]> {
        let [base, head] = [&self.base, &self.head].map(|measured| {
            Some(LiveSide {
                engine: &measured.view.engine,
                started: measured.side.as_ref()?,
            })
        });
        Some([base?, head?])
    }

    fn since_last_turn(&self, filter: &Filter) -> Option<Comparison<'_>> {
        let since = Comparison::new(self.last_head.as_ref()?, &self.head.run, filter).ok()?;
        let in_common = since.matched_count() + since.newly_failing().len() + since.fixed().len();
        (in_common > 0).then_some(since)
    }

    /// What `show` needs after a key, stated so that it means the same later and in another shell.
    fn show_arguments(&self, measurer: &Measurer) -> Option<Vec<String>> {
        let stated = &measurer.request.stated;
        let started = [&self.base, &self.head].map(|measured| measured.side.as_ref());
        let gpus: Vec<_> = started
            .iter()
            .flatten()
            .map(|side| side.resolved.gpu.clone())
            .collect();
        let mut sides = SideOptions {
            base: pinned(&stated.base, self.plans.base.as_ref()?, &self.base),
            head: pinned(&stated.head, &self.plans.head, &self.head),
            ..stated.clone()
        };
        // Configurations that name different GPUs keep them.
        sides.common.gpu = gpus
            .first()?
            .clone()
            .filter(|_| gpus.first() == gpus.last());
        Some(CommandLine::corpus_and_sides(
            &measurer.request.paths,
            &sides,
        ))
    }

    /// The command for this target alone. With `names_whole`, it names the baseline that this GPU's is part of.
    fn baseline_update(&self, measurer: &Measurer, names_whole: bool) -> Option<CommandLine> {
        let request = measurer.request;
        let mut baseline = Baseline::in_file(
            self.plans.base.as_ref()?.source.saved()?.file()?,
            &request.settings,
        )?;
        if names_whole {
            baseline.name = baselines::whole_name(baseline.name)?;
        }
        match &self.plans.head.source {
            Source::Saved(saved) => baseline.command_to_take(saved, &self.base.run, &self.head.run),
            Source::Compiled(side) => baseline.command_to_remake(
                request,
                self.head.side_as_run(side),
                &self.base.run,
                &self.head.run,
            ),
        }
    }
}

/// The command that makes the base agree with the head on every target, if the base is a baseline.
fn baseline_update(compared: &[Compared], measurer: &Measurer) -> Option<CommandLine> {
    let has_several = compared.len() > 1;
    let mut commands = compared
        .iter()
        .map(|target| target.baseline_update(measurer, has_several));
    let first = commands.next()??;
    if !commands.all(|other| other.as_ref() == Some(&first)) {
        return None;
    }
    // The baseline may have more GPUs, whose changes nobody has seen.
    let gpus = measurer
        .request
        .stated
        .common
        .gpu
        .as_ref()
        .filter(|_| has_several);
    Some(first.with_flag(
        &format!("--gpu={}", gpus.map_or("", String::as_str)),
        gpus.is_some(),
    ))
}

/// The options of one side, with its variables, its revision and its file as they turned out.
fn pinned(own: &OwnOptions, plan: &Plan, measured: &Measured) -> OwnOptions {
    let mut pinned = own.clone();
    match &plan.source {
        Source::Saved(saved) => pinned.name = Some(saved.argument()),
        Source::Compiled(side) => pinned.side.env = measured.side_as_run(side).env,
    }
    // A branch moves on, so the revision that gave the shaders is named by its id.
    if let Some(revision @ FileSource::Revision(_)) = &plan.view.corpus().source.origin
        && plan.side().is_some()
    {
        match &mut pinned.name {
            Some(name)
                if name.starts_with(REVISION_PREFIX)
                    && own.side.shaders.is_none()
                    && plan.commit.is_none() =>
            {
                *name = revision.to_string();
            }
            _ => pinned.side.shaders = Some(revision.clone()),
        }
    }
    if let Some(commit) = &plan.commit
        && own
            .name
            .as_ref()
            .is_some_and(|name| name.starts_with(REVISION_PREFIX))
    {
        pinned.name = Some(format!("{REVISION_PREFIX}{}", commit.short_id()));
    }
    pinned
}
