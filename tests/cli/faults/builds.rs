//! The driver that is measured is the one that the sources, as they stand, give.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Stdio;

use crate::revisions::{Project, REGRESSION};
use crate::support::{Finished, finish, has_ended, system_radv, wait_until};

const SIDE: &str = "shaders --repo repo --gpu navi21 --env ACO_DEBUF=noopt";

/// Gates `head` against the system's driver, which it equals unless it was built with the regression.
fn gate(project: &Project, head: &str) -> Finished {
    project.sandbox.run(&gate_line(head))
}

fn gate_line(head: &str) -> String {
    format!(
        "compare {SIDE} --gate --base {} --head {head}",
        system_radv()
    )
}

/// Commits a build that runs `first`, and then makes the driver with the edits in the file `edits`.
fn build_with(project: &Project, first: &str, edits: &str) {
    let script = project
        .sandbox
        .read("repo/build.sh")
        .replace("-f edits", &format!("-f {edits}"));
    project.commit(
        "another build",
        "build.sh",
        Some(&format!("{first}\n{script}")),
    );
}

/// Starts the build of HEAD, and kills shaderstat once that has written `started`.
fn kill_during_build(project: &Project) {
    let mut command = project.sandbox.command(&gate_line("rev:HEAD"));
    let mut child = command.stderr(Stdio::null()).spawn().unwrap();
    let started = project.sandbox.path("started");
    wait_until(|| fs::read_to_string(&started).is_ok_and(|text| text.ends_with('\n')));
    child.kill().unwrap();
    child.wait().unwrap();
}

#[test]
fn a_build_ends_with_a_killed_shaderstat() {
    let project = Project::new();
    let started = project.sandbox.path("started");
    build_with(
        &project,
        &format!("sleep 90 &\necho $! >{}\nwait", started.display()),
        "edits",
    );
    kill_during_build(&project);
    let sleeper = project.sandbox.read("started");
    wait_until(|| has_ended(sleeper.trim()));
    assert!(!project.sandbox.path("builds").exists());
}

#[test]
fn a_build_that_outlives_shaderstat_leaves_nothing_in_the_next_driver() {
    let project = Project::new();
    // A slow compiler that has read its source ignores SIGTERM, and writes its object late.
    let compile = format!(
        "if test -e slow; then trap '' TERM; source=$(cat edits); echo >{}; sleep 3; echo \"$source\" >object; exit; fi\n\
         cp edits object; sleep 4",
        project.sandbox.path("started").display()
    );
    build_with(&project, &compile, "object");
    project.commit("be slow", "slow", Some(""));
    project.commit("regress", "edits", Some(REGRESSION));
    kill_during_build(&project);
    gate(&project, "rev:HEAD~2").exits(0);
}

#[test]
fn a_server_that_a_build_starts_does_not_keep_the_tree_locked() {
    let project = Project::new();
    build_with(&project, "setsid sleep 20 >/dev/null 2>&1 &", "edits");
    gate(&project, "rev:HEAD").exits(0);
    project.commit("regress", "edits", Some(REGRESSION));
    gate(&project, "rev:HEAD").exits(1).omits("waiting for");
}

#[test]
fn an_edit_of_a_script_outside_the_checkout_is_built_from_scratch() {
    let project = Project::new();
    let sandbox = &project.sandbox;
    // Like Make with new flags, the script leaves an object that is there as it is.
    let flags = |edits: &str| format!("test -e object || echo '{edits}' >object");
    build_with(&project, "", "object");
    sandbox.write_script(
        "tools/outer",
        ". \"$(dirname \"$0\")/flags.sh\"\nsh build.sh",
    );
    let by_path = format!(
        "{} | tee {}",
        sandbox.path("tools/outer").display(),
        sandbox.path("log").display()
    );
    for command in [by_path.as_str(), "outer"] {
        let run = || {
            let mut gate = sandbox.command(&gate_line("rev:HEAD"));
            finish(
                gate.args(["--build", command, "--built", "out"])
                    .env("PATH", sandbox.search_path(&["tools"])),
            )
        };
        sandbox.write("tools/flags.sh", flags(""));
        run().exits(0).says("building");
        run().exits(0).omits("building");
        sandbox.write("tools/flags.sh", flags(REGRESSION));
        run().exits(1).says("building");
    }
}

#[test]
fn a_file_that_the_build_writes_outside_is_named_and_costs_no_build_from_scratch() {
    let project = Project::new();
    let sandbox = &project.sandbox;
    let count = format!("echo >>count; cp count {}", sandbox.path("count").display());
    build_with(&project, &count, "edits");
    for _ in 0..2 {
        gate(&project, "rev:HEAD")
            .exits(0)
            .says("count changed during the build");
    }
    assert_eq!(sandbox.read("count"), "\n\n");
}

#[test]
fn a_variable_that_the_build_names_is_one_of_its_inputs() {
    let project = Project::new();
    build_with(&project, "echo \"$MY_EDITS\" >object", "object");
    gate(&project, "rev:HEAD").exits(0);
    finish(
        project
            .sandbox
            .command(&gate_line("rev:HEAD"))
            .env("MY_EDITS", REGRESSION),
    )
    .exits(1);
}

#[test]
fn an_edit_of_what_a_link_leads_to_is_built() {
    for (target, edits) in [
        ("outside/edits", "link"),
        ("outside", "link/e*"),
        ("../outside/edits", "link"),
    ] {
        let project = Project::new();
        let sandbox = &project.sandbox;
        sandbox.write("outside/edits", "");
        let target = if target.starts_with("..") {
            target.into()
        } else {
            sandbox.path(target)
        };
        symlink(target, sandbox.path("repo/link")).unwrap();
        build_with(&project, "", edits);
        gate(&project, "worktree").exits(0);
        gate(&project, "worktree").exits(0).omits("building");
        sandbox.write("outside/edits", REGRESSION);
        gate(&project, "worktree").exits(1);
    }
}

#[test]
fn an_ignored_file_is_named_and_the_advice_gets_it_built() {
    let project = Project::new();
    let sandbox = &project.sandbox;
    sandbox.write("repo/.gitignore", "local\nout\n*.pyc\n/build\n");
    build_with(&project, "cat edits local >object", "object");
    for name in ["out/a", "tools/a.pyc", "build/build.ninja"] {
        sandbox.write(&format!("repo/{name}"), "");
    }
    gate(&project, "worktree").exits(0).omits("ignores");

    sandbox.write("repo/local", REGRESSION);
    project.git("init --quiet nested");
    sandbox.write("repo/nested/source.c", "");
    gate(&project, "worktree")
        .prints("another repository: local, nested;")
        .says("git add --force --intent-to-add");
    project.git("add --force --intent-to-add local");
    gate(&project, "worktree")
        .exits(1)
        .says("another repository: nested;");
}

#[test]
fn a_submodule_is_built_as_it_stands_or_named() {
    let project = Project::new();
    let sandbox = &project.sandbox;
    project.git("clone --quiet . ../library");
    let address = sandbox.path("library");
    project.git(&format!(
        "-c protocol.file.allow=always submodule --quiet add {} sub",
        address.display()
    ));
    build_with(&project, "cat edits sub/edits >object", "object");
    gate(&project, "worktree")
        .exits(0)
        .omits("uncommitted")
        .omits("submodule");

    sandbox.write("repo/sub/edits", REGRESSION);
    let before = project.snapshot();
    gate(&project, "worktree").exits(1);
    gate(&project, "worktree").exits(1).omits("building");
    assert!(project.snapshot() == before);

    project.git("-C sub commit --quiet --all -m regress");
    project.commit("take the regression", "notes", Some(""));
    gate(&project, "rev:HEAD~").exits(0);
    gate(&project, "rev:HEAD").exits(1);

    // The tree must not keep the last commit's submodule for one that is missing or gone.
    let id = "1".repeat(40);
    project.git(&format!("update-index --cacheinfo 160000,{id},sub"));
    project.git("commit --quiet -m unknown");
    for _ in 0..2 {
        gate(&project, "rev:HEAD")
            .exits(0)
            .says("lacks commit 11111111111 of the submodule sub");
    }
    gate(&project, "worktree").exits(1);
    project.git("rm --quiet --force --cached sub");
    project.git("commit --quiet -m gone");
    sandbox.write("repo/notes", "another tree");
    project.git("commit --quiet -m notes notes");
    gate(&project, "rev:HEAD").exits(0);
}

#[test]
fn the_time_of_the_build_is_not_that_of_the_compile() {
    let project = Project::new();
    build_with(&project, "sleep 6", "edits");
    let run = project
        .sandbox
        .run(&format!("run {SIDE} --driver rev:HEAD -o a.jsonl"))
        .exits(0);
    let seconds = |word: &str| -> f64 {
        let line = run.stderr.lines().find(|line| line.contains(word)).unwrap();
        line.rsplit(' ').nth(1).unwrap().parse().unwrap()
    };
    assert!(
        seconds("built ") >= 6.0 && seconds(" compiled, ") < 6.0,
        "{}",
        run.stderr
    );
}
