//! Many groups as one archive.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use rayon::prelude::*;

use super::{Built, Group, build_as, group};
use crate::cache::Cache;
use crate::files;

/// Builds the loose shaders among `files`. Problems name their file with its folder.
pub fn pack(files: &[PathBuf], cache: &Cache) -> Result<Built> {
    let mut packed = Built::default();
    let resolved: Result<_> = files.iter().map(|file| resolved(file)).collect();
    let groups = group(resolved?)?;
    let named = groups.par_iter().zip(names(&groups));
    let built: Vec<Built> = named
        .map(|(group, name)| build_as(group, &name, cache))
        .collect();
    for (group, built) in groups.iter().zip(built) {
        packed.entries.extend(built.entries);
        let folder = files::relative(&group.stem).with_file_name("");
        let with_folder = |problem: &String| folder.join(problem).display().to_string();
        packed
            .problems
            .extend(built.problems.iter().map(with_folder));
    }
    Ok(packed.tidied())
}

/// Resolves a file's folder, so that its name in the archive does not depend on how it was typed.
fn resolved(file: &Path) -> Result<PathBuf> {
    let folder = fs::canonicalize(Path::new(".").join(file).with_file_name(""))?;
    Ok(folder.join(file.file_name().unwrap_or_default()))
}

/// Each group's stem, with as many of its folders as tell it from the others.
fn names(groups: &[Group]) -> Vec<String> {
    let mut uses: HashMap<String, usize> = HashMap::new();
    for tail in groups.iter().flat_map(|group| tails(&group.stem)) {
        *uses.entry(tail).or_default() += 1;
    }
    let name = |group: &Group| {
        let unique = tails(&group.stem).into_iter().find(|tail| uses[tail] == 1);
        unique.unwrap_or_else(|| format!("{:?}", group.stem))
    };
    groups.iter().map(name).collect()
}

/// `c`, `b/c` and `a/b/c` for `a/b/c`.
fn tails(path: &Path) -> Vec<String> {
    let parts: Vec<_> = path.iter().map(|part| part.to_string_lossy()).collect();
    (0..parts.len())
        .rev()
        .map(|first| parts[first..].join("/"))
        .collect()
}
