//! The sections about failed and flaky pipelines, and about damaged files.

use std::io::{Result, Write};

use super::Report;
use super::section::{self, Section};
use crate::diff::{FailedPipeline, Trend, WhichRun};
use crate::model::{Failure, by_cause};
use crate::words::one_line;

const MAX_LAST_LINES: usize = 3;

/// The order of the text format, in which what changed comes first.
const CHANGES_FIRST: &[Trend] = &[
    Trend::NewlyFailing,
    Trend::Fixed,
    Trend::OnlyHead,
    Trend::OnlyBase,
    Trend::StillFailing,
    Trend::NotTried,
];

/// The order of the page, which opens only its first section.
pub const FAILING_FIRST: &[Trend] = &[
    Trend::NewlyFailing,
    Trend::OnlyHead,
    Trend::StillFailing,
    Trend::NotTried,
    Trend::Fixed,
    Trend::OnlyBase,
];

/// A step of a history leaves out what fails on both sides.
pub const CHANGES_ONLY: &[Trend] = &[
    Trend::NewlyFailing,
    Trend::OnlyHead,
    Trend::NotTried,
    Trend::Fixed,
    Trend::OnlyBase,
];

pub fn write(report: &Report, out: &mut dyn Write) -> Result<()> {
    section::write_all(sections(report, CHANGES_FIRST), report.options.palette, out)
}

/// The failures with each of `trends`, then the flaky pipelines and the newly damaged or mended files.
pub fn sections(report: &Report, trends: &[Trend]) -> Vec<Section> {
    let mut sections = Vec::new();
    for &trend in trends {
        if trend == Trend::StillFailing {
            sections.extend(old(report));
        } else {
            sections.extend(with_trend(report, trend));
        }
    }
    sections.extend(flaky(report));
    for side in WhichRun::BOTH {
        let title = format!("Problems with files only in '{side}'");
        let found = report.comparison.problems_only_in(side);
        sections.extend(problems(report, &title, &found));
    }
    sections
}

/// What did not compile on either side.
pub fn old(report: &Report) -> Vec<Section> {
    let all = report.comparison.failures_with(Trend::StillFailing);
    let (unsupported, failing): (Vec<_>, Vec<_>) = all
        .into_iter()
        .partition(|failed| failed.is_unsupported_in_both());
    let mut sections = Vec::from_iter(pipelines(report, title_of(Trend::StillFailing), &failing));
    // The terminal has had these, with their reasons, while the sides were compiled.
    if !report.ends_with_summary() || report.options.list_unmatched {
        sections.extend(pipelines(report, "Unsupported on both sides", &unsupported));
    }
    sections
}

pub fn with_trend(report: &Report, trend: Trend) -> Option<Section> {
    pipelines(
        report,
        title_of(trend),
        &report.comparison.failures_with(trend),
    )
}

fn title_of(trend: Trend) -> &'static str {
    match trend {
        Trend::NewlyFailing => "Newly failing",
        Trend::Fixed => "Fixed",
        Trend::OnlyHead => "Failing in 'after', absent from 'before'",
        Trend::OnlyBase => "Failing in 'before', absent from 'after'",
        Trend::StillFailing => "Failing on both sides",
        Trend::NotTried => "Not tried",
    }
}

/// Has one entry for each cause, with its smallest pipeline as the example.
pub fn pipelines(report: &Report, title: &str, failures: &[&FailedPipeline]) -> Option<Section> {
    let groups = if report.options.list_unmatched {
        failures.iter().map(|&failed| vec![failed]).collect()
    } else {
        by_cause(failures.iter().copied(), |failed| failed.failure)
    };
    let entries = groups.iter().map(|alike| entry(report, alike)).collect();
    Some(Section::new(title, entries, &report.options)?.with_count(failures.len(), "pipeline"))
}

pub fn flaky(report: &Report) -> Option<Section> {
    let comparison = &report.comparison;
    let flaky = comparison.flaky();
    let entries = flaky
        .iter()
        .map(|(app, id)| vec![comparison.pipeline_key(*app, id.hash)])
        .collect();
    let title = "Flaky (failed once, then compiled)";
    Some(Section::new(title, entries, &report.options)?.with_count(flaky.len(), "pipeline"))
}

/// Each of `problems` is an app and what is wrong with its file.
pub fn problems(report: &Report, title: &str, problems: &[(usize, &str)]) -> Option<Section> {
    let apps = report.comparison.apps();
    let entries = problems
        .iter()
        .map(|&(app, text)| vec![format!("{}: {}", apps[app].name, one_line(text))])
        .collect();
    Section::new(title, entries, &report.options)
}

/// The lines about pipelines that failed for one cause.
fn entry(report: &Report, alike: &[&FailedPipeline]) -> Vec<String> {
    let example = alike[0];
    let key = report.comparison.pipeline_key(example.app, example.id.hash);
    let more = match alike.len() - 1 {
        0 => String::new(),
        count => format!(" and {count} more"),
    };
    let mut lines = vec![format!("{key}{more}: {}", reason(example))];
    let is_of_interest = example.trend != Trend::StillFailing || report.options.list_unmatched;
    if is_of_interest && example.side == WhichRun::Head {
        for line in last_words(example.failure) {
            lines.push(format!("  | {}", one_line(line)));
        }
        for lead in example.failure.leads() {
            lines.push(format!("  {}", one_line(&lead)));
        }
    }
    lines
}

fn reason(failed: &FailedPipeline) -> String {
    let Failure { kind, reason, .. } = failed.failure;
    let when = if failed.side == WhichRun::Base && failed.trend != Trend::OnlyBase {
        " before"
    } else {
        ""
    };
    let mut text = format!("{kind}{when}: {}", one_line(reason));
    if let Some(signal) = &failed.failure.signal
        && !reason.contains(signal)
    {
        text += &format!(" ({})", one_line(signal));
    }
    if let Some(earlier) = failed.earlier
        && earlier.kind != *kind
    {
        text += &format!(" ({} before)", earlier.kind);
    }
    text
}

/// What the driver printed last. Of a long text it keeps the first line, the first error with the
/// line that the error is about, and the end.
fn last_words(failure: &Failure) -> Vec<&str> {
    const GAP: &str = "...";
    let words = failure.last_words.as_deref().unwrap_or_default();
    let lines: Vec<&str> = words.trim().lines().collect();
    if lines.len() <= MAX_LAST_LINES + 2 {
        return lines;
    }
    let error = lines
        .iter()
        .position(|line| line.trim_start().starts_with("error: "));
    let end = lines.len() - MAX_LAST_LINES;
    let mut kept = Vec::new();
    for (index, &line) in lines.iter().enumerate() {
        let is_kept =
            index == 0 || index >= end || error == Some(index) || error == Some(index + 1);
        let line = if is_kept { line } else { GAP };
        if line != GAP || kept.last() != Some(&GAP) {
            kept.push(line);
        }
    }
    kept
}
