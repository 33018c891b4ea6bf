//! Where a run's numbers came from. Stored in run files, so it holds no time or absolute path.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{Hash, Key};
use crate::digest::Digest;
use crate::words::one_line;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Provenance {
    /// The driver's name for itself, such as `radv`.
    pub driver: String,
    /// Such as `Mesa 22.3.6`.
    pub version: String,
    /// The SHA-256 of the driver's binary.
    pub build: String,
    /// The commit that the driver was built from, where shaderstat built it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
    /// The PCI vendor id.
    pub vendor: u32,
    /// The target as `--gpu` spells it, or else the device's name.
    pub gpu: String,
    /// The device's name for itself.
    pub device: String,
    /// The variables that were set for the run, and the inherited ones that steer the driver.
    pub options: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spirv_opt: Option<String>,
    /// The driconf files that the driver reads, each with the start of its SHA-256. Older files do not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub driconf: Option<BTreeMap<String, String>>,
    /// Why this may not be the driver that was meant, or the options.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    #[serde(default, skip_serializing_if = "Selection::is_whole")]
    pub selection: Selection,
    /// For a baseline: the arguments of `baseline save NAME` that make it again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub recipe: Vec<String>,
}

impl Provenance {
    /// The target, unless the run was on whatever device the driver found.
    pub fn stand_in(&self) -> Option<String> {
        (self.gpu != self.device).then(|| self.gpu.clone())
    }

    /// Whether both runs used the same driver binary, target, options and driconf.
    pub fn same_configuration(&self, other: &Self) -> bool {
        self.gpu == other.gpu
            && self.differing_driconf(other).is_empty()
            && (&self.build, &self.device, &self.options, &self.spirv_opt)
                == (
                    &other.build,
                    &other.device,
                    &other.options,
                    &other.spirv_opt,
                )
    }

    /// The names of the driconf files that differ, or that only one run had.
    pub fn differing_driconf<'a>(&'a self, other: &'a Self) -> Vec<&'a str> {
        let (Some(own), Some(others)) = (&self.driconf, &other.driconf) else {
            return Vec::new();
        };
        let names = own
            .keys()
            .chain(others.keys().filter(|it| !own.contains_key(*it)));
        let differing = names.filter(|name| own.get(*name) != others.get(*name));
        differing.map(String::as_str).collect()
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
        write!(formatter, "), {gpu}")?;
        if gpu != device {
            write!(formatter, " [{device}]")?;
        }
        for (name, value) in &self.options {
            write!(formatter, ", {name}={value}")?;
        }
        match &self.spirv_opt {
            Some(passes) => write!(formatter, ", spirv-opt {passes}"),
            None if self.options.is_empty() => formatter.write_str(", no options"),
            None => Ok(()),
        }
    }
}

/// The part of the corpus that a run covers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Selection {
    /// Keys, or prefixes of keys.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub only: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sample_percent: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    /// For a shard: a digest of the work that all shards share out, by which `merge` tells a
    /// foreign one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard_of: Option<String>,
}

impl Selection {
    pub fn is_whole(&self) -> bool {
        *self == Self::default()
    }

    /// What makes it less than the corpus, such as `5% sample`.
    pub fn cuts(&self) -> Vec<String> {
        let only = match &self.only[..] {
            [] => None,
            [key] => Some(format!("only {}", one_line(key))),
            keys => Some(format!("only {} keys", keys.len())),
        };
        let sample = self.sample_percent.filter(|&percent| percent < 100.0);
        let sample = sample.map(|percent| format!("{percent}% sample"));
        let shard = self.shard.map(|shard| format!("shard {shard}"));
        [only, sample, shard].into_iter().flatten().collect()
    }

    /// Whether `app` may have a pipeline that it keeps, for one whose pipelines are not known.
    pub fn may_include(&self, app: &str) -> bool {
        let names_all = |key: &String| Key::new(key).in_app(app).is_some_and(|it| it.is_all());
        self.only.is_empty() || self.only.iter().any(names_all)
    }

    /// Tells which pipelines of `app` are kept by `--only` and `--sample`. A sample depends on the
    /// hash and on the part of the app's name that no corpus path changes, so it is the same on
    /// every side and machine, and a larger one contains a smaller.
    pub fn within(&self, app: &str) -> impl Fn(Hash) -> bool + use<> {
        let file_name = app.rsplit('/').next().unwrap_or(app);
        let stem = file_name.split('.').next().unwrap_or(app).to_owned();
        let position = move |hash: Hash| {
            let digest = Digest::of([stem.as_bytes(), &hash.0.to_le_bytes()]);
            digest.short() as f64 / u64::MAX as f64 * 100.0
        };
        let named = Vec::from_iter(self.only.iter().filter_map(|key| Key::new(key).in_app(app)));
        let (takes_all, sample) = (self.only.is_empty(), self.sample_percent);
        move |hash| {
            (takes_all || named.iter().any(|found| found.hashes.contains(&hash)))
                && sample.is_none_or(|percent| position(hash) <= percent)
        }
    }
}

/// Shard `index` of `count`, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    pub index: u32,
    pub count: u32,
}

impl Shard {
    pub const MAX_COUNT: u32 = 100_000;
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = || {
            let (index, count) = text.split_once('/')?;
            Some(Self {
                index: index.trim().parse().ok()?,
                count: count.trim().parse().ok()?,
            })
        };
        parse()
            .filter(|shard| {
                (1..=shard.count).contains(&shard.index) && shard.count <= Self::MAX_COUNT
            })
            .ok_or_else(|| {
                format!(
                    "expected I/N, with I from 1 to N and N at most {}, such as 2/8",
                    Self::MAX_COUNT
                )
            })
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.index, self.count)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded(16))]

        #[test]
        fn samples_have_their_size_and_nest(percent in 1.0..50.0f64) {
            let sample = |percent| {
                let selection = Selection { sample_percent: Some(percent), ..Selection::default() };
                (0..2000).filter(|&hash| selection.within("app")(Hash(hash))).collect::<Vec<_>>()
            };
            let (small, large) = (sample(percent), sample(percent * 2.0));
            prop_assert!((small.len() as f64 / 20.0 - percent).abs() < 4.0);
            prop_assert!(small.iter().all(|hash| large.contains(hash)));
        }
    }
}
