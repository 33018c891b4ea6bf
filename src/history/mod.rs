//! Finds every commit that changed a shader, keeps what it did, and sums that up.

mod absent;
mod app_curves;
mod curves;
mod effects;
mod ledger;
mod losses;
mod remainder;
mod source;
mod steps;
#[cfg(test)]
mod tests;
mod tracer;

use std::path::Path;

use anyhow::{Context, Result};

pub use steps::sum_up;

use crate::events::NoticeLog;
use crate::formats::history::{self, Target, Track};
use crate::measure::Measurer;
use crate::model::Notice;
use source::Builds;
use tracer::Tracer;

/// Adds to `store` those commits of the request's range that it lacks, and gives what was told of that.
///
/// The whole corpus is compiled once in `every` commits.
pub fn extend(measurer: &Measurer, store: &Path, every: usize) -> Result<Vec<Notice>> {
    let _lock = history::lock(store)?;
    let range = measurer.range();
    let commits: Vec<_> = [&range.start].into_iter().chain(&range.commits).collect();
    let notices = NoticeLog::new(measurer.events());
    let mut tracers = Vec::new();
    for plans in &measurer.targets {
        let plan = &plans.head;
        let side = plan.side().context("the side of a history is compiled")?;
        let target = Target {
            gpu: side.gpu.clone().unwrap_or_default(),
            api: side.api.unwrap_or_default(),
            label: side.label.clone(),
        };
        let builds = Builds::new(measurer, plan, side, &notices)?;
        tracers.push(Tracer::new(
            Track::open(store, target)?,
            &commits,
            every,
            builds.setup(),
            builds,
        ));
    }
    // The tracks advance together, so that a driver which serves several is still kept when the next needs it.
    while !tracers.is_empty() {
        let mut unfinished = Vec::new();
        for mut tracer in tracers {
            if tracer.advance()? {
                unfinished.push(tracer);
            }
        }
        tracers = unfinished;
    }
    drop(tracers);
    Ok(notices.into_notices())
}
