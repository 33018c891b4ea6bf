use proptest::prelude::*;
use proptest::sample::select;

use super::*;

/// Paragraphs that are not ours, wherever they stand.
fn foreign_paragraph() -> impl Strategy<Value = String> {
    let headings = [
        "Foz-DB Navi10:",
        "Sky Pilot:",
        "Navi21 with culling:",
        "Broadwell",
        "    Navi21:",
    ];
    let fixed = [
        "Some prose.\n",
        "It is für Ice Lake.\r\n",
        "    some(code);\n",
        "v2: more\n",
        "Totals:\nCompile time: 9 -> 8 seconds\n",
        "No fossil-db changes, but it reads better.\n",
    ];
    prop_oneof![
        select(fixed.to_vec()).prop_map(str::to_owned),
        (
            select(headings.to_vec()),
            select(vec![OLD, NEW, OLD_PARAGRAPHS])
        )
            .prop_map(|(heading, block)| format!("{heading}\n{block}")),
        Just(format!("Navi21:\n{OLD}Loading: 4 -> 3 seconds\n")),
    ]
}

fn effects() -> impl Strategy<Value = Vec<Effect>> {
    any::<[Option<bool>; 3]>().prop_map(|choices| {
        let all = [
            changes("navi21"),
            changes("navi31"),
            changes_programs("navi21"),
        ];
        let chosen = all.into_iter().zip(choices);
        chosen
            .filter_map(|(effect, is_changed)| {
                Some(if is_changed? {
                    effect
                } else {
                    unchanged(effect)
                })
            })
            .collect()
    })
}

/// Any of the pieces of messages, in any order, and text at random.
fn any_message() -> impl Strategy<Value = String> {
    let pieces = vec![
        "\n",
        "\n",
        "\n",
        "  ",
        "Results:\n",
        "Foz-DB Navi31:\n",
        "fossil-db (navi21):\n",
        "Totals:\n",
        "Totals (GFX11):\n",
        "Totals from 1 (1.00% of 100) affected shaders:\n",
        "Instrs: 2 -> 1 (-50.00%)\n",
        "HURT: 1\n",
        "No fossil-db changes.\n",
        OLD,
        NEW,
        OLD_PARAGRAPHS,
        TRAILERS,
    ];
    let piece = prop_oneof![
        8 => select(pieces).prop_map(str::to_owned),
        2 => foreign_paragraph(),
        1 => any::<String>(),
    ];
    prop::collection::vec(piece, 0..10).prop_map(|pieces| format!("nir: tune\n{}", pieces.concat()))
}

proptest! {
    #![proptest_config(crate::testing::seeded(150))]

    #[test]
    fn twice_equals_once_and_only_the_lines_that_are_told_go(
        text in any_message(), effects in effects(), takes_larger: bool, notes_unchanged: bool,
    ) {
        let rules = Rules { takes_larger, notes_unchanged, ..Rules::default() };
        let (once, findings) = amended(&text, &effects, rules);
        prop_assert_eq!(&amended(&once, &effects, rules).0, &once);

        let is_kept = |line: &&str| !line.trim().is_empty() && !findings.removed.iter().any(|removed| removed == line);
        let mut new_lines = once.split('\n');
        for line in text.split('\n').filter(is_kept) {
            let is_figure = line.contains(" -> ") || line.contains("Totals") || line.contains("HURT");
            prop_assert!(if is_figure { once.contains(line) } else { new_lines.any(|new| new == line) }, "{line}");
        }
    }

    #[test]
    fn all_text_outside_our_own_blocks_keeps_its_bytes(
        before in prop::collection::vec(foreign_paragraph(), 0..4),
        after in prop::collection::vec(foreign_paragraph(), 0..4),
        heading in select(vec!["Foz-DB Navi21:\n", "Stats on RDNA2:\n\n"]),
        is_changed: bool,
    ) {
        let with = |ours: Option<String>| {
            let paragraphs: Vec<String> = before.iter().cloned().chain(ours).chain(after.clone()).collect();
            format!("nir: tune\n\n{}{TRAILERS}", paragraphs.iter().map(|text| format!("{text}\n")).collect::<String>())
        };
        let effect = if is_changed { changes("navi21") } else { unchanged(changes("navi21")) };
        let expected = with(is_changed.then(|| format!("{heading}{NEW}")));
        prop_assert_eq!(amend(&with(Some(format!("{heading}{OLD}"))), &[effect]), expected);
    }
}
