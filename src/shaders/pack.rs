//! Many groups as one archive.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::{BuiltGroup, Maker, ShaderFile, ShaderGroup};
use crate::files;
use crate::foz::Tag;

/// Builds `shaders` as one. Problems name their file with its folder.
pub fn pack(shaders: Vec<ShaderFile>, maker: &mut Maker) -> Result<BuiltGroup> {
    let mut packed = BuiltGroup::default();
    for (group, built) in maker.make_named(shaders, names)? {
        packed.entries.extend(built.entries);
        packed.included.extend(built.included);
        let folder = files::relative(&group.stem).with_file_name("");
        for (path, message) in built.problems {
            // A message starts with the name of its file.
            let message = folder.join(message).display().to_string();
            packed.problems.push((path, message));
        }
    }
    let packed = packed.tidied();
    let devices = packed
        .entries
        .iter()
        .filter(|entry| entry.id.tag == Tag::Application);
    ensure!(
        devices.count() <= 1,
        "an archive has one device, and these shaders differ in robustness; pack them apart"
    );
    Ok(packed)
}

/// Resolves a stem's folder, so that its name in the archive does not depend on how it was typed.
fn resolved(stem: &Path) -> PathBuf {
    let folder = files::resolved(&Path::new(".").join(stem).with_file_name(""));
    folder.join(stem.file_name().unwrap_or_default())
}

/// Each group's stem, with as many of its folders as tell it from the others.
fn names(groups: &[ShaderGroup]) -> Vec<String> {
    let stems: Vec<_> = groups.iter().map(|group| resolved(&group.stem)).collect();
    let mut uses: HashMap<String, usize> = HashMap::new();
    for tail in stems.iter().flat_map(|stem| tails(stem)) {
        *uses.entry(tail).or_default() += 1;
    }
    let name = |stem: &PathBuf| {
        let unique = tails(stem).into_iter().find(|tail| uses[tail] == 1);
        unique.unwrap_or_else(|| format!("{stem:?}"))
    };
    stems.iter().map(name).collect()
}

/// `c`, `b/c` and `a/b/c` for `a/b/c`.
fn tails(path: &Path) -> Vec<String> {
    let parts: Vec<_> = path.iter().map(|part| part.to_string_lossy()).collect();
    (0..parts.len())
        .rev()
        .map(|first| parts[first..].join("/"))
        .collect()
}
