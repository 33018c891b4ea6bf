//! A second look at what a change has affected, for the bugs that statistics do not show.
//!
//! Each check is a run on a variant of the side, so the cache keeps it like any other. What it finds
//! on the head is tried on the base, so that only new faults count.

mod code;
mod compile_time;
mod stability;
mod validators;

use std::collections::HashSet;
use std::time::Instant;

use anyhow::Result;

use super::{Measured, Measurer};
use crate::diff::differing_pipelines;
use crate::engine::StartedSide;
use crate::model::{Hash, Notice, Run};
use crate::words::counted;

/// Without a verdict, the look takes at most this many pipelines, with this many bytes of shaders.
const SAMPLE_SIZE: usize = 32;
const SAMPLE_WEIGHT: u64 = 1 << 20;

impl Measurer<'_> {
    /// Adds what it finds to the runs: failures, marks of instability, changes of code and a loss of time.
    pub(super) fn look_again(&self, base: &mut Measured, head: &mut Measured) -> Result<()> {
        if self.request.work.is_first_glance || head.side.is_none() {
            return Ok(());
        }
        let changed = head.changed_since(&base.run)?;
        let has_verdict = self.request.policy.is_some();
        let mut chosen = if has_verdict {
            changed.clone()
        } else {
            sample(head, &changed)
        };
        // In a series, what the last look made fail would otherwise seem to be mended.
        chosen.extend(changed.intersection(&base.run.second_look.failed));
        if !chosen.is_empty() {
            self.look_at(&chosen, changed.len(), base, head)?;
        }
        head.run.second_look.code = code::changes(base, head, &chosen)?;
        compile_time::judge(base, head, has_verdict)?;
        base.dismiss();
        head.dismiss();
        Ok(())
    }

    fn look_at(
        &self,
        chosen: &HashSet<Hash>,
        of_changed: usize,
        base: &mut Measured,
        head: &mut Measured,
    ) -> Result<()> {
        let Some(side) = &head.side else {
            return Ok(());
        };
        let start = Instant::now();
        let validation = self.request.validation();
        let again = validators::check(head, side, validation, chosen)?;
        let mut checks = validators::names(side, validation);
        checks.push("another heap".to_owned());
        let changed = counted(of_changed, "changed pipeline");
        let part = if chosen.len() < of_changed {
            format!("a sample of {} of the {changed}", chosen.len())
        } else {
            changed
        };
        self.events().step(side.labelled(format_args!(
            "second look at {part}, with {}, in {:.1} s",
            checks.join(" and "),
            start.elapsed().as_secs_f64()
        )));

        let doubtful = stability::Differences::between(&head.run, &again)?.pipelines();
        validators::adopt_new_failures(base, head, &again, validation)?;
        stability::mark(base, head, &doubtful)
    }
}

impl Measured {
    /// The pipelines that this run compiles, to something other than `earlier` has.
    fn changed_since(&self, earlier: &Run) -> Result<HashSet<Hash>> {
        let mut differing = differing_pipelines(earlier, &self.run)?;
        for (_, id, _) in self.run.failures() {
            differing.remove(&id.hash);
        }
        let view = self.view.narrowed(&differing);
        let picked = view.picks.pipelines.iter();
        Ok(picked.map(|&pipeline| view.hash_of(pipeline)).collect())
    }

    /// The run of some of this one's pipelines on `variant` of its side.
    fn run_again(&self, variant: &StartedSide, pipelines: &HashSet<Hash>) -> Result<Run> {
        let mut view = self.view.narrowed(pipelines);
        view.picks.is_second_look = true;
        let run = view.engine.run(&view.picks, &[variant], None)?.remove(0);
        variant.workers.dismiss();
        Ok(run)
    }

    fn add_notice(&mut self, notice: Notice) {
        let label = self.side.as_ref().map_or("", |side| &side.label);
        let notice = notice.labelled(label);
        self.view.engine.events().tell(&notice);
        self.run.notices.push(notice);
    }
}

/// Hashes are spread evenly over the apps, and the same in every run, so their order picks the sample.
fn sample(head: &Measured, changed: &HashSet<Hash>) -> HashSet<Hash> {
    let view = head.view.narrowed(changed);
    let mut candidates = Vec::new();
    for pipeline in view.engine.distinct(&view.picks) {
        let content = view.corpus().content(pipeline);
        candidates.push((
            view.hash_of(pipeline),
            content.map_or(0, |content| content.weight),
        ));
    }
    candidates.sort_unstable();
    let mut room = SAMPLE_WEIGHT;
    let mut chosen = HashSet::new();
    for &(hash, weight) in &candidates {
        if weight <= room && chosen.len() < SAMPLE_SIZE {
            room -= weight;
            chosen.insert(hash);
        }
    }
    let smallest = candidates.iter().min_by_key(|(_, weight)| weight);
    if chosen.is_empty() {
        chosen.extend(smallest.map(|(hash, _)| *hash));
    }
    // A pipeline's copies in other apps cost nothing more, and must not seem to differ from it.
    let digest_of = |pipeline: usize| {
        view.corpus()
            .content(pipeline)
            .map(|content| content.digest)
    };
    let picked = || view.picks.pipelines.iter().copied();
    let contents: HashSet<_> = picked()
        .filter(|&pipeline| chosen.contains(&view.hash_of(pipeline)))
        .map(digest_of)
        .collect();
    picked()
        .filter(|&pipeline| contents.contains(&digest_of(pipeline)))
        .map(|pipeline| view.hash_of(pipeline))
        .collect()
}
