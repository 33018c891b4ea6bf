//! Compares each commit of a range with its parent.

use anyhow::Result;

use super::{Acceptance, Workbench, judge};
use crate::build::{Commit, Range};
use crate::config::Configuration;
use crate::diff::{Comparison, Filter};
use crate::gate::Policy;
use crate::report::{Figures, Options, Report, Row, Summary};
use crate::run::Run;

pub struct Series<'a> {
    pub range: &'a Range,
    /// One for each GPU.
    pub configurations: &'a [Configuration],
    pub filter: Filter,
    pub options: Options,
    pub gate: Option<(&'a Policy, Acceptance<'a>)>,
}

/// What one commit did.
pub struct Step<'a> {
    pub commit: &'a Commit,
    /// One for each GPU. None if the commit does not build.
    pub reports: Vec<Report<'a>>,
    /// The commit that it is compared with, where its parent does not build.
    pub instead_of_parent: Option<&'a Commit>,
}

impl Series<'_> {
    /// Calls `show` with each commit as soon as it is done, and gives a summary for each GPU.
    pub fn walk(
        &self,
        bench: &Workbench,
        mut show: impl FnMut(&Step) -> Result<()>,
    ) -> Result<Vec<Summary>> {
        let start = &self.range.start;
        let first: Vec<Run> = self
            .configurations
            .iter()
            .map(|stated| bench.first_run(start, stated))
            .collect::<Result<_>>()?;
        let gpu = |run: &Run| {
            run.provenance
                .as_ref()
                .map(|provenance| provenance.gpu.clone())
                .unwrap_or_default()
        };
        let mut summaries: Vec<_> = first
            .iter()
            .map(|run| Summary {
                subject: "Commit",
                gpu: gpu(run),
                rows: Vec::new(),
                overall: None,
            })
            .collect();
        let (mut built, mut latest, mut parent) = (start, None, start);
        for commit in &self.range.commits {
            let earlier: &[Run] = latest.as_deref().unwrap_or(&first);
            let runs = self.runs_of(bench, commit, earlier)?;
            let pairs = earlier.iter().zip(runs.iter().flatten());
            let mut reports: Vec<_> = pairs
                .map(|(before, after)| self.report(before, after))
                .collect::<Result<_>>()?;
            if let Some((policy, acceptance)) = self.gate.as_ref().filter(|_| runs.is_some()) {
                judge(policy, &mut reports, acceptance)?;
            }
            let step = Step {
                commit,
                reports,
                instead_of_parent: (built != parent).then_some(built),
            };
            show(&step)?;
            for (index, summary) in summaries.iter_mut().enumerate() {
                let report = step.reports.get(index);
                summary.rows.push(Row {
                    label: commit.to_string(),
                    figures: report.map(|report| Figures::of(&report.comparison)),
                    verdict: report.and_then(|report| report.verdict.clone()),
                });
            }
            drop(step);
            parent = commit;
            if runs.is_some() {
                (built, latest) = (commit, runs);
            }
        }
        for ((summary, before), after) in summaries
            .iter_mut()
            .zip(&first)
            .zip(latest.iter().flatten())
        {
            let figures = Figures::of(&Comparison::new(before, after, &self.filter)?);
            summary.overall = Some(Row {
                label: "Whole series".to_owned(),
                figures: Some(figures),
                verdict: None,
            });
        }
        Ok(summaries)
    }

    fn runs_of(
        &self,
        bench: &Workbench,
        commit: &Commit,
        earlier: &[Run],
    ) -> Result<Option<Vec<Run>>> {
        let mut runs = Vec::new();
        for (configuration, earlier) in self.configurations.iter().zip(earlier) {
            match bench.later_run(commit, configuration, &bench.picks, earlier)? {
                Ok(run) => runs.push(run),
                Err(failure) => {
                    bench.engine.events().warn(failure);
                    return Ok(None);
                }
            }
        }
        Ok(Some(runs))
    }

    fn report<'r>(&self, before: &'r Run, after: &'r Run) -> Result<Report<'r>> {
        Report::new(
            Comparison::new(before, after, &self.filter)?,
            self.options.clone(),
        )
    }
}
