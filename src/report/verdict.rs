//! The gate's verdict in words.

use std::io::{Result, Write};

use serde::Serialize;

use super::{Palette, account, findings};
use crate::diff::{Change, Coverage};
use crate::gate::{
    Account, Check, Examples, Limit, Loosened, LossCause, Remark, Rule, Scope, Share, Sum, Verdict,
    Violation, Waived,
};
use crate::model::{Amount, CpuSeconds, Failure, InputKind, Notice};
use crate::words::{counted, one_line};

/// Its texts are free of the control characters that a driver's message or a user's name may bring.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct VerdictText {
    pub account: Account,
    pub coverage: Coverage,
    /// The gate passes if there is none.
    pub violations: Vec<ViolationText>,
    /// What deserves a look, though it breaks no rule.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<ViolationText>,
    /// The names of the rules that hold, for JUnit's passing cases.
    #[serde(skip)]
    pub kept: Vec<String>,
    /// What is reported but passes, such as a waived or an old failure.
    pub notes: Vec<Notice>,
    /// The shell command that accepts the change.
    pub accept: Option<String>,
    /// The shell command that compiles a newly failing pipeline under a debugger.
    pub debug: Option<String>,
    /// The shell command that diffs two compiles of a shader that has become unstable.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub show: Option<String>,
    /// The notes name these too.
    pub loosened: Vec<LoosenedText>,
    /// Whether `--allow` lets something pass that breaks a rule.
    #[serde(skip)]
    pub has_allowed_violation: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LoosenedText {
    /// The rule's name, such as `total Instrs`.
    pub rule: String,
    pub default: String,
    pub limit: String,
    /// The option, or the file and line.
    pub origin: String,
}

impl LoosenedText {
    fn new(loosened: &Loosened) -> Self {
        Self {
            rule: rule_name(&Rule::Limit(loosened.scope, loosened.statistic.clone())),
            default: loosened.default.to_string(),
            limit: loosened.limit.to_string(),
            origin: one_line(&loosened.origin),
        }
    }

    pub(super) fn note(&self) -> Notice {
        Notice::note(format_args!(
            "the default limit on {} is loosened from {} to {} ({})",
            self.rule, self.default, self.limit, self.origin
        ))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct ViolationText {
    /// The rule's name, such as `total Instrs`.
    pub rule: String,
    /// The figures and the limit, in one line.
    pub message: String,
    /// The shaders or pipelines that contribute most.
    pub contributors: Vec<Contributor>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Contributor {
    /// The key of a shader or a pipeline.
    pub key: String,
    /// Such as `120 -> 180 (+50.00%)`.
    pub detail: String,
}

impl VerdictText {
    /// `accept` is shown if the gate fails.
    pub fn new(verdict: &Verdict, accept: Option<&str>) -> Self {
        let loosened: Vec<_> = verdict.loosened.iter().map(LoosenedText::new).collect();
        let mut notes = account::notes(&verdict.account);
        notes.extend(loosened.iter().map(LoosenedText::note));
        notes.extend(verdict.remarks.iter().map(note));
        let debug = verdict
            .new_failure()
            .and_then(|failure| failure.debug.as_ref().or(failure.repeat.as_ref()));
        Self {
            account: verdict.account.clone(),
            debug: debug.map(|command| one_line(command)),
            show: None,
            warnings: findings::lost_effects(&verdict.lost_effects)
                .into_iter()
                .collect(),
            loosened,
            has_allowed_violation: verdict
                .remarks
                .iter()
                .any(|remark| matches!(remark, Remark::Allowed(_))),
            coverage: verdict.coverage.clone(),
            violations: verdict.violations.iter().map(ViolationText::new).collect(),
            kept: verdict.kept.iter().map(rule_name).collect(),
            notes,
            accept: accept.filter(|_| !verdict.passed()).map(str::to_owned),
        }
    }

    pub fn passed(&self) -> bool {
        self.violations.is_empty()
    }

    /// The broken rules, and then the warnings.
    pub fn entries(&self) -> impl Iterator<Item = &ViolationText> {
        self.violations.iter().chain(&self.warnings)
    }

    /// The commands that the reader may run next, each after the words that introduce it.
    pub fn advice(&self) -> Vec<(&'static str, &str)> {
        let commands = [
            ("To debug the failure", &self.debug),
            ("To see how two compiles differ", &self.show),
            ("To accept this change", &self.accept),
        ];
        let given = commands.into_iter();
        given
            .filter_map(|(purpose, command)| Some((purpose, command.as_deref()?)))
            .collect()
    }

    /// The counts of the account, as the headline has them.
    pub(super) fn counts(&self) -> String {
        account::counts(&self.account, &self.coverage)
    }

    fn has_judged_all(&self) -> bool {
        let pipelines = self.account.pipelines;
        pipelines.judged == pipelines.total
            && self.account.vulkan_files + self.coverage.unreadable == 0
            && self.coverage.cuts.is_empty()
    }

    /// Such as `Gate passed: 9 of 9 pipelines judged; 12 of 12 shaders judged`.
    pub fn headline(&self) -> String {
        let covered = self.counts();
        match self.violations.len() {
            0 => format!("Gate passed: {covered}"),
            count => format!("Gate failed: {} broken; {covered}", counted(count, "rule")),
        }
    }

    pub fn write_text(&self, palette: Palette, out: &mut dyn Write) -> Result<()> {
        writeln!(out, "{}", palette.judged(self.passed(), self.headline()))?;
        for violation in self.entries() {
            writeln!(out, "  {}: {}", violation.rule, violation.message)?;
            for Contributor { key, detail } in &violation.contributors {
                writeln!(out, "    {key}: {detail}")?;
            }
        }
        for note in &self.notes {
            writeln!(out, "  note: {note}")?;
        }
        for (purpose, command) in self.advice() {
            writeln!(out, "{purpose}: {command}")?;
        }
        Ok(())
    }
}

/// The verdict that judged the smallest share of its pipelines.
pub(super) fn least_judged<'a>(
    verdicts: impl Iterator<Item = &'a VerdictText>,
) -> Option<&'a VerdictText> {
    let share = |verdict: &VerdictText| {
        let pipelines = verdict.account.pipelines;
        pipelines.judged as f64 / pipelines.total.max(1) as f64
    };
    verdicts.min_by(|one, other| {
        let by_share = share(one).total_cmp(&share(other));
        by_share.then(one.has_judged_all().cmp(&other.has_judged_all()))
    })
}

/// What to add to a headline about several verdicts: the counts of the one that judged least,
/// unless all judged everything.
pub fn least_coverage<'a>(verdicts: impl Iterator<Item = &'a VerdictText>) -> String {
    match least_judged(verdicts).filter(|verdict| !verdict.has_judged_all()) {
        Some(verdict) => format!(", with as few as {}", verdict.counts()),
        None => String::new(),
    }
}

impl ViolationText {
    fn new(violation: &Violation) -> Self {
        Self {
            rule: rule_name(&violation.rule()),
            message: one_line(&message(violation)),
            contributors: contributors_to(violation),
        }
    }
}

fn message(violation: &Violation) -> String {
    match violation {
        Violation::NewFailures(new) => format!("{} newly failing", counted(new.count, "pipeline")),
        Violation::NewFlakiness(flaky) => {
            let pipelines = counted(flaky.count, "pipeline");
            format!("{pipelines} failed in the head alone, and compiled in a new process")
        }
        Violation::NewInstability(unstable) => {
            let shaders = counted(unstable.count, "shader");
            format!(
                "{shaders} differing between identical compiles in the head, and not known to in the base"
            )
        }
        Violation::LostStatistics(shaders) => {
            let shaders = counted(shaders.count, "shader");
            format!("{shaders} without a statistic that the base has and a limit needs")
        }
        Violation::LostShaders(lost, cause) => {
            let text = format!("{} of the base lost", counted(lost.count, "shader"));
            match cause {
                Some(LossCause::LoneShard(shard)) => format!(
                    "{text}; the run after is only shard {shard}, so `shaderstat merge` the shards first"
                ),
                Some(LossCause::Csv) => format!(
                    "{text}; a CSV does not say why, nor does a log, but a pipeline that fails has no rows"
                ),
                None => text,
            }
        }
        Violation::NothingInCommon([base, head]) => format!(
            "the runs share no shader ({base} before, {head} after); are they of the same corpus?"
        ),
        Violation::OtherGpu([base, head]) => {
            format!(
                "the base is of {base} and the head of {head}, so their figures say nothing of a change"
            )
        }
        Violation::NothingJudged => {
            "no shader that both runs have could be judged; the notes say why".to_owned()
        }
        Violation::UnreadableInput(apps) => {
            let apps = counted(apps.count, "app");
            format!("{apps} could not be read, and so not compared")
        }
        Violation::CompileTime {
            total,
            rounds,
            slowed,
        } => match total {
            Some(total) => format!(
                "{total} of CPU time, over the limit of {:.0}%, as confirmed in {rounds} rounds",
                (CpuSeconds::TOTAL_FACTOR - 1.0) * 100.0
            ),
            None => format!(
                "{} with {} times the CPU time and {} s more, as confirmed in {rounds} rounds",
                counted(slowed.count, "pipeline"),
                CpuSeconds::PIPELINE_FACTOR,
                CpuSeconds::PIPELINE_LOSS
            ),
        },
        Violation::TooFewCompiled(coverage, least) => {
            let compared = coverage.compared;
            let pipelines = counted(coverage.pipelines, "pipeline");
            let share = Share::of(compared, coverage.pipelines);
            format!(
                "{compared} of {pipelines} compiled on both sides ({share}), under the least share of {least}"
            )
        }
        Violation::TooLittleRan { lines: 0, .. } => {
            "no changed line could be measured, so none is known to have run".to_owned()
        }
        Violation::TooLittleRan {
            ran,
            lines,
            share,
            least,
        } => {
            let lines = counted(*lines, "changed line");
            format!("the corpus ran {ran} of {lines} ({share}), under the least share of {least}")
        }
        Violation::Total {
            sum, limit, hurt, ..
        } => {
            let shaders = counted(hurt.count, "shader");
            format!("{}; {shaders} got worse", over_limit(sum, limit))
        }
        Violation::PerApp { over, .. } => {
            let mut parts = Vec::new();
            for (name, (sum, limit)) in &over.first {
                parts.push(format!("{name} {}", over_limit(sum, limit)));
            }
            let rest = over.count - parts.len();
            if rest > 0 {
                parts.push(format!("and {}", counted(rest, "more app")));
            }
            parts.join("; ")
        }
        Violation::OverBudget {
            budget,
            over,
            more_is_better,
            ..
        } => {
            let side = if *more_is_better { "under" } else { "over" };
            format!(
                "{} {side} the budget of {budget}",
                counted(over.count, "shader")
            )
        }
        Violation::PerShader { limit, over, .. } => {
            let shaders = counted(over.count, "shader");
            format!("{shaders} over the limit of {limit}")
        }
    }
}

fn contributors_to(violation: &Violation) -> Vec<Contributor> {
    let failed = |failure: &Failure| match failure.complaint() {
        Some(complaint) => format!("{}: {}: {complaint}", failure.kind, failure.reason),
        None => format!("{}: {}", failure.kind, failure.reason),
    };
    match violation {
        Violation::NewFailures(new) => contributors(new, |(failure, count)| match count {
            1 => failed(failure),
            _ => format!("{}; {} more alike", failed(failure), count - 1),
        }),
        Violation::LostShaders(lost, _) => contributors(lost, |failure| match failure {
            Some(failure) => failed(failure),
            None => "missing".to_owned(),
        }),
        Violation::CompileTime { slowed, .. } => contributors(slowed, ToString::to_string),
        Violation::OverBudget { over, .. } => contributors(over, ToString::to_string),
        Violation::NewFlakiness(flaky) => contributors(flaky, |()| "flaky".to_owned()),
        Violation::NewInstability(unstable) => contributors(unstable, |()| "unstable".to_owned()),
        Violation::LostStatistics(shaders) => contributors(shaders, |()| "no figure".to_owned()),
        Violation::UnreadableInput(apps) => {
            contributors(apps, |(side, text)| format!("in the run {side}: {text}"))
        }
        Violation::NothingInCommon(_)
        | Violation::NothingJudged
        | Violation::OtherGpu(_)
        | Violation::TooLittleRan { .. }
        | Violation::TooFewCompiled(..) => Vec::new(),
        Violation::Total { hurt, .. }
        | Violation::PerApp { hurt, .. }
        | Violation::PerShader { over: hurt, .. } => contributors(hurt, |change| figures(*change)),
    }
}

fn contributors<Detail>(
    examples: &Examples<Detail>,
    describe: impl Fn(&Detail) -> String,
) -> Vec<Contributor> {
    let contributor = |(key, detail): &(String, Detail)| Contributor {
        key: one_line(key),
        detail: one_line(&describe(detail)),
    };
    examples.first.iter().map(contributor).collect()
}

/// Such as `total Instrs`.
fn rule_name(rule: &Rule) -> String {
    one_line(&match rule {
        Rule::Check(check) => check.name().to_owned(),
        Rule::Budget(statistic) => format!("budget for {statistic}"),
        Rule::MinCompiled => "min-compiled".to_owned(),
        Rule::MinCoverage => "min-coverage".to_owned(),
        Rule::Limit(Scope::Total, statistic) => format!("total {statistic}"),
        Rule::Limit(Scope::App, statistic) => format!("{statistic} per app"),
        Rule::Limit(Scope::Shader, statistic) => format!("{statistic} per shader"),
    })
}

/// Such as `120 -> 180 (+60, +50.00%)`.
fn figures(change: Change) -> String {
    format!(
        "{} -> {} ({:+}, {:+.2}%)",
        change.before,
        change.after,
        change.delta(),
        change.percent()
    )
}

fn over_limit(sum: &Sum, limit: &Limit) -> String {
    let mut text = figures(sum.change);
    if sum.waived != Amount::ZERO {
        text += &format!(", of which {} is waived", sum.waived);
    }
    format!("{text}, over the limit of {limit}")
}

fn note(remark: &Remark) -> Notice {
    let fact = match remark {
        Remark::Allowed(violation) => {
            let ViolationText { rule, message, .. } = ViolationText::new(violation);
            format!("--allow {rule}: {message}")
        }
        Remark::AllowedInVain(check) => {
            format!("--allow {}: the rule is off, though it holds", check.name())
        }
        Remark::Flaky(flaky) => named(flaky, "pipeline", "flaky (failed once, then compiled)"),
        Remark::AcrossWidths(shaders) => named(
            shaders,
            "shader",
            "judged against another SIMD width of the base",
        ),
        Remark::DroppedVariants(shaders, kind) => {
            let what = match kind {
                InputKind::Pipelines => "gone at one SIMD width, and judged at another",
                InputKind::Programs => {
                    "gone as one variant or SIMD width of a stage, and judged as another"
                }
            };
            named(shaders, "shader", what)
        }
        Remark::Incomplete(Examples { count, first }) => {
            let (app, problem) = &first[0];
            let apps = counted(*count, "app");
            let more = if *count > 1 { "; ..." } else { "" };
            format!("{apps} cut short or without pipelines: {app}: {problem}{more}")
        }
        Remark::OneSidedStatistic(name, side) => {
            format!("not judged: {name}, which only the run {side} has")
        }
        Remark::NoDefaultLimit => {
            return Notice::note("no statistic of these runs has a default limit")
                .with_advice("--max sets one");
        }
        Remark::IdleLimit { statistic, origin } => {
            format!("not judged: {statistic} ({origin}), which these runs lack")
        }
        Remark::UnknownApp { app, origin } => {
            format!("the limit for {app} matches no app ({origin})")
        }
        Remark::Waiver {
            title,
            reason,
            place,
            covered,
        } => {
            if covered.is_empty() {
                format!("the waiver for {title} matches nothing ({place}): {reason}")
            } else {
                format!(
                    "the waiver for {title} covers {}: {reason}",
                    waived(covered)
                )
            }
        }
        Remark::Unvalidated(validation) => {
            format!(
                "the head's driver checked less of its own work, as under --validate {validation}"
            )
        }
        Remark::CoverageUnknown => {
            "not judged: min-coverage, which needs two sides that are built from source".to_owned()
        }
        Remark::Filtered => {
            "--apps, --stats and --stage narrow the report, not the gate".to_owned()
        }
    };
    Notice::note(one_line(&fact))
}

/// Such as `1 pipeline newly failing, 2 shaders lost`.
fn waived(covered: &[(usize, Waived)]) -> String {
    let mut parts = Vec::new();
    for (count, what) in covered {
        let (noun, state) = match what {
            Waived::Check(Check::NewFailures) => ("pipeline", "newly failing"),
            Waived::Check(Check::NewFlakiness) => ("pipeline", "newly flaky"),
            Waived::Check(Check::NewInstability) => ("shader", "newly unstable"),
            Waived::Check(Check::CompileTime) => ("pipeline", "slower to compile"),
            Waived::Check(Check::LostShaders) => ("shader", "lost"),
            Waived::Check(Check::LostStatistics) => ("shader", "without a statistic"),
            Waived::Check(Check::NothingInCommon) => ("shader", "without a match"),
            Waived::Check(Check::UnreadableInput) => ("app", "unreadable"),
            Waived::OverBudget(name) => ("shader", &*format!("beyond the budget for {name}")),
            Waived::Worse(name) => ("shader", &*format!("worse in {name}")),
        };
        parts.push(format!("{} {state}", counted(*count, noun)));
    }
    parts.join(", ")
}

/// Such as `2 pipelines flaky: doom/00000000000000a1, ...`.
fn named(examples: &Examples<()>, noun: &str, what: &str) -> String {
    let (key, ()) = &examples.first[0];
    let more = if examples.count > 1 { ", ..." } else { "" };
    format!("{} {what}: {key}{more}", counted(examples.count, noun))
}
