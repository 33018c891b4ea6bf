//! The heading and the block that a commit message quotes.
//!
//! Mesa's commits quote report-fossil.py for Vulkan pipelines and shader-db's report.py for OpenGL
//! programs. This is the one file of the reports that chooses between the two.

use super::{Palette, Report, blocks, shader_db};
use crate::model::{Api, InputKind};
use crate::words::one_line;

impl Report<'_> {
    /// Such as `fossil-db (navi21):`.
    pub fn heading(&self) -> String {
        let corpus = match self.comparison.input_kind() {
            InputKind::Pipelines => "fossil-db",
            InputKind::Programs => "shader-db",
        };
        let mut remarks = Vec::new();
        remarks.extend(self.gpu_or_driver());
        remarks.extend(self.label());
        remarks.extend(self.comparison.cuts());
        remarks.extend(self.filter_remarks());
        if remarks.is_empty() {
            format!("{corpus}:")
        } else {
            format!("{corpus} ({}):", remarks.join(", "))
        }
    }

    /// Such as `only fs`, for each of `--apps`, `--stage` and `--stats`.
    pub(super) fn filter_remarks(&self) -> Vec<String> {
        let filter = &self.comparison.filter;
        let remarks = [
            filter_remark(&filter.apps, "apps"),
            filter_remark(&filter.stages, "stages"),
            filter_remark(&filter.statistics, "statistics"),
        ];
        remarks.into_iter().flatten().collect()
    }

    /// The head's label, or else the base's. A run on Zink that has none is labelled `zink`.
    pub fn label(&self) -> Option<String> {
        let head = self.comparison.head.provenance.as_ref();
        let base = self.comparison.base.provenance.as_ref();
        for provenance in [head, base].into_iter().flatten() {
            if let Some(label) = &provenance.side.label {
                return Some(one_line(label));
            }
        }
        (head?.api() == Api::Zink).then(|| "zink".to_owned())
    }

    /// What follows the heading. Every line ends with a newline.
    pub fn block(&self, palette: Palette) -> String {
        let comparison = &self.comparison;
        match comparison.input_kind() {
            InputKind::Pipelines => blocks::affected(comparison, palette),
            InputKind::Programs => shader_db::block(comparison, self.options.shader_db),
        }
    }

    pub(super) fn headed_block(&self, palette: Palette) -> String {
        format!("{}\n{}", self.heading(), self.block(palette))
    }

    /// Whether [`Self::block`] has a change to show. The block of OpenGL programs shows lost and
    /// gained shaders, but not code that changed with equal statistics.
    pub fn has_changes_in_block(&self) -> bool {
        let comparison = &self.comparison;
        match comparison.input_kind() {
            InputKind::Pipelines => comparison.tally_without_counters().affected > 0,
            InputKind::Programs => shader_db::has_changes(comparison, self.options.shader_db),
        }
    }

    /// report.py counts them as `LOST` and `GAINED`.
    pub(super) fn block_counts_one_sided_shaders(&self) -> bool {
        self.comparison.input_kind() == InputKind::Programs
    }

    /// report.py's paragraphs hold all that `--detail` would add.
    pub(super) fn block_has_detail(&self) -> bool {
        self.comparison.input_kind() == InputKind::Programs
    }
}

fn filter_remark(names: &[String], plural: &str) -> Option<String> {
    match names.len() {
        0 => None,
        1..=3 => Some(format!("only {}", one_line(&names.join(" and ")))),
        _ => Some(format!("only {} {plural}", names.len())),
    }
}
