//! report-fossil.py's optional lists of shaders and apps.

use std::cmp::Ordering;
use std::io::{Result, Write};

use super::{Notation, Report, Wanted};
use crate::diff::{Change, Comparison, Pair, Statistic, WhichRun};
use crate::model::catalogue::{self, Glossary, Role};
use crate::model::{Amount, Column, Run};

const MAX_ROWS: usize = 40;
/// Stands in for a divisor of zero, as in the script.
const NEARLY_ZERO: f64 = 0.0001;

/// What ranks the changes in a list.
#[derive(Clone, Copy)]
enum Ranking {
    Relative,
    Absolute,
    /// The relative change for each byte of code, which puts small shaders first.
    SmallRelative,
}

impl Ranking {
    fn title(self) -> &'static str {
        match self {
            Self::Relative => "RELATIVE",
            Self::Absolute => "ABSOLUTE",
            Self::SmallRelative => "SMALL RELATIVE",
        }
    }

    fn weight(self, pair: &Pair, change: Change, sizes: &CodeSizes) -> f64 {
        match self {
            Self::Relative => relative_size(change),
            Self::Absolute => change.delta().abs().to_f64(),
            Self::SmallRelative => relative_size(change) / sizes.larger_of(pair).unwrap_or(1.0),
        }
    }
}

/// The script divides by the head's value, so a halving outranks a doubling.
fn relative_size(change: Change) -> f64 {
    (change.before.to_f64() / change.after.to_f64().max(NEARLY_ZERO) - 1.0).abs()
}

/// Each run's column of code sizes, even where `--stats` leaves it out.
struct CodeSizes<'a> {
    base: Option<&'a Column>,
    head: Option<&'a Column>,
}

impl<'a> CodeSizes<'a> {
    fn new(comparison: &Comparison<'a>) -> Self {
        let find = |run: &'a Run| {
            run.columns()
                .into_iter()
                .find(|column| catalogue::describe(column.name()).role == Role::CodeSize)
        };
        Self {
            base: find(comparison.base),
            head: find(comparison.head),
        }
    }

    fn larger_of(&self, pair: &Pair) -> Option<f64> {
        let base = self.base.and_then(|column| column.amount(pair.base));
        let head = self.head.and_then(|column| column.amount(pair.head));
        base.max(head)
            .map(Amount::to_f64)
            .filter(|&size| size > 0.0)
    }
}

/// A shader's key, and the figures that follow it on its line.
struct ListRow {
    key: String,
    figures: String,
}

/// Writes the lists that compare the runs.
pub fn write_changes(report: &Report, notation: Notation, out: &mut dyn Write) -> Result<()> {
    let comparison = &report.comparison;
    let options = &report.options;
    let sizes = CodeSizes::new(comparison);
    for (ranking, wanted) in [
        (Ranking::Relative, &options.rel_changes),
        (Ranking::Absolute, &options.abs_changes),
        (Ranking::SmallRelative, &options.rel_small_changes),
    ] {
        let moved = comparison
            .totals()
            .filter(|(_, total)| total.moved())
            .map(|(statistic, _)| statistic.name);
        for name in chosen(wanted, moved) {
            write_largest_changes(report, name, ranking, &sizes, notation, out)?;
        }
    }
    if options.affected {
        let size = |pair| sizes.larger_of(pair).unwrap_or(f64::INFINITY);
        let sized = comparison.changed().map(|pair| (size(pair), pair));
        // The script's list is one longer than its others.
        let smallest = first(sized, MAX_ROWS + 1, f64::total_cmp);
        let keys = smallest.iter().map(|pair| comparison.key(pair));
        write_list(report, "AFFECTED SHADERS", keys, out)?;
    }
    if options.affected_apps {
        let names = comparison
            .apps()
            .iter()
            .filter(|app| app.tally.totals.iter().any(|total| total.all.differs()))
            .map(|app| app.name.clone());
        write_list(report, "AFFECTED APPLICATIONS", names, out)?;
    }
    Ok(())
}

/// Writes the improvements and the regressions in one statistic. If the runs lack the statistic, both
/// lists are empty.
fn write_largest_changes(
    report: &Report,
    typed_name: &str,
    ranking: Ranking,
    sizes: &CodeSizes,
    notation: Notation,
    out: &mut dyn Write,
) -> Result<()> {
    let comparison = &report.comparison;
    let statistic = comparison
        .statistics()
        .iter()
        .find(|statistic| statistic.is_named(typed_name));
    let name = statistic.map_or(typed_name, |statistic| statistic.name);
    let directions = if statistic.is_some_and(Statistic::is_counter) {
        [("DECREASES", true), ("INCREASES", false)]
    } else {
        [("IMPROVEMENTS", true), ("REGRESSIONS", false)]
    };
    for (direction, is_helped) in directions {
        let mut rows = Vec::new();
        if let Some(statistic) = statistic {
            let weighed = comparison
                .changes_in(statistic)
                .filter(|&(_, change)| statistic.is_helped_by(change) == is_helped)
                .map(|(pair, change)| (ranking.weight(pair, change, sizes), (pair, change)));
            for (pair, change) in first(weighed, MAX_ROWS, |a, b| b.total_cmp(a)) {
                rows.push(ListRow {
                    key: comparison.key(pair),
                    figures: change_figures(report, statistic, change, notation),
                });
            }
        }
        let title = format!("{} {direction} - {name}", ranking.title());
        let width = key_width(&rows).max(title.chars().count()).max(32) + 5;
        let heading = format!("{title:<width$}Before     After      Delta      Percentage");
        write_rows(report, &heading, &rows, width, out)?;
    }
    Ok(())
}

fn change_figures(
    report: &Report,
    statistic: &Statistic,
    change: Change,
    notation: Notation,
) -> String {
    let delta = format!("{:<+11}{:<11}", change.delta(), notation.percent(change));
    let delta = report.options.palette.change(statistic, change, delta);
    format!("{:<11}{:<11}{delta}", change.before, change.after)
}

/// Writes the worst and the best shaders of the base.
pub fn write_extremes(report: &Report, out: &mut dyn Write) -> Result<()> {
    let comparison = &report.comparison;
    let options = &report.options;
    let columns = comparison.base.columns();
    let glossary = Glossary::of_run(comparison.base);
    for (kind, wanted, is_worst) in [
        ("WORST", &options.worst, true),
        ("BEST", &options.best, false),
    ] {
        let all = comparison
            .statistics()
            .iter()
            .map(|statistic| statistic.name);
        for typed_name in chosen(wanted, all) {
            let found = columns
                .iter()
                .map(|column| (column, glossary.describe(column.name())))
                .find(|(_, description)| description.is_named(typed_name));
            let (name, rows) = match found {
                Some((column, description)) => {
                    let is_highest_first = description.more_is_better != is_worst;
                    (
                        description.name,
                        extremes(comparison, column, is_highest_first),
                    )
                }
                None => (typed_name, Vec::new()),
            };
            let heading = format!("{kind} SHADERS - {name}");
            write_rows(report, &heading, &rows, key_width(&rows) + 5, out)?;
        }
    }
    Ok(())
}

fn extremes(comparison: &Comparison, column: &Column, is_highest_first: bool) -> Vec<ListRow> {
    let matched = comparison.matched().map(|pair| (pair.app(), pair.base));
    let shaders = matched.chain(comparison.only_in(WhichRun::Base));
    let ranked = shaders.filter_map(|(app, shader)| {
        let value = column.amount(shader)?;
        let rank = if is_highest_first { -value } else { value };
        // Ties come in the order of Fossilize's rows.
        Some(((rank, app, shader.pipeline()), (app, shader, value)))
    });
    first(ranked, MAX_ROWS, Ord::cmp)
        .into_iter()
        .map(|(app, shader, value)| ListRow {
            key: comparison.key_in(WhichRun::Base, app, shader),
            figures: value.to_string(),
        })
        .collect()
}

/// The names of the statistics that a list is wanted for.
fn chosen<'a>(wanted: &'a Wanted, all: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    match wanted.as_deref() {
        None => Vec::new(),
        Some([]) => all.collect(),
        Some(names) => names.iter().map(String::as_str).collect(),
    }
}

/// The first `count` items in the order of their ranks. Ties keep their order.
fn first<Rank, Item>(
    items: impl Iterator<Item = (Rank, Item)>,
    count: usize,
    order: impl Fn(&Rank, &Rank) -> Ordering,
) -> Vec<Item> {
    let mut ranks: Vec<Rank> = Vec::new();
    let mut kept: Vec<Item> = Vec::new();
    for (rank, item) in items {
        if ranks.len() < count || order(&rank, &ranks[count - 1]).is_lt() {
            let place = ranks.partition_point(|other| order(other, &rank).is_le());
            ranks.insert(place, rank);
            ranks.truncate(count);
            kept.insert(place, item);
            kept.truncate(count);
        }
    }
    kept
}

fn key_width(rows: &[ListRow]) -> usize {
    rows.iter()
        .map(|row| row.key.chars().count())
        .max()
        .unwrap_or(0)
}

fn write_rows(
    report: &Report,
    heading: &str,
    rows: &[ListRow],
    key_width: usize,
    out: &mut dyn Write,
) -> Result<()> {
    let lines = rows
        .iter()
        .map(|ListRow { key, figures }| format!("{key:<key_width$}{figures}"));
    write_list(report, heading, lines, out)
}

fn write_list(
    report: &Report,
    heading: &str,
    lines: impl Iterator<Item = String>,
    out: &mut dyn Write,
) -> Result<()> {
    let heading = report.options.palette.heading(format!(" {heading}"));
    writeln!(out, "{heading}")?;
    for line in lines {
        writeln!(out, " {line}")?;
    }
    writeln!(out)
}
