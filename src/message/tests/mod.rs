//! Messages in the forms that Mesa's log has, against figures that are made up.

mod amending;
mod properties;
mod reviewing;

use super::effect::{Effect, MeasuredStatistic};
use super::examine::{Rules, amended, reviewed};
use super::wording::Target;
use crate::diff::Change;
use crate::model::{Amount, InputKind};
use crate::report::review::{Findings, Share};

const OLD: &str = "Totals from 9 (9.00% of 100) affected shaders:\nInstrs: 90 -> 80 (-11.11%); split: -12.00%,\n+0.89%\nVGPRs: 8 -> 4 (-50.00%)\n";
const NEW: &str = "Totals from 2 (2.00% of 100) affected shaders:\nInstrs: 10 -> 9 (-10.00%)\nCopies: 4 -> 5 (+25.00%)\n";
const OLD_PARAGRAPHS: &str = "total instructions in shared programs: 700 -> 690 (-1.43%)\n\
    instructions in affected programs: 60 -> 50 (-16.67%)\nhelped: 3 / HURT: 1\n\
    helped stats (abs) min: 1 max: 9 x̄: 3.67 x̃: 1\nInstructions are helped.\n\nLOST:   1\nGAINED: 0\n";
const NEW_PARAGRAPHS: &str = "total instructions in shared programs: 200 -> 199 (-0.50%)\n\
    instructions in affected programs: 10 -> 9 (-10.00%)\nhelped: 1\nHURT: 0\n";
const TRAILERS: &str =
    "Fixes: 0123456789a (\"aco: a long\n  subject\")\nSigned-off-by: A <a@intel.invalid>\n";

fn message(body: &str) -> String {
    format!("nir: tune\n\nWhy.\n\n{body}\n{TRAILERS}")
}

fn change(before: i32, after: i32) -> Change {
    Change {
        before: Amount::whole(before),
        after: Amount::whole(after),
    }
}

fn statistic(name: &str, column: &str, before: i32, after: i32) -> MeasuredStatistic {
    MeasuredStatistic {
        name: name.to_owned(),
        column: column.to_owned(),
        is_main: name != "Copies",
        is_size: name == "Instrs",
        is_in_block: before != after,
        all: change(190 + before, 190 + after),
        affected: change(before, after),
        helped: usize::from(after < before),
        hurt: usize::from(after > before),
        ..MeasuredStatistic::default()
    }
}

/// A commit whose block is [`NEW`].
fn changes(gpu: &str) -> Effect {
    Effect {
        target: Target::new(gpu, None, InputKind::Pipelines),
        heading: format!("fossil-db ({gpu}):"),
        totals: "Totals:\nInstrs: 200 -> 199 (-0.50%)\nCopies: 194 -> 195 (+0.52%)\n".to_owned(),
        block: NEW.to_owned(),
        needs_block: true,
        changes_anything: true,
        share: Share {
            affected: 2,
            matched: 100,
        },
        statistics: vec![
            statistic("Instrs", "Instructions", 10, 9),
            statistic("VGPRs", "VGPRs", 8, 8),
            statistic("Copies", "Copies", 4, 5),
        ],
        lost: 0,
        gained: 0,
    }
}

/// A commit whose block is [`NEW_PARAGRAPHS`].
fn changes_programs(gpu: &str) -> Effect {
    Effect {
        target: Target::new(gpu, None, InputKind::Programs),
        heading: format!("shader-db ({gpu}):"),
        block: NEW_PARAGRAPHS.to_owned(),
        statistics: vec![
            statistic("Instrs", "inst", 10, 9),
            statistic("cycles", "cycles", 5, 5),
        ],
        ..changes(gpu)
    }
}

fn unchanged(mut effect: Effect) -> Effect {
    effect.needs_block = false;
    effect.changes_anything = false;
    effect.share.affected = 0;
    for statistic in &mut effect.statistics {
        *statistic = MeasuredStatistic {
            all: change(200, 200),
            ..self::statistic(&statistic.name, &statistic.column, 0, 0)
        };
    }
    effect
}

fn labelled(mut effect: Effect, label: &str) -> Effect {
    effect.heading = effect.heading.replace("):", &format!(", {label}):"));
    effect.target.label = Some(label.to_owned());
    effect
}

fn amend(text: &str, effects: &[Effect]) -> String {
    amended(text, effects, Rules::default()).0
}

fn review(body: &str, effect: Effect) -> Findings {
    reviewed(&message(body), &[effect], Rules::default())
}
