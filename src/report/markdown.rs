//! For a merge request: the verdict first, then the affected block, with the long parts folded.

use std::io::{self, Write};

use anyhow::Result;

use super::by_shader::{MAX_ROWS_IN_COMMENT, ShaderTable};
use super::table::{self, TallyRow};
use super::{
    Contributor, Notation, Palette, Report, VerdictText, blocks, compile_time, detail, failures,
    findings, ignored, least_coverage, lists, percent, table_of_targets, text_of,
};
use crate::diff::{Comparison, Tally, WhichRun};

/// Keeps a report of thousands of apps within what a comment may hold.
const MAX_TABLE_ROWS: usize = 200;

pub fn write(reports: &[Report], out: &mut dyn Write) -> Result<()> {
    let verdicts: Vec<&VerdictText> = reports
        .iter()
        .filter_map(|report| report.verdict.as_ref())
        .collect();
    if verdicts.len() > 1 {
        let gpus = verdicts.len();
        let failed = verdicts.iter().filter(|verdict| !verdict.passed()).count();
        if failed == 0 {
            let least = escaped(&least_coverage(verdicts.into_iter()));
            writeln!(out, "# Gate passed on all {gpus} GPUs{least}\n")?;
        } else {
            writeln!(out, "# Gate failed on {failed} of {gpus} GPUs\n")?;
        }
    }
    if let Some(table) = ShaderTable::of(reports, MAX_ROWS_IN_COMMENT) {
        table.write_markdown(out)?;
    }
    if let Some(table) = table_of_targets(reports, Palette::default()) {
        writeln!(out, "{}", fenced(&table))?;
    }
    for report in reports {
        write_opening(report, out)?;
        write_folded_parts(report, out)?;
    }
    Ok(())
}

fn write_opening(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let headline = match &report.verdict {
        Some(verdict) => escaped(&verdict.headline()),
        None => escaped(&report.outcome()),
    };
    match &report.gpu {
        Some(gpu) => writeln!(out, "## {headline} ({})\n", escaped(gpu))?,
        None => writeln!(out, "## {headline}\n")?,
    }
    if let Some(verdict) = &report.verdict {
        write_verdict(verdict, out)?;
        writeln!(out, "{}.\n", escaped(&report.outcome()))?;
    }
    if let Some(notice) = report.partial_notice() {
        writeln!(out, "**{}**\n", escaped(&notice))?;
    }
    for notice in report.all_notices() {
        writeln!(out, "> **Warning:** {}\n", escaped(&notice.to_string()))?;
    }
    writeln!(out, "{}", fenced(&report.headed_block(Palette::default())))?;
    for block in blocks::further(report, Notation::ReportFossil) {
        writeln!(out, "{}", fenced(&block.text))?;
    }
    for block in findings::blocks(report)
        .into_iter()
        .chain(report.coverage_block())
    {
        writeln!(out, "{}", fenced(&block.text))?;
    }
    if let Some(time) = &report.compile_time {
        writeln!(out, "{}", fenced(&compile_time::text(time)))?;
    }
    Ok(())
}

fn write_verdict(verdict: &VerdictText, out: &mut dyn Write) -> io::Result<()> {
    for violation in verdict.entries() {
        let rule = escaped(&violation.rule);
        let message = escaped(&violation.message);
        writeln!(out, "- **{rule}**: {message}")?;
        for Contributor { key, detail } in &violation.contributors {
            writeln!(out, "  - {}: {}", code(key), escaped(detail))?;
        }
    }
    for note in &verdict.notes {
        writeln!(out, "- Note: {}", escaped(&note.to_string()))?;
    }
    if verdict.entries().next().is_some() || !verdict.notes.is_empty() {
        writeln!(out)?;
    }
    for (purpose, command) in verdict.advice() {
        writeln!(out, "{purpose}:\n\n{}", fenced(command))?;
    }
    Ok(())
}

fn write_folded_parts(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let comparison = &report.comparison;
    let options = &report.options;
    let notation = Notation::ReportFossil;
    let failures = fenced(&text_of(|out| failures::write(report, out)));
    if comparison.newly_failing().is_empty() {
        write_folded("Failures", &failures, out)?;
    } else {
        writeln!(out, "{failures}")?;
    }
    let ignored = text_of(|out| ignored::write(report, out));
    write_folded("Shaders left out of the totals", &fenced(&ignored), out)?;
    if comparison.affected_count() > 0 {
        let totals = blocks::totals(comparison, options.palette, notation);
        write_folded("Totals over all shaders", &fenced(&totals), out)?;
    }
    if options.detail {
        let detail = text_of(|out| detail::write(report, out));
        write_folded("Helped and hurt", &fenced(&detail), out)?;
    }
    let changes = text_of(|out| lists::write_changes(report, notation, out));
    write_folded("Largest changes", &fenced(&changes), out)?;
    if options.by_stage {
        let stages = comparison.stages();
        let stages = table_of(comparison, "Stage", table::stage_rows(&stages));
        write_folded("By stage", &stages, out)?;
    }
    if !options.hide_table {
        let apps = table_of(comparison, "App", table::app_rows(comparison));
        write_folded("By app", &apps, out)?;
    }
    let extremes = text_of(|out| lists::write_extremes(report, out));
    write_folded("Worst and best shaders", &fenced(&extremes), out)?;
    let mut sides = String::new();
    for side in WhichRun::BOTH {
        if let Some(provenance) = &comparison.run(side).provenance {
            sides += &format!("{side}: {provenance}\n");
        }
    }
    write_folded("What was compared", &fenced(&sides), out)
}

/// A table of the rows that have an affected shader. It is empty if there are none.
fn table_of(comparison: &Comparison, title: &str, mut rows: Vec<TallyRow>) -> String {
    let count = rows.len();
    rows.retain(|row| row.tally.affected > 0);
    if rows.is_empty() {
        return String::new();
    }
    let columns = table::columns(comparison, |total| total.all.differs());
    let line = |name: &str, tally: &Tally| {
        let mut line = format!("| {name} | {} | {} |", tally.matched, tally.affected);
        for column in &columns {
            line += &format!(" {} |", percent(column.total_in(tally).all));
        }
        line + "\n"
    };

    let mut text = format!("| {title} | Shaders | Affected |");
    for column in &columns {
        text += &format!(" {} |", escaped(column.statistic.name));
    }
    text += &format!("\n|:--|{}\n", "--:|".repeat(columns.len() + 2));
    for row in rows.iter().take(MAX_TABLE_ROWS) {
        // In a table, even a code span ends at a bar.
        text += &line(&code(row.name).replace('|', "\\|"), row.tally);
    }
    text += &line("**Total**", comparison.tally());

    let unaffected = count - rows.len();
    if unaffected > 0 {
        text += &format!("\nNot shown: {unaffected} with no affected shader.\n");
    }
    let cut = rows.len().saturating_sub(MAX_TABLE_ROWS);
    if cut > 0 {
        text += &format!("\nNot shown: {cut} more, which the text format lists.\n");
    }
    text
}

pub(super) fn write_folded(summary: &str, body: &str, out: &mut dyn Write) -> io::Result<()> {
    if body.is_empty() {
        return Ok(());
    }
    writeln!(
        out,
        "<details>\n<summary>{summary}</summary>\n\n{body}\n</details>\n"
    )
}

/// A code block that `text` cannot end early, or nothing for no text.
pub(super) fn fenced(text: &str) -> String {
    if text.is_empty() {
        return String::new();
    }
    let fence = backticks_beyond(text, 3);
    format!("{fence}\n{}\n{fence}\n", text.trim_end())
}

pub(super) fn code(text: &str) -> String {
    let fence = backticks_beyond(text, 1);
    let padding = if fence.len() > 1 { " " } else { "" };
    let text = text.replace(char::is_control, " ");
    format!("{fence}{padding}{text}{padding}{fence}")
}

/// A run of backticks that is longer than any in `text`.
fn backticks_beyond(text: &str, at_least: usize) -> String {
    let runs = text.split(|letter| letter != '`').map(str::len);
    "`".repeat(runs.fold(at_least, |length, run| length.max(run + 1)))
}

/// `text` with nothing that Markdown, HTML, or a forge's mentions and references would act on.
pub(super) fn escaped(text: &str) -> String {
    let mut safe = String::new();
    for letter in text.chars() {
        match letter {
            '<' => safe += "&lt;",
            '&' => safe += "&amp;",
            // GitHub finds mentions after it has undone escapes, so a word joiner must follow.
            '@' | '#' => safe.extend(['\\', letter, '\u{2060}']),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '!' | '$' => {
                safe.extend(['\\', letter]);
            }
            _ if letter.is_control() => safe.push(' '),
            _ => safe.push(letter),
        }
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_text() {
        assert_eq!(
            escaped("<b>*a*</b> [x](y)\n"),
            r"&lt;b>\*a\*&lt;/b> \[x\](y) "
        );
        assert_eq!(code("a"), "`a`");
        assert_eq!(code("`a``"), "``` `a`` ```");
        assert_eq!(fenced("a\n````\n"), "`````\na\n````\n`````\n");
    }
}
