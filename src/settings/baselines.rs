//! The folder `baselines/`, and the names of its files.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::files::{is_same_file, resolved};

const FOLDER: &str = "baselines";
const SUFFIX: &str = ".jsonl";
const MAX_NAME_LENGTH: usize = 200;

/// The file of the baseline `name`, which need not exist yet.
pub fn path(root: &Path, name: &str) -> Result<PathBuf> {
    ensure!(
        is_name(name),
        "{name:?} cannot name a baseline: use up to {MAX_NAME_LENGTH} letters, digits, '.', '+', \
         '-', '_' and '@', starting with a letter or digit"
    );
    Ok(root.join(FOLDER).join(format!("{name}{SUFFIX}")))
}

/// The file of the baseline `name`, which must exist.
pub fn existing(root: &Path, name: &str) -> Result<PathBuf> {
    let file = path(root, name)?;
    ensure!(
        file.exists(),
        "there is no baseline {name} in {}; {}",
        root.display(),
        how_to_make(name)
    );
    Ok(file)
}

pub fn how_to_make(name: &str) -> String {
    format!("`shaderstat baseline save {name} PATH...` makes it")
}

/// The names of the baselines, sorted.
pub fn list(root: &Path) -> Result<Vec<String>> {
    let folder = root.join(FOLDER);
    let cannot_list = || format!("cannot list {}", folder.display());
    let entries = match fs::read_dir(&folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        other => other.with_context(cannot_list)?,
    };
    let mut names = Vec::new();
    for entry in entries {
        let file_name = entry.with_context(cannot_list)?.file_name();
        let name = file_name
            .to_str()
            .and_then(|name| name.strip_suffix(SUFFIX));
        names.extend(name.filter(|name| is_name(name)).map(str::to_owned));
    }
    names.sort();
    Ok(names)
}

/// The name under which the baseline `name`, which has several GPUs, keeps the run of `gpu`.
pub fn part_name(name: &str, gpu: &str) -> String {
    format!("{name}@{}", gpu.replace(':', "-"))
}

/// The names of the parts of the baseline `name`. One that has a single run has none.
pub fn parts(root: &Path, name: &str) -> Vec<String> {
    let mut names = list(root).unwrap_or_default();
    if names.iter().any(|whole| whole == name) {
        return Vec::new();
    }
    names.retain(|part| whole_name(part) == Some(name));
    names
}

pub fn whole_name(part: &str) -> Option<&str> {
    Some(part.rsplit_once('@')?.0)
}

/// The saved run that `text` stands for: an existing file with a run's suffix, or a baseline.
pub fn find(root: &Path, text: &str) -> Option<PathBuf> {
    let file = Path::new(text);
    if crate::formats::is_run_name(file) && file.exists() && !file.is_dir() {
        return Some(file.to_owned());
    }
    path(root, text).ok().filter(|baseline| baseline.is_file())
}

/// The name of the baseline that lies in `file`, if one does.
pub fn name_of<'a>(root: &Path, file: &'a Path) -> Option<&'a str> {
    let name = file.file_stem()?.to_str()?;
    is_same_file(&path(root, name).ok()?, file).then_some(name)
}

/// The project's root and the name of the baseline that writing to `file` would replace. That may
/// be a baseline of another project than the one in `root`, or one that links to `file`.
pub fn behind(root: &Path, file: &Path) -> Option<(PathBuf, String)> {
    let is_behind = |name: &String| path(root, name).is_ok_and(|own| is_same_file(&own, file));
    if let Some(name) = list(root).unwrap_or_default().into_iter().find(is_behind) {
        return Some((root.to_owned(), name));
    }
    // The folder `baselines` may itself be a link, so the path as it was typed counts too.
    let spellings = [resolved(file), std::path::absolute(file).ok()?];
    spellings.iter().find_map(|file| {
        let other_root = file.parent()?.parent()?;
        let name = name_of(other_root, file)?;
        Some((other_root.to_owned(), name.to_owned()))
    })
}

fn is_name(name: &str) -> bool {
    name.len() <= MAX_NAME_LENGTH
        && name.starts_with(char::is_alphanumeric)
        && name
            .chars()
            .all(|letter| letter.is_alphanumeric() || ".+-_@".contains(letter))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_leave_the_folder() {
        let root = Path::new("project");
        assert_eq!(
            path(root, "main-25.0").unwrap(),
            root.join("baselines/main-25.0.jsonl")
        );
        for name in ["", "..", "../x", "a/b", "-rf", "a b"] {
            assert!(path(root, name).is_err(), "{name}");
        }
    }

    #[test]
    fn lists_and_finds_only_baselines() {
        let root = tempfile::tempdir().unwrap();
        assert!(list(root.path()).unwrap().is_empty());
        fs::create_dir(root.path().join(FOLDER)).unwrap();
        for file in ["b.jsonl", "a.jsonl", "README.md"] {
            fs::write(root.path().join(FOLDER).join(file), "").unwrap();
        }
        assert_eq!(list(root.path()).unwrap(), ["a", "b"]);
        assert_eq!(find(root.path(), "a"), path(root.path(), "a").ok());
        assert_eq!(find(root.path(), "c"), None);
    }
}
