//! A worker's way back to the coordinator, which it shares with its watchdog.

use std::io::{self, BufWriter, Write};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex};

use super::protocol::{self, Reply};
use crate::process::locked;

#[derive(Clone)]
pub struct Replies(Arc<Mutex<BufWriter<UnixStream>>>);

impl Replies {
    pub fn new(socket: UnixStream) -> Self {
        Self(Arc::new(Mutex::new(BufWriter::with_capacity(
            1 << 16,
            socket,
        ))))
    }

    /// Leaves `reply` for the next flush: waking the coordinator costs as much as a small compile.
    pub fn hold(&self, reply: &Reply) -> io::Result<()> {
        protocol::send(&mut *locked(&self.0), reply)
    }

    pub fn flush(&self) -> io::Result<()> {
        locked(&self.0).flush()
    }

    pub fn send(&self, reply: &Reply) -> io::Result<()> {
        self.hold(reply)?;
        self.flush()
    }
}
