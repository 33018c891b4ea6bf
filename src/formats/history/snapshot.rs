//! The state that a store's files change, a pipeline at a time. It is only ever replayed and written.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use crate::model::table::Table;
use crate::model::{
    App, Failure, FailureKind, Hash, Origin, PipelineId, PipelineKind, Provenance, Run, Value,
    catalogue,
};

pub(super) type PipelineKey = (Hash, PipelineKind);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Snapshot {
    /// By path.
    pub(super) apps: BTreeMap<String, AppResults>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct AppResults {
    pub problems: Vec<String>,
    pub is_unreadable: bool,
    pub pipelines: BTreeMap<PipelineKey, Results>,
}

/// Those of one pipeline.
#[derive(Clone, Debug, Default)]
pub(super) struct Results {
    pub program: Option<String>,
    pub is_unstable: bool,
    pub failure: Option<Box<Failure>>,
    pub shaders: Vec<StoredShader>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct StoredShader {
    pub layout: Layout,
    pub values: Vec<Value>,
}

/// An executable's name, and then the name of each value.
pub(super) type Layout = Arc<Vec<String>>;

impl AppResults {
    /// The results of a pipeline of `run`, which are added if they are new.
    fn results_of(&mut self, run: &Run, id: PipelineId) -> &mut Results {
        self.pipelines
            .entry((id.hash, id.kind))
            .or_insert_with(|| Results {
                program: run.names.get(&id.hash).cloned(),
                ..Results::default()
            })
    }
}

impl Results {
    fn failure_kind(&self) -> Option<FailureKind> {
        self.failure.as_ref().map(|failure| failure.kind)
    }
}

/// A failure's words have addresses and line numbers in them, which move with any commit.
impl PartialEq for Results {
    fn eq(&self, other: &Self) -> bool {
        (self.failure_kind(), self.is_unstable, &self.shaders)
            == (other.failure_kind(), other.is_unstable, &other.shaders)
    }
}

impl Snapshot {
    pub fn of(run: &Run) -> Self {
        let mut apps = vec![AppResults::default(); run.apps.len()];
        for (app, text) in run.problems() {
            apps[app].problems.push(text.to_owned());
        }
        for &app in &run.unreadable {
            apps[app].is_unreadable = true;
        }
        for (app, id) in run.without_shaders() {
            apps[app].results_of(run, id);
        }
        for (app, id, failure) in run.failures() {
            apps[app].results_of(run, id).failure = Some(failure.clone().into());
        }

        let table = &run.table;
        let is_kept: Vec<_> = table
            .columns
            .iter()
            .map(|column| catalogue::is_compared(column.name()))
            .collect();
        let mut layouts: HashMap<_, Layout> = HashMap::new();
        for shader in run.shaders() {
            let shape = table.shape_of(shader);
            let listed = [Table::SUBGROUP_SIZE]
                .into_iter()
                .chain(shape.columns.iter().copied());
            let cell = |index: usize| {
                let column = &table.columns[index];
                column.amount(shader).filter(|_| is_kept[index])?;
                Some((index, as_read_back(column.value(shader)?)))
            };
            let (columns, values): (Vec<_>, Vec<_>) = listed.filter_map(cell).unzip();
            let layout =
                layouts
                    .entry((shader.shape, columns))
                    .or_insert_with_key(|(_, columns)| {
                        let names = columns
                            .iter()
                            .map(|&index| table.columns[index].name().to_owned());
                        Arc::new(
                            [shape.executable.clone()]
                                .into_iter()
                                .chain(names)
                                .collect(),
                        )
                    });
            let results = apps[shader.app()].results_of(run, shader.pipeline());
            results.is_unstable |= shader.unstable;
            results.shaders.push(StoredShader {
                layout: layout.clone(),
                values,
            });
        }
        let paths = run.apps.iter().map(|app| app.path.clone());
        Self {
            apps: paths.zip(apps).collect(),
        }
    }

    pub fn to_run(&self, provenance: &Provenance) -> Run {
        let mut run = Run::empty(Origin::NativeFile);
        let mut shapes = HashMap::new();
        run.provenance = Some(provenance.clone());
        for (app, (path, content)) in self.apps.iter().enumerate() {
            run.apps.push(App {
                path: path.clone(),
                database: path.clone(),
            });
            run.problems
                .extend(content.problems.iter().map(|text| (app, text.clone())));
            run.unreadable.extend(content.is_unreadable.then_some(app));
            for (&(hash, kind), results) in &content.pipelines {
                let id = PipelineId { kind, hash };
                let table = &mut run.table;
                run.names
                    .extend(results.program.clone().map(|name| (hash, name)));
                match &results.failure {
                    Some(failure) => _ = run.failures.insert((app, id), Failure::clone(failure)),
                    None => run
                        .without_shaders
                        .extend(results.shaders.is_empty().then_some((app, id))),
                }
                for StoredShader { layout, values } in &results.shaders {
                    let (shape, columns) = shapes.entry(Arc::as_ptr(layout)).or_insert_with(|| {
                        let columns: Vec<_> =
                            layout[1..].iter().map(|name| table.column(name)).collect();
                        let listed = columns
                            .iter()
                            .copied()
                            .filter(|&column| column != Table::SUBGROUP_SIZE);
                        (
                            table.shape(&layout[0], &listed.into_iter().collect::<Vec<_>>()),
                            columns,
                        )
                    });
                    for (&column, &value) in columns.iter().zip(values) {
                        table.set(column, value);
                    }
                    table.push(app, id, *shape, results.is_unstable);
                }
            }
        }
        run.table.sort();
        run
    }

    pub(super) fn pipelines(&self) -> impl Iterator<Item = (&String, &PipelineKey, &Results)> {
        let of_app = self.apps.iter().map(|(path, app)| {
            app.pipelines
                .iter()
                .map(move |(place, results)| (path, place, results))
        });
        of_app.flatten()
    }

    pub(super) fn get(&self, path: &str, place: &PipelineKey) -> Option<&Results> {
        self.apps.get(path)?.pipelines.get(place)
    }

    /// Its apps, with only those pipelines that `other` lacks or has other results for.
    pub(super) fn beyond(&self, other: &Self) -> Self {
        let mut part = self.without_pipelines();
        for (path, place, results) in self
            .pipelines()
            .filter(|&(path, place, results)| other.get(path, place) != Some(results))
        {
            part.put(path, *place, results.clone());
        }
        part
    }

    pub(super) fn without_pipelines(&self) -> Self {
        let emptied = |app: &AppResults| AppResults {
            is_unreadable: app.is_unreadable,
            ..AppResults::default()
        };
        let apps = self
            .apps
            .iter()
            .map(|(path, app)| (path.clone(), emptied(app)));
        Self {
            apps: apps.collect(),
        }
    }

    pub(super) fn put(&mut self, path: &str, place: PipelineKey, results: Results) {
        if !self.apps.contains_key(path) {
            self.apps.insert(path.to_owned(), AppResults::default());
        }
        self.apps
            .get_mut(path)
            .map(|app| app.pipelines.insert(place, results));
    }
}

/// JSON does not tell a signed number from an unsigned one.
fn as_read_back(value: Value) -> Value {
    match value {
        Value::Signed(number) if number >= 0 => Value::Unsigned(number as u64),
        _ => value,
    }
}
