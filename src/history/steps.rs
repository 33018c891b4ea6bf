//! What each point of a track did, worked out from the pipelines that changed there alone.

use std::collections::HashMap;

use anyhow::Result;

use super::curves::Curves;
use super::ledger::Ledger;
use crate::diff::{Comparison, Filter};
use crate::formats::history::{Break, Point, Replay, Track};
use crate::model::{Amount, Api, InputKind, Notice, Run};
use crate::report::history::{History, Mark, StepReport};
use crate::report::{Figures, Options, Report, Row, Summary};
use crate::words::{counted, first_few};

/// With `has_page`, the history also gets what the page draws.
pub fn sum_up(track: &Track, has_page: bool) -> Result<History> {
    let mut walk = Walk {
        track,
        replay: Replay::default(),
        sums: CorpusSums::default(),
        curves: has_page.then(Curves::default),
        ledger: Ledger::default(),
        rows: Vec::new(),
        marks: Vec::new(),
        notices: Vec::new(),
        last_usable: None,
        stepped_over: Vec::new(),
    };
    let branch = track.branch();
    for (position, &index) in branch.iter().enumerate() {
        walk.visit(position, index, branch.last() == Some(&index))?;
    }
    // A commit at which a segment starts has two points.
    let mut commits: Vec<_> = branch.iter().map(|&index| &track.points[index]).collect();
    commits.dedup_by_key(|point| &point.commit);

    let last = walk.replay.to_run();
    let mut summary = Summary::new("Commit", &last);
    let api = track.target.api;
    summary.label = track
        .target
        .label
        .clone()
        .or((api != Api::Vulkan).then(|| api.to_string()));
    summary.rows = walk.rows;
    summary.has_whole_labels = true;
    let losses = walk.ledger.finish();
    summary.never_won_back = Some(losses.of_corpus);
    summary.add_notices(walk.notices);
    Ok(History {
        heading: report(Comparison::new(&last, &last, &Filter::default())?)?.heading(),
        folder: crate::files::argument(&track.folder),
        commits: commits.len(),
        built: commits
            .iter()
            .filter(|point| point.compiled.is_some())
            .count(),
        page: walk
            .curves
            .map(|curves| curves.finish(&last, &losses.of_apps))
            .transpose()?,
        marks: walk.marks,
        summary,
    })
}

fn report(comparison: Comparison) -> Result<Report> {
    Report::new(comparison, Options::default())
}

#[derive(Default)]
struct CorpusSums {
    shaders: usize,
    by_column: HashMap<String, Amount>,
}

impl CorpusSums {
    fn add(&mut self, run: &Run) {
        self.shaders += run.shader_count();
        self.change_columns(run, |sum| sum);
    }

    fn remove(&mut self, run: &Run) {
        self.shaders -= run.shader_count();
        self.change_columns(run, |sum| -sum);
    }

    fn change_columns(&mut self, run: &Run, sign: fn(Amount) -> Amount) {
        for column in run.columns() {
            let sum = run
                .shaders()
                .iter()
                .filter_map(|shader| column.amount(shader))
                .sum();
            *self.by_column.entry(column.name().to_owned()).or_default() += sign(sum);
        }
    }
}

struct Walk<'a> {
    track: &'a Track,
    replay: Replay,
    sums: CorpusSums,
    curves: Option<Curves>,
    ledger: Ledger,
    rows: Vec<Row>,
    marks: Vec<Mark>,
    notices: Vec<Notice>,
    last_usable: Option<usize>,
    /// The unusable points since the last usable one.
    stepped_over: Vec<&'a Point>,
}

fn row_of(point: &Point, problem: Option<&'static str>) -> Row {
    Row {
        label: point.label(),
        commit: Some(point.commit.clone()),
        problem,
        ..Row::default()
    }
}

impl Walk<'_> {
    fn visit(&mut self, position: usize, index: usize, is_last: bool) -> Result<()> {
        let track = self.track;
        let point = &track.points[index];
        if let Some(why) = point.unusable {
            self.rows.push(row_of(point, Some(why.text())));
            self.stepped_over.push(point);
            return Ok(());
        }
        let earlier = self.last_usable.replace(index);
        let stepped_over = std::mem::take(&mut self.stepped_over);
        if point.file().is_none() && point.segment.is_none() && !is_last {
            return self.replay.step(track, index).map(drop);
        }

        let whole_base = match track.target.api.input_kind() {
            InputKind::Pipelines => None,
            // shader-db's paragraphs go through all programs, not just the changed ones.
            InputKind::Programs => Some(self.replay.to_run()),
        };
        let (base, head) = self.replay.step_to_runs(track, index)?;
        self.sums.remove(&base);
        self.ledger.forget_mended(&base, &head);

        let segment = track.break_since(earlier, index);
        let mut mark = Mark::new(
            position,
            point,
            earlier.map(|earlier| &track.points[earlier]),
            &self.replay.provenance,
        );
        mark.segment = segment.map(Break::text);
        mark.segment_start = track.segment_of(index);
        if mark.segment.is_some() {
            self.rows.push(row_of(point, mark.segment));
        }
        let starts_segment = earlier.is_none() || segment.is_some();
        if segment.is_some() {
            self.ledger.start_segment(&base, &head);
        } else if !starts_segment {
            let doubt = doubt(track.has_gap(earlier, index), &stepped_over);
            mark.step = self.add_step(point, &base, &head, whole_base, doubt)?;
        }

        self.sums.add(&head);
        if let Some(curves) = &mut self.curves {
            curves.add(self.marks.len(), starts_segment, &base, &head);
        }
        self.marks.push(mark);
        Ok(())
    }

    /// `base` and `head` have the pipelines that changed at `point`. That is no step if no report would show it.
    fn add_step(
        &mut self,
        point: &Point,
        base: &Run,
        head: &Run,
        whole_base: Option<Run>,
        doubt: Option<String>,
    ) -> Result<Option<StepReport>> {
        let mut comparison = Comparison::new(base, head, &Filter::default())?;
        let sum_of = |name: &str| self.sums.by_column.get(name).copied().unwrap_or_default();
        comparison.add_unchanged(self.sums.shaders, sum_of);
        let figures = Figures::of(&comparison);
        if figures.shows_nothing() {
            return Ok(None);
        }
        self.ledger
            .add_step(self.marks.len(), point, doubt.clone(), &comparison, sum_of);
        let mut step = match &whole_base {
            Some(whole_base) => StepReport::new(&report(Comparison::new(
                whole_base,
                &self.replay.to_run(),
                &Filter::default(),
            )?)?)?,
            None => StepReport::new(&report(comparison)?)?,
        };
        if let Some(doubt) = &doubt {
            self.notices
                .push(Notice::warning(doubt).labelled(&point.short_id()));
        }
        step.doubt = doubt;
        self.rows.push(Row {
            figures: Some(figures),
            block: Some(step.block.clone()),
            ..row_of(point, None)
        });
        Ok(Some(step))
    }
}

/// Why a step may be the doing of another commit.
fn doubt(follows_gap: bool, stepped_over: &[&Point]) -> Option<String> {
    if follows_gap {
        return Some(
            "the store lacks the commits before it, and any of them may have made this step"
                .to_owned(),
        );
    }
    let count = counted(stepped_over.len(), "commit");
    let commits = first_few(stepped_over.iter().map(|point| point.label()))?;
    Some(format!(
        "this step may be the doing of {count} just before it that had no working driver: {commits}"
    ))
}
