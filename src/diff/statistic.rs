//! The statistics that two runs share, and the change in one of them.

use anyhow::{Result, bail, ensure};
use serde::Serialize;

use super::{Comparison, Pair, WhichRun};
use crate::model::catalogue::{self, Description, Glossary, KnownDriver, Role, SUBGROUP_SIZE};
use crate::model::{Amount, CodeHash, Column, Run};

/// A value or a sum on both sides.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Change {
    pub before: Amount,
    pub after: Amount,
}

impl Change {
    pub fn delta(self) -> Amount {
        self.after - self.before
    }

    pub fn differs(self) -> bool {
        self.before != self.after
    }

    /// Positive for growth. From zero it is infinite, and to zero it is 100 in size.
    pub fn percent(self) -> f64 {
        if !self.differs() {
            return 0.0;
        }
        // In this order of operations, the last digit rounds as in report-fossil.py.
        let before = self.before.to_f64();
        (self.after.to_f64() / before - 1.0) * 100.0 * before.signum()
    }
}

impl std::ops::AddAssign for Change {
    fn add_assign(&mut self, other: Self) {
        self.before += other.before;
        self.after += other.after;
    }
}

/// A statistic that both runs have.
#[derive(Clone, Copy, Debug)]
pub struct Statistic<'a> {
    /// The name that reports print.
    pub name: &'a str,
    /// The name that the base's column has on its own, which differs if the driver has renamed it.
    base_name: &'a str,
    pub role: Role,
    pub more_is_better: bool,
    pub base: &'a Column,
    pub head: &'a Column,
}

impl<'a> Statistic<'a> {
    /// Returns `None` if either side lacks the value.
    #[inline(always)]
    pub fn change(&self, pair: &Pair) -> Option<Change> {
        Some(Change {
            before: self.base.amount(pair.base)?,
            after: self.head.amount(pair.head)?,
        })
    }

    #[inline(always)]
    pub(super) fn differs_in(&self, pair: &Pair) -> bool {
        self.change(pair).is_some_and(Change::differs)
    }

    pub(super) fn column_in(&self, side: WhichRun) -> &Column {
        match side {
            WhichRun::Base => self.base,
            WhichRun::Head => self.head,
        }
    }

    /// Whether `--count` or `--count-output` made it, so that no change in it helps or hurts.
    pub fn is_counter(&self) -> bool {
        self.role == Role::Counter
    }

    /// How much worse `change` makes it: negative where it helps. A limit on a counter takes its
    /// growth for the worse.
    pub fn worsening(&self, change: Change) -> Amount {
        if self.more_is_better {
            -change.delta()
        } else {
            change.delta()
        }
    }

    pub fn is_helped_by(&self, change: Change) -> bool {
        self.worsening(change) < Amount::ZERO
    }

    /// Whether `name`, in any letter case, is its short name or either driver's.
    pub fn is_named(&self, name: &str) -> bool {
        let describe = |column: &'a Column, name| Description {
            column: column.name(),
            name,
            role: self.role,
            more_is_better: self.more_is_better,
        };
        describe(self.base, self.base_name).is_named(name)
            || describe(self.head, self.name).is_named(name)
    }
}

impl<'a> Comparison<'a> {
    /// The quantities that the other run lacks, each with the column of `side` on both its sides.
    pub fn one_sided_statistics(&self, side: WhichRun) -> Vec<Statistic<'a>> {
        let run = self.run(side);
        let shared = shared_statistics(self.base, self.head);
        let mut own = shared_statistics(run, run);
        own.retain(|statistic| {
            let is_same = |both: &Statistic| std::ptr::eq(both.column_in(side), statistic.head);
            statistic.role != Role::Fingerprint && !shared.iter().any(is_same)
        });
        own
    }

    /// Every quantity of the head, whether or not the base has it.
    pub fn statistics_of_head(&self) -> Vec<Statistic<'a>> {
        [
            self.statistics().to_vec(),
            self.one_sided_statistics(WhichRun::Head),
        ]
        .concat()
    }

    /// The affected shaders whose `statistic` changed, each with its change.
    pub fn changes_in(&self, statistic: &Statistic) -> impl Iterator<Item = (&Pair<'a>, Change)> {
        self.affected()
            .filter_map(|pair| Some((pair, statistic.change(pair)?)))
            .filter(|(_, change)| change.differs())
    }
}

/// What is compared of each shader.
pub(super) struct Measures<'a> {
    /// The statistics that have sums, in print order.
    pub quantities: Vec<Statistic<'a>>,
    /// The driver's hash of the code, and its like.
    pub fingerprints: Vec<Statistic<'a>>,
    /// Our own hashes. They make no shader affected, so that the totals stay those of the peers.
    pub code_hashes: Vec<Statistic<'a>>,
}

impl<'a> Measures<'a> {
    /// If there are `names`, takes only those statistics, in that order.
    pub fn new(base: &'a Run, head: &'a Run, names: &[String]) -> Result<Self> {
        let shared = shared_statistics(base, head);
        ensure!(
            !shared.is_empty() || base.shader_count() == 0 || head.shader_count() == 0,
            "the runs have no statistic in common; compare two runs of one vendor's driver"
        );
        let (fingerprints, quantities): (Vec<_>, Vec<_>) = shared
            .into_iter()
            .partition(|statistic| statistic.role == Role::Fingerprint);
        if names.is_empty() {
            let (code_hashes, fingerprints) = fingerprints
                .into_iter()
                .partition(|statistic| CodeHash::is_column(statistic.name));
            return Ok(Self {
                quantities,
                fingerprints,
                code_hashes,
            });
        }
        let mut chosen: Vec<Statistic> = Vec::new();
        for name in names {
            check_name(name, [base, head])?;
            if chosen.iter().any(|earlier| earlier.is_named(name)) {
                continue;
            }
            if let Some(&statistic) = quantities.iter().find(|quantity| quantity.is_named(name)) {
                chosen.push(statistic);
            }
        }
        Ok(Self {
            quantities: chosen,
            fingerprints: Vec::new(),
            code_hashes: Vec::new(),
        })
    }

    /// What makes a shader affected.
    pub fn all(&self) -> impl Iterator<Item = &Statistic<'a>> {
        self.quantities.iter().chain(&self.fingerprints)
    }
}

/// Fails unless `name` is a quantity of some known driver or of one of `runs`.
pub fn check_name(name: &str, runs: [&Run; 2]) -> Result<()> {
    let mut present = Vec::new();
    for run in runs {
        let glossary = Glossary::of_run(run);
        for column in compared_columns(run) {
            present.push(glossary.describe(column.name()));
        }
    }
    present.retain(Description::is_quantity);
    if present.iter().any(|statistic| statistic.is_named(name))
        || catalogue::named(name).any(|known| known.is_quantity())
    {
        return Ok(());
    }
    let mut names = Vec::new();
    for statistic in present {
        if !names.contains(&statistic.name) {
            names.push(statistic.name);
        }
    }
    bail!("unknown statistic {name:?}; there are {}", names.join(", "))
}

/// The statistics whose change makes a shader affected.
pub fn compared_columns(run: &Run) -> Vec<&Column> {
    let mut columns = paired_columns(run);
    columns.retain(|column| !CodeHash::is_column(column.name()));
    columns
}

/// Those, and our own hashes of the code.
fn paired_columns(run: &Run) -> Vec<&Column> {
    // Only ANV chooses a subgroup size for each shader as it compiles.
    let has_widths = run.driver() == Some(KnownDriver::Anv);
    let mut columns = run.columns();
    columns.retain(|column| {
        catalogue::is_compared(column.name()) && (has_widths || column.name() != SUBGROUP_SIZE)
    });
    columns
}

pub(super) fn column_named<'a>(run: &'a Run, name: &str) -> Option<&'a Column> {
    run.columns()
        .into_iter()
        .find(|column| column.name() == name)
}

/// Pairs the runs' columns, in the head's print order.
fn shared_statistics<'a>(base: &'a Run, head: &'a Run) -> Vec<Statistic<'a>> {
    let mut unpaired: Vec<(String, &Column)> = paired_columns(base)
        .into_iter()
        .map(|column| (catalogue::identity(column.name()), column))
        .collect();
    let base_glossary = Glossary::of_run(base);
    let head_glossary = Glossary::of_run(head);
    let mut shared = Vec::new();
    for head_column in paired_columns(head) {
        let identity = catalogue::identity(head_column.name());
        let Some(index) = unpaired.iter().position(|(other, _)| *other == identity) else {
            continue;
        };
        let (_, base_column) = unpaired.remove(index);
        let in_base = base_glossary.describe(base_column.name());
        let mut description = head_glossary.describe(head_column.name());
        // A CSV does not say which of its columns are counters, but the other run may.
        if in_base.role == Role::Counter {
            description = in_base;
        }
        shared.push(Statistic {
            name: description.name,
            base_name: in_base.name,
            role: description.role,
            more_is_better: description.more_is_better,
            base: base_column,
            head: head_column,
        });
    }
    shared
}

/// The short names of the quantities that `run` has and `other` lacks.
pub(super) fn lacking_in<'a>(run: &'a Run, other: &'a Run) -> Vec<&'a str> {
    let shared = shared_statistics(other, run);
    let glossary = Glossary::of_run(run);
    compared_columns(run)
        .into_iter()
        .filter(|&column| !shared.iter().any(|both| std::ptr::eq(both.head, column)))
        .map(|column| glossary.describe(column.name()))
        .filter(Description::is_quantity)
        .map(|description| description.name)
        .collect()
}
