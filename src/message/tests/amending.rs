use super::*;
use crate::report::review::LeftAlone;

/// Asserts that `body` stays whether or not the commit changes shaders, and that a block is added if it does.
#[track_caller]
fn assert_stays(body: &str, effect: Effect) -> LeftAlone {
    let text = message(body);
    let with_block = message(&format!("{body}\n{}\n{}", effect.heading, effect.block));
    assert_eq!(amend(&text, &[unchanged(effect.clone())]), text);
    let (new_text, findings) = amended(
        &text,
        &[effect],
        Rules {
            takes_larger: true,
            ..Rules::default()
        },
    );
    assert_eq!(new_text, with_block);
    assert!(findings.removed.is_empty());
    findings.blocks[0].left_alone.clone().unwrap()
}

#[test]
fn a_block_is_renewed_under_any_name_of_its_gpu_and_goes_with_its_heading() {
    for (gpu, heading) in [
        ("navi21", "fossil-db (navi21):\n"),
        ("navi21", "Foz-DB Navi21:\n"),
        ("navi21", "Fossil DB stats on Navi 21:\n\n"),
        ("navi21", "fossils-db (Sienna Cichlid):\n"),
        ("navi21", "RADV results (GFX10.3):\n"),
        ("navi21", "Foz-DB GFX10_3:\n"),
        ("navi21", "RDNA 2\n"),
        ("navi21", "AMD Radeon RX 6800 XT (RDNA2):\n"),
        ("navi21", "fossil-db:\n"),
        ("navi21", ""),
        ("sienna_cichlid", "Navi21\n"),
        ("gfx1100", "fossil-db (7900 XTX):\n"),
        ("navi10", "fossil-db (Navi):\n"),
        ("vangogh", "Steam Deck:\n"),
        ("AMD Radeon RX 6800 (RADV NAVI21)", "Foz-DB Navi21:\n"),
        ("dg2", "Intel Arc A770:\n"),
        ("a740", "Turnip on Adreno 740:\n"),
        ("g52", "Results on Mali-G52:\n"),
    ] {
        let text = message(&format!("{heading}{OLD}\nv2: more\n"));
        assert_eq!(amend(&text, &[changes(gpu)]), text.replace(OLD, NEW));
        assert_eq!(
            amend(&text, &[unchanged(changes(gpu))]),
            message("v2: more\n")
        );
    }
}

#[test]
fn a_gpu_in_a_title_stays_there() {
    for tail in [" (NAVI21):", ": (GFX10.3)", ": Navi21"] {
        let with_tail = |block: &str| message(&block.replacen(":\n", &format!("{tail}\n"), 1));
        let effects = [changes("navi21"), unchanged(changes("navi31"))];
        assert_eq!(amend(&with_tail(OLD), &effects), with_tail(NEW));
        assert_eq!(
            amend(&with_tail(OLD), &[unchanged(changes("navi31"))]),
            with_tail(OLD)
        );
    }
    let effect = changes("navi21");
    let totals = effect.totals.replace("Totals:", "Totals (Navi21):");
    let old = message(&format!(
        "Totals (Navi21):\nInstrs: 900 -> 890 (-1.11%)\n\n{OLD}"
    ));
    assert_eq!(amend(&old, &[effect]), message(&format!("{totals}\n{NEW}")));
}

#[test]
fn a_second_block_of_one_gpu_is_renewed_too() {
    let text = message(&format!(
        "Foz-DB Navi21:\n{OLD}\nfossil-db (GFX10.3):\n{OLD}"
    ));
    assert_eq!(amend(&text, &[changes("navi21")]), text.replace(OLD, NEW));
}

#[test]
fn a_heading_that_names_anything_else_keeps_its_block() {
    for heading in [
        "Foz-DB Navi31:",
        "fossil-db (Navi):",
        "RADV on GFX8:",
        "Turnip:",
        "All Intel platforms had similar results. (DG2 shown)",
        "Ice Lake\n*** Shaders only in 'after' results are ignored:\nsky/1/cs/0\nfrom 1 apps: sky\n",
    ] {
        assert_eq!(
            assert_stays(&format!("{heading}\n{OLD}"), changes("navi21")),
            LeftAlone::OtherTarget
        );
    }
    for heading in [
        "Sky Pilot:",
        "Sky Pilot\n",
        "Sky Pilot:\nfossil-db (navi21):",
        "With wave32 forced on\nNavi21:",
        "Stats on Sienna Cichlid with NGG culling:\n",
        "fossil-db (navi21, wave32):",
        "fossil-db (navi21, 5% sample):",
        "Foz-DB Navi21 (all in one demo):",
        "fossil-db (LLVM, navi21):",
        "shader-db (navi21):",
        "Navi21 and Navi31:",
        "fossil-db (GFX10.3+):",
        "These are from a single game.",
    ] {
        assert_eq!(
            assert_stays(&format!("{heading}\n{OLD}"), changes("navi21")),
            LeftAlone::SaysMore
        );
    }
}

#[test]
fn a_label_has_its_own_block() {
    let body = |block| format!("{OLD}\nFoz-DB Navi21, Wave32:\n{block}");
    let effect = labelled(changes("navi21"), "wave32");
    assert_eq!(amend(&message(&body(OLD)), &[effect]), message(&body(NEW)));
}

#[test]
fn a_block_that_names_no_gpu_stays_if_another_is_in_play() {
    for body in [
        format!("I ran this on Meteor Lake.\n\n{OLD}"),
        format!("This helps ir3's scheduler.\n\n{OLD}"),
        format!("{OLD}\nThe demo gains more.\n\n{OLD}"),
    ] {
        assert_eq!(
            assert_stays(&body, changes("navi21")),
            LeftAlone::UnclearGpu
        );
    }
    for heading in ["", "RDNA2:\n"] {
        let text = message(&format!("{heading}{OLD}"));
        assert!(amend(&text, &[changes("navi21"), changes("navi22")]).contains(OLD));
    }
}

#[test]
fn one_line_that_is_no_statistic_of_the_driver_keeps_the_block() {
    for line in [
        "Cycle count: 50 -> 40 (-20.00%)",
        "Startup: 9 -> 7 seconds, which is the point.",
        "Instrs: 9 -> 7 in the menu",
        "(mostly noise)",
    ] {
        let reason = assert_stays(
            &format!("fossil-db (navi21):\n{OLD}{line}\n"),
            changes("navi21"),
        );
        assert_eq!(reason, LeftAlone::ForeignLine(line.to_owned()));
    }
    assert_stays(
        "Totals:\nCompile time: 98 -> 91 seconds\n",
        changes("navi21"),
    );
    assert_stays(
        &format!(
            "Tiger Lake\n{}",
            OLD_PARAGRAPHS.replace("Instructions are", "Old games are")
        ),
        changes_programs("tgl"),
    );
}

#[test]
fn intels_names_are_those_of_todays_driver() {
    let mut effect = changes("tgl");
    effect.statistics.extend([
        statistic("Cycles", "Cycles", 5, 5),
        statistic("SENDs", "SENDs", 5, 5),
    ]);
    let old = "Tiger Lake\nTotals from 1 (1.00% of 100) affected shaders:\nCycle count: 9 -> 8 (-11.11%)\nSend messages: 2 -> 1 (-50.00%)\n";
    assert_eq!(
        amend(&message(old), &[effect]),
        message(&format!("Tiger Lake\n{NEW}"))
    );
}

#[test]
fn a_quotation_stays_but_figures_may_be_indented_under_their_heading() {
    let indented =
        |text: &str| -> String { text.lines().map(|line| format!("    {line}\n")).collect() };
    let heading = "fossil-db (navi21):\n";
    for quotation in [
        indented(OLD),
        indented(&format!("{heading}{OLD}")),
        format!("{heading}{}", indented(OLD)),
    ] {
        let body = format!("This reverts commit 0123456789a, which was no gain.\n\n{quotation}");
        assert_eq!(assert_stays(&body, changes("navi21")), LeftAlone::Quoted);
    }
    let text = |block| message(&format!("{heading}{}", indented(block)));
    assert_eq!(amend(&text(OLD), &[changes("navi21")]), text(NEW));
}

#[test]
fn a_much_larger_corpus_keeps_its_block_unless_forced() {
    let force = Rules {
        takes_larger: true,
        ..Rules::default()
    };
    for (block, effect) in [
        (OLD.replace("of 100", "of 1001"), changes("navi21")),
        (
            OLD_PARAGRAPHS.replace("700 ->", "2001 ->"),
            changes_programs("navi21"),
        ),
    ] {
        let text = message(&format!("Navi21:\n{block}"));
        assert_eq!(amend(&text, &[unchanged(effect.clone())]), text);
        assert_eq!(amend(&text, std::slice::from_ref(&effect)), text);
        let renewed = text.replace(&block, &effect.block);
        assert_eq!(amended(&text, &[effect], force).0, renewed);
    }
    let unnamed = message(&OLD.replace("of 100", "of 1001"));
    assert_eq!(
        amended(&unnamed, &[unchanged(changes("navi21"))], force).0,
        unnamed
    );
    let at_the_limit = message(&OLD.replace("of 100", "of 1000"));
    assert_eq!(amend(&at_the_limit, &[changes("navi21")]), message(NEW));
}

#[test]
fn shader_dbs_paragraphs_follow_the_same_rules() {
    for heading in [
        "Broadwell",
        "Skylake and Tiger Lake are alike. (Skylake shown)",
        "All were alike. (Tiger Lake shown)",
    ] {
        assert_stays(
            &format!("{heading}\n{OLD_PARAGRAPHS}"),
            changes_programs("tgl"),
        );
    }
    let body = |programs, pipelines| {
        message(&format!(
            "shader-db:\n\nTiger Lake\n{programs}\nTotal CPU time (seconds): 9 -> 8 (-11.11%)\n\nfossil-db:\n\nTiger Lake\n{pipelines}"
        ))
    };
    let effects = [changes("tgl"), changes_programs("tgl")];
    assert_eq!(
        amend(&body(OLD_PARAGRAPHS, OLD), &effects),
        body(NEW_PARAGRAPHS, NEW)
    );
}

#[test]
fn the_removed_lines_are_told() {
    let text = message(&format!("Foz-DB Navi21:\n{NEW}"));
    let (_, findings) = amended(&text, &[unchanged(changes("navi21"))], Rules::default());
    assert_eq!(
        findings.removed.join("\n"),
        format!("Foz-DB Navi21:\n{}", NEW.trim_end())
    );
}

#[test]
fn only_a_bare_false_claim_is_removed() {
    let block = format!("fossil-db (navi21):\n{NEW}");
    assert_eq!(
        amend(&message("No fossil-db changes.\n"), &[changes("navi21")]),
        message(&block)
    );
    for claim in [
        "No fossil-db changes, but it reads better.\n",
        "No shader-db or fossil-db changes.\n",
        "It is for Broadwell.\n\nNo fossil-db changes.\n",
    ] {
        assert_eq!(
            amend(&message(claim), &[changes("navi21")]),
            message(&format!("{claim}\n{block}"))
        );
    }
}

#[test]
fn a_commit_that_changes_nothing_can_be_told_so() {
    let rules = Rules {
        notes_unchanged: true,
        ..Rules::default()
    };
    let noted = |body: &str, effects: &[Effect]| amended(&message(body), effects, rules).0;
    let same = |gpu| unchanged(changes(gpu));
    let line = message("No fossil-db changes.\n");
    assert_eq!(
        noted(
            &format!("Navi21:\n{OLD}"),
            &[same("navi21"), same("navi31")]
        ),
        line
    );
    assert_eq!(noted("No fossil-db changes.\n", &[same("navi21")]), line);
    assert!(!noted("More.\n", &[same("navi21"), changes("navi31")]).contains("No fossil-db"));
    assert!(!noted(&format!("DG2:\n{OLD}"), &[same("navi21")]).contains("No fossil-db"));

    let on_zink = labelled(changes_programs("navi21"), "zink");
    let text = noted("More.\n", &[unchanged(on_zink.clone())]);
    assert_eq!(text, message("More.\n\nNo shader-db changes (zink).\n"));
    assert!(!amend(&text, &[on_zink]).contains("No shader-db"));
}

#[test]
fn an_edit_that_would_expose_another_block_is_not_made() {
    let text = message(&format!("Navi21:\n{OLD}\n{NEW}"));
    let (new_text, findings) = amended(&text, &[unchanged(changes("navi21"))], Rules::default());
    assert!(new_text == text && findings.is_entangled);
}

#[test]
fn a_line_above_the_heading_keeps_the_blocks_under_it() {
    for body in [
        format!("Cyberpunk 2077 only:\n\nFoz-DB Navi21:\n{OLD}"),
        format!("Default:\n\nFoz-DB Navi21:\n{OLD}\nWith cswave32:\n\nFoz-DB Navi21:\n{OLD}"),
        format!("With cswave32:\nFoz-DB Navi31:\n{OLD}\nFoz-DB Navi21:\n{OLD}"),
    ] {
        let added = format!("{body}\nfossil-db (navi21):\n{NEW}");
        assert_eq!(
            amend(&message(&body), &[changes("navi21")]),
            message(&added)
        );
        assert_eq!(
            amend(&message(&body), &[unchanged(changes("navi21"))]),
            message(&body)
        );
    }
}

#[test]
fn a_block_goes_above_all_that_git_takes_for_trailers() {
    for trailers in [
        "Cc: mesa-stable\nFixes: 0123456789a (\"aco: a subject that\nwas wrapped\")\nSigned-off-by: A <a@b>\n",
        "Signed-off-by: A <a@b>\nChange-Id: I1234\nTest: dEQP-VK\n",
        "Signed-off-by: A <a@b>\n[b: rebased]\nSigned-off-by: B <b@b>\n\n# Conflicts:\n#\ta.c\n",
    ] {
        assert_eq!(
            amend(&format!("x\n\nWhy.\n\n{trailers}"), &[changes("navi21")]),
            format!("x\n\nWhy.\n\nfossil-db (navi21):\n{NEW}\n{trailers}")
        );
    }
}

#[test]
fn a_message_with_crlf_keeps_it_on_every_line() {
    let crlf = |body: &str| message(&format!("Navi21:\n{body}")).replace('\n', "\r\n");
    assert_eq!(amend(&crlf(OLD), &[changes("navi21")]), crlf(NEW));
}
