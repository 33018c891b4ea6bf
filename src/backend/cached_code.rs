//! Finds the machine code in what Mesa's drivers write for their caches.
//!
//! An entry also holds structs as they lie in memory, with pointers in them, and those change size
//! from one commit to the next. So the code is found by the sizes that stand beside it, and never
//! at a fixed offset. Where these do not add up, there is no hash.

use std::iter::zip;

use crate::model::{CodeForm, CodeHash};

const WORD: usize = 4;
/// The structs in front of a shader's code are no smaller. Those in front of cached NIR are.
const MIN_STRUCT_SIZE: usize = 128;
const MAX_STRUCT_SIZE: usize = 16 << 10;
/// Honeykrisp keeps a few variants of a shader in one entry.
const MAX_VARIANTS: usize = 8;
const SHA1_DIGITS: usize = 40;
const BLAKE3_DIGITS: usize = 64;

pub fn word_at(entry: &[u8], offset: usize) -> Option<usize> {
    let bytes = entry.get(offset..)?.first_chunk()?;
    Some(u32::from_ne_bytes(*bytes) as usize)
}

/// The offsets at which Mesa's `blob_write_uint32` may have written.
fn word_offsets(entry: &[u8]) -> impl DoubleEndedIterator<Item = usize> + use<> {
    (0..entry.len() / WORD).map(|index| index * WORD)
}

fn binary<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> CodeHash {
    CodeHash::of(CodeForm::Binary, parts)
}

/// NVK writes structs, the sizes of the code and of its constants, and then those two.
pub fn nvk(entry: &[u8], code_size: usize) -> Option<CodeHash> {
    let payload = word_offsets(entry)
        .skip(MIN_STRUCT_SIZE / WORD)
        .find_map(|offset| {
            let payload = entry.get(offset + 2 * WORD..)?;
            let data_size = word_at(entry, offset + WORD)?;
            let fits =
                word_at(entry, offset)? == code_size && code_size + data_size == payload.len();
            fits.then_some(payload)
        })?;
    Some(binary([payload]))
}

/// Honeykrisp writes the stage in one byte, and then each variant as NVK writes a shader.
pub fn honeykrisp(entry: &[u8]) -> Option<CodeHash> {
    let mut struct_sizes = (MIN_STRUCT_SIZE..MAX_STRUCT_SIZE.min(entry.len())).step_by(WORD);
    let variants = struct_sizes.find_map(|size| honeykrisp_variants(entry, size))?;
    Some(binary(variants))
}

/// The code and constants of each variant, if the entry divides into variants with `struct_size`.
fn honeykrisp_variants(entry: &[u8], struct_size: usize) -> Option<Vec<&[u8]>> {
    let mut variants = Vec::new();
    let mut start = 1;
    while start < entry.len() && variants.len() < MAX_VARIANTS {
        let sizes = (start + struct_size).next_multiple_of(WORD);
        let code_size = word_at(entry, sizes)?;
        let end = sizes + 2 * WORD + code_size + word_at(entry, sizes + WORD)?;
        let payload = entry.get(sizes + 2 * WORD..end)?;
        // The struct holds the size too, which tells the true one from any number that fits.
        let is_confirmed = if code_size == 0 {
            !variants.is_empty()
        } else {
            (start..=sizes - WORD).any(|offset| word_at(entry, offset) == Some(code_size))
        };
        if !is_confirmed {
            return None;
        }
        variants.push(payload);
        start = end;
    }
    (start == entry.len()).then_some(variants)
}

/// Turnip and freedreno keep a digest of each variant's binary, as a C string of hexadecimal
/// digits. A vertex shader's is followed by that of its binning variant.
pub fn ir3(entry: &[u8]) -> Vec<CodeHash> {
    let mut hashes = Vec::new();
    let is_digit = |offset: &usize| entry[*offset].is_ascii_hexdigit();
    let mut next = 0;
    while next < entry.len() {
        let end = (next..entry.len())
            .find(|offset| !is_digit(offset))
            .unwrap_or(entry.len());
        let digits = (0..end).rev().take_while(is_digit).count();
        // A step of this size lands in every digest.
        next = end + SHA1_DIGITS;
        // The field in front of the string may end in a byte that looks like a digit.
        let (form, length) = match digits {
            BLAKE3_DIGITS.. => (CodeForm::Binary, BLAKE3_DIGITS),
            SHA1_DIGITS.. => (CodeForm::Sha1, SHA1_DIGITS),
            _ => continue,
        };
        if entry.get(end) == Some(&0) {
            hashes.push(CodeHash::of(form, [&entry[end - length..end]]));
        }
    }
    hashes
}

/// ANV and HasVK start with the stage, the size of the kernel, and the kernel. That holds a binary
/// for each SIMD width and then the constants, and may have addresses patched into it. So each
/// hash is of the one among `dumps`, the binaries as the compiler made them, that stands there.
pub fn intel(entry: &[u8], dumps: &[Vec<u8>]) -> Vec<CodeHash> {
    const ALIGNMENT: usize = 64;
    /// `DEFAULT_PATCH_IMM`, which stands for an address in a dump.
    const UNPATCHED: [u8; WORD] = 0x4a7c_c037_u32.to_le_bytes();
    let starts = |kernel: &[u8], dump: &[u8]| {
        let mut words = zip(kernel.chunks(WORD), dump.chunks(WORD));
        (1..=kernel.len()).contains(&dump.len())
            && (kernel.starts_with(dump)
                || words.all(|(own, made)| own == made || made == UNPATCHED))
    };
    let kernel = word_at(entry, WORD).and_then(|size| entry.get(2 * WORD..2 * WORD + size));
    let mut rest = kernel.unwrap_or_default();
    let mut binaries = Vec::new();
    while let Some(dump) = dumps.iter().filter(|dump| starts(rest, dump)).max() {
        binaries.push(&dump[..]);
        rest = &rest[dump.len().next_multiple_of(ALIGNMENT).min(rest.len())..];
    }
    let constants = rest;
    binaries
        .into_iter()
        .map(|code| binary([code, constants]))
        .collect()
}

/// Nouveau writes the code between its size and its count of instructions.
pub fn nouveau(entry: &[u8], code_size: usize, instructions: usize) -> Option<CodeHash> {
    let size = word_offsets(entry).rfind(|&offset| {
        word_at(entry, offset) == Some(code_size)
            && word_at(entry, offset + WORD + code_size) == Some(instructions)
    })?;
    Some(binary([&entry[size + WORD..][..code_size]]))
}

/// Panfrost starts with the size of the code, and the code.
pub fn panfrost(entry: &[u8]) -> Option<CodeHash> {
    let code = entry.get(WORD..WORD + word_at(entry, 0)?)?;
    Some(binary([code]))
}

/// V3D ends with a count of uniforms, two words for each, the size of the code, and the code. The
/// uniforms hold the shader's constants.
pub fn v3d(entry: &[u8], instructions: usize) -> Option<CodeHash> {
    let code_size = instructions.checked_mul(8)?;
    let size = entry.len().checked_sub(code_size)?.checked_sub(WORD)?;
    if word_at(entry, size)? != code_size {
        return None;
    }
    let fills_up_to_code = |&count: &usize| {
        word_at(entry, count).is_some_and(|uniforms| count + WORD + uniforms * 2 * WORD == size)
    };
    let uniforms = word_offsets(entry).find(fills_up_to_code)?;
    Some(binary([&entry[uniforms..]]))
}

/// For the drivers whose entries do not say where the code starts. Their structs hold no pointers.
pub fn whole(entry: &[u8]) -> CodeHash {
    binary([entry])
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    fn push_word(entry: &mut Vec<u8>, word: usize) {
        entry.resize(entry.len().next_multiple_of(WORD), 0);
        entry.extend((word as u32).to_ne_bytes());
    }

    /// A struct of `words` that holds `code`'s size and an address, then the sizes and the code.
    fn push_variant(entry: &mut Vec<u8>, words: usize, address: u32, code: &[u8]) {
        entry.extend(address.to_ne_bytes());
        entry.extend((code.len() as u32).to_ne_bytes());
        entry.extend(vec![0; words * WORD]);
        push_word(entry, code.len());
        push_word(entry, 0);
        entry.extend(code);
    }

    proptest! {
            #![proptest_config(seeded(128))]

            #[test]
            fn only_the_code_counts_whatever_the_structs_hold(
                code in vec(any::<u8>(), 8..200), words in 32..80_usize, address: u32
            ) {
                let mut entry = Vec::new();
                push_variant(&mut entry, words, address, &code);
                prop_assert_eq!(nvk(&entry, code.len()), Some(binary([&code[..]])));

                let mut entry = vec![4];
                for variant in [&code[..], &code[2..], &[]] {
                    push_variant(&mut entry, words, address, variant);
                }
                prop_assert_eq!(honeykrisp(&entry), Some(binary([&code[..], &code[2..]])));
            }

            #[test]
            fn no_entry_panics(entry in vec(prop_oneof![Just(0), 0..9_u8, any::<u8>()], 0..64), size in 0..20_usize) {
                nvk(&entry, size);
                honeykrisp(&entry);
                ir3(&entry);
    intel(&entry, &[vec![0; size]]);
                nouveau(&entry, size, 0);
                panfrost(&entry);
                v3d(&entry, size);
            }
        }

    #[test]
    fn digests_of_different_kinds_are_different_forms() {
        let entry = format!("\x0007{}\0xy{}\0abc\0", "a".repeat(64), "b".repeat(40));
        let expected = [
            CodeHash::of(CodeForm::Binary, ["a".repeat(64)]),
            CodeHash::of(CodeForm::Sha1, ["b".repeat(40)]),
        ];
        assert_eq!(ir3(entry.as_bytes()), expected);
    }
}
