//! GLSL to SPIR-V, through the glslang program.

use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Resource, Rlimit, prlimit};

use super::read_file;
use super::sources::{Sources, copy_name};
use super::stage::Stage;
use crate::cache::{Cache, FileStamp, Topic};
use crate::digest::Digest;
use crate::process::Scratch;

const PROGRAMS: [&str; 2] = ["glslangValidator", "glslang"];
/// SPIR-V 1.4 is the oldest with mesh and ray-tracing stages. From 1.5 on, `gl_Layer` needs a
/// Vulkan 1.2 feature that Fossilize does not turn on.
const TARGET: [&str; 4] = ["--target-env", "vulkan1.2", "--target-env", "spirv1.4"];
const OUTPUT: &str = "output.spv";
/// A few lines of macros can expand without end.
const MAX_CPU_SECONDS: u64 = 60;
const MAX_MEMORY_GIB: u64 = 1;
const MAX_MESSAGE_LINES: usize = 10;

/// The module, and the digest of the text that it is compiled from.
pub fn compile(path: &Path, stage: Stage, cache: &Cache) -> Result<(Vec<u8>, Digest)> {
    let scratch = Scratch::new()?;
    let sources = Sources::copy(path, scratch.path())?;
    // The copies are all that glslang reads.
    let name = format!(
        "{} {}",
        stage.extension(),
        Digest::of_folder(scratch.path())?
    );
    let topic = Topic::new(&name, vec![FileStamp::of(program()?)?]);
    let module = cache.remembered(topic, || compile_copies(&sources, stage, scratch.path()))?;
    Ok((module, sources.digest))
}

fn compile_copies(sources: &Sources, stage: Stage, folder: &Path) -> Result<Vec<u8>> {
    let output = run(stage, folder)?;
    ensure!(
        output.status.code().is_some(),
        "glslang crashed, or passed {MAX_CPU_SECONDS} s or {MAX_MEMORY_GIB} GiB ({}); \
         look for macros or includes that multiply",
        output.status
    );
    ensure!(
        output.status.success(),
        "{}",
        sources.with_own_names(&message(&output))
    );
    read_file(&folder.join(OUTPUT))
}

/// The first of glslang's two names that is on `PATH`.
pub fn program() -> Result<PathBuf> {
    let found = PROGRAMS.into_iter().find_map(crate::files::on_path);
    let found = found.context(
        "GLSL needs glslang, but neither glslangValidator nor glslang is on PATH; \
         install it (glslang-tools on Debian and Ubuntu, glslang elsewhere), or give .spv files",
    )?;
    Ok(std::path::absolute(found)?)
}

fn run(stage: Stage, folder: &Path) -> Result<Output> {
    let program = program()?;
    let child = Command::new(&program)
        .current_dir(folder)
        .args(TARGET)
        .args(["--quiet", "-S", stage.extension(), "-o", OUTPUT])
        .arg(copy_name(0))
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .with_context(|| format!("cannot start {} (reinstall it)", program.display()))?;
    for (resource, limit) in [
        (Resource::Cpu, MAX_CPU_SECONDS),
        (Resource::As, MAX_MEMORY_GIB << 30),
    ] {
        let limit = Rlimit {
            current: Some(limit),
            maximum: Some(limit),
        };
        // This fails only if the child has ended or has a lower limit already.
        let _ = prlimit(Some(Pid::from_child(&child)), resource, limit);
    }
    Ok(child.wait_with_output()?)
}

fn message(output: &Output) -> String {
    let printed = [output.stdout.as_slice(), &output.stderr].concat();
    let printed = String::from_utf8_lossy(&printed);
    let lines = printed
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty());
    let errors: Vec<_> = lines
        .take_while(|line| !is_closing(line))
        .take(MAX_MESSAGE_LINES)
        .collect();
    match errors.is_empty() {
        true => format!("glslang failed without a message ({})", output.status),
        false => errors.join("\n"),
    }
}

/// From such a line on, glslang only repeats that compiling failed.
fn is_closing(line: &str) -> bool {
    let closing_words = [
        "compilation terminated",
        "No code generated",
        "SPIR-V is not generated",
    ];
    closing_words.iter().any(|words| line.contains(words))
}
