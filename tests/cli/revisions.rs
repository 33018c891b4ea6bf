//! Revisions, series and bisect, on a small repository whose build copies a real driver.

use std::fs;

use crate::archive::Archive;
use crate::support::{Sandbox, finish, system_radv};

/// A driver that reads `ACO_DEBUF` in place of `ACO_DEBUG` is the regression.
pub const OPTIONS: &str = "--repo repo --gpu navi21 --env ACO_DEBUF=noopt";
pub const REGRESSION: &str = "s/ACO_DEBUG/ACO_DEBUF/";

pub struct Project {
    pub sandbox: Sandbox,
}

impl Project {
    pub fn new() -> Self {
        let project = Self {
            sandbox: Sandbox::with_shaders(2),
        };
        let build = format!(
            "set -e\ngit rev-parse HEAD >>{}\nif test -e broken; then echo 'error: it is broken'; exit 1; fi\n\
             mkdir -p out\nLC_ALL=C sed -f edits {} >out/libvulkan_radeon.so",
            project.sandbox.path("builds").display(),
            system_radv()
        );
        project.sandbox.write("repo/build.sh", build);
        project.sandbox.write(
            "shaderstat.toml",
            "[revisions]\nbuild = 'sh build.sh'\nbuilt = 'out'",
        );
        project.git("init --quiet --initial-branch=main");
        project.commit("start", "edits", Some(""));
        project.git("checkout --quiet -b topic");
        project
    }

    pub fn git(&self, line: &str) -> String {
        self.sandbox.git("repo", line)
    }

    pub fn commit(&self, subject: &str, file: &str, content: Option<&str>) -> String {
        match content {
            Some(text) => self.sandbox.write(&format!("repo/{file}"), text),
            None => fs::remove_file(self.sandbox.path("repo").join(file)).unwrap(),
        }
        self.git("add --all");
        self.git(&format!("commit --quiet -m '{subject}'"));
        self.git("rev-parse HEAD")
    }

    pub fn builds(&self) -> usize {
        self.sandbox.read("builds").lines().count()
    }

    pub fn snapshot(&self) -> Vec<(std::path::PathBuf, Vec<u8>)> {
        let entries = walkdir::WalkDir::new(self.sandbox.path("repo"))
            .sort_by_file_name()
            .into_iter()
            .flatten();
        entries
            .filter_map(|entry| Some((entry.path().to_owned(), fs::read(entry.path()).ok()?)))
            .collect()
    }
}

#[test]
fn each_revision_is_built_once_and_the_checkout_is_untouched() {
    let project = Project::new();
    let head = project.commit("regress", "edits", Some(REGRESSION));
    project
        .sandbox
        .write("repo/broken", "staged, not committed");
    project.git("add broken");
    let before = project.snapshot();
    let line = format!("compare shaders {OPTIONS} --base rev:main --head rev:HEAD");
    let mut command = project.sandbox.command(&line);
    let hooked = command.env("GIT_INDEX_FILE", project.sandbox.path("repo/.git/index"));
    let first = finish(hooked)
        .exits(0)
        .prints("Totals from 2 ")
        .says(&head[..11]);
    let second = project.sandbox.run(&line).exits(0).says("0 compiled");
    assert_eq!((project.builds(), first.stdout), (2, second.stdout));
    assert!(project.snapshot() == before);
    project.sandbox.run("cache info").prints("2 drivers");
    project
        .sandbox
        .run("cache clear")
        .exits(0)
        .says("2 built drivers");
}

#[test]
fn mistakes_are_named() {
    let project = Project::new();
    project.commit("break", "broken", Some(""));
    let run = |rest: &str| {
        project
            .sandbox
            .run(&format!("compare shaders --gpu navi21 {rest}"))
            .exits(2)
    };
    run("--repo repo --base rev:main --head rev:mian").says("`mian` names no commit");
    assert!(!project.sandbox.path("builds").exists());
    run("--repo repo --head rev:HEAD")
        .says("does not build")
        .says("error: it is broken");
    run("--repo repo --head rev:main --built elsewhere").says("left no driver at elsewhere");
    run("--repo repo --head rev:main --built ../out").says("leaves the checkout");
    run("--repo shaders --head rev:main").says("--repo");
    project
        .sandbox
        .run("series HEAD..main shaders --repo repo")
        .exits(2)
        .says("holds no commits");
}

#[test]
fn series_and_bisect_name_the_regression() {
    let project = Project::new();
    project.commit("first", "notes", Some("1"));
    project.commit("second", "notes", Some("2"));
    let broken = project.commit("break", "broken", Some(""));
    project.commit("mend", "broken", None);
    let culprit = project.commit("regress", "edits", Some(REGRESSION));
    project.commit("last", "notes", Some("3"));
    let sandbox = &project.sandbox;

    let found = sandbox
        .run(&format!("bisect main..HEAD shaders {OPTIONS}"))
        .exits(0)
        .says("Stepping over")
        .prints("Totals from 2 ");
    assert!(
        found.stdout.ends_with(&format!("{culprit} regress\n")),
        "{}",
        found.stdout
    );
    assert!(!found.stdout.contains("perhaps"));
    sandbox
        .run(&format!("bisect main shaders {OPTIONS} --max all=500%"))
        .exits(0)
        .prints("Gate passed: 2 of 2 pipelines judged")
        .prints("No commit is at fault");
    let idle = format!("{}..HEAD", &culprit[..11]);
    sandbox
        .run(&format!(
            "series {idle} shaders {OPTIONS} --max Instrs=none"
        ))
        .exits(0)
        .prints("with no fewer than 2 of 2 pipelines judged; 2 of 2 shaders judged\n")
        .prints("total Instrs is loosened from 0.1% to none (--max)");

    let series = sandbox
        .run(&format!("series main..HEAD shaders {OPTIONS} --gate"))
        .exits(1);
    assert_eq!(
        series.stdout.matches(": no change\n").count(),
        4,
        "{}",
        series.stdout
    );
    assert_eq!(series.stdout.matches("Totals from").count(), 1);
    assert!(!series.stdout.contains("\n\n\n"), "{}", series.stdout);
    series
        .prints(" regress\n\nfossil-db (navi21):\nTotals from 2 ")
        .prints(&format!(
            " mend (covers both this commit and {broken:.11}, "
        ))
        .prints("Whole series")
        .prints(&format!(
            "Does not build: {} break\nGate failed: {} regress\n",
            &broken[..11],
            &culprit[..11]
        ));
    let json = sandbox
        .run(&format!(
            "series main..HEAD shaders {OPTIONS} --format json"
        ))
        .exits(0);
    let document: serde_json::Value = serde_json::from_str(&json.stdout).unwrap();
    assert_eq!(
        document["summaries"][0]["rows"][4]["figures"]["affected"],
        2
    );
}

#[test]
fn bisect_compiles_only_what_differs_and_judges_whole_totals() {
    let project = Project::new();
    // The empty shader has nothing to optimise, so the regression leaves it alone.
    project
        .sandbox
        .write("shaders/empty.comp", crate::support::EMPTY_SHADER);
    project.commit("harmless", "edits", Some("s/nosched/Nosched/"));
    let culprit = project.commit("regress", "edits", Some(REGRESSION));
    project.commit("last", "notes", Some(""));
    let found = project
        .sandbox
        .run(&format!("bisect main..HEAD shaders {OPTIONS} --no-cache"))
        .exits(0);
    found
        .says("only the 2 pipelines")
        .says(&format!("{}: 2 pipelines: 2 compiled", &culprit[..11]))
        .prints("of 3) affected")
        .prints(&culprit);
}

#[test]
fn a_failure_is_repeated_by_its_revision_and_not_by_a_path_in_the_cache() {
    let project = Project::new();
    project
        .sandbox
        .write("crash.foz", Archive::crashing().to_bytes());
    let run = project
        .sandbox
        .run(&format!(
            "run crash.foz --driver rev:main {OPTIONS} -o a.jsonl"
        ))
        .exits(0);
    let line = run.repeat_arguments();
    project.sandbox.run("cache clear").exits(0);
    project.sandbox.run(line).says("building").says("SIGSEGV");
}

impl Project {
    /// Adds to `shaderstat.toml`, which then needs no option but the sides.
    pub fn with_defaults(sides: &str) -> Self {
        let project = Self::new();
        // The empty shader has nothing to optimise, so the regression leaves it alone.
        project
            .sandbox
            .write("shaders/empty.comp", crate::support::EMPTY_SHADER);
        let settings = format!(
            "{}\nrepo = 'repo'\n[defaults]\ncorpus = ['shaders']\ngpu = 'navi21'\n{sides}",
            project.sandbox.read("shaderstat.toml")
        );
        project.sandbox.write("shaderstat.toml", settings);
        project
    }
}
