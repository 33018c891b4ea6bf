//! What a store records of one commit.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::words::one_line;

/// One commit. Where a segment starts, its commit has a second point.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Point {
    pub commit: String,
    pub date: String,
    pub subject: String,
    /// The index of the point that it follows.
    #[serde(skip)]
    pub parent: Option<usize>,
    /// How much was compiled. It is `None` for a commit between two with equal results, and for
    /// an unusable one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub compiled: Option<Extent>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unusable: Option<Unusable>,
    /// The driver's version and digest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub driver: Option<[String; 2]>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub segment: Option<Break>,
    /// The setup from this point on, until a later point states another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub setup: Option<Setup>,
    /// The file of a whole run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
    /// The file of the changes since the point before.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changes: Option<String>,
    /// The hashes of the pipelines that failed here once, and then compiled.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub flaky: BTreeSet<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Extent {
    Whole,
    /// The pipelines that differed between an earlier and a later commit.
    Part,
}

/// Why a commit has no run.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Unusable {
    DoesNotBuild,
    DoesNotStart,
    CompilesNothing,
}

impl Unusable {
    pub fn text(self) -> &'static str {
        match self {
            Self::DoesNotBuild => "does not build",
            Self::DoesNotStart => "does not start",
            Self::CompilesNothing => "compiles nothing",
        }
    }
}

/// Why a new segment starts.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Break {
    Corpus,
    Options,
    Results,
}

impl Break {
    pub fn text(self) -> &'static str {
        match self {
            Self::Corpus => "new segment: the corpus changed",
            Self::Options => "new segment: the options changed",
            Self::Results => "new segment: the stored results could not be repeated",
        }
    }
}

/// Digests of what decides the results besides the commit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    pub corpus: String,
    pub options: String,
}

impl Setup {
    pub fn break_from(&self, earlier: &Self) -> Option<Break> {
        if self.corpus != earlier.corpus {
            Some(Break::Corpus)
        } else if self.options != earlier.options {
            Some(Break::Options)
        } else {
            None
        }
    }
}

impl Point {
    pub fn short_id(&self) -> String {
        format!("{:.11}", self.commit)
    }

    /// Its id and subject, fit for a terminal.
    pub fn label(&self) -> String {
        one_line(&format!("{} {}", self.short_id(), self.subject))
    }

    pub fn file(&self) -> Option<&String> {
        self.run.as_ref().or(self.changes.as_ref())
    }
}
