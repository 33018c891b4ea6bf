//! The second look at what has changed. No packaged driver has such bugs, so a wrapper makes the
//! real one misbehave under the checks. `make case-studies` plants them in Mesa's source.

use crate::support::{CRASH, Finished, Sandbox};

const UNDER_VALIDATORS: &str = "*validatera*";
const IN_OTHER_HEAP: &str = "*perturb*";
/// The head's code differs from the base's, within the limits that are left.
const CHANGE: &str = "--head-env RADV_PERFTEST=cswave32 --max all=none --max-per-app all=none";

/// Compares under a wrapper that logs each worker, and runs `misdeed` in a side with `FAULTY` whose
/// variables match `pattern`.
fn compare(sandbox: &Sandbox, pattern: &str, misdeed: &str, options: &str) -> Finished {
    sandbox.write(
        "wrapper.sh",
        format!(
            "echo \"$ACO_DEBUG $GLIBC_TUNABLES\" >>workers\n\
             case \"$FAULTY$ACO_DEBUG$GLIBC_TUNABLES\" in 1{pattern}) {misdeed};; esac\nexec \"$@\""
        ),
    );
    sandbox.run(&format!(
        "compare shaders --gpu navi21 --wrapper 'sh wrapper.sh' {options}"
    ))
}

#[test]
fn a_deeper_validator_fails_the_gate_unless_the_base_fails_it_too() {
    let sandbox = Sandbox::with_shaders(2);
    let look = |options: &str| {
        compare(
            &sandbox,
            UNDER_VALIDATORS,
            CRASH,
            &format!("{CHANGE} {options}"),
        )
    };
    look("").exits(0).says("second look at 2 changed pipelines");
    look("--head-env FAULTY=1 --env ACO_DEBUG=nosched")
        .exits(1)
        .prints("new-failures: 2 pipelines")
        .prints("ACO_DEBUG=nosched,validateir,validatera");
    look("--env FAULTY=1")
        .exits(0)
        .prints("stop 2 changed pipelines in the base too");
    look("--head-env FAULTY=1 --validate none").exits(0);
}

#[test]
fn a_shader_that_depends_on_the_heap_is_unstable_and_the_cache_remembers_it() {
    let sandbox = Sandbox::with_shaders(2);
    let look = |options: &str| {
        compare(
            &sandbox,
            IN_OTHER_HEAP,
            "export ACO_DEBUG=noopt",
            &format!("{CHANGE} {options}"),
        )
    };
    for _ in 0..2 {
        look("--head-env FAULTY=1")
            .exits(1)
            .prints("new-instability: 2 shaders");
    }
    let failed = look("--head-env FAULTY=1");
    let (_, rest) = failed
        .stdout
        .split_once("To see how two compiles differ: ")
        .unwrap();
    sandbox
        .paste(rest.lines().next().unwrap())
        .exits(0)
        .prints("is unstable on the head")
        .prints("+++ a compile in another heap\n@@");
    look("--env FAULTY=1")
        .omits("new-instability")
        .prints("unstable in the base");
}

#[test]
fn a_repeated_comparison_starts_no_worker_for_its_second_look() {
    let sandbox = Sandbox::with_shaders(2);
    let checking_workers = || sandbox.read("workers").matches("validatera").count();
    compare(&sandbox, "never", ":", CHANGE).exits(0);
    let at_first = checking_workers();
    assert!(at_first > 0);
    compare(&sandbox, "never", ":", CHANGE)
        .exits(0)
        .says("second look at 2");
    assert_eq!(checking_workers(), at_first);
}

#[test]
fn without_a_verdict_the_look_is_at_a_stated_sample() {
    let sandbox = Sandbox::with_shaders(34);
    let line = "compare shaders --gpu navi21 --head-env ACO_DEBUG=noopt";
    sandbox
        .run(line)
        .exits(0)
        .says("a sample of 32 of the 34 changed pipelines");
    sandbox
        .run(&format!("{line} --gate"))
        .says("second look at 34 changed pipelines");
}

#[test]
fn a_much_slower_compiler_breaks_a_rule_once_and_for_all() {
    let sandbox = Sandbox::new();
    let steps = "values[index] = value; value = sin(value) * values[index += 3];".repeat(800);
    sandbox.write(
        "shaders/long.comp",
        format!(
            "#version 450\nlayout(binding = 0) buffer Data {{ float values[]; }};\n\
             void main() {{ uint index = gl_GlobalInvocationID.x; float value = 1.0; {steps} values[0] = value; }}"
        ),
    );
    // RADV's other compiler takes several times as long on these stores, which no load on the machine hides.
    let line = "compare shaders --gpu navi21 --head-env RADV_DEBUG=llvm --gate";
    let first = sandbox
        .run(line)
        .exits(1)
        .says("timed again")
        .prints("  compile-time: ");
    let second = sandbox.run(line).exits(1).omits("timed again");
    assert_eq!(first.stdout, second.stdout);
    sandbox
        .run(&format!("{line} --allow compile-time"))
        .prints("note: --allow compile-time: ");
    sandbox.write(
        "shaderstat.toml",
        "[[gate.waiver]]\nrule = 'compile-time'\nreason = 'Known.'",
    );
    sandbox.run(line).prints("slower to compile: Known.");
    sandbox
        .run("compare shaders --gpu navi21 --base-env RADV_DEBUG=llvm --gate")
        .omits("compile-time:");
}

/// A copy of the installed RADV that has `NIR_DEBUG` and a flag of it, as a build with assertions does.
fn with_assertions(sandbox: &Sandbox) -> &'static str {
    let radv = std::fs::read(crate::support::system_radv()).unwrap();
    let mut copy = radv.clone();
    for (old, new) in [
        ("RADV_TEX_ANISO\0", "NIR_DEBUG\0"),
        ("RADV_FORCE_VRS\0", "print_vs\0"),
    ] {
        for place in memchr::memmem::find_iter(&radv, old) {
            copy[place..place + new.len()].copy_from_slice(new.as_bytes());
        }
    }
    sandbox.write("build/libvulkan_radeon.so", copy);
    "--driver build"
}

#[test]
fn a_validated_result_serves_any_request_and_no_other_passes_for_one() {
    let sandbox = Sandbox::with_shaders(2);
    let driver = with_assertions(&sandbox);
    let run = |options: &str| {
        sandbox
            .run(&format!("run shaders --gpu navi21 {driver} {options}"))
            .exits(0)
    };
    run("--validate none -o none.jsonl")
        .says("2 compiled")
        .says("validating none");
    run("--validate none -o none.jsonl").says("0 compiled");
    run("-o all.jsonl").says("2 compiled").omits("validating");
    run("--env ACO_DEBUG=noopt -o a.jsonl").says("2 compiled");
    run("--env ACO_DEBUG=noopt --validate none -o a.jsonl").says("0 compiled");
    sandbox
        .run("gate all.jsonl none.jsonl")
        .exits(0)
        .prints("under --validate none");
    run("--env NIR_DEBUG=novalidate -o own.jsonl");
    sandbox
        .run("gate all.jsonl own.jsonl")
        .prints("under --validate none");
    run("--validate none -o none.csv").says("not wholly validated");
    sandbox
        .run("gate none.jsonl all.jsonl")
        .exits(0)
        .omits("--validate");
    sandbox
        .run("run shaders --validate affected -o a.jsonl")
        .exits(2)
        .says("needs a base");
}

#[test]
fn a_sweep_validates_what_is_affected() {
    let sandbox = Sandbox::with_shaders(2);
    let driver = with_assertions(&sandbox);
    sandbox.write(
        "wrapper.sh",
        format!("case $ACO_DEBUG in *novalidate*) ;; noopt|perfwarn) {CRASH};; esac\nexec \"$@\""),
    );
    let sweep = |value: &str| {
        let line =
            format!("sweep shaders --gpu navi21 {driver} --wrapper 'sh wrapper.sh' --format json");
        let swept = sandbox.run(&format!("{line} --try ACO_DEBUG={value}"));
        let summary: serde_json::Value = serde_json::from_str(&swept.stdout).unwrap();
        summary["summaries"][0]["rows"][0]["figures"]["newly_failing"].clone()
    };
    assert_eq!(sweep("noopt"), 2);
    assert_eq!(sweep("perfwarn"), 0);
}
