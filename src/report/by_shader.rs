//! One table across vendors: each changed shader on each GPU, with its main figures on both sides.

use std::io::{Result, Write};

use anstyle::Style;

use super::markdown::{code, escaped};
use super::{Grid, Palette, Report};
use crate::diff::{Comparison, ShaderRow, changed_pipelines};
use crate::model::Amount;
use crate::model::catalogue::Figure;
use crate::words::counted;

/// This many rows fit in a comment on a merge request, beside the rest of the report.
pub(super) const MAX_ROWS_IN_COMMENT: usize = 200;
pub(super) const NOTHING_CHANGED: &str = "No shader changed on any GPU.";
/// The shader, its GPU and its stage come before the figures.
pub(super) const NAME_COLUMNS: usize = 3;

pub(super) struct ShaderTable {
    pub titles: Vec<&'static str>,
    pub rows: Vec<Vec<TableCell>>,
    pub left_out: usize,
    /// For each GPU, the driver's statistics that the columns show.
    pub legend: Vec<String>,
}

pub(super) struct TableCell {
    pub text: String,
    pub is_better: Option<bool>,
}

impl TableCell {
    fn plain(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            is_better: None,
        }
    }

    fn of(figure: Figure, values: [Option<Amount>; 2]) -> Self {
        let shown = |value: Option<Amount>| value.map_or("-".to_owned(), |value| value.to_string());
        let [base, head] = values;
        if base == head {
            return Self::plain(shown(head));
        }
        Self {
            text: format!("{} -> {}", shown(base), shown(head)),
            is_better: base
                .zip(head)
                .map(|(base, head)| (head > base) == (figure == Figure::Occupancy)),
        }
    }

    /// The page's class for it.
    pub fn tone(&self) -> &'static str {
        match self.is_better {
            Some(true) => "better",
            Some(false) => "worse",
            None => "",
        }
    }
}

fn remark(row: &ShaderRow) -> String {
    let has = |side: usize| row.figures.iter().any(|values| values[side].is_some());
    match row.failures {
        [Some(base), Some(head)] if base == head => format!("{head} on both sides"),
        [_, Some(head)] => format!("{head} in the head"),
        [Some(base), None] => format!("{base} in the base"),
        _ if !has(0) && has(1) => "new".to_owned(),
        _ if has(0) && !has(1) => "gone".to_owned(),
        _ if !row.has_changed => "same".to_owned(),
        _ if row.figures.iter().all(|[base, head]| base == head) => "other code".to_owned(),
        _ => String::new(),
    }
}

fn legend(gpu: &str, comparison: &Comparison) -> Option<String> {
    let mut parts = Vec::new();
    for figure in Figure::ALL {
        let names: Vec<_> = comparison
            .statistics_of(figure)
            .iter()
            .map(|statistic| statistic.name)
            .collect();
        if !names.is_empty() && names != [figure.name()] {
            parts.push(format!("{} = {}", figure.name(), names.join(" + ")));
        }
    }
    (!parts.is_empty()).then(|| format!("{gpu}: {}", parts.join(", ")))
}

impl ShaderTable {
    /// Gives `None` unless the table was asked for.
    pub fn of(reports: &[Report], max_rows: usize) -> Option<Self> {
        if !reports.first()?.options.by_shader {
            return None;
        }
        let comparisons: Vec<_> = reports.iter().map(|report| &report.comparison).collect();
        let gpus: Vec<_> = reports
            .iter()
            .map(|report| report.gpu_or_driver().unwrap_or_default())
            .collect();
        let mut rows = Vec::new();
        for pipeline in changed_pipelines(&comparisons) {
            for row in &pipeline.rows {
                let names = [&pipeline.name, &gpus[row.target], &row.stage];
                let mut cells = Vec::from(names.map(TableCell::plain));
                let figures = Figure::ALL.into_iter().zip(row.figures);
                cells.extend(figures.map(|(figure, values)| TableCell::of(figure, values)));
                cells.push(TableCell::plain(remark(row)));
                rows.push(cells);
            }
        }
        let left_out = rows.len().saturating_sub(max_rows);
        rows.truncate(max_rows);
        Some(Self {
            titles: [
                &["Shader", "GPU", "Stage"][..],
                &Figure::ALL.map(Figure::name),
                &[""],
            ]
            .concat(),
            rows,
            left_out,
            legend: gpus
                .iter()
                .zip(comparisons)
                .filter_map(|(gpu, comparison)| legend(gpu, comparison))
                .collect(),
        })
    }

    pub fn write_text(&self, palette: Palette, out: &mut dyn Write) -> Result<()> {
        if self.rows.is_empty() {
            return writeln!(out, "{NOTHING_CHANGED}\n");
        }
        let mut grid = Grid::default();
        grid.name_columns = NAME_COLUMNS;
        grid.text_from = Some(self.titles.len() - 1);
        grid.add_in(
            palette.for_heading(),
            self.titles.iter().map(ToString::to_string),
        );
        for row in &self.rows {
            let style = |cell: &TableCell| {
                cell.is_better
                    .map_or(Style::new(), |is_better| palette.for_news(is_better))
            };
            grid.add(row.iter().map(|cell| (cell.text.clone(), style(cell))));
        }
        grid.write(out)?;
        writeln!(out, "\n{}\n", self.legend.join("\n"))
    }

    pub fn write_markdown(&self, out: &mut dyn Write) -> Result<()> {
        if self.rows.is_empty() {
            return writeln!(out, "{NOTHING_CHANGED}\n");
        }
        writeln!(out, "| {} |", self.titles.join(" | "))?;
        writeln!(
            out,
            "|{}{}:--|",
            ":--|".repeat(NAME_COLUMNS),
            "--:|".repeat(Figure::ALL.len())
        )?;
        for row in &self.rows {
            // In a table, even a code span ends at a bar.
            write!(out, "| {} |", code(&row[0].text).replace('|', "\\|"))?;
            for cell in &row[1..] {
                let mark = if cell.is_better == Some(false) {
                    "**"
                } else {
                    ""
                };
                write!(out, " {mark}{}{mark} |", escaped(&cell.text))?;
            }
            writeln!(out)?;
        }
        if self.left_out > 0 {
            writeln!(
                out,
                "\nNot shown: {}, which the text format lists.",
                counted(self.left_out, "more row")
            )?;
        }
        writeln!(
            out,
            "\nWhat got worse is bold. {}\n",
            escaped(&self.legend.join(". "))
        )
    }
}
