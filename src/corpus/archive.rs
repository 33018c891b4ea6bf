//! An archive's bytes, in a file or in memory, and its index.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::compressed::{self, Unpacked, is_compressed};
use crate::cache::{Cache, Topic};
use crate::files::FileStamp;
use crate::foz::{self, Damage, Entry, EntryId, Index};
use crate::model::Problem;

pub(super) enum Storage {
    File(PathBuf),
    Memory(Cow<'static, [u8]>),
    Unpacked(Unpacked),
    /// Why a compressed file could not be unpacked.
    Lost(String),
}

/// An open [`Storage`]. Files are opened only while they are read: a corpus can have thousands.
pub(super) enum StorageReader<'a> {
    File(io::Result<File>),
    Memory(&'a [u8]),
}

impl Storage {
    pub fn reader(&self) -> StorageReader<'_> {
        match self {
            Self::File(path) | Self::Unpacked(Unpacked { path, .. }) => {
                StorageReader::File(File::open(path))
            }
            Self::Lost(reason) => StorageReader::File(Err(io::Error::other(reason.clone()))),
            Self::Memory(bytes) => StorageReader::Memory(bytes),
        }
    }

    fn scan(&self, passed: impl Fn(u64)) -> Result<Index, foz::NoArchive> {
        match self.reader() {
            StorageReader::File(file) => {
                let file = file?;
                Index::scan(&file, file.metadata()?.len(), passed)
            }
            StorageReader::Memory(bytes) => {
                Index::scan(Cursor::new(bytes), bytes.len() as u64, passed)
            }
        }
    }
}

impl StorageReader<'_> {
    pub fn entry(&self, offset: u64) -> Result<Entry, Damage> {
        // Most entries fit, header and all, into one short read.
        let mut ahead = [0; 1024];
        let ahead_length = match self {
            Self::File(Ok(file)) => file.read_at(&mut ahead, offset).unwrap_or(0),
            _ => 0,
        };
        let read_at = |buffer: &mut [u8], position: u64| {
            let skipped = (position - offset) as usize;
            if skipped + buffer.len() <= ahead_length {
                return (&ahead[skipped..]).read_exact(buffer);
            }
            match self {
                Self::File(Ok(file)) => file.read_exact_at(buffer, position),
                Self::File(Err(error)) => Err(io::Error::new(error.kind(), error.to_string())),
                Self::Memory(bytes) => {
                    let mut rest = bytes.get(position as usize..).unwrap_or_default();
                    rest.read_exact(buffer)
                }
            }
        };
        foz::read_entry(read_at, offset)
    }
}

pub(super) struct Archive {
    /// The path with its links resolved. An archive in memory has none.
    pub path: Option<PathBuf>,
    /// A compressed file is unpacked only when the cache lacks something of it.
    storage: OnceLock<Storage>,
    /// The file's state before anything was read. An archive in memory has none.
    pub stamp: Option<FileStamp>,
    cache: Arc<Cache>,
    /// Made on first use, since a capture's other files are seldom needed.
    index: OnceLock<Result<Index, String>>,
}

impl Archive {
    pub fn in_file(path: &Path, cache: &Arc<Cache>) -> Arc<Self> {
        // Workers open it too, whatever folder a wrapper starts them in.
        let path = crate::files::resolved(path);
        let storage = if is_compressed(&path) {
            None
        } else {
            Some(Storage::File(path.clone()))
        };
        Self::new(Some(path), storage, cache)
    }

    pub fn in_memory(bytes: impl Into<Cow<'static, [u8]>>, cache: &Arc<Cache>) -> Arc<Self> {
        Self::new(None, Some(Storage::Memory(bytes.into())), cache)
    }

    fn new(path: Option<PathBuf>, storage: Option<Storage>, cache: &Arc<Cache>) -> Arc<Self> {
        Arc::new(Self {
            stamp: path.clone().and_then(|path| FileStamp::of(path).ok()),
            path,
            storage: storage.map(OnceLock::from).unwrap_or_default(),
            cache: cache.clone(),
            index: OnceLock::new(),
        })
    }

    pub fn storage(&self) -> &Storage {
        self.storage.get_or_init(|| {
            match compressed::unpack(self.path.as_deref().unwrap_or("".as_ref())) {
                Ok(unpacked) => Storage::Unpacked(unpacked),
                Err(error) => Storage::Lost(format!("{error:#}")),
            }
        })
    }

    /// Whether reading any of it would mean unpacking all of it.
    pub fn is_packed(&self) -> bool {
        self.path.as_deref().is_some_and(is_compressed)
    }

    /// Takes the index from the cache, or else scans the file and tells `passed` of its progress in bytes.
    pub fn make_index(&self, passed: impl Fn(u64)) -> &Result<Index, String> {
        self.index.get_or_init(|| {
            let topic = Topic::new("index", self.stamp.iter().cloned().collect());
            self.cache.remembered(topic, || self.scan(passed))
        })
    }

    fn scan(&self, passed: impl Fn(u64)) -> Result<Index, String> {
        let storage = self.storage();
        let unpacked = match storage {
            Storage::Lost(reason) => return Err(reason.clone()),
            Storage::Unpacked(unpacked) => unpacked,
            _ => return storage.scan(passed).map_err(|cause| cause.to_string()),
        };
        let mut index = storage.scan(drop).map_err(|cause| cause.to_string())?;
        // Progress is counted in the bytes of the compressed file.
        if let Some(path) = &self.path
            && let Ok(metadata) = std::fs::metadata(path)
        {
            passed(metadata.len());
        }
        if unpacked.is_cut_short {
            index.early_end = Some(Problem::unreadable(
                "the compressed file is cut short; the entries before the cut are used, and a fresh copy may hold the rest",
            ));
        }
        Ok(index)
    }

    fn index(&self) -> &Result<Index, String> {
        self.make_index(drop)
    }

    /// Whether it is a last-use file, which holds no pipeline and is not meant to.
    pub fn has_only_dates(&self) -> bool {
        self.index().as_ref().is_ok_and(|index| index.has_dates)
            && self.pipelines().next().is_none()
    }

    pub fn has_index(&self) -> bool {
        self.index().is_ok()
    }

    /// Why part or all of it cannot be used.
    pub fn problem(&self) -> Option<Problem> {
        match self.index() {
            Ok(index) => index.early_end.clone(),
            Err(cause) => Some(Problem::unreadable(cause)),
        }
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
