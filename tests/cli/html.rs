//! The HTML page, in a real browser.

use serde_json::json;

use crate::archive::Archive;
use crate::browser::Browser;
use crate::harness::cannot_run_without;
use crate::support::{Sandbox, small_shader};

const MARKUP: &str = "<img src=x onerror=alert(1)>";
const KEYS: &str = ".rows tbody .key";
const STATUS: &str = "[role=status]";
const HEADER: &str =
    "Database,Pipeline type,Pipeline hash,Executable name,Instructions,Subgroups per SIMD,VGPRs\n";

/// Writes `before.csv` and `after.csv`. A shader is its app, its stage and two rows of statistics.
fn write_runs(
    sandbox: &Sandbox,
    shaders: impl Iterator<Item = (String, &'static str, [[u64; 3]; 2])>,
) {
    let mut files = [HEADER.to_owned(), HEADER.to_owned()];
    for (hash, (app, stage, sides)) in (1..).zip(shaders) {
        for (file, [instructions, waves, registers]) in files.iter_mut().zip(sides) {
            *file += &format!(
                "{app}.foz,GRAPHICS,{hash:016x},{stage},{instructions},{waves},{registers}\n"
            );
        }
    }
    sandbox.write("before.csv", &files[0]);
    sandbox.write("after.csv", &files[1]);
}

fn open_with_table(browser: &mut Browser, sandbox: &Sandbox, page: &str) {
    browser.open(&sandbox.path(page));
    browser.wait_until("document.querySelector('.rows tbody tr')");
}

/// The pipeline hashes in the table, as numbers.
fn listed(browser: &mut Browser) -> Vec<u64> {
    let hash = |key: &String| u64::from_str_radix(key.rsplit('/').nth(1).unwrap(), 16).unwrap();
    browser.texts(KEYS).iter().map(hash).collect()
}

#[test]
fn the_page_sorts_filters_and_opens_diffs() {
    let Some(mut browser) = Browser::start() else {
        cannot_run_without("chromium on PATH");
    };
    // Starting Chromium takes longer than all of these.
    table_of_saved_runs(&mut browser);
    diffs_and_verdicts_of_two_gpus(&mut browser);
    address_holds_the_view(&mut browser);
    wide_tables(&mut browser);
    commands_run_as_printed(&mut browser);
    filters_and_saved_sides_are_named(&mut browser);
    dialogs_and_links_keep_the_readers_place(&mut browser);
    long_table_without_a_script(&mut browser);
}

fn table_of_saved_runs(browser: &mut Browser) {
    let sandbox = Sandbox::new();
    let shaders = [
        ("game", "vertex", [[1000, 8, 32], [1100, 8, 33]]),
        ("game", "fragment", [[10, 8, 32], [15, 16, 24]]),
        (MARKUP, "fragment", [[200, 8, 32], [150, 4, 64]]),
        ("still", "vertex", [[50, 8, 32], [50, 8, 32]]),
    ];
    write_runs(
        &sandbox,
        shaders
            .into_iter()
            .map(|(app, stage, sides)| (app.to_owned(), stage, sides)),
    );
    sandbox
        .run("report before.csv after.csv -o page.html")
        .exits(0);
    open_with_table(browser, &sandbox, "page.html");

    assert_eq!(browser.texts("h1"), ["3 of 4 shaders affected"]);
    assert_eq!(browser.texts(".compared mark"), ["before.csv", "after.csv"]);
    assert_eq!(
        browser.texts(".compared [colspan]"),
        ["not recorded in a CSV"]
    );
    assert_eq!(browser.texts(".card h3"), ["MaxWaves", "Instrs", "VGPRs"]);
    assert_eq!(browser.texts(".heat tbody th"), [MARKUP, "game"]);
    assert_eq!(
        browser.texts(".heat tbody .worse"),
        ["-50.00%", "+100.00%", "+10.40%"]
    );

    assert!(
        browser
            .texts(".rows td")
            .contains(&"+3.12%\n32 → 33".to_owned()),
        "ties round to even"
    );

    let block = sandbox
        .run("report before.csv after.csv --format commit")
        .stdout;
    assert_eq!(browser.copy("[data-copy]"), block);

    assert_eq!(listed(browser), [2, 1, 3], "the worst in Instrs come first");
    assert_eq!(browser.texts(".rows tbody td")[1], "+50.00%\n10 → 15");
    browser.click(".rows [aria-sort] button");
    assert_eq!(listed(browser), [3, 1, 2]);
    browser.focus("[name=measure]");
    browser.press("ArrowDown");
    assert_eq!(listed(browser), [3, 2, 1], "by difference");
    browser.focus(".rows thead button");
    browser.press("Tab");
    browser.press("Enter");
    assert_eq!(browser.texts(".rows [aria-sort]"), ["MaxWaves"]);
    assert_eq!(listed(browser), [3, 1, 2], "fewer waves are worse");

    browser.focus("[name=search]");
    browser.type_text("GAME /fs");
    assert_eq!(listed(browser), [2]);
    browser.type_text("x");
    assert_eq!(browser.texts(STATUS), ["No shader matches"]);
    browser.click("[name=clear]");
    browser.focus("[name=stage]");
    browser.press("ArrowDown");
    assert_eq!(listed(browser), [3, 2]);
    browser.click(".card:last-child h3 button");
    browser.focus("[name=tone]");
    browser.press("ArrowDown");
    assert_eq!(listed(browser), [3, 1], "worse in VGPRs");
    browser.click(".heat tbody tr:last-child td:last-child");
    assert_eq!(listed(browser), [1, 2], "game's changes in VGPRs");

    browser.click(".heat tbody button");
    browser.click(KEYS);
    let key = format!("{MARKUP}/0000000000000003/fs");
    assert_eq!(browser.texts("dialog h2"), [key.as_str()]);
    assert!(browser.texts("dialog .code")[0].contains("there is no command for it"));
    assert_eq!(browser.evaluate("document.images.length"), 0);
    browser.assert_clean();
}

fn diffs_and_verdicts_of_two_gpus(browser: &mut Browser) {
    let sandbox = Sandbox::with_shaders(1);
    sandbox.write(&format!("shaders/{MARKUP}.comp"), small_shader(7));
    let sides = "shaders --head-env ACO_DEBUG=noopt";
    let line = format!("compare {sides} --gpu navi21,polaris10 --max Instrs=0% -o page.html");
    sandbox.run(&line).exits(1);
    open_with_table(browser, &sandbox, "page.html");
    assert_eq!(browser.texts("h1"), ["Gate failed on 2 of 2 GPUs"]);
    assert_eq!(browser.texts(".compared mark"), ["none", "ACO_DEBUG=noopt"]);

    browser.click(".gpus a:last-child");
    browser.wait_until("document.querySelector('#gpu2 .rows tbody tr')");
    let blocks = browser.texts(".commit");
    assert!(blocks.len() == 1 && blocks[0].starts_with("fossil-db (polaris10):"));

    for opener in [".featured button", ".verdict .key", KEYS] {
        let key = browser.texts(opener).remove(0);
        browser.focus(opener);
        browser.press("Enter");
        assert_eq!(browser.texts("dialog h2"), [key.as_str()]);
        assert!(!browser.texts(".opcodes tbody tr").is_empty());
        for option in ["", "--hide-registers"] {
            let shown = sandbox.run(&format!("show '{key}' {sides} --gpu polaris10 {option}"));
            let (_, diff) = shown.stdout.split_once("+++ head: Assembly\n").unwrap();
            assert_eq!(
                browser.texts(".diff td:last-child"),
                diff.lines().collect::<Vec<_>>()
            );
            browser.focus("dialog input");
            browser.press("Space");
        }
        browser.press("Escape");
        assert!(browser.texts("dialog h2").is_empty());
        assert_eq!(browser.evaluate("document.activeElement.textContent"), key);
    }

    browser.be_phone(true);
    assert_eq!(
        browser.evaluate("document.documentElement.scrollWidth <= innerWidth"),
        true
    );
    let accept = browser.copy(".verdict [data-copy]");
    browser.click(".featured button");
    let top = |selector: &str| format!("document.querySelector('dialog {selector}').offsetTop");
    assert_eq!(
        browser.evaluate(&format!("{} < {}", top(".figures"), top(".code"))),
        true
    );
    sandbox.paste(&accept).exits(0);
    browser.be_phone(false);
    assert_eq!(browser.evaluate("document.images.length"), 0);
    browser.assert_clean();
}

fn address_holds_the_view(browser: &mut Browser) {
    let sandbox = Sandbox::with_shaders(3);
    // Only a GPU that has waves of 32 changes, and so only the second fails.
    let line = "compare shaders --head-env RADV_PERFTEST=cswave32 --gpu polaris10,navi21 --max-per-shader MaxWaves=0 \
        --max-per-shader Latency=0 --max-per-shader InvThroughput=0 --max-per-shader VGPRs=0 -o page.html";
    sandbox.run(line).exits(1);
    open_with_table(browser, &sandbox, "page.html");
    assert_eq!(browser.texts(".gpu"), ["navi21"]);
    browser.focus("[name=search]");
    browser.type_text("s");
    browser.type_text("1/");
    browser.click(".rows thead button");
    browser.click(KEYS);
    let view = |browser: &mut Browser| {
        [KEYS, ".rows [aria-sort]", "dialog h2", ".gpu"].map(|selector| browser.texts(selector))
    };
    let opened = view(browser);
    assert!(
        opened[0].len() == 1
            && opened[0] == opened[2]
            && opened[1] == ["Shader"]
            && opened[3] == ["navi21"; 2]
    );

    browser.back();
    assert!(browser.texts("dialog h2").is_empty());
    browser.back();
    browser.back();
    assert_eq!(browser.texts(KEYS).len(), 3, "typing is one step");
    browser.evaluate("history.go(3)");
    browser.wait_for_text("dialog h2", "s1/");
    browser.follow_own_link();
    browser.wait_for_text("dialog h2", "s1/");
    assert_eq!(view(browser), opened);

    let inside = browser.middle_of("dialog .statistics td");
    browser.drag(inside, [2.0, 2.0]);
    assert_eq!(
        browser.texts("dialog h2").len(),
        1,
        "a selection was dragged out"
    );
    browser.drag([2.0, 2.0], [2.0, 2.0]);
    assert!(browser.texts("dialog h2").is_empty());

    browser.click(".gpus a");
    browser.click(".gpus a:last-child");
    browser.click(KEYS);
    browser.evaluate("history.go(-2)");
    browser.wait_for_text(".gpu", "polaris10");
    assert!(browser.texts("dialog h2").is_empty());
    browser.assert_clean();
}

fn wide_tables(browser: &mut Browser) {
    let sandbox = Sandbox::new();
    let names: String = (0..30)
        .map(|index| format!(",Statistic{index:02}"))
        .collect();
    let row = |app: &str, hash: u32, value: u32| {
        format!(
            "{app},{hash:016x},vertex{}\n",
            format!(",{value}").repeat(30)
        )
    };
    let file = |rows: &[String]| {
        format!(
            "Database,Pipeline hash,Executable name{names}\n{}",
            rows.concat()
        )
    };
    sandbox.write(
        "before.csv",
        file(&[
            row("a", 1, 10),
            row("b", 2, 10),
            row("c", 3, 10),
            row("lost", 4, 1),
        ]),
    );
    sandbox.write(
        "after.csv",
        file(&[row("a", 1, 9), row("b", 2, 15), row("c", 3, 0)]),
    );
    sandbox
        .run("report before.csv after.csv -o page.html")
        .exits(0);
    open_with_table(browser, &sandbox, "page.html");
    assert!(browser.texts(".in-no-sum")[0].ends_with(": lost."));
    assert!(
        browser
            .texts(".notice")
            .iter()
            .all(|notice| !notice.contains("--"))
    );
    assert_eq!(
        browser.evaluate("document.querySelector('main').textContent.includes('inf%')"),
        false
    );
    browser.click(".heat thead th:last-child button");
    assert_eq!(
        browser.texts(".heat tbody td:last-child"),
        ["+50.00%", "-10.00%", "-100.00%"]
    );
    browser.click(".heat thead th:last-child button");
    browser.follow_own_link();
    browser.wait_for_text(".heat tbody th", "c");

    browser.select("[name=tone]", "better");
    assert_eq!(listed(browser), [3, 1], "the largest gain comes first");
    let is_clear = |cell: &str| {
        format!(
            "((cell) => cell.getBoundingClientRect().left >= cell.parentElement.cells[0].getBoundingClientRect().right - 1 \
             && cell.getBoundingClientRect().right <= cell.closest('.scroll').getBoundingClientRect().right)({cell})"
        )
    };
    browser.select("[name=statistic]", "Statistic29");
    browser.wait_until(&is_clear("document.querySelector('.rows [aria-sort]')"));
    for column in (2..31).rev() {
        browser.focus(&format!(".rows thead th:nth-child({column}) button"));
        browser.wait_until(&is_clear("document.activeElement.parentElement"));
    }
    browser.assert_clean();

    let sandbox = crate::formats::with_runs();
    sandbox
        .run("report before.jsonl after.jsonl -o page.html")
        .exits(0);
    open_with_table(browser, &sandbox, "page.html");
    let titles = browser.texts("#gpu1-failures summary");
    let place = |start: &str| {
        titles
            .iter()
            .position(|title| title.starts_with(start))
            .unwrap()
    };
    assert!(place("Failing on both sides") < place("Fixed"));
}

fn commands_run_as_printed(browser: &mut Browser) {
    let sandbox = Sandbox::new();
    for index in 0..12 {
        sandbox.write(
            &format!("my shaders/it's {index}.comp"),
            small_shader(index).replace("abs", "CURVE"),
        );
    }
    let long = "x = abs(x) * 3.5 + values[index + N];\n";
    let long: String = (0..1200)
        .map(|index| long.replace('N', &index.to_string()))
        .collect();
    sandbox.write(
        "my shaders/a.comp",
        small_shader(0).replace(
            "values[index] =",
            &format!("float x = 0; {long} values[index] = x +"),
        ),
    );
    let line = "compare 'my shaders' -D CURVE=abs --head-env ACO_DEBUG=noopt --gpu navi21,polaris10 -o page.html";
    sandbox.run(line).exits(0);
    open_with_table(browser, &sandbox, "page.html");
    browser.click(".gpus a:last-child");
    browser.wait_until("document.querySelector('#gpu2 .rows tbody tr')");
    for opener in [
        ".rows tbody th:not(:has(.tag)) .key",
        ".rows [data-open^='a/']",
    ] {
        browser.click(opener);
        let shown = sandbox.paste(&browser.copy("dialog [data-copy]")).exits(0);
        let row = browser
            .texts(".statistics tr")
            .into_iter()
            .find(|line| line.starts_with("Instrs"))
            .unwrap();
        let figures: Vec<_> = row.split_whitespace().take(3).collect();
        assert!(
            shown
                .stdout
                .lines()
                .any(|line| line.split_whitespace().take(3).eq(figures.iter().copied())),
            "{row}\n{}",
            shown.stdout
        );
        shown.says("polaris10").omits("navi21").prints("+++ head");
        browser.press("Escape");
    }

    sandbox.run("demo -o demo.html").exits(0);
    open_with_table(browser, &sandbox, "demo.html");
    browser.click(".rows tbody th:not(:has(.tag)) .key");
    sandbox
        .paste(&browser.copy("dialog [data-copy]"))
        .exits(0)
        .prints("+++ head");
    browser.assert_clean();
}

fn filters_and_saved_sides_are_named(browser: &mut Browser) {
    let sandbox = Sandbox::with_shaders(1);
    sandbox
        .run("run shaders --gpu navi21 -o base.jsonl")
        .exits(0);
    let line = "compare shaders --base base.jsonl --head-env ACO_DEBUG=noopt";
    for format in ["text", "commit", "shader-db", "markdown", "html"] {
        let narrowed = sandbox.run(&format!("{line} --stats LDS --format {format}"));
        narrowed.exits(0).prints("only LDS");
    }
    let json = sandbox
        .run(&format!("{line} --stats LDS --format json"))
        .stdout;
    let json: serde_json::Value = serde_json::from_str(&json).unwrap();
    assert_eq!(json["reports"][0]["filter"]["statistics"], json!(["LDS"]));

    sandbox.run(&format!("{line} --gate -o page.html")).exits(1);
    open_with_table(browser, &sandbox, "page.html");
    browser.click(".verdict .key");
    browser.wait_for_text("dialog .statistics", "Instrs");
    browser.wait_for_text(
        "dialog .code",
        "A saved run holds none, so this shows only the other side's code",
    );
    browser.assert_clean();
}

fn dialogs_and_links_keep_the_readers_place(browser: &mut Browser) {
    let sandbox = Sandbox::with_shaders(3);
    sandbox
        .run("compare shaders --gpu navi21 --head-env ACO_DEBUG=noopt -o page.html")
        .exits(0);
    open_with_table(browser, &sandbox, "page.html");
    browser.be_phone(true);
    let entries = browser
        .evaluate("navigation.currentEntry.index")
        .as_u64()
        .unwrap();
    for row in 1..=3 {
        browser.click(&format!(".rows tbody tr:nth-child({row}) .key"));
        browser.wait_for_text("dialog .statistics", "Instrs");
        let opening = "{ const body = document.querySelector('.dialog-body');
            const first = body.querySelector('.statistics tbody tr');
            const seen = [body.scrollTop, first.className, first.getBoundingClientRect().bottom < innerHeight];
            body.scrollTop = 400; seen }";
        assert_eq!(browser.evaluate(opening), json!([0, "worse", true]));
        browser.press("Escape");
        browser.wait_until("!location.hash.includes('shader=')");
    }
    assert!(
        browser
            .evaluate("navigation.currentEntry.index")
            .as_u64()
            .unwrap()
            <= entries + 3
    );
    browser.be_phone(false);

    browser.focus(".sections a[href$=shaders]");
    browser.press("Enter");
    browser.press("Tab");
    assert_eq!(browser.evaluate("document.activeElement.name"), "search");
    browser.evaluate("go({statistic: 'LDS'})");
    assert_eq!(browser.texts(".pager [role=status]"), ["No shader matches"]);
    browser.assert_clean();
}

fn long_table_without_a_script(browser: &mut Browser) {
    let sandbox = Sandbox::new();
    let shader = |index: u64| {
        (
            format!("app{index}"),
            "fragment",
            [[1000, 8, 32], [1000 + index, 8, 32]],
        )
    };
    write_runs(&sandbox, (1..=160).map(shader));
    sandbox
        .run("report before.csv after.csv -o page.html")
        .exits(0);
    open_with_table(browser, &sandbox, "page.html");
    browser.click("[data-step='1']");
    assert_eq!(browser.texts(STATUS), ["51–100 of 160"]);
    assert_eq!(listed(browser), (61..=110).rev().collect::<Vec<_>>());
    browser.assert_clean();

    // The policy of some CI servers forbids scripts.
    browser.call(
        "Emulation.setScriptExecutionDisabled",
        json!({"value": true}),
    );
    sandbox.write("plain.html", sandbox.read("page.html"));
    browser.open(&sandbox.path("plain.html"));
    let apps = browser.texts(".heat tbody th");
    assert!(apps.len() == 150 && !apps.contains(&"app10".to_owned()));
    assert!(browser.texts("#gpu1-apps p")[0].contains("Left out: 10 apps with smaller changes"));
    assert_eq!(browser.texts(".unscripted").len(), 1);
    assert_eq!(browser.texts(".card:has(svg rect)").len(), 1);
}

#[test]
fn a_table_too_long_for_the_page_says_what_it_leaves_out() {
    let sandbox = Sandbox::new();
    let shader = |index: u64| {
        (
            "game".to_owned(),
            "fragment",
            [[100, 8, 32], [101 + index % 7, 8, 32]],
        )
    };
    write_runs(&sandbox, (0..100_003).map(shader));
    let page = sandbox
        .run("report before.csv after.csv --format html")
        .exits(0);
    page.prints("leaves out 3 of the 100003 affected shaders")
        .prints("0 helped, 100003 hurt");
}

#[test]
fn failures_are_on_the_page_and_the_same_input_gives_the_same_bytes() {
    let sandbox = Sandbox::with_archive("crash.foz", &Archive::crashing());
    let line = "compare crash.foz --gpu navi21 --head-env ACO_DEBUG=noopt --format html";
    let page = sandbox
        .run(line)
        .exits(0)
        .prints("Failing on both sides: 1 pipeline")
        .prints("SIG");
    assert!(page.stdout == sandbox.run(line).stdout);
}
