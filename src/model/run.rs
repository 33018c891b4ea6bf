//! A run: each pipeline's statistics or the reason it has none, and where they came from.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::time::Duration;

use super::InputKind;
use super::catalogue::KnownDriver;
use super::listing::Count;
use super::stage::numbered;
use super::table::Table;
use super::{
    App, Column, Compiled, Failure, FailureKind, Hash, Notice, Picker, PipelineId, Problem,
    Provenance, SecondLook, Selection, Shader,
};

/// An app's index, and one of its pipelines.
pub type Place = (usize, PipelineId);

#[derive(Clone, Debug)]
pub struct Run {
    /// A CSV has none.
    pub provenance: Option<Provenance>,
    pub apps: Vec<App>,
    /// By an app's path, a digest of all that it gives the driver. An app that was read only in
    /// part has none, and nor has any app of a CSV or of an older file.
    pub input_digests: BTreeMap<String, String>,
    pub table: Table,
    pub failures: BTreeMap<Place, Failure>,
    pub without_shaders: BTreeSet<Place>,
    pub flaky: BTreeSet<Place>,
    pub problems: BTreeSet<(usize, String)>,
    /// The apps with a problem that hides some of their pipelines.
    pub unreadable: BTreeSet<usize>,
    /// The CSV's three durations for each slot of the table. Empty for a run read from a file.
    pub durations: Vec<[u64; 3]>,
    /// The nanoseconds of CPU time that each pipeline took. Empty for a run read from a file.
    pub cpu_times: HashMap<Hash, u64>,
    pub second_look: SecondLook,
    pub origin: Origin,
    /// Those of OpenGL programs.
    pub names: HashMap<Hash, String>,
    /// What a log says that its run took.
    pub cpu_seconds: f64,
    /// What was told while it was made. Its reports repeat them, and its file does not hold them.
    pub notices: Vec<Notice>,
}

/// What a run was made from, which decides what it can know.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Compiler,
    /// Lacks the paths as typed.
    NativeFile,
    /// Lacks failures, and may have been sorted, so that repeated stages are in no known order.
    Csv,
    /// shader-db's, which lacks failures too.
    Log,
}

impl Origin {
    pub fn lacks_failures(self) -> bool {
        matches!(self, Self::Csv | Self::Log)
    }
}

/// What repeated compiles showed about a pipeline.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Marks {
    /// It failed once, then compiled.
    pub flaky: bool,
    /// The indices of the executables whose code differed between identical compiles.
    pub unstable: Vec<usize>,
}

impl Marks {
    pub fn flaky_if(flaky: bool) -> Self {
        let unstable = Vec::new();
        Self { flaky, unstable }
    }
}

impl Run {
    pub fn empty(origin: Origin) -> Self {
        Self {
            provenance: None,
            apps: Vec::new(),
            input_digests: BTreeMap::new(),
            table: Table::new(),
            failures: BTreeMap::new(),
            without_shaders: BTreeSet::new(),
            flaky: BTreeSet::new(),
            problems: BTreeSet::new(),
            unreadable: BTreeSet::new(),
            durations: Vec::new(),
            cpu_times: HashMap::new(),
            second_look: SecondLook::default(),
            origin,
            names: HashMap::new(),
            cpu_seconds: 0.0,
            notices: Vec::new(),
        }
    }

    pub fn origin(&self) -> Origin {
        self.origin
    }

    /// A CSV does not say, and counts as whole.
    pub fn selection(&self) -> Selection {
        let provenance = self.provenance.as_ref();
        provenance
            .map(|provenance| provenance.selection.clone())
            .unwrap_or_default()
    }

    pub fn input_kind(&self) -> InputKind {
        match &self.provenance {
            Some(provenance) => provenance.api().input_kind(),
            None if self.origin == Origin::Log => InputKind::Programs,
            None => InputKind::Pipelines,
        }
    }

    /// Tells which pipelines its selection keeps.
    pub fn picker(&self) -> Picker {
        self.selection().picker(self.input_kind())
    }

    /// The middle part of a key: a program's name, or else the hash.
    pub fn name_of(&self, hash: Hash) -> Cow<'_, str> {
        self.names
            .get(&hash)
            .map_or_else(|| hash.to_string().into(), Cow::from)
    }

    /// The driver's name for a shader.
    pub fn executable(&self, shader: &Shader) -> &str {
        &self.table.shape_of(shader).executable
    }

    /// The statistics that a shader has, in the driver's order.
    pub fn columns_of(&self, shader: &Shader) -> impl Iterator<Item = &Column> {
        self.table
            .shape_of(shader)
            .columns
            .iter()
            .map(|&at| &self.table.columns[at])
    }

    /// What an OpenGL driver said of a shader.
    pub fn line_of(&self, shader: &Shader) -> &str {
        self.table.line_of(shader)
    }

    pub fn apps(&self) -> &[App] {
        &self.apps
    }

    /// The short name of each app.
    pub fn app_names(&self) -> Vec<String> {
        self.naming().names
    }

    pub fn naming(&self) -> super::Naming {
        let paths: Vec<&str> = self.apps.iter().map(|app| app.path.as_str()).collect();
        super::Naming::new(&paths, self.roots())
    }

    /// The starts of the apps' paths that their names leave out. A CSV does not record them.
    pub fn roots(&self) -> BTreeSet<String> {
        let provenance = self.provenance.as_ref();
        provenance
            .map(|provenance| provenance.roots.clone())
            .unwrap_or_default()
    }

    /// The longest that a pipeline took. A run that was read from a file does not know.
    pub fn slowest_compile(&self) -> Duration {
        let walls = self.durations.iter().map(|[wall, ..]| *wall);
        Duration::from_nanos(walls.max().unwrap_or(0))
    }

    pub fn shader_count(&self) -> usize {
        self.table.shaders.len()
    }

    /// Sorted by app index and pipeline hash.
    pub fn shaders(&self) -> &[Shader] {
        &self.table.shaders
    }

    /// Sorted by pipeline hash.
    pub fn shaders_of(&self, app: usize) -> &[Shader] {
        let shaders = self.shaders();
        let start = shaders.partition_point(|shader| shader.app() < app);
        let end = shaders.partition_point(|shader| shader.app() <= app);
        &shaders[start..end]
    }

    /// The key of a shader's stage, such as `miss`.
    pub fn stage(&self, shader: &Shader) -> &str {
        &self.table.shape_of(shader).stage
    }

    /// The last part of a shader's key, such as `miss:2`.
    pub fn numbered_stage(&self, shader: &Shader) -> Cow<'_, str> {
        numbered(self.stage(shader), shader.occurrence)
    }

    /// Sorts the stages of a pipeline alike in every run.
    pub fn stage_order(&self, shader: &Shader) -> (usize, &str) {
        let shape = self.table.shape_of(shader);
        (shape.stage_rank, &shape.stage)
    }

    /// The keys of the stages that occur, some more than once.
    pub fn stages(&self) -> impl Iterator<Item = &str> {
        self.table.shapes().iter().map(|shape| &*shape.stage)
    }

    /// The statistics that some shader has, in print order.
    pub fn columns(&self) -> Vec<&Column> {
        let mut columns = self.table.columns_in_print_order();
        columns.retain(|column| column.has_values());
        columns
    }

    /// The driver, as far as its statistics give it away.
    pub fn driver(&self) -> Option<KnownDriver> {
        KnownDriver::of(self.table.columns.iter().map(Column::name))
    }

    /// What `--count` and `--count-output` asked for. A CSV does not say.
    pub fn counts(&self) -> Vec<Count> {
        match &self.provenance {
            Some(provenance) => provenance.side.counts(),
            None => Vec::new(),
        }
    }

    /// Each failed pipeline, with its app's index.
    pub fn failures(&self) -> impl Iterator<Item = (usize, PipelineId, &Failure)> {
        let failures = self.failures.iter();
        failures.map(|(&(app, id), failure)| (app, id, failure))
    }

    pub fn failure(&self, app: usize, id: PipelineId) -> Option<&Failure> {
        self.failures.get(&(app, id))
    }

    /// Whether the pipeline compiled, be it to no shader at all.
    pub fn compiled(&self, app: usize, id: PipelineId) -> bool {
        let shaders = self.shaders();
        let start = shaders.partition_point(|shader| (shader.app(), shader.hash) < (app, id.hash));
        let mut same_hash = shaders[start..]
            .iter()
            .take_while(|shader| (shader.app(), shader.hash) == (app, id.hash));
        // A CSV calls ray-tracing pipelines compute pipelines.
        same_hash.any(|shader| shader.kind == id.kind || self.origin == Origin::Csv)
            || self.without_shaders.contains(&(app, id))
    }

    /// The pipelines that failed once and then compiled.
    pub fn flaky(&self) -> impl Iterator<Item = (usize, PipelineId)> {
        self.flaky.iter().copied()
    }

    /// What is wrong with whole files, by app index.
    pub fn problems(&self) -> impl Iterator<Item = (usize, &str)> {
        self.problems
            .iter()
            .map(|(app, text)| (*app, text.as_str()))
    }

    /// Whether some of the app's input could not be read at all.
    pub fn is_unreadable(&self, app: usize) -> bool {
        self.unreadable.contains(&app)
    }

    /// The pipelines that compiled to no shader, as some libraries do.
    pub fn without_shaders(&self) -> impl Iterator<Item = (usize, PipelineId)> {
        self.without_shaders.iter().copied()
    }

    /// Records that a retry succeeded: the pipeline is compiled now, and flaky.
    pub fn replace_failure(&mut self, app: usize, id: PipelineId, compiled: &Compiled) {
        if self.failures.remove(&(app, id)).is_some() {
            self.add_compiled((app, id), compiled, &Marks::flaky_if(true));
            self.table.sort();
        }
    }

    /// Takes over the failures that `other`, a run of the same corpus, has for `pipelines`.
    pub fn adopt_failures(&mut self, other: &Self, pipelines: &HashSet<Hash>) {
        self.retain_pipelines(|_, hash| !pipelines.contains(&hash));
        for (app, id, failure) in other.failures() {
            if pipelines.contains(&id.hash) {
                self.failures.insert((app, id), failure.clone());
            }
        }
    }

    pub fn retain_pipelines(&mut self, keep: impl Fn(usize, Hash) -> bool) {
        let kept = |&(app, id): &Place| keep(app, id.hash);
        let shaders = &mut self.table.shaders;
        shaders.retain(|shader| kept(&(shader.app(), shader.pipeline())));
        self.failures.retain(|place, _| kept(place));
        self.without_shaders.retain(kept);
        self.flaky.retain(kept);
    }

    /// The pipelines with a shader that differs between identical compiles.
    pub fn unstable_pipelines(&self) -> HashSet<Hash> {
        let unstable = self.shaders().iter().filter(|shader| shader.unstable);
        unstable.map(|shader| shader.hash).collect()
    }

    pub fn mark_unstable(&mut self, is_unstable: impl Fn(&Shader) -> bool) {
        for shader in &mut self.table.shaders {
            shader.unstable |= is_unstable(shader);
        }
    }

    /// A copy without the shaders that are not `kept`, which is asked about this run's own.
    pub fn with_only(&self, kept: impl Fn(&Shader) -> bool) -> Self {
        let mut copy = self.clone();
        let mut own = self.shaders().iter();
        copy.table.shaders.retain(|_| own.next().is_some_and(&kept));
        copy
    }

    /// Whether a file is damaged, or a pipeline that the device supports has failed.
    pub fn has_faults(&self) -> bool {
        !self.problems.is_empty()
            || self
                .failures
                .values()
                .any(|failure| failure.kind != FailureKind::Unsupported)
    }

    /// Whether it stopped early, or got no device.
    pub fn was_given_up(&self) -> bool {
        self.shader_count() == 0
            && self
                .failures
                .values()
                .any(|failure| failure.kind == FailureKind::NotTried)
    }

    /// Leaves the table unsorted.
    fn add_compiled(&mut self, (app, id): Place, compiled: &Compiled, marks: &Marks) {
        if marks.flaky {
            self.flaky.insert((app, id));
        }
        if compiled.executables.is_empty() {
            self.without_shaders.insert((app, id));
        }
        let table = &mut self.table;
        let timing = compiled.timing;
        self.cpu_times.insert(id.hash, timing.cpu);
        for (index, executable) in compiled.executables.iter().enumerate() {
            let shape = table.set_all(executable);
            table.push(app, id, shape, marks.unstable.contains(&index));
            if self.origin == Origin::Compiler {
                let durations = [timing.wall, timing.feedback, executable.stage_feedback];
                self.durations.push(durations);
            }
        }
    }
}

/// Gathers outcomes, in any order, into a run.
pub struct RunBuilder {
    run: Run,
}

impl RunBuilder {
    pub fn new(apps: Vec<App>, mut provenance: Provenance) -> Self {
        if let Some(naming) = provenance
            .selection
            .namings
            .of(provenance.api().input_kind())
        {
            provenance.roots = naming.roots.clone();
        }
        let run = Run {
            provenance: Some(provenance),
            apps,
            ..Run::empty(Origin::Compiler)
        };
        Self { run }
    }

    /// Adds a pipeline of the app at index `app`. Each may be added once.
    pub fn add(&mut self, app: usize, id: PipelineId, outcome: &super::Outcome, marks: &Marks) {
        match outcome {
            Ok(compiled) => self.run.add_compiled((app, id), compiled, marks),
            Err(failure) => {
                self.run.failures.insert((app, id), failure.clone());
            }
        }
    }

    pub fn name(&mut self, program: Hash, name: &str) {
        self.run.names.insert(program, name.to_owned());
    }

    /// Records what is wrong with a whole file.
    pub fn add_problem(&mut self, app: usize, problem: &Problem) {
        self.run.problems.insert((app, problem.text.clone()));
        self.run
            .unreadable
            .extend(problem.is_unreadable.then_some(app));
    }

    /// The run of what has been added until now.
    pub fn so_far(&mut self) -> &Run {
        self.run.table.sort();
        &self.run
    }

    pub fn finish(mut self) -> Run {
        self.run.table.sort();
        self.run
    }
}
