//! Warnings that keep a report's figures from being misread.

use std::collections::BTreeSet;

use super::Options;
use crate::diff::{Comparison, Filter, WhichRun};
use crate::run::Origin;
use crate::words::counted;

const SIDES: [WhichRun; 2] = [WhichRun::Before, WhichRun::After];

pub fn about(comparison: &Comparison, options: &Options) -> Vec<String> {
    let mut notices = Vec::new();
    notices.extend(other_gpu(comparison));
    notices.extend(partial_runs(comparison));
    notices.extend(idle_names(comparison, options));
    notices.extend(damaged_files(comparison));
    notices.extend(one_sided_statistics(comparison));
    notices.extend(one_sided_shaders(comparison, options));
    notices.extend(surprising_count(comparison));
    notices
}

fn other_gpu(comparison: &Comparison) -> Option<String> {
    let before = comparison.before.provenance.as_ref()?;
    let after = comparison.after.provenance.as_ref()?;
    // Not by the device's name, which is the same for every chip under NVK's shim.
    (before.gpu != after.gpu).then(|| {
        format!(
            "the runs are for different GPUs, {} and {}, so the figures compare the targets too",
            before.gpu, after.gpu
        )
    })
}

fn partial_runs(comparison: &Comparison) -> impl Iterator<Item = String> {
    SIDES.into_iter().filter_map(|side| {
        let shard = comparison.run(side).provenance.as_ref()?.selection.shard?;
        Some(format!(
            "'{side}' is only shard {shard} of a run; `shaderstat merge` joins the shards"
        ))
    })
}

/// Damage that is no change between the runs, and so has no place in the report itself.
fn damaged_files(comparison: &Comparison) -> Option<String> {
    // A run that was compiled just now has already warned of its files.
    if SIDES
        .iter()
        .any(|&side| comparison.run(side).origin() == Origin::Compiler)
    {
        return None;
    }
    let mut names = BTreeSet::new();
    for side in SIDES {
        let reported = comparison.problems_only_in(side);
        let rest = comparison.problems(side).into_iter();
        let rest = rest.filter(|problem| reported.binary_search(problem).is_err());
        names.extend(rest.map(|(app, _)| &comparison.apps()[app].name));
    }
    let others = match names.len().checked_sub(1)? {
        0 => String::new(),
        count => format!(" and {}", counted(count, "other app")),
    };
    Some(format!(
        "pipelines may be missing from {}{others}, whose input was damaged; `shaderstat report` on \
         the native run alone says how",
        names.first()?
    ))
}

/// Names on the command line that select nothing.
pub fn idle_names(comparison: &Comparison, options: &Options) -> Vec<String> {
    let filter = &comparison.filter;
    let mut notices = Vec::new();
    for name in &filter.apps {
        if !comparison.apps().iter().any(|app| app.name == *name) {
            notices.push(format!(
                "no app is named {name:?}; --apps takes names as the table prints them"
            ));
        }
    }
    let mut stages: Vec<&str> = (comparison.before.stages())
        .chain(comparison.after.stages())
        .collect();
    stages.sort_unstable();
    stages.dedup();
    for name in &filter.stages {
        if !stages.iter().any(|key| Filter::names_stage(name, key)) {
            let stages = stages.join(", ");
            notices.push(format!("no stage is named {name:?}; there are {stages}"));
        }
    }
    for name in filter.statistics.iter().chain(options.statistic_names()) {
        if !(comparison.statistics().iter()).any(|statistic| statistic.is_named(name)) {
            notices.push(format!("{name} is not among the statistics compared"));
        }
    }
    notices
}

fn one_sided_statistics(comparison: &Comparison) -> impl Iterator<Item = String> {
    let matters = comparison.matched_count() > 0 && comparison.filter.statistics.is_empty();
    SIDES.into_iter().filter_map(move |side| {
        let names = comparison.statistics_only_in(side).join(", ");
        (matters && !names.is_empty())
            .then(|| format!("statistics that only '{side}' has are left out: {names}"))
    })
}

fn one_sided_shaders(comparison: &Comparison, options: &Options) -> Option<String> {
    let [before, after] = SIDES.map(|side| comparison.only_in(side).count());
    let hint = match options.list_unmatched {
        true => "",
        false => "; --list-unmatched lists them",
    };
    (before + after > 0).then(|| {
        format!(
            "the totals leave out {} only in 'before' and {after} only in 'after'{hint}",
            counted(before, "shader")
        )
    })
}

/// The reason, where one is known, that nothing changed, or that something did and should not have.
fn surprising_count(comparison: &Comparison) -> Option<String> {
    let provenances =
        (comparison.before.provenance.as_ref()).zip(comparison.after.provenance.as_ref());
    let is_same = provenances.is_some_and(|(before, after)| before.same_configuration(after));
    let sees_code = comparison.sees_code() || !comparison.filter.statistics.is_empty();
    let notice = match comparison.affected_count() {
        _ if comparison.matched_count() == 0
            && !(comparison.fixed().is_empty() && comparison.newly_failing().is_empty()) =>
        {
            "no shader compiles on both sides, so there are no totals"
        }
        _ if comparison.matched_count() == 0 => {
            "the runs have no shader in common, so nothing was compared"
        }
        0 if is_same => {
            "0 shaders are affected because both sides are the same driver with the same options"
        }
        0 if !sees_code => {
            "0 shaders are affected, but these runs hold no hash of the code, so changed code \
             with equal statistics goes unseen"
        }
        1.. if is_same => {
            "both sides are the same driver with the same options, so either the shaders changed \
             or the compiler is not deterministic; `shaderstat run --repeat 3` marks unstable shaders"
        }
        _ => return None,
    };
    Some(notice.to_owned())
}
