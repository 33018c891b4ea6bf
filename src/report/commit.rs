//! A heading and the affected block, ready to paste into a commit message.

use std::io::Write;

use anyhow::Result;

use super::by_shader::ShaderTable;
use super::{Format, Notation, Report, blocks, compile_time, detail, failures, findings, ignored};
use crate::diff::Trend;

pub fn write(reports: &[Report], out: &mut dyn Write) -> Result<()> {
    let mut paragraphs = Vec::new();
    for report in reports {
        writeln!(
            paragraphs,
            "{}",
            report.headed_block(report.options.palette)
        )?;
        for block in blocks::further_in_commit(report, Notation::ReportFossil) {
            writeln!(paragraphs, "{}", block.text)?;
        }
        if let Some(time) = &report.compile_time {
            writeln!(paragraphs, "{}", compile_time::text(time))?;
        }
        if report.options.detail && !report.block_has_detail() {
            detail::write(report, &mut paragraphs)?;
        }
        report.write_notices(Format::Commit, &mut paragraphs)?;
    }
    if let Some(table) = ShaderTable::of(reports, usize::MAX) {
        table.write_text(reports[0].options.palette, &mut paragraphs)?;
    }
    // The last paragraph needs no empty line after it.
    paragraphs.pop();
    Ok(out.write_all(&paragraphs)?)
}

/// The ignored shaders, the findings, the failures and the verdict, which have no place in a commit message.
pub fn left_out(report: &Report) -> Result<String> {
    let mut text = Vec::new();
    ignored::write(report, &mut text)?;
    if report.has_second_look() {
        findings::write(report, &mut text)?;
    }
    if let Some(block) = report.coverage_block() {
        writeln!(text, "{}", block.text)?;
    }
    failures::write(report, &mut text)?;
    if let Some(verdict) = &report.verdict {
        verdict.write_text(report.options.palette, &mut text)?;
    }
    Ok(String::from_utf8(text)?)
}

/// Writes one commit among several: its block, the failures that it changed, and its verdict.
pub fn write_changes(report: &Report, out: &mut dyn Write) -> Result<()> {
    let palette = report.options.palette;
    let mut text = Vec::new();
    writeln!(text, "{}", report.headed_block(palette))?;
    if let Some(line) = blocks::code_only(&report.comparison) {
        writeln!(text, "{}", line.text)?;
    }
    findings::write(report, &mut text)?;
    if let Some(block) = report.coverage_block() {
        writeln!(text, "{}", block.text)?;
    }
    for trend in [Trend::NewlyFailing, Trend::Fixed, Trend::NotTried] {
        if let Some(section) = failures::with_trend(report, trend) {
            section.write(palette, &mut text)?;
        }
    }
    if let Some(verdict) = &report.verdict {
        verdict.write_text(palette, &mut text)?;
    }
    Ok(writeln!(out, "{}", String::from_utf8(text)?.trim_end())?)
}

/// What [`left_out`] gives, after the counted lines, which are no part of a commit message either.
pub fn left_out_with_counters(report: &Report) -> Result<String> {
    let counted = blocks::counted_lines(&report.comparison, Notation::ReportFossil);
    Ok(counted + &left_out(report)?)
}
