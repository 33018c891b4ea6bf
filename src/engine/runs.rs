//! Makes runs from the cache, and from the workers where the cache has nothing.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use rayon::prelude::*;

use super::lasting::is_lasting;
use super::record::{Copies, Record};
use super::{Engine, Order, Picks, Side, identity};
use crate::cache::Kept;
use crate::digest::Digest;
use crate::events::{Counts, Event};
use crate::pool::Done;
use crate::run::{Marks, Run};
use crate::words::counted;

/// Interim comparisons take longer as the runs grow, and get at most one part in this many of the time.
const INTERIM_SHARE: u32 = 100;

/// One side, while its run is made.
struct Pending<'a> {
    record: Record<'a>,
    /// `None` without a cache.
    identity: Option<Digest>,
    /// The pipelines that the cache lacks, by content.
    missing: HashMap<Digest, usize>,
}

impl Engine {
    /// A run for each side, from one pool of workers. Interim events compare two sides, or one
    /// side with `earlier`.
    pub fn run(&self, picks: &Picks, sides: &[&Side], earlier: Option<&Run>) -> Result<Vec<Run>> {
        if let Some(cluster) = self.cluster_for(picks) {
            return cluster.run(self, picks, sides, None);
        }
        let start = Instant::now();
        let copies = Copies::among(&self.corpus, &picks.pipelines);
        let identities = sides.iter().map(|side| self.identity(side));
        let identities: Vec<_> = identities.collect::<Result<_>>()?;
        let mut pending: Vec<_> = (sides.par_iter().zip(identities))
            .map(|(side, identity)| self.start_from_cache(picks, &copies, side, identity))
            .collect();
        let compiled = self.compile_missing(sides, &mut pending, earlier)?;
        self.events().send(Event::Compiled(Counts {
            labels: sides.iter().map(|side| side.label.as_str()).collect(),
            pipelines: picks.pipelines.len(),
            compiled,
            reused: copies.originals.len() * sides.len() - compiled,
            duplicates: copies.duplicates() * sides.len(),
            time: start.elapsed(),
        }));
        Ok(pending
            .into_par_iter()
            .map(|it| it.record.builder.finish())
            .collect())
    }

    fn identity(&self, side: &Side) -> Result<Option<Digest>> {
        let cache = &self.options.cache;
        cache.is_on().then(|| identity::of(side, cache)).transpose()
    }

    fn digest(&self, pipeline: usize) -> Digest {
        self.corpus
            .content(pipeline)
            .map(|it| it.digest)
            .unwrap_or_default()
    }

    fn start_from_cache<'a>(
        &'a self,
        picks: &Picks,
        copies: &'a Copies,
        side: &'a Side,
        identity: Option<Digest>,
    ) -> Pending<'a> {
        let mut record = Record::new(&self.corpus, picks, copies, side);
        let mut missing =
            HashMap::from_iter(copies.originals.iter().map(|&it| (self.digest(it), it)));
        if let Some(identity) = identity {
            (self.options.cache).look_up(identity, &mut missing, |pipeline, outcome, is_flaky| {
                record.add(pipeline, outcome, &Marks::flaky_if(is_flaky));
            });
        }
        Pending {
            record,
            identity,
            missing,
        }
    }

    /// Gives the number of compiles.
    fn compile_missing(
        &self,
        sides: &[&Side],
        pending: &mut [Pending],
        earlier: Option<&Run>,
    ) -> Result<usize> {
        // Sides that are the same in all that matters are compiled as one: the first that lacks the pipeline.
        let mut takers: HashMap<(usize, usize), Vec<usize>> = HashMap::new();
        let mut pipelines = Vec::new();
        for (side, this) in pending.iter().enumerate() {
            for (digest, &pipeline) in &this.missing {
                let is_twin = |other: &Pending| {
                    this.identity.is_some()
                        && other.identity == this.identity
                        && other.missing.contains_key(digest)
                };
                match pending[..side].iter().position(is_twin) {
                    Some(first) => takers.entry((first, pipeline)).or_default().push(side),
                    None => pipelines.push((pipeline, side)),
                }
            }
        }
        if pipelines.is_empty() {
            return Ok(0);
        }
        pipelines.sort_unstable();
        let distinct = pipelines
            .chunk_by(|a, b| a.0 == b.0)
            .map(|alike| alike[0].0);
        let order = Order {
            sides,
            pipelines: &Vec::from_iter(distinct),
            ..Order::default()
        };
        let mut next_interim = Instant::now() + Duration::from_millis(500);
        let is_needed = |side, pipeline| pipelines.binary_search(&(pipeline, side)).is_ok();
        self.dispatch(order, is_needed, |results| {
            for (side, Pending { identity, .. }) in pending.iter().enumerate() {
                self.keep(*identity, results.iter().filter(|done| done.side == side));
            }
            for done in &results {
                let twins = takers.get(&(done.side, done.id)).into_iter().flatten();
                for &side in twins.chain([&done.side]) {
                    pending[side].record.add(
                        done.id,
                        &done.outcome,
                        &Marks::flaky_if(done.is_flaky),
                    );
                }
            }
            let now = Instant::now();
            if now >= next_interim && pending.len() + usize::from(earlier.is_some()) == 2 {
                let so_far = pending.iter_mut().map(|side| side.record.builder.so_far());
                let runs = Vec::from_iter(earlier.into_iter().chain(so_far));
                self.events().send(Event::Interim([runs[0], runs[1]]));
                next_interim = now + now.elapsed() * INTERIM_SHARE;
            }
        })?;
        Ok(pipelines.len())
    }

    fn keep<'a>(&self, identity: Option<Digest>, results: impl Iterator<Item = &'a Done>) {
        let Some(identity) = identity else { return };
        let kept = results
            .filter(|done| is_lasting(&done.outcome))
            .map(|done| Kept {
                pipeline: self.digest(done.id),
                outcome: &done.outcome,
                is_flaky: done.is_flaky,
            });
        self.options.cache.keep(identity, &Vec::from_iter(kept));
    }

    /// Compiles failed pipelines of `run` once more. Those that now compile are marked flaky.
    pub fn retry(&self, side: &Side, run: &mut Run, failed: &[usize]) -> Result<()> {
        if failed.is_empty() {
            return Ok(());
        }
        let copies = Copies::among(&self.corpus, failed);
        let count = counted(failed.len(), "newly failing pipeline");
        self.events()
            .step(side.labelled(format_args!("compiling {count} again")));
        let order = Order {
            sides: &[side],
            pipelines: &copies.originals,
            in_new_workers: true,
            ..Order::default()
        };
        let mut mended = Vec::new();
        self.compile(order, |done| {
            mended.extend(done.outcome.is_ok().then_some(Done {
                is_flaky: true,
                ..done
            }));
        })?;
        self.keep(self.identity(side)?, mended.iter());
        for done in &mended {
            for (copy, compiled) in copies.of(done.id).zip(done.outcome.iter().cycle()) {
                let found = &self.corpus.pipelines[copy];
                run.replace_failure(found.app, found.id, compiled);
                let key = self.corpus.key(copy);
                (self.events())
                    .warn(side.labelled(format_args!("{key} is flaky: it failed, then compiled")));
            }
        }
        Ok(())
    }
}
