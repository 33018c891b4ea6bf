//! Tests of what no saved run can ask for, and of the reports' properties.

use proptest::prelude::*;

use super::verdict::ViolationText;
use super::*;
use crate::diff::{Coverage, Filter};
use crate::formats::testing::{as_csv, parse, table};
use crate::gate::{Account, Standings};
use crate::model::testing::{build, outcomes};
use crate::model::{Notice, Provenance, Run};
use crate::testing::seeded;

fn report<'a>(base: &'a Run, head: &'a Run, options: Options) -> Report<'a> {
    let comparison = Comparison::new(base, head, &Filter::default()).unwrap();
    Report::new(comparison, options).unwrap()
}

fn written(format: Format, reports: &[Report]) -> String {
    let mut text = Vec::new();
    format.write(reports, &mut text).unwrap();
    String::from_utf8(text).unwrap()
}

fn small_runs() -> [Run; 2] {
    ["a,1,vertex,100", "a,1,vertex,110"].map(|row| table("Instructions", &[row]))
}

/// For navi21, which passes, and navi31, which fails.
fn judged_reports(runs: &[Run; 2]) -> [Report<'_>; 2] {
    let one = Standings {
        total: 1,
        judged: 1,
        ..Standings::default()
    };
    let passed = VerdictText {
        account: Account {
            pipelines: one,
            shaders: one,
            ..Account::default()
        },
        coverage: Coverage {
            compared: 1,
            pipelines: 1,
            ..Coverage::default()
        },
        ..VerdictText::default()
    };
    let failed = VerdictText {
        violations: vec![ViolationText {
            rule: "total Instrs".to_owned(),
            message: "up by 10%".to_owned(),
            contributors: vec![Contributor {
                key: "a/0000000000000001/vs".to_owned(),
                detail: "100 -> 110".to_owned(),
            }],
        }],
        notes: vec![Notice::note("a <waiver> matches nothing")],
        accept: Some("shaderstat baseline update main".to_owned()),
        ..passed.clone()
    };
    let options = Options {
        hide_table: true,
        ..Options::default()
    };
    [("navi21", passed), ("navi31", failed)].map(|(gpu, verdict)| Report {
        gpu: Some(gpu.to_owned()),
        verdict: Some(verdict),
        ..report(&runs[0], &runs[1], options.clone())
    })
}

#[test]
fn text_heads_each_gpus_report_and_ends_it_with_the_verdict() {
    let runs = small_runs();
    insta::assert_snapshot!(written(Format::Text, &judged_reports(&runs)), @r"
    Target              Shaders  Affected   Instrs  CodeSize  Cycles  Occupancy  Spills
    fossil-db (navi21)        1         1  +10.00%         -       -          -       -
    fossil-db (navi31)        1         1  +10.00%         -       -          -       -  fails the gate

    fossil-db (navi21):
    Totals:
    Instrs: 100 -> 110 (+10.00%)

    Totals from 1 (100.00% of 1) affected shaders:
    Instrs: 100 -> 110 (+10.00%)

    Gate passed: 1 of 1 pipeline judged; 1 of 1 shader judged

    fossil-db (navi31):
    Totals:
    Instrs: 100 -> 110 (+10.00%)

    Totals from 1 (100.00% of 1) affected shaders:
    Instrs: 100 -> 110 (+10.00%)

    Gate failed: 1 rule broken; 1 of 1 pipeline judged; 1 of 1 shader judged
      total Instrs: up by 10%
        a/0000000000000001/vs: 100 -> 110
      note: a <waiver> matches nothing
    To accept this change: shaderstat baseline update main
    ");
}

#[test]
fn the_commit_format_holds_only_blocks() {
    let runs = small_runs();
    let reports = judged_reports(&runs);
    let block = affected_block(&reports[0].comparison);
    assert_eq!(
        written(Format::Commit, &reports),
        format!("fossil-db (navi21):\n{block}\nfossil-db (navi31):\n{block}")
    );
    let left_out = Format::Commit.left_out(&reports[1]).unwrap();
    assert!(left_out.starts_with("Gate failed"));
}

#[test]
fn markdown_opens_with_the_verdict() {
    let runs = small_runs();
    let reports = judged_reports(&runs);
    let both = written(Format::Markdown, &reports);
    assert!(both.starts_with("# Gate failed on 1 of 2 GPUs\n\n```\nTarget "));
    assert!(
        both.contains("\n## Gate passed: 1 of 1 pipeline judged; 1 of 1 shader judged (navi21)\n")
    );
    let failed = written(Format::Markdown, &reports[1..]);
    insta::assert_snapshot!(failed.split("<details>").next().unwrap(), @r"
    ## Gate failed: 1 rule broken; 1 of 1 pipeline judged; 1 of 1 shader judged (navi31)

    - **total Instrs**: up by 10%
      - `a/0000000000000001/vs`: 100 -> 110
    - Note: a &lt;waiver> matches nothing

    To accept this change:

    ```
    shaderstat baseline update main
    ```

    1 of 1 shader affected.

    ```
    fossil-db (navi31):
    Totals from 1 (100.00% of 1) affected shaders:
    Instrs: 100 -> 110 (+10.00%)
    ```
    ");
}

#[test]
fn json_is_one_document_for_all_gpus() {
    let runs = small_runs();
    let text = written(Format::Json, &judged_reports(&runs));
    let document: serde_json::Value = serde_json::from_str(&text).unwrap();
    assert_eq!(document["reports"][0]["verdict"]["passed"], true);
    assert_eq!(document["reports"][1]["gpu"], "navi31");
    assert_eq!(
        document["reports"][1]["verdict"],
        serde_json::json!({
            "passed": false,
            "account": {
                "pipelines": {"total": 1, "judged": 1, "waived": 0, "not_judged": 0},
                "shaders": {"total": 1, "judged": 1, "waived": 0, "not_judged": 0},
                "reasons": [],
                "vulkan_files": 0,
            },
            "loosened": [],
            "debug": null,
            "coverage": {"compared": 1, "pipelines": 1, "unreadable": 0, "cuts": []},
            "violations": [{
                "rule": "total Instrs",
                "message": "up by 10%",
                "contributors": [{"key": "a/0000000000000001/vs", "detail": "100 -> 110"}],
            }],
            "notes": ["a <waiver> matches nothing"],
            "accept": "shaderstat baseline update main",
        })
    );
}

#[test]
fn colour_follows_a_statistics_direction() {
    let [base, head] = ["a,1,vertex,8,100", "a,1,vertex,10,110"]
        .map(|row| table("Subgroups per SIMD,Instructions", &[row]));
    let coloured = Options {
        palette: Palette { is_on: true },
        ..Options::default()
    };
    let text = written(Format::Text, &[report(&base, &head, coloured)]);
    assert!(text.contains("MaxWaves: 8 -> 10 (\x1b[1m\x1b[32m+25.00%\x1b[0m)"));
    assert!(text.contains("Instrs: 100 -> 110 (\x1b[31m+10.00%\x1b[0m)"));
    assert_eq!(
        anstream::adapter::strip_str(&text).to_string(),
        written(Format::Text, &[report(&base, &head, Options::default())])
    );
}

#[test]
fn a_summary_names_its_base_and_has_each_notice_once() {
    let [base, _] = small_runs();
    let mut summary = Summary::new("Value", &base);
    let notice = Notice::warning("a fact").with_advice("its advice");
    summary.add_notices([notice.clone(), notice]);
    summary.add_notices([Notice::warning("a fact; its advice")]);
    assert!(
        serde_json::to_value(&summary)
            .unwrap()
            .get("base")
            .is_none()
    );

    summary.base = Some("no options".to_owned());
    let json = serde_json::to_value(&summary).unwrap();
    assert_eq!(json["base"], "no options");
    assert_eq!(json["notices"], serde_json::json!(["a fact; its advice"]));
    let text = text_of(|out| summary.write_table(Palette::default(), out));
    assert!(text.starts_with("Base: no options\nValue ("), "{text}");
    assert!(
        text.ends_with("\n\nWarning: a fact; its advice\n"),
        "{text}"
    );
}

#[test]
fn the_page_drops_advice_and_leaves_names_as_they_are() {
    let [base, head] =
        ["-inf%,1,vertex,100", "-inf%,1,vertex,0"].map(|row| table("Instructions", &[row]));
    let options = Options {
        rel_changes: Some(Vec::new()),
        ..Options::default()
    };
    let mut report = report(&base, &head, options);
    report.add_told_notice(&Notice::warning("x; not --y either").with_advice("try --z"));
    let page = written(Format::Html, &[report]);
    assert!(page.contains("x; not --y either</p>"));
    assert!(page.contains("Totals:\nInstrs: 100 -&#62; 0 (-100.00%)"));
    assert!(page.contains("\n -inf%/0000000000000001/vs "));
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn row_order_changes_nothing(
        old in outcomes(),
        new in outcomes(),
        places in Just((0..64usize).collect::<Vec<_>>()).prop_shuffle(),
    ) {
        let files = [old, new].map(|outcomes| as_csv(&build(&outcomes, Provenance::default())));
        let shuffled = files.clone().map(|text| {
            let mut lines: Vec<_> = places.iter().zip(text.split_inclusive('\n')).collect();
            lines.sort();
            lines.into_iter().map(|(_, line)| line).collect::<String>()
        });
        let everything = Options {
            rel_changes: Some(Vec::new()),
            rel_small_changes: Some(Vec::new()),
            worst: Some(Vec::new()),
            affected: true,
            detail: true,
            by_stage: true,
            ..Options::default()
        };
        let [plain, shuffled] = [files, shuffled].map(|files| {
            let [base, head] = files.map(parse);
            let reports = [report(&base, &head, everything.clone())];
            [Format::Text, Format::Markdown, Format::Json].map(|format| written(format, &reports))
        });
        prop_assert_eq!(plain, shuffled);
    }
}
