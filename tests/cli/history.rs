//! `history` and its store, on a small repository whose build copies a real driver.

use std::fs;
use std::process::Stdio;

use crate::revisions::{OPTIONS, Project, REGRESSION};
use crate::support::{Finished, Sandbox, project, small_shader, wait_until};

impl Project {
    /// Commits that change no shader, but each need a build.
    pub fn idle_commits(&self, count: usize) -> Vec<String> {
        let commit = |_| self.commit("idle", "notes", Some(&self.git("rev-parse HEAD")));
        (0..count).map(commit).collect()
    }

    pub fn history(&self, options: &str) -> Finished {
        self.sandbox.run(&format!(
            "history main..HEAD shaders {OPTIONS} --store store {options}"
        ))
    }

    fn between(&self, command: &str, from: &str, to: &str) -> Finished {
        self.sandbox.run(&format!(
            "{command} history:store@{from} history:store@{to} --repo repo --format commit"
        ))
    }

    fn store(&self) -> Vec<Vec<u8>> {
        let files = walkdir::WalkDir::new(self.sandbox.path("store")).sort_by_file_name();
        files
            .into_iter()
            .flatten()
            .flat_map(|entry| fs::read(entry.path()))
            .collect()
    }
}

#[test]
fn forty_commits_with_one_step_take_few_builds_and_later_calls_only_the_new() {
    let project = Project::new();
    project
        .sandbox
        .write("shaders/empty.comp", crate::support::EMPTY_SHADER);
    let before = project.idle_commits(22);
    let subject =
        "aco: a subject that is far too long to fit into the usual sixty columns of a table";
    let step = project.commit(subject, "edits", Some(REGRESSION));
    project.idle_commits(17);
    let first = project
        .history("")
        .exits(0)
        .prints("navi21: 1 step in 41 commits, of which 8 had to be compiled")
        .prints(&format!("{} {subject} ", &step[..11]))
        .says(&format!("{}: 2 pipelines:", &step[..11]));
    assert_eq!(project.builds(), 8);

    // The step's figures are those of the whole corpus, though only what changed is stored.
    let json = |finished: Finished| {
        serde_json::from_str::<serde_json::Value>(&finished.exits(0).stdout).unwrap()
    };
    let direct = json(project.sandbox.run(&format!(
        "series {step}~..{step} shaders {OPTIONS} --format json"
    )));
    let stored = json(project.history("--format json"));
    assert_eq!(
        stored["summaries"][0]["rows"],
        direct["summaries"][0]["rows"]
    );

    project.sandbox.run("cache clear").exits(0);
    let builds = project.builds();
    let store = project.store();
    assert_eq!(project.history("").exits(0).stdout, first.stdout);
    let block = direct["summaries"][0]["rows"][0]["block"].as_str().unwrap();
    project
        .between("report", "main", "HEAD")
        .exits(0)
        .prints(block)
        .omits("undone");
    project
        .between("report", &before[2][..8], "")
        .exits(0)
        .prints(block)
        .prints("was not built, and has the results that");
    project.between("gate", &step, "topic").exits(0);
    assert!(project.builds() == builds && project.store() == store);

    project.idle_commits(3);
    project.history("").exits(0).prints("1 step in 44 commits");
    assert_eq!(project.builds(), builds + 1);
    let line = "compare shaders --repo repo --base history:store@main --head rev:HEAD \
        --env ACO_DEBUF=noopt";
    project
        .sandbox
        .run(line)
        .exits(0)
        .prints("Totals from 2 (66.67% of 3)");
}

#[test]
fn commits_that_do_not_build_are_stepped_over_and_named() {
    let project = Project::new();
    let broken = project.commit("break", "broken", Some(""));
    project.sandbox.write("repo/edits", REGRESSION);
    let step = project.commit("mend", "broken", None);
    let last = project.commit("break again", "broken", Some("2"));
    project.history("").exits(0)
        .prints(&format!("{}: this step may be the doing of 1 commit just before it that had no working driver: {} break", &step[..11], &broken[..11]))
        .prints(&format!("{} break again does not build, and the next call tries it again", &last[..11]));
    project
        .between("report", "main", &broken)
        .exits(2)
        .says("break does not build");
    project
        .between("report", "main", "HEAD")
        .exits(2)
        .says("has no commit");
    (project
        .sandbox
        .run("history main..HEAD shaders --repo repo --build false --built out --store other")
        .exits(2))
    .says("no commit from");
}

#[test]
fn a_killed_call_resumes() {
    let project = Project::new();
    project.idle_commits(2);
    let hold = project.sandbox.path("hold");
    let build = project.sandbox.read("repo/build.sh");
    let waiting = format!(
        "while test -e {0}; do echo >{0}; sleep 0.1; done\n{build}",
        hold.display()
    );
    project.commit("slow", "build.sh", Some(&waiting));
    project.commit("regress", "edits", Some(REGRESSION));
    project.sandbox.write("hold", "");
    let line = format!("history main..HEAD shaders {OPTIONS} --store store --every 2");
    let mut child = project
        .sandbox
        .command(&line)
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    wait_until(|| !project.sandbox.read("hold").is_empty());
    project
        .history("")
        .exits(2)
        .says("another shaderstat is adding to store");
    rustix::process::kill_process(
        rustix::process::Pid::from_child(&child),
        rustix::process::Signal::TERM,
    )
    .unwrap();
    child.wait().unwrap();
    fs::remove_file(hold).unwrap();
    project
        .sandbox
        .run("history --store store")
        .exits(0)
        .prints("0 steps in 3 commits");
    project.sandbox.run("cache clear").exits(0);
    project
        .sandbox
        .run(&line)
        .exits(0)
        .prints("1 step in 5 commits");
    assert_eq!(project.builds(), 4);
}

#[test]
fn a_changed_corpus_is_never_the_compilers_doing() {
    let project = Project::new();
    let boundary = project.idle_commits(1).remove(0);
    project.history("").exits(0);
    project
        .sandbox
        .write("shaders/s0.comp", small_shader(0).replace("abs(", "sin("));
    project.sandbox.write("shaders/s2.comp", small_shader(2));
    project.idle_commits(1);
    project
        .history("")
        .exits(0)
        .prints("0 steps in 3 commits")
        .prints("new segment: the corpus changed");
    project
        .between("gate", "main", "HEAD")
        .exits(0)
        .prints("Totals from 0 (0.00% of 1)")
        .says("1 of 3 pipelines judged")
        .prints("head: not compared: 2 pipelines that changed where a new segment");
    project
        .between("gate", "main", &boundary)
        .exits(0)
        .prints("of 2)")
        .omits("segment");
    project
        .between("gate", &boundary, "HEAD")
        .exits(0)
        .prints("of 3)")
        .omits("segment");
    project
        .history("--env ACO_DEBUG=noopt")
        .exits(0)
        .prints("0 steps")
        .prints("new segment: the options changed");
}

#[test]
fn a_change_in_the_machine_is_not_blamed_on_the_next_commit() {
    let project = Project::new();
    project.sandbox.write("wrapper.sh", "exec \"$@\"");
    project.idle_commits(1);
    project.history("--wrapper 'sh wrapper.sh'").exits(0);
    project
        .sandbox
        .write("wrapper.sh", "ACO_DEBUG=noopt exec \"$@\"");
    project.idle_commits(2);
    project
        .history("--wrapper 'sh wrapper.sh'")
        .exits(0)
        .prints("0 steps in 4 commits")
        .prints("new segment: the stored results could not be repeated");
}

#[test]
fn a_rewritten_branch_replaces_its_old_end_and_loses_nothing() {
    let project = Project::new();
    project.idle_commits(2);
    let old = project.commit("first try", "edits", Some(REGRESSION));
    project.history("").exits(0).prints("first try");
    project.git("reset --quiet --hard HEAD~");
    project.idle_commits(1);
    project.commit("second try", "edits", Some(&format!("{REGRESSION}\n")));
    project
        .history("")
        .exits(0)
        .prints("1 step in 5 commits")
        .prints("second try")
        .prints("the branch no longer has 1 commit of the store")
        .omits("first try");
    project
        .between("report", "main", &old)
        .exits(0)
        .prints("Totals from 2 ");
    let builds = project.builds();
    project.git(&format!("reset --quiet --hard {old}"));
    project
        .history("")
        .exits(0)
        .prints("first try")
        .omits("second try");
    assert_eq!(project.builds(), builds);
}

#[test]
fn one_store_has_several_gpus() {
    let project = Project::new();
    project.commit("regress", "edits", Some(REGRESSION));
    project
        .history("--gpu polaris10")
        .exits(0)
        .prints("navi21: 1 step")
        .prints("polaris10: 1 step");
    assert_eq!(project.builds(), 2);
    project
        .between("report", "main", "HEAD")
        .exits(2)
        .says("has the history of navi21, polaris10");
    project
        .between("report --gpu polaris10", "main", "HEAD")
        .exits(0)
        .prints("fossil-db (polaris10):");
    let line = "compare shaders --repo repo --base history:store@main --head history:store@HEAD --gpu navi21,polaris10 --format commit";
    project
        .sandbox
        .run(line)
        .exits(0)
        .prints("fossil-db (navi21):")
        .prints("fossil-db (polaris10):");
}

/// Holds the store of format version 1 as `store`. Its figures are made up, and it never changes.
pub fn with_store() -> Sandbox {
    let sandbox = Sandbox::new();
    let kept = project("tests/data/formats/history-v1");
    for entry in walkdir::WalkDir::new(&kept)
        .into_iter()
        .flatten()
        .filter(|entry| entry.path().is_file())
    {
        let name = entry.path().strip_prefix(&kept).unwrap().display();
        sandbox.write(&format!("store/{name}"), fs::read(entry.path()).unwrap());
    }
    sandbox
}

#[test]
fn the_first_format_opens_whole_however_git_checks_it_out() {
    let sandbox = with_store();
    let whole = sandbox.run("history --store store").exits(0).stdout;
    insta::assert_snapshot!(whole, @"
    a630, gl: 1 step in 2 commits, of which 2 had to be compiled (aaaa1000000..aaaa2000000)
    Commit (a630, gl)                Affected  Instrs
    aaaa2000000 ir3: fold constants         1  -5.71%

    Never won back: nothing

    navi21: 3 steps in 7 commits, of which 5 had to be compiled (aaaa1000000..aaaa8000000)
    Commit (navi21)                                                        Affected  MaxWaves  Instrs   VGPRs  SpillVGPRs
    aaaa3000000 aco: <img src=x onerror=alert(1)> </script> schedule less         3    -4.55%  +4.76%  +9.09%           .
    aaaa4000000 nir: a commit that does not build                                 -         -       -       -           -  does not build
    aaaa5000000 nir: fold more, and crash                                         3         .  -3.33%       .       -inf%  newly failing: sky/0000000000000006 crashed (SIGSEGV)
    aaaa5000000 nir: fold more, and crash                                         -         -       -       -           -  new segment: the corpus changed
    aaaa7000000 aco: win some back                                                2         .  -2.65%       .           .

    Warning: aaaa5000000: this step may be the doing of 1 commit just before it that had no working driver: aaaa4000000 nir: a commit that does not build

    Never won back:
      aaaa5000000 nir: fold more, and crash
        Failures +1
        note: this step may be the doing of 1 commit just before it that had no working driver: aaaa4000000 nir: a commit that does not build
      aaaa3000000 aco: <img src=x onerror=alert(1)> </script> schedule less
        VGPRs +16 (9.09%), MaxWaves -4 (4.55%), Instrs +10 (0.60%)
    ");
    let json = sandbox
        .run("history --store store/navi21 --format json")
        .stdout;
    let json: serde_json::Value = serde_json::from_str(&json).unwrap();
    let loss = &json["summaries"][0]["never_won_back"][3];
    assert_eq!(loss["statistic"], "Instrs");
    assert_eq!([&loss["at_least"], &loss["amount"]], [10, 10]);
    for track in ["navi21", "a630-gl"] {
        for file in fs::read_dir(sandbox.path("store").join(track))
            .unwrap()
            .flatten()
        {
            let text = fs::read_to_string(file.path()).unwrap();
            fs::write(
                file.path(),
                format!("\u{feff}{}\r\n", text.replace('\n', "\r\n")),
            )
            .unwrap();
        }
    }
    assert_eq!(sandbox.run("history --store store").exits(0).stdout, whole);
    let line = "report history:store@aaaa1 history:store@aaaa2 --gpu a630 --format commit";
    sandbox
        .run(line)
        .exits(0)
        .prints("total instructions in shared programs: 70 -> 66 (-5.71%)");
}

#[test]
fn a_damaged_store_is_named_and_left_as_it_is() {
    let index = "store/navi21/commits.jsonl";
    type Edit = fn(&str) -> String;
    let edits: [(Edit, &str); 5] = [
        (
            |text| text.replacen("\"version\":1", "\"version\":2", 1),
            "upgrade shaderstat",
        ),
        (
            |text| text[..text.rfind("{\"tips").unwrap()].to_owned(),
            "commits.jsonl: it is cut short",
        ),
        (
            |text| text.replacen("\n{", "\n<<<<<<< HEAD\n{", 1),
            "line 2 is damaged",
        ),
        (
            |text| text.replacen("\"date\"", "\"after\":2,\"date\"", 1),
            "in a circle",
        ),
        (
            |text| text.replacen(".txt", "0.txt", 1),
            "restore it from git",
        ),
    ];
    for (edit, words) in edits {
        let sandbox = with_store();
        sandbox.write(index, edit(&sandbox.read(index)));
        sandbox.run("history --store store").exits(2).says(words);
    }
    let sandbox = with_store();
    let text = sandbox.read(index);
    let file = format!(
        "store/navi21/{}",
        text.split("\"changes\":\"")
            .nth(1)
            .unwrap()
            .split('"')
            .next()
            .unwrap()
    );
    sandbox.write(&file, sandbox.read(&file).replace("\n0,", "\n1,"));
    sandbox
        .run("history --store store")
        .exits(2)
        .says("does not have the checksum in its name");
    sandbox
        .run(&format!("history --store store -o {index}"))
        .exits(2)
        .says("must end in .html");
}
