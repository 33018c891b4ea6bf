//! What `series` prints: each commit's block, and the verdict on them all.

use std::io::Write;

use anyhow::Result;

use super::review::Review;
use super::summary::json_document;
use super::{
    Figures, Palette, Report, Row, Suite, Summary, VerdictText, ViolationText, account,
    least_judged, write_changes,
};
use crate::build::Commit;
use crate::formats::history::Unusable;
use crate::words::counted;

/// What one commit did.
pub struct CommitReports<'a> {
    pub commit: &'a Commit,
    /// One for each target. A commit that is unusable has none.
    pub reports: Vec<Report<'a>>,
    pub unusable: Option<Unusable>,
    /// The unusable commits directly before it, whose changes the reports include.
    pub also_covers: &'a [&'a Commit],
}

impl CommitReports<'_> {
    pub fn also_covered_ids(&self) -> Vec<String> {
        self.also_covers
            .iter()
            .map(|commit| commit.id.clone())
            .collect()
    }
}

/// The mark on figures that are not one commit's alone. `ids` are those of the other commits.
pub fn covered_too(ids: &[String]) -> String {
    let short_ids: Vec<String> = ids.iter().map(|id| format!("{id:.11}")).collect();
    match &short_ids[..] {
        [id] => format!("covers both this commit and {id}, which has no working driver"),
        _ => format!(
            "covers this commit and {}, which have no working driver",
            short_ids.join(", ")
        ),
    }
}

/// `text`, with that mark after it if there are any `ids`.
pub fn marked(text: &str, ids: &[String]) -> String {
    if ids.is_empty() {
        text.to_owned()
    } else {
        format!("{text} ({})", covered_too(ids))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SeriesFormat {
    Text,
    /// The review of `--check`, for a merge request.
    Markdown,
    Json,
}

/// Commits that take one line stand together, and a blank line sets each block apart.
pub struct CommitWriter {
    palette: Palette,
    /// There is no last before the first commit.
    last_was_block: Option<bool>,
}

impl CommitWriter {
    pub fn new(palette: Palette) -> Self {
        Self {
            palette,
            last_was_block: None,
        }
    }

    pub fn write(&mut self, step: &CommitReports, out: &mut dyn Write) -> Result<()> {
        let remark = one_line_remark(step);
        let is_block = remark.is_none();
        let last_was_block = self.last_was_block.replace(is_block);
        if last_was_block.is_some_and(|was_block| was_block || is_block) {
            writeln!(out)?;
        }
        let title = self.palette.heading(step.commit);
        let others = step.also_covered_ids();
        if let Some(remark) = remark {
            return Ok(writeln!(out, "{}: {remark}", marked(&title, &others))?);
        }
        writeln!(out, "{title}")?;
        if !others.is_empty() {
            writeln!(out, "({})", covered_too(&others))?;
        }
        for report in &step.reports {
            writeln!(out)?;
            write_changes(report, out)?;
        }
        Ok(())
    }
}

fn one_line_remark(step: &CommitReports) -> Option<&'static str> {
    if let Some(unusable) = step.unusable {
        return Some(unusable.text());
    }
    let is_quiet = |report: &Report| {
        Figures::of(&report.comparison).shows_nothing()
            && report.line_coverage().is_none()
            && report
                .verdict
                .as_ref()
                .is_none_or(|verdict| verdict.passed() && !verdict.has_allowed_violation)
    };
    if !step.reports.iter().all(is_quiet) {
        None
    } else if step
        .reports
        .iter()
        .any(|report| report.comparison.matched_count() == 0)
    {
        Some("compiles nothing, and neither does its parent")
    } else {
        Some("no change")
    }
}

/// The rows, each once, of the commits that do not build or fail the gate on some GPU.
pub fn failed_commits(summaries: &[Summary]) -> Vec<&Row> {
    let has_failed = |row: &&Row| {
        row.figures.is_none()
            || row
                .verdict
                .as_ref()
                .is_some_and(|verdict| !verdict.passed())
    };
    let first_failure = |index| {
        summaries
            .iter()
            .map(|summary| &summary.rows[index])
            .find(has_failed)
    };
    (0..commit_count(summaries))
        .filter_map(first_failure)
        .collect()
}

fn commit_count(summaries: &[Summary]) -> usize {
    summaries.first().map_or(0, |summary| summary.rows.len())
}

pub fn write_verdict(summaries: &[Summary], palette: Palette, out: &mut dyn Write) -> Result<()> {
    writeln!(out)?;
    let failed = failed_commits(summaries);
    if failed.is_empty() {
        return write_pass(summaries, palette, out);
    }
    for row in &failed {
        if let Some(problem) = row.problem {
            let title = format!("{}{}:", problem[..1].to_uppercase(), &problem[1..]);
            writeln!(out, "{} {}", palette.judged(false, title), row.label)?;
        }
    }
    for row in failed.iter().filter(|row| row.figures.is_some()) {
        writeln!(
            out,
            "{} {}",
            palette.judged(false, "Gate failed:"),
            marked(&row.label, &row.also_covers)
        )?;
    }
    Ok(())
}

/// A commit that changes nothing takes one line, so the counts and the loosened limits come here.
fn write_pass(summaries: &[Summary], palette: Palette, out: &mut dyn Write) -> Result<()> {
    let rows = summaries.iter().flat_map(|summary| &summary.rows);
    let verdicts: Vec<&VerdictText> = rows.filter_map(|row| row.verdict.as_ref()).collect();
    let mut headline = format!(
        "Gate passed on {}",
        counted(commit_count(summaries), "commit")
    );
    let mut notes = Vec::new();
    if let Some(least) = least_judged(verdicts.iter().copied()) {
        headline += &format!(", with no fewer than {}", least.counts());
        notes = account::notes(&least.account);
    }
    for loosened in verdicts.iter().flat_map(|verdict| &verdict.loosened) {
        let note = loosened.note();
        if !notes.contains(&note) {
            notes.push(note);
        }
    }
    writeln!(out, "{}", palette.judged(true, headline))?;
    for note in notes {
        writeln!(out, "  note: {note}")?;
    }
    Ok(())
}

/// One JUnit suite for each commit on each GPU.
pub fn suites(summaries: &[Summary]) -> Vec<Suite<'_>> {
    let mut suites = Vec::new();
    for summary in summaries {
        for row in &summary.rows {
            suites.push(Suite {
                name: Some(format!(
                    "{}.{}",
                    summary.gpu,
                    marked(&row.label, &row.also_covers)
                )),
                verdict: with_rule(
                    row.verdict.clone().unwrap_or_default(),
                    "driver",
                    row.problem.map(str::to_owned),
                ),
                notices: summary.notices.iter().collect(),
            });
        }
    }
    suites
}

pub fn write_json(
    summaries: &[Summary],
    review: Option<&Review>,
    out: &mut dyn Write,
) -> Result<()> {
    let mut document = json_document(summaries);
    if let Some(review) = review {
        document["review"] = serde_json::to_value(review)?;
        document["review"]["passed"] = review.passed().into();
    }
    Ok(writeln!(out, "{document:#}")?)
}

pub(super) fn with_rule(
    mut verdict: VerdictText,
    rule: &str,
    complaint: Option<String>,
) -> VerdictText {
    let rule = rule.to_owned();
    match complaint {
        Some(message) => verdict.violations.push(ViolationText {
            rule,
            message,
            ..ViolationText::default()
        }),
        None => verdict.kept.push(rule),
    }
    verdict
}
