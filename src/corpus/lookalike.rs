//! Telling what a file is when it looks like an input and is none.

use std::path::Path;

use crate::passed_over::Unread;
use crate::shaders::{may_be_glsl, opening};

#[rustfmt::skip]
const BY_SUFFIX: [(Unread, &[&str]); 12] = [
    (Unread::Library, &["hlsl", "slang", "wgsl"]),
    (Unread::Language("HLSL"), &["fx", "usf"]),
    (Unread::Script("Amber"), &["amber"]),
    (Unread::Script("VkRunner"), &["vkscript", "vk_shader_test"]),
    (Unread::Language("Metal"), &["metal", "msl"]),
    (Unread::Language("Cg"), &["cg"]),
    (Unread::Language("Direct3D bytecode"), &["dxil", "dxbc", "cso"]),
    (Unread::Language("an engine's own language"), &["shader", "gdshader"]),
    (Unread::Assembly, &["spvasm"]),
    (Unread::Misnamed, &["spirv", "sprv"]),
    (Unread::Packed, &["zip", "7z", "rar", "tar", "tgz"]),
    (Unread::Recording, &["rdc", "gfxr", "trace"]),
];
const COMPRESSIONS: [&str; 6] = ["gz", "xz", "zst", "bz2", "lz4", "br"];

/// Says why a file that is no input cannot be read. Gives nothing if it does not resemble one.
pub fn why_unread(path: &Path) -> Option<Unread> {
    let name = path.file_name()?.to_string_lossy().to_ascii_lowercase();
    let (start, suffix) = name.rsplit_once('.')?;
    for (kind, suffixes) in BY_SUFFIX {
        if suffixes.contains(&suffix) {
            return Some(kind);
        }
    }
    let inner = start.rsplit('.').next().unwrap_or_default();
    if COMPRESSIONS.contains(&suffix) && ["foz", "spv", "tar", "shader_test"].contains(&inner) {
        return Some(Unread::Packed);
    }
    if !may_be_glsl(path) && !["ps", "psh", "vp", "fp"].contains(&suffix) {
        return None;
    }
    let text = opening(path)?;
    if text.contains("float4") && text.contains("SV_") {
        Some(Unread::Language("HLSL"))
    } else if !text.contains("void main") {
        None
    } else if text.contains("#version") || suffix == "glsl" {
        Some(Unread::NoStage)
    } else {
        Some(Unread::NoVersion)
    }
}
