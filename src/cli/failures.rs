//! Tells on stderr what did not compile, and why.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::Write;

use super::terminal;
use crate::events::Uncompiled;
use crate::model::{FailureKind, by_cause};
use crate::words::{counted, labelled};

const MAX_CAUSES: usize = 20;
const MAX_REASONS: usize = 5;

/// Each side has its label.
pub fn print(sides: &[(&str, Vec<Uncompiled>)]) {
    let mut skipped = Vec::new();
    for (label, pipelines) in sides {
        let (unsupported, failed): (Vec<_>, Vec<_>) = pipelines
            .iter()
            .partition(|pipeline| pipeline.failure.kind == FailureKind::Unsupported);
        let causes = by_cause(failed, |pipeline| pipeline.failure);
        for alike in causes.iter().take(MAX_CAUSES) {
            terminal::warn(labelled(label, describe(alike[0], alike.len() - 1)));
        }
        if let rest @ 1.. = causes.iter().skip(MAX_CAUSES).map(Vec::len).sum::<usize>() {
            terminal::warn(format_args!(
                "{rest} more failed; a .jsonl run lists them all"
            ));
        }
        skipped.extend(summary_of_skipped(&unsupported).map(|text| (label, text)));
    }
    match &skipped[..] {
        [(_, base), (_, head)] if base == head => {
            terminal::note(format_args!("on both sides, {base}"))
        }
        _ => skipped
            .iter()
            .for_each(|(label, text)| terminal::note(labelled(label, text))),
    }
}

fn summary_of_skipped(unsupported: &[&Uncompiled]) -> Option<String> {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    for Uncompiled { failure, .. } in unsupported {
        *counts.entry(&failure.reason).or_default() += 1;
    }
    let mut reasons: Vec<_> = counts.into_iter().collect();
    reasons.sort_by_key(|&(_, count)| Reverse(count));
    let mut text = format!(
        "{} unsupported by this device:",
        counted(unsupported.len(), "pipeline")
    );
    for (reason, count) in reasons.iter().take(MAX_REASONS) {
        let _ = write!(text, "\n{count:>7}  {reason}");
    }
    if reasons.len() > MAX_REASONS {
        let rest: usize = reasons[MAX_REASONS..].iter().map(|(_, count)| count).sum();
        let _ = write!(
            text,
            "\n{rest:>7}  for other reasons, which a .jsonl run lists"
        );
    }
    (!unsupported.is_empty()).then_some(text)
}

fn describe(
    Uncompiled {
        file,
        name,
        failure,
    }: &Uncompiled,
    others: usize,
) -> String {
    let more = (others > 0).then(|| format!(" and {others} more"));
    let mut text = format!(
        "{file}: pipeline {name}{} {}",
        more.unwrap_or_default(),
        failure.summary()
    );
    for line in failure.last_words.iter().flat_map(|words| words.lines()) {
        let _ = write!(text, "\n  | {line}");
    }
    for frame in &failure.frames {
        let _ = write!(text, "\n  at {frame}");
    }
    for (what, command) in [("repeat", &failure.repeat), ("debug", &failure.debug)] {
        text.extend(
            command
                .iter()
                .map(|line| format!("\n  to {what} it: {line}")),
        );
    }
    text
}
