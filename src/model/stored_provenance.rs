//! A provenance as version 1 of the files has it. See docs/reference/run-files.md.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;

use serde::{Deserialize, Serialize};

use super::listing::{Count, Counted};
use super::side_words::split_words;
use super::{Api, Notice, Provenance, Remarks, Selection, Side, Validation};

#[derive(Serialize, Deserialize)]
pub(super) struct StoredProvenance {
    /// A Vulkan run names none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    api: Option<Api>,
    driver: String,
    version: String,
    build: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    revision: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    edits: Option<String>,
    vendor: u32,
    gpu: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    label: Option<String>,
    device: String,
    options: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    read_late: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    spirv_opt: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    counts: Vec<Count>,
    /// The side's options that have no field above, as words.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    other_options: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    driconf: Option<BTreeMap<String, String>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<Notice>,
    #[serde(default, skip_serializing_if = "Validation::is_all")]
    validation: Validation,
    #[serde(default, skip_serializing_if = "Remarks::is_empty")]
    remarks: Remarks,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    roots: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    other_api: Option<usize>,
    #[serde(default, skip_serializing_if = "Selection::is_whole")]
    selection: Selection,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    recipe: Vec<String>,
}

impl From<Provenance> for StoredProvenance {
    fn from(provenance: Provenance) -> Self {
        let mut side = provenance.side;
        Self {
            api: side.api.take().filter(|&api| api != Api::Vulkan),
            label: side.label.take(),
            options: take(&mut side.env),
            spirv_opt: side.spirv_opt.take(),
            counts: [take(&mut side.count), take(&mut side.count_output)].concat(),
            other_options: side.words(),
            driver: provenance.driver,
            version: provenance.version,
            build: provenance.build,
            revision: provenance.revision,
            edits: provenance.edits,
            vendor: provenance.vendor,
            gpu: provenance.gpu,
            device: provenance.device,
            read_late: provenance.read_late,
            driconf: provenance.driconf,
            warnings: provenance.warnings,
            validation: provenance.validation,
            remarks: provenance.remarks,
            roots: provenance.roots,
            other_api: Some(provenance.other_api).filter(|&count| count > 0),
            selection: provenance.selection,
            recipe: provenance.recipe,
        }
    }
}

impl From<StoredProvenance> for Provenance {
    fn from(stored: StoredProvenance) -> Self {
        let (count, count_output) = stored
            .counts
            .into_iter()
            .partition(|count| count.of == Counted::Code);
        Self {
            side: Side {
                api: stored.api.filter(|&api| api != Api::Vulkan),
                label: stored.label,
                env: stored.options,
                spirv_opt: stored.spirv_opt,
                count,
                count_output,
                ..known_options(&stored.other_options)
            },
            driver: stored.driver,
            version: stored.version,
            build: stored.build,
            revision: stored.revision,
            edits: stored.edits,
            vendor: stored.vendor,
            gpu: stored.gpu,
            device: stored.device,
            read_late: stored.read_late,
            driconf: stored.driconf,
            warnings: stored.warnings,
            validation: stored.validation,
            remarks: stored.remarks,
            roots: stored.roots,
            other_api: stored.other_api.unwrap_or(0),
            selection: stored.selection,
            recipe: stored.recipe,
        }
    }
}

/// An option of a later release is ignored, as any unknown field is.
fn known_options(words: &[String]) -> Side {
    let (_, mut options) = split_words(words).unwrap_or_default();
    options.retain(|option| Side::from_options([option.clone()]).is_ok());
    Side::from_options(options).unwrap_or_default()
}
