//! Files that look like shaders or captures, and are not read.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use crate::files::name_of;
use crate::words::counted;

pub const NEEDS_COMPILER: &str = "put its compiler on PATH (naga, slangc, dxc), name one with --compiler, or compile it to .spv first";

/// Why a file is not read. The kinds up to `Assembly` are sources that a build may have compiled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unread {
    Language(&'static str),
    NoStage,
    NoVersion,
    Assembly,
    Script(&'static str),
    /// A source that has no entry point.
    Library,
    Misnamed,
    Packed,
    Recording,
    /// A source whose `.spv` is read.
    Compiled,
    /// A `.spv` whose source is read.
    Copy,
    /// A compressed capture that is there in another form too.
    SecondForm,
    SideFile,
}

impl Unread {
    /// What such files are, and what to do.
    pub fn described(self) -> (String, &'static str) {
        let (what, advice) = match self {
            Self::Language(name) => return (format!("in {name}"), NEEDS_COMPILER),
            Self::Script(tool) => {
                return (
                    format!("a script for {tool}"),
                    "copy its shaders into files of their own",
                );
            }
            Self::NoStage => (
                "GLSL of no known stage",
                "name it like a.frag, or add #pragma shader_stage(fragment)",
            ),
            Self::NoVersion => ("GLSL without a #version line", "add one"),
            Self::Assembly => ("SPIR-V assembly", "make a .spv of it with spirv-as"),
            Self::Library => (
                "a source without an entry point",
                "it is read only where a shader includes it",
            ),
            Self::Misnamed => ("SPIR-V under another suffix", "rename it to .spv"),
            Self::Packed => ("packed", "unpack it"),
            Self::Recording => (
                "another tool's recording",
                "replay it under Fossilize's layer",
            ),
            Self::Compiled => ("source with a .spv beside it", "the .spv is read instead"),
            Self::Copy => ("a compiled copy of a source", "its source is read instead"),
            Self::SecondForm => ("a compressed copy of a capture", "the capture is read once"),
            Self::SideFile => (
                "kept by Steam or Mesa beside captures",
                "it holds no pipelines",
            ),
        };
        (what.to_owned(), advice)
    }
}

#[derive(Default)]
pub struct PassedOver {
    by_kind: BTreeMap<Unread, BTreeSet<PathBuf>>,
}

impl PassedOver {
    pub fn add(&mut self, kind: Unread, path: PathBuf) {
        self.by_kind.entry(kind).or_default().insert(path);
    }

    pub fn rename(&mut self, new_name: impl Fn(&Path) -> PathBuf) {
        for paths in self.by_kind.values_mut() {
            *paths = paths.iter().map(|path| new_name(path)).collect();
        }
    }

    pub fn remove(&mut self, kind: Unread, path: &Path) {
        self.by_kind.entry(kind).or_default().remove(path);
    }

    /// Forgets the files that a shader includes, since they are read after all.
    pub fn forget_included(&mut self, is_included: impl Fn(&Path) -> bool) {
        for kind in [Unread::NoStage, Unread::NoVersion, Unread::Library] {
            if let Some(paths) = self.by_kind.get_mut(&kind) {
                paths.retain(|path| !is_included(path));
            }
        }
    }

    /// Marks the sources that one of `modules` is named after. The user need do nothing about them.
    pub fn mark_compiled<'a>(&mut self, modules: impl Iterator<Item = &'a Path>) {
        let stems: HashSet<_> = modules.map(without_suffixes).collect();
        let mut compiled = Vec::new();
        for (_, paths) in self.by_kind.range_mut(..=Unread::Assembly) {
            let is_compiled = |path: &PathBuf| stems.contains(&without_suffixes(path));
            compiled.extend(paths.iter().filter(|path| is_compiled(path)).cloned());
            paths.retain(|path| !is_compiled(path));
        }
        for path in compiled {
            self.add(Unread::Compiled, path);
        }
    }

    /// A line that counts the files, and then one line for each kind.
    pub fn note(&self) -> Option<String> {
        let total = self.by_kind.values().map(BTreeSet::len).sum();
        if total == 0 {
            return None;
        }
        let mut note = format!("passed over {}:", counted(total, "file"));
        for (kind, paths) in &self.by_kind {
            let Some(example) = paths.first() else {
                continue;
            };
            let example = example.display();
            let (what, advice) = kind.described();
            note += &match paths.len() {
                1 => format!("\n  1 is {what} ({example}): {advice}."),
                count => format!("\n  {count} are like {example}, which is {what}: {advice}."),
            };
        }
        Some(note)
    }
}

fn without_suffixes(path: &Path) -> PathBuf {
    let name = name_of(path);
    path.with_file_name(name.split('.').next().unwrap_or_default())
}
