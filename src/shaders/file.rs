//! Which files are loose shaders, and of which stage.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::language::{Language, stage_in_name};
use super::script;
use super::sources::{directive, has_version};
use super::stage::Stage;
use crate::files::{has_suffix, name_of};

/// A licence may come before `#version`, but not one this long.
const OPENING_BYTES: u64 = 256 << 10;

#[derive(Clone, Debug)]
pub struct ShaderFile {
    pub path: PathBuf,
    pub stem: OsString,
    /// Only GLSL has one here, since a SPIR-V module names its own.
    pub stage: Option<Stage>,
    /// GLSL and SPIR-V have none.
    pub language: Option<Language>,
    /// Whether it has a name that glslang takes for a shader's. Other files have to look like one.
    pub has_usual_name: bool,
}

impl ShaderFile {
    /// Gives nothing for a file that is no shader, such as an included `.glsl`.
    pub fn of(path: &Path) -> Option<Self> {
        let name = path.file_name()?;
        if has_suffix(path, "shader_test") {
            return script::is_for_vulkan(path).then(|| Self::written_in(Language::VkRunner, path));
        }
        if let Some(language) = Language::of_shader(path) {
            return Some(Self::written_in(language, path));
        }
        let without_spv = strip_suffix(name, "spv");
        let usual = split_stage(without_spv.unwrap_or(name), Stage::from_extension);
        let (stem, stage) = match (without_spv, usual) {
            (Some(_), Some((stem, _))) | (Some(stem), None) => (stem, None),
            (None, Some((stem, stage))) => (stem, Some(stage)),
            (None, None) => by_content(path).map(|(stem, stage)| (stem, Some(stage)))?,
        };
        Some(Self {
            path: path.to_owned(),
            stem: stem.to_owned(),
            stage,
            language: None,
            has_usual_name: usual.is_some() || without_spv.is_some(),
        })
    }

    /// A file of any kind, for a compiler that the user has named.
    pub fn for_own_compiler(path: &Path) -> Self {
        let language = Language::by_suffix(path).unwrap_or(Language::Unknown);
        Self::of(path).unwrap_or_else(|| Self::written_in(language, path))
    }

    fn written_in(language: Language, path: &Path) -> Self {
        let stem = Path::new(path.file_stem().unwrap_or_default());
        // The stages of `a.vert.hlsl` and `a.frag.hlsl` link.
        let has_stage = stem.extension().is_some() && stage_in_name(path).is_some();
        let without_stage = stem.file_stem().filter(|_| has_stage);
        Self {
            path: path.to_owned(),
            stem: without_stage.unwrap_or(stem.as_os_str()).to_owned(),
            stage: None,
            language: Some(language),
            has_usual_name: false,
        }
    }

    pub fn is_spirv(&self) -> bool {
        self.stage.is_none() && self.language.is_none()
    }

    /// Where a build may have put its SPIR-V, in lower case. The last is glslang's default.
    pub fn compiled_names(&self) -> Vec<String> {
        let stem = self.stem.display();
        let name = name_of(&self.path);
        let Some(stage) = self.stage.map(Stage::extension) else {
            let (start, _) = name.rsplit_once('.').unwrap_or_default();
            let of_stages = Stage::all().map(|stage| format!("{start}.{}", stage.extension()));
            let starts = of_stages.chain([start.to_owned(), name.clone()]);
            return starts
                .map(|start| format!("{start}.spv").to_lowercase())
                .collect();
        };
        let starts = [
            name.strip_suffix(".glsl").unwrap_or(&name).to_owned(),
            name.clone(),
            format!("{stem}.{stage}"),
            format!("{stem}.{stage}.glsl"),
            format!("{stem}_{stage}"),
            format!("{stem}-{stage}"),
            stage.to_owned(),
        ];
        Vec::from(starts.map(|start| format!("{start}.spv").to_lowercase()))
    }

    /// Whether it has a source's name and is no GLSL, as with HLSL in a `.frag`.
    pub fn is_other_language(&self) -> bool {
        self.stage.is_some() && opening(&self.path).is_some_and(|text| !has_version(&text))
    }
}

/// Whether a file with this name is a shader if its content is that of one.
pub fn may_be_glsl(path: &Path) -> bool {
    let suffix = path.extension().and_then(OsStr::to_str);
    has_suffix(path, "glsl") || suffix.and_then(Stage::from_word).is_some()
}

/// The start of a file's text.
pub fn opening(path: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    let file = File::open(path).ok()?;
    file.take(OPENING_BYTES).read_to_end(&mut bytes).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    Some(text.trim_start_matches('\u{feff}').to_owned())
}

/// The stem and stage of a file whose name alone does not prove it a shader. C# and F# have the
/// suffixes `.cs` and `.fs` too, and most `.glsl` files are included by others.
fn by_content(path: &Path) -> Option<(&OsStr, Stage)> {
    let name = path.file_name().filter(|_| may_be_glsl(path))?;
    let text = opening(path).filter(|text| has_version(text))?;
    let stated = text.lines().find_map(|line| {
        let argument = directive(line, "pragma")?
            .trim()
            .strip_prefix("shader_stage")?;
        Stage::from_word(argument.split(['(', ')']).nth(1)?.trim())
    });
    let by_suffix = split_stage(name, Stage::from_word);
    let stem = strip_suffix(name, "glsl").unwrap_or(name);
    let by_last_word = || {
        let stem = stem.to_str().filter(|_| text.contains("main"))?;
        let (start, word) = stem.rsplit_once(['_', '-']).unwrap_or(("shader", stem));
        Some((OsStr::new(start), Stage::from_word(word)?))
    };
    match (by_suffix.or_else(by_last_word), stated) {
        (Some((stem, named)), _) => Some((stem, stated.unwrap_or(named))),
        (None, _) => Some((stem, stated?)),
    }
}

/// Splits `a.STAGE` or `a.STAGE.glsl` into its stem and its stage.
fn split_stage(name: &OsStr, stage_of: fn(&str) -> Option<Stage>) -> Option<(&OsStr, Stage)> {
    let name = Path::new(strip_suffix(name, "glsl").unwrap_or(name));
    Some((name.file_stem()?, stage_of(name.extension()?.to_str()?)?))
}

fn strip_suffix<'a>(name: &'a OsStr, suffix: &str) -> Option<&'a OsStr> {
    let name = Path::new(name);
    name.file_stem().filter(|_| has_suffix(name, suffix))
}
