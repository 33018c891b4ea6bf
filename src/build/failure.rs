//! A build that failed, and what to show of its log.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::git::Commit;
use crate::{process, words};

const TAIL_LINES: usize = 30;
const MESSAGE_LINES: usize = 8;
/// Ninja repeats a failed command, and Mesa's fill a screen.
const LINE_LENGTH: usize = 240;
/// The errors of C compilers, rustc, the linker and Python. Meson's line about the flag
/// `-Wno-error` is none of them.
static TOOL_ERROR: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(^|: |fatal )error(: |\[)|undefined reference|multiple definition|^\w+Error: ")
        .expect("the pattern is valid")
});
const MESON_ERROR: &str = "ERROR: ";
/// The shell says this of a program that is not installed.
const NO_PROGRAM: &str = "not found";

#[derive(Debug, thiserror::Error)]
#[error("{commit} does not build ({cause}). {heading}\n{excerpt}")]
pub struct BuildFailure {
    commit: String,
    cause: String,
    heading: String,
    /// The first error with the lines that explain it, or else the end of the log.
    pub(super) excerpt: String,
}

impl BuildFailure {
    pub(super) fn new(commit: &Commit, cause: String, log: &Path) -> Self {
        let (part, excerpt) = match first_error(log) {
            Some(error) => ("The first error in", error),
            None => ("The end of", tail(log)),
        };
        Self {
            commit: commit.to_string(),
            cause,
            heading: format!("{part} {}:", log.display()),
            excerpt,
        }
    }

    pub(super) fn add_advice(&mut self, advice: &str) {
        self.excerpt += &format!("\n{advice}");
    }

    /// Whether Meson failed, or could not be started, rather than a compiler.
    pub(super) fn is_of_setup(&self) -> bool {
        self.excerpt.contains(MESON_ERROR) || self.excerpt.trim_end().ends_with(NO_PROGRAM)
    }
}

fn lines_of(log: &Path) -> Option<impl Iterator<Item = String>> {
    let lines = BufReader::new(File::open(log).ok()?).split(b'\n');
    let shortened = |line: Vec<u8>| words::shortened(&String::from_utf8_lossy(&line), LINE_LENGTH);
    Some(lines.map_while(Result::ok).map(shortened))
}

fn first_error(log: &Path) -> Option<String> {
    // Meson carries on after an error in an optional part, so only its last one ended it.
    let of_meson = || {
        let lines = lines_of(log)?.enumerate();
        let (index, _) = lines
            .filter(|(_, line)| line.contains(MESON_ERROR))
            .last()?;
        Some(index)
    };
    let start = lines_of(log)?
        .position(|line| TOOL_ERROR.is_match(&line))
        .or_else(of_meson)?;

    let mut lines = lines_of(log)?.skip(start);
    let first = lines.next()?;
    // The log's paths start in the build folder. Without the `../` they suit the user's checkout.
    let mut message = vec![first.strip_prefix("../").unwrap_or(&first).to_owned()];
    message.extend(
        lines
            .take(MESSAGE_LINES)
            .take_while(|line| line.starts_with(' ')),
    );
    Some(message.join("\n"))
}

fn tail(log: &Path) -> String {
    let file = File::open(log).ok();
    let tail = file.and_then(|file| process::tail(&file, TAIL_LINES));
    let shortened = |line| words::shortened(line, LINE_LENGTH);
    let lines: Vec<_> = tail
        .iter()
        .flat_map(|tail| tail.lines())
        .map(shortened)
        .collect();
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_error_that_ended_the_build_is_quoted() {
        let harmless = "Compiler for C supports arguments -Wno-error: YES\n\
            libarchive| ERROR: could not get the archive\n";
        for error in [
            "src/a.h:3:9: error: expected identifier\n    3 | enum a : int {",
            "src/a.c:1:10: fatal error: llvm-c/Core.h: No such file or directory",
            "error[E0425]: cannot find value `a` in this scope",
            "ModuleNotFoundError: No module named 'mako'",
            "meson.build:9:2: ERROR: Dependency \"libclc\" not found",
        ] {
            let log = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&log, format!("{harmless}{error}\nninja: build stopped\n")).unwrap();
            assert_eq!(first_error(log.path()).as_deref(), Some(error));
        }
    }
}
