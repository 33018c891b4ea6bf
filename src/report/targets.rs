//! One table over the GPUs of a comparison, ahead of their own reports.

use anstyle::Style;

use super::{Grid, Notation, Palette, Report, Row, text_of};
use crate::model::Amount;
use crate::model::catalogue::Role;

/// Drivers share few names of statistics, so each column stands for a kind.
const COLUMNS: [(&str, Role); 5] = [
    ("Instrs", Role::Instructions),
    ("CodeSize", Role::CodeSize),
    ("Cycles", Role::Cycles),
    ("Occupancy", Role::Occupancy),
    ("Spills", Role::Spills),
];

/// Returns `None` for a single report.
pub fn table_of_targets(reports: &[Report], palette: Palette) -> Option<String> {
    if reports.len() < 2 {
        return None;
    }
    let mut titles = vec!["Target", "Shaders", "Affected"];
    titles.extend(COLUMNS.map(|(title, _)| title));
    let mut grid = Grid::default();
    grid.text_from = Some(titles.len());
    grid.add_in(palette.for_heading(), titles.into_iter().map(String::from));
    for report in reports {
        grid.add(cells(report, palette));
    }
    Some(text_of(|out| grid.write(out)))
}

fn cells(report: &Report, palette: Palette) -> Vec<(String, Style)> {
    let plain = |text: String| (text, Style::new());
    let comparison = &report.comparison;
    let mut cells = vec![
        plain(report.heading().trim_end_matches(':').to_owned()),
        plain(comparison.matched_count().to_string()),
        plain(comparison.affected_count().to_string()),
    ];
    for (_, role) in COLUMNS {
        let mut totals = comparison
            .totals()
            .filter(|(statistic, _)| statistic.role == role);
        let Some((statistic, first)) = totals.next() else {
            cells.push(plain("-".to_owned()));
            continue;
        };
        let mut change = first.all;
        // Spills of different registers add up, and a driver's several estimates of time do not.
        if role == Role::Spills {
            for (_, total) in totals {
                change += total.all;
            }
        }
        let worsening = statistic.worsening(change);
        let style = if worsening == Amount::ZERO {
            Style::new()
        } else {
            palette.for_news(worsening < Amount::ZERO)
        };
        cells.push((Notation::Exact.percent(change), style));
    }
    let row = Row {
        verdict: report.verdict.clone(),
        ..Row::new("", comparison)
    };
    cells.push(plain(row.remarks()));
    cells
}
