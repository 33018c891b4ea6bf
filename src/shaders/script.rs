//! The sections of a `.shader_test`, which piglit and VkRunner both write, each in its own dialect.

use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::Path;

use anyhow::{Result, bail, ensure};

use super::opening;
use super::stage::Stage;

/// piglit's files name their version of OpenGL within this many bytes, unless a comment comes first.
const QUICK_LOOK: u64 = 1024;

pub struct SectionHeader {
    pub name: String,
    /// The bytes of its line in the text.
    pub line: Range<usize>,
}

/// Looks only at the lines that start with a bracket, which is much faster than splitting them all.
pub fn section_headers(text: &str) -> Vec<SectionHeader> {
    let mut headers = Vec::new();
    for bracket in memchr::memchr_iter(b'[', text.as_bytes()) {
        let start = text[..bracket].trim_end_matches([' ', '\t']).len();
        if start > 0 && text.as_bytes()[start - 1] != b'\n' {
            continue;
        }
        let rest = text[bracket..]
            .split_inclusive('\n')
            .next()
            .unwrap_or_default();
        if let Some(name) = section_name(rest) {
            let line = start..bracket + rest.len();
            headers.push(SectionHeader { name, line });
        }
    }
    headers
}

/// The name of the section that a line opens. GLSL has brackets too, as in `[[unroll]]`.
fn section_name(line: &str) -> Option<String> {
    let words: Vec<_> = line
        .trim()
        .strip_prefix('[')?
        .strip_suffix(']')?
        .split_whitespace()
        .collect();
    let name = words.join(" ").to_lowercase();
    let is_prose = words.len() > 1
        && name
            .bytes()
            .all(|byte| byte.is_ascii_alphabetic() || byte == b' ');
    (is_prose || name == "require" || name == "test").then_some(name)
}

/// Whether a `.shader_test` is VkRunner's, which never requires anything of OpenGL.
pub(super) fn is_for_vulkan(path: &Path) -> bool {
    let requires_opengl = |text: &str| {
        let mut lines = text.lines().map(|line| line.trim_start().to_uppercase());
        lines.any(|line| {
            ["GLSL", "GL ", "GL>"]
                .iter()
                .any(|start| line.starts_with(start))
        })
    };
    let mut start = Vec::with_capacity(QUICK_LOOK as usize);
    let read = File::open(path).and_then(|file| file.take(QUICK_LOOK).read_to_end(&mut start));
    if read.is_err() || requires_opengl(&String::from_utf8_lossy(&start)) {
        return false;
    }
    opening(path).is_some_and(|text| {
        let headers = section_headers(&text);
        !requires_opengl(&text)
            && headers.iter().any(|header| header.name == "test")
            && headers.iter().any(|header| header.name.contains(" shader"))
    })
}

/// One shader of a VkRunner script.
pub(super) struct Section {
    pub stage: Stage,
    /// Whether it is SPIR-V's assembly language, and not GLSL.
    pub is_assembly: bool,
    /// It starts with as many empty lines as keep the script's line numbers.
    pub text: String,
}

pub(super) fn vulkan_shaders(script: &str) -> Result<Vec<Section>> {
    let headers = section_headers(script);
    let mut sections = Vec::<Section>::new();
    for (index, header) in headers.iter().enumerate() {
        let Some((kind, form)) = header.name.split_once(" shader") else {
            continue;
        };
        let stage = match kind {
            "tessellation control" => Some(Stage::TessControl),
            "tessellation evaluation" => Some(Stage::TessEvaluation),
            _ => Stage::from_word(kind),
        };
        let (stage, is_assembly) = match (stage, form) {
            // A partner takes its place.
            (_, " passthrough") => continue,
            (Some(stage), "" | " spirv") => (stage, !form.is_empty()),
            _ => bail!(
                "its section [{}] holds no source; give the script that it was made from",
                header.name
            ),
        };
        ensure!(
            sections.iter().all(|section| section.stage != stage),
            "it has two sections [{}]; join them",
            header.name
        );
        let end = headers
            .get(index + 1)
            .map_or(script.len(), |next| next.line.start);
        let lines_before = script[..header.line.end].lines().count();
        sections.push(Section {
            stage,
            is_assembly,
            text: "\n".repeat(lines_before) + &script[header.line.end..end],
        });
    }
    Ok(sections)
}
