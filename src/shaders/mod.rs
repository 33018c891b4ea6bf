//! Loose shaders: sources and SPIR-V files, made into pipelines by reflection.

mod build;
mod command;
mod corpus_source;
mod file;
mod glslang;
mod group;
mod interface;
mod language;
mod lines;
mod link;
mod load;
mod maker;
mod pack;
mod partner;
mod pipeline;
mod reflect;
mod script;
mod sources;
mod specialize;
mod stage;
#[cfg(test)]
mod tests;
mod workgroup;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};

pub use self::build::BuiltGroup;
use self::command::Compilers;
pub use self::corpus_source::{CorpusSource, Mirror};
pub use self::file::{ShaderFile, may_be_glsl, opening};
pub use self::group::ShaderGroup;
use self::link::{Dialect, ShaderInFile};
pub use self::maker::Maker;
pub use self::pack::pack;
use self::reflect::ReflectedShader;
pub use self::script::section_headers;
use crate::cache::Cache;
use crate::digest::Digest;
use crate::files::name_of;
use crate::foz::Bundle;
use crate::model::{Hash, Remarks, ShaderOptions};
use crate::passed_over::PassedOver;

/// The largest real shaders have a few MiB.
const MAX_FILE_MIB: u64 = 64;

/// The pipeline that a file with just this module would be.
pub fn bundle_of(module: &[u8]) -> Option<Bundle> {
    let digest = Digest::of([module]);
    let in_file = |shader| ShaderInFile {
        file: String::new(),
        digest,
        shader,
        dialect: Dialect::SpirV,
    };
    let sources = ReflectedShader::all_in(module)
        .ok()?
        .into_iter()
        .map(in_file)
        .collect();
    let (_, sources) = link::pipelines(sources).pop_first()?;
    Bundle::assemble(
        &pipeline::entries(Hash(digest.short()), &sources, &ShaderOptions::default()).ok()?,
    )
}

/// The pipeline of one file, compiled without options.
pub fn bundle_in(path: &Path, cache: &Cache) -> Option<Bundle> {
    let file = ShaderFile::of(path)?;
    let name = file.stem.display().to_string();
    let groups = group::groups(
        vec![file],
        &CorpusSource::default(),
        &mut PassedOver::default(),
        &mut Remarks::default(),
    );
    let built = BuiltGroup::of(groups.first()?, &name, &Compilers::default(), cache);
    Bundle::assemble(&built.entries)
}

/// The suffix of a GLSL file for the first entry point of `module`.
pub fn glsl_suffix(module: &[u8]) -> Option<&'static str> {
    Some(
        ReflectedShader::all_in(module)
            .ok()?
            .first()?
            .stage
            .extension(),
    )
}

fn read_file(path: &Path) -> Result<Vec<u8>> {
    let limit = MAX_FILE_MIB << 20;
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {} (check its permissions)", name_of(path)))?;
    ensure!(
        bytes.len() as u64 <= limit,
        "{} is over the limit of {MAX_FILE_MIB} MiB for a shader; leave it out",
        name_of(path)
    );
    Ok(bytes)
}
