//! Making git trees of our own on top of the user's repository, which records nothing of them.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::folders::own_objects;
use super::git::{Repository, command_in, output_of, text_of};
use crate::files;
use crate::process::Scratch;

/// This file in a store of objects names the stores that it borrows from.
pub(super) const ALTERNATES: &str = "info/alternates";
/// Whatever the user's settings, an index of ours is one whole file, and no daemon is asked.
const SETTINGS: [&str; 5] = [
    "core.splitIndex=false",
    "index.sparse=false",
    "core.fsmonitor=false",
    "core.ignoreStat=false",
    "core.safecrlf=false",
];

/// An index and a store of objects, which git uses in place of the repository's.
pub(super) struct Overlay<'a> {
    /// Where git runs.
    folder: &'a Path,
    objects: PathBuf,
    scratch: Scratch,
}

impl<'a> Overlay<'a> {
    pub fn new(repository: &Repository, folder: &'a Path) -> Result<Self> {
        let objects = own_objects(repository)?;
        borrow_objects(&objects, &[repository.common.join("objects")])?;
        Ok(Self {
            folder,
            objects,
            scratch: Scratch::new()?,
        })
    }

    pub fn index(&self) -> PathBuf {
        self.scratch.path().join("index")
    }

    pub fn git(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let mut command = command_in(self.folder, "git");
        command
            .env("GIT_INDEX_FILE", self.index())
            .env("GIT_OBJECT_DIRECTORY", &self.objects);
        for setting in SETTINGS {
            command.args(["-c", setting]);
        }
        output_of(command.args(arguments), input)
    }

    pub fn read_file(&self, tree: &str, path: &str) -> Result<Vec<u8>> {
        self.git(&["cat-file", "blob", &format!("{tree}:{path}")], b"")
    }

    /// The id of a tree like `tree`, in which each of `files` has another content.
    pub fn with_files(&self, tree: &str, files: &[(&str, &[u8])]) -> Result<String> {
        self.git(&["read-tree", tree], b"")?;
        for (path, content) in files {
            let list = ["--literal-pathspecs", "ls-tree", tree, "--", path];
            let entry = text_of(self.git(&list, b"")?);
            let mode = entry.split(' ').next().unwrap_or_default();
            let blob = text_of(self.git(&["hash-object", "-w", "--stdin"], content)?);
            self.git(&["update-index", "--cacheinfo", mode, &blob, path], b"")?;
        }
        self.write_tree()
    }

    /// The id of the tree that the index holds. A partial clone lacks some of its files.
    pub fn write_tree(&self) -> Result<String> {
        self.git(&["write-tree", "--missing-ok"], b"").map(text_of)
    }
}

/// Lets the store of objects in `folder` read those of `lenders`.
pub(super) fn borrow_objects(folder: &Path, lenders: &[PathBuf]) -> Result<()> {
    let lines: Vec<_> = lenders
        .iter()
        .map(|lender| lender.as_os_str().as_encoded_bytes())
        .collect();
    files::write_atomically(&folder.join(ALTERNATES), |file| {
        Ok(file.write_all(&lines.join(&b'\n'))?)
    })
}
