//! Finds the shaders that differ from themselves when they are compiled in another heap.

use std::collections::HashSet;

use anyhow::Result;

use crate::diff::{Comparison, Filter, WhichRun};
use crate::measure::Measured;
use crate::model::{Hash, Run, Shader};

/// How many heaps a shader that differed once gets, to differ again without the validators.
const HEAPS_FOR_HEAD: usize = 3;
/// The base gets more, since a base that is steady by luck would put the blame on the change.
const HEAPS_FOR_BASE: usize = 8;

/// The shaders of a run that another compile of some of its pipelines does not repeat.
#[derive(Default)]
pub(super) struct Differences {
    /// Each shader's pipeline, and its slot in the first run.
    shaders: HashSet<(Hash, u32)>,
    /// In these pipelines a width or a variant came or went, so no shader can be told from another.
    reshaped: HashSet<Hash>,
}

impl Differences {
    pub fn between(run: &Run, again: &Run) -> Result<Self> {
        let comparison = Comparison::new(run, again, &Filter::default())?;
        let compiled: HashSet<_> = again.shaders().iter().map(|shader| shader.hash).collect();
        let one_sided = WhichRun::BOTH
            .into_iter()
            .flat_map(|side| comparison.only_in(side));
        let affected = comparison.affected();
        Ok(Self {
            shaders: affected
                .map(|pair| (pair.base.hash, pair.base.slot))
                .collect(),
            reshaped: one_sided
                .map(|(_, shader)| shader.hash)
                .filter(|hash| compiled.contains(hash))
                .collect(),
        })
    }

    pub fn pipelines(&self) -> HashSet<Hash> {
        let of_shaders = self.shaders.iter().map(|(hash, _)| hash);
        of_shaders.chain(&self.reshaped).copied().collect()
    }

    fn has(&self, shader: &Shader) -> bool {
        self.shaders.contains(&(shader.hash, shader.slot)) || self.reshaped.contains(&shader.hash)
    }
}

/// Marks what is unstable of the `doubtful` pipelines in the head, and of those in the base.
pub(super) fn mark(
    base: &mut Measured,
    head: &mut Measured,
    doubtful: &HashSet<Hash>,
) -> Result<()> {
    let in_head = head.differences_in_other_heaps(doubtful, HEAPS_FOR_HEAD)?;
    head.run.mark_unstable(|shader| in_head.has(shader));
    let in_base = base.differences_in_other_heaps(&in_head.pipelines(), HEAPS_FOR_BASE)?;
    let in_base = in_base.pipelines();
    base.run
        .mark_unstable(|shader| in_base.contains(&shader.hash));
    Ok(())
}

impl Measured {
    /// Compiles `pipelines` in up to `heaps` other heaps, each until it differs from this run.
    fn differences_in_other_heaps(
        &self,
        pipelines: &HashSet<Hash>,
        heaps: usize,
    ) -> Result<Differences> {
        let mut found = Differences::default();
        for layout in 1..=heaps {
            let steady = pipelines - &found.pipelines();
            let Some(side) = self.side.as_ref().filter(|_| !steady.is_empty()) else {
                break;
            };
            let variant = side.with_variables(&side.workers.launch.other_heap(layout));
            let more = Differences::between(&self.run, &self.run_again(&variant, &steady)?)?;
            found.shaders.extend(more.shaders);
            found.reshaped.extend(more.reshaped);
        }
        Ok(found)
    }

    /// Compiles again what has changed since `earlier`, marks the pipelines that differ from
    /// themselves as unstable, and gives those.
    pub fn mark_unstable_changes(&mut self, earlier: &Run) -> Result<HashSet<Hash>> {
        let changed = self.changed_since(earlier)?;
        let unstable = self.differences_in_other_heaps(&changed, 1)?.pipelines();
        self.run
            .mark_unstable(|shader| unstable.contains(&shader.hash));
        Ok(unstable)
    }
}
