//! One row for each value of a variable, a macro or a constant, all against one base.

use std::collections::HashSet;
use std::ptr;

use anyhow::{Context, Result, ensure};

use crate::diff::{Comparison, Filter, WhichRun};
use crate::measure::{Measurer, Plan, Plans, Unusable};
use crate::model::{Notice, Run, Side};
use crate::report::{Figures, Row, Summary, notices_of_row};
use crate::words::counted;

/// Each variable and each define is a name and a value.
pub struct Sweep {
    pub variables: Vec<(String, String)>,
    pub defines: Vec<(String, String)>,
    pub specs: Vec<(u32, String)>,
    pub filter: Filter,
}

/// What one row is made from.
pub struct Trial {
    pub label: String,
    pub run: Result<Run, Unusable>,
}

impl Sweep {
    pub fn tabulate(&self, measurer: &Measurer, plans: &Plans) -> Result<Summary> {
        // A misspelt macro is found before the first long build.
        let variations = self.variations(measurer, &plans.head)?;
        let base_plan = plans.base.as_ref().context("a sweep needs a base")?;
        let mut base = measurer.run(base_plan)?;
        let mut trials = Vec::new();
        for plan in variations {
            let measured = measurer.run_after(&plan, &mut base)?;
            if let Some(side) = measured
                .as_ref()
                .ok()
                .and_then(|measured| measured.side.as_ref())
            {
                side.tell_warnings(measurer.events());
            }
            trials.push(Trial {
                label: plan.label,
                run: measured.map(|measured| measured.run),
            });
        }
        let mut summary = side_by_side("Value", &base.run, &trials, &self.filter)?;
        summary.base = match base_plan.source.saved() {
            Some(saved) => Some(saved.argument()),
            None => base.run.provenance.as_ref().map(ToString::to_string),
        };
        Ok(summary)
    }

    /// The head with each value in turn.
    fn variations(&self, measurer: &Measurer, head: &Plan) -> Result<Vec<Plan>> {
        let side = head.side().context("the head of a sweep is compiled")?;
        let mut plans = Vec::new();
        for (name, value) in &self.variables {
            let mut varied = side.clone();
            varied.env.insert(name.clone(), value.clone());
            plans.push(head.varied(format!("{name}={value}"), varied, head.commit.clone()));
        }
        // Equal rows would suggest that the value does not matter.
        let with_shaders = |label: String, option: String, varied: Side| {
            let plan = head.varied(label, varied, head.commit.clone());
            let Ok(opened) = measurer.with_own_view(&plan) else {
                return Ok(plan);
            };
            let corpus = opened.view.corpus();
            ensure!(
                !corpus.unused_options.contains(&option),
                "no loose shader has a use for {option}, so every row would be the same; check its spelling"
            );
            Ok(opened)
        };
        for (id, value) in &self.specs {
            let mut varied = side.clone();
            varied.spec.insert(*id, value.clone());
            plans.push(with_shaders(
                format!("{id}={value}"),
                format!("--spec {id}"),
                varied,
            )?);
        }
        if measurer.request.varies_shaders {
            for (name, value) in &self.defines {
                let mut varied = side.clone();
                varied.define.insert(name.clone(), value.clone());
                plans.push(with_shaders(
                    format!("{name}={value}"),
                    format!("-D {name}"),
                    varied,
                )?);
            }
            return Ok(plans);
        }
        for of_one_name in self.defines.chunk_by(|(name, _), (next, _)| name == next) {
            let commit = head.commit.as_ref().context(
                "--try-define builds each value, so the head must be `worktree` or rev:REV",
            )?;
            let (name, _) = &of_one_name[0];
            let values: Vec<_> = of_one_name
                .iter()
                .map(|(_, value)| value.as_str())
                .collect();
            for (edited, value) in measurer
                .builder
                .with_define(commit, name, &values)?
                .into_iter()
                .zip(values)
            {
                plans.push(head.varied(format!("{name}={value}"), side.clone(), Some(edited)));
            }
        }
        Ok(plans)
    }
}

/// Sums only the shaders that all runs have, so that the rows can be held against each other.
pub fn side_by_side(
    subject: &'static str,
    base: &Run,
    trials: &[Trial],
    filter: &Filter,
) -> Result<Summary> {
    let mut summary = Summary::new(subject, base);
    let mut lacking = HashSet::new();
    for Trial { label, run } in trials {
        let mut row = Row {
            label: label.clone(),
            ..Row::default()
        };
        match run {
            Ok(run) => {
                let comparison =
                    Comparison::new(base, run, filter).with_context(|| label.clone())?;
                // A run that has nothing in common with the base would leave nothing for any row.
                if comparison.matched_count() > 0 {
                    lacking.extend(
                        comparison
                            .only_in(WhichRun::Base)
                            .map(|(_, shader)| ptr::from_ref(shader)),
                    );
                }
                for cut in comparison.cuts() {
                    if !summary.cuts.contains(&cut) {
                        summary.cuts.push(cut);
                    }
                }
                summary.add_notices(
                    notices_of_row(&comparison)
                        .iter()
                        .map(|notice| notice.labelled(label)),
                );
                summary.add_notices(run.notices.clone());
                row.figures = Some(Figures::of(&comparison));
            }
            Err(why) => row.problem = Some(why.text()),
        }
        summary.rows.push(row);
    }

    let shared = base.with_only(|shader| !lacking.contains(&ptr::from_ref(shader)));
    for (row, trial) in summary.rows.iter_mut().zip(trials) {
        if let (Some(figures), Ok(run)) = (row.figures.take(), &trial.run) {
            row.figures = Some(figures.summed_over(&Comparison::new(&shared, run, filter)?));
        }
    }
    if !lacking.is_empty() {
        let count = counted(lacking.len(), "shader");
        summary.add_notices([Notice::warning(format_args!(
            "every row leaves out {count} that some of them lack"
        ))]);
    }
    summary.mark_best();
    Ok(summary)
}
