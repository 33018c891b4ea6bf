//! The verdict takes into account what could not be compared.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};

use super::{LFS_POINTER, with_captures};
use crate::support::{
    BINARY, CRASH, Finished, Sandbox, finish, link_intel_shim, mesa26, project, small_shader,
    wrapper,
};

const GATE: &str = "compare captures --gpu navi21 --gate";

#[test]
fn a_base_that_fails_is_tried_again_and_else_said_not_to_be_compared() {
    let run = |crashes: u32| {
        let sandbox = Sandbox::with_shaders(1);
        let options = wrapper(&sandbox, &format!("$n -le {crashes}"), CRASH);
        sandbox.run(&format!(
            "compare shaders {options} --base-env FAULTY=1 --head-env ACO_DEBUG=noopt --gate"
        ))
    };
    run(2).exits(1).prints("total Instrs");
    run(99)
        .exits(0)
        .prints("Fixed: 1")
        .prints("Gate passed: 0 of 1 pipeline judged, 1 not judged")
        .prints("fixed, and not compared");
}

#[test]
fn a_file_that_cannot_be_read_breaks_a_rule_in_every_format() {
    let sandbox = with_captures(1);
    let bad = sandbox.path("captures/bad.foz");
    let spoilers: [&dyn Fn(); 3] = [
        &|| fs::write(&bad, LFS_POINTER).unwrap(),
        &|| fs::write(&bad, b"\x81FOSSILIZEDB\0\0\0\x09").unwrap(),
        &|| symlink("gone", &bad).unwrap(),
    ];
    for spoil in spoilers {
        spoil();
        let run = sandbox
            .run(&format!("{GATE} --format markdown --junit j.xml"))
            .exits(1);
        run.prints("**unreadable-input**")
            .prints("1 app unreadable")
            .prints("--allow unreadable-input");
        assert!(sandbox.read("j.xml").contains("could not be read"));
        sandbox
            .run(&format!("{GATE} --allow unreadable-input"))
            .exits(0);
        sandbox.run(&format!("{GATE} --only s0")).exits(0);
        sandbox
            .run("run captures --gpu navi21 --strict -o a.jsonl")
            .exits(1);
        fs::remove_file(&bad).unwrap();
    }
    sandbox.run("run captures --gpu navi21 -o b.jsonl").exits(0);
    sandbox
        .run("gate a.jsonl b.jsonl")
        .exits(1)
        .prints("in the run before");
    sandbox.write(
        "older.jsonl",
        sandbox.read("a.jsonl").replace(r#","unreadable":true"#, ""),
    );
    sandbox
        .run("gate b.jsonl older.jsonl")
        .exits(1)
        .prints("in the run after");
    sandbox.write(
        "shaderstat.toml",
        "[[gate.waiver]]\nkey = 'bad'\nrule = 'unreadable-input'\nreason = 'Not public.'",
    );
    sandbox
        .run("gate a.jsonl b.jsonl")
        .exits(0)
        .prints("covers 1 app unreadable");
}

#[test]
fn a_closed_folder_is_unreadable() {
    let sandbox = with_captures(1);
    sandbox.write("captures/closed/a.foz", "");
    let set_mode = |mode| {
        fs::set_permissions(
            sandbox.path("captures/closed"),
            Permissions::from_mode(mode),
        )
        .unwrap()
    };
    let mut command = sandbox.program("setpriv");
    if rustix::process::geteuid().is_root() {
        command.arg("--bounding-set=-dac_override,-dac_read_search");
    }
    set_mode(0);
    let run = finish(command.arg(BINARY).args(GATE.split(' ')));
    set_mode(0o700);
    run.exits(1)
        .prints("closed: in the run after: cannot be read: Permission denied");
}

#[test]
fn an_archive_that_is_cut_short_is_a_note_in_every_format() {
    let sandbox = with_captures(2);
    let bytes = fs::read(sandbox.path("captures/s1.foz")).unwrap();
    sandbox.write("captures/s1.foz", &bytes[..bytes.len() - 5]);
    for format in ["text", "commit", "markdown", "json", "html"] {
        sandbox
            .run(&format!("{GATE} --format {format} --junit j.xml"))
            .exits(0)
            .prints("truncated inside");
    }
    assert!(sandbox.read("j.xml").contains("truncated inside"));
}

#[test]
fn a_capture_that_is_replaced_during_the_run_is_an_error_and_one_that_grows_is_not() {
    for (action, status) in [
        ("cp s1.foz captures/s0.foz", 2),
        ("cp s1.foz new && mv new captures/s0.foz", 2),
        ("echo >>captures/s0.foz", 0),
    ] {
        let sandbox = with_captures(2);
        fs::rename(sandbox.path("captures/s1.foz"), sandbox.path("s1.foz")).unwrap();
        let options = wrapper(&sandbox, "$n -eq 1", action);
        let run = sandbox
            .run(&format!(
                "compare captures {options} --base-env FAULTY=1 --gate"
            ))
            .exits(status);
        assert_eq!(
            run.stderr.contains("s0.foz changed during the run"),
            status == 2
        );
    }
}

#[test]
fn names_that_differ_only_in_bytes_that_are_no_text_are_two_apps() {
    let sandbox = with_captures(2);
    for (old, new) in [("s0.foz", b"caf\xe8.foz"), ("s1.foz", b"caf\xe9.foz")] {
        let folder = sandbox.path("captures");
        fs::rename(folder.join(old), folder.join(OsStr::from_bytes(new))).unwrap();
    }
    let run = sandbox.run(&format!("{GATE} --head-env ACO_DEBUG=noopt"));
    run.prints("of 2) affected")
        .prints(r"caf\xe8/")
        .prints(r"caf\xe9/");
}

#[test]
fn the_verdict_says_how_much_was_compared_and_a_rule_can_ask_for_more() {
    // This GPU supports only one pipeline of the folder, and the capture is the other that compiles.
    let rays = project("corpus/ray-tracing");
    let sandbox = with_captures(1);
    let line = format!("compare captures {rays} --gpu polaris10 --gate");
    let json = sandbox.run(&format!("{line} --format json")).exits(0);
    let document: serde_json::Value = serde_json::from_str(&json.stdout).unwrap();
    let report = &document["reports"][0];
    let compared = report["verdict"]["coverage"]["compared"].as_u64().unwrap();
    let failed = report["failures"].as_array().unwrap().len() as u64;
    assert!(compared > 0 && failed > compared);
    json.says(&format!(
        "Gate passed: {compared} of {} pipelines judged, {failed} not judged",
        compared + failed
    ));
    let failed = sandbox
        .run(&format!("{line} --min-compiled 50%"))
        .exits(1)
        .prints("min-compiled: ");
    let accept = failed.stdout.rsplit_once(BINARY).unwrap().1;
    sandbox.run(accept).exits(0);
    sandbox.write("shaderstat.toml", "[gate]\nmin-compiled = 50");
    sandbox.run(&line).exits(1);
}

#[test]
fn every_isa_has_limits_and_directions() {
    let sandbox = Sandbox::new();
    let gate = |column: &str, after: u32| {
        for (name, value) in [("a.csv", 4), ("b.csv", after)] {
            let header = format!("Database,Pipeline type,Pipeline hash,Executable name,{column}");
            sandbox.write(
                name,
                format!("{header}\napp.foz,COMPUTE,00000000000000ab,Compute Shader,{value}\n"),
            );
        }
        sandbox.run("gate a.csv b.csv").status
    };
    let limited = [
        "TMU Spills",
        "Spill Size",
        "Inst group count",
        "Spill count",
        "Quadwords",
        "Spill cost",
        "Lanes spilled",
        "Stack scratch bytes",
    ];
    for column in limited {
        assert_eq!(
            [5, 3].map(|after| gate(column, after)),
            [Some(1), Some(0)],
            "{column}"
        );
    }
    assert_eq!(
        [2, 8].map(|after| gate("Thread Count", after)),
        [Some(1), Some(0)]
    );
    assert_eq!(gate("Temp count", 5), Some(0));
}

#[test]
fn waivers_and_limits_follow_an_app_into_a_folder_and_take_stars() {
    let sandbox = Sandbox::new();
    sandbox.write("demos/deferred.comp", small_shader(1));
    sandbox.write("games/empty.comp", crate::support::EMPTY_SHADER);
    sandbox
        .run("baseline save main demos --gpu navi21")
        .exits(0);
    let gate = |settings: &str, rest: &str| {
        sandbox.write("shaderstat.toml", settings);
        sandbox.run(&format!(
            "compare {rest} --gpu navi21 --head-env ACO_DEBUG=noopt --gate"
        ))
    };
    let waiver = |key: &str| format!("[[gate.waiver]]\nkey = '{key}'\nreason = 'Known.'");
    let limit = "[gate.max]\nall = 'none'\n[gate.max-for-app.deferred]\nInstrs = 0";
    for rest in ["demos games --base main", "demos games"] {
        gate(&waiver("deferred"), rest).exits(0);
        gate(limit, rest).exits(1).prints("Instrs per app");
    }
    gate(&waiver("demos/deferred"), "demos").exits(0);
    for (key, status) in [
        ("def*", 0),
        ("demos/*", 0),
        ("*/cs", 0),
        ("*/fs", 1),
        ("games/*", 1),
        ("def", 1),
    ] {
        gate(&waiver(key), "demos games").exits(status);
    }
    sandbox.write("games/deferred.comp", small_shader(2));
    gate(&waiver("deferred"), "demos games")
        .exits(1)
        .prints("matches nothing");
    gate(limit, "demos games")
        .exits(2)
        .says("may be demos/deferred or games/deferred");
}

/// The arguments of the command that accepts a failed gate.
fn accepting_arguments(failed: &Finished) -> &str {
    failed.stdout.rsplit_once(BINARY).unwrap().1
}

#[test]
fn a_head_that_crashes_on_every_second_compile_of_a_process_fails() {
    let sandbox = Sandbox::with_shaders(5);
    // RADV_DEBUG=spirv has the driver run this program for each module that it compiles.
    sandbox.write_script(
        "bin/spirv-dis",
        "test -e seen.$WORKER && kill -ABRT $WORKER; touch seen.$WORKER",
    );
    let setup = "export WORKER=$$ PATH=$PWD/bin:$PATH RADV_DEBUG=spirv";
    let options = wrapper(&sandbox, "$n", setup);
    sandbox
        .run(&format!("baseline save main shaders {options}"))
        .exits(0);
    let line = format!("compare shaders {options} --base main --head-env FAULTY=1 --gate");
    sandbox
        .run(&line)
        .exits(1)
        .prints("new-flakiness: 4 pipelines");
    let cached = sandbox
        .run(&line)
        .exits(1)
        .says("0 compiled")
        .prints("new-flakiness: 4 pipelines");
    let accept = accepting_arguments(&cached);
    assert!(accept.contains("--allow new-flakiness"), "{accept}");
    sandbox.run(accept).exits(0);
}

#[test]
fn a_head_that_varies_fails_under_repeat_whatever_the_cache_holds() {
    let sandbox = Sandbox::with_shaders(2);
    let options = wrapper(&sandbox, "$((n % 2)) -eq 0", "export ACO_DEBUG=noopt");
    let line = format!("compare shaders {options} --head-env FAULTY=1");
    sandbox.run(&line).exits(0);
    let failed = sandbox
        .run(&format!("{line} --gate --repeat 3"))
        .exits(1)
        .prints("0 of 2 pipelines judged, 2 not judged")
        .prints("new-instability: 2 shaders");
    sandbox.run(accepting_arguments(&failed)).exits(0);

    let repeated = format!("run shaders {options} --env FAULTY=1 --repeat 3");
    let named = sandbox.run(&format!("{repeated} -o a.jsonl")).exits(0);
    assert_eq!(named.stderr.matches("/cs is unstable").count(), 2);
    sandbox
        .run("gate a.jsonl a.jsonl")
        .exits(1)
        .prints("0 of 2 pipelines judged, 2 not judged");
    sandbox
        .run("compare shaders --base a.jsonl --head a.jsonl --repeat 2")
        .exits(2)
        .says("--repeat has no effect");
    sandbox
        .run(&format!("{repeated} -o a.csv"))
        .exits(0)
        .says("the run has unstable shaders, which a CSV or a log cannot say");
}

#[test]
fn spills_at_another_simd_width_fail() {
    link_intel_shim();
    let shader = project("corpus/post/tone_map.frag");
    let sandbox = Sandbox::new();
    let failed = sandbox
        .run(&format!(
            "compare {shader} --gpu dg2 {} --base-env INTEL_SIMD_DEBUG=fs8 \
             --head-env INTEL_SIMD_DEBUG=fs16 --head-env INTEL_DEBUG=spill_fs --gate",
            mesa26()
        ))
        .exits(1)
        .prints("total Spills: 0 -> ")
        .prints("/fs.16: 0 -> ");
    sandbox.run(accepting_arguments(&failed)).exits(0);
}

#[test]
fn a_head_that_only_schedules_worse_fails_on_latency() {
    let corpus = project("corpus/lighting");
    Sandbox::new()
        .run(&format!(
            "compare {corpus} --gpu navi21 --head-env ACO_DEBUG=nosched \
             --max Instrs=none --max CodeSize=none"
        ))
        .exits(1)
        .prints("total Latency: ")
        .prints("Latency per app: ");
}

#[test]
fn the_inputs_of_the_other_api_are_in_the_account_in_every_format() {
    let sandbox = Sandbox::with_shaders(1);
    let program = fs::read(project("corpus/opengl/rounded_box.shader_test")).unwrap();
    sandbox.write("shaders/box.shader_test", program);
    let left_out = "1 OpenGL program of the corpus left out";
    let line = format!("compare shaders --gpu navi21 {}", mesa26());
    for format in ["markdown", "json", "html"] {
        let report = sandbox.run(&format!("{line} --format {format}"));
        report.exits(0).prints(left_out);
    }
    sandbox.run("run shaders --gpu navi21 -o a.jsonl").exits(0);
    sandbox
        .run("gate a.jsonl a.jsonl --junit j.xml")
        .exits(0)
        .prints("Gate passed: 1 of 2 pipelines judged, 1 not judged")
        .prints(left_out);
    assert!(sandbox.read("j.xml").contains(left_out));
    sandbox
        .run(&format!("{line} --gate --api gl"))
        .exits(0)
        .prints("judged (1 Vulkan file left out)");
    sandbox
        .run(&format!("{line} --gate --api both"))
        .exits(0)
        .omits("left out");
}

#[test]
fn a_csv_of_a_sample_gets_a_warning() {
    let sandbox = Sandbox::with_shaders(4);
    let run = |rest: &str| {
        let line = format!("run shaders --gpu navi21 {rest}");
        sandbox.run(&line).exits(0)
    };
    run("--sample 90% -o a.csv").says("(90% sample), which a CSV or a log cannot say");
    run("--sample 90% -o a.jsonl.gz").omits("cannot say");
    run("-o a.csv").omits("cannot say");
}
