//! A side that is started: its workers, and what they found themselves running on.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use anyhow::{Result, bail};

use super::surroundings::{ChangedFile, Surroundings};
use crate::build::{Commit, Edits};
use crate::driver::spirv_opt::Optimizer;
use crate::events::Events;
use crate::model::{
    BuildSettings, CommandLine, Defaults, Failure, FailureKind, FileSource, InputKind, Provenance,
    Recipe, Side,
};
use crate::pool::Workers;
use crate::process::locked;
use crate::shaders::CorpusSource;
use crate::words::labelled;

pub struct StartedSide {
    /// A name such as `base`. The only side of a command has none.
    pub label: String,
    /// The side with its target and the inherited variables filled in, so that it starts the same anywhere.
    pub resolved: Side,
    pub provenance: Provenance,
    pub workers: Workers,
    /// The same side, stated in a way that outlasts the path that a revision was built to.
    pub(super) lasting: Side,
    pub(super) defaults: Defaults,
    /// The inherited variables that the driver had not asked for when it had started.
    pub(super) unread: BTreeMap<String, String>,
    pub(super) surroundings: Mutex<Surroundings>,
    /// The same side with the validation that this one turns off.
    pub(super) validated: Option<Box<Self>>,
    /// Whether its driver's pipeline cache has turned out to be unfit for sharing results among twins.
    pub(super) has_false_hits: AtomicBool,
    /// Whether the target is a stand-in that nobody asked for.
    pub(super) is_default_target: bool,
    /// How long it took to start, until a summary line has reported that.
    pub(super) starting_time: Mutex<Duration>,
}

impl StartedSide {
    /// Records that its driver was built from `commit`.
    pub fn built_from(&mut self, commit: &Commit, settings: BuildSettings) {
        self.provenance.revision = Some(commit.id.clone());
        self.provenance.edits = commit.edits.as_ref().map(ToString::to_string);
        let driver = match commit.edits {
            None => FileSource::Revision(commit.short_id().to_owned()),
            Some(Edits::Uncommitted) => FileSource::Worktree,
            // Only the kept driver's path can name this one.
            Some(Edits::Define(_) | Edits::Probes) => return,
        };
        self.lasting = Side {
            driver: Some(driver),
            ..self.resolved.clone().with_build_settings(settings)
        };
    }

    pub fn input_kind(&self) -> InputKind {
        self.workers.launch.api.input_kind()
    }

    /// The inherited variables that the driver read only for some pipeline.
    pub fn late_variables(&self) -> BTreeMap<String, String> {
        let mut late = self.unread.clone();
        late.retain(|name, _| self.workers.asked.contains(name));
        late
    }

    pub(super) fn record_late_variables(&self, provenance: &mut Provenance) {
        let mut late = self.late_variables();
        late.retain(|name, _| !self.resolved.env.contains_key(name));
        if provenance.selection.shard.is_some() {
            provenance.read_late.extend(late.keys().cloned());
        }
        provenance.side.env.extend(late);
    }

    /// Puts the side's label, if it has one, before `text`.
    pub fn labelled(&self, text: impl Display) -> String {
        labelled(&self.label, text)
    }

    /// Says what `sides` run on, and which of their options the driver would ignore.
    pub fn announce(sides: &[Self], events: &Events) {
        if let Some(side) = sides.iter().find(|side| side.is_default_target) {
            let gpu = &side.provenance.gpu;
            events.note(format_args!(
                "no GPU was named or found, so the target is {gpu}; --gpu picks another"
            ));
        }
        for side in sides {
            events.step(side.labelled(&side.provenance));
            side.tell_warnings(events);
        }
    }

    pub fn tell_warnings(&self, events: &Events) {
        for warning in &self.provenance.warnings {
            events.tell(&warning.labelled(&self.label));
        }
    }

    pub(super) fn surroundings(&self) -> MutexGuard<'_, Surroundings> {
        locked(&self.surroundings)
    }

    /// Takes the files that steer the driver as they are now. Workers that knew others are ended.
    pub(super) fn catch_up(&self) {
        let mut surroundings = self.surroundings();
        if surroundings.first_change().is_some() {
            self.workers.dismiss();
            *surroundings = Surroundings::read(&self.resolved, &self.workers);
        }
    }

    /// From now on, a change to a file that steers the driver counts even if it is undone.
    pub(super) fn listen_for_changes(&self) {
        self.surroundings().watch.listen_for_changes();
    }

    /// A file that has changed since [`Self::catch_up`], so that results may be of either state.
    pub(super) fn changed_file(&self) -> Result<Option<ChangedFile>> {
        let libraries = &self.workers.greeting.libraries;
        if let Some(library) = libraries.iter().find(|library| library.is_overwritten()) {
            bail!(
                "{} changed during the run; run again once its build is done",
                library.path.display()
            );
        }
        Ok(self.surroundings().first_change())
    }

    pub fn optimizer(&self) -> Option<&Optimizer> {
        self.workers.setup.optimizer.as_ref()
    }

    /// What compiles `input`, whose paths start at the working folder, on this side alone.
    pub fn recipe_for(&self, input: CorpusSource) -> Recipe {
        let input = Recipe {
            paths: input.paths,
            side: Side {
                shaders: input.origin,
                ..Side::default().with_shader_options(input.shaders)
            },
            ..Recipe::default()
        };
        let input = input.anchored_at(&std::env::current_dir().unwrap_or_default());
        let side = Side {
            shaders: input.side.shaders.clone(),
            ..self
                .lasting
                .clone()
                .with_shader_options(input.side.shader_options())
        };
        Recipe { side, ..input }.relative_to(&self.workers.launch.folder)
    }

    /// Adds to `failure` the commands that compile its pipeline of `input` alone, if it is worth that.
    pub(super) fn with_commands(
        &self,
        failure: &Failure,
        input: CorpusSource,
        name: &str,
    ) -> Failure {
        let is_worth_repeating = failure.kind.is_drivers_fault() || failure.signal.is_some();
        if input.paths.is_empty() || !is_worth_repeating {
            return failure.clone();
        }
        let mut recipe = self.recipe_for(input);
        let debug = CommandLine::debug(name, &recipe, self.defaults);
        recipe.selection.only = vec![name.to_owned()];
        match failure.kind {
            FailureKind::TimedOut => recipe.limits.time = self.workers.limits.time,
            FailureKind::OutOfMemory => recipe.limits.memory = self.workers.limits.memory,
            _ => {}
        }
        Failure {
            repeat: Some(CommandLine::repeat(&recipe, self.defaults).to_string()),
            debug: Some(debug.to_string()),
            ..failure.clone()
        }
    }
}
