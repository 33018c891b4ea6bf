//! The parts of the page that are plain text, as in the text format.

use crate::report::blocks::{self, TitledText};
use crate::report::section::Section;
use crate::report::{Notation, Report, detail, failures, findings, ignored, lists, text_of};

/// What the second look and `--coverage` have found.
pub fn findings(report: &Report) -> Vec<TitledText> {
    let mut blocks = findings::blocks(report);
    blocks.extend(report.coverage_block());
    blocks
}

/// Failed pipelines, damaged files, and shaders that are in no sum.
pub fn failures(report: &Report) -> Vec<TitledText> {
    let sections = failures::sections(report, failures::FAILING_FIRST);
    let mut texts: Vec<TitledText> = sections.iter().map(Section::titled_text).collect();
    texts.extend(ignored::paragraphs(report));
    texts
}

/// The totals over all shaders, and the blocks and lists that options ask for.
pub fn extras(report: &Report) -> Vec<TitledText> {
    // On the page, only the block for the commit message has report-fossil.py's notation.
    let notation = Notation::Exact;
    let mut extras = blocks::further(report, notation);
    if report.comparison.affected_count() > 0 {
        let totals = blocks::totals(&report.comparison, report.options.palette, notation);
        extras.push(TitledText::new("Totals over all shaders", totals));
    }
    if report.options.detail {
        let detail = text_of(|out| detail::write(report, out));
        extras.push(TitledText::new("Helped and hurt", detail));
    }
    let lists = text_of(|out| {
        lists::write_changes(report, notation, out)?;
        lists::write_extremes(report, out)
    });
    extras.push(TitledText::new("Lists", lists));
    extras.retain(|extra| !extra.text.is_empty());
    extras
}
