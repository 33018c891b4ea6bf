//! What a command was told, before settings and defaults have their say.

use std::num::NonZero;
use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use super::Again;
use crate::gate::{Check, Limit, Scope, Share};
use crate::model::{Limits, Shard, SideOptions, Validation};

#[derive(Clone, Default)]
pub struct Arguments {
    pub purpose: Purpose,
    pub sides: SideOptions,
    pub corpus: CorpusArguments,
    pub work: WorkArguments,
    /// A command that is to give a verdict has these.
    pub gate: Option<GateArguments>,
    /// Whether to measure which of the driver's changed lines the corpus runs.
    pub asks_coverage: bool,
    /// The file for a run, which may replace a baseline under the rule for that.
    pub run_output: Option<PathBuf>,
    /// The other files to write, which never may.
    pub outputs: Vec<PathBuf>,
    /// Whether a list of GPUs or both APIs are welcome.
    pub takes_several_targets: bool,
}

/// Which sides a command needs. An option that does not serve its purpose is refused.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Purpose {
    /// One side, which is compiled.
    #[default]
    Run,
    /// A base and a head.
    Compare,
    /// The same after every save, with the worktree as one of them.
    Watch,
    /// A base, and a head that values are tried on.
    Sweep { tries_macros: bool },
    /// One side whose driver, or whose shaders, are those of each commit of this range.
    Commits(String),
    /// The pipeline of this key, on one side or two.
    Pipeline(String),
    /// One side, whose run becomes the baseline of this name.
    SaveBaseline(String),
    /// The side that the baseline of this name was made on.
    UpdateBaseline(String),
    /// These saved runs, whose GPU may be named.
    ReadRuns(Vec<PathBuf>),
    /// The sides are only stated, and nothing of a corpus is compiled on them.
    CheckDrivers,
    /// Loose shaders become an archive, and no driver takes part.
    Pack,
    /// No side at all. The text says what the command does instead, such as "copies a saved run".
    NoSide(&'static str),
}

#[derive(Clone, Default)]
pub struct CorpusArguments {
    pub paths: Vec<PathBuf>,
    /// Whether the built-in shaders stand in place of paths.
    pub is_built_in: bool,
    pub only: Vec<String>,
    pub only_from: Vec<PathBuf>,
    pub again: Option<Again>,
    pub sample_percent: Option<f64>,
    pub shard: Option<Shard>,
}

impl CorpusArguments {
    /// The options that were given, by name.
    pub(super) fn given(&self) -> Vec<&'static str> {
        let Self {
            paths,
            is_built_in,
            only,
            only_from,
            again,
            sample_percent,
            shard,
        } = self;
        names_of_given(&[
            ("PATH", !paths.is_empty()),
            ("--demo", *is_built_in),
            ("--only", !only.is_empty()),
            ("--only-from", !only_from.is_empty()),
            ("--again", again.is_some()),
            ("--sample", sample_percent.is_some()),
            ("--shard", shard.is_some()),
        ])
    }
}

/// How the work is done, which changes no result but for what fails under a limit.
#[derive(Clone, Default)]
pub struct WorkArguments {
    pub jobs: Option<u16>,
    /// Zero stands for no limit, here and for the memory.
    pub timeout: Option<Duration>,
    pub memory_limit: Option<u64>,
    pub keeps_going: bool,
    pub skips_cache: bool,
    pub verbose: bool,
    /// How many tasks of a cluster share the work.
    pub cluster_shards: Option<u32>,
    /// How often everything is compiled, if more than once.
    pub rounds: Option<u32>,
    pub validation: Option<Validation>,
    /// The command's own choice, which holds unless the user makes one.
    pub usual_validation: Validation,
    /// Whether the figures are wanted at once, and the second look comes in a later request.
    pub is_first_glance: bool,
}

impl WorkArguments {
    pub fn jobs_or_cores(&self) -> usize {
        match self.jobs {
            Some(jobs) => usize::from(jobs),
            None => thread::available_parallelism().map_or(1, NonZero::get),
        }
    }

    pub fn limits(&self) -> Limits {
        let usual = Limits::default();
        Limits {
            time: self.timeout.or(usual.time).filter(|time| !time.is_zero()),
            memory: self
                .memory_limit
                .or(usual.memory)
                .filter(|&bytes| bytes > 0),
        }
    }

    /// The options that were given, by name.
    pub(super) fn given(&self) -> Vec<&'static str> {
        let Self {
            jobs,
            timeout,
            memory_limit,
            keeps_going,
            skips_cache,
            verbose,
            cluster_shards,
            rounds,
            validation,
            usual_validation: _,
            is_first_glance: _,
        } = self;
        names_of_given(&[
            ("--jobs", jobs.is_some()),
            ("--timeout", timeout.is_some()),
            ("--memory-limit", memory_limit.is_some()),
            ("--keep-going", *keeps_going),
            ("--no-cache", *skips_cache),
            ("--verbose", *verbose),
            ("--slurm", cluster_shards.is_some()),
            ("--repeat", rounds.is_some()),
            ("--validate", validation.is_some()),
        ])
    }
}

fn names_of_given(options: &[(&'static str, bool)]) -> Vec<&'static str> {
    let given = options.iter().filter(|(_, is_given)| *is_given);
    given.map(|(name, _)| *name).collect()
}

/// What the command line changes in the gate's policy.
#[derive(Clone, Default)]
pub struct GateArguments {
    /// Each limit with the name of its statistic.
    pub limits: Vec<(Scope, String, Limit)>,
    pub budgets: Vec<(String, Limit)>,
    pub min_compiled: Option<Share>,
    pub min_coverage: Option<Share>,
    /// Whether the command can measure coverage. A least share in the settings is for no other.
    pub judges_coverage: bool,
    pub allowed: Vec<Check>,
}

impl GateArguments {
    pub fn is_empty(&self) -> bool {
        self.limits.is_empty()
            && self.budgets.is_empty()
            && self.min_compiled.is_none()
            && self.allowed.is_empty()
    }
}
