//! What a second look at a head found, beyond the failures and the marks that it adds to the run.

use std::collections::{HashMap, HashSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use super::listing::CodeChange;
use super::{Hash, LineCoverage};

/// It is of the comparison in hand, so no file holds it.
#[derive(Clone, Debug, Default)]
pub struct SecondLook {
    /// The pipelines that compile, but not under the deeper checks.
    pub failed: HashSet<Hash>,
    pub compile_time: TimeFinding,
    /// A side that is a saved run has no code to look at.
    pub code: Option<CodeChanges>,
    /// It is there if it was asked for.
    pub coverage: Option<LineCoverage>,
}

/// For each pipeline that was looked at, what became of the code of its shaders, by stage. A shader
/// is missing if the sides offer no listings of it that can be compared.
pub type CodeChanges = HashMap<Hash, HashMap<String, CodeChange>>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub enum TimeFinding {
    /// A saved run holds no times.
    #[default]
    Unknown,
    WithinLimits,
    Slower(Slowdown),
}

/// A loss of compile time that was confirmed by measuring both sides in turn.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Slowdown {
    /// Of all pipelines. Those that were not measured again count in the ratio of a sample of them.
    pub total: CpuSeconds,
    /// The pipelines that were measured again, with the greatest loss first.
    pub pipelines: Vec<(Hash, CpuSeconds)>,
    pub rounds: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CpuSeconds {
    pub base: f64,
    pub head: f64,
}

impl CpuSeconds {
    pub const TOTAL_FACTOR: f64 = 1.25;
    /// Below this, the start of a process decides more than the compiler does.
    pub const TOTAL_LOSS: f64 = 0.1;
    pub const PIPELINE_FACTOR: f64 = 3.0;
    pub const PIPELINE_LOSS: f64 = 1.0;

    pub fn loss(self) -> f64 {
        self.head - self.base
    }

    pub fn factor(self) -> f64 {
        self.head / self.base
    }

    /// As if the head were `factor` times as slow.
    pub fn with_head_times(self, factor: f64) -> Self {
        let head = self.head * factor;
        Self { head, ..self }
    }

    pub fn is_over_limit_of_total(self) -> bool {
        self.factor() > Self::TOTAL_FACTOR && self.loss() >= Self::TOTAL_LOSS
    }

    pub fn is_over_limit_of_pipeline(self) -> bool {
        self.factor() >= Self::PIPELINE_FACTOR && self.loss() >= Self::PIPELINE_LOSS
    }
}

impl std::iter::Sum for CpuSeconds {
    fn sum<Times: Iterator<Item = Self>>(times: Times) -> Self {
        times.fold(Self::default(), |sum, time| Self {
            base: sum.base + time.base,
            head: sum.head + time.head,
        })
    }
}

impl fmt::Display for CpuSeconds {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { base, head } = self;
        let percent = (self.factor() - 1.0) * 100.0;
        write!(formatter, "{base:.3} s -> {head:.3} s ({percent:+.0}%)")
    }
}
