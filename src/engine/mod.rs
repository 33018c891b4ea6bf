//! From a corpus, a selection and the cache to runs, here or on Slurm.

mod attempt;
mod counts;
mod early_stop;
mod identity;
mod known_start;
mod lines;
mod listings;
mod loaded;
mod pending;
mod probe;
mod progress;
mod record;
mod repeat;
mod runs;
mod schedule;
mod side;
mod slurm;
mod slurm_array;
mod start;
mod surroundings;
mod timing;
mod variant;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Result;

pub use listings::Listed;
pub use probe::{Isolation, compile_small_pipeline};
use progress::Tracker;
use record::Copies;
use schedule::Costs;
pub use side::StartedSide;
pub use slurm::Cluster;

use crate::backend::Extras;
use crate::cache::Cache;
use crate::corpus::Corpus;
use crate::events::{Event, Events, Uncompiled};
use crate::files::Outputs;
use crate::foz::Bundle;
use crate::model::{
    Api, Defaults, Failure, Hash, InputKind, Limits, Outcome, Provenance, Remarks, Run, Selection,
};
use crate::pool::{Batch, Done, Job, Pool};
use crate::process::{Cancel, locked};
use crate::shaders::CorpusSource;

/// How the work is done, as against what is done.
#[derive(Clone)]
pub struct WorkOptions {
    pub jobs: usize,
    /// What the settings give every side. A command that is printed to repeat a failure overrides these.
    pub defaults: Defaults,
    pub limits: Limits,
    /// Whether what drivers print is passed on in events.
    pub verbose: bool,
    /// Whether jobs that ask for the driver's output get its stdout too.
    pub reads_stdout: bool,
    /// Whether a side goes on although it fails on everything.
    pub keeps_going: bool,
    /// No file that the work reads may be among them.
    pub outputs: Outputs,
    /// Where workers start, and what the paths in runs are relative to.
    pub folder: PathBuf,
    /// Where runs are made, if not here.
    pub cluster: Option<Cluster>,
    pub cache: Arc<Cache>,
    pub events: Events,
    /// Once it is set, calls end soon with the error `Cancelled`.
    pub cancel: Cancel,
}

/// A corpus, and the means to compile any part of it.
pub struct Engine {
    corpus: Corpus,
    options: WorkOptions,
    /// The time spent on reading the corpus that no summary line has reported yet.
    reading_time: Mutex<Duration>,
}

/// The part of the corpus to make runs of.
#[derive(Clone)]
pub struct Picks {
    pub selection: Selection,
    /// Indices into the corpus, in order.
    pub pipelines: Vec<usize>,
    /// Whether they are fewer than `selection` says.
    is_narrowed: bool,
    /// Whether they may all be expected to fail, so that a side must not stop for that.
    pub may_all_fail: bool,
    /// Whether they were compiled before, so that no line of counts is due.
    pub is_second_look: bool,
    /// The hashes of the pipelines to compile before the others.
    pub first: HashSet<Hash>,
    remarks: Remarks,
}

impl Picks {
    /// Only the pipelines for which `keep` holds.
    pub fn narrowed(&self, keep: impl FnMut(&usize) -> bool) -> Self {
        Self {
            selection: self.selection.clone(),
            pipelines: self.pipelines.iter().copied().filter(keep).collect(),
            is_narrowed: true,
            may_all_fail: self.may_all_fail,
            is_second_look: self.is_second_look,
            remarks: self.remarks.clone(),
            first: HashSet::new(),
        }
    }

    fn provenance(&self, side: &StartedSide) -> Provenance {
        Provenance {
            selection: self.selection.clone(),
            driconf: Some(side.surroundings().driconf.clone()),
            remarks: self.remarks.clone(),
            ..side.provenance.clone()
        }
    }
}

/// Pipelines to compile, whatever the cache holds.
#[derive(Clone, Copy, Default)]
pub struct Order<'a> {
    pub sides: &'a [&'a StartedSide],
    /// They must have been selected. Each result has its pipeline's index as its id.
    pub pipelines: &'a [usize],
    pub extras: Extras,
    pub in_new_workers: bool,
    pub first: Option<&'a HashSet<Hash>>,
}

impl Engine {
    /// Opens the part of the corpus that `apis` compile. `None` leaves the API to the corpus.
    pub fn open(source: &CorpusSource, apis: &[Option<Api>], options: WorkOptions) -> Result<Self> {
        let start = Instant::now();
        let corpus = if source.paths.is_empty() {
            Corpus::built_in(&options.cache)?
        } else {
            Corpus::open(source, apis, &options.cache, &options.events)?
        };
        options.outputs.refuse_if_input("file", corpus.files())?;
        Ok(Self {
            corpus,
            options,
            reading_time: Mutex::new(start.elapsed()),
        })
    }

    pub fn corpus(&self) -> &Corpus {
        &self.corpus
    }

    pub fn options(&self) -> &WorkOptions {
        &self.options
    }

    pub fn events(&self) -> &Events {
        &self.options.events
    }

    /// Reads what `selection` picks, and tells what is wrong with the input.
    pub fn select(&mut self, mut selection: Selection) -> Result<Picks> {
        let WorkOptions { cache, events, .. } = &self.options;
        let start = Instant::now();
        let pipelines = self.corpus.select(&mut selection, cache, events)?;
        *locked(&self.reading_time) += start.elapsed();
        self.announce_damage(0..self.corpus.apps.len(), &pipelines);
        Ok(self.picks(selection, pipelines))
    }

    fn picks(&self, selection: Selection, pipelines: Vec<usize>) -> Picks {
        Picks {
            selection,
            pipelines,
            is_narrowed: false,
            may_all_fail: false,
            is_second_look: false,
            remarks: self.corpus.remarks.clone(),
            first: HashSet::new(),
        }
    }

    /// Reads one pipeline. Damage to other apps' files does not bear on it, so it gets no warning.
    pub fn select_one(&mut self, pipeline: Option<usize>) -> Picks {
        let pipelines = Vec::from_iter(pipeline);
        self.corpus
            .read(&pipelines, &self.options.cache, &self.options.events);
        let app = pipeline.map(|pipeline| self.corpus.pipelines[pipeline].app);
        self.announce_damage(app, &pipelines);
        self.picks(Selection::default(), pipelines)
    }

    fn announce_damage(&self, apps: impl IntoIterator<Item = usize>, pipelines: &[usize]) {
        for problem in self.corpus.problems(apps) {
            self.events().warn(problem);
        }
        let damaged = pipelines
            .iter()
            .filter_map(|&pipeline| Some(self.uncompiled(pipeline, self.corpus.damage(pipeline)?)));
        self.events()
            .send(Event::Failed(&[("", damaged.collect())]));
    }

    /// Tells what each side's driver could not compile, or was not given.
    pub fn announce_failures(&self, runs: &[(&StartedSide, &Run)]) {
        let mut lists = Vec::new();
        for (side, run) in runs {
            let mut failed = Vec::new();
            for (app, id, failure) in run.failures() {
                // A pipeline without content is damaged, which was told when it was selected.
                if let Some(pipeline) = self.corpus.find(app, id)
                    && self.corpus.content(pipeline).is_some()
                {
                    failed.push(self.uncompiled(pipeline, failure));
                }
            }
            lists.push((side.label.as_str(), failed));
        }
        self.events().send(Event::Failed(&lists));
    }

    fn uncompiled<'a>(&'a self, pipeline: usize, failure: &'a Failure) -> Uncompiled<'a> {
        Uncompiled {
            file: &self.corpus.apps[self.corpus.pipelines[pipeline].app]
                .paths
                .database,
            name: self.corpus.name_of(pipeline),
            failure,
        }
    }

    /// The pipelines of `picks`, without the copies of any.
    pub fn distinct(&self, picks: &Picks) -> Vec<usize> {
        Copies::among(&self.corpus, &picks.pipelines).originals
    }

    /// The part of `picks` that is of one kind, since a run cannot mix the kinds.
    pub fn of_kind(&self, picks: &Picks, kind: InputKind) -> Picks {
        let mut picks = picks.clone();
        picks
            .pipelines
            .retain(|&pipeline| self.corpus.input_kind(pipeline) == kind);
        if kind == InputKind::Programs {
            // The remarks are about loose shaders, which are pipelines.
            picks.remarks = Remarks::default();
        }
        picks
    }

    pub fn compile(&self, order: Order, mut deliver: impl FnMut(Done)) -> Result<()> {
        let deliver_each = |results| {
            for done in results {
                deliver(done);
            }
        };
        self.dispatch(
            order,
            |_, _| true,
            &self.options.cancel.part(),
            deliver_each,
        )
    }

    /// Compiles a pipeline that is in no corpus, on each side at once.
    pub fn try_bundle(
        &self,
        sides: &[&StartedSide],
        bundle: &Bundle,
        isolation: Isolation,
    ) -> Result<Vec<Outcome>> {
        let workers: Vec<_> = sides.iter().map(|side| &side.workers).collect();
        probe::compile_bundle(&workers, bundle, isolation, &self.options)
    }

    /// Has the pool compile each pipeline on each side for which `is_needed(side_index, pipeline)` holds.
    fn dispatch(
        &self,
        order: Order,
        is_needed: impl Fn(usize, usize) -> bool,
        cancel: &Cancel,
        mut deliver: impl FnMut(Vec<Done>),
    ) -> Result<()> {
        let corpus = &self.corpus;
        let options = &self.options;
        // With a worker for each pipeline, their order does not matter.
        let is_queued = order.pipelines.len() > options.jobs;
        let remembered = if is_queued {
            options.cache.times()
        } else {
            HashMap::new()
        };
        let costs = Costs { corpus, remembered };
        let is_first = |&pipeline: &usize| {
            order
                .first
                .is_some_and(|first| first.contains(&corpus.pipelines[pipeline].id.hash))
        };
        let (first, rest): (Vec<_>, Vec<_>) = order.pipelines.iter().copied().partition(is_first);
        let schedule = |part: &[usize]| {
            schedule::batches(&costs, part, order.sides.len(), options.jobs, &is_needed)
        };
        let mut plan = schedule(&first);
        plan.extend(schedule(&rest));
        let planned = plan.iter().flat_map(|batch| &batch.pipelines).copied();
        let mut tracker = Tracker::new(&costs, planned, &options.events);
        let job = |pipeline: usize| Job {
            id: pipeline,
            device: corpus.content(pipeline).map_or(0, |content| content.device),
            unit: corpus.unit(pipeline),
            extras: Extras {
                output: order.extras.output || options.verbose,
                ..order.extras
            },
        };
        let batches = plan.into_iter().map(|planned| Batch {
            side: planned.side_index,
            jobs: planned.pipelines.into_iter().map(job).collect(),
        });
        let workers: Vec<_> = order.sides.iter().map(|side| &side.workers).collect();
        let pool = Pool {
            sides: &workers,
            size: options.jobs,
            in_new_workers: order.in_new_workers,
            cancel,
        };
        pool.run(batches, |results| {
            tracker.advance(&results);
            if options.verbose {
                for done in &results {
                    self.announce_output(order.sides[done.side], done);
                }
            }
            deliver(results);
        })?;
        Ok(options.cancel.check()?)
    }

    fn announce_output(&self, side: &StartedSide, done: &Done) {
        let events = self.events();
        events.printed(side.labelled("(new device)"), &done.device_output);
        events.printed(side.labelled(self.corpus.key(done.id)), &done.output);
    }
}
