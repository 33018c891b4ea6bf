//! The cache saves work, and never lies.

use std::fs::{self, File};
use std::process::Stdio;

use crate::archive::Archive;
use crate::support::{Sandbox, driver, finish, small_shader, system_radv};

const RUN: &str = "run shaders --gpu navi21 -o a.jsonl";
const MISS: &str = "2 compiled, 0 reused";
const HIT: &str = "0 compiled, 2 reused";

#[test]
fn a_second_run_compiles_nothing_and_has_the_same_bytes() {
    let sandbox = Sandbox::with_shaders(2);
    sandbox.run(RUN).exits(0).says(MISS);
    let first = sandbox.read("a.jsonl");
    finish(sandbox.command(RUN).env("SSH_CONNECTION", "other"))
        .exits(0)
        .says(HIT);
    assert_eq!(sandbox.read("a.jsonl"), first);
    sandbox.run(&format!("{RUN} --no-cache")).says(MISS);
    sandbox
        .run("cache info")
        .exits(0)
        .prints("Results: 2 of 1 configuration");
    sandbox.run("cache clear").exits(0);
    sandbox.run(RUN).says(MISS);
}

#[test]
fn an_inherited_option_misses() {
    let sandbox = Sandbox::with_shaders(2);
    sandbox.run(RUN).says(MISS);
    finish(sandbox.command(RUN).env("ACO_DEBUG", "noopt"))
        .says(MISS)
        .says("ACO_DEBUG=noopt");
    sandbox
        .run(&format!("{RUN} --env ACO_DEBUG=noopt"))
        .says(HIT);
}

#[test]
fn a_rebuilt_driver_with_the_same_path_size_and_date_misses() {
    let sandbox = Sandbox::with_shaders(2);
    let path = sandbox.path("libvulkan_radeon.so");
    let line = format!("{RUN} --driver libvulkan_radeon.so");
    let mut bytes = fs::read(system_radv()).unwrap();
    fs::write(&path, &bytes).unwrap();
    let date = fs::metadata(&path).unwrap().modified().unwrap();
    // A file's digest is only remembered once the file is this old.
    std::thread::sleep(std::time::Duration::from_millis(3100));
    sandbox.run(&line).says(MISS);
    sandbox.run(&line).says(HIT);
    let place = memchr::memmem::find(&bytes, b"nosched").unwrap();
    bytes[place] = b'N';
    fs::write(&path, &bytes).unwrap();
    File::open(&path).unwrap().set_modified(date).unwrap();
    sandbox.run(&line).says(MISS);
}

#[test]
fn changed_driconf_misses() {
    let sandbox = Sandbox::with_shaders(2);
    sandbox.run(RUN).says(MISS);
    sandbox.write("../home/.drirc", "<driconf/>");
    sandbox.run(RUN).says(MISS);

    let options = driver("mesa25");
    let line = format!("{RUN} {} --env DRIRC_CONFIGDIR=conf", options.join(" "));
    for (text, expected) in [
        ("<driconf/>", MISS),
        ("<driconf/>", HIT),
        ("<driconf></driconf>", MISS),
    ] {
        sandbox.write("conf/a.conf", text);
        sandbox.run(&line).says(expected);
    }
}

#[test]
fn other_code_under_the_same_hashes_misses() {
    let sandbox = Sandbox::with_shaders(2);
    sandbox.run(RUN).says(MISS);
    sandbox.write("shaders/s0.comp", small_shader(7));
    sandbox.run(RUN).says("1 compiled, 1 reused");
}

#[test]
fn a_timeout_is_not_remembered() {
    let sandbox = Sandbox::with_archive("slow.foz", &Archive::slow());
    let line = "run slow.foz --gpu navi21 --timeout 1 -o a.jsonl";
    sandbox.run(line).says("2 compiled").says("1 failed");
    sandbox
        .run(line)
        .says("0 compiled, 2 reused")
        .says("1 failed");
}

#[test]
fn a_damaged_cache_is_rebuilt_and_an_unusable_one_costs_only_time() {
    let sandbox = Sandbox::with_shaders(2);
    sandbox.run(RUN).says(MISS);
    for entry in fs::read_dir(sandbox.path("../cache")).unwrap() {
        fs::write(entry.unwrap().path(), [0x5a; 9000]).unwrap();
    }
    sandbox.run(RUN).exits(0).says("damaged").says(MISS);
    sandbox.run(RUN).says(HIT);
    finish(
        sandbox
            .command(RUN)
            .env("SHADERSTAT_CACHE_DIR", "a.jsonl/x"),
    )
    .exits(0)
    .says("without the cache")
    .says(MISS);
}

#[test]
fn concurrent_runs_share_it() {
    let sandbox = Sandbox::with_shaders(2);
    let start = |index| {
        sandbox
            .command(&format!("run shaders --gpu navi21 -o {index}.jsonl"))
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    };
    for child in [0, 1, 2, 3].map(start) {
        let output = child.wait_with_output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.success() && !said.contains("warning"),
            "{said}"
        );
    }
    sandbox.run(RUN).says(HIT);
    assert!((0..4).all(|index| sandbox.read(&format!("{index}.jsonl")) == sandbox.read("a.jsonl")));
}

#[test]
fn a_cached_answer_starts_no_driver_on_a_shim_either() {
    let sandbox = Sandbox::with_shaders(1);
    sandbox.write("logs/keep", "");
    let workers = || std::fs::read_dir(sandbox.path("logs")).unwrap().count() - 1;
    let driver = crate::support::mesa26();
    let logging = "--env LD_DEBUG=files --env LD_DEBUG_OUTPUT=logs/worker";
    crate::support::wait_until(|| {
        let before = workers();
        let line = format!("run shaders {driver} --gpu navi21 {logging} -o run.jsonl");
        sandbox.run(&line).exits(0);
        workers() == before
    });
    assert!(workers() > 0);
    // mimalloc would crash a worker on a shim as it starts.
    for log in std::fs::read_dir(sandbox.path("logs")).unwrap().flatten() {
        assert!(
            !std::fs::read_to_string(log.path())
                .unwrap()
                .contains("libmimalloc")
        );
    }
}

#[test]
fn the_faster_allocator_stays_away_when_the_heap_is_of_interest_and_changes_no_result() {
    let sandbox = Sandbox::with_shaders(3);
    let uses_mimalloc = |name: &str, options: &str| {
        sandbox.write(&format!("{name}/keep"), "");
        let logging = format!("--env LD_DEBUG=files --env LD_DEBUG_OUTPUT={name}/worker");
        let line = format!("run shaders --gpu navi21 --no-cache {logging} {options} -o {name}.csv");
        sandbox.run(&line).exits(0);
        let mut logs = std::fs::read_dir(sandbox.path(name)).unwrap().flatten();
        logs.any(|log| {
            std::fs::read_to_string(log.path())
                .unwrap()
                .contains("libmimalloc")
        })
    };
    assert!(uses_mimalloc("plain", ""));
    assert!(!uses_mimalloc("checked", "--env MALLOC_PERTURB_=7"));
    assert!(!uses_mimalloc("preloaded", "--env LD_PRELOAD=libm.so.6"));
    assert!(!uses_mimalloc("wrapped", "--wrapper env"));
    let report = sandbox.run("report plain.csv checked.csv").exits(0);
    assert!(
        report.stdout.contains("Totals from 0 "),
        "{}",
        report.stdout
    );
}

#[test]
fn a_cached_answer_starts_no_driver_until_a_file_or_a_variable_changes() {
    let sandbox = Sandbox::with_shaders(1);
    let radv = std::fs::read(crate::support::system_radv()).unwrap();
    sandbox.write("build/libvulkan_radeon.so", &radv);
    // The dynamic linker leaves a log for each worker, and is told of it only in the workers.
    sandbox.write("logs/keep", "");
    let workers = || std::fs::read_dir(sandbox.path("logs")).unwrap().count() - 1;
    let run = |options: &str| {
        let logging = "--env LD_DEBUG=files --env LD_DEBUG_OUTPUT=logs/worker";
        let before = workers();
        sandbox
            .run(&format!(
                "run shaders --driver build --gpu navi21 {logging} {options} -o run.jsonl"
            ))
            .exits(0);
        workers() - before
    };
    // A file that was written a moment ago is not trusted to stay as it is.
    crate::support::wait_until(|| run("") == 0);
    let cached = sandbox.read("run.jsonl");
    assert!(run("--no-cache") > 0);
    assert_eq!(sandbox.read("run.jsonl"), cached);
    assert!(run("--env RADV_DEBUG=nocache") > 0);
    assert!(run("--env LD_PRELOAD=libresolv.so.2") > 0);
    sandbox.write("libraries/keep", "");
    assert!(run("--env LD_LIBRARY_PATH=libraries") > 0);
    sandbox.write("shaders/new.comp", crate::support::small_shader(9));
    assert!(run("") > 0);
    assert_eq!(run(""), 0);
    sandbox.write("build/libvulkan_radeon.so", [&radv[..], b"more"].concat());
    assert!(run("") > 0);
}
