//! The default limits on occupancy, on estimated cycles and on each app, and how they are loosened.

use serde_json::json;

use super::{Runs, accepting, broken_rules, paste, shader};
use crate::support::Sandbox;

/// The lines that the changelog gives for judging only sizes and spills, and only in total.
const TOTALS_OF_SIZE_ALONE: &str = r#"[gate.max]
occupancy = "none"
estimated-cycles = "none"

[gate.max-per-app]
all = "none"
"#;

/// Two runs of the apps doom and quake, which have these values in `column`.
fn of_two_apps(column: &str, before: [u64; 2], after: [u64; 2]) -> Runs {
    let run = |[doom, quake]: [u64; 2]| {
        [
            shader("doom/a1/compute", json!({ column: doom })),
            shader("quake/b1/compute", json!({ column: quake })),
        ]
    };
    Runs::new(&run(before), &run(after))
}

#[test]
fn occupancy_and_cycles_may_get_worse_by_half_a_percent_on_every_vulkan_driver() {
    for (column, name, limit, beyond) in [
        ("Subgroups per SIMD", "MaxWaves", 995, 994),
        ("Max Waves Per Core", "MaxWaves", 995, 994),
        ("Max warps/SM", "Max warps/SM", 995, 994),
        ("Max dispatch width", "Max dispatch width", 995, 994),
        ("Threads", "Threads", 995, 994),
        ("Latency", "Latency", 1005, 1006),
        ("Inverse Throughput", "InvThroughput", 1005, 1006),
        ("Cycle Count", "Cycles", 1005, 1006),
        ("Cycles", "Cycles", 1005, 1006),
        ("Static cycle count", "Static cycle count", 1005, 1006),
        ("ALU", "ALU", 1005, 1006),
        ("Estimated cycles stalled on SY", "(sy)-stall", 1005, 1006),
    ] {
        Runs::of_change(column, 1000, limit).passes("");
        let worse = Runs::of_change(column, 1000, beyond);
        worse.breaks("", &[&format!("total {name}")]);
        worse.with_settings(TOTALS_OF_SIZE_ALONE).passes("");
    }
}

#[test]
fn opengl_drivers_have_the_same_defaults() {
    let sandbox = Sandbox::new();
    let v3d = "FS shader: 9 inst, 2 threads, 0 sfu-stalls, 100 inst-and-stalls";
    let vc4 = "FS shader: 9 inst, 2 threads, 100 estimated-cycles";
    let freedreno = "FRAG shader: 9 inst, 9 non-nops, 100 systall, 2 waves";
    let radeonsi = "Shader Stats: Code Size: 256 Max Waves: 2 (PS, W64)";
    for (line, old, new, rule) in [
        (v3d, "100", "101", "total inst-and-stalls"),
        (vc4, "100", "101", "total estimated-cycles"),
        (vc4, "2 threads", "1 threads", "total threads"),
        (freedreno, "100", "101", "total systall"),
        (freedreno, "2 waves", "1 waves", "total waves"),
        (radeonsi, "Waves: 2", "Waves: 1", "total MaxWaves"),
        (
            "FS shader: 9 inst, 100 cycles",
            "100",
            "101",
            "total cycles",
        ),
    ] {
        let log = |line: &str| format!("app/a.shader_test - {line}\n");
        sandbox.write("a.txt", log(line));
        sandbox.write("b.txt", log(&line.replace(old, new)));
        let failed = sandbox.run("gate a.txt b.txt").exits(1);
        assert_eq!(broken_rules(&failed), [rule]);
        paste(&sandbox, accepting(&failed)).exits(0);
        if rule == "total threads" {
            failed.prints("over the limit of 0;");
        }
    }
}

#[test]
fn one_app_may_not_collapse_behind_a_steady_total() {
    for (column, name, before, limit, beyond) in [
        ("Instructions", "Instrs", [100, 900], [110, 890], [111, 889]),
        ("Code size", "CodeSize", [100, 900], [110, 890], [111, 889]),
        ("Latency", "Latency", [100, 900], [110, 890], [111, 889]),
        (
            "Subgroups per SIMD",
            "MaxWaves",
            [100, 900],
            [90, 910],
            [13, 987],
        ),
        (
            "Thread Count",
            "Thread Count",
            [100, 900],
            [90, 910],
            [89, 911],
        ),
        ("Spilled VGPRs", "SpillVGPRs", [0, 9], [0, 9], [9, 0]),
        ("Scratch size", "Scratch", [0, 9], [0, 9], [1, 8]),
    ] {
        of_two_apps(column, before, limit).passes("");
        let worse = of_two_apps(column, before, beyond);
        worse.breaks("", &[&format!("{name} per app")]);
        worse.with_settings(TOTALS_OF_SIZE_ALONE).passes("");
    }
    of_two_apps("Spilled VGPRs", [1, 9], [9, 1]).passes("");
}

#[test]
fn without_the_limits_on_speed_and_on_apps_those_on_size_and_spills_stay() {
    for (column, before, after, rule) in [
        ("Instructions", 1000, 1002, "total Instrs"),
        ("Code size", 1000, 1002, "total CodeSize"),
        ("Spilled VGPRs", 0, 1, "total SpillVGPRs"),
        ("Thread Count", 1000, 999, "total Thread Count"),
    ] {
        Runs::of_change(column, before, after)
            .with_settings(TOTALS_OF_SIZE_ALONE)
            .breaks("", &[rule]);
    }
}

#[test]
fn a_looser_total_loosens_the_default_for_apps_and_never_tightens_it() {
    let runs = of_two_apps("Instructions", [100, 900], [130, 900]);
    for limit in ["30%", "30", "none"] {
        runs.passes(&format!("--max Instrs={limit}"));
    }
    runs.breaks("--max Instrs=29%", &["Instrs per app"]);
    runs.breaks(
        "--max Instrs=none --max-per-app Instrs=29",
        &["Instrs per app"],
    );
    of_two_apps("Instructions", [100, 900], [110, 900]).passes("--max Instrs=1%");
    of_two_apps("Spilled VGPRs", [0, 9], [4, 9]).passes("--max SpillVGPRs=4");

    // The raised total is enough here, so the command names nothing for apps.
    let alike = of_two_apps("Instructions", [100, 900], [150, 1350]);
    let failed = alike.breaks("", &["total Instrs", "Instrs per app"]);
    assert!(accepting(&failed).ends_with("b.jsonl --max Instrs=50%"));
}

#[test]
fn a_statistics_own_limit_replaces_that_of_its_group() {
    Runs::of_change("Latency", 100, 110)
        .with_settings("[gate.max]\nLatency = '5%'\nall = 'none'\nestimated-cycles = '50%'")
        .breaks("", &["total Latency"]);
}

#[test]
fn the_verdict_names_each_default_that_is_loosened_and_where() {
    let runs = of_two_apps("Instructions", [100, 900], [156, 1404])
        .with_settings("[gate.max]\nInstrs = 'none'");
    let total = "total Instrs is loosened from 0.1% to none (shaderstat.toml, line 2)";
    for format in ["text", "markdown", "html", "json"] {
        runs.gate(&format!("--format {format} --junit gate.xml"))
            .exits(0)
            .prints(total)
            .prints("Instrs per app is loosened from 10% to none (shaderstat.toml, line 2)");
    }
    assert!(runs.0.read("gate.xml").contains(total));
    runs.passes("--max-per-app Instrs=60% --allow lost-shaders")
        .prints("Instrs per app is loosened from 10% to 60% (--max-per-app)")
        .prints("--allow lost-shaders: the rule is off");
    of_two_apps("Instructions", [100, 900], [100, 900])
        .passes("--max Instrs=0 --max-per-app Instrs=10% --max-per-shader Instrs=50%")
        .omits("loosened");
}
