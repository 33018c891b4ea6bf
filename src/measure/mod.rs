//! From a request's sides to runs that can be trusted.
//!
//! Every command that compiles does so inside [`Measurer::with`]. So each builds, starts, tries
//! failures again and dismisses workers in the same way, and none succeeds when nothing compiled.

mod corpora;
mod coverage;
mod last_comparison;
#[cfg(test)]
mod model_test;
mod plan;
mod planning;
mod retry;
mod runs;
mod saved;
mod search;
mod second_look;
mod shader_edits;
mod start;

use std::cell::Cell;
use std::sync::Arc;

use anyhow::{Result, ensure};

pub use last_comparison::{LastComparison, NothingToRepeat, forget_comparisons};
pub use plan::{CorpusView, Plan, Plans};
pub use runs::Measured;
pub use search::{Bisector, Probe, Probed};

use crate::build::{Commit, DriverBuilder, Range};
use crate::cache::Cache;
use crate::engine::{Cluster, WorkOptions};
use crate::events::Events;
use crate::files::cache_folder;
pub use crate::formats::history::Unusable;
use crate::model::Notice;
use crate::process::Cancel;
use crate::request::{Purpose, Request};

pub const NOTHING_COMPILED: &str = "nothing compiled to a shader";

/// What surrounds the work, beyond its request.
#[derive(Clone)]
pub struct Circumstances {
    pub events: Events,
    pub cancel: Cancel,
    /// The worktree to take, where that is not the checkout as it stands now.
    pub snapshot: Option<Commit>,
}

impl From<Events> for Circumstances {
    fn from(events: Events) -> Self {
        Self {
            events,
            cancel: Cancel::default(),
            snapshot: None,
        }
    }
}

impl Circumstances {
    pub fn builder(&self, request: &Request) -> DriverBuilder {
        let defaults = request.build_defaults.clone();
        let mut builder = DriverBuilder::new(
            defaults,
            &request.folder,
            &request.outputs,
            &self.events,
            &self.cancel,
        );
        if let Some(snapshot) = &self.snapshot {
            builder.pin_worktree(snapshot.clone());
        }
        builder
    }

    fn work_options(&self, request: &Request) -> Result<WorkOptions> {
        let work = &request.work;
        let cache = if work.skips_cache {
            Cache::off(&self.events)
        } else {
            Cache::open(&cache_folder()?, Cache::limit()?, &self.events)
        };
        Ok(WorkOptions {
            jobs: work.jobs_or_cores(),
            defaults: request.settings.side_defaults(),
            limits: work.limits(),
            verbose: work.verbose,
            reads_stdout: false,
            keeps_going: work.keeps_going,
            outputs: request.outputs.clone(),
            folder: request.folder.clone(),
            cluster: work.cluster_shards.map(|shards| Cluster {
                shards,
                cores: work.jobs,
            }),
            cache: Arc::new(cache),
            events: self.events.clone(),
            cancel: self.cancel.clone(),
        })
    }
}

pub struct Measurer<'a> {
    pub request: &'a Request,
    pub builder: DriverBuilder,
    pub options: WorkOptions,
    /// The plans for each GPU and API that has something to compile.
    pub targets: Vec<Plans>,
    corpora: corpora::Corpora<'a>,
    range: Option<Range>,
    /// These bear on every run.
    notices: Vec<Notice>,
    has_suggested_coverage: Cell<bool>,
}

impl<'a> Measurer<'a> {
    /// Lets `work` measure what `request` names, and then fails if no run of some target has a shader.
    ///
    /// `work` may print a report, since that tells why. Whatever changes the user's own data must
    /// wait until this has returned.
    pub fn with<T>(
        request: &'a Request,
        circumstances: impl Into<Circumstances>,
        work: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<T> {
        let circumstances = circumstances.into();
        let measurer = Self::open(
            request,
            circumstances.builder(request),
            circumstances.work_options(request)?,
        )?;
        let result = work(&measurer)?;
        for plans in &measurer.targets {
            let place = if measurer.targets.len() > 1 {
                format!(" on {}", plans.target_name())
            } else {
                String::new()
            };
            ensure!(
                !plans.head.compiled_nothing(),
                "{NOTHING_COMPILED}{place}; {}",
                plans.head.reason_for_nothing()
            );
        }
        Ok(result)
    }

    fn open(
        request: &'a Request,
        mut builder: DriverBuilder,
        options: WorkOptions,
    ) -> Result<Self> {
        for note in &request.notes {
            options.events.tell(note);
        }
        // A misspelt revision is found before the corpus is read, and before the first long build.
        for side in request.compiled_sides() {
            builder.commit_of(side)?;
        }
        let range = match &request.purpose {
            Purpose::Commits(text) => Some(builder.repository()?.range(text)?),
            _ => None,
        };
        let (corpora, targets, mut notices) = planning::plan(request, &builder, &options)?;
        let plans = targets
            .iter()
            .flat_map(|plans| plans.base.iter().chain([&plans.head]));
        builder.share_among(plans.filter_map(Plan::side).cloned().collect());
        let newest = match &range {
            Some(_) if request.varies_shaders => Vec::new(),
            Some(range) => range.commits.last().into_iter().collect(),
            None => targets
                .first()
                .map(Plans::commits_that_lack_edits)
                .unwrap_or_default(),
        };
        notices.extend(
            newest
                .into_iter()
                .find_map(|commit| builder.forgotten_edits(commit)),
        );
        for notice in &notices {
            options.events.tell(notice);
        }
        Ok(Self {
            request,
            builder,
            options,
            targets,
            corpora,
            range,
            notices,
            has_suggested_coverage: Cell::new(false),
        })
    }

    pub fn events(&self) -> &Events {
        &self.options.events
    }

    /// The plans of a command that takes one target.
    pub fn only_target(&self) -> &Plans {
        &self.targets[0]
    }

    pub fn range(&self) -> &Range {
        self.range
            .as_ref()
            .expect("only a command with a range asks for it")
    }
}
