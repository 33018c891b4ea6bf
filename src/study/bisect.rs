//! Finds the first commit of a range that fails the gate against the range's start.

use anyhow::{Context, Result, bail, ensure};

use crate::diff::{Comparison, Filter, differing_pipelines};
use crate::gate::{Check, Policy, Verdict};
use crate::measure::{Bisector, Measured, Measurer, NOTHING_COMPILED, Plan, Probe, Unusable};
use crate::model::Run;
use crate::report::{Bisection, Palette, VerdictText};
use crate::words::counted;

/// A commit's run, and its verdict against the start.
struct Judged {
    run: Run,
    verdict: Verdict,
}

struct AgainstStart<'a> {
    measurer: &'a Measurer<'a>,
    policy: &'a Policy,
    start: Measured,
    plan: Plan,
    /// The plan for the pipelines in which the two ends differ, which is enough to guide the search.
    narrowed: Option<Plan>,
    /// Whether every source compiles at the end, so that an error on the way is not what is sought.
    steps_over_errors: bool,
}

pub fn bisect<'a>(measurer: &'a Measurer, policy: &'a Policy) -> Result<Bisection<'a>> {
    let range = measurer.range();
    let plan = measurer.only_target().head.clone();
    let start = measurer.run(&plan.at(&range.start))?;
    let at_start = Judged {
        verdict: judge(policy, &start.run, &start.run)?,
        run: start.run.clone(),
    };
    check_start(measurer, &at_start)?;

    let mut bisector = Bisector::new(AgainstStart {
        measurer,
        policy,
        start,
        plan,
        narrowed: None,
        steps_over_errors: false,
    });
    let last = bisector
        .first_usable((0..range.commits.len()).rev(), None)?
        .context("no commit of the range builds and starts; the lines above show why")?;
    bisector.probe.steps_over_errors = !last.state.verdict.breaks(Check::UnreadableInput);
    // These rules are broken by pipelines whose statistics need not differ, so the search needs all.
    let needs_all = [
        Check::NewFlakiness,
        Check::NewInstability,
        Check::CompileTime,
    ]
    .into_iter()
    .any(|check| last.state.verdict.breaks(check));
    let mut found = if last.state.verdict.passed() || needs_all {
        bisector.bisect(&at_start, 0, last)?
    } else {
        bisector.probe.narrow_to(&last.state.run)?;
        bisector.find_steps(&at_start, 0, last)?
    };

    let first_failing = found
        .iter()
        .position(|probed| !probed.state.verdict.passed());
    let suspects = match first_failing {
        Some(0) => 0..found[0].place,
        Some(index) => found[index - 1].place..found[index].place,
        None => 0..range.commits.len(),
    };
    let answer = found.swap_remove(first_failing.unwrap_or(0));
    let unusable = bisector
        .unusable
        .range(suspects)
        .map(|(&place, &why)| (&range.commits[place], why));
    Ok(Bisection {
        start: &range.start,
        commit: &range.commits[answer.place],
        verdict: VerdictText::new(&answer.state.verdict, None),
        unusable: unusable.collect(),
        start_run: bisector.probe.start.run,
        run: answer.state.run,
    })
}

fn judge(policy: &Policy, start: &Run, run: &Run) -> Result<Verdict> {
    policy.judge(&Comparison::new(start, run, &Filter::default())?)
}

/// If the start fails against itself, so would every commit, and the first would get the blame.
fn check_start(measurer: &Measurer, start: &Judged) -> Result<()> {
    let verdict = &start.verdict;
    if verdict.passed() {
        return Ok(());
    }
    ensure!(
        !verdict.breaks(Check::UnreadableInput),
        "part of the corpus cannot be read, so every commit would fail the gate; mend the \
         files named above, or add --allow unreadable-input"
    );
    ensure!(
        start.run.shader_count() > 0,
        "{NOTHING_COMPILED} at the start of the range; the lines above give the reasons"
    );
    let mut text = Vec::new();
    VerdictText::new(verdict, None).write_text(Palette::default(), &mut text)?;
    bail!(
        "the start of the range, {}, fails the gate against itself, so no commit can be blamed; \
         loosen the rule, or start where it holds\n{}",
        measurer.range().start,
        String::from_utf8_lossy(&text).trim_end()
    )
}

impl AgainstStart<'_> {
    /// Limits are on the totals of the whole corpus, so the start's results stand in for the rest.
    fn narrow_to(&mut self, failing: &Run) -> Result<()> {
        let differing = differing_pipelines(&self.start.run, failing)?;
        self.narrowed = Some(self.plan.narrowed(&differing));
        let count = counted(differing.len(), "pipeline");
        self.measurer.events().step(format_args!(
            "the search compiles only the {count} in which the two ends differ"
        ));
        Ok(())
    }
}

impl Probe for AgainstStart<'_> {
    type State = Judged;
    type Difference = ();

    fn difference(&self, earlier: &Judged, later: &Judged) -> Result<Option<()>> {
        Ok((earlier.verdict.passed() != later.verdict.passed()).then_some(()))
    }

    fn measure(
        &mut self,
        place: usize,
        _: Option<&Judged>,
        difference: Option<&()>,
    ) -> Result<Result<Judged, Unusable>> {
        let commit = &self.measurer.range().commits[place];
        let narrowed = difference.and(self.narrowed.as_ref());
        let plan = narrowed.unwrap_or(&self.plan).at(commit);
        let run = match self.measurer.run_against(&plan, &mut self.start)? {
            Ok(measured) => measured.run,
            Err(why) => return Ok(Err(why)),
        };
        let verdict = judge(self.policy, &self.start.run, &run)?;
        if self.steps_over_errors && verdict.breaks(Check::UnreadableInput) {
            return Ok(Err(Unusable::DoesNotBuild));
        }
        let outcome = if verdict.passed() { "passes" } else { "fails" };
        self.measurer
            .events()
            .step(format_args!("{outcome}: {commit}"));
        Ok(Ok(Judged { run, verdict }))
    }
}
