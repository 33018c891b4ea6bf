//! Adds a range to one track, a sample at a time.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result, ensure};

use super::source::{Branch, CommitLine};
use crate::build::Commit;
use crate::diff::differing_pipelines;
use crate::formats::history::{Break, Extent, Point, Replay, Setup, Track};
use crate::measure::{Bisector, Probed};
use crate::model::{Notice, Run};
use crate::words::counted;

/// If this many commits fail before any has worked, the fault is not theirs.
const MAX_FAILURES_AT_FIRST: usize = 16;

/// A commit has a place in the range, and a point has an index in the track.
pub struct Tracer<'a, B> {
    pub track: Track,
    commits: &'a [&'a Commit],
    bisector: Bisector<CommitLine<'a, B>>,
    every: usize,
    setup: Setup,
    /// The point of each commit, by its id.
    known: HashMap<String, usize>,
    /// The commits before this place need no more work.
    next: usize,
    /// The point that was last worked on, and what the store holds there.
    latest: Option<(usize, Replay)>,
}

/// The last commit that one step of the work has added.
struct Added {
    place: usize,
    index: usize,
}

impl<'a, B: Branch> Tracer<'a, B> {
    pub fn new(
        track: Track,
        commits: &'a [&'a Commit],
        every: usize,
        setup: Setup,
        branch: B,
    ) -> Self {
        let mut known = track.latest_points();
        // The unusable commits before a first run need no second try, and nothing can follow them.
        let has_results = |index: usize| {
            track.points[index].unusable.is_none() || track.setup_at(index).is_some()
        };
        let stored = commits.iter().map_while(|commit| known.get(&commit.id));
        let next = stored.copied().position(has_results).unwrap_or(0);
        known.retain(|_, index| has_results(*index));
        Self {
            track,
            commits,
            bisector: Bisector::new(CommitLine { branch, commits }),
            every,
            setup,
            known,
            next,
            latest: None,
        }
    }

    fn branch(&self) -> &B {
        &self.bisector.probe.branch
    }

    fn point_at(&self, place: usize) -> Option<usize> {
        self.known.get(&self.commits[place].id).copied()
    }

    /// Adds the commits up to the next sample, saves them, and tells whether there is more to do.
    pub fn advance(&mut self) -> Result<bool> {
        let count = self.commits.len();
        let Some(start) = (self.next..count).find(|&place| self.point_at(place).is_none()) else {
            self.finish()?;
            return Ok(false);
        };
        // Commits that come before what the store has lead up to its first run.
        let joint = (start..count).find_map(|place| {
            let index = self.point_at(place)?;
            self.track.points[index]
                .run
                .is_some()
                .then_some(Added { place, index })
        });
        let end = joint.as_ref().map_or(count, |joint| joint.place + 1);
        let added = match start.checked_sub(1).and_then(|place| self.point_at(place)) {
            Some(parent) => self.go_on(parent, start, end)?,
            None => self.begin(start, end)?,
        };
        let Some(Added { place, mut index }) = added else {
            self.name_unusable(start, end);
            self.next = end;
            return Ok(true);
        };
        if let Some(joint) = joint.filter(|joint| joint.place == place) {
            self.join(index, joint.index)?;
            index = joint.index;
        }
        self.next = place + 1;
        self.save(index)?;
        Ok(true)
    }

    /// Commits with no usable one after them are not stored, since the machine may be at fault.
    fn name_unusable(&self, start: usize, end: usize) {
        for (&place, why) in self.bisector.unusable.range(start..end) {
            let fact = format!(
                "{} {}, and the next call tries it again",
                self.commits[place],
                why.text()
            );
            self.branch().tell(Notice::warning(fact));
        }
    }

    /// Even with no new commit, the branch may have been put back, or the corpus changed.
    fn finish(&mut self) -> Result<()> {
        let mut last = (0..self.commits.len())
            .rev()
            .find_map(|place| self.point_at(place))
            .context("no commit of the range builds and compiles; the lines above show why")?;
        if self.tips_with(last).last() == Some(&last) {
            last = self.in_todays_setup(last)?.unwrap_or(last);
        }
        self.save(last)
    }

    /// Makes the first whole run, at `start` or soon after.
    fn begin(&mut self, start: usize, end: usize) -> Result<Option<Added>> {
        let places = (start..end).take(MAX_FAILURES_AT_FIRST);
        let Some(first) = self.bisector.first_usable(places.clone(), None)? else {
            ensure!(
                end < self.commits.len(),
                "no commit from {} on builds and compiles, of the {} that were tried; the lines above show why",
                self.commits[start].short_id(),
                places.len()
            );
            return Ok(None);
        };
        if let Some(provenance) = &first.state.provenance {
            self.track.target.gpu.clone_from(&provenance.gpu);
        }
        let added = self.append(None, start, vec![first])?;
        let point = &mut self.track.points[added.index];
        point.run = point.changes.take();
        point.setup = Some(self.setup.clone());
        Ok(Some(added))
    }

    /// Adds the next sample after `parent`, and the steps on the way there.
    fn go_on(&mut self, parent: usize, start: usize, end: usize) -> Result<Option<Added>> {
        let Some(mut parent) = self.in_todays_setup(parent)? else {
            return self.begin_anew(parent, start, end, self.break_at(parent));
        };
        let places = self.next_sample(start, end)?;
        let mut is_confirmed = false;
        loop {
            let earlier = self.run_at(parent)?;

            let Some(sample) = self.bisector.first_usable(places.clone(), Some(&earlier))? else {
                return Ok(None);
            };
            let found = self.bisector.find_steps(&earlier, start, sample)?;
            if is_confirmed || self.is_repeated(parent, &earlier, &found[0].state)? {
                return self.append(Some(parent), start, found).map(Some);
            }
            match self.start_segment(parent, Break::Results)? {
                Some(index) => parent = index,
                None => return self.begin_anew(parent, start, end, Some(Break::Results)),
            }
            is_confirmed = true;
        }
    }

    /// The places for the next sample, with the best first. It must come before a commit that may
    /// undo another, since equal samples on both sides of the two would hide them.
    fn next_sample(&self, start: usize, end: usize) -> Result<Vec<usize>> {
        let commits = &self.commits[start..(start + self.every).min(end)];
        let undoing = self.branch().first_undoing(commits)?;
        let after = start + undoing.unwrap_or(commits.len());
        Ok((start..after).rev().chain(after..end).collect())
    }

    /// Starts a segment at a new commit, where the last known one cannot be compiled any more.
    fn begin_anew(
        &mut self,
        parent: usize,
        start: usize,
        end: usize,
        why: Option<Break>,
    ) -> Result<Option<Added>> {
        let Some(first) = self.bisector.first_usable(start..end, None)? else {
            return Ok(None);
        };
        let added = self.append(Some(parent), start, vec![first])?;
        let point = &mut self.track.points[added.index];
        point.segment = why;
        point.setup = Some(self.setup.clone());
        Ok(Some(added))
    }

    /// Whether `parent` still gives `stored`. If it does not, then an upgraded library or the like
    /// has made `next` differ, and the commit after it is not to blame.
    fn is_repeated(&self, parent: usize, stored: &Run, next: &Run) -> Result<bool> {
        let differing = differing_pipelines(stored, next)?;
        if differing.is_empty() {
            return Ok(true);
        }
        // A commit that was passed over may not even build.
        let mut ancestors = self
            .track
            .ancestors(parent)
            .map(|index| &self.track.points[index]);
        let compiled = ancestors.find(|point| point.compiled.is_some());
        let Some(commit) = compiled.and_then(|point| self.branch().commit(&point.commit)) else {
            return Ok(false);
        };
        match self
            .branch()
            .measure(&commit, Some(stored), Some(&differing))?
        {
            Ok(again) => Ok(differing_pipelines(stored, &again)?.is_empty()),
            Err(_) => Ok(false),
        }
    }

    /// How today's corpus or options differ from those at `index`, if they do.
    fn break_at(&self, index: usize) -> Option<Break> {
        self.setup.break_from(self.track.setup_at(index)?)
    }

    /// `index`, or the start of a new segment there if the corpus or the options have changed.
    fn in_todays_setup(&mut self, index: usize) -> Result<Option<usize>> {
        match self.break_at(index) {
            Some(why) => self.start_segment(index, why),
            None => Ok(Some(index)),
        }
    }

    /// Compiles the commit of `parent` again, so that no later commit is blamed for the difference.
    fn start_segment(&mut self, parent: usize, why: Break) -> Result<Option<usize>> {
        let point = &self.track.points[parent];
        let Some(commit) = self
            .branch()
            .commit(&point.commit)
            .filter(|_| point.unusable.is_none())
        else {
            return Ok(None);
        };
        let Ok(run) = self.branch().measure(&commit, None, None)? else {
            return Ok(None);
        };
        let mut stored = self.take_stored(parent)?;
        let point = Point {
            segment: Some(why),
            setup: Some(self.setup.clone()),
            ..self.compiled_point(&commit, Extent::Whole, &run, &mut stored)?
        };
        let index = self.push(Some(parent), point);
        self.latest = Some((index, stored));
        self.save(index)?;
        Ok(Some(index))
    }

    /// Makes the stretch that starts with `first_run` follow `parent`, which is of the same commit.
    fn join(&mut self, parent: usize, first_run: usize) -> Result<()> {
        let mut why = self.break_at(first_run);
        if why.is_none()
            && !differing_pipelines(&self.run_at(parent)?, &self.run_at(first_run)?)?.is_empty()
        {
            why = Some(Break::Results);
        }
        let point = &mut self.track.points[first_run];
        point.segment = why;
        point.parent = Some(parent);
        self.known.insert(point.commit.clone(), first_run);
        Ok(())
    }

    fn take_stored(&mut self, index: usize) -> Result<Replay> {
        match self.latest.take() {
            Some((latest, stored)) if latest == index => Ok(stored),
            _ => Replay::at(&self.track, index),
        }
    }

    fn run_at(&mut self, index: usize) -> Result<Run> {
        let stored = self.take_stored(index)?;
        let run = stored.to_run();
        self.latest = Some((index, stored));
        Ok(run)
    }

    /// Adds a point for each commit from `start` to the last of `found`.
    fn append(
        &mut self,
        mut parent: Option<usize>,
        mut start: usize,
        found: Vec<Probed<Run>>,
    ) -> Result<Added> {
        let mut stored = match parent {
            Some(parent) => self.take_stored(parent)?,
            None => Replay::default(),
        };
        for probed in found {
            for place in start..probed.place {
                let unusable = self.bisector.unusable.get(&place).copied();
                parent = Some(self.push(
                    parent,
                    Point {
                        unusable,
                        ..bare_point(self.commits[place])
                    },
                ));
            }
            let extent = if probed.is_partial {
                Extent::Part
            } else {
                Extent::Whole
            };
            let point = self.compiled_point(
                self.commits[probed.place],
                extent,
                &probed.state,
                &mut stored,
            )?;
            parent = Some(self.push(parent, point));
            start = probed.place + 1;
        }
        let index = self.track.points.len() - 1;
        self.latest = Some((index, stored));
        Ok(Added {
            place: start - 1,
            index,
        })
    }

    /// Writes what `run` changes in `stored`, which then holds `run`.
    fn compiled_point(
        &self,
        commit: &Commit,
        extent: Extent,
        run: &Run,
        stored: &mut Replay,
    ) -> Result<Point> {
        let changes = stored.record(&self.track, run)?;
        Ok(Point {
            compiled: Some(extent),
            driver: Some([
                stored.provenance.version.clone(),
                stored.provenance.build.clone(),
            ]),
            changes,
            flaky: run.flaky().map(|(_, id)| id.hash.to_string()).collect(),
            ..bare_point(commit)
        })
    }

    fn push(&mut self, parent: Option<usize>, point: Point) -> usize {
        let index = self.track.points.len();
        self.known.insert(point.commit.clone(), index);
        self.track.points.push(Point { parent, ..point });
        index
    }

    fn save(&mut self, tip: usize) -> Result<()> {
        let before = self.track.branch();
        self.track.tips = self.tips_with(tip);
        let kept: HashSet<_> = self.track.branch().into_iter().collect();
        let is_lost =
            |index: &&usize| !kept.contains(index) && self.track.points[**index].segment.is_none();
        let lost = before.iter().filter(is_lost).count();
        if lost > 0 {
            self.branch().tell(Notice::warning(format_args!(
                "the branch no longer has {} of the store; they stay there, and are left out of its report",
                counted(lost, "commit")
            )));
        }
        self.track.save()
    }

    /// The tips of today's branch, given that `index` is on it.
    fn tips_with(&self, index: usize) -> Vec<usize> {
        let track = &self.track;
        let commit = &track.points[index].commit;
        let root = track.ancestors(index).last();
        let mut older = Vec::new();
        let mut own = index;
        let mut newer = Vec::new();
        for &tip in &track.tips {
            if track.ancestors(tip).last() == root {
                if track.ancestors(tip).any(|ancestor| ancestor == own) {
                    own = tip;
                }
                continue;
            }
            match self
                .branch()
                .common_ancestor(&track.points[tip].commit, commit)
            {
                Some(common) if common == *commit => newer.push(tip),
                Some(common) => {
                    let fork = track
                        .ancestors(tip)
                        .find(|&ancestor| track.points[ancestor].commit == common);
                    // A stretch that was left before its first run has no results to show.
                    older.extend(fork.filter(|&fork| track.setup_at(fork).is_some()));
                }
                // A shallow clone does not reach back that far.
                None => older.push(tip),
            }
        }
        [older, vec![own], newer].concat()
    }
}

fn bare_point(commit: &Commit) -> Point {
    Point {
        commit: commit.id.clone(),
        date: commit.date.clone(),
        subject: commit.subject.clone(),
        ..Point::default()
    }
}
