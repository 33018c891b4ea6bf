//! The size of a workgroup, where a shader leaves that to its application.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Result, ensure};
use spirv::{BuiltIn, Decoration, ExecutionMode, Op};

use crate::model::WorkgroupSize;
use crate::spirv::instructions;

#[derive(Clone, Copy, PartialEq)]
enum Length {
    Fixed(u32),
    /// The specialization constant with this id gives it.
    Constant(u32),
    /// It is worked out from constants.
    Derived,
}

/// What a module says of the size.
#[derive(Default)]
struct Declared {
    /// The position of each execution mode that gives it, and its sides.
    modes: Vec<(usize, [Length; 3])>,
    /// The constant `WorkgroupSize` goes before the modes.
    built_in: Option<[Length; 3]>,
}

impl Declared {
    fn in_module(words: &[u32]) -> Self {
        let declarations = || {
            let all = instructions(words).flatten();
            all.take_while(|instruction| instruction.op != Some(Op::Function))
        };
        let mut lengths = HashMap::new();
        let mut built_in = None;
        for instruction in declarations() {
            match (instruction.op, instruction.operands) {
                (Some(Op::Decorate), &[id, what, spec]) if what == Decoration::SpecId as u32 => {
                    lengths.insert(id, Length::Constant(spec));
                }
                (Some(Op::Decorate), &[id, what, which])
                    if what == Decoration::BuiltIn as u32
                        && which == BuiltIn::WorkgroupSize as u32 =>
                {
                    built_in = Some(id);
                }
                (Some(Op::Constant | Op::SpecConstant), &[_, id, value]) => {
                    lengths.entry(id).or_insert(Length::Fixed(value));
                }
                _ => {}
            }
        }
        let length = |id| lengths.get(&id).copied().unwrap_or(Length::Derived);
        let mut declared = Self::default();
        for instruction in declarations() {
            let position = instruction.position;
            match (instruction.op, instruction.operands) {
                (Some(Op::ExecutionMode), &[_, mode, x, y, z])
                    if mode == ExecutionMode::LocalSize as u32 =>
                {
                    declared
                        .modes
                        .push((position, [x, y, z].map(Length::Fixed)));
                }
                (Some(Op::ExecutionModeId), &[_, mode, x, y, z])
                    if mode == ExecutionMode::LocalSizeId as u32 =>
                {
                    declared.modes.push((position, [x, y, z].map(length)));
                }
                (Some(Op::ConstantComposite | Op::SpecConstantComposite), &[_, id, x, y, z])
                    if built_in == Some(id) =>
                {
                    declared.built_in = Some([x, y, z].map(length));
                }
                _ => {}
            }
        }
        declared
    }
}

/// Whether the module has the size that a compiler gives a shader which states none.
pub(super) fn is_one(words: &[u32]) -> bool {
    let Declared { modes, built_in } = Declared::in_module(words);
    let is_one = |(_, sides): &(usize, [Length; 3])| *sides == [Length::Fixed(1); 3];
    built_in.is_none() && !modes.is_empty() && modes.iter().all(is_one)
}

/// Gives the module `size` if it `is_open`, or else adds to `specs` the constants that do. A size
/// that the shader states stays, since its code relies on that. Tells whether `size` was of use.
pub(super) fn set(
    words: &mut [u32],
    WorkgroupSize(size): WorkgroupSize,
    is_open: bool,
    specs: &mut BTreeMap<u32, String>,
) -> Result<bool> {
    let Declared { modes, built_in } = Declared::in_module(words);
    if is_open {
        for (position, _) in modes {
            words[position] = 6 << 16 | Op::ExecutionMode as u32;
            words[position + 2] = ExecutionMode::LocalSize as u32;
            words[position + 3..][..3].copy_from_slice(&size);
        }
        return Ok(true);
    }
    let mut all = match built_in {
        Some(sides) => vec![sides],
        None => modes.into_iter().map(|(_, sides)| sides).collect(),
    };
    all.retain(|sides| sides.iter().any(|side| matches!(side, Length::Constant(_))));
    for sides in &all {
        for ((side, wanted), axis) in sides.iter().zip(size).zip(['x', 'y', 'z']) {
            match side {
                // A constant that is named by its id goes first, so that a sweep can vary it.
                Length::Constant(id) => {
                    specs.entry(*id).or_insert(wanted.to_string());
                }
                other => ensure!(
                    *other == Length::Fixed(wanted),
                    "it fixes the {axis} side of its workgroup, which therefore cannot be {wanted}; mend the workgroup size"
                ),
            }
        }
    }
    Ok(!all.is_empty())
}
