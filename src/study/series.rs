//! Compares each commit of a range with its parent.

use anyhow::Result;

use super::judge;
use crate::build::Commit;
use crate::diff::{Comparison, Filter};
use crate::measure::{Measured, Measurer, Unusable};
use crate::report::series::{CommitReports, marked};
use crate::report::{Figures, Options, Palette, Report, Row, Summary};

pub struct Series<'a> {
    pub filter: Filter,
    pub options: Options,
    /// The command in hand, from which a failed verdict makes the one that accepts the change.
    pub typed: &'a [String],
    /// Whether the lines that the whole range changes are measured too, under their last numbers.
    pub covers_whole_range: bool,
}

impl Series<'_> {
    /// Calls `show` with each commit as soon as it is done, and gives a summary for each target.
    pub fn walk(
        &self,
        measurer: &Measurer,
        mut show: impl FnMut(&CommitReports) -> Result<()>,
    ) -> Result<Vec<Summary>> {
        let range = measurer.range();
        let at_start = measurer
            .targets
            .iter()
            .map(|plans| measurer.run(&plans.head.at(&range.start)));
        let mut latest: Vec<_> = at_start.collect::<Result<_>>()?;
        let mut summaries: Vec<_> = latest
            .iter()
            .map(|measured| Summary::new("Commit", &measured.run))
            .collect();
        let mut first = None;
        let mut stepped_over = Vec::new();

        for commit in &range.commits {
            let measured = measure_commit(measurer, commit, &mut latest)?;
            let step = CommitReports {
                commit,
                reports: match &measured {
                    Ok(later) => self.reports(measurer, &latest, later)?,
                    Err(_) => Vec::new(),
                },
                unusable: measured.as_ref().err().copied(),
                also_covers: if measured.is_ok() { &stepped_over } else { &[] },
            };
            show(&step)?;
            for (index, summary) in summaries.iter_mut().enumerate() {
                add_row(summary, &step, step.reports.get(index));
            }
            drop(step);

            if let Ok(later) = measured {
                first.get_or_insert(std::mem::replace(&mut latest, later));
                stepped_over.clear();
            } else {
                stepped_over.push(commit);
            }
        }

        for (index, base) in first.iter().flatten().enumerate() {
            let head = &latest[index];
            let comparison = Comparison::new(&base.run, &head.run, &self.filter)?;
            let mut row = Row::new("Whole series", &comparison);
            if self.covers_whole_range {
                row.line_coverage = measurer.coverage(&measurer.targets[index].head, base, head)?;
            }
            summaries[index].overall = Some(row);
        }
        Ok(summaries)
    }

    fn reports<'r>(
        &self,
        measurer: &Measurer,
        earlier: &'r [Measured],
        later: &'r [Measured],
    ) -> Result<Vec<Report<'r>>> {
        let mut reports = Vec::new();
        for (base, head) in earlier.iter().zip(later) {
            reports.push(Report::new(
                Comparison::new(&base.run, &head.run, &self.filter)?,
                self.options.clone(),
            )?);
        }
        if let Some(policy) = &measurer.request.policy {
            judge(policy, &mut reports, self.typed, None)?;
        }
        Ok(reports)
    }
}

/// The run of `commit` on each target, unless it is unusable on one.
fn measure_commit(
    measurer: &Measurer,
    commit: &Commit,
    earlier: &mut [Measured],
) -> Result<Result<Vec<Measured>, Unusable>> {
    let mut runs = Vec::new();
    for (plans, earlier) in measurer.targets.iter().zip(earlier) {
        match measurer.run_against(&plans.head.at(commit), earlier)? {
            Ok(mut measured) => {
                measurer.add_coverage(&plans.head, earlier, &mut measured)?;
                runs.push(measured);
            }
            Err(why) => return Ok(Err(why)),
        }
    }
    Ok(Ok(runs))
}

fn add_row(summary: &mut Summary, step: &CommitReports, report: Option<&Report>) {
    let mut row = Row {
        label: step.commit.to_string(),
        commit: Some(step.commit.id.clone()),
        also_covers: step.also_covered_ids(),
        problem: step.unusable.map(Unusable::text),
        ..Row::default()
    };
    if let Some(report) = report {
        row.block = Some(format!(
            "{}\n{}",
            marked(&report.heading(), &row.also_covers),
            report.block(Palette::default())
        ));
        row.figures = Some(Figures::of(&report.comparison));
        row.verdict.clone_from(&report.verdict);
        row.line_coverage = report.line_coverage().cloned();
        summary.add_notices(report.comparison.head.notices.clone());
    }
    summary.rows.push(row);
}
