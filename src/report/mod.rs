//! Presents comparisons. Each format is one file with a `write` function, which [`Format::write`]
//! calls.

mod account;
mod bisect;
mod blocks;
mod by_shader;
mod code;
mod commit;
mod commit_block;
mod compile_time;
mod detail;
mod ending;
mod failures;
mod findings;
mod grid;
pub mod history;
mod html;
mod ignored;
mod inputs;
mod json;
mod junit;
mod line_coverage;
mod lists;
mod losses;
mod markdown;
mod notices;
pub mod review;
mod section;
pub mod series;
mod shader_db;
mod single;
mod source;
mod style;
mod summary;
mod summary_table;
mod table;
mod targets;
#[cfg(test)]
mod tests;
mod text;
mod verdict;
mod why;

use std::io::Write;

use anyhow::Result;

pub use bisect::Bisection;
pub use blocks::{affected_block, totals_block};
pub use code::{CodeBody, Instability, ShownCode, ShownPipeline, ShownShader, ShownStatistic};
pub use commit::write_changes;
pub use grid::Grid;
pub use html::{ShaderCode, UnifiedDiff, keys_to_illustrate, packed};
pub use junit::{Suite, write_junit};
pub use line_coverage::write_cobertura;
pub use notices::{ReportNotice, notices_of_row, notices_of_run, write_notices};
pub use shader_db::{ShaderDbOptions, paragraph_name};
pub use source::{SourceLine, SourceListing};
use style::Notation;
pub use style::{Palette, percent};
pub use summary::{Figures, Row, Summary, SummaryFormat, is_main_statistic};
pub use targets::table_of_targets;
use verdict::Contributor;
use verdict::least_judged;
pub use verdict::{VerdictText, ViolationText, least_coverage};
pub use why::{AcoParting, Explanation, Passes, ShownParting};

use crate::diff::{Comparison, CompileTime, WhichRun, check_name};
use crate::model::listing::OpcodeCount;
use crate::model::{LineCoverage, Run, Selection};
use crate::words::{counted, one_line};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    /// What report-fossil.py prints
    #[default]
    Text,
    /// A heading and the affected block, for a commit message
    Commit,
    /// What shader-db's report.py prints
    ShaderDb,
    /// For a merge request
    Markdown,
    /// For programs; see docs/reference/json.md
    Json,
    /// One page with charts, which works offline
    Html,
}

impl Format {
    /// Writes one document that holds all `reports`.
    pub fn write(self, reports: &[Report], out: &mut dyn Write) -> Result<()> {
        match self {
            Self::Text => text::write(reports, out),
            Self::Commit => commit::write(reports, out),
            Self::ShaderDb => shader_db::write(reports, out),
            Self::Markdown => markdown::write(reports, out),
            Self::Json => json::write(reports, out),
            Self::Html => html::write(reports, out),
        }
    }

    /// Describes one run, given as a report of that run against itself.
    pub fn write_single(self, report: &Report, out: &mut dyn Write) -> Result<()> {
        match self {
            Self::Text => single::write(report, out),
            Self::Json => json::write(std::slice::from_ref(report), out),
            _ => anyhow::bail!("this format needs two runs; name AFTER too, or use text or json"),
        }
    }

    /// The parts of `report` that this format has no place for, but that the user must see.
    pub fn left_out(self, report: &Report) -> Result<String> {
        let mut text = match self {
            Self::Commit => commit::left_out_with_counters(report)?,
            Self::ShaderDb => commit::left_out(report)?,
            Self::Text if report.has_second_look() && !report.has_findings_in_text() => {
                text_of(|out| findings::write(report, out))
            }
            _ => String::new(),
        };
        if matches!(self, Self::Text | Self::ShaderDb) && report.is_peers_text() {
            text.extend(report.filter_notice());
        }
        Ok(text)
    }
}

/// The statistics that a list is wanted for: nothing for no list, and an empty list for all.
pub type Wanted = Option<Vec<String>>;

/// The optional parts of a report.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub rel_changes: Wanted,
    pub abs_changes: Wanted,
    pub rel_small_changes: Wanted,
    pub worst: Wanted,
    pub best: Wanted,
    pub affected: bool,
    pub affected_apps: bool,
    pub hide_table: bool,
    pub detail: bool,
    pub by_stage: bool,
    pub by_shader: bool,
    /// Lists every one-sided shader and every failure, not just the first few.
    pub list_unmatched: bool,
    pub palette: Palette,
    /// Whether a person reads it, and no program.
    pub is_for_terminal: bool,
    /// Whether the text may leave report-fossil.py's order, so that a terminal ends with what matters.
    pub may_end_with_summary: bool,
    pub shader_db: ShaderDbOptions,
}

impl Options {
    fn statistic_names(&self) -> impl Iterator<Item = &String> {
        let lists = [
            &self.rel_changes,
            &self.abs_changes,
            &self.rel_small_changes,
            &self.worst,
            &self.best,
        ];
        lists.into_iter().flatten().flatten()
    }
}

pub struct Report<'a> {
    pub comparison: Comparison<'a>,
    pub options: Options,
    /// The target that headings name, such as `navi21`.
    pub gpu: Option<String>,
    pub notices: Vec<ReportNotice>,
    pub verdict: Option<VerdictText>,
    pub compile_time: Option<CompileTime>,
    /// For a partial turn: the comparison of the previous turn's head with this turn's.
    pub since_last_turn: Option<Comparison<'a>>,
    /// The opcodes of the affected shaders, if they were asked for.
    pub opcodes: Option<Vec<OpcodeCount>>,
    /// The file that each side was read from.
    pub files: [Option<String>; 2],
    /// The code of some of the affected shaders, for the HTML page.
    pub code: Vec<ShaderCode>,
    /// The arguments after a key with which `show` prints a shader's code, if they are known.
    pub show_arguments: Option<Vec<String>>,
    /// Whether those arguments name a saved run, which has no code to show.
    pub shows_one_side: bool,
}

impl<'a> Report<'a> {
    /// Fails if `options` name a statistic that nobody knows.
    pub fn new(comparison: Comparison<'a>, options: Options) -> Result<Self> {
        for name in options.statistic_names() {
            check_name(name, [comparison.base, comparison.head])?;
        }
        Ok(Self {
            notices: notices::of_comparison(&comparison, &options),
            gpu: gpu_name(&comparison),
            comparison,
            options,
            verdict: None,
            compile_time: None,
            since_last_turn: None,
            opcodes: None,
            files: [None, None],
            code: Vec::new(),
            show_arguments: None,
            shows_one_side: false,
        })
    }

    /// A report for [`Format::write_single`]. `comparison` is of a run against itself.
    pub fn of_one_run(comparison: Comparison<'a>, options: Options) -> Result<Self> {
        Ok(Self {
            notices: notices::of_single_run(&comparison, &options),
            ..Self::new(comparison, options)?
        })
    }

    /// How much of the corpus the matched shaders stand for, if either run is a sample.
    pub fn sample_percent(&self) -> Option<f64> {
        [self.comparison.base, self.comparison.head]
            .iter()
            .filter_map(|run| run.provenance.as_ref()?.selection.sample_percent)
            .min_by(f64::total_cmp)
            .filter(|&percent| percent < 100.0)
    }

    /// The sentence that says that a run is a sample, or that only some keys were compiled.
    pub fn partial_notice(&self) -> Option<String> {
        if let Some(percent) = self.sample_percent() {
            return Some(format!(
                "This is a {percent}% sample of the pipelines, not the whole corpus."
            ));
        }
        let part = chosen_part(&self.comparison.head.selection())
            .or_else(|| chosen_part(&self.comparison.base.selection()))?;
        Some(format!(
            "This report is partial: {part}, not the whole corpus."
        ))
    }

    /// Such as `282 of 420 shaders affected, 1 pipeline newly failing`.
    fn outcome(&self) -> String {
        let comparison = &self.comparison;
        let shaders = counted(comparison.matched_count(), "shader");
        let mut text = format!("{} of {shaders} affected", comparison.affected_count());
        let mut add = |count: usize, noun: &str, what: &str| {
            if count > 0 {
                text += &format!(", {} {what}", counted(count, noun));
            }
        };
        add(
            comparison.unaffected_with_other_code(),
            "shader",
            "changed in code alone",
        );
        add(
            comparison.newly_failing().len(),
            "pipeline",
            "newly failing",
        );
        add(comparison.fixed().len(), "pipeline", "fixed");
        add(comparison.only_in(WhichRun::Base).count(), "shader", "lost");
        add(
            comparison.only_in(WhichRun::Head).count(),
            "shader",
            "gained",
        );
        add(comparison.noise().count(), "shader", "unstable");
        match self.filter_remarks().join(", ") {
            remarks if remarks.is_empty() => text,
            remarks => format!("{text} ({remarks})"),
        }
    }

    fn filter_notice(&self) -> Option<String> {
        let remarks = self.filter_remarks().join(", ");
        (!remarks.is_empty()).then(|| format!("This report is narrowed: {remarks}."))
    }

    /// The lines that open the formats which have no heading.
    fn write_opening(&self, out: &mut dyn Write) -> std::io::Result<()> {
        let narrowed = self.filter_notice().filter(|_| !self.is_peers_text());
        for notice in self.partial_notice().into_iter().chain(narrowed) {
            writeln!(out, "*** {notice}\n")?;
        }
        Ok(())
    }

    /// Whether the runs are files that the peers read too, so that plain text must be theirs.
    fn is_peers_text(&self) -> bool {
        let is_peers = |side| self.comparison.run(side).origin().lacks_failures();
        WhichRun::BOTH.into_iter().all(is_peers)
    }

    fn ends_with_summary(&self) -> bool {
        self.options.is_for_terminal && self.options.may_end_with_summary
    }

    fn has_second_look(&self) -> bool {
        self.comparison.head.second_look.code.is_some()
    }

    pub fn line_coverage(&self) -> Option<&'a LineCoverage> {
        self.comparison.head.second_look.coverage.as_ref()
    }

    fn coverage_block(&self) -> Option<blocks::TitledText> {
        let text = line_coverage::text(self.line_coverage()?);
        Some(blocks::TitledText::new("Coverage", text))
    }

    fn fails_gate(&self) -> bool {
        self.verdict
            .as_ref()
            .is_some_and(|verdict| !verdict.passed())
    }

    /// A CSV names no GPU, but its columns tell the driver.
    fn gpu_or_driver(&self) -> Option<String> {
        match &self.gpu {
            Some(gpu) => Some(gpu.clone()),
            None => Some(self.comparison.head.driver()?.name().to_owned()),
        }
    }
}

/// What `write` writes, as a string.
fn text_of(write: impl FnOnce(&mut dyn Write) -> std::io::Result<()>) -> String {
    let mut bytes = Vec::new();
    write(&mut bytes).expect("writing to memory cannot fail");
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Such as `navi21`, or `navi21 -> navi31` where the runs are for different GPUs.
fn gpu_name(comparison: &Comparison) -> Option<String> {
    let gpu_of = |run: &Run| Some(run.provenance.as_ref()?.gpu.clone());
    match (gpu_of(comparison.base), gpu_of(comparison.head)) {
        (Some(base), Some(head)) if base != head => Some(format!("{base} -> {head}")),
        (base, head) => head.or(base),
    }
}

/// Such as `only 3 keys`, for a run of chosen keys.
fn chosen_part(selection: &Selection) -> Option<String> {
    let keys = match (&selection.only[..], &selection.again) {
        ([], _) => return None,
        (keys, Some(what)) => format!("only the {} {what} before", counted(keys.len(), "pipeline")),
        ([key], None) => format!("only {}", one_line(key)),
        (keys, None) => format!("only {} keys", keys.len()),
    };
    match selection.shard {
        Some(shard) => Some(format!("{keys}, shard {shard}")),
        None => Some(keys),
    }
}
