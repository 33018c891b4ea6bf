//! Patterns that users look for in code or in a driver's output, and the statistics made of them.

use std::ops::Range;
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use fancy_regex::RegexBuilder;
use regex::{Captures, Regex};
use serde::{Deserialize, Serialize};

use super::aco;
use crate::model::catalogue::fixed_columns::is_fixed_column;
use crate::model::catalogue::{self, Description, KnownDriver, Role};

const MAX_NAME_LENGTH: usize = 64;
/// A search with a backreference may take this many steps back to find one match, which is some seconds.
const MAX_BACKTRACKING: usize = 200_000_000;

#[derive(Clone, Debug)]
pub struct Pattern(fancy_regex::Regex);

impl FromStr for Pattern {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let regex = RegexBuilder::new(text)
            .multi_line(true)
            .backtrack_limit(MAX_BACKTRACKING)
            .build();
        Ok(Self(regex.context(
            "the pattern is not a regular expression; put \\ before a special character",
        )?))
    }
}

impl Pattern {
    /// The pattern for ACO's final listing, in which an opcode is also found by AMD's name for it.
    pub fn with_aco_names(&self) -> Self {
        let words = Regex::new(r"\\.|\w+[?*+{]?").expect("it is a regular expression");
        let text = words.replace_all(self.0.as_str(), |found: &Captures| {
            let word = &found[0];
            let name = aco::aco_name(word);
            if name == word || word.ends_with(['?', '*', '+', '{']) {
                word.to_owned()
            } else if word.ends_with(|last: char| last.is_ascii_digit()) {
                // A whole name must not match a longer one, as `dword` would match `dwordx4`.
                format!(r"(?:{word}|{name}(?:_e64)?\b)")
            } else {
                format!("(?:{word}|{name})")
            }
        });
        text.parse().unwrap_or_else(|_| self.clone())
    }

    /// For each line of `text` in which a match starts, the whole lines that the match covers.
    pub fn lines_in(&self, text: &str) -> Result<Vec<Range<usize>>> {
        let mut lines = Vec::new();
        let mut from = 0;
        while from < text.len() {
            let found = self.0.find_from_pos(text, from).context(
                "the pattern has too many ways to match; bound its repeats, as in (.*\\n){0,20}?",
            )?;
            let Some(found) = found else { break };
            // A pattern such as `\s+` matches the line break before the line that is meant.
            let breaks = found.as_str().find(|letter| letter != '\n').unwrap_or(0);
            let first = found.start() + breaks;
            let last = found.end().saturating_sub(1).max(first);
            from = found.end().max(end_of_line(text, first) + 1);
            let start = start_of_line(text, first);
            if start < text.len() {
                lines.push(start..end_of_line(text, last));
            }
        }
        Ok(lines)
    }
}

fn start_of_line(text: &str, at: usize) -> usize {
    text[..at]
        .rfind('\n')
        .map_or(0, |line_break| line_break + 1)
}

fn end_of_line(text: &str, at: usize) -> usize {
    memchr::memchr(b'\n', &text.as_bytes()[at..]).map_or(text.len(), |offset| at + offset)
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Counted {
    Code,
    /// What the driver prints.
    Output,
}

/// A statistic of matching lines.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Count {
    pub name: String,
    pub pattern: String,
    pub of: Counted,
}

impl Count {
    /// Reads `NAME=PATTERN`.
    pub fn parse(text: &str, of: Counted) -> Result<Self> {
        let (name, pattern) = text
            .split_once('=')
            .filter(|(name, pattern)| !name.trim().is_empty() && !pattern.is_empty())
            .with_context(|| format!("`{text}` is not NAME=PATTERN, such as fma=v_fma"))?;
        let name = name.trim();
        let is_plain = |letter: char| letter.is_alphanumeric() || " _-./".contains(letter);
        ensure!(
            name.starts_with(char::is_alphabetic)
                && name.chars().all(is_plain)
                && name.len() <= MAX_NAME_LENGTH,
            "`{name}` cannot name a statistic; take a short word, such as fma"
        );
        ensure!(
            !is_reserved(name),
            "`{name}` would be taken for a driver's own statistic or hash; take another name"
        );
        pattern.parse::<Pattern>()?;
        Ok(Self {
            name: name.to_owned(),
            pattern: pattern.to_owned(),
            of,
        })
    }
}

/// Whether a count of this name would be read or reported as something else.
fn is_reserved(name: &str) -> bool {
    // A name that one driver uses with no special treatment is free on the others. The worker
    // refuses it if the driver at hand does report it.
    let is_special = |known: Description| {
        known.name != known.column || known.role != Role::Other || known.more_is_better
    };
    catalogue::named(name).any(is_special)
        || KnownDriver::with_column(name).is_some()
        || !catalogue::describe(name).is_quantity()
        || is_fixed_column(name)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    fn found<'a>(pattern: &str, text: &'a str) -> Vec<&'a str> {
        let pattern: Pattern = pattern.parse().unwrap();
        let found = pattern.lines_in(text).unwrap().into_iter();
        found.map(|lines| &text[lines]).collect()
    }

    #[test]
    fn a_line_counts_once_and_a_match_may_go_on_into_the_next() {
        let text = "  mul a, a\n  add a, é\n  mul b, b\n";
        assert_eq!(found("a", text).len(), 2);
        assert_eq!(found(r"\s+mul", text), ["  mul a, a", "  mul b, b"]);
        assert_eq!(found(r"mul.*\n.*add", text), ["  mul a, a\n  add a, é"]);
        assert_eq!(found("é$", text), ["  add a, é"]);
        assert_eq!(found("^", text).len(), 3);
        assert!(found("^$", text).is_empty());
    }

    #[test]
    fn a_backreference_ties_a_use_to_its_definition() {
        let text = "mul v1, a\nadd v2, v10\nmul v3, a\nnop\nadd v4, v3\n";
        assert_eq!(
            found(r"mul (v\d+),.*\n(.*\n){0,1}?add .*, \1\b", text),
            ["mul v3, a\nnop\nadd v4, v3"]
        );
    }

    #[test]
    fn acos_listing_is_searched_for_both_names_of_an_opcode() {
        let text = "v_add_u32 v0\nglobal_load_dwordx2 v[0:1]\nglobal_load_dword v0\n";
        let count = |pattern: &str| {
            let pattern = pattern.parse::<Pattern>().unwrap().with_aco_names();
            pattern.lines_in(text).unwrap().len()
        };
        assert_eq!(count(r"\bv_add_nc_u32_e32 v\d"), 1);
        assert_eq!(count("v_add_u32"), 1);
        assert_eq!(count("global_load_b32|v_sub_nc_u32"), 1);
    }

    proptest! {
        #![proptest_config(seeded(256))]

        #[test]
        fn a_pattern_within_a_line_finds_what_a_search_of_each_line_finds(
            text in "[abé\n]{0,30}", pattern in "\\^?[abé]{0,2}\\$?"
        ) {
            let regex = Regex::new(&pattern).unwrap();
            let expected: Vec<&str> = text.lines().filter(|line| regex.is_match(line)).collect();
            prop_assert_eq!(found(&pattern, &text), expected);
        }
    }
}
