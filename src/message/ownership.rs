//! Decides whose a block is. It is ours only if its heading, its lines and its size all say so.

use super::blocks::Block;
use super::effect::Effect;
use super::judge::{CorpusSize, corpus_size};
use super::wording::{Target, Wording};
use super::{Message, is_blank, is_indented};
use crate::report::review::LeftAlone;

/// A heading may have these beside its GPU, its corpus and its label.
const HEADING_WORDS: &str = "change changes figures for from numbers of on result results stat statistics stats the totals with";

pub struct Standing<'e> {
    /// The figures that the block can be held against.
    pub effect: Option<&'e Effect>,
    /// Without a reason to leave it alone, the block is ours.
    pub left_alone: Option<LeftAlone>,
    /// Whether the block's target needs no other block.
    pub serves_target: bool,
}

/// How a heading names a target.
#[derive(Clone, Copy, PartialEq)]
pub enum Naming {
    /// By its chip or its generation.
    Gpu,
    /// Among several, as in `All platforms had similar results. (Ice Lake shown)`.
    Shown,
    /// By its vendor or its driver at most.
    NoGpu,
}

impl Message<'_> {
    /// With `takes_larger`, the size of its corpus does not protect a block that names its GPU.
    pub fn standing<'e>(
        &self,
        block: &Block,
        effects: &'e [Effect],
        takes_larger: bool,
    ) -> Standing<'e> {
        let (effect, naming) = match self.target_of(block, effects) {
            Ok(found) => found,
            Err(reason) => {
                return Standing {
                    effect: None,
                    left_alone: Some(reason),
                    serves_target: false,
                };
            }
        };
        let claimed = &block.claimed;
        let foreign_line = claimed.stray_line.or_else(|| {
            let mut statistics = claimed.statistics.iter();
            let (_, foreign) = statistics.find(|(name, _)| effect.statistic(name).is_none())?;
            Some(foreign.line)
        });
        let is_larger = corpus_size(claimed, effect) == CorpusSize::MuchLarger;
        let is_protected = is_larger && !takes_larger;
        let left_alone = match foreign_line {
            Some(line) => Some(LeftAlone::ForeignLine(line.to_owned())),
            None if naming == Naming::Shown => Some(LeftAlone::SaysMore),
            None if is_protected => Some(LeftAlone::LargerCorpus),
            // Whoever had that corpus may have had any GPU.
            None if is_larger && naming == Naming::NoGpu => Some(LeftAlone::UnclearGpu),
            None => None,
        };
        // No block of ours could say more than one of a much larger corpus, so that one stands for
        // its target, and is reviewed. Without a GPU's name, a foreign line may be another driver's.
        let is_surely_of_target = naming != Naming::NoGpu || foreign_line.is_none();
        let serves_target = left_alone.is_none() || (is_protected && is_surely_of_target);
        let is_reviewed = serves_target || foreign_line.is_none();
        Standing {
            effect: is_reviewed.then_some(effect),
            left_alone,
            serves_target,
        }
    }

    fn target_of<'e>(
        &self,
        block: &Block,
        effects: &'e [Effect],
    ) -> Result<(&'e Effect, Naming), LeftAlone> {
        let input_kind = block.input_kind.ok_or(LeftAlone::UnknownForm)?;
        if self.is_quoted(block) {
            return Err(LeftAlone::Quoted);
        }
        if self.is_in_section(block) {
            return Err(LeftAlone::InSection);
        }
        let mut reason = LeftAlone::OtherTarget;
        let mut named = Vec::new();
        let of_kind: Vec<&Effect> = effects
            .iter()
            .filter(|effect| effect.target.input_kind == input_kind)
            .collect();
        for &effect in &of_kind {
            // The names of real devices, and some labels, can be told in no other way.
            if block.heading == effect.heading {
                return Ok((effect, Naming::Gpu));
            }
            match naming_of(&block.heading, &effect.target) {
                Ok(naming) => named.push((effect, naming)),
                Err(LeftAlone::OtherTarget) => {}
                Err(closer) => reason = closer,
            }
        }
        match named[..] {
            [] => Err(reason),
            [(effect, Naming::NoGpu)]
                if of_kind.len() > 1 || !self.may_go_unnamed(block, effect) =>
            {
                Err(LeftAlone::UnclearGpu)
            }
            [only] => Ok(only),
            _ => Err(LeftAlone::UnclearGpu),
        }
    }

    /// Whether a line such as `With wave32:` stands over this block's heading, or over those of
    /// the blocks just before it. It may then name a game or a setting for them all.
    fn is_in_section(&self, block: &Block) -> bool {
        let has_own_title = |block: &Block| {
            let lines = &self.lines[block.heading_lines.clone()];
            lines.len() > 1 && lines[..lines.len() - 1].iter().any(|line| says_more(line))
        };
        let mut block = block;
        loop {
            let start = block.heading_lines.start;
            let Some(above) = (1..start).rfind(|&index| !is_blank(self.lines[index])) else {
                return false;
            };
            match self
                .blocks
                .iter()
                .find(|earlier| earlier.lines.contains(&above))
            {
                // Where the headings turn into those that we write, our own blocks begin.
                Some(earlier)
                    if is_our_heading(&block.heading) && !is_our_heading(&earlier.heading) =>
                {
                    return false;
                }
                Some(earlier) if has_own_title(earlier) => return true,
                Some(earlier) => block = earlier,
                None => return !block.heading_lines.is_empty() && says_more(self.lines[above]),
            }
        }
    }

    /// Some authors indent their figures under a heading. In a revert, even that is a quotation.
    pub fn is_quoted(&self, block: &Block) -> bool {
        let heading = &self.lines[block.heading_lines.clone()];
        match heading.first() {
            Some(line) if is_indented(line) => true,
            Some(_) if !self.is_revert => false,
            _ => is_indented(self.lines[block.lines.start]),
        }
    }

    /// Whether nothing in the message suggests that a block without a GPU's name is of anything else.
    fn may_go_unnamed(&self, block: &Block, effect: &Effect) -> bool {
        let is_rival = |other: &Block| {
            let is_alike = other.input_kind.is_none() || other.input_kind == block.input_kind;
            if other.lines.start < block.lines.start {
                // The earlier block's heading may be meant for both.
                is_alike && (block.heading.is_empty() || other.heading == block.heading)
            } else {
                other.lines != block.lines
                    && other.input_kind == block.input_kind
                    && other.heading == block.heading
            }
        };
        !self.blocks.iter().any(is_rival) && self.wording().mentions_only(&[&effect.target])
    }
}

/// Whether `line` introduces what follows, with words that no plain heading has.
fn says_more(line: &str) -> bool {
    line.trim_end().ends_with(':') && !Wording::read(line, None).has_only(HEADING_WORDS)
}

fn is_our_heading(heading: &str) -> bool {
    heading.starts_with("fossil-db (") || heading.starts_with("shader-db (")
}

/// The part of a heading that tells the GPU, and whether that is one shown among several.
pub fn naming_part(heading: &str) -> (&str, bool) {
    let shown = heading.trim_end_matches([':', '.']).strip_suffix(" shown)");
    match shown.and_then(|start| start.rsplit_once('(')) {
        Some((_, gpu)) => (gpu, true),
        None => (heading, false),
    }
}

/// How `heading` names `target`, if it names that and nothing more.
pub fn naming_of(heading: &str, target: &Target) -> Result<Naming, LeftAlone> {
    let (text, is_shown) = naming_part(heading);
    let wording = Wording::read(text, target.label.as_deref());
    if !wording.includes(target) {
        return Err(LeftAlone::OtherTarget);
    }
    let is_of_corpus = wording
        .corpora
        .iter()
        .all(|&kind| kind == target.input_kind);
    if !wording.names_only(target) || !is_of_corpus || !wording.has_only(HEADING_WORDS) {
        return Err(LeftAlone::SaysMore);
    }
    if wording.lacks_label {
        return Err(LeftAlone::OtherTarget);
    }
    match (wording.gpus.is_empty(), is_shown) {
        (true, true) => Err(LeftAlone::SaysMore),
        (true, false) => Ok(Naming::NoGpu),
        (false, true) => Ok(Naming::Shown),
        (false, false) => Ok(Naming::Gpu),
    }
}
