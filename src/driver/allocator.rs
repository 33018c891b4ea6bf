//! A faster `malloc` for the workers. Compilers spend up to a sixth of their time in glibc's.
//!
//! It is preloaded, since one that is linked in would displace a sanitizer's. It has no say in any
//! result, so it is kept out of what identifies a side.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Command;

use rustix::process::{Resource, getrlimit};

use super::library::{SYSTEM_PREFIX, library_folders};
use super::{Environment, Launch};
use crate::files::FileStamp;

const LIBRARIES: [&str; 2] = ["libmimalloc.so.3", "libmimalloc.so.2"];
const PRELOAD: &str = "LD_PRELOAD";
/// How long mimalloc keeps free pages, under its old name and its new one. By default it gives them
/// back so soon that a long compile spends all of the gain on fetching them again.
const DELAYS: [&str; 2] = ["MIMALLOC_DECOMMIT_DELAY", "MIMALLOC_PURGE_DELAY"];
const DELAY_IN_MILLISECONDS: &str = "2000";

pub struct Allocator {
    library: PathBuf,
}

impl Launch {
    /// Gives `None` if the system has none, or if the heap may be what someone is looking at.
    pub fn faster_allocator(&self) -> Option<Allocator> {
        // A shim's `mmap` allocates before it can map, and mimalloc maps before it can allocate.
        let has_preloads =
            self.shim.is_some() || self.environment.contains_key(OsStr::new(PRELOAD));
        // mimalloc reserves addresses that it does not use.
        let has_address_limit = [Resource::As, Resource::Data]
            .into_iter()
            .any(|kind| getrlimit(kind).current.is_some());
        // glibc notices a block that is freed twice, which is a part of validating.
        if self.validates()
            || self.has_users_wrapper
            || has_preloads
            || has_address_limit
            || self.environment.keys().any(|name| is_about_heap(name))
        {
            return None;
        }
        let folders = library_folders(SYSTEM_PREFIX);
        let mut places = LIBRARIES
            .iter()
            .flat_map(|name| folders.iter().map(move |folder| folder.join(name)));
        Some(Allocator {
            library: places.find_map(|place| place.canonicalize().ok())?,
        })
    }
}

fn is_about_heap(variable: &OsStr) -> bool {
    let name = variable.to_string_lossy();
    name == "GLIBC_TUNABLES" || name.contains("MALLOC_") || name.ends_with("SAN_OPTIONS")
}

impl Allocator {
    pub fn preload_in(&self, command: &mut Command) {
        command.env(PRELOAD, &self.library);
        command.envs(DELAYS.map(|name| (name, DELAY_IN_MILLISECONDS)));
    }

    /// Leaves what a worker would have found without it.
    pub fn remove_from(&self, libraries: &mut Vec<FileStamp>, environment: &mut Environment) {
        libraries.retain(|library| library.path != self.library);
        for name in DELAYS.into_iter().chain([PRELOAD]) {
            environment.remove(OsStr::new(name));
        }
    }
}
