//! A repository of shaders on a fixed driver: its revisions, front ends, variants and budgets.

use std::fs::{self, File};

use serde_json::Value;

use crate::support::{
    Finished, Sandbox, finish, link_intel_shim, mesa26, small_shader, wait_until,
};

const BLUR: &str = "#version 450
layout(local_size_x = 64) in;
layout(constant_id = 0) const int RADIUS = 2;
layout(constant_id = 1) const bool SHARPENS = false;
#include \"weight.glsl\"
#ifndef TAPS
#define TAPS 4
#endif
layout(binding = 0) buffer Data { float values[]; };
void main() {
    uint index = gl_GlobalInvocationID.x;
    float sum = 0;
    for (int tap = 0; tap < TAPS * RADIUS; tap++)
        sum += weight(values[index + tap]);
    values[index] = SHARPENS ? sum * 3 : sum;
}
";
const CHEAP: &str = "float weight(float x) { return x * 0.5; }\n";
const COSTLY: &str = "float weight(float x) { return sin(x) * 0.5; }\n";
const EDIT: &str = "--base rev:main --head worktree";

/// `main` has `blur`, which includes a file, and `s0`. The branch `topic` is checked out.
fn repository() -> Sandbox {
    let sandbox = Sandbox::with_shaders(1);
    sandbox.write("shaders/blur.comp", BLUR);
    sandbox.git(".", "init --quiet --initial-branch=main");
    commit(&sandbox, "start", "shaders/weight.glsl", CHEAP);
    sandbox.git(".", "checkout --quiet -b topic");
    sandbox
}

fn commit(sandbox: &Sandbox, subject: &str, file: &str, text: &str) -> String {
    sandbox.write(file, text);
    sandbox.git(".", "add --all");
    sandbox.git(".", &format!("commit --quiet -m '{subject}'"));
    sandbox.git(".", "rev-parse --short=11 HEAD")
}

/// The instructions of each app in a run of `shaders` with these options.
fn instructions(sandbox: &Sandbox, options: &str) -> Vec<u32> {
    sandbox
        .run(&format!("run shaders -o out.csv --strict {options}"))
        .exits(0);
    let rows = sandbox.rows("out.csv");
    rows.iter()
        .map(|row| row["Instructions"].parse().unwrap())
        .collect()
}

fn report(finished: Finished) -> Value {
    serde_json::from_str::<Value>(&finished.exits(0).stdout).unwrap()["reports"][0].take()
}

#[test]
fn revisions_mean_the_shaders_and_give_the_figures_of_two_plain_runs() {
    let sandbox = repository();
    sandbox
        .run("run shaders --gpu navi21 -o before.jsonl")
        .exits(0);
    fs::create_dir(sandbox.path("old")).unwrap();
    finish(sandbox.program("cp").args(["-r", "shaders", "old/"])).exits(0);
    sandbox.write("shaders/weight.glsl", COSTLY);
    sandbox
        .run("run shaders --gpu navi21 -o after.jsonl")
        .exits(0);
    let block = sandbox
        .run("report before.jsonl after.jsonl --format commit")
        .stdout;
    assert!(block.contains("Totals from 1 (50.00% of 2)"), "{block}");

    for sides in [
        EDIT,
        "--base-shaders rev:main",
        "--base-shaders old",
        "--base-shaders old/shaders",
    ] {
        let compared = sandbox.run(&format!(
            "compare shaders {sides} --gpu navi21 --format commit"
        ));
        assert_eq!(compared.exits(0).omits("building").stdout, block, "{sides}");
    }
    let shown = sandbox.run(&format!("show blur shaders {EDIT} --gpu navi21"));
    shown.exits(0).prints("+++ head").prints("v_sin_f32");
}

#[test]
fn series_bisect_and_history_follow_the_shaders() {
    let sandbox = repository();
    commit(&sandbox, "document", "notes", "");
    let guilty = commit(&sandbox, "weigh better", "shaders/weight.glsl", COSTLY);
    commit(&sandbox, "add one", "shaders/s1.comp", &small_shader(1));
    let run = |command: &str| sandbox.run(&format!("{command} main..HEAD shaders --gpu navi21"));
    run("series")
        .exits(0)
        .prints("document: no change")
        .prints("Totals from 1 (50.00% of 2)");
    run("bisect").prints(&format!("First commit that fails the gate: {guilty}"));
    let history = run("history --store store").exits(0).omits("new segment");
    history.prints(&format!("Never won back:\n  {guilty} weigh better"));
}

#[test]
fn a_history_follows_a_shader_through_an_error_and_out_of_the_corpus() {
    let sandbox = repository();
    let losses = || {
        let line = "history main..topic shaders --gpu navi21 --store store --format json";
        let found: Value = serde_json::from_str(&sandbox.run(line).exits(0).stdout).unwrap();
        let rows = found["summaries"][0]["never_won_back"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|row| ["Instrs", "Failures"].contains(&row["statistic"].as_str().unwrap()));
        let rows = rows.map(|row| {
            let subject = row["label"].as_str().unwrap().split_once(' ').unwrap().1;
            let sureness = if row["at_least"] == 0 {
                "maybe"
            } else {
                "surely"
            };
            format!(
                "{subject}: {} {sureness}",
                row["statistic"].as_str().unwrap()
            )
        });
        rows.collect::<Vec<_>>()
    };
    commit(&sandbox, "typo", "shaders/weight.glsl", "oops");
    assert_eq!(losses(), ["typo: Failures surely"]);
    commit(&sandbox, "mend", "shaders/weight.glsl", COSTLY);
    assert_eq!(losses(), ["mend: Instrs surely"]);
    sandbox.git(".", "rm --quiet shaders/blur.comp");
    commit(&sandbox, "remove", "notes", "");
    assert_eq!(losses(), ["mend: Instrs maybe"]);
    sandbox.write("shaders/blur.comp", BLUR);
    commit(&sandbox, "restore", "shaders/weight.glsl", CHEAP);
    assert_eq!(losses(), [""; 0]);
}

#[test]
fn a_watch_gives_the_table_after_every_save() {
    let sandbox = repository();
    let mut command = sandbox.command(&format!(
        "compare shaders {EDIT} --gpu navi21 --by-shader --watch"
    ));
    command.stdout(File::create(sandbox.path("../screen")).unwrap());
    let mut watch = command.stderr(std::process::Stdio::null()).spawn().unwrap();
    wait_until(|| sandbox.read("../screen").contains("Totals from 0 "));
    sandbox.write("shaders/weight.glsl", COSTLY);
    wait_until(|| sandbox.read("../screen").contains("\nblur    navi21"));
    watch.kill().unwrap();
    watch.wait().unwrap();
}

#[test]
fn a_sweep_tunes_a_macro_or_a_constant() {
    let sandbox = repository();
    let affected = |option: &str| {
        let swept = sandbox.run(&format!(
            "sweep shaders --gpu navi21 --format json {option}"
        ));
        let summary: Value = serde_json::from_str(&swept.exits(0).stdout).unwrap();
        let rows = summary["summaries"][0]["rows"].as_array().unwrap().iter();
        rows.map(|row| row["figures"].clone()).collect::<Vec<_>>()
    };
    let by_macro = affected("--try-define TAPS=2,4,8");
    let counts: Vec<_> = by_macro
        .iter()
        .map(|figures| &figures["affected"])
        .collect();
    assert_eq!(counts, [1, 0, 1]);
    assert_eq!(affected("--try-spec 0=1,2,4"), by_macro);
}

#[test]
fn a_compiler_is_a_side_and_runs_again_only_when_it_or_its_input_changes() {
    let sandbox = repository();
    let install = |options: &str| {
        let starts = sandbox.path("../starts");
        sandbox.write_script(
            "../front",
            &format!(
                "echo >>{}\nexec glslangValidator -V {options} \"$@\"",
                starts.display()
            ),
        );
        // A program that changed a moment ago is not trusted to stay as it is.
        std::thread::sleep(std::time::Duration::from_millis(100));
    };
    let compare = || {
        sandbox.write("../starts", "");
        let line =
            "compare shaders --gpu navi21 --head-compiler '../front {in} -o {out}' --format json";
        let affected = report(sandbox.run(line))["affected"].as_u64().unwrap();
        (affected, sandbox.read("../starts").lines().count())
    };
    let include = "#extension GL_GOOGLE_include_directive : require\n#include";
    sandbox.write("shaders/blur.comp", BLUR.replace("#include", include));
    install("");
    assert_eq!([compare(), compare()], [(0, 2), (0, 0)]);
    sandbox.write("shaders/weight.glsl", COSTLY);
    assert_eq!(compare(), (0, 1));
    install("-DTAPS=8");
    assert_eq!(compare(), (1, 2));

    let broken =
        sandbox.run("compare shaders --gpu navi21 --gate --head-compiler 'true {in} {out}'");
    assert_ne!(broken.says("made no SPIR-V").status, Some(0));
}

#[test]
fn what_a_script_reads_by_a_pattern_is_never_stale_and_no_define_is_dropped() {
    let sandbox = repository();
    sandbox.write_script(
        "front",
        "cat shaders/*.glsl >/dev/null\nexec glslangValidator -V $(cat flags/*) \"$1\" -o \"$2\"",
    );
    let include = "#extension GL_GOOGLE_include_directive : require\n/* tuned */ #include";
    sandbox.write("shaders/blur.comp", BLUR.replace("#include", include));
    commit(&sandbox, "script", "flags/taps", "-DTAPS=4");
    let compare = |compiler: &str| {
        let sides = "--base rev:HEAD --head worktree --format json";
        sandbox.run(&format!(
            "compare shaders --gpu navi21 {sides} --compiler {compiler}"
        ))
    };
    let (script, plain) = (
        "'./front {in} {out}'",
        "'glslangValidator -V {in} -o {out}'",
    );
    assert_eq!(report(compare(script))["affected"], 0);
    sandbox.write("flags/taps", "-DTAPS=9");
    assert_eq!(report(compare(script))["affected"], 1);
    assert_eq!(report(compare(plain))["affected"], 0);
    sandbox.write("shaders/weight.glsl", COSTLY);
    assert_eq!(report(compare(plain))["affected"], 1);

    let inline = |rest: &str| {
        let compiler = format!("\"sh -c 'glslangValidator -V {{in}} -o {{out}} {rest}'\"");
        sandbox.run(&format!(
            "compare shaders --gpu navi21 --gate --head-define TAPS=9 --compiler {compiler}"
        ))
    };
    inline("").exits(1).says("would not get -DTAPS");
    inline("$@").exits(1).prints("Totals from 1 ");
}

#[test]
fn a_revision_has_only_its_own_tables_and_tells_of_files_that_it_lacks() {
    let sandbox = repository();
    let table = "[[shaders]]\nfiles = 'shaders/*.comp'\ndefines = { TAPS = 9, TPAS = 1 }\n";
    sandbox.write("shaderstat.toml", table);
    let compare = || {
        sandbox.run(&format!(
            "compare shaders --gpu navi21 {EDIT} --format json"
        ))
    };
    assert_eq!(
        report(compare().says("a use for them: TPAS"))["affected"],
        0
    );
    commit(&sandbox, "tune", "shaderstat.toml", table);
    assert_eq!(report(compare())["affected"], 1);

    sandbox.git(".", "rm --quiet shaders/weight.glsl");
    commit(&sandbox, "generate", ".gitignore", "build");
    sandbox.write("build/weight.glsl", CHEAP);
    sandbox
        .run("compare shaders -I build --gpu navi21 --base rev:HEAD --head worktree")
        .says("is not seen: build/weight.glsl");
}

#[test]
fn a_typo_is_not_blamed_once_it_is_mended_and_its_mending_passes() {
    let sandbox = repository();
    commit(&sandbox, "typo", "shaders/s0.comp", "#version 450\noops");
    commit(&sandbox, "notes", "notes", "");
    commit(&sandbox, "mend", "shaders/s0.comp", &small_shader(0));
    sandbox
        .run("compare shaders --gpu navi21 --base rev:HEAD~ --head rev:HEAD --gate")
        .exits(0);
    let guilty = commit(&sandbox, "worse", "shaders/weight.glsl", COSTLY);
    sandbox
        .run("bisect main..topic shaders --gpu navi21 --max Instrs=0")
        .prints(&format!("{guilty} against"));
}

#[test]
fn no_scratch_means_no_spills_on_intel_which_reports_no_scratch() {
    link_intel_shim();
    let sandbox = repository();
    let array = "float a[2000]; for (int i = 0; i < 2000; i++) a[i] = values[i]; sum = a[index];";
    sandbox.write(
        "shaders/new.comp",
        BLUR.replace("values[index] =", &format!("{array} values[index] =")),
    );
    let line = format!("compare shaders {EDIT} --gpu dg2 {} --gate", mesa26());
    sandbox.run(&line).exits(0);
    sandbox.run(&format!("{line} --budget Scratch=0")).exits(1);
}

#[test]
fn a_matrix_makes_variants_and_a_table_may_be_for_one_gpu() {
    let sandbox = repository();
    fs::remove_file(sandbox.path("shaders/s0.comp")).unwrap();
    let alone = |options: &str| instructions(&sandbox, options)[0];
    let on_navi = [
        "-D TAPS=2 --spec 0=1",
        "-D TAPS=2 --spec 0=3",
        "-D TAPS=8 --spec 0=1",
    ];
    let mut expected = on_navi.map(|options| alone(&format!("--gpu navi21 {options}")));
    let on_polaris = alone("--gpu polaris10 -D TAPS=2 --spec 0=1 --spec 1=true");
    sandbox.write(
        "shaderstat.toml",
        "[[shaders]]\nfiles = '**/blur.comp'\nmatrix = { TAPS = [2, 8], 0 = [1, 3] }\nexclude = '*3*TAPS_8'\n\
         [[shaders]]\nfiles = '**/blur.comp'\ngpu = 'polaris10'\nspecs = { 1 = true }",
    );
    let mut found = instructions(&sandbox, "--gpu navi21");
    found.sort_unstable();
    expected.sort_unstable();
    assert_eq!(found, expected);
    assert_eq!(
        instructions(&sandbox, "--gpu polaris10").into_iter().min(),
        Some(on_polaris)
    );
}

#[test]
fn a_subgroup_size_and_robustness_reach_the_driver() {
    let sandbox = Sandbox::with_shaders(1);
    let row_with = |setting: &str, gpu: &str| {
        sandbox.write(
            "shaderstat.toml",
            format!("[[shaders]]\nfiles = '**'\n{setting}"),
        );
        sandbox
            .run(&format!(
                "run shaders --strict -o out.csv {} --gpu {gpu}",
                mesa26()
            ))
            .exits(0);
        sandbox.rows("out.csv").remove(0)
    };
    assert_eq!(
        row_with("subgroup-size = 32", "navi21")["Subgroup size"],
        "32"
    );
    assert_eq!(
        row_with("subgroup-size = 64", "navi21")["Subgroup size"],
        "64"
    );
    let size = |setting| {
        row_with(setting, "ga102")["Instruction count"]
            .parse::<u32>()
            .unwrap()
    };
    assert!(size("robustness = true") > size("robustness = false"));
}

#[test]
fn an_edit_that_a_default_constant_hides_names_it() {
    let sandbox = repository();
    sandbox.write("shaders/blur.comp", BLUR.replace("sum * 3", "sqrt(sum)"));
    let line = format!("compare shaders {EDIT} --gpu navi21");
    sandbox
        .run(&line)
        .exits(0)
        .prints("Totals from 0 ")
        .says("SHARPENS");
    sandbox
        .run(&format!("{line} --spec 1=true"))
        .exits(0)
        .prints("Totals from 1 ")
        .omits("SHARPENS");
}

#[test]
fn one_table_and_one_baseline_cover_five_vendors() {
    link_intel_shim();
    let sandbox = repository();
    let gpus = ["a740", "dg2", "ga102", "m1", "navi31"];
    sandbox
        .run(&format!(
            "baseline save all shaders --gpu {} {}",
            gpus.join(","),
            mesa26()
        ))
        .exits(0);
    sandbox.write("shaders/weight.glsl", COSTLY);
    let line = format!("compare --base all {} --by-shader", mesa26());
    let text = sandbox.run(&line).exits(0).stdout;
    let rows: Vec<Vec<_>> = text
        .lines()
        .filter(|line| line.starts_with("blur ") || line.starts_with("s0 "))
        .map(|line| line.split_whitespace().collect())
        .collect();
    assert_eq!(rows.iter().map(|row| row[1]).collect::<Vec<_>>(), gpus);
    assert!(rows.iter().all(|row| row[4] == "->"), "{text}");
    sandbox
        .run(&format!("{line} --format markdown"))
        .prints("| `blur` | m1 | cs | **");
    sandbox
        .run(&format!("{line} --format html"))
        .prints("id=\"by-shader\"");

    let failed = sandbox.run(&format!("{line} --gate")).exits(1).stdout;
    let accept = failed
        .lines()
        .find_map(|line| line.strip_prefix("To accept this change: "));
    sandbox.paste(accept.unwrap()).exits(0);
    sandbox.run(&format!("{line} --gate")).exits(0);
}

#[test]
fn a_budget_holds_a_new_shader_too() {
    let sandbox = repository();
    sandbox.write(
        "shaders/new.comp",
        "#version 450\nlayout(local_size_x = 64) in;\nlayout(binding = 0) buffer Data { int values[]; };\n\
         void main() { int own[400]; for (int at = 0; at < values[0]; at++) own[values[at]] = at;\n\
         values[gl_GlobalInvocationID.x] = own[values[1]]; }",
    );
    let line = format!("compare shaders {EDIT} --gpu navi21");
    sandbox.run(&format!("{line} --gate")).exits(0);
    let over = sandbox.run(&format!("{line} --budget Scratch=0")).exits(1);
    over.prints("1 shader over the budget of 0\n    new/");
    sandbox
        .run(&format!("{line} --budget Registers=256"))
        .exits(0);
    sandbox.write("shaderstat.toml", "[gate.budget]\nScratch = 1024");
    sandbox
        .run(&format!("{line} --gate"))
        .exits(1)
        .prints("budget of 1024");
}

#[test]
fn source_lines_have_their_instructions_and_the_peak_on_both_sides() {
    let sandbox = repository();
    sandbox.write("shaders/weight.glsl", COSTLY);
    let show = |options: &str| sandbox.run(&format!("show blur shaders {EDIT} --source {options}"));
    let text = show(&format!("--gpu navi31 {}", mesa26())).exits(0).stdout;
    let (base, head) = text.split_once("\nhead: ").unwrap();
    for side in [base, head] {
        let line = side
            .lines()
            .find(|line| line.starts_with("shaders/blur.comp:14 "))
            .unwrap();
        assert!(line.contains("peak  sum += weight("), "{text}");
    }
    // Eight taps each take a multiplication and a sine.
    let sines = head
        .lines()
        .find(|line| line.starts_with("shaders/weight.glsl:1 "));
    assert_eq!(
        sines.unwrap().split_whitespace().nth(1),
        Some("16"),
        "{text}"
    );
    show(&format!("--gpu a740 {}", mesa26()))
        .exits(2)
        .says("which only RADV does");
    show("--gpu navi21").exits(2).says("use Mesa 26");
}

#[test]
fn the_unpacked_drivers_are_found_without_an_option() {
    let sandbox = Sandbox::with_shaders(1);
    let line = "run shaders --gpu m1 -o out.csv";
    sandbox
        .run(line)
        .exits(2)
        .says("scripts/install.sh drivers");
    let folder = sandbox.path("../home/.local/share/shaderstat/drivers");
    fs::create_dir_all(&folder).unwrap();
    std::os::unix::fs::symlink(
        crate::support::unpacked("mesa26") + "/..",
        folder.join("mesa26"),
    )
    .unwrap();
    sandbox.run(line).exits(0).says("Honeykrisp");
}
