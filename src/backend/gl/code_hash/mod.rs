//! Takes a hash of each shader's code, in the cheapest way that its driver allows.
//!
//! OpenGL has no call for the code, and having the driver print it costs from a sixth to twice the
//! compile time.

mod blob_cache;

mod upload;

use std::sync::Mutex;

use super::code;
use super::display::Display;
use super::messages::ReportedShader;
use crate::backend::{DumpFolder, cached_code};
use crate::model::catalogue::COMPACTED;
use crate::model::listing::aco;
use crate::model::{CodeForm, CodeHash, Executable};
use crate::process::locked;

/// Where a driver's code can be had.
#[derive(Clone, Copy, PartialEq)]
enum CodeSource {
    /// The debug messages in which radeonsi sends its disassembly.
    Messages,
    /// The files to which Intel's compilers dump each binary.
    Dumps,
    /// The buffer to which r600 has just copied the code.
    Upload,
    Cache(CacheLayout),
}

#[derive(Clone, Copy, PartialEq)]
enum CacheLayout {
    Freedreno,
    Nouveau,
    Panfrost,
    V3d,
    Whole,
}

/// What showed of a shader's code at the moment when its statistics came.
pub enum Sighting {
    None,
    /// The binaries that were dumped last.
    Binaries(Vec<Vec<u8>>),
    /// The start of the buffer that was written last.
    Upload(Vec<u8>),
    /// The key that the driver last looked for in its cache, and under which it will store the code.
    Lookup(Vec<u8>),
}

/// The driver's callbacks carry no state, and a worker has only one driver.
static SOURCE: Mutex<Option<CodeSource>> = Mutex::new(None);

/// Starts to watch the driver that has this name for Mesa's loader.
pub fn watch(loader: &str, display: &Display) {
    let source = match loader {
        "radeonsi" => CodeSource::Messages,
        "iris" | "crocus" => CodeSource::Dumps,
        "r600" => CodeSource::Upload,
        "msm" | "kgsl" => CodeSource::Cache(CacheLayout::Freedreno),
        "nouveau" => CodeSource::Cache(CacheLayout::Nouveau),
        "panfrost" | "panthor" => CodeSource::Cache(CacheLayout::Panfrost),
        "v3d" => CodeSource::Cache(CacheLayout::V3d),
        "asahi" | "etnaviv" | "lima" => CodeSource::Cache(CacheLayout::Whole),
        _ => return,
    };
    if matches!(source, CodeSource::Cache(_)) && !blob_cache::install(display) {
        return;
    }
    *locked(&SOURCE) = Some(source);
}

/// Forgets the code of earlier programs.
pub fn begin_program() {
    let source = *locked(&SOURCE);
    match source {
        Some(CodeSource::Dumps) => drop(DumpFolder::take()),
        Some(CodeSource::Upload) => upload::begin(),
        Some(CodeSource::Cache(_)) => blob_cache::forget(),
        Some(CodeSource::Messages) | None => {}
    }
}

pub fn end_program() {
    upload::end();
}

/// To be called from the driver's debug callback, for a message with statistics.
pub fn sight() -> Sighting {
    let source = *locked(&SOURCE);
    match source {
        Some(CodeSource::Dumps) => Sighting::Binaries(DumpFolder::latest()),
        Some(CodeSource::Upload) => Sighting::Upload(upload::take()),
        Some(CodeSource::Cache(_)) => {
            blob_cache::last_lookup().map_or(Sighting::None, Sighting::Lookup)
        }
        Some(CodeSource::Messages) | None => Sighting::None,
    }
}

pub fn hash(shader: &ReportedShader) -> Option<CodeHash> {
    let source = (*locked(&SOURCE))?;
    match (source, &shader.sighting) {
        (CodeSource::Messages, _) => {
            code::disassembly(&shader.earlier_messages).map(hash_of_disassembly)
        }
        (_, Sighting::Binaries(binaries)) => hash_of_dump(binaries, &shader.executable),
        (_, Sighting::Upload(buffer)) => {
            let code = buffer.get(..shader.executable.count(&["dw"])? * 4)?;
            Some(CodeHash::of(CodeForm::Binary, [code]))
        }
        (CodeSource::Cache(layout), Sighting::Lookup(key)) => {
            layout.hash(&blob_cache::entry(key)?, &shader.executable)
        }
        _ => None,
    }
}

impl CacheLayout {
    fn hash(self, entry: &[u8], shader: &Executable) -> Option<CodeHash> {
        match self {
            Self::Freedreno => {
                let is_binning = shader.name == "BVERT";
                cached_code::ir3(entry)
                    .get(usize::from(is_binning))
                    .copied()
            }
            Self::Nouveau => {
                cached_code::nouveau(entry, shader.count(&["bytes"])?, shader.count(&["inst"])?)
            }
            Self::Panfrost => cached_code::panfrost(entry),
            Self::V3d => cached_code::v3d(entry, shader.count(&["inst", "instrs"])?),
            Self::Whole => Some(cached_code::whole(entry)),
        }
    }
}

/// An Intel shader has a binary for each SIMD width, and its statistics give the size of its own.
fn hash_of_dump(binaries: &[Vec<u8>], shader: &Executable) -> Option<CodeHash> {
    let size = shader.count(&[COMPACTED])?;
    let mut fitting: Vec<_> = binaries.iter().filter(|code| code.len() == size).collect();
    fitting.sort();
    (!fitting.is_empty()).then(|| CodeHash::of(CodeForm::Binary, fitting))
}

/// The encodings stand for the code, since the words beside them are those of LLVM's version.
fn hash_of_disassembly(text: String) -> CodeHash {
    if let Some(instructions) = aco::plain_instructions(&text) {
        return CodeHash::of(CodeForm::Instructions, instructions);
    }
    let encodings = text.lines().map(|line| match line.rsplit_once(';') {
        Some((_, encoding)) => encoding,
        None => line,
    });
    CodeHash::of(CodeForm::Listing, encodings)
}
