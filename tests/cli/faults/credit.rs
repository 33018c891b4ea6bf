//! Each figure is credited to what caused it.

use serde_json::Value;

use crate::support::{
    Finished, Sandbox, finish, link_intel_shim, mesa26, project, small_shader, unpacked,
    unpacked_libraries,
};

/// With this the head prints its code, so that `hits` counts each shader's end, in the IR and in the assembly.
const PRINTS: &str = "--gpu navi21 --count-output hits=s_endpgm --head-env RADV_DEBUG=shaders";

fn report(run: Finished) -> Value {
    let mut document: Value = serde_json::from_str(&run.exits(0).stdout).unwrap();
    document["reports"][0].take()
}

#[track_caller]
fn entry<'a>(list: &'a Value, field: &str, name: &str) -> &'a Value {
    let mut entries = list.as_array().unwrap().iter();
    let found = entries.find(|entry| entry[field] == name);
    found.unwrap_or_else(|| panic!("no {name} in {list}"))
}

fn program(factor: u32) -> String {
    format!(
        "[require]\nGLSL >= 1.10\n\n[vertex shader]\nvoid main() {{ gl_Position = gl_Vertex; }}\n\n\
         [fragment shader]\nvoid main() {{ gl_FragColor = gl_FragCoord * {factor}.5; }}\n"
    )
}

#[test]
fn a_hash_of_the_input_makes_no_shader_affected() {
    link_intel_shim();
    Sandbox::with_shaders(2)
        .run(&format!(
            "compare shaders {} --gpu dg2 --head-spirv-opt=--strip-debug",
            mesa26()
        ))
        .exits(0)
        .prints("Totals from 0 ")
        .prints("Code changed with equal statistics: 0 shaders");
}

#[test]
fn without_a_disassembler_opcodes_are_those_of_the_final_code() {
    // RADV cannot disassemble for GFX6, and waits are added after register allocation.
    let line = format!(
        "compare shaders {} --gpu pitcairn --head-env ACO_DEBUG=force-waitcnt --opcodes --format json",
        mesa26()
    );
    let report = report(
        Sandbox::with_shaders(1)
            .run(&line)
            .says("of the final code"),
    );
    let added =
        |change: &Value| change["after"].as_i64().unwrap() - change["before"].as_i64().unwrap();
    let waits = added(entry(&report["opcodes"], "opcode", "s_waitcnt"));
    assert!(waits > 0);
    assert_eq!(waits, added(entry(&report["statistics"], "name", "Instrs")));
}

#[test]
fn a_counter_is_no_harm_unless_a_limit_says_so() {
    let sandbox = Sandbox::with_shaders(2);
    let compare = |options: &str| sandbox.run(&format!("compare shaders {PRINTS} {options}"));
    let commit = compare("--format commit")
        .exits(0)
        .says("hits: 2 pipelines hit");
    assert_eq!(
        commit.stdout,
        "fossil-db (navi21):\nTotals from 0 (0.00% of 2) affected shaders:\n"
    );
    compare("--again hurt").says("no pipeline was hurt");
    compare("--detail --rel-changes")
        .exits(0)
        .prints("hits: 0 -> 4 ")
        .omits("HURT")
        .omits("REGRESSIONS");
    let report = report(compare("--format json"));
    assert_eq!(entry(&report["statistics"], "name", "hits")["hurt"], 0);

    // The name would give a driver's statistic a default limit.
    compare("--count-output respills=s_endpgm --gate").exits(0);
    compare("--max hits=0").exits(1);
}

#[test]
fn the_block_is_the_same_with_and_without_a_counter() {
    let sandbox = Sandbox::with_shaders(2);
    let compare = "compare shaders --gpu navi21 --head-env ACO_DEBUG=noopt --format commit";
    let plain = sandbox.run(compare).exits(0).prints("Instrs: ");
    let counted = sandbox
        .run(&format!("{compare} --count adds=v_add_f32"))
        .exits(0);
    assert_eq!(plain.stdout, counted.stdout);
}

#[test]
fn printed_lines_are_counted_by_pipeline_whatever_the_stage() {
    let sandbox = Sandbox::new();
    let compare = format!(
        "compare {} {PRINTS} --format json",
        project("corpus/materials")
    );
    let whole = report(sandbox.run(&compare));
    let lines = |report: &Value| entry(&report["statistics"], "name", "hits")["after"].clone();
    assert!(lines(&whole).as_u64() > whole["hits"][0]["hit"].as_u64());
    for stage in ["vs", "fs"] {
        let part = report(sandbox.run(&format!("{compare} --stage {stage}")));
        assert_eq!(part["hits"], whole["hits"]);
        assert_eq!(lines(&part), lines(&whole));
    }
    assert_eq!(
        entry(&whole["stages"], "name", "fs")["totals"]["hits"]["after"],
        0
    );
}

#[test]
fn an_edited_shader_is_told_from_an_unstable_compiler() {
    let sandbox = Sandbox::with_shaders(2);
    sandbox
        .run("run shaders --gpu navi21 -o base.jsonl")
        .exits(0);
    sandbox.write("shaders/s1.comp", small_shader(7));
    let compare = "compare shaders --gpu navi21 --base base.jsonl --format commit";
    let edited = sandbox
        .run(compare)
        .exits(0)
        .says("the shaders changed in s1")
        .omits("deterministic");
    assert!(!edited.stdout.contains("Warning"), "{}", edited.stdout);
    sandbox
        .run(&format!("{compare} --head-env ACO_DEBUG=noopt"))
        .prints("not the driver's alone, since the shaders changed in s1");

    let base = sandbox.read("base.jsonl");
    sandbox.write(
        "varied.jsonl",
        base.replacen("\"Instructions\":", "\"Instructions\":1", 1),
    );
    sandbox
        .run("report base.jsonl varied.jsonl")
        .says("the compiler is not deterministic: ")
        .says("shaders differ in s0")
        .omits("either");
}

#[test]
fn another_glslang_is_named_and_no_path_enters_a_digest() {
    let sandbox = Sandbox::with_shaders(1);
    sandbox.write("far/away/s0.comp", small_shader(0));
    sandbox
        .run("run shaders --gpu navi21 -o base.jsonl")
        .exits(0);
    sandbox
        .run("run far/away --gpu navi21 --no-cache -o moved.jsonl")
        .exits(0);
    let base = sandbox.read("base.jsonl");
    assert!(
        base.contains("\"input\":") && base.contains("\"glslang\":"),
        "{base}"
    );
    assert_eq!(base, sandbox.read("moved.jsonl"));

    let libraries = unpacked_libraries("glslang");
    let loader = format!("{libraries}/ld-linux-x86-64.so.2 --library-path {libraries}");
    let newer = format!("exec {loader} {}/bin/glslang \"$@\"", unpacked("glslang"));
    sandbox.write_script("bin/glslangValidator", &newer);
    let mut compare = sandbox
        .command("compare shaders --gpu navi21 --base base.jsonl --head-env ACO_DEBUG=noopt");
    finish(compare.env("PATH", sandbox.search_path(&["bin"])))
        .exits(0)
        .says("the SPIR-V, which glslang ");
}

#[test]
fn a_key_with_spaces_that_grep_prints_selects_one_program() {
    let sandbox = Sandbox::new();
    for (file, factor) in [("Half Life/1", 1), ("Half Life/2", 2), ("Halftone/1", 3)] {
        sandbox.write(&format!("programs/{file}.shader_test"), program(factor));
    }
    let options = format!("programs {} --gpu navi21", mesa26());
    let found = sandbox.run(&format!("grep s_endpgm {options}")).exits(0);
    let line = found
        .stdout
        .lines()
        .find(|line| line.starts_with("Half Life/1/"));
    sandbox.write("keys", line.unwrap());
    sandbox
        .run(&format!("run {options} --only-from keys -o run.jsonl"))
        .exits(0);
    sandbox
        .run("report run.jsonl")
        .prints("Totals of 2 shaders");
}

/// Debian packages no shim for these GPUs, so their logs stand in for the drivers.
#[test]
fn a_statistic_is_named_within_its_own_driver() {
    let sandbox = Sandbox::new();
    let compare = |figures: &str, options: &str| {
        let log = format!("a/1.shader_test - MESA_SHADER_FRAGMENT shader: 5 instrs, {figures}\n");
        sandbox.write("base.txt", &log);
        sandbox.write("head.txt", log.replace("12 ", "16 "));
        sandbox.run(&format!("report base.txt head.txt {options}"))
    };
    let panfrost = "0.000000 ls, 12 registers used, 4 uniforms used";
    let report = report(compare(panfrost, "--format json"));
    let registers = entry(&report["statistics"], "column", "registers used");
    assert_eq!(registers["name"], "registers used");
    compare(panfrost, "--format commit").prints("shader-db (Panfrost)");
    compare(panfrost, "--stats Full").says("Full is not among the statistics compared");
    compare("12 temps, 4 uniforms used", "--format commit").prints("shader-db (etnaviv)");
}

#[test]
fn a_key_list_has_limits_and_its_errors_are_short() {
    let sandbox = Sandbox::with_shaders(1);
    let refused = |list: String, reason: &str| {
        sandbox.write("keys", list);
        let run = sandbox.run("run shaders --gpu navi21 --only-from keys -o run.jsonl");
        let run = run.exits(2).says(reason);
        assert!(run.stderr.len() < 1000, "{} bytes", run.stderr.len());
    };
    refused(format!("s0\n{}", "x".repeat(2 << 20)), "line 2 is too long");
    refused("x".repeat(5000), "no pipeline has the key");
    refused(
        (0..=1_000_000).map(|key| format!("{key}\n")).collect(),
        "limit of 1000000 keys",
    );
    refused(
        (0..=1000).map(|key| format!("*{key}\n")).collect(),
        "1000 with a `*`",
    );
}
