//! Runs of commits, which `series` and `bisect` are made of.

use anyhow::Result;

use super::Workbench;
use super::pair::confirm_failures;
use crate::build::{Commit, Range};
use crate::config::Configuration;
use crate::engine::{Picks, Side};
use crate::process::is_shortage;
use crate::run::Run;

/// A commit's run, and the side that made it, on which its failures can be tried again.
pub(super) struct Measured {
    side: Side,
    pub run: Run,
}

/// Why a commit has no run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unusable {
    DoesNotBuild,
    DoesNotStart,
}

impl Unusable {
    pub fn text(self) -> &'static str {
        match self {
            Self::DoesNotBuild => "does not build",
            Self::DoesNotStart => "does not start",
        }
    }
}

impl Workbench {
    /// The run of the range's start, which has to work.
    pub(super) fn first_run(
        &self,
        range: &Range,
        configuration: &Configuration,
    ) -> Result<Measured> {
        (range.commits.last().iter()).for_each(|end| self.revisions.note_uncommitted_edits(end));
        let built = self.revisions.build(&range.start, configuration)??;
        let side = self.start_commit(&range.start, &built)?;
        Side::announce(std::slice::from_ref(&side), self.engine.events());
        let run = self.engine.run_alone(&self.picks, &side, None)?;
        side.workers.dismiss();
        Ok(Measured { side, run })
    }

    /// The run of `commit`, with whatever fails in only it or `earlier` tried twice.
    pub(super) fn later_run(
        &self,
        commit: &Commit,
        configuration: &Configuration,
        picks: &Picks,
        earlier: &mut Measured,
    ) -> Result<Result<Measured, Unusable>> {
        let events = self.engine.events();
        let built = match self.revisions.build(commit, configuration)? {
            Ok(built) => built,
            Err(failure) => {
                events.warn_in_passing(format_args!("{failure}\nStepping over it."));
                return Ok(Err(Unusable::DoesNotBuild));
            }
        };
        let side = match self.start_commit(commit, &built) {
            Err(error) if !is_shortage(&error) => {
                events.warn_in_passing(format_args!(
                    "the driver of {commit} does not start: {error:#}\nStepping over it."
                ));
                return Ok(Err(Unusable::DoesNotStart));
            }
            started => started?,
        };
        let mut run = self
            .engine
            .run(picks, &[&side], Some(&earlier.run))?
            .remove(0);
        confirm_failures(
            &self.engine,
            [&mut earlier.run, &mut run],
            [Some(&earlier.side), Some(&side)],
        )?;
        [&earlier.side, &side]
            .iter()
            .for_each(|side| side.workers.dismiss());
        Ok(Ok(Measured { side, run }))
    }

    /// The side is labelled with the commit's id.
    fn start_commit(&self, commit: &Commit, built: &Configuration) -> Result<Side> {
        let mut side = Side::start(commit.short_id(), built, self.engine.options())?;
        side.built_from(commit, &self.revisions.settings);
        Ok(side)
    }
}
