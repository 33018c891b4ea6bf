//! The checkout as a side, `[defaults]`, and clones and caches as CI has them.

use std::fs;

use crate::revisions::{Project, REGRESSION};
use crate::support::{Sandbox, finish};

pub const SIDES: &str = "base = 'rev:main'\nhead = 'worktree'";
const TURN: &str = "compare --env ACO_DEBUF=noopt";

#[test]
fn a_turn_builds_the_checkout_as_it_stands_and_leaves_it_alone() {
    let project = Project::with_defaults(SIDES);
    let sandbox = &project.sandbox;
    project.git("update-index --assume-unchanged edits");
    sandbox.write("repo/edits", REGRESSION);
    for name in ["build/build.ninja", "build/broken", "a.foz", ".edits.swp"] {
        sandbox.write(&format!("repo/{name}"), "");
    }
    let before = project.snapshot();
    let first = sandbox
        .run(TURN)
        .exits(0)
        .prints("Totals from 2 (66.67% of 3)")
        .says("with uncommitted edits");
    assert!(!first.stderr.contains("built without"));
    assert!(project.snapshot() == before);

    fs::remove_dir_all(sandbox.path("repo/build")).unwrap();
    for _ in 0..2 {
        finish(
            sandbox
                .command(&format!("{TURN} -o report.txt"))
                .current_dir(sandbox.path("repo")),
        )
        .exits(0);
    }
    fs::remove_file(sandbox.path("repo/report.txt")).unwrap();
    sandbox
        .run("show s0 --env ACO_DEBUF=noopt")
        .exits(0)
        .prints("\n@@ ");
    project.git("update-index --no-assume-unchanged edits");
    project.git("commit --quiet --all -m regress");
    sandbox
        .run(&format!("{TURN} --head rev:HEAD"))
        .prints("Totals from 2 ");
    assert_eq!(project.builds(), 2);

    sandbox.write("repo/broken", "untracked");
    sandbox
        .run(TURN)
        .exits(2)
        .says("the worktree does not build")
        .says("error: it is broken");
}

#[test]
fn options_go_before_defaults_and_a_baseline_brings_its_corpus_and_gpu() {
    let sandbox = Sandbox::with_shaders(2);
    sandbox.run("compare").exits(2).says("[defaults]");
    sandbox.write("shaderstat.toml", "[defaults]\ncorpus = 'shaders'\ngpu = ['navi10', 'vega10']\nhead = 'slow'\n[config.slow]\nenv.ACO_DEBUG = 'noopt'\nlabel = 'unoptimised'");
    let run = finish(
        sandbox
            .command("compare --format commit")
            .current_dir(sandbox.path("shaders")),
    );
    run.prints("(navi10, unoptimised):\nTotals from 2 ")
        .prints("(vega10, unoptimised):");
    sandbox
        .run("run -o a.jsonl")
        .exits(0)
        .says("navi10")
        .says("ACO_DEBUG=noopt");
    sandbox
        .run("baseline save one shaders/s1.comp --gpu polaris10")
        .exits(0);
    sandbox
        .run("compare --base one --format commit")
        .exits(0)
        .prints("(polaris10, unoptimised):\nTotals from 0 (0.00% of 1)");
    sandbox
        .run("baseline update one")
        .exits(0)
        .says("polaris10");
}

#[test]
fn a_folder_named_worktree_is_still_a_driver_and_mesa_gets_a_hint() {
    let sandbox = Sandbox::with_shaders(1);
    let line = "compare shaders --gpu navi21";
    assert!(!sandbox.run(line).stderr.contains("worktree"));
    sandbox.write("meson.build", "project(\n  'mesa',");
    sandbox.write(".git/HEAD", "");
    sandbox.run(line).exits(0).says("--head worktree");
    sandbox.write("worktree/.keep", "");
    sandbox
        .run(&format!("{line} --head worktree"))
        .exits(2)
        .says("holds no Vulkan driver");
}

#[test]
fn shallow_sparse_and_partial_clones_work_or_say_what_to_do() {
    let project = Project::with_defaults(SIDES);
    project.commit("a folder", "sub/needed", Some(""));
    let script = format!(
        "test -e sub/needed || exit\n{}",
        project.sandbox.read("repo/build.sh")
    );
    project.commit("need it", "build.sh", Some(&script));
    project.git("config uploadpack.allowFilter true");
    let address = format!("file://{}", project.sandbox.path("repo").display());
    project.git(&format!(
        "clone --quiet --depth 1 --sparse --filter=blob:none {address} ../clone"
    ));
    assert!(!project.sandbox.path("clone/sub").exists());
    project.sandbox.write("clone/edits", REGRESSION);
    let run = |rest: &str| project.sandbox.run(&format!("{TURN} --repo clone {rest}"));
    run("--base rev:HEAD").exits(0).prints("Totals from 2 ");
    run("--base rev:HEAD~")
        .exits(2)
        .says("git fetch --unshallow");
}

#[test]
fn a_restored_cache_leaves_unchanged_files_as_they_are() {
    let project = Project::with_defaults(SIDES);
    let sandbox = &project.sandbox;
    sandbox.run("run -o a.jsonl").exits(0);
    let shell = |line: &str| {
        finish(sandbox.program("sh").args(["-c", line]))
            .exits(0)
            .stdout
    };
    let date = "stat -c %y ../cache/revisions/trees/*/tree/build.sh";
    let before = shell(&format!(
        "cp -a ../cache ../restored && rm -r ../cache && mv ../restored ../cache && {date}"
    ));
    project.commit("regress", "edits", Some(REGRESSION));
    sandbox.run("run -o a.jsonl").exits(0).says("building");
    assert_eq!(shell(date), before);
}
