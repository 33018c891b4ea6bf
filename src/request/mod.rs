//! Arguments and settings, resolved once into all that a command needs to know.
//!
//! Nothing here starts a driver, builds one or reads a corpus.

mod again;
mod arguments;
mod corpus;
mod outputs;
mod saved;
mod shaders;
mod sides;
mod stored_commands;
mod targets;
#[cfg(test)]
mod tests;
mod unused;

use std::env;
use std::path::PathBuf;

use anyhow::{Result, ensure};

pub use again::Again;
pub use arguments::{Arguments, CorpusArguments, GateArguments, Purpose, WorkArguments};
pub use sides::{Sides, Source};

use crate::files::{self, Outputs};
use crate::formats::SavedRun;
use crate::formats::history::HistoryName;
use crate::gate::Policy;
use crate::model::{BuildSettings, Notice, Recipe, Run, Selection, Side, SideOptions, Validation};
use crate::settings::Settings;

pub struct Request {
    pub purpose: Purpose,
    pub settings: Settings,
    /// The sides for each GPU and API.
    pub targets: Vec<Sides>,
    /// The options that gave those sides, with the defaults filled in.
    pub stated: SideOptions,
    /// The runs that a command without sides reads.
    pub saved_runs: Vec<SavedRun>,
    /// No paths stand for the built-in shaders.
    pub paths: Vec<PathBuf>,
    pub selection: Selection,
    /// This narrows the selection further, for each target in its own way.
    pub again: Option<Again>,
    pub policy: Option<Policy>,
    pub asks_coverage: bool,
    /// Whether the commits of a range, and the macros of a sweep, are those of shaders and not of a driver.
    pub varies_shaders: bool,
    pub outputs: Outputs,
    pub work: WorkArguments,
    /// Where workers start, and what the paths in runs are relative to.
    pub folder: PathBuf,
    /// The repository, and how a side that does not say otherwise is built.
    pub build_defaults: BuildSettings,
    /// How an argument that could be read in two ways was taken.
    pub notes: Vec<Notice>,
}

impl Request {
    /// Resolves `arguments` with the settings that the working folder has now.
    pub fn new(arguments: Arguments) -> Result<Self> {
        let settings = match Settings::load() {
            // A mistake in the file need not stop a command that only needs to know where it lies.
            Err(_) if !is_steered_by_settings(&arguments) => Settings::locate()?,
            loaded => loaded?,
        };
        Self::resolve(arguments, settings)
    }

    pub fn resolve(arguments: Arguments, settings: Settings) -> Result<Self> {
        let mut request = Self {
            purpose: arguments.purpose.clone(),
            targets: Vec::new(),
            stated: arguments.sides.clone(),
            saved_runs: Vec::new(),
            paths: Vec::new(),
            selection: Selection::default(),
            again: arguments.corpus.again.clone(),
            policy: arguments
                .gate
                .as_ref()
                .map(|gate| policy(gate, &settings))
                .transpose()?,
            asks_coverage: arguments.asks_coverage,
            varies_shaders: false,
            outputs: outputs::checked(&arguments, &settings)?,
            work: arguments.work.clone(),
            folder: env::current_dir()?,
            build_defaults: settings.revisions.clone(),
            notes: Vec::new(),
            settings,
        };
        match &arguments.purpose {
            Purpose::NoSide(_) => {}
            Purpose::Pack => request.resolve_corpus(&arguments.corpus)?,
            Purpose::ReadRuns(names) => {
                let locate = |name: &PathBuf| {
                    saved::locate(name, &arguments.sides.common, &request.settings)
                };
                request.saved_runs = names.iter().map(locate).collect::<Result<_>>()?;
            }
            Purpose::UpdateBaseline(name) => {
                request.follow_stored_recipe(name, &arguments.sides)?
            }
            Purpose::CheckDrivers => request.resolve_sides(&arguments)?,
            _ => {
                request.resolve_sides(&arguments)?;
                request.resolve_corpus(&arguments.corpus)?;
            }
        }
        if let Purpose::SaveBaseline(_) | Purpose::UpdateBaseline(_) = &arguments.purpose {
            request.work_from_root()?;
        }
        unused::refuse(&arguments, &request)?;
        request.choose_repository()?;

        let of_sides = request.sources().filter_map(Source::saved);
        for saved in of_sides.chain(&request.saved_runs) {
            request.outputs.refuse_if_input("run", saved.file())?;
            if let (SavedRun::History(commit), Some(_)) = (saved, &request.policy) {
                commit.refuse_unless_compiled_whole()?;
            }
        }
        let outputs = &request.outputs;
        let in_corpus = outputs.0.iter().filter(|file| request.has_in_corpus(file));
        outputs.refuse_if_input("file", in_corpus)?;
        Ok(request)
    }

    pub fn validation(&self) -> Validation {
        self.work.validation.unwrap_or(self.work.usual_validation)
    }

    /// Every side of every target.
    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        self.targets.iter().flat_map(Sides::sources)
    }

    pub fn compiled_sides(&self) -> impl Iterator<Item = &Side> {
        self.sources().filter_map(Source::side)
    }

    pub fn load_saved_runs(&self) -> Result<Vec<Run>> {
        SavedRun::load_all(&self.saved_runs.iter().collect::<Vec<_>>())
    }

    /// What makes the run of `side` again, from the project's root and under any limits.
    pub fn stored_recipe(&self, side: Side) -> Result<Recipe> {
        let recipe = Recipe {
            paths: self.paths.clone(),
            selection: self.selection.clone(),
            side,
            rounds: self.work.rounds,
            ..Recipe::default()
        };
        Ok(recipe
            .anchored_at(&env::current_dir()?)
            .relative_to(&self.settings.root))
    }

    /// The heads that `options` would give a command with one side, on each GPU.
    pub fn heads_for(&self, options: &SideOptions) -> Result<Vec<Side>> {
        let arguments = Arguments {
            sides: options.clone(),
            takes_several_targets: true,
            ..Arguments::default()
        };
        let targets = sides::resolve(&arguments, &self.settings)?.targets;
        Ok(targets
            .iter()
            .filter_map(|sides| sides.head.side().cloned())
            .collect())
    }

    fn resolve_sides(&mut self, arguments: &Arguments) -> Result<()> {
        let resolved = sides::resolve(arguments, &self.settings)?;
        self.targets = resolved.targets;
        self.stated = resolved.stated;
        self.notes = resolved.notes;
        self.varies_shaders = resolved.varies_shaders;
        Ok(())
    }

    pub fn change_sides(&mut self, change: impl Fn(&Side) -> Side) {
        for sides in &mut self.targets {
            for source in sides.base.iter_mut().chain([&mut sides.head]) {
                if let Source::Compiled(side) = source {
                    **side = change(side);
                }
            }
        }
    }

    /// A baseline's paths start at the project's root, so that it is the same from whichever folder it is made.
    fn work_from_root(&mut self) -> Result<()> {
        ensure!(
            self.selection.shard.is_none(),
            "a baseline is not a shard; `merge` the shards, and save the merged run"
        );
        let here = std::mem::replace(&mut self.folder, self.settings.root.clone());
        self.change_sides(|side| side.anchored_at(&here));
        Ok(())
    }

    fn choose_repository(&mut self) -> Result<()> {
        let named: Vec<_> = self
            .compiled_sides()
            .filter_map(|side| side.repo.clone())
            .collect();
        let Some(first) = named.first() else {
            return Ok(());
        };
        let default = self.build_defaults.repo.as_ref().unwrap_or(&self.folder);
        for side in self.compiled_sides().filter(|side| side.is_from_source()) {
            let repo = side.repo.as_ref().unwrap_or(default);
            ensure!(
                files::resolved(repo) == files::resolved(first),
                "the sides are of two repositories, {} and {}; fetch one into the other",
                first.display(),
                repo.display()
            );
        }
        self.build_defaults.repo = Some(first.clone());
        Ok(())
    }
}

fn is_steered_by_settings(arguments: &Arguments) -> bool {
    match &arguments.purpose {
        Purpose::NoSide(_) => false,
        Purpose::ReadRuns(names) => {
            arguments.gate.is_some() || names.iter().any(|name| HistoryName::of(name).is_some())
        }
        _ => true,
    }
}

fn policy(gate: &GateArguments, settings: &Settings) -> Result<Policy> {
    let mut policy = Policy::new(settings)?;
    for (scope, statistic, limit) in &gate.limits {
        policy.set_limit(*scope, statistic, *limit);
    }
    for (statistic, limit) in &gate.budgets {
        policy.set_budget(statistic, *limit)?;
    }
    for &check in &gate.allowed {
        policy.allow(check);
    }
    policy.min_compiled = gate.min_compiled.or(policy.min_compiled);
    let min_coverage = gate.min_coverage.or(policy.min_coverage);
    policy.min_coverage = min_coverage.filter(|_| gate.judges_coverage);
    Ok(policy)
}
