//! Which failures have one cause, so that a thousand of them make one entry.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::Failure;

/// Marks the line of the driver's output that names its fault, from the most telling down.
const FAULT_MARKS: [&str; 4] = ["error: ", "Assertion ", "UNREACHABLE", "ERROR"];

/// How many stack frames identify a crash. This is enough to get past a helper that many passes
/// call, and too few to reach the call that made the pipeline.
const TELLING_FRAMES: usize = 4;

/// A way in which a driver finds a bug of its own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SelfCheck {
    Nir,
    RegisterAllocation,
    Aco,
    Assertion,
}

impl SelfCheck {
    /// A validator may end in an assertion, so the more telling come first.
    pub const ALL: [Self; 4] = [
        Self::Nir,
        Self::RegisterAllocation,
        Self::Aco,
        Self::Assertion,
    ];

    /// What the driver then prints.
    fn mark(self) -> &'static str {
        match self {
            Self::Nir => "validation failed",
            Self::RegisterAllocation => "RA error",
            Self::Aco => ACO_ERROR,
            Self::Assertion => "Assertion ",
        }
    }
}

/// ACO's validators print this, then their place in the source, and then what is wrong.
pub const ACO_ERROR: &str = "ACO ERROR";

impl Failure {
    /// The check that stopped the driver, if one did.
    pub fn failed_check(&self) -> Option<SelfCheck> {
        let words = self.last_words.as_deref().unwrap_or_default();
        SelfCheck::ALL
            .into_iter()
            .find(|check| words.contains(check.mark()))
    }

    pub fn is_failed_self_check(&self) -> bool {
        self.failed_check().is_some()
    }

    /// The line in which the driver says what is wrong.
    pub fn complaint(&self) -> Option<&str> {
        let lines: Vec<&str> = self.last_words.as_deref()?.lines().map(str::trim).collect();
        let Some(start) = lines.iter().position(|line| line.starts_with(ACO_ERROR)) else {
            return line_naming_fault(&lines);
        };
        // The validator of registers names the block and prints the instruction first.
        let is_of_registers = self.failed_check() == Some(SelfCheck::RegisterAllocation);
        lines
            .get(start + if is_of_registers { 4 } else { 2 })
            .copied()
    }

    /// A text that is equal for failures that most likely are one bug.
    pub fn cause(&self) -> String {
        let lines: Vec<&str> = self
            .last_words
            .as_deref()
            .unwrap_or_default()
            .lines()
            .collect();
        let frames = &self.frames[..self.frames.len().min(TELLING_FRAMES)];
        let mut fault = match self.complaint() {
            // One wrong register shows as a clash of an operand here, and of a definition there.
            Some(_) if self.failed_check() == Some(SelfCheck::RegisterAllocation) => {
                "RA error found by validatera".to_owned()
            }
            // The instruction that ACO prints after its message differs from shader to shader.
            Some(line) if self.failed_check() == Some(SelfCheck::Aco) => {
                without_numbers(line.split(": ").next().unwrap_or(line))
            }
            // An assertion keeps its line number, which tells it from its neighbour.
            Some(line) if line.contains("Assertion ") => line.trim().to_owned(),
            Some(line) => without_numbers(line),
            None if !frames.is_empty() => format!("at {}", frames.join(" < ")),
            None => without_numbers(lines.first().unwrap_or(&"")),
        };
        // Any pass can break the same rule, so the pass is part of the cause.
        if let Some(pass) = lines
            .iter()
            .find(|line| line.contains("validation failed after "))
        {
            fault = format!("{}: {fault}", without_numbers(pass));
        }
        if fault.is_empty() {
            self.summary()
        } else {
            format!("{}: {fault}", self.summary())
        }
    }
}

fn line_naming_fault<'a>(lines: &[&'a str]) -> Option<&'a str> {
    for mark in FAULT_MARKS {
        if let Some(line) = lines.iter().find(|line| line.contains(mark)) {
            return Some(line);
        }
    }
    // The SPIR-V parser gives its reason on the line after its heading.
    let heading = lines
        .iter()
        .position(|line| line.contains("parsing FAILED"))?;
    lines.get(heading + 1).copied()
}

/// Hides addresses, offsets and the numbers of values, which differ from one shader to the next.
fn without_numbers(line: &str) -> String {
    let mut words = Vec::new();
    for word in line.split_whitespace() {
        let is_source_location = word.contains(".c") && word.contains(':');
        let has_digit = word.contains(|letter: char| letter.is_ascii_digit());
        words.push(if has_digit && !is_source_location {
            "#"
        } else {
            word
        });
    }
    words.join(" ")
}

/// `items` in groups of one cause, the largest group first, and in each the smallest pipeline first.
pub fn by_cause<Item>(
    items: impl IntoIterator<Item = Item>,
    failure: impl Fn(&Item) -> &Failure,
) -> Vec<Vec<Item>> {
    let mut groups: Vec<Vec<Item>> = Vec::new();
    let mut group_of_cause = HashMap::new();
    for item in items {
        let index = *group_of_cause
            .entry(failure(&item).cause())
            .or_insert(groups.len());
        if index == groups.len() {
            groups.push(Vec::new());
        }
        groups[index].push(item);
    }
    for group in &mut groups {
        group.sort_by_key(|item| failure(item).size);
    }
    groups.sort_by_key(|group| Reverse(group.len()));
    groups
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::FailureKind;

    #[test]
    fn failures_are_grouped_by_the_line_that_names_the_fault() {
        let said = [
            (5, "shader 1\nrun: a.c:10: f: Assertion `x' failed."),
            (9, "run: a.c:11: f: Assertion `x' failed."),
            (3, "shader two\nrun: a.c:10: f: Assertion `x' failed."),
            (
                2,
                "NIR validation failed\n%7 = fadd\nerror: bits == 32 (v.c:4)",
            ),
            (
                1,
                "NIR validation failed\n%9 = fmul\nerror: bits == 32 (v.c:4)",
            ),
            (
                4,
                "NIR validation failed\n%9 = fmul\nerror: bits == 32 (v.c:8)",
            ),
            (7, "bad handle 0x7f12"),
            (6, "bad handle 0x7fab"),
        ];
        let failures = said.map(|(size, words)| Failure {
            last_words: Some(words.to_owned()),
            size,
            ..Failure::new(FailureKind::Crashed, "killed")
        });
        let groups = by_cause(failures, |failure| failure);
        let sizes: Vec<Vec<u64>> = groups
            .iter()
            .map(|group| group.iter().map(|failure| failure.size).collect())
            .collect();
        assert_eq!(sizes, [&[3, 5][..], &[1, 2], &[6, 7], &[9], &[4]]);
    }
}
