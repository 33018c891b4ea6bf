//! What a person sees of `compare` on a terminal, and the help.

use crate::support::{EMPTY_SHADER, Sandbox};

fn corpus() -> Sandbox {
    let sandbox = Sandbox::with_shaders(2);
    sandbox.write("shaders/still.comp", EMPTY_SHADER);
    sandbox.write(
        "shaders/rays.rgen",
        "#version 460\n#extension GL_EXT_ray_tracing : require\nvoid main() {}",
    );
    sandbox
}

#[test]
fn it_ends_with_the_block_what_got_worse_the_verdict_and_a_command_that_runs() {
    let sandbox = corpus();
    let line = "compare shaders --gpu navi21 --head-env ACO_DEBUG=noopt --max all=none --max-per-app all=none";
    let screen = sandbox
        .on_terminal(line)
        .exits(0)
        .omits(" still ")
        .omits("ailing")
        .stdout;
    let parts = [
        "PERCENTAGE DELTAS",
        "fossil-db (navi21):\nTotals from 2 ",
        "What got worse:\n  s",
        "Gate passed",
    ];
    let places = parts.map(|part| screen.find(part).expect(part));
    assert!(places.is_sorted(), "{screen}");
    assert!(
        screen.contains("1 pipeline unsupported on both sides"),
        "{screen}"
    );
    let command = screen
        .lines()
        .last()
        .unwrap()
        .strip_prefix("To see the worst shader: ");
    sandbox.paste(command.unwrap()).exits(0).prints("+++ head");

    // A program that reads the text still gets report-fossil.py's.
    sandbox
        .run(line)
        .exits(0)
        .prints(" still ")
        .prints("Unsupported on both sides: 1 pipeline");
}

#[test]
fn no_change_has_no_table() {
    let screen =
        corpus().on_terminal("compare shaders --gpu navi21 --head-env ACO_DEBUG=validateir");
    let screen = screen.exits(0).omits("PERCENTAGE").stdout;
    assert!(
        screen.ends_with("Totals from 0 (0.00% of 3) affected shaders:\n"),
        "{screen}"
    );
}

#[test]
fn the_short_help_has_an_example_and_the_long_one_every_option() {
    let sandbox = Sandbox::new();
    sandbox
        .run("compare -h")
        .exits(0)
        .prints("Example:\n  shaderstat compare")
        .omits("--wrapper");
    sandbox.run("compare --help").exits(0).prints("--wrapper");
    sandbox
        .run("--help")
        .exits(0)
        .prints("May it merge?\n  gate ");
}
