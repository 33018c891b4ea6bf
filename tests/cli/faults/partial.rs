//! A comparison that covers little, or nothing, does not pass for more.

use crate::support::{Sandbox, small_shader};

#[test]
fn only_finds_an_app_that_was_renamed_since_the_baseline() {
    let sandbox = Sandbox::new();
    sandbox.write("corpus/a/busy.comp", small_shader(1));
    sandbox.write("corpus/a/empty.comp", crate::support::EMPTY_SHADER);
    sandbox
        .run("baseline save main corpus --gpu navi21")
        .exits(0);
    sandbox.write("corpus/b/other.comp", small_shader(2));
    let line = "compare corpus --base main --gate --only a/busy";
    sandbox.run(line).exits(0).prints("1 of 2 pipelines judged");
    sandbox
        .run(&format!("{line} --head-env ACO_DEBUG=noopt"))
        .exits(1)
        .prints("Totals from 1 (100.00% of 1)")
        .omits("baseline update");
}

#[test]
fn a_run_in_which_nothing_compiles_leaves_the_old_file() {
    let sandbox = Sandbox::with_shaders(1);
    sandbox.run("run shaders --gpu navi21 -o a.jsonl").exits(0);
    let good = sandbox.read("a.jsonl");
    let [_, crashing] = sandbox.good_and_crashing_module();
    sandbox.write("bad/crash.spv", crashing);
    sandbox
        .run("run bad --gpu navi21 -o a.jsonl")
        .exits(2)
        .says("left a.jsonl as it was");
    assert_eq!(sandbox.read("a.jsonl"), good);
}

#[test]
fn a_sweep_says_when_its_sides_have_different_defines() {
    let sandbox = Sandbox::with_shaders(1);
    sandbox.write("shaders/s0.comp", small_shader(7).replace("7.5", "N"));
    sandbox.write(
        "shaderstat.toml",
        "[config.a]\ndefine = ['N=0']\n[config.b]\ndefine = ['N=8']",
    );
    let swept = sandbox.run("sweep shaders --gpu navi21 --base a --head b --try X=1");
    swept.exits(0).prints("compiles loose shaders with: -D N=8");
}

#[test]
fn a_report_keeps_the_gpu_of_its_runs_and_replaces_no_capture() {
    let sandbox = Sandbox::with_shaders(1);
    sandbox.run("run shaders --gpu navi21 -o a.jsonl").exits(0);
    sandbox.run("gate a.jsonl a.jsonl --gpu NAVI21").exits(0);
    sandbox
        .run("gate a.jsonl a.jsonl --gpu polaris10")
        .exits(2)
        .says("figures of navi21");
    sandbox
        .run("compare shaders --base a.jsonl --gpu navi10 --gate")
        .exits(1)
        .prints("the base is of navi21 and the head of navi10");
    for file in ["game.foz", "blur.spv"] {
        sandbox.write(file, "precious");
        sandbox
            .run(&format!("gate a.jsonl a.jsonl -o {file}"))
            .exits(2);
        assert_eq!(sandbox.read(file), "precious");
    }
}
