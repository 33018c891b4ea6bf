//! What the gate found, in numbers and variants. `report/` puts it into words.

use super::{Account, Limit, Scope, Share};
use crate::diff::{Change, Coverage, LostEffect, WhichRun};
use crate::model::{Amount, CpuSeconds, Failure, InputKind, Shard, Validation};

/// How many shaders, pipelines or apps a broken rule names.
pub(super) const MAX_EXAMPLES: usize = 5;

#[derive(Debug, Default)]
pub struct Verdict {
    pub account: Account,
    pub coverage: Coverage,
    pub loosened: Vec<Loosened>,
    /// The gate passes if there is none.
    pub violations: Vec<Violation>,
    /// The rules that hold.
    pub kept: Vec<Rule>,
    /// What is reported but passes.
    pub remarks: Vec<Remark>,
    /// These are a warning, since a right optimisation removes effects too.
    pub lost_effects: Vec<LostEffect>,
}

impl Verdict {
    /// The pipeline to debug first, of those that newly fail. A failed self-check comes first.
    pub fn new_failure(&self) -> Option<&Failure> {
        let causes = self
            .violations
            .iter()
            .find_map(|violation| match violation {
                Violation::NewFailures(causes) => Some(&causes.first),
                _ => None,
            })?;
        let failures = causes.iter().map(|(_, (failure, _))| failure);
        failures.min_by_key(|failure| !failure.is_failed_self_check())
    }

    /// The key of a shader that has come to differ between identical compiles.
    pub fn unstable_shader(&self) -> Option<&str> {
        self.violations
            .iter()
            .find_map(|violation| match violation {
                Violation::NewInstability(shaders) => Some(shaders.first.first()?.0.as_str()),
                _ => None,
            })
    }

    pub fn passed(&self) -> bool {
        self.violations.is_empty()
    }

    pub fn breaks(&self, check: Check) -> bool {
        let mut rules = self.violations.iter().map(Violation::rule);
        rules.any(|rule| rule == Rule::Check(check))
    }
}

/// A default limit that a file or an option has made looser.
#[derive(Debug)]
pub struct Loosened {
    pub scope: Scope,
    pub statistic: String,
    pub default: Limit,
    pub limit: Limit,
    /// The option, or the file and line.
    pub origin: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Rule {
    Check(Check),
    MinCompiled,
    MinCoverage,
    /// A limit on the statistic of this name.
    Limit(Scope, String),
    Budget(String),
}

/// A rule that has no limit to set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Check {
    /// A pipeline newly crashes, times out, runs out of memory or is rejected
    NewFailures,
    /// More than one pipeline crashes in the head alone, and then compiles
    NewFlakiness,
    /// A shader differs between identical compiles in the head alone
    NewInstability,
    /// A shader of the base is gone
    LostShaders,
    /// A shader no longer has a statistic that has a limit
    LostStatistics,
    /// The runs share no shader
    NothingInCommon,
    /// A file of the corpus cannot be read on one side or both
    UnreadableInput,
    /// Compiling takes over 25% longer in total, or threefold and a second longer on one pipeline
    CompileTime,
}

impl Check {
    pub const ALL: [Self; 8] = [
        Self::NewFailures,
        Self::NewFlakiness,
        Self::NewInstability,
        Self::LostShaders,
        Self::LostStatistics,
        Self::NothingInCommon,
        Self::UnreadableInput,
        Self::CompileTime,
    ];

    /// The rule that `name` stands for, in any letter case.
    pub fn named(name: &str) -> Option<Self> {
        let name = name.to_lowercase();
        Self::ALL
            .into_iter()
            .find(|check| check.name() == name || check.other_name() == Some(&name))
    }

    /// The same word in the other number, which people type too.
    pub fn other_name(self) -> Option<&'static str> {
        match self {
            Self::NewFailures => Some("new-failure"),
            Self::LostShaders => Some("lost-shader"),
            Self::UnreadableInput => Some("unreadable-inputs"),
            Self::LostStatistics => Some("lost-statistic"),
            Self::NewFlakiness
            | Self::NewInstability
            | Self::NothingInCommon
            | Self::CompileTime => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::NewFailures => "new-failures",
            Self::NewFlakiness => "new-flakiness",
            Self::NewInstability => "new-instability",
            Self::LostShaders => "lost-shaders",
            Self::LostStatistics => "lost-statistics",
            Self::NothingInCommon => "nothing-in-common",
            Self::UnreadableInput => "unreadable-input",
            Self::CompileTime => "compile-time",
        }
    }
}

/// How many there are, and the names of the first few, each with what is known of it.
#[derive(Debug, PartialEq)]
pub struct Examples<Detail> {
    pub count: usize,
    pub first: Vec<(String, Detail)>,
}

impl<Detail> Examples<Detail> {
    pub(super) fn of<Item>(items: &[Item], describe: impl Fn(&Item) -> (String, Detail)) -> Self {
        Self {
            count: items.len(),
            first: items.iter().take(MAX_EXAMPLES).map(describe).collect(),
        }
    }
}

/// A change, and the part of it that waivers take off.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sum {
    pub change: Change,
    pub waived: Amount,
}

#[derive(Debug, PartialEq)]
pub enum Violation {
    /// One example for each cause, with the number of its pipelines.
    NewFailures(Examples<(Failure, usize)>),
    /// Each with its pipeline's failure, if it has one.
    LostShaders(Examples<Option<Failure>>, Option<LossCause>),
    NewFlakiness(Examples<()>),
    NewInstability(Examples<()>),
    LostStatistics(Examples<()>),
    /// The shader counts of the two runs.
    NothingInCommon([usize; 2]),
    /// The runs have shaders in common, and none of them could be judged.
    NothingJudged,
    /// The GPUs of the base and of the head.
    OtherGpu([String; 2]),
    /// Each app with the run that could not read it, and why.
    UnreadableInput(Examples<(WhichRun, String)>),
    TooFewCompiled(Coverage, Share),
    TooLittleRan {
        ran: usize,
        /// The changed lines that could be measured.
        lines: usize,
        share: Share,
        least: Share,
    },
    CompileTime {
        /// The total without what is waived, if it is over its limit.
        total: Option<CpuSeconds>,
        rounds: usize,
        /// The pipelines that are over their own limit, or for a total those that lost most.
        slowed: Examples<CpuSeconds>,
    },
    Total {
        statistic: String,
        sum: Sum,
        limit: Limit,
        hurt: Examples<Change>,
    },
    PerApp {
        statistic: String,
        over: Examples<(Sum, Limit)>,
        hurt: Examples<Change>,
    },
    PerShader {
        statistic: String,
        limit: Limit,
        over: Examples<Change>,
    },
    OverBudget {
        statistic: String,
        budget: Amount,
        more_is_better: bool,
        /// The worst comes first.
        over: Examples<Amount>,
    },
}

impl Violation {
    pub fn rule(&self) -> Rule {
        match self {
            Self::NewFailures(_) => Rule::Check(Check::NewFailures),
            Self::NewFlakiness(_) => Rule::Check(Check::NewFlakiness),
            Self::NewInstability(_) => Rule::Check(Check::NewInstability),
            Self::LostStatistics(_) => Rule::Check(Check::LostStatistics),
            Self::LostShaders(..) => Rule::Check(Check::LostShaders),
            Self::NothingInCommon(_) | Self::NothingJudged | Self::OtherGpu(_) => {
                Rule::Check(Check::NothingInCommon)
            }
            Self::UnreadableInput(_) => Rule::Check(Check::UnreadableInput),
            Self::CompileTime { .. } => Rule::Check(Check::CompileTime),
            Self::TooFewCompiled(..) => Rule::MinCompiled,
            Self::TooLittleRan { .. } => Rule::MinCoverage,
            Self::OverBudget { statistic, .. } => Rule::Budget(statistic.clone()),
            Self::Total { statistic, .. } => Rule::Limit(Scope::Total, statistic.clone()),
            Self::PerApp { statistic, .. } => Rule::Limit(Scope::App, statistic.clone()),
            Self::PerShader { statistic, .. } => Rule::Limit(Scope::Shader, statistic.clone()),
        }
    }

    /// The limit that is broken, or the first of them.
    pub(super) fn limit(&self) -> Option<Limit> {
        match self {
            Self::Total { limit, .. } | Self::PerShader { limit, .. } => Some(*limit),
            Self::PerApp { over, .. } => over.first.first().map(|(_, (_, limit))| *limit),
            _ => None,
        }
    }
}

/// A property of the head that may explain lost shaders.
#[derive(Debug, PartialEq)]
pub enum LossCause {
    LoneShard(Shard),
    Csv,
}

#[derive(Debug)]
pub enum Remark {
    /// `--allow` lets it pass.
    Allowed(Violation),
    /// `--allow` has turned off this rule, which holds.
    AllowedInVain(Check),
    /// Pipelines that failed once and then compiled.
    Flaky(Examples<()>),
    /// Shaders of the head that are held against another width of the base.
    AcrossWidths(Examples<()>),
    /// Shaders of the base whose stage is judged at another width, or as another variant.
    DroppedVariants(Examples<()>, InputKind),
    /// An app that was read as far as it goes, and what is wrong with it.
    Incomplete(Examples<String>),
    /// A statistic that has a default limit, and the only run that has the statistic.
    OneSidedStatistic(String, WhichRun),
    NoDefaultLimit,
    /// A limit, stated at `origin`, on a statistic that the runs lack.
    IdleLimit {
        statistic: String,
        origin: String,
    },
    /// A limit, stated at `origin`, for an app that the runs lack.
    UnknownApp {
        app: String,
        origin: String,
    },
    Waiver {
        title: String,
        reason: String,
        place: String,
        covered: Vec<(usize, Waived)>,
    },
    /// The head's driver was told not to check all of its own work.
    Unvalidated(Validation),
    /// There is a least share of changed lines, but the sides are not both built from source.
    CoverageUnknown,
    /// A filter makes the report show less than was judged.
    Filtered,
}

/// What a waiver covers.
#[derive(Clone, Debug, PartialEq)]
pub enum Waived {
    /// What would break this rule.
    Check(Check),
    /// Shaders that are worse in this statistic.
    Worse(String),
    OverBudget(String),
}

/// One of the changes to the policy that together let a change pass.
pub enum Concession {
    Allow(Check),
    LowerMinCompiled(Share),
    LowerMinCoverage(Share),
    Raise(Scope, String, Limit),
    Budget(String, Amount),
}
