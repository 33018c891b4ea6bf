//! The runs of a store's commits.

use std::collections::HashSet;

use anyhow::{Context, Result, bail};
use rayon::prelude::*;

use super::snapshot::Results;
use super::{Extent, Point, Replay, Snapshot, StoredCommit, Track, changes};
use crate::files;
use crate::model::{Failure, FailureKind, Notice, Provenance, Run};
use crate::words::counted;

/// Where a commit lies in its track.
struct Located {
    track: Track,
    /// It has one point in each segment that has the commit. The newest is first.
    points: Vec<usize>,
}

impl StoredCommit {
    pub fn provenance(&self) -> Option<Provenance> {
        let Located { track, points } = self.locate().ok()?;
        let file = track
            .ancestors(points[0])
            .find_map(|index| track.points[index].file())?;
        track.with_file(file, changes::provenance).ok()
    }

    /// Results that were only inferred from a commit's neighbours are no ground for a verdict.
    pub fn refuse_unless_compiled_whole(&self) -> Result<()> {
        let Located { track, points } = self.locate()?;
        let is_whole = |index: &usize| track.points[*index].compiled == Some(Extent::Whole);
        let Some(&point) = points.iter().find(|index| !is_whole(index)) else {
            return Ok(());
        };
        let before = track.ancestors(point).find(is_whole);
        let mut later = track
            .branch()
            .into_iter()
            .skip_while(|&index| index != point);
        let nearest: Vec<_> = [before, later.find(is_whole)]
            .into_iter()
            .flatten()
            .map(|index| track.points[index].short_id())
            .collect();
        bail!(
            "the history has not compiled {} on the whole corpus, so the gate cannot judge it; name \
             the nearest that it has ({}), or compile the commit with `compare --gate` and `rev:`",
            track.points[point].label(),
            nearest.join(" or ")
        )
    }

    fn locate(&self) -> Result<Located> {
        let track = Track::read(&self.track)?;
        let folder = self.track.display();
        let latest = *track.latest_points().get(&self.commit).with_context(|| {
            format!(
                "{folder} has no commit {}; `shaderstat history` adds a range to it",
                self.commit
            )
        })?;
        let point = &track.points[latest];
        if let Some(why) = point.unusable {
            bail!(
                "{} {}, so {folder} has no run of it; name a neighbour",
                point.label(),
                why.text()
            );
        }
        let points = track
            .ancestors(latest)
            .take_while(|&index| track.points[index].commit == self.commit)
            .collect();
        Ok(Located { track, points })
    }
}

/// Runs that will be compared. What changed between them where a segment starts is not the
/// compiler's doing, so those pipelines count as not tried.
pub fn load_together(commits: &[&StoredCommit]) -> Result<Vec<Run>> {
    let located: Vec<_> = commits
        .iter()
        .map(|commit| commit.locate())
        .collect::<Result<_>>()?;
    let Some(first) = located.first() else {
        return Ok(Vec::new());
    };
    let is_one_track = located
        .iter()
        .all(|other| files::is_same_file(&other.track.folder, &first.track.folder));
    let in_one_segment = is_one_track
        .then(|| points_in_one_segment(&located))
        .flatten();
    let points =
        in_one_segment.unwrap_or_else(|| located.iter().map(|commit| commit.points[0]).collect());
    let mut paths: Vec<_> = located
        .iter()
        .zip(&points)
        .map(|(commit, &point)| commit.track.path_to(point))
        .collect();
    if is_one_track && shared_length(&paths) == 0 {
        paths = paths_across_gaps(&first.track, &points).unwrap_or(paths);
    }
    let shared = if is_one_track {
        shared_length(&paths)
    } else {
        0
    };

    let replayed = located
        .par_iter()
        .zip(&paths)
        .map(|(commit, path)| replay(&commit.track, path, shared));
    let (replays, at_segments): (Vec<_>, Vec<_>) =
        replayed.collect::<Result<Vec<_>>>()?.into_iter().unzip();
    let at_segments: Vec<Snapshot> = at_segments.into_iter().flatten().collect();

    let first_corpus = first.track.setup_at(points[0]).map(|setup| &setup.corpus);
    let mut runs = Vec::new();
    for ((mut replay, commit), &point) in replays.into_iter().zip(&located).zip(&points) {
        let left_out = leave_out(&mut replay.snapshot, &at_segments);
        let gap = what_was_not_compiled(&commit.track, point, &replay.provenance);
        let warnings = &mut replay.provenance.warnings;
        warnings.extend(gap);
        if left_out > 0 {
            let count = counted(left_out, "pipeline");
            warnings.push(Notice::warning(format_args!(
                "not compared: {count} that changed where a new segment of the history starts"
            )));
        } else if shared == 0
            && commit.track.setup_at(point).map(|setup| &setup.corpus) != first_corpus
        {
            warnings.push(Notice::warning("its corpus is not that of the base, so shaders may differ whatever the compiler does"));
        }
        let mut run = replay.to_run();
        mark_flaky(&mut run, &commit.track.points[point]);
        runs.push(run);
    }
    Ok(runs)
}

fn mark_flaky(run: &mut Run, point: &Point) {
    if point.flaky.is_empty() {
        return;
    }
    let compiled = run
        .shaders()
        .iter()
        .map(|shader| (shader.app(), shader.pipeline()));
    run.flaky = compiled
        .chain(run.without_shaders())
        .filter(|(_, id)| point.flaky.contains(&id.hash.to_string()))
        .collect();
}

/// A point of each commit, if one segment of their track has them all.
fn points_in_one_segment(commits: &[Located]) -> Option<Vec<usize>> {
    let track = &commits[0].track;
    commits[0].points.iter().find_map(|&first| {
        let segment = track.segment_of(first);
        let in_segment = |commit: &Located| {
            commit
                .points
                .iter()
                .copied()
                .find(|&point| track.segment_of(point) == segment)
        };
        commits.iter().map(in_segment).collect()
    })
}

/// Today's branch up to each of `points`, if it has them all.
fn paths_across_gaps(track: &Track, points: &[usize]) -> Option<Vec<Vec<usize>>> {
    let branch = track.branch();
    let up_to = |point| Some(branch[..=branch.iter().position(|index| index == point)?].to_vec());
    points.iter().map(up_to).collect()
}

/// How many points all `paths` start with.
fn shared_length(paths: &[Vec<usize>]) -> usize {
    let is_shared =
        |&(place, point): &(usize, &usize)| paths.iter().all(|path| path.get(place) == Some(point));
    paths[0].iter().enumerate().take_while(is_shared).count()
}

/// The results at the end of `path`, and the pipelines that changed where a segment starts after
/// its `shared` points.
fn replay(track: &Track, path: &[usize], shared: usize) -> Result<(Replay, Vec<Snapshot>)> {
    let mut replay = Replay::default();
    let mut at_segments = Vec::new();
    let mut last_usable = None;
    for (place, &index) in path.iter().enumerate() {
        if track.points[index].unusable.is_some() {
            continue;
        }
        let earlier = last_usable.replace(index);
        if shared > 0 && place >= shared && track.break_since(earlier, index).is_some() {
            at_segments.extend(replay.step(track, index)?.into_iter().flatten());
        } else {
            replay.advance(track, index, None)?;
        }
    }
    Ok((replay, at_segments))
}

/// Records the pipelines of `changed` as not tried, and gives how many of them `snapshot` has.
fn leave_out(snapshot: &mut Snapshot, changed: &[Snapshot]) -> usize {
    let failure = Failure::new(
        FailureKind::NotTried,
        "it changed where a new segment of the history starts",
    );
    let places: HashSet<_> = changed
        .iter()
        .flat_map(Snapshot::pipelines)
        .map(|(path, place, _)| (path, place))
        .collect();
    let mut count = 0;
    for (path, place) in places {
        if let Some(program) = snapshot
            .get(path, place)
            .map(|results| results.program.clone())
        {
            let failure = Some(failure.clone().into());
            snapshot.put(
                path,
                *place,
                Results {
                    program,
                    failure,
                    ..Results::default()
                },
            );
            count += 1;
        }
    }
    count
}

fn what_was_not_compiled(track: &Track, index: usize, provenance: &Provenance) -> Option<Notice> {
    let point = &track.points[index];
    let built = provenance.revision.as_deref().unwrap_or_default();
    let what = match point.compiled {
        Some(Extent::Whole) => return None,
        Some(Extent::Part) => {
            "was compiled on only the pipelines that differ between the commits around it"
                .to_owned()
        }
        None => format!(
            "was not built, and has the results that {built:.11} shares with a later commit"
        ),
    };
    Some(Notice::warning(format_args!(
        "{} {what}, so a change that was soon undone would not show",
        point.short_id()
    )))
}
