//! Runs of commits, which `series` and `bisect` are made of.

use anyhow::Result;

use super::Workbench;
use super::pair::confirm_failures;
use crate::build::{BuildFailure, Commit};
use crate::config::Configuration;
use crate::engine::{Picks, Side};
use crate::run::Run;

impl Workbench {
    /// The run that later ones are compared with, which has to build.
    pub(super) fn first_run(&self, commit: &Commit, configuration: &Configuration) -> Result<Run> {
        let side = self.start_commit(commit, configuration)??;
        Side::announce(std::slice::from_ref(&side), self.engine.events());
        self.engine.run_alone(&self.picks, &side, None)
    }

    /// The run of `commit`, with whatever newly fails since `earlier` tried twice.
    pub(super) fn later_run(
        &self,
        commit: &Commit,
        configuration: &Configuration,
        picks: &Picks,
        earlier: &Run,
    ) -> Result<Result<Run, BuildFailure>> {
        let side = match self.start_commit(commit, configuration)? {
            Ok(side) => side,
            Err(failure) => return Ok(Err(failure)),
        };
        let mut run = self.engine.run(picks, &[&side], Some(earlier))?.remove(0);
        confirm_failures(&self.engine, earlier, &mut run, &side)?;
        Ok(Ok(run))
    }

    /// The side is labelled with the commit's id.
    fn start_commit(
        &self,
        commit: &Commit,
        configuration: &Configuration,
    ) -> Result<Result<Side, BuildFailure>> {
        let built = match self.revisions.build(commit, configuration)? {
            Ok(built) => built,
            Err(failure) => return Ok(Err(failure)),
        };
        let mut side = Side::start(commit.short_id(), &built, self.engine.options())?;
        side.built_from(commit, &self.revisions.settings);
        Ok(Ok(side))
    }
}
