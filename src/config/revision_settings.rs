//! Where revisions come from, and how they are built.

use std::path::PathBuf;

use serde::Deserialize;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RevisionSettings {
    pub repo: Option<PathBuf>,
    pub build: Option<String>,
    pub built: Option<PathBuf>,
}

impl RevisionSettings {
    /// `self`, with `other` for whatever it leaves open.
    pub fn or(self, other: Self) -> Self {
        Self {
            repo: self.repo.or(other.repo),
            build: self.build.or(other.build),
            built: self.built.or(other.built),
        }
    }
}
