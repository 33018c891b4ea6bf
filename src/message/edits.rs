//! Changes to the lines of a message. Every other line keeps its bytes.

use std::collections::HashSet;
use std::ops::Range;

use super::blocks::Block;
use super::effect::Effect;
use super::wording::Wording;
use super::{is_blank, trailers};

#[derive(Default)]
pub struct Edits {
    /// No two of the places overlap.
    replacements: Vec<(Range<usize>, Vec<String>)>,
    /// The lines that go between the prose and the trailers.
    added: Vec<String>,
}

impl Edits {
    pub fn add_paragraph(&mut self, text: &str) {
        self.added.push(String::new());
        self.added.extend(text.lines().map(str::to_owned));
    }

    pub fn remove(&mut self, place: Range<usize>) {
        self.replacements.push((place, Vec::new()));
    }

    /// A heading such as `Results:` may serve more than this block, so it stays.
    pub fn remove_block(&mut self, block: &Block, lines: &[&str]) {
        let heading = Wording::read(&lines[block.heading_lines.clone()].join(" "), None);
        if heading.gpus.is_empty() && heading.makers.is_empty() && heading.corpora.is_empty() {
            self.remove(block.lines.clone());
        } else {
            self.remove(block.heading_lines.start..block.lines.end);
        }
    }

    /// Gives `block` the figures of `effect`, in the form that the author chose.
    pub fn renew_block(&mut self, block: &Block, effect: &Effect, lines: &[&str]) {
        let with_tail = |text: &str, tail: Option<&str>| match tail {
            Some(tail) => text.replacen(":\n", &format!("{tail}\n"), 1),
            None => text.to_owned(),
        };
        let claimed = &block.claimed;
        let mut text = with_tail(&effect.block, claimed.affected_tail);
        if claimed.totals_tail.is_some() {
            text = format!("{}\n{text}", with_tail(&effect.totals, claimed.totals_tail));
        }
        let title = lines[block.lines.start];
        let indent = &title[..title.len() - title.trim_start().len()];
        let indented = |line: &str| {
            if line.is_empty() {
                String::new()
            } else {
                format!("{indent}{line}")
            }
        };
        self.replacements
            .push((block.lines.clone(), text.lines().map(indented).collect()));
    }

    /// The lines that the edits take out of the message.
    pub fn removed_lines(&self, lines: &[&str]) -> Vec<String> {
        let mut removed = Vec::new();
        for (place, new_lines) in &self.replacements {
            let kept: HashSet<&str> = new_lines.iter().map(String::as_str).collect();
            for line in &lines[place.clone()] {
                if !is_blank(line) && !kept.contains(line) {
                    removed.push((*line).to_owned());
                }
            }
        }
        removed
    }

    pub fn apply(&self, lines: &[&str]) -> String {
        let mut replacements: Vec<_> = self.replacements.iter().collect();
        replacements.sort_by_key(|(place, _)| place.start);
        let mut edited: Vec<&str> = Vec::new();
        let mut done = 0;
        for (place, new_lines) in replacements {
            edited.extend(&lines[done..place.start]);
            edited.extend(new_lines.iter().map(String::as_str));
            done = place.end;
            // A paragraph that is removed takes one blank line with it.
            if new_lines.is_empty()
                && edited.len() > 1
                && lines.get(done).is_none_or(|line| is_blank(line))
            {
                edited.pop_if(|line| is_blank(line));
            }
        }
        edited.extend(&lines[done..]);

        let end = trailers::end_of_prose(&edited);
        let mut added: Vec<&str> = self.added.iter().map(String::as_str).collect();
        if !added.is_empty() && edited.get(end).is_none_or(|line| !is_blank(line)) {
            added.push("");
        }
        edited.splice(end..end, added);
        let text = edited.join("\n");
        let has_crlf = lines.len() > 1
            && lines[..lines.len() - 1]
                .iter()
                .all(|line| line.ends_with('\r'));
        if has_crlf {
            text.replace("\r\n", "\n").replace('\n', "\r\n")
        } else {
            text
        }
    }
}
