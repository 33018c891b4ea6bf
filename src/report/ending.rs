//! The text of `compare` for a terminal, which shows only its end: the long parts come first, and
//! then the block, what got worse, the verdict and the next command.

use std::io::Write;

use anyhow::Result;

use super::by_shader::ShaderTable;
use super::html::worst_shaders;
use super::text::{NOTATION, write_lists_and_tables};
use super::{Format, Report, blocks, failures, findings, ignored, section};
use crate::files::shell_line;
use crate::words::one_line;

const MAX_WORST: usize = 5;

/// `targets` is the table over all reports, if there are several.
pub fn write(reports: &[Report], targets: Option<String>, out: &mut dyn Write) -> Result<()> {
    for report in reports {
        let mut details = Vec::new();
        write_details(report, &mut details)?;
        if reports.len() > 1 && !details.is_empty() {
            let title = format!("Details of {}", report.heading());
            writeln!(out, "{}", report.options.palette.heading(title))?;
        }
        out.write_all(&details)?;
    }
    let mut summaries = Vec::new();
    for report in reports {
        write_summary(report, &mut summaries)?;
    }
    summaries.extend(targets.unwrap_or_default().bytes());
    if let Some(table) = ShaderTable::of(reports, usize::MAX) {
        summaries.truncate(summaries.trim_ascii_end().len());
        writeln!(summaries, "\n")?;
        table.write_text(reports[0].options.palette, &mut summaries)?;
    }
    let failing_first = reports.iter().filter(|report| report.fails_gate());
    if let Some(line) = failing_first.chain(reports).find_map(next_command) {
        summaries.truncate(summaries.trim_ascii_end().len());
        writeln!(summaries, "\n\n{line}")?;
    }
    Ok(writeln!(
        out,
        "{}",
        String::from_utf8(summaries)?.trim_end()
    )?)
}

fn write_details(report: &Report, out: &mut dyn Write) -> Result<()> {
    let palette = report.options.palette;
    ignored::write(report, out)?;
    if report.comparison.affected_count() > 0 {
        writeln!(
            out,
            "{}",
            blocks::totals(&report.comparison, palette, NOTATION)
        )?;
    }
    write_lists_and_tables(report, out)?;
    Ok(section::write_all(failures::old(report), palette, out)?)
}

fn write_summary(report: &Report, out: &mut dyn Write) -> Result<()> {
    let palette = report.options.palette;
    writeln!(out, "{}", report.headed_block(palette))?;
    let further = blocks::further(report, NOTATION).into_iter();
    for block in further
        .chain(findings::blocks(report))
        .chain(report.coverage_block())
    {
        writeln!(out, "{}", block.text)?;
    }
    let changes = failures::sections(report, failures::CHANGES_ONLY);
    section::write_all(changes, palette, out)?;
    report.write_notices(Format::Text, out)?;

    let worst = worst_shaders(&report.comparison);
    // A verdict that fails names the shaders itself.
    if !worst.is_empty() && !report.fails_gate() {
        writeln!(out, "{}", palette.heading("What got worse:"))?;
        for shader in worst.iter().take(MAX_WORST) {
            writeln!(out, "  {}", one_line(&shader.to_string()))?;
        }
        writeln!(out)?;
    }
    if let Some(verdict) = &report.verdict {
        verdict.write_text(palette, out)?;
        writeln!(out)?;
    }
    Ok(())
}

/// A failure matters more than any figure, but a verdict gives the command for it already.
fn next_command(report: &Report) -> Option<String> {
    let comparison = &report.comparison;
    if let Some(failed) = comparison.newly_failing().first() {
        let command = failed
            .failure
            .debug
            .as_ref()
            .or(failed.failure.repeat.as_ref());
        let command = command.filter(|_| report.verdict.is_none())?;
        return Some(format!("To debug the failure: {}", one_line(command)));
    }
    let (purpose, key) = match worst_shaders(comparison).first() {
        Some(shader) => ("the worst shader", shader.key.clone()),
        None => (
            "a changed shader",
            comparison.key(comparison.changed().next()?),
        ),
    };
    let start = ["shaderstat".to_owned(), "show".to_owned(), key];
    let line = shell_line(start.iter().chain(report.show_arguments.as_ref()?));
    Some(format!("To see {purpose}: {}", one_line(&line)))
}
