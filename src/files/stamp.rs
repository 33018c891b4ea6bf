//! Telling whether a file has changed without reading it.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};
use std::{fs, io};

use serde::{Deserialize, Serialize};

/// A value that changes whenever a file's content may have. It holds the change time because,
/// unlike the modification time, that cannot be set back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileStamp {
    pub path: PathBuf,
    inode: u64,
    size: u64,
    /// This time and the next are in seconds and nanoseconds.
    modified: (i64, i64),
    changed: (i64, i64),
}

impl FileStamp {
    pub fn of(path: PathBuf) -> io::Result<Self> {
        let found = fs::metadata(&path)?;
        Ok(Self {
            path,
            inode: found.ino(),
            size: found.size(),
            modified: (found.mtime(), found.mtime_nsec()),
            changed: (found.ctime(), found.ctime_nsec()),
        })
    }

    /// Stands for a file that is not made yet.
    pub fn to_come(path: PathBuf) -> Self {
        Self {
            path,
            inode: 0,
            size: 0,
            modified: (0, 0),
            changed: (0, 0),
        }
    }

    pub fn is_current(&self) -> bool {
        Self::of(self.path.clone()).is_ok_and(|now| now == *self)
    }

    /// Whether the next change is sure to give another stamp. A change within the same tick of the
    /// file system's clock would not. A tick can last two seconds where times have no fractions.
    pub fn is_settled(&self) -> bool {
        let (seconds, nanoseconds) = self.changed;
        let tick = Duration::from_millis(if nanoseconds == 0 { 2000 } else { 50 });
        let changed = Duration::new(seconds.max(0) as u64, nanoseconds as u32);
        SystemTime::UNIX_EPOCH
            .elapsed()
            .is_ok_and(|now| now > changed + tick)
    }

    /// Whether this very file has been written to. One that has been replaced keeps its content
    /// for those who have it open.
    pub fn is_overwritten(&self) -> bool {
        Self::of(self.path.clone())
            .is_ok_and(|now| now.inode == self.inode && !now.looks_like(self))
    }

    /// Whether the file is as it was, or could be but for an addition at its end.
    pub fn has_at_most_grown(&self) -> bool {
        let has_grown = |now: &Self| now.inode == self.inode && now.size > self.size;
        Self::of(self.path.clone()).is_ok_and(|now| now.looks_like(self) || has_grown(&now))
    }

    /// Whether the stamps are equal apart from the change time, which a new link or mode also moves.
    pub fn looks_like(&self, other: &Self) -> bool {
        self.path == other.path
            && self.inode == other.inode
            && self.size == other.size
            && self.modified == other.modified
    }
}
