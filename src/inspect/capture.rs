//! What one side makes of one pipeline: its shaders with their listings, or its failure.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ptr;

use anyhow::{Context, Result, ensure};

use crate::backend::Extras;
use crate::backend::log::CUT;
use crate::corpus::Corpus;
use crate::engine::{Engine, Order, StartedSide, WorkOptions};
use crate::model::{Amount, Executable, Failure, Key, Listing, Run, catalogue, stage_keys};
use crate::pool::Done;

/// A started side, with the corpus as that side has it.
#[derive(Clone, Copy)]
pub struct LiveSide<'a> {
    pub engine: &'a Engine,
    pub started: &'a StartedSide,
}

/// One pipeline of one side.
#[derive(Clone, Copy)]
pub struct Specimen<'a> {
    pub engine: &'a Engine,
    pub side: &'a StartedSide,
    /// Its index in this side's corpus.
    pub pipeline: usize,
}

impl Specimen<'_> {
    pub fn key(&self) -> String {
        self.engine.corpus().key(self.pipeline)
    }

    /// Compiles it with more flags in some variables, and returns what the driver prints.
    pub(super) fn printed(&self, switches: &[(&str, &str)]) -> Result<String> {
        let mut printing = self.side.resolved.clone();
        for (variable, flags) in switches {
            let list = printing.env.entry(variable.to_string()).or_default();
            *list = format!("{list},{flags}").trim_start_matches(',').to_owned();
        }
        let options = WorkOptions {
            reads_stdout: true,
            ..self.engine.options().clone()
        };
        let started = StartedSide::start(&self.side.label, &printing, &options)?;
        let order = Order {
            sides: &[&started],
            pipelines: &[self.pipeline],
            extras: Extras {
                output: true,
                ..Extras::default()
            },
            ..Order::default()
        };
        let mut output = String::new();
        self.engine.compile(order, |done| output = done.output)?;
        ensure!(
            !output.starts_with(CUT),
            "this shader's passes print over 256 MiB; `shaderstat reduce` makes it smaller"
        );
        Ok(output)
    }
}

pub struct Capture<'a> {
    /// The side's label, such as `base`. It is empty for the only side.
    pub label: &'a str,
    /// This is `None` for a saved run, which holds no code.
    pub(super) specimen: Option<Specimen<'a>>,
    pub failure: Option<Failure>,
    pub(super) shaders: Vec<CapturedShader>,
}

pub(super) struct CapturedShader {
    /// The last part of its key, such as `miss:2`.
    pub stage: String,
    /// Each value, under the driver's name for it.
    pub statistics: Vec<(String, Amount)>,
    pub listings: Vec<Listing>,
}

impl<'a> Capture<'a> {
    /// Compiles `specimens` with listings, and returns their captures in the same order.
    pub fn compile(specimens: &[Specimen<'a>]) -> Result<Vec<Self>> {
        let mut captures = Vec::new();
        let is_alike = |one: &Specimen, other: &Specimen| {
            ptr::eq(one.engine, other.engine) && ptr::eq(one.side, other.side)
        };
        for of_one_side in specimens.chunk_by(is_alike) {
            let Specimen { engine, side, .. } = of_one_side[0];
            let pipelines: Vec<_> = of_one_side
                .iter()
                .map(|specimen| specimen.pipeline)
                .collect();
            let order = Order {
                sides: &[side],
                pipelines: &pipelines,
                extras: Extras {
                    listings: true,
                    ..Extras::default()
                },
                ..Order::default()
            };
            let mut results = HashMap::new();
            engine.compile(order, |done| drop(results.insert(done.id, done)))?;
            for &specimen in of_one_side {
                let done = results
                    .remove(&specimen.pipeline)
                    .context("a pipeline got no result")?;
                captures.push(Self::new(specimen, done));
            }
        }
        Ok(captures)
    }

    pub(super) fn side(&self) -> Option<&'a StartedSide> {
        Some(self.specimen?.side)
    }

    fn new(specimen: Specimen<'a>, done: Done) -> Self {
        let mut shaders = Vec::new();
        if let Ok(compiled) = &done.outcome {
            let stages = stage_keys(&compiled.executables);
            for (stage, executable) in stages.into_iter().zip(&compiled.executables) {
                shaders.push(CapturedShader::new(stage, executable));
            }
        }
        for listing in done.listings {
            shaders[listing.executable].listings.push(listing);
        }
        Self {
            label: &specimen.side.label,
            specimen: Some(specimen),
            failure: done.outcome.err(),
            shaders,
        }
    }

    /// What `run` recorded of a pipeline of `corpus`.
    pub fn saved(label: &'a str, run: &Run, corpus: &Corpus, pipeline: usize) -> Self {
        let id = corpus.pipelines[pipeline].id;
        let key = Key::of(&corpus.key(pipeline), corpus.input_kind(pipeline));
        let names = run.app_names();
        // Several apps may hold the pipeline, and the run may know them by other names.
        let app = (0..names.len())
            .filter(|&app| run.compiled(app, id) || run.failure(app, id).is_some())
            .min_by_key(|&app| Reverse(key.fit(&names[app], id.hash)));
        let columns = run.columns();
        let mut shaders = Vec::new();
        if let Some(app) = app {
            for shader in run
                .shaders_of(app)
                .iter()
                .filter(|shader| shader.hash == id.hash)
            {
                let statistics = columns
                    .iter()
                    .filter_map(|column| Some((column.name().to_owned(), column.amount(shader)?)))
                    .collect();
                shaders.push(CapturedShader {
                    stage: run.numbered_stage(shader).into_owned(),
                    statistics,
                    listings: Vec::new(),
                });
            }
        }
        Self {
            label,
            specimen: None,
            failure: app.and_then(|app| run.failure(app, id)).cloned(),
            shaders,
        }
    }

    pub(super) fn shader(&self, stage: &str) -> Option<&CapturedShader> {
        self.shaders.iter().find(|shader| shader.stage == stage)
    }

    /// The stages that any of `captures` has, in the driver's order.
    pub fn stages(captures: &'a [Self]) -> Vec<&'a str> {
        let mut stages = Vec::new();
        for shader in captures.iter().flat_map(|capture| &capture.shaders) {
            if !stages.contains(&shader.stage.as_str()) {
                stages.push(&shader.stage);
            }
        }
        stages
    }
}

impl CapturedShader {
    fn new(stage: String, executable: &Executable) -> Self {
        let mut statistics = Vec::new();
        for statistic in &executable.statistics {
            if let Some(amount) = Amount::of(statistic.value) {
                statistics.push((statistic.name.clone(), amount));
            }
        }
        // Only an OpenGL driver gives a line of text, and it has no subgroup size.
        if executable.line.is_empty() {
            let width = Amount::whole(executable.subgroup_size);
            statistics.push((catalogue::SUBGROUP_SIZE.to_owned(), width));
        }
        Self {
            stage,
            statistics,
            listings: Vec::new(),
        }
    }

    pub fn listing(&self, name: &str) -> Option<&Listing> {
        self.listings.iter().find(|listing| listing.name == name)
    }
}
