//! The report for programs. docs/reference/json.md promises every name here.

use std::collections::BTreeSet;
use std::io::{self, Write};

use anyhow::Result;
use serde::{Serialize, Serializer};

use super::{Figures, Report, VerdictText};
use crate::diff::{
    Change, Comparison, Detail, Dominant, Filter, LikeChange, LostEffect, Pair, Statistic, Tally,
    Total, Trend, WhichRun,
};
use crate::model::{Amount, Failure, LineCoverage, Notice, PipelineKind, Provenance, by_cause};

const FORMAT: &str = "shaderstat-report";
const VERSION: u32 = 1;

pub fn write(reports: &[Report], out: &mut dyn Write) -> Result<()> {
    #[derive(Serialize)]
    struct Document<Reports> {
        format: &'static str,
        version: u32,
        reports: Reports,
    }

    let document = Document {
        format: FORMAT,
        version: VERSION,
        reports: LazyArray(|| reports.iter().map(report_entry)),
    };
    // As an I/O error, so that a closed pipe is recognised.
    serde_json::to_writer_pretty(&mut *out, &document).map_err(io::Error::from)?;
    Ok(writeln!(out)?)
}

/// An array that is made as it is written, since it may have millions of items.
struct LazyArray<Make>(Make);

impl<Make: Fn() -> Items, Items: Iterator<Item: Serialize>> Serialize for LazyArray<Make> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0())
    }
}

/// An object from statistics' names to their values, in print order.
struct ByStatistic<'a>(Vec<(&'a str, Change)>);

impl Serialize for ByStatistic<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().copied())
    }
}

fn report_entry<'a>(report: &'a Report) -> impl Serialize + 'a {
    #[derive(Serialize)]
    struct ReportEntry<'a, Affected, CodeOnly, Unstable> {
        gpu: Option<&'a str>,
        verdict: Option<VerdictEntry<'a>>,
        notices: Vec<&'a Notice>,
        cuts: Vec<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        filter: Option<&'a Filter>,
        sample_percent: Option<f64>,
        matched: usize,
        affected: usize,
        code_only: Option<usize>,
        statistics_only: usize,
        statistics: Vec<StatisticEntry<'a>>,
        before: RunEntry<'a>,
        after: RunEntry<'a>,
        failures: Vec<FailureEntry<'a>>,
        causes: Vec<CauseEntry>,
        flaky: Vec<String>,
        stages: Vec<GroupEntry<'a>>,
        apps: Vec<GroupEntry<'a>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        compile_time: Option<&'a crate::diff::CompileTime>,
        #[serde(skip_serializing_if = "Option::is_none")]
        since_last_turn: Option<Figures>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        hits: Vec<crate::diff::Hits>,
        #[serde(skip_serializing_if = "Option::is_none")]
        opcodes: Option<&'a [super::OpcodeCount]>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        like_changes: Vec<LikeChange>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        lost_effects: Vec<LostEffect>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        outliers: Vec<Dominant>,
        #[serde(skip_serializing_if = "Option::is_none")]
        line_coverage: Option<&'a LineCoverage>,
        affected_shaders: Affected,
        code_only_shaders: CodeOnly,
        unstable_shaders: Unstable,
    }

    let comparison = &report.comparison;
    let shader = move |pair| shader_entry(comparison, pair);
    ReportEntry {
        gpu: report.gpu.as_deref(),
        verdict: report.verdict.as_ref().map(|verdict| VerdictEntry {
            passed: verdict.passed(),
            verdict,
        }),
        notices: report.all_notices(),
        cuts: comparison.cuts(),
        filter: Some(&comparison.filter).filter(|filter| !filter.keeps_everything()),
        sample_percent: report.sample_percent(),
        matched: comparison.matched_count(),
        affected: comparison.affected_count(),
        code_only: comparison
            .sees_code()
            .then(|| comparison.code_only().count()),
        statistics_only: comparison.statistics_only(),
        statistics: comparison
            .totals()
            .map(|(statistic, total)| statistic_entry(report, statistic, total))
            .collect(),
        before: run_entry(comparison, WhichRun::Base),
        after: run_entry(comparison, WhichRun::Head),
        failures: failures(comparison),
        causes: causes(comparison),
        flaky: comparison
            .flaky()
            .iter()
            .map(|(app, id)| comparison.pipeline_key(*app, id.hash))
            .collect(),
        stages: comparison
            .stages()
            .iter()
            .map(|(name, tally)| group_entry(comparison, name, tally))
            .collect(),
        apps: comparison
            .apps()
            .iter()
            .map(|app| group_entry(comparison, &app.name, &app.tally))
            .collect(),
        compile_time: report.compile_time.as_ref(),
        since_last_turn: report.since_last_turn.as_ref().map(Figures::of),
        hits: comparison.hits(),
        opcodes: report.opcodes.as_deref(),
        like_changes: comparison.like_changes(),
        lost_effects: comparison.lost_effects(),
        outliers: comparison.dominant_shaders(),
        line_coverage: report.line_coverage(),
        affected_shaders: LazyArray(move || comparison.affected().map(shader)),
        code_only_shaders: LazyArray(move || {
            comparison.code_only().map(|pair| comparison.key(pair))
        }),
        unstable_shaders: LazyArray(move || comparison.noise().map(shader)),
    }
}

#[derive(Serialize)]
struct VerdictEntry<'a> {
    passed: bool,
    #[serde(flatten)]
    verdict: &'a VerdictText,
}

#[derive(Serialize)]
struct StatisticEntry<'a> {
    name: &'a str,
    column: &'a str,
    more_is_better: bool,
    before: Amount,
    after: Amount,
    /// Infinity becomes `null`.
    percent: f64,
    affected_before: Amount,
    affected_after: Amount,
    affected_percent: f64,
    helped: usize,
    helped_delta: Amount,
    hurt: usize,
    hurt_delta: Amount,
    detail: Option<Detail>,
}

fn statistic_entry<'a>(
    report: &Report,
    statistic: &Statistic<'a>,
    total: &Total,
) -> StatisticEntry<'a> {
    let has_detail = report.options.detail && total.moved() && !statistic.is_counter();
    StatisticEntry {
        name: statistic.name,
        column: statistic.head.name(),
        more_is_better: statistic.more_is_better,
        before: total.all.before,
        after: total.all.after,
        percent: total.all.percent(),
        affected_before: total.affected.before,
        affected_after: total.affected.after,
        affected_percent: total.affected.percent(),
        helped: total.helped.shaders,
        helped_delta: total.helped.delta,
        hurt: total.hurt.shaders,
        hurt_delta: total.hurt.delta,
        detail: has_detail.then(|| report.comparison.detail(statistic)),
    }
}

#[derive(Serialize)]
struct RunEntry<'a> {
    provenance: Option<&'a Provenance>,
    shaders: usize,
    unmatched: Vec<String>,
    problems: Vec<ProblemEntry<'a>>,
}

#[derive(Serialize)]
struct ProblemEntry<'a> {
    app: &'a str,
    problem: &'a str,
}

fn run_entry<'a>(comparison: &'a Comparison, side: WhichRun) -> RunEntry<'a> {
    let unmatched: Vec<String> = comparison
        .only_in(side)
        .map(|(app, shader)| comparison.key_in(side, app, shader))
        .collect();
    let problem = |(app, problem): (usize, &'a str)| ProblemEntry {
        app: &comparison.apps()[app].name,
        problem,
    };
    RunEntry {
        provenance: comparison.run(side).provenance.as_ref(),
        shaders: comparison.matched_count() + unmatched.len(),
        unmatched,
        problems: comparison.problems(side).into_iter().map(problem).collect(),
    }
}

#[derive(Serialize)]
struct FailureEntry<'a> {
    key: String,
    #[serde(rename = "type")]
    kind: PipelineKind,
    status: Trend,
    before: Option<&'a Failure>,
    after: Option<&'a Failure>,
}

fn failures<'a>(comparison: &'a Comparison) -> Vec<FailureEntry<'a>> {
    let entries = comparison.failures().iter().map(|failed| {
        let [before, after] = WhichRun::BOTH.map(|side| failed.failure_in(side));
        FailureEntry {
            key: comparison.pipeline_key(failed.app, failed.id.hash),
            kind: failed.id.kind,
            status: failed.trend,
            before,
            after,
        }
    });
    entries.collect()
}

#[derive(Serialize)]
struct CauseEntry {
    status: Trend,
    cause: String,
    count: usize,
    /// The key of the smallest pipeline.
    example: String,
}

fn causes(comparison: &Comparison) -> Vec<CauseEntry> {
    let trends: BTreeSet<_> = comparison
        .failures()
        .iter()
        .map(|failed| failed.trend)
        .collect();
    let groups = trends
        .into_iter()
        .flat_map(|trend| by_cause(comparison.failures_with(trend), |failed| failed.failure));
    let entries = groups.map(|alike| CauseEntry {
        status: alike[0].trend,
        cause: alike[0].failure.cause(),
        count: alike.len(),
        example: comparison.pipeline_key(alike[0].app, alike[0].id.hash),
    });
    entries.collect()
}

/// An app or a stage.
#[derive(Serialize)]
struct GroupEntry<'a> {
    name: &'a str,
    matched: usize,
    affected: usize,
    totals: ByStatistic<'a>,
}

fn group_entry<'a>(comparison: &'a Comparison, name: &'a str, tally: &Tally) -> GroupEntry<'a> {
    let names = comparison
        .statistics()
        .iter()
        .map(|statistic| statistic.name);
    let sums = tally.totals.iter().map(|total| total.all);
    GroupEntry {
        name,
        matched: tally.matched,
        affected: tally.affected,
        totals: ByStatistic(names.zip(sums).collect()),
    }
}

#[derive(Serialize)]
struct ShaderEntry<'a> {
    key: String,
    changes: ByStatistic<'a>,
}

fn shader_entry<'a>(comparison: &'a Comparison, pair: &Pair) -> ShaderEntry<'a> {
    let changes = comparison
        .statistics()
        .iter()
        .filter_map(|statistic| Some((statistic.name, statistic.change(pair)?)))
        .filter(|(_, change)| change.differs());
    ShaderEntry {
        key: comparison.key(pair),
        changes: ByStatistic(changes.collect()),
    }
}
