//! Giving specialization constants their values. A new default compiles as a specialization does,
//! and reflection sees the array lengths that follow from it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::{Context, Result};
use spirv::{BuiltIn, Decoration, ExecutionMode, Op};

use super::reflect::{Number, Scalar};
use crate::spirv::{instructions, string};

#[derive(Default)]
pub struct Specialized {
    /// The ids that the module has, among those that were given.
    pub used: BTreeSet<u32>,
    /// The ids that leave a workgroup's side at 1, where no other side of it was given.
    pub unset_sides: BTreeSet<u32>,
    /// The constants that were not given, as in `TILE (ID 3)`.
    pub at_default: Vec<String>,
}

pub fn specialize(words: &mut [u32], values: &BTreeMap<u32, String>) -> Result<Specialized> {
    let declarations = SpecDeclarations::in_module(words);
    let mut specialized = Specialized::default();
    for constant in &declarations.constants {
        let Some((&spec, text)) = constant.spec_id.and_then(|id| values.get_key_value(&id)) else {
            continue;
        };
        let bits = constant.scalar.and_then(|scalar| encode(text, scalar)).with_context(|| {
            let wanted = constant.scalar.map_or("of a type that cannot be set".to_owned(), described);
            format!("constant {spec} is {wanted}, so it cannot be {text}; mend --spec, or give it to fewer files in a [[shaders]] table")
        })?;
        constant.set(words, bits);
        specialized.used.insert(spec);
    }
    for (id, spec) in &declarations.spec_ids {
        if !values.contains_key(spec) {
            specialized
                .at_default
                .push(match declarations.names.get(id) {
                    Some(name) => format!("{name} (ID {spec})"),
                    None => format!("ID {spec}"),
                });
        }
    }
    let sides = &declarations.workgroup_sides;
    let spec_ids = &declarations.spec_ids;
    let is_given = |side: &u32| spec_ids.get(side).is_some_and(|id| values.contains_key(id));
    if !sides.iter().any(is_given) {
        let at_one = sides.iter().filter(|side| declarations.ones.contains(side));
        specialized.unset_sides = at_one
            .filter_map(|side| spec_ids.get(side))
            .copied()
            .collect();
    }
    Ok(specialized)
}

/// What a module says about its specialization constants before its first function.
#[derive(Default)]
struct SpecDeclarations {
    /// The number that `--spec` uses for each constant that has one.
    spec_ids: HashMap<u32, u32>,
    names: HashMap<u32, String>,
    constants: Vec<SpecConstant>,
    /// The constants whose default is 1.
    ones: BTreeSet<u32>,
    /// The constants that give the size of a workgroup.
    workgroup_sides: Vec<u32>,
}

struct SpecConstant {
    spec_id: Option<u32>,
    scalar: Option<Scalar>,
    /// The position of its instruction, in words.
    position: usize,
    /// A boolean has none, since its opcode is its value.
    value_words: usize,
}

impl SpecDeclarations {
    fn in_module(words: &[u32]) -> Self {
        let mut found = Self::default();
        let mut types = HashMap::new();
        let mut workgroup_size = None;
        for instruction in instructions(words).flatten() {
            match (instruction.op.unwrap_or(Op::Nop), instruction.operands) {
                (Op::Decorate, &[id, what, value]) => match Decoration::from_u32(what) {
                    Some(Decoration::SpecId) => {
                        found.spec_ids.insert(id, value);
                    }
                    Some(Decoration::BuiltIn) if value == BuiltIn::WorkgroupSize as u32 => {
                        workgroup_size = Some(id);
                    }
                    _ => {}
                },
                (Op::ExecutionModeId, &[_, mode, x, y, z])
                    if mode == ExecutionMode::LocalSizeId as u32 =>
                {
                    found.workgroup_sides.extend([x, y, z]);
                }
                (Op::SpecConstantComposite, &[_, id, x, y, z]) if workgroup_size == Some(id) => {
                    found.workgroup_sides.extend([x, y, z]);
                }
                (
                    Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse,
                    &[ty, id, ref default @ ..],
                ) => {
                    if default == [1] {
                        found.ones.insert(id);
                    }
                    found.constants.push(SpecConstant {
                        spec_id: found.spec_ids.get(&id).copied(),
                        scalar: types.get(&ty).copied(),
                        position: instruction.position,
                        value_words: default.len(),
                    });
                }
                (Op::Name, &[id, ref name @ ..]) => {
                    let name = String::from_utf8_lossy(&string(name)).into_owned();
                    found.names.insert(id, name);
                }
                (Op::Function, _) => break,
                (op, &[id, ref rest @ ..]) => {
                    if let Some(scalar) = Scalar::declared_by(op, rest) {
                        types.insert(id, scalar);
                    }
                }
                _ => {}
            }
        }
        found
    }
}

impl SpecConstant {
    fn set(&self, words: &mut [u32], bits: u64) {
        if self.value_words == 0 {
            let op = if bits == 0 {
                Op::SpecConstantFalse
            } else {
                Op::SpecConstantTrue
            };
            words[self.position] = 3 << 16 | op as u32;
        }
        let value = &mut words[self.position + 3..][..self.value_words];
        for (word, half) in value.iter_mut().zip([bits as u32, (bits >> 32) as u32]) {
            *word = half;
        }
    }
}

fn described(Scalar { number, bits }: Scalar) -> String {
    match number {
        Number::Bool => "true or false".to_owned(),
        Number::Unsigned => format!("an unsigned integer of {bits} bits"),
        Number::Signed => format!("an integer of {bits} bits"),
        Number::Float if bits < 32 => {
            format!("a float of {bits} bits, given by its bits as in 0x3c00")
        }
        Number::Float => format!("a float of {bits} bits"),
    }
}

/// The bits of `text` as a value of this type. A narrow signed number fills its word with its sign, as SPIR-V asks.
fn encode(text: &str, Scalar { number, bits }: Scalar) -> Option<u64> {
    let text = text.to_ascii_lowercase();
    let hexadecimal = text
        .strip_prefix("0x")
        .map(|digits| i128::from_str_radix(digits, 16));
    let integer = match text.as_str() {
        "true" => Some(1),
        "false" => Some(0),
        _ => hexadecimal
            .clone()
            .unwrap_or_else(|| text.trim_end_matches('u').parse())
            .ok(),
    };
    let count = 1_i128 << bits.clamp(1, 64);
    let float = text.strip_suffix('f').unwrap_or(&text);
    let range = match (number, bits) {
        (Number::Bool, _) => 0..2,
        (Number::Signed, _) => -count / 2..count / 2,
        (Number::Unsigned, _) => 0..count,
        (Number::Float, _) if hexadecimal.is_some() => 0..count,
        (Number::Float, 32) => return float.parse().ok().map(|value: f32| value.to_bits().into()),
        (Number::Float, 64) => return float.parse().ok().map(f64::to_bits),
        (Number::Float, _) => return None,
    };
    integer
        .filter(|value| range.contains(value))
        .map(|value| value as u64)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    #[test]
    fn a_value_is_read_as_its_constants_type() {
        let of = |text, number, bits| encode(text, Scalar { number, bits });
        assert_eq!(of("TRUE", Number::Bool, 32), Some(1));
        assert_eq!(of("2", Number::Bool, 32), None);
        assert_eq!(of("256u", Number::Unsigned, 32), Some(256));
        assert_eq!(of("1.5", Number::Unsigned, 32), None);
        assert_eq!(of("1", Number::Float, 32), Some(0x3f80_0000));
        assert_eq!(of("-2.0f", Number::Float, 64), Some(0xc000 << 48));
        assert_eq!(of("0x3C00", Number::Float, 16), Some(0x3c00));
        assert_eq!(of("1.0", Number::Float, 16), None);
    }

    proptest! {
        #![proptest_config(seeded(256))]

        #[test]
        fn an_integer_is_taken_exactly_if_it_fits(value in -70_000_i64..70_000) {
            let of = |number| encode(&value.to_string(), Scalar { number, bits: 16 }).map(|bits| bits as u32);
            prop_assert_eq!(of(Number::Unsigned), u16::try_from(value).ok().map(u32::from));
            prop_assert_eq!(of(Number::Signed), i16::try_from(value).ok().map(|value| i32::from(value) as u32));
        }
    }
}
