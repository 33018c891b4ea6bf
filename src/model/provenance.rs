//! Where a run's numbers came from. Run files store it, so it holds no time or absolute path.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use super::stored_provenance::StoredProvenance;
use super::{Api, Notice, Recipe, Remarks, Selection, Side, Validation};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredProvenance", into = "StoredProvenance")]
pub struct Provenance {
    /// The side's label and compiler settings. Its variables include the inherited ones that the
    /// driver read. The fields below say what its driver and its GPU turned out to be.
    pub side: Side,
    /// The driver's name for itself, such as `radv`.
    pub driver: String,
    /// Such as `Mesa 22.3.6`.
    pub version: String,
    /// The SHA-256 of the driver's binary.
    pub build: String,
    /// The commit that the driver was built from, where shaderstat built it.
    pub revision: Option<String>,
    /// What the sources had beyond that commit, such as `uncommitted edits`.
    pub edits: Option<String>,
    /// The PCI vendor id.
    pub vendor: u32,
    /// The target as `--gpu` spells it, or else the device's name.
    pub gpu: String,
    /// The device's name for itself.
    pub device: String,
    /// A shard names the variables that the driver read only for some pipeline, since other shards may lack them.
    pub read_late: BTreeSet<String>,
    /// The driconf files that the driver reads, each with the start of its SHA-256. Older files do not say.
    pub driconf: Option<BTreeMap<String, String>>,
    /// Why this may not be the driver that was meant, or the options.
    pub warnings: Vec<Notice>,
    /// A driver that has no checks to turn off counts as validating all.
    pub validation: Validation,
    pub remarks: Remarks,
    /// A corpus of several roots has the starts of the apps' paths that their names leave out.
    pub roots: BTreeSet<String>,
    /// How many files of the corpus were left out because they are for the other API.
    pub other_api: usize,
    pub selection: Selection,
    /// A baseline and a history have the arguments that make the run again.
    pub recipe: Vec<String>,
}

impl Provenance {
    pub fn api(&self) -> Api {
        self.side.api.unwrap_or_default()
    }

    /// The recipe, if it has one that this release can follow.
    pub fn stored_recipe(&self) -> Option<Recipe> {
        Recipe::from_stored(&self.recipe)
            .ok()
            .filter(|recipe| !recipe.paths.is_empty())
    }

    /// The target, unless the run was on whatever device the driver found.
    pub fn stand_in(&self) -> Option<String> {
        (self.gpu != self.device).then(|| self.gpu.clone())
    }

    /// Whether both runs are of one GPU and one API.
    pub fn has_target_of(&self, other: &Self) -> bool {
        self.gpu == other.gpu && self.api() == other.api()
    }

    /// Whether both runs used the same driver binary, target, options and driconf.
    pub fn same_configuration(&self, other: &Self) -> bool {
        self.build == other.build
            && self.gpu == other.gpu
            && self.device == other.device
            && self.side.compiler_settings() == other.side.compiler_settings()
            && self.differing_driconf(other).is_empty()
    }

    /// The names of the driconf files that differ, or that only one run had.
    pub fn differing_driconf<'a>(&'a self, other: &'a Self) -> Vec<&'a str> {
        let (Some(own), Some(others)) = (&self.driconf, &other.driconf) else {
            return Vec::new();
        };
        let only_in_other = others.keys().filter(|name| !own.contains_key(*name));
        own.keys()
            .chain(only_in_other)
            .filter(|name| own.get(*name) != others.get(*name))
            .map(String::as_str)
            .collect()
    }

    /// How this differs from `expected`, to follow the word "with".
    pub fn contrasted_with(&self, expected: &Self) -> String {
        match self.differing_driconf(expected).join(", ") {
            names if names.is_empty() => format!("[{self}], not [{expected}]"),
            names => format!("[{self}], not [{expected}], and with other driconf ({names})"),
        }
    }
}

impl fmt::Display for Provenance {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            driver,
            version,
            build,
            gpu,
            device,
            ..
        } = self;
        write!(formatter, "{driver}, {version} (build {build:.8}")?;
        if let Some(revision) = &self.revision {
            write!(formatter, " of commit {revision:.11}")?;
        }
        if let Some(edits) = &self.edits {
            write!(formatter, " with {edits}")?;
        }
        write!(formatter, "), {gpu}")?;
        if gpu != device {
            write!(formatter, " [{device}]")?;
        }

        let options = self.described_options();
        if options.is_empty() {
            formatter.write_str(", no options")
        } else {
            write!(formatter, ", {}", options.join(", "))
        }
    }
}

impl Provenance {
    fn described_options(&self) -> Vec<String> {
        let variables = self
            .side
            .env
            .iter()
            .map(|(name, value)| format!("{name}={value}"));
        let mut described: Vec<_> = variables.collect();
        for option in self.side.options() {
            match option.name.as_str() {
                // The variables are listed above, and headings and columns show the others.
                "env" | "api" | "label" | "count" | "count-output" => {}
                "wrapper" => described.push(format!("under `{}`", option.value)),
                name => described.push(format!("{name} {}", option.value)),
            }
        }
        described.extend(
            self.remarks
                .shaders
                .iter()
                .map(|place| format!("the shaders of {place}")),
        );
        if !self.validation.is_all() {
            described.push(format!("validating {}", self.validation));
        }
        described
    }
}
