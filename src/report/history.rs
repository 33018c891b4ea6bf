//! What a history store holds for one target, as data, and as text.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::Result;
use serde::{Serialize, Serializer};

pub use super::html::write_history as write_page;
use super::html::{FeaturedGroup, featured_groups};
pub use super::losses::{FAILURES, Loss};
use super::section::Section;
use super::{Palette, Report, Summary, failures, losses, write_notices};
use crate::files::shell_line;
use crate::formats::history::Point;
use crate::model::{Amount, Provenance, Recipe};
use crate::words::{counted, one_line};

pub struct History {
    /// Its rows are the steps, the starts of segments and the unusable commits.
    pub summary: Summary,
    /// Such as `fossil-db (navi21):`.
    pub heading: String,
    /// The folder of the track.
    pub folder: String,
    pub commits: usize,
    pub built: usize,
    pub marks: Vec<Mark>,
    pub page: Option<Drawn>,
}

/// The first or the last point, or one at which results changed.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Mark {
    /// The number of points before it.
    pub position: usize,
    pub commit: String,
    pub full_id: String,
    pub date: String,
    pub subject: String,
    /// The last usable commit before it.
    pub base: Option<String>,
    /// Why a segment starts here.
    pub segment: Option<&'static str>,
    /// The marks of one segment have the same number here.
    pub segment_start: Option<usize>,
    pub step: Option<StepReport>,
    /// What `show` needs after a key, short of the sides.
    pub options: Option<String>,
}

#[derive(Serialize)]
pub struct StepReport {
    /// The heading and the block.
    pub block: String,
    pub affected: usize,
    pub failures: String,
    /// Why another commit may have made the step.
    pub doubt: Option<String>,
    pub featured: Vec<FeaturedGroup>,
}

/// What the page's charts and lists are made from.
pub struct Drawn {
    pub quantities: Vec<Quantity>,
    pub apps: Vec<AppData>,
    /// The sums over the corpus, by column.
    pub sums: BTreeMap<usize, Vec<SumPoint>>,
    /// For OpenGL programs: the column and the name of each paragraph that a block may have.
    pub paragraphs: Option<Vec<(usize, String)>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Quantity {
    pub column: usize,
    pub name: String,
    pub more_is_better: bool,
    pub is_hash: bool,
    /// A counter neither helps nor hurts.
    pub is_counter: bool,
    #[serde(skip)]
    pub order: usize,
}

/// The page unpacks an app only when it needs it.
pub struct AppData {
    pub name: String,
    pub base64: String,
}

/// A point at which the sum of a statistic changes.
pub struct SumPoint {
    pub mark: usize,
    /// The sum from this mark on.
    pub sum: Amount,
    /// The change in the shaders that were compared, if they had one.
    pub compared: Option<Amount>,
}

/// A page holds very many of them, so each is an array.
impl Serialize for SumPoint {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.mark, self.sum, self.compared).serialize(serializer)
    }
}

impl Mark {
    pub fn new(
        position: usize,
        point: &Point,
        base: Option<&Point>,
        provenance: &Provenance,
    ) -> Self {
        let recipe = Recipe::from_stored(&provenance.recipe)
            .ok()
            .filter(|recipe| !recipe.paths.is_empty());
        Self {
            position,
            commit: point.short_id(),
            full_id: point.commit.clone(),
            date: point.date.clone(),
            subject: point.subject.clone(),
            base: base.map(Point::short_id),
            segment: None,
            segment_start: None,
            step: None,
            options: recipe.map(|recipe| shell_line(recipe.for_one_pipeline().words())),
        }
    }
}

impl StepReport {
    pub fn new(report: &Report) -> Result<Self> {
        let sections = failures::sections(report, failures::CHANGES_ONLY);
        let sections: Vec<String> = sections.iter().map(Section::indented_text).collect();
        Ok(Self {
            block: report.headed_block(Palette::default()),
            affected: report.comparison.affected_count(),
            failures: sections.join("\n\n"),
            doubt: None,
            featured: featured_groups(report),
        })
    }
}

impl History {
    /// Such as `navi21, gl`.
    pub fn name(&self) -> String {
        self.summary.target()
    }

    /// Such as `1 step in 41 commits, of which 8 had to be compiled`.
    pub fn outcome(&self) -> String {
        let steps = self.marks.iter().filter(|mark| mark.step.is_some()).count();
        format!(
            "{} in {}, of which {} had to be compiled",
            counted(steps, "step"),
            counted(self.commits, "commit"),
            self.built
        )
    }

    pub fn losses(&self) -> &[Loss] {
        self.summary.never_won_back.as_deref().unwrap_or_default()
    }

    pub fn write_text(&self, palette: Palette, out: &mut dyn Write) -> Result<()> {
        let first = self.marks.first().map_or("", |mark| &mark.commit);
        let last = self.marks.last().map_or("", |mark| &mark.commit);
        let line = format!("{}: {} ({first}..{last})", self.name(), self.outcome());
        writeln!(out, "{}", one_line(&line))?;
        if self.summary.rows.is_empty() {
            write_notices(&self.summary.notices, out)?;
        } else {
            self.summary.write_table(palette, out)?;
            writeln!(out)?;
            losses::write(self.losses(), palette, out)?;
        }
        Ok(())
    }
}
