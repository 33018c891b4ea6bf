//! Reads the code of the changed pipelines on both sides, and notes what became of each shader's.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use crate::engine::{Listed, StartedSide};
use crate::measure::{CorpusView, Measured};
use crate::model::listing::Census;
use crate::model::{CodeChanges, Hash, stage_keys};

/// How many pipelines are counted at a time, which bounds the memory.
const CHUNK: usize = 2048;

/// The opcodes of one shader, and the name of the listing that they were counted in.
struct CountedCode {
    listing: String,
    census: Census,
}

/// The shaders of one pipeline, by stage, and the hashes of all its copies.
type CountedPipeline = (Vec<Hash>, HashMap<String, CountedCode>);

/// Gives `None` if a side is a saved run.
pub(super) fn changes(
    base: &Measured,
    head: &Measured,
    pipelines: &HashSet<Hash>,
) -> Result<Option<CodeChanges>> {
    let (Some(base_side), Some(head_side)) = (&base.side, &head.side) else {
        return Ok(None);
    };
    let base_side = without_validation(base_side);
    let head_side = without_validation(head_side);
    let mut changes: CodeChanges = pipelines
        .iter()
        .map(|&hash| (hash, HashMap::new()))
        .collect();
    let hashes: Vec<_> = pipelines.iter().copied().collect();
    for chunk in hashes.chunks(CHUNK) {
        let chunk = chunk.iter().copied().collect();
        let in_base = count(&base.view.narrowed(&chunk), &base_side)?;
        let in_head = count(&head.view.narrowed(&chunk), &head_side)?;
        let in_base = by_hash(&in_base);
        for (hash, shaders) in by_hash(&in_head) {
            for (stage, after) in shaders {
                // Listings of two forms spell their opcodes differently.
                if let Some(before) = in_base.get(&hash).and_then(|shaders| shaders.get(stage))
                    && before.listing == after.listing
                {
                    let change = before.census.change_to(&after.census);
                    changes
                        .entry(hash)
                        .or_default()
                        .insert(stage.clone(), change);
                }
            }
        }
    }
    Ok(Some(changes))
}

/// These pipelines have been validated already, if that was wanted.
fn without_validation(side: &StartedSide) -> StartedSide {
    let side = side.as_validated();
    side.with_variables(&side.workers.launch.no_validation())
}

fn count(view: &CorpusView, side: &StartedSide) -> Result<Vec<CountedPipeline>> {
    let corpus = view.corpus();
    let examine = |copies: &[usize], Listed { outcome, listings }: &Listed| {
        let mut shaders = HashMap::new();
        if let Ok(compiled) = outcome {
            let stages = stage_keys(&compiled.executables);
            for listing in listings.iter().filter(|listing| listing.is_final) {
                let counted = CountedCode {
                    listing: listing.name.clone(),
                    census: Census::of(listing.text.text()?.lines()),
                };
                shaders.insert(stages[listing.executable].clone(), counted);
            }
        }
        let hashes = copies.iter().map(|&copy| corpus.pipelines[copy].id.hash);
        Ok((hashes.collect(), shaders))
    };
    view.engine
        .examine_listings_quietly(side, &view.picks.pipelines, examine)
}

fn by_hash(counted: &[CountedPipeline]) -> HashMap<Hash, &HashMap<String, CountedCode>> {
    let mut shaders = HashMap::new();
    for (hashes, own) in counted {
        shaders.extend(hashes.iter().map(|&hash| (hash, own)));
    }
    shaders
}
