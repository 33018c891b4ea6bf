//! From a git revision, or the checkout as it stands, to a driver, built once.

mod branch;
mod checkout;
mod crates;
mod define;
mod driver_set;
mod failure;
mod folders;
mod followers;
mod git;
mod inputs;
mod kept;
mod llvm;
mod meson;
mod named_inputs;
mod needs;
mod overlay;
pub mod probes;
mod saves;
mod script;
mod shader_tree;
mod submodule;
mod switch;
mod tools;
mod undoing;
mod worktree;

use std::cell::{OnceCell, RefCell};
use std::iter;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Result;

pub use branch::Rewritten;
use checkout::Checkout;
use driver_set::DriverSet;
pub use failure::BuildFailure;
use folders::Shelf;
pub use folders::{clear, usage};
pub use followers::{LeftBehind, RefKind};
pub use git::{Commit, Edits, Range, Repository};
use inputs::{BuildInput, InputRecord};
pub use kept::MAX_KEPT_DRIVERS;
use llvm::InstalledLlvm;
use meson::MesonBuild;
pub use needs::Need;
pub use saves::{Save, Saves};
use script::{Method, Script};
pub use shader_tree::ShaderTree;
pub use worktree::{Worktree, is_in_mesa};

use crate::digest::Digest;
use crate::events::Events;
use crate::files::{self, Outputs};
use crate::model::{BuildSettings, FileSource, Notice, Side};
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
    /// The sides whose drivers are built together.
    sharing: Vec<Side>,
    llvm: OnceCell<InstalledLlvm>,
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
            sharing: Vec::new(),
            llvm: OnceCell::new(),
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
            Some(FileSource::Revision(revision)) => self.repository()?.commit(revision).map(Some),
            Some(FileSource::Worktree) => {
                if self.snapshot.get().is_none() {
                    let _ = self.snapshot.set(self.worktree()?.snapshot()?);
                }
                Ok(self.snapshot.get().cloned())
            }
            Some(FileSource::Path(_)) | None => Ok(None),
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

    /// Lets one build serve all of `sides` that have the same settings.
    pub fn share_among(&mut self, sides: Vec<Side>) {
        self.sharing = sides;
    }

    /// `side`, and those of `others` whose drivers are built together with its own.
    fn built_with<'a>(&self, side: &'a Side, others: &'a [Side]) -> Vec<&'a Side> {
        let settings = self.settings_for(side);
        let is_alike =
            |other: &&Side| settings.build.is_none() && self.settings_for(other) == settings;
        iter::once(side)
            .chain(others.iter().filter(is_alike))
            .collect()
    }

    /// The script that builds `commit` for `sides`, which have the same settings.
    fn script_for(&self, commit: &Commit, sides: &[&Side]) -> Result<Script> {
        let settings = self.settings_for(sides[0]);
        if let Some(command) = &settings.build {
            return Script::new(&settings, Method::UsersCommand(command.clone()));
        }
        let version_file = format!("{}:VERSION", commit.id);
        let version = self.repository()?.git(&["cat-file", "blob", &version_file]);
        let build = MesonBuild::new(
            DriverSet::of(sides.iter().copied())?,
            settings.meson_options.as_deref().unwrap_or_default(),
            self.llvm.get_or_init(InstalledLlvm::find),
            &version.unwrap_or_default(),
        )?;
        Script::new(&settings, Method::Default(build))
    }

    fn lock_work_tree(&self, script: &Script) -> Result<Checkout> {
        let repository = self.repository()?.common.as_os_str().as_encoded_bytes();
        let key = Digest::of([script.digest().as_ref(), repository]);
        Checkout::lock(&Shelf::WorkTrees.folder_for(key)?, &self.events)
    }

    /// Has Meson set up the user's checkout for `sides`, in our own work tree, and tells what it
    /// found. That is nothing outside a checkout of Mesa, or for the user's own build command.
    pub fn needs(&self, sides: &[Side]) -> Result<Vec<Need>> {
        let folder = std::path::absolute(&self.folder)?;
        let is_mesa = |root: &Path| root.join(".git").exists() && is_in_mesa(root);
        let by_default = sides
            .iter()
            .find(|side| self.settings_for(side).build.is_none());
        let Some(side) = by_default.filter(|_| folder.ancestors().any(is_mesa)) else {
            return Ok(Vec::new());
        };
        let commit = self.worktree()?.snapshot()?;
        let script = self.script_for(&commit, &self.built_with(side, sides))?;
        let Some(build) = script.meson() else {
            return Ok(Vec::new());
        };
        let checkout = self.lock_work_tree(&script)?;
        self.events.step(format_args!(
            "asking Meson to set up {} (log: {})",
            build.drivers.names(),
            checkout.log.display()
        ));
        checkout.prepare(self.repository()?, &commit, &script)?;
        needs::ask_meson(build, &checkout, &commit, &self.events, &self.cancel)
    }

    /// The prefix with the driver of `commit` that `side` needs. It is built unless it is kept.
    pub fn build(&self, commit: &Commit, side: &Side) -> Result<Result<PathBuf, BuildFailure>> {
        let sides = self.built_with(side, &self.sharing);
        let script = self.script_for(commit, &sides)?;
        if side.driver == Some(FileSource::Worktree)
            && let Some(notice) = self.worktree()?.left_out(&script.built)?
        {
            self.tell_once(commit, notice);
        }
        let place = place_for(commit, side, &script)?;
        if let Some(kept) = self.reusable(commit, side, &script, &place)? {
            return Ok(Ok(kept));
        }
        let checkout = self.lock_work_tree(&script)?;
        // Whoever held the lock may have built it.
        if let Some(kept) = self.reusable(commit, side, &script, &place)? {
            return Ok(Ok(kept));
        }
        Ok(self
            .build_and_keep(commit, &sides, &script, &checkout, &place)?
            .map(|()| place))
    }

    /// `place` if it holds the driver, or else a build for other targets that has it too.
    fn reusable(
        &self,
        commit: &Commit,
        side: &Side,
        script: &Script,
        place: &Path,
    ) -> Result<Option<PathBuf>> {
        let mut places = vec![place.to_owned()];
        if script.meson().is_some() {
            let wanted = script.driver_digests(&DriverSet::of([side])?, &commit.tree);
            places.extend(kept::holding(&wanted)?);
        }
        for place in places {
            if let Some(inputs) = kept::reusable(&place, side, self.repository()?) {
                self.warn_of_missing_submodules(commit, &inputs);
                return Ok(Some(place));
            }
        }
        Ok(None)
    }

    fn build_and_keep(
        &self,
        commit: &Commit,
        sides: &[&Side],
        script: &Script,
        checkout: &Checkout,
        place: &Path,
    ) -> Result<Result<(), BuildFailure>> {
        let repository = self.repository()?;
        let settings = self.settings_for(sides[0]);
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
        let command = script.command_in(&checkout.folder)?;
        let outcome = checkout.run(command, commit, &self.events, &self.cancel)?;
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
            if let Some(build) = script.meson() {
                needs::advise(&mut failure, build, &checkout.folder);
            }
            return Ok(Err(failure));
        }

        let Ok(drivers) = kept::Built::find(&checkout.folder.join(&script.built), sides) else {
            let cause = format!(
                "it left no driver at {}; check --built",
                script.built.display()
            );
            return Ok(Err(checkout.failure(commit, cause)?));
        };
        let digests = script
            .meson()
            .map(|build| script.driver_digests(&build.drivers, &commit.tree));
        kept::keep(
            &drivers,
            &digests.unwrap_or_default(),
            &inputs,
            &checkout.folder,
            place,
        )?;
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

/// Drivers are kept by tree, so that rewording a commit builds nothing.
fn place_for(commit: &Commit, side: &Side, script: &Script) -> Result<PathBuf> {
    // The default build's command names its drivers, and the user's own does not.
    let content = match script.meson() {
        Some(_) => commit.tree.clone(),
        None => format!("{} {}", commit.tree, side.api.unwrap_or_default()),
    };
    Shelf::Drivers.folder_for(Digest::of([script.digest().as_ref(), content.as_bytes()]))
}
