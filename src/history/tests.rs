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
use crate::model::{Amount, Hash, Notice, Run};
use crate::testing::seeded;

/// Each commit's instruction counts, or nothing if it does not build.
type Counts = Option<[u64; 3]>;

#[derive(Default)]
struct MadeUpBranch {
    counts: Vec<Counts>,
    /// The commits from this place on have other ids than those of the usual branch.
    fork: Option<usize>,
    subjects: Vec<String>,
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
            subject: self.subjects.get(place).cloned().unwrap_or_default(),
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

/// The list for commits that each move the three shaders so. It has the place, the figures and whether in doubt.
fn never_won_back(moves: &[[i64; 3]], subjects: &[String]) -> Vec<(usize, [Amount; 2], bool)> {
    let mut counts = vec![[10_000_u64; 3]];
    for moved in moves {
        let last = counts[counts.len() - 1];
        counts.push([0, 1, 2].map(|shader| last[shader].saturating_add_signed(moved[shader])));
    }
    let branch = MadeUpBranch {
        counts: counts.iter().copied().map(Some).collect(),
        subjects: [&[String::new()], subjects].concat(),
        ..MadeUpBranch::default()
    };
    let store = tempfile::tempdir().unwrap();
    let history = sum_up(
        &branch.trace(store.path(), 0..counts.len(), 1).unwrap(),
        false,
    )
    .unwrap();
    let rows = history.losses().iter();
    let mut rows: Vec<_> = rows
        .map(|loss| {
            (
                place_of(&loss.commit),
                [loss.at_least, loss.amount],
                !loss.doubts.is_empty(),
            )
        })
        .collect();
    rows.sort_unstable();
    rows
}

fn certain(place: usize, amount: i64) -> (usize, [Amount; 2], bool) {
    (place, [Amount::whole(amount); 2], false)
}

fn between(place: usize, least: i64, most: i64) -> (usize, [Amount; 2], bool) {
    (place, [least, most].map(Amount::whole), true)
}

#[test]
fn a_loss_lasts_until_its_own_shaders_win_it_back() {
    let moves = [
        [30, 0, 0],
        // A loss that is won back whole, and a gain elsewhere that makes up for nothing.
        [0, 50, 0],
        [0, -50, -80],
        // Ten of the first thirty come back.
        [-10, 0, 0],
        // It gains more than it loses.
        [0, 5, -10],
        [0, 0, 50],
    ];
    assert_eq!(
        never_won_back(&moves, &[]),
        [certain(1, 20), certain(6, 50)]
    );
}

#[test]
fn a_step_and_its_revert_are_both_left_out() {
    assert_eq!(never_won_back(&[[-7, -1, 0], [7, 1, 0]], &[]), []);
    assert_eq!(never_won_back(&[[9, -4, 0], [-9, 4, 0]], &[]), []);
    assert_eq!(
        never_won_back(&[[4, 1, 0], [4, 0, 0], [-4, -1, 0]], &[]),
        [certain(2, 4)]
    );
    assert_eq!(
        never_won_back(&[[4, 0, 0], [-4, 0, 0], [4, 0, 0]], &[]),
        [certain(3, 4)]
    );
}

#[test]
fn a_regression_keeps_its_cost_where_it_takes_back_a_small_gain_by_chance() {
    assert_eq!(
        never_won_back(&[[-1, 0, 0], [1, 6, 0]], &[]),
        [certain(2, 7)]
    );
}

#[test]
fn what_a_revert_does_not_take_back_stays_with_the_reverted_step() {
    let subjects = ["A", "B", "Revert \"A\""].map(String::from);
    assert_eq!(
        never_won_back(&[[4, 6, 0], [3, 0, 0], [-4, 0, 2]], &subjects),
        [between(1, 6, 6), certain(2, 3), certain(3, 2)]
    );
}

#[test]
fn what_cannot_be_told_is_a_range_unless_the_subject_tells() {
    let twins = [[4, 0, 0], [4, 0, 0], [-4, 0, 0]];
    assert_eq!(
        never_won_back(&twins, &[]),
        [between(1, 0, 4), between(2, 0, 4)]
    );
    let subjects = ["A", "B", "Revert \"A\""].map(String::from);
    assert_eq!(never_won_back(&twins, &subjects), [certain(2, 4)]);
    assert_eq!(
        never_won_back(&[[10, 0, 0], [4, 0, 0], [-6, 0, 0]], &[]),
        [between(1, 4, 8), between(2, 0, 4)]
    );
}

proptest! {
    #![proptest_config(seeded(64))]

    /// The effects overlap, so a gain can be given to the wrong step. Those that stand hurt every shader they move.
    #[test]
    fn only_the_steps_that_stand_are_blamed_and_each_for_its_own_cost(
        steps in prop::collection::vec((prop::array::uniform2(-9..10_i64), prop::option::of(any::<prop::sample::Index>())), 1..12),
    ) {
        let mut commits: Vec<(Option<i64>, [i64; 3])> = Vec::new();
        // The last step goes in first, so that every revert has a place somewhere after its step.
        for (number, ([one, other], revert)) in (1..).zip(steps) {
            let moved = match revert {
                Some(_) => [one, other, if one < 0 { -number } else { number }],
                None => [one.abs(), other.abs(), number],
            };
            commits.insert(0, (revert.is_none().then(|| moved.iter().sum()), moved));
            if let Some(place) = revert {
                commits.insert(1 + place.index(commits.len()), (None, moved.map(|delta| -delta)));
            }
        }
        let standing = (1..).zip(&commits).filter_map(|(place, commit)| Some(certain(place, commit.0?)));
        let moves: Vec<_> = commits.iter().map(|commit| commit.1).collect();
        prop_assert_eq!(never_won_back(&moves, &[]), standing.collect::<Vec<_>>());
    }
}
