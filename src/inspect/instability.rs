//! Finds out whether a side compiles a pipeline to the same code every time.

use anyhow::Result;

use super::{Capture, View, stage};
use crate::engine::{Engine, StartedSide};
use crate::model::Listing;
use crate::model::listing::machine_code;
use crate::report::Instability;

/// As many as the second look tries.
const HEAPS: usize = 3;

impl View {
    /// Compiles the pipeline of `capture` in other heaps, and gives those of the shaders that `typed`
    /// names whose code then differs.
    pub fn instabilities(
        &self,
        engine: &Engine,
        capture: &Capture,
        pipeline: usize,
        typed: &str,
    ) -> Result<Vec<Instability>> {
        let Some(side) = capture.side.filter(|_| !capture.shaders.is_empty()) else {
            return Ok(Vec::new());
        };
        let variants: Vec<StartedSide> = (1..=HEAPS)
            .map(|layout| side.with_variables(&side.workers.launch.other_heap(layout)))
            .collect();
        let variants: Vec<_> = variants.iter().collect();
        let again = Capture::compile(engine, &variants, &[pipeline])?
            .remove(&pipeline)
            .unwrap_or_default();
        let key = engine.corpus().key(pipeline);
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
