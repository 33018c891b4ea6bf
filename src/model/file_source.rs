//! Where a side's driver or its shaders come from.

use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub const REVISION_PREFIX: &str = "rev:";
pub const WORKTREE: &str = "worktree";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum FileSource {
    /// A folder of shaders, or a driver's manifest, library, build folder or prefix.
    Path(PathBuf),
    /// A git revision.
    Revision(String),
    /// The checkout as it stands.
    Worktree,
}

impl FileSource {
    /// A file or folder named `worktree` in `folder` goes before the checkout.
    pub fn seen_from(self, folder: &Path) -> Self {
        match self {
            Self::Worktree if folder.join(WORKTREE).exists() => Self::Path(WORKTREE.into()),
            other => other,
        }
    }
}

/// Reads stored text, which knows no folder until [`FileSource::seen_from`] gives it one.
impl From<String> for FileSource {
    fn from(text: String) -> Self {
        match text.strip_prefix(REVISION_PREFIX) {
            Some(revision) => Self::Revision(revision.to_owned()),
            None if text == WORKTREE => Self::Worktree,
            None => Self::Path(text.into()),
        }
    }
}

/// Reads an argument that was typed in the working folder.
impl From<OsString> for FileSource {
    fn from(text: OsString) -> Self {
        match text.into_string() {
            Ok(text) => Self::from(text).seen_from(Path::new("")),
            Err(path) => Self::Path(path.into()),
        }
    }
}

impl From<FileSource> for String {
    fn from(source: FileSource) -> Self {
        source.to_string()
    }
}

impl fmt::Display for FileSource {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path(path) => write!(formatter, "{}", path.display()),
            Self::Revision(revision) => write!(formatter, "{REVISION_PREFIX}{revision}"),
            Self::Worktree => formatter.write_str(WORKTREE),
        }
    }
}
