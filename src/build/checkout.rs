//! A work tree of our own, which keeps its build outputs from one revision to the next.

use std::fs::{self, File, TryLockError};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{io, thread};

use anyhow::{Context, Result};

use super::failure::BuildFailure;
use super::git::{Commit, Repository};
use super::inputs::InputRecord;
use super::script::Script;
use super::switch::switch;
use crate::driver::{Driver, files_below, is_driver_name, is_gl_library_name};
use crate::events::{Events, Progress};

use crate::process::{self, Cancel, ChildGroup};

pub(super) const TREE: &str = "tree";
pub(super) const LOCK: &str = "lock";
/// A compiler removes what it could not finish, so a full disk has some room again.
const LEAST_ROOM: u64 = 32 << 20;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);
/// How long a cancelled build gets to end its compilers.
const TIDYING_TIME: Duration = Duration::from_secs(10);

pub(super) struct Checkout {
    /// This folder holds the work tree, and our files about it.
    pub home: PathBuf,
    pub folder: PathBuf,
    pub log: PathBuf,
    lock: File,
}

impl Checkout {
    /// Waits until no other process is using the work tree in `home`.
    pub fn lock(home: &Path, events: &Events) -> Result<Self> {
        loop {
            if let Some(checkout) = Self::lock_if_free(home)? {
                return Ok(checkout);
            }
            let lock_path = home.join(LOCK);
            events.step(format_args!(
                "waiting for another build in {} to end (`fuser -v {}` lists its processes)",
                home.join(TREE).display(),
                lock_path.display()
            ));
            if let Ok(lock) = File::open(lock_path) {
                lock.lock()?;
            }
        }
    }

    pub fn lock_if_free(home: &Path) -> Result<Option<Self>> {
        let folder = home.join(TREE);
        loop {
            let lock = fs::create_dir_all(&folder)
                .and_then(|()| File::create(home.join(LOCK)))
                .with_context(|| {
                    format!(
                        "cannot write to {}; SHADERSTAT_CACHE_DIR moves it",
                        home.display()
                    )
                })?;
            if let Err(TryLockError::WouldBlock) = lock.try_lock() {
                return Ok(None);
            }
            // If `cache clear` has removed the file meanwhile, its lock keeps nobody out.
            if lock.metadata()?.nlink() > 0 {
                return Ok(Some(Self {
                    home: home.to_owned(),
                    folder,
                    log: home.join("build.log"),
                    lock,
                }));
            }
        }
    }

    /// Readies the work tree for building `commit`, and records what that build will read from elsewhere.
    pub fn prepare(
        &self,
        repository: &Repository,
        commit: &Commit,
        script: &Script,
    ) -> Result<InputRecord> {
        if InputRecord::allows_incremental_build(&self.home, repository) {
            self.remove_drivers(script)?;
        } else {
            fs::remove_dir_all(&self.folder)
                .and_then(|()| fs::create_dir(&self.folder))
                .with_context(|| {
                    format!(
                        "cannot remove {}; check its permissions",
                        self.folder.display()
                    )
                })?;
        }
        let of_tree = switch(&self.folder, repository, commit).with_context(|| {
            format!("cannot check out {commit} (`shaderstat cache clear` starts afresh)")
        })?;
        let mut inputs = script.named_inputs(&self.folder);
        inputs.extend(of_tree);
        let record = InputRecord::new(inputs, repository);
        record.save(&self.home)?;
        Ok(record)
    }

    /// Runs `command`, which `script::supervised` has made, with its output in the log.
    pub fn run(
        &self,
        mut command: Command,
        commit: &Commit,
        events: &Events,
        cancel: &Cancel,
    ) -> Result<Result<(), BuildFailure>> {
        let log = File::create(&self.log)?;
        // The lock goes with the build's last process, which is how to tell that it has ended.
        let _ = log.try_lock();
        // The build is ended when this pipe closes, so our end must stay open until it is over.
        let (lifeline, _our_end) = io::pipe()?;
        command
            .stdin(lifeline)
            .stdout(self.lock.try_clone()?)
            .stderr(log);
        let mut child = ChildGroup::spawn_gently(&mut command).context("cannot start sh")?;
        drop(command);
        let log = File::open(&self.log)?;
        while !child.ends_within(PROGRESS_INTERVAL) && !cancel.is_set() {
            events.progress(Progress::Building(
                process::tail(&log, 1).unwrap_or_default(),
            ));
        }
        events.progress(Progress::Over);
        if cancel.is_set() {
            // A compiler that lived on could overwrite the next build's object with an older one.
            child.ask_to_end();
            let start = Instant::now();
            while log.try_lock().is_err() && start.elapsed() < TIDYING_TIME {
                thread::sleep(PROGRESS_INTERVAL / 10);
            }
        }
        let status = child.finish(Duration::ZERO)?;
        cancel.check()?;
        if !status.success() {
            return Ok(Err(self.failure(commit, status.to_string())?));
        }
        Ok(Ok(()))
    }

    /// Removes the last revision's drivers, so that a command which hides its failure, as
    /// `make | tee log` does, cannot pass them off as the next one's.
    fn remove_drivers(&self, script: &Script) -> Result<()> {
        let root = self.folder.canonicalize()?;
        let built = self.folder.join(&script.built);
        let mut drivers = files_below(&root, |name| {
            is_driver_name(name) || is_gl_library_name(name)
        });
        for driver in Driver::find(Some(&built)).unwrap_or_default() {
            if driver.library.starts_with(&root) {
                drivers.push(driver.library);
            }
        }
        drivers.push(built);
        for file in drivers {
            if file.is_file() {
                fs::remove_file(&file)
                    .with_context(|| format!("cannot remove {}", file.display()))?;
            }
        }
        Ok(())
    }

    /// Describes a failed build. It fails if a full disk is to blame rather than the commit.
    pub fn failure(&self, commit: &Commit, cause: String) -> Result<BuildFailure> {
        process::ensure_room(&self.folder, LEAST_ROOM)?;
        Ok(BuildFailure::new(commit, cause, &self.log))
    }
}

impl Drop for Checkout {
    /// A server that the build has started, such as sccache, shares the lock and would hold it for good.
    fn drop(&mut self) {
        let _ = self.lock.unlock();
    }
}
