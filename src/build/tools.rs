//! The programs that the default build runs, and the files that lead Meson to them.

use std::cmp::Reverse;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, iter};

use anyhow::{Context, Result};

use super::git::text_of;
use crate::driver::paths_in;
use crate::files;

/// Where `scripts/install.sh mesa` unpacks tools that are newer than the system's.
const UNPACKED: &str = "/usr/local/lib/shaderstat";
pub(super) const NATIVE_FILE: &str = "native.ini";
/// Mesa asks for each of these versions by name, and a version manager's shim for one that is not
/// selected ends Meson.
const PYTHON_MINORS: std::ops::RangeInclusive<u32> = 6..=30;
/// Every build needs mako, newer releases need the next two, and etnaviv needs the last.
const PYTHON_MODULES: [&str; 3] = ["mako, yaml, packaging, pycparser", "mako, yaml", "mako"];
/// The only sources of Mesa that are written in C23.
pub(super) const C23_SOURCES: &str = "src/intel/compiler/jay";
const C23_SAMPLE: &str = "enum small : unsigned char { ZERO };";

/// What to name for Meson besides Python.
pub(super) struct Overrides<'a> {
    pub llvm_config: Option<&'a Path>,
    pub c23_compiler: Option<PathBuf>,
}

/// Fills `folder` with Meson's native file, and with the commands that go first on `PATH`.
pub(super) fn write_folder(folder: &Path, overrides: &Overrides) -> Result<()> {
    fs::create_dir_all(folder.join("bin"))?;
    let python = python()?;
    // Some of Mesa's scripts start through `env`, and so past the interpreter that Meson is given.
    let quoted = files::shell_line([&python]);
    write_script(
        &folder.join("bin/python3"),
        &format!("exec {quoted} \"$@\""),
    )?;

    let versioned = PYTHON_MINORS.map(|minor| format!("python3.{minor}"));
    let names = versioned.chain(["python3".to_owned(), "python".to_owned()]);
    let mut binaries: Vec<_> = names.map(|name| (name, PathBuf::from(&python))).collect();
    if let Some(config) = overrides.llvm_config {
        binaries.push(("llvm-config".to_owned(), config.to_owned()));
    }
    if let Some(compiler) = &overrides.c23_compiler {
        let switch = folder.join("cc");
        write_script(&switch, &compiler_switch(compiler))?;
        binaries.push(("c".to_owned(), switch));
    }
    files::write_atomically(&folder.join(NATIVE_FILE), |out| {
        writeln!(out, "[binaries]")?;
        for (name, path) in &binaries {
            let path = path.to_string_lossy();
            let escaped = path.replace('\\', "\\\\").replace('\'', "\\'");
            writeln!(out, "{name} = '{escaped}'")?;
        }
        Ok(())
    })
}

fn write_script(path: &Path, body: &str) -> Result<()> {
    files::write_atomically(path, |out| Ok(writeln!(out, "#!/bin/sh\n{body}")?))?;
    Ok(fs::set_permissions(path, Permissions::from_mode(0o755))?)
}

/// A script that gives `c23_compiler` only what the usual compiler cannot take. Compilers evaluate
/// arguments in different orders, so another one for all of Mesa could change the statistics.
fn compiler_switch(c23_compiler: &Path) -> String {
    let usual = with_ccache(&c_compiler());
    let newer = with_ccache(&files::shell_line([c23_compiler.to_string_lossy()]));
    format!(
        "case \"$*\" in *{C23_SOURCES}/*.c) exec {newer} -w \"$@\" ;; esac\nexec {usual} \"$@\""
    )
}

/// The words that run the C compiler.
fn c_compiler() -> String {
    let named = env::var("CC").ok().filter(|words| !words.is_empty());
    named.unwrap_or_else(|| "cc".to_owned())
}

pub(super) fn usual_compiler_knows_c23() -> bool {
    knows_c23(&c_compiler())
}

pub(super) fn other_compiler_for_c23() -> Option<PathBuf> {
    let mut compilers = ["gcc", "clang"].into_iter().flat_map(programs_named);
    compilers.find(|path| knows_c23(&files::shell_line([path.to_string_lossy()])))
}

fn knows_c23(compiler: &str) -> bool {
    let trial = format!("echo '{C23_SAMPLE}' | {compiler} -fsyntax-only -x c -");
    printed_by(Command::new("sh").args(["-c", &trial])).is_some()
}

fn with_ccache(compiler: &str) -> String {
    if compiler.contains("ccache") || files::on_path("ccache").is_none() {
        return compiler.to_owned();
    }
    format!("ccache {compiler}")
}

/// Gives `command` the commands of `folder`, the unpacked tools, and a ccache that all work trees share.
pub(super) fn use_folder(command: &mut Command, folder: &Path) {
    use_unpacked(command);
    let first = iter::once(folder.join("bin"));
    if let Ok(list) = env::join_paths(first.chain(with_unpacked("PATH", "bin"))) {
        command.env("PATH", list);
    }
    // Meson uses ccache by itself, but not for a compiler that the user names.
    for name in ["CC", "CXX"] {
        if let Some(compiler) = env::var(name).ok().filter(|words| !words.is_empty()) {
            command.env(name, with_ccache(&compiler));
        }
    }
    // Debug information names the build folder, for which alone ccache would compile a file again.
    if env::var_os("CCACHE_HASHDIR").is_none() {
        command.env("CCACHE_NOHASHDIR", "1");
    }
}

fn use_unpacked(command: &mut Command) -> &mut Command {
    for (variable, subfolder) in [("PATH", "bin"), ("PKG_CONFIG_PATH", "pkgconfig")] {
        if let Ok(list) = env::join_paths(with_unpacked(variable, subfolder)) {
            command.env(variable, list);
        }
    }
    command
}

/// The folders in `variable`, with that of the unpacked tools after the user's own and before the system's.
fn with_unpacked(variable: &str, subfolder: &str) -> Vec<PathBuf> {
    let list = env::var_os(variable).unwrap_or_default();
    let mut folders: Vec<_> = env::split_paths(&list)
        .filter(|folder| folder != Path::new(""))
        .collect();
    let unpacked = Path::new(UNPACKED).join(subfolder);
    if unpacked.exists() {
        let system = folders
            .iter()
            .position(|folder| folder.starts_with("/usr/bin") || folder.starts_with("/bin"));
        folders.insert(system.unwrap_or(folders.len()), unpacked);
    }
    folders
}

/// What `command` prints. Returns `None` if it fails.
pub(super) fn printed_by(command: &mut Command) -> Option<String> {
    let output = use_unpacked(command).stdin(Stdio::null()).output().ok()?;
    output.status.success().then(|| text_of(output.stdout))
}

/// The programs on `PATH` that are named `STEM-NUMBER`, highest first, and then the one named `stem`.
pub(super) fn programs_named(stem: &str) -> Vec<PathBuf> {
    let version_of = |path: &Path| -> Option<u32> {
        let name = files::name_of(path);
        name.strip_prefix(stem)?.strip_prefix('-')?.parse().ok()
    };
    let search_path = env::var_os("PATH").unwrap_or_default();
    let mut programs: Vec<_> = env::split_paths(&search_path)
        .flat_map(|folder| paths_in(&folder))
        .filter(|path| version_of(path).is_some())
        .collect();
    programs.sort_by_key(|path| Reverse(version_of(path)));
    programs.dedup_by_key(|path| version_of(path));
    programs.extend(files::on_path(stem));
    programs
}

fn python() -> Result<String> {
    PYTHON_MODULES.into_iter().find_map(python_with).context(
        "no python3 has the module mako, which Mesa's build needs; install it (python3-mako and python3-yaml on Debian and Ubuntu)",
    )
}

/// The first Python on `PATH` that has `modules`. A version manager's often hides the system's.
fn python_with(modules: &str) -> Option<String> {
    let search_path = env::var_os("PATH").unwrap_or_default();
    let script = format!("import sys, {modules}; print(sys.executable)");
    let mut folders = env::split_paths(&search_path).chain(["/usr/bin".into()]);
    folders
        .find_map(|folder| printed_by(Command::new(folder.join("python3")).args(["-c", &script])))
}
