//! Compiling in a copy of the worker, which has its device and may crash in its place.

use std::io::{self, PipeReader};
use std::sync::atomic::{AtomicI32, Ordering};

use rustix::process::{Pid, WaitOptions, waitpid};

use super::protocol::{self, Reply};

static AT_WORK: AtomicI32 = AtomicI32::new(0);

/// The copy's process id, while there is one.
pub(super) fn at_work() -> Option<i32> {
    Some(AT_WORK.load(Ordering::Relaxed)).filter(|&id| id > 0)
}

pub(super) fn run(work: impl FnOnce() -> Reply) -> io::Result<Reply> {
    let (reader, writer): (PipeReader, _) = io::pipe()?;
    // SAFETY: the copy has only this thread. It takes none of the watchdog's locks, glibc's allocator
    // looks after its own, and a driver's idle threads hold none. It ends without destructors.
    let id = unsafe {
        match libc::fork() {
            0 => libc::_exit(i32::from(protocol::send(&writer, &work()).is_err())),
            id => id,
        }
    };
    if id < 0 {
        return Err(io::Error::last_os_error());
    }
    drop(writer);
    AT_WORK.store(id, Ordering::Relaxed);
    let reply = protocol::receive(reader);
    let ended = waitpid(Pid::from_raw(id), WaitOptions::empty())?;
    AT_WORK.store(0, Ordering::Relaxed);
    Ok(reply.unwrap_or(Reply::CopyDied(
        ended.map_or(0, |(_, status)| status.as_raw()),
    )))
}
