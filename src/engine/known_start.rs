//! What a side's first worker found, remembered so that a run from the cache starts no driver.
//!
//! It holds while the environment is the same, and so is every file that the worker loaded and every
//! folder in which the dynamic linker looked. The environment itself is not kept, as it may hold secrets.

use std::collections::BTreeSet;
use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use rustix::process::{Resource, getrlimit};
use serde::{Deserialize, Serialize};

use super::WorkOptions;
use super::surroundings::content_of;
use crate::cache::Topic;
use crate::digest::Digest;
use crate::driver::{Environment, Launch, driconf_places, is_harmless};
use crate::files::FileStamp;
use crate::pool::{Reads, Workers};
use crate::worker::protocol::{Greeting, Setup};

const LINKER_FILES: [&str; 2] = ["/etc/ld.so.cache", "/etc/ld.so.preload"];

#[derive(Serialize, Deserialize)]
pub(super) struct KnownStart {
    circumstances: Digest,
    /// It has no environment, and only the libraries that were not copied.
    greeting: Greeting,
    /// The originals of the copies that the worker loaded.
    copied: Vec<PathBuf>,
    folders: Vec<FileStamp>,
    reads: Reads,
    build: Digest,
}

impl KnownStart {
    /// Gives `None` if the start may go another way each time. Call it before the driver is read.
    pub fn topic(launch: &Launch, options: &WorkOptions) -> Option<Topic> {
        let gpu = launch.gpu.as_ref()?;
        if launch.has_users_wrapper || launch.has_users_preloads() || options.verbose {
            return None;
        }
        let mut stamps = vec![FileStamp::of(launch.driver.library.clone()).ok()?];
        stamps.extend(launch.copies.originals().cloned());
        stamps.extend(
            LINKER_FILES
                .iter()
                .flat_map(|file| FileStamp::of(file.into())),
        );
        let variables = variables(launch);
        Topic::new(
            &format!("start {} {} {variables}", gpu.name, launch.api),
            stamps,
        )
    }

    pub fn recall(
        topic: Option<&Topic>,
        launch: &Launch,
        setup: &Setup,
        options: &WorkOptions,
    ) -> Option<Self> {
        let known: Self = options.cache.recall(topic)?;
        let mut files = known.greeting.libraries.iter().chain(&known.folders);
        (known.circumstances == circumstances(launch, setup) && files.all(FileStamp::is_current))
            .then_some(known)
    }

    pub fn into_workers(self, launch: Launch, setup: Setup, options: &WorkOptions) -> Workers {
        let mut greeting = self.greeting;
        greeting.environment = launch.environment().clone();
        let copies = self
            .copied
            .iter()
            .filter_map(|original| launch.copies.copy_of(original));
        greeting
            .libraries
            .extend(copies.cloned().map(FileStamp::to_come));
        let workers = Workers::unstarted(launch, setup, options.limits, greeting, self.build);
        workers.asked.add_all(&self.reads);
        workers
    }

    pub fn remember(topic: Option<&Topic>, workers: &Workers, options: &WorkOptions) {
        let launch = &workers.launch;
        let mut greeting = Greeting {
            environment: Environment::new(),
            output: String::new(),
            ..workers.greeting.clone()
        };
        let original_of = |library: &FileStamp| launch.copies.original_of(&library.path);
        let copied = greeting.libraries.iter().filter_map(original_of);
        let copied = copied.map(|original| original.path.clone()).collect();
        greeting
            .libraries
            .retain(|library| original_of(library).is_none());

        let search_path = launch.environment().get(OsStr::new("LD_LIBRARY_PATH"));
        let mut folders: BTreeSet<_> = search_path.into_iter().flat_map(env::split_paths).collect();
        let libraries = greeting.libraries.iter().chain(launch.copies.originals());
        let shared = libraries.filter(|library| library.path.to_string_lossy().contains(".so"));
        folders.extend(shared.filter_map(|library| library.path.parent().map(Path::to_owned)));
        // A folder that is missing now could come to hold a library, and nothing would show it.
        let Ok(folders) = folders
            .into_iter()
            .map(FileStamp::of)
            .collect::<Result<Vec<_>, _>>()
        else {
            return;
        };
        if greeting
            .libraries
            .iter()
            .chain(&folders)
            .all(FileStamp::is_settled)
        {
            let known = Self {
                circumstances: circumstances(launch, &workers.setup),
                greeting,
                copied,
                folders,
                reads: workers.asked.reads(),
                build: workers.build,
            };
            options.cache.note(topic, &known);
        }
    }
}

/// The workers' environment, with nothing of this run's temporary folder.
fn variables(launch: &Launch) -> Digest {
    let scratch = launch.scratch.path().to_string_lossy();
    let mut parts = Vec::new();
    for (name, value) in launch.environment() {
        let name = name.to_string_lossy();
        // Elsewhere the loaded libraries stand for the linker's variables, but here none is loaded.
        if !is_harmless(&name) || name.starts_with("LD_") {
            parts.push(format!(
                "{name}={}",
                value.to_string_lossy().replace(&*scratch, "")
            ));
        }
    }
    Digest::of(parts)
}

/// What else can steer the start. driconf can rename the device, and turn its features off.
fn circumstances(launch: &Launch, setup: &Setup) -> Digest {
    let limits =
        [Resource::As, Resource::Data, Resource::Stack].map(|kind| getrlimit(kind).current);
    let prints_code = setup.gl.as_ref().map(|gl| gl.prints_code);
    let places = driconf_places(launch, launch.environment());
    let driconf: Vec<_> = places.iter().map(|place| content_of(place)).collect();
    Digest::of([format!(
        "{limits:?} {prints_code:?} {driconf:?} {:?}",
        launch.folder
    )])
}
