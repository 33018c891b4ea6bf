//! Has the driver's own validators look at the pipelines that have changed.

use std::collections::HashSet;

use anyhow::Result;

use crate::diff::differing_pipelines;
use crate::driver::Variables;
use crate::engine::StartedSide;
use crate::measure::Measured;
use crate::model::{Failure, FailureKind, Hash, Notice, Run, SelfCheck, Validation};
use crate::words::{counted, one_line};

/// The deeper validators that the side's compiler has. One OpenGL library holds many compilers.
fn variables(side: &StartedSide, validation: Validation) -> Variables {
    let mut variables = side.as_validated().workers.launch.deeper_validators();
    variables.retain(|name, _| validation != Validation::None && side.workers.asked.contains(name));
    variables
}

pub(super) fn names(side: &StartedSide, validation: Validation) -> Vec<String> {
    let variables = variables(side, validation).into_iter();
    variables
        .map(|(name, flags)| format!("{name}={flags}"))
        .collect()
}

/// The side with its deeper validators and the variables of `heap`.
fn checking(side: &StartedSide, validation: Validation, heap: Variables) -> StartedSide {
    let mut variables = variables(side, validation);
    variables.extend(heap);
    match validation {
        Validation::None => side.with_variables(&variables),
        Validation::All | Validation::Affected => side.as_validated().with_variables(&variables),
    }
}

/// Compiles `pipelines` with the validators and in another heap, so that one compile serves for both checks.
pub(super) fn check(
    measured: &Measured,
    side: &StartedSide,
    validation: Validation,
    pipelines: &HashSet<Hash>,
) -> Result<Run> {
    let launch = &side.workers.launch;
    let mut run =
        measured.run_again(&checking(side, validation, launch.other_heap(0)), pipelines)?;
    // ACO 26.1 reports an error through a pointer that it never sets, so in that heap it dies before it speaks.
    let silent = pipelines_where(&run, |failure| {
        is_finding(failure) && failure.failed_check().is_none()
    });
    if !silent.is_empty() {
        let zeroed =
            measured.run_again(&checking(side, validation, launch.zeroed_heap()), &silent)?;
        let spoken = pipelines_where(&zeroed, |failure| failure.failed_check().is_some());
        run.adopt_failures(&zeroed, &spoken);
    }
    Ok(run)
}

/// Running out of time or memory is no finding, since validators need much of both.
fn is_finding(failure: &Failure) -> bool {
    matches!(failure.kind, FailureKind::Crashed | FailureKind::Rejected)
}

fn pipelines_where(run: &Run, fails: impl Fn(&Failure) -> bool) -> HashSet<Hash> {
    let failures = run.failures().filter(|(_, _, failure)| fails(failure));
    failures.map(|(_, id, _)| id.hash).collect()
}

/// Makes those pipelines fail in the head that fail in `checked`, unless the base hides the same fault.
pub(super) fn adopt_new_failures(
    base: &Measured,
    head: &mut Measured,
    checked: &Run,
    validation: Validation,
) -> Result<()> {
    let unchecked = pipelines_where(checked, |failure| !is_finding(failure));
    if let Some(example) = example(checked, &unchecked) {
        let count = counted(unchecked.len(), "changed pipeline");
        head.add_notice(Notice::warning(format_args!(
            "the second look could not compile {count}, such as {example}"
        )));
    }

    let mut found = pipelines_where(checked, is_finding);
    if let Some(side) = base.side.as_ref().filter(|_| !found.is_empty()) {
        let on_base = check(base, side, validation, &found)?;
        let openly = pipelines_where(&base.run, |_| true);
        let hidden = &alike(&on_base, checked) - &openly;
        found = &found - &hidden;
        if let Some(example) = example(checked, &hidden) {
            let count = counted(hidden.len(), "changed pipeline");
            head.add_notice(Notice::note(format_args!(
                "the deeper validators stop {count} in the base too, such as {example}"
            )));
        }
    }
    head.run.adopt_failures(checked, &found);
    head.run.second_look.failed = found;
    Ok(())
}

/// The pipelines that both runs fail on, unless it is plain that another validator stops each.
fn alike(base: &Run, head: &Run) -> HashSet<Hash> {
    let mut in_both = HashSet::new();
    for check in SelfCheck::ALL.map(Some).into_iter().chain([None]) {
        let fails = |failure: &Failure| is_finding(failure) && failure.failed_check() == check;
        in_both.extend(&pipelines_where(base, fails) & &pipelines_where(head, fails));
    }
    in_both
}

fn example(run: &Run, pipelines: &HashSet<Hash>) -> Option<String> {
    let (app, id, failure) = run
        .failures()
        .find(|(_, id, _)| pipelines.contains(&id.hash))?;
    let key = format!("{}/{}", run.app_names()[app], run.name_of(id.hash));
    Some(one_line(&format!("{key} ({})", failure.cause())))
}

impl Measured {
    /// Under `--validate affected`, compiles what differs from `earlier` once more, with the checks.
    pub(in crate::measure) fn validate_changes(&mut self, earlier: &Run) -> Result<()> {
        let is_due = |side: &&StartedSide| side.provenance.validation == Validation::Affected;
        let Some(side) = self.side.as_ref().filter(is_due) else {
            return Ok(());
        };
        let validated = self.run_again(
            side.as_validated(),
            &differing_pipelines(earlier, &self.run)?,
        )?;
        let failed = pipelines_where(&validated, |failure| failure.kind.is_drivers_fault());
        self.run.adopt_failures(&validated, &failed);
        Ok(())
    }
}
