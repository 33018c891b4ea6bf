//! One archive, the loose shaders of one stem, or the OpenGL programs of one folder.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::archive::Archive;
use super::discover::Input;
use super::graph::{Content, Graph};
use super::meter::Meter;
use super::program::{self, Program, ProgramFile};
use super::{foz, loose};
use crate::cache::{Cache, Topic};
use crate::run::{self, PipelineId, PipelineKind, Problem};

pub struct App {
    /// The short name that reports print.
    pub name: String,
    pub paths: run::App,
    /// The files to name in order to run it alone.
    pub files: Vec<PathBuf>,
    /// What is wrong with its files, short of any one pipeline.
    pub problems: Vec<Problem>,
    /// The archive, or the stem of the shaders.
    pub(super) path: PathBuf,
    /// Indices into the corpus.
    pub(super) pipelines: Range<usize>,
    /// Its own, and then the other files of its capture.
    pub(super) archives: Vec<Arc<Archive>>,
    pub(super) graph: Graph,
    /// By hash. An app with these has no archive.
    pub(super) programs: Vec<ProgramFile>,
}

impl App {
    pub(super) fn all_in(input: &Input, cache: &Arc<Cache>, meter: &Meter) -> Vec<Self> {
        match input {
            Input::Capture { named, siblings } => {
                let open = |path: &PathBuf| Archive::in_file(path, cache);
                let capture = Vec::from_iter(named.iter().chain(siblings).map(open));
                (capture[..named.len()].par_iter()).for_each(|archive| {
                    archive.make_index(|bytes| meter.add(bytes));
                });
                let app = |(index, path): (usize, &PathBuf)| {
                    let mut archives = capture.clone();
                    archives[..=index].rotate_right(1);
                    Self::new(path, vec![path.clone()], archives)
                };
                named.iter().enumerate().map(app).collect()
            }
            Input::Programs(files) => {
                let mut programs = Vec::from_iter(files.iter().cloned().map(ProgramFile::new));
                programs.sort_by_key(|it| it.hash);
                let twins = programs
                    .windows(2)
                    .filter(|pair| pair[0].hash == pair[1].hash);
                let problems = Vec::from_iter(twins.map(|pair| {
                    Problem::unreadable(format!(
                        "two programs are both named {}; rename one",
                        pair[0].name
                    ))
                }));
                programs.dedup_by_key(|it| it.hash);
                let folder = files[0]
                    .parent()
                    .filter(|it| *it != Path::new(""))
                    .unwrap_or(Path::new("."));
                vec![Self {
                    programs,
                    problems,
                    ..Self::empty(folder, files.clone())
                }]
            }
            Input::Loose(group) => {
                let built = loose::build(group, cache);
                meter.add(input.size());
                let mut bytes = Vec::new();
                foz::write(&mut bytes, &built.entries).expect("writing to memory cannot fail");
                let archives = vec![Archive::in_memory(bytes, cache)];
                let mut app = Self::new(&group.stem, group.files.clone(), archives);
                if !built.problems.is_empty() {
                    app.problems = built.problems.iter().map(Problem::unreadable).collect();
                }
                vec![app]
            }
        }
    }

    pub(super) fn new(path: &Path, files: Vec<PathBuf>, archives: Vec<Arc<Archive>>) -> Self {
        let mut problems = Vec::from_iter(archives[0].problem());
        let graph = Graph::new(&archives, &mut problems);
        // One file of a capture may hold nothing but objects for the others.
        if problems.is_empty() && archives.iter().all(|it| it.pipelines().next().is_none()) {
            problems.push(Problem::harmless(
                "it holds no pipelines; capture again, and let the application draw something",
            ));
        }
        Self {
            problems,
            archives,
            graph,
            ..Self::empty(path, files)
        }
    }

    fn empty(path: &Path, files: Vec<PathBuf>) -> Self {
        Self {
            name: String::new(),
            paths: run::App {
                path: String::new(),
                database: path.to_string_lossy().into_owned(),
            },
            files,
            problems: Vec::new(),
            path: path.to_owned(),
            pipelines: 0..0,
            archives: Vec::new(),
            graph: Graph::default(),
            programs: Vec::new(),
        }
    }

    pub fn is_gl(&self) -> bool {
        !self.programs.is_empty()
    }

    pub(super) fn pipeline_ids(&self) -> Vec<PipelineId> {
        let programs = self.programs.iter().map(|it| PipelineId {
            kind: PipelineKind::Program,
            hash: it.hash,
        });
        let captured = self
            .archives
            .iter()
            .take(1)
            .flat_map(|it| it.ids())
            .filter_map(|id| id.pipeline());
        captured.chain(programs).collect()
    }

    /// Spells out the bytes of its path that are no text, as in `caf\xe9`.
    pub(super) fn spell_out_path(&mut self) {
        let chunks = self.path.as_os_str().as_encoded_bytes().utf8_chunks();
        self.paths.database = chunks
            .map(|it| format!("{}{}", it.valid(), it.invalid().escape_ascii()))
            .collect();
    }

    /// Learns the content of `wanted`, counted within the app, from the cache or else from its files.
    pub(super) fn read(
        &mut self,
        wanted: &[usize],
        cache: &Cache,
        meter: &Meter,
    ) -> Vec<Option<Result<Content, String>>> {
        if self.is_gl() {
            let read =
                |&index: &usize| {
                    let path = &self.programs[index].path;
                    meter.add(1);
                    let content = program::read_text(path)
                        .and_then(|text| Program::parse(&text).map(|_| Content::of_program(&text)));
                    let name = path.file_name().unwrap_or_default().display();
                    Some(content.map_err(|error| {
                        format!("{name}: {error:#}; mend it, or capture it again")
                    }))
                };
            return wanted.par_iter().map(read).collect();
        }
        let stamps = self.archives.iter().map(|archive| archive.stamp.clone());
        let topic = (stamps.collect::<Option<_>>()).and_then(|all| Topic::new("objects", all));
        if let Some(graph) = cache
            .recall(topic.as_ref())
            .filter(|_| self.archives[0].has_index())
        {
            self.graph = graph;
        }
        if self.graph.extend(&self.archives, wanted, || meter.add(1)) {
            cache.note(topic.as_ref(), &self.graph);
        }
        wanted
            .iter()
            .map(|&index| Some(self.graph.pipeline(index)?.map_err(str::to_owned)))
            .collect()
    }
}
