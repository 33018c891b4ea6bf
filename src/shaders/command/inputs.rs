//! A source and all that it includes or imports, in any language.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::digest::Digest;
use crate::files;
use crate::shaders::group::GroupMember;
use crate::shaders::language::Language;
use crate::shaders::read_file;
use crate::shaders::sources::{MAX_SOURCE_FILES, defined_name, directive};

pub struct Inputs {
    texts: Vec<String>,
    pub included: BTreeSet<PathBuf>,
    pub used_defines: Vec<String>,
    pub digest: Digest,
    /// Whether each include and import was found. If not, the compiler may read a file that is not here.
    pub is_complete: bool,
}

impl Inputs {
    /// `of_command` are the folders that the compiler's command names.
    pub(super) fn of(member: &GroupMember, of_command: &[PathBuf]) -> Result<Self> {
        let source = &member.file.path;
        let mut folders = vec![source.with_file_name("")];
        folders.extend(
            member
                .options
                .includes
                .iter()
                .chain(of_command)
                .chain(&member.above)
                .cloned(),
        );
        let mut inputs = Self {
            texts: Vec::new(),
            included: BTreeSet::new(),
            used_defines: Vec::new(),
            digest: Digest::of([member.original.as_os_str().as_encoded_bytes()]),
            is_complete: member.file.language != Some(Language::Unknown),
        };
        let mut waiting = vec![source.clone()];
        while let Some(file) = waiting.pop() {
            ensure!(
                inputs.texts.len() < MAX_SOURCE_FILES,
                "it includes over {MAX_SOURCE_FILES} files; give its .spv instead"
            );
            let bytes = read_file(&file)?;
            inputs.digest = Digest::of([inputs.digest.as_ref(), &bytes]);
            let text = String::from_utf8_lossy(&bytes).into_owned();
            let statements = text.lines().flat_map(|line| line.split_inclusive(';'));
            for wanted in statements
                .flat_map(|part| part.split("*/"))
                .filter_map(wanted_by)
            {
                // Compilers differ in where they look first, so every file that fits counts.
                let found = candidates(wanted, &file, &folders);
                inputs.is_complete &= !found.is_empty();
                waiting.extend(
                    found
                        .into_iter()
                        .filter(|file| inputs.included.insert(file.clone())),
                );
            }
            inputs.texts.push(text);
        }
        if member.file.language != Some(Language::Wgsl) {
            inputs.take_defines(member)?;
        }
        Ok(inputs)
    }

    pub fn mention(&self, text: &str) -> bool {
        self.texts.iter().any(|own| own.contains(text))
    }

    /// Fails for a macro that the source sets too, since most compilers then take the source's value.
    fn take_defines(&mut self, member: &GroupMember) -> Result<()> {
        for name in member.options.defines.keys() {
            let lines = || self.texts.iter().flat_map(|text| text.lines());
            let is_guard = |line: &str| {
                directive(line, "if").is_some_and(|condition| condition.contains(name.as_str()))
            };
            // GLSL's compilers refuse a second value by themselves.
            let sets_own = member.file.language.is_some()
                && lines().any(|line| defined_name(line) == Some(name));
            ensure!(
                !sets_own || lines().any(is_guard),
                "it defines {name} itself, which would hide the value that was given; put that under #ifndef {name}"
            );
            if self.mention(name.split('(').next().unwrap_or_default()) {
                self.used_defines.push(name.clone());
            }
        }
        Ok(())
    }
}

/// What a line includes or imports, without its quotes.
fn wanted_by(line: &str) -> Option<&str> {
    let line = line.trim_start_matches('\u{feff}').trim_start();
    let line = line.strip_prefix("__exported ").unwrap_or(line);
    let of_module = || {
        ["import ", "__import ", "__include ", "implementing "]
            .iter()
            .find_map(|word| line.strip_prefix(word))
    };
    let rest = directive(line, "include")
        .or_else(|| directive(line, "import"))
        .or_else(of_module)?;
    rest.trim_start()
        .trim_start_matches(['"', '<'])
        .split(['"', '>', ';'])
        .next()
        .map(str::trim)
}

fn candidates(wanted: &str, from: &Path, folders: &[PathBuf]) -> Vec<PathBuf> {
    let as_module = wanted.replace("::", "/").replace('.', "/");
    let suffix = from.extension().unwrap_or_default().display();
    let names = [
        wanted.replace('\\', "/"),
        format!("{wanted}.{suffix}"),
        format!("{as_module}.{suffix}"),
        // Slang finds the module `a_b` in `a-b.slang`.
        format!("{}.{suffix}", as_module.replace('_', "-")),
    ];
    let mut found = Vec::new();
    for folder in [&from.with_file_name("")].into_iter().chain(folders) {
        let files = names
            .iter()
            .map(|name| folder.join(name))
            .filter(|file| file.is_file());
        found.extend(files.map(|file| files::resolved(&file)));
    }
    found
}
