//! report-fossil.py's text, followed by the failures, the notices and the verdict where there are any.

use std::io::Write;

use anyhow::Result;

use super::by_shader::ShaderTable;
use super::{
    Format, Notation, Report, blocks, compile_time, detail, failures, findings, ignored, lists,
    table, table_of_targets,
};

pub fn write(reports: &[Report], out: &mut dyn Write) -> Result<()> {
    if let Some(first) = reports.first()
        && let Some(table) = table_of_targets(reports, first.options.palette)
    {
        writeln!(out, "{table}")?;
    }
    for (index, report) in reports.iter().enumerate() {
        let palette = report.options.palette;
        if reports.len() > 1 {
            writeln!(out, "{}", palette.heading(report.heading()))?;
        }
        write_figures(report, out)?;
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
            if index + 1 < reports.len() {
                writeln!(out)?;
            }
        }
    }
    // It comes last, so that it stays on the screen.
    if let Some(table) = ShaderTable::of(reports, usize::MAX) {
        writeln!(out)?;
        table.write_text(reports[0].options.palette, out)?;
    }
    Ok(())
}

fn write_figures(report: &Report, out: &mut dyn Write) -> Result<()> {
    let comparison = &report.comparison;
    let options = &report.options;
    let notation = Notation::ReportFossil;
    if let Some(notice) = report.partial_notice() {
        writeln!(out, "*** {notice}\n")?;
    }
    ignored::write(report, out)?;
    writeln!(
        out,
        "{}",
        blocks::totals(comparison, options.palette, notation)
    )?;
    writeln!(out, "{}", blocks::affected(comparison, options.palette))?;
    for block in blocks::further(report, notation) {
        writeln!(out, "{}", block.text)?;
    }
    if options.detail {
        detail::write(report, out)?;
    }
    lists::write_changes(report, notation, out)?;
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
