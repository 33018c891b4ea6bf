//! The examples of the README and the guide run as printed, and the manual's links lead somewhere.

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::Path;

use regex::Regex;
use wildmatch::WildMatch;

use crate::support::{
    Sandbox, finish, link_intel_shim, project, system_radv, unpacked, wait_until,
};

/// Each fenced block's first line, and its text.
fn blocks(page: &str) -> Vec<(String, String)> {
    let text = fs::read_to_string(project(page)).unwrap();
    let fenced = text.split("```").skip(1).step_by(2);
    fenced
        .map(|block| block.split_once('\n').unwrap())
        .map(|(kind, body)| (kind.to_owned(), body.to_owned()))
        .collect()
}

/// Writes the blocks that name a file, as in "```toml file=shaderstat.toml".
fn write_files(sandbox: &Sandbox, page: &str) {
    for (kind, body) in blocks(page) {
        if let Some((_, name)) = kind.split_once(" file=") {
            sandbox.write(name, body);
        }
    }
}

/// Runs each `$` line. The lines below it must be among what it prints, in order, and `...` stands for any text.
fn run_examples(sandbox: &Sandbox, page: &str) {
    let sessions = blocks(page)
        .into_iter()
        .filter(|(kind, _)| kind == "console");
    let text: String = sessions.map(|(_, body)| format!("\n{body}")).collect();
    let examples: Vec<_> = text.split("\n$ ").skip(1).collect();
    assert!(!examples.is_empty(), "{page}");
    for example in examples {
        let (command, shown) = example.split_once('\n').unwrap_or((example, ""));
        let printed = if command.ends_with("--watch") {
            first_turn(sandbox, command)
        } else {
            let status = i32::from(command.ends_with("# exits 1"));
            sandbox
                .paste(&format!("exec 2>&1\n{command}"))
                .exits(status)
                .stdout
        };
        let mut lines = printed.lines();
        for line in shown.lines().filter(|line| !["", "..."].contains(line)) {
            let pattern = WildMatch::new(&line.replace("...", "*"));
            assert!(
                lines.any(|found| pattern.matches(found)),
                "{page}: no {line:?} from {command}:\n{printed}"
            );
        }
    }
}

fn first_turn(sandbox: &Sandbox, command: &str) -> String {
    let screen = File::create(sandbox.path("../screen")).unwrap();
    let mut watch = sandbox.command(command.strip_prefix("shaderstat ").unwrap());
    let mut watch = watch
        .stdout(screen.try_clone().unwrap())
        .stderr(screen)
        .spawn()
        .unwrap();
    wait_until(|| sandbox.read("../screen").contains("watching"));
    watch.kill().unwrap();
    watch.wait().unwrap();
    sandbox.read("../screen")
}

fn commit_all(sandbox: &Sandbox) {
    for line in [
        "init --quiet --initial-branch=main",
        "config user.name test",
        "config user.email test@example.invalid",
        "add --all",
        "commit --quiet -m start",
        "checkout --quiet -b topic",
    ] {
        sandbox.git(".", line);
    }
}

#[test]
fn the_readme_and_the_first_steps() {
    for page in ["README.md", "docs/guide/first-steps.md"] {
        let sandbox = Sandbox::new();
        finish(
            sandbox
                .program("cp")
                .args(["-r", &project("corpus"), &project("assets"), "."]),
        )
        .exits(0);
        run_examples(&sandbox, page);
    }
}

/// A build of Mesa takes minutes, so this one copies RADV, and has driconf change the code when the number changes.
/// `make case-studies ONLY=day` takes the same steps on Mesa itself.
#[test]
fn a_days_work() {
    let page = "docs/guide/a-days-work.md";
    let sandbox = Sandbox::new();
    write_files(&sandbox, page);
    let scheduler = "src/amd/compiler/aco_scheduler.cpp";
    sandbox.write(scheduler, "#define LDS_MAX_MOVES 32\n");
    sandbox.write(
        "changed.conf",
        "<driconf><device><application name='all'><option name='radv_invariant_geom' value='true'/>\
         <option name='radv_split_fma' value='true'/></application></device></driconf>",
    );
    let build = format!(
        "rm -rf out; mkdir -p out/lib out/share/drirc.d; cp {} out/lib; grep -q 32 {scheduler} || cp changed.conf out/share/drirc.d",
        system_radv()
    );
    let settings = sandbox.read("shaderstat.toml");
    sandbox.write(
        "shaderstat.toml",
        format!("{settings}[revisions]\nbuild = '{build}'\nbuilt = 'out'\n"),
    );
    sandbox.write(
        "../home/fossils/bloom.vert",
        "#version 450\nlayout(location = 0) in vec4 a;\nvoid main() { gl_Position = a * a.yzwx + a.wzyx; }",
    );
    commit_all(&sandbox);
    run_examples(&sandbox, page);
}

#[test]
fn tuning_your_shaders() {
    let page = "docs/guide/tuning-your-shaders.md";
    link_intel_shim();
    let sandbox = Sandbox::new();
    let drivers = sandbox.path("../home/.local/share/shaderstat/drivers");
    fs::create_dir_all(&drivers).unwrap();
    symlink(unpacked("mesa26") + "/..", drivers.join("mesa26")).unwrap();
    write_files(&sandbox, page);
    commit_all(&sandbox);
    run_examples(&sandbox, page);
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let link = Regex::new(r"\]\(([^):#]*)#?([^):]*)\)").unwrap();
    let anchor_of = |heading: &str| {
        let words = heading
            .trim_start_matches('#')
            .trim()
            .to_lowercase()
            .replace(' ', "-");
        words.replace(
            |letter: char| !letter.is_alphanumeric() && letter != '-',
            "",
        )
    };
    let roots = ["README.md", "CHANGELOG.md", "docs", "corpus"].map(project);
    let entries = roots.iter().flat_map(walkdir::WalkDir::new).flatten();
    for entry in entries.filter(|entry| {
        entry
            .path()
            .extension()
            .is_some_and(|suffix| suffix == "md")
    }) {
        let page = entry.path();
        for found in link.captures_iter(&fs::read_to_string(page).unwrap()) {
            let (whole, [file, anchor]) = found.extract();
            let target = if file.is_empty() {
                page.to_owned()
            } else {
                page.with_file_name(Path::new(file))
            };
            assert!(target.exists(), "{}: {whole}", page.display());
            let has_heading = || {
                let text = fs::read_to_string(&target).unwrap();
                text.lines()
                    .any(|line| line.starts_with('#') && anchor_of(line) == anchor)
            };
            assert!(
                anchor.is_empty() || has_heading(),
                "{}: {whole}",
                page.display()
            );
        }
    }
}
