//! `grep`, counts, `--opcodes`, `show --why`, backtraces, `debug` and `reduce`, on real drivers.

use std::fs;

use serde_json::Value;

use crate::support::{Sandbox, driver, finish, project, small_shader, wait_until};

const NOOPT: &str = "--gpu navi21 --head-env ACO_DEBUG=noopt";
/// Crashes Mesa 22.3, and compiles on Mesa 25.
const CRASHER: &str = "corpus/mesa-commits/nir-remat-derefs-after-shader-calls.rgen";
const RT: &str = "--gpu navi21 --env RADV_PERFTEST=rt";

fn with_sines() -> Sandbox {
    let sandbox = Sandbox::with_shaders(1);
    sandbox.write("shaders/one.comp", small_shader(1).replace("abs", "sin"));
    sandbox.write("shaders/copy.comp", small_shader(1).replace("abs", "sin"));
    let twice = "sin(values[index + 7] + values[index + 9]) / sin";
    sandbox.write(
        "shaders/a-large.comp",
        small_shader(1).replace("abs", twice),
    );
    sandbox
}

fn apps_and_counts(stdout: &str) -> Vec<String> {
    let short = |line: &str| {
        format!(
            "{} {}",
            line.split('/').next().unwrap(),
            line.rsplit(' ').next().unwrap()
        )
    };
    stdout.lines().map(short).collect()
}

#[test]
fn grep_lists_the_smallest_first_and_compiles_only_once() {
    let sandbox = with_sines();
    let first = sandbox
        .run("grep v_sin shaders --gpu navi21")
        .exits(0)
        .says("4 compiled");
    assert_eq!(
        apps_and_counts(&first.stdout),
        ["copy 1", "one 1", "a-large 2"]
    );
    for search in [
        "fsin --ir nir",
        "v_sin --ir aco",
        "'OpExtInst.* Sin' --ir spirv",
        "-i V_SIN",
    ] {
        let again = sandbox
            .run(&format!("grep {search} shaders --gpu navi21"))
            .exits(0)
            .says(" 0 compiled");
        assert_eq!(again.stdout, first.stdout, "{search}");
    }
    let lines = sandbox
        .run(r"grep 'store.*\n\s*s_endpgm' shaders --gpu navi21 --lines -o out")
        .exits(0);
    assert_eq!(lines.stdout.matches("s_endpgm").count(), 4);
    let key = first.stdout.split(' ').next().unwrap();
    assert!(
        sandbox
            .read(&format!("out/{key}.txt"))
            .contains("v_sin_f32")
    );

    sandbox.write("keys", first.stdout);
    sandbox
        .run("run shaders --gpu navi21 --only-from keys -o run.csv")
        .says("wrote 3 shaders");
    assert_eq!(
        sandbox
            .run("grep v_cos shaders --gpu navi21")
            .exits(1)
            .stdout,
        ""
    );
    sandbox
        .run("grep v_sin shaders --gpu navi21 --env ACO_DEBUG=noopt")
        .says("4 compiled");
    sandbox
        .run("grep ( shaders --gpu navi21")
        .exits(2)
        .says("not a regular expression");
    sandbox
        .run("grep a shaders --gpu navi21 --ir nak")
        .exits(2)
        .says("ACO IR");
}

#[test]
fn a_driver_without_listings_is_an_error_and_not_a_zero() {
    let mesa26 = driver("mesa26");
    let sandbox = Sandbox::with_shaders(1);
    for command in ["grep a shaders", "run shaders --count a=a -o run.csv"] {
        finish(sandbox.command(command).args(["--gpu", "m1"]).args(&mesa26))
            .exits(2)
            .says("offers no");
    }
}

#[test]
fn counts_are_statistics_like_any_other() {
    let sandbox = with_sines();
    // RADV prints the code of its own shaders too, as it makes the device.
    let counts = "--count sines=v_sin --count-output 'said=v_sin|s_endpgm' --head-env RADV_DEBUG=shaders,metashaders";
    let compare = format!("compare shaders --gpu navi21 {counts} --format json");
    let first = sandbox.run(&compare).exits(0);
    assert_eq!(
        sandbox.run(&compare).says(" 0 compiled").stdout,
        first.stdout
    );
    let report = &serde_json::from_str::<Value>(&first.stdout).unwrap()["reports"][0];
    let sums = |name: &str| {
        let found = report["statistics"]
            .as_array()
            .unwrap()
            .iter()
            .find(|statistic| statistic["name"] == name)
            .unwrap();
        [&found["before"], &found["after"]].map(|sum| sum.as_u64().unwrap())
    };
    assert_eq!(sums("sines"), [4, 4]);
    assert_eq!(
        report["hits"][0],
        serde_json::json!({"name": "sines", "hit": 3, "unchanged": 3})
    );
    let printed =
        sandbox.run("run shaders --gpu navi21 --env RADV_DEBUG=shaders --verbose -o run.csv");
    let lines = printed
        .stderr
        .lines()
        .filter(|line| line.contains("v_sin") || line.contains("s_endpgm"));
    assert_eq!(sums("said"), [0, lines.count() as u64]);

    let moves = format!("compare shaders {NOOPT} --count fma=v_fma --count adds=v_add_f32");
    sandbox
        .run(&format!("{moves} --max adds=0"))
        .exits(1)
        .prints("fma: 4 shaders hit, 0 hit but did not change");
    sandbox
        .run("sweep shaders --gpu navi21 --try ACO_DEBUG=noopt --count fma=v_fma")
        .exits(0)
        .prints("fma");
    sandbox
        .run("baseline save b shaders --gpu navi21 --count fma=v_fma")
        .exits(0);
    sandbox.run("baseline update b").exits(0);
    sandbox
        .run("compare --base b --count fma=v_sin")
        .exits(0)
        .prints("different patterns as fma");
    for name in ["instrs", "my hash", "Database", "latency", "=1"] {
        sandbox
            .run(&format!(
                "run shaders --gpu navi21 --count '{name}=a' -o run.csv"
            ))
            .exits(2);
    }
}

#[test]
fn verbose_lines_carry_their_key_and_the_cache_owns_up() {
    let sandbox = Sandbox::with_shaders(2);
    let run = "run shaders --gpu navi21 --env RADV_DEBUG=shaders --verbose -o run.csv";
    let stderr = sandbox.run(run).stderr;
    let apps = stderr
        .lines()
        .filter(|line| line.contains("s_endpgm"))
        .map(|line| &line[..3]);
    assert_eq!(
        apps.collect::<std::collections::BTreeSet<_>>()
            .into_iter()
            .collect::<Vec<_>>(),
        ["s0/", "s1/"]
    );
    sandbox
        .run(run)
        .says("printed nothing for 2 pipelines that the cache had");
}

#[test]
fn opcodes_add_up_to_the_change_in_instructions() {
    let report = with_sines()
        .run(&format!("compare shaders {NOOPT} --opcodes --format json"))
        .exits(0);
    let report = &serde_json::from_str::<Value>(&report.stdout).unwrap()["reports"][0];
    let delta =
        |change: &Value| change["after"].as_i64().unwrap() - change["before"].as_i64().unwrap();
    let instructions = report["statistics"]
        .as_array()
        .unwrap()
        .iter()
        .find(|statistic| statistic["name"] == "Instrs")
        .unwrap();
    assert!(delta(instructions) > 0);
    assert_eq!(
        report["opcodes"]
            .as_array()
            .unwrap()
            .iter()
            .map(delta)
            .sum::<i64>(),
        delta(instructions)
    );
}

#[test]
fn why_names_the_part_of_aco_that_differs_on_a_release_build() {
    let sandbox = Sandbox::with_shaders(1);
    let why = sandbox
        .run(&format!("show s0 shaders --why {NOOPT}"))
        .exits(0);
    why.prints("prints no NIR passes").prints(
        "In ACO the sides are equal after instruction selection, and differ after spilling.",
    );
    sandbox
        .run("show s0 shaders --why --gpu navi21 --head-env A=b")
        .prints("Every listing is the same");
    sandbox
        .run("show s0 shaders --why --gpu navi21")
        .exits(2)
        .says("two sides");
}

#[test]
fn a_crash_has_frames_and_a_command_that_debugs_it() {
    let sandbox = Sandbox::with_shaders(1);
    sandbox.write("shaders/bad.spv", &sandbox.good_and_crashing_module()[1]);
    let run = sandbox.run(&format!(
        "run shaders {} {RT} -o run.jsonl",
        project(CRASHER)
    ));
    let run = run.exits(0).says("\n  at libvulkan_radeon.so+0x");
    assert_eq!(
        run.stderr.matches("to debug it").count(),
        2,
        "two causes, both a SIGSEGV"
    );
    assert_eq!(
        sandbox
            .read("run.jsonl")
            .matches(r#""frames":["libvulkan_radeon.so+0x"#)
            .count(),
        2
    );
    let debug = run
        .stderr
        .split("to debug it: shaderstat ")
        .nth(1)
        .unwrap()
        .lines()
        .next()
        .unwrap();
    sandbox
        .run(&format!("{debug} -- gdb -batch -ex run -ex bt"))
        .prints("SIGSEGV")
        .prints("libvulkan_radeon.so");
    sandbox
        .run(&format!("{debug} -- env"))
        .exits(1)
        .says("killed by SIGSEGV");
    sandbox
        .run(&format!("{debug} -- no-such-debugger"))
        .exits(2)
        .says("cannot start no-such-debugger");
}

#[test]
fn the_debugger_has_the_terminal_and_its_program_has_the_shim() {
    let mesa26 = driver("mesa26");
    let sandbox = Sandbox::with_shaders(1);
    let debug = format!(
        "{} debug s0 shaders --gpu a740 --driver {}",
        crate::support::BINARY,
        mesa26[1]
    );
    sandbox.write("typed", "run\nquit\n");
    let mut terminal = sandbox.program("script");
    terminal
        .args(["-qec", &debug, "/dev/null"])
        .stdin(fs::File::open(sandbox.path("typed")).unwrap());
    finish(&mut terminal)
        .exits(0)
        .prints("the pipeline compiled to 1 shader");
}

fn padded_crasher(sandbox: &Sandbox) {
    let source = fs::read_to_string(project(CRASHER)).unwrap();
    let steps: String = (1..40)
        .map(|step| format!("p = sin(p) * {step}.5 + p.yzwx;\n"))
        .collect();
    let padding = format!(
        "layout(set = 1, binding = 0) buffer Pad {{ vec4 pad; }};\nvoid main() {{\nvec4 p = pad;\n{steps}pad = p;\ninner();\n}}\n"
    );
    sandbox.write(
        "crash.rgen",
        source.replace("void main", "void inner") + &padding,
    );
}

#[test]
fn reduce_keeps_the_same_crash() {
    let mesa25 = driver("mesa25");
    let sandbox = Sandbox::new();
    padded_crasher(&sandbox);
    let source = sandbox.read("crash.rgen");
    let reduced = sandbox
        .run(&format!("reduce crash crash.rgen {RT} -o crash.spv"))
        .exits(0);
    assert_eq!(sandbox.read("crash.rgen"), source);
    let code = finish(
        sandbox
            .program("spirv-dis")
            .args(["--no-header", "crash.spv"]),
    )
    .prints("OpTraceRay");
    assert!(code.stdout.lines().count() <= 60, "{}", code.stdout);
    finish(
        sandbox
            .program("spirv-val")
            .args(["--target-env", "vulkan1.2", "crash.spv"]),
    )
    .exits(0);
    let command = reduced
        .stdout
        .split("To see it: shaderstat ")
        .nth(1)
        .unwrap()
        .lines()
        .next()
        .unwrap();
    sandbox.run(command).says("SIGSEGV");
    finish(
        sandbox
            .command("run crash.spv --gpu navi21 --strict -o run.csv")
            .args(mesa25),
    )
    .exits(0);
}

#[test]
fn reduce_keeps_a_loss_and_drops_the_other_stages() {
    let sandbox = Sandbox::new();
    let corpus = project("corpus/geometry");
    let reduce = format!("reduce terrain/fs {corpus} {NOOPT} -o small.foz");
    sandbox
        .run(&format!("{reduce} --keep Instrz"))
        .exits(2)
        .says("unknown statistic");
    sandbox
        .run(&format!("{reduce} --keep Scratch"))
        .exits(2)
        .says("no loss to keep");
    let reduced = sandbox.run(&format!("{reduce} --keep instrs")).exits(0);
    let command = reduced
        .stdout
        .split("To see it: shaderstat ")
        .nth(1)
        .unwrap()
        .lines()
        .next()
        .unwrap();
    let report = sandbox.run(&format!("{command} --format json")).exits(0);
    let report = &serde_json::from_str::<Value>(&report.stdout).unwrap()["reports"][0];
    assert_eq!(report["matched"], 1);
    let change = &report["affected_shaders"][0]["changes"]["Instrs"];
    assert!(
        change["before"].as_u64() < change["after"].as_u64() && change["after"].as_u64() < Some(30),
        "{change}"
    );
    sandbox
        .run(&format!("reduce terrain {corpus} --gpu navi21 -o a.foz"))
        .exits(2)
        .says("no failure to keep");
    sandbox
        .run(&format!("reduce terrain {corpus} {NOOPT} -o a.txt"))
        .exits(2)
        .says("must end in");
}

#[test]
fn an_interrupted_reduction_leaves_the_best_so_far() {
    let sandbox = Sandbox::new();
    padded_crasher(&sandbox);
    sandbox.write_script(
        "bin/spirv-reduce",
        "touch \"$HOME/../work/started\"; exec sleep 60",
    );
    let mut command = sandbox.command(&format!("reduce crash crash.rgen {RT} -o small.foz"));
    let child = command
        .env("PATH", sandbox.search_path(&["bin"]))
        .stderr(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    wait_until(|| sandbox.path("started").exists());
    rustix::process::kill_process(
        rustix::process::Pid::from_child(&child),
        rustix::process::Signal::INT,
    )
    .unwrap();
    assert!(
        String::from_utf8_lossy(&child.wait_with_output().unwrap().stderr)
            .contains("the best so far is in small.foz")
    );
    sandbox
        .run(&format!("run small.foz {RT} -o run.csv"))
        .says("SIGSEGV");
}

#[test]
fn a_pipeline_counts_what_the_driver_printed_for_its_libraries() {
    let sandbox = Sandbox::new();
    let capture = crate::support::shared("fossils/apps/zink-glmark2.foz");
    let lines_by_pipeline = |options: &str| {
        let line = format!(
            "run --gpu navi21 --env RADV_DEBUG=shaders --count-output ends=s_endpgm --no-cache -o run.csv {options}"
        );
        finish(sandbox.command(&line).args(driver("mesa25")).arg(&capture)).exits(0);
        let mut lines = std::collections::BTreeMap::new();
        for row in sandbox.rows("run.csv") {
            let sum: &mut u64 = lines.entry(row["Pipeline hash"].clone()).or_default();
            *sum += row["ends"].parse::<u64>().unwrap();
        }
        lines
    };
    // A quick link compiles nothing, so all its lines are its libraries'.
    let all = lines_by_pipeline("-j1");
    assert!(all.values().all(|&lines| lines > 0), "{all:?}");
    // With fewer pipelines, a worker has kept fewer libraries.
    for (hash, lines) in lines_by_pipeline("-j2 --sample 20") {
        assert_eq!(lines, all[&hash]);
    }
}

#[test]
fn without_a_disassembler_grep_finds_plain_instructions_by_either_name() {
    // RADV disassembles GFX6 only through a program that Debian does not have.
    let sandbox = Sandbox::with_shaders(1);
    let run = |line: &str| {
        finish(
            sandbox
                .command(line)
                .args(["--gpu", "tahiti"])
                .args(driver("mesa25")),
        )
    };
    for opcode in ["buffer_store_dword", "buffer_store_b32"] {
        run(&format!(r"grep '^ +{opcode} s\[\d+:\d+\], v\d+' shaders"))
            .exits(0)
            .says("ACO's own listing");
    }
    run("grep % shaders").exits(1);
    run("grep % shaders --ir aco").exits(0);
    run("show s0 shaders").prints("Hardware instructions:\n");
}
