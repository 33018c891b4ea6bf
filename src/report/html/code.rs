//! A shader's code on both sides, as plain data for the page.

use serde::Serialize;

use crate::model::listing::OpcodeCount;
use crate::report::SourceListing;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ShaderCode {
    pub key: String,
    /// What the listing is, or why there is none.
    pub remark: String,
    /// The opcodes whose count changed, largest change first.
    pub opcodes: Vec<OpcodeCount>,
    pub diff: Option<UnifiedDiff>,
    pub diff_without_registers: Option<UnifiedDiff>,
    /// Each side's source lines with their code, where the driver can tell those.
    pub source: Vec<SourceListing>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct UnifiedDiff {
    /// Each starts with `@@`, `+`, `-` or a space.
    pub lines: Vec<String>,
    /// The count of lines that were cut from the end.
    pub left_out: usize,
}
