//! GLSL to SPIR-V, through the glslang program.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};

use anyhow::{Context, Result, anyhow, ensure};
use rustix::process::{Pid, Resource, Rlimit, prlimit};
use serde::{Deserialize, Serialize};

use super::read_file;
use super::sources::{Sources, copy_name, defined_name};
use super::stage::Stage;
use crate::cache::{Cache, Topic};
use crate::digest::Digest;
use crate::files::FileStamp;
use crate::process::{Scratch, no_room};

const PROGRAMS: [&str; 2] = ["glslangValidator", "glslang"];
/// SPIR-V 1.4 is the oldest with mesh and ray-tracing stages. From 1.5 on, `gl_Layer` needs a
/// Vulkan 1.2 feature that Fossilize does not turn on.
const TARGET: [&str; 4] = ["--target-env", "vulkan1.2", "--target-env", "spirv1.4"];
const OUTPUT: &str = "output.spv";
/// A few lines of macros can expand without end.
const MAX_CPU_SECONDS: u64 = 60;
const MAX_MEMORY_GIB: u64 = 1;
const MAX_MESSAGE_LINES: usize = 10;
/// SPIR-V 1.5 lifts this rule for subgroup operations, which glslang does not say.
const DYNAMIC_BROADCAST: &str = "'id' : argument must be compile-time constant";
const REDEFINED: &str = "Macro redefined";
const UNKNOWN_EXTENSION: &str = "extension not supported";

/// Options that get a source past a complaint. They are added only after it, so that a source
/// which needs none compiles to what its own build gets.
struct Remedy {
    complaints: &'static [&'static str],
    options: &'static [&'static str],
}

impl Remedy {
    fn helps_with(&self, message: &str) -> bool {
        self.complaints
            .iter()
            .any(|complaint| message.contains(complaint))
    }
}

/// The index of the remedy for GLSL that is written for OpenGL.
const OPENGL_REMEDY: usize = 0;
const REMEDIES: [Remedy; 4] = [
    Remedy {
        complaints: &[
            "non-opaque uniforms outside a block",
            "SPIR-V requires location",
            "layout(binding=X)",
            "'gl_VertexID'",
            "'gl_InstanceID'",
            "when using GLSL for Vulkan",
        ],
        options: &["-R", "--auto-map-locations", "--auto-map-bindings"],
    },
    Remedy {
        complaints: &["require version 310"],
        options: &["--glsl-version", "310es"],
    },
    Remedy {
        complaints: &["require version 140"],
        options: &["--glsl-version", "140"],
    },
    Remedy {
        complaints: &[
            "SPIR-V 1.5",
            "SPIR-V 1.6",
            "targeted SPIR-V version",
            DYNAMIC_BROADCAST,
        ],
        options: &["--target-env", "vulkan1.3", "--target-env", "spirv1.6"],
    },
];

#[derive(Serialize, Deserialize)]
pub struct CompiledSource {
    #[serde(with = "serde_bytes")]
    pub module: Vec<u8>,
    /// Whether glslang chose its locations and bindings.
    pub is_for_opengl: bool,
}

pub fn compile(
    sources: &Sources,
    stage: Stage,
    defines: &BTreeMap<String, String>,
    has_lines: bool,
    cache: &Cache,
) -> Result<CompiledSource> {
    let mut options = vec!["-S".to_owned(), stage.extension().to_owned()];
    options.extend(
        defines
            .iter()
            .map(|(name, value)| format!("-D{name}={value}")),
    );
    options.extend(has_lines.then(|| "-g".to_owned()));
    let copies = sources.copies.iter().flat_map(|(name, text)| [name, text]);
    let name = format!("glsl {} {}", Digest::of(&options), Digest::of(copies));
    let topic = Topic::new(&name, vec![FileStamp::of(program()?)?]);
    let verdict = cache.remembered(topic, || {
        match compile_copies(&sources.copies, options.clone())? {
            Err(message) if message.contains(REDEFINED) => {
                compile_copies(&without_own_values(sources, defines), options)
            }
            verdict => Ok(verdict),
        }
    })?;
    verdict.map_err(|message| {
        let advice = if message.contains("#include") {
            "name the folder that has it with -I"
        } else if message.contains(UNKNOWN_EXTENSION) {
            "a newer glslang may have the extension; macros that its build defines are given with -D"
        } else {
            "if its build defines macros, give them with -D or in a [[shaders]] table"
        };
        anyhow!("{}\n({advice})", sources.with_own_names(&message))
    })
}

/// The copies without their own definitions of `defines`, so that the user's values hold.
fn without_own_values(
    sources: &Sources,
    defines: &BTreeMap<String, String>,
) -> BTreeMap<String, String> {
    let mut copies = sources.copies.clone();
    for text in copies.values_mut() {
        let mut kept = String::new();
        let mut goes_on = false;
        for line in text.lines() {
            let is_dropped =
                goes_on || defined_name(line).is_some_and(|name| defines.contains_key(name));
            goes_on = is_dropped && line.ends_with('\\');
            if !is_dropped {
                kept += line;
            }
            kept.push('\n');
        }
        *text = kept;
    }
    copies
}

/// The inner error is glslang's verdict on the source, and is cached. The outer one may be a
/// passing trouble, such as a full disk, and is not.
fn compile_copies(
    copies: &BTreeMap<String, String>,
    mut options: Vec<String>,
) -> Result<Result<CompiledSource, String>> {
    let scratch = Scratch::new()?;
    for (name, text) in copies {
        fs::write(scratch.path().join(name), text).with_context(|| no_room(scratch.path()))?;
    }
    let mut is_used = [false; REMEDIES.len()];
    loop {
        let output = run(&options, scratch.path())?;
        scratch.ensure_room()?;
        ensure!(
            output.status.code().is_some(),
            "glslang crashed, or passed {MAX_CPU_SECONDS} s or {MAX_MEMORY_GIB} GiB ({}); \
             look for macros or includes that multiply",
            output.status
        );
        if output.status.success() {
            return Ok(Ok(CompiledSource {
                module: read_file(&scratch.path().join(OUTPUT))?,
                is_for_opengl: is_used[OPENGL_REMEDY],
            }));
        }
        let message = message(&output);
        ensure!(message.contains("ERROR"), message);
        let helps = |&remedy: &usize| !is_used[remedy] && REMEDIES[remedy].helps_with(&message);
        let Some(remedy) = (0..REMEDIES.len()).find(helps) else {
            return Ok(Err(message));
        };
        is_used[remedy] = true;
        options.extend(
            REMEDIES[remedy]
                .options
                .iter()
                .map(|&option| option.to_owned()),
        );
    }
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

/// Such as `12.0.0`.
pub fn version(cache: &Cache) -> Result<String> {
    let program = program()?;
    let topic = Topic::new("glslang version", vec![FileStamp::of(program.clone())?]);
    cache.remembered(topic, || {
        let output = Command::new(&program)
            .arg("--version")
            .stdin(Stdio::null())
            .output()?;
        // The first line is like `Glslang Version: 11:12.0.0`, where 11 is the generator's number.
        let printed = String::from_utf8_lossy(&output.stdout);
        let line = printed
            .lines()
            .find(|line| line.starts_with("Glslang Version:"));
        let (_, version) = line
            .and_then(|line| line.rsplit_once(':'))
            .context("glslang names no version")?;
        Ok(version.trim().to_owned())
    })
}

fn run(options: &[String], folder: &Path) -> Result<Output> {
    let program = program()?;
    let child = Command::new(&program)
        .current_dir(folder)
        .args(TARGET)
        .args(options)
        .args(["--quiet", "-o", OUTPUT])
        .arg(copy_name(0))
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .with_context(|| format!("cannot start {} (reinstall it)", program.display()))?;
    limit(&child, Resource::Cpu, MAX_CPU_SECONDS);
    limit(&child, Resource::As, MAX_MEMORY_GIB << 30);
    Ok(child.wait_with_output()?)
}

pub(super) fn limit(child: &Child, resource: Resource, most: u64) {
    let limit = Rlimit {
        current: Some(most),
        maximum: Some(most),
    };
    // This fails only if the child has ended or has a lower limit already.
    let _ = prlimit(Some(Pid::from_child(child)), resource, limit);
}

fn message(output: &Output) -> String {
    let printed = [output.stdout.as_slice(), &output.stderr].concat();
    let printed = String::from_utf8_lossy(&printed);
    let lines = printed
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty());
    let mut errors: Vec<_> = lines
        .clone()
        .filter(|line| !is_closing(line) && *line != copy_name(0))
        .filter(|line| !line.starts_with("WARNING") || line.contains(UNKNOWN_EXTENSION))
        .take(MAX_MESSAGE_LINES)
        .collect();
    // A missing entry point follows from any other error, so it is shown only when it is alone.
    if errors.is_empty() {
        errors.extend(lines.filter(|line| line.contains("Missing entry point")));
    }
    if errors.is_empty() {
        format!("glslang failed without a message ({})", output.status)
    } else {
        errors.join("\n")
    }
}

/// With such a line, glslang only repeats that compiling failed.
fn is_closing(line: &str) -> bool {
    let closing_words = [
        "compilation terminated",
        "No code generated",
        "SPIR-V is not generated",
        "Missing entry point",
    ];
    closing_words.iter().any(|words| line.contains(words))
}
