//! The languages other than GLSL, and the compiler that each has unless one is named.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::stage::Stage;
use super::{glslang, opening};
use crate::files::{has_suffix, name_of, on_path};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Language {
    Wgsl,
    Slang,
    Hlsl,
    /// A `.shader_test` that holds GLSL for Vulkan.
    VkRunner,
    /// Only a compiler that the user names can read it.
    Unknown,
}

static WGSL_ENTRY: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"@\s*(compute|vertex|fragment|mesh|task)\b"));
static STAGE_ATTRIBUTE: LazyLock<Regex> = LazyLock::new(|| pattern(r#"\[\s*shader\s*\(\s*""#));
static COMPUTE_FUNCTION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)\[\s*numthreads[^\]]*\](?:\s*\[[^\]]*\])*\s*void\s+(\w+)"));
static MAIN: LazyLock<Regex> = LazyLock::new(|| pattern(r"\bmain\s*\("));
static COLOUR_OUTPUT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i):\s*SV_(Target|Depth)"));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

impl Language {
    /// The language of a file that has an entry point. The others are only included or imported.
    pub(super) fn of_shader(path: &Path) -> Option<Self> {
        let language = Self::by_suffix(path)?;
        let text = opening(path)?;
        let has_entry_point = match language {
            Self::Wgsl => WGSL_ENTRY.is_match(&text),
            _ => [&MAIN, &STAGE_ATTRIBUTE, &COMPUTE_FUNCTION, &COLOUR_OUTPUT]
                .iter()
                .any(|sign| sign.is_match(&text)),
        };
        has_entry_point.then_some(language)
    }

    pub(super) fn by_suffix(path: &Path) -> Option<Self> {
        let known = [
            ("wgsl", Self::Wgsl),
            ("slang", Self::Slang),
            ("hlsl", Self::Hlsl),
        ];
        let (_, language) = known
            .into_iter()
            .find(|(suffix, _)| has_suffix(path, suffix))?;
        Some(language)
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Wgsl => "WGSL",
            Self::Slang => "Slang",
            Self::Hlsl => "HLSL",
            Self::VkRunner => "VkRunner's language",
            Self::Unknown => "a language that has no compiler here",
        }
    }

    /// The command for `file`, if its compiler is on `PATH` and can be told what to do with it.
    pub(super) fn usual_command(self, file: &Path) -> Option<String> {
        match self {
            Self::Wgsl => on_path("naga").map(|_| "naga {in} {out}".to_owned()),
            Self::Slang => on_path("slangc")
                .map(|_| "slangc {in} -target spirv -fvk-use-entrypoint-name -o {out}".to_owned()),
            Self::Hlsl => hlsl_command(file),
            Self::VkRunner | Self::Unknown => None,
        }
    }
}

fn hlsl_command(file: &Path) -> Option<String> {
    const DXC: &str = "dxc -spirv -fspv-target-env=vulkan1.2";
    let text = opening(file)?;
    let has_dxc = on_path("dxc").is_some();
    if has_dxc && STAGE_ATTRIBUTE.is_match(&text) {
        return Some(format!("{DXC} -T lib_6_6 {{in}} -Fo {{out}}"));
    }
    let (stage, function) = hlsl_entry_point(file, &text)?;
    if has_dxc {
        let profile = match stage {
            Stage::Vertex => "vs",
            Stage::TessControl => "hs",
            Stage::TessEvaluation => "ds",
            Stage::Geometry => "gs",
            Stage::Task => "as",
            Stage::Mesh => "ms",
            Stage::Fragment => "ps",
            Stage::Compute => "cs",
            _ => "lib",
        };
        return Some(format!(
            "{DXC} -T {profile}_6_6 -E {function} {{in}} -Fo {{out}}"
        ));
    }
    let program = name_of(&glslang::program().ok()?);
    let stage = stage.extension();
    Some(format!(
        "{program} -D -V --quiet -S {stage} -e {function} {{in}} -o {{out}}"
    ))
}

/// The stage and the function. HLSL leaves both to the build, so only the plain cases can be told.
fn hlsl_entry_point<'a>(file: &Path, text: &'a str) -> Option<(Stage, &'a str)> {
    let named = stage_in_name(file);
    let kernels: Vec<_> = COMPUTE_FUNCTION.captures_iter(text).collect();
    match &kernels[..] {
        [only] => return Some((named.unwrap_or(Stage::Compute), only.get(1)?.as_str())),
        [] if MAIN.is_match(text) => {}
        _ => return None,
    }
    let stage = match named {
        Some(stage) => stage,
        None if COLOUR_OUTPUT.is_match(text) => Stage::Fragment,
        None if text.to_lowercase().contains("sv_position") => Stage::Vertex,
        None => return None,
    };
    Some((stage, "main"))
}

/// The stage that a name such as `a.frag.hlsl` or `a_ps.hlsl` ends in.
pub(super) fn stage_in_name(file: &Path) -> Option<Stage> {
    let stem = file.file_stem()?.to_str()?.to_lowercase();
    match stem.rsplit(['.', '_', '-']).next()? {
        "ps" | "pixel" => Some(Stage::Fragment),
        "hs" => Some(Stage::TessControl),
        "ds" => Some(Stage::TessEvaluation),
        "ms" => Some(Stage::Mesh),
        word => Stage::from_word(word),
    }
}
