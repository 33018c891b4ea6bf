//! A run's own copy of a driver, which no build can change under it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{fs, io};

use anyhow::{Context, Result, ensure};

use super::binary::neighbours;
use crate::files::FileStamp;
use crate::process::{locked, no_room};

/// The copies are made when a worker first needs them, which is never if the cache has every result.
pub struct OwnCopies {
    /// It has no links in its path.
    root: PathBuf,
    /// Each file as it was found, by the path of its copy.
    originals: BTreeMap<PathBuf, FileStamp>,
    are_made: Mutex<bool>,
}

impl OwnCopies {
    pub(super) fn below(root: &Path) -> Result<Self> {
        Ok(Self {
            root: root.canonicalize()?,
            originals: BTreeMap::new(),
            are_made: Mutex::new(false),
        })
    }

    /// Gives the path for the copy of `library`, which is its own path below the root. The libraries
    /// that it finds by its place are copied too, so that `$ORIGIN` leads to their copies. `library`
    /// has no links in its folder's path.
    pub(super) fn add(&mut self, library: &Path) -> Result<PathBuf> {
        let copy = self.root.join(library.strip_prefix("/").unwrap_or(library));
        if self.originals.contains_key(&copy) {
            return Ok(copy);
        }
        let stamp = FileStamp::of(library.to_owned())
            .with_context(|| format!("cannot read {}", library.display()))?;
        self.originals.insert(copy.clone(), stamp);
        for neighbour in neighbours(library).unwrap_or_default() {
            let neighbour = library.with_file_name(neighbour);
            if neighbour.is_file() {
                self.add(&in_real_folder(&neighbour)?)?;
            }
        }
        Ok(copy)
    }

    pub fn originals(&self) -> impl Iterator<Item = &FileStamp> {
        self.originals.values()
    }

    pub fn original_of(&self, copy: &Path) -> Option<&FileStamp> {
        self.originals.get(copy)
    }

    /// The path of the copy of the file at `original`.
    pub fn copy_of(&self, original: &Path) -> Option<&PathBuf> {
        let mut copies = self.originals.iter();
        copies
            .find(|(_, stamp)| stamp.path == original)
            .map(|(copy, _)| copy)
    }

    /// Fails if a file is no longer as it was found.
    pub fn make(&self) -> Result<()> {
        let mut are_made = locked(&self.are_made);
        if *are_made {
            return Ok(());
        }
        for (copy, stamp) in &self.originals {
            let library = stamp.path.display();
            let folder = copy.parent().unwrap_or(&self.root);
            let copied = fs::create_dir_all(folder).and_then(|()| fs::copy(&stamp.path, copy));
            copied.with_context(|| format!("{}, or cannot read {library}", no_room(&self.root)))?;
            ensure!(
                FileStamp::of(stamp.path.clone()).is_ok_and(|now| now.looks_like(stamp)),
                "{library} is being written; run again once its build is done"
            );
        }
        *are_made = true;
        Ok(())
    }
}

/// `file` with no links in its folder's path. The file keeps its name, by which the linker looks for it.
pub(super) fn in_real_folder(file: &Path) -> io::Result<PathBuf> {
    let folder = file.with_file_name("").canonicalize()?;
    Ok(folder.join(file.file_name().unwrap_or_default()))
}
