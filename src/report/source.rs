//! What `show --source` prints: the cost of each source line.

use std::io::{Result, Write};

use anstyle::Style;
use serde::Serialize;

use super::{Grid, Palette};
use crate::words::{counted, labelled, one_line};

/// One shader on one side.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SourceListing {
    #[serde(skip)]
    pub key: String,
    pub label: String,
    pub lines: Vec<SourceLine>,
    /// The count of lines that were cut from the end.
    pub left_out: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SourceLine {
    /// `FILE:LINE`.
    pub place: String,
    pub text: String,
    /// The instructions that it became.
    pub code: Vec<String>,
    /// The most registers that are live at any of them.
    pub vgprs: u32,
    pub sgprs: u32,
    /// Whether no line has more live VGPRs.
    pub is_peak: bool,
}

impl SourceListing {
    pub fn write(&self, palette: Palette, out: &mut dyn Write) -> Result<()> {
        let instructions = self.lines.iter().map(|line| line.code.len()).sum();
        let vgprs = self.lines.iter().map(|line| line.vgprs).max().unwrap_or(0);
        let summary = format!(
            "{}: {} before scheduling, and {} live at the peak",
            self.key,
            counted(instructions, "instruction"),
            counted(vgprs as usize, "VGPR")
        );
        writeln!(
            out,
            "{}",
            palette.heading(one_line(&labelled(&self.label, summary)))
        )?;
        let mut grid = Grid::default();
        grid.text_from = Some(4);
        grid.add_in(
            Style::new(),
            ["Line", "Instrs", "VGPRs", "SGPRs", "", "Source"].map(String::from),
        );
        for line in &self.lines {
            let (mark, style) = if line.is_peak {
                ("peak", palette.for_news(false))
            } else {
                ("", Style::new())
            };
            let figures =
                [line.code.len() as u32, line.vgprs, line.sgprs].map(|figure| figure.to_string());
            let cells = [line.place.clone()].into_iter().chain(figures);
            grid.add_in(style, cells.chain([mark.to_owned(), line.text.clone()]));
        }
        grid.write(out)?;
        writeln!(out)
    }
}
