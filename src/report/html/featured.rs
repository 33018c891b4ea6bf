//! The worst and best shaders, which the page lists first and can show the code of.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::fmt;

use indexmap::IndexSet;
use serde::Serialize;

use super::{Report, ShownChange};
use crate::diff::{Change, Comparison, Statistic};
use crate::model::Amount;
use crate::model::catalogue::Role;

const GROUP_SIZE: usize = 8;

#[derive(Serialize)]
pub struct FeaturedGroup {
    pub title: &'static str,
    pub shaders: Vec<Featured>,
}

#[derive(Serialize)]
pub struct Featured {
    pub key: String,
    pub(super) reason: Option<FeaturedChange>,
}

impl fmt::Display for Featured {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}", self.key)?;
        if let Some(FeaturedChange { statistic, figure }) = &self.reason {
            let Change { before, after } = figure.change;
            write!(
                out,
                ": {statistic} {before} -> {after} ({})",
                figure.percent
            )?;
        }
        Ok(())
    }
}

/// The change for which a shader is featured.
#[derive(Serialize)]
pub(super) struct FeaturedChange {
    pub statistic: String,
    pub figure: ShownChange,
}

/// The shaders whose code the page has a place for: those that it features, and those that the
/// gate blames.
pub fn keys_to_illustrate(report: &Report) -> Vec<String> {
    let featured = groups(report).into_iter().flat_map(|group| group.shaders);
    let mut keys: IndexSet<String> = featured.map(|shader| shader.key).collect();
    let limit = keys.len() + GROUP_SIZE;
    keys.extend(blamed_shaders(report));
    keys.into_iter().take(limit).collect()
}

/// The changed shaders that the verdict names.
pub(super) fn blamed_shaders(report: &Report) -> IndexSet<String> {
    let mut blamed: IndexSet<String> = report
        .verdict
        .iter()
        .flat_map(|verdict| verdict.entries())
        .flat_map(|violation| &violation.contributors)
        .map(|contributor| contributor.key.clone())
        .collect();
    if !blamed.is_empty() {
        let comparison = &report.comparison;
        let changed: HashSet<String> = comparison
            .changed()
            .map(|pair| comparison.key(pair))
            .collect();
        blamed.retain(|key| changed.contains(key));
    }
    blamed
}

/// The groups that have a shader.
pub fn groups(report: &Report) -> Vec<FeaturedGroup> {
    let comparison = &report.comparison;
    let mut groups = Vec::new();
    for (title, is_helped) in [("Worst", false), ("Best", true)] {
        let shaders = extremes(comparison, is_helped);
        if !shaders.is_empty() {
            groups.push(FeaturedGroup { title, shaders });
        }
    }
    let others: Vec<Featured> = (comparison.changed().take(GROUP_SIZE))
        .map(|pair| Featured {
            key: comparison.key(pair),
            reason: None,
        })
        .collect();
    if groups.is_empty() && !others.is_empty() {
        groups.push(FeaturedGroup {
            title: "Changed code, equal statistics",
            shaders: others,
        });
    }
    let kinds = comparison.like_changes().into_iter().take(GROUP_SIZE);
    let smallest: Vec<Featured> = kinds
        .map(|kind| Featured {
            key: kind.smallest,
            reason: None,
        })
        .collect();
    if !smallest.is_empty() {
        groups.push(FeaturedGroup {
            title: "Smallest of each kind of change",
            shaders: smallest,
        });
    }
    groups
}

pub fn worst_shaders(comparison: &Comparison) -> Vec<Featured> {
    extremes(comparison, false)
}

/// Spills and the statistics that tell of speed take turns to name their most changed shader. The
/// others come last, since a small count that doubles easily would crowd out the rest.
fn extremes(comparison: &Comparison, is_helped: bool) -> Vec<Featured> {
    let ranked = |is_wanted: fn(Role) -> bool| {
        let all = comparison.statistics().iter();
        let wanted: Vec<_> = all.filter(|statistic| is_wanted(statistic.role)).collect();
        most_changed(comparison, &wanted, is_helped)
    };
    let mut spills = ranked(|role| role == Role::Spills).into_iter();
    let mut speed = ranked(tells_of_speed).into_iter();
    let mut candidates = Vec::new();
    for _ in 0..GROUP_SIZE {
        candidates.extend(spills.next());
        candidates.extend(speed.next());
    }
    candidates.extend(ranked(|role| role != Role::Counter));
    let mut keys = HashSet::new();
    candidates.retain(|shader| keys.insert(shader.key.clone()));
    candidates.truncate(GROUP_SIZE);
    candidates
}

fn tells_of_speed(role: Role) -> bool {
    matches!(
        role,
        Role::Instructions | Role::Cycles | Role::Occupancy | Role::Threads | Role::Scratch
    )
}

/// The shaders that changed most in any of `statistics`, each with its largest change.
fn most_changed(
    comparison: &Comparison,
    statistics: &[&Statistic],
    is_helped: bool,
) -> Vec<Featured> {
    let mut changes = Vec::new();
    for pair in comparison.affected() {
        let own = statistics
            .iter()
            .filter_map(|&statistic| Some((statistic, statistic.change(pair)?)))
            .filter(|&(statistic, change)| {
                change.differs() && statistic.is_helped_by(change) == is_helped
            });
        // Of equal changes, that of the first statistic is named.
        let largest = own.min_by_key(|&(_, change)| Reverse(size_of_change(change).0));
        changes.extend(largest.map(|(statistic, change)| (pair, statistic, change)));
    }
    changes.sort_by_cached_key(|&(.., change)| Reverse(size_of_change(change)));
    changes
        .into_iter()
        .take(GROUP_SIZE)
        .map(|(pair, statistic, change)| Featured {
            key: comparison.key(pair),
            reason: Some(FeaturedChange {
                statistic: statistic.name.to_owned(),
                figure: ShownChange::new(statistic, change),
            }),
        })
        .collect()
}

fn size_of_change(change: Change) -> (u64, Amount) {
    // Floats that are not negative sort as their bits do.
    (change.percent().abs().to_bits(), change.delta().abs())
}
