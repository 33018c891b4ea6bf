//! A GLSL shader and all that it includes. glslang compiles copies of them, because it refuses a
//! byte-order mark.

use std::path::{Path, PathBuf};
use std::{fs, iter};

use anyhow::{Result, ensure};

use super::{file_name, read_file};
use crate::digest::Digest;

const MAX_SOURCE_FILES: usize = 1000;

pub struct Sources {
    /// Each file's real path, and its name as seen from the shader's folder.
    files: Vec<(PathBuf, PathBuf)>,
    folder: PathBuf,
    pub digest: Digest,
}

/// The shader itself is copy 0.
pub fn copy_name(index: usize) -> String {
    format!("source-{index}.glsl")
}

impl Sources {
    pub fn copy(shader: &Path, scratch: &Path) -> Result<Self> {
        let mut sources = Self {
            files: vec![(shader.to_owned(), file_name(shader).into())],
            folder: shader.parent().unwrap_or(shader).to_owned(),
            digest: Digest::default(),
        };
        let mut index = 0;
        while let Some((path, _)) = sources.files.get(index) {
            ensure!(
                index < MAX_SOURCE_FILES,
                "it includes over {MAX_SOURCE_FILES} files; give its .spv instead"
            );
            let bytes = read_file(path)?;
            let text = String::from_utf8_lossy(&bytes);
            let mut text = text.trim_start_matches('\u{feff}').to_owned();
            if index == 0 {
                ensure!(
                    text.contains("version"),
                    "it has no #version line; add one, and save it as UTF-8"
                );
            }
            let lines = text.lines().map(str::as_bytes);
            sources.digest = Digest::of(iter::once(sources.digest.as_ref()).chain(lines));
            text = sources.redirect_includes(&text, index, scratch)?;
            if index == 0 && text.lines().any(|line| included_name(line).is_some()) {
                text = enable_includes(&text);
            }
            fs::write(scratch.join(copy_name(index)), text)?;
            index += 1;
        }
        Ok(sources)
    }

    /// Points each `#include` at a copy. One that names no file stays, for glslang to judge.
    fn redirect_includes(&mut self, text: &str, from: usize, scratch: &Path) -> Result<String> {
        let includer = self.files[from].1.clone();
        let mut redirected = String::with_capacity(text.len());
        for (number, line) in (1..).zip(text.lines()) {
            match included_name(line).and_then(|name| Some((name, self.add(&includer, name)?))) {
                Some((name, to)) => {
                    let relay = format!("include-{from}-{number}.glsl");
                    let guarded = include_once_at_a_time(from, number, to);
                    fs::write(scratch.join(&relay), guarded)?;
                    redirected +=
                        &line.replacen(&format!("\"{name}\""), &format!("\"{relay}\""), 1);
                }
                None => redirected += line,
            }
            redirected.push('\n');
        }
        Ok(redirected)
    }

    /// Looks beside the including file, then beside the shader.
    fn add(&mut self, includer: &Path, name: &str) -> Option<usize> {
        let name = name.replace('\\', "/");
        let found = [includer.with_file_name(&name), name.into()]
            .into_iter()
            .find(|name| self.folder.join(name).is_file())?;
        let path = fs::canonicalize(self.folder.join(&found)).ok()?;
        let known = self.files.iter().position(|(known, _)| *known == path);
        known.or_else(|| {
            self.files.push((path, found));
            Some(self.files.len() - 1)
        })
    }

    /// Gives the copies that a message of glslang's names the names of their originals.
    pub fn with_own_names(&self, message: &str) -> String {
        let mut message = message.replace("./source-", "source-");
        for (index, (_, name)) in self.files.iter().enumerate() {
            message = message.replace(&copy_name(index), &name.to_string_lossy());
        }
        message
    }
}

/// What follows `#name` on a line.
fn directive<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    let rest = line.trim_start().strip_prefix('#')?;
    rest.trim_start().strip_prefix(name)
}

fn included_name(line: &str) -> Option<&str> {
    let quoted = directive(line, "include")?.trim_start().strip_prefix('"')?;
    Some(quoted.split_once('"')?.0)
}

/// Stands for the `#include` on one line. glslang would follow a cycle until memory runs out, and
/// only its preprocessor knows whether a guard ends one.
fn include_once_at_a_time(from: usize, line: usize, to: usize) -> String {
    let active = format!("SHADERSTAT_INCLUDING_{from}_{line}");
    let (from, to) = (copy_name(from), copy_name(to));
    format!(
        "#ifdef {active}\n#line {line} \"{from}\"\n#error the file includes itself\n#else\n\
         #define {active}\n#include \"{to}\"\n#undef {active}\n#endif\n"
    )
}

/// glslc needs no `#extension` for `#include`, so sources written for it have none.
fn enable_includes(text: &str) -> String {
    let mut lines: Vec<&str> = text.lines().collect();
    let is_version = |line: &&str| directive(line, "version").is_some();
    let Some(version) = lines.iter().position(is_version) else {
        return text.to_owned();
    };
    let added = format!(
        "#extension GL_GOOGLE_include_directive : enable\n#line {}",
        version + 2
    );
    lines.insert(version + 1, &added);
    lines.join("\n") + "\n"
}
