//! Finding, indexing and reading the inputs.

mod app;
mod archive;
mod bundle;
mod discover;
pub mod foz;
mod graph;
pub mod loose;
mod meter;
mod select;
pub mod spirv;
mod unit;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use rayon::prelude::*;

use app::App;
use archive::Archive;
pub use bundle::{Bundle, Object};
use discover::Input;
pub use discover::find_files;
use graph::Content;
use meter::Meter;
pub use select::{ambiguity, families};
pub use unit::{MAX_BUNDLE_SIZE, Unit};

use crate::cache::Cache;
use crate::events::Events;
use crate::run::{self, Failure, FailureKind, PipelineId};

/// The inputs, read far enough to list their pipelines. Only selected ones are read further.
pub struct Corpus {
    /// As they were named.
    pub paths: Vec<PathBuf>,
    pub apps: Vec<App>,
    /// By app, then kind, then hash.
    pub pipelines: Vec<Pipeline>,
}

pub struct Pipeline {
    pub app: usize,
    pub id: PipelineId,
    /// Once it is selected: what there is to compile, or why the input does not hold it.
    content: Option<Result<Content, Box<Failure>>>,
}

impl Corpus {
    pub fn open(paths: &[PathBuf], cache: &Arc<Cache>, events: &Events) -> Result<Self> {
        let inputs = discover::inputs(paths, events)?;
        let meter = Meter::new(inputs.iter().map(Input::size).sum(), events);
        let apps = (inputs.par_iter()).flat_map_iter(|input| App::all_in(input, cache, &meter));
        Self::assemble(paths.to_vec(), apps.collect())
    }

    /// The project's own shaders, packed and built into the program.
    pub fn built_in(cache: &Arc<Cache>) -> Result<Self> {
        let archive = Archive::in_memory(include_bytes!("../../assets/corpus.foz"), cache);
        let app = App::new(Path::new("corpus"), Vec::new(), vec![archive]);
        Self::assemble(Vec::new(), vec![app])
    }

    fn assemble(paths: Vec<PathBuf>, mut apps: Vec<App>) -> Result<Self> {
        // Only where they would collide, so that other apps keep the names that baselines have.
        let mut counts: HashMap<String, usize> = HashMap::new();
        (apps.iter()).for_each(|app| *counts.entry(app.paths.database.clone()).or_default() += 1);
        let colliding = apps
            .iter_mut()
            .filter(|app| counts[&app.paths.database] > 1);
        colliding.for_each(App::spell_out_path);
        apps.sort_by(|left, right| left.paths.database.cmp(&right.paths.database));
        let typed = Vec::from_iter(apps.iter().map(|app| Path::new(&app.paths.database)));
        let short = discover::below_common_folder(&typed);
        let mut places = HashMap::new();
        for (app, path) in apps.iter().zip(&short) {
            if let Some(other) = places.insert(path, app) {
                let [one, other] = [other, app].map(|it| it.files[0].display());
                bail!("{one} and {other} would both be the app {path}; rename one of them");
            }
        }
        let names = run::app_names(&Vec::from_iter(short.iter().map(String::as_str)));
        let mut pipelines = Vec::new();
        for (index, (app, named)) in apps
            .iter_mut()
            .zip(short.into_iter().zip(names))
            .enumerate()
        {
            (app.paths.path, app.name) = named;
            let ids = app.archives[0].ids().filter_map(|id| id.pipeline());
            app.pipelines.start = pipelines.len();
            pipelines.extend(ids.map(|id| Pipeline {
                app: index,
                id,
                content: None,
            }));
            app.pipelines.end = pipelines.len();
        }
        let corpus = Self {
            paths,
            apps,
            pipelines,
        };
        ensure!(
            !corpus.pipelines.is_empty(),
            "there is nothing to compile:\n{}",
            Vec::from_iter(corpus.problems(0..corpus.apps.len())).join("\n")
        );
        Ok(corpus)
    }

    /// Learns the content of `pipelines`, which are in order.
    pub fn read(&mut self, pipelines: &[usize], cache: &Cache, events: &Events) {
        let meter = Meter::new(pipelines.len() as u64, events);
        let read = |app: &mut App| {
            let [start, end] = [app.pipelines.start, app.pipelines.end];
            let [from, to] = [start, end].map(|at| pipelines.partition_point(|&it| it < at));
            let wanted = Vec::from_iter(pipelines[from..to].iter().map(|it| it - start));
            if !wanted.is_empty() {
                app.read(&wanted, cache, &meter);
            }
            let damaged = |reason| Box::new(Failure::new(FailureKind::Damaged, reason));
            let content = |&index: &usize| Some(app.graph.pipeline(index)?.map_err(damaged));
            Vec::from_iter(wanted.iter().map(content))
        };
        let contents: Vec<_> = self.apps.par_iter_mut().map(read).collect();
        for (&pipeline, content) in pipelines.iter().zip(contents.into_iter().flatten()) {
            self.pipelines[pipeline].content = content;
        }
    }

    /// The problems of `apps`, each after the name of its file.
    pub fn problems(&self, apps: impl IntoIterator<Item = usize>) -> impl Iterator<Item = String> {
        apps.into_iter().flat_map(|app| {
            let App {
                problems, paths, ..
            } = &self.apps[app];
            (problems.iter()).map(|problem| format!("{}: {}", paths.database, problem.text))
        })
    }

    /// Fails if an archive is not the one that was read. A capture that is still being recorded
    /// only grows, which leaves what was read as it was.
    pub fn ensure_unchanged(&self) -> Result<()> {
        for app in &self.apps {
            let is_whole = || app.pipelines.clone().all(|it| self.damage(it).is_none());
            if let Some(stamp) = app.archives[0].stamp.as_ref().filter(|it| !it.is_current()) {
                ensure!(
                    stamp.has_at_most_grown() && is_whole(),
                    "{} changed during the run; run again",
                    app.paths.database
                );
            }
        }
        Ok(())
    }

    pub fn app_paths(&self) -> Vec<run::App> {
        self.apps.iter().map(|app| app.paths.clone()).collect()
    }

    /// Every file that is read, or may be.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.apps.iter().flat_map(|app| {
            let stamps = app.archives.iter().flat_map(|archive| &archive.stamp);
            app.files.iter().chain(stamps.map(|stamp| &stamp.path))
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

    pub fn content(&self, pipeline: usize) -> Option<&Content> {
        self.pipelines[pipeline].content.as_ref()?.as_ref().ok()
    }

    /// Why the input does not hold a selected pipeline.
    pub fn damage(&self, pipeline: usize) -> Option<&Failure> {
        Some(self.pipelines[pipeline].content.as_ref()?.as_ref().err()?)
    }

    /// A selected pipeline and all that it refers to.
    pub fn unit(&self, pipeline: usize) -> Unit {
        let Pipeline { app, content, .. } = &self.pipelines[pipeline];
        let App {
            graph, archives, ..
        } = &self.apps[*app];
        match content.as_ref().expect("selecting a pipeline reads it") {
            Ok(content) => graph.unit(content, archives),
            Err(failure) => Unit::InMemory(Err(Failure::clone(failure))),
        }
    }
}
