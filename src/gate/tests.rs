//! Properties of the gate over random runs.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::sample::select;

use super::{Check, Concession, Limit, Policy, Scope, parse_limit_option};
use crate::diff::{Comparison, Filter};
use crate::model::{
    App, Compiled, Executable, Failure, FailureKind, Hash, Marks, Outcome, PipelineId,
    PipelineKind, Provenance, ReportedStatistic, Run, RunBuilder, Value,
};
use crate::testing::seeded;

const COLUMNS: [&str; 4] = [
    "Instructions",
    "Code size",
    "Spilled VGPRs",
    "Subgroups per SIMD",
];

fn executable() -> impl Strategy<Value = Executable> {
    let names = select(&["vertex", "miss", "SIMD8 fragment", "SIMD16 fragment"][..]);
    let value = prop_oneof![0..3_u64, 0..1000_u64, any::<u64>()];
    (names, prop::array::uniform4(value)).prop_map(|(name, values)| Executable {
        name: name.to_owned(),
        subgroup_size: 64,
        line: String::new(),
        stage_feedback: 0,
        statistics: COLUMNS
            .iter()
            .zip(values)
            .map(|(&name, value)| ReportedStatistic {
                name: name.to_owned(),
                value: Value::Unsigned(value),
            })
            .collect(),
    })
}

fn compiled() -> impl Strategy<Value = Outcome> {
    prop::collection::vec(executable(), 1..4).prop_map(|executables| {
        Ok(Compiled {
            executables,
            ..Compiled::default()
        })
    })
}

/// Has at least one shader.
fn run() -> impl Strategy<Value = Run> {
    let kinds = [
        FailureKind::Crashed,
        FailureKind::Rejected,
        FailureKind::Unsupported,
    ];
    let failed = select(kinds.to_vec()).prop_map(|kind| Err(Failure::new(kind, "why")));
    let outcome = prop_oneof![3 => compiled(), 1 => failed];
    let pipelines = prop::collection::btree_map((0..2_usize, 1..5_u64), outcome, 0..8);
    (compiled(), pipelines).prop_map(|(first, others): (_, BTreeMap<_, _>)| {
        let apps = ["doom", "quake"].map(|name| App {
            path: name.to_owned(),
            database: name.to_owned(),
        });
        let mut builder = RunBuilder::new(apps.to_vec(), Provenance::default());
        for ((app, hash), outcome) in others.into_iter().chain([((0, 0), first)]) {
            let id = PipelineId {
                kind: PipelineKind::Graphics,
                hash: Hash(hash),
            };
            builder.add(app, id, &outcome, &Marks::default());
        }
        builder.finish()
    })
}

fn strictest(limit: &str) -> Policy {
    let mut policy = Policy::default();
    for scope in Scope::ALL {
        for column in COLUMNS {
            policy.set_limit(scope, column, limit.parse::<Limit>().unwrap());
        }
    }
    policy
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn a_run_passes_against_itself(run in run()) {
        let comparison = Comparison::new(&run, &run, &Filter::default()).unwrap();
        for policy in [Policy::default(), strictest("0"), strictest("0%")] {
            prop_assert_eq!(policy.judge(&comparison).unwrap().violations, []);
        }
    }

    #[test]
    fn the_concessions_let_every_gpu_pass(
        runs in prop::array::uniform4(run()),
        limit in select(&[Some("0"), Some("0%"), Some("50%"), None][..]),
    ) {
        let compare = |at: usize| Comparison::new(&runs[at], &runs[at + 1], &Filter::default());
        let comparisons = [compare(0).unwrap(), compare(2).unwrap()];
        let mut policy = limit.map(strictest).unwrap_or_default();
        policy.min_compiled = "100".parse().ok();
        for concession in policy.judge_all(&comparisons.each_ref()).unwrap().concessions {
            match concession {
                // As the user would type it.
                Concession::Budget(name, value) => policy.set_budget(&name, Limit::Units(value)).unwrap(),
                Concession::Raise(scope, name, limit) => {
                    let (name, limit) = parse_limit_option(&format!("{name}={limit}")).unwrap();
                    policy.set_limit(scope, &name, limit);
                }
                Concession::LowerMinCoverage(share) => policy.min_coverage = Some(share),
                Concession::LowerMinCompiled(share) => policy.min_compiled = share.to_string().parse().ok(),
                Concession::Allow(check) => policy.allow(Check::named(check.name()).unwrap()),
            }
        }
        for verdict in policy.judge_all(&comparisons.each_ref()).unwrap().verdicts {
            prop_assert_eq!(verdict.violations, []);
        }
    }
}
