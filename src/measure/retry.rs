//! Tries failures again, so that chance is never taken for the doing of a change.

use anyhow::Result;

use super::Measured;
use crate::diff::{Comparison, Filter, Trend, WhichRun};
use crate::model::FailureKind;

/// Whether another try may end otherwise.
fn may_be_chance(kind: FailureKind) -> bool {
    kind.is_drivers_fault() || kind == FailureKind::NotTried
}

/// Compiles again what fails in one run and not alike in the other, so that neither a verdict
/// flakes nor a mishap hides a regression. A saved run has no side to do that on.
pub(super) fn confirm_failures(base: &mut Measured, head: &mut Measured) -> Result<()> {
    let mut failures = base.run.failures().chain(head.run.failures());
    if !failures.any(|(_, _, failure)| may_be_chance(failure.kind)) {
        return Ok(());
    }
    drop(failures);
    let comparison = Comparison::new(&base.run, &head.run, &Filter::default())?;
    let of_base = doubtful_pipelines(&comparison, WhichRun::Base, base);
    let of_head = doubtful_pipelines(&comparison, WhichRun::Head, head);
    for (measured, pipelines) in [(base, of_base), (head, of_head)] {
        if let Some(side) = &measured.side {
            let side = side.as_validated();
            measured
                .view
                .engine
                .retry(side, &mut measured.run, &pipelines)?;
        }
    }
    Ok(())
}

fn doubtful_pipelines(comparison: &Comparison, which: WhichRun, measured: &Measured) -> Vec<usize> {
    // A side that has stopped early has been tried on enough pipelines.
    if measured.run.was_given_up() {
        return Vec::new();
    }
    let mut pipelines = Vec::new();
    for failed in comparison.failures() {
        let own = failed.failure_in(which).map(|failure| failure.kind);
        let other = failed.failure_in(which.other()).map(|failure| failure.kind);
        if own.is_some_and(may_be_chance) && own != other && failed.trend != Trend::OnlyBase {
            let app = comparison.apps()[failed.app].index_in(which);
            pipelines.extend(app.and_then(|app| measured.view.corpus().find(app, failed.id)));
        }
    }
    pipelines
}
