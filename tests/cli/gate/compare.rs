//! `compare --gate` on the real driver.

use std::fs;

use super::junit::cases;
use super::{accepting, broken_rules, paste};
use crate::archive::Archive;
use crate::support::{Sandbox, project};

const SHADER: &str = "#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { float values[]; };
void main() {
    float value = values[gl_GlobalInvocationID.x];
    values[gl_GlobalInvocationID.x] = abs(value) * -value + 0.5;
}
";

fn with_shader() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("shaders/square.comp", SHADER);
    sandbox
}

/// Asserts that `line` fails the gate until the command that it names is run, and returns that
/// command's arguments.
#[track_caller]
fn accept_baseline(sandbox: &Sandbox, line: &str) -> String {
    let failed = sandbox.run(line).exits(1);
    let command = accepting(&failed);
    paste(sandbox, command).exits(0);
    sandbox.run(line).exits(0).prints("Gate passed");
    command.rsplit_once("shaderstat ").unwrap().1.to_owned()
}

#[test]
fn a_regression_fails_only_with_the_gate_which_its_options_imply() {
    let sandbox = with_shader();
    let line = "compare shaders --gpu navi21 --head-env ACO_DEBUG=noopt";
    assert!(!sandbox.run(line).exits(0).stdout.contains("Gate"));
    for options in ["--max VGPRs=none", "--allow lost-shaders"] {
        let failed = sandbox.run(&format!("{line} {options}")).exits(1);
        let totals = ["Instrs", "CodeSize", "Latency", "InvThroughput"];
        assert_eq!(
            broken_rules(&failed),
            totals.map(|name| format!("total {name}"))
        );
    }
}

#[test]
fn each_gpu_gets_a_verdict_and_one_command_accepts_them_all() {
    let sandbox = with_shader();
    let failed = sandbox
        .run("compare shaders --gpu navi21,polaris10 --head-env ACO_DEBUG=noopt --junit gate.xml")
        .exits(1);
    assert_eq!(failed.stdout.matches("Gate failed").count(), 2);
    let cases = cases(&sandbox.read("gate.xml"));
    let broken = cases
        .iter()
        .filter(|(_, name, text)| name == "total Instrs" && text.is_some());
    let classes: Vec<_> = broken.map(|(class, ..)| class).collect();
    assert_eq!(classes, ["shaderstat.navi21", "shaderstat.polaris10"]);
    paste(&sandbox, accepting(&failed)).exits(0);
}

#[test]
fn a_baseline_is_updated_with_what_the_head_does_differently() {
    let sandbox = with_shader();
    let save = |options| {
        sandbox.run(&format!(
            "baseline save main shaders --gpu navi21 {options}"
        ))
    };
    let accept =
        |options| accept_baseline(&sandbox, &format!("compare --base main --gate {options}"));
    save("--env RADV_DEBUG=nocache").exits(0);
    assert_eq!(
        accept("shaders --head-env ACO_DEBUG=noopt --timeout 100"),
        "baseline update main --env ACO_DEBUG=noopt --env RADV_DEBUG= --timeout 100"
    );

    sandbox.write(
        "shaders/square.comp",
        SHADER.replace("+ 0.5", "+ sin(value)"),
    );
    assert_eq!(
        accept("shaders --env ACO_DEBUG=noopt"),
        "baseline update main"
    );

    // `update` can neither take a wrapper away nor change the corpus.
    save("--wrapper env --repeat 2").exits(0);
    assert_eq!(
        accept("shaders --env ACO_DEBUG=noopt"),
        "baseline save main shaders --gpu navi21 --env ACO_DEBUG=noopt --repeat=2"
    );
    sandbox.write("others/other.comp", SHADER);
    assert_eq!(
        accept("others"),
        "baseline save main others --gpu navi21 --repeat=2 --allow=lost-shaders"
    );
}

#[test]
fn a_new_crash_fails_until_the_baseline_has_it_too() {
    let sandbox = Sandbox::with_archive("app.foz", &Archive::good());
    sandbox
        .run("baseline save main app.foz --gpu navi21")
        .exits(0);
    sandbox.write("app.foz", Archive::crashing().to_bytes());
    let line = "compare app.foz --base main --gate";
    let failed = sandbox
        .run(line)
        .exits(1)
        .prints("new-failures: 1 pipeline newly failing")
        .prints("To debug the failure: shaderstat debug ");
    paste(&sandbox, accepting(&failed)).exits(0);
    sandbox
        .run(line)
        .exits(0)
        .prints("1 pipeline failing on both sides");
}

#[test]
fn a_misspelt_statistic_is_refused_before_the_corpus_is_compiled() {
    let corpus = project("assets/corpus.foz");
    let refused = Sandbox::new()
        .run(&format!("compare {corpus} --gpu navi21 --max Instr=1%"))
        .exits(2)
        .says("did you mean Instrs?");
    let counts = refused
        .stderr
        .lines()
        .filter_map(|line| line.split_once(" pipelines a side"));
    let compiled: usize = counts
        .map(|(count, _)| count.parse::<usize>().unwrap())
        .sum();
    assert!((1..=8).contains(&compiled), "{}", refused.stderr);
}

#[test]
fn the_first_format_names_configurations() {
    let sandbox = with_shader();
    let settings = fs::read(project("tests/data/formats/shaderstat.toml")).unwrap();
    sandbox.write("shaderstat.toml", settings);
    sandbox
        .run("compare shaders --base release --head nosched --max Latency=2%")
        .exits(0)
        .says("ACO_DEBUG=nosched")
        .prints("the waiver for doom/00000000000000a2 matches nothing");
}
