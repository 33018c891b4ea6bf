//! Makes the runs of plans: alone, in pairs, or one after another.

use anyhow::{Context, Result};

use super::{CorpusView, Measurer, Plan, Plans, Unusable, retry};
use crate::build::{Commit, is_in_mesa};
use crate::driver::Home;
use crate::engine::StartedSide;
use crate::model::{Run, Side};

/// How many pipelines are compiled to learn the names of a driver's statistics.
const PROBE_SIZE: usize = 8;

/// A run, and what made it.
pub struct Measured {
    pub run: Run,
    /// A saved run has none. Its workers are dismissed, and start again if they are needed.
    pub side: Option<StartedSide>,
    /// The commit that its driver was built from, if it was built.
    pub commit: Option<Commit>,
    pub view: CorpusView,
}

impl Measured {
    /// `stated`, with the GPU and the inherited variables that it turned out to have.
    pub fn side_as_run(&self, stated: &Side) -> Side {
        let Some(started) = &self.side else {
            return stated.clone();
        };
        Side {
            gpu: started.resolved.gpu.clone(),
            env: started
                .resolved
                .env
                .clone()
                .into_iter()
                .chain(started.late_variables())
                .collect(),
            ..stated.clone()
        }
    }

    pub(super) fn dismiss(&self) {
        if let Some(side) = &self.side {
            side.workers.dismiss();
            side.as_validated().workers.dismiss();
        }
    }
}

impl Measurer<'_> {
    /// The run of a side that must work.
    pub fn run(&self, plan: &Plan) -> Result<Measured> {
        if plan.source.saved().is_some() {
            return Ok(self.load(&[plan])?.remove(0));
        }
        let plan = &self.with_own_view(plan)?;
        self.run_started(plan, self.start(&[plan])?.remove(0))
    }

    /// The same for a side that may be stepped over.
    pub fn try_run(&self, plan: &Plan) -> Result<Result<Measured, Unusable>> {
        let (plan, side) = match self.try_open_and_start(plan)? {
            Ok(ready) => ready,
            Err(why) => return Ok(Err(why)),
        };
        StartedSide::announce(std::slice::from_ref(&side), self.events());
        self.run_started(&plan, side).map(Ok)
    }

    fn try_open_and_start(&self, plan: &Plan) -> Result<Result<(Plan, StartedSide), Unusable>> {
        Ok(match self.try_own_view(plan)? {
            Ok(plan) => self.try_start(&plan)?.map(|side| (plan, side)),
            Err(why) => Err(why),
        })
    }

    /// The same where [`Self::start`] has started the side already.
    pub fn run_started(&self, plan: &Plan, side: StartedSide) -> Result<Measured> {
        let run = plan
            .view
            .engine
            .run_alone(&plan.view.picks, &side, self.request.work.rounds)?;
        let measured = self.measured(plan, run, Some(side));
        measured.dismiss();
        Ok(measured)
    }

    /// The run of `plan`, to be compared with `earlier`. What fails in only one of them is tried
    /// again. For the pipelines that a narrowed plan leaves out, the run has the earlier results.
    pub fn run_after(
        &self,
        plan: &Plan,
        earlier: &mut Measured,
    ) -> Result<Result<Measured, Unusable>> {
        let (plan, side) = match self.try_open_and_start(plan)? {
            Ok(ready) => ready,
            Err(why) => return Ok(Err(why)),
        };
        let run = plan
            .view
            .engine
            .run(&plan.view.picks, &[&side], Some(&earlier.run))?
            .remove(0);
        let mut later = self.measured(&plan, run, Some(side));
        later.validate_changes(&earlier.run)?;
        retry::confirm_failures(earlier, &mut later)?;
        earlier.dismiss();
        later.dismiss();
        if let Some(only) = &plan.only {
            later.run = earlier
                .run
                .overlaid(later.run, |hash| only.contains(&hash))?;
        }
        Ok(Ok(later))
    }

    /// The same, with a second look at what has changed since `earlier`.
    pub fn run_against(
        &self,
        plan: &Plan,
        earlier: &mut Measured,
    ) -> Result<Result<Measured, Unusable>> {
        let mut later = self.run_after(plan, earlier)?;
        if let Ok(later) = &mut later {
            self.look_again(earlier, later)?;
            self.note_default_constants(earlier, later)?;
        }
        Ok(later)
    }

    /// The base and the head of each target.
    pub fn compare_all(&self) -> Result<Vec<[Measured; 2]>> {
        self.check_names_in_policy()?;
        let mut pairs = Vec::new();
        for plans in &self.targets {
            self.check_coverage(plans)?;
            let [mut base, mut head] = self.compare(base_of(plans)?, &plans.head)?;
            self.look_again(&mut base, &mut head)?;
            announce_failures(&base, &head);
            self.note_default_constants(&base, &mut head)?;
            self.add_coverage(&plans.head, &base, &mut head)?;
            pairs.push([base, head]);
        }
        Ok(pairs)
    }

    fn compare(&self, base: &Plan, head: &Plan) -> Result<[Measured; 2]> {
        let (saved, compiled): (Vec<_>, Vec<_>) = [base, head]
            .into_iter()
            .partition(|plan| plan.source.saved().is_some());
        let mut loaded = self.load(&saved)?;
        let sides = self.start(&compiled)?;
        if let Some(side) = sides
            .last()
            .filter(|_| head.side().is_some_and(|side| side.driver.is_none()))
        {
            self.question_system_driver(side, base, loaded.first_mut());
        }

        let mut runs = Vec::new();
        if let Some(rounds) = self.request.work.rounds {
            for (plan, side) in compiled.iter().zip(&sides) {
                let view = &plan.view;
                runs.push(view.engine.run_in_rounds(&view.picks, side, rounds)?);
                side.workers.dismiss();
            }
        } else if sides.len() == 2 && base.view.is_shared_with(&head.view) {
            runs = head
                .view
                .engine
                .run(&head.view.picks, &[&sides[0], &sides[1]], None)?;
        } else {
            let saved_base = loaded
                .first()
                .filter(|_| base.side().is_none())
                .map(|base| &base.run);
            for (plan, side) in compiled.iter().zip(&sides) {
                runs.extend(
                    plan.view
                        .engine
                        .run(&plan.view.picks, &[side], saved_base)?,
                );
            }
        }
        let made = compiled.iter().zip(runs).zip(sides);
        let mut made: Vec<_> = made
            .map(|((plan, run), side)| self.measured(plan, run, Some(side)))
            .collect();
        let [mut base, mut head] = [base, head].map(|plan| match plan.side() {
            Some(_) => made.remove(0),
            None => loaded.remove(0),
        });

        head.validate_changes(&base.run)?;
        retry::confirm_failures(&mut base, &mut head)?;
        base.dismiss();
        head.dismiss();
        Ok([base, head])
    }

    pub(super) fn measured(
        &self,
        plan: &Plan,
        mut run: Run,
        side: Option<StartedSide>,
    ) -> Measured {
        plan.take_as_evidence(&run);
        run.notices.extend(self.notices.clone());
        if let Some(commit) = &plan.commit {
            run.notices.extend(self.builder.notices_of(commit));
        }
        Measured {
            run,
            side,
            commit: plan.commit.clone(),
            view: plan.view.clone(),
        }
    }

    /// The head names no driver, which is easily a mistake.
    fn question_system_driver(
        &self,
        head: &StartedSide,
        base: &Plan,
        loaded_base: Option<&mut Measured>,
    ) {
        if let Some((saved, loaded)) = base.source.saved().zip(loaded_base)
            && let Some(notice) = super::saved::other_build(saved, &loaded.run, &head.provenance)
        {
            self.events().tell(&notice);
            loaded.run.notices.push(notice);
        }
        if head.workers.launch.driver.home == Home::System && is_in_mesa(&self.builder.folder) {
            self.events().note(
                "the head is the system's driver, not this checkout's; `--base rev:HEAD --head worktree` builds and compares your edits",
            );
        }
    }

    /// Refuses a misspelt statistic before the long compile. Only the drivers can say whether a name
    /// that the catalogue lacks is one of theirs, so for such a name a few pipelines go first.
    fn check_names_in_policy(&self) -> Result<()> {
        let Some(policy) = self
            .request
            .policy
            .as_ref()
            .filter(|policy| policy.check_names(&[]).is_err())
        else {
            return Ok(());
        };
        if self
            .targets
            .iter()
            .all(|plans| plans.head.view.picks.pipelines.len() <= PROBE_SIZE)
        {
            return Ok(());
        }
        self.events()
            .step("compiling a few pipelines first, to learn the names of the driver's statistics");
        let mut probes = Vec::new();
        for plans in &self.targets {
            probes.extend(self.compare(&few_of(base_of(plans)?), &few_of(&plans.head))?);
        }
        if probes.iter().any(|probe| probe.run.shader_count() == 0) {
            return Ok(());
        }
        let columns = probes.iter().flat_map(|probe| probe.run.columns());
        policy.check_names(&columns.map(|column| column.name()).collect::<Vec<_>>())
    }
}

fn base_of(plans: &Plans) -> Result<&Plan> {
    plans.base.as_ref().context("a comparison needs a base")
}

/// The same plan for a few pipelines from across the corpus.
fn few_of(plan: &Plan) -> Plan {
    let picks = &plan.view.picks;
    let mut places = (0..picks.pipelines.len().div_ceil(PROBE_SIZE)).cycle();
    let mut few = plan.clone();
    few.view.picks = picks.narrowed(|_| places.next() == Some(0));
    few
}

/// Sides with one corpus are told together, so that what both lack is said once.
fn announce_failures(base: &Measured, head: &Measured) {
    let groups = if base.view.is_shared_with(&head.view) {
        vec![vec![base, head]]
    } else {
        vec![vec![base], vec![head]]
    };
    for group in groups {
        let compiled = group
            .iter()
            .filter_map(|measured| Some((measured.side.as_ref()?, &measured.run)));
        group[0]
            .view
            .engine
            .announce_failures(&compiled.collect::<Vec<_>>());
    }
}
