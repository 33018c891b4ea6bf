//! Runs of commits, which `series` and `bisect` are made of.

use anyhow::Result;

use super::pair::confirm_failures;
use super::sides::start_commit;
use crate::build::{BuildFailure, Commit, Revisions};
use crate::config::Configuration;
use crate::run::Run;
use crate::runner::Runner;

pub struct History<'a> {
    pub runner: &'a mut Runner,
    pub revisions: &'a Revisions,
}

impl History<'_> {
    /// The run that later ones are compared with, which has to build.
    pub fn first_run(&mut self, commit: &Commit, configuration: &Configuration) -> Result<Run> {
        let side = start_commit(commit, configuration, self.revisions, self.runner.options)??;
        if side.is_default_target {
            side.announce_default_target();
        }
        side.announce();
        let run = self.runner.run(&[&side], None)?.remove(0);
        crate::runner::announce_failures(&self.runner.corpus, &[(&side, &run)]);
        Ok(run)
    }

    /// The run of `commit`, with whatever newly fails since `earlier` tried twice.
    pub fn later_run(
        &mut self,
        commit: &Commit,
        configuration: &Configuration,
        earlier: &Run,
    ) -> Result<Result<Run, BuildFailure>> {
        let side = match start_commit(commit, configuration, self.revisions, self.runner.options)? {
            Ok(side) => side,
            Err(failure) => return Ok(Err(failure)),
        };
        let mut run = self.runner.run(&[&side], Some(earlier))?.remove(0);
        confirm_failures(self.runner, earlier, &mut run, &side)?;
        Ok(Ok(run))
    }
}
