//! What the totals hide: effects that vanish, changes that are alike, and a shader that outweighs the rest.

use std::io::{Result, Write};

use super::blocks::TitledText;
use super::{Contributor, Report, ViolationText};
use crate::diff::{Comparison, Dominant, LikeChange, LostEffect};
use crate::words::{counted, one_line};

const MAX_GROUPS: usize = 8;
const MAX_OPCODES: usize = 6;

impl Report<'_> {
    /// Otherwise the text stays that of report-fossil.py, and the findings go to stderr.
    pub(super) fn has_findings_in_text(&self) -> bool {
        self.verdict.is_some() || self.options.is_for_terminal
    }
}

pub(super) fn write(report: &Report, out: &mut dyn Write) -> Result<()> {
    for block in blocks(report) {
        writeln!(out, "{}", block.text)?;
    }
    Ok(())
}

pub(super) fn blocks(report: &Report) -> Vec<TitledText> {
    let comparison = &report.comparison;
    let mut blocks = vec![
        TitledText::new("Like changes", like_changes(comparison)),
        TitledText::new("Outliers", outliers(&comparison.dominant_shaders())),
    ];
    // A verdict has these itself.
    if report.verdict.is_none()
        && let Some(warning) = lost_effects(&comparison.lost_effects())
    {
        let mut text = format!("{}: {}\n", warning.rule, warning.message);
        for Contributor { key, detail } in &warning.contributors {
            text += &format!("  {key}: {detail}\n");
        }
        blocks.push(TitledText::new(&warning.rule, text));
    }
    blocks.retain(|block| !block.text.is_empty());
    blocks
}

pub(super) fn lost_effects(lost: &[LostEffect]) -> Option<ViolationText> {
    let mut kinds: Vec<_> = lost
        .iter()
        .map(|lost| format!("{}s", lost.effect.noun()))
        .collect();
    kinds.dedup();
    let example = |lost: &LostEffect| {
        let count = &lost.count;
        let place = match lost.shaders {
            1 => String::new(),
            shaders => format!(", the smallest of {shaders} shaders"),
        };
        Contributor {
            key: one_line(&lost.smallest),
            detail: format!(
                "{} {} -> {}{place}",
                count.opcode, count.before, count.after
            ),
        }
    };
    (!lost.is_empty()).then(|| ViolationText {
        rule: "Effects that vanish".to_owned(),
        message: format!(
            "some shaders have fewer {}; check that they are not needed",
            kinds.join(" and ")
        ),
        contributors: lost.iter().map(example).collect(),
    })
}

fn like_changes(comparison: &Comparison) -> String {
    let groups = comparison.like_changes();
    let read: usize = groups.iter().map(|group| group.shaders).sum();
    let changed = comparison.changed().count();
    if read == 0 {
        return match comparison.code_changes().count() {
            0 => String::new(),
            _ => "The sides offer no code that can be compared, so no vanished effect would be seen.\n".to_owned(),
        };
    }
    let part = if read < changed {
        format!("the {read} of {changed} changed shaders whose code was read")
    } else {
        counted(read, "changed shader")
    };
    let mut text = format!("{} of change in {part}:\n", counted(groups.len(), "kind"));
    for group in groups.iter().take(MAX_GROUPS) {
        text += &format!(
            "  {} like {} ({}): {}\n",
            group.shaders,
            one_line(&group.smallest),
            counted(group.size, "instruction"),
            opcodes(group)
        );
    }
    if let Some(rest) = groups.get(MAX_GROUPS..).filter(|rest| !rest.is_empty()) {
        let shaders = rest.iter().map(|group| group.shaders).sum();
        text += &format!(
            "  and {} more, in {}\n",
            rest.len(),
            counted(shaders, "larger shader")
        );
    }
    text
}

/// Such as `v_add_f32 -2, v_fma_f32 +1`.
fn opcodes(group: &LikeChange) -> String {
    let mut parts = Vec::new();
    for count in group.opcodes.iter().take(MAX_OPCODES) {
        let delta = count.after as i64 - count.before as i64;
        parts.push(format!("{} {delta:+}", count.opcode));
    }
    match group.opcodes.len() {
        0 => parts.push("the same opcodes, in another order or with other operands".to_owned()),
        count if count > MAX_OPCODES => parts.push(format!("and {} more", count - MAX_OPCODES)),
        _ => {}
    }
    parts.join(", ")
}

fn outliers(dominant: &[Dominant]) -> String {
    let mut by_key: indexmap::IndexMap<&str, Vec<String>> = indexmap::IndexMap::new();
    for one in dominant {
        let part = format!(
            "{} ({:+} of {:+})",
            one.statistic,
            one.change.delta(),
            one.total
        );
        by_key.entry(&one.key).or_default().push(part);
    }
    let mut text = String::new();
    for (key, parts) in by_key {
        text += &one_line(&format!(
            "One shader, {key}, makes most of the change in {}.",
            parts.join(", ")
        ));
        text.push('\n');
    }
    text
}
