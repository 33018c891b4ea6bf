//! The tables of percentages by app and by stage, in report-fossil.py's layout.

use std::io::{Result, Write};

use super::{Report, percent};
use crate::diff::{Change, Comparison, Statistic, Tally, Total};

const APPS_TITLE: &str = "PERCENTAGE DELTAS";
const MIN_CELL_WIDTH: usize = 9;
/// The heading repeats after at least this many rows.
const MIN_ROWS_PER_HEADING: usize = 20;

/// An app or a stage.
#[derive(Clone, Copy)]
pub struct TallyRow<'a> {
    pub name: &'a str,
    pub tally: &'a Tally,
}

/// A statistic that a table has a column for.
#[derive(Clone, Copy)]
pub struct TallyColumn<'a> {
    pub statistic: &'a Statistic<'a>,
    /// Its place among the totals of a tally.
    index: usize,
}

impl TallyColumn<'_> {
    pub fn total_in(self, tally: &Tally) -> &Total {
        &tally.totals[self.index]
    }

    fn centred(self, text: &str) -> String {
        let width = self.statistic.name.chars().count().max(MIN_CELL_WIDTH) + 1;
        format!("{text:^width$}")
    }
}

/// The apps that have a matched shader.
pub fn app_rows<'a>(comparison: &'a Comparison) -> Vec<TallyRow<'a>> {
    comparison
        .apps()
        .iter()
        .filter(|app| app.tally.matched > 0)
        .map(|app| TallyRow {
            name: &app.name,
            tally: &app.tally,
        })
        .collect()
}

pub fn stage_rows<'a>(stages: &'a [(&str, Tally)]) -> Vec<TallyRow<'a>> {
    stages
        .iter()
        .map(|(name, tally)| TallyRow { name, tally })
        .collect()
}

/// The statistics whose overall totals pass `is_shown`.
pub fn columns<'a>(
    comparison: &'a Comparison,
    is_shown: fn(&Total) -> bool,
) -> Vec<TallyColumn<'a>> {
    let mut columns = Vec::new();
    for (index, (statistic, total)) in comparison.totals().enumerate() {
        if is_shown(total) {
            columns.push(TallyColumn { statistic, index });
        }
    }
    columns
}

pub fn write_apps(report: &Report, out: &mut dyn Write) -> Result<()> {
    let mut rows = app_rows(&report.comparison);
    if report.ends_with_summary() {
        rows.retain(|row| row.tally.affected > 0);
        if rows.is_empty() {
            return Ok(());
        }
    }
    write(report, APPS_TITLE, &rows, out)
}

pub fn write_stages(report: &Report, out: &mut dyn Write) -> Result<()> {
    let stages = report.comparison.stages();
    write(report, "DELTAS BY STAGE", &stage_rows(&stages), out)
}

fn write(report: &Report, title: &str, rows: &[TallyRow], out: &mut dyn Write) -> Result<()> {
    let comparison = &report.comparison;
    let palette = report.options.palette;
    let columns = columns(comparison, |total| total.all.differs());
    // The script counts characters, however wide they are.
    let name_lengths = rows.iter().map(|row| row.name.chars().count());
    let name_width = name_lengths.fold(APPS_TITLE.len(), usize::max) + 1;
    let line = |name: &str, count: usize, tally: &Tally, sums: fn(&Total) -> Change| {
        let mut line = format!(" {name:<name_width$}{count:<8}");
        for column in &columns {
            let change = sums(column.total_in(tally));
            line += &palette.change(column.statistic, change, column.centred(&percent(change)));
        }
        line
    };

    let mut heading = format!(" {title:<name_width$}{:<8}", "Shaders");
    for column in &columns {
        heading += &column.centred(column.statistic.name);
    }
    if rows.is_empty() {
        writeln!(out, "{}", palette.heading(format!(" {heading}")))?;
    }
    let pages = (rows.len() / MIN_ROWS_PER_HEADING).max(1);
    let rows_per_page = rows.len().div_ceil(pages).max(1);
    for page in rows.chunks(rows_per_page) {
        writeln!(out, "{}", palette.heading(&heading))?;
        for TallyRow { name, tally } in page {
            writeln!(
                out,
                "{}",
                line(name, tally.matched, tally, |total| total.all)
            )?;
        }
    }
    let all = comparison.tally();
    let rule = "-".repeat(heading.chars().count());
    let affected = line("All affected", all.affected, all, |total| total.affected);
    let total = line("Total", all.matched, all, |total| total.all);
    writeln!(out, " {rule}\n{affected}\n {rule}\n{total}\n")
}
