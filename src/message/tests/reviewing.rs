use super::*;
use crate::report::review::{BlockVerdict, ClaimVerdict, Direction};

fn verdict(block: &str, effect: Effect) -> BlockVerdict {
    review(&format!("Navi21:\n{block}"), effect).blocks[0].verdict
}

#[test]
fn figures_are_compared_and_not_their_text() {
    let reordered = "Totals from 2 (2.00% of 100) affected shaders:\nCopies:  4 -> 5\nInstructions: 10 -> 9 (-10.00%)\n";
    let one_line = NEW_PARAGRAPHS.replace("\nHURT", " / HURT") + "\nLOST:   0\nGAINED: 0\n";
    for (block, effect) in [
        (reordered, changes("navi21")),
        (&one_line, changes_programs("navi21")),
    ] {
        assert_eq!(verdict(block, effect.clone()), BlockVerdict::UpToDate);
        assert_eq!(amend(&message(block), &[effect]), message(block));
    }
    for (right, wrong) in [
        ("from 2", "from 3"),
        ("-> 9", "-> 8"),
        ("-10.00", "-43.00"),
        ("Copies: 4 -> 5 (+25.00%)\n", ""),
        ("00%)\nC", "00%); split: -20.00%, +10.00%\nC"),
    ] {
        assert_eq!(
            verdict(&NEW.replace(right, wrong), changes("navi21")),
            BlockVerdict::Stale,
            "{wrong}"
        );
    }
    for (right, wrong) in [
        ("HURT: 0", "HURT: 2"),
        ("200 -> 199", "201 -> 200"),
        ("GAINED: 0", "GAINED: 1"),
    ] {
        assert_eq!(
            verdict(&one_line.replace(right, wrong), changes_programs("navi21")),
            BlockVerdict::Stale,
            "{wrong}"
        );
    }
    assert_eq!(
        verdict(NEW, unchanged(changes("navi21"))),
        BlockVerdict::Needless
    );
}

#[test]
fn another_corpus_is_judged_by_the_direction_of_its_main_statistics() {
    let block = |lines| format!("Totals from 70 (0.10% of 70000) affected shaders:\n{lines}\n");
    for (lines, expected) in [
        (
            "Instrs: 900 -> 800 (-11.11%)\nCopies: 90 -> 80 (-11.11%)",
            BlockVerdict::Agrees,
        ),
        ("Instrs: 900 -> 901 (+0.11%)", BlockVerdict::Disagrees),
        ("Copies: 90 -> 80 (-11.11%)", BlockVerdict::Disagrees),
        ("VGPRs: 90 -> 80 (-11.11%)", BlockVerdict::NotReached),
    ] {
        assert_eq!(
            verdict(&block(lines), changes("navi21")),
            expected,
            "{lines}"
        );
        assert_eq!(
            verdict(&block(lines), unchanged(changes("navi21"))),
            BlockVerdict::NotReached
        );
    }

    let mut slight = changes("navi21");
    slight.statistics[0].affected = change(1000, 999);
    assert_eq!(
        verdict(&block("Instrs: 900 -> 901 (+0.11%)"), slight.clone()),
        BlockVerdict::TooSlight
    );
    assert_eq!(
        verdict(&block("Instrs: 900 -> 990 (+10.00%)"), slight),
        BlockVerdict::Disagrees
    );

    let findings = review(&block("VGPRs: 90 -> 80 (-11.11%)"), changes("navi21"));
    let rows: Vec<_> = findings.blocks[0]
        .statistics
        .iter()
        .map(|row| (row.name.as_str(), row.direction))
        .collect();
    assert_eq!(
        rows,
        [("VGPRs", Some(Direction::NotReached)), ("Instrs", None)]
    );
    assert!(findings.missing.is_empty());
}

#[test]
fn figures_in_an_unknown_form_are_listed() {
    for line in [
        "Cycles in all programs: 90 -> 80 (-11.1%)",
        "Code Size: 90 -> 80 (-11.11 %) bytes",
    ] {
        let findings = review(&format!("Navi21:\n{line}\n"), changes("navi21"));
        assert_eq!(findings.blocks[0].verdict, BlockVerdict::NotChecked);
    }
}

#[test]
fn the_gpu_that_is_shown_is_reviewed() {
    let body = |gpu| format!("All platforms were alike. ({gpu} shown)\n{OLD_PARAGRAPHS}");
    let verdict = |gpu| review(&body(gpu), changes_programs("tgl")).blocks[0].verdict;
    assert_eq!(verdict("Tiger Lake"), BlockVerdict::Agrees);
    assert_eq!(verdict("Ice Lake"), BlockVerdict::NotChecked);
}

#[test]
fn a_claim_is_checked_only_if_it_is_plainly_of_our_target() {
    let verdict = |claim, effect| review(&format!("{claim}\n"), effect).claims[0].verdict;
    for claim in [
        "It is simpler. There are no shader-db or\nfossil-db changes.",
        "No Foz-DB changes on Navi21",
        "No fossils-db changes (tested on VEGA10 and NAVI21).",
        "The patch has no impact on fossil-db.",
        "No fossil-db changes, since nothing uses it yet.",
    ] {
        assert_eq!(
            verdict(claim, changes("navi21")),
            ClaimVerdict::False,
            "{claim}"
        );
        assert_eq!(
            verdict(claim, unchanged(changes("navi21"))),
            ClaimVerdict::Holds,
            "{claim}"
        );
    }
    for claim in [
        "No fossil-db changes on Polaris10.",
        "No fossil-db changes on any Intel platform.",
        "No fossil-db changes on earlier AMD GPUs.",
        "No fossil-db changes while the pass is off.",
        "With the pass off:\n\nNo fossil-db changes.",
        "Almost no fossil-db changes.",
        "No shader-db changes.",
        "    No fossil-db changes.",
    ] {
        assert_eq!(
            verdict(claim, changes("navi21")),
            ClaimVerdict::NotChecked,
            "{claim}"
        );
    }
    let older = "No shader-db changes on any older Intel platform.";
    assert_eq!(
        verdict(older, changes_programs("tgl")),
        ClaimVerdict::NotChecked
    );
}

#[test]
fn a_block_of_another_corpus_cannot_pass_by_saying_nothing_or_nonsense() {
    let title = "Totals from 70 (0.10% of 70000) affected shaders:\n";
    let nothing = "Totals from 0 (0.00% of 70000) affected shaders:\n";
    assert_eq!(verdict(nothing, changes("navi21")), BlockVerdict::Disagrees);
    assert_eq!(
        verdict(nothing, unchanged(changes("navi21"))),
        BlockVerdict::Agrees
    );

    let nonsense = format!("{title}Instrs: 900 -> 800 (+43.00%)\n");
    assert_eq!(
        verdict(&nonsense, changes("navi21")),
        BlockVerdict::Inconsistent
    );

    let mut larger = changes("navi21");
    larger.statistics[0] = statistic("Instrs", "Instructions", 10, 22);
    let silent = format!("{title}Copies: 80 -> 90 (+12.50%)\n");
    assert_eq!(verdict(&silent, larger), BlockVerdict::Disagrees);
}

#[test]
fn words_that_narrow_nothing_do_not_excuse_a_false_claim() {
    for claim in [
        "This is only a cleanup, no fossil-db changes.",
        "No fossil-db changes observed.",
        "fossil-db shows no changes.",
        "No functional or fossil-db changes.",
    ] {
        let findings = review(claim, changes("navi21"));
        assert_eq!(findings.claims[0].verdict, ClaimVerdict::False, "{claim}");
    }
}
