//! SPIR-V that is cut short, changed, or vast.

use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::Index;
use spirv::{Op, StorageClass};

use super::{built_from, compiled};
use crate::digest::Digest;
use crate::model::Hash;
use crate::shaders::link::{self, ShaderInFile};
use crate::shaders::pipeline;
use crate::shaders::reflect::ReflectedShader;
use crate::testing::seeded;

static MODULES: LazyLock<[Vec<u8>; 9]> = LazyLock::new(|| {
    [
        "descriptors.comp",
        "attributes.vert",
        "control.tesc",
        "evaluation.tese",
        "expand.mesh",
        "targets.frag",
        "subpass.frag",
        "camera.rgen",
        "plane.rint",
    ]
    .map(compiled)
});

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn changed_words_give_an_error_or_a_whole_pipeline(
        module: Index,
        changes in prop::collection::vec(
            (any::<Index>(), prop_oneof![4 => 0..70u32, 1 => any::<u32>(), 1 => Just(u32::MAX)]),
            1..4,
        ),
    ) {
        let mut module = module.get(&*MODULES).clone();
        for (position, word) in changes {
            *position.get_mut(module.as_chunks_mut().0) = word.to_le_bytes();
        }
        let source = |shader| ShaderInFile { file: String::new(), digest: Digest::default(), shader, dialect: link::Dialect::SpirV };
        let sources = ReflectedShader::all_in(&module).into_iter().flatten().map(source);
        for sources in link::pipelines(sources.collect()).values() {
            if let Ok(entries) = pipeline::entries(Hash(1), sources, &Default::default()) {
                let last = entries.last().unwrap();
                let info = last.payload().unwrap().info;
                for id in crate::foz::references(last.id.tag, &info).unwrap() {
                    prop_assert!(entries.iter().any(|entry| entry.id == id));
                }
            }
        }
    }

    #[test]
    fn a_module_that_is_cut_short_is_refused(module: Index, length: Index) {
        let module = module.get(&*MODULES);
        prop_assert!(ReflectedShader::all_in(&module[..length.index(module.len())]).is_err());
    }
}

#[test]
fn other_files_are_named_for_what_they_are_not() {
    for content in ["", "; SPIR-V\n; Version: 1.0\n"] {
        built_from(&[("a.spv", content)]).assert_problem("a.spv: not a SPIR-V binary");
    }
}

/// A vertex shader whose output, id 4, has the last of `types`. Id 10 is a float, and the types
/// follow it.
fn shader_with(types: impl IntoIterator<Item = (Op, Vec<u32>)>) -> Vec<u8> {
    let mut code = vec![
        (Op::EntryPoint, vec![0, 1, u32::from(b'm'), 4]),
        (Op::Constant, vec![9, 2, u32::MAX]),
        (Op::TypeFloat, vec![10, 32]),
    ];
    code.extend(types);
    let last = code.last().unwrap().1[0];
    let output = StorageClass::Output as u32;
    code.extend([
        (Op::TypePointer, vec![3, output, last]),
        (Op::Variable, vec![3, 4, output]),
        (Op::Function, vec![0, 1, 0, 0]),
        (Op::FunctionEnd, vec![]),
    ]);
    let mut words = vec![spirv::MAGIC_NUMBER, 0x1_0000, 0, 1 << 20, 0];
    for (op, operands) in code {
        words.push((operands.len() as u32 + 1) << 16 | op as u32);
        words.extend(operands);
    }
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

#[test]
fn vast_types_are_refused() {
    let nested = |levels: u32, members| {
        let level = move |inner| {
            (
                Op::TypeStruct,
                [vec![inner + 1], vec![inner; members]].concat(),
            )
        };
        built_from(&[("a.spv", shader_with((10..10 + levels).map(level)))])
    };
    assert_eq!(nested(254, 1).problems, []);
    nested(100_000, 1).assert_problem("over 255 levels deep");
    nested(60, 2).assert_problem("over 4194304 parts");
    let long = shader_with([(Op::TypeArray, vec![11, 10, 2])]);
    built_from(&[("a.spv", long)]).assert_problem("hold over 131072 values");
}

#[test]
fn a_vast_matrix_is_refused_even_if_its_columns_are_empty() {
    let matrix = shader_with([
        (Op::TypeVector, vec![11, 10, 0]),
        (Op::TypeMatrix, vec![12, 11, u32::MAX]),
    ]);
    built_from(&[("a.spv", matrix)]).assert_problem("hold over 131072 values");
}

#[test]
fn a_vast_block_is_refused_even_in_an_array_of_none() {
    let block = shader_with([
        (Op::Constant, vec![9, 5, 0]),
        (Op::TypeArray, vec![11, 10, 2]),
        (Op::TypeStruct, vec![12, 11]),
        (Op::TypeArray, vec![13, 12, 5]),
    ]);
    built_from(&[("a.spv", block)]).assert_problem("hold over 131072 values");
}
