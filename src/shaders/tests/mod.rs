//! Shared by the tests of loose shaders, which need glslang and SPIRV-Tools.

mod damage;
mod files;
mod packed_corpus;
mod pipelines;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use serde_json::Value;
use tempfile::TempDir;

use super::sources::Sources;
use super::{BuiltGroup, CorpusSource, Maker, ShaderFile, ShaderGroup, glslang};
use crate::foz::Tag;
use crate::testing::{no_cache, silence};

fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A file of `tests/data/loose`.
fn sample(name: &str) -> Vec<u8> {
    fs::read(project("tests/data/loose").join(name)).unwrap()
}

/// Builds files, given by name and content, of which the shaders share a stem.
fn built_from(files: &[(&str, impl AsRef<[u8]>)]) -> BuiltGroup {
    let folder = TempDir::new().unwrap();
    let mut paths = Vec::new();
    for (name, content) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        paths.push(path);
    }
    let shaders = paths
        .iter()
        .filter_map(|path| ShaderFile::of(path))
        .collect();
    let [(_, built)]: [(ShaderGroup, BuiltGroup); 1] = with_maker(|maker| maker.make(shaders))
        .unwrap()
        .try_into()
        .unwrap();
    built
}

fn with_maker<T>(work: impl FnOnce(&mut Maker) -> T) -> T {
    work(&mut Maker::new(
        &CorpusSource::default(),
        &no_cache(),
        &crate::events::NoticeLog::new(&silence()),
        &mut Default::default(),
    ))
}

/// Builds samples as if they had one stem.
fn linked(names: &[&str]) -> BuiltGroup {
    let renamed = |name: &&str| format!("a.{}.spv", name.split_once('.').unwrap().1);
    let renamed: Vec<String> = names.iter().map(renamed).collect();
    let contents = names.iter().map(|name| compiled(name));
    let built = built_from(
        &renamed
            .iter()
            .map(String::as_str)
            .zip(contents)
            .collect::<Vec<_>>(),
    );
    assert_eq!(built.problems, []);
    built
}

impl BuiltGroup {
    fn infos(&self, tag: Tag) -> Vec<Value> {
        let entries = self.entries.iter().filter(|entry| entry.id.tag == tag);
        entries.map(|entry| entry.payload().unwrap().info).collect()
    }

    #[track_caller]
    fn only(&self, tag: Tag) -> Value {
        let [info] = self.infos(tag).try_into().unwrap();
        info
    }

    fn modules(&self) -> Vec<Vec<u8>> {
        let entries = self
            .entries
            .iter()
            .filter(|entry| entry.id.tag == Tag::Module);
        let words = entries.map(|entry| entry.payload().unwrap().spirv().unwrap());
        words
            .map(|words| words.into_iter().flat_map(u32::to_le_bytes).collect())
            .collect()
    }

    #[track_caller]
    fn assert_problem(&self, text: &str) {
        assert!(
            matches!(&self.problems[..], [(_, message)] if message.contains(text)),
            "no {text:?} in {:?}",
            self.problems
        );
    }
}

/// A sample's SPIR-V. glslang is slow to start, so each is compiled once.
fn compiled(name: &str) -> Vec<u8> {
    static MODULES: Mutex<BTreeMap<String, Vec<u8>>> = Mutex::new(BTreeMap::new());
    let path = project("tests/data/loose").join(name);
    let compile = || {
        let stage = ShaderFile::of(&path).unwrap().stage;
        let mut sources = Sources::default();
        sources
            .read(&path, &fs::read_to_string(&path).unwrap(), &[])
            .unwrap();
        let compiled = glslang::compile(
            &sources,
            stage.unwrap(),
            &BTreeMap::new(),
            false,
            &no_cache(),
        );
        compiled.unwrap().module
    };
    let mut modules = MODULES.lock().unwrap();
    modules
        .entry(name.to_owned())
        .or_insert_with(compile)
        .clone()
}
