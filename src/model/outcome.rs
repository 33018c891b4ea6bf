//! What became of one pipeline: its statistics, or the reason it has none.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use serde::ser::SerializeStruct;
use serde::{Deserialize, Serialize, Serializer};

use super::InputKind;
use crate::digest::Digest;

/// The name that an archive gives an object. It proves nothing about the content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Hash(pub u64);

/// A program's hash has these bits from the letter case of its name, and the others from the rest.
const CASE_BITS: u64 = 0xff;

impl Hash {
    /// An OpenGL program is known by the name of its file, without the suffix.
    pub fn of_name(name: &str) -> Self {
        let Self(caseless) = *Self::of_any_case(name).start();
        let case = Digest::of([name]).short() & CASE_BITS;
        Self(caseless | case)
    }

    /// The hashes that a program of this name can have, whatever its letter case.
    pub fn of_any_case(name: &str) -> RangeInclusive<Self> {
        let first = Digest::of([name.to_lowercase()]).short() & !CASE_BITS;
        Self(first)..=Self(first | CASE_BITS)
    }
}

impl fmt::Display for Hash {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:016x}", self.0)
    }
}

impl FromStr for Hash {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        u64::from_str_radix(text, 16).map(Self)
    }
}

/// In the order of Fossilize's rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PipelineKind {
    Graphics,
    Compute,
    RayTracing,
    /// An OpenGL program.
    Program,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PipelineId {
    pub kind: PipelineKind,
    pub hash: Hash,
}

pub type Outcome = Result<Compiled, Failure>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Compiled {
    /// In the driver's order. Some libraries have none.
    pub executables: Vec<Executable>,
    pub timing: Timing,
}

/// Nanoseconds spent in the call that created a pipeline.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    pub wall: u64,
    pub cpu: u64,
    /// The driver's own creation feedback, or 0.
    pub feedback: u64,
}

/// One shader.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Executable {
    /// The driver's name for it, such as `Vertex Shader`.
    pub name: String,
    pub subgroup_size: u32,
    /// The driver's creation feedback for its stages in nanoseconds, or 0.
    pub stage_feedback: u64,
    pub statistics: Vec<ReportedStatistic>,
    /// The line in which an OpenGL driver gave the statistics. Empty for Vulkan.
    pub line: String,
}

impl Executable {
    /// The value of the first of `names` that it has as a whole number.
    pub fn count(&self, names: &[&str]) -> Option<usize> {
        let mut statistics = self.statistics.iter();
        let found = statistics.find(|statistic| names.contains(&statistic.name.as_str()))?;
        match found.value {
            Value::Unsigned(number) => usize::try_from(number).ok(),
            _ => None,
        }
    }
}

/// One figure of one shader, under the driver's name for it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReportedStatistic {
    pub name: String,
    pub value: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Value {
    Bool(bool),
    Signed(i64),
    Unsigned(u64),
    Float(f64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FailureKind {
    /// The device cannot run it, so the driver never saw it.
    Unsupported,
    /// The driver, or `spirv-opt`, returned an error.
    Rejected,
    Crashed,
    TimedOut,
    OutOfMemory,
    /// The input is unreadable, or lacks something that the pipeline refers to.
    Damaged,
    /// It was never compiled, by no fault of its own: there was no device, or its side had stopped.
    NotTried,
}

impl FailureKind {
    /// Whether the driver was given the pipeline and failed on it.
    pub fn is_drivers_fault(self) -> bool {
        !matches!(self, Self::Unsupported | Self::Damaged | Self::NotTried)
    }
}

impl fmt::Display for FailureKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Unsupported => "unsupported",
            Self::Rejected => "rejected",
            Self::Crashed => "crashed",
            Self::TimedOut => "timed out",
            Self::OutOfMemory => "out of memory",
            Self::Damaged => "damaged",
            Self::NotTried => "not tried",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Failure {
    pub kind: FailureKind,
    /// One line. Like failures have the same words, so that they can be counted by reason.
    pub reason: String,
    /// The name of the signal that ended the worker, such as `SIGSEGV`.
    pub signal: Option<String>,
    /// The end of what the driver printed while it compiled this pipeline.
    pub last_words: Option<String>,
    /// A shell command that repeats the failure.
    pub repeat: Option<String>,
    /// A shell command that compiles the pipeline under a debugger.
    #[serde(default)]
    pub debug: Option<String>,
    /// Where the driver crashed, from the top of the stack down.
    #[serde(default)]
    pub frames: Vec<String>,
    /// The pipeline's bytes of SPIR-V, or 0. Of like failures, the smallest is the example.
    #[serde(skip)]
    pub size: u64,
}

/// Text formats leave out an empty `debug` and `frames`, so that a stored run without them is
/// written back byte for byte. A binary format cannot skip a field, since it stores no names.
impl Serialize for Failure {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let is_binary = !serializer.is_human_readable();
        let mut fields = serializer.serialize_struct("Failure", 7)?;
        fields.serialize_field("kind", &self.kind)?;
        fields.serialize_field("reason", &self.reason)?;
        fields.serialize_field("signal", &self.signal)?;
        fields.serialize_field("last_words", &self.last_words)?;
        fields.serialize_field("repeat", &self.repeat)?;
        if is_binary || self.debug.is_some() {
            fields.serialize_field("debug", &self.debug)?;
        }
        if is_binary || !self.frames.is_empty() {
            fields.serialize_field("frames", &self.frames)?;
        }
        fields.end()
    }
}

impl Failure {
    pub fn new(kind: FailureKind, reason: impl Into<String>) -> Self {
        Self {
            kind,
            reason: reason.into(),
            signal: None,
            last_words: None,
            repeat: None,
            debug: None,
            frames: Vec::new(),
            size: 0,
        }
    }

    /// The lines that follow the driver's last words: where it crashed, and how to see it again.
    pub fn leads(&self) -> impl Iterator<Item = String> {
        let mut lines: Vec<String> = self
            .frames
            .iter()
            .map(|frame| format!("at {frame}"))
            .collect();
        if let Some(command) = &self.repeat {
            lines.push(format!("repeat: {command}"));
        }
        if let Some(command) = &self.debug {
            lines.push(format!("debug: {command}"));
        }
        lines.into_iter()
    }

    /// The kind and the reason, with the signal unless the reason names it.
    pub fn summary(&self) -> String {
        let Self { kind, reason, .. } = self;
        match &self.signal {
            Some(signal) if !reason.contains(signal) => format!("{kind}: {reason} ({signal})"),
            _ => format!("{kind}: {reason}"),
        }
    }
}

impl PipelineKind {
    pub fn input_kind(self) -> InputKind {
        match self {
            Self::Graphics | Self::Compute | Self::RayTracing => InputKind::Pipelines,
            Self::Program => InputKind::Programs,
        }
    }
}
