//! What a commit does on one target, in the terms of a commit message.

use super::wording::Target;
use crate::diff::{Change, Statistic, WhichRun};
use crate::model::catalogue::Role;
use crate::model::{Amount, InputKind, catalogue};
use crate::report::review::Share;
use crate::report::{Figures, Palette, Report, is_main_statistic, totals_block};

#[derive(Clone, Debug)]
pub struct Effect {
    pub target: Target,
    /// The heading that a new block gets.
    pub heading: String,
    /// The text under `Totals:`, with that title.
    pub totals: String,
    /// The text of a new block.
    pub block: String,
    pub needs_block: bool,
    /// This is also true if the only change is in which pipelines compile.
    pub changes_anything: bool,
    pub share: Share,
    /// All of the driver's statistics, moved or not.
    pub statistics: Vec<MeasuredStatistic>,
    /// Only shader-db's paragraphs count the shaders that one side lacks.
    pub lost: usize,
    pub gained: usize,
}

#[derive(Clone, Debug, Default)]
pub struct MeasuredStatistic {
    pub name: String,
    /// The driver's name for it.
    pub column: String,
    pub is_main: bool,
    /// Whether it counts instructions or their bytes, which every corpus has plenty of.
    pub is_size: bool,
    /// Whether a block must have it.
    pub is_in_block: bool,
    pub all: Change,
    pub affected: Change,
    pub helped: usize,
    pub hurt: usize,
    /// What the helped shaders alone and the hurt ones alone add to the sums.
    pub split: [Amount; 2],
}

impl Effect {
    pub fn of(report: &Report) -> Self {
        let comparison = &report.comparison;
        let input_kind = comparison.input_kind();
        let tally = comparison.tally_without_counters();
        let mut figures = Figures::of(comparison);
        // A line that the driver prints does not make a claim of no change false.
        figures.affected = tally.affected;
        let mut effect = Self {
            target: Target::new(
                report.gpu.as_deref().unwrap_or_default(),
                report.label(),
                input_kind,
            ),
            heading: report.heading(),
            totals: totals_block(comparison),
            block: report.block(Palette::default()),
            needs_block: report.has_changes_in_block(),
            changes_anything: !figures.shows_nothing(),
            share: Share {
                affected: tally.affected,
                matched: tally.matched,
            },
            statistics: Vec::new(),
            lost: 0,
            gained: 0,
        };
        match input_kind {
            InputKind::Pipelines => {
                let totals = comparison.statistics().iter().zip(&tally.totals);
                for (statistic, total) in totals.filter(|(statistic, _)| !statistic.is_counter()) {
                    effect.statistics.push(MeasuredStatistic {
                        is_in_block: total.affected.differs(),
                        all: total.all,
                        affected: total.affected,
                        split: [total.helped.delta, total.hurt.delta],
                        ..MeasuredStatistic::named_as(statistic)
                    });
                }
            }
            InputKind::Programs => {
                for measurement in comparison.measurements(report.options.shader_db.ignores_loops) {
                    effect.statistics.push(MeasuredStatistic {
                        is_in_block: !measurement.helped.is_empty() || !measurement.hurt.is_empty(),
                        all: measurement.all,
                        affected: measurement.detail.changed,
                        helped: measurement.helped.len(),
                        hurt: measurement.hurt.len(),
                        ..MeasuredStatistic::named_as(measurement.statistic)
                    });
                }
                effect.lost = comparison.only_in(WhichRun::Base).count();
                effect.gained = comparison.only_in(WhichRun::Head).count();
            }
        }
        effect
    }

    /// Such as `fossil-db (navi21)`.
    pub fn name(&self) -> String {
        self.heading.trim_end_matches(':').to_owned()
    }

    /// The driver's statistic that a block calls `name`, which may be a name of an older driver or script.
    pub fn statistic(&self, name: &str) -> Option<&MeasuredStatistic> {
        let own = self
            .statistics
            .iter()
            .find(|statistic| statistic.name == name);
        own.or_else(|| {
            let known = catalogue::named(name).map(|known| known.column);
            [name].into_iter().chain(known).find_map(|column| {
                let identity = catalogue::identity(column);
                self.statistics
                    .iter()
                    .find(|statistic| catalogue::identity(&statistic.column) == identity)
            })
        })
    }
}

impl MeasuredStatistic {
    fn named_as(statistic: &Statistic) -> Self {
        Self {
            name: statistic.name.to_owned(),
            column: statistic.base.name().to_owned(),
            is_main: is_main_statistic(statistic),
            is_size: matches!(statistic.role, Role::Instructions | Role::CodeSize),
            ..Self::default()
        }
    }
}
