//! `--slurm` on a real Slurm of three nodes, which `make slurm-test` starts and stops.

use std::fs;
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::revisions::{OPTIONS, Project, REGRESSION};
use crate::support::{Sandbox, finish, wait_until};

fn on_slurm(mut command: Command) -> Command {
    command.env(
        "SLURM_CONF",
        std::env::var_os("SLURM_CONF").expect("`make slurm-test` sets it"),
    );
    command
}

/// A wrapper that runs `action` in the workers of Slurm's tasks.
fn wrapper(sandbox: &Sandbox, action: &str) -> &'static str {
    sandbox.write(
        "wrapper.sh",
        format!("if test \"$SLURM_JOB_ID\"; then {action}; fi\nexec \"$@\""),
    );
    "--gpu navi21 --wrapper 'sh wrapper.sh'"
}

fn is_tidy(sandbox: &Sandbox) -> bool {
    fs::read_dir(sandbox.path("")).unwrap().all(|entry| {
        !entry
            .unwrap()
            .file_name()
            .to_string_lossy()
            .starts_with('.')
    })
}

#[test]
#[ignore = "needs Slurm"]
fn a_lost_shard_is_resubmitted_and_the_run_has_the_same_bytes() {
    let sandbox = Sandbox::with_shaders(5);
    let options = wrapper(
        &sandbox,
        "test $SLURM_ARRAY_TASK_ID = 2 && mkdir once && scancel ${SLURM_ARRAY_JOB_ID}_2 && sleep 60",
    );
    sandbox
        .run(&format!("run shaders {options} --no-cache -o local.jsonl"))
        .exits(0);
    let run = finish(&mut on_slurm(
        sandbox.command(&format!("run shaders {options} --slurm 3 -o a.jsonl")),
    ));
    run.exits(0)
        .says("shard 2 was lost")
        .says("3/3 shards done");
    assert_eq!(sandbox.read("a.jsonl"), sandbox.read("local.jsonl"));
    assert!(is_tidy(&sandbox));
}

#[test]
#[ignore = "needs Slurm"]
fn a_node_that_dies_costs_only_its_shard_and_each_node_has_its_own_cache() {
    let sandbox = Sandbox::with_shaders(6);
    // The node's daemon goes, and so do the job's own processes, from its stepd down.
    let death = "kill -9 $(cat $(dirname $SLURM_CONF)/n2.pid) $(ps -o ppid= -p $SLURM_TASK_PID) $SLURM_TASK_PID $PPID $$";
    let options = wrapper(
        &sandbox,
        &format!("test $SLURMD_NODENAME = n2 && mkdir died && {death}"),
    );
    sandbox
        .run(&format!("run shaders {options} --no-cache -o local.jsonl"))
        .exits(0);
    let run = finish(&mut on_slurm(
        sandbox.command(&format!("run shaders {options} --slurm 3 -o a.jsonl")),
    ));
    let mut revival = on_slurm(Command::new("/usr/sbin/slurmd"));
    revival
        .args(["-N", "n2"])
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    assert!(revival.status().unwrap().success());

    run.exits(0).says("was lost").says("3/3 shards done");
    assert!(sandbox.path("died").exists());
    assert_eq!(sandbox.read("a.jsonl"), sandbox.read("local.jsonl"));
    for node in ["n1", "n3"] {
        assert!(sandbox.path(format!("../cache-{node}")).exists(), "{node}");
    }
}

#[test]
#[ignore = "needs Slurm"]
fn compare_gives_the_same_report_even_with_idle_shards() {
    let sandbox = Sandbox::with_shaders(2);
    let line = "compare shaders --gpu navi21 --head-env ACO_DEBUG=noopt --no-cache";
    let spread = finish(&mut on_slurm(sandbox.command(&format!("{line} --slurm 3"))))
        .exits(0)
        .prints("Totals from 2 ");
    assert_eq!(spread.stdout, sandbox.run(line).stdout);
}

#[test]
#[ignore = "needs Slurm"]
fn a_shard_that_always_fails_shows_its_log() {
    let sandbox = Sandbox::with_shaders(1);
    let options = wrapper(&sandbox, "echo 'no driver on this node' >&2; exit 3");
    let run = finish(&mut on_slurm(
        sandbox.command(&format!("run shaders {options} --slurm 1 -o a.jsonl")),
    ));
    run.exits(2).says("3 times").says("no driver on this node");
}

#[test]
#[ignore = "needs Slurm"]
fn ctrl_c_cancels_the_job() {
    let sandbox = Sandbox::with_shaders(1);
    let options = wrapper(
        &sandbox,
        "echo $SLURM_JOB_NAME >name; mv name started; sleep 600",
    );
    let mut command =
        on_slurm(sandbox.command(&format!("run shaders {options} --slurm 4 -o a.jsonl")));
    let mut child = command.stderr(Stdio::null()).spawn().unwrap();
    wait_until(|| sandbox.path("started").exists());
    let name = format!("--name={}", sandbox.read("started").trim());
    let is_queued = || {
        !finish(on_slurm(sandbox.program("squeue")).args(["--noheader", &name]))
            .exits(0)
            .stdout
            .is_empty()
    };
    assert!(is_queued());
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    child.wait().unwrap();
    wait_until(|| !is_queued());
    assert!(is_tidy(&sandbox) && !sandbox.path("a.jsonl").exists());
}

#[test]
#[ignore = "needs Slurm"]
fn history_finds_the_same_steps() {
    let project = Project::new();
    project
        .sandbox
        .write("shaders/empty.comp", crate::support::EMPTY_SHADER);
    project.commit("regress", "edits", Some(REGRESSION));
    project.idle_commits(1);
    let line = format!("history main..HEAD shaders {OPTIONS} --store spread --slurm 2");
    let spread = finish(&mut on_slurm(project.sandbox.command(&line)))
        .exits(0)
        .prints("1 step");
    // Two jobs are the samples. Three more compile the two pipelines that differ: one checks each
    // sample, and one measures the commit between them. That is the step, so the last two compile
    // it whole and check it.
    assert_eq!(spread.stderr.matches("submitted 2 shards").count(), 7);
    assert_eq!(spread.stdout, project.history("").stdout);
    assert!(is_tidy(&project.sandbox));
}
