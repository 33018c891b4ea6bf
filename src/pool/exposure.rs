//! The variables and libraries that a worker has read. They may decide a result, so they go into
//! the cache's key.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};

use crate::driver::Environment;
use crate::process::locked;
use crate::worker::ledger::MAX_NAMES;
use crate::worker::name_hash;

/// Whatever loads a driver reads one of these: Vulkan's loader the first two, and Mesa's EGL the last.
const ALWAYS_READ: [&str; 3] = [
    "VK_DRIVER_FILES",
    "VK_ICD_FILENAMES",
    "MESA_LOADER_DRIVER_OVERRIDE",
];

#[derive(Clone, Default)]
pub struct Exposure {
    pub environment: Arc<Environment>,
    pub reads: Reads,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Reads {
    /// The hashed names of the variables that the worker has asked for, whether set or not.
    pub(super) names: Vec<u32>,
    /// The libraries that the worker loaded after its greeting.
    pub libraries: BTreeSet<PathBuf>,
}

impl Reads {
    /// Returns a test for whether the variable of a name may have been read. Every name passes it
    /// if the record is full or has missed the loader's own reads.
    pub fn includes(&self) -> impl Fn(&[u8]) -> bool {
        let has = |name: &[u8]| self.names.contains(&name_hash(name));
        let saw_loader = ALWAYS_READ.iter().any(|name| has(name.as_bytes()));
        let is_complete = self.names.len() < MAX_NAMES && saw_loader;
        move |name| !is_complete || has(name)
    }
}

/// The variables that any worker of one side has asked for, now or when a cached result was made.
#[derive(Default)]
pub struct AskedVariables(Mutex<HashSet<u32>>);

impl AskedVariables {
    pub fn add_all(&self, reads: &Reads) {
        locked(&self.0).extend(&reads.names);
    }

    /// All that was asked for so far.
    pub fn reads(&self) -> Reads {
        Reads {
            names: locked(&self.0).iter().copied().collect(),
            ..Reads::default()
        }
    }

    pub fn add(&self, name: &str) {
        locked(&self.0).insert(name_hash(name.as_bytes()));
    }

    pub fn contains(&self, name: &str) -> bool {
        locked(&self.0).contains(&name_hash(name.as_bytes()))
    }
}
