//! Every command resolves its sides and checks its runs in the same way.

use std::fs::{self, File};

use crate::revisions::{OPTIONS, Project, REGRESSION};
use crate::support::{Sandbox, project as project_file, system_radv, wait_until};

const BLOCK: &str = "Totals from 9 (0.90% of 1000) affected shaders:\nInstrs: 90 -> 80 (-11.11%)";
const NOTHING: &str = "nothing compiled to a shader";

/// Mesa 22.3 has no ray tracing unless it is asked to.
fn add_unsupported_shader(sandbox: &Sandbox, folder: &str) {
    let source = "#version 460\n#extension GL_EXT_ray_tracing : require\nvoid main() {}";
    sandbox.write(&format!("{folder}/rays.rgen"), source);
}

#[test]
fn no_command_succeeds_when_nothing_compiled() {
    let project = Project::new();
    let sandbox = &project.sandbox;
    add_unsupported_shader(sandbox, "unsupported");
    let tip = project.commit(
        &format!("tune\n\nfossil-db (navi21):\n{BLOCK}"),
        "edits",
        Some(REGRESSION),
    );
    for command in [
        "series main..HEAD --amend",
        "series main..HEAD --check",
        "series main..HEAD",
        "bisect main..HEAD",
        "history main..HEAD --store store",
        "compare --base rev:main --head rev:HEAD",
        "sweep --try ACO_DEBUG=noopt",
        "passes --spirv-opt=--ccp",
        "grep v_add",
        "run -o run.jsonl",
        "baseline save empty",
    ] {
        sandbox
            .run(&format!("{command} unsupported {OPTIONS}"))
            .exits(2)
            .says(NOTHING)
            .omits("no change")
            .omits("up to date");
    }
    sandbox
        .run("baseline save empty run.jsonl")
        .exits(2)
        .says(NOTHING);
    assert_eq!(project.git("rev-parse HEAD"), tip);
    assert!(!sandbox.path("baselines/empty.jsonl").exists());
}

#[test]
fn one_gpu_that_compiles_nothing_is_not_hidden_by_another() {
    let sandbox = Sandbox::new();
    // Polaris has no arithmetic on 16-bit floats.
    sandbox.write(
        "half.comp",
        "#version 450
        #extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
        layout(binding = 0) buffer Data { float value; };
        void main() { value = float(float16_t(value) * 2.0hf); }",
    );
    sandbox.run("compare half.comp --gpu navi21").exits(0);
    sandbox
        .run("compare half.comp --gpu navi21,polaris10")
        .exits(2)
        .says(&format!("{NOTHING} on polaris10"));
}

#[test]
fn a_block_of_an_api_that_the_corpus_lacks_is_neither_deleted_nor_called_checked() {
    let project = Project::new();
    let block = "shader-db (navi21):\ntotal instructions in shared programs: 90 -> 80 (-11.11%)";
    let tip = project.commit(&format!("tune\n\n{block}"), "notes", Some(""));
    for option in ["--amend", "--check"] {
        let line = format!("series main..HEAD shaders {OPTIONS} --api both {option}");
        project
            .sandbox
            .run(&line)
            .exits(2)
            .says("nothing for one of the two APIs");
    }
    assert_eq!(project.git("rev-parse HEAD"), tip);
    project
        .sandbox
        .run("compare shaders --gpu navi21 --api both --format markdown")
        .exits(0)
        .prints("is left out, since there are no OpenGL programs");
}

#[test]
fn bisect_blames_no_commit_if_the_start_fails_against_itself() {
    let project = Project::new();
    add_unsupported_shader(&project.sandbox, "shaders");
    project.commit("harmless", "notes", Some(""));
    project
        .sandbox
        .run(&format!(
            "bisect main..HEAD shaders {OPTIONS} --min-compiled 100"
        ))
        .exits(2)
        .says("fails the gate against itself")
        .says("min-compiled")
        .omits("First commit");
}

#[test]
fn a_sweep_without_a_base_is_against_the_whole_head_and_says_so() {
    let sandbox = Sandbox::with_shaders(2);
    let line = "sweep shaders --gpu navi21 --head-env ACO_DEBUG=noopt --try RADV_TEX_ANISO=1,2";
    let json = sandbox
        .run(&format!("{line} --format json"))
        .exits(0)
        .stdout;
    let summary = &serde_json::from_str::<serde_json::Value>(&json).unwrap()["summaries"][0];
    for row in 0..2 {
        assert_eq!(summary["rows"][row]["figures"]["matched"], 2);
        assert_eq!(summary["rows"][row]["figures"]["affected"], 0);
    }
    let text = sandbox.run(line).exits(0).stdout;
    assert!(
        text.lines()
            .any(|line| line.starts_with("Base: ") && line.contains("ACO_DEBUG=noopt")),
        "{text}"
    );
}

#[test]
fn an_option_that_would_be_ignored_is_refused() {
    let project = Project::new();
    let sandbox = &project.sandbox;
    project.commit("harmless", "notes", Some(""));
    sandbox
        .run("run shaders --gpu navi21 -o run.jsonl")
        .exits(0);
    sandbox.run("baseline save main run.jsonl").exits(0);
    for line in [
        "series main..HEAD shaders --repo repo --driver /nonexistent",
        "bisect main..HEAD shaders --repo repo --driver /nonexistent",
        "history main..HEAD shaders --repo repo --store store --driver /nonexistent",
        "history --store store --gpu polaris10",
        "baseline save other run.jsonl --gpu polaris10",
        "baseline save other run.jsonl --sample 10%",
        "baseline update main --from run.jsonl --env A=1",
        "compare shaders --base main --head run.jsonl --gpu polaris10",
        "run shaders --meson-options=-Da=b -o other.jsonl",
        "doctor --targets --gpu navi21",
    ] {
        sandbox.run(line).exits(2).says("no effect");
    }
    assert!(!sandbox.path("baselines/other.jsonl").exists());
}

#[test]
fn the_commands_for_a_failure_of_the_base_run_the_base_whatever_the_defaults() {
    let sandbox = Sandbox::with_shaders(1);
    let [_, crashing] = sandbox.good_and_crashing_module();
    sandbox.write("shaders/bad.spv", crashing);
    sandbox.write(
        "shaderstat.toml",
        "config.mine.env = { ACO_DEBUG = 'noopt' }\ndefaults = { head = 'mine', gpu = 'navi21' }",
    );
    let compared = sandbox.run("compare shaders").exits(0);
    let repeated = sandbox.run(compared.repeat_arguments()).says("crashed");
    repeated.says("no options").omits("ACO_DEBUG");
    let debug = compared
        .stderr
        .split("to debug it: shaderstat ")
        .nth(1)
        .unwrap()
        .lines()
        .next()
        .unwrap();
    sandbox
        .run(&format!("{debug} -- env"))
        .says("no options")
        .omits("ACO_DEBUG");
}

#[test]
fn sides_of_two_apis_are_refused_before_compiling() {
    let sandbox = Sandbox::with_shaders(1);
    let programs = project_file("corpus/opengl");
    sandbox.write(
        "shaderstat.toml",
        "config.vulkan.api = 'vulkan'\nconfig.gl.api = 'gl'",
    );
    sandbox
        .run("run shaders --gpu navi21 -o vulkan.jsonl")
        .exits(0);
    for line in [
        format!("compare shaders {programs} --base vulkan --head gl"),
        format!("sweep shaders {programs} --base gl --head vulkan --try A=1"),
        format!("compare shaders {programs} --base vulkan.jsonl --api gl"),
        format!("compare {programs} --base vulkan.jsonl"),
    ] {
        sandbox
            .run(&line)
            .exits(2)
            .says("cannot be compared")
            .omits("Mesa");
    }
}

#[test]
fn each_side_compiles_the_shaders_with_its_own_defines() {
    let sandbox = Sandbox::with_shaders(1);
    sandbox.write(
        "shaders/tuned.comp",
        "#version 450
        layout(binding = 0) buffer Data { float value; };
        void main() { for (int step = 0; step < STEPS; step++) value = sin(value); }",
    );
    sandbox.write(
        "shaderstat.toml",
        "config.few.defines = { STEPS = 1 }\nconfig.many.defines = { STEPS = 4 }",
    );
    let line = "compare shaders --gpu navi21 --base few --head many";
    sandbox
        .run(line)
        .exits(0)
        .prints("Totals from 1 (50.00% of 2)");
    sandbox
        .run(&format!("{line} --opcodes"))
        .exits(0)
        .prints("v_sin_f32_e32     1     4  +3");
}

#[test]
fn a_table_in_the_settings_takes_every_option_of_a_side() {
    let sandbox = Sandbox::with_shaders(1);
    let driver = system_radv();
    sandbox.write(
        "shaderstat.toml",
        format!("[config.a]\ndriver = '{driver}'\ngpu = 'navi21'\ncount = {{ fused = 'v_fma' }}"),
    );
    sandbox.run("run shaders --config a -o a.csv").exits(0);
    assert!(sandbox.rows("a.csv")[0].contains_key("fused"));
}

#[test]
fn a_watch_reads_the_settings_again_when_they_are_saved() {
    let project = Project::new();
    let sandbox = &project.sandbox;
    let settings = sandbox.read("shaderstat.toml");
    let save = |defaults: &str| {
        sandbox.write(
            "shaderstat.toml",
            format!("{settings}\n[defaults]\n{defaults}"),
        )
    };
    save("gpu = 'navi21'");
    let screen = File::create(sandbox.path("screen")).unwrap();
    let mut command = sandbox.command("compare shaders --watch --repo repo");
    let watch = command
        .stdout(screen.try_clone().unwrap())
        .stderr(screen)
        .spawn()
        .unwrap();
    let _watch = EndedOnDrop(watch);
    let expect = |text: &str| {
        wait_until(|| {
            fs::read_to_string(sandbox.path("screen"))
                .unwrap()
                .contains(text)
        })
    };

    expect("watching");
    save("gpu = 'polaris10'");
    expect("fossil-db (polaris10):");
    save("gpu = ");
    expect("is not valid");
    save("gpu = 'vega10'");
    expect("fossil-db (vega10):");
}

struct EndedOnDrop(std::process::Child);

impl Drop for EndedOnDrop {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
