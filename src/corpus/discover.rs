//! Walking the given paths for captures and loose shaders.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsStr;
use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;

use super::loose;
use super::program::is_program;
use crate::events::Events;
use crate::files::resolved;
use crate::run::Api;

pub(super) enum Input {
    /// The files of one capture: those in the corpus, and the others in their folder.
    Capture {
        named: Vec<PathBuf>,
        siblings: Vec<PathBuf>,
    },
    Loose(loose::Group),
    /// The `.shader_test` files of one folder.
    Programs(Vec<PathBuf>),
}

impl Input {
    /// The bytes of the files that are in the corpus.
    pub fn size(&self) -> u64 {
        let (Self::Capture { named: files, .. } | Self::Loose(loose::Group { files, .. })) = self
        else {
            return 0;
        };
        files.iter().flat_map(fs::metadata).map(|it| it.len()).sum()
    }
}

fn is_input(path: &Path) -> bool {
    is_archive(path) || loose::is_shader(path) || is_program(path)
}

fn is_archive(path: &Path) -> bool {
    path.extension()
        .is_some_and(|end| end.eq_ignore_ascii_case("foz"))
}

/// The files that `paths` name, and the captures and shaders in the folders that they name, each once.
pub fn find_files(paths: &[PathBuf], events: &Events) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        let found = fs::metadata(path).with_context(|| {
            format!(
                "cannot open {} (name a capture, a shader or a folder)",
                path.display()
            )
        })?;
        if found.is_dir() {
            let before = files.len();
            walk(path, &mut files, events);
            if files.len() == before {
                events.warn(format_args!(
                    "{} holds no capture (.foz), shader (.spv, .comp, .frag, ...) or .shader_test",
                    path.display()
                ));
            }
        } else {
            ensure!(
                found.is_file(),
                "{} is not a regular file; save it as one first",
                path.display()
            );
            files.push(path.clone());
        }
    }
    let mut seen = HashSet::new();
    files.retain(|file| seen.insert(resolved(file)));
    ensure!(
        !files.is_empty(),
        "no pipelines were found; name a capture, a shader or a folder of them"
    );
    Ok(files)
}

fn walk(folder: &Path, files: &mut Vec<PathBuf>, events: &Events) {
    let is_visible = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.')
    };
    for entry in WalkDir::new(folder)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_visible)
    {
        match entry {
            Ok(entry) if entry.file_type().is_file() && is_input(entry.path()) => {
                files.push(entry.into_path());
            }
            Ok(_) => {}
            // It becomes an app, which says why it cannot be read.
            Err(error) => match error
                .path()
                .filter(|it| error.io_error().is_some() && may_be_input(it))
            {
                Some(path) => files.push(path.to_owned()),
                None => events.warn(format_args!("{error}; it is left out")),
            },
        }
    }
}

/// Of a closed folder, or of a link to nowhere, which may have been one to a folder.
fn may_be_input(path: &Path) -> bool {
    let is_suffix = |end: &OsStr| end.as_encoded_bytes().iter().all(u8::is_ascii_alphabetic);
    let is_hidden = path
        .file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let is_other_file = path.extension().is_some_and(is_suffix) && !path.is_dir();
    !is_hidden && (is_input(path) || !is_other_file)
}

/// Those that `apis` compile, and the API that stands for any of them that is `None`.
pub(super) fn inputs(
    paths: &[PathBuf],
    apis: &[Option<Api>],
    events: &Events,
) -> Result<(Vec<Input>, Api)> {
    let (programs, others): (Vec<_>, Vec<_>) = find_files(paths, events)?
        .into_iter()
        .partition(|file| is_program(file));
    // What cannot be read may be of either kind.
    let is_for_vulkan =
        programs.is_empty() || others.iter().any(|file| is_input(file) || file.is_file());
    let usual = if is_for_vulkan { Api::Vulkan } else { Api::Gl };
    let is_wanted = |is_gl| apis.iter().any(|api| api.unwrap_or(usual).is_gl() == is_gl);
    if is_for_vulkan && !programs.is_empty() && apis.contains(&None) {
        let count = crate::words::counted(programs.len(), "OpenGL program");
        events.note_in_passing(format_args!(
            "the corpus also has {count}; --api gl or --api both compiles them"
        ));
    }
    let (for_vulkan, for_gl) = (
        is_wanted(false) && is_for_vulkan,
        is_wanted(true) && !programs.is_empty(),
    );
    ensure!(
        for_vulkan || for_gl,
        "the corpus has {} for that --api; leave it out",
        if is_for_vulkan {
            "no .shader_test"
        } else {
            "nothing but .shader_test files, and so nothing"
        }
    );
    let mut folders: BTreeMap<PathBuf, Vec<PathBuf>> = BTreeMap::new();
    for alike in programs
        .chunk_by(|one, other| one.parent() == other.parent())
        .filter(|_| for_gl)
    {
        let folder = resolved(&Path::new(".").join(&alike[0]).with_file_name(""));
        folders.entry(folder).or_default().extend_from_slice(alike);
    }
    let mut inputs = vulkan_inputs(if for_vulkan || !is_for_vulkan {
        others
    } else {
        Vec::new()
    })?;
    inputs.extend(folders.into_values().map(Input::Programs));
    Ok((inputs, usual))
}

fn vulkan_inputs(files: Vec<PathBuf>) -> Result<Vec<Input>> {
    let (shaders, archives): (Vec<_>, Vec<_>) =
        files.into_iter().partition(|file| loose::is_shader(file));
    let mut captures: BTreeMap<PathBuf, Vec<PathBuf>> = BTreeMap::new();
    for file in archives {
        captures.entry(capture_of(&file)).or_default().push(file);
    }
    let mut on_disk: HashMap<PathBuf, Vec<PathBuf>> = HashMap::new();
    let folders: HashSet<_> = captures
        .keys()
        .filter_map(|capture| capture.parent())
        .collect();
    for folder in folders {
        let entries = fs::read_dir(folder.join("."))
            .into_iter()
            .flatten()
            .flatten();
        for file in entries
            .map(|entry| folder.join(entry.file_name()))
            .filter(|file| is_archive(file) && file.is_file())
        {
            on_disk.entry(capture_of(&file)).or_default().push(file);
        }
    }
    let captures = captures.into_iter().map(|(capture, named)| {
        let mut siblings = on_disk.remove(&capture).unwrap_or_default();
        siblings.retain(|file| !named.contains(file));
        siblings.sort();
        Input::Capture { named, siblings }
    });
    Ok(captures
        .chain(loose::group(shaders)?.into_iter().map(Input::Loose))
        .collect())
}

/// The recorder names the files of one capture `name.HASH.foz` and `name.HASH.N.foz`.
fn capture_of(file: &Path) -> PathBuf {
    let last_part = |path: &Path| {
        path.extension()
            .map(|end| end.to_string_lossy().into_owned())
            .unwrap_or_default()
    };
    let ends_in_hash = |path: &Path| {
        last_part(path).len() == 16
            && last_part(path)
                .bytes()
                .all(|digit| digit.is_ascii_hexdigit())
    };
    let stem = file.with_extension("");
    let unnumbered = stem.with_extension("");
    if ends_in_hash(&stem) {
        stem
    } else if last_part(&stem).parse::<u32>().is_ok() && ends_in_hash(&unnumbered) {
        unnumbered
    } else {
        file.to_owned()
    }
}

/// Each path without the folders that all share, whichever way they were typed.
pub(super) fn below_common_folder(paths: &[&Path]) -> Vec<String> {
    let here = std::env::current_dir().unwrap_or_default();
    let parts_of = |path: &&Path| {
        let mut parts = Vec::new();
        for part in here.join(path).components() {
            match part {
                Component::Normal(name) => parts.push(name.to_string_lossy().into_owned()),
                Component::ParentDir => drop(parts.pop()),
                _ => {}
            }
        }
        parts
    };
    let all: Vec<Vec<String>> = paths.iter().map(parts_of).collect();
    let shared_folders = |parts: &Vec<String>| {
        let equal = parts
            .iter()
            .zip(&all[0])
            .take_while(|(left, right)| left == right)
            .count();
        equal.min(parts.len().saturating_sub(1))
    };
    let common = all.iter().map(shared_folders).min().unwrap_or(0);
    all.iter().map(|parts| parts[common..].join("/")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbered_files_belong_to_their_capture() {
        let capture = |file: &str| capture_of(Path::new(file));
        assert_eq!(
            capture("a/x.0123456789abcdef.foz"),
            capture("a/x.0123456789abcdef.12.foz")
        );
        assert_ne!(
            capture("a/x.0123456789abcdef.1.foz"),
            capture("a/y.0123456789abcdef.1.foz")
        );
        assert_ne!(capture("a/x.1.foz"), capture("a/x.2.foz"));
    }

    #[test]
    fn the_common_folder_does_not_depend_on_spelling() {
        let absolute = std::env::current_dir().unwrap().join("c/b/y.foz");
        let paths = [Path::new("./c/z/../a/x.foz"), &absolute];
        assert_eq!(below_common_folder(&paths), ["a/x.foz", "b/y.foz"]);
        assert_eq!(below_common_folder(&paths[..1]), ["x.foz"]);
    }
}
