//! One group's files, compiled, linked and made into an archive's entries.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;

use super::command::Compilers;
use super::group::ShaderGroup;
use super::link::{self, Dialect, ShaderInFile};
use super::pipeline;
use crate::cache::Cache;
use crate::digest::Digest;
use crate::files::name_of;
use crate::foz::Entry;
use crate::model::{Hash, ShaderOptions};

/// What a group became.
#[derive(Debug, Default)]
pub struct BuiltGroup {
    /// A complete archive: application info, modules, layouts and pipelines.
    pub entries: Vec<Entry>,
    /// Each file that is left out, and a message that starts with its name.
    pub problems: Vec<(PathBuf, String)>,
    /// The files that its sources include.
    pub included: BTreeSet<PathBuf>,
    /// The folders above its own that it needs for them, which a file named alone would lack.
    pub folders_above: Vec<PathBuf>,
    /// The `.spv` files that are left out in favour of their sources.
    pub(super) copies: Vec<PathBuf>,
    /// Why stages are not linked.
    pub(super) apart: Vec<String>,
    pub(super) unset_workgroups: Vec<String>,
    pub(super) used_defines: BTreeSet<String>,
    pub(super) used_specs: BTreeSet<u32>,
    pub(super) uses_workgroup_size: bool,
    /// The specialization constants that nothing sets, as in `TILE (ID 3)`.
    pub default_constants: BTreeSet<String>,
    /// Each `.spv` file that is read because its source does not compile, and that source's first error.
    pub(super) fallbacks: Vec<(PathBuf, String)>,
}

impl BuiltGroup {
    /// A pipeline's hash follows `name` and the pipeline's kind, not the content.
    pub(super) fn of(
        group: &ShaderGroup,
        name: &str,
        compilers: &Compilers,
        cache: &Cache,
    ) -> Self {
        let mut built = Self::default();
        let shaders = built.load_all(group, compilers, cache);
        let copies = compiled_copies(&shaders);
        // Copies are dropped only after linking, so that the keys of their sources do not depend on it.
        for (kind, mut shaders) in link::pipelines(shaders) {
            for copy in shaders.extract_if(.., |shader| copies.contains(&shader.file)) {
                built.copies.push(group.stem.with_file_name(copy.file));
            }
            if shaders.is_empty() {
                continue;
            }
            for (kind, shaders) in link::agreeing_parts(&kind, shaders, &mut built.apart) {
                let hash = Hash(Digest::of([name, &kind]).short());
                built.add_pipeline(group, hash, &shaders);
            }
        }
        built.tidied()
    }

    fn add_pipeline(&mut self, group: &ShaderGroup, hash: Hash, shaders: &[ShaderInFile]) {
        let is_used = |file: String| shaders.iter().any(|shader| shader.file == file);
        let members = group.members.iter();
        let options = members
            .filter(|member| is_used(name_of(&member.file.path)))
            .map(|member| &member.options)
            .fold(ShaderOptions::default(), ShaderOptions::overridden_by);
        // A group is one archive, and so has one device.
        let robustness = group
            .members
            .iter()
            .filter_map(|member| member.options.robustness);
        let options = ShaderOptions {
            robustness: robustness.max(),
            ..options
        };
        match pipeline::entries(hash, shaders, &options) {
            Ok(entries) => self.entries.extend(entries),
            Err(error) => {
                let mut files: Vec<_> = shaders.iter().map(|shader| shader.file.as_str()).collect();
                files.dedup();
                let message = format!("{}: {error:#}", files.join(", "));
                self.problems
                    .push((group.stem.with_file_name(files[0]), message));
            }
        }
    }

    /// Sorts the entries, and keeps one of each object that pipelines share.
    pub(super) fn tidied(mut self) -> Self {
        self.entries.sort_by_key(|entry| entry.id);
        self.entries.dedup_by_key(|entry| entry.id);
        self
    }
}

/// The names of the `.spv` files that hold one shader, of a stage that the group also has as source.
fn compiled_copies(shaders: &[ShaderInFile]) -> HashSet<String> {
    let mut source_stages = BTreeSet::new();
    let mut counts: HashMap<&str, usize> = HashMap::new();
    for in_file in shaders {
        *counts.entry(&in_file.file).or_default() += 1;
        if in_file.dialect != Dialect::SpirV {
            source_stages.insert(in_file.shader.stage);
        }
    }
    let is_copy = |in_file: &&ShaderInFile| {
        in_file.dialect == Dialect::SpirV
            && counts[in_file.file.as_str()] == 1
            && source_stages.contains(&in_file.shader.stage)
    };
    shaders
        .iter()
        .filter(is_copy)
        .map(|copy| copy.file.clone())
        .collect()
}
