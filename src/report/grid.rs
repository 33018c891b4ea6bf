//! Tables whose layout is our own. Those that copy report-fossil.py are in `table.rs`.

use std::io::{Result, Write};

use anstyle::Style;
use prettytable::format::{Alignment, FormatBuilder};
use prettytable::{Cell, Row, Table};

use crate::words::one_line;

/// The first column and any that `text_from` names are flush left, and the others flush right.
#[derive(Default)]
pub struct Grid {
    rows: Vec<Vec<(String, Style)>>,
    /// The first column of the text that follows the figures.
    pub text_from: Option<usize>,
    /// The row that a rule sets apart from those before it.
    pub ruled_row: Option<usize>,
}

impl Grid {
    pub fn add(&mut self, cells: impl IntoIterator<Item = (String, Style)>) {
        let plain = cells
            .into_iter()
            .map(|(text, style)| (one_line(&text), style));
        self.rows.push(plain.collect());
    }

    pub fn add_in(&mut self, style: Style, cells: impl IntoIterator<Item = String>) {
        self.add(cells.into_iter().map(|text| (text, style)));
    }

    pub fn write(&self, out: &mut dyn Write) -> Result<()> {
        let cell = |(column, (text, _)): (usize, &(String, Style))| {
            let is_text = column == 0 || self.text_from.is_some_and(|first| column >= first);
            Cell::new_align(
                text,
                if is_text {
                    Alignment::LEFT
                } else {
                    Alignment::RIGHT
                },
            )
        };
        let rows = self
            .rows
            .iter()
            .map(|row| Row::new(row.iter().enumerate().map(cell).collect()));
        let mut table = Table::init(rows.collect());
        table.set_format(FormatBuilder::new().padding(0, 2).build());
        let text = table.to_string();
        let width = text
            .lines()
            .next()
            .unwrap_or_default()
            .trim_end()
            .chars()
            .count();
        // Colours go in afterwards, since prettytable takes part of an escape sequence for text.
        for (index, (mut rest, row)) in text.lines().zip(&self.rows).enumerate() {
            if self.ruled_row == Some(index) {
                writeln!(out, "{}", "-".repeat(width))?;
            }
            for (text, style) in row.iter().filter(|(text, _)| !text.is_empty()) {
                let (gap, after) = rest.split_once(text).unwrap_or_default();
                write!(out, "{gap}{style}{text}{style:#}")?;
                rest = after;
            }
            writeln!(out)?;
        }
        Ok(())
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
