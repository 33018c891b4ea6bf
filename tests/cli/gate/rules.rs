//! Each default rule, broken and just kept.

use serde_json::json;

use super::{Runs, accepting, failure, instructions, native_run, paste, shader};
use crate::peers::peer_file;
use crate::support::Sandbox;

const CSV_HEADER: &str =
    "Database,Pipeline type,Pipeline hash,Executable name,Subgroup size,Instructions";

fn steady() -> serde_json::Value {
    instructions("doom/a1/vertex", 100)
}

#[test]
fn a_new_failure_in_the_driver_fails_and_an_old_one_passes() {
    for (kind, words) in [
        ("crashed", "crashed"),
        ("timed-out", "timed out"),
        ("out-of-memory", "out of memory"),
        ("rejected", "rejected"),
    ] {
        let failing = [steady(), failure("doom/a2", kind)];
        let compiled = [steady(), instructions("doom/a2/vertex", 5)];
        let never_tried = [steady(), failure("doom/a2", "unsupported")];
        for before in [&compiled[..], &never_tried, &[steady()]] {
            Runs::new(before, &failing)
                .breaks("", &["new-failures"])
                .prints(&format!("    doom/00000000000000a2: {words}: the reason\n"));
        }
        Runs::new(&failing, &failing)
            .passes("")
            .prints("note: 1 pipeline failing on both sides: doom/00000000000000a2");
        Runs::new(&failing, &compiled).passes("");
    }
}

#[test]
fn a_lost_shader_fails_and_a_gained_stage_counts_as_growth() {
    let both = [steady(), instructions("doom/a1/fragment", 5)];
    Runs::new(&both, &[steady()])
        .breaks("", &["lost-shaders"])
        .prints("    doom/00000000000000a1/fs: missing\n");
    Runs::new(&[steady()], &both)
        .breaks("", &["total Instrs"])
        .prints("    doom/00000000000000a1/fs: 0 -> 5");

    let miss = instructions("doom/a2/miss", 5);
    Runs::new(&[miss.clone(), miss.clone()], &[miss])
        .breaks("", &["lost-shaders"])
        .prints("doom/00000000000000a2/miss:2: missing");
}

#[test]
fn a_pipeline_that_no_longer_reaches_the_driver_loses_its_shaders() {
    for kind in ["unsupported", "damaged"] {
        let after = [steady(), failure("doom/a2", kind)];
        Runs::new(&[steady(), instructions("doom/a2/vertex", 5)], &after)
            .breaks("", &["lost-shaders"])
            .prints(&format!("doom/00000000000000a2/vs: {kind}: the reason"));
        Runs::new(&[steady()], &after)
            .passes("")
            .prints("note: 1 pipeline not in the base");
    }
}

#[test]
fn losing_the_widest_simd_width_is_a_loss_of_occupancy() {
    let run = |widths: &[u32]| {
        let fragment = |width| instructions(&format!("doom/a1/SIMD{width} fragment"), 5);
        widths
            .iter()
            .map(fragment)
            .chain([steady()])
            .collect::<Vec<_>>()
    };
    Runs::new(&run(&[16, 32]), &run(&[32]))
        .passes("")
        .prints("gone at one SIMD width");
    for after in [&[16][..], &[8]] {
        let runs = Runs::new(&run(&[16, 32]), &run(after));
        runs.breaks("", &["total Max dispatch width"]);
        runs.passes("--max occupancy=none");
    }
    Runs::new(&run(&[8, 16, 32]), &run(&[8, 16]))
        .breaks("", &["total Max dispatch width"])
        .prints("33 -> 17");
    Runs::new(&run(&[16, 32]), &run(&[]))
        .breaks("", &["lost-shaders"])
        .prints("2 shaders of the base lost");
}

#[test]
fn a_csv_base_cannot_say_that_a_failure_is_new() {
    let runs = Runs::new(&[], &[steady(), failure("doom/a2", "crashed")]);
    let row = |hash| format!("doom,GRAPHICS,{hash:0>16},vertex,64,100\n");
    runs.0
        .write("a.csv", format!("{CSV_HEADER}\n{}", row("a1")));
    let gate = || runs.0.run("gate a.csv b.jsonl");
    gate()
        .exits(0)
        .prints("1 pipeline failing, and perhaps in the base too");
    runs.0
        .write("a.csv", format!("{CSV_HEADER}\n{}{}", row("a1"), row("a2")));
    gate().exits(1).prints("new-failures: 1 pipeline");
}

#[test]
fn what_a_selection_skips_is_not_lost_but_a_missing_shard_is() {
    let runs = Runs::new(&[steady(), instructions("quake/b1/vertex", 5)], &[]);
    let select = |selection| runs.0.write("b.jsonl", native_run(selection, &[steady()]));
    select(json!({ "only": ["doom"] }));
    runs.passes("")
        .prints("1 pipeline left out by --only or --sample");
    select(json!({ "shard": { "index": 1, "count": 2 } }));
    runs.breaks("", &["lost-shaders"])
        .prints("is only shard 1/2");

    // The failed gate must not offer a lone shard as the new baseline.
    runs.0.run("baseline save main a.jsonl").exits(0);
    let failed = runs.0.run("gate main b.jsonl").exits(1);
    assert!(accepting(&failed).ends_with("--allow lost-shaders"));
}

#[test]
fn runs_with_nothing_in_common_fail_and_one_shader_is_enough() {
    let other = instructions("doom/a2/vertex", 100);
    Runs::new(&[steady()], std::slice::from_ref(&other))
        .breaks("--allow lost-shaders", &["nothing-in-common"]);
    Runs::new(&[steady()], &[steady(), other]).passes("");
    Runs::new(&[failure("doom/a1", "unsupported")], &[steady()]).breaks("", &["nothing-in-common"]);
    Runs::new(&[failure("doom/a1", "crashed")], &[steady()]).passes("");
}

#[test]
fn any_growth_in_spills_or_scratch_fails_on_every_driver() {
    let columns = [
        ("Spilled SGPRs", "SpillSGPRs"), // RADV
        ("Spilled VGPRs", "SpillVGPRs"),
        ("PrivMem VGPRs", "PrivVGPRs"),
        ("Scratch size", "Scratch"),
        ("Spill Count", "Spill count"), // ANV
        ("Scratch Memory Size", "Scratch Memory Size"),
        ("STP Count", "STPs"),                    // Turnip
        ("Spills to memory", "Spills to memory"), // NVK
        ("Spills to reg", "Spills to reg"),
        ("SLM size", "SLM size"),
        ("Spills", "Spills"), // Asahi
        ("Scratch", "Scratch"),
    ];
    for (column, name) in columns {
        let rule = format!("total {name}");
        Runs::of_change(column, 0, 1).breaks("", &[&rule]);
        Runs::of_change(column, 1_000_000, 1_000_001).breaks("", &[&rule]);
        let run = |first: u64, second: u64| {
            [("a1", first), ("a2", second)].map(|(hash, value)| {
                shader(&format!("doom/{hash}/compute"), json!({ column: value }))
            })
        };
        Runs::new(&run(3, 4), &run(4, 3)).passes("");
    }
}

#[test]
fn fewer_spills_of_one_kind_do_not_pay_for_more_of_another() {
    let run = |sgprs: u64, vgprs: u64| {
        [shader(
            "doom/a1/compute",
            json!({ "Spilled SGPRs": sgprs, "Spilled VGPRs": vgprs }),
        )]
    };
    Runs::new(&run(50, 0), &run(0, 1)).breaks("", &["total SpillVGPRs"]);
}

#[test]
fn instructions_and_code_size_may_grow_by_a_thousandth_exactly() {
    for (column, rule) in [
        ("Instructions", "total Instrs"),
        ("Instruction Count", "total Instrs"),
        ("Instruction count", "total Instruction count"),
        ("Code size", "total CodeSize"),
    ] {
        // In floating point 3003 / 3000 - 1 is not 0.001, and the large sums are all one number.
        for before in [3000, 9_000_000_000_000_000_000] {
            let most = before + before / 1000;
            Runs::of_change(column, before, most).passes("");
            Runs::of_change(column, before, most + 1).breaks("", &[rule]);
        }
    }
    Runs::of_change("Copies", 100, 900)
        .passes("")
        .prints("no statistic of these runs has a default limit");
}

#[test]
fn report_filters_turn_no_rule_off() {
    let run = |spills: u64| {
        let stats = |spills| json!({ "Instructions": 9, "Spilled VGPRs": spills });
        [
            shader("doom/a1/vertex", stats(0)),
            shader("quake/b1/fragment", stats(spills)),
        ]
    };
    let runs = Runs::new(&run(0), &run(1));
    for filter in ["--apps doom", "--stats Instrs", "--stage vs"] {
        runs.breaks(filter, &["total SpillVGPRs", "SpillVGPRs per app"])
            .prints("Totals from 0 ")
            .prints("narrow the report, not the gate");
    }
}

#[test]
fn a_verdict_names_the_figures_and_the_largest_contributors() {
    let run = |growth: u64| {
        let grown = |index| instructions(&format!("doom/{index}/compute"), 100 + growth * index);
        (1..=7).map(grown).collect::<Vec<_>>()
    };
    let runs = Runs::new(&run(0), &run(10));
    runs.breaks("", &["total Instrs"]).prints(
        "Gate failed: 1 rule broken; 7 of 7 pipelines judged; 7 of 7 shaders judged
  total Instrs: 700 -> 980 (+280, +40.00%), over the limit of 0.1%; 7 shaders got worse
    doom/0000000000000007/cs: 100 -> 170 (+70, +70.00%)
    doom/0000000000000006/cs: 100 -> 160 (+60, +60.00%)
    doom/0000000000000005/cs: 100 -> 150 (+50, +50.00%)
    doom/0000000000000004/cs: 100 -> 140 (+40, +40.00%)
    doom/0000000000000003/cs: 100 -> 130 (+30, +30.00%)
To accept this change: ",
    );
    runs.gate("--format markdown -o report.md")
        .exits(1)
        .says("total Instrs: 700 -> 980");
    assert!(runs.0.read("report.md").starts_with(
        "## Gate failed: 1 rule broken; 7 of 7 pipelines judged; 7 of 7 shaders judged (navi21)\n"
    ));
    let json: serde_json::Value =
        serde_json::from_str(&runs.gate("--format json").exits(1).stdout).unwrap();
    assert_eq!(json["reports"][0]["verdict"]["passed"], false);
}

#[test]
fn against_a_baseline_the_command_updates_it() {
    let runs = Runs::of_change("Instructions", 100, 200);
    runs.0.write("it's new.jsonl", runs.0.read("b.jsonl"));
    for base in ["main", "baselines/main.jsonl"] {
        runs.0.run("baseline save main a.jsonl").exits(0);
        let gate = || runs.0.run(&format!("gate {base} \"it's new.jsonl\""));
        let failed = gate()
            .exits(1)
            .prints("shaderstat baseline update main --from ");
        paste(&runs.0, accepting(&failed)).exits(0);
        gate().exits(0);
    }
}

#[test]
fn every_drivers_real_statistics_have_the_default_rules() {
    let folder = peer_file("vulkan");
    let sandbox = Sandbox::new();
    for (name, totals) in [
        ("navi31", 8),
        ("a740", 6),
        ("ga102", 7),
        ("m1", 6),
        ("dg2", 6),
    ] {
        let run = format!("{folder}/mesa26-{name}.csv");
        sandbox
            .run(&format!("gate {run} {run} --junit gate.xml"))
            .exits(0);
        let rules = sandbox.read("gate.xml").matches("name=\"total ").count();
        assert_eq!(rules, totals, "{name}");
    }
    sandbox
        .run(&format!(
            "gate {folder}/mesa22-navi21.csv {folder}/mesa22-navi21-nosched.csv"
        ))
        .exits(1)
        .prints("total Instrs: 17474 -> 17553 (+79, +0.45%)");
}
