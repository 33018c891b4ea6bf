//! What a project's build tells the compiler about its loose shaders.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ShaderOptions {
    pub defines: BTreeMap<String, String>,
    /// In the order in which they are searched.
    pub includes: Vec<PathBuf>,
    /// By constant id. Only a module knows the type that a value is to be read as.
    pub specs: BTreeMap<u32, String>,
    /// The command that turns a source into SPIR-V. Without one, the source's language decides.
    pub compiler: Option<String>,
    /// For the shaders that leave theirs to the application.
    pub workgroup_size: Option<WorkgroupSize>,
    pub subgroup_size: Option<u32>,
    pub robustness: Option<Robustness>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "String")]
pub struct WorkgroupSize(pub [u32; 3]);

/// How the device treats an access beyond the end of a buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "Value")]
pub enum Robustness {
    #[default]
    Off,
    /// `robustBufferAccess`.
    Basic,
    /// All of `VK_EXT_robustness2` too.
    Strict,
}

impl ShaderOptions {
    pub fn overridden_by(mut self, other: &Self) -> Self {
        self.defines.extend(other.defines.clone());
        self.specs.extend(other.specs.clone());
        self.includes
            .retain(|folder| !other.includes.contains(folder));
        self.includes.splice(..0, other.includes.clone());
        self.compiler = other.compiler.clone().or(self.compiler);
        self.workgroup_size = other.workgroup_size.or(self.workgroup_size);
        self.subgroup_size = other.subgroup_size.or(self.subgroup_size);
        self.robustness = other.robustness.or(self.robustness);
        self
    }

    /// As they are typed, short of the folders, which depend on the machine.
    pub fn described(&self) -> impl Iterator<Item = String> {
        let defines = self
            .defines
            .iter()
            .map(|(name, value)| format!("-D {name}={value}"));
        let specs = self
            .specs
            .iter()
            .map(|(id, value)| format!("--spec {id}={value}"));
        let others = [
            self.compiler
                .as_ref()
                .map(|command| format!("--compiler `{command}`")),
            self.workgroup_size
                .map(|size| format!("--workgroup-size {size}")),
            self.subgroup_size
                .map(|size| format!("subgroup-size {size}")),
            self.robustness
                .map(|level| format!("robustness {}", level as u8)),
        ];
        defines.chain(specs).chain(others.into_iter().flatten())
    }
}

/// Reads `64`, `8,8` or `8x8x1`.
impl FromStr for WorkgroupSize {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let wrong =
            || format!("`{text}` is no workgroup size; give up to three sides, as in 64 or 8,8,1");
        let parts: Vec<_> = text.split([',', 'x', 'X']).collect();
        ensure!(parts.len() <= 3, wrong());
        let mut sides = [1; 3];
        for (side, part) in sides.iter_mut().zip(parts) {
            let number = part.trim().parse().ok();
            *side = number.filter(|&side| side > 0).with_context(wrong)?;
        }
        Ok(Self(sides))
    }
}

impl TryFrom<Value> for WorkgroupSize {
    type Error = anyhow::Error;

    fn try_from(value: Value) -> Result<Self> {
        match value {
            Value::String(text) => text.parse(),
            numbers => numbers.to_string().trim_matches(['[', ']']).parse(),
        }
    }
}

impl From<WorkgroupSize> for String {
    fn from(size: WorkgroupSize) -> Self {
        size.to_string()
    }
}

impl fmt::Display for WorkgroupSize {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [x, y, z] = self.0;
        write!(formatter, "{x},{y},{z}")
    }
}

impl TryFrom<Value> for Robustness {
    type Error = anyhow::Error;

    fn try_from(value: Value) -> Result<Self> {
        match value.to_string().to_lowercase().trim_matches('"') {
            "false" | "0" => Ok(Self::Off),
            "true" | "1" => Ok(Self::Basic),
            "2" => Ok(Self::Strict),
            _ => bail!("robustness is false, true, or 2 for VK_EXT_robustness2"),
        }
    }
}

/// `NAME=VALUE`, or `NAME` for a value of 1.
pub fn parse_define(text: &str) -> Result<(String, String)> {
    let (name, value) = text.split_once('=').unwrap_or((text, "1"));
    let name = name.trim().trim_start_matches("-D").trim_start();
    let identifier = name.split('(').next().unwrap_or_default();
    ensure!(
        identifier.starts_with(|first: char| !first.is_ascii_digit())
            && identifier
                .chars()
                .all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
            && !text.contains(['\n', '\0']),
        "`{text}` is not NAME or NAME=VALUE on one line, such as ELEMENT=float"
    );
    Ok((name.to_owned(), value.trim().to_owned()))
}

pub fn parse_spec(text: &str) -> Result<(u32, String)> {
    let pair = text
        .split_once('=')
        .filter(|(_, value)| !value.trim().is_empty());
    pair.and_then(|(id, value)| Some((id.trim().parse().ok()?, value.trim().to_owned())))
        .with_context(|| format!("`{text}` is not ID=VALUE with a constant_id, such as 0=256"))
}
