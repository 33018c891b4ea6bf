//! Pairs the shaders of one app across two runs.

use std::collections::{BTreeMap, VecDeque};
use std::iter::zip;

use super::WhichRun;
use super::statistic::{Measures, Statistic};
use super::which_run::PerRun;
use crate::model::catalogue::Role;
use crate::model::{Amount, Hash, Origin, Run, Shader};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum PairStatus {
    Unchanged,
    Affected,
    /// Nothing differs but our own hash of its code.
    CodeOnly,
    /// The shader differs between the runs, but it also differs between identical compiles.
    Noise,
}

/// A shader that both runs have.
#[derive(Clone, Copy, Debug)]
pub struct Pair<'a> {
    pub base: &'a Shader,
    pub head: &'a Shader,
    app: u32,
    pub(super) status: PairStatus,
}

impl Pair<'_> {
    /// An index into [`Comparison::apps`](super::Comparison::apps).
    pub fn app(&self) -> usize {
        self.app as usize
    }

    pub(super) fn is_affected(&self) -> bool {
        self.status == PairStatus::Affected
    }

    pub(super) fn has_changed(&self) -> bool {
        matches!(self.status, PairStatus::Affected | PairStatus::CodeOnly)
    }

    pub(super) fn is_noise(&self) -> bool {
        self.status == PairStatus::Noise
    }
}

/// An app's shaders, each list sorted by pipeline hash and stage.
#[derive(Debug)]
pub(super) struct Matches<'a> {
    pub pairs: Vec<Pair<'a>>,
    pub unmatched: PerRun<Vec<&'a Shader>>,
}

impl<'a> Matches<'a> {
    /// Pairs the shaders in order. What is left of the longer list is unmatched.
    fn add(&mut self, app: u32, base: &[&'a Shader], head: &[&'a Shader]) {
        for (&base, &head) in zip(base, head) {
            self.pairs.push(Pair {
                base,
                head,
                app,
                status: PairStatus::Unchanged,
            });
        }
        let paired = base.len().min(head.len());
        self.unmatched.base.extend(&base[paired..]);
        self.unmatched.head.extend(&head[paired..]);
    }
}

pub(super) struct Matcher<'a, 'b> {
    pub base: &'a Run,
    pub head: &'a Run,
    pub measures: &'b Measures<'a>,
    pub include_unstable: bool,
}

impl<'a> Matcher<'a, '_> {
    /// Both lists must be sorted by pipeline hash.
    pub fn match_app(
        &self,
        app: usize,
        mut base: Vec<&'a Shader>,
        mut head: Vec<&'a Shader>,
    ) -> Matches<'a> {
        sort_stages(self.base, &mut base);
        sort_stages(self.head, &mut head);
        let mut matches = Matches {
            pairs: Vec::with_capacity(base.len().min(head.len())),
            unmatched: PerRun::default(),
        };
        let mut base = Unvisited {
            run: self.base,
            shaders: &base,
        };
        let mut head = Unvisited {
            run: self.head,
            shaders: &head,
        };
        loop {
            let stage = match (base.next_stage(), head.next_stage()) {
                (Some(in_base), Some(in_head)) => in_base.min(in_head),
                (Some(stage), None) | (None, Some(stage)) => stage,
                (None, None) => break,
            };
            self.match_stage(app as u32, base.take(stage), head.take(stage), &mut matches);
        }
        self.classify(&mut matches.pairs);
        matches
    }

    /// Pairs the shaders that one pipeline has of one stage.
    fn match_stage(
        &self,
        app: u32,
        base: &[&'a Shader],
        head: &[&'a Shader],
        matches: &mut Matches<'a>,
    ) {
        let is_repeated = base.len() > 1 || head.len() > 1;
        if is_repeated && (self.base.origin() == Origin::Csv || self.head.origin() == Origin::Csv) {
            let ordered = self.order_by_likeness(PerRun { base, head });
            matches.add(app, &ordered.base, &ordered.head);
        } else {
            matches.add(app, base, head);
        }
    }

    /// A CSV's rows may have been sorted, so their order cannot say which repeat of a stage is
    /// which. Lines up those that are equal, and then the others from the smallest up.
    fn order_by_likeness(&self, stage: PerRun<&[&'a Shader]>) -> PerRun<Vec<&'a Shader>> {
        let mut statistics: Vec<&Statistic> = self.measures.all().collect();
        statistics.sort_by_key(|statistic| statistic.role != Role::Instructions);
        let mut by_values: BTreeMap<Vec<Option<Amount>>, PerRun<VecDeque<&Shader>>> =
            BTreeMap::new();
        for side in WhichRun::BOTH {
            for &shader in stage[side] {
                let values = statistics
                    .iter()
                    .map(|statistic| statistic.column_in(side).amount(shader))
                    .collect();
                by_values.entry(values).or_default()[side].push_back(shader);
            }
        }
        let mut ordered: PerRun<Vec<&Shader>> = PerRun::default();
        for alike in by_values.values_mut() {
            let equal = alike.base.len().min(alike.head.len());
            ordered.base.extend(alike.base.drain(..equal));
            ordered.head.extend(alike.head.drain(..equal));
        }
        for left_over in by_values.into_values() {
            ordered.base.extend(left_over.base);
            ordered.head.extend(left_over.head);
        }
        ordered
    }

    /// Sets each pair's status. It goes a column at a time, which keeps what it reads in the
    /// processor's cache.
    fn classify(&self, pairs: &mut [Pair]) {
        for hash in &self.measures.code_hashes {
            self.mark(pairs, hash, PairStatus::CodeOnly);
        }
        for statistic in self.measures.all() {
            self.mark(pairs, statistic, PairStatus::Affected);
        }
    }

    /// Gives `status` to the pairs that differ in `statistic` other than by chance.
    fn mark(&self, pairs: &mut [Pair], statistic: &Statistic, status: PairStatus) {
        for pair in pairs.iter_mut().filter(|pair| statistic.differs_in(pair)) {
            let is_unstable = pair.base.unstable || pair.head.unstable;
            pair.status = if is_unstable && !self.include_unstable {
                PairStatus::Noise
            } else {
                status
            };
        }
    }
}

/// Puts the shaders of each pipeline in the order of their stages.
fn sort_stages(run: &Run, shaders: &mut [&Shader]) {
    for pipeline in shaders.chunk_by_mut(|one, next| one.hash == next.hash) {
        pipeline.sort_by_key(|shader| run.stage_order(shader));
    }
}

/// One stage of one pipeline. Both runs' shaders are walked in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct PipelineStage<'a> {
    pipeline: Hash,
    stage: (usize, &'a str),
}

/// The shaders of one run that the walk has not reached yet.
struct Unvisited<'a, 'list> {
    run: &'a Run,
    shaders: &'list [&'a Shader],
}

impl<'a, 'list> Unvisited<'a, 'list> {
    fn stage_of(&self, shader: &Shader) -> PipelineStage<'a> {
        PipelineStage {
            pipeline: shader.hash,
            stage: self.run.stage_order(shader),
        }
    }

    fn next_stage(&self) -> Option<PipelineStage<'a>> {
        Some(self.stage_of(self.shaders.first()?))
    }

    /// Removes the leading shaders that are of `stage`, and returns them.
    fn take(&mut self, stage: PipelineStage<'a>) -> &'list [&'a Shader] {
        let count = self
            .shaders
            .iter()
            .take_while(|shader| self.stage_of(shader) == stage)
            .count();
        let (taken, rest) = self.shaders.split_at(count);
        self.shaders = rest;
        taken
    }
}
