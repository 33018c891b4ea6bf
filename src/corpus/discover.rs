//! Walking the given paths for captures, loose shaders and OpenGL programs.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use walkdir::WalkDir;

use super::captures::{is_archive, is_side_file};
use super::lookalike::why_unread;
use super::program::is_program;
use super::steam::{self, Game};
use crate::events::{Events, NoticeLog};
use crate::files::resolved;
use crate::model::{InputKind, Notice};
use crate::passed_over::{PassedOver, Unread};
use crate::shaders::{CorpusSource, ShaderFile};

/// What some paths hold, each file once.
#[derive(Default)]
pub struct FoundFiles {
    pub shaders: Vec<ShaderFile>,
    pub programs: Vec<PathBuf>,
    /// Archives, and whatever else was named or cannot be looked at.
    pub others: Vec<PathBuf>,
    pub games: Vec<Game>,
    pub passed_over: PassedOver,
}

impl FoundFiles {
    /// The kind of input that is compiled where no API is named.
    pub(super) fn usual_kind(&self) -> InputKind {
        // A closed folder or a broken link could hold either kind, so it does not decide.
        let has_pipelines = !self.shaders.is_empty()
            || !self.games.is_empty()
            || self
                .others
                .iter()
                .any(|file| is_input(file) || file.is_file());
        if has_pipelines || self.programs.is_empty() {
            InputKind::Pipelines
        } else {
            InputKind::Programs
        }
    }

    /// The kinds of input that there are.
    pub(super) fn kinds(&self) -> Vec<InputKind> {
        match self.usual_kind() {
            InputKind::Pipelines if !self.programs.is_empty() => {
                vec![InputKind::Pipelines, InputKind::Programs]
            }
            only => vec![only],
        }
    }
}

pub fn find_files(source: &CorpusSource, notices: &NoticeLog) -> Result<FoundFiles> {
    let found = match source.mirror {
        Some(_) => find_in_mirror(source, notices)?,
        None => find_below(&source.paths, source, notices)?,
    };
    if found.shaders.len() + found.programs.len() + found.others.len() + found.games.len() == 0 {
        if let Some(origin) = source.origin.as_ref().filter(|_| source.mirror.is_some()) {
            bail!(
                "{origin} has no shaders at the paths that were named, so there is nothing to compare; if they have moved, name a folder that holds both places"
            );
        }
        match found.passed_over.note() {
            Some(note) => bail!("no pipelines were found; shaderstat {note}"),
            None => bail!("no pipelines were found; name a capture, a shader or a folder of them"),
        }
    }
    Ok(found)
}

/// Shaders and programs come from the mirror. Captures are no sources, so they come from where they are named.
fn find_in_mirror(source: &CorpusSource, notices: &NoticeLog) -> Result<FoundFiles> {
    let mut originals = source.paths.clone();
    originals.retain(|path| path.exists() || !source.copy_of(path).exists());
    let as_named = find_below(&originals, source, &NoticeLog::new(&Events::to(|_| {})))?;
    let mut copies: Vec<_> = source
        .paths
        .iter()
        .map(|path| source.copy_of(path))
        .collect();
    copies.retain(|copy| copy.exists());
    Ok(FoundFiles {
        others: as_named.others,
        games: as_named.games,
        ..find_below(&copies, source, notices)?
    })
}

fn find_below(paths: &[PathBuf], source: &CorpusSource, notices: &NoticeLog) -> Result<FoundFiles> {
    let mut search = Search {
        source,
        files: Vec::new(),
        libraries: Vec::new(),
        passed_over: PassedOver::default(),
        notices,
    };
    for path in paths {
        search.add_named(path)?;
    }
    let games = search.games();

    let game_files = games.iter().flat_map(|game| &game.files);
    let mut seen: HashSet<_> = game_files.map(|file| resolved(file)).collect();
    let mut found = FoundFiles {
        games,
        passed_over: search.passed_over,
        ..FoundFiles::default()
    };
    let mut real_folders = HashMap::new();
    for file in search.files {
        // Resolving takes a system call for each part of a path, so a folder is resolved once.
        let real = match file.file_name().filter(|_| !file.is_symlink()) {
            Some(name) => real_folders
                .entry(file.with_file_name("."))
                .or_insert_with_key(|folder: &PathBuf| resolved(folder))
                .join(name),
            None => resolved(&file),
        };
        if !seen.insert(real) {
            continue;
        }
        match ShaderFile::of(&file) {
            Some(shader) => found.shaders.push(shader),
            None if is_program(&file) => found.programs.push(file),
            None if is_for_own_compiler(&file, source) => {
                found.shaders.push(ShaderFile::for_own_compiler(&file))
            }
            None => found.others.push(file),
        }
    }
    let modules = found.shaders.iter().filter(|shader| shader.is_spirv());
    found
        .passed_over
        .mark_compiled(modules.map(|module| module.path.as_path()));
    Ok(found)
}

/// `file` was named, or else a table or its suffix has marked it as a source.
fn is_for_own_compiler(file: &Path, source: &CorpusSource) -> bool {
    file.is_file()
        && !is_archive(file)
        && (source.shaders.compiler.is_some() || source.claims(file))
}

struct Search<'a> {
    source: &'a CorpusSource,
    files: Vec<PathBuf>,
    /// Steam's `steamapps` folders, which are not walked.
    libraries: Vec<PathBuf>,
    passed_over: PassedOver,
    notices: &'a NoticeLog<'a>,
}

impl Search<'_> {
    fn add_named(&mut self, path: &Path) -> Result<()> {
        let shown = self.source.original_of(path);
        let shown = shown.display();
        let metadata = fs::metadata(path).with_context(|| {
            format!("cannot open {shown} (name a capture, a shader or a folder)")
        })?;
        if !metadata.is_dir() {
            ensure!(
                metadata.is_file(),
                "{shown} is not a regular file; save it as one first"
            );
            self.files.push(path.to_owned());
            return Ok(());
        }
        let count_before = self.files.len() + self.libraries.len();
        self.walk(path);
        if self.files.len() + self.libraries.len() == count_before {
            self.notices.add(Notice::warning(format_args!(
                "{shown} holds no capture (.foz), shader (.spv, .comp, .frag, ...) or .shader_test"
            )));
        }
        Ok(())
    }

    fn walk(&mut self, folder: &Path) {
        if let Some(library) = steam::library_in(folder) {
            self.libraries.push(library);
            return;
        }
        let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name();
        let mut entries = walk
            .into_iter()
            .filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry.file_name()));
        while let Some(entry) = entries.next() {
            match entry {
                Ok(entry) if entry.file_type().is_file() => self.add_file(entry.into_path()),
                Ok(entry) => {
                    if entry.file_type().is_dir()
                        && let Some(library) = steam::library_in(entry.path())
                    {
                        self.libraries.push(library);
                        entries.skip_current_dir();
                    }
                }
                Err(error) => self.add_unreadable(&error),
            }
        }
    }

    fn add_file(&mut self, path: PathBuf) {
        if is_archive(&path) && is_side_file(&path) {
            self.passed_over.add(Unread::SideFile, path);
        } else if is_input(&path) {
            self.files.push(path);
        } else {
            let has_compiler = self.source.shaders.compiler.is_some();
            match why_unread(&path) {
                Some(Unread::Library) => self.passed_over.add(Unread::Library, path),
                Some(Unread::Language(_) | Unread::Assembly) if has_compiler => {
                    self.files.push(path)
                }
                _ if self.source.claims(&path) => self.files.push(path),
                Some(kind) => self.passed_over.add(kind, path),
                None => {}
            }
        }
    }

    fn add_unreadable(&mut self, error: &walkdir::Error) {
        match error.path() {
            // It becomes an app, which says why it cannot be read.
            Some(path) if error.io_error().is_some() && may_be_input(path) => {
                self.files.push(path.to_owned());
            }
            _ => self
                .notices
                .add(Notice::warning(format_args!("{error}; it is left out"))),
        }
    }

    fn games(&mut self) -> Vec<Game> {
        let Some(first) = self.libraries.first() else {
            return Vec::new();
        };
        let games = steam::games(self.libraries.clone(), &mut self.passed_over, self.notices);
        if games.is_empty() {
            let cache = first.join("shadercache");
            let notice =
                Notice::warning(format_args!("Steam has no capture in {}", cache.display()));
            self.notices
                .add(notice.with_advice("turn on its Shader Pre-Caching, and play a game"));
        }
        games
    }
}

pub fn is_input(path: &Path) -> bool {
    is_archive(path) || is_program(path) || ShaderFile::of(path).is_some()
}

fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

/// Whether a closed folder or a broken link may stand for an input. A link without a file's suffix
/// may have led to a folder.
fn may_be_input(path: &Path) -> bool {
    if path.file_name().is_some_and(is_hidden) {
        return false;
    }
    let is_suffix = |end: &OsStr| end.as_encoded_bytes().iter().all(u8::is_ascii_alphabetic);
    let is_other_file = path.extension().is_some_and(is_suffix) && !path.is_dir();
    is_input(path) || !is_other_file
}
