//! OpenGL programs, as `.shader_test` files hold them.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::digest::Digest;
use crate::formats::decoded;
use crate::foz::{Bundle, Entry, EntryId, Object, Tag};
use crate::model::{Hash, PROGRAM_SUFFIX};
use crate::shaders::section_headers;

/// The largest real ones have under 1 MiB.
const MAX_MIB: u64 = 64;

/// Each section with OpenGL's number for its kind of shader.
const SECTIONS: [(&str, u32); 10] = [
    ("vertex shader", 0x8b31),
    ("tessellation control shader", 0x8e88),
    ("tessellation evaluation shader", 0x8e87),
    ("geometry shader", 0x8dd9),
    ("fragment shader", 0x8b30),
    ("compute shader", 0x91b9),
    ("task shader", 0x955a),
    ("mesh shader", 0x9559),
    ("vertex program", 0x8620),
    ("fragment program", 0x8804),
];

/// The sections that hold nothing to compile.
const PASSED_OVER: [&str; 2] = ["vertex data", "geometry layout"];
/// What piglit's `[vertex shader passthrough]` stands for.
const PASSTHROUGH: &str = "#if __VERSION__ < 130\n#define in attribute\n#endif\n\
    in vec4 piglit_vertex;\nvoid main() { gl_Position = piglit_vertex; }\n";

/// The `device` of the programs that may read the framebuffer, which some drivers must be set up for.
pub const FRAMEBUFFER_FETCH: u64 = 1;

pub(super) fn may_read_framebuffer(text: &str) -> bool {
    text.contains("_framebuffer_fetch") || text.contains("blend_support_")
}

/// A file of the corpus.
pub(super) struct ProgramFile {
    pub name: String,
    pub hash: Hash,
    pub path: PathBuf,
}

impl ProgramFile {
    pub fn new(path: PathBuf) -> Self {
        let name = path
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        Self {
            hash: Hash::of_name(&name),
            name,
            path,
        }
    }
}

pub fn is_program(path: &Path) -> bool {
    path.extension()
        .is_some_and(|end| end.eq_ignore_ascii_case(&PROGRAM_SUFFIX[1..]))
}

/// Reads a program, and turns any kind of line end into `\n`.
pub(super) fn read_text(path: &Path) -> Result<String> {
    let read = || -> io::Result<Vec<u8>> {
        let file = File::open(path)?;
        let limit = (MAX_MIB << 20) + 1;
        // With room for all of it, a program takes one read, and a corpus has tens of thousands.
        let size = file.metadata()?.len().min(limit) as usize;
        let mut bytes = Vec::with_capacity(size + 1);
        decoded(BufReader::with_capacity(size + 1, file))
            .take(limit)
            .read_to_end(&mut bytes)?;
        Ok(bytes)
    };
    let bytes = read().context("it cannot be read (check its permissions)")?;
    ensure!(
        bytes.len() as u64 <= MAX_MIB << 20,
        "it is over the limit of {MAX_MIB} MiB for a program"
    );
    let text = String::from_utf8(bytes)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned());
    Ok(if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text
    })
}

impl Bundle {
    /// A bundle that holds the text of a `.shader_test`.
    pub fn of_program(text: String) -> Self {
        let id = EntryId {
            tag: Tag::Program,
            hash: Hash(0),
        };
        let digest = Digest::of([&text]);
        let pipeline = Object {
            entry: Entry::raw(id, text.into_bytes()),
            digest,
        };
        Self {
            application: None,
            dependencies: Vec::new(),
            pipeline,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Profile {
    #[default]
    Compatibility,
    Core,
    Es,
}

#[derive(Debug, Default, PartialEq)]
pub struct Program<'a> {
    pub profile: Profile,
    /// As in `#version`, or 0 for ARB's assembly language.
    pub glsl: u32,
    /// OpenGL's version in tenths, or 0 if none is required.
    pub gl: u32,
    pub extensions: Vec<&'a str>,
    /// The extensions that the driver must lack.
    pub unwanted: Vec<&'a str>,
    /// Each limit, such as `GL_MAX_VERTEX_ATTRIBS`, with its least value.
    pub limits: Vec<(&'a str, i32)>,
    /// What it needs that shaderstat does not offer.
    pub lacking: Option<&'static str>,
    /// Whether it has a `[test]` section, and so is one of piglit's tests and no capture.
    is_test: bool,
    /// Whether it tests that the linker refuses it.
    pub is_meant_not_to_link: bool,
    pub is_separable: bool,
    /// Whether each stage is linked as a program of its own.
    pub links_stages_apart: bool,
    pub attributes: Vec<(&'a str, u32)>,
    /// Each with OpenGL's number for its kind, and the name of its section.
    pub shaders: Vec<(u32, &'static str, &'a str)>,
}

impl<'a> Program<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        let headers = section_headers(text);
        ensure!(
            headers.iter().any(|header| header.name == "require"),
            "it has no [require] section, so it is no .shader_test"
        );
        let mut program = Self::default();
        for (index, header) in headers.iter().enumerate() {
            let end = headers
                .get(index + 1)
                .map_or(text.len(), |next| next.line.start);
            let body = &text[header.line.end..end];
            match header.name.as_str() {
                "test" => {
                    let mut commands = text[header.line.end..].lines().map(str::trim);
                    program.is_test = true;
                    program.is_meant_not_to_link =
                        commands.any(|line| line.starts_with("link error"));
                    break;
                }
                "require" => program.require(body)?,
                "vertex shader passthrough" => {
                    let (section, kind) = SECTIONS[0];
                    program.shaders.push((kind, section, PASSTHROUGH));
                }
                name if name.starts_with("shader include") => {
                    program.lacking = Some("named strings for #include")
                }
                // Such a test has the same shaders in GLSL, or else says `SPIRV ONLY`.
                name if name.ends_with(" spirv") || name.ends_with(" specializations") => {}
                name if PASSED_OVER.contains(&name) => {}
                name => match SECTIONS.into_iter().find(|&(known, _)| known == name) {
                    Some((section, kind)) => program.shaders.push((kind, section, body)),
                    None => bail!("it has the section [{name}], which holds no shader's source"),
                },
            }
        }
        if program.is_test && program.shaders.is_empty() {
            program.lacking.get_or_insert("the fixed-function pipeline");
        }
        if program.lacking.is_some() {
            return Ok(program);
        }
        ensure!(
            !program.shaders.is_empty(),
            "it has no shader, such as a [fragment shader] section"
        );
        let assembly = program
            .shaders
            .iter()
            .filter(|(_, section, _)| section.ends_with("program"))
            .count();
        if assembly > 0 {
            ensure!(
                assembly == program.shaders.len(),
                "it mixes GLSL and ARB programs"
            );
            program.profile = Profile::Compatibility;
            program.glsl = 0;
        }
        ensure!(
            assembly > 0 || program.glsl > 0,
            "its [require] section names no version, such as `GLSL >= 1.50`"
        );
        program.links_stages_apart &= program.is_test;
        program.is_separable |= program.shaders.len() == 1;
        Ok(program)
    }

    /// `source` with the version that `[require]` names, where piglit's runner would add that. A
    /// capture's shaders stay as they are if one of them names a version.
    pub fn with_version(&self, source: &'a str) -> Cow<'a, str> {
        let has_version = |source: &str| {
            let mut directives = source.split('#').skip(1);
            directives.any(|rest| rest.trim_start_matches([' ', '\t']).starts_with("version"))
        };
        let is_captured =
            || !self.is_test && self.shaders.iter().any(|(_, _, other)| has_version(other));
        if has_version(source) || is_captured() {
            return source.into();
        }
        let es = if self.profile == Profile::Es && self.glsl > 100 {
            " es"
        } else {
            ""
        };
        format!("#version {}{es}\n{source}", self.glsl).into()
    }

    /// Reads the `[require]` section. Piglit's other requirements concern only drawing.
    fn require(&mut self, section: &'a str) -> Result<()> {
        let mut needs_compatibility = false;
        for line in section.lines() {
            let line = line.split('#').next().unwrap_or_default().trim();
            if let Some((subject, version)) = line.split_once(">=") {
                let hundredths =
                    || in_hundredths(version).with_context(|| format!("`{line}` has no version"));
                let limit = subject.trim_start_matches("INT ").trim();
                if limit.starts_with("GL_") {
                    let least = version.trim().parse();
                    let least = least
                        .ok()
                        .with_context(|| format!("`{line}` has no number"))?;
                    self.limits.push((limit, least));
                    continue;
                }
                let subject = subject.to_uppercase();
                let words: Vec<_> = subject.split_whitespace().collect();
                match words[..] {
                    ["GLSL"] => self.glsl = hundredths()?,
                    ["GLSL", "ES"] => {
                        self.glsl = hundredths()?;
                        self.profile = Profile::Es;
                    }
                    ["GL", "COMPAT"] => {
                        self.gl = hundredths()? / 10;
                        needs_compatibility = true;
                    }
                    ["GL", ..] => self.gl = hundredths()? / 10,
                    _ => {}
                }
                continue;
            }
            let words: Vec<_> = line.split_whitespace().collect();
            match words[..] {
                [extension] if extension.starts_with("GL_") => self.extensions.push(extension),
                [sso, on] if sso.eq_ignore_ascii_case("SSO") => {
                    self.is_separable = on.eq_ignore_ascii_case("ENABLED");
                    self.links_stages_apart = self.is_separable;
                }
                [extension] if extension.starts_with("!GL_") => self.unwanted.push(&extension[1..]),
                ["SEPARABLE", "PROGRAM", "ENABLED"] => self.is_separable = true,
                ["SPIRV", "ONLY"] => self.lacking = Some("shaders in SPIR-V"),
                ["BindAttribLoc", name, index] if index.parse::<u32>().is_ok() => {
                    self.attributes.push((name, index.parse()?))
                }
                ["BindAttribLoc", ..] => bail!("`{line}` is not BindAttribLoc NAME INDEX"),
                _ => {}
            }
        }
        if self.profile != Profile::Es && self.glsl > 130 && !needs_compatibility {
            self.profile = Profile::Core;
        }
        Ok(())
    }
}

fn in_hundredths(version: &str) -> Option<u32> {
    let number: f64 = version.trim().parse().ok()?;
    (1.0..100.0)
        .contains(&number)
        .then(|| (number * 100.0).round() as u32)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    #[test]
    fn the_requirements_choose_the_context() {
        let parse = |requirements: &str| {
            let text = format!(
                "# title\n[require]\n{requirements}\n[vertex shader]\na\n[i]\n [Fragment Shader] \nb\n[test]\n[what ever]\n"
            );
            Program::parse(text.leak()).unwrap()
        };
        let plain = parse("GL >= 3.2\nGLSL >= 1.50\nGL_ARB_a\nGL_MAX_B >= 4\nBindAttribLoc tint 3");
        assert_eq!(
            (plain.profile, plain.glsl, plain.gl, plain.is_separable),
            (Profile::Core, 150, 32, false)
        );
        assert_eq!(
            (plain.extensions, plain.attributes),
            (vec!["GL_ARB_a"], vec![("tint", 3)])
        );
        assert_eq!(
            plain
                .shaders
                .iter()
                .map(|&(_, _, source)| source)
                .collect::<Vec<_>>(),
            ["a\n[i]\n", "b\n"]
        );
        assert_eq!(parse("GLSL >= 1.30").profile, Profile::Compatibility);
        assert_eq!(parse("GLSL ES >= 3.10").profile, Profile::Es);
        assert!(parse("GLSL >= 4.10\nSSO ENABLED").is_separable);
    }

    proptest! {
        #![proptest_config(seeded(512))]

        #[test]
        fn no_text_panics(text in "(\\[require\\]|\\[vertex (shader|program)\\]|\\[test\\]|GLSL >= |1.5|é|\\[|\n| ){0,14}") {
            prop_assert!(Program::parse(&text).map_or(true, |program| !program.shaders.is_empty() || program.lacking.is_some()));
        }
    }
}
