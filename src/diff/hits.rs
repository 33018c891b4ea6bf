//! The counters of `--count` and `--count-output`: where they hit, and what changed apart from them.
//!
//! Nothing says which shader a printed line is about. A run keeps a pipeline's lines with its last
//! shader, and they are only ever summed by pipeline.

use std::collections::{BTreeMap, HashSet};

use serde::Serialize;

use super::statistic::column_named;
use super::which_run::PerRun;
use super::{Change, Comparison, Filter, Pair, Statistic, Tally, Total, WhichRun};
use crate::model::listing::{Count, Counted};
use crate::model::{Amount, Column, Hash, Run, Shader};

#[derive(Serialize)]
pub struct Hits {
    /// The name of the count.
    pub name: String,
    /// Lines of code hit shaders, and lines of output hit pipelines.
    #[serde(skip)]
    pub of: Counted,
    /// The shaders or pipelines in which the pattern occurs, on either side.
    pub hit: usize,
    /// How many of those changed in none of the driver's own statistics.
    pub unchanged: usize,
}

impl Comparison<'_> {
    pub fn hits(&self) -> Vec<Hits> {
        let counts = counts_of(self.base, self.head);
        if counts.is_empty() {
            return Vec::new();
        }
        // A statistic or a stage that the filter leaves out still shows that something changed.
        let same_apps = Filter {
            apps: self.filter.apps.clone(),
            ..Filter::default()
        };
        let Ok(whole) = Comparison::new(self.base, self.head, &same_apps) else {
            return Vec::new();
        };
        let mut all = Vec::new();
        for count in counts {
            let mut hits = Hits {
                name: count.name,
                of: count.of,
                hit: 0,
                unchanged: 0,
            };
            match count.of {
                Counted::Code => whole.count_shaders(self.matched(), &mut hits),
                Counted::Output => whole.count_pipelines(&mut hits),
            }
            all.push(hits);
        }
        all
    }

    /// The sums as they would be if nothing were counted. If `--stats` names a counter, that still
    /// decides which shaders are affected.
    pub fn tally_without_counters(&self) -> Tally {
        let mut tally = self.tally().clone();
        if !self.filter.statistics.is_empty()
            || !self.statistics().iter().any(Statistic::is_counter)
        {
            return tally;
        }
        for pair in self
            .affected()
            .filter(|pair| !self.differs_for_driver(pair))
        {
            tally.affected -= 1;
            for (statistic, total) in self.statistics().iter().zip(&mut tally.totals) {
                if let Some(change) = statistic.change(pair) {
                    total.affected.before = total.affected.before - change.before;
                    total.affected.after = total.affected.after - change.after;
                }
            }
        }
        tally
    }

    /// Whether the shader differs in more than its counters.
    fn has_changed(&self, pair: &Pair) -> bool {
        let mut hashes = self.measures.code_hashes.iter();
        self.differs_for_driver(pair) || hashes.any(|hash| hash.differs_in(pair))
    }

    /// Whether the shader differs in one of the driver's own statistics.
    fn differs_for_driver(&self, pair: &Pair) -> bool {
        let mut statistics = self.measures.all();
        statistics.any(|statistic| !statistic.is_counter() && statistic.differs_in(pair))
    }

    fn count_shaders<'a>(&self, pairs: impl Iterator<Item = &'a Pair<'a>>, hits: &mut Hits) {
        let base_column = column_named(self.base, &hits.name);
        let head_column = column_named(self.head, &hits.name);
        for pair in pairs {
            if lines_in(base_column, pair.base) + lines_in(head_column, pair.head) > Amount::ZERO {
                hits.add(self.has_changed(pair));
            }
        }
    }

    fn count_pipelines(&self, hits: &mut Hits) {
        let mut changed: HashSet<(usize, Hash)> = HashSet::new();
        for pair in self.matched().filter(|pair| self.has_changed(pair)) {
            changed.insert((pair.app(), pair.head.hash));
        }
        for side in WhichRun::BOTH {
            changed.extend(self.only_in(side).map(|(app, shader)| (app, shader.hash)));
        }
        let runs = PerRun {
            base: self.base,
            head: self.head,
        };
        let columns = PerRun {
            base: column_named(self.base, &hits.name),
            head: column_named(self.head, &hits.name),
        };
        for (index, app) in self.apps().iter().enumerate() {
            let indices = PerRun {
                base: app.index_in(WhichRun::Base),
                head: app.index_in(WhichRun::Head),
            };
            for (hash, lines) in changes_by_pipeline(runs, columns, indices) {
                if lines.before + lines.after > Amount::ZERO {
                    hits.add(changed.contains(&(index, hash)));
                }
            }
        }
    }
}

impl Hits {
    fn add(&mut self, has_changed: bool) {
        self.hit += 1;
        if !has_changed {
            self.unchanged += 1;
        }
    }
}

/// The counts of both runs, each name once and the head's first.
fn counts_of(base: &Run, head: &Run) -> Vec<Count> {
    let mut counts = head.counts();
    for count in base.counts() {
        if !counts.iter().any(|known| known.name == count.name) {
            counts.push(count);
        }
    }
    counts
}

/// The indices of those of `statistics` that `--count-output` made.
pub(super) fn output_counters(statistics: &[Statistic], base: &Run, head: &Run) -> Vec<usize> {
    counts_of(base, head)
        .iter()
        .filter(|count| count.of == Counted::Output)
        .filter_map(|count| {
            statistics
                .iter()
                .position(|statistic| statistic.name == count.name)
        })
        .collect()
}

/// The sums of a counter of output over one app. `indices` are the app's in each run.
pub(super) fn total_by_pipeline(
    counter: &Statistic,
    runs: PerRun<&Run>,
    indices: PerRun<Option<usize>>,
) -> Total {
    let columns = PerRun {
        base: Some(counter.base),
        head: Some(counter.head),
    };
    let mut total = Total::default();
    for (_, change) in changes_by_pipeline(runs, columns, indices) {
        total.add_affected(counter, change);
    }
    total
}

/// The counted lines of each pipeline of one app that has shaders in both runs.
fn changes_by_pipeline(
    runs: PerRun<&Run>,
    columns: PerRun<Option<&Column>>,
    indices: PerRun<Option<usize>>,
) -> Vec<(Hash, Change)> {
    let (Some(in_base), Some(in_head)) = (indices.base, indices.head) else {
        return Vec::new();
    };
    let base = lines_by_pipeline(columns.base, runs.base.shaders_of(in_base));
    let head = lines_by_pipeline(columns.head, runs.head.shaders_of(in_head));
    let mut changes = Vec::new();
    for (hash, before) in base {
        if let Some(&after) = head.get(&hash) {
            changes.push((hash, Change { before, after }));
        }
    }
    changes
}

fn lines_by_pipeline(column: Option<&Column>, shaders: &[Shader]) -> BTreeMap<Hash, Amount> {
    let mut lines = BTreeMap::new();
    for shader in shaders {
        *lines.entry(shader.hash).or_default() += lines_in(column, shader);
    }
    lines
}

/// A run that lacks the counter has no lines.
fn lines_in(column: Option<&Column>, shader: &Shader) -> Amount {
    let lines = column.and_then(|column| column.amount(shader));
    lines.unwrap_or(Amount::ZERO)
}
