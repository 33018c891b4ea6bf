//! Goes through a message's blocks and claims, and gives the findings and the edits that they call for.

use super::blocks::Block;
use super::claims::{Claim, bare_claim};
use super::edits::Edits;
use super::effect::Effect;
use super::{Message, judge};
use crate::report::review::{
    BlockReview, BlockVerdict, ClaimReview, ClaimVerdict, Findings, LeftAlone,
};

#[derive(Clone, Copy, Default)]
pub struct Rules {
    /// Whether a block of a much larger corpus is ours too.
    pub takes_larger: bool,
    /// Whether a commit that changes nothing gets a line that says so.
    pub notes_unchanged: bool,
    /// Whether one block of each kind is enough. That is so where nobody has asked for these targets.
    pub needs_any_target: bool,
}

struct Examination<'a> {
    message: &'a Message<'a>,
    effects: &'a [Effect],
    rules: Rules,
    findings: Findings,
    edits: Edits,
    /// The effects that have a block in the message.
    served: Vec<&'a Effect>,
    /// The blocks that are not ours.
    foreign: Vec<&'a Block<'a>>,
}

/// What `--check` finds in `text`.
pub fn reviewed(text: &str, effects: &[Effect], rules: Rules) -> Findings {
    examine(&Message::read(text), effects, rules).0
}

/// The message that `--amend` makes of `text`, and what it found there.
pub fn amended(text: &str, effects: &[Effect], rules: Rules) -> (String, Findings) {
    let message = Message::read(text);
    let (mut findings, edits) = examine(&message, effects, rules);
    let new_text = edits.apply(&message.lines);
    if new_text == text {
        return (new_text, findings);
    }

    // An edit can put someone's block under another heading, where the next run would take it for ours.
    let new_message = Message::read(&new_text);
    let (_, further) = examine(&new_message, effects, rules);
    if further.apply(&new_message.lines) != new_text {
        findings.is_entangled = true;
        return (text.to_owned(), findings);
    }
    findings.removed = edits.removed_lines(&message.lines);
    (new_text, findings)
}

/// Lists the blocks and the claims of a commit that has no figures of its own.
pub fn unchecked(text: &str) -> Findings {
    let mut findings = reviewed(text, &[], Rules::default());
    for block in &mut findings.blocks {
        block.left_alone = Some(LeftAlone::NoFigures);
    }
    for claim in &mut findings.claims {
        claim.left_alone = Some(LeftAlone::NoFigures);
    }
    findings
}

fn examine(message: &Message, effects: &[Effect], rules: Rules) -> (Findings, Edits) {
    let mut examination = Examination {
        message,
        effects,
        rules,
        findings: Findings::default(),
        edits: Edits::default(),
        served: Vec::new(),
        foreign: Vec::new(),
    };
    for block in &message.blocks {
        examination.check_block(block);
    }
    for claim in &message.claims {
        examination.check_claim(claim);
    }
    examination.add_missing_blocks();
    if rules.notes_unchanged {
        examination.note_unchanged();
    }
    (examination.findings, examination.edits)
}

impl<'a> Examination<'a> {
    fn check_block(&mut self, block: &'a Block<'a>) {
        let standing = self
            .message
            .standing(block, self.effects, self.rules.takes_larger);
        let is_ours = standing.left_alone.is_none();
        let mut review = BlockReview {
            line: block.lines.start + 1,
            heading: block.heading.clone(),
            target: standing.effect.map(Effect::name),
            verdict: BlockVerdict::NotChecked,
            left_alone: standing.left_alone,
            claimed: block.claimed.share,
            measured: standing.effect.map(|effect| effect.share),
            statistics: Vec::new(),
        };
        if let Some(effect) = standing.effect {
            review.statistics = judge::side_by_side(&block.claimed, effect);
            review.verdict = judge::verdict(&block.claimed, effect, &review.statistics, is_ours);
            if standing.serves_target {
                self.served.push(effect);
            }
            if is_ours && review.verdict != BlockVerdict::UpToDate {
                if effect.needs_block {
                    self.edits.renew_block(block, effect, &self.message.lines);
                } else {
                    self.edits.remove_block(block, &self.message.lines);
                }
            }
        }
        if !is_ours {
            self.foreign.push(block);
        }
        self.findings.blocks.push(review);
    }

    fn check_claim(&mut self, claim: &Claim) {
        let mut reason = LeftAlone::OtherTarget;
        let mut concerned = Vec::new();
        for effect in self.effects {
            match claim.concerns(&effect.target) {
                Ok(()) => concerned.push(effect),
                Err(why) => reason = why,
            }
        }
        let mut verdict = if concerned.is_empty() {
            ClaimVerdict::NotChecked
        } else {
            ClaimVerdict::Holds
        };
        if concerned.iter().any(|effect| effect.changes_anything) {
            verdict = ClaimVerdict::False;
            concerned.retain(|effect| effect.changes_anything);
        }
        let is_removed = verdict == ClaimVerdict::False && self.may_remove(claim, &concerned);
        if is_removed {
            self.edits.remove(claim.line..claim.line + 1);
        }
        self.findings.claims.push(ClaimReview {
            line: claim.line + 1,
            text: claim.text.clone(),
            targets: concerned.iter().map(|effect| effect.name()).collect(),
            verdict,
            left_alone: concerned.is_empty().then_some(reason),
            is_removable: is_removed,
        });
    }

    /// A false claim goes only if a block takes its place, and if it cannot have meant another GPU.
    fn may_remove(&self, claim: &Claim, changed: &[&Effect]) -> bool {
        let targets: Vec<_> = self.effects.iter().map(|effect| &effect.target).collect();
        self.foreign.is_empty()
            && changed
                .iter()
                .any(|effect| effect.needs_block && claim.is_bare(&effect.target))
            && self.message.wording().mentions_only(&targets)
    }

    fn add_missing_blocks(&mut self) {
        for effect in self.effects {
            let serves = |served: &&Effect| {
                served.heading == effect.heading
                    || (self.rules.needs_any_target
                        && served.target.input_kind == effect.target.input_kind)
            };
            if effect.needs_block && !self.served.iter().any(serves) {
                self.findings.missing.push(effect.name());
                self.edits
                    .add_paragraph(&format!("{}\n{}", effect.heading, effect.block));
            }
        }
    }

    /// The line names no GPU, so it must be true of all, and must not contradict anyone's block.
    fn note_unchanged(&mut self) {
        let mut lines = Vec::new();
        for Effect { target, .. } in self.effects {
            let line = bare_claim(target);
            let is_contradicted = self.effects.iter().any(|other| {
                other.changes_anything && other.target.input_kind == target.input_kind
            }) || self
                .foreign
                .iter()
                .any(|block| block.input_kind == Some(target.input_kind));
            let is_said = lines.contains(&line)
                || self.message.lines.contains(&line.as_str())
                || self
                    .message
                    .claims
                    .iter()
                    .any(|claim| claim.concerns(target).is_ok());
            if !is_contradicted && !is_said {
                self.edits.add_paragraph(&line);
                lines.push(line);
            }
        }
    }
}
