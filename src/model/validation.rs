//! How much of its own work a driver with assertions checks.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The checks take about half of such a driver's time, and change no statistic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Validation {
    #[default]
    All,
    /// The pipelines that differ from the base are compiled once more, with the checks.
    Affected,
    None,
}

impl Validation {
    pub const ALL: [Self; 3] = [Self::All, Self::Affected, Self::None];

    pub fn name(self) -> &'static str {
        match self {
            Self::All => "all",
            Self::Affected => "affected",
            Self::None => "none",
        }
    }

    pub fn is_all(&self) -> bool {
        *self == Self::All
    }
}

impl fmt::Display for Validation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}
