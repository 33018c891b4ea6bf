//! The page of a long history and of one on OpenGL, by keyboard, by touch and on a phone.

use std::fmt::Write;

use serde_json::{Value, json};

use crate::browser::Browser;
use crate::harness::cannot_run_without;
use crate::history_page::assert_blocks_are_those_of_report;
use crate::support::Sandbox;

const STEPS: usize = 250;

fn id_of(number: usize) -> String {
    format!("{:05x}{}", 0xa0000 + number, "c".repeat(35))
}

/// Writes a track of made-up commits, one a day. Each has the body of its file, or does not build.
fn write_track(sandbox: &Sandbox, api: &str, driver: &str, commits: &[Option<String>]) {
    let provenance = json!({"api": api, "driver": driver, "version": "", "build": "", "vendor": 0, "gpu": "gpu", "device": "", "options": {}});
    let header =
        json!({"format": "shaderstat-history-changes", "version": 1, "provenance": provenance});
    let mut index =
        vec![json!({"format": "shaderstat-history", "version": 1, "gpu": "gpu", "api": api})];
    for (number, body) in commits.iter().enumerate() {
        let commit = id_of(number);
        let date = format!("2024-{:02}-{:02}", number / 28 + 1, number % 28 + 1);
        let subject = format!("nir: a made-up subject of the usual length, for commit {number}");
        let mut point = json!({"commit": commit, "date": date, "subject": subject});
        if let Some(body) = body {
            let text = format!("{header}\n{body}");
            let name = format!("{commit:.11}-{:08x}.txt", crc32fast::hash(text.as_bytes()));
            sandbox.write(&format!("store/gpu/{name}"), text);
            point["compiled"] = "whole".into();
            point[if number == 0 { "run" } else { "changes" }] = name.into();
        } else {
            point["unusable"] = "does-not-build".into();
        }
        if number == 0 {
            point["setup"] = json!({"corpus": "", "options": ""});
        }
        index.push(point);
    }
    index.push(json!({"tips": [commits.len()]}));
    let lines: Vec<_> = index.iter().map(Value::to_string).collect();
    sandbox.write("store/gpu/commits.jsonl", lines.join("\n") + "\n");
    sandbox.run("history --store store -o page.html").exits(0);
}

/// Every tenth step hurts `rare`, and the others hurt `busy`. Every eighth follows a broken commit.
fn long_history() -> Sandbox {
    let mut run = format!("{}\n", json!({"layout": ["fragment", "Instructions"]}));
    for (hash, app) in [(1, "busy"), (2, "rare")] {
        let pipeline = json!({"pipeline": format!("{hash:016x}"), "shaders": [[0, 1000]]});
        writeln!(run, "{}\n{pipeline}", json!({"app": format!("{app}.foz")})).unwrap();
    }
    let mut commits = vec![Some(run)];
    for step in 1..=STEPS {
        if step % 8 == 0 {
            commits.push(None);
        }
        let app = if step % 10 == 0 {
            "rare.foz"
        } else {
            "busy.foz"
        };
        let [moved, app] = [json!({"moved": ["Instructions"]}), json!({"app": app})];
        commits.push(Some(format!("{moved}\n{app}\n0,1\n")));
    }
    let sandbox = Sandbox::new();
    write_track(&sandbox, "vulkan", "radv", &commits);
    sandbox
}

#[test]
fn every_step_of_a_long_history_can_be_read_and_opened() {
    let Some(mut browser) = Browser::start() else {
        cannot_run_without("chromium on PATH");
    };
    let sandbox = long_history();
    browser.open(&sandbox.path("page.html"));
    browser.wait_for_text(".steps [role=status]", "250 of 250 steps");
    zooms_and_follows_the_app(&mut browser);
    by_keyboard(&mut browser);
    takes_any_id(&mut browser);
    on_a_phone(&mut browser);
    browser.assert_clean();
    opengl_has_shader_dbs_paragraphs(&mut browser);
}

fn zooms_and_follows_the_app(browser: &mut Browser) {
    assert_eq!(browser.texts(".notice"), ["31 warnings"]);
    assert_eq!(
        browser
            .evaluate("document.querySelector('.cards').getBoundingClientRect().top < innerHeight"),
        true
    );
    assert_eq!(browser.texts(".steps .doubt").len(), 31);

    browser.select("[name=since]", "2024-02-01");
    browser.select("[name=until]", "2024-02-28");
    browser.wait_for_text(".steps [role=status]", "25 of 250 steps");
    let gaps = "{ const dots = [...document.querySelectorAll('svg[aria-label^=Instrs] circle')];
        [dots.length, dots.slice(1).every((dot, at) => dot.cx.baseVal.value - dots[at].cx.baseVal.value > 2 * dot.r.baseVal.value)] }";
    assert_eq!(browser.evaluate(gaps), json!([25, true]));

    browser.click("[name=whole]");
    browser.select("[name=of]", "rare");
    browser.wait_for_text(".steps h2", "Steps in rare");
    browser.wait_for_text(".losses h2", "in rare");
    assert_eq!(browser.texts(".steps tbody tr").len(), 25);
    assert_eq!(browser.texts(".losses tbody tr").len(), 25);
    assert_eq!(browser.texts(".losses tbody td:last-child")[0], "0.10%");
}

fn by_keyboard(browser: &mut Browser) {
    browser.focus("[name=whole]");
    // Each chart has two stops: its dots, and the line that reads one out.
    for _ in 0..3 {
        browser.press("Tab");
    }
    browser.press("ArrowLeft");
    assert_eq!(browser.texts(".readout b")[1], "Instrs: 1023 → 1024");
    browser.press("Enter");
    browser.wait_for_text("dialog h2", "for commit 270");
    browser.wait_for_text(
        "dialog .commit",
        "only rare):\nTotals from 1 (100.00% of 1)",
    );
    browser.wait_for_text("dialog .notice", "may be the doing of 1 commit");
    browser.press("Escape");

    browser.focus(".sections a[href$=steps]");
    browser.press("Enter");
    browser.press("Tab");
    assert_eq!(
        browser.evaluate("Boolean(document.activeElement.closest('.steps'))"),
        true
    );
}

fn takes_any_id(browser: &mut Browser) {
    let step = id_of(3);
    for (typed, answer) in [
        (step.clone(), "Totals from"),
        (step[..5].to_uppercase(), "Totals from"),
        ("a000".to_owned(), "Several commits start with a000"),
        (id_of(0), "is no step"),
        (id_of(8), "No step of this history has the id"),
    ] {
        browser.evaluate(&format!("go({{step: {typed:?}}})"));
        browser.wait_for_text("dialog .dialog-body", answer);
        browser.press("Escape");
        browser.wait_until("!location.hash.includes('step=')");
    }
}

fn on_a_phone(browser: &mut Browser) {
    browser.be_phone(true);
    browser.evaluate("go({of: ''})");
    browser.tap(".card:last-child [aria-label='Earlier step']");
    assert_eq!(browser.texts(".readout b")[1], "Instrs: 2248 → 2249");
    browser.tap(".card:last-child .readout .link");
    browser.wait_for_text("dialog h2", "for commit 280");
    browser.press("Escape");

    let fit = "[...document.querySelectorAll('.losses tbody tr:first-child td, .points select')]
        .every((part) => part.getBoundingClientRect().right <= innerWidth && part.offsetWidth > 0)";
    assert_eq!(browser.evaluate(fit), true);
    let shows_commit = "[...document.querySelectorAll('.points select')]
        .every((menu) => menu.offsetWidth > 300 && menu.selectedOptions[0].text.startsWith(menu.value))";
    assert_eq!(browser.evaluate(shows_commit), true);
    browser.be_phone(false);
}

/// The steps help, hurt, do both, change loops and spills, and lose a program.
fn opengl_has_shader_dbs_paragraphs(browser: &mut Browser) {
    let mut run = format!(
        "{}\n{}\n",
        json!({"app": "game"}),
        json!({"layout": ["FS", "inst", "loops", "cycles", "spills"]})
    );
    for hash in 1..=9 {
        let values = json!([[0, hash * 37, 1, hash * hash * 4000, 0]]);
        let program = json!({"pipeline": format!("{hash:016x}"), "type": "program", "program": format!("p{hash}"), "shaders": values});
        writeln!(run, "{program}").unwrap();
    }
    let moved = json!({"moved": ["inst", "loops", "cycles", "spills"]});
    let step = |lines: &str| Some(format!("{moved}\n{}\n{lines}\n", json!({"app": "game"})));
    let commits = [
        Some(run),
        step("0,-3,,-1\n0,-5,,8\n0,-4,,-2\n0,-9,,1\n1,-6,,3"),
        step("0,12,1,50\n0,7,,40,2\n0,9,,45\n0,8,,70\n0,11,,61\n2,1"),
        step(&json!({"pipeline": format!("{:016x}", 9), "gone": true}).to_string()),
    ];
    let sandbox = Sandbox::new();
    write_track(&sandbox, "gl", "iris", &commits);
    browser.open(&sandbox.path("page.html"));
    browser.wait_for_text(".scope", "whole corpus");
    let ids = [0, 1, 2, 3].map(id_of);
    assert_blocks_are_those_of_report(browser, &sandbox, &ids.each_ref().map(String::as_str));
    browser.assert_clean();
}
