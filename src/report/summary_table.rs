//! A summary as a table of text.

use std::io::{Result, Write};

use anstyle::Style;

use super::notices::write_notice_lines;
use super::series::covered_too;
use super::summary::StatisticSum;
use super::{Grid, Palette, Row, Summary, percent};
use crate::model::Amount;
use crate::words::{one_line, shortened};

const MAX_LABEL_LENGTH: usize = 60;

impl Summary {
    pub fn write_table(&self, palette: Palette, out: &mut dyn Write) -> Result<()> {
        if let Some(base) = &self.base {
            writeln!(out, "Base: {}", one_line(base))?;
        }
        let columns = self.columns();
        let mut titles = vec![
            format!("{} ({})", self.subject, self.target()),
            "Affected".to_owned(),
        ];
        titles.extend(columns.iter().map(ToString::to_string));

        let mut grid = Grid::default();
        grid.text_from = Some(titles.len());
        grid.ruled_row = Some(self.rows.len() + 1);
        grid.add_in(palette.for_heading(), titles);
        for row in self.all_rows() {
            grid.add(self.cells(row, &columns, palette));
        }
        grid.write(out)?;

        if self.all_sums().any(|sum| sum.is_best) {
            writeln!(out, "* marks the best row for each statistic.")?;
        }
        if !self.notices.is_empty() {
            writeln!(out)?;
            write_notice_lines(&self.notices, out)?;
        }
        Ok(())
    }

    fn all_rows(&self) -> impl Iterator<Item = &Row> {
        self.rows.iter().chain(&self.overall)
    }

    fn all_sums(&self) -> impl Iterator<Item = &StatisticSum> {
        self.all_rows().flat_map(Row::sums)
    }

    /// The names of the main statistics that move in some row.
    fn columns(&self) -> Vec<&str> {
        let mut names: Vec<&str> = Vec::new();
        for sum in self.all_sums() {
            if !names.contains(&sum.name.as_str()) {
                names.push(&sum.name);
            }
        }
        names.retain(|name| {
            self.all_sums()
                .any(|sum| sum.name == *name && sum.is_main && sum.change.differs())
        });
        names
    }

    fn cells(&self, row: &Row, columns: &[&str], palette: Palette) -> Vec<(String, Style)> {
        let label = if self.has_whole_labels {
            row.label.clone()
        } else {
            shortened(&row.label, MAX_LABEL_LENGTH)
        };
        let affected = match &row.figures {
            Some(figures) => figures.affected.to_string(),
            None => "-".to_owned(),
        };
        let mut cells = vec![plain(label), plain(affected)];
        for name in columns {
            cells.push(match row.sums().iter().find(|sum| sum.name == *name) {
                Some(sum) => sum_cell(sum, palette),
                None => plain("-".to_owned()),
            });
        }
        cells.push(plain(row.remarks()));
        cells
    }
}

fn plain(text: String) -> (String, Style) {
    (text, Style::new())
}

fn sum_cell(sum: &StatisticSum, palette: Palette) -> (String, Style) {
    let mark = if sum.is_best { "*" } else { "" };
    let text = format!("{mark}{}", percent(sum.change));
    if sum.worsening == Amount::ZERO {
        plain(text)
    } else {
        (text, palette.for_news(sum.worsening < Amount::ZERO))
    }
}

impl Row {
    /// What its figures do not show.
    pub(super) fn remarks(&self) -> String {
        let Some(figures) = &self.figures else {
            return self.problem.unwrap_or_default().to_owned();
        };
        let mut remarks = Vec::new();
        if !self.also_covers.is_empty() {
            remarks.push(covered_too(&self.also_covers));
        }
        if let Some(verdict) = &self.verdict
            && !verdict.passed()
        {
            remarks.push("fails the gate".to_owned());
        }
        if let Some(first) = &figures.first_failure {
            remarks.push(match figures.newly_failing {
                1 => format!("newly failing: {first}"),
                count => format!("{count} newly failing, first {first}"),
            });
        }
        if figures.unaffected_with_other_code > 0 {
            remarks.push(format!(
                "{} changed in code alone",
                figures.unaffected_with_other_code
            ));
        }
        if let Some(coverage) = &self.line_coverage {
            remarks.push(format!("ran {}", super::line_coverage::share(coverage)));
        }
        if figures.fixed > 0 {
            remarks.push(format!("{} fixed", figures.fixed));
        }
        if figures.not_tried > 0 {
            remarks.push(format!("{} not tried", figures.not_tried));
        }
        if figures.newly_unreadable > 0 {
            remarks.push(format!("{} newly unreadable", figures.newly_unreadable));
        }
        let explained =
            figures.newly_failing + figures.newly_unreadable + figures.fixed + figures.not_tried;
        for (count, fate) in [
            (figures.added, "new"),
            (figures.unmatched - figures.added, "gone"),
        ] {
            if count > 0 && explained == 0 {
                remarks.push(format!("{count} {fate}"));
            }
        }
        remarks.join("; ")
    }
}
