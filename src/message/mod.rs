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
    /// The GPUs and the makers that it mentions anywhere above its trailers.
    wording: Wording,
    is_revert: bool,
}

impl<'a> Message<'a> {
    fn read(text: &'a str) -> Self {
        let lines: Vec<&str> = text.split('\n').collect();
        let blocks = blocks::find(&lines);
        // The addresses in trailers name vendors, and say nothing of the figures.
        let prose = lines[..trailers::end_of_prose(&lines)].join("\n");
        Self {
            claims: claims::find(&lines, &blocks),
            wording: Wording::of_prose(&prose),
            is_revert: text.starts_with("Revert") || text.contains("This reverts commit"),
            lines,
            blocks,
        }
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
