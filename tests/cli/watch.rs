//! `compare --watch`, in a real terminal.

use std::fs::{self, File};
use std::io::Write;
use std::process::Stdio;

use crate::revisions::{Project, REGRESSION};
use crate::support::{BINARY, has_ended, wait_until};
use crate::worktree::SIDES;

#[test]
fn every_save_gives_a_turn_and_ends_the_one_before() {
    let project = Project::with_defaults(SIDES);
    let sandbox = &project.sandbox;
    let slow = format!(
        "if test -e new/slow; then echo $$ >{}; sleep 600; fi\n",
        sandbox.path("sleeper").display()
    );
    project.commit(
        "slow on cue",
        "build.sh",
        Some(&(slow + &sandbox.read("repo/build.sh"))),
    );
    sandbox
        .run("compare --watch --head rev:HEAD")
        .exits(2)
        .says("one side must be `worktree`");
    sandbox.write("repo/edits", REGRESSION);
    let whole = crate::archive::Archive::good().to_bytes();
    sandbox.write("shaders/cut.foz", &whole[..40]);
    let mut script = sandbox.program("script");
    script.args([
        "-qefc",
        "\"$BINARY\" compare --watch --env ACO_DEBUF=noopt",
        "/dev/null",
    ]);
    script
        .env("BINARY", BINARY)
        .env("TERM", "xterm")
        .stdin(Stdio::piped());
    let mut terminal = script
        .stdout(File::create(sandbox.path("screen")).unwrap())
        .spawn()
        .unwrap();
    let mut seen = 0;
    let mut expect = |texts: &[&str]| {
        for text in texts {
            wait_until(|| {
                let screen = fs::read(sandbox.path("screen")).unwrap();
                memchr::memmem::find(&screen[seen..], text.as_bytes())
                    .map(|at| seen += at + text.len())
                    .is_some()
            });
        }
    };
    expect(&[
        "fossil-db (navi21):",
        "Totals from 2 (66.67% of 3)",
        "\u{1b}[31m+",
        "watching",
    ]);

    sandbox.write("repo/broken", "");
    expect(&["does not build", "error: it is broken", "watching"]);

    sandbox.write("repo/new/slow", "");
    wait_until(|| {
        fs::read_to_string(sandbox.path("sleeper")).is_ok_and(|text| text.ends_with('\n'))
    });
    fs::remove_file(sandbox.path("repo/broken")).unwrap();
    sandbox.write("repo/edits", "");
    fs::remove_file(sandbox.path("repo/new/slow")).unwrap();
    expect(&[
        "starts over",
        "partial: only the 2",
        "Totals from 0 (0.00% of 2)",
        "2 of 2 shaders changed",
        "Totals from 0 (0.00% of 3)",
        "watching",
    ]);
    let screen = sandbox.read("screen");
    let warnings = screen
        .lines()
        .filter(|line| line.contains("warning") && line.contains("cut.foz"));
    assert_eq!(warnings.count(), 1, "{screen}");
    assert!(has_ended(sandbox.read("sleeper").trim()));

    terminal.stdin.as_ref().unwrap().write_all(b"\x03").unwrap();
    assert_eq!(terminal.wait().unwrap().code(), Some(130));
}
