//! report-fossil.py's text, followed by the failures, the notices and the verdict where there are any.

use std::io::Write;

use anyhow::Result;

use super::by_shader::ShaderTable;
use super::{
    Format, Notation, Report, blocks, compile_time, detail, ending, failures, findings, ignored,
    lists, table, table_of_targets,
};

pub(super) const NOTATION: Notation = Notation::ReportFossil;

pub fn write(reports: &[Report], out: &mut dyn Write) -> Result<()> {
    let palette = reports
        .first()
        .map(|first| first.options.palette)
        .unwrap_or_default();
    let targets = table_of_targets(reports, palette);
    if reports.iter().any(Report::ends_with_summary) {
        return ending::write(reports, targets, out);
    }
    if let Some(table) = targets {
        writeln!(out, "{table}")?;
    }
    for (index, report) in reports.iter().enumerate() {
        if reports.len() > 1 {
            writeln!(out, "{}", palette.heading(report.heading()))?;
        }
        write_one(report, out)?;
        if report.verdict.is_some() && index + 1 < reports.len() {
            writeln!(out)?;
        }
    }
    // It comes last, so that it stays on the screen.
    if let Some(table) = ShaderTable::of(reports, usize::MAX) {
        writeln!(out)?;
        table.write_text(palette, out)?;
    }
    Ok(())
}

fn write_one(report: &Report, out: &mut dyn Write) -> Result<()> {
    let comparison = &report.comparison;
    let palette = report.options.palette;
    report.write_opening(out)?;
    ignored::write(report, out)?;
    writeln!(out, "{}", blocks::totals(comparison, palette, NOTATION))?;
    writeln!(out, "{}", blocks::affected(comparison, palette))?;
    for block in blocks::further(report, NOTATION) {
        writeln!(out, "{}", block.text)?;
    }
    write_lists_and_tables(report, out)?;
    if report.has_findings_in_text() {
        findings::write(report, out)?;
    }
    if let Some(block) = report.coverage_block() {
        writeln!(out, "{}", block.text)?;
    }
    failures::write(report, out)?;
    report.write_notices(Format::Text, out)?;
    if let Some(verdict) = &report.verdict {
        verdict.write_text(palette, out)?;
    }
    Ok(())
}

pub(super) fn write_lists_and_tables(report: &Report, out: &mut dyn Write) -> Result<()> {
    let options = &report.options;
    if options.detail {
        detail::write(report, out)?;
    }
    lists::write_changes(report, NOTATION, out)?;
    if options.by_stage {
        table::write_stages(report, out)?;
    }
    if !options.hide_table && !options.by_shader {
        table::write_apps(report, out)?;
    }
    lists::write_extremes(report, out)?;
    if let Some(time) = &report.compile_time {
        writeln!(out, "{}", compile_time::text(time))?;
    }
    Ok(())
}
