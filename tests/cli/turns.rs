//! `--again` and `--only-from`.

use std::fs::File;

use crate::support::{Sandbox, finish};

const COMPARE: &str = "compare shaders --gpu navi21";

/// Only `s0` and `s1` have something to optimise.
fn with_two_of_three_affected() -> Sandbox {
    let sandbox = Sandbox::with_shaders(2);
    sandbox.write("shaders/empty.comp", crate::support::EMPTY_SHADER);
    sandbox
}

#[test]
fn a_turn_takes_what_was_affected_and_tells_what_moved_since_the_last() {
    let sandbox = with_two_of_three_affected();
    let run = |rest: &str| sandbox.run(&format!("{COMPARE} {rest}"));
    run("--again affected")
        .exits(2)
        .says("needs a whole comparison");
    run("--head-env ACO_DEBUG=noopt --stats LDS").exits(0);
    let turn = run("--again affected --head-env ACO_DEBUG=nosched")
        .exits(0)
        .says("2 pipelines a side: 2 compiled, 2 reused");
    turn.prints("This report is partial")
        .prints("Since the turn before, 2 of 2 shaders changed:\n");
    let turn = run("--again affected --head-env ACO_DEBUG=nosched --format commit");
    turn.prints("(navi21, partial: only the 2 pipelines affected before):")
        .prints("0 of 2 shaders changed.");
    run("--again hurt:instrs --format json")
        .prints(r#""since_last_turn""#)
        .says("2 pipelines a side");
    run("--again affected --only s1").says("1 pipeline a side");
    run("--again hurt:LDS")
        .exits(2)
        .says("no pipeline was hurt in LDS");
    run("--again hurt:Instrz")
        .exits(2)
        .says("unknown statistic");
    run("--again failed")
        .exits(2)
        .says("no pipeline was failing");
    sandbox
        .run("compare shaders --gpu vega10 --again affected")
        .exits(2)
        .says("on vega10");
    sandbox
        .run("run ./shaders/ --gpu navi21 --again affected -o a.jsonl")
        .says("wrote 2 shaders");
    run("--head-env ACO_DEBUG=nosched")
        .exits(0)
        .says("1 compiled, 5 reused");
    sandbox.run("cache clear").exits(0);
    run("--again affected")
        .exits(2)
        .says("needs a whole comparison");
}

#[test]
fn a_turn_takes_what_failed() {
    let sandbox = Sandbox::with_shaders(1);
    sandbox.write("shaders/bad.spv", &sandbox.good_and_crashing_module()[1]);
    sandbox.run(COMPARE).exits(0);
    sandbox
        .run(&format!("{COMPARE} --again failed"))
        .says("1 pipeline a side")
        .prints("Failing on both sides: 1");
}

#[test]
fn keys_come_from_a_file_or_from_stdin() {
    let sandbox = with_two_of_three_affected();
    let listed = sandbox
        .run(&format!(
            "{COMPARE} --head-env ACO_DEBUG=noopt --abs-changes Instrs"
        ))
        .stdout;
    let lines: Vec<_> = listed.lines().filter(|line| line.contains("/cs")).collect();
    sandbox.write("keys", lines.join("\r\n"));
    sandbox
        .run(&format!("{COMPARE} --only-from keys"))
        .exits(0)
        .prints("of 2) affected")
        .prints("partial");
    sandbox.write("keys", "empty and some words\n");
    let mut command = sandbox.command(&format!("{COMPARE} --only-from -"));
    finish(command.stdin(File::open(sandbox.path("keys")).unwrap())).prints("of 1) affected");
    sandbox
        .run(&format!("{COMPARE} --only-from -"))
        .exits(2)
        .says("holds no keys");
    sandbox
        .run(&format!("{COMPARE} --only-from keys -o keys"))
        .exits(2)
        .says("would replace");
}

#[test]
fn a_whole_comparison_starts_with_what_was_affected() {
    let sandbox = Sandbox::with_shaders(1);
    // This shader is the larger one, so by default it would be compiled first.
    let unused = "float unused(float x) { return sin(x) * cos(x) + x; }";
    sandbox.write(
        "shaders/large.vert",
        format!(
            "#version 450\n{unused} void main() {{ {} }}",
            "unused(1.0);".repeat(200)
        ),
    );
    let order = |rest: &str| {
        let run = sandbox
            .run(&format!(
                "{COMPARE} -j1 --no-cache --verbose --env RADV_DEBUG=shaders {rest}"
            ))
            .exits(0);
        run.stderr.find("MESA_SHADER_VERTEX").unwrap()
            < run.stderr.find("MESA_SHADER_COMPUTE").unwrap()
    };
    assert!(order("--head-env RADV_PERFTEST=cswave32"));
    assert!(!order(""));
}
