//! The file behind a worker's stderr. It holds what the driver has printed for the current pipeline.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicU64, Ordering};

/// A driver that prints without end must not fill the disk.
pub const MAX_SIZE: u64 = 256 << 20;
/// The first line of a log that has reached [`MAX_SIZE`] and was emptied. The note is in the file
/// because other processes read the log too, even after the worker has died.
pub const CUT: &str = "[the driver printed over 256 MiB, and the start is lost]\n";

/// The log's size when the last compile started.
static MARK: AtomicU64 = AtomicU64::new(0);

unsafe extern "C" {
    static stdout: *mut libc::FILE;
}

/// Makes stdout line-buffered, so that its lines stay in order with stderr's and survive a crash.
pub fn buffer_by_line() {
    // SAFETY: libc has set up the stream, and nothing has written to it.
    unsafe { libc::setvbuf(stdout, std::ptr::null_mut(), libc::_IOLBF, 1 << 16) };
}

pub fn size() -> u64 {
    rustix::fs::fstat(io::stderr()).map_or(0, |metadata| metadata.st_size as u64)
}

pub fn empty() {
    if size() > 0 {
        let _ = rustix::fs::ftruncate(io::stderr(), 0);
    }
    MARK.store(0, Ordering::Relaxed);
}

pub fn cut() {
    empty();
    let _ = rustix::io::write(io::stderr(), CUT.as_bytes());
}

/// Notes that a compile starts. A job's last compile is the pipeline's own. Earlier ones are of
/// those of its libraries that the worker had not kept.
pub fn mark() {
    MARK.store(size(), Ordering::Relaxed);
}

pub fn text_since_mark() -> String {
    text_from(MARK.load(Ordering::Relaxed))
}

/// The log of this process.
pub fn own() -> Option<File> {
    Some(io::stderr().as_fd().try_clone_to_owned().ok()?.into())
}

pub fn text_from(start: u64) -> String {
    // SAFETY: with null, it flushes every stream.
    unsafe { libc::fflush(std::ptr::null_mut()) };
    own().map(|log| text(&log, start)).unwrap_or_default()
}

pub fn text_between(start: u64, end: u64) -> String {
    own().map(|log| read(&log, start, end)).unwrap_or_default()
}

pub fn text(log: &File, start: u64) -> String {
    read(
        log,
        start,
        log.metadata().map_or(0, |metadata| metadata.len()),
    )
}

fn read(log: &File, start: u64, end: u64) -> String {
    let mut bytes = vec![0; end.saturating_sub(start) as usize];
    let length = log.read_at(&mut bytes, start).unwrap_or(0);
    String::from_utf8_lossy(&bytes[..length]).into_owned()
}
