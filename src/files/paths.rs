//! Comparing paths, and spelling them for messages and stored files.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

pub fn is_same_file(first: &Path, second: &Path) -> bool {
    let identity = |path| fs::metadata(path).map(|found| (found.dev(), found.ino()));
    let Ok(first) = identity(first) else {
        return false;
    };
    identity(second).is_ok_and(|second| first == second)
}

/// `path` without links, as far as it exists.
pub fn resolved(path: &Path) -> PathBuf {
    let in_real_folder = || {
        let folder = std::path::absolute(path).ok()?.parent()?.canonicalize();
        Some(folder.ok()?.join(path.file_name()?))
    };
    let found = path.canonicalize().ok().or_else(in_real_folder);
    found.unwrap_or_else(|| path.to_owned())
}

/// `path` from the root on, without `.` and `..`. It follows no links, since a user who names a link
/// expects its name.
pub fn without_dots(path: &Path) -> PathBuf {
    let mut absolute = PathBuf::from("/");
    for part in std::path::absolute(path).unwrap_or_default().components() {
        match part {
            Component::Normal(name) => absolute.push(name),
            Component::ParentDir => {
                absolute.pop();
            }
            _ => {}
        }
    }
    absolute
}

/// The last part of `path`, as text.
pub fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().display().to_string()
}

/// Whether the extension of `path` is `suffix`, in either letter case.
pub fn has_suffix(path: &Path, suffix: &str) -> bool {
    path.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case(suffix))
}

/// `path` as seen from the working folder.
pub fn relative(path: &Path) -> PathBuf {
    relative_to(path, &std::env::current_dir().unwrap_or_default())
}

/// `path` as seen from `folder`, since stored files hold no absolute path.
pub fn relative_to(path: &Path, folder: &Path) -> PathBuf {
    if path.is_relative() {
        return path.to_owned();
    }
    match pathdiff::diff_paths(path, folder) {
        Some(found) if found.as_os_str().is_empty() => PathBuf::from("."),
        Some(found) => found,
        None => path.to_owned(),
    }
}

/// Where results and the drivers of revisions are kept.
pub fn cache_folder() -> anyhow::Result<PathBuf> {
    let variable = |name| {
        std::env::var_os(name)
            .filter(|value| !value.is_empty())
            .map(PathBuf::from)
    };
    let caches =
        || variable("XDG_CACHE_HOME").or_else(|| Some(std::env::home_dir()?.join(".cache")));
    let Some(folder) =
        variable("SHADERSTAT_CACHE_DIR").or_else(|| Some(caches()?.join("shaderstat")))
    else {
        anyhow::bail!("there is no home folder for the cache; set SHADERSTAT_CACHE_DIR");
    };
    Ok(std::path::absolute(folder)?)
}
