//! Making the loose shaders of one corpus into pipelines, and telling what was decided on the way.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::command::Compilers;
use super::language::Language;
use super::{BuiltGroup, CorpusSource, ShaderFile, ShaderGroup, glslang, group, opening};
use crate::cache::Cache;
use crate::events::{NoticeLog, Progress};
use crate::files::{self, name_of};
use crate::meter::Meter;
use crate::model::{FileSource, Notice, Remarks};
use crate::passed_over::{PassedOver, Unread};
use crate::words::first_few;

pub struct Maker<'a> {
    pub corpus: &'a CorpusSource,
    pub cache: &'a Cache,
    pub notices: &'a NoticeLog<'a>,
    pub passed_over: &'a mut PassedOver,
    pub remarks: Remarks,
    /// The options that no shader has a use for, as they are typed.
    pub unused_options: Vec<String>,
}

impl<'a> Maker<'a> {
    pub fn new(
        corpus: &'a CorpusSource,
        cache: &'a Cache,
        notices: &'a NoticeLog,
        passed_over: &'a mut PassedOver,
    ) -> Self {
        Self {
            corpus,
            cache,
            notices,
            passed_over,
            remarks: Remarks::default(),
            unused_options: Vec::new(),
        }
    }

    /// Builds each group, with pipeline hashes that follow the last part of its stem.
    pub fn make(&mut self, files: Vec<ShaderFile>) -> Result<Vec<(ShaderGroup, BuiltGroup)>> {
        self.make_named(files, |groups| {
            groups.iter().map(|group| name_of(&group.stem)).collect()
        })
    }

    /// Builds each group, with pipeline hashes that follow the name that `names` gives it.
    pub(super) fn make_named(
        &mut self,
        files: Vec<ShaderFile>,
        names: fn(&[ShaderGroup]) -> Vec<String>,
    ) -> Result<Vec<(ShaderGroup, BuiltGroup)>> {
        let groups = group::groups(files, self.corpus, self.passed_over, &mut self.remarks);
        ensure_include_folders(&groups)?;
        let compilers = Compilers::of(&groups, self.corpus, self.cache)?;
        self.remarks.compilers = compilers.described();
        let mut members = groups.iter().flat_map(|group| &group.members);
        let needs_glslang = members.any(|member| {
            let file = &member.file;
            file.language == Some(Language::VkRunner)
                || (file.stage.is_some() && member.options.compiler.is_none())
        });
        if needs_glslang {
            // This fails once for what would otherwise fail for every shader.
            glslang::program()?;
            self.remarks.glslang = glslang::version(self.cache).ok();
        }
        let built = self.build_all(&groups, names(&groups), &compilers);
        let mut made: Vec<_> = groups.into_iter().zip(built).collect();
        self.excuse_included_files(&mut made);

        let built: Vec<_> = made.iter().map(|(_, built)| built).collect();
        self.record_copies(&built);
        self.note_fallbacks(&built);
        self.note_stages_apart(&built);
        self.note_unset_workgroups(&built);
        self.warn_of_unused_options(&built);
        self.note_unused_tables(&made);
        self.warn_of_unused_settings(&made);
        self.warn_of_borrowed_files(&built, &compilers);
        Ok(made)
    }

    fn build_all(
        &self,
        groups: &[ShaderGroup],
        names: Vec<String>,
        compilers: &Compilers,
    ) -> Vec<BuiltGroup> {
        let meter = Meter::new(
            groups.len() as u64,
            Progress::Preparing,
            self.notices.events,
        );
        let cache = self.cache;
        let build = |(group, name): (&ShaderGroup, String)| {
            let built = BuiltGroup::of(group, &name, compilers, cache);
            meter.add(1);
            built
        };
        groups.par_iter().zip(names).map(build).collect()
    }

    /// A file that others include need not compile alone, whatever its name.
    fn excuse_included_files(&mut self, made: &mut Vec<(ShaderGroup, BuiltGroup)>) {
        let included = made.iter().flat_map(|(_, built)| &built.included);
        let included: HashSet<_> = included.cloned().collect();
        if included.is_empty() {
            return;
        }
        let is_included = |path: &Path| included.contains(&files::resolved(path));
        self.passed_over.forget_included(is_included);
        let is_whole_shader = |path: &Path| opening(path).is_none_or(|text| text.contains("main"));
        let is_excused = |path: &Path| is_included(path) && !is_whole_shader(path);
        for (group, built) in made.iter_mut() {
            built.problems.retain(|(path, _)| !is_excused(path));
            group
                .members
                .retain(|member| !is_excused(&member.file.path));
        }
        made.retain(|(group, _)| !group.members.is_empty());
    }

    fn record_copies(&mut self, built: &[&BuiltGroup]) {
        for path in built.iter().flat_map(|group| &group.copies) {
            self.remarks.copies.insert(name_of(path));
            self.passed_over.add(Unread::Copy, path.clone());
        }
    }

    fn note_fallbacks(&mut self, built: &[&BuiltGroup]) {
        let mut described = Vec::new();
        for (copy, error) in built.iter().flat_map(|group| &group.fallbacks) {
            self.passed_over.remove(Unread::Copy, copy);
            self.remarks.copies.remove(&name_of(copy));
            described.push(format!("{} ({error})", name_of(copy)));
        }
        if let Some(copies) = first_few(described) {
            let notice = Notice::note(format_args!(
                "these are read in place of their sources, which do not compile, so no edit of those is seen: {copies}"
            ));
            self.notices.add(
                notice.with_advice(
                    "give the macros of their build with -D or in a [[shaders]] table",
                ),
            );
        }
    }

    fn note_stages_apart(&mut self, built: &[&BuiltGroup]) {
        for group in built {
            self.remarks.apart.extend(group.apart.iter().cloned());
        }
        if let Some(reasons) = first_few(&self.remarks.apart) {
            self.notices.add(Notice::note(format_args!(
                "stages that disagree are compiled apart, each with partners: {reasons}"
            )));
        }
    }

    fn note_unset_workgroups(&self, built: &[&BuiltGroup]) {
        let unset: BTreeSet<_> = built
            .iter()
            .flat_map(|group| &group.unset_workgroups)
            .collect();
        if let Some(shaders) = first_few(unset) {
            let notice = Notice::note(format_args!(
                "a size or a specialization constant that is not set leaves a workgroup size of 1, which no application runs, in {shaders}"
            ));
            self.notices
                .add(notice.with_advice("set it with --workgroup-size X,Y,Z or --spec ID=VALUE"));
        }
    }

    fn warn_of_unused_options(&mut self, built: &[&BuiltGroup]) {
        let typed = &self.corpus.shaders;
        let mut unused = Vec::new();
        for name in typed.defines.keys() {
            if !built.iter().any(|group| group.used_defines.contains(name)) {
                unused.push(format!("-D {name}"));
            }
        }
        // A shader that does not compile has shown none of its constants.
        if built.iter().all(|group| group.problems.is_empty()) {
            for id in typed.specs.keys() {
                if !built.iter().any(|group| group.used_specs.contains(id)) {
                    unused.push(format!("--spec {id}"));
                }
            }
            if typed.workgroup_size.is_some()
                && !built.iter().any(|group| group.uses_workgroup_size)
            {
                unused.push("--workgroup-size".to_owned());
            }
        }
        if typed.compiler.is_some() && self.remarks.compilers.is_empty() {
            unused.push("--compiler".to_owned());
        }
        if let Some(options) = first_few(&unused) {
            self.notices.add(Notice::warning(format_args!(
                "no loose shader has a use for these, and captures cannot be changed: {options}"
            )));
        }
        self.unused_options = unused;
    }

    fn warn_of_unused_settings(&self, made: &[(ShaderGroup, BuiltGroup)]) {
        // The shader that has a use for them may be one that failed, or that was not named.
        let is_whole_corpus = self.corpus.paths.iter().all(|path| path.is_dir());
        if !is_whole_corpus || made.iter().any(|(_, built)| !built.problems.is_empty()) {
            return;
        }
        let (mut given, mut used) = (BTreeSet::new(), BTreeSet::new());
        let constant = |id| format!("constant {id}");
        for (group, built) in made {
            for member in &group.members {
                given.extend(member.options.defines.keys().cloned());
                given.extend(member.options.specs.keys().copied().map(constant));
            }
            used.extend(built.used_defines.iter().cloned());
            used.extend(built.used_specs.iter().copied().map(constant));
        }
        let typed = &self.corpus.shaders;
        used.extend(typed.defines.keys().cloned());
        used.extend(typed.specs.keys().copied().map(constant));
        if let Some(names) = first_few(given.difference(&used)) {
            self.notices.add(Notice::warning(format_args!(
                "the [[shaders]] tables set these, but none of their shaders has a use for them: {names}"
            )));
        }
    }

    /// What a revision or a folder lacks is read where the user has it, and so is the same on both sides.
    fn warn_of_borrowed_files(&self, built: &[&BuiltGroup], compilers: &Compilers) {
        let Some((mirror, origin)) = self.corpus.mirror.as_ref().zip(self.corpus.origin.as_ref())
        else {
            return;
        };
        let included = built.iter().flat_map(|group| &group.included);
        let scripts = compilers.scripts();
        let borrowed: BTreeSet<_> = included
            .filter(|file| !file.starts_with("/usr"))
            .chain(scripts.filter(|file| file.starts_with(&mirror.original)))
            .filter(|file| !file.starts_with(&mirror.copy))
            .map(|file| files::argument(file))
            .collect();
        if let Some(borrowed) = first_few(borrowed) {
            let (place, advice) = match origin {
                FileSource::Path(_) => (
                    "the other folder",
                    "name a folder that has the whole project",
                ),
                _ => (
                    "a revision",
                    "commit them, or save a run of each side after its own build",
                ),
            };
            let notice = Notice::warning(format_args!(
                "the shaders of {place} are compiled with these files as they are now, so a change in them is not seen: {borrowed}"
            ));
            self.notices.add(notice.with_advice(advice));
        }
    }

    fn note_unused_tables(&self, made: &[(ShaderGroup, BuiltGroup)]) {
        let tables = &self.corpus.shader_tables;
        if tables.is_empty() || made.is_empty() {
            return;
        }
        let mut members = made.iter().flat_map(|(group, _)| &group.members);
        if members.all(|member| self.corpus.tables_for(&member.file.path).is_empty()) {
            let notice = Notice::note("no [[shaders]] table fits any of these shaders")
                .with_advice("globs start at the folder of shaderstat.toml");
            self.notices.events.tell(&notice);
        }
    }
}

fn ensure_include_folders(groups: &[ShaderGroup]) -> Result<()> {
    let folders: BTreeSet<_> = groups
        .iter()
        .flat_map(|group| &group.members)
        .flat_map(|member| &member.options.includes)
        .collect();
    for folder in folders {
        ensure!(
            folder.is_dir(),
            "{} is no folder to include files from; mend -I, or `includes` in shaderstat.toml",
            folder.display()
        );
    }
    Ok(())
}
