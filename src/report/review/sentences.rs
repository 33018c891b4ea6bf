//! The words of a review, which its formats share.

use std::fmt;

use super::{
    BlockReview, BlockVerdict, ClaimReview, ClaimVerdict, Direction, LeftAlone, MessageReview,
    NoFigures, Review, Share,
};
use crate::diff::Change;
use crate::report::Notation;
use crate::report::series::covered_too;
use crate::words::{counted, first_few, one_line, shortened};

const MAX_QUOTE_LENGTH: usize = 100;
const NOT_REACHED: &str = "our corpus does not reach this change";
const TOO_SLIGHT: &str = "too slight to tell";

pub const COLUMNS: [&str; 4] = ["Statistic", "Claimed", "Measured", "Direction"];

impl fmt::Display for LeftAlone {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::OtherTarget => "it is of another GPU, API or configuration",
            Self::UnclearGpu => "it does not say which GPU it is of, and could be another's",
            Self::SaysMore => "its heading says more than the GPU and the configuration",
            Self::InSection => "a line above its heading may name a game or a setting for it",
            Self::ForeignLine(line) => {
                return write!(
                    formatter,
                    "{} is not a statistic of this driver",
                    quoted(line)
                );
            }
            Self::LargerCorpus => {
                "its corpus is over ten times the size of ours (--force replaces those that name the GPU)"
            }
            Self::Quoted => "it is indented like a quotation",
            Self::UnknownForm => "it is in neither fossil-db's form nor shader-db's",
            Self::Qualified => "it may be about other GPUs, shaders or settings",
            Self::NoFigures => "the commit has no figures of its own",
        })
    }
}

impl fmt::Display for NoFigures {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("the message cannot be checked, since ")?;
        match self {
            Self::Unusable(why) => write!(formatter, "the commit {}", why.text()),
            Self::Shared(ids) => write!(formatter, "the commit's figure {}", covered_too(ids)),
            Self::NothingMatched => {
                formatter.write_str("the commit or its parent compiles nothing")
            }
        }
    }
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", shortened(&one_line(text), MAX_QUOTE_LENGTH))
}

/// Such as `the block "Foz-DB Navi21:" at line 6`.
pub fn block_name(block: &BlockReview) -> String {
    if block.heading.is_empty() {
        format!("the block at line {}", block.line)
    } else {
        format!(
            "the block {} at line {}",
            quoted(&block.heading),
            block.line
        )
    }
}

/// Returns `None` for a block that was held against nothing.
pub fn block_verdict(block: &BlockReview) -> Option<String> {
    let name = block_name(block);
    let target = block.target.as_ref()?;
    let has_wrong_sign = block
        .statistics
        .iter()
        .any(|row| row.direction == Some(Direction::Disagrees));
    Some(match block.verdict {
        BlockVerdict::UpToDate => format!("up to date: {name}, on {target}"),
        BlockVerdict::Stale if has_wrong_sign => {
            format!("stale: {name} has other figures than {target}, and disagrees in direction")
        }
        BlockVerdict::Stale => format!("stale: {name} has other figures than {target}"),
        BlockVerdict::Needless => format!("stale: there is {name}, but no change on {target}"),
        BlockVerdict::Inconsistent => {
            format!("inconsistent: a percentage in {name} has the opposite sign to its own sums")
        }
        BlockVerdict::Agrees => format!("agrees: {name} goes the same way as {target}"),
        BlockVerdict::Disagrees => {
            format!("disagrees: {name} does not go the same way as {target}")
        }
        BlockVerdict::NotReached => format!("{NOT_REACHED}: {name}, on {target}"),
        BlockVerdict::TooSlight => format!("{TOO_SLIGHT}: {name}, on {target}"),
        BlockVerdict::NotChecked => return None,
    })
}

fn claim_verdict(claim: &ClaimReview) -> Option<String> {
    let text = quoted(&claim.text);
    let targets = claim.targets.join(" and ");
    match claim.verdict {
        ClaimVerdict::Holds => Some(format!("holds: {text} is true of {targets}")),
        ClaimVerdict::False => Some(format!("stale: {text} is not true of {targets}")),
        ClaimVerdict::NotChecked => None,
    }
}

fn missing_blocks(message: &MessageReview) -> impl Iterator<Item = String> {
    let missing = message.findings.missing.iter();
    missing.map(|target| format!("missing: the block for {target}"))
}

/// What a review says of a message after its blocks.
pub fn remarks(message: &MessageReview) -> Vec<String> {
    let claims = message.findings.claims.iter().filter_map(claim_verdict);
    claims.chain(missing_blocks(message)).collect()
}

pub fn flaws(message: &MessageReview) -> Vec<String> {
    let findings = &message.findings;
    let blocks = findings
        .blocks
        .iter()
        .filter(|block| block.verdict.is_flaw());
    let claims = findings
        .claims
        .iter()
        .filter(|claim| claim.verdict == ClaimVerdict::False);
    let mut flaws: Vec<String> = blocks.filter_map(block_verdict).collect();
    flaws.extend(claims.filter_map(claim_verdict));
    flaws.extend(missing_blocks(message));
    flaws
}

pub fn rewording(claim: &ClaimReview) -> String {
    format!(
        "stale: reword {}, which is not true of {}",
        quoted(&claim.text),
        claim.targets.join(" and ")
    )
}

/// Each claim that was not checked, with the reason.
pub fn unchecked_claims(message: &MessageReview) -> impl Iterator<Item = String> {
    message.findings.claims.iter().filter_map(|claim| {
        Some(format!(
            "the claim {}, since {}",
            quoted(&claim.text),
            claim.left_alone.as_ref()?
        ))
    })
}

/// The claimed figures beside the measured ones, under [`COLUMNS`].
pub fn rows(block: &BlockReview) -> Vec<[String; 4]> {
    let share = |share: Option<Share>| match share {
        Some(Share { affected, matched }) => format!("{affected} of {matched}"),
        None => "-".to_owned(),
    };
    let mut rows = vec![[
        "Affected shaders".to_owned(),
        share(block.claimed),
        share(block.measured),
        String::new(),
    ]];
    for row in &block.statistics {
        let direction = match row.direction {
            Some(Direction::Agrees) => "agrees",
            Some(Direction::Disagrees) if row.claimed.is_none() => "worse, and not claimed",
            Some(Direction::Disagrees) => "disagrees",
            Some(Direction::NotReached) => NOT_REACHED,
            Some(Direction::TooSlight) => TOO_SLIGHT,
            None if row.claimed.is_none() => "not claimed",
            None => "",
        };
        let claimed = match row.claimed {
            Some(change) => sums(change, row.claimed_percent),
            None => "-".to_owned(),
        };
        rows.push([
            row.name.clone(),
            claimed,
            sums(row.measured, None),
            direction.to_owned(),
        ]);
    }
    rows
}

fn sums(change: Change, written_percent: Option<f64>) -> String {
    let Change { before, after } = change;
    match written_percent {
        Some(percent) => format!("{before} -> {after} ({percent:+.2}%)"),
        None if change.differs() => {
            format!("{before} -> {after} ({})", Notation::Exact.percent(change))
        }
        None => "no change".to_owned(),
    }
}

/// Names the range and its authors, since a range without an end is easily the wrong one.
pub fn scope(review: &Review) -> String {
    let mut text = format!(
        "{} has {} by {}.",
        review.range,
        counted(review.messages.len(), "commit"),
        first_few(&review.authors).unwrap_or_default()
    );
    if !review.targets.is_empty() {
        text += &format!(" Measured: {}.", review.targets.join(", "));
    }
    one_line(&text)
}

/// How many blocks and claims were checked, and how many were not.
pub fn account(review: &Review) -> String {
    let findings = || review.messages.iter().map(|message| &message.findings);
    let blocks = || findings().flat_map(|findings| &findings.blocks);
    let claims = || findings().flat_map(|findings| &findings.claims);
    format!(
        "Checked {} of {} and {} of {} of no change.",
        blocks()
            .filter(|block| block.verdict.is_conclusive())
            .count(),
        counted(blocks().count(), "block"),
        claims()
            .filter(|claim| claim.verdict != ClaimVerdict::NotChecked)
            .count(),
        counted(claims().count(), "claim"),
    )
}

pub fn not_checked(review: &Review) -> Vec<String> {
    let mut items = Vec::new();
    for target in &review.unmeasured {
        let reason = target.reason.lines().next().unwrap_or_default();
        items.push(format!(
            "{} with --api {}: {}",
            target.gpu,
            target.api,
            one_line(reason)
        ));
    }
    for message in &review.messages {
        let mut reasons: Vec<String> = message.no_figures.iter().map(ToString::to_string).collect();
        for block in &message.findings.blocks {
            let reason = match (block.verdict, &block.left_alone) {
                (BlockVerdict::NotReached, _) => NOT_REACHED.to_owned(),
                (BlockVerdict::TooSlight, _) => format!("the change is {TOO_SLIGHT}"),
                (BlockVerdict::NotChecked, Some(reason)) => reason.to_string(),
                _ => continue,
            };
            reasons.push(format!("{}, since {reason}", block_name(block)));
        }
        reasons.extend(unchecked_claims(message));
        items.extend(
            reasons
                .iter()
                .map(|reason| format!("{:.11}: {reason}", message.commit)),
        );
    }
    items
}

/// The last line of a check. It calls all up to date only if every figure was compared exactly.
pub fn conclusion(review: &Review) -> String {
    let all = counted(review.messages.len(), "commit message");
    let flawed = review
        .messages
        .iter()
        .filter(|message| message.has_flaw())
        .count();
    let without_figures = review
        .messages
        .iter()
        .filter(|message| message.no_figures.is_some())
        .count();
    let mut blocks = review
        .messages
        .iter()
        .flat_map(|message| &message.findings.blocks);
    if flawed > 0 {
        format!("Not up to date: {flawed} of {all}.")
    } else if without_figures > 0 {
        format!("{without_figures} of {all} cannot be checked.")
    } else if not_checked(review).is_empty()
        && blocks.all(|block| block.verdict == BlockVerdict::UpToDate)
    {
        format!("Checked {all}: all are up to date.")
    } else {
        "Nothing is wrong in what could be checked.".to_owned()
    }
}
