//! `--junit`.

use roxmltree::Document;
use serde_json::json;

use super::{Runs, failure, shader, with};

/// Each case's class, name and failure text, which is what GitLab shows.
pub fn cases(xml: &str) -> Vec<(String, String, Option<String>)> {
    let document = Document::parse(xml).unwrap();
    let cases = document
        .descendants()
        .filter(|node| node.has_tag_name("testcase"));
    let cases: Vec<_> = cases
        .map(|case| {
            let attribute = |name| case.attribute(name).unwrap().to_owned();
            let failure = case.children().find(|node| node.has_tag_name("failure"));
            let text = failure.map(|failure| failure.text().unwrap().to_owned());
            (attribute("classname"), attribute("name"), text)
        })
        .collect();
    let count = |name| {
        document
            .root_element()
            .attribute(name)
            .unwrap()
            .parse::<usize>()
    };
    assert_eq!(count("tests"), Ok(cases.len()));
    assert_eq!(
        count("failures"),
        Ok(cases.iter().filter(|case| case.2.is_some()).count())
    );
    cases
}

#[test]
fn each_rule_is_a_case_whether_it_holds_or_not() {
    let runs = Runs::of_change("Instructions", 100, 200);
    let names = |status, options| {
        runs.gate(&format!("--junit out/gate.xml {options}"))
            .exits(status);
        let mut cases = cases(&runs.0.read("out/gate.xml"));
        cases.sort();
        cases
            .into_iter()
            .map(|(class, name, text)| ((class, name), text))
            .unzip()
    };
    let (passing, texts): (Vec<_>, Vec<_>) = names(0, "--max Instrs=100");
    assert_eq!(texts, vec![None; 8]);
    let (failing, texts) = names(1, "");
    assert_eq!(passing, failing);
    assert_eq!(
        failing[6],
        ("shaderstat.navi21".into(), "total Instrs".into())
    );
    let text = texts[6].as_deref().unwrap();
    for part in [
        "over the limit of 0.1%",
        "doom/00000000000000a1/cs: 100 -> 200",
        "--max Instrs=100%",
    ] {
        assert!(text.contains(part), "{text}");
    }
}

#[test]
fn names_and_control_characters_stay_text() {
    let app = "<a b=\"c\">&amp;]]>'";
    let statistic = "<x>&\"\u{ffff}";
    let line = |hash: &str, value: u64| {
        shader(
            &format!("{app}/{hash}/compute"),
            json!({ statistic: value }),
        )
    };
    let said = json!({ "kind": "crashed", "reason": "\u{1b}[31mred\u{0}\n<b>" });
    let crash = with(failure(&format!("{app}/a2"), "crashed"), "failure", said);
    let runs = Runs::new(&[line("a1", 1), line("a2", 1)], &[line("a1", 2), crash]);
    let limit = shlex::try_quote(&format!("{statistic}=0"))
        .unwrap()
        .into_owned();
    for file in ["a.jsonl", "b.jsonl"] {
        let renamed = runs.0.read(file).replace("navi21", r#"\"<\u0001"#);
        runs.0.write(file, renamed);
    }
    let failed = runs
        .gate(&format!("--junit gate.xml --max {limit}"))
        .exits(1);
    assert!(!failed.stdout.contains(['\u{1b}', '\u{0}']));
    let cases = cases(&runs.0.read("gate.xml"));
    assert_eq!(cases[0].0, "shaderstat.\"<\u{fffd}");
    let text = cases[0].2.as_deref().unwrap();
    assert!(
        text.contains(&format!("{app}/00000000000000a2: crashed: red <b>")),
        "{text}"
    );
    assert_eq!(cases[1].1, "total <x>&\"\u{fffd}");
}

#[test]
fn the_file_replaces_neither_a_run_nor_the_report() {
    let runs = Runs::of_change("Instructions", 100, 100);
    runs.gate("--junit ./a.jsonl")
        .exits(2)
        .says("would replace the run");
    runs.gate("--junit out -o out")
        .exits(2)
        .says("the same file");
    runs.passes("");
}
