//! What changed between two runs.

use std::borrow::Cow;
use std::collections::BTreeMap;

use anyhow::Result;
use rayon::prelude::*;

use super::comparable::check_comparable;
use super::matching::{Matcher, Matches};
use super::statistic::{Measures, lacking_in};
use super::which_run::PerRun;
use super::{
    Change, FailedPipeline, Filter, Pair, Statistic, Tally, Total, WhichRun, apps, failures, hits,
};
use crate::model::{Aliases, Amount, Hash, InputKind, Origin, Picker, Run, Shader};

#[derive(Debug)]
pub struct AppComparison<'a> {
    /// The short name.
    pub name: String,
    pub tally: Tally,
    indices: PerRun<Option<usize>>,
    pub(super) matches: Matches<'a>,
}

impl AppComparison<'_> {
    /// The app's index in one of the runs, if that run has it.
    pub fn index_in(&self, side: WhichRun) -> Option<usize> {
        self.indices[side]
    }
}

pub struct Comparison<'a> {
    pub base: &'a Run,
    pub head: &'a Run,
    pub filter: Filter,
    pub(super) measures: Measures<'a>,
    apps: Vec<AppComparison<'a>>,
    /// The apps' full names, where their names leave out a root.
    pub aliases: Aliases,
    tally: Tally,
    failures: Vec<FailedPipeline<'a>>,
}

impl<'a> Comparison<'a> {
    /// Fails for runs of different vendors, and for a statistic in `filter` that nobody knows.
    pub fn new(base: &'a Run, head: &'a Run, filter: &Filter) -> Result<Self> {
        check_comparable(base, head)?;
        let measures = Measures::new(base, head, &filter.statistics)?;
        let matcher = Matcher {
            base,
            head,
            measures: &measures,
            include_unstable: filter.include_unstable,
        };
        let printed = hits::output_counters(&measures.quantities, base, head);
        let (mut aligned, aliases) = apps::align([base, head]);
        aligned.retain(|(name, _)| aliases.both(name).any(|alias| filter.keeps_app(alias)));
        let apps: Vec<AppComparison> = aligned
            .into_par_iter()
            .enumerate()
            .map(|(index, (name, [in_base, in_head]))| {
                let base_shaders = filter.shaders_of(base, in_base);
                let head_shaders = filter.shaders_of(head, in_head);
                let matches = matcher.match_app(index, base_shaders, head_shaders);
                let indices = PerRun {
                    base: in_base,
                    head: in_head,
                };
                let mut tally = Tally::new(&measures.quantities, &matches.pairs);
                for &counter in &printed {
                    let statistic = &measures.quantities[counter];
                    tally.totals[counter] =
                        hits::total_by_pipeline(statistic, PerRun { base, head }, indices);
                }
                AppComparison {
                    name,
                    tally,
                    indices,
                    matches,
                }
            })
            .collect();
        let mut tally = Tally::new(&measures.quantities, &[]);
        for app in &apps {
            tally.absorb(&app.tally);
        }
        Ok(Self {
            base,
            head,
            filter: filter.clone(),
            failures: failures::compare(PerRun { base, head }, &apps),
            measures,
            apps,
            aliases,
            tally,
        })
    }

    /// Counts in the totals some more shaders, which neither run holds and which did not change.
    /// `sum_of` gives their sum in a column.
    pub fn add_unchanged(&mut self, shaders: usize, sum_of: impl Fn(&str) -> Amount) {
        self.tally.matched += shaders;
        for (statistic, total) in self.measures.quantities.iter().zip(&mut self.tally.totals) {
            let sum = sum_of(statistic.head.name());
            total.all += Change {
                before: sum,
                after: sum,
            };
        }
    }

    /// The selection of one run, ready to be asked about the apps under their names here.
    pub fn picker(&self, side: WhichRun) -> Picker {
        let mut picker = self.run(side).picker();
        picker.aliases = self.aliases.clone();
        picker
    }

    /// The comparison of the whole runs, or `None` if this one leaves nothing out.
    pub fn unfiltered(&self) -> Result<Option<Self>> {
        if self.filter.keeps_everything() {
            return Ok(None);
        }
        let whole = Filter {
            include_unstable: self.filter.include_unstable,
            ..Filter::default()
        };
        Self::new(self.base, self.head, &whole).map(Some)
    }

    /// The pipelines in which the runs differ in any way, by app, some more than once.
    pub fn differing(&self) -> impl Iterator<Item = (usize, Hash)> {
        let changed = self.changed().map(|pair| (pair.app(), pair.base.hash));
        let failing = self
            .failures
            .iter()
            .filter(|failed| !failed.fails_alike_in_both())
            .map(|failed| (failed.app, failed.id.hash));
        changed.chain(self.unmatched_pipelines()).chain(failing)
    }

    /// The app and the pipeline of each shader that only one run has.
    fn unmatched_pipelines(&self) -> impl Iterator<Item = (usize, Hash)> {
        self.only_in(WhichRun::Base)
            .chain(self.only_in(WhichRun::Head))
            .map(|(app, shader)| (app, shader.hash))
    }

    pub fn run(&self, side: WhichRun) -> &'a Run {
        match side {
            WhichRun::Base => self.base,
            WhichRun::Head => self.head,
        }
    }

    pub fn matched_count(&self) -> usize {
        self.tally.matched
    }

    pub fn affected_count(&self) -> usize {
        self.tally.affected
    }

    /// The quantities that both runs have, in print order.
    pub fn statistics(&self) -> &[Statistic<'a>] {
        &self.measures.quantities
    }

    /// The short names of the quantities that only one run has.
    pub fn statistics_only_in(&self, side: WhichRun) -> Vec<&'a str> {
        lacking_in(self.run(side), self.run(side.other()))
    }

    /// The sums over all apps.
    pub fn tally(&self) -> &Tally {
        &self.tally
    }

    /// Each statistic with its sums over all apps.
    pub fn totals(&self) -> impl Iterator<Item = (&Statistic<'a>, &Total)> {
        self.statistics().iter().zip(&self.tally.totals)
    }

    /// The apps of either run, sorted by name.
    pub fn apps(&self) -> &[AppComparison<'a>] {
        &self.apps
    }

    /// The sums for each stage, in pipeline order.
    pub fn stages(&self) -> Vec<(&'a str, Tally)> {
        let mut stages: BTreeMap<_, Vec<Pair>> = BTreeMap::new();
        for pair in self.matched() {
            let stage = self.base.stage_order(pair.base);
            stages.entry(stage).or_default().push(*pair);
        }
        let printed = hits::output_counters(self.statistics(), self.base, self.head);
        let mut tallies = Vec::new();
        for ((_, stage), pairs) in stages {
            let mut tally = Tally::new(self.statistics(), &pairs);
            // A printed line is its pipeline's, and no stage's.
            for &counter in &printed {
                tally.totals[counter] = Total::default();
            }
            tallies.push((stage, tally));
        }
        tallies
    }

    /// The shaders that both runs have, by app, pipeline hash and stage.
    pub fn matched(&self) -> impl Iterator<Item = &Pair<'a>> {
        self.apps.iter().flat_map(|app| &app.matches.pairs)
    }

    /// The shaders that changed in a statistic, or in a hash that the driver reports.
    pub fn affected(&self) -> impl Iterator<Item = &Pair<'a>> {
        self.matched().filter(|pair| pair.is_affected())
    }

    /// The shaders that differ but are marked unstable. They are matched, and in no sum.
    pub fn noise(&self) -> impl Iterator<Item = &Pair<'a>> {
        self.matched().filter(|pair| pair.is_noise())
    }

    /// The shaders that the other run lacks, each with its index in [`Self::apps`]. They include
    /// those of pipelines that fail there.
    pub fn only_in(&self, side: WhichRun) -> impl Iterator<Item = (usize, &'a Shader)> {
        self.apps.iter().enumerate().flat_map(move |(index, app)| {
            let shaders = app.matches.unmatched[side].iter();
            shaders.map(move |&shader| (index, shader))
        })
    }

    /// `app/pipeline hash/stage`.
    pub fn key(&self, pair: &Pair) -> String {
        // A CSV does not keep the driver's order of repeated stages.
        match self.head.origin() {
            Origin::Csv => self.key_in(WhichRun::Base, pair.app(), pair.base),
            _ => self.key_in(WhichRun::Head, pair.app(), pair.head),
        }
    }

    /// The key of a shader of one run. `app` is an index into [`Self::apps`].
    pub fn key_in(&self, side: WhichRun, app: usize, shader: &Shader) -> String {
        let stage = self.run(side).numbered_stage(shader);
        format!("{}/{stage}", self.pipeline_key(app, shader.hash))
    }

    /// `app/pipeline hash`.
    pub fn pipeline_key(&self, app: usize, hash: Hash) -> String {
        // Only a stored name is borrowed. A run that has none spells out the hash.
        let name = match self.head.name_of(hash) {
            Cow::Borrowed(name) => Cow::Borrowed(name),
            Cow::Owned(_) => self.base.name_of(hash),
        };
        let printable = name.replace(char::is_control, "\u{fffd}");
        format!("{}/{printable}", self.apps[app].name)
    }

    /// A CSV does not say what it is of, so a run of programs on either side decides.
    pub fn input_kind(&self) -> InputKind {
        match self.base.input_kind() {
            InputKind::Pipelines => self.head.input_kind(),
            InputKind::Programs => InputKind::Programs,
        }
    }

    /// The pipelines that failed in either run, by app and pipeline hash.
    pub fn failures(&self) -> &[FailedPipeline<'a>] {
        &self.failures
    }
}
