//! A change of code is seen on every driver that allows it, though no statistic moves.

use serde_json::Value;

use crate::support::{Sandbox, finish, link_intel_shim, mesa26, shared, unpacked};

/// `min` and `max` cost the same on every GPU.
fn write_shaders(sandbox: &Sandbox, function: &str) {
    for (name, function) in [("edited", function), ("kept", "min")] {
        let compute = format!(
            "#version 450\nlayout(local_size_x = 64) in;\n\
             layout(binding = 0) buffer Data {{ vec2 values[]; }};\n\
             void main() {{ uint i = gl_GlobalInvocationID.x; values[i].x = {function}(values[i].x, values[i].y); }}"
        );
        sandbox.write(&format!("vulkan/{name}.comp"), compute);
        let program = format!(
            "[require]\nGLSL >= 1.10\n[vertex shader]\n\
             void main() {{ gl_Position = {function}(gl_Vertex, gl_Color); }}\n\
             [fragment shader]\nvoid main() {{ gl_FragColor = gl_FragCoord; }}\n"
        );
        sandbox.write(&format!("gl/{name}.shader_test"), program);
    }
}

fn report(sandbox: &Sandbox, runs: &str) -> Value {
    let run = sandbox
        .run(&format!("report {runs} --format json"))
        .exits(0);
    serde_json::from_str::<Value>(&run.stdout).unwrap()["reports"][0].take()
}

/// Leaves `base.jsonl` and `head.jsonl`, between which one shader is edited. The head's heap and
/// its count of workers differ too, and must not show.
fn runs_of_an_edit(api: &str, gpu: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let run = format!("run {api} {} --gpu {gpu} --no-cache", mesa26());
    write_shaders(&sandbox, "min");
    sandbox.run(&format!("{run} -j1 -o base.jsonl")).exits(0);
    write_shaders(&sandbox, "max");
    let head = format!("{run} -j2 --env MALLOC_PERTURB_=90 -o head.jsonl");
    sandbox.run(&head).exits(0);
    sandbox
}

fn assert_sees_only_the_edit(api: &str, gpu: &str) {
    let sandbox = runs_of_an_edit(api, gpu);
    let report = report(&sandbox, "base.jsonl head.jsonl");
    assert_eq!(report["affected"], 0, "{gpu}");
    assert_eq!(report["statistics_only"], 0, "{gpu}");
    let keys = report["code_only_shaders"].as_array().unwrap();
    assert_eq!(report["code_only"], keys.len());
    assert!(!keys.is_empty(), "{gpu}");
    for key in keys.iter().map(|key| key.as_str().unwrap()) {
        assert!(
            key.contains("edited") && !key.contains("/fs"),
            "{gpu}: {key}"
        );
    }
}

#[test]
fn vulkan_drivers_show_an_edit_that_moves_no_statistic() {
    for gpu in ["a740", "ga102", "m1"] {
        assert_sees_only_the_edit("vulkan", gpu);
    }
}

#[test]
fn opengl_drivers_show_an_edit_that_moves_no_statistic() {
    for gpu in ["navi21", "a630", "gp104", "m1", "cayman"] {
        assert_sees_only_the_edit("gl", gpu);
    }
}

#[test]
fn intels_drivers_show_an_edit_that_moves_no_statistic() {
    link_intel_shim();
    for (api, gpu) in [
        ("vulkan", "tgl"),
        ("vulkan", "hsw"),
        ("gl", "tgl"),
        ("gl", "hsw"),
    ] {
        assert_sees_only_the_edit(api, gpu);
    }
}

#[test]
fn the_totals_stay_the_peers_and_one_line_follows() {
    let sandbox = runs_of_an_edit("vulkan", "a740");
    for format in ["text", "commit"] {
        sandbox
            .run(&format!("report base.jsonl head.jsonl --format {format}"))
            .prints("Totals from 0 (0.00% of 2) affected shaders:\n\nCode changed with equal statistics: 1 shader\n")
            .omits("only statistics");
    }
    let csv = format!("run vulkan {} --gpu a740 -o head.csv", mesa26());
    sandbox.run(&csv).exits(0);
    assert!(!sandbox.read("head.csv").contains("shaderstat"));
}

#[test]
fn radvs_own_hash_makes_a_shader_affected() {
    let report = report(
        &runs_of_an_edit("vulkan", "navi21"),
        "base.jsonl head.jsonl",
    );
    assert_eq!(report["affected"], 1);
    assert_eq!(report["code_only"], 1);
}

#[test]
fn a_run_without_hashes_shows_no_change_and_says_what_was_compared() {
    let sandbox = runs_of_an_edit("vulkan", "a740");
    let hash = regex::Regex::new(r#","shaderstat code hash":\d+"#).unwrap();
    let base = sandbox.read("base.jsonl");
    sandbox.write("old.jsonl", hash.replace_all(&base, "").as_bytes());
    sandbox.write("mixed.jsonl", hash.replace(&base, "").as_bytes());

    let old = report(&sandbox, "old.jsonl head.jsonl");
    assert_eq!(old["code_only"], Value::Null);
    assert_eq!(old["statistics_only"], 2);
    sandbox
        .run("report old.jsonl head.jsonl")
        .prints("0 shaders are affected, but only statistics were compared")
        .omits("only 'after' has");
    sandbox
        .run("report mixed.jsonl head.jsonl")
        .prints("no hash of the code of 1 shader");
}

#[test]
fn a_driver_that_allows_no_hash_says_that_only_statistics_were_compared() {
    runs_of_an_edit("gl", "rv515")
        .run("report base.jsonl head.jsonl")
        .prints("only statistics were compared");
}

#[test]
fn a_linked_pipeline_has_the_hashes_of_its_libraries_whoever_compiled_them() {
    let sandbox = Sandbox::new();
    let capture = shared("fossils/apps/zink-glmark2.foz");
    for (jobs, file) in [(1, "base.jsonl"), (2, "head.jsonl")] {
        let line = format!("run --gpu ga102 --sample 15 --no-cache -j{jobs} -o {file} --driver");
        finish(sandbox.command(&line).args([&unpacked("mesa26"), &capture])).exits(0);
    }
    let report = report(&sandbox, "base.jsonl head.jsonl");
    assert_ne!(report["matched"], 0);
    assert_eq!(report["statistics_only"], 0);
    assert_eq!(report["code_only"], 0);
}
