//! OpenGL programs, on the Gallium drivers of Mesa 26, and shader-db's own files.

use std::fs;

use crate::peers::read_peer_file;
use crate::reference::require_reference_build;
use crate::support::{Sandbox, finish, link_intel_shim, mesa26, project, shared};

/// The programs that shader-db's `run` gets wrong, so that its logs lack them or have other lines.
const WRONG_IN_REFERENCES: [&str; 4] = [
    "shaders/chromeos/55.",
    "forms/saved-on-windows.",
    "forms/separable-two-stages.",
    // On r300 this one prints a line, and then does not link.
    "shaders/tesseract/506.",
];
/// On freedreno this changes every program that reads a uniform.
const CHANGE: &str = "--head-env IR3_SHADER_DEBUG=nouboopt";

fn program(factor: u32) -> String {
    format!(
        "[require]\nGLSL >= 1.50\n\n[vertex shader]\n#version 150\nin vec4 place;\nuniform mat4 view;\n\
         void main() {{ gl_Position = view * place; }}\n\n[fragment shader]\n#version 150\n\
         uniform vec4 tint;\nout vec4 colour;\nvoid main() {{ colour = sin(tint * gl_FragCoord) * {factor}.5; }}\n"
    )
}

/// A sandbox with `game/p0.shader_test` and so on, and the options for an Adreno.
fn with_programs(count: u32) -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    let options = format!("{} --gpu a630", mesa26());
    for index in 0..count {
        sandbox.write(&format!("game/p{index}.shader_test"), program(index));
    }
    (sandbox, options)
}

fn assert_log_matches(folder: &str, options: &str, reference: &str) {
    let root = shared("shader-db");
    let driver = mesa26();
    link_intel_shim();
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&format!("run {folder} --no-cache {driver} {options} -o"));
    let run = finish(command.arg(sandbox.path("ours.txt")).current_dir(&root)).exits(0);
    require_reference_build(&run, "mesa26");
    let reference = fs::read_to_string(format!("{root}/reference/{reference}.txt")).unwrap();
    let ours = sandbox.read("ours.txt");
    let [ours, reference] = [&ours, &reference].map(|log| {
        let is_kept = |line: &&str| {
            line.starts_with(folder)
                && !WRONG_IN_REFERENCES
                    .iter()
                    .any(|prefix| line.starts_with(prefix))
        };
        log.lines().filter(is_kept).collect::<Vec<_>>()
    });
    for (ours, reference) in ours.iter().zip(&reference) {
        assert_eq!(ours, reference);
    }
    assert_eq!(ours.len(), reference.len().max(1), "{options}");
}

/// The options of each target, and the name of its reference log.
const REFERENCES: [(&str, &str); 9] = [
    ("--gpu a630", "a630"),
    (
        "--gpu a630 --env IR3_SHADER_DEBUG=nouboopt",
        "a630-nouboopt",
    ),
    ("--gpu gp104", "gp104"),
    ("--gpu m1", "m1"),
    ("--gpu navi21", "navi21"),
    ("--gpu rv515", "rv515"),
    ("--gpu skl", "skl"),
    ("--gpu tgl", "tgl"),
    ("--gpu ga102 --api zink", "zink-ga102"),
];

#[test]
fn one_game_gives_the_lines_of_shader_dbs_run() {
    for (options, reference) in REFERENCES {
        assert_log_matches("shaders/warzone2100", options, reference);
    }
}

#[test]
#[ignore = "takes minutes"]
fn heavy_every_game_gives_the_lines_of_shader_dbs_run() {
    for (options, reference) in REFERENCES {
        assert_log_matches("shaders", options, reference);
    }
}

#[test]
fn every_form_gives_the_lines_of_shader_dbs_run() {
    for gpu in ["a630", "gp104", "m1", "navi21", "rv515", "tgl"] {
        assert_log_matches("forms", &format!("--gpu {gpu}"), &format!("forms-{gpu}"));
    }
}

#[test]
fn the_logs_of_real_games_give_the_text_of_report_py() {
    let folder = shared("shader-db/reference");
    let line = format!("report -s -c {folder}/skl.txt {folder}/tgl.txt");
    let expected = fs::read_to_string(format!("{folder}/report-skl-tgl.txt")).unwrap();
    assert_eq!(Sandbox::new().run(&line).exits(0).stdout, expected);
}

#[test]
fn logs_with_chatter_give_the_text_of_report_py() {
    let read = |name: &str| read_peer_file(&format!("opengl/{name}.txt"));
    let sandbox = Sandbox::new();
    let chatter =
        "MESA: warning: this - is no shader\nSKIP: shaders/a.shader_test requires GLSL 460\n";
    sandbox.write(
        "skl.txt",
        chatter.to_owned() + &read("skl").replace('\n', "\r\n"),
    );
    sandbox.write("tgl.txt", read("tgl") + chatter);
    let report = sandbox.run("report -s -c skl.txt tgl.txt").exits(0);
    assert_eq!(report.stdout, read("report-skl-tgl"));
    // The script says `instructions` for the statistic that the driver calls `inst`.
    sandbox
        .run("report -s -m instructions skl.txt tgl.txt")
        .prints("total instructions in ");
    sandbox.run("gate skl.txt skl.txt").exits(0);
    sandbox.run("gate skl.txt tgl.txt").exits(1);
}

#[test]
fn programs_are_cached_sharded_and_alike_for_any_number_of_workers() {
    let (sandbox, options) = with_programs(4);
    let run = |rest: &str| sandbox.run(&format!("run game {options} {rest}")).exits(0);
    run("-j 1 -o one.jsonl").says("4 compiled");
    run("-j 8 --no-cache -o eight.jsonl");
    sandbox.write("game/p3.shader_test", program(3).replace('\n', "\r\n"));
    run("--shard 1/2 -o 1.jsonl").says(" 0 compiled");
    run("--shard 2/2 -o 2.jsonl").says(" 0 compiled");
    sandbox
        .run("merge 1.jsonl 2.jsonl -o merged.jsonl")
        .exits(0);
    for other in ["eight.jsonl", "merged.jsonl"] {
        assert_eq!(sandbox.read("one.jsonl"), sandbox.read(other));
    }
    sandbox.write("game/p3.shader_test", program(30));
    run("-o edited.jsonl").says("1 compiled, 3 reused");
    run("--env IR3_SHADER_DEBUG=nouboopt -o other.jsonl").says("4 compiled");
    let inheriting = |name, value| {
        finish(
            sandbox
                .command(&format!("run game {options} -o shell.jsonl"))
                .env(name, value),
        )
    };
    inheriting("CI_JOB_ID", "7").says(" 0 compiled");
    inheriting("MESA_GLSL", "nopvert").says("4 compiled");
}

#[test]
fn a_baseline_gates_programs_by_their_names() {
    let (sandbox, options) = with_programs(2);
    sandbox
        .run(&format!("baseline save gl game {options}"))
        .exits(0);
    let line = format!("compare --base gl {options} --gate --format commit");
    sandbox.run(&line).exits(0);
    let failed = sandbox.run(&format!("{line} {CHANGE}")).exits(1);
    failed
        .prints("shader-db (a630):\ntotal instructions in shared programs: ")
        .says("game/p0/");
    sandbox
        .run(&format!("show game/p1/fs game {options} {CHANGE}"))
        .exits(0)
        .prints("+++ head: Assembly");
    sandbox
        .run(&format!("grep sin game {options}"))
        .exits(0)
        .prints("game/p1/fs ");
    sandbox
        .run(&format!("reduce game/p1 game {options} -o small.foz"))
        .exits(2)
        .says("SPIR-V");

    sandbox.write(
        "game/p1.shader_test",
        program(1).replace("tint * ", "tnit * "),
    );
    sandbox
        .run(&line)
        .exits(1)
        .says("game/p1: rejected")
        .says("tnit");
    sandbox.write("game/p1.shader_test", "void main() {}");
    sandbox.run(&line).exits(1).says("p1.shader_test: ");
}

#[test]
fn a_variant_that_the_driver_no_longer_compiles_is_no_lost_shader() {
    let sandbox = Sandbox::new();
    let line =
        |stage: &str| format!("game/a.shader_test - {stage} shader: 9 inst, 0 nops, 32 dwords\n");
    sandbox.write("before.txt", ["VERT", "VERT", "FRAG"].map(line).concat());
    sandbox.write("fewer.txt", ["VERT", "FRAG"].map(line).concat());
    sandbox.write("lost.txt", ["VERT", "VERT"].map(line).concat());
    sandbox
        .run("gate before.txt fewer.txt")
        .exits(0)
        .prints("gone as one variant");
    sandbox
        .run("gate before.txt lost.txt")
        .exits(1)
        .prints("lost-shaders");
}

/// Mesa recurses once for each term of a sum, until its stack ends.
#[test]
fn a_crash_costs_one_program() {
    let (sandbox, options) = with_programs(3);
    let sum = format!("tint{}", " + tint".repeat(30_000));
    sandbox.write(
        "game/p1.shader_test",
        program(1).replace("tint * gl_FragCoord", &sum),
    );
    sandbox.write("small-stack.sh", "ulimit -s 1024; exec \"$@\"");
    let wrapper = format!("sh small-stack.sh {}", crate::support::driver("mesa26")[3]);
    let run = sandbox.run(&format!(
        "run game {options} --wrapper '{wrapper}' -j 1 -o run.txt"
    ));
    run.exits(0)
        .says("2 compiled")
        .says("p1")
        .says("overflowed its stack");
    let log = sandbox.read("run.txt");
    assert!(log.contains("p0.") && !log.contains("p1.") && log.contains("p2."));
}

#[test]
fn one_command_gives_both_blocks_and_zink_has_the_vulkan_drivers_figures() {
    let driver = mesa26();
    let sandbox = Sandbox::with_shaders(1);
    sandbox.write("shaders/p.shader_test", program(1));
    let line =
        format!("compare shaders {driver} --gpu navi21 --head-env ACO_DEBUG=noopt --format commit");
    let usual = sandbox.run(&line).exits(0).says("--api gl or --api both");
    assert!(!usual.stdout.contains("shader-db"));
    let both = sandbox.run(&format!("{line} --api both")).exits(0);
    both.prints("fossil-db (navi21):\nTotals from 1 ")
        .prints("shader-db (navi21):\ntotal ");
    let zink = sandbox.run(&format!("{line} --api zink")).exits(0);
    zink.prints("shader-db (navi21, zink):\n")
        .prints("total Instructions");
}

#[test]
fn a_release_build_with_r600_is_not_taken_for_one_with_assertions() {
    let sandbox = Sandbox::new();
    sandbox.write("shaders/p.shader_test", program(1));
    let line = format!("run shaders {} --gpu navi21 -o run.jsonl", mesa26());
    sandbox
        .run(&format!("{line} --validate none"))
        .exits(0)
        .omits("validating none");
    sandbox
        .run(&format!("{line} --env NIR_DEBUG=print"))
        .exits(0)
        .says("only builds with assertions read it");
}

#[test]
fn the_projects_own_programs_compile() {
    let driver = mesa26();
    let line = format!(
        "run {} {driver} --gpu navi21 --strict -o run.txt",
        project("corpus/opengl")
    );
    Sandbox::new().run(&line).exits(0).says("12 compiled");
}

#[test]
fn a_stored_run_of_programs_still_opens() {
    let file = project("tests/data/formats/run-v1-opengl.jsonl");
    let report = Sandbox::new().run(&format!("report {file} --worst instructions"));
    report.exits(0).prints("opengl/wide_lines/");
}
