//! A GLSL shader and all that it includes. glslang compiles copies of them, because it refuses a
//! byte-order mark, and so that the cache's key holds all that it reads.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, iter};

use anyhow::{Result, ensure};

use super::read_file;
use crate::digest::Digest;
use crate::files::name_of;

pub const MAX_SOURCE_FILES: usize = 1000;

#[derive(Default)]
pub struct Sources {
    /// The shader, and then what it includes.
    pub files: Vec<Original>,
    /// The text of each file that glslang gets, by name.
    pub copies: BTreeMap<String, String>,
    /// Those of the folders to search in which something was found.
    pub used_folders: Vec<PathBuf>,
    pub digest: Digest,
}

pub struct Original {
    /// The path with its links resolved.
    pub real: PathBuf,
    /// The folder in which the search for it began, and its path from there.
    folder: PathBuf,
    name: PathBuf,
}

/// The shader itself is copy 0.
pub fn copy_name(index: usize) -> String {
    format!("source-{index}.glsl")
}

impl Sources {
    /// `folders` are searched for what is beside neither the shader nor the file that includes it.
    pub fn read(&mut self, shader: &Path, own_text: &str, folders: &[&PathBuf]) -> Result<()> {
        self.files.push(Original {
            real: shader.to_owned(),
            folder: shader.with_file_name(""),
            name: name_of(shader).into(),
        });
        let mut index = 0;
        while let Some(file) = self.files.get(index) {
            ensure!(
                index < MAX_SOURCE_FILES,
                "it includes over {MAX_SOURCE_FILES} files; give its .spv instead"
            );
            let text = match index {
                0 => own_text.to_owned(),
                _ => String::from_utf8_lossy(&read_file(&file.real)?).into_owned(),
            };
            let text = text.trim_start_matches('\u{feff}');
            ensure!(
                index > 0 || has_version(text),
                "it has no #version line; add one and save it as UTF-8 or, if it is HLSL or another language, compile it to .spv first"
            );
            let lines = text.lines().map(str::as_bytes);
            self.digest = Digest::of(iter::once(self.digest.as_ref()).chain(lines));
            let mut text = self.redirect_includes(text, index, folders);
            if index == 0 && text.lines().any(|line| included_name(line).is_some()) {
                text = enable_includes(&text);
            }
            self.copies.insert(copy_name(index), text);
            index += 1;
        }
        Ok(())
    }

    /// Points each `#include` at a copy. One that names no file stays, for glslang to judge.
    fn redirect_includes(&mut self, text: &str, from: usize, folders: &[&PathBuf]) -> String {
        let mut redirected = String::with_capacity(text.len());
        for (number, line) in (1..).zip(text.lines()) {
            if let Some(name) = included_name(line)
                && let Some(to) = self.add(from, name, folders)
            {
                let relay = format!("include-{from}-{number}.glsl");
                redirected += &line.replacen(name, &format!("\"{relay}\""), 1);
                self.copies
                    .insert(relay, include_once_at_a_time(from, number, to));
            } else {
                redirected += line;
            }
            redirected.push('\n');
        }
        redirected
    }

    /// Finds the file that file `from` includes, and gives its index. `written` has its quotes or
    /// angle brackets.
    fn add(&mut self, from: usize, written: &str, folders: &[&PathBuf]) -> Option<usize> {
        let name = PathBuf::from(written[1..written.len() - 1].replace('\\', "/"));
        let includer = &self.files[from];
        let beside = [
            (&includer.folder, includer.name.with_file_name(&name)),
            (&self.files[0].folder, name.clone()),
        ];
        let elsewhere = folders.iter().map(|&folder| (folder, name.clone()));
        let (folder, name) = beside
            .into_iter()
            .chain(elsewhere)
            .find(|(folder, name)| folder.join(name).is_file())?;
        let real = fs::canonicalize(folder.join(&name)).ok()?;
        let folder = folder.clone();
        if folders.contains(&&folder) && !self.used_folders.contains(&folder) {
            self.used_folders.push(folder.clone());
        }
        if let Some(known) = self.files.iter().position(|file| file.real == real) {
            return Some(known);
        }
        self.files.push(Original { real, folder, name });
        Some(self.files.len() - 1)
    }

    /// Replaces the names of copies in glslang's message with those of the originals.
    pub fn with_own_names(&self, message: &str) -> String {
        let mut message = message.replace("./source-", "source-");
        for (index, file) in self.files.iter().enumerate() {
            message = message.replace(&copy_name(index), &file.name.to_string_lossy());
        }
        message
    }
}

/// The macro that a line defines.
pub fn defined_name(line: &str) -> Option<&str> {
    let rest = directive(line, "define")?.trim_start();
    rest.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
        .next()
}

/// What follows `#name` on a line.
pub fn directive<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    let rest = line.trim_start().strip_prefix('#')?;
    rest.trim_start().strip_prefix(name)
}

pub fn has_version(text: &str) -> bool {
    let mut after_comments = text.lines().flat_map(|line| line.split("*/"));
    after_comments.any(|part| directive(part, "version").is_some())
}

/// The name that an `#include` line gives, with its quotes or angle brackets.
fn included_name(line: &str) -> Option<&str> {
    let rest = directive(line, "include")?.trim_start();
    let closing = match rest.chars().next()? {
        '"' => '"',
        '<' => '>',
        _ => return None,
    };
    Some(&rest[..rest[1..].find(closing)? + 2])
}

/// Stands for the `#include` on one line. glslang would follow a cycle until memory runs out, and
/// only its preprocessor knows whether a guard ends one.
fn include_once_at_a_time(from: usize, line: usize, to: usize) -> String {
    let active = format!("SHADERSTAT_INCLUDING_{from}_{line}");
    let from = copy_name(from);
    let to = copy_name(to);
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
