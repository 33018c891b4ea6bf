//! The history store: one whole run, and then only changes. See docs/development/history-store.md.

mod changes;
mod lookup;
mod name;
mod record;
mod replay;
mod snapshot;
#[cfg(test)]
mod tests;
mod track;

use std::fs::{self, File};
use std::path::Path;

use anyhow::{Context, Result, ensure};

pub use lookup::load_together;
pub use name::{HistoryName, StoredCommit};
pub use replay::Replay;
pub use snapshot::Snapshot;
pub use track::{Break, Extent, Point, Setup, Target, Track, Unusable};

const VERSION: u64 = 1;
const DAMAGED: &str = "restore it from git, or move the store away and start anew";

/// The tracks of the store in `folder`, by name, or the one that `folder` is.
pub fn tracks(folder: &Path) -> Result<Vec<Track>> {
    if Track::is_in(folder) {
        return Ok(vec![Track::read(folder)?]);
    }
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut folders: Vec<_> = entries
        .map(|entry| entry.path())
        .filter(|folder| Track::is_in(folder))
        .collect();
    ensure!(
        !folders.is_empty(),
        "{0} holds no history; `shaderstat history RANGE PATH... --store {0}` makes one",
        folder.display()
    );
    folders.sort();
    folders.iter().map(|folder| Track::read(folder)).collect()
}

/// Makes the store's folder, and keeps other writers out for as long as the result lives.
pub fn lock(folder: &Path) -> Result<File> {
    let name = folder.display();
    ensure!(
        !Track::is_in(folder),
        "{name} is one track of a store; give the folder above it to --store"
    );
    let lock = fs::create_dir_all(folder)
        .and_then(|()| File::open(folder))
        .with_context(|| format!("cannot use {name} as a store (name a writable folder)"))?;
    ensure!(
        !matches!(lock.try_lock(), Err(fs::TryLockError::WouldBlock)),
        "another shaderstat is adding to {name}; let it finish"
    );
    Ok(lock)
}

/// Reads a file's first line, which must name `format` and a version that is known.
fn header<T: serde::de::DeserializeOwned>(line: &[u8], format: &str) -> Result<T> {
    let header: serde_json::Value = serde_json::from_slice(line).unwrap_or_default();
    ensure!(
        header["format"] == format,
        "its first line is not its header; {DAMAGED}"
    );
    let version = &header["version"];
    ensure!(
        *version == VERSION,
        "its format is version {version}, and this shaderstat reads up to version {VERSION}; upgrade shaderstat"
    );
    T::deserialize(header).with_context(|| format!("its header is damaged ({DAMAGED})"))
}
