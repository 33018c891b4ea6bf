//! Where a history's results come from: real builds, or a made-up branch in the tests.

use std::collections::HashSet;

use anyhow::Result;

use crate::build::Commit;
use crate::diff::differing_pipelines;
use crate::digest::Digest;
use crate::events::NoticeLog;
use crate::formats::history::Setup;
use crate::measure::{Measured, Measurer, Plan, Probe, Unusable};
use crate::model::{Hash, Notice, Recipe, Run, Side};
use crate::words::counted;

/// Builds and compiles commits, and knows how they are related.
pub trait Branch {
    /// The run of `commit`. With `only`, the other pipelines keep their results from `earlier`.
    fn measure(
        &self,
        commit: &Commit,
        earlier: Option<&Run>,
        only: Option<&HashSet<Hash>>,
    ) -> Result<Result<Run, Unusable>>;

    fn commit(&self, id: &str) -> Option<Commit>;

    fn common_ancestor(&self, one: &str, other: &str) -> Option<String>;

    /// The index of the first of `commits` that may undo an earlier one of them.
    fn first_undoing(&self, commits: &[&Commit]) -> Result<Option<usize>>;

    fn tell(&self, notice: Notice);
}

/// A line of a branch's commits, as a bisection sees it.
pub struct CommitLine<'a, B> {
    pub branch: B,
    pub commits: &'a [&'a Commit],
}

impl<B: Branch> Probe for CommitLine<'_, B> {
    type State = Run;
    type Difference = HashSet<Hash>;

    fn difference(&self, earlier: &Run, later: &Run) -> Result<Option<HashSet<Hash>>> {
        Ok(Some(differing_pipelines(earlier, later)?).filter(|differing| !differing.is_empty()))
    }

    fn measure(
        &mut self,
        place: usize,
        earlier: Option<&Run>,
        only: Option<&HashSet<Hash>>,
    ) -> Result<Result<Run, Unusable>> {
        self.branch.measure(self.commits[place], earlier, only)
    }
}

pub struct Builds<'a> {
    measurer: &'a Measurer<'a>,
    plan: &'a Plan,
    /// What makes each run but for its driver, with paths as they are stored.
    recipe: Recipe,
    notices: &'a NoticeLog<'a>,
}

impl<'a> Builds<'a> {
    pub fn new(
        measurer: &'a Measurer,
        plan: &'a Plan,
        side: &Side,
        notices: &'a NoticeLog,
    ) -> Result<Self> {
        Ok(Self {
            measurer,
            plan,
            recipe: measurer.request.stored_recipe(side.clone())?,
            notices,
        })
    }

    /// Paths are no part of it, so that the corpus and the store may move.
    pub fn setup(&self) -> Setup {
        let view = &self.plan.view;
        let side = &self.recipe.side;
        let apps = view
            .corpus()
            .apps_of(side.api.unwrap_or_default().input_kind());
        let apps = apps
            .iter()
            .map(|app| format!("{} {}", app.paths.path, app.problems.len()));
        let corpus = if self.measurer.request.varies_shaders {
            // The commits change what the corpus holds, so only the way in which it is named counts.
            let named = Recipe {
                side: side.shader_settings(),
                ..self.recipe.clone()
            };
            Digest::of(named.words())
        } else {
            Digest::of([
                view.corpus().digest_of(&view.picks.pipelines),
                Digest::of(apps),
            ])
        };
        // Each GPU and API has a track of its own. A wrapper names paths of this machine, and one
        // that changes the results is caught when a stored commit is compiled again.
        let settings = Side {
            api: None,
            gpu: None,
            wrapper: None,
            ..side.compiler_settings()
        };
        let short = |digest: Digest| format!("{:016x}", digest.short());
        Setup {
            corpus: short(corpus),
            options: short(Digest::of(settings.words())),
        }
    }

    fn measure_after(&self, plan: &Plan, earlier: &Run) -> Result<Result<Measured, Unusable>> {
        let mut earlier = Measured {
            commit: None,
            run: earlier.clone(),
            side: None,
            view: plan.view.clone(),
        };
        self.measurer.run_after(plan, &mut earlier)
    }

    /// A shader that differs between identical compiles would make a step of every commit.
    fn rule_out_chance(&self, measured: &mut Measured, plan: &Plan, earlier: &Run) -> Result<()> {
        let unstable = measured.mark_unstable_changes(earlier)?;
        if !unstable.is_empty() {
            let count = counted(unstable.len(), "pipeline");
            let fact = format!(
                "the code of {count} differs between identical compiles, and is in no step from here on"
            );
            self.tell(Notice::warning(fact).labelled(&plan.label));
        }
        Ok(())
    }
}

impl Branch for Builds<'_> {
    fn measure(
        &self,
        commit: &Commit,
        earlier: Option<&Run>,
        only: Option<&HashSet<Hash>>,
    ) -> Result<Result<Run, Unusable>> {
        let plan = self.plan.at(commit);
        let measured = match (earlier, only) {
            (Some(earlier), Some(only)) => self.measure_after(&plan.narrowed(only), earlier)?,
            (Some(earlier), None) => self.measure_after(&plan, earlier)?,
            (None, _) => self.measurer.try_run(&plan)?,
        };
        let mut measured = match measured {
            Ok(measured) if only.is_none() && measured.run.was_given_up() => {
                return Ok(Err(Unusable::CompilesNothing));
            }
            Ok(measured) => measured,
            Err(why) => return Ok(Err(why)),
        };
        if let Some(earlier) = earlier {
            let unstable = earlier.unstable_pipelines();
            measured
                .run
                .mark_unstable(|shader| unstable.contains(&shader.hash));
            if only.is_none() {
                self.rule_out_chance(&mut measured, &plan, earlier)?;
            }
        }

        let mut recipe = self.recipe.clone();
        recipe.side.gpu = measured.side_as_run(&recipe.side).gpu;
        let mut run = measured.run;
        if let Some(provenance) = &mut run.provenance {
            provenance.recipe = recipe.words();
        }
        // A store keeps no notices, so the report on it gets them from here.
        self.notices.add_told(&run.notices);
        Ok(Ok(run))
    }

    fn commit(&self, id: &str) -> Option<Commit> {
        self.measurer.builder.repository().ok()?.commit(id).ok()
    }

    fn common_ancestor(&self, one: &str, other: &str) -> Option<String> {
        self.measurer
            .builder
            .repository()
            .ok()?
            .common_ancestor(one, other)
    }

    fn first_undoing(&self, commits: &[&Commit]) -> Result<Option<usize>> {
        self.measurer.builder.repository()?.first_undoing(commits)
    }

    fn tell(&self, notice: Notice) {
        self.notices.add(notice);
    }
}
