//! On the project's own corpus, the results equal those of Fossilize and shader-db.
//!
//! `tests/data/peers/README.md` says how the peers' results were made.

use std::fs;

use crate::archive::Archive;
use crate::reference::{self, assert_same, require_reference_build};
use crate::support::{Sandbox, finish, link_intel_shim, mesa26, project};

/// The path that Fossilize was given, which its CSVs have in their first column.
const CORPUS: &str = "assets/corpus.foz";

/// The path of a file in `tests/data/peers`.
pub fn peer_file(name: &str) -> String {
    project(&format!("tests/data/peers/{name}"))
}

pub fn read_peer_file(name: &str) -> String {
    fs::read_to_string(peer_file(name)).unwrap()
}

/// A sandbox with the packed corpus, in which no stage is marked as a generated partner.
///
/// Fossilize does not know that mark. Without it, shaderstat too reports every stage.
fn with_unmarked_corpus() -> Sandbox {
    let mut archive = Archive::parse(&fs::read(project(CORPUS)).unwrap());
    for entry in &mut archive.entries {
        entry.replace_in_json("shaderstatPartnerStages", "unknownKey");
    }
    Sandbox::with_archive(CORPUS, &archive)
}

/// Compares `count` rows with those of Fossilize's CSV of this name.
fn assert_rows_match(name: &str, count: usize) {
    let ours = reference::replay(&with_unmarked_corpus().path(""), CORPUS, name);
    let theirs = reference::rows(&read_peer_file(&format!("vulkan/{name}.csv")));
    assert_same(&ours, &theirs, count);
}

#[test]
fn radv_22_gives_fossilizes_rows() {
    assert_rows_match("mesa22-navi21", 61);
    assert_rows_match("mesa22-navi21-nosched", 61);
    assert_rows_match("mesa22-navi21-noopt", 61);
}

#[test]
fn radv_25_gives_fossilizes_rows() {
    assert_rows_match("mesa25-navi21", 73);
}

#[test]
fn radv_26_gives_fossilizes_rows() {
    assert_rows_match("mesa26-navi31", 73);
}

#[test]
fn turnip_gives_fossilizes_rows() {
    assert_rows_match("mesa26-a740", 80);
}

#[test]
fn nvk_gives_fossilizes_rows() {
    assert_rows_match("mesa26-ga102", 63);
}

#[test]
fn honeykrisp_gives_fossilizes_rows() {
    assert_rows_match("mesa26-m1", 63);
}

#[test]
fn anv_gives_fossilizes_rows() {
    assert_rows_match("mesa26-dg2", 99);
}

#[test]
fn the_corpus_as_packed_lacks_only_the_rows_of_partners() {
    let ours = reference::replay(project("").as_ref(), CORPUS, "mesa22-navi21");
    let theirs = reference::rows(&read_peer_file("vulkan/mesa22-navi21.csv"));
    let (kept, partners): (Vec<_>, Vec<_>) = theirs.into_iter().partition(|row| ours.contains(row));
    assert_same(&ours, &kept, 49);
    // Each lone fragment shader was given a vertex shader, and the lone vertex shader a fragment shader.
    let count = |name| {
        partners
            .iter()
            .filter(|row| row["Executable name"] == name)
            .count()
    };
    assert_eq!([count("Vertex Shader"), count("Fragment Shader")], [11, 1]);
}

#[test]
fn fossilizes_csvs_give_the_text_of_report_fossil_py() {
    let before = peer_file("vulkan/mesa22-navi21.csv");
    for option in ["nosched", "noopt"] {
        let after = peer_file(&format!("vulkan/mesa22-navi21-{option}.csv"));
        let report = finish(Sandbox::new().command("report").args([&before, &after])).exits(0);
        assert_eq!(
            report.stdout,
            read_peer_file(&format!("vulkan/report-{option}.txt"))
        );
        assert_eq!(report.stderr, "");
    }
}

#[test]
fn compiled_runs_give_the_text_of_report_fossil_py_in_every_format() {
    let sandbox = with_unmarked_corpus();
    let expected = read_peer_file("vulkan/report-nosched.txt");
    let compare = sandbox
        .run(&format!(
            "compare {CORPUS} --gpu navi21 --head-env ACO_DEBUG=nosched"
        ))
        .exits(0);
    require_reference_build(&compare, "mesa22");
    // The script's text is followed by the pipelines that this driver does not support.
    let (text, _) = compare
        .stdout
        .split_once("Unsupported on both sides: 3 pipelines")
        .unwrap();
    assert_eq!(text, expected);

    let run = format!("run {CORPUS} --gpu navi21");
    sandbox.run(&format!("{run} -o before.jsonl")).exits(0);
    sandbox
        .run(&format!("{run} --env ACO_DEBUG=nosched -o after.jsonl.gz"))
        .exits(0);
    let native = sandbox.run("report before.jsonl after.jsonl.gz").exits(0);
    assert_eq!(native.stdout, compare.stdout);

    sandbox.write("before.csv", read_peer_file("vulkan/mesa22-navi21.csv"));
    let mixed = sandbox.run("report before.csv after.jsonl.gz").exits(0);
    assert!(mixed.stdout.starts_with(&expected), "{}", mixed.stdout);
}

/// Compares the log of `corpus/opengl` with the one of this name from shader-db's `run`.
fn assert_log_matches(name: &str, options: &str) {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&format!(
        "run corpus/opengl --no-cache {} {options} -o",
        mesa26()
    ));
    command
        .arg(sandbox.path("ours.txt"))
        .current_dir(project(""));
    require_reference_build(&finish(&mut command).exits(0), "mesa26");
    let ours = sandbox.read("ours.txt");
    let theirs = read_peer_file(&format!("opengl/{name}.txt"));
    for (our_line, their_line) in ours.lines().zip(theirs.lines()) {
        assert_eq!(our_line, their_line, "{name}");
    }
    assert_eq!(ours, theirs, "{name}");
}

#[test]
fn gallium_drivers_give_the_lines_of_shader_dbs_run() {
    for gpu in ["a630", "gp104", "m1", "navi21", "rv515"] {
        assert_log_matches(gpu, &format!("--gpu {gpu}"));
    }
    assert_log_matches(
        "a630-nouboopt",
        "--gpu a630 --env IR3_SHADER_DEBUG=nouboopt",
    );
    assert_log_matches("zink-ga102", "--gpu ga102 --api zink");
}

#[test]
fn iris_gives_the_lines_of_shader_dbs_run() {
    link_intel_shim();
    for gpu in ["skl", "tgl"] {
        assert_log_matches(gpu, &format!("--gpu {gpu}"));
    }
}
