//! Many comparisons as rows: the commits of a series, a compiler's passes, or the values of a sweep.

use std::collections::{HashMap, HashSet};
use std::io::Write;

use anyhow::Result;
use serde::Serialize;

use super::history::Loss;
use super::{Palette, VerdictText, notices_of_run};
use crate::diff::{Change, Comparison, FailedPipeline, Statistic, Trend, WhichRun};
use crate::model::catalogue::Role;
use crate::model::{Amount, LineCoverage, Notice, Run};

/// The table has columns for these, and for instructions, code size, spills and scratch.
const MAIN_STATISTICS: [&str; 6] = [
    "MaxWaves",
    "VGPRs",
    "Latency",
    "Cycles",
    "GPRs",
    "Number of GPRs",
];

/// Whether a table of many comparisons has a column for it, and a review judges it.
pub fn is_main_statistic(statistic: &Statistic) -> bool {
    !matches!(statistic.role, Role::Other | Role::Occupancy | Role::Cycles)
        || MAIN_STATISTICS.contains(&statistic.name)
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SummaryFormat {
    /// For people
    #[default]
    Text,
    /// For programs; see docs/reference/json.md
    Json,
}

#[derive(Serialize)]
pub struct Summary {
    /// What the rows are, such as `Commit`.
    #[serde(skip)]
    pub subject: &'static str,
    pub gpu: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// What the rows are compared with, where their labels do not tell.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base: Option<String>,
    pub rows: Vec<Row>,
    /// The first run against the last.
    pub overall: Option<Row>,
    /// In a history: what its steps still cost.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub never_won_back: Option<Vec<Loss>>,
    /// What makes the runs less than the corpus.
    pub cuts: Vec<String>,
    pub notices: Vec<Notice>,
    /// Whether long labels are left uncut.
    #[serde(skip)]
    pub has_whole_labels: bool,
}

#[derive(Default, Serialize)]
pub struct Row {
    pub label: String,
    /// For a commit: its full id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// For a commit that has figures: the heading and the block for its message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub block: Option<String>,
    /// In a series: the ids of the commits without a working driver whose changes the figures include.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub also_covers: Vec<String>,
    /// `None` for a commit that has no working driver.
    pub figures: Option<Figures>,
    /// Why there are no figures, such as `does not build`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<&'static str>,
    pub verdict: Option<VerdictText>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line_coverage: Option<LineCoverage>,
}

/// What is kept of a comparison once its runs are gone.
#[derive(Serialize)]
pub struct Figures {
    pub matched: usize,
    pub affected: usize,
    pub code_only: Option<usize>,
    #[serde(skip)]
    pub unaffected_with_other_code: usize,
    pub newly_failing: usize,
    pub fixed: usize,
    pub not_tried: usize,
    /// Shaders that one side lacks.
    pub unmatched: usize,
    /// Those of them that only the head has.
    #[serde(skip)]
    pub added: usize,
    /// The inputs that only the base can read.
    #[serde(skip)]
    pub newly_unreadable: usize,
    /// How the first newly failing pipeline failed.
    pub first_failure: Option<String>,
    statistics: Vec<StatisticSum>,
}

#[derive(Serialize)]
pub(super) struct StatisticSum {
    pub name: String,
    #[serde(flatten)]
    pub change: Change,
    affected_before: Amount,
    affected_after: Amount,
    /// In a sweep: no other row is better in it, and some are worse.
    #[serde(rename = "best", skip_serializing_if = "std::ops::Not::not")]
    pub is_best: bool,
    #[serde(skip)]
    pub worsening: Amount,
    /// Whether the table has a column for it when it moves.
    #[serde(skip)]
    pub is_main: bool,
}

impl Figures {
    pub fn of(comparison: &Comparison) -> Self {
        let is_chosen = !comparison.filter.statistics.is_empty();
        let sums = comparison.totals().map(|(statistic, total)| StatisticSum {
            name: statistic.name.to_owned(),
            change: total.all,
            is_main: is_chosen || is_main_statistic(statistic),
            affected_before: total.affected.before,
            affected_after: total.affected.after,
            is_best: false,
            worsening: if statistic.is_counter() {
                Amount::ZERO
            } else {
                statistic.worsening(total.all)
            },
        });
        let newly_failing = comparison.newly_failing();
        let lost = comparison.only_in(WhichRun::Base).count();
        let gained = comparison.only_in(WhichRun::Head).count();
        Self {
            matched: comparison.matched_count(),
            affected: comparison.affected_count(),
            code_only: comparison
                .sees_code()
                .then(|| comparison.code_only().count()),
            unaffected_with_other_code: comparison.unaffected_with_other_code(),
            newly_failing: newly_failing.len(),
            fixed: comparison.fixed().len(),
            not_tried: comparison.failures_with(Trend::NotTried).len(),
            unmatched: lost + gained,
            added: gained,
            newly_unreadable: comparison.newly_unreadable().count(),
            first_failure: newly_failing
                .first()
                .map(|failed| describe_failure(comparison, failed)),
            statistics: sums.collect(),
        }
    }

    /// Replaces the sums by those of `part`, a comparison of fewer shaders.
    pub fn summed_over(self, part: &Comparison) -> Self {
        let part = Self::of(part);
        Self {
            matched: part.matched,
            affected: part.affected,
            code_only: part.code_only,
            unaffected_with_other_code: part.unaffected_with_other_code,
            statistics: part.statistics,
            ..self
        }
    }

    pub fn shows_nothing(&self) -> bool {
        let changed = self.affected + self.unaffected_with_other_code;
        changed
            + self.newly_unreadable
            + self.newly_failing
            + self.fixed
            + self.not_tried
            + self.unmatched
            == 0
    }
}

/// Such as `sky/0000000000000006 crashed (SIGSEGV)`.
fn describe_failure(comparison: &Comparison, failed: &FailedPipeline) -> String {
    let key = comparison.pipeline_key(failed.app, failed.id.hash);
    let kind = failed.failure.kind;
    match &failed.failure.signal {
        Some(signal) => format!("{key} {kind} ({signal})"),
        None => format!("{key} {kind}"),
    }
}

impl Row {
    pub fn new(label: &str, comparison: &Comparison) -> Self {
        Self {
            label: label.to_owned(),
            figures: Some(Figures::of(comparison)),
            ..Self::default()
        }
    }

    pub(super) fn sums(&self) -> &[StatisticSum] {
        match &self.figures {
            Some(figures) => &figures.statistics,
            None => &[],
        }
    }
}

impl Summary {
    /// A summary with no rows yet. `first` is the run that the comparisons start from.
    pub fn new(subject: &'static str, first: &Run) -> Self {
        let provenance = first.provenance.clone().unwrap_or_default();
        let gpu = match first.driver() {
            Some(driver) if provenance.gpu.is_empty() => driver.name().to_owned(),
            _ => provenance.gpu,
        };
        let mut summary = Self {
            subject,
            gpu,
            label: provenance.side.label,
            base: None,
            rows: Vec::new(),
            overall: None,
            never_won_back: None,
            cuts: provenance.selection.cuts(),
            notices: Vec::new(),
            has_whole_labels: false,
        };
        summary.add_notices(notices_of_run(first));
        summary
    }

    /// Adds those of `notices` that it does not have yet.
    pub fn add_notices(&mut self, notices: impl IntoIterator<Item = Notice>) {
        // A saved run holds a notice as one sentence, so equal notices may differ in their parts.
        let mut seen: HashSet<String> = self.notices.iter().map(Notice::to_string).collect();
        for notice in notices {
            if seen.insert(notice.to_string()) {
                self.notices.push(notice);
            }
        }
    }

    /// The GPU, the label and the cuts, such as `navi21, gl`.
    pub(super) fn target(&self) -> String {
        let mut parts = vec![self.gpu.as_str()];
        parts.extend(self.label.as_deref());
        parts.extend(self.cuts.iter().map(String::as_str));
        parts.join(", ")
    }

    /// Marks the best row in each statistic, and has the table show every statistic that moves.
    pub fn mark_best(&mut self) {
        // A row that compared no shader has sums of zero, which must not compete.
        for figures in self.figures_mut() {
            if figures.matched == 0 {
                figures.statistics.clear();
            }
        }
        let mut ranges: HashMap<String, (Amount, Amount)> = HashMap::new();
        for sum in self.rows.iter().flat_map(Row::sums) {
            let (least, most) = ranges
                .entry(sum.name.clone())
                .or_insert((sum.worsening, sum.worsening));
            *least = sum.worsening.min(*least);
            *most = sum.worsening.max(*most);
        }
        for figures in self.figures_mut() {
            for sum in &mut figures.statistics {
                let (least, most) = ranges[&sum.name];
                sum.is_best = sum.worsening == least && least < most;
                sum.is_main = true;
            }
        }
    }

    fn figures_mut(&mut self) -> impl Iterator<Item = &mut Figures> {
        self.rows.iter_mut().filter_map(|row| row.figures.as_mut())
    }
}

impl SummaryFormat {
    pub fn write(self, summaries: &[Summary], palette: Palette, out: &mut dyn Write) -> Result<()> {
        match self {
            Self::Json => writeln!(out, "{:#}", json_document(summaries))?,
            Self::Text => {
                for (index, summary) in summaries.iter().enumerate() {
                    if index > 0 {
                        writeln!(out)?;
                    }
                    summary.write_table(palette, out)?;
                }
            }
        }
        Ok(())
    }
}

pub(super) fn json_document(summaries: &[Summary]) -> serde_json::Value {
    serde_json::json!({
        "format": "shaderstat-summary",
        "version": 1,
        "summaries": summaries,
    })
}
