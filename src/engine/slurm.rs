//! Spreads a run over a Slurm job array, one shard to a task, and merges the shards.

use std::{env, fs};

use anyhow::{Context, Result, ensure};

use super::record::app_paths;
use super::slurm_array::JobArray;
use super::{Engine, Picks, StartedSide};
use crate::model::{CommandLine, Recipe, Run, RunBuilder};

/// The shell of each task expands this to its shard.
const TASK: &str = "$SLURM_ARRAY_TASK_ID";

#[derive(Clone)]
pub struct Cluster {
    pub shards: u32,
    /// The cores to ask for in each task.
    pub cores: Option<u16>,
}

impl Engine {
    /// The cluster, if there is one. Less than one task's share of the corpus is not worth the wait in a queue.
    pub(super) fn cluster_for(&self, picks: &Picks) -> Option<&Cluster> {
        let cluster = self.options.cluster.as_ref()?;
        let is_large =
            picks.pipelines.len() * cluster.shards as usize > self.corpus.pipelines.len();
        (!picks.is_narrowed || is_large).then_some(cluster)
    }
}

impl Cluster {
    /// Each task compiles its shard on every side.
    pub(super) fn run(
        &self,
        engine: &Engine,
        picks: &Picks,
        sides: &[&StartedSide],
        rounds: Option<u32>,
    ) -> Result<Vec<Run>> {
        let array = JobArray::new(self, sides.len(), engine.events())?;
        self.write_task(&array, engine, picks, sides, rounds)?;
        array.complete()?;

        let mut runs = Vec::new();
        for (index, side) in sides.iter().enumerate() {
            let mut shards = Vec::new();
            for shard in 1..=self.shards {
                shards.push((
                    format!("shard {shard}"),
                    Run::load(&array.output(index, shard))?,
                ));
            }
            runs.push(as_run_of(side, Run::merge(shards)?, engine, picks)?);
        }
        Ok(runs)
    }

    /// Writes the script that every task runs, and the list of keys if it needs one.
    fn write_task(
        &self,
        array: &JobArray,
        engine: &Engine,
        picks: &Picks,
        sides: &[&StartedSide],
        rounds: Option<u32>,
    ) -> Result<()> {
        let program = env::current_exe()?.display().to_string();
        let mut selection = picks.selection.clone();
        let keys_file = picks.is_narrowed.then(|| array.file("keys.txt"));
        if let Some(file) = &keys_file {
            let keys = picks
                .pipelines
                .iter()
                .map(|&pipeline| format!("\"{}\"\n", engine.corpus.key(pipeline)));
            fs::write(file, keys.collect::<String>())?;
            selection.only.clear();
        }
        let jobs = match self.cores {
            Some(cores) => cores.to_string(),
            None => "\"${SLURM_CPUS_ON_NODE:-1}\"".to_owned(),
        };
        let options = &engine.options;
        let mut script = "#!/bin/sh\nset -e\n".to_owned();
        for (index, side) in sides.iter().enumerate() {
            let recipe = Recipe {
                paths: engine.corpus.source.paths.clone(),
                selection: selection.clone(),
                side: side.resolved.clone(),
                rounds,
                limits: options.limits,
            };
            let command = CommandLine::task(&recipe, keys_file.as_deref(), options.defaults)
                .with_flag("--no-cache", !options.cache.is_on() || rounds.is_some())
                .with_flag("--validate=none", side.validated.is_some())
                .with_flag("--keep-going", options.keeps_going || picks.may_all_fail);
            script += &format!(
                "{} -j {jobs} --shard {TASK}/{} -o {}\n",
                command.for_program(&program),
                self.shards,
                array.output(index, TASK).display()
            );
        }
        Ok(fs::write(array.file("task.sh"), script)?)
    }
}

/// Checks that the tasks compiled with `side`, and gives their results the apps and provenance of a run made here.
fn as_run_of(side: &StartedSide, merged: Run, engine: &Engine, picks: &Picks) -> Result<Run> {
    let used = merged.provenance.as_ref().context("a shard is not a run")?;
    for name in used.side.env.keys() {
        side.workers.asked.add(name);
    }
    let mut provenance = picks.provenance(side);
    side.record_late_variables(&mut provenance);
    ensure!(
        used.same_configuration(&provenance),
        "the cluster compiled with {}; name a driver on a shared file system with --driver, and \
         do not rebuild it while the tasks run",
        used.contrasted_with(&provenance)
    );
    let empty = RunBuilder::new(app_paths(&engine.corpus, side), provenance.clone()).finish();
    let mut run = empty.overlaid(merged, |_| true)?;
    run.provenance = Some(provenance);
    run.notices.clone_from(&engine.corpus.notices);
    Ok(run)
}
