//! What was decided about a corpus's loose shaders. It explains runs that differ although the
//! compiler does not.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::words::first_few;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Remarks {
    /// For each pair of stages that is not linked, the reason.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub apart: BTreeSet<String>,
    /// The names of the `.spv` files that are left out in favour of their sources.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub copies: BTreeSet<String>,
    /// The sources with less usual names that are linked with the other stages of their name. A
    /// stored run may have compiled them with a generated partner instead.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub joined: BTreeSet<String>,
    /// Defines and specialization constants.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub options: BTreeSet<String>,
    /// The version of glslang, if it compiled any of the shaders.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub glslang: Option<String>,
    /// The name of each other compiler, with the start of the digest of its programs.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub compilers: BTreeSet<String>,
    /// Where the side took its shaders from, if it named a place.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shaders: Option<String>,
}

impl Remarks {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// A sentence for each kind of which the run `label` has something that the other lacks.
    pub fn beyond(&self, other: &Self, label: &str) -> Vec<String> {
        let kinds = [
            (
                &self.apart,
                &other.apart,
                "compiles apart these stages, which disagree",
            ),
            (
                &self.copies,
                &other.copies,
                "leaves out these compiled copies of its sources",
            ),
            (
                &self.joined,
                &other.joined,
                "links these files with the other stages of their name",
            ),
            (&self.options, &other.options, "compiles loose shaders with"),
            (&self.compilers, &other.compilers, "makes its SPIR-V with"),
        ];
        let mut sentences = Vec::new();
        for (own, others, action) in kinds {
            if let Some(items) = first_few(own.difference(others)) {
                sentences.push(format!(
                    "shaders may differ whatever the compiler does, since only the {label} {action}: {items}"
                ));
            }
        }
        sentences
    }
}
