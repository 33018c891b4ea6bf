//! The cleaned listings of many pipelines, from the cache or else from the workers.

use std::time::Instant;

use anyhow::Result;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::counts::OutcomeSource;
use super::identity::Identity;
use super::record::Copies;
use super::{Engine, Order, StartedSide};
use crate::backend::Extras;
use crate::cache::Packed;
use crate::events::{Counts, Event};
use crate::model::listing::{clean, machine_code};
use crate::model::{Failure, Outcome};
use crate::pool::Done;

/// How many pipelines' listings are in memory at once.
const CHUNK: usize = 512;

#[derive(Serialize, Deserialize)]
pub struct Listed {
    pub outcome: Outcome,
    pub listings: Vec<Cleaned>,
}

#[derive(Serialize, Deserialize)]
pub struct Cleaned {
    /// The index of its shader.
    pub executable: usize,
    pub name: String,
    /// Whether it is the shader's machine code, or the nearest to that.
    pub is_final: bool,
    /// Whether it is ACO's IR, for want of a disassembler.
    pub is_stand_in: bool,
    pub text: Packed,
}

impl Listed {
    fn new(done: &Done) -> Self {
        let mut listings = Vec::new();
        for listing in &done.listings {
            let Some(code) = listing.code() else { continue };
            let mut of_shader = done
                .listings
                .iter()
                .filter(|other| other.executable == listing.executable);
            let is_final =
                machine_code(of_shader.clone()).is_some_and(|last| std::ptr::eq(last, listing));
            listings.push(Cleaned {
                executable: listing.executable,
                name: listing.name.clone(),
                is_final,
                is_stand_in: is_final && of_shader.any(|other| other.lacks_disassembly()),
                text: Packed::new(&clean::text(code)),
            });
        }
        Self {
            outcome: done.outcome.clone(),
            listings,
        }
    }
}

/// What the caller has made of one pipeline's listings.
struct Examined<T> {
    pipeline: usize,
    source: OutcomeSource,
    finding: T,
    failure: Option<Failure>,
}

fn findings<T>(results: Vec<Examined<T>>) -> Vec<T> {
    results
        .into_iter()
        .map(|examined| examined.finding)
        .collect()
}

impl Engine {
    /// What `examine` makes of each of `pipelines`, which are in order. It is called on any thread,
    /// once for each set of identical pipelines.
    pub fn examine_listings<T: Send>(
        &self,
        side: &StartedSide,
        pipelines: &[usize],
        examine: impl Fn(&[usize], &Listed) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let start = Instant::now();
        let copies = Copies::among(&self.corpus, pipelines);
        let results = self.examine_copies(side, &copies, examine)?;
        let mut counts = Counts {
            labels: vec![&side.label],
            pipelines: pipelines.len(),
            time: start.elapsed(),
            ..Counts::default()
        };
        counts.count_undispatched(&self.corpus, pipelines, &copies);
        for examined in &results {
            counts.count(examined.failure.as_ref(), examined.source);
        }
        self.events().send(Event::Compiled(counts));
        self.announce_unlisted(side, &results);
        Ok(findings(results))
    }

    /// The same, without telling what was compiled and what failed.
    pub fn examine_listings_quietly<T: Send>(
        &self,
        side: &StartedSide,
        pipelines: &[usize],
        examine: impl Fn(&[usize], &Listed) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let copies = Copies::among(&self.corpus, pipelines);
        self.examine_copies(side, &copies, examine).map(findings)
    }

    fn examine_copies<T: Send>(
        &self,
        side: &StartedSide,
        copies: &Copies,
        examine: impl Fn(&[usize], &Listed) -> Result<T> + Sync,
    ) -> Result<Vec<Examined<T>>> {
        side.catch_up();
        let mut identity = Identity::of(side, &self.options.cache)?;
        let examine_all = |batch: &[(usize, Listed)], source| -> Result<Vec<Examined<T>>> {
            let examine_one = |(pipeline, listed): &(usize, Listed)| {
                let identical: Vec<_> = copies.of(*pipeline).collect();
                Ok(Examined {
                    pipeline: *pipeline,
                    source,
                    finding: examine(&identical, listed)?,
                    failure: listed.outcome.as_ref().err().cloned(),
                })
            };
            batch.par_iter().map(examine_one).collect()
        };

        let mut results = Vec::new();
        let missing = match &identity {
            Some(identity) => self.read_cached_listings(identity, &copies.originals, |batch| {
                results.extend(examine_all(batch, OutcomeSource::Cache)?);
                Ok(())
            })?,
            None => copies.originals.clone(),
        };
        self.compile_listings(side, identity.as_mut(), &missing, |batch| {
            results.extend(examine_all(batch, OutcomeSource::Worker)?);
            Ok(())
        })?;
        Ok(results)
    }

    /// Hands what the cache has to `take`, some at a time, and returns the other pipelines.
    fn read_cached_listings(
        &self,
        identity: &Identity,
        pipelines: &[usize],
        mut take: impl FnMut(&[(usize, Listed)]) -> Result<()>,
    ) -> Result<Vec<usize>> {
        let mut holds = identity.condition_test();
        let mut missing = Vec::new();
        for chunk in pipelines.chunks(CHUNK) {
            let mut found = Vec::new();
            for &pipeline in chunk {
                let key = identity.key_of(self.digest(pipeline));
                if let Some(bytes) = self.options.cache.listing(key)
                    && let Ok((condition, listed)) =
                        postcard::from_bytes::<(Vec<u8>, Listed)>(&bytes)
                    && holds(&condition)
                {
                    found.push((pipeline, listed));
                } else {
                    missing.push(pipeline);
                }
            }
            take(&found)?;
        }
        Ok(missing)
    }

    /// Caches the listings as they arrive, and hands them to `take`.
    fn compile_listings(
        &self,
        side: &StartedSide,
        mut identity: Option<&mut Identity>,
        pipelines: &[usize],
        mut take: impl FnMut(&[(usize, Listed)]) -> Result<()>,
    ) -> Result<()> {
        let order = Order {
            sides: &[side],
            pipelines,
            extras: Extras {
                listings: true,
                ..Extras::default()
            },
            ..Order::default()
        };
        let mut cache_and_take = |arrived: Vec<Done>| {
            let batch: Vec<_> = arrived
                .par_iter()
                .map(|done| (done.id, Listed::new(done)))
                .collect();
            if self.ensure_steady(side)?
                && let Some(identity) = &mut identity
            {
                let mut values = Vec::new();
                for (done, (_, listed)) in arrived.iter().zip(&batch) {
                    if let Some(exposure) = &done.exposure
                        && let Ok(value) =
                            postcard::to_stdvec(&(identity.condition(exposure), listed))
                    {
                        values.push((identity.key_of(self.digest(done.id)), value));
                    }
                }
                self.options.cache.keep_listings(&values);
            }
            take(&batch)
        };
        side.listen_for_changes();
        let cancel = self.options.cancel.part();
        let mut taken = Ok(());
        let deliver = |arrived: Vec<Done>| {
            if taken.is_ok() && !arrived.is_empty() {
                taken = cache_and_take(arrived).inspect_err(|_| cancel.set());
            }
        };
        self.dispatch(order, |_, _| true, &cancel, deliver)?;
        taken
    }

    /// Tells which pipelines have no listings, and why.
    fn announce_unlisted<T>(&self, side: &StartedSide, results: &[Examined<T>]) {
        let mut failed: Vec<_> = results
            .iter()
            .filter_map(|examined| Some((examined.pipeline, examined.failure.as_ref()?)))
            .collect();
        failed.sort_by_key(|&(pipeline, _)| pipeline);
        let uncompiled = failed
            .into_iter()
            .map(|(pipeline, failure)| self.uncompiled(pipeline, failure))
            .collect();
        self.events()
            .send(Event::Failed(&[(&side.label, uncompiled)]));
    }
}
