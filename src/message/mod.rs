//! Reviews the figures in commit messages, and renews those that are provably ours.
//!
//! A message is read into blocks and claims. `ownership` says whose each block is, `judge` holds it
//! against a commit's `effect`, and `examine` makes findings and edits of that. Only `series` and
//! `targets` know of git and of drivers.

mod blocks;
mod claims;
mod edits;
mod effect;
mod examine;
mod gpu_names;
mod judge;
mod lines;
mod ownership;
mod series;
mod targets;
#[cfg(test)]
mod tests;
mod trailers;
mod wording;

use std::cell::OnceCell;

pub use examine::Rules;
pub use series::{Messages, Task};
pub use targets::aim_at_named_targets;

use blocks::Block;
use claims::Claim;
use wording::Wording;

struct Message<'a> {
    /// Joined by newlines, these are the message.
    lines: Vec<&'a str>,
    blocks: Vec<Block<'a>>,
    claims: Vec<Claim>,
    wording: OnceCell<Wording>,
    is_revert: bool,
}

impl<'a> Message<'a> {
    fn read(text: &'a str) -> Self {
        let lines: Vec<&str> = text.split('\n').collect();
        let blocks = blocks::find(&lines);
        Self {
            claims: claims::find(&lines, &blocks),
            wording: OnceCell::new(),
            is_revert: text.starts_with("Revert") || text.contains("This reverts commit"),
            lines,
            blocks,
        }
    }

    /// The GPUs and the makers that it mentions. The addresses in its trailers do not count.
    fn wording(&self) -> &Wording {
        self.wording.get_or_init(|| {
            let end = trailers::end_of_prose(&self.lines);
            Wording::of_prose(&self.lines[..end].join("\n"))
        })
    }
}

fn is_blank(line: &str) -> bool {
    line.trim().is_empty()
}

fn is_indented(line: &str) -> bool {
    line.starts_with([' ', '\t'])
}

fn ends_sentence(text: &str) -> bool {
    text.trim_end().ends_with(['.', '!', '?'])
}
