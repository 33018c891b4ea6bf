//! From a git revision to a driver, built once.

mod checkout;
mod git;
mod kept;
mod script;

use std::cell::OnceCell;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result};
use walkdir::WalkDir;

pub use checkout::BuildFailure;
use checkout::Checkout;
use git::Repository;
pub use git::{Commit, Range};
pub use kept::MAX_KEPT_DRIVERS;
use script::Script;

use crate::config::{Configuration, Driver, RevisionSettings, StatedDriver, cache_folder};
use crate::digest::Digest;
use crate::events::Events;

const TREES: &str = "trees";
const DRIVERS: &str = "drivers";
/// Drivers that were kept under an earlier number may lack driconf, or be another commit's.
const KEPT_LAYOUT: u32 = 2;

pub struct Revisions {
    pub settings: RevisionSettings,
    /// Where the repository is looked for, unless the settings name one.
    folder: PathBuf,
    events: Events,
    /// Opened on first use, so that other work needs no git.
    repository: OnceCell<Repository>,
}

impl Revisions {
    pub fn new(settings: RevisionSettings, folder: &Path, events: &Events) -> Self {
        Self {
            settings,
            folder: folder.to_owned(),
            events: events.clone(),
            repository: OnceCell::new(),
        }
    }

    fn repository(&self) -> Result<&Repository> {
        if let Some(repository) = self.repository.get() {
            return Ok(repository);
        }
        let repository = Repository::open(self.settings.repo.as_ref().unwrap_or(&self.folder))?;
        Ok(self.repository.get_or_init(|| repository))
    }

    pub fn range(&self, text: &str) -> Result<Range> {
        self.repository()?.range(text)
    }

    /// The commit that a configuration's driver names, if it is a revision.
    pub fn commit_of(&self, configuration: &Configuration) -> Result<Option<Commit>> {
        match &configuration.driver {
            Some(StatedDriver::Revision(revision)) => self.repository()?.commit(revision).map(Some),
            _ => Ok(None),
        }
    }

    /// Says so if `commit` is checked out with edits, which its driver will not have.
    pub fn note_uncommitted_edits(&self, commit: &Commit) {
        if self.repository().is_ok_and(|it| it.has_edits_on(commit)) {
            self.events.note(format_args!(
                "the checkout has uncommitted edits, and the driver of {} is built without them",
                commit.short_id()
            ));
        }
    }

    /// `configuration` with the driver of `commit`, which is built unless it is kept.
    pub fn build(
        &self,
        commit: &Commit,
        configuration: &Configuration,
    ) -> Result<Result<Configuration, BuildFailure>> {
        let (repository, home) = (self.repository()?, home()?);
        let script = Script::new(&self.settings, configuration)?;
        let name = |part: &[u8]| {
            format!(
                "{:016x}",
                Digest::of([script.digest().as_ref(), part]).short()
            )
        };
        // By tree, so that rewording a commit builds nothing.
        let place = home
            .join(DRIVERS)
            .join(name(format!("{KEPT_LAYOUT} {}", commit.tree).as_bytes()));
        let built = Configuration {
            driver: Some(StatedDriver::Path(place.clone())),
            ..configuration.clone()
        };
        if kept::is_kept(&place) {
            return Ok(Ok(built));
        }
        let checkout = Checkout::lock(
            &home
                .join(TREES)
                .join(name(repository.common.as_os_str().as_encoded_bytes())),
            &self.events,
        )?;
        if kept::is_kept(&place) {
            return Ok(Ok(built));
        }

        self.events.step(format_args!("building {commit}"));
        let start = Instant::now();
        if let Err(failure) = checkout.build(repository, commit, &script, &self.events)? {
            return Ok(Err(failure));
        }
        let Ok(drivers) = Driver::find(Some(&checkout.folder.join(&script.built))) else {
            return Ok(Err(checkout.failure(
                commit,
                format!(
                    "it left no driver at {}; check --built",
                    script.built.display()
                ),
            )?));
        };
        kept::keep(&drivers, &checkout.folder, &place)?;
        self.events.step(format_args!(
            "built {} in {:.0} s",
            commit.short_id(),
            start.elapsed().as_secs_f64()
        ));
        Ok(Ok(built))
    }
}

fn home() -> Result<PathBuf> {
    Ok(cache_folder()?.join("revisions"))
}

/// What revisions take up in the cache.
pub struct Usage {
    pub drivers: usize,
    pub trees: usize,
    pub bytes: u64,
}

fn trees(home: &Path) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(home.join(TREES))
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
}

pub fn usage() -> Result<Usage> {
    let home = home()?;
    let files = WalkDir::new(&home)
        .into_iter()
        .flatten()
        .filter_map(|entry| entry.metadata().ok());
    Ok(Usage {
        drivers: kept::by_age(&home.join(DRIVERS)).len(),
        trees: trees(&home).count(),
        bytes: files
            .filter(|found| found.is_file())
            .map(|file| file.len())
            .sum(),
    })
}

/// Removes the kept drivers and the work trees, each once its build is over.
pub fn clear(events: &Events) -> Result<()> {
    let home = home()?;
    let _locks: Vec<_> = trees(&home)
        .map(|tree| Checkout::lock(&tree, events))
        .collect::<Result<_>>()?;
    if home.exists() {
        fs::remove_dir_all(&home).with_context(|| format!("cannot remove {}", home.display()))?;
    }
    Ok(())
}
