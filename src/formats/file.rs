//! Saves and loads runs, in either format, gzipped or not.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::Compression;
use flate2::bufread::MultiGzDecoder;
use flate2::write::GzEncoder;

use super::{csv, log, native};
use crate::files;
use crate::model::InputKind;
use crate::model::{Notice, Provenance, Run};

const GZIP_MAGIC: &[u8] = b"\x1f\x8b";

/// How much may come before the first line that tells a log from a CSV.
const OPENING: u64 = 1 << 20;

type Writer = fn(&Run, &mut dyn Write) -> Result<()>;

/// Fails unless the name of `path` says which format to write, and that may suit the run.
pub fn check_output_name(path: &Path, kind: Option<InputKind>) -> Result<()> {
    let name = path.to_string_lossy().to_lowercase();
    let is_log = [".txt", ".log"]
        .iter()
        .any(|suffix| name.trim_end_matches(".gz").ends_with(suffix));
    ensure!(
        kind != Some(InputKind::Pipelines) || !is_log,
        "{} would be a log of shader-db's, which only OpenGL runs have; end its name in .jsonl or .csv",
        path.display()
    );
    format_of(path).map(drop)
}

/// Whether `path` has the suffix of one of the formats.
pub fn is_run_name(path: &Path) -> bool {
    format_of(path).is_ok()
}

/// A warning if a file of this name would drop something about `run` that the gate needs.
pub fn warning_on_saving(run: &Run, path: &Path) -> Option<Notice> {
    let name = path.to_string_lossy().to_lowercase();
    if name.trim_end_matches(".gz").ends_with(".jsonl") {
        return None;
    }
    let mut dropped = Vec::new();
    let cuts = run.selection().cuts();
    if !cuts.is_empty() {
        dropped.push(format!("is only part of the corpus ({})", cuts.join(", ")));
    }
    if run.shaders().iter().any(|shader| shader.unstable) {
        dropped.push("has unstable shaders".to_owned());
    }
    if run.flaky().next().is_some() {
        dropped.push("has flaky pipelines".to_owned());
    }
    if run
        .provenance
        .as_ref()
        .is_some_and(|made| !made.validation.is_all())
    {
        dropped.push("was not wholly validated".to_owned());
    }
    (!dropped.is_empty()).then(|| {
        Notice::warning(format_args!(
            "the run {}, which a CSV or a log cannot say, so {} will be judged as whole and steady",
            dropped.join(" and "),
            path.display()
        ))
        .with_advice("a name that ends in .jsonl keeps that")
    })
}

/// The writer for a file of this name, and whether to compress what it writes.
fn format_of(path: &Path) -> Result<(Writer, bool)> {
    let name = path.to_string_lossy().to_lowercase();
    let plain = name.strip_suffix(".gz").unwrap_or(&name);
    let writer: Writer = match plain.rsplit_once('.') {
        Some((_, "jsonl")) => native::write,
        Some((_, "csv")) => csv::write,
        Some((_, "txt" | "log")) => log::write,
        _ => bail!(
            "cannot tell the format of {}: end its name in .jsonl (shaderstat's own format), \
             .csv (Fossilize's) or, for OpenGL, .txt (shader-db's), with .gz after that to compress it",
            path.display()
        ),
    };
    Ok((writer, plain != name))
}

/// Reads a run in the format that its content shows, so that a pipe works as well as a file.
pub fn read(source: impl Read) -> Result<Run> {
    let mut source = BufReader::new(source);
    if source.fill_buf()?.starts_with(GZIP_MAGIC) {
        return read_text(MultiGzDecoder::new(source)).map_err(|error| {
            if error.is::<std::io::Error>() {
                error.context("its gzip data is truncated or damaged (copy or make it again)")
            } else {
                error
            }
        });
    }
    read_text(source)
}

/// As UTF-8, whichever byte order mark it has.
pub fn decoded(source: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(source)
}

fn read_text(source: impl Read) -> Result<Run> {
    let mut text = decoded(source);
    let mut opening = Vec::new();
    text.by_ref().take(OPENING).read_to_end(&mut opening)?;
    ensure!(
        !opening.is_empty(),
        "it is empty; make it again with `shaderstat run`"
    );
    ensure!(
        !opening.starts_with(b"version https://git-lfs"),
        "it is a Git LFS pointer; fetch the run with `git lfs pull`"
    );
    ensure!(
        !opening.starts_with(b"\x81FOSSILIZEDB"),
        "it is a capture, not a run; compile it with `shaderstat run` or `shaderstat compare`"
    );
    let whole = opening.as_slice().chain(text);
    if native::is_opening(&opening[..opening.len().min(1024)]) {
        native::read(whole)
    } else if !opening.starts_with(b"Database,") && log::is_opening(&opening) {
        log::read(whole)
    } else {
        csv::read(whole)
    }
}

impl Run {
    pub fn load(path: &Path) -> Result<Run> {
        let load = || {
            ensure!(!path.is_dir(), "it is a folder; name a run's file");
            read(File::open(path)?)
        };
        load().with_context(|| format!("cannot read {}", path.display()))
    }

    /// That of the run in `path`, if it has one that can be read. A plain file is read no further.
    pub fn provenance_in(path: &Path) -> Option<Provenance> {
        let mut line = Vec::new();
        let file = File::open(Some(path).filter(|path| path.is_file())?).ok()?;
        BufReader::new(decoded(file))
            .read_until(b'\n', &mut line)
            .ok()?;
        if line.starts_with(GZIP_MAGIC) {
            Self::load(path).ok()?.provenance
        } else {
            serde_json::from_slice::<native::RunHeader>(&line)
                .ok()?
                .provenance
        }
    }

    /// Replaces `path`, in the format that its name asks for.
    pub fn save(&self, path: &Path) -> Result<()> {
        let (write, compress) = format_of(path)?;
        files::write_atomically(path, |file| {
            if !compress {
                return write(self, file);
            }
            let mut encoder = BufWriter::new(GzEncoder::new(file, Compression::default()));
            write(self, &mut encoder)?;
            encoder
                .into_inner()
                .map_err(|error| error.into_error())?
                .finish()?;
            Ok(())
        })
    }
}
