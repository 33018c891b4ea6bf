//! The files of a revision, for a side that takes its shaders from there.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::checkout::Checkout;
use super::folders::Shelf;
use super::git::{Commit, Repository};
use super::overlay::Overlay;
use super::switch::switch;
use super::worktree::is_in_mesa;
use crate::digest::Digest;
use crate::files;

/// No shader includes these, and a game's repository has gigabytes of them.
const ASSETS: &str = "foz png jpg jpeg tga dds ktx ktx2 exr hdr psd gif webp glb fbx blend obj wav ogg mp3 mp4 zip gz xz pdf ttf";

/// A work tree of our own, which nothing else changes while this lasts.
pub struct ShaderTree {
    pub commit: Commit,
    /// The top of the user's checkout, which this stands for.
    pub root: PathBuf,
    checkout: Checkout,
}

impl ShaderTree {
    /// Takes the first work tree that is free, so that the next command finds most files in place.
    pub fn of(repository: &Repository, commit: &Commit) -> Result<Self> {
        let name = repository.common.as_os_str().as_encoded_bytes();
        let mut number = 0_u32;
        let checkout = loop {
            let key = Digest::of([b"shaders", name, &number.to_le_bytes()[..]]);
            if let Some(checkout) = Checkout::lock_if_free(&Shelf::WorkTrees.folder_for(key)?)? {
                break checkout;
            }
            number += 1;
        };
        let tree = Self {
            commit: commit.clone(),
            root: files::resolved(&repository.root()?),
            checkout,
        };
        tree.fill(repository).with_context(|| {
            format!("cannot check out {commit} (`shaderstat cache clear` starts afresh)")
        })?;
        Ok(tree)
    }

    pub fn folder(&self) -> PathBuf {
        files::resolved(&self.checkout.folder)
    }

    fn fill(&self, repository: &Repository) -> Result<()> {
        // Git LFS would try to fetch, and our repository has no remote.
        let info = self.checkout.folder.join(".git/info");
        fs::create_dir_all(&info)?;
        fs::write(info.join("attributes"), "* -filter\n")?;

        let overlay = Overlay::new(repository, &self.root)?;
        overlay.git(&["read-tree", &self.commit.tree], b"")?;
        let patterns: Vec<_> = ASSETS
            .split(' ')
            .map(|suffix| format!(":(icase)*.{suffix}"))
            .collect();
        let mut listing = vec!["ls-files", "-z", "--"];
        listing.extend(patterns.iter().map(String::as_str));
        let assets = overlay.git(&listing, b"")?;
        let mut commit = self.commit.clone();
        if !assets.is_empty() {
            overlay.git(
                &["update-index", "--force-remove", "-z", "--stdin"],
                &assets,
            )?;
            commit.tree = overlay.write_tree()?;
        }
        switch(&self.checkout.folder, repository, &commit).map(drop)
    }
}

impl Repository {
    /// The repository that `path` is in, or would be in if it existed.
    pub fn around(path: &Path) -> Result<Self> {
        let path = files::without_dots(path);
        Self::open(
            path.ancestors()
                .find(|folder| folder.is_dir())
                .unwrap_or(&path),
        )
    }

    pub fn holds(&self, path: &Path) -> bool {
        let is_below = |root: PathBuf| {
            [files::without_dots(path), files::resolved(path)]
                .iter()
                .any(|path| path.starts_with(&root))
        };
        self.root()
            .is_ok_and(|root| is_below(files::resolved(&root)))
    }

    /// Whether `HEAD` has `file`, which lies in the folder that the repository was opened from.
    pub fn has_committed(&self, file: &Path) -> bool {
        let name = format!("HEAD:./{}", files::name_of(file));
        self.git(&["cat-file", "-e", &name]).is_ok()
    }

    /// It may be bare, or have something else checked out.
    pub fn is_mesa(&self) -> bool {
        is_in_mesa(&files::resolved(&self.folder))
            || self
                .git(&["cat-file", "blob", "HEAD:meson.build"])
                .is_ok_and(|text| text.contains("'mesa'"))
    }
}
