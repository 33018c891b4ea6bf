//! Pipelines with the same shaders are compiled once where their other state leaves the code alone.

use crate::archive::Archive;
use crate::archive_format::vary_fixed_function;
use crate::support::{Row, Sandbox, link_intel_shim, mesa26, project, shared};

const TIME: &str = "PSO wall duration (ns)";

fn twins(count: u64, vary: impl Fn(&mut serde_json::Value, u64)) -> Sandbox {
    let mut archive = Archive::pack(&Sandbox::new(), &project("corpus/post/tone_map.frag"));
    archive.multiply(count, vary);
    Sandbox::with_archive("twins.foz", &archive)
}

/// How many pipelines were compiled. It checks that all have the results that `--repeat` gets afresh.
fn compiles(sandbox: &Sandbox, options: &str) -> usize {
    let run = format!("run twins.foz {options} --no-cache");
    sandbox
        .run(&format!("{run} --repeat 2 -o afresh.jsonl"))
        .exits(0);
    sandbox.run(&format!("{run} -o shared.jsonl")).exits(0);
    let results = |file: &str| sandbox.read(file).split_once('\n').unwrap().1.to_owned();
    assert_eq!(
        results("shared.jsonl"),
        results("afresh.jsonl"),
        "{options}"
    );
    sandbox.run(&format!("{run} -o shared.csv")).exits(0);
    let is_timed = |row: &&Row| row[TIME] != "0";
    let rows = sandbox.rows("shared.csv");
    let mut timed: Vec<_> = rows
        .iter()
        .filter(is_timed)
        .map(|row| &row["Pipeline hash"])
        .collect();
    timed.dedup();
    timed.len()
}

#[test]
fn few_twins_are_compiled_and_all_get_their_own_results() {
    link_intel_shim();
    let sandbox = twins(32, vary_fixed_function);
    assert!(compiles(&sandbox, "--gpu navi21 -j1") <= 4);
    for gpu in ["navi31", "a740", "ga102", "m1", "dg2"] {
        let count = compiles(&sandbox, &format!("{} --gpu {gpu} -j1", mesa26()));
        assert!(count <= 4, "{gpu}: {count}");
    }
}

#[test]
fn state_that_changes_code_is_never_shared() {
    let sandbox = twins(16, |info, number| {
        vary_fixed_function(info, number / 4);
        info["colorBlendState"]["attachments"][0]["colorWriteMask"] =
            [15, 1, 3, 0][number as usize % 4].into();
    });
    for jobs in 1..=2 {
        assert!(compiles(&sandbox, &format!("--gpu navi21 -j{jobs}")) >= 4);
    }
}

#[test]
fn what_the_driver_prints_is_counted_for_every_twin() {
    let sandbox = twins(8, vary_fixed_function);
    let count = "--env RADV_DEBUG=shaderstats --count-output 'tables=SHADER STATS'";
    assert_eq!(compiles(&sandbox, &format!("--gpu navi21 -j1 {count}")), 8);
}

/// `reference::samples_on_honeykrisp` shows that the rows are right all the same.
#[test]
fn honeykrisps_false_hit_is_reported() {
    let capture = shared("fossils/sascha-willems");
    Sandbox::new()
        .run(&format!(
            "run {capture} --only multisampling {} --gpu m1 -j1 -o run.csv",
            mesa26()
        ))
        .exits(0)
        .says("its pipeline cache gives multisampling/")
        .says("multisampleState.sampleShadingEnable");
}
