//! The page of a history, in a real browser.

use crate::browser::Browser;
use crate::harness::cannot_run_without;
use crate::history::with_store;
use crate::revisions::{Project, REGRESSION};
use crate::support::Sandbox;

#[test]
fn the_page_draws_opens_and_compares() {
    let Some(mut browser) = Browser::start() else {
        cannot_run_without("chromium on PATH");
    };
    charts_and_steps(&mut browser);
    any_two_points(&mut browser);
    commands_run_as_printed(&mut browser);
}

fn dots(browser: &mut Browser, statistic: &str) -> serde_json::Value {
    let selector = format!("#gpu2 svg[aria-label^={statistic}] circle");
    browser.evaluate(&format!(
        "[...document.querySelectorAll({selector:?})].map(dot => `${{dot.className.baseVal}} ${{dot.textContent.split(': ').at(-1)}}`).join('; ')"
    ))
}

fn charts_and_steps(browser: &mut Browser) {
    let sandbox = with_store();
    sandbox
        .run("history --store store -o history.html")
        .exits(0);
    browser.open(&sandbox.path("history.html"));
    browser.wait_for_text(".scope", "whole corpus");
    browser.click("#gpu1 .steps button");
    browser.wait_for_text(
        "dialog .commit",
        "total instructions in shared programs: 70 -> 66",
    );
    browser.press("Escape");

    browser.click(".gpus a:last-child");
    browser.wait_for_text(".scope", "whole corpus");
    // The crash in the second step takes nothing off the sum, and the new segment has no dot.
    assert_eq!(
        dots(browser, "Instrs"),
        "worse 1750 → 1831; better 1831 → 1771; better 2296 → 2236"
    );
    assert_eq!(
        browser.texts(".losses tbody td:nth-child(n + 3)").join("|"),
        "Failures|1 pipeline||VGPRs|+16|9.09%|MaxWaves|-4|4.55%|Instrs|+10|0.60%"
    );
    assert!(browser.texts(".losses tbody td")[0].contains("may be the doing of 1 commit"));
    assert!(
        browser
            .texts(".steps tbody td")
            .contains(&"aco: <img src=x onerror=alert(1)> </script> schedule less".to_owned())
    );
    assert_eq!(
        browser.texts(".unusable summary"),
        ["Stepped over: 1 commit"]
    );
    browser.select("[name=of]", "sky");
    browser.wait_for_text(".scope", "over sky");
    assert_eq!(dots(browser, "Instrs"), "worse 300 → 361; better 361 → 301");

    browser.wait_for_text(".steps [role=status]", "2 of 3 steps");
    browser.wait_for_text(".losses h2", "in sky");
    browser.click("svg[aria-label^=Instrs] circle");
    browser.follow_own_link();
    browser.wait_for_text("dialog h2", "schedule less");
    let command = browser.texts("dialog .command .wrapped").remove(0);
    let blocks = browser.texts("dialog .commit");
    for (block, options) in blocks.iter().zip(["--apps sky", ""]) {
        let report = sandbox.paste(&format!("{command} --format commit {options}"));
        report.exits(0).prints(block);
    }
    assert_eq!(browser.texts("dialog h3")[0], "Worst in sky");
    browser.evaluate("go({of: ''})");
    browser.follow_own_link();
    browser.wait_for_text("dialog h2", "schedule less");
    browser.click("dialog .featured li:nth-child(2) button");
    browser.wait_for_text(".scope", "The values of sea/0000000000000001/fs.");
    assert_eq!(dots(browser, "Instrs"), "worse 400 → 440; better 440 → 430");
    browser.wait_for_text(".its-code", "where you ran shaderstat history");
    browser.wait_for_text(".its-code", "--base=rev:aaaa2000000 --head=rev:aaaa3000000");
    browser.back();
    browser.wait_for_text("dialog h2", "schedule less");
    browser.be_phone(true);
    assert_eq!(
        browser.evaluate(
            "document.documentElement.scrollWidth <= innerWidth && !document.images.length"
        ),
        true
    );
    browser.be_phone(false);
    browser.assert_clean();
}

/// Checks every pair of `commits`, in both directions.
pub fn assert_blocks_are_those_of_report(
    browser: &mut Browser,
    sandbox: &Sandbox,
    commits: &[&str],
) {
    for from in commits {
        for to in commits {
            browser.evaluate(&format!("go({{from: {from:?}, to: {to:?}}})"));
            let command = format!("{} --format commit", browser.texts(".result .wrapped")[0]);
            let report = sandbox.paste(&command).exits(0).stdout;
            let block = report.split("\nWarning:").next().unwrap();
            assert_eq!(
                browser.texts(".result .commit")[0].trim_end(),
                block.trim_end(),
                "{from} {to}"
            );
        }
    }
}

fn any_two_points(browser: &mut Browser) {
    let sandbox = with_store();
    sandbox
        .run("history --store store/navi21 -o history.html")
        .exits(0);
    browser.open(&sandbox.path("history.html"));
    browser.wait_for_text(".scope", "whole corpus");
    let points = [
        "aaaa1000000",
        "aaaa3000000",
        "aaaa5000000",
        "aaaa7000000",
        "aaaa8000000",
    ];
    assert_blocks_are_those_of_report(browser, &sandbox, &points);
    browser.select("[name=from]", points[0]);
    browser.wait_for_text(
        ".result .notice",
        "3 shaders that changed where a new segment starts",
    );
    browser.wait_for_text(
        ".result .notice:has(+ .pair)",
        "may be the doing of 1 commit",
    );
    browser.click(".rows tbody .key");
    browser.follow_own_link();
    browser.wait_for_text("dialog .statistics", "430");
    browser.assert_clean();
}

fn commands_run_as_printed(browser: &mut Browser) {
    let project = Project::new();
    project.commit("regress", "edits", Some(REGRESSION));
    project.history("-o history.html").exits(0);
    browser.open(&project.sandbox.path("history.html"));
    browser.wait_for_text(".scope", "whole corpus");
    browser.click(".steps tbody button");
    browser.wait_for_text("dialog .all", "List");
    let report = browser.texts("dialog .command .wrapped").remove(0);
    browser.click("dialog .all");
    browser.wait_for_text(".pager", "of 2");
    browser.click(".rows tbody .key");
    browser.wait_for_text("dialog .code", "shaderstat show");
    project
        .sandbox
        .paste(&browser.copy("dialog [data-copy]"))
        .exits(0)
        .prints("+++ head");

    project
        .sandbox
        .paste(&format!("{report} -o report.html"))
        .exits(0);
    browser.open(&project.sandbox.path("report.html"));
    browser.wait_for_text(".pager", "of 2");
    browser.click(".rows tbody .key");
    project
        .sandbox
        .paste(&browser.copy("dialog [data-copy]"))
        .exits(0)
        .prints("+++ head");
    browser.assert_clean();
}
