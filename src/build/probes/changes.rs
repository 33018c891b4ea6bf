//! The lines that one tree adds to another, or alters.

use std::ops::Range;
use std::path::Path;

use anyhow::{Result, ensure};

use super::rules::{Rule, rules_in};
use crate::build::git::text_of;
use crate::build::overlay::Overlay;

const MAX_FILES: usize = 2_000;
const MAX_LINES: usize = 50_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Language {
    /// C or C++.
    Source,
    Header,
    /// Python that holds the rules of an algebraic pass.
    Rules,
    /// Some other language that drivers are written in or generated from.
    Other,
    None,
}

pub struct ChangedFile {
    /// It starts at the top of the repository.
    pub path: String,
    pub language: Language,
    /// Lines are counted from 1.
    pub hunks: Vec<Range<u32>>,
    pub(super) text: String,
    /// The algebraic rules that have a changed line.
    pub rules: Vec<Rule>,
}

impl ChangedFile {
    /// The changed lines of each hunk that have more than braces and comments.
    pub fn telling_lines(&self) -> Vec<Vec<u32>> {
        let lines: Vec<_> = self.text.lines().collect();
        let is_telling = |number: &u32| {
            let line = lines
                .get(*number as usize - 1)
                .map_or("", |line| line.trim());
            !is_filler(line, self.language)
        };
        let of_hunk = |hunk: &Range<u32>| hunk.clone().filter(is_telling).collect();
        self.hunks.iter().map(of_hunk).collect()
    }
}

fn is_filler(line: &str, language: Language) -> bool {
    let is_comment = match language {
        Language::Rules => line.starts_with('#'),
        _ => {
            let opens = line.starts_with("/*") && (line.ends_with("*/") || !line.contains("*/"));
            let goes_on = line == "*" || line.starts_with("* ") || line == "*/";
            opens || goes_on || line.starts_with("//") || line.starts_with("#include")
        }
    };
    let words =
        line.trim_matches(|letter: char| letter.is_whitespace() || "{}[]();,".contains(letter));
    is_comment || words.is_empty() || words == "else"
}

pub(super) fn between(overlay: &Overlay, base: &str, head: &str) -> Result<Vec<ChangedFile>> {
    let listed = overlay.git(
        &["diff-tree", "-r", "-z", "-M", "--diff-filter=d", base, head],
        b"",
    )?;
    let listed = String::from_utf8_lossy(&listed);
    let mut fields = listed.split('\0');
    let mut files = Vec::new();
    // An entry is `:MODE MODE OLD NEW STATUS` and its path, which follows the old one if it was renamed.
    while let Some(entry) = fields.next() {
        let [_, mode, old, new, status] = entry.split(' ').collect::<Vec<_>>()[..] else {
            break;
        };
        let path = fields
            .nth(usize::from(status.starts_with('R')))
            .unwrap_or_default();
        if old == new {
            continue;
        }
        ensure!(
            files.len() < MAX_FILES,
            "the sides differ in over {MAX_FILES} files, which is too many for --coverage; take a nearer base"
        );
        let is_file = mode.starts_with("100");
        let mut file = ChangedFile {
            path: path.to_owned(),
            language: if is_file {
                language_of(path)
            } else {
                Language::Other
            },
            hunks: Vec::new(),
            text: String::new(),
            rules: Vec::new(),
        };
        if is_file && file.language != Language::None {
            read(overlay, &mut file, (status != "A").then_some(old), new)?;
            // A file that only loses lines has none to run.
            if file.telling_lines().iter().all(Vec::is_empty) {
                continue;
            }
        }
        files.push(file);
    }
    let lines: usize = files
        .iter()
        .flat_map(|file| &file.hunks)
        .map(|hunk| hunk.len())
        .sum();
    ensure!(
        lines <= MAX_LINES,
        "the head changes {lines} lines, and --coverage takes at most {MAX_LINES}; take a nearer base"
    );
    Ok(files)
}

/// `old` and `new` are the ids of the file's contents.
fn read(overlay: &Overlay, file: &mut ChangedFile, old: Option<&str>, new: &str) -> Result<()> {
    file.text =
        String::from_utf8_lossy(&overlay.git(&["cat-file", "blob", new], b"")?).into_owned();
    match old {
        Some(old) => {
            let plain = ["--no-color", "--no-ext-diff", "--no-textconv", "--text"];
            let bare = ["--unified=0", "--inter-hunk-context=0", old, new];
            let patch = text_of(overlay.git(&[&["diff"][..], &plain, &bare].concat(), b"")?);
            file.hunks = patch.lines().filter_map(added_lines).collect();
        }
        None => file.hunks.push(1..file.text.lines().count() as u32 + 1),
    }
    if file.path.ends_with(".py") && file.text.contains("nir_algebraic.AlgebraicPass") {
        file.language = Language::Rules;
        file.rules = rules_in(&file.text, &file.hunks);
    }
    Ok(())
}

/// Reads a line such as `@@ -5,2 +7,3 @@`.
fn added_lines(header: &str) -> Option<Range<u32>> {
    let added = header
        .strip_prefix("@@ -")?
        .split(' ')
        .nth(1)?
        .strip_prefix('+')?;
    let (first, count) = added.split_once(',').unwrap_or((added, "1"));
    let first: u32 = first.parse().ok()?;
    Some(first..first + count.parse::<u32>().ok()?)
}

fn language_of(path: &str) -> Language {
    match Path::new(path)
        .extension()
        .and_then(|suffix| suffix.to_str())
    {
        Some("c" | "cc" | "cpp" | "cxx") => Language::Source,
        Some("h" | "hh" | "hpp") => Language::Header,
        Some("py" | "rs" | "cl" | "y" | "yy" | "l" | "ll" | "xml" | "inc" | "glsl" | "comp") => {
            Language::Other
        }
        _ => Language::None,
    }
}
