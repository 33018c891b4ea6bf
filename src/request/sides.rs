//! What `--base`, `--head` and the options around them stand for.

use std::cell::LazyCell;
use std::ffi::OsString;
use std::path::Path;

use anyhow::{Result, bail, ensure};

use super::shaders::revisions_are_shaders;
use super::targets::{self, Named};
use super::{Arguments, Purpose};
use crate::formats::SavedRun;
use crate::formats::history::HistoryName;
use crate::model::{FileSource, Notice, OwnOptions, REVISION_PREFIX, Side, SideOptions, WORKTREE};
use crate::settings::{Settings, baselines};

/// Where the run of one side comes from.
#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    Saved(SavedRun),
    Compiled(Box<Side>),
}

impl Source {
    pub fn side(&self) -> Option<&Side> {
        match self {
            Self::Compiled(side) => Some(side),
            Self::Saved(_) => None,
        }
    }

    pub fn saved(&self) -> Option<&SavedRun> {
        match self {
            Self::Saved(saved) => Some(saved),
            Self::Compiled(_) => None,
        }
    }
}

impl From<Side> for Source {
    fn from(side: Side) -> Self {
        Self::Compiled(Box::new(side))
    }
}

/// The sides on one GPU and API. A command with one side has only a head.
#[derive(Clone, Debug, PartialEq)]
pub struct Sides {
    pub base: Option<Source>,
    pub head: Source,
}

impl Sides {
    /// The base, if there is one, and then the head.
    pub fn sources(&self) -> impl DoubleEndedIterator<Item = &Source> {
        self.base.iter().chain([&self.head])
    }

    /// The head, or else the base. Two saved runs have no such side.
    pub fn last_compiled(&self) -> Option<&Side> {
        self.sources().rev().find_map(Source::side)
    }
}

pub(super) struct ResolvedSides {
    pub targets: Vec<Sides>,
    pub stated: SideOptions,
    pub notes: Vec<Notice>,
    pub varies_shaders: bool,
}

pub(super) fn resolve(arguments: &Arguments, settings: &Settings) -> Result<ResolvedSides> {
    let purpose = &arguments.purpose;
    let takes_defaults = !arguments.sides.ignores_defaults
        && !arguments.corpus.is_built_in
        && *purpose != Purpose::CheckDrivers;
    let mut stated = arguments.sides.clone();
    let common = common_side(&stated, Side::default(), settings)?;
    // Asking git takes time that a comparison of two drivers need not spend.
    let is_of_shaders = LazyCell::new(|| revisions_are_shaders(&common, settings));
    if takes_defaults {
        add_default_names(&mut stated, settings, || *is_of_shaders);
    }
    let has_base = match purpose {
        Purpose::Compare | Purpose::Watch | Purpose::Sweep { .. } => true,
        // A default head alone is the one side, as it is for `run`.
        Purpose::Pipeline(_) => !stated.base.is_empty() || !arguments.sides.head.is_empty(),
        _ => false,
    };
    if !has_base {
        stated.base = OwnOptions::default();
        stated
            .head
            .name
            .take_if(|name| !settings.has_configuration(name) && names_saved_run(name, settings));
    }
    match *purpose {
        Purpose::Watch
            if stated.head.side.shaders.is_some() && stated.base.side.shaders.is_some() => {}
        Purpose::Watch => {
            stated
                .base
                .name
                .get_or_insert_with(|| format!("{REVISION_PREFIX}HEAD"));
            stated.head.name.get_or_insert_with(|| WORKTREE.to_owned());
        }
        // Without a base, each value is held against the head as it is.
        Purpose::Sweep { .. } if stated.base.is_empty() => stated.base = stated.head.clone(),
        Purpose::Sweep { .. } if stated.base.name.is_none() => {
            stated.base.name.clone_from(&stated.head.name)
        }
        _ => {}
    }

    let mut naming = Naming {
        stated: &stated,
        settings,
        is_of_shaders: &|| *is_of_shaders,
        notes: Vec::new(),
    };
    let mut base = has_base
        .then(|| naming.side("base", &stated.base))
        .transpose()?;
    let mut head = naming.side("head", &stated.head)?;
    let mut notes = naming.notes;
    let varies_shaders = match (purpose, &head) {
        (Purpose::Commits(_), _) => *is_of_shaders,
        (Purpose::Sweep { tries_macros: true }, Named::Side(side)) => {
            side.shaders.is_some()
                || side.driver_path().is_some()
                || (!side.is_from_source() && *is_of_shaders)
        }
        _ => false,
    };
    let names_shaders = base
        .iter()
        .chain([&head])
        .filter_map(Named::side)
        .any(|side| side.shaders.is_some());
    for named in base.iter_mut().chain([&mut head]) {
        let Named::Side(side) = named else { continue };
        if !varies_shaders {
            notes.extend(fit_driver_to_purpose(side, arguments));
        } else if let Purpose::Commits(range) = purpose {
            ensure!(
                arguments.sides.common.shaders.is_none(),
                "--shaders has no effect, since each commit of {range} has its own; drop it"
            );
            side.shaders = Some(FileSource::Worktree);
        }
        // Both sides must choose alike between a source and its compiled copy.
        if names_shaders {
            side.shaders.get_or_insert(FileSource::Worktree);
        }
    }

    let default_gpus = settings.default_gpus().filter(|_| takes_defaults);
    let targets = targets::spread(base, head, default_gpus, arguments, settings)?;
    check_fit(&targets, purpose)?;
    Ok(ResolvedSides {
        targets,
        stated,
        notes,
        varies_shaders,
    })
}

/// The one side that `options` state, with no default added.
pub(super) fn as_typed(options: &SideOptions, settings: &Settings) -> Result<Side> {
    let arguments = Arguments {
        sides: SideOptions {
            ignores_defaults: true,
            ..options.clone()
        },
        ..Arguments::default()
    };
    let targets = resolve(&arguments, settings)?.targets;
    Ok(targets[0].head.side().cloned().unwrap_or_default())
}

/// `--driver` and `--config` go before the default drivers, but not before a default that is a saved run or shaders.
fn add_default_names(
    stated: &mut SideOptions,
    settings: &Settings,
    is_of_shaders: impl Fn() -> bool,
) {
    let names_driver = stated.common.driver.is_some() || stated.config.is_some();
    let applies = |name: &String| {
        !names_driver
            || names_saved_run(name, settings)
            || (names_revision(name) && is_of_shaders())
    };
    stated.base.name = stated
        .base
        .name
        .take()
        .or(settings.default_base().filter(applies));
    stated.head.name = stated
        .head
        .name
        .take()
        .or(settings.default_head().filter(applies));
}

fn names_revision(name: &str) -> bool {
    !matches!(OsString::from(name).into(), FileSource::Path(_))
}

fn names_saved_run(name: &str, settings: &Settings) -> bool {
    baselines::find(&settings.root, name).is_some()
        || !baselines::parts(&settings.root, name).is_empty()
        || HistoryName::of(Path::new(name)).is_some()
}

/// Gives a note if a driver that the user named is set aside.
fn fit_driver_to_purpose(side: &mut Side, arguments: &Arguments) -> Option<Notice> {
    match &arguments.purpose {
        Purpose::Sweep { tries_macros: true } => {
            side.driver.get_or_insert(FileSource::Worktree);
            None
        }
        Purpose::Commits(range) => {
            side.driver.take()?;
            let name = arguments.sides.config.as_ref()?;
            Some(Notice::note(format_args!(
                "the driver of `{name}` is set aside, since each commit of {range} is built"
            )))
        }
        _ => None,
    }
}

/// Fails for sides that the command cannot work with.
fn check_fit(targets: &[Sides], purpose: &Purpose) -> Result<()> {
    for sides in targets {
        let mut compiled = sides.sources().filter_map(Source::side);
        match purpose {
            Purpose::Watch => ensure!(
                compiled.any(
                    |side| [&side.driver, &side.shaders].contains(&&Some(FileSource::Worktree))
                ),
                "--watch builds the checkout after every save, so one side must be `{WORKTREE}`; use --head {WORKTREE}"
            ),
            Purpose::Sweep { .. } => ensure!(
                sides.head.side().is_some(),
                "the head of a sweep is compiled, so it cannot be a saved run; `shaderstat report BASE A B` tabulates those"
            ),
            _ => {}
        }
    }
    Ok(())
}

/// Finds out what the name of a side stands for.
struct Naming<'a> {
    stated: &'a SideOptions,
    settings: &'a Settings,
    is_of_shaders: &'a dyn Fn() -> bool,
    notes: Vec<Notice>,
}

impl<'a> Naming<'a> {
    fn side(&mut self, label: &str, own: &'a OwnOptions) -> Result<Named<'a>> {
        let settings = self.settings;
        let Some(name) = own.name.as_deref() else {
            return self.layered(Side::default(), own.side.clone());
        };
        let with_source = || {
            let source = Some(OsString::from(name).into());
            let mut named = Side::default();
            if names_revision(name) && (self.is_of_shaders)() {
                named.shaders = source;
            } else {
                named.driver = source;
            }
            named.overridden_by(own.side.clone())
        };
        let parts = baselines::parts(&settings.root, name);
        let file = baselines::find(&settings.root, name);
        if name.starts_with(REVISION_PREFIX) {
            self.layered(Side::default(), with_source())
        } else if settings.has_configuration(name) {
            if let Some(file) = file {
                let note = Notice::note(format_args!("`{name}` is taken as the configuration"));
                self.notes.push(
                    note.with_advice(format_args!("for the baseline, name {}", file.display())),
                );
            }
            self.layered(settings.configuration(name)?, own.side.clone())
        } else if let Some(file) = file {
            refuse_changes_to_saved(label, file.display(), own)?;
            Ok(Named::File(SavedRun::File(file)))
        } else if !parts.is_empty() {
            refuse_changes_to_saved(label, name, own)?;
            let runs = parts
                .iter()
                .map(|part| baselines::path(&settings.root, part).map(SavedRun::File));
            Ok(Named::Baseline(name, runs.collect::<Result<_>>()?))
        } else if Path::new(name).exists() || name == WORKTREE {
            self.layered(Side::default(), with_source())
        } else if let Some(history) = HistoryName::of(Path::new(name)) {
            refuse_changes_to_saved(label, name, own)?;
            Ok(Named::History(
                history,
                common_side(self.stated, Side::default(), settings)?,
            ))
        } else {
            bail!("--{label} {name} is {}", choices(settings)?)
        }
    }

    fn layered(&self, named: Side, own: Side) -> Result<Named<'a>> {
        let side = common_side(self.stated, named, self.settings)?.overridden_by(own);
        let mut names = Vec::new();
        for count in side.counts() {
            let name = count.name.to_lowercase();
            ensure!(
                !names.contains(&name),
                "two counts are named `{}`; rename one",
                count.name
            );
            names.push(name);
        }
        Ok(Named::Side(side))
    }
}

/// Later layers override earlier ones: `--config`, the named configuration, the options for both sides.
fn common_side(stated: &SideOptions, named: Side, settings: &Settings) -> Result<Side> {
    let start = match &stated.config {
        Some(name) => settings.configuration(name)?,
        None => Side::default(),
    };
    Ok(start
        .overridden_by(named)
        .overridden_by(stated.common.clone()))
}

fn refuse_changes_to_saved(
    label: &str,
    name: impl std::fmt::Display,
    own: &OwnOptions,
) -> Result<()> {
    if let Some(option) = own.side.options().first() {
        bail!(
            "{name} is a saved run, which --{label}-{} cannot change; drop one or the other",
            option.name
        );
    }
    Ok(())
}

fn choices(settings: &Settings) -> Result<String> {
    let listed = |names: String| {
        if names.is_empty() {
            names
        } else {
            format!(" ({names})")
        }
    };
    Ok(format!(
        "not a configuration in shaderstat.toml{}, a baseline{}, a saved run or a driver's path; \
         a git revision is written rev:REV, and the checkout as it stands is {WORKTREE}",
        listed(settings.configuration_names().join(", ")),
        listed(baselines::list(&settings.root)?.join(", "))
    ))
}
