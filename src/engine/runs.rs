//! Makes runs from the cache, and from the workers where the cache has nothing.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use rayon::prelude::*;

use super::attempt::Attempt;
use super::identity::Identity;
use super::pending::PendingRun;
use super::record::Copies;
use super::{Engine, Order, Picks, StartedSide};
use crate::digest::Digest;
use crate::events::{Counts, Event, NoticeLog};
use crate::model::{Notice, Run};
use crate::pool::Done;
use crate::process::locked;
use crate::words::counted;

/// How often a run starts over because driconf has changed under it.
const MAX_ATTEMPTS: usize = 3;

impl Engine {
    /// A run for each side, from one pool of workers. Interim events compare two sides, or one
    /// side with `earlier`.
    pub fn run(
        &self,
        picks: &Picks,
        sides: &[&StartedSide],
        earlier: Option<&Run>,
    ) -> Result<Vec<Run>> {
        let runs = match self.cluster_for(picks) {
            Some(cluster) => cluster.run(self, picks, sides, None)?,
            None => self.run_here(picks, sides, earlier)?,
        };
        self.corpus.ensure_unchanged()?;
        for (side, run) in sides.iter().zip(&runs) {
            ensure_counted(side, run)?;
        }
        Ok(runs)
    }

    fn run_here(
        &self,
        picks: &Picks,
        sides: &[&StartedSide],
        earlier: Option<&Run>,
    ) -> Result<Vec<Run>> {
        let copies = Copies::among(&self.corpus, &picks.pipelines);
        let notices = NoticeLog::new(self.events());
        let start = Instant::now();
        let mut attempts = 0;
        let attempt = loop {
            attempts += 1;
            let mut attempt = Attempt::new(self, picks, &copies, sides, earlier)?;
            attempt.complete()?;
            warn_of_changed_files(&attempt, attempts, &notices)?;
            if !attempt.must_start_over() {
                break attempt;
            }
        };

        if !picks.is_second_look {
            self.announce_counts(&attempt, picks, sides, start);
        }

        let mut runs: Vec<_> = attempt
            .pending
            .into_par_iter()
            .map(PendingRun::finish)
            .collect();
        let notices = notices.into_notices();
        for run in &mut runs {
            run.notices.extend(notices.clone());
        }
        Ok(runs)
    }

    fn announce_counts(
        &self,
        attempt: &Attempt,
        picks: &Picks,
        sides: &[&StartedSide],
        start: Instant,
    ) {
        let cached: usize = attempt.pending.iter().map(|run| run.cached).sum();
        if self.options.verbose && cached > 0 {
            self.events().note(format_args!(
                "the driver printed nothing for {} that the cache had; --no-cache compiles all, \
                 and --count-output counts lines with the cache on",
                counted(cached, "pipeline")
            ));
        }
        let mut counts = Counts {
            labels: sides.iter().map(|side| side.label.as_str()).collect(),
            pipelines: picks.pipelines.len(),
            time: self.take_preparing_time(sides) + start.elapsed(),
            ..Counts::default()
        };
        for run in &attempt.pending {
            counts.add(&run.counts);
        }
        self.events().send(Event::Compiled(counts));
    }

    /// The time of reading the corpus and of starting `sides` that no summary line has reported yet.
    /// The time of building a driver is not in it, since that has a line of its own.
    fn take_preparing_time(&self, sides: &[&StartedSide]) -> Duration {
        let take = |time: &Mutex<Duration>| std::mem::take(&mut *locked(time));
        // Sides start in parallel.
        let starting = sides.iter().map(|side| take(&side.starting_time)).max();
        take(&self.reading_time) + starting.unwrap_or_default()
    }

    pub(super) fn digest(&self, pipeline: usize) -> Digest {
        self.corpus
            .content(pipeline)
            .map(|content| content.digest)
            .unwrap_or_default()
    }

    /// Fails if the corpus or driconf has changed since `side` last caught up, and tells whether all else is as it was.
    pub(super) fn ensure_steady(&self, side: &StartedSide) -> Result<bool> {
        self.corpus.ensure_unchanged()?;
        let Some(changed) = side.changed_file()? else {
            return Ok(true);
        };
        ensure!(
            !changed.is_driconf,
            "{} changed during the run; run again",
            changed.path.display()
        );
        Ok(false)
    }

    /// Compiles failed pipelines of `run` once more. Those that now compile are marked flaky.
    pub fn retry(&self, side: &StartedSide, run: &mut Run, failed: &[usize]) -> Result<()> {
        if failed.is_empty() {
            return Ok(());
        }
        let copies = Copies::among(&self.corpus, failed);
        let count = counted(failed.len(), "failed pipeline");
        self.events()
            .step(side.labelled(format_args!("compiling {count} again")));
        let order = Order {
            sides: &[side],
            pipelines: &copies.originals,
            in_new_workers: true,
            ..Order::default()
        };
        let mut mended = Vec::new();
        side.listen_for_changes();
        self.compile(order, |done| {
            if done.outcome.is_ok() {
                mended.push(Done {
                    is_flaky: true,
                    ..done
                });
            }
        })?;
        if !mended.is_empty()
            && self.ensure_steady(side)?
            && let Some(mut identity) = Identity::of(side, &self.options.cache)?
        {
            let results: Vec<_> = mended.iter().collect();
            identity.keep(&results, |pipeline| self.digest(pipeline));
        }
        for done in &mended {
            let Ok(compiled) = &done.outcome else {
                continue;
            };
            for copy in copies.of(done.id) {
                run.replace_failure(
                    self.corpus.app_in_run(copy),
                    self.corpus.pipelines[copy].id,
                    compiled,
                );
                let text = format!(
                    "{} is flaky: it failed, then compiled",
                    self.corpus.key(copy)
                );
                self.events().warn(side.labelled(text));
            }
        }
        Ok(())
    }
}

/// Fails if `run` has shaders, but lacks the column of a `--count`.
fn ensure_counted(side: &StartedSide, run: &Run) -> Result<()> {
    if run.shader_count() == 0 {
        return Ok(());
    }
    for count in side.resolved.counts() {
        if !run
            .columns()
            .iter()
            .any(|column| column.name() == count.name)
        {
            bail!(
                "the driver ({}) offers no machine code, so there is nothing for --count {} to count; --count-output counts what it prints",
                side.provenance.driver,
                count.name
            );
        }
    }
    Ok(())
}

/// Fails instead of warning if the attempt, which is the last of `attempts`, must start over once too often.
fn warn_of_changed_files(attempt: &Attempt, attempts: usize, notices: &NoticeLog) -> Result<()> {
    let must_start_over = attempt.must_start_over();
    for run in &attempt.pending {
        let Some(changed) = &run.changed else {
            continue;
        };
        let change = run.side.labelled(format_args!(
            "{} changed during the run",
            changed.path.display()
        ));
        ensure!(
            !must_start_over || attempts < MAX_ATTEMPTS,
            "{change}, again; run when it is at rest"
        );
        let consequence = if must_start_over {
            "it starts over"
        } else {
            "may be of either state"
        };
        notices.add(Notice::warning(format_args!(
            "{change}, so the results since then are not kept, and {consequence}"
        )));
    }
    Ok(())
}
