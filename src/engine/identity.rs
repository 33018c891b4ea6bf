//! The part of a cache key that stands for a side.
//!
//! It has two halves. A digest covers what is known before anything is compiled. Which variables
//! and late libraries matter shows only as workers run, so each result is stored with a condition:
//! the list of what its worker read, and a digest of what it found there.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::StartedSide;
use super::surroundings::content_of;
use crate::cache::{Cache, Kept, Topic};
use crate::digest::Digest;
use crate::driver::{Environment, is_harmless};
use crate::files::FileStamp;
use crate::model::Outcome;
use crate::pool::{Done, Exposure, Reads};

pub(super) struct Identity<'a> {
    side: &'a StartedSide,
    cache: &'a Cache,
    digest: Digest,
    /// The conditions of the workers that have delivered last, which are slow to work out.
    conditions: Vec<KnownCondition>,
}

struct KnownCondition {
    exposure: Arc<Exposure>,
    encoded: Vec<u8>,
}

impl<'a> Identity<'a> {
    /// Returns `None` if the cache is off.
    pub fn of(side: &'a StartedSide, cache: &'a Cache) -> Result<Option<Self>> {
        if !cache.is_on() {
            return Ok(None);
        }
        let workers = &side.workers;

        let mut stamps = workers.greeting.libraries.clone();
        if let Some(optimizer) = side.optimizer() {
            stamps.push(FileStamp::of(optimizer.program.clone())?);
        }
        let scratch = workers.launch.scratch.path().canonicalize()?;
        let digest = |stamp: &FileStamp| match &stamp.path {
            path if *path == workers.launch.library => Ok(workers.build),
            path if path.starts_with(&scratch) => match workers.launch.copies.original_of(path) {
                Some(original) if original.is_current() => remembered_hash(original, cache),
                _ => hash(&FileStamp::of(path.clone())?),
            },
            _ => remembered_hash(stamp, cache),
        };
        // Only content counts, since a driver that was moved or built twice is the same driver.
        let mut libraries = stamps.par_iter().map(digest).collect::<Result<Vec<_>>>()?;
        libraries.sort();
        let settings = side.resolved.compiler_settings();
        let all = (
            libraries,
            side.surroundings().digest,
            &side.provenance.device,
            settings,
        );
        let mut identity = Self {
            side,
            cache,
            digest: Digest::of([postcard::to_stdvec(&all)?]),
            conditions: Vec::new(),
        };
        if cache.listing(identity.without_twins()).is_some() {
            identity.digest = identity.without_twins();
            side.has_false_hits.store(true, Ordering::Relaxed);
        }
        Ok(Some(identity))
    }

    /// The digest under which results are kept once those that twins have shared are in doubt.
    fn without_twins(&self) -> Digest {
        Digest::of([self.digest.as_ref(), b"without twins"])
    }

    /// From now on, no result that is kept under this identity is found.
    pub fn give_up_twins(&self) {
        self.cache.keep_listings(&[(self.without_twins(), vec![1])]);
    }

    /// Whether the two sides are the same in all that matters.
    pub fn is_equal_to(&self, other: &Self) -> bool {
        let own = self.relevant(&self.side.workers.greeting.environment);
        let others = other.relevant(&other.side.workers.greeting.environment);
        self.digest == other.digest && own.eq(others)
    }

    /// Takes the pipelines that the cache has out of `wanted`, and hands each to `found` with its
    /// outcome and whether it was flaky.
    pub fn look_up(
        &self,
        wanted: &mut HashMap<Digest, usize>,
        found: impl FnMut(usize, &Outcome, bool),
    ) {
        self.cache
            .look_up(self.digest, wanted, self.condition_test(), found);
    }

    /// A function that tells whether a stored condition holds for this side.
    pub fn condition_test(&self) -> impl FnMut(&[u8]) -> bool {
        // A validated result serves a side that asks for no validation, but not the other way round.
        let sides = [self.side, self.side.as_validated()];
        let mut judged: HashMap<Vec<u8>, bool> = HashMap::new();
        move |condition: &[u8]| {
            *judged.entry(condition.to_vec()).or_insert_with(|| {
                let stored = postcard::from_bytes::<(Reads, Digest)>(condition);
                let Ok((reads, values)) = stored else {
                    return false;
                };
                let holds = sides
                    .iter()
                    .any(|side| self.values(&reads, &side.workers.greeting.environment) == values);
                if holds {
                    self.side.workers.asked.add_all(&reads);
                }
                holds
            })
        }
    }

    pub fn key_of(&self, pipeline: Digest) -> Digest {
        Digest::of([self.digest, pipeline])
    }

    /// What to store with the results of a worker that has had `exposure`.
    pub fn condition(&mut self, exposure: &Arc<Exposure>) -> Vec<u8> {
        // Ours is the last reference to the exposure of a worker that has ended or has read more.
        self.conditions
            .retain(|known| Arc::strong_count(&known.exposure) > 1);
        if let Some(known) = self
            .conditions
            .iter()
            .find(|known| Arc::ptr_eq(&known.exposure, exposure))
        {
            return known.encoded.clone();
        }
        let values = self.values(&exposure.reads, &exposure.environment);
        let condition = postcard::to_stdvec(&(&exposure.reads, values)).unwrap_or_default();
        self.conditions.push(KnownCondition {
            exposure: exposure.clone(),
            encoded: condition.clone(),
        });
        condition
    }

    /// Caches those of `results` that would come out the same again. `digest_of` gives a job's content.
    pub fn keep(&mut self, results: &[&Done], digest_of: impl Fn(usize) -> Digest) {
        let mut groups: Vec<(&Arc<Exposure>, Vec<Kept>)> = Vec::new();
        for done in results {
            let Some(exposure) = &done.exposure else {
                continue;
            };
            let kept = Kept {
                pipeline: digest_of(done.id),
                outcome: &done.outcome,
                is_flaky: done.is_flaky,
            };
            match groups
                .iter_mut()
                .find(|(known, _)| Arc::ptr_eq(known, exposure))
            {
                Some((_, group)) => group.push(kept),
                None => groups.push((exposure, vec![kept])),
            }
        }
        for (exposure, kept) in groups {
            self.cache
                .keep(self.digest, &self.condition(exposure), &kept);
        }
    }

    /// What a worker in `environment` finds when it makes `reads`.
    fn values(&self, reads: &Reads, environment: &Environment) -> Digest {
        let content = |path: &Path| match FileStamp::of(path.to_owned()) {
            Ok(stamp) if path.is_file() => remembered_hash(&stamp, self.cache).ok(),
            _ => content_of(path),
        };
        let is_read = reads.includes();
        let folder = &self.side.workers.launch.folder;
        let mut found = Vec::new();
        for (name, value) in self.relevant(environment) {
            if !is_read(name.as_encoded_bytes()) {
                continue;
            }
            // Any value may be the path of a file that the driver reads.
            let file = if value.is_empty() {
                None
            } else {
                content(&folder.join(value))
            };
            found.push(Digest::of([
                name.as_encoded_bytes(),
                value.as_encoded_bytes(),
                file.unwrap_or_default().as_ref(),
            ]));
        }
        for library in &reads.libraries {
            found.push(content(library).unwrap_or_default());
        }
        Digest::of(found)
    }

    /// The variables that may change a result. Those that name the side's own copies are left out,
    /// since the digest has the content of these.
    fn relevant<'e>(
        &self,
        environment: &'e Environment,
    ) -> impl Iterator<Item = (&'e OsString, &'e OsString)> {
        let scratch = self.side.workers.launch.scratch.path();
        environment.iter().filter(move |(name, value)| {
            !is_harmless(&name.to_string_lossy()) && !Path::new(value).starts_with(scratch)
        })
    }
}

fn remembered_hash(stamp: &FileStamp, cache: &Cache) -> Result<Digest> {
    cache.remembered(Topic::new("digest", vec![stamp.clone()]), || hash(stamp))
}

fn hash(stamp: &FileStamp) -> Result<Digest> {
    let path = stamp.path.display();
    let digest = Digest::of_file(&stamp.path)
        .with_context(|| format!("cannot read {path} for the cache key; try --no-cache"))?;
    ensure!(
        FileStamp::of(stamp.path.clone()).is_ok_and(|now| now.looks_like(stamp)),
        "{path} changed during the run; run again once its build is done"
    );
    Ok(digest)
}
