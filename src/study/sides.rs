//! Starting the sides of a comparison, after building those that are revisions.

use std::thread;

use anyhow::{Result, anyhow};

use crate::build::{BuildFailure, Commit, Revisions};
use crate::config::Configuration;
use crate::runner::{Options, Side};

/// Starts each labelled configuration, and says what it runs on.
pub fn start_sides(
    stated: &[(&str, &Configuration)],
    revisions: &Revisions,
    options: Options,
) -> Result<Vec<Side>> {
    // A misspelt revision is found before the first long build.
    let commits: Vec<_> = stated
        .iter()
        .map(|(_, configuration)| revisions.commit_of(configuration))
        .collect::<Result<_>>()?;
    let mut built = Vec::new();
    for (&(label, configuration), commit) in stated.iter().zip(&commits) {
        let configuration = match commit {
            Some(commit) => revisions.build(commit, configuration)??,
            None => configuration.clone(),
        };
        built.push((label, configuration));
    }
    let mut sides: Vec<Side> = thread::scope(|scope| {
        let starts = built.iter().map(|(label, configuration)| {
            scope.spawn(move || Side::start(label, configuration, options))
        });
        let started = Vec::from_iter(starts)
            .into_iter()
            .map(|start| start.join().map_err(|_| anyhow!("a side did not start"))?);
        started.collect::<Result<_>>()
    })?;
    for (side, commit) in sides.iter_mut().zip(&commits) {
        if let Some(commit) = commit {
            record_revision(side, commit, revisions);
        }
    }
    if let Some(side) = sides.iter().find(|side| side.is_default_target) {
        side.announce_default_target();
    }
    sides.iter().for_each(Side::announce);
    Ok(sides)
}

pub fn start_side(
    configuration: &Configuration,
    revisions: &Revisions,
    options: Options,
) -> Result<Side> {
    Ok(start_sides(&[("", configuration)], revisions, options)?.remove(0))
}

/// Starts one commit of a range, labelled with its id.
pub(super) fn start_commit(
    commit: &Commit,
    configuration: &Configuration,
    revisions: &Revisions,
    options: Options,
) -> Result<Result<Side, BuildFailure>> {
    let built = match revisions.build(commit, configuration)? {
        Ok(built) => built,
        Err(failure) => return Ok(Err(failure)),
    };
    let mut side = Side::start(commit.short_id(), &built, options)?;
    record_revision(&mut side, commit, revisions);
    Ok(Ok(side))
}

fn record_revision(side: &mut Side, commit: &Commit, revisions: &Revisions) {
    side.provenance.revision = Some(commit.id.clone());
    side.revision_arguments = revisions.arguments(commit);
}
