//! Has the debug information of a module name the user's files, and not the copies that glslang read.

use spirv::Op;

use super::sources::{Sources, copy_name};
use crate::files;
use crate::spirv::{HEADER_WORDS, bytes, instructions, string, words};

pub(super) fn with_real_names(module: &[u8], sources: &Sources) -> Vec<u8> {
    let old = words(module);
    let mut new: Vec<u32> = old.iter().copied().take(HEADER_WORDS).collect();
    let real_name = |name: &[u8]| {
        let name = name.strip_prefix(b"./").unwrap_or(name);
        let index = (0..sources.files.len()).find(|&index| copy_name(index).as_bytes() == name)?;
        Some(files::resolved(&sources.files[index].real))
    };
    for instruction in instructions(&old).flatten() {
        let mut operands = instruction.operands.to_vec();
        if let (Some(Op::String), [_, name @ ..]) = (instruction.op, instruction.operands)
            && let Some(path) = real_name(&string(name))
        {
            // At least one zero ends the string, and `words` drops those beyond its last word.
            let padded = [path.as_os_str().as_encoded_bytes(), &[0; 4]].concat();
            operands.splice(1.., words(&padded));
        }
        let opcode = old[instruction.position] & 0xffff;
        new.push((operands.len() as u32 + 1) << 16 | opcode);
        new.extend(operands);
    }
    bytes(&new).collect()
}
