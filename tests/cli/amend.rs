//! `series --amend` and `--check`, and what else a series writes.

use crate::revisions::{Project, REGRESSION};
use crate::support::{Finished, finish};

pub const OLD_BLOCK: &str =
    "Totals from 1 (33.33% of 3) affected shaders:\nInstrs: 90 -> 80 (-11.11%)";
const TRAILER: &str = "Signed-off-by: test <test@example.invalid>";

pub fn series(project: &Project, rest: &str) -> Finished {
    project
        .sandbox
        .run(&format!("series --env ACO_DEBUF=noopt {rest}"))
}

#[test]
fn one_command_refreshes_every_message_and_nothing_else() {
    let project = Project::with_defaults("");
    let first = project.commit("first\n\nNo fossil-db changes.", "notes", Some("1"));
    project.commit(
        &format!("regress\n\n# Why.\n\nFoz-DB Navi21:\n{OLD_BLOCK}\n\n{TRAILER}"),
        "edits",
        Some(REGRESSION),
    );
    project.commit(
        &format!("revert\n\nNo fossil-db changes.\n\n{TRAILER}"),
        "edits",
        Some(""),
    );
    let old_tip = project.commit(
        &format!("last\n\nfossil-db (navi21):\n{OLD_BLOCK}"),
        "notes",
        Some("2"),
    );
    project.sandbox.write("repo/notes", "uncommitted");
    let unchanging = || {
        project.git("log --format='%T %an %ae %ad %cn %ce %cd %s' --date=raw")
            + &project.git("status --short")
    };
    let before = unchanging();

    let checked = series(&project, "main..HEAD --check --junit j.xml")
        .exits(1)
        .prints("Not up to date: 3 of 4");
    checked
        .prints("has other figures")
        .prints("\"No fossil-db changes.\" is not true")
        .prints("but no change");
    assert_eq!(project.sandbox.read("j.xml").matches("<failure").count(), 3);
    assert_eq!(project.git("rev-parse HEAD"), old_tip);

    series(&project, "main..HEAD --amend")
        .exits(0)
        .prints("Amended 3 of 4")
        .prints("removed: Instrs: 90 -> 80 (-11.11%)")
        .prints(&old_tip);
    let message = |revision: &str| project.git(&format!("log -1 --format=%B {revision}"));
    for (revision, start) in [
        ("HEAD~2", "regress\n\n# Why.\n\nFoz-DB Navi21:\n"),
        ("HEAD~", "revert\n\nfossil-db (navi21):\n"),
    ] {
        let text = message(revision);
        assert!(
            text.starts_with(&format!("{start}Totals from 2 (66.67% of 3)"))
                && text.ends_with(&format!("%)\n\n{TRAILER}")),
            "{text}"
        );
    }
    assert_eq!(
        [
            message("HEAD"),
            project.git("rev-parse HEAD~3"),
            project.git("rev-parse topic@{1}"),
            unchanging()
        ],
        ["last".to_owned(), first, old_tip, before]
    );

    let tip = project.git("rev-parse HEAD");
    series(&project, "main..HEAD --amend")
        .exits(0)
        .prints("all are up to date");
    series(&project, "main..HEAD --check").exits(0);
    assert_eq!(project.git("rev-parse HEAD"), tip);
    series(&project, "main..HEAD --amend --label again").exits(0);
    assert!(message("HEAD~").contains("%)\n\nfossil-db (navi21, again):\nTotals from 2 "));
}

#[test]
fn what_cannot_be_amended_is_refused_before_any_build() {
    let project = Project::with_defaults("");
    project.commit("first", "notes", Some("1"));
    project.commit("second", "notes", Some("2"));
    series(&project, "main..HEAD~ --amend")
        .exits(2)
        .says("not the tip of one branch");
    series(&project, "main..HEAD --amend --only s0")
        .exits(2)
        .says("partial");
    series(&project, "main..HEAD --check --force")
        .exits(2)
        .says("add --amend");
    series(&project, "main..HEAD --format markdown")
        .exits(2)
        .says("add --check");
    series(&project, "main..HEAD --check --sample 99")
        .exits(2)
        .says("partial");
    project.git("checkout --quiet --detach");
    series(&project, "main..HEAD --amend")
        .exits(2)
        .says("not the tip of one branch");
    project.git("checkout --quiet -b side main");
    project.commit("side", "other", Some(""));
    project.git("merge --quiet -m merge topic");
    series(&project, "main..HEAD --amend")
        .exits(2)
        .says("has a merge");
    assert!(!project.sandbox.path("builds").exists());
}

#[test]
fn a_series_has_junit_and_json_and_writes_no_block_that_it_did_not_measure() {
    let project = Project::with_defaults("");
    let broken = project.commit("break", "broken", Some(""));
    project.sandbox.write("repo/edits", REGRESSION);
    let tip = project.commit(
        &format!("mend and regress\n\nNavi21:\n{OLD_BLOCK}"),
        "broken",
        None,
    );
    let run = series(&project, "main..HEAD --format json --junit j.xml").exits(1);
    let document: serde_json::Value = serde_json::from_str(&run.stdout).unwrap();
    let row = &document["summaries"][0]["rows"][1];
    assert_eq!(row["commit"], tip.as_str());
    let instructions = row["figures"]["statistics"]
        .as_array()
        .unwrap()
        .iter()
        .find(|statistic| statistic["name"] == "Instrs")
        .unwrap();
    let line = format!(
        "\nInstrs: {} -> {} ",
        instructions["affected_before"], instructions["affected_after"]
    );
    assert!(
        row["block"].as_str().unwrap().contains(&line)
            && instructions["before"] != instructions["affected_before"]
    );
    let junit = project.sandbox.read("j.xml");
    roxmltree::Document::parse(&junit).unwrap();
    assert!(junit.contains("does not build") && junit.contains("over the limit"));

    let mark = format!("covers both this commit and {broken:.11}");
    assert_eq!(row["also_covers"], serde_json::json!([broken]));
    assert!(row["block"].as_str().unwrap().contains(&mark) && junit.contains(&mark));
    let gated = series(&project, "main..HEAD --gate").exits(1);
    assert_eq!(
        gated.stdout.matches(&mark).count(),
        3,
        "above the block, in the table and in the verdict"
    );
    for format in ["text", "markdown"] {
        series(&project, &format!("main..HEAD --check --format {format}"))
            .exits(1)
            .prints(&format!("not checked: {tip:.11}: the message cannot be checked, since the commit's figure {mark}"))
            .prints("Checked 0 of 1 block");
    }
    series(&project, "main..HEAD --amend")
        .exits(0)
        .prints(&mark);
    assert_eq!(project.git("rev-parse HEAD"), tip);
}

#[test]
fn what_is_not_ours_is_listed_and_a_false_sentence_fails() {
    let project = Project::with_defaults("");
    let large = format!("Navi21:\n{}", OLD_BLOCK.replace("of 3", "of 31"));
    project.commit("tidy", "notes", Some(""));
    let tip = project.commit(
        &format!("regress\n\n{large}\n\nNo fossil-db changes, but it is simpler."),
        "edits",
        Some(REGRESSION),
    );
    series(&project, "main..HEAD --amend")
        .exits(1)
        .prints("left alone: the block \"Navi21:\" at line 4, since its corpus is over ten times")
        .prints("stale: reword \"No fossil-db changes, but");
    assert_eq!(project.git("rev-parse HEAD"), tip);

    series(&project, "main..HEAD --amend --force --note-unchanged").exits(1);
    assert_eq!(
        project.git("log -1 --format=%B HEAD~"),
        "tidy\n\nNo fossil-db changes."
    );
    assert!(
        project
            .git("log -1 --format=%B")
            .starts_with("regress\n\nNavi21:\nTotals from 2 (66.67% of 3)")
    );
}

#[test]
fn a_setting_that_is_left_in_the_shell_needs_a_label() {
    let project = Project::with_defaults("");
    let tip = project.commit("regress", "edits", Some(REGRESSION));
    let run = |rest: &str| {
        let mut command = project
            .sandbox
            .command(&format!("series main..HEAD {rest}"));
        finish(command.env("ACO_DEBUG", "noopt").env("UNREAD", "1"))
    };
    for task in ["--amend", "--check"] {
        run(task).exits(2).says("reads ACO_DEBUG from this shell");
    }
    let settings = project.sandbox.read("shaderstat.toml") + "\n[config.other]\nlabel = 'wave32'";
    project.sandbox.write("shaderstat.toml", settings);
    run("--amend --config other")
        .exits(2)
        .says("reads ACO_DEBUG");
    assert_eq!(project.git("rev-parse HEAD"), tip);
    run("--amend --label noopt").exits(0);
    assert!(
        project
            .git("log -1 --format=%B")
            .contains("fossil-db (navi21, noopt):")
    );
}

#[test]
fn a_branch_that_any_work_tree_is_rebasing_is_refused() {
    let project = Project::with_defaults("");
    project.commit("regress", "edits", Some(REGRESSION));
    let stop = "-c sequence.editor='sed -i s/^pick/edit/' rebase --quiet --interactive main";
    project.git(stop);
    for range in ["main..HEAD", "main..topic"] {
        series(&project, &format!("{range} --amend"))
            .exits(2)
            .says("topic is being rebased");
    }
    project.git("rebase --abort");
    project.git("checkout --quiet main");
    project.git("worktree add --quiet ../other topic");
    project.git(&format!("-C ../other {stop}"));
    series(&project, "main..topic --amend")
        .exits(2)
        .says("topic is being rebased");
    assert!(!project.sandbox.path("builds").exists());
}

#[test]
fn branches_and_notes_follow_where_git_is_told_so_and_are_named_otherwise() {
    let project = Project::with_defaults("");
    let first = project.commit("regress", "edits", Some(REGRESSION));
    let tip = project.commit("tidy", "notes", Some(""));
    for line in [
        "config user.name test",
        "config user.email test@example.invalid",
        "config core.hooksPath ../hooks",
        "branch lower HEAD~",
        "worktree add --quiet -b busy ../other HEAD~",
        "update-ref refs/remotes/origin/topic HEAD~",
        "notes add -m tested HEAD",
    ] {
        project.git(line);
    }
    project
        .sandbox
        .write_script("hooks/post-rewrite", "{ echo \"$1\"; cat; } >../rewritten");
    series(&project, "main..HEAD --amend")
        .exits(0)
        .prints(&format!(
            "the branch lower is left on 1 old commit ({first:.11})"
        ))
        .prints(&format!(
            "origin/topic has 1 old commit ({first:.11}), already pushed"
        ))
        .prints(&format!(
            "refs/notes/commits are left on 1 old commit ({tip:.11})"
        ));
    let id = |revision: &str| project.git(&format!("rev-parse {revision}"));
    assert_eq!(id("lower"), first);
    assert_eq!(
        project.sandbox.read("rewritten"),
        format!("rebase\n{first} {}\n{tip} {}\n", id("HEAD~"), id("HEAD"))
    );

    project.git(&format!("reset --quiet --hard {tip}"));
    project.git("config rebase.updateRefs true");
    project.git("config notes.rewriteRef refs/notes/commits");
    project.sandbox.write_script("hooks/post-rewrite", "exit 1");
    series(&project, "main..HEAD --amend")
        .exits(0)
        .prints("Moved lower too")
        .prints("the branch busy is left")
        .prints("post-rewrite failed")
        .omits("refs/notes");
    assert_eq!([id("lower"), id("busy")], [id("HEAD~"), first]);
    assert_eq!(project.git("notes show HEAD"), "tested");
}
