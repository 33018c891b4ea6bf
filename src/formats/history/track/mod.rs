//! The commits that a store knows for one target. They form trees, so that a rewritten branch
//! loses nothing.

mod index;
mod point;

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::{io, iter};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

pub use point::{Break, Extent, Point, Setup, Unusable};

use super::{DAMAGED, Snapshot, changes};
use crate::files;
use crate::formats::decoded;
use crate::model::{Api, InputKind, Provenance};

/// The file of a whole run of ten million shaders is smaller than this.
const MAX_FILE_GIB: u64 = 2;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Target {
    pub gpu: String,
    pub api: Api,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
}

impl Target {
    /// The name of the folder of this target's track.
    fn folder_name(&self) -> String {
        let mut name = if self.gpu.is_empty() {
            "default".to_owned()
        } else {
            self.gpu.clone()
        };
        // Only Vulkan compiles pipelines, but programs can go through OpenGL or through Zink.
        if self.api.input_kind() == InputKind::Programs {
            name += &format!("-{}", self.api);
        }
        if let Some(label) = &self.label {
            name += &format!("-{label}");
        }
        name.replace(
            |letter: char| !letter.is_alphanumeric() && letter != '-',
            "_",
        )
    }
}

#[derive(Clone)]
pub struct Track {
    pub folder: PathBuf,
    pub target: Target,
    pub points: Vec<Point>,
    /// The last point of each unbroken stretch of today's branch, oldest first.
    pub tips: Vec<usize>,
}

impl Track {
    pub fn is_in(folder: &Path) -> bool {
        folder.join(index::FILE_NAME).exists()
    }

    /// Opens the store's track for this target, or starts an empty one.
    pub fn open(store: &Path, target: Target) -> Result<Self> {
        let folder = store.join(target.folder_name());
        if Self::is_in(&folder) {
            Self::read(&folder)
        } else {
            Ok(Self {
                folder,
                target,
                points: Vec::new(),
                tips: Vec::new(),
            })
        }
    }

    pub(super) fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(index::FILE_NAME);
        index::read(folder).with_context(|| format!("cannot read {}", path.display()))
    }

    pub fn save(&self) -> Result<()> {
        let path = self.folder.join(index::FILE_NAME);
        files::write_atomically(&path, |out| index::write(self, out))
    }

    /// Writes what turns `old` into `new`, and returns the file's name, or `None` if they are
    /// alike.
    pub fn write_changes(
        &self,
        old: &Snapshot,
        new: &Snapshot,
        provenance: &Provenance,
    ) -> Result<Option<String>> {
        let Some(text) = changes::write(old, new, provenance)? else {
            return Ok(None);
        };
        let commit = provenance.revision.as_deref().unwrap_or_default();
        let name = format!("{commit:.11}-{:08x}.txt", crc32fast::hash(&text));
        files::write_atomically(&self.folder.join(&name), |out| Ok(out.write_all(&text)?))?;
        Ok(Some(name))
    }

    /// Hands the text of a file to `take`, if it has the checksum that is in its name.
    pub(super) fn with_file<T>(
        &self,
        name: &str,
        take: impl FnOnce(&str) -> Result<T>,
    ) -> Result<T> {
        let path = self.folder.join(files::name_of(name.as_ref()));
        read_checked(&path, name)
            .and_then(|text| take(text.trim()))
            .with_context(|| format!("cannot read {}", path.display()))
    }

    /// `index`, and then each point before it.
    pub fn ancestors(&self, index: usize) -> impl Iterator<Item = usize> {
        iter::successors(Some(index), |&child| self.points[child].parent)
    }

    /// The points up to `index`, oldest first.
    pub fn path_to(&self, index: usize) -> Vec<usize> {
        let mut path: Vec<_> = self.ancestors(index).collect();
        path.reverse();
        path
    }

    /// Today's branch, oldest first.
    pub fn branch(&self) -> Vec<usize> {
        self.tips
            .iter()
            .flat_map(|&tip| self.path_to(tip))
            .collect()
    }

    /// Whether the store lacks commits between `index` and `earlier`, the usable point before it on the branch.
    pub fn has_gap(&self, earlier: Option<usize>, index: usize) -> bool {
        earlier.is_some_and(|earlier| !self.ancestors(index).any(|ancestor| ancestor == earlier))
    }

    /// Why a segment starts at `index`. The setup may have changed in a gap, too.
    pub fn break_since(&self, earlier: Option<usize>, index: usize) -> Option<Break> {
        self.points[index].segment.or_else(|| {
            let earlier = earlier.filter(|_| self.has_gap(earlier, index))?;
            self.setup_at(index)?.break_from(self.setup_at(earlier)?)
        })
    }

    /// The point at which the segment of `index` starts.
    pub fn segment_of(&self, index: usize) -> Option<usize> {
        let mut oldest_setup = None;
        for ancestor in self.ancestors(index) {
            let point = &self.points[ancestor];
            if point.setup.is_none() {
                continue;
            }
            if point.segment.is_some() {
                return Some(ancestor);
            }
            // Where older commits were added later, a setup is stated twice, so look further back.
            oldest_setup = Some(ancestor);
        }
        oldest_setup
    }

    pub fn setup_at(&self, index: usize) -> Option<&Setup> {
        self.ancestors(index)
            .find_map(|ancestor| self.points[ancestor].setup.as_ref())
    }

    /// For each commit, the point from which its history goes on.
    pub fn latest_points(&self) -> HashMap<String, usize> {
        let mut superseded = HashSet::new();
        for point in &self.points {
            if let Some(parent) = point.parent
                && self.points[parent].commit == point.commit
            {
                superseded.insert(parent);
            }
        }
        let mut latest = HashMap::new();
        for (index, point) in self.points.iter().enumerate() {
            if !superseded.contains(&index) {
                latest.insert(point.commit.clone(), index);
            }
        }
        latest
    }
}

/// Reads a file of changes, and fails unless it has the checksum that ends `name`.
fn read_checked(path: &Path, name: &str) -> Result<String> {
    let size = fs::metadata(path).context(DAMAGED)?.len();
    ensure!(
        size <= MAX_FILE_GIB << 30,
        "it is over the limit of {MAX_FILE_GIB} GiB"
    );
    let text = io::read_to_string(decoded(File::open(path)?)).context(DAMAGED)?;
    // The sum is taken line by line, since Git may have changed the line endings.
    let mut checksum = crc32fast::Hasher::new();
    for line in text.lines().filter(|line| !line.is_empty()) {
        checksum.update(line.as_bytes());
        checksum.update(b"\n");
    }
    ensure!(
        name.ends_with(&format!("-{:08x}.txt", checksum.finalize())),
        "it does not have the checksum in its name; {DAMAGED}"
    );
    Ok(text)
}
