//! The layout of an archive: finding its entries, reading one, and writing them.

use std::io::{self, BufReader, Read, Seek, Write};

use serde::{Deserialize, Serialize};

use super::entry::{Damage, Entry, EntryId, MAX_ENTRY_SIZE, Tag};
use crate::model::{Hash, Problem};

const MAGIC: &[u8; 15] = b"\x81FOSSILIZEDB\0\0\0";
pub(super) const VERSION: u8 = 6;
pub(super) const OLDEST_VERSION: u8 = 5;
const FILE_HEADER_SIZE: u64 = 16;
const ENTRY_HEADER_SIZE: usize = 56;
const TRUNCATED: &str = "truncated inside the entry";

/// Why a file is no archive at all.
#[derive(Debug, thiserror::Error)]
pub enum NoArchive {
    #[error("the file is empty; capture or copy it again")]
    Empty,
    #[error("this is a Git LFS pointer, not the capture; run `git lfs pull` in its repository")]
    LfsPointer,
    #[error("not a Fossilize archive; name a .foz file that Fossilize's layer recorded")]
    Foreign,
    #[error("the file is truncated inside its header; capture or copy it again")]
    CutHeader,
    #[error(
        "archive format version {0}, but only versions {OLDEST_VERSION} and {VERSION} are supported; \
         update shaderstat, or capture it again"
    )]
    Version(u8),
    #[error("cannot be read: {0}; check the path and its permissions")]
    Io(#[from] io::Error),
}

/// Where each entry of an archive lies. Payloads are not read, so unused ones cost 24 bytes each.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Index {
    /// Sorted by id, with the offset of each id's first occurrence.
    entries: Vec<(EntryId, u64)>,
    /// Why the scan ended before the end of the file, if it did.
    pub early_end: Option<Problem>,
    /// Whether it tells when objects were last used, as Fossilize's last-use files do in place of holding them.
    pub has_dates: bool,
}

/// No object is this small.
const DATE_SIZE: u32 = 8;

impl Index {
    /// Tells `passed` the size of each entry.
    pub fn scan(
        source: impl Read + Seek,
        length: u64,
        passed: impl Fn(u64),
    ) -> Result<Self, NoArchive> {
        // The buffer is one page, so that little is read of the payloads between the headers.
        let mut reader = BufReader::with_capacity(1 << 12, source);
        check_file_header(&mut reader)?;
        let mut index = Self::default();
        let mut offset = FILE_HEADER_SIZE;
        while offset < length {
            match index.scan_entry(&mut reader, offset, length)? {
                Ok(next) => {
                    passed(next - offset);
                    offset = next;
                }
                Err(cause) => {
                    index.early_end = Some(Problem {
                        text: format!(
                            "{cause} at byte {offset}; the entries before it are used, \
                             and a fresh copy or capture may hold the rest"
                        ),
                        is_unreadable: cause != TRUNCATED,
                    });
                    break;
                }
            }
        }
        index.entries.sort_unstable();
        index.entries.dedup_by_key(|(id, _)| *id);
        index.entries.shrink_to_fit();
        Ok(index)
    }

    /// Notes one entry, and gives the offset of the next or the reason there is none.
    fn scan_entry(
        &mut self,
        reader: &mut BufReader<impl Read + Seek>,
        offset: u64,
        length: u64,
    ) -> io::Result<Result<u64, &'static str>> {
        let payload_start = offset + ENTRY_HEADER_SIZE as u64;
        if payload_start > length {
            return Ok(Err(TRUNCATED));
        }
        let mut bytes = [0; ENTRY_HEADER_SIZE];
        reader.read_exact(&mut bytes)?;
        let Some(header) = Header::parse(&bytes) else {
            return Ok(Err("damaged entry header"));
        };
        let end = payload_start + u64::from(header.stored_size);
        if end > length {
            return Ok(Err(TRUNCATED));
        }
        match header.id {
            Some(_) if header.decoded_size == DATE_SIZE => self.has_dates = true,
            Some(id) => self.entries.push((id, offset)),
            None => {}
        }
        reader.seek_relative(header.stored_size.into())?;
        Ok(Ok(end))
    }

    pub fn offset(&self, id: EntryId) -> Option<u64> {
        let position = self.entries.binary_search_by_key(&id, |(id, _)| *id).ok()?;
        let (_, offset) = self.entries[position];
        Some(offset)
    }

    /// The ids, sorted by tag and then by hash.
    pub fn ids(&self) -> impl Iterator<Item = EntryId> {
        self.entries.iter().map(|(id, _)| *id)
    }
}

fn check_file_header(reader: &mut impl Read) -> Result<(), NoArchive> {
    let mut header = Vec::new();
    reader.take(FILE_HEADER_SIZE).read_to_end(&mut header)?;
    match header.strip_prefix(MAGIC) {
        Some([OLDEST_VERSION..=VERSION]) => Ok(()),
        Some(&[version]) => Err(NoArchive::Version(version)),
        _ if header.is_empty() => Err(NoArchive::Empty),
        _ if MAGIC.starts_with(&header) => Err(NoArchive::CutHeader),
        _ if header.starts_with(b"version https://") => Err(NoArchive::LfsPointer),
        _ => Err(NoArchive::Foreign),
    }
}

struct Header {
    /// `None` for a kind of entry that replay does not use.
    id: Option<EntryId>,
    stored_size: u32,
    encoding: u32,
    checksum: u32,
    decoded_size: u32,
}

impl Header {
    fn parse(bytes: &[u8; ENTRY_HEADER_SIZE]) -> Option<Self> {
        let number =
            |at: usize| u64::from_str_radix(str::from_utf8(&bytes[at..at + 16]).ok()?, 16).ok();
        let word = |at: usize| {
            u32::from_le_bytes([bytes[at], bytes[at + 1], bytes[at + 2], bytes[at + 3]])
        };
        let hash = Hash(number(24)?);
        Some(Self {
            id: Tag::from_number(number(8)?).map(|tag| EntryId { tag, hash }),
            stored_size: word(40),
            encoding: word(44),
            checksum: word(48),
            decoded_size: word(52),
        })
    }
}

/// Reads the entry at `offset`, which an [`Index`] gave, through a positional read.
pub fn read_entry(
    read_at: impl Fn(&mut [u8], u64) -> io::Result<()>,
    offset: u64,
) -> Result<Entry, Damage> {
    let unreadable = |error: io::Error| Damage::Unreadable(error.to_string());
    let mut bytes = [0; ENTRY_HEADER_SIZE];
    read_at(&mut bytes, offset).map_err(unreadable)?;
    let Some(Header {
        id: Some(id),
        stored_size,
        encoding,
        checksum,
        decoded_size,
    }) = Header::parse(&bytes)
    else {
        return Err(Damage::Unreadable("the file changed during the run".into()));
    };
    if stored_size > MAX_ENTRY_SIZE {
        return Err(Damage::TooLarge(stored_size.into()));
    }
    let mut stored = vec![0; stored_size as usize];
    read_at(&mut stored, offset + ENTRY_HEADER_SIZE as u64).map_err(unreadable)?;
    Ok(Entry {
        id,
        encoding,
        checksum,
        decoded_size,
        stored,
    })
}

/// Writes a whole archive.
pub fn write<'a>(
    sink: &mut dyn Write,
    entries: impl IntoIterator<Item = &'a Entry>,
) -> io::Result<()> {
    sink.write_all(MAGIC)?;
    sink.write_all(&[VERSION])?;
    for entry in entries {
        write!(sink, "{:024x}{}", entry.id.tag as u8, entry.id.hash)?;
        let stored_size = u32::try_from(entry.stored.len()).map_err(io::Error::other)?;
        for word in [
            stored_size,
            entry.encoding,
            entry.checksum,
            entry.decoded_size,
        ] {
            sink.write_all(&word.to_le_bytes())?;
        }
        sink.write_all(&entry.stored)?;
    }
    Ok(())
}
