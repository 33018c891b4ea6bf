//! Giving the apps of a corpus their paths and names.
//!
//! A path starts at the folder that holds the whole corpus, and identifies the app in stored runs.
//! A name starts at the app's own root, so a second root does not rename it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::app::CorpusApp;
use crate::files::without_dots;
use crate::model::{Naming, app_names, common_folder};

/// Sorts the apps of one run, and names them. `named` are the paths that the user gave.
pub fn sort_and_name(apps: &mut [CorpusApp], named: &[PathBuf]) -> Result<Naming> {
    spell_out_colliding_paths(apps);
    apps.sort_by(|one, other| one.paths.database.cmp(&other.paths.database));

    let here = std::env::current_dir().unwrap_or_default();
    set_paths(apps, &here);
    ensure_distinct_paths(apps)?;

    let paths: Vec<&str> = apps.iter().map(|app| app.paths.path.as_str()).collect();
    let full_names = app_names(&paths);
    let naming = Naming::new(&paths, roots(apps, named, &here));
    for ((app, name), full_name) in apps.iter_mut().zip(&naming.names).zip(full_names) {
        app.name = name.clone();
        app.full_name = full_name;
    }
    Ok(naming)
}

/// Writes the bytes of a path that are no text as in `caf\xe9`. Only paths that would otherwise
/// read alike are changed, so that the rest keep the names that baselines have.
fn spell_out_colliding_paths(apps: &mut [CorpusApp]) {
    let mut counts: HashMap<String, usize> = HashMap::new();
    for app in apps.iter() {
        *counts.entry(app.paths.database.clone()).or_default() += 1;
    }
    for app in apps {
        if counts[&app.paths.database] > 1
            && let Some(path) = &app.path
        {
            let chunks = path.as_os_str().as_encoded_bytes().utf8_chunks();
            app.paths.database = chunks
                .map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii()))
                .collect();
        }
    }
}

fn set_paths(apps: &mut [CorpusApp], here: &Path) {
    let mut in_folders = Vec::new();
    for app in apps {
        if app.path.is_some() {
            in_folders.push(app);
        } else {
            app.paths.path = app.paths.database.clone();
        }
    }
    let typed: Vec<_> = in_folders
        .iter()
        .map(|app| Path::new(&app.paths.database))
        .collect();
    let paths = below_common_folder(&typed, here);
    for (app, path) in in_folders.into_iter().zip(paths) {
        app.paths.path = path;
    }
}

fn ensure_distinct_paths(apps: &[CorpusApp]) -> Result<()> {
    let mut by_path = HashMap::new();
    for app in apps {
        let path = &app.paths.path;
        if let Some(earlier) = by_path.insert(path, app) {
            bail!(
                "{} and {} would both be the app {path}; rename one of them",
                earlier.files[0].display(),
                app.files[0].display()
            );
        }
    }
    Ok(())
}

/// Each path without the folders that all share, whichever way they were typed.
fn below_common_folder(paths: &[&Path], here: &Path) -> Vec<String> {
    let as_text = |path: &&Path| absolute(path, here).to_string_lossy().into_owned();
    let absolute_paths: Vec<String> = paths.iter().map(as_text).collect();
    let absolute_paths: Vec<&str> = absolute_paths.iter().map(String::as_str).collect();
    let start = common_folder(&absolute_paths).len();
    absolute_paths
        .iter()
        .map(|path| path[start..].to_owned())
        .collect()
}

fn absolute(path: &Path, here: &Path) -> PathBuf {
    without_dots(&here.join(path))
}

/// What brought an app into the corpus.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Root {
    /// The outermost of the named folders that hold it.
    Folder(PathBuf),
    /// The files that were named one by one, as a shell's glob does, under this top-level folder.
    Files(PathBuf),
}

/// For each root, the start that its apps' paths share. A corpus of one root has none.
fn roots(apps: &[CorpusApp], named: &[PathBuf], here: &Path) -> BTreeSet<String> {
    let folders: BTreeSet<PathBuf> = named
        .iter()
        .filter(|path| path.is_dir())
        .map(|path| absolute(path, here))
        .collect();
    let mut paths_by_root: BTreeMap<Root, Vec<&str>> = BTreeMap::new();
    for app in apps {
        // A game goes by its name, and the built-in shaders have no file.
        let (Some(_), Some(file)) = (&app.path, app.files.first()) else {
            continue;
        };
        let file = absolute(file, here);
        let outermost = file
            .ancestors()
            .filter(|folder| folders.contains(*folder))
            .last();
        let root = match outermost {
            Some(folder) => Root::Folder(folder.to_owned()),
            None => Root::Files(file.iter().take(2).collect()),
        };
        paths_by_root.entry(root).or_default().push(&app.paths.path);
    }
    paths_by_root
        .values()
        .map(|paths| common_folder(paths).to_owned())
        .filter(|folder| !folder.is_empty())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_common_folder_does_not_depend_on_spelling() {
        let here = Path::new("/here");
        let paths = [Path::new("./c/z/../a/x.foz"), Path::new("/here/c/b/y.foz")];
        assert_eq!(below_common_folder(&paths, here), ["a/x.foz", "b/y.foz"]);
        assert_eq!(below_common_folder(&paths[..1], here), ["x.foz"]);
    }
}
