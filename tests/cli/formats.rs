//! The stored formats, and the reports of runs with failures and marks. The files in
//! tests/data/formats have made-up figures and one of every kind of line. They never change.

use serde_json::Value;

use crate::support::{Sandbox, project};

/// Holds the runs of format version 1 as `before.jsonl` and `after.jsonl`.
pub fn with_runs() -> Sandbox {
    let sandbox = Sandbox::new();
    for side in ["before", "after"] {
        let kept = project(&format!("tests/data/formats/run-v1-{side}.jsonl"));
        std::fs::copy(kept, sandbox.path(format!("{side}.jsonl"))).unwrap();
    }
    sandbox
}

/// Later releases may add fields, and reword notices.
#[track_caller]
fn assert_holds(found: &Value, promised: &Value, path: &str) {
    match (found, promised) {
        (Value::Object(found), Value::Object(promised)) => {
            for (name, value) in promised {
                let path = format!("{path}.{name}");
                assert_holds(found.get(name).expect(&path), value, &path);
            }
        }
        (Value::Array(_), _) if path.ends_with(".notices") => {}
        (Value::Array(found), Value::Array(promised)) => {
            assert_eq!(found.len(), promised.len(), "{path}");
            for (found, promised) in found.iter().zip(promised) {
                assert_holds(found, promised, path);
            }
        }
        (Value::Number(found), Value::Number(promised)) if promised.is_f64() => {
            let error = found.as_f64().unwrap() - promised.as_f64().unwrap();
            assert!(error.abs() < 1e-9, "{path}: {found}, not {promised}");
        }
        _ => assert_eq!(found, promised, "{path}"),
    }
}

#[test]
fn json_keeps_the_promises_of_version_1() {
    let done = with_runs().run("report before.jsonl after.jsonl --detail --format json");
    let promised = include_str!("../data/formats/report-v1.json");
    let [found, promised] =
        [&done.exits(0).stdout, promised].map(|text| serde_json::from_str(text).unwrap());
    assert_holds(&found, &promised, "");
}

#[test]
fn text_sets_failures_and_noise_apart_from_the_totals() {
    let done = with_runs().run("report before.jsonl after.jsonl --hide-table");
    insta::assert_snapshot!(done.exits(0).stdout, @r"
    *** This is a 50% sample of the pipelines, not the whole corpus.

    *** Shaders only in 'after' results are ignored:
    sky/00000000000000a4/cs
    from 1 apps: sky

    *** Shaders only in 'before' results are ignored:
    sky/00000000000000a3/cs
    from 1 apps: sky

    *** Unstable shaders, which differ between identical compiles too, are ignored:
    sky/00000000000000a5/cs
    from 1 apps: sky

    Totals:
    MaxWaves: 144 -> 136 (-5.56%)
    Instrs: 445 -> 484 (+8.76%); split: -0.22%, +8.99%
    CodeSize: 1780 -> 1936 (+8.76%); split: -0.22%, +8.99%
    VGPRs: 96 -> 128 (+33.33%)
    SpillVGPRs: 0 -> 12 (+inf%)
    Ratio: 0.25 -> 0.5 (+100.00%)

    Totals from 5 (71.43% of 7) affected shaders:
    MaxWaves: 112 -> 104 (-7.14%)
    Instrs: 425 -> 464 (+9.18%); split: -0.24%, +9.41%
    CodeSize: 1700 -> 1856 (+9.18%); split: -0.24%, +9.41%
    VGPRs: 80 -> 112 (+40.00%)
    SpillVGPRs: 0 -> 12 (+inf%)
    Ratio: 0.25 -> 0.5 (+100.00%)

    Newly failing: 1 pipeline
      sky/00000000000000a3: crashed: the driver crashed (SIGABRT)
        | Assertion `index < count' failed.
        repeat: shaderstat run scenes/sky.foz --only sky/00000000000000a3 -o again.jsonl

    Fixed: 1 pipeline
      sky/00000000000000a4: timed out before: no result within 300 s

    Failing in 'after', absent from 'before': 1 pipeline
      sun/00000000000000b5: rejected: VK_ERROR_UNKNOWN

    Failing in 'before', absent from 'after': 1 pipeline
      sun/00000000000000b6: out of memory: it passed the limit of 4 GiB

    Failing on both sides: 1 pipeline
      sun/00000000000000b4: damaged: a shader module is missing

    Unsupported on both sides: 2 pipelines
      sun/00000000000000b2 and 1 more: unsupported: it needs VK_EXT_mesh_shader

    Flaky (failed once, then compiled): 1 pipeline
      sky/00000000000000a6
    ");
}

#[test]
fn a_damaged_file_is_in_the_report_only_if_the_damage_is_new() {
    let sandbox = with_runs();
    let done = sandbox.run("report before.jsonl after.jsonl");
    done.says("pipelines may be missing from sun, whose input was damaged");
    let problem = r#","problems":["the file ends inside an entry"]"#;
    sandbox.write(
        "whole.jsonl",
        sandbox.read("before.jsonl").replace(problem, ""),
    );
    let done = sandbox.run("report whole.jsonl after.jsonl");
    done.prints("Problems with files only in 'after':\n  sun: the file ends inside an entry\n");
}

#[test]
fn unstable_shaders_count_on_request() {
    with_runs()
        .run("report before.jsonl after.jsonl --include-unstable")
        .prints("Totals from 6 (85.71% of 7) affected shaders:")
        .prints("Instrs: 1125 -> 1241 (+10.31%)");
}

#[test]
fn a_commit_block_names_gpu_and_sample_and_leaves_failures_to_stderr() {
    let done = with_runs().run("report before.jsonl after.jsonl --format commit --stats instrs");
    assert_eq!(
        done.exits(0).says("Newly failing: 1 pipeline").stdout,
        "fossil-db (navi21, only s, 50% sample, only instrs):\n\
         Totals from 4 (57.14% of 7) affected shaders:\n\
         Instrs: 425 -> 464 (+9.18%); split: -0.24%, +9.41%\n\n\
         Warning: the totals leave out 1 shader only in 'before' and 1 only in 'after'; --list-unmatched lists them\n"
    );
}

#[test]
fn markdown_folds_tables_but_not_new_failures() {
    let sandbox = with_runs();
    let hostile = sandbox
        .read("after.jsonl")
        .replace("sun.foz", "<b>|`x`.foz");
    sandbox.write("after.jsonl", hostile);
    let hostile = sandbox
        .read("before.jsonl")
        .replace("sun.foz", "<b>|`x`.foz");
    sandbox.write("before.jsonl", hostile);
    let done = sandbox.run("report before.jsonl after.jsonl -o report.md");
    assert_eq!(done.exits(0).stdout, "");
    let page = sandbox.read("report.md");
    let (open, folded) = page.split_once("<details>").unwrap();
    assert!(open.starts_with("## 5 of 7 shaders affected, 1 pipeline newly failing, "));
    assert!(open.contains("50% sample of the pipelines") && open.contains("SIGABRT"));
    assert!(folded.contains("\n| `` <b>\\|`x` `` | 3 | 3 |"), "{folded}");
}

#[test]
fn one_run_is_summed_up() {
    with_runs()
        .run("report after.jsonl")
        .exits(0)
        .prints("radv, Mesa 25.0.7")
        .prints("Totals of 8 shaders in 2 apps:\nMaxWaves: 168\nInstrs: 2161\n")
        .prints("compiles): 1 shader\n  sky/00000000000000a5/cs\n")
        .prints("Failing: 5 pipelines\n");
}

#[test]
fn provenance_explains_a_zero_and_tells_gpus_and_vendors_apart() {
    let sandbox = with_runs();
    let before = sandbox.read("before.jsonl");
    let against = |text: String| {
        sandbox.write("other.jsonl", text);
        sandbox.run("report before.jsonl other.jsonl")
    };
    against(before.clone())
        .exits(0)
        .prints("Totals from 0 (0.00% of 8) affected shaders:")
        .says("because both sides are the same driver with the same options");
    against(before.replace(":500}", ":501}")).says("not deterministic");
    against(before.replace("navi21", "navi31"))
        .exits(0)
        .says("different GPUs, navi21 and navi31");
    against(before.replace("4098", "4318").replace("radv", "NVK"))
        .exits(2)
        .says("different vendors' drivers, radv and NVK");
}

#[test]
fn a_run_that_is_too_new_or_broken_says_so() {
    let sandbox = with_runs();
    let run = sandbox.read("before.jsonl");
    for (text, words) in [
        (
            run.replace("\"version\":1", "\"version\":2"),
            "too new: its format is version 2",
        ),
        (run.replace("{\"end\":true}\n", ""), "it is truncated"),
        (run.replace(":500}", ":5oo}"), "line 6 is damaged"),
        (run.repeat(2), "join shards with `shaderstat merge`"),
        (
            format!("# saved by CI\n{run}"),
            "first line is not the whole header",
        ),
    ] {
        sandbox.write("bad.jsonl", text);
        let done = sandbox.run("report before.jsonl bad.jsonl");
        done.exits(2).says("cannot read bad.jsonl").says(words);
    }
}

#[test]
fn baselines_are_found_by_name_from_below_the_settings() {
    let sandbox = with_runs();
    sandbox.write("shaderstat.toml", "");
    sandbox.write("baselines/main.jsonl", sandbox.read("before.jsonl"));
    sandbox.write("below/head", sandbox.read("after.jsonl"));
    let from_below =
        |line| crate::support::finish(sandbox.command(line).current_dir(sandbox.path("below")));
    from_below("report main head").prints("Totals from 5 (71.43% of 7)");
    from_below("report mian head")
        .exits(2)
        .says("no file or baseline mian; the baselines are main");
}

#[test]
fn a_report_never_replaces_its_input() {
    let sandbox = with_runs();
    let before = sandbox.read("before.jsonl");
    let done = sandbox.run("report before.jsonl after.jsonl -o ./before.jsonl");
    done.exits(2).says("would replace the run");
    assert_eq!(sandbox.read("before.jsonl"), before);
    let done = sandbox.run("report missing.csv -o before.jsonl/report.txt");
    done.exits(2).says("cannot write before.jsonl/report.txt");
}
