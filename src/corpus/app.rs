//! An app: one archive, the captures of one game, the loose shaders of one stem, or the OpenGL
//! programs of one folder. What differs between the kinds of input is here.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::archive::Archive;
use super::captures::CaptureFiles;
use super::graph::Content;
use super::inputs::Input;
use super::part::{ArchivePart, nearest_first};
use super::program::{self, Program, ProgramFile};
use super::steam::Game;
use crate::cache::Cache;
use crate::files::name_of;
use crate::foz;
use crate::meter::Meter;
use crate::model::{App, InputKind, PipelineId, PipelineKind, Problem};
use crate::shaders::{BuiltGroup, CorpusSource, ShaderGroup};

pub struct CorpusApp {
    /// The name that reports print.
    pub name: String,
    /// The name with every folder below the one that holds the whole corpus.
    pub(super) full_name: String,
    pub paths: App,
    /// The kind of run that it belongs to.
    pub(super) kind: InputKind,
    /// A game has one file for each part. Any other app needs all of its files to be run alone.
    pub files: Vec<PathBuf>,
    /// What is wrong with its files as a whole.
    pub problems: Vec<Problem>,
    /// The archive, the shaders' stem or the programs' folder. A game has only a name.
    pub(super) path: Option<PathBuf>,
    /// Indices into the corpus's pipelines.
    pub(super) pipelines: Range<usize>,
    holdings: Holdings,
    /// The files that its shaders include.
    included: Vec<PathBuf>,
    /// The folders that must be named with `-I` when its shaders are run alone.
    pub(super) include_folders: Vec<PathBuf>,
    /// The specialization constants of its loose shaders that nothing sets.
    pub default_constants: Vec<String>,
}

enum Holdings {
    Archives {
        parts: Vec<ArchivePart>,
        /// Where each pipeline lies. It is empty unless the app is a game.
        places: Vec<PlaceInParts>,
    },
    /// Sorted by hash.
    Programs(Vec<ProgramFile>),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct PlaceInParts {
    part: usize,
    /// Among the pipelines of that part.
    index: usize,
}

impl PlaceInParts {
    fn of(pipeline: usize, places: &[Self]) -> Self {
        let in_only_part = Self {
            part: 0,
            index: pipeline,
        };
        places.get(pipeline).copied().unwrap_or(in_only_part)
    }
}

/// Where one pipeline is read from.
pub(super) enum PipelineSource<'a> {
    Archive {
        part: &'a ArchivePart,
        /// The files to name in order to get that part.
        files: &'a [PathBuf],
    },
    Program(&'a ProgramFile),
}

impl CorpusApp {
    pub(super) fn all_in(input: &Input, cache: &Arc<Cache>, meter: &Meter) -> Vec<Self> {
        match input {
            Input::Capture(capture) => Self::all_in_capture(capture, cache, meter),
            Input::Game(game) => vec![Self::of_game(game, cache, meter)],
            Input::Programs(files) => vec![Self::of_programs(files)],
            Input::Refused(path, kind) => {
                let (what, advice) = kind.described();
                let problem = Problem::unreadable(format!("it is {what}; {advice}"));
                let mut app = Self::new(path, vec![path.clone()], Holdings::of_parts(Vec::new()));
                app.problems.push(problem);
                vec![app]
            }
        }
    }

    fn new(path: &Path, files: Vec<PathBuf>, holdings: Holdings) -> Self {
        Self {
            name: String::new(),
            full_name: String::new(),
            paths: App {
                path: String::new(),
                database: path.to_string_lossy().into_owned(),
            },
            kind: match holdings {
                Holdings::Archives { .. } => InputKind::Pipelines,
                Holdings::Programs(_) => InputKind::Programs,
            },
            files,
            problems: Vec::new(),
            path: Some(path.to_owned()),
            pipelines: 0..0,
            holdings,
            included: Vec::new(),
            include_folders: Vec::new(),
            default_constants: Vec::new(),
        }
    }

    /// Makes an app of each named file. The capture's other files supply what it refers to.
    fn all_in_capture(capture: &CaptureFiles, cache: &Arc<Cache>, meter: &Meter) -> Vec<Self> {
        let files = capture.named.iter().chain(&capture.siblings);
        let archives: Vec<_> = files.map(|file| Archive::in_file(file, cache)).collect();
        index_all(&archives[..capture.named.len()], meter);
        let make_app = |(index, path): (usize, &PathBuf)| {
            let mut own_first = archives.clone();
            own_first[..=index].rotate_right(1);
            Self::of_archive(path, vec![path.clone()], own_first, cache)
        };
        let named = capture.named.par_iter().enumerate();
        named
            .filter(|&(index, _)| !archives[index].has_only_dates())
            .map(make_app)
            .collect()
    }

    /// The app of the first of `archives`.
    pub(super) fn of_archive(
        path: &Path,
        files: Vec<PathBuf>,
        archives: Vec<Arc<Archive>>,
        cache: &Cache,
    ) -> Self {
        let mut problems = Vec::new();
        let part = ArchivePart::new(archives, &mut problems, cache);
        let mut app = Self::new(path, files, Holdings::of_parts(vec![part]));
        app.problems = problems;
        app.note_if_empty();
        app
    }

    pub(super) fn of_shaders(group: &ShaderGroup, built: BuiltGroup, cache: &Arc<Cache>) -> Self {
        let mut bytes = Vec::new();
        foz::write(&mut bytes, &built.entries).expect("writing to memory cannot fail");
        let archives = vec![Archive::in_memory(bytes, cache)];
        let mut app = Self::of_archive(&group.stem, group.files(), archives, cache);
        if !built.problems.is_empty() {
            let messages = built.problems.iter().map(|(_, message)| message);
            app.problems = messages.map(Problem::unreadable).collect();
        }
        app.included = built.included.into_iter().collect();
        app.include_folders = built.folders_above;
        app.default_constants = built.default_constants.into_iter().collect();
        app
    }

    /// Gives an app that was read from a mirror the paths that the user knows, so that both sides name it alike.
    pub(super) fn take_original_paths(&mut self, source: &CorpusSource) {
        let Some(path) = &mut self.path else { return };
        *path = source.original_of(path);
        self.paths.database = path.to_string_lossy().into_owned();
        self.included.extend_from_slice(&self.files);
        for path in self.files.iter_mut().chain(&mut self.include_folders) {
            *path = source.original_of(path);
        }
    }

    /// Each file is a part, since it has its own application info. A pipeline that several files
    /// have counts once.
    fn of_game(game: &Game, cache: &Arc<Cache>, meter: &Meter) -> Self {
        let archives: Vec<_> = game
            .files
            .iter()
            .map(|file| Archive::in_file(file, cache))
            .collect();
        index_all(&archives, meter);
        let mut parts = Vec::new();
        let mut problems = Vec::new();
        let mut places = Vec::new();
        for (part, (own, file)) in archives.iter().zip(&game.files).enumerate() {
            let mut own_first = vec![own.clone()];
            own_first.extend(nearest_first(own, &archives));
            let mut own_problems = Vec::new();
            parts.push(ArchivePart::new(own_first, &mut own_problems, cache));
            for mut problem in own_problems {
                problem.text = format!("{}: {}", name_of(file), problem.text);
                problems.push(problem);
            }
            for (index, id) in own.pipelines().enumerate() {
                places.push((id, PlaceInParts { part, index }));
            }
        }
        places.sort_unstable();
        places.dedup_by_key(|(id, _)| *id);
        let places = places.into_iter().map(|(_, place)| place).collect();

        let holdings = Holdings::Archives { parts, places };
        let mut app = Self::new(game.name.as_ref(), game.files.clone(), holdings);
        app.path = None;
        app.problems = problems;
        app.note_if_empty();
        app
    }

    fn of_programs(files: &[PathBuf]) -> Self {
        let mut programs: Vec<_> = files.iter().cloned().map(ProgramFile::new).collect();
        programs.sort_by_key(|program| program.hash);
        let mut problems = Vec::new();
        for pair in programs.windows(2) {
            if pair[0].hash == pair[1].hash {
                problems.push(Problem::unreadable(format!(
                    "two programs are both named {}; rename one",
                    pair[0].name
                )));
            }
        }
        programs.dedup_by_key(|program| program.hash);
        let folder = match files[0].parent() {
            Some(folder) if folder != Path::new("") => folder,
            _ => Path::new("."),
        };
        let mut app = Self::new(folder, files.to_vec(), Holdings::Programs(programs));
        app.problems = problems;
        app
    }

    fn note_if_empty(&mut self) {
        // One file of a capture may hold nothing but objects for the others, so all are asked.
        let is_empty = |archive: &Arc<Archive>| archive.pipelines().next().is_none();
        if self.problems.is_empty() && self.parts()[0].archives.iter().all(is_empty) {
            self.problems.push(Problem::harmless(
                "it holds no pipelines; capture again, and let the application draw something",
            ));
        }
    }

    pub(super) fn parts(&self) -> &[ArchivePart] {
        match &self.holdings {
            Holdings::Archives { parts, .. } => parts,
            Holdings::Programs(_) => &[],
        }
    }

    /// Its own files, those that they include, and those that may supply a missing object.
    pub(super) fn all_files(&self) -> impl Iterator<Item = &PathBuf> {
        let archives = self.parts().iter().take(1).flat_map(|part| &part.archives);
        let suppliers = archives.filter_map(|archive| archive.path.as_ref());
        self.files.iter().chain(&self.included).chain(suppliers)
    }

    pub(super) fn pipeline_ids(&self) -> Vec<PipelineId> {
        let mut ids = Vec::new();
        match &self.holdings {
            Holdings::Archives { parts, .. } => {
                for part in parts {
                    ids.extend(part.own_archive().ids().filter_map(|id| id.pipeline()));
                }
            }
            Holdings::Programs(programs) => {
                for program in programs {
                    ids.push(PipelineId {
                        kind: PipelineKind::Program,
                        hash: program.hash,
                    });
                }
            }
        }
        ids.sort_unstable();
        ids.dedup();
        ids
    }

    /// `pipeline` is counted within the app.
    pub(super) fn source_of(&self, pipeline: usize) -> PipelineSource<'_> {
        match &self.holdings {
            Holdings::Archives { parts, places } => {
                let part = PlaceInParts::of(pipeline, places).part;
                let is_game = self.path.is_none();
                PipelineSource::Archive {
                    part: &parts[part],
                    files: if is_game {
                        &self.files[part..=part]
                    } else {
                        &self.files
                    },
                }
            }
            Holdings::Programs(programs) => PipelineSource::Program(&programs[pipeline]),
        }
    }

    /// Learns the content of `wanted`, which are counted within the app. The archives of the rest
    /// of the `corpus` supply the objects that its own lack.
    pub(super) fn read(
        &mut self,
        wanted: &[usize],
        corpus: &[Arc<Archive>],
        cache: &Cache,
        meter: &Meter,
    ) -> Vec<Option<Result<Content, String>>> {
        match &mut self.holdings {
            Holdings::Archives { parts, places } => {
                let wanted: Vec<_> = wanted
                    .iter()
                    .map(|&pipeline| PlaceInParts::of(pipeline, places))
                    .collect();
                let mut by_part = vec![Vec::new(); parts.len()];
                for place in &wanted {
                    by_part[place.part].push(place.index);
                }
                parts
                    .par_iter_mut()
                    .zip(by_part)
                    .for_each(|(part, indices)| {
                        if !indices.is_empty() {
                            part.read(&indices, corpus, cache, meter);
                        }
                    });
                let content = |place: &PlaceInParts| parts[place.part].graph.pipeline(place.index);
                wanted.iter().map(content).collect()
            }
            Holdings::Programs(programs) => {
                let read = |&index: &usize| {
                    meter.add(1);
                    Some(read_program(&programs[index].path))
                };
                wanted.par_iter().map(read).collect()
            }
        }
    }
}

impl Holdings {
    fn of_parts(parts: Vec<ArchivePart>) -> Self {
        Self::Archives {
            parts,
            places: Vec::new(),
        }
    }
}

fn index_all(archives: &[Arc<Archive>], meter: &Meter) {
    archives.par_iter().for_each(|archive| {
        archive.make_index(|bytes| meter.add(bytes));
    });
}

fn read_program(path: &Path) -> Result<Content, String> {
    let describe = |error: anyhow::Error| {
        let name = path.file_name().unwrap_or_default().display();
        format!("{name}: {error:#}; mend it, or capture it again")
    };
    let text = program::read_text(path).map_err(describe)?;
    Program::parse(&text).map_err(describe)?;
    Ok(Content::of_program(&text))
}
