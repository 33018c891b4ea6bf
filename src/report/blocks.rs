//! report-fossil.py's two blocks of totals, and the blocks that may follow them.

use super::code::write_opcodes;
use super::{Notation, OpcodeCount, Palette, Report, text_of};
use crate::diff::{Change, Comparison, Statistic, Tally, Total};
use crate::model::listing::Counted;
use crate::words::{counted, one_line};

/// Text with the title under which the page shows it.
pub struct TitledText {
    pub title: String,
    pub text: String,
}

impl TitledText {
    pub fn new(title: &str, text: String) -> Self {
        Self {
            title: title.to_owned(),
            text,
        }
    }
}

/// `Totals from N (P% of M) affected shaders:` and its lines, without colour. Every line ends with a
/// newline.
pub fn affected_block(comparison: &Comparison) -> String {
    affected(comparison, Palette::default())
}

/// `Totals:` and its lines, without colour. Every line ends with a newline.
pub fn totals_block(comparison: &Comparison) -> String {
    totals(comparison, Palette::default(), Notation::ReportFossil)
}

pub(super) fn affected(comparison: &Comparison, palette: Palette) -> String {
    let tally = comparison.tally_without_counters();
    let totals = drivers_totals(comparison, &tally);
    let lines = lines(totals, palette, Notation::ReportFossil, |total| {
        total.affected
    });
    format!(
        "Totals from {} ({:.2}% of {}) affected shaders:\n{lines}",
        tally.affected,
        tally.affected_percent(),
        tally.matched,
    )
}

pub(super) fn totals(comparison: &Comparison, palette: Palette, notation: Notation) -> String {
    let totals = drivers_totals(comparison, comparison.tally());
    let lines = lines(totals, palette, notation, |total| total.all);
    format!("Totals:\n{lines}")
}

/// Counters stay out of the blocks, since those end up in commit messages.
fn drivers_totals<'a>(
    comparison: &'a Comparison,
    tally: &'a Tally,
) -> impl Iterator<Item = (&'a Statistic<'a>, &'a Total)> {
    let totals = comparison.statistics().iter().zip(&tally.totals);
    totals.filter(|(statistic, _)| !statistic.is_counter())
}

/// The blocks that follow the affected one, where they apply.
pub(super) fn further(report: &Report, notation: Notation) -> Vec<TitledText> {
    let mut blocks: Vec<TitledText> = code_only(&report.comparison).into_iter().collect();
    let counted = counted_lines(&report.comparison, notation);
    if !counted.is_empty() {
        blocks.push(TitledText::new("Counted lines", counted));
    }
    blocks.extend(asked_for(report, notation));
    blocks
}

/// Those of the further blocks that `--format commit` prints.
pub(super) fn further_in_commit(report: &Report, notation: Notation) -> Vec<TitledText> {
    let code_only = code_only(&report.comparison).into_iter();
    code_only.chain(asked_for(report, notation)).collect()
}

/// The line on the shaders that the totals leave out although their code changed. Beside no
/// affected shader, a count of 0 is news too.
pub(super) fn code_only(comparison: &Comparison) -> Option<TitledText> {
    let count = comparison.unaffected_with_other_code();
    let is_news = count > 0 || (comparison.has_own_hashes() && comparison.affected_count() == 0);
    let line = format!(
        "Code changed with equal statistics: {}\n",
        counted(count, "shader")
    );
    is_news.then(|| TitledText::new("Changed code", line))
}

/// The blocks of `--again` and `--opcodes`.
fn asked_for(report: &Report, notation: Notation) -> Vec<TitledText> {
    let mut blocks = Vec::new();
    if let Some(comparison) = &report.since_last_turn {
        let text = since_last_turn(comparison, report.options.palette, notation);
        blocks.push(TitledText::new("Since the turn before", text));
    }
    if let Some(counts) = &report.opcodes {
        blocks.push(TitledText::new("Opcodes", opcodes(counts)));
    }
    blocks
}

/// `comparison` is of the heads of two turns.
fn since_last_turn(comparison: &Comparison, palette: Palette, notation: Notation) -> String {
    let mut text = format!(
        "Since the turn before, {} of {} changed",
        comparison.changed().count(),
        counted(comparison.matched_count(), "shader"),
    );
    let newly_failing = comparison.newly_failing().len();
    if newly_failing > 0 {
        text += &format!(", {} newly failing", counted(newly_failing, "pipeline"));
    }
    let fixed = comparison.fixed().len();
    if fixed > 0 {
        text += &format!(", {} fixed", counted(fixed, "pipeline"));
    }
    let lines = lines(comparison.totals(), palette, notation, |total| {
        total.affected
    });
    let end = if lines.is_empty() { '.' } else { ':' };
    format!("{text}{end}\n{lines}")
}

/// The sum of each counter that changed, and where each one hit.
pub(super) fn counted_lines(comparison: &Comparison, notation: Notation) -> String {
    let counters = comparison
        .totals()
        .filter(|(statistic, _)| statistic.is_counter());
    let mut text = lines(counters, Palette::default(), notation, |total| total.all);
    for hits in comparison.hits() {
        let unit = match hits.of {
            Counted::Code => "shader",
            Counted::Output => "pipeline",
        };
        text += &format!(
            "{}: {} hit, {} hit but did not change\n",
            one_line(&hits.name),
            counted(hits.hit, unit),
            hits.unchanged
        );
    }
    text
}

fn opcodes(opcodes: &[OpcodeCount]) -> String {
    let table = text_of(|out| write_opcodes(opcodes, out));
    format!("Opcodes in the affected shaders:\n{table}")
}

/// One line for each statistic in which the sums that `sums` picks differ.
fn lines<'a>(
    totals: impl Iterator<Item = (&'a Statistic<'a>, &'a Total)>,
    palette: Palette,
    notation: Notation,
    sums: fn(&Total) -> Change,
) -> String {
    let mut text = String::new();
    for (statistic, total) in totals {
        let Change { before, after } = sums(total);
        if before == after {
            continue;
        }
        let percent_to = |after| {
            let change = Change { before, after };
            palette.change(statistic, change, notation.percent(change))
        };
        let name = statistic.name;
        text += &format!("{name}: {before} -> {after} ({})", percent_to(after));
        if total.helped.shaders > 0 && total.hurt.shaders > 0 {
            let helped = percent_to(before + total.helped.delta);
            let hurt = percent_to(before + total.hurt.delta);
            text += &format!("; split: {helped}, {hurt}");
        }
        text.push('\n');
    }
    text
}
