//! Tables whose layout is our own. Those that copy report-fossil.py are in `table.rs`.

use std::io::{Result, Write};

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use crate::words::one_line;

const COLUMN_GAP: usize = 2;

/// The first columns and those from `text_from` on are flush left, and the others flush right.
#[derive(Default)]
pub struct Grid {
    rows: Vec<Vec<GridCell>>,
    /// How many columns of names come before the figures. There is always one.
    pub name_columns: usize,
    /// The first column of the text that follows the figures.
    pub text_from: Option<usize>,
    /// The row that a rule sets apart from those before it.
    pub ruled_row: Option<usize>,
}

struct GridCell {
    text: String,
    style: Style,
}

impl Grid {
    pub fn add(&mut self, cells: impl IntoIterator<Item = (String, Style)>) {
        let cells = cells.into_iter().map(|(text, style)| GridCell {
            text: one_line(&text),
            style,
        });
        self.rows.push(cells.collect());
    }

    /// Adds a row whose cells all have one style.
    pub fn add_in(&mut self, style: Style, cells: impl IntoIterator<Item = String>) {
        self.add(cells.into_iter().map(|text| (text, style)));
    }

    pub fn write(&self, out: &mut dyn Write) -> Result<()> {
        let widths = self.column_widths();
        let mut heading_width = 0;
        for (index, row) in self.rows.iter().enumerate() {
            if self.ruled_row == Some(index) {
                writeln!(out, "{}", "-".repeat(heading_width))?;
            }
            let width = self.write_row(row, &widths, out)?;
            if index == 0 {
                heading_width = width;
            }
        }
        Ok(())
    }

    /// Widths are counted in a terminal's cells, of which a wide character takes two.
    fn column_widths(&self) -> Vec<usize> {
        let count = self.rows.iter().map(Vec::len).max().unwrap_or(0);
        let mut widths = vec![0; count];
        for row in &self.rows {
            for (width, cell) in widths.iter_mut().zip(row) {
                *width = cell.text.width().max(*width);
            }
        }
        widths
    }

    /// Writes no spaces after the last text, and returns the width of the line.
    fn write_row(&self, row: &[GridCell], widths: &[usize], out: &mut dyn Write) -> Result<usize> {
        let mut written = 0;
        let mut column_start = 0;
        for (column, GridCell { text, style }) in row.iter().enumerate() {
            let is_flush_left = column < self.name_columns.max(1)
                || self.text_from.is_some_and(|first| column >= first);
            let start = if is_flush_left {
                column_start
            } else {
                column_start + widths[column] - text.width()
            };
            if !text.is_empty() {
                write!(out, "{}{style}{text}{style:#}", " ".repeat(start - written))?;
                written = start + text.width();
            }
            column_start += widths[column] + COLUMN_GAP;
        }
        writeln!(out)?;
        Ok(written)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_line_up_whatever_the_colours_and_the_width_of_the_letters() {
        let mut grid = Grid {
            text_from: Some(2),
            ruled_row: Some(2),
            ..Grid::default()
        };
        grid.add_in(Style::new(), ["Name", "Count"].map(String::from));
        grid.add_in(Style::new().bold(), ["日本語", "1", "a"].map(String::from));
        grid.add_in(Style::new(), ["x\ny", "", "remark"].map(String::from));
        let mut text = Vec::new();
        grid.write(&mut text).unwrap();
        let text = String::from_utf8(text).unwrap();
        assert!(text.contains("\u{1b}[1m1\u{1b}[0m"));
        assert_eq!(
            anstream::adapter::strip_str(&text).to_string(),
            "Name    Count\n日本語      1  a\n-------------\nx y            remark\n"
        );
    }
}
