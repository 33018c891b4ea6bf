//! A side that is ready to be measured, with its own view of the corpus.

use std::cell::Cell;
use std::collections::HashSet;
use std::rc::Rc;

use super::LastComparison;
use super::corpora::Opened;
use crate::build::Commit;
use crate::corpus::Corpus;
use crate::engine::{Engine, Picks};
use crate::model::{Api, FileSource, Hash, InputKind, Limits, Run, Selection, Side};
use crate::request::Source;

/// The corpus as one side's options make it, and the part of that which the side compiles.
#[derive(Clone)]
pub struct CorpusView {
    pub engine: Rc<Engine>,
    pub picks: Picks,
    pub(super) _opened: Rc<Opened>,
}

impl CorpusView {
    pub fn corpus(&self) -> &Corpus {
        self.engine.corpus()
    }

    /// These pipelines may be the ones that fail, so a side does not stop for that.
    pub(super) fn narrowed(&self, hashes: &HashSet<Hash>) -> Self {
        let mut picks = self
            .picks
            .narrowed(|&pipeline| hashes.contains(&self.hash_of(pipeline)));
        picks.may_all_fail = true;
        Self {
            engine: self.engine.clone(),
            picks,
            _opened: self._opened.clone(),
        }
    }

    pub(super) fn hash_of(&self, pipeline: usize) -> Hash {
        self.corpus().pipelines[pipeline].id.hash
    }

    /// Whether both have the same shaders, so that one pool can compile them side by side.
    pub fn is_shared_with(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.engine, &other.engine)
    }
}

/// What the runs of one target have shown so far.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Evidence {
    #[default]
    NoRun,
    NoShader,
    /// Programs were linked, and the driver said nothing of them.
    NoStatistics,
    Shaders,
}

#[derive(Clone)]
pub struct Plan {
    /// Such as `base`, or a commit's id. The only side of a command has none.
    pub label: String,
    /// A compiled side names its API.
    pub source: Source,
    /// The commit to build the driver from, if it is built.
    pub commit: Option<Commit>,
    pub view: CorpusView,
    /// Whether `view` is still that of a side with other shaders, so that a run must open its own.
    pub(super) lacks_own_view: bool,
    pub(super) selection: Selection,
    /// Whether a commit gives it shaders, and not a driver.
    pub(super) varies_shaders: bool,
    pub limits: Limits,
    /// The only pipelines to compile, where an earlier run has the results of the others.
    pub(super) only: Option<HashSet<Hash>>,
    /// All plans of one target share this, and so do those that are made from them.
    pub(super) evidence: Rc<Cell<Evidence>>,
}

impl Plan {
    pub fn side(&self) -> Option<&Side> {
        self.source.side()
    }

    /// The same with the driver or the shaders of `commit`, under its id.
    pub fn at(&self, commit: &Commit) -> Self {
        let label = commit.short_id().to_owned();
        match self.side().filter(|_| self.varies_shaders) {
            Some(side) => {
                let shaders = Some(FileSource::Revision(commit.id.clone()));
                self.varied(
                    label,
                    Side {
                        shaders,
                        ..side.clone()
                    },
                    self.commit.clone(),
                )
            }
            None => Self {
                label,
                commit: Some(commit.clone()),
                ..self.clone()
            },
        }
    }

    /// Another side, whose driver is built from `commit` if there is one.
    pub fn varied(&self, label: String, side: Side, commit: Option<Commit>) -> Self {
        let has_other_shaders = self
            .side()
            .is_some_and(|own| own.shader_settings() != side.shader_settings());
        Self {
            label,
            source: side.into(),
            commit,
            lacks_own_view: self.lacks_own_view || has_other_shaders,
            ..self.clone()
        }
    }

    /// The same for these pipelines alone.
    pub fn narrowed(&self, hashes: &HashSet<Hash>) -> Self {
        Self {
            view: self.view.narrowed(hashes),
            only: Some(hashes.clone()),
            ..self.clone()
        }
    }

    pub(super) fn take_as_evidence(&self, run: &Run) {
        // A shard's share of the corpus may hold no shader.
        let counts = run.shader_count() > 0 || run.selection().shard.is_some();
        let shown = if counts {
            Evidence::Shaders
        } else if run.input_kind() == InputKind::Programs && run.without_shaders().next().is_some()
        {
            Evidence::NoStatistics
        } else {
            Evidence::NoShader
        };
        self.evidence.set(self.evidence.get().max(shown));
    }

    pub fn compiled_nothing(&self) -> bool {
        matches!(
            self.evidence.get(),
            Evidence::NoShader | Evidence::NoStatistics
        )
    }

    /// Why [`Self::compiled_nothing`] holds, and what to do about it.
    pub(super) fn reason_for_nothing(&self) -> &'static str {
        match self.evidence.get() {
            Evidence::NoStatistics => {
                "the driver links the programs, but reports no statistics for this GPU, so name another --gpu"
            }
            _ => "the lines above give the reasons, and another --gpu or --driver may help",
        }
    }
}

/// The plans for one GPU and API. A command with one side has only a head.
pub struct Plans {
    pub base: Option<Plan>,
    pub head: Plan,
    /// Two saved runs have none, and neither has a machine without a folder for the cache.
    pub last_comparison: Option<LastComparison>,
}

impl Plans {
    /// The base, if there is one, and then the head.
    pub fn all(&self) -> impl DoubleEndedIterator<Item = &Plan> {
        self.base.iter().chain([&self.head])
    }

    /// The commits that are built, unless the head may have the checkout's edits, as a build folder does.
    pub(super) fn commits_that_lack_edits(&self) -> Vec<&Commit> {
        let last = self.all().rev().find_map(Plan::side);
        if last.is_some_and(|side| side.driver_path().is_some() || side.shaders.is_some()) {
            return Vec::new();
        }
        self.all().filter_map(|plan| plan.commit.as_ref()).collect()
    }

    pub(super) fn target_name(&self) -> String {
        self.all()
            .rev()
            .find_map(Plan::side)
            .map(target_name)
            .unwrap_or_default()
    }
}

/// Such as `navi21`, or `navi21 with --api gl`.
pub(super) fn target_name(side: &Side) -> String {
    let gpu = side.gpu.as_deref().unwrap_or("the default GPU");
    match side.api {
        Some(api) if api != Api::Vulkan => format!("{gpu} with --api {api}"),
        _ => gpu.to_owned(),
    }
}
