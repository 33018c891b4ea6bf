//! The search and the store together, on made-up branches whose true results are known.

use std::cell::RefCell;
use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;
use proptest::prelude::*;

use super::source::Branch;
use super::sum_up;
use super::tracer::Tracer;
use crate::build::Commit;
use crate::formats::history::{Replay, Setup, Snapshot, Target, Track, Unusable};
use crate::formats::testing::table;
use crate::model::{Hash, Notice, Run};
use crate::testing::seeded;

/// Each commit's instruction counts, or nothing if it does not build.
type Counts = Option<[u64; 3]>;

#[derive(Default)]
struct MadeUpBranch {
    counts: Vec<Counts>,
    /// The commits from this place on have other ids than those of the usual branch.
    fork: Option<usize>,
    built: RefCell<HashSet<usize>>,
}

fn run_of(counts: [u64; 3], only: Option<&HashSet<Hash>>) -> Run {
    let rows = (1..)
        .zip(counts)
        .filter(|&(hash, _)| only.is_none_or(|only| only.contains(&Hash(hash))));
    let rows: Vec<_> = rows
        .map(|(hash, count)| format!("a,{hash},vertex,{count}"))
        .collect();
    table(
        "Instructions",
        &rows.iter().map(String::as_str).collect::<Vec<_>>(),
    )
}

fn place_of(id: &str) -> usize {
    id[1..].parse().unwrap()
}

impl MadeUpBranch {
    fn at(&self, place: usize) -> Commit {
        let letter = if self.fork.is_some_and(|fork| place >= fork) {
            'b'
        } else {
            'a'
        };
        let id = format!("{letter}{place:03}");
        Commit {
            tree: id.clone(),
            date: String::new(),
            subject: String::new(),
            edits: None,
            id,
        }
    }

    fn trace(&self, store: &Path, places: std::ops::Range<usize>, every: usize) -> Result<Track> {
        let commits: Vec<_> = places.map(|place| self.at(place)).collect();
        let commits: Vec<_> = commits.iter().collect();
        let track = || Track::open(store, Target::default());
        let mut tracer = Tracer::new(track()?, &commits, every, Setup::default(), self);
        while tracer.advance()? {}
        track()
    }
}

impl Branch for &MadeUpBranch {
    fn measure(
        &self,
        commit: &Commit,
        earlier: Option<&Run>,
        only: Option<&HashSet<Hash>>,
    ) -> Result<Result<Run, Unusable>> {
        self.built.borrow_mut().insert(place_of(&commit.id));
        let Some(counts) = self.counts[place_of(&commit.id)] else {
            return Ok(Err(Unusable::DoesNotBuild));
        };
        let run = run_of(counts, only);
        Ok(Ok(match earlier.zip(only) {
            Some((earlier, only)) => earlier.overlaid(run, |hash| only.contains(&hash))?,
            None => run,
        }))
    }

    fn commit(&self, id: &str) -> Option<Commit> {
        Some(self.at(place_of(id)))
    }

    fn common_ancestor(&self, one: &str, other: &str) -> Option<String> {
        let last_shared = self
            .fork
            .filter(|_| one[..1] != other[..1])
            .map(|fork| fork - 1);
        Some(
            self.at(place_of(one)
                .min(place_of(other))
                .min(last_shared.unwrap_or(usize::MAX)))
                .id,
        )
    }

    fn first_undoing(&self, _: &[&Commit]) -> Result<Option<usize>> {
        Ok(None)
    }

    fn tell(&self, _: Notice) {}
}

/// Counts only ever grow, so no change is undone. The first and the last commit build.
fn growing(changes: &[(u8, bool)]) -> Vec<Counts> {
    let mut counts = [10; 3];
    let mut grow = |&(which, builds): &(u8, bool)| {
        if let Some(count) = counts.get_mut(usize::from(which)) {
            *count += 1;
        }
        builds.then_some(counts)
    };
    [(9, true)]
        .iter()
        .chain(changes)
        .chain(&[(9, true)])
        .map(&mut grow)
        .collect()
}

fn changes() -> impl Strategy<Value = Vec<(u8, bool)>> {
    prop::collection::vec((0..12_u8, prop::bool::weighted(0.85)), 2..24)
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn whatever_came_before_the_store_ends_with_the_true_history(
        old in changes(),
        new in changes(),
        fork in prop::option::of(any::<prop::sample::Index>()),
        calls in prop::collection::vec(any::<[prop::sample::Index; 2]>(), 0..4),
        every in 1..9_usize,
    ) {
        let store = tempfile::tempdir().unwrap();
        let mut branch = MadeUpBranch { counts: growing(&old), ..MadeUpBranch::default() };
        for ends in calls {
            let [one, other] = ends.map(|end| end.index(branch.counts.len()));
            let places = one.min(other)..one.max(other) + 1;
            let has_usable = branch.counts[places.clone()].iter().any(Option::is_some);
            prop_assert!(branch.trace(store.path(), places, every).is_ok() || !has_usable);
        }
        if let Some(kept) = fork.map(|fork| fork.index(old.len())) {
            (branch.counts, branch.fork) = (growing(&[&old[..kept], &new].concat()), Some(kept + 1));
        }
        let track = branch.trace(store.path(), 0..branch.counts.len(), every).unwrap();
        let mut points = track.branch();
        points.dedup_by_key(|index| track.points[*index].commit.clone());
        prop_assert_eq!(points.len(), branch.counts.len());
        for (place, index) in points.into_iter().enumerate() {
            prop_assert_eq!(&track.points[index].commit, &branch.at(place).id);
            if let Some(counts) = branch.counts[place] {
                prop_assert_eq!(Replay::at(&track, index).unwrap().snapshot, Snapshot::of(&run_of(counts, None)));
            }
        }
        let usable: Vec<_> = branch.counts.iter().flatten().collect();
        let marks = sum_up(&track, true).unwrap().marks;
        prop_assert!(marks.iter().all(|mark| mark.segment.is_none()));
        prop_assert_eq!(marks.iter().filter(|mark| mark.step.is_some()).count(), usable.windows(2).filter(|pair| pair[0] != pair[1]).count());

        branch.built.take();
        branch.trace(store.path(), 0..branch.counts.len(), every).unwrap();
        prop_assert!(branch.built.take().is_empty());
    }
}

#[test]
fn forty_commits_with_one_step_take_eight_builds_wherever_it_is() {
    for step in 1..=40 {
        let counts = (0..=40)
            .map(|place| Some([10, 10 + u64::from(place >= step), 10]))
            .collect();
        let branch = MadeUpBranch {
            counts,
            ..MadeUpBranch::default()
        };
        branch
            .trace(tempfile::tempdir().unwrap().path(), 0..41, 16)
            .unwrap();
        assert!(branch.built.take().len() <= 8, "{step}");
    }
}

#[test]
fn a_branch_may_fork_at_a_broken_commit_that_was_never_built() {
    let store = tempfile::tempdir().unwrap();
    let mut branch = MadeUpBranch {
        counts: vec![Some([10; 3]), None, Some([10; 3])],
        ..MadeUpBranch::default()
    };
    branch.trace(store.path(), 0..3, 2).unwrap();
    (branch.counts[2], branch.fork) = (Some([11; 3]), Some(2));
    let track = branch.trace(store.path(), 0..3, 2).unwrap();
    let marks = sum_up(&track, false).unwrap().marks;
    let steps = marks.iter().filter(|mark| mark.step.is_some());
    assert_eq!(steps.map(|mark| &mark.commit).collect::<Vec<_>>(), ["b002"]);
}

#[test]
fn a_loss_lasts_until_its_own_shaders_win_it_back() {
    let counts = [
        [100, 100, 100],
        [130, 100, 100],
        // A loss that is won back whole, and a gain elsewhere that makes up for nothing.
        [130, 150, 100],
        [130, 100, 20],
        // Ten of the first thirty come back.
        [120, 100, 20],
        // It gains more than it loses.
        [120, 105, 10],
        [120, 105, 60],
    ];
    let branch = MadeUpBranch {
        counts: counts.map(Some).to_vec(),
        ..MadeUpBranch::default()
    };
    let store = tempfile::tempdir().unwrap();
    let drawn = sum_up(&branch.trace(store.path(), 0..7, 1).unwrap(), true)
        .unwrap()
        .page
        .unwrap();
    let losses: Vec<_> = drawn
        .losses
        .iter()
        .map(|loss| format!("{} {:+} {:.2}%", loss.mark, loss.amount, loss.percent))
        .collect();
    assert_eq!(losses, ["6 +50 21.28%", "1 +20 6.67%"]);
    let sums: Vec<_> = drawn.sums[&1]
        .iter()
        .map(|point| point.sum.to_f64())
        .collect();
    assert_eq!(
        sums,
        counts.map(|of_commit| of_commit.iter().sum::<u64>() as f64)
    );
}
