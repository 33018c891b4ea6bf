//! An archive's bytes, in a file or in memory, and its index.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::foz::{self, Damage, Entry, EntryId, Index};
use crate::cache::{Cache, FileStamp, Topic};
use crate::run::Problem;

pub(super) enum Storage {
    File(PathBuf),
    Memory(Cow<'static, [u8]>),
}

/// An open [`Storage`]. Files are opened only while they are read: a corpus can have thousands.
pub(super) enum Reader<'a> {
    File(io::Result<File>),
    Memory(&'a [u8]),
}

impl Storage {
    pub fn reader(&self) -> Reader<'_> {
        match self {
            Self::File(path) => Reader::File(File::open(path)),
            Self::Memory(bytes) => Reader::Memory(bytes),
        }
    }

    fn scan(&self, passed: impl Fn(u64)) -> Result<Index, foz::Unusable> {
        match self.reader() {
            Reader::File(file) => {
                let file = file?;
                Index::scan(&file, file.metadata()?.len(), passed)
            }
            Reader::Memory(bytes) => Index::scan(Cursor::new(bytes), bytes.len() as u64, passed),
        }
    }
}

impl Reader<'_> {
    pub fn entry(&self, offset: u64) -> Result<Entry, Damage> {
        // Most entries fit, header and all, into one short read.
        let (start, mut ahead) = (offset, [0; 1024]);
        let length = match self {
            Self::File(Ok(file)) => file.read_at(&mut ahead, start).unwrap_or(0),
            _ => 0,
        };
        let read_at = |buffer: &mut [u8], offset: u64| match self {
            _ if (offset - start) as usize + buffer.len() <= length => {
                (&ahead[(offset - start) as usize..]).read_exact(buffer)
            }
            Self::File(Ok(file)) => file.read_exact_at(buffer, offset),
            Self::File(Err(error)) => Err(error.kind().into()),
            Self::Memory(bytes) => bytes
                .get(offset as usize..)
                .unwrap_or_default()
                .read_exact(buffer),
        };
        foz::read_entry(read_at, offset)
    }
}

pub(super) struct Archive {
    pub storage: Storage,
    /// From before anything was read. An archive in memory has none.
    pub stamp: Option<FileStamp>,
    cache: Arc<Cache>,
    /// Made on first use, since a capture's other files are seldom needed.
    index: OnceLock<Result<Index, String>>,
}

impl Archive {
    pub fn in_file(path: &Path, cache: &Arc<Cache>) -> Arc<Self> {
        // Workers open it too, whatever folder a wrapper starts them in.
        let path = crate::files::resolved(path);
        Self::new(FileStamp::of(path.clone()).ok(), Storage::File(path), cache)
    }

    pub fn in_memory(bytes: impl Into<Cow<'static, [u8]>>, cache: &Arc<Cache>) -> Arc<Self> {
        Self::new(None, Storage::Memory(bytes.into()), cache)
    }

    fn new(stamp: Option<FileStamp>, storage: Storage, cache: &Arc<Cache>) -> Arc<Self> {
        Arc::new(Self {
            storage,
            stamp,
            cache: cache.clone(),
            index: OnceLock::new(),
        })
    }

    /// Tells `passed` of the bytes that it gets through, if the cache lacks the index.
    pub fn make_index(&self, passed: impl Fn(u64)) -> &Result<Index, String> {
        self.index.get_or_init(|| {
            let topic = Topic::new("index", Vec::from_iter(self.stamp.clone()));
            let index = self.cache.remembered(topic, || self.storage.scan(passed));
            index.map_err(|cause| cause.to_string())
        })
    }

    fn index(&self) -> &Result<Index, String> {
        self.make_index(drop)
    }

    pub fn has_index(&self) -> bool {
        self.index().is_ok()
    }

    /// Why part or all of it cannot be used.
    pub fn problem(&self) -> Option<Problem> {
        self.index().as_ref().map_or_else(
            |cause| Some(Problem::unreadable(cause)),
            |index| index.early_end.clone(),
        )
    }

    pub fn offset(&self, id: EntryId) -> Option<u64> {
        self.index().as_ref().ok()?.offset(id)
    }

    pub fn ids(&self) -> impl Iterator<Item = EntryId> {
        self.index().iter().flat_map(Index::ids)
    }

    pub fn pipelines(&self) -> impl Iterator<Item = EntryId> {
        self.ids().filter(|id| id.pipeline().is_some())
    }
}
