//! Finding, indexing and reading the inputs.

mod app;
mod archive;
mod captures;
mod compressed;
mod discover;
mod families;
mod graph;
mod inputs;
mod lookalike;
mod naming;
mod part;
pub mod program;
mod select;
mod steam;
mod unit;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use rayon::prelude::*;

use app::{CorpusApp, PipelineSource};
use archive::Archive;
pub use discover::{find_files, is_input};
pub use families::families_with_twins;
use graph::Content;
use inputs::Input;
pub use select::ambiguity;
pub use unit::{MAX_BUNDLE_SIZE, Unit};

use crate::cache::Cache;
use crate::events::{Events, NoticeLog, Progress};
use crate::files::{self, resolved};
use crate::meter::Meter;
use crate::model::{
    Api, Failure, FailureKind, FileSource, InputKind, Naming, Notice, PipelineId, Remarks,
};
use crate::shaders::{self, CorpusSource};

/// The inputs, read far enough to list their pipelines. Only selected ones are read further.
pub struct Corpus {
    pub source: CorpusSource,
    /// The options for loose shaders that none has a use for, as they are typed.
    pub unused_options: Vec<String>,
    pub remarks: Remarks,
    /// What was told while the corpus was opened. Every run of it has them.
    pub notices: Vec<Notice>,
    /// Sorted by kind of input. A run has the apps of one kind, and counts from the first of them.
    pub apps: Vec<CorpusApp>,
    namings: BTreeMap<InputKind, Naming>,
    /// The API to use where none is named.
    pub usual_api: Api,
    /// How many files were not opened because they are for an API that no side uses.
    pub other_api: usize,
    /// Sorted by app, then kind, then hash.
    pub pipelines: Vec<Pipeline>,
}

pub struct Pipeline {
    pub app: usize,
    pub id: PipelineId,
    /// Once it is selected: what there is to compile, or why the input does not hold it.
    content: Option<Result<Content, Box<Failure>>>,
}

impl Corpus {
    /// Opens the inputs that `apis` compile. `None` stands for [`Self::usual_api`].
    pub fn open(
        source: &CorpusSource,
        apis: &[Option<Api>],
        cache: &Arc<Cache>,
        events: &Events,
    ) -> Result<Self> {
        let notices = NoticeLog::new(events);
        let mut found = find_files(source, &notices)?;
        if let Some(origin) = &source.origin {
            ensure!(
                !found.shaders.is_empty() || !found.programs.is_empty(),
                "the corpus has no loose shaders in {origin}, and captures are the same on every side; \
                 name shaders that git tracks or, if {origin} is to be a driver, say how to build it with --build"
            );
        }
        let usual_kind = found.usual_kind();
        let kinds = inputs::kinds_to_open(&found, apis, events)?;
        let other_api = inputs::files_left_out(&found, &kinds);
        let inputs = inputs::take(&mut found, &kinds);

        let mut maker = shaders::Maker::new(source, cache, &notices, &mut found.passed_over);
        let groups = maker.make(found.shaders)?;
        let unused_options = maker.unused_options;
        let remarks = Remarks {
            shaders: source.origin.as_ref().map(|origin| match origin {
                FileSource::Path(folder) => files::argument(folder),
                other => other.to_string(),
            }),
            ..maker.remarks
        };
        found.passed_over.rename(|path| source.original_of(path));
        if let Some(note) = found.passed_over.note() {
            ensure!(
                !groups.is_empty() || !inputs.is_empty(),
                "no pipelines were found; shaderstat {note}"
            );
            notices.add(Notice::note(note));
        }

        let total_size = inputs.iter().map(Input::size).sum();
        let meter = Meter::new(total_size, Progress::Reading, events);
        let from_files = inputs
            .par_iter()
            .flat_map_iter(|input| CorpusApp::all_in(input, cache, &meter));
        let from_shaders = groups
            .into_par_iter()
            .map(|(group, built)| CorpusApp::of_shaders(&group, built, cache));
        let mut apps: Vec<_> = from_files.chain(from_shaders).collect();
        if source.mirror.is_some() {
            apps.iter_mut()
                .for_each(|app| app.take_original_paths(source));
        }
        Ok(Self {
            unused_options,
            remarks,
            notices: notices.into_notices(),
            other_api,
            ..Self::assemble(source, apps, usual_kind)?
        })
    }

    /// The project's own shaders, packed and built into the program.
    pub fn built_in(cache: &Arc<Cache>) -> Result<Self> {
        let archive = Archive::in_memory(include_bytes!("../../assets/corpus.foz"), cache);
        let app = CorpusApp::of_archive(Path::new("corpus"), Vec::new(), vec![archive], cache);
        Self::assemble(&CorpusSource::default(), vec![app], InputKind::Pipelines)
    }

    fn assemble(
        source: &CorpusSource,
        mut apps: Vec<CorpusApp>,
        usual_kind: InputKind,
    ) -> Result<Self> {
        // A closed folder could hold either kind, so it counts against the usual one.
        for app in &mut apps {
            if app.kind == InputKind::Pipelines {
                app.kind = usual_kind;
            }
        }
        apps.sort_by_key(|app| app.kind);
        let mut namings = BTreeMap::new();
        for of_one_kind in apps.chunk_by_mut(|one, other| one.kind == other.kind) {
            let naming = naming::sort_and_name(of_one_kind, &source.paths)?;
            namings.insert(of_one_kind[0].kind, naming);
        }

        let mut pipelines = Vec::new();
        for (index, app) in apps.iter_mut().enumerate() {
            let start = pipelines.len();
            for id in app.pipeline_ids() {
                pipelines.push(Pipeline {
                    app: index,
                    id,
                    content: None,
                });
            }
            app.pipelines = start..pipelines.len();
        }
        let corpus = Self {
            source: source.clone(),
            unused_options: Vec::new(),
            remarks: Remarks::default(),
            notices: Vec::new(),
            apps,
            namings,
            usual_api: usual_kind.usual_api(),
            other_api: 0,
            pipelines,
        };
        if corpus.pipelines.is_empty() {
            let problems: Vec<_> = corpus.problems(0..corpus.apps.len()).collect();
            bail!("there is nothing to compile:\n{}", problems.join("\n"));
        }
        Ok(corpus)
    }

    /// Learns the content of `pipelines`, which must be in order.
    pub fn read(&mut self, pipelines: &[usize], cache: &Cache, events: &Events) {
        let meter = Meter::new(pipelines.len() as u64, Progress::Reading, events);
        let on_disk = self.archives_on_disk();
        let read_app = |app: &mut CorpusApp| {
            let Range { start, end } = app.pipelines;
            let from = pipelines.partition_point(|&pipeline| pipeline < start);
            let to = pipelines.partition_point(|&pipeline| pipeline < end);
            if from == to {
                return Vec::new();
            }
            let wanted: Vec<_> = pipelines[from..to]
                .iter()
                .map(|pipeline| pipeline - start)
                .collect();
            app.read(&wanted, &on_disk, cache, &meter)
        };
        let contents: Vec<_> = self.apps.par_iter_mut().map(read_app).collect();
        let damaged = |reason| Box::new(Failure::new(FailureKind::Damaged, reason));
        for (&pipeline, content) in pipelines.iter().zip(contents.into_iter().flatten()) {
            self.pipelines[pipeline].content = content.map(|result| result.map_err(damaged));
        }
    }

    fn archives_on_disk(&self) -> Vec<Arc<Archive>> {
        let parts = self.apps.iter().flat_map(CorpusApp::parts);
        let archives = parts.map(|part| part.own_archive());
        archives
            .filter(|archive| archive.path.is_some())
            .cloned()
            .collect()
    }

    /// The problems of `apps`, each after the name of its file.
    pub fn problems(&self, apps: impl IntoIterator<Item = usize>) -> impl Iterator<Item = String> {
        apps.into_iter().flat_map(|index| {
            let app = &self.apps[index];
            app.problems
                .iter()
                .map(|problem| format!("{}: {}", app.paths.database, problem.text))
        })
    }

    /// Fails if an archive is not the one that was read. A capture that is still being recorded
    /// only grows, which leaves what was read as it was.
    pub fn ensure_unchanged(&self) -> Result<()> {
        for app in &self.apps {
            for part in app.parts() {
                if let Some(stamp) = &part.own_archive().stamp
                    && !stamp.is_current()
                {
                    let is_whole = app
                        .pipelines
                        .clone()
                        .all(|pipeline| self.damage(pipeline).is_none());
                    ensure!(
                        stamp.has_at_most_grown() && is_whole,
                        "{} changed during the run; run again",
                        app.paths.database
                    );
                }
            }
        }
        Ok(())
    }

    /// The apps of a run of this kind of input.
    pub fn apps_of(&self, kind: InputKind) -> &[CorpusApp] {
        let end = self.apps.partition_point(|app| app.kind <= kind);
        &self.apps[self.first_app_of(kind)..end]
    }

    fn first_app_of(&self, kind: InputKind) -> usize {
        self.apps.partition_point(|app| app.kind < kind)
    }

    pub fn input_kind(&self, pipeline: usize) -> InputKind {
        self.pipelines[pipeline].id.kind.input_kind()
    }

    /// The index that a pipeline's app has in a run.
    pub fn app_in_run(&self, pipeline: usize) -> usize {
        self.pipelines[pipeline].app - self.first_app_of(self.input_kind(pipeline))
    }

    /// Finds a pipeline by the index that its app has in a run.
    pub fn find(&self, app: usize, id: PipelineId) -> Option<usize> {
        let app = app + self.first_app_of(id.kind.input_kind());
        self.pipelines
            .binary_search_by_key(&(app, id), |pipeline| (pipeline.app, pipeline.id))
            .ok()
    }

    fn app_of(&self, pipeline: usize) -> &CorpusApp {
        &self.apps[self.pipelines[pipeline].app]
    }

    fn source_of(&self, pipeline: usize) -> PipelineSource<'_> {
        let app = self.app_of(pipeline);
        app.source_of(pipeline - app.pipelines.start)
    }

    /// The middle part of a pipeline's key: a program's name, or else the hash.
    pub fn name_of(&self, pipeline: usize) -> String {
        match self.source_of(pipeline) {
            PipelineSource::Program(file) => file.name.clone(),
            PipelineSource::Archive { .. } => self.pipelines[pipeline].id.hash.to_string(),
        }
    }

    /// `app/hash`, or `app/name` for a program.
    pub fn key(&self, pipeline: usize) -> String {
        format!("{}/{}", self.app_of(pipeline).name, self.name_of(pipeline))
    }

    /// The smallest corpus that holds a pipeline.
    pub fn input_of(&self, pipeline: usize) -> CorpusSource {
        let mut input = match self.source_of(pipeline) {
            PipelineSource::Program(file) => CorpusSource {
                paths: vec![self.source.original_of(&file.path)],
                shaders: Default::default(),
                ..self.source.clone()
            },
            PipelineSource::Archive { part, files } if part.own_archive().path.is_some() => {
                let lenders = self.content(pipeline).map(|content| part.lenders(content));
                return CorpusSource::of([files.to_vec(), lenders.unwrap_or_default()].concat());
            }
            PipelineSource::Archive { files, .. } => {
                let mut input = CorpusSource {
                    paths: files.to_vec(),
                    ..self.source.clone()
                };
                let folders = &self.app_of(pipeline).include_folders;
                input.shaders.includes.extend_from_slice(folders);
                input
            }
        };
        // What a folder stands for follows from the paths, so those must stay as they are.
        if let Some(FileSource::Path(_)) = input.origin {
            input.paths.clone_from(&self.source.paths);
        }
        input
    }

    /// The pipeline here that stands where `pipeline` does in `other`, which is another side's corpus.
    pub fn counterpart(&self, other: &Self, pipeline: usize) -> Option<usize> {
        let database = &other.app_of(pipeline).paths.database;
        let id = other.pipelines[pipeline].id;
        let app = self
            .apps
            .iter()
            .find(|app| app.paths.database == *database && app.kind == id.kind.input_kind())?;
        let own = &self.pipelines[app.pipelines.clone()];
        let place = own.binary_search_by_key(&id, |pipeline| pipeline.id).ok()?;
        Some(app.pipelines.start + place)
    }

    /// Whether a pipeline is made of loose shaders.
    pub fn is_loose(&self, pipeline: usize) -> bool {
        let in_memory = matches!(self.source_of(pipeline), PipelineSource::Archive { part, .. } if part.own_archive().path.is_none());
        in_memory && !self.source.paths.is_empty()
    }

    /// Every file that is read, or may be.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.apps.iter().flat_map(CorpusApp::all_files)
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
        let content = &self.pipelines[pipeline].content;
        let content = match content.as_ref().expect("selecting a pipeline reads it") {
            Ok(content) => content,
            Err(failure) => return Unit::InMemory(Err(Failure::clone(failure))),
        };
        match self.source_of(pipeline) {
            PipelineSource::Program(file) => {
                Unit::Program(resolved(&file.path).into(), content.digest)
            }
            PipelineSource::Archive { part, .. } => part.unit(content),
        }
    }
}
