//! What the second look has seen in the code of the changed shaders, summed up.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::{Comparison, Pair};
use crate::model::listing::{CodeChange, Effect, OpcodeCount};

/// These space and time other instructions, and so come and go with any change.
const PADDING: [&str; 8] = [
    "NOP",
    "nop",
    "s_clause",
    "s_delay_alu",
    "s_nop",
    "s_wait_alu",
    "s_waitcnt_depctr",
    "sync",
];

/// One opcode, in the shaders that have lost effects of its kind.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LostEffect {
    pub effect: Effect,
    pub shaders: usize,
    /// The key of the smallest of them.
    pub smallest: String,
    /// The opcode, with its counts in that shader.
    #[serde(flatten)]
    pub count: OpcodeCount,
}

/// The shaders in which the same opcodes have become more, and the same fewer.
#[derive(Serialize)]
pub struct LikeChange {
    pub shaders: usize,
    /// The key of the smallest of them.
    pub smallest: String,
    /// Its instructions in the base.
    pub size: usize,
    /// What changed in it.
    pub opcodes: Vec<OpcodeCount>,
}

impl<'a> Comparison<'a> {
    /// Each changed shader that was looked at, with its change if its code could be read.
    pub fn code_changes(&self) -> impl Iterator<Item = (&Pair<'a>, Option<&'a CodeChange>)> {
        let head = self.head;
        self.changed().filter_map(move |pair| {
            let stages = head.second_look.code.as_ref()?.get(&pair.head.hash)?;
            Some((pair, stages.get(head.numbered_stage(pair.head).as_ref())))
        })
    }

    fn smallest_first(&self) -> Vec<(&Pair<'a>, &'a CodeChange)> {
        let read = self.code_changes();
        let mut changes: Vec<_> = read
            .filter_map(|(pair, change)| Some((pair, change?)))
            .collect();
        changes.sort_by_key(|(_, change)| change.size);
        changes
    }

    pub fn lost_effects(&self) -> Vec<LostEffect> {
        let mut lost = BTreeMap::new();
        for (pair, change) in self.smallest_first() {
            for (effect, count) in change.lost_opcodes() {
                let first = || LostEffect {
                    effect,
                    shaders: 0,
                    smallest: self.key(pair),
                    count: count.clone(),
                };
                lost.entry((effect, &count.opcode))
                    .or_insert_with(first)
                    .shaders += 1;
            }
        }
        lost.into_values().collect()
    }

    /// The group with the smallest example comes first.
    pub fn like_changes(&self) -> Vec<LikeChange> {
        let mut groups = indexmap::IndexMap::new();
        for (pair, change) in self.smallest_first() {
            let opcodes = telling(&change.opcodes);
            let signature: BTreeSet<_> = opcodes
                .iter()
                .map(|count| (count.opcode.clone(), count.after > count.before))
                .collect();
            let first = || LikeChange {
                shaders: 0,
                smallest: self.key(pair),
                size: change.size,
                opcodes,
            };
            groups.entry(signature).or_insert_with(first).shaders += 1;
        }
        groups.into_values().collect()
    }
}

/// `opcodes` with AMD's encodings of one operation taken together, and without padding unless that is all.
fn telling(opcodes: &[OpcodeCount]) -> Vec<OpcodeCount> {
    let mut joined: Vec<OpcodeCount> = Vec::new();
    for count in opcodes {
        let name = count
            .opcode
            .trim_end_matches("_e32")
            .trim_end_matches("_e64");
        let opcode = name.replace("v_dual_", "v_");
        match joined.iter_mut().find(|known| known.opcode == opcode) {
            Some(known) => {
                known.before += count.before;
                known.after += count.after;
            }
            None => joined.push(OpcodeCount { opcode, ..*count }),
        }
    }
    joined.retain(|count| count.before != count.after);
    let is_padding = |count: &OpcodeCount| PADDING.contains(&count.opcode.as_str());
    if !joined.iter().all(is_padding) {
        joined.retain(|count| !is_padding(count));
    }
    joined
}
