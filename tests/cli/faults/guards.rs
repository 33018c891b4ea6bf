//! A baseline runs no stranger's command and loses nothing, and no output replaces what is stored.

use std::fs;

use super::with_captures;
use crate::revisions::{OPTIONS, Project, REGRESSION};
use crate::support::{Sandbox, finish, system_radv};

const BASELINE: &str = "baselines/main.jsonl";

#[test]
fn a_stored_command_runs_only_if_it_is_given_again() {
    let sandbox = Sandbox::with_shaders(1);
    sandbox.write_script("wrap.sh", "touch ran; exec \"$@\"");
    let save = "baseline save main shaders --gpu navi21 --wrapper ./wrap.sh";
    sandbox.run(save).exits(0);
    fs::remove_file(sandbox.path("ran")).unwrap();
    sandbox
        .run("baseline update main")
        .exits(2)
        .says("--wrapper")
        .says("wrap.sh");
    assert!(!sandbox.path("ran").exists());

    sandbox
        .run("baseline update main --wrapper ./wrap.sh")
        .exits(0);
    sandbox.write("shaderstat.toml", "[config.mine]\nwrapper = './wrap.sh'");
    sandbox.run("baseline update main").exits(0);
}

#[test]
fn a_stored_variable_or_a_committed_driver_loads_no_library() {
    let sandbox = Sandbox::with_shaders(1);
    let save = "baseline save main shaders --gpu navi21";
    sandbox
        .run(&format!("{save} --env LD_AUDIT=theirs.so"))
        .exits(0);
    sandbox
        .run("baseline update main")
        .exits(2)
        .says("--env LD_AUDIT=theirs.so");

    fs::copy(system_radv(), sandbox.path("libvulkan_radeon.so")).unwrap();
    sandbox
        .run(&format!("{save} --driver libvulkan_radeon.so"))
        .exits(0);
    sandbox.run("baseline update main").exits(0);
    sandbox.paste("git init -q && git add *.so").exits(0);
    sandbox
        .run("baseline update main")
        .exits(2)
        .says("--driver");
}

#[test]
fn shaders_that_left_the_corpus_leave_a_baseline_only_on_purpose() {
    let sandbox = with_captures(2);
    let save = "baseline save main captures --gpu navi21";
    sandbox.run(save).exits(0);
    let whole = sandbox.read(BASELINE);
    fs::remove_file(sandbox.path("captures/s1.foz")).unwrap();
    for line in ["baseline update main", save] {
        sandbox
            .run(line)
            .exits(2)
            .says("would lose 1 shader of s1")
            .says("--allow lost-shaders");
    }
    assert_eq!(sandbox.read(BASELINE), whole);
    sandbox
        .run("baseline update main --allow lost-shaders")
        .exits(0)
        .says("wrote 1 shader");
}

#[test]
fn a_baseline_of_a_newer_format_stays() {
    let sandbox = Sandbox::with_shaders(2);
    let newer = "{\"format\":\"shaderstat-run\",\"version\":99}\n{\"end\":true}\n";
    sandbox.write(BASELINE, newer);
    let save = "baseline save main shaders --gpu navi21";
    for line in [
        format!("{save} --sample 99%"),
        save.to_owned(),
        format!("run shaders --gpu navi21 -o {BASELINE}"),
    ] {
        sandbox.run(&line).exits(2).says("cannot be read");
    }
    assert_eq!(sandbox.read(BASELINE), newer);
    sandbox
        .run(&format!("{save} --allow unreadable-input"))
        .exits(0);
}

#[test]
fn a_taken_run_has_the_baselines_gpu_and_brings_its_own_options() {
    let sandbox = Sandbox::with_shaders(2);
    sandbox
        .run("baseline save main shaders --gpu navi21")
        .exits(0);
    sandbox.run("run shaders --gpu vega10 -o a.jsonl").exits(0);
    let take = "baseline update main --from a.jsonl";
    sandbox.run(take).exits(2).says("vega10");

    sandbox
        .run("run shaders --gpu navi21 --env ACO_DEBUG=noopt -o a.jsonl")
        .exits(0);
    sandbox.run(take).exits(0);
    let taken = sandbox.read(BASELINE);
    sandbox.run("baseline update main").exits(0);
    assert_eq!(sandbox.read(BASELINE), taken);
}

#[test]
fn a_baseline_keeps_its_gpu_and_recipe_whatever_writes_it() {
    let sandbox = Sandbox::with_shaders(1);
    sandbox
        .run("baseline save main shaders --gpu vega10")
        .exits(0);
    let saved = sandbox.read(BASELINE);
    sandbox.run("run shaders --gpu vega10 -o a.csv").exits(0);
    sandbox
        .run("baseline update main --from a.csv")
        .exits(2)
        .says("which GPU");
    let run = |gpu: &str| sandbox.run(&format!("run shaders --gpu {gpu} -o {BASELINE}"));
    run("navi21").exits(2).says("vega10");
    run("vega10").exits(0);
    assert_eq!(sandbox.read(BASELINE), saved);
}

#[test]
fn a_timeout_takes_a_shader_out_of_a_baseline_only_on_purpose() {
    let sandbox = Sandbox::with_shaders(2);
    sandbox
        .run("baseline save main shaders --gpu navi21")
        .exits(0);
    let saved = sandbox.read(BASELINE);
    let mut lines: Vec<serde_json::Value> = saved
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    let shader = lines
        .iter_mut()
        .find(|line| line.get("stats").is_some())
        .unwrap();
    *shader = serde_json::json!({
        "app": shader["app"],
        "pipeline": shader["pipeline"],
        "type": shader["type"],
        "failure": { "kind": "timed-out", "reason": "slow" },
    });
    let lines: Vec<_> = lines.iter().map(|line| format!("{line}\n")).collect();
    sandbox.write("slow.jsonl", lines.concat());
    let take = "baseline update main --from slow.jsonl";
    sandbox.run(take).exits(2).says("--allow new-failures");
    assert_eq!(sandbox.read(BASELINE), saved);
    sandbox
        .run(&format!("{take} --allow new-failures"))
        .exits(0);
}

#[test]
fn no_report_replaces_a_shader_outside_its_paths() {
    let sandbox = Sandbox::with_shaders(1);
    sandbox.write("common/noise.glsl", "float noise();");
    sandbox.run("run shaders --gpu navi21 -o a.jsonl").exits(0);
    for file in ["shaders/s0.comp", "common/noise.glsl"] {
        let line = format!("report a.jsonl a.jsonl -o {file}");
        sandbox.run(&line).exits(2).says("would replace the shader");
    }
}

#[test]
fn another_projects_baseline_is_guarded_too() {
    let sandbox = Sandbox::with_shaders(2);
    sandbox.write("other/keep", "");
    let mut save = sandbox.command("baseline save main ../shaders --gpu navi21");
    finish(save.current_dir(sandbox.path("other"))).exits(0);
    sandbox
        .paste("mv other/baselines kept && ln -s ../kept other/baselines")
        .exits(0);
    let file = format!("other/{BASELINE}");
    let whole = sandbox.read(&file);
    for line in ["run shaders --only s1", "compare shaders --format json"] {
        sandbox
            .run(&format!("{line} --gpu navi21 -o {file}"))
            .exits(2)
            .says("the baseline");
    }
    assert_eq!(sandbox.read(&file), whole);
}

#[test]
fn no_output_replaces_a_capture_that_the_command_passes_over_or_a_history() {
    let sandbox = with_captures(1);
    let capture = fs::read(sandbox.path("captures/s0.foz")).unwrap();
    sandbox.write("shaders/game.foz", &capture);
    sandbox
        .run("pack shaders -o shaders/game.foz")
        .exits(2)
        .says("would replace");
    assert_eq!(fs::read(sandbox.path("shaders/game.foz")).unwrap(), capture);

    let project = Project::new();
    project.idle_commits(1);
    project.history("").exits(0);
    let index = "store/navi21/commits.jsonl";
    let stored = project.sandbox.read(index);
    project
        .sandbox
        .run(&format!("report history:store --format json -o {index}"))
        .exits(2)
        .says("history store");
    assert_eq!(project.sandbox.read(index), stored);
}

#[test]
fn the_gate_judges_only_commits_that_the_history_compiled_whole() {
    let project = Project::new();
    let before = project.idle_commits(5);
    let step = project.commit("step", "edits", Some(REGRESSION));
    project.idle_commits(5);
    project.history("").exits(0);
    let gate = |base: &str| {
        project.sandbox.run(&format!(
            "gate history:store@{base} history:store@{step} --repo repo"
        ))
    };
    gate(&before[4]).exits(1).omits("soon undone");
    gate(&before[0])
        .exits(2)
        .says("on the whole corpus")
        .says(&before[4][..11]);
}

#[test]
fn a_huge_bad_line_is_cut_short() {
    let sandbox = Sandbox::with_shaders(1);
    let long = "x".repeat(2 << 20);
    for text in [long.clone(), format!("{long} = 1")] {
        sandbox.write("shaderstat.toml", text);
        let refused = sandbox.run("run shaders -o a.jsonl").exits(2);
        assert!(refused.stderr.len() < 20_000);
        refused.says("shaderstat.toml");
    }
}

#[test]
fn waivers_with_a_star_have_a_limit() {
    let sandbox = Sandbox::new();
    let waiver = "[[gate.waiver]]\nkey = 'a*'\nreason = 'why'\n";
    sandbox.write("shaderstat.toml", waiver.repeat(1001));
    sandbox
        .run("gate a.csv b.csv")
        .exits(2)
        .says("limit of 1000");
}

#[test]
fn a_stored_revision_is_built_unasked_only_if_it_is_a_ref() {
    let project = Project::new();
    project.idle_commits(1);
    let run = |line: &str| project.sandbox.run(&format!("baseline {line}"));
    run(&format!("save tip shaders {OPTIONS} --driver rev:main")).exits(0);
    run("update tip").exits(0);
    run(&format!(
        "save hidden shaders {OPTIONS} --driver rev:HEAD~1"
    ))
    .exits(0);
    run("update hidden").exits(2).says("rev:HEAD~1");
    run("update hidden --driver rev:HEAD~1").exits(0);
}

#[test]
fn an_update_names_the_pipelines_that_no_longer_compile() {
    let sandbox = Sandbox::with_shaders(2);
    let [good, crashing] = sandbox.good_and_crashing_module();
    sandbox.write("shaders/bad.spv", good);
    sandbox
        .run("baseline save main shaders --gpu navi21")
        .exits(0);
    sandbox.write("shaders/bad.spv", crashing);
    sandbox
        .run("baseline update main")
        .says("has 2 in place of 3 shaders")
        .says("(crashed)");
}
