//! Twins: pipelines with the same shaders, whose other state may leave the code alone.
//!
//! The driver's pipeline cache knows which state matters, but its key can be wrong. So a twin takes its
//! original's result only if the driver finds it in that original's cache, and a compile afresh has
//! shown that each difference between the two leaves the code of these shaders alone.

mod state;

use std::collections::{HashMap, HashSet};

use serde_json::Value;

pub use state::Difference;

use super::handle::Owned;
use crate::digest::Digest;
use crate::model::{CodeHash, Compiled, Executable, Hash};

/// A twin is looked for among this many of the latest originals.
const MAX_ORIGINALS: usize = 64;
/// On a driver that finds no twins in its cache, trying is given up after this many wasted compiles.
const MAX_WASTE: i64 = 8;

/// A pipeline that was compiled afresh.
pub struct Original {
    pub hash: Hash,
    pub info: Value,
    /// It holds what this pipeline put there, and nothing else.
    pub cache: Owned,
    pub compiled: Compiled,
    /// The differences with which a twin was compiled afresh to the same code.
    harmless: HashSet<Difference>,
    /// Whether a twin has missed in `cache`, and so added its own code to it.
    is_spoilt: bool,
}

/// The originals for one set of shader modules, and what has been learned of the driver.
#[derive(Default)]
pub struct Twins {
    modules: Digest,
    originals: Vec<Original>,
    /// For each field of fixed-function state, for how many originals a twin has differed in it.
    /// It is `None` once the field has turned out to change code.
    sightings: HashMap<String, Option<u32>>,
    /// The compiles that misses have cost, less those that hits have saved.
    waste: i64,
}

impl Twins {
    /// Drops the originals, unless they are for these `modules`.
    pub fn turn_to(&mut self, modules: Digest) {
        if self.modules != modules {
            self.modules = modules;
            self.originals.clear();
        }
    }

    pub fn original(&self, index: usize) -> &Original {
        &self.originals[index]
    }

    /// The original whose code `info` should have too.
    pub fn likely_original(&mut self, info: &Value) -> Option<usize> {
        if self.waste > MAX_WASTE {
            return None;
        }
        for (index, original) in self.originals.iter_mut().enumerate().rev() {
            let mut unproven = state::differences(&original.info, info);
            unproven.retain(|difference| !original.harmless.contains(difference));
            if original.is_spoilt || !unproven.iter().all(Difference::is_fixed_function) {
                continue;
            }
            let mut is_trusted = true;
            for difference in &unproven {
                is_trusted &= is_trusted_field(&mut self.sightings, &difference.field);
            }
            if is_trusted {
                original.harmless.extend(unproven);
                return Some(index);
            }
        }
        None
    }

    /// Takes what the driver made of a twin with the cache of the original `index`. Gives the twin's
    /// result if it was a hit. That has no times, since nothing was compiled.
    pub fn settle(&mut self, index: usize, made: &Compiled, is_hit: bool) -> Option<Compiled> {
        let original = &mut self.originals[index];
        if !is_hit || !have_same_statistics(made, &original.compiled) {
            original.is_spoilt = true;
            self.waste += 1;
            return None;
        }
        self.waste -= 1;
        let untimed = |executable: &Executable| Executable {
            stage_feedback: 0,
            ..executable.clone()
        };
        Some(Compiled {
            executables: original.compiled.executables.iter().map(untimed).collect(),
            ..Compiled::default()
        })
    }

    /// Notes that `info`, compiled afresh, has the code of an original. Tells whether it has.
    pub fn add_if_alike(&mut self, info: &Value, compiled: &Compiled) -> bool {
        let mut originals = self.originals.iter_mut();
        let alike = originals.rfind(|original| have_same_code(&original.compiled, compiled));
        alike.is_some_and(|original| {
            original
                .harmless
                .extend(state::differences(&original.info, info));
            true
        })
    }

    /// The original with the same stages that differs least from `info`, and how it differs.
    pub fn nearest(&self, info: &Value) -> Option<(usize, Vec<Difference>)> {
        let usable = self.originals.iter().enumerate().filter(|(_, original)| {
            !original.is_spoilt && state::have_same_stages(&original.info, info)
        });
        usable
            .map(|(index, original)| (index, state::differences(&original.info, info)))
            .min_by_key(|(_, differences)| differences.len())
            .filter(|_| self.waste <= MAX_WASTE)
    }

    /// These differences have changed code, so their fields are never taken on trust again.
    pub fn distrust(&mut self, differences: &[Difference]) {
        for difference in differences {
            self.sightings.insert(difference.field.clone(), None);
        }
    }

    pub fn count_waste(&mut self) {
        self.waste += 1;
    }

    pub fn add_original(&mut self, hash: Hash, info: Value, cache: Owned, compiled: Compiled) {
        if self.originals.len() == MAX_ORIGINALS {
            self.originals.remove(0);
        }
        self.originals.push(Original {
            hash,
            info,
            cache,
            compiled,
            harmless: HashSet::new(),
            is_spoilt: false,
        });
    }
}

/// A field of fixed-function state is checked the first time that it is seen, the 8th, the 64th and so on.
fn is_trusted_field(sightings: &mut HashMap<String, Option<u32>>, field: &str) -> bool {
    let Some(count) = sightings.entry(field.to_owned()).or_insert(Some(0)) else {
        return false;
    };
    *count += 1;
    8_u32.pow(count.ilog(8)) != *count
}

fn have_same_code(one: &Compiled, other: &Compiled) -> bool {
    are_alike(one, other, |_| true)
}

/// Our own hash of the code cannot be had for a pipeline that comes from a cache.
pub fn have_same_statistics(one: &Compiled, other: &Compiled) -> bool {
    are_alike(one, other, |name| !CodeHash::is_column(name))
}

fn are_alike(one: &Compiled, other: &Compiled, counts: impl Fn(&str) -> bool) -> bool {
    let are_equal = |(one, other): (&Executable, &Executable)| {
        let own = one
            .statistics
            .iter()
            .filter(|statistic| counts(&statistic.name));
        let others = other
            .statistics
            .iter()
            .filter(|statistic| counts(&statistic.name));
        one.name == other.name && one.subgroup_size == other.subgroup_size && own.eq(others)
    };
    one.executables.len() == other.executables.len()
        && one
            .executables
            .iter()
            .zip(&other.executables)
            .all(are_equal)
}
