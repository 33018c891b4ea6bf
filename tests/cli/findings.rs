//! What the second look sees in the code: effects that vanish, and changes that are alike.

use serde_json::Value;

use crate::support::{Sandbox, link_intel_shim, mesa26};

const LOOSE: &str = "--max all=none --max-per-app all=none";

/// Without `CAREFUL`, each has one store, one atomic and one barrier fewer. `s0` is the smallest.
fn shaders() -> Sandbox {
    let sandbox = Sandbox::new();
    for index in 0..3 {
        let padding = "values[id] = values[values[id]] * 3;".repeat(1 + index * 2);
        let text = format!(
            "#version 450\nlayout(local_size_x = 256) in;\nlayout(binding = 0) buffer Data {{ uint values[]; }};\n\
             shared uint cells[256];\nvoid main() {{ uint id = gl_LocalInvocationIndex; cells[id] = values[id];\n\
             #if CAREFUL\nbarrier(); atomicAdd(values[id * 5], id); values[id * 9] = 1;\n#endif\n\
             values[id] = cells[255 - id]; {padding} }}"
        );
        sandbox.write(&format!("shaders/s{index}.comp"), text);
    }
    sandbox.write(
        "shaderstat.toml",
        "[config.careful]\ndefine = ['CAREFUL=1']\n[config.careless]\ndefine = ['CAREFUL=0']",
    );
    sandbox
}

#[test]
fn vanished_effects_are_a_warning_that_a_limit_makes_a_rule() {
    let sandbox = shaders();
    let line = format!("compare shaders --gpu navi21 --base careful --head careless {LOOSE}");
    sandbox
        .run(&line)
        .exits(0)
        .prints("  Effects that vanish: some shaders have fewer stores and atomics and barriers")
        .prints("/cs: s_barrier 1 -> 0, the smallest of 3 shaders\n")
        .prints("\n    s0/")
        .omits("\n    s1/");
    sandbox
        .run(&format!("{line} --max lost-barriers=2"))
        .exits(1)
        .prints("total lost-barriers: 0 -> ");
    sandbox
        .run(&format!("{line} --max lost-exports=0"))
        .exits(0);
    sandbox
        .run(&format!("compare shaders --gpu navi21 --base careless --head careful {LOOSE} --max lost-effects=0"))
        .exits(0)
        .omits("vanish");
}

#[test]
fn every_vendor_that_lists_its_code_shows_them() {
    link_intel_shim();
    let sandbox = shaders();
    let line = format!(
        "compare shaders/s0.comp {} --base careful --head careless",
        mesa26()
    );
    for gpu in ["gfx1201", "a740", "ga102", "dg2", "tgl"] {
        let run = sandbox
            .run(&format!("{line} --gpu {gpu} --format json"))
            .exits(0);
        let report: Value = serde_json::from_str(&run.stdout).unwrap();
        let lost = report["reports"][0]["lost_effects"].as_array().expect(gpu);
        for effect in ["store", "atomic", "barrier"] {
            assert!(
                lost.iter().any(|lost| lost["effect"] == effect),
                "{gpu}: {lost:?}"
            );
        }
    }
    // Honeykrisp offers no code, so a limit cannot be known to hold.
    sandbox
        .run(&format!("{line} --gpu m1 {LOOSE} --max lost-stores=0"))
        .exits(1)
        .prints("lost-statistics");
}

#[test]
fn like_changes_are_one_entry_and_an_outlier_is_named() {
    let sandbox = Sandbox::new();
    for (name, steps) in [("a", 2), ("b", 1), ("c", 30)] {
        let body = "value = STEP(value) + 3.5;".repeat(steps);
        let text = format!(
            "#version 450\nlayout(local_size_x = 64) in;\nlayout(binding = 0) buffer Data {{ float values[]; }};\n\
             void main() {{ uint id = gl_GlobalInvocationID.x; float value = values[id]; {body} values[id] = value; }}"
        );
        sandbox.write(&format!("shaders/{name}.comp"), text);
    }
    sandbox.write(
        "shaderstat.toml",
        "[config.one]\ndefine = ['STEP=sqrt']\n[config.other]\ndefine = ['STEP=sin']",
    );
    let line = "compare shaders --gpu navi21 --base one --head other";
    sandbox
        .run(&format!("{line} {LOOSE}"))
        .prints("1 kind of change in 3 changed shaders:\n  3 like b/")
        .prints("v_sin_f32 +1")
        .prints("One shader, c/");
    // A program that reads the text gets that of report-fossil.py.
    let piped = sandbox.run(line).says("1 kind of change");
    assert!(!piped.stdout.contains("kind of change"));
    sandbox.run(&format!("{line} -o page.html")).exits(0);
    assert!(sandbox.read("page.html").contains("3 like b/"));
}

#[test]
fn why_goes_on_through_aco() {
    let sandbox = Sandbox::new();
    let tone_map = crate::support::project("corpus/post/tone_map.frag");
    sandbox
        .run(&format!(
            "show tone_map/fs {tone_map} --gpu navi21 --head-env ACO_DEBUG=nosched --why"
        ))
        .exits(0)
        .prints("In ACO the sides are equal after spilling, and differ after register allocation.");
}
