//! The messages between the coordinator and a worker, each a length and then its bytes.

use std::collections::BTreeSet;
use std::env;
use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::breakpoints::Breakpoints;
use crate::backend::{DeviceInfo, DumpFolder, Extras, FalseHit};
use crate::corpus::{MAX_BUNDLE_SIZE, Unit};
use crate::driver::spirv_opt::Optimizer;
use crate::driver::{DeviceChoice, Environment, GlSetup};
use crate::files::FileStamp;
use crate::model::listing::Count;
use crate::model::{Failure, Listing, Outcome};

const MAX_MESSAGE_SIZE: usize = 2 * MAX_BUNDLE_SIZE;

/// The coordinator's first message. The path of the worker's ledger is sent with it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Setup {
    /// In bytes of resident memory.
    pub memory_limit: Option<u64>,
    pub optimizer: Option<Optimizer>,
    pub counts: Vec<Count>,
    /// Whether stdout goes to the worker's log, as stderr does.
    pub logs_stdout: bool,
    /// Whether the time limit is long enough for results to wait a moment.
    pub holds_results: bool,
    /// The side's temporary folder, which a worker removes if the coordinator is killed.
    pub scratch: PathBuf,
    /// The folder in which the driver is to find `.drirc`, if not in the user's home.
    pub home: Option<PathBuf>,
    pub device: DeviceChoice,
    pub gl: Option<GlSetup>,
    /// Where to note which lines run. A job's id is then the index of its pipeline.
    pub breakpoints: Option<Breakpoints>,
}

impl Setup {
    /// A copy of this setup in which an OpenGL driver is told to print its code.
    pub fn printing_code(&self) -> Self {
        let gl = self.gl.clone().map(|gl| GlSetup {
            prints_code: true,
            ..gl
        });
        Self {
            logs_stdout: true,
            gl,
            ..self.clone()
        }
    }

    /// # Safety
    /// No other thread has started yet.
    pub(super) unsafe fn set_variables(&self) {
        let mut variables: Vec<(&str, OsString)> = Vec::new();
        if let Some(gl) = &self.gl {
            for (name, value) in gl.variables(|name| env::var(name).ok()) {
                variables.push((name, value.into()));
            }
        }
        if let Some(folder) = DumpFolder::make(self.gl.as_ref(), &self.scratch) {
            variables.push((DumpFolder::VARIABLE, folder.into()));
        }
        if let Some(home) = &self.home {
            variables.push(("HOME", home.into()));
        }
        for (name, value) in variables {
            // SAFETY: the caller's promise.
            unsafe { env::set_var(name, value) };
        }
    }
}

/// The worker's answer to [`Setup`], once it has loaded the driver.
#[derive(Clone, Serialize, Deserialize)]
pub struct Greeting {
    pub device: DeviceInfo,
    /// The program and every library that it has loaded.
    pub libraries: Vec<FileStamp>,
    pub environment: Environment,
    /// In bytes, as `ulimit -v` or `ulimit -d` sets it.
    pub address_limit: Option<u64>,
    pub has_small_stack: bool,
    /// What the driver printed as it was loaded.
    pub output: String,
}

/// One pipeline to compile. After [`Setup`], each message to a worker is a list of these.
#[derive(Serialize, Deserialize)]
pub struct Job {
    /// The sender chooses this, and gets it back with the result.
    pub id: usize,
    /// Equal for jobs that can share a device.
    pub device: u64,
    pub unit: Unit,
    pub extras: Extras,
}

/// What became of a job, with the extras that it asked for.
#[derive(Serialize, Deserialize)]
pub struct Answer {
    pub outcome: Outcome,
    pub listings: Vec<Listing>,
    pub output: String,
    pub false_hit: Option<FalseHit>,
}

impl From<Failure> for Answer {
    fn from(failure: Failure) -> Self {
        Self {
            outcome: Err(failure),
            listings: Vec::new(),
            output: String::new(),
            false_hit: None,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    Started(Result<Greeting, String>),
    /// The worker starts to make a device. The time that this takes is not charged to a pipeline.
    MakingDevice,
    MadeDevice {
        /// Every library that is loaded now.
        libraries: BTreeSet<PathBuf>,
        /// What the driver printed, if the job asks for it.
        output: String,
    },
    Finished(Answer),
    /// In place of an answer: the raw wait status of the copy that had the job.
    CopyDied(i32),
    /// Follows the last job of a list.
    Idle {
        resident: u64,
    },
    /// The worker has passed the memory limit, and ends.
    OverMemory,
    /// The device could not be made or memory ran out. The worker ends, and a new one may succeed.
    GaveUp(Failure),
    /// No pipeline is at fault, and the run cannot go on. The worker ends.
    Fatal(String),
}

pub fn send(mut sink: impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut frame = postcard::to_extend(message, vec![0; 4]).map_err(io::Error::other)?;
    let length = u32::try_from(frame.len() - 4).map_err(io::Error::other)?;
    frame[..4].copy_from_slice(&length.to_le_bytes());
    sink.write_all(&frame)
}

pub fn receive<Message: DeserializeOwned>(mut source: impl Read) -> io::Result<Message> {
    let mut length = [0; 4];
    source.read_exact(&mut length)?;
    let length = u32::from_le_bytes(length) as usize;
    if length > MAX_MESSAGE_SIZE {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let mut frame = vec![0; length];
    source.read_exact(&mut frame)?;
    postcard::from_bytes(&frame).map_err(io::Error::other)
}
