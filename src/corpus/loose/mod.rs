//! Loose shaders: GLSL and SPIR-V files, made into pipelines by reflection.

mod glslang;
mod link;
mod pack;
mod partner;
mod pipeline;
mod reflect;
mod sources;
mod stage;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};

use self::link::ShaderInFile;
pub use self::pack::pack;
use self::reflect::Shader;
use self::stage::{glsl_stage, stem};
use super::Bundle;
use super::foz::Entry;
use crate::cache::Cache;
use crate::digest::Digest;
use crate::run::Hash;

/// The largest real shaders have a few MiB.
const MAX_FILE_MIB: u64 = 64;

/// The files of one folder that share a stem. They make one app.
#[derive(Debug)]
pub struct Group {
    /// The files' folder and their stem, such as `corpus/post/bloom`.
    pub stem: PathBuf,
    pub files: Vec<PathBuf>,
}

/// What a group became.
#[derive(Debug, Default)]
pub struct Built {
    /// A complete archive: application info, modules, layouts and pipelines. A pipeline's hash
    /// follows the last component of the stem and the pipeline's kind, not the content.
    pub entries: Vec<Entry>,
    /// For each file that is left out: its name without the folder, and the compiler's message.
    pub problems: Vec<String>,
}

/// Whether a file's name marks it as a loose shader.
pub fn is_shader(path: &Path) -> bool {
    stem(path).is_some()
}

/// Sorts files, for which [`is_shader`] holds, into groups, in the order of their stems. Fails if
/// there is GLSL but no compiler for it.
pub fn group(files: Vec<PathBuf>) -> Result<Vec<Group>> {
    if files.iter().any(|file| glsl_stage(file).is_some()) {
        glslang::program()?;
    }
    let mut groups: BTreeMap<PathBuf, BTreeSet<PathBuf>> = BTreeMap::new();
    for file in files {
        if let Some(stem) = stem(&file).map(|stem| file.with_file_name(stem)) {
            groups.entry(stem).or_default().insert(file);
        }
    }
    let groups = groups.into_iter().map(|(stem, files)| Group {
        stem,
        files: Vec::from_iter(files),
    });
    Ok(groups.collect())
}

/// Compiles and reflects one group. Groups are built in parallel.
pub fn build(group: &Group, cache: &Cache) -> Built {
    build_as(group, &file_name(&group.stem), cache)
}

/// The pipeline that a file with just this module would be.
pub fn bundle_of(module: &[u8]) -> Option<Bundle> {
    let digest = Digest::of([module]);
    let in_file = |shader| ShaderInFile {
        file: String::new(),
        digest,
        shader,
    };
    let sources = Shader::all_in(module)
        .ok()?
        .into_iter()
        .map(in_file)
        .collect();
    let (_, sources) = link::pipelines(sources).pop_first()?;
    Bundle::assemble(&pipeline::entries(Hash(digest.short()), &sources).ok()?)
}

/// The suffix of a GLSL file for the first entry point of `module`.
pub fn glsl_suffix(module: &[u8]) -> Option<&'static str> {
    Some(Shader::all_in(module).ok()?.first()?.stage.extension())
}

/// As [`build`], with pipeline hashes that follow `name`.
fn build_as(group: &Group, name: &str, cache: &Cache) -> Built {
    let mut built = Built::default();
    let mut blame = |files: String, error| built.problems.push(format!("{files}: {error:#}"));
    let mut sources = Vec::new();
    for path in group.files.iter().filter(|path| !group.has_source_of(path)) {
        match load(path, cache) {
            Ok(loaded) => sources.extend(loaded),
            Err(error) => blame(file_name(path), error),
        }
    }
    for (kind, sources) in link::pipelines(sources) {
        let hash = Hash(Digest::of([name, &kind]).short());
        match pipeline::entries(hash, &sources) {
            Ok(entries) => built.entries.extend(entries),
            Err(error) => {
                let mut files: Vec<&str> = sources.iter().map(|source| &*source.file).collect();
                files.dedup();
                blame(files.join(", "), error);
            }
        }
    }
    built.tidied()
}

impl Built {
    /// Sorts the entries, and keeps one of each object that pipelines share.
    fn tidied(mut self) -> Self {
        self.entries.sort_by_key(|entry| entry.id);
        self.entries.dedup_by_key(|entry| entry.id);
        self
    }
}

impl Group {
    /// Whether `path` is the `a.frag.spv` of an `a.frag`, and so a copy that may be out of date.
    fn has_source_of(&self, path: &Path) -> bool {
        let compiled_stage = glsl_stage(&path.with_extension(""));
        let is_source = |file: &PathBuf| glsl_stage(file) == compiled_stage;
        glsl_stage(path).is_none() && compiled_stage.is_some() && self.files.iter().any(is_source)
    }
}

fn load(path: &Path, cache: &Cache) -> Result<Vec<ShaderInFile>> {
    let (module, digest) = match glsl_stage(path) {
        Some(stage) => glslang::compile(path, stage, cache)?,
        None => {
            let module = read_file(path)?;
            let digest = Digest::of([&module]);
            (module, digest)
        }
    };
    let shaders = Shader::all_in(&module)
        .map_err(|error| anyhow!("{error:#}; compile it again, or ask spirv-val what is wrong"))?;
    let sources = shaders.into_iter().map(|shader| ShaderInFile {
        file: file_name(path),
        digest,
        shader,
    });
    Ok(sources.collect())
}

fn read_file(path: &Path) -> Result<Vec<u8>> {
    let limit = MAX_FILE_MIB << 20;
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {} (check its permissions)", file_name(path)))?;
    ensure!(
        bytes.len() as u64 <= limit,
        "{} is over the limit of {MAX_FILE_MIB} MiB for a shader; leave it out",
        file_name(path)
    );
    Ok(bytes)
}

fn file_name(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}
