//! The passes that shrink a module, and the measures by which a smaller one is judged.

use std::collections::HashSet;

use ::spirv::Op;

use crate::spirv;

/// Each list is tried by itself. The first ones take out most, and the last ones tidy up.
pub const PASS_LISTS: [&str; 12] = [
    "--strip-debug --strip-nonsemantic",
    "-Os",
    "--merge-return --inline-entry-points-exhaustive --eliminate-dead-functions",
    "--ssa-rewrite --eliminate-dead-code-aggressive",
    "--eliminate-local-single-block --eliminate-local-single-store --eliminate-dead-code-aggressive",
    "--eliminate-dead-branches --merge-blocks",
    "--simplify-instructions --redundancy-elimination --eliminate-dead-code-aggressive",
    "--eliminate-dead-code-aggressive",
    "--remove-unused-interface-variables --eliminate-dead-variables",
    "--eliminate-dead-members",
    "--eliminate-dead-const",
    "--remove-duplicates",
];

pub const DEAD_CODE: &str = "--eliminate-dead-code-aggressive --eliminate-dead-const";

/// The module without its debug information. Compilers write some that `spirv-val` refuses, and
/// `spirv-opt` then does not strip it.
pub fn without_debug_information(words: &[u32]) -> Vec<u32> {
    let mut kept: Vec<u32> = words.iter().copied().take(spirv::HEADER_WORDS).collect();
    let mut debug_sets = HashSet::new();
    for instruction in spirv::instructions(words).flatten() {
        let is_dropped = match (instruction.op, instruction.operands) {
            (Some(Op::ExtInstImport), [id, name @ ..]) => {
                spirv::string(name).starts_with(b"NonSemantic.") && debug_sets.insert(id)
            }
            (Some(Op::ExtInst | Op::ExtInstWithForwardRefsKHR), [_, _, set, ..]) => {
                debug_sets.contains(set)
            }
            (Some(Op::Extension), name) => spirv::string(name) == b"SPV_KHR_non_semantic_info",
            (Some(Op::Line | Op::NoLine | Op::String | Op::Source | Op::SourceContinued), _) => {
                true
            }
            _ => false,
        };
        if !is_dropped {
            kept.extend(&words[instruction.position..][..=instruction.operands.len()]);
        }
    }
    kept
}

pub fn instruction_count(words: &[u32]) -> usize {
    spirv::instructions(words).count()
}

/// Whether `one` has fewer instructions than `other`, or as many in fewer words.
pub fn is_smaller(one: &[u32], other: &[u32]) -> bool {
    (instruction_count(one), one.len()) < (instruction_count(other), other.len())
}

/// Counts a module's undefined pointers, images and the like. The validator allows them, but they
/// crash any driver, and often at the very place of the fault that is to be kept.
pub fn undefined_handles(words: &[u32]) -> usize {
    let mut handle_types = HashSet::new();
    let mut count = 0;
    for instruction in spirv::instructions(words).flatten() {
        match (instruction.op, instruction.operands) {
            (
                Some(
                    Op::TypePointer
                    | Op::TypeImage
                    | Op::TypeSampler
                    | Op::TypeSampledImage
                    | Op::TypeAccelerationStructureKHR,
                ),
                [id, ..],
            ) => {
                handle_types.insert(id);
            }
            (Some(Op::Undef), [kind, ..]) if handle_types.contains(kind) => count += 1,
            _ => {}
        }
    }
    count
}
