//! The driver that is measured is the driver that is meant.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use crate::revisions::{OPTIONS, Project};
use crate::support::{Sandbox, finish, project, system_radv, unpacked_libraries, wrapper};

const LIBRARY: &str = "build/src/amd/vulkan/libvulkan_radeon.so";
const FRAGMENT_SHADER: &str = "#version 450
    layout(location = 0) in vec4 colour;
    layout(location = 0) out vec4 result;
    void main() { result = colour / colour.w; }";
/// This driconf adds instructions to `FRAGMENT_SHADER`.
const DRICONF: &str = r#"<driconf><device driver="radv"><application name="all">
    <option name="radv_enable_mrt_output_nan_fixup" value="true"/></application></device></driconf>"#;

/// A build folder of the sources in `mesa`.
fn with_build(library: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("shaders/a.frag", FRAGMENT_SHADER);
    sandbox.write("mesa/src/amd/aco.cpp", "");
    let info = serde_json::json!({"directories": {"source": sandbox.path("mesa")}});
    sandbox.write("build/meson-info/meson-info.json", info.to_string());
    sandbox.write(LIBRARY, fs::read(library).unwrap());
    sandbox
}

fn radv_25() -> String {
    format!("{}/libvulkan_radeon.so", unpacked_libraries("mesa25"))
}

#[test]
fn a_build_that_hides_its_failure_leaves_no_driver() {
    let project = Project::new();
    project.commit("break", "broken", Some(""));
    let line = format!(
        "compare shaders {OPTIONS} --base rev:main --head rev:HEAD --build 'sh build.sh | tee log' --built out"
    );
    project.sandbox.run(&line).exits(2).says("does not build");
}

#[test]
fn a_build_folder_that_is_behind_is_named_in_the_report() {
    for has_rules in [true, false] {
        let sandbox = with_build(&system_radv());
        if has_rules {
            let rules = format!(
                "rule touch\n command = touch $out\nbuild always: phony\nbuild sha1.h: touch always\n\
                 build {}: touch ../mesa/src/amd/aco.cpp sha1.h\n",
                &LIBRARY["build/".len()..]
            );
            sandbox.write("build/build.ninja", rules);
            finish(sandbox.program("ninja").args(["-C", "build"])).exits(0);
        }
        let line = "compare shaders --gpu navi21 --head build --format markdown";
        assert!(!sandbox.run(line).exits(0).stdout.contains("out of date"));
        let source = File::open(sandbox.path("mesa/src/amd/aco.cpp")).unwrap();
        source
            .set_modified(SystemTime::now() + Duration::from_secs(5))
            .unwrap();
        sandbox
            .run(line)
            .exits(0)
            .says("out of date")
            .prints("is out of date (aco.cpp has changed)");
        sandbox
            .run("run shaders --gpu navi21 --driver build -o a.jsonl")
            .exits(0);
        sandbox
            .run("report a.jsonl a.jsonl --format commit")
            .prints("is out of date");
    }
}

#[test]
fn uncommitted_edits_get_a_note() {
    let project = Project::new();
    let line = format!("compare shaders {OPTIONS} --head rev:HEAD");
    assert!(
        !project
            .sandbox
            .run(&line)
            .exits(0)
            .stderr
            .contains("uncommitted")
    );
    project.sandbox.write("repo/edits", "# edited");
    project
        .sandbox
        .run(&line)
        .says("uncommitted edits")
        .prints("uncommitted edits");
}

#[test]
fn a_build_folder_has_the_driconf_that_it_would_install() {
    for library in [system_radv, radv_25] {
        let sandbox = with_build(&library());
        sandbox
            .run("run shaders --gpu navi21 --driver build -o plain.jsonl")
            .exits(0);
        let line = "compare shaders --base plain.jsonl --head build";
        sandbox.write("mesa/src/amd/vulkan/01-radv-performance.conf", DRICONF);
        sandbox
            .run(line)
            .prints("Totals from 1 ")
            .prints("different driconf");
        sandbox.write("mesa/other.conf", "<driconf></driconf>");
        let plan = format!(
            r#"{{"{}": "/usr/share/drirc.d/other.conf"}}"#,
            sandbox.path("mesa/other.conf").display()
        );
        sandbox.write("build/meson-info/intro-installed.json", plan);
        sandbox.run(line).prints("Totals from 0 ");
    }
}

#[test]
fn each_revision_has_its_own_driconf_whatever_is_inherited() {
    let library = radv_25();
    let project = Project::new();
    project.sandbox.write("one/a.frag", FRAGMENT_SHADER);
    project.commit(
        "plain",
        "src/util/00-mesa-defaults.conf",
        Some("<driconf/>"),
    );
    project.commit(
        "fix up",
        "src/amd/vulkan/00-radv-defaults.conf",
        Some(DRICONF),
    );
    let line = format!(
        "compare one --repo repo --gpu navi21 --base rev:HEAD~ --head rev:HEAD --build 'mkdir -p out; cp {library} out' --built out"
    );
    let mut command = project.sandbox.command(&format!("{line} --format json"));
    finish(command.env("DRIRC_CONFIGDIR", "repo/src/amd/vulkan"))
        .prints(r#""affected": 1"#)
        .prints("00-radv-defaults.conf");
    project
        .sandbox
        .run(&format!("{line} --env DRIRC_CONFIGDIR=repo/src/amd/vulkan"))
        .prints("Totals from 0 ");
}

#[test]
fn a_device_is_chosen_by_its_index() {
    let sandbox = Sandbox::with_shaders(1);
    sandbox
        .run("baseline save main shaders --gpu navi21 --device 0")
        .exits(0);
    sandbox
        .run("baseline update main")
        .exits(0)
        .says("--device 0");
    sandbox
        .run("run shaders --gpu navi21 --device-index 1 -o a.csv")
        .exits(2)
        .says("there is no device 1");
}

#[test]
fn the_documented_job_compares_against_the_merge_base() {
    let page = fs::read_to_string(project("docs/reference/ci.md")).unwrap();
    let (_, rest) = page.rsplit_once("--base \"rev:").unwrap();
    let (base, _) = rest.split_once('"').unwrap();
    let project = Project::new();
    let branch_point = project.git("rev-parse HEAD");
    project.git("checkout --quiet main");
    project.commit("merged since", "notes", Some(""));
    project.git("checkout --quiet topic");
    project.git("fetch --quiet . main");
    let found = finish(
        project
            .sandbox
            .program("sh")
            .args(["-c", &format!("cd repo && git rev-parse {base}")]),
    );
    assert_eq!(found.stdout.trim(), branch_point);
}

#[test]
fn a_run_goes_on_with_the_driver_that_it_started_with() {
    let sandbox = Sandbox::with_shaders(1);
    fs::copy(system_radv(), sandbox.path("lib.so")).unwrap();
    let options = wrapper(&sandbox, "$n -eq 2", "echo half linked >lib.so");
    let line =
        format!("run shaders {options} --driver lib.so --env FAULTY=1 --repeat 2 -o a.jsonl");
    sandbox
        .run(&line)
        .exits(0)
        .says("0 unstable shaders, 0 flaky");
    assert_eq!(sandbox.read("lib.so"), "half linked\n");
}

#[test]
fn the_copy_of_a_driver_finds_the_libraries_beside_the_original() {
    let sandbox = Sandbox::with_shaders(1);
    sandbox.write(
        "out/deps/libvulkan_radeon.so",
        fs::read(system_radv()).unwrap(),
    );
    sandbox.write("out/vulkan/empty.c", "");
    let link = "-shared empty.c -o front.so -Wl,--no-as-needed,-rpath,$ORIGIN/../deps -L../deps -lvulkan_radeon";
    finish(
        sandbox
            .program("gcc")
            .args(link.split(' '))
            .current_dir(sandbox.path("out/vulkan")),
    )
    .exits(0);
    let line = "run shaders --driver out/vulkan/front.so --env RADV_FORCE_FAMILY=navi21 -o a.jsonl";
    sandbox.run(line).says("1 compiled");
    // Were the system's library of that name loaded instead, this would make no difference.
    sandbox.write(
        "out/deps/libvulkan_radeon.so",
        [fs::read(system_radv()).unwrap(), vec![0]].concat(),
    );
    sandbox.run(line).says("1 compiled");
}
