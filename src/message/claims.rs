//! Finds the sentences that say "No fossil-db changes", and tells which targets they speak of.

use super::blocks::Block;
use super::trailers::is_trailer;
use super::wording::{Target, Wording, words_of};
use super::{ends_sentence, is_blank, is_indented};
use crate::model::InputKind;
use crate::report::review::LeftAlone;

/// A claim has one of these within a few words after "no".
const CHANGE_WORDS: &str = "change changes difference differences effect effects impact";
const REACH: usize = 6;
/// What follows one of these is a reason or an aside, which does not narrow the claim.
const CONJUNCTIONS: [&str; 6] = ["although", "because", "but", "since", "so", "though"];
/// A claim can be checked only if it has no other words than these, its GPUs and its corpus.
const PLAIN_WORDS: &str = "no change changes difference differences effect effects impact \
    all and any are as at causes commit expected for gpu gpus had has have in is it makes nor on or \
    patch platform platforms tested the there there's this to unsurprisingly was were with \
    a also been clean cleanup expect found functional i just observed only refactor refactoring reported reports \
    see seen show showed shows stat statistics stats up we";
/// A claim of only these words says nothing else that is worth keeping.
const BARE_WORDS: &str = "no change changes in";

pub struct Claim {
    /// The whole sentence.
    pub text: String,
    /// The index of the line on which it starts.
    pub line: usize,
    /// Whether the claim is all that its line has.
    fills_line: bool,
    is_quoted: bool,
    /// The words of the clause that makes the claim.
    words: Vec<String>,
}

/// A sentence ends only at its full stop, so a heading above a claim is part of that claim.
pub fn find(lines: &[&str], blocks: &[Block]) -> Vec<Claim> {
    let mut is_prose = vec![true; lines.len()];
    for block in blocks {
        is_prose[block.lines.clone()].fill(false);
    }
    let mut claims = Vec::new();
    let mut sentence = String::new();
    let mut start = 1;
    let mut finish = |sentence: &mut String, start: usize| {
        if !sentence.is_empty() {
            claims.extend(Claim::read(sentence.trim_end(), lines[start], start));
            sentence.clear();
        }
    };
    // The first line is the subject.
    for (index, line) in lines.iter().enumerate().skip(1) {
        let goes_on = !is_blank(line) || sentence.ends_with(": ");
        if !is_prose[index] || !goes_on || is_trailer(line) {
            finish(&mut sentence, start);
            continue;
        }
        for word in line.split_whitespace() {
            if sentence.is_empty() {
                start = index;
            }
            sentence.extend([word, " "]);
            if ends_sentence(word) {
                finish(&mut sentence, start);
            }
        }
    }
    finish(&mut sentence, start);
    claims
}

/// The line that says of `target` that nothing changes.
pub fn bare_claim(target: &Target) -> String {
    let corpus = match target.input_kind {
        InputKind::Pipelines => "fossil-db",
        InputKind::Programs => "shader-db",
    };
    match &target.label {
        Some(label) => format!("No {corpus} changes ({label})."),
        None => format!("No {corpus} changes."),
    }
}

impl Claim {
    fn read(sentence: &str, first_line: &str, line: usize) -> Option<Self> {
        let words = words_of(sentence);
        let mut clauses = words.split(|word| CONJUNCTIONS.contains(&word.as_str()));
        let clause = clauses.find(|clause| denies_change(clause))?;
        Some(Self {
            text: sentence.to_owned(),
            line,
            fills_line: clause.len() == words.len() && first_line.trim() == sentence,
            is_quoted: is_indented(first_line),
            words: clause.to_vec(),
        })
    }

    pub fn wording(&self, label: Option<&str>) -> Wording {
        Wording::of_words(self.words.clone(), label)
    }

    /// Fails unless the claim plainly speaks of `target`.
    pub fn concerns(&self, target: &Target) -> Result<(), LeftAlone> {
        let wording = self.wording(target.label.as_deref());
        if self.is_quoted {
            Err(LeftAlone::Quoted)
        } else if !wording.has_only(PLAIN_WORDS) {
            Err(LeftAlone::Qualified)
        } else if wording.lacks_label
            || !wording.corpora.contains(&target.input_kind)
            || !wording.includes(target)
        {
            Err(LeftAlone::OtherTarget)
        } else {
            Ok(())
        }
    }

    /// Whether its line says only that one corpus does not change.
    pub fn is_bare(&self, target: &Target) -> bool {
        let wording = self.wording(target.label.as_deref());
        self.fills_line
            && wording.has_only(BARE_WORDS)
            && wording.corpora.len() == 1
            && wording.gpus.is_empty()
            && wording.makers.is_empty()
    }
}

fn denies_change(words: &[String]) -> bool {
    let names_change = |word: &String| CHANGE_WORDS.split(' ').any(|known| known == word);
    let is_denial = |index: usize| {
        words[index] == "no" && words[index + 1..].iter().take(REACH).any(names_change)
    };
    (0..words.len()).any(is_denial) && !Wording::of_words(words.to_vec(), None).corpora.is_empty()
}
