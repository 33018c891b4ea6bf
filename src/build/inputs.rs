//! What a build reads besides the commit's files. A kept driver is reused only while all of it is unchanged.

use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, fmt, fs};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::git::Repository;
use super::submodule::Submodule;
use super::worktree::is_never_source;
use crate::digest::Digest;
use crate::driver::is_meson_build;
use crate::files::{self, cache_folder, script_text};

/// The name of the record, in a kept driver's folder and beside a work tree.
const RECORD: &str = "inputs.json";

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum BuildInput {
    /// A file that the build command names. It need not exist.
    File(PathBuf),
    /// A program that the build command finds through `PATH`.
    Program(String),
    Variable(String),
    /// The file or folder that a link leads to. A relative path starts at the user's checkout.
    LinkTarget(PathBuf),
    /// A submodule whose commit the user's repository lacked.
    MissingSubmodule(Submodule),
}

impl BuildInput {
    /// Returns `None` if the input does not exist.
    fn state(&self, repository: &Repository) -> Option<Digest> {
        match self {
            Self::File(path) => digest_of_file(path),
            Self::Program(name) => digest_of_file(&files::on_path(name)?),
            Self::Variable(name) => Some(Digest::of([env::var_os(name)?.as_encoded_bytes()])),
            Self::LinkTarget(path) => {
                let target = repository.root().ok()?.join(path);
                if target.is_dir() {
                    Some(digest_of_dates(&target))
                } else {
                    digest_of_file(&target)
                }
            }
            Self::MissingSubmodule(submodule) => {
                submodule.source_in(repository).map(|_| Digest::default())
            }
        }
    }

    /// Whether a change to this input is like an edit of a source file after `date`, which any
    /// incremental build notices by itself.
    fn is_source_edited_since(&self, date: SystemTime, repository: &Repository) -> bool {
        let (Self::LinkTarget(path), Ok(root)) = (self, repository.root()) else {
            return false;
        };
        sources_in(&root.join(path)).any(|file| modified(&file) > Some(date))
    }
}

impl fmt::Display for BuildInput {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) | Self::LinkTarget(path) => path.display().fmt(formatter),
            Self::Program(name) => write!(formatter, "the program {name}"),
            Self::Variable(name) => write!(formatter, "the variable {name}"),
            Self::MissingSubmodule(submodule) => {
                write!(formatter, "the submodule {}", submodule.path.display())
            }
        }
    }
}

/// The inputs of one build, each with the state that it had.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct InputRecord(Vec<RecordedInput>);

#[derive(Clone, Serialize, Deserialize)]
struct RecordedInput {
    input: BuildInput,
    state: Option<Digest>,
}

impl InputRecord {
    /// Records `inputs` as they are now.
    pub fn new(inputs: impl IntoIterator<Item = BuildInput>, repository: &Repository) -> Self {
        let record = |input: BuildInput| RecordedInput {
            state: input.state(repository),
            input,
        };
        Self(inputs.into_iter().map(record).collect())
    }

    /// Returns `None` if `folder` has no record, or a damaged one.
    pub fn load(folder: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(folder.join(RECORD)).ok()?).ok()
    }

    pub fn save(&self, folder: &Path) -> Result<()> {
        files::write_atomically(&folder.join(RECORD), |out| {
            Ok(serde_json::to_writer(out, self)?)
        })
    }

    pub fn inputs(&self) -> impl Iterator<Item = &BuildInput> {
        self.0.iter().map(|recorded| &recorded.input)
    }

    /// The inputs that are no longer as they were recorded.
    pub fn changed(&self, repository: &Repository) -> impl Iterator<Item = &BuildInput> {
        self.0
            .iter()
            .filter(|recorded| recorded.input.state(repository) != recorded.state)
            .map(|recorded| &recorded.input)
    }

    /// The record without the files that the build seems to have written itself, such as a log.
    pub fn without_outputs(&self, repository: &Repository) -> Self {
        let mut record = self.clone();
        record.0.retain(|recorded| match &recorded.input {
            BuildInput::File(path) => {
                script_text(path).is_some() || recorded.input.state(repository) == recorded.state
            }
            _ => true,
        });
        record
    }

    /// Whether the next build may use the outputs of the one whose record is in `folder`. It may not
    /// after a script has changed, since Make does not notice new flags and Meson is set up only once.
    pub fn allows_incremental_build(folder: &Path, repository: &Repository) -> bool {
        let (Some(record), Some(date)) = (Self::load(folder), modified(&folder.join(RECORD)))
        else {
            return false;
        };
        record
            .changed(repository)
            .all(|input| input.is_source_edited_since(date, repository))
    }
}

/// Only a plain file is read, since a pipe or a device may never end.
fn digest_of_file(path: &Path) -> Option<Digest> {
    if !path.is_file() {
        return None;
    }
    Digest::of_file(path).ok()
}

/// A linked folder may be large, so its files are judged by their names, sizes and dates.
fn digest_of_dates(folder: &Path) -> Digest {
    Digest::of(sources_in(folder).map(|file| {
        let size = fs::metadata(&file).map_or(0, |metadata| metadata.len());
        format!("{file:?} {size} {:?}", modified(&file))
    }))
}

/// The files below `target` that a build may read, or `target` itself if it is a file.
fn sources_in(target: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let cache = files::resolved(&cache_folder().unwrap_or_default());
    let may_be_source = move |path: &Path| {
        let name = files::name_of(path);
        name != ".git"
            && !is_never_source(&name)
            && name != "__pycache__"
            && path != cache
            && !is_meson_build(path)
    };
    WalkDir::new(files::resolved(target))
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(move |entry| entry.depth() == 0 || may_be_source(entry.path()))
        .flatten()
        .filter(|entry| entry.file_type().is_file())
        .map(|entry| entry.into_path())
}

fn modified(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).ok()?.modified().ok()
}
