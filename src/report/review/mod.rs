//! What `series --check` and `series --amend` found in the commits' messages.
//!
//! These values are also the `review` of the JSON document.

mod markdown;
mod sentences;
mod text;

use serde::{Serialize, Serializer};

pub use markdown::write as write_markdown;
pub use text::write as write_text;

use super::{Suite, VerdictText, series};
use crate::build::Rewritten;
use crate::diff::Change;
use crate::formats::history::Unusable;

#[derive(Default, Serialize)]
pub struct Review {
    pub range: String,
    pub authors: Vec<String>,
    /// Each is named as in a heading, such as `fossil-db (navi21)`.
    pub targets: Vec<String>,
    pub unmeasured: Vec<UnmeasuredTarget>,
    pub messages: Vec<MessageReview>,
    pub rewritten: Option<Rewritten>,
    #[serde(skip)]
    pub is_amending: bool,
}

/// A target that a message names, and that does not work here.
#[derive(Serialize)]
pub struct UnmeasuredTarget {
    pub gpu: String,
    pub api: String,
    pub reason: String,
}

#[derive(Serialize)]
pub struct MessageReview {
    pub commit: String,
    pub label: String,
    #[serde(rename = "not_checked", serialize_with = "as_sentence")]
    pub no_figures: Option<NoFigures>,
    #[serde(rename = "amended")]
    pub is_changed: bool,
    #[serde(flatten)]
    pub findings: Findings,
}

/// Why a commit has no figures of its own.
pub enum NoFigures {
    Unusable(Unusable),
    /// Its figures also cover the commits with these ids.
    Shared(Vec<String>),
    NothingMatched,
}

/// These describe the message as it was before any amending.
#[derive(Default, Serialize)]
pub struct Findings {
    pub blocks: Vec<BlockReview>,
    pub claims: Vec<ClaimReview>,
    /// The targets that change, and have no block.
    pub missing: Vec<String>,
    /// The lines that `--amend` took out.
    pub removed: Vec<String>,
    /// Whether `--amend` gave up, since its edits would change how the rest of the message reads.
    #[serde(rename = "entangled")]
    pub is_entangled: bool,
}

#[derive(Serialize)]
pub struct BlockReview {
    /// The subject is line 1.
    pub line: usize,
    pub heading: String,
    /// What the block was held against.
    pub target: Option<String>,
    pub verdict: BlockVerdict,
    #[serde(serialize_with = "as_sentence")]
    pub left_alone: Option<LeftAlone>,
    pub claimed: Option<Share>,
    pub measured: Option<Share>,
    pub statistics: Vec<StatisticReview>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Share {
    pub affected: usize,
    pub matched: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum BlockVerdict {
    UpToDate,
    /// It is of our corpus, and has other figures.
    Stale,
    /// It is of our corpus, in which nothing changes.
    Needless,
    /// A percentage in it has the opposite sign to its own sums.
    Inconsistent,
    // A block of another corpus gets one of the next four.
    Agrees,
    Disagrees,
    NotReached,
    TooSlight,
    NotChecked,
}

#[derive(Serialize)]
pub struct StatisticReview {
    pub name: String,
    pub claimed: Option<Change>,
    /// The percentage as it is written, which need not follow from the sums.
    pub claimed_percent: Option<f64>,
    pub measured: Change,
    /// Only the main statistics are judged.
    pub direction: Option<Direction>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Direction {
    Agrees,
    Disagrees,
    NotReached,
    /// The signs differ, but both changes are close to nothing.
    TooSlight,
}

/// A sentence that says that nothing changes.
#[derive(Serialize)]
pub struct ClaimReview {
    pub line: usize,
    pub text: String,
    /// The targets on which it holds, or those on which it is false.
    pub targets: Vec<String>,
    pub verdict: ClaimVerdict,
    #[serde(serialize_with = "as_sentence")]
    pub left_alone: Option<LeftAlone>,
    /// Whether `--amend` takes it out, rather than asking the author to reword it.
    #[serde(skip)]
    pub is_removable: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ClaimVerdict {
    Holds,
    False,
    NotChecked,
}

/// Why a block or a claim is not ours to change.
#[derive(Clone, Debug, PartialEq)]
pub enum LeftAlone {
    OtherTarget,
    UnclearGpu,
    SaysMore,
    InSection,
    ForeignLine(String),
    LargerCorpus,
    Quoted,
    UnknownForm,
    /// A claim has words that may narrow it.
    Qualified,
    NoFigures,
}

fn as_sentence<S: Serializer>(
    reason: &Option<impl ToString>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    reason
        .as_ref()
        .map(ToString::to_string)
        .serialize(serializer)
}

impl BlockVerdict {
    fn is_flaw(self) -> bool {
        matches!(
            self,
            Self::Stale | Self::Needless | Self::Inconsistent | Self::Disagrees
        )
    }

    /// Whether our figures say anything for or against the block.
    fn is_conclusive(self) -> bool {
        !matches!(self, Self::NotReached | Self::TooSlight | Self::NotChecked)
    }
}

impl MessageReview {
    fn has_flaw(&self) -> bool {
        let Findings {
            blocks,
            claims,
            missing,
            ..
        } = &self.findings;
        !missing.is_empty()
            || blocks.iter().any(|block| block.verdict.is_flaw())
            || claims
                .iter()
                .any(|claim| claim.verdict == ClaimVerdict::False)
    }

    /// Whether the author must still mend it after `--amend`.
    fn needs_author(&self) -> bool {
        self.findings.is_entangled
            || self
                .findings
                .claims
                .iter()
                .any(ClaimReview::needs_rewording)
    }
}

impl ClaimReview {
    fn needs_rewording(&self) -> bool {
        self.verdict == ClaimVerdict::False && !self.is_removable
    }
}

impl Review {
    pub fn passed(&self) -> bool {
        if self.is_amending {
            !self.messages.iter().any(MessageReview::needs_author)
        } else {
            self.messages
                .iter()
                .all(|message| !message.has_flaw() && message.no_figures.is_none())
        }
    }

    /// One JUnit suite for each message.
    pub fn suites<'a>(&self) -> Vec<Suite<'a>> {
        let mut suites = Vec::new();
        for message in &self.messages {
            let mut complaints = sentences::flaws(message);
            complaints.extend(
                message
                    .no_figures
                    .as_ref()
                    .map(|why| format!("not checked: {why}")),
            );
            let complaint = (!complaints.is_empty()).then(|| complaints.join("; "));
            suites.push(Suite {
                name: Some(message.label.clone()),
                verdict: series::with_rule(VerdictText::default(), "commit message", complaint),
                notices: Vec::new(),
            });
        }
        suites
    }
}
