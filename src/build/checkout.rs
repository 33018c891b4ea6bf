//! A work tree of our own, which keeps its build outputs from one revision to the next.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use super::git::{Commit, Repository, command_in, git};
use super::script::Script;
use crate::config::{Driver, files_below, is_driver_name};
use crate::events::{Events, Progress};
use crate::process::{self, ChildGroup};
use crate::{files, words};

/// A compiler removes what it could not finish, so a full disk has some room again.
const LEAST_ROOM: u64 = 32 << 20;
const LOG_LINES: usize = 30;
/// Ninja repeats a failed command, and Mesa's fill a screen.
const LOG_LINE_LENGTH: usize = 240;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(250);

#[derive(Debug, thiserror::Error)]
#[error("{commit} does not build ({cause}). The end of {}:\n{last_lines}", log.display())]
pub struct BuildFailure {
    commit: Commit,
    cause: String,
    log: PathBuf,
    last_lines: String,
}

pub(super) struct Checkout {
    pub folder: PathBuf,
    log: PathBuf,
    _lock: File,
}

impl Checkout {
    /// Waits until no other process is using the work tree in `home`.
    pub fn lock(home: &Path, events: &Events) -> Result<Self> {
        let folder = home.join("tree");
        let open = || fs::create_dir_all(&folder).and_then(|()| File::create(home.join("lock")));
        let lock = open().with_context(|| {
            format!(
                "cannot write to {}; SHADERSTAT_CACHE_DIR moves it",
                home.display()
            )
        })?;
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            events.step(format_args!(
                "waiting for another shaderstat to finish its build in {}",
                folder.display()
            ));
            lock.lock()?;
        }
        Ok(Self {
            folder,
            log: home.join("build.log"),
            _lock: lock,
        })
    }

    pub fn build(
        &self,
        repository: &Repository,
        commit: &Commit,
        script: &Script,
        events: &Events,
    ) -> Result<Result<(), BuildFailure>> {
        self.remove_drivers(script)?;
        self.switch_to(repository, commit).with_context(|| {
            format!("cannot check out {commit}; `shaderstat cache clear` starts afresh")
        })?;

        let log = File::options()
            .create(true)
            .truncate(true)
            .read(true)
            .write(true)
            .open(&self.log)?;
        let mut command = command_in(&self.folder, "sh");
        command
            .args(["-c", &script.command])
            .stdout(log.try_clone()?)
            .stderr(log.try_clone()?);
        // Without Mesa's stamp, commits that leave the driver alone give the same bytes, and so reuse results.
        command.env("MESA_GIT_SHA1_OVERRIDE", "");
        let mut child = ChildGroup::spawn(&mut command).context("cannot start sh")?;
        while !child.ends_within(PROGRESS_INTERVAL) {
            events.progress(Progress::Building(
                process::tail(&log, 1).unwrap_or_default(),
            ));
        }
        events.progress(Progress::Over);
        let status = child.finish(Duration::ZERO)?;
        Ok(if status.success() {
            Ok(())
        } else {
            Err(self.failure(commit, status.to_string())?)
        })
    }

    /// A command that hides its failure, as `make | tee log` does, must not leave the last revision's.
    fn remove_drivers(&self, script: &Script) -> Result<()> {
        let (own, built) = (self.folder.canonicalize()?, self.folder.join(&script.built));
        let found = Driver::find(Some(&built))
            .into_iter()
            .flatten()
            .map(|it| it.library);
        let named = files_below(&own, is_driver_name).into_iter();
        for file in named
            .chain(found.filter(|it| it.starts_with(&own)))
            .chain([built])
        {
            if file.is_file() {
                fs::remove_file(&file)
                    .with_context(|| format!("cannot remove {}", file.display()))?;
            }
        }
        Ok(())
    }

    /// An error if the disk is to blame rather than the commit.
    pub fn failure(&self, commit: &Commit, cause: String) -> Result<BuildFailure> {
        process::ensure_room(&self.folder, LEAST_ROOM)?;
        let last_lines = File::open(&self.log)
            .ok()
            .and_then(|log| process::tail(&log, LOG_LINES))
            .unwrap_or_default();
        let last_lines: Vec<_> = last_lines
            .lines()
            .map(|line| words::shortened(line, LOG_LINE_LENGTH))
            .collect();
        Ok(BuildFailure {
            commit: commit.clone(),
            cause,
            log: self.log.clone(),
            last_lines: last_lines.join("\n"),
        })
    }

    /// Ours is a repository of its own that borrows the user's objects, so theirs records nothing of it.
    fn switch_to(&self, repository: &Repository, commit: &Commit) -> Result<()> {
        let format = repository.git(&["rev-parse", "--show-object-format"])?;
        git(
            &self.folder,
            &[
                "init",
                "--quiet",
                "--template=",
                &format!("--object-format={format}"),
            ],
        )?;
        let own = self.folder.join(".git");
        let objects = repository.common.join("objects");
        files::write_atomically(&own.join("objects/info/alternates"), |file| {
            Ok(file.write_all(objects.as_os_str().as_encoded_bytes())?)
        })?;
        // An interrupted checkout leaves its locks, and the last commit may have been pruned since.
        for name in ["shallow", "index.lock", "HEAD.lock"] {
            let _ = fs::remove_file(own.join(name));
        }
        let _ = fs::copy(repository.common.join("shallow"), own.join("shallow"));
        repository.fetch_missing_files(commit)?;
        git(&self.folder, &["read-tree", "--reset", "-u", &commit.id])?;
        files::write_atomically(&own.join("HEAD"), |file| {
            Ok(writeln!(file, "{}", commit.id)?)
        })
    }
}
