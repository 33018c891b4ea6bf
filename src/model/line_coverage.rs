//! Which of the lines that a change adds or alters were run by the corpus.

use serde::Serialize;

#[derive(Clone, Debug, Default, Serialize)]
pub struct LineCoverage {
    pub hunks: Vec<Hunk>,
    pub unmeasured: Vec<Unmeasured>,
    /// How many pipelines were stopped by a limit, and might have run more lines.
    pub unfinished: usize,
}

/// Those of a run of changed lines that have code. There is at least one.
#[derive(Clone, Debug, Serialize)]
pub struct Hunk {
    /// It starts at the top of the repository.
    pub path: String,
    pub lines: Vec<CoveredLine>,
}

#[derive(Clone, Debug, Serialize)]
pub struct CoveredLine {
    pub number: u32,
    /// How many pipelines ran it.
    pub pipelines: usize,
    /// The key of the smallest of those.
    pub smallest: Option<String>,
    /// Whether it ran as the driver started or made a device.
    pub ran_at_start: bool,
    /// The text of the algebraic rule that starts here. Such a line runs when its rule fires.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Unmeasured {
    pub path: String,
    /// It is empty if this is about the whole file.
    pub lines: Vec<u32>,
    pub reason: Obstacle,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Obstacle {
    /// The file is no source of a program, as documents and build files are not.
    NoSource,
    OtherLanguage,
    /// The file does not build with the probes.
    DoesNotBuild,
    /// The driver's line tables know nothing of the file.
    NotInDriver,
    NoLineTables,
    /// The lines make no code of their own, as declarations, macros and tables do not.
    NoCode,
}

impl CoveredLine {
    pub fn ran(&self) -> bool {
        self.pipelines > 0 || self.ran_at_start
    }
}

impl LineCoverage {
    pub fn lines(&self) -> impl Iterator<Item = &CoveredLine> {
        self.hunks.iter().flat_map(|hunk| &hunk.lines)
    }

    /// Whether some changed source could not be measured.
    pub fn lacks_code(&self) -> bool {
        let mut unmeasured = self.unmeasured.iter();
        unmeasured.any(|file| file.reason != Obstacle::NoSource)
    }
}
