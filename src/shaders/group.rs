//! Sorting shaders' files into apps: by stem, without copies, and once for each variant.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::CorpusSource;
use super::file::ShaderFile;
use super::language::Language;
use crate::digest::Digest;
use crate::files::name_of;
use crate::model::{Remarks, ShaderOptions};
use crate::passed_over::{PassedOver, Unread};
use crate::settings::FittingTables;

/// The files of one folder that share a stem. They make one app.
#[derive(Debug)]
pub struct ShaderGroup {
    /// The files' folder, their stem and any variant, such as `corpus/post/bloom@half`.
    pub stem: PathBuf,
    pub members: Vec<GroupMember>,
}

#[derive(Debug)]
pub struct GroupMember {
    pub file: ShaderFile,
    /// The path by which the user knows the file, which is the same on every side.
    pub original: PathBuf,
    pub options: ShaderOptions,
    /// The folders above the file's own, up to the one that was named, nearest first.
    pub above: Vec<PathBuf>,
    /// Where the compiler in `options` runs.
    pub compiler_folder: PathBuf,
    /// The compiled copy to read if the source does not compile.
    pub fallback: Option<PathBuf>,
    /// Whether its SPIR-V is to name its source lines.
    pub has_lines: bool,
}

impl ShaderGroup {
    pub fn files(&self) -> Vec<PathBuf> {
        self.members
            .iter()
            .map(|member| member.file.path.clone())
            .collect()
    }
}

/// Sorts `files` into groups, in the order of their stems.
pub fn groups(
    mut files: Vec<ShaderFile>,
    corpus: &CorpusSource,
    passed_over: &mut PassedOver,
    remarks: &mut Remarks,
) -> Vec<ShaderGroup> {
    files.sort_by(|one, other| one.path.cmp(&other.path));
    let copies: Vec<_> = corpus
        .paths
        .iter()
        .map(|path| corpus.copy_of(path))
        .collect();
    let named_paths: HashSet<_> = copies.iter().map(PathBuf::as_path).collect();
    let mut fallbacks = drop_twins(&mut files, corpus, passed_over, remarks);
    files.retain(|file| match file.language {
        // A file that was named gets an error instead.
        Some(language) if !has_compiler(file, corpus) && !named_paths.contains(&*file.path) => {
            passed_over.add(Unread::Language(language.name()), file.path.clone());
            false
        }
        _ => true,
    });
    let mut groups = Vec::new();
    let mut from_tables = BTreeSet::new();
    for (stem, files) in by_stem(files, remarks) {
        let fit = |file: &ShaderFile| corpus.tables_for(&file.path);
        let tables: Vec<_> = files.iter().map(fit).collect();
        let named = tables.iter().flat_map(FittingTables::variants);
        let mut variants: BTreeSet<_> = named.map(Some).collect();
        if variants.is_empty() {
            variants.insert(None);
        }
        for variant in variants {
            let mut stem = stem.clone().into_os_string();
            if let Some(name) = variant {
                stem.push(format!("@{name}"));
            }
            let mut members = Vec::new();
            for (file, tables) in files.iter().zip(&tables) {
                let options = tables.options(variant);
                for option in options.described() {
                    from_tables.insert(format!("{} {variant:?} {option}", name_of(&file.path)));
                }
                let mut options = options.overridden_by(&corpus.shaders);
                for folder in &mut options.includes {
                    *folder = corpus.copy_or_original(folder);
                }
                let compiler_folder = match corpus.shaders.compiler {
                    Some(_) => Path::new("."),
                    None => &corpus.root,
                };
                // One compiled copy cannot stand for several variants.
                let fallback = fallbacks.remove(&file.path).filter(|_| variant.is_none());
                members.push(GroupMember {
                    file: file.clone(),
                    original: corpus.original_of(&file.path),
                    options,
                    above: folders_above(&file.path, &named_paths),
                    compiler_folder: compiler_folder.to_owned(),
                    fallback,
                    has_lines: corpus.has_lines,
                });
            }
            groups.push(ShaderGroup {
                stem: stem.into(),
                members,
            });
        }
    }
    if !groups.is_empty() {
        remarks.options.extend(corpus.shaders.described());
    }
    if !from_tables.is_empty() {
        let digest = Digest::of(from_tables).to_string();
        remarks.options.insert(format!(
            "[[shaders]] tables that have the digest {digest:.8}"
        ));
    }
    groups
}

fn has_own_compiler(file: &ShaderFile, corpus: &CorpusSource) -> bool {
    let tables = corpus.tables_for(&file.path);
    let variant = tables.variants().pop_first();
    corpus.shaders.compiler.is_some() || tables.options(variant).compiler.is_some()
}

fn has_compiler(file: &ShaderFile, corpus: &CorpusSource) -> bool {
    match file.language {
        None | Some(Language::VkRunner) => true,
        Some(language) => {
            has_own_compiler(file, corpus) || language.usual_command(&file.path).is_some()
        }
    }
}

/// Keeps one of each source and its compiled copy, and gives the copy that each kept source may fall back on.
///
/// The source is never out of date, so it wins. One that is no GLSL, or has an unusual name, wins only
/// where the sources are the point, since stored runs have the copy's keys for those.
fn drop_twins(
    files: &mut Vec<ShaderFile>,
    corpus: &CorpusSource,
    passed_over: &mut PassedOver,
    remarks: &mut Remarks,
) -> HashMap<PathBuf, PathBuf> {
    let beside = |file: &ShaderFile, name: &str| file.path.with_file_name(name.to_lowercase());
    let modules = files.iter().filter(|file| file.is_spirv());
    let modules: HashMap<_, _> = modules
        .map(|module| (beside(module, &name_of(&module.path)), module))
        .collect();
    let mut dropped = BTreeMap::new();
    let mut fallbacks = HashMap::new();
    for source in files.iter().filter(|file| !file.is_spirv()) {
        let find = |name: &String| modules.get(&beside(source, name));
        let copies: Vec<_> = source.compiled_names().iter().filter_map(find).collect();
        let of_stem = find(&format!("{}.spv", source.stem.display()));
        let Some(module) = copies.first().copied().or(of_stem) else {
            continue;
        };
        let is_the_point = has_own_compiler(source, corpus)
            || (corpus.origin.is_some()
                && !source.is_other_language()
                && has_compiler(source, corpus));
        if !is_the_point {
            if !source.has_usual_name || source.is_other_language() {
                dropped.insert(source.path.clone(), Unread::Compiled);
                continue;
            }
            if !is_edited_since(&source.path, &module.path) {
                fallbacks.insert(source.path.clone(), module.path.clone());
            }
        }
        for copy in copies {
            dropped.insert(copy.path.clone(), Unread::Copy);
            // A copy with its source's stem is in no stored run, so it explains no difference.
            if copy.stem != source.stem {
                remarks.copies.insert(name_of(&copy.path));
            }
        }
    }
    files.retain(|file| !dropped.contains_key(&file.path));
    for (path, kind) in dropped {
        passed_over.add(kind, path);
    }
    fallbacks
}

/// An older copy must not hide an edit that broke its source. A checkout writes both at about one time.
fn is_edited_since(source: &Path, copy: &Path) -> bool {
    const CHECKOUT_TIME: Duration = Duration::from_secs(2);
    let modified = |path: &Path| path.metadata().and_then(|found| found.modified()).ok();
    modified(source) > modified(copy).map(|time| time + CHECKOUT_TIME)
}

fn by_stem(files: Vec<ShaderFile>, remarks: &mut Remarks) -> BTreeMap<PathBuf, Vec<ShaderFile>> {
    let stem_of = |file: &ShaderFile| file.path.with_file_name(&file.stem);
    let usual = files.iter().filter(|file| file.has_usual_name);
    let taken: HashSet<_> = usual
        .clone()
        .map(|file| (stem_of(file), file.stage))
        .collect();
    let usual_stems: HashSet<_> = usual.map(stem_of).collect();
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for file in files {
        let mut stem = stem_of(&file);
        if !file.has_usual_name && usual_stems.contains(&stem) {
            // A second shader for a stage would change the first one's key, so it stays alone.
            // A module's stage is not known yet, and may be the same.
            let is_taken = |stage| taken.contains(&(stem.clone(), stage));
            if file.language.is_some() || is_taken(file.stage) || is_taken(None) {
                stem = file.path.clone();
            } else {
                remarks.joined.insert(name_of(&file.path));
            }
        }
        groups.entry(stem).or_default().push(file);
    }
    groups
}

fn folders_above(file: &Path, named: &HashSet<&Path>) -> Vec<PathBuf> {
    let mut folders: Vec<_> = file.ancestors().skip(2).map(Path::to_owned).collect();
    let outermost = folders
        .iter()
        .rposition(|folder| named.contains(folder.as_path()));
    folders.truncate(outermost.map_or(0, |position| position + 1));
    folders
}
