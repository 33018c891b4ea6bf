//! Finding and reading the inputs.

mod archive;
mod bundle;
mod discover;
pub mod foz;
mod graph;
pub mod loose;
mod parcel;
mod select;
pub mod spirv;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail};
use rayon::prelude::*;

use archive::{Archive, Source};
pub use bundle::{Bundle, Object};
use discover::Input;
pub use discover::find_files;
use graph::Graph;
pub use parcel::{MAX_BUNDLE_SIZE, Parcel};
pub use select::{KeyPrefix, families, is_selected};

use crate::digest::Digest;
use crate::run::{self, Failure, PipelineId};

/// The inputs, read far enough to know each pipeline's content and what it refers to.
pub struct Corpus {
    pub apps: Vec<App>,
    /// By app, then kind, then hash.
    pub pipelines: Vec<Pipeline>,
}

/// One archive, or the loose shaders of one stem.
pub struct App {
    /// The short name that reports print.
    pub name: String,
    pub paths: run::App,
    /// The files to name in order to run it alone.
    pub files: Vec<PathBuf>,
    /// What is wrong with its files, short of any one pipeline.
    pub problems: Vec<String>,
    graph: Graph,
}

pub struct Pipeline {
    pub app: usize,
    pub id: PipelineId,
    /// What there is to compile, or why the input does not hold it.
    pub content: Result<Content, Box<Failure>>,
}

#[derive(Clone, Copy)]
pub struct Content {
    /// Covers the pipeline, all that it refers to, and the application info.
    pub digest: Digest,
    /// Equal for pipelines that can share a device.
    pub device: u64,
    /// The bytes of SPIR-V that it holds, its libraries' included.
    pub weight: u64,
    node: usize,
}

impl Corpus {
    pub fn read(paths: &[PathBuf]) -> Result<Self> {
        let inputs = discover::inputs(paths)?;
        Self::assemble(inputs.into_par_iter().flat_map_iter(read_input).collect())
    }

    /// The project's own shaders, packed and built into the program.
    pub fn built_in() -> Result<Self> {
        let archive = Archive::open(Source::Memory(
            include_bytes!("../../assets/corpus.foz").into(),
        ));
        Self::assemble(vec![read_app(
            Path::new("corpus"),
            Vec::new(),
            &archive,
            &[],
        )])
    }

    fn assemble(mut read: Vec<(App, Vec<Pipeline>)>) -> Result<Self> {
        read.sort_by(|(left, _), (right, _)| left.paths.database.cmp(&right.paths.database));
        let mut corpus = Self {
            apps: Vec::new(),
            pipelines: Vec::new(),
        };
        for (index, (app, pipelines)) in read.into_iter().enumerate() {
            corpus.apps.push(app);
            corpus
                .pipelines
                .extend(pipelines.into_iter().map(|pipeline| Pipeline {
                    app: index,
                    ..pipeline
                }));
        }
        corpus.name_apps();
        if corpus.pipelines.is_empty() {
            bail!(
                "there is nothing to compile:\n{}",
                corpus.problems().collect::<Vec<_>>().join("\n")
            );
        }
        Ok(corpus)
    }

    fn name_apps(&mut self) {
        let typed: Vec<_> = self
            .apps
            .iter()
            .map(|app| Path::new(&app.paths.database))
            .collect();
        let paths = discover::below_common_folder(&typed);
        let names = run::app_names(&paths.iter().map(String::as_str).collect::<Vec<_>>());
        for ((app, path), name) in self.apps.iter_mut().zip(paths).zip(names) {
            (app.paths.path, app.name) = (path, name);
        }
    }

    /// Each problem, after the name of its file.
    pub fn problems(&self) -> impl Iterator<Item = String> {
        self.apps.iter().flat_map(|app| {
            app.problems
                .iter()
                .map(|problem| format!("{}: {problem}", app.paths.database))
        })
    }

    /// `app/hash`.
    pub fn key(&self, pipeline: usize) -> String {
        let Pipeline { app, id, .. } = &self.pipelines[pipeline];
        format!("{}/{}", self.apps[*app].name, id.hash)
    }

    pub fn find(&self, app: usize, id: PipelineId) -> Option<usize> {
        self.pipelines
            .binary_search_by_key(&(app, id), |pipeline| (pipeline.app, pipeline.id))
            .ok()
    }

    /// Reads a pipeline and all that it refers to.
    pub fn bundle(&self, pipeline: usize) -> Result<Bundle, Failure> {
        self.parcel(pipeline)?.open()
    }

    pub fn parcel(&self, pipeline: usize) -> Result<Parcel, Failure> {
        let Pipeline { app, content, .. } = &self.pipelines[pipeline];
        let content = content
            .as_ref()
            .map_err(|failure| Failure::clone(failure))?;
        self.apps[*app].graph.parcel(content.node)
    }
}

fn read_input(input: Input) -> Vec<(App, Vec<Pipeline>)> {
    match input {
        Input::Capture { named, siblings } => {
            // Workers open these too, whatever folder a wrapper starts them in.
            let open = |path: &PathBuf| {
                Archive::open(Source::File(
                    path.canonicalize().unwrap_or_else(|_| path.clone()),
                ))
            };
            let archives: Vec<_> = named.iter().chain(&siblings).map(open).collect();
            let files = named.par_iter().zip(&archives);
            files
                .map(|(path, archive)| read_app(path, vec![path.clone()], archive, &archives))
                .collect()
        }
        Input::Loose(group) => {
            let built = loose::build(&group);
            let mut bytes = Vec::new();
            foz::write(&mut bytes, &built.entries).expect("writing to memory cannot fail");
            let archive = Archive::open(Source::Memory(bytes.into()));
            let (mut app, pipelines) = read_app(&group.stem, group.files.clone(), &archive, &[]);
            if !built.problems.is_empty() {
                app.problems = built.problems;
            }
            vec![(app, pipelines)]
        }
    }
}

fn read_app(
    path: &Path,
    files: Vec<PathBuf>,
    own: &Arc<Archive>,
    capture: &[Arc<Archive>],
) -> (App, Vec<Pipeline>) {
    let (graph, pipelines, mut problems) = Graph::read(own, capture);
    // One file of a capture may hold nothing but objects for the others.
    let supplies_others = || {
        capture
            .iter()
            .any(|archive| archive.pipelines().next().is_some())
    };
    if pipelines.is_empty() && problems.is_empty() && !supplies_others() {
        problems.push(
            "it holds no pipelines; capture again, and let the application draw something".into(),
        );
    }
    let paths = run::App {
        path: String::new(),
        database: path.to_string_lossy().into_owned(),
    };
    (
        App {
            name: String::new(),
            paths,
            files,
            problems,
            graph,
        },
        pipelines,
    )
}
