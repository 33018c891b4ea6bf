//! One page that works offline. Only the table of shaders and the code diffs need its script.

mod charts;
mod code;
mod compared;
mod featured;
mod heat_map;
mod history;
mod rows;
mod texts;

use std::io::Write;

use anyhow::Result;
use askama::Template;
use base64::{Engine, engine::general_purpose::STANDARD as BASE64};
use indexmap::IndexSet;
use sha2::{Digest, Sha256};

pub use code::{ShaderCode, UnifiedDiff};
pub use featured::keys_to_illustrate;
pub(super) use featured::{FeaturedGroup, groups as featured_groups, worst_shaders};
pub use history::write_history;
pub use rows::packed;

use super::blocks::TitledText;
use super::by_shader::{NAME_COLUMNS, NOTHING_CHANGED, ShaderTable};
use super::{Notation, Palette, Report, VerdictText, least_coverage};
use crate::diff::{Change, Statistic};
use crate::words::counted;

/// A browser lays out this many rows at once without a pause.
const MAX_ROWS_BY_SHADER: usize = 3000;
const STYLE: &str = include_str!("page/style.css");
const SCRIPT: &str = concat!(
    include_str!("page/common.js"),
    include_str!("page/address.js"),
    include_str!("page/dialog.js"),
    include_str!("page/table.js"),
    include_str!("page/heat_map.js"),
    include_str!("page/main.js"),
);

#[derive(Template)]
#[template(path = "page.html", config = "src/report/html/page/askama.toml")]
struct ReportPage<'a> {
    headline: String,
    /// Whether the gate passed on every GPU, if there is a gate.
    passed: Option<bool>,
    by_shader: Option<ShaderTable>,
    panels: Vec<GpuPanel<'a>>,
}

/// All that the page says of one GPU.
struct GpuPanel<'a> {
    report: &'a Report<'a>,
    name: String,
    outcome: String,
    commit_block: String,
    compared: Vec<compared::Fact>,
    cards: Vec<charts::Card<'a>>,
    unmoved: Vec<&'a str>,
    featured: Vec<FeaturedGroup>,
    heat_maps: Vec<heat_map::HeatMap<'a>>,
    findings: Vec<TitledText>,
    failures: Vec<TitledText>,
    extras: Vec<TitledText>,
    rows: rows::PackedRows,
    /// Those keys in the verdict that are of changed shaders, and so can be opened.
    blamed_shaders: IndexSet<String>,
}

pub fn write(reports: &[Report], out: &mut dyn Write) -> Result<()> {
    let budget = rows::PAGE_BUDGET / reports.len().max(1);
    let has_gate = reports.iter().any(|report| report.verdict.is_some());
    let page = ReportPage {
        headline: headline(reports),
        passed: has_gate.then(|| !reports.iter().any(Report::fails_gate)),
        by_shader: ShaderTable::of(reports, MAX_ROWS_BY_SHADER),
        panels: reports
            .iter()
            .map(|report| GpuPanel::new(report, budget))
            .collect::<Result<_>>()?,
    };
    Ok(page.write_into(out)?)
}

/// Lets a page's policy allow this script and no other.
fn hash_of(script: &str) -> String {
    BASE64.encode(Sha256::digest(script))
}

fn headline(reports: &[Report]) -> String {
    if let [only] = reports {
        return match &only.verdict {
            Some(verdict) => verdict.headline(),
            None => only.outcome(),
        };
    }
    let gpus = counted(reports.len(), "GPU");
    let verdicts: Vec<&VerdictText> = reports
        .iter()
        .filter_map(|report| report.verdict.as_ref())
        .collect();
    let failed = verdicts.iter().filter(|verdict| !verdict.passed()).count();
    if failed > 0 {
        format!("Gate failed on {failed} of {gpus}")
    } else if !verdicts.is_empty() {
        format!(
            "Gate passed on all {gpus}{}",
            least_coverage(verdicts.into_iter())
        )
    } else {
        let affected = reports
            .iter()
            .filter(|report| report.comparison.changed().next().is_some())
            .count();
        format!("Shaders affected on {affected} of {gpus}")
    }
}

impl<'a> GpuPanel<'a> {
    /// `budget` is the number of bytes that its table of shaders may take.
    fn new(report: &'a Report<'a>, budget: usize) -> Result<Self> {
        let comparison = &report.comparison;
        let mut cards = Vec::new();
        let mut unmoved = Vec::new();
        for (statistic, total) in comparison.totals() {
            if total.moved() && !statistic.is_counter() {
                cards.push(charts::Card::new(comparison, statistic, total));
            } else {
                unmoved.push(statistic.name);
            }
        }
        Ok(Self {
            report,
            name: report.gpu_or_driver().unwrap_or_default(),
            outcome: report.outcome(),
            commit_block: report.headed_block(Palette::default()),
            compared: compared::facts(report),
            cards,
            unmoved,
            featured: featured::groups(report),
            heat_maps: heat_map::all(report),
            findings: texts::findings(report),
            failures: texts::failures(report),
            extras: texts::extras(report),
            blamed_shaders: featured::blamed_shaders(report),
            rows: rows::pack(report, budget)?,
        })
    }

    fn diff_count(&self) -> usize {
        let code = &self.report.code;
        code.iter().filter(|code| code.diff.is_some()).count()
    }
}

/// A change as the page shows it.
#[derive(serde::Serialize)]
struct ShownChange {
    change: Change,
    percent: String,
    /// `better`, `worse` or `same`: a CSS class, and the word for those who cannot see its colour.
    tone: &'static str,
}

impl ShownChange {
    fn new(statistic: &Statistic, change: Change) -> Self {
        if change.differs() {
            Self {
                change,
                percent: Notation::Exact.percent(change),
                tone: if statistic.is_counter() {
                    "same"
                } else {
                    tone(statistic.is_helped_by(change))
                },
            }
        } else {
            Self {
                change,
                percent: "0%".to_owned(),
                tone: "same",
            }
        }
    }
}

fn tone(is_helped: bool) -> &'static str {
    if is_helped { "better" } else { "worse" }
}
