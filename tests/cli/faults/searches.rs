//! What `history` and `bisect` do not compile hides nothing.

use crate::revisions::{OPTIONS, Project, REGRESSION};
use crate::support::CRASH;

#[test]
fn a_loss_that_is_undone_between_two_samples_is_two_steps() {
    let endings = [
        ("restore the file", String::new()),
        ("reverse the hunk", "# one\n# two\n# three\n".to_owned()),
        ("Fixes: ID", format!("# one\n# {REGRESSION}\n")),
        ("Revert \"regress\"", "# none\n".to_owned()),
    ];
    for (subject, edits) in endings {
        let project = Project::new();
        if !edits.is_empty() {
            project.commit("prepare", "edits", Some("# one\n# two\n"));
            project.git("branch --force main");
        }
        let before = project.sandbox.read("repo/edits");
        let loss = project.commit("regress", "edits", Some(&format!("{REGRESSION}\n{before}")));
        project.idle_commits(1);
        project.commit("break", "broken", Some(""));
        std::fs::remove_file(project.sandbox.path("repo/broken")).unwrap();
        let subject = subject.replace("ID", &loss[..12]);
        let mend = project.commit(&subject, "edits", Some(&edits));
        project
            .history("")
            .exits(0)
            .prints("2 steps in 5 commits")
            .prints(&loss[..11])
            .prints(&mend[..11]);
    }
}

#[test]
fn a_history_remembers_crashes_that_did_not_recur() {
    let project = Project::new();
    project.commit("other build", "edits", Some("s/nosched/Nosched/"));
    // The first worker of each new driver is well, and so is every second one after it.
    project.sandbox.write(
        "wrapper.sh",
        format!(
            "if grep -q Nosched \"$(dirname \"$VK_DRIVER_FILES\")\" -r; then\n\
             echo >>count; test $(($(wc -l <count) % 2)) = 1 && {{ {CRASH}; }}\nfi\nexec \"$@\""
        ),
    );
    project.history("-j1 --wrapper 'sh wrapper.sh'").exits(0);
    assert!(
        project
            .sandbox
            .read("store/navi21/commits.jsonl")
            .contains("\"flaky\"")
    );
    project
        .sandbox
        .run("gate history:store@main history:store@HEAD --repo repo")
        .prints("flaky");
}

#[test]
fn bisect_judges_its_culprit_and_the_parent_on_the_whole_corpus() {
    let project = Project::new();
    let sandbox = &project.sandbox;
    sandbox.write(
        "shaders/flat.frag",
        "#version 450\nvoid main() { discard; }",
    );
    // The first commit hurts only the fragment shader, which is the same again at the end.
    let first = project.commit("detour", "edits", Some("s/pswave32/pswave33/"));
    project.commit("regress", "edits", Some("s/cswave32/cswave33/"));
    let options = "--env RADV_PERFTEST=pswave33,cswave33 --max-per-shader VGPRs=0";
    sandbox
        .run(&format!("bisect main..HEAD shaders {OPTIONS} {options}"))
        .exits(0)
        .prints(&format!("First commit that fails the gate: {first}"));
}
