//! The two runs of a comparison, each saved earlier or compiled now.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::start_sides;
use crate::build::Revisions;
use crate::config::Configuration;
use crate::corpus::is_selected;
use crate::diff::{Comparison, Filter};
use crate::run::{Provenance, Run, app_names};
use crate::runner::{Runner, Side, announce_failures};
use crate::{files, terminal};

const LABELS: [&str; 2] = ["base", "head"];

#[derive(Clone, Debug)]
pub enum Plan {
    Saved(PathBuf),
    Compiled(Configuration),
}

/// The base, then the head.
pub struct Compared {
    pub runs: [Run; 2],
    /// `None` for a saved run.
    pub sides: [Option<Side>; 2],
}

pub fn compare(runner: &mut Runner, revisions: &Revisions, plans: &[Plan; 2]) -> Result<Compared> {
    let mut saved = [None, None];
    for (index, plan) in plans.iter().enumerate() {
        if let Plan::Saved(path) = plan {
            saved[index] = Some(load(LABELS[index], path, runner)?);
        }
    }
    let saved_provenance = saved
        .iter()
        .flatten()
        .find_map(|run| run.provenance.as_ref());
    let configurations = plans.each_ref().map(|plan| match plan {
        Plan::Compiled(stated) => Some(Configuration {
            gpu: stated.gpu.clone().or_else(|| saved_provenance?.stand_in()),
            ..stated.clone()
        }),
        Plan::Saved(_) => None,
    });
    let stated: Vec<_> = LABELS
        .into_iter()
        .zip(&configurations)
        .filter_map(|(label, stated)| Some((label, stated.as_ref()?)))
        .collect();
    let started = start_sides(&stated, revisions, runner.options)?;
    if let (
        [
            Plan::Saved(path),
            Plan::Compiled(Configuration { driver: None, .. }),
        ],
        Some(base),
    ) = (plans, saved_provenance)
    {
        warn_of_another_build(path, base, &started[0].provenance);
    }

    let mut compiled = match started.is_empty() {
        true => Vec::new(),
        false => runner.run(&Vec::from_iter(&started), saved[0].as_ref())?,
    };
    let mut started = started.into_iter();
    let sides = saved
        .each_ref()
        .map(|run| run.is_none().then(|| started.next()).flatten());
    let mut runs = saved.map(|run| run.unwrap_or_else(|| compiled.remove(0)));
    if let ([base, head], Some(side)) = (&mut runs, &sides[1]) {
        confirm_failures(runner, base, head, side)?;
    }
    let compiled: Vec<_> = sides
        .iter()
        .zip(&runs)
        .filter_map(|(side, run)| Some((side.as_ref()?, run)))
        .collect();
    announce_failures(&runner.corpus, &compiled);
    compiled.iter().for_each(|(side, _)| side.dismiss_workers());
    Ok(Compared { runs, sides })
}

/// Compiles again what fails in `head` but not in `base`, so that a verdict does not flake.
pub(super) fn confirm_failures(
    runner: &mut Runner,
    base: &Run,
    head: &mut Run,
    side: &Side,
) -> Result<()> {
    let failed = || {
        head.failures()
            .filter(|(_, _, failure)| failure.kind.is_drivers_fault())
    };
    if failed().next().is_none() {
        return Ok(());
    }
    let comparison = Comparison::new(base, head, &Filter::default())?;
    let new: HashSet<_> = comparison
        .failures()
        .iter()
        .filter(|failed| failed.trend.is_new())
        .map(|failed| failed.id)
        .collect();
    let again: Vec<_> = failed()
        .filter(|(_, id, _)| new.contains(id))
        .filter_map(|(app, id, _)| runner.corpus.find(app, id))
        .collect();
    runner.retry(side, head, &again)
}

/// A saved run, cut to the part of the corpus that the other side compiles.
fn load(label: &str, path: &Path, runner: &Runner) -> Result<Run> {
    let mut run = Run::load(path)?;
    let name = files::relative(path);
    match &run.provenance {
        Some(provenance) => terminal::say(format_args!(
            "{label}: {}, saved from {provenance}",
            name.display()
        )),
        None => terminal::say(format_args!("{label}: {}", name.display())),
    }
    let selection = &runner.selection;
    if !selection.is_whole() {
        let paths: Vec<_> = run.apps().iter().map(|app| app.path.as_str()).collect();
        let names: std::collections::HashMap<_, _> = paths
            .iter()
            .map(|&path| path.to_owned())
            .zip(app_names(&paths))
            .collect();
        let hashes = |picks: &mut dyn Iterator<Item = usize>| {
            picks
                .map(|pick| runner.corpus.pipelines[pick].id.hash)
                .collect::<HashSet<_>>()
        };
        let (mine, all) = (
            hashes(&mut runner.picks.iter().copied()),
            hashes(&mut (0..runner.corpus.pipelines.len())),
        );
        // What the corpus has lost falls to the first shard, so that some gate sees it.
        let is_in_shard = |hash| {
            selection.shard.is_none_or(|shard| {
                mine.contains(&hash) || (shard.index == 1 && !all.contains(&hash))
            })
        };
        run.retain_pipelines(|app, hash| {
            is_selected(selection, &names[&app.path], hash) && is_in_shard(hash)
        });
    }
    Ok(run)
}

fn warn_of_another_build(path: &Path, saved: &Provenance, installed: &Provenance) {
    if saved.build == installed.build {
        return;
    }
    let next_step = match path.file_stem().filter(|_| !saved.recipe.is_empty()) {
        Some(name) => format!(
            "`shaderstat baseline update {}` makes the baseline again with this one",
            name.display()
        ),
        None => "--driver names another".to_owned(),
    };
    terminal::warn(format_args!(
        "the installed driver, {} (build {:.8}), is not the one that made the base, {} (build {:.8}), \
         so the report holds all that changed between the two; {next_step}",
        installed.version, installed.build, saved.version, saved.build
    ));
}
