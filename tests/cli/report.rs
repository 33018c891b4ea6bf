//! `report` on Fossilize's CSVs, against report-fossil.py's text.

use std::fs;

use crate::harness::cannot_run_without;
use crate::peers::peer_file;
use crate::support::{BINARY, Sandbox, finish, shared};

const HEADER: &str = "Database,Pipeline hash,Executable name";

/// Holds `before.csv` and `after.csv`. Each shader is its stage and its cells on both sides.
fn with_pair(columns: &str, shaders: &[(&str, &str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    let mut files = vec![format!("{HEADER},{columns}\n"); 2];
    for (hash, (stage, before, after)) in shaders.iter().enumerate() {
        for (file, cells) in files.iter_mut().zip([before, after]) {
            if !cells.is_empty() {
                *file += &format!("f/game.foz,{hash:016x},{stage},{cells}\n");
            }
        }
    }
    sandbox.write("before.csv", &files[0]);
    sandbox.write("after.csv", &files[1]);
    sandbox
}

fn with_five_shaders() -> Sandbox {
    with_pair(
        "Instructions,Code size,Subgroups per SIMD",
        &[
            ("vertex", "100,400,16", "90,360,20"),
            ("vertex", "10,40,32", "8,32,32"),
            ("fragment", "200,800,8", "185,800,8"),
            ("fragment", "50,200,16", "43,172,16"),
            ("compute", "30,120,16", "31,124,16"),
        ],
    )
}

#[test]
fn the_text_for_many_apps_is_the_scripts() {
    let folder = shared("reference/sascha-willems");
    for option in ["nosched", "noopt"] {
        let runs = format!("{folder}/mesa22-navi21.csv {folder}/mesa22-navi21-{option}.csv");
        let done = Sandbox::new().run(&format!("report {runs}")).exits(0);
        let expected = fs::read_to_string(format!("{folder}/report-{option}.txt")).unwrap();
        assert_eq!(done.stdout, expected);
        assert_eq!(done.stderr, "");
    }
}

#[test]
fn every_row_of_every_driver_counts() {
    assert_every_row_counts(&peer_file("vulkan"), 9);
}

#[test]
fn every_row_of_concatenated_csvs_counts() {
    assert_every_row_counts(&shared("reference"), 13);
}

fn assert_every_row_counts(folder: &str, least_file_count: usize) {
    let files: Vec<_> = (walkdir::WalkDir::new(folder).into_iter())
        .map(|entry| entry.unwrap().into_path())
        .filter(|path| path.extension().is_some_and(|suffix| suffix == "csv"))
        .collect();
    assert!(files.len() >= least_file_count);
    for path in files {
        let text = fs::read_to_string(&path).unwrap();
        let rows = text.lines().filter(|line| !line.starts_with("Database"));
        let heading = format!("Totals from 0 (0.00% of {}) affected", rows.count());
        let done = Sandbox::new().run(&format!("report {0} {0}", path.display()));
        done.exits(0).prints(&heading).says("the same file");
    }
}

#[test]
fn old_and_new_stage_names_match_but_vendors_do_not() {
    let folder = peer_file("vulkan");
    let against = |other: &str| {
        Sandbox::new().run(&format!(
            "report {folder}/mesa22-navi21.csv {folder}/{other}.csv"
        ))
    };
    against("mesa25-navi21")
        .exits(0)
        .prints("*** Shaders only in 'after' results are ignored:\n")
        .prints("from 1 apps: corpus\n\nTotals:\n")
        .prints("% of 61) affected shaders:")
        .says("only 'after' has are left out: Inputs, Outputs, VALU");
    for (other, name) in [("a740", "Turnip"), ("ga102", "NVK"), ("m1", "Asahi")] {
        let done = against(&format!("mesa26-{other}"));
        done.exits(2).says(&format!("RADV and {name}"));
    }
}

#[test]
fn statistics_print_in_the_order_typed() {
    // These shaders add up to the sums in Mesa's commit 60dae984568.
    let mut shaders = vec![("CS", "1,1,1", "1,1,1"); 135_946 - 349];
    shaders.extend([("CS", "1,1,0", "0,1,0"); 347]);
    shaders.push(("CS", "600000,3000000,52", "598031,2989634,41"));
    shaders.push(("CS", "26618,179621,0", "26681,179939,0"));
    let done = with_pair("Instructions,Code size,Spilled SGPRs", &shaders).run(
        "report before.csv after.csv --format commit --gpu Navi --stats spillsgprs CODESIZE Instrs",
    );
    assert_eq!(
        done.exits(0).stdout,
        "fossil-db (Navi, only spillsgprs and CODESIZE and Instrs):\n\
         Totals from 349 (0.26% of 135946) affected shaders:\n\
         SpillSGPRs: 52 -> 41 (-21.15%)\n\
         CodeSize: 3179968 -> 3169920 (-0.32%); split: -0.33%, +0.01%\n\
         Instrs: 626965 -> 624712 (-0.36%); split: -0.37%, +0.01%\n"
    );
}

#[test]
fn the_lists_are_the_scripts() {
    let done = with_five_shaders().run(
        "report before.csv after.csv --hide-table --rel-changes instrs --abs-changes MaxWaves \
         --rel-small-changes CodeSize --affected --affected-apps --worst MaxWaves --best Instrs",
    );
    let text = done.exits(0).stdout;
    let lists: Vec<&str> = text.lines().skip(10).map(str::trim_end).collect();
    insta::assert_snapshot!(format!("Lists:\n{}", lists.join("\n")), @r"
    Lists:
     RELATIVE IMPROVEMENTS - Instrs       Before     After      Delta      Percentage
     game/0000000000000001/vs             10         8          -2         -20.00%
     game/0000000000000003/fs             50         43         -7         -14.00%
     game/0000000000000000/vs             100        90         -10        -10.00%
     game/0000000000000002/fs             200        185        -15        -7.50%

     RELATIVE REGRESSIONS - Instrs        Before     After      Delta      Percentage
     game/0000000000000004/cs             30         31         +1         +3.33%

     ABSOLUTE IMPROVEMENTS - MaxWaves     Before     After      Delta      Percentage
     game/0000000000000000/vs             16         20         +4         +25.00%

     ABSOLUTE REGRESSIONS - MaxWaves      Before     After      Delta      Percentage

     SMALL RELATIVE IMPROVEMENTS - CodeSize     Before     After      Delta      Percentage
     game/0000000000000001/vs                   40         32         -8         -20.00%
     game/0000000000000003/fs                   200        172        -28        -14.00%
     game/0000000000000000/vs                   400        360        -40        -10.00%

     SMALL RELATIVE REGRESSIONS - CodeSize     Before     After      Delta      Percentage
     game/0000000000000004/cs                  120        124        +4         +3.33%

     AFFECTED SHADERS
     game/0000000000000001/vs
     game/0000000000000004/cs
     game/0000000000000003/fs
     game/0000000000000000/vs
     game/0000000000000002/fs

     AFFECTED APPLICATIONS
     game

     WORST SHADERS - MaxWaves
     game/0000000000000002/fs     8
     game/0000000000000000/vs     16
     game/0000000000000003/fs     16
     game/0000000000000004/cs     16
     game/0000000000000001/vs     32

     BEST SHADERS - Instrs
     game/0000000000000001/vs     10
     game/0000000000000004/cs     30
     game/0000000000000003/fs     50
     game/0000000000000000/vs     100
     game/0000000000000002/fs     200
    ");
}

#[test]
fn detail_adds_intervals_and_stages() {
    let done = with_five_shaders().run("report before.csv after.csv --stats Instrs --detail");
    // shader-db's report.py gives this text for the same figures, except that it cuts the median to 8.
    let paragraph = "\
total Instrs in shared programs: 390 -> 357 (-8.46%)
Instrs in affected programs: 390 -> 357 (-8.46%)
helped: 4
HURT: 1
helped stats (abs) min: 2 max: 15 x̄: 8.50 x̃: 8.5
helped stats (rel) min: 7.50% max: 20.00% x̄: 12.88% x̃: 12.00%
HURT stats (abs)   min: 1 max: 1 x̄: 1.00 x̃: 1
HURT stats (rel)   min: 3.33% max: 3.33% x̄: 3.33% x̃: 3.33%
95% mean confidence interval for Instrs value: -14.48 1.28
95% mean confidence interval for Instrs %-change: -20.37% 1.11%
Inconclusive result (value mean confidence interval includes 0).
";
    done.prints(paragraph)
        .prints(" vs                2        -10.91%  \n fs                2         -8.80%  \n");
}

#[test]
fn filters_choose_stages_and_say_when_they_choose_nothing() {
    let sandbox = with_five_shaders();
    let with = |options| sandbox.run(&format!("report before.csv after.csv {options}"));
    with("--stage FS,compute").prints("of 3) affected shaders:\nInstrs: 280 -> 259");
    with("--stage pixel").says("no stage is named \"pixel\"; there are cs, fs, vs");
    with("--apps game").prints("of 5) affected");
    with("--apps gam")
        .exits(0)
        .prints("Totals from 0 (0.00% of 0)")
        .says("no app is named \"gam\"");
    with("--stats VOPD")
        .exits(0)
        .says("VOPD is not among the statistics");
    for options in ["--stats Instr", "--worst Instr", "--stats Hash"] {
        with(options)
            .exits(2)
            .says("there are MaxWaves, Instrs, CodeSize");
    }
}

#[test]
fn one_sided_shaders_are_counted_and_can_be_listed() {
    let mut shaders = vec![("CS", "1", ""); 7];
    shaders.push(("CS", "1", "1"));
    let sandbox = with_pair("ALU", &shaders);
    let done = sandbox.run("report before.csv after.csv");
    done.prints("game/0000000000000004/cs, and 2 more\nfrom 1 apps: game\n")
        .says("leave out 7 shaders only in 'before' and 0 only in 'after'")
        .says("no hash of the code");
    let done = sandbox.run("report before.csv after.csv --list-unmatched");
    done.prints("\ngame/0000000000000005/cs\ngame/0000000000000006/cs\n");
}

#[test]
fn colour_appears_only_on_a_terminal() {
    let sandbox = with_five_shaders();
    let line = "report before.csv after.csv";
    assert!(!sandbox.run(line).prints("Totals").stdout.contains('\x1b'));
    let probe = sandbox.program("script").arg("--version").output();
    if probe.is_err() {
        cannot_run_without("util-linux's script");
    }
    let on_terminal = |prefix: &str, options: &str| {
        let command = format!("{prefix} '{BINARY}' {line} {options}");
        finish(
            sandbox
                .program("script")
                .args(["-qec", &command, "/dev/null"]),
        )
        .exits(0)
    };
    on_terminal("", "").prints("\x1b[32m-8.46%");
    for (prefix, options) in [("NO_COLOR=1", ""), ("", "--format markdown")] {
        let done = on_terminal(prefix, options).prints("-8.46%");
        assert!(!done.stdout.contains('\x1b'));
    }
}
