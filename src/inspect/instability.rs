//! Finds out whether a side compiles a pipeline to the same code every time.

use anyhow::Result;

use super::{Capture, Specimen, View, stage};
use crate::engine::StartedSide;
use crate::model::Listing;
use crate::model::listing::machine_code;
use crate::report::Instability;

/// As many as the second look tries.
const HEAPS: usize = 3;

impl View {
    /// Compiles the pipeline of `capture` in other heaps, and gives those of the shaders that `typed`
    /// names whose code then differs.
    pub fn instabilities(&self, capture: &Capture, typed: &str) -> Result<Vec<Instability>> {
        let Some(specimen) = capture.specimen.filter(|_| !capture.shaders.is_empty()) else {
            return Ok(Vec::new());
        };
        let side = specimen.side;
        let variants: Vec<StartedSide> = (1..=HEAPS)
            .map(|layout| side.with_variables(&side.workers.launch.other_heap(layout)))
            .collect();
        let others: Vec<_> = variants
            .iter()
            .map(|side| Specimen { side, ..specimen })
            .collect();
        let again = Capture::compile(&others)?;
        let key = specimen.key();
        let stages = Capture::stages(std::slice::from_ref(capture));
        let mut found = Vec::new();
        for stage in stage::choose(&key, typed, &stages).unwrap_or_default() {
            let Some(first) = code_of(capture, stage) else {
                continue;
            };
            let others = again.iter().filter_map(|other| code_of(other, stage));
            let mut diffs = others.map(|other| self.diff(&first.text, &other.text));
            if let Some(diff) = diffs.find(|diff| !diff.is_empty()) {
                found.push(Instability {
                    key: format!("{key}/{stage}"),
                    label: capture.label.to_owned(),
                    diff,
                });
            }
        }
        Ok(found)
    }
}

fn code_of<'a>(capture: &'a Capture, stage: &str) -> Option<&'a Listing> {
    machine_code(capture.shader(stage)?.listings.iter())
}
