//! From a git revision, or the checkout as it stands, to a driver, built once.

mod branch;
mod checkout;
mod define;
mod failure;
mod folders;
mod followers;
mod git;
mod inputs;
mod kept;
mod named_inputs;
mod submodule;
mod switch;
mod undoing;

mod needs;
mod overlay;
mod saves;
mod script;
mod worktree;

use std::cell::{OnceCell, RefCell};

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Result;

pub use branch::Rewritten;
use checkout::Checkout;
pub use failure::BuildFailure;
use folders::Shelf;
pub use folders::{clear, usage};
pub use followers::{LeftBehind, RefKind};
pub use git::{Commit, Edits, Range, Repository};
use inputs::{BuildInput, InputRecord};
pub use kept::MAX_KEPT_DRIVERS;
pub use needs::Need;
pub use saves::{Save, Saves};
use script::Script;
pub use worktree::{Worktree, is_in_mesa};

use crate::digest::Digest;
use crate::events::Events;
use crate::files::{self, Outputs};
use crate::model::{BuildSettings, DriverSource, Notice, Side};
use crate::process::Cancel;

/// Builds the drivers of one repository.
pub struct DriverBuilder {
    /// These apply where a side says nothing of its own.
    defaults: BuildSettings,
    /// Where the repository is looked for.
    pub folder: PathBuf,
    events: Events,
    /// It is opened on first use, so that other work needs no git.
    repository: OnceCell<Repository>,
    /// It is taken once, so that all sides and GPUs get the same worktree.
    snapshot: OnceCell<Commit>,
    /// The files that the command writes, which are no part of the worktree.
    outputs: Vec<PathBuf>,
    cancel: Cancel,
    /// What has been told of each commit's build, by the commit's tree.
    told: RefCell<Vec<(String, Notice)>>,
}

impl DriverBuilder {
    /// Looks for the repository around `folder`, unless `defaults` name one.
    pub fn new(
        defaults: BuildSettings,
        folder: &Path,
        outputs: &Outputs,
        events: &Events,
        cancel: &Cancel,
    ) -> Self {
        Self {
            folder: defaults.repo.clone().unwrap_or_else(|| folder.to_owned()),
            defaults,
            events: events.clone(),
            repository: OnceCell::new(),
            snapshot: OnceCell::new(),
            outputs: outputs.0.clone(),
            cancel: cancel.clone(),
            told: RefCell::default(),
        }
    }

    /// Takes `snapshot` as the worktree, whatever has been saved since.
    pub fn pin_worktree(&mut self, snapshot: Commit) {
        self.snapshot = snapshot.into();
    }

    pub fn settings_for(&self, side: &Side) -> BuildSettings {
        side.build_settings().or(self.defaults.clone())
    }

    pub fn worktree(&self) -> Result<Worktree> {
        Worktree::new(self.repository()?, &self.outputs, &self.events)
    }

    /// `commit` with each of `values` for the one `#define` of this name.
    pub fn with_define(&self, commit: &Commit, name: &str, values: &[&str]) -> Result<Vec<Commit>> {
        define::with_values(self.repository()?, commit, name, values)
    }

    pub fn repository(&self) -> Result<&Repository> {
        if let Some(repository) = self.repository.get() {
            return Ok(repository);
        }
        let repository = Repository::open(&self.folder)?;
        Ok(self.repository.get_or_init(|| repository))
    }

    /// The commit that a side's driver names, if it is to be built.
    pub fn commit_of(&self, side: &Side) -> Result<Option<Commit>> {
        match &side.driver {
            Some(DriverSource::Revision(revision)) => self.repository()?.commit(revision).map(Some),
            Some(DriverSource::Worktree) => {
                if self.snapshot.get().is_none() {
                    let _ = self.snapshot.set(self.worktree()?.snapshot()?);
                }
                Ok(self.snapshot.get().cloned())
            }
            Some(DriverSource::Path(_)) | None => Ok(None),
        }
    }

    /// A note, if `commit` is checked out with edits that its driver will lack, and no side has them.
    pub fn forgotten_edits(&self, commit: &Commit) -> Option<Notice> {
        if self.snapshot.get().is_some() || !self.repository().ok()?.has_edits_on(commit) {
            return None;
        }
        let fact = format!(
            "the checkout has uncommitted edits, and the driver of {} is built without them",
            commit.short_id()
        );
        Some(Notice::note(fact).with_advice("the side `worktree` has them"))
    }

    /// What building the user's checkout needs. Outside a checkout of Mesa that is nothing.
    pub fn needs(&self, side: &Side) -> Result<Vec<Need>> {
        let folder = std::path::absolute(&self.folder)?;
        match folder
            .ancestors()
            .find(|root| root.join(".git").exists() && is_in_mesa(root))
        {
            Some(root) => self.needs_in(root, side),
            None => Ok(Vec::new()),
        }
    }

    /// Nothing is known of what the user's own build command needs.
    fn needs_in(&self, tree: &Path, side: &Side) -> Result<Vec<Need>> {
        let settings = self.settings_for(side);
        if settings.build.is_some() {
            return Ok(Vec::new());
        }
        let options = settings.meson_options.unwrap_or_default();
        Ok(needs::of_tree(
            tree,
            script::vendor_for(side)?,
            side.api.unwrap_or_default(),
            &options,
        ))
    }

    /// The prefix with the driver of `commit` that `side` needs. It is built unless it is kept.
    pub fn build(&self, commit: &Commit, side: &Side) -> Result<Result<PathBuf, BuildFailure>> {
        let repository = self.repository()?;
        let script = Script::new(&self.settings_for(side), side)?;
        if side.driver == Some(DriverSource::Worktree)
            && let Some(notice) = self.worktree()?.left_out(&script.built)?
        {
            self.tell_once(commit, notice);
        }
        let key = |part: &[u8]| Digest::of([script.digest().as_ref(), part]);
        // Drivers are kept by tree, so that rewording a commit builds nothing.
        let content = format!("{} {}", commit.tree, side.api.unwrap_or_default());
        let place = Shelf::Drivers.folder_for(key(content.as_bytes()))?;
        if self.can_reuse(&place, commit, side)? {
            return Ok(Ok(place));
        }
        let home =
            Shelf::WorkTrees.folder_for(key(repository.common.as_os_str().as_encoded_bytes()))?;
        let checkout = Checkout::lock(&home, &self.events)?;
        // Whoever held the lock may have built it.
        if self.can_reuse(&place, commit, side)? {
            return Ok(Ok(place));
        }
        Ok(self
            .build_and_keep(commit, side, &script, &checkout, &place)?
            .map(|()| place))
    }

    fn can_reuse(&self, place: &Path, commit: &Commit, side: &Side) -> Result<bool> {
        let Some(inputs) = kept::reusable(place, side, self.repository()?) else {
            return Ok(false);
        };
        self.warn_of_missing_submodules(commit, &inputs);
        Ok(true)
    }

    fn build_and_keep(
        &self,
        commit: &Commit,
        side: &Side,
        script: &Script,
        checkout: &Checkout,
        place: &Path,
    ) -> Result<Result<(), BuildFailure>> {
        let repository = self.repository()?;
        let settings = self.settings_for(side);
        if settings.build.is_some() && settings.meson_options.is_some() {
            self.events
                .warn("meson-options has no effect, since `build` replaces the default build");
        }
        self.events.step(format_args!(
            "building {commit} (log: {})",
            checkout.log.display()
        ));
        let start = Instant::now();
        let inputs = checkout.prepare(repository, commit, script)?;
        self.warn_of_missing_submodules(commit, &inputs);
        let outcome = checkout.build(commit, script, &self.events, &self.cancel)?;
        if let Some(input) = inputs.changed(repository).next() {
            let fact =
                format!("{input} changed during the build, so the driver will not be reused");
            self.tell_once(
                commit,
                Notice::warning(fact).with_advice(
                    "if the build writes it, have it write inside the checkout instead",
                ),
            );
            // A file that every build writes must not make every build start from scratch.
            inputs.without_outputs(repository).save(&checkout.home)?;
        }
        if let Err(mut failure) = outcome {
            if failure.is_of_setup() {
                failure.add_unmet(&self.needs_in(&checkout.folder, side)?);
            }
            return Ok(Err(failure));
        }

        let Ok(drivers) = kept::Built::find(&checkout.folder.join(&script.built), side) else {
            let cause = format!(
                "it left no driver at {}; check --built",
                script.built.display()
            );
            return Ok(Err(checkout.failure(commit, cause)?));
        };
        kept::keep(&drivers, &inputs, &checkout.folder, place)?;
        let subject = match commit.edits {
            Some(_) => commit.to_string(),
            None => commit.short_id().to_owned(),
        };
        self.events.step(format_args!(
            "built {subject} in {:.0} s",
            start.elapsed().as_secs_f64()
        ));
        Ok(Ok(()))
    }

    fn warn_of_missing_submodules(&self, commit: &Commit, inputs: &InputRecord) {
        for input in inputs.inputs() {
            if let BuildInput::MissingSubmodule(submodule) = input {
                let path = files::shell_line([submodule.path.to_string_lossy()]);
                let fact = format!(
                    "the repository lacks commit {:.11} of the submodule {path}, so the build goes without it",
                    submodule.commit
                );
                self.tell_once(commit, Notice::warning(fact).with_advice("run `git submodule update --init --recursive`, or `git fetch` in the submodule"));
            }
        }
    }

    /// A series would otherwise tell the same for every commit.
    fn tell_once(&self, commit: &Commit, notice: Notice) {
        let mut told = self.told.borrow_mut();
        if told.iter().all(|(_, known)| *known != notice) {
            self.events.tell(&notice);
        }
        let entry = (commit.tree.clone(), notice);
        if !told.contains(&entry) {
            told.push(entry);
        }
    }

    /// What was told of the build of `commit`, which bears on every run of its driver.
    pub fn notices_of(&self, commit: &Commit) -> Vec<Notice> {
        let told = self.told.borrow();
        let own = told.iter().filter(|(tree, _)| *tree == commit.tree);
        own.map(|(_, notice)| notice.clone()).collect()
    }
}
