//! `series --check` on someone else's branch.

use serde_json::json;

use crate::amend::{OLD_BLOCK, series};
use crate::revisions::{Project, REGRESSION};

fn block_of_large_corpus(heading: &str, after: u32) -> String {
    format!("{heading}\nTotals from 70 (0.10% of 70000) affected shaders:\nInstrs: 1000 -> {after}")
}

#[test]
fn a_review_takes_its_gpus_from_the_blocks_and_accounts_for_each() {
    let project = Project::with_defaults("");
    let honest = block_of_large_corpus("Foz-DB Navi31:", 1200);
    let game = block_of_large_corpus("<b>Sky</b> @all:", 900);
    let intel = block_of_large_corpus("Tiger Lake", 900);
    project.commit(
        &format!("regress\n\n{honest}\n\n{game}\n\n{intel}"),
        "edits",
        Some(REGRESSION),
    );
    project.commit(
        &format!("tidy\n\n{honest}\n\nNo fossil-db changes with wave32."),
        "notes",
        Some(""),
    );
    series(&project, "main --check")
        .exits(0)
        .prints("agrees: the block \"Foz-DB Navi31:\" at line 4")
        .prints("1000 -> 1200 (+20.00%)")
        .prints("our corpus does not reach this change")
        .prints("main..HEAD has 2 commits by test. Measured: fossil-db (navi31).")
        .prints("Checked 1 of 4 blocks and 0 of 1 claim")
        .prints("not checked: tgl with --api vulkan")
        .omits("up to date");
    series(&project, "main --check --gpu navi21")
        .exits(1)
        .prints("missing: the block for fossil-db (navi21)")
        .prints("Checked 0 of 4 blocks");

    project.commit(&format!("revert\n\n{honest}"), "edits", Some(""));
    series(&project, "main --check --format markdown")
        .exits(1)
        .prints("disagrees: the block")
        .prints("| Instrs | 1000 -> 1200 (+20.00%) | ")
        .prints("**Not up to date: 1 of 3 commit messages.**")
        .omits("<b>")
        .omits(" @all");

    let run = series(&project, "main --check --format json").exits(1);
    let document: serde_json::Value = serde_json::from_str(&run.stdout).unwrap();
    assert_eq!(
        document["summaries"][0]["rows"].as_array().unwrap().len(),
        3
    );
    let review = &document["review"];
    let verdicts = [0, 1, 2].map(|index| &review["messages"][index]["blocks"][0]["verdict"]);
    assert_eq!(verdicts, ["agrees", "not-reached", "disagrees"]);
    let row = &review["messages"][2]["blocks"][0]["statistics"][0];
    assert_eq!(row["claimed"], json!({"before": 1000, "after": 1200}));
    assert_eq!(review["passed"], false);
}

#[test]
fn a_false_block_is_found_though_the_default_gpu_is_another() {
    let project = Project::with_defaults("");
    project.commit(
        &format!("regress\n\nfossil-db (gfx1100):\n{OLD_BLOCK}"),
        "edits",
        Some(REGRESSION),
    );
    series(&project, "main..HEAD --check")
        .exits(1)
        .prints("has other figures than fossil-db (navi31), and disagrees in direction");
}
