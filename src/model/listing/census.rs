//! How often each opcode and each effect occurs in code, and how that differs between two sides.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::effect::{Effect, amount_written, effects_in};
use super::opcode::{opcode, operations};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct OpcodeCount {
    pub opcode: String,
    pub before: usize,
    pub after: usize,
}

type Counts = BTreeMap<String, usize>;

#[derive(Default)]
pub struct Census {
    opcodes: Counts,
    effects: BTreeMap<Effect, Counts>,
    /// What the effects write, such as bytes, where their instructions tell.
    amounts: BTreeMap<Effect, Counts>,
}

/// What has become of one shader's code.
#[derive(Clone, Debug)]
pub struct CodeChange {
    /// The number of instructions in the base.
    pub size: usize,
    pub opcodes: Vec<OpcodeCount>,
    /// For each kind of effect of which the head has fewer, the opcodes that make it and have changed.
    lost: BTreeMap<Effect, Vec<OpcodeCount>>,
}

impl Census {
    /// `lines` are those of a cleaned listing.
    pub fn of(lines: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let mut census = Self::default();
        census.add(lines, 1);
        census
    }

    /// Counts a cleaned listing that `times` shaders share.
    pub fn add(&mut self, lines: impl IntoIterator<Item: AsRef<str>>, times: usize) {
        for line in lines {
            for operation in operations(line.as_ref()) {
                if let Some(name) = opcode(operation) {
                    *self.opcodes.entry(name.to_owned()).or_default() += times;
                }
                for (effect, name) in effects_in(operation) {
                    let counts = self.effects.entry(effect).or_default();
                    *counts.entry(name.to_owned()).or_default() += times;
                    if let Some((unit, amount)) = amount_written(effect, operation) {
                        let amounts = self.amounts.entry(effect).or_default();
                        *amounts.entry(unit.to_owned()).or_default() += amount * times;
                    }
                }
            }
        }
    }

    /// The opcodes whose count differs in `head`, with the largest change first.
    pub fn opcodes_against(&self, head: &Self) -> Vec<OpcodeCount> {
        differences(&self.opcodes, &head.opcodes)
    }

    pub fn change_to(&self, head: &Self) -> CodeChange {
        let none = Counts::new();
        let mut lost = BTreeMap::new();
        // Where instructions have gone, those are named rather than what they wrote.
        for (own, others) in [
            (&self.amounts, &head.amounts),
            (&self.effects, &head.effects),
        ] {
            for (&effect, before) in own {
                let after = others.get(&effect).unwrap_or(&none);
                // One opcode in place of another that does the same is no loss.
                if after.values().sum::<usize>() < before.values().sum() {
                    lost.insert(effect, differences(before, after));
                }
            }
        }
        CodeChange {
            size: self.opcodes.values().sum(),
            opcodes: self.opcodes_against(head),
            lost,
        }
    }
}

impl CodeChange {
    /// How many fewer effects the head has: of one kind, or else of any.
    pub fn losses(&self, kind: Option<Effect>) -> usize {
        let counts = || {
            let lost = self.lost.iter();
            lost.filter(|(effect, _)| kind.is_none_or(|kind| kind == **effect))
                .flat_map(|(_, counts)| counts)
        };
        let before: usize = counts().map(|count| count.before).sum();
        before - counts().map(|count| count.after).sum::<usize>()
    }

    /// The opcodes that have become fewer, of each kind of effect that has.
    pub fn lost_opcodes(&self) -> impl Iterator<Item = (Effect, &OpcodeCount)> {
        let all = self.lost.iter();
        all.flat_map(|(&effect, counts)| counts.iter().map(move |count| (effect, count)))
            .filter(|(_, count)| count.after < count.before)
    }
}

fn differences(base: &Counts, head: &Counts) -> Vec<OpcodeCount> {
    let opcodes: BTreeSet<&String> = base.keys().chain(head.keys()).collect();
    let mut counts: Vec<OpcodeCount> = opcodes
        .into_iter()
        .map(|opcode| OpcodeCount {
            opcode: opcode.clone(),
            before: base.get(opcode).copied().unwrap_or(0),
            after: head.get(opcode).copied().unwrap_or(0),
        })
        .filter(|count| count.before != count.after)
        .collect();
    counts.sort_by_key(|count| Reverse(count.before.abs_diff(count.after)));
    counts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_the_counts_that_changed_largest_first() {
        let base = Census::of(["nop", "mov a, b", "add a, b"]);
        let head = Census::of(["mov a, b :: mov c, d", "mov e, f", "add c, d"]);
        let found = base.opcodes_against(&head);
        let found: Vec<_> = found
            .iter()
            .map(|count| (count.opcode.as_str(), count.before, count.after))
            .collect();
        assert_eq!(found, [("mov", 1, 3), ("nop", 1, 0)]);
    }

    #[test]
    fn an_effect_is_lost_only_if_nothing_takes_its_place() {
        let losses = |base: &[&str], head: &[&str]| {
            Census::of(base).change_to(&Census::of(head)).losses(None)
        };
        let both = "s_waitcnt vmcnt(0) lgkmcnt(0)";
        let apart = ["s_waitcnt vmcnt(0)", "s_waitcnt lgkmcnt(0)"];
        assert_eq!(losses(&apart, &[both]), 0);
        assert_eq!(losses(&[both], &apart[..1]), 1);
        assert_eq!(
            losses(&["buffer_store_b32 v0"], &["global_store_b32 v0"]),
            0
        );
        assert_eq!(
            losses(&["buffer_store_b128 v0"], &["buffer_store_b96 v0"]),
            4
        );
        assert_eq!(losses(&["ds_store_2addr_b32 v0"], &["ds_store_b64 v0"]), 0);
        assert_eq!(
            losses(&["exp pos0 v0, v1, v2, v3"], &["exp pos0 v0, v1, v2, off"]),
            1
        );
        assert_eq!(losses(&["buffer_store_b32 v0", "s_barrier"], &[both]), 2);
    }
}
