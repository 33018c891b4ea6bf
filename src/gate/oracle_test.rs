//! The default gate against an oracle that shares none of its code. A random head is made worse in
//! every way that a run can record, and may pass only if the oracle finds nothing against it.

use std::collections::{BTreeMap, BTreeSet};

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::{Policy, Reason};
use crate::diff::{Comparison, Filter};
use crate::model::{
    App, Compiled, Executable, Failure, FailureKind, Hash, Marks, PipelineId, PipelineKind,
    Provenance, ReportedStatistic, Run, RunBuilder, Value,
};
use crate::testing::seeded;

const APPS: [&str; 2] = ["doom", "quake"];
const COLUMNS: [&str; 4] = [
    "Instructions",
    "Latency",
    "Subgroups per SIMD",
    "Spilled VGPRs",
];
const INSTRUCTIONS: usize = 0;
const LATENCY: usize = 1;
const WAVES: usize = 2;
const SPILLS: usize = 3;
const FAILURES: [FailureKind; 7] = [
    FailureKind::Crashed,
    FailureKind::TimedOut,
    FailureKind::OutOfMemory,
    FailureKind::Rejected,
    FailureKind::Unsupported,
    FailureKind::Damaged,
    FailureKind::NotTried,
];

#[derive(Clone, Debug)]
struct Shader {
    stage: &'static str,
    width: u32,
    /// In the order of [`COLUMNS`].
    figures: [Option<i64>; 4],
    is_unstable: bool,
}

#[derive(Clone, Debug)]
struct Pipeline {
    /// A pipeline has each stage once.
    outcome: Result<Vec<Shader>, FailureKind>,
    is_flaky: bool,
}

/// By app and hash.
type Pipelines = BTreeMap<(usize, u64), Pipeline>;

#[derive(Clone, Debug)]
enum Edit {
    /// Makes a figure worse by this much, or better.
    Figure(usize, i64),
    DropFigure(usize),
    Fail(FailureKind),
    Flake,
    Destabilise,
    /// Doubles the width, and adds to the spills.
    Widen(i64),
    RenameStage,
    AddStage,
    DropShader,
    DropPipeline,
    AddPipeline,
    Fix,
}

fn shader(stage: &'static str) -> impl Strategy<Value = Shader> {
    let spills = prop_oneof![4 => Just(0), 1 => 1..9_i64];
    let figures = (100..9000_i64, 100..9000_i64, 8..200_i64, spills);
    (figures, prop::bool::weighted(0.05)).prop_map(move |(figures, is_unstable)| Shader {
        stage,
        width: 8,
        figures: <[i64; 4]>::from(figures).map(Some),
        is_unstable,
    })
}

fn base() -> impl Strategy<Value = Pipelines> {
    let outcome = prop_oneof![
        4 => shader("compute").prop_map(|shader| Ok(vec![shader])),
        4 => (shader("vertex"), shader("fragment")).prop_map(|(vs, fs)| Ok(vec![vs, fs])),
        1 => select(&FAILURES[..]).prop_map(Err),
    ];
    let pipeline = (outcome, prop::bool::weighted(0.1));
    let pipeline = pipeline.prop_map(|(outcome, is_flaky)| Pipeline { outcome, is_flaky });
    btree_map((0..APPS.len(), 0..8_u64), pipeline, 5..12)
}

fn edit() -> impl Strategy<Value = Edit> {
    let amount = prop_oneof![-3..4_i64, -60..60_i64, -3000..3000_i64];
    prop_oneof![
        8 => (0..COLUMNS.len(), amount).prop_map(|(column, by)| Edit::Figure(column, by)),
        1 => (0..COLUMNS.len()).prop_map(Edit::DropFigure),
        2 => select(&FAILURES[..]).prop_map(Edit::Fail),
        4 => Just(Edit::Flake),
        2 => (0..2_i64).prop_map(Edit::Widen),
        6 => select(vec![
            Edit::Destabilise,
            Edit::RenameStage,
            Edit::AddStage,
            Edit::DropShader,
            Edit::DropPipeline,
            Edit::AddPipeline,
            Edit::Fix,
        ]),
    ]
}

fn apply(edit: &Edit, which: Index, head: &mut Pipelines) {
    let keys: Vec<_> = head.keys().copied().collect();
    let key = *which.get(&keys);
    let small = Shader {
        stage: "geometry",
        width: 8,
        figures: [Some(30), Some(30), Some(9), Some(0)],
        is_unstable: false,
    };
    let mut pipeline = head.remove(&key).unwrap();
    match (edit, &mut pipeline.outcome) {
        (Edit::DropPipeline, _) => return,
        (Edit::AddPipeline, _) => drop(head.insert((key.0, key.1 + 100), pipeline.clone())),
        (Edit::Fail(kind), outcome) => *outcome = Err(*kind),
        (Edit::Fix, outcome @ Err(_)) => *outcome = Ok(vec![small]),
        (Edit::Flake, _) => pipeline.is_flaky = true,
        (_, Ok(shaders)) if !shaders.is_empty() => edit_shaders(edit, shaders, small),
        _ => {}
    }
    head.insert(key, pipeline);
}

fn edit_shaders(edit: &Edit, shaders: &mut Vec<Shader>, small: Shader) {
    let has_stage = |stage| shaders.iter().any(|shader| shader.stage == stage);
    let has_geometry = has_stage("geometry");
    let has_mesh = has_stage("mesh");
    let last = shaders.last_mut().unwrap();
    match *edit {
        Edit::Figure(column, by) => {
            let by = if column == WAVES { -by } else { by };
            last.figures[column] = last.figures[column].map(|old| (old + by).max(0));
        }
        Edit::DropFigure(column) => last.figures[column] = None,
        Edit::Destabilise => last.is_unstable = true,
        Edit::Widen(spills) => {
            last.width *= 2;
            last.figures[SPILLS] = last.figures[SPILLS].map(|old| old + spills);
        }
        Edit::RenameStage if !has_mesh => last.stage = "mesh",
        Edit::AddStage if !has_geometry => shaders.push(small),
        Edit::DropShader => drop(shaders.pop()),
        _ => {}
    }
}

fn run_of(pipelines: &Pipelines) -> Run {
    let apps = APPS.map(|name| App {
        path: name.to_owned(),
        database: name.to_owned(),
    });
    let mut builder = RunBuilder::new(apps.to_vec(), Provenance::default());
    for (&(app, hash), pipeline) in pipelines {
        let id = PipelineId {
            kind: PipelineKind::Graphics,
            hash: Hash(hash),
        };
        let shaders = pipeline.outcome.as_deref().unwrap_or_default();
        let unstable = (0..shaders.len()).filter(|&index| shaders[index].is_unstable);
        let marks = Marks {
            flaky: pipeline.is_flaky,
            unstable: unstable.collect(),
        };
        let outcome = match pipeline.outcome {
            Ok(_) => Ok(Compiled {
                executables: shaders.iter().map(executable).collect(),
                ..Compiled::default()
            }),
            Err(kind) => Err(Failure::new(kind, "why")),
        };
        builder.add(app, id, &outcome, &marks);
    }
    builder.finish()
}

fn executable(shader: &Shader) -> Executable {
    let figures = COLUMNS.iter().zip(shader.figures);
    let statistics = figures.filter_map(|(&name, figure)| {
        Some(ReportedStatistic {
            name: name.to_owned(),
            value: Value::Signed(figure?),
        })
    });
    Executable {
        name: format!("SIMD{} {}", shader.width, shader.stage),
        subgroup_size: shader.width,
        stage_feedback: 0,
        statistics: statistics.collect(),
        line: String::new(),
    }
}

/// One statistic's sum over some shaders.
#[derive(Clone, Copy, Default)]
struct Sum {
    base: i64,
    worse_by: i64,
}

#[derive(Default)]
struct Oracle {
    /// What the head did, other than to figures, that must fail the gate.
    faults: Vec<&'static str>,
    /// The hashes of the pipelines that crashed in the head alone.
    crashes: BTreeSet<u64>,
    /// By app and column.
    sums: [[Sum; 4]; 2],
    /// The pipelines that both sides compile, and that are steady in the base.
    judged: usize,
}

fn is_crash(outcome: &Result<Vec<Shader>, FailureKind>) -> bool {
    matches!(outcome, Err(kind) if FAILURES[..4].contains(kind))
}

impl Oracle {
    fn new(base: &Pipelines, head: &Pipelines) -> Self {
        let mut oracle = Self::default();
        for (key, new) in head {
            let old = base.get(key);
            let crashed_before = old.is_some_and(|old| is_crash(&old.outcome));
            let flaked_before = old.is_some_and(|old| old.is_flaky && old.outcome.is_ok());
            if is_crash(&new.outcome) && !crashed_before {
                oracle.faults.push("a new crash");
            }
            if new.outcome.is_ok() && new.is_flaky && !crashed_before && !flaked_before {
                oracle.crashes.insert(key.1);
            }
        }
        for (key, old) in base {
            let new = head.get(key).map(|new| &new.outcome);
            match (&old.outcome, new) {
                (Ok(old), Some(Ok(new))) => oracle.compare(key.0, old, new),
                (Ok(_), _) => oracle.faults.push("a pipeline no longer compiles"),
                (Err(_), _) => {}
            }
        }
        oracle
    }

    fn compare(&mut self, app: usize, old: &[Shader], new: &[Shader]) {
        let find = |shaders: &[Shader], stage| {
            shaders.iter().find(|shader| shader.stage == stage).cloned()
        };
        self.judged += usize::from(old.iter().all(|shader| !shader.is_unstable));
        if old.iter().any(|shader| find(new, shader.stage).is_none()) {
            self.faults.push("a stage is gone");
        }
        for after in new {
            let before = find(old, after.stage);
            if let Some(before) = before.as_ref().filter(|before| before.is_unstable) {
                // Reports keep an unstable shader in their totals while it is the same on both sides.
                let mut both = before.figures.iter().zip(after.figures);
                let is_same = both.all(|(old, new)| new.is_none() || *old == new);
                if is_same && before.width == after.width {
                    self.add(app, Some(before), after);
                }
            } else if after.is_unstable {
                self.faults.push("a shader has become unstable");
            } else {
                if before.is_some() && after.figures.contains(&None) {
                    self.faults.push("a figure is gone");
                }
                self.add(app, before.as_ref(), after);
            }
        }
    }

    fn add(&mut self, app: usize, before: Option<&Shader>, after: &Shader) {
        for (column, sum) in self.sums[app].iter_mut().enumerate() {
            let Some(new) = after.figures[column] else {
                continue;
            };
            let old = before.and_then(|before| before.figures[column]);
            sum.base += old.unwrap_or(0);
            sum.worse_by += match (column, old) {
                (WAVES, Some(old)) => old - new,
                (WAVES, None) => 0,
                (_, old) => new - old.unwrap_or(0),
            };
        }
    }

    fn objections(mut self) -> Vec<&'static str> {
        if self.crashes.len() > 1 {
            self.faults.push("several crashes that do not recur");
        }
        let [doom, quake] = self.sums;
        for (column, thousandths) in [(INSTRUCTIONS, 1), (LATENCY, 5), (WAVES, 5), (SPILLS, 0)] {
            let apps = [doom[column], quake[column]];
            let base: i64 = apps.iter().map(|sum| sum.base).sum();
            let worse_by: i64 = apps.iter().map(|sum| sum.worse_by).sum();
            if worse_by * 1000 > base * thousandths {
                self.faults.push("a total is over its limit");
            }
            let has_collapsed = |sum: &Sum| match column {
                SPILLS => sum.base == 0 && sum.worse_by > 0,
                _ => sum.worse_by * 10 > sum.base,
            };
            if apps.iter().any(has_collapsed) {
                self.faults.push("an app is over its limit");
            }
        }
        self.faults
    }
}

/// Every shader's key, by app, hash, stage and width.
fn shader_keys(pipelines: &Pipelines) -> BTreeSet<((usize, u64), &str, u32)> {
    let mut keys = BTreeSet::new();
    for (&key, pipeline) in pipelines {
        for shader in pipeline.outcome.iter().flatten() {
            keys.insert((key, shader.stage, shader.width));
        }
    }
    keys
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn the_default_gate_passes_just_what_the_oracle_does(
        base in base(),
        edits in vec((edit(), any::<Index>()), 0..4),
    ) {
        let mut head = base.clone();
        for (edit, which) in &edits {
            apply(edit, *which, &mut head);
        }
        let oracle = Oracle::new(&base, &head);
        let judged = oracle.judged;
        prop_assume!(judged > 0);
        let objections = oracle.objections();

        let base_run = run_of(&base);
        let head_run = run_of(&head);
        let comparison = Comparison::new(&base_run, &head_run, &Filter::default()).unwrap();
        let verdict = Policy::default().judge(&comparison).unwrap();
        prop_assert_eq!(verdict.passed(), objections.is_empty(), "{:?} {:?}", objections, verdict);

        let account = &verdict.account;
        let pipelines: BTreeSet<_> = base.keys().chain(head.keys()).collect();
        let shaders = shader_keys(&base).union(&shader_keys(&head)).count();
        for (counts, expected) in [(account.pipelines, pipelines.len()), (account.shaders, shaders)] {
            prop_assert_eq!(counts.total, expected);
            prop_assert_eq!(counts.judged + counts.not_judged, expected);
        }
        let reasons = || account.reasons.iter();
        let unjudged_pipelines: usize = reasons().map(|unjudged| unjudged.pipelines).sum();
        let unjudged_shaders: usize = reasons().map(|unjudged| unjudged.shaders).sum();
        prop_assert_eq!(unjudged_pipelines, account.pipelines.not_judged);
        prop_assert_eq!(unjudged_shaders, account.shaders.not_judged);

        if verdict.passed() {
            // The base alone decides what is judged, so the head cannot have hidden anything.
            prop_assert!(account.pipelines.judged >= judged);
            let blames_base = |reason| matches!(
                reason,
                Reason::New
                    | Reason::NewAndUnsupported
                    | Reason::NotTriedInBase
                    | Reason::Unsupported
                    | Reason::FailsInBase
                    | Reason::Fixed
                    | Reason::UnstableInBase
            );
            prop_assert!(reasons().all(|unjudged| blames_base(unjudged.reason)));
        }
    }
}
