//! The one way from a plan to workers: build the driver if need be, and start it.

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::{Measurer, Plan, Unusable};
use crate::engine::{StartedSide, WorkOptions};
use crate::model::{FileSource, Side};
use crate::process::is_shortage;

/// A driver that is of no use, though the machine is in order.
struct Setback {
    why: Unusable,
    error: anyhow::Error,
}

impl Measurer<'_> {
    /// Starts sides that must all work, and says what they run on.
    pub fn start(&self, plans: &[&Plan]) -> Result<Vec<StartedSide>> {
        let started = self
            .build_and_start(plans)?
            .map_err(|setback| setback.error)?;
        StartedSide::announce(&started, self.events());
        Ok(started)
    }

    /// Starts one side of many, which may be stepped over.
    pub(super) fn try_start(&self, plan: &Plan) -> Result<Result<StartedSide, Unusable>> {
        let Setback { why, error } = match self.build_and_start(&[plan])? {
            Ok(mut started) => return Ok(Ok(started.remove(0))),
            Err(setback) => setback,
        };
        let cause = match why {
            Unusable::DoesNotBuild => error.to_string(),
            _ => format!("the driver of {} does not start: {error:#}", plan.label),
        };
        self.events()
            .warn(format_args!("{cause}\nStepping over it."));
        Ok(Err(why))
    }

    fn build_and_start(&self, plans: &[&Plan]) -> Result<Result<Vec<StartedSide>, Setback>> {
        let mut built = Vec::new();
        for plan in plans {
            let mut side = side_of(plan)?.clone();
            if let Some(commit) = &plan.commit {
                match self.builder.build(commit, &side)? {
                    Ok(prefix) => side.driver = Some(FileSource::Path(prefix)),
                    Err(failure) => {
                        return Ok(Err(Setback {
                            why: Unusable::DoesNotBuild,
                            error: failure.into(),
                        }));
                    }
                }
            }
            let options = WorkOptions {
                limits: plan.limits,
                ..self.options.clone()
            };
            built.push((plan.label.as_str(), side, options));
        }

        let results: Vec<_> = built
            .par_iter()
            .map(|(label, side, options)| StartedSide::start(label, side, options))
            .collect();
        // They are taken in order, so that of two that fail the same one is named every time.
        let mut sides = Vec::new();
        for (result, plan) in results.into_iter().zip(plans) {
            let mut started = match result {
                Ok(started) => started,
                Err(error) if is_shortage(&error) => return Err(error),
                Err(error) => {
                    return Ok(Err(Setback {
                        why: Unusable::DoesNotStart,
                        error,
                    }));
                }
            };
            if let Some(commit) = &plan.commit {
                started.built_from(commit, self.builder.settings_for(side_of(plan)?));
            }
            sides.push(started.validating(self.request.validation()));
        }
        Ok(Ok(sides))
    }
}

fn side_of(plan: &Plan) -> Result<&Side> {
    plan.side()
        .context("a saved run holds no code; name a driver, a configuration or rev:REV")
}
