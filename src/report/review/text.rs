//! A review, or the account of `--amend`, for a terminal.

use std::io::{Result, Write};

use anstyle::Style;

use super::{BlockReview, BlockVerdict, MessageReview, Review, sentences};
use crate::build::{LeftBehind, RefKind, Rewritten};
use crate::report::{Grid, text_of};
use crate::words::{counted, first_few, one_line};

pub fn write(review: &Review, out: &mut dyn Write) -> Result<()> {
    for message in &review.messages {
        let lines = if review.is_amending {
            amended_lines(message)
        } else {
            checked_lines(message)
        };
        if !lines.is_empty() {
            writeln!(out, "{}", message.label)?;
            write_indented(&lines, out)?;
            writeln!(out)?;
        }
    }
    writeln!(out, "{}", sentences::scope(review))?;
    if review.is_amending {
        return write_amendment(review, out);
    }
    writeln!(out, "{}", sentences::account(review))?;
    let not_checked = sentences::not_checked(review);
    let items: Vec<String> = not_checked
        .iter()
        .map(|item| format!("not checked: {item}"))
        .collect();
    write_indented(&items, out)?;
    writeln!(out, "{}", sentences::conclusion(review))
}

fn write_indented(lines: &[String], out: &mut dyn Write) -> Result<()> {
    for line in lines {
        writeln!(out, "  {}", one_line(line))?;
    }
    Ok(())
}

fn checked_lines(message: &MessageReview) -> Vec<String> {
    let mut lines = Vec::new();
    for block in &message.findings.blocks {
        if let Some(verdict) = sentences::block_verdict(block) {
            lines.push(verdict);
            lines.extend(table(block).lines().map(|row| format!("  {row}")));
        }
    }
    lines.extend(sentences::remarks(message));
    lines
}

fn table(block: &BlockReview) -> String {
    let mut grid = Grid::default();
    grid.text_from = Some(1);
    grid.add_in(Style::new(), sentences::COLUMNS.map(str::to_owned));
    for row in sentences::rows(block) {
        grid.add_in(Style::new(), row);
    }
    text_of(|out| grid.write(out))
}

fn amended_lines(message: &MessageReview) -> Vec<String> {
    let findings = &message.findings;
    let mut lines = Vec::new();
    lines.extend(
        message
            .no_figures
            .iter()
            .map(|why| format!("left alone: {why}")),
    );
    if findings.is_entangled {
        lines.push("stale: mend this message by hand, since an edit would change how its other blocks read".to_owned());
    } else {
        lines.extend(
            findings
                .missing
                .iter()
                .map(|target| format!("added: the block for {target}")),
        );
    }
    lines.extend(
        findings
            .removed
            .iter()
            .map(|line| format!("removed: {line}")),
    );
    for block in &findings.blocks {
        if let Some(reason) = &block.left_alone {
            lines.push(format!(
                "left alone: {}, since {reason}",
                sentences::block_name(block)
            ));
            if block.verdict == BlockVerdict::Disagrees {
                lines.extend(sentences::block_verdict(block));
            }
        }
    }
    lines.extend(sentences::unchecked_claims(message).map(|claim| format!("left alone: {claim}")));
    let false_claims = findings
        .claims
        .iter()
        .filter(|claim| claim.needs_rewording());
    lines.extend(false_claims.map(sentences::rewording));
    lines
}

fn write_amendment(review: &Review, out: &mut dyn Write) -> Result<()> {
    let all = counted(review.messages.len(), "commit message");
    if let Some(rewritten) = &review.rewritten {
        let changed = review
            .messages
            .iter()
            .filter(|message| message.is_changed)
            .count();
        write!(out, "Amended {changed} of {all}. ")?;
        write_rewritten(rewritten, out)?;
    } else if review
        .messages
        .iter()
        .all(|message| amended_lines(message).is_empty())
    {
        writeln!(out, "Checked {all}: all are up to date.")?;
    } else {
        writeln!(out, "No message was changed.")?;
    }
    let unfinished = review
        .messages
        .iter()
        .filter(|message| message.needs_author())
        .count();
    if unfinished > 0 {
        writeln!(out, "Still to be mended by hand: {unfinished} of {all}.")?;
    }
    Ok(())
}

fn write_rewritten(rewritten: &Rewritten, out: &mut dyn Write) -> Result<()> {
    let Rewritten {
        branch,
        old_tip,
        new_tip,
        ..
    } = rewritten;
    writeln!(out, "{branch} is now {new_tip:.11}.")?;
    writeln!(
        out,
        "The old tip is {old_tip}, which the reflog has as {branch}@{{1}}."
    )?;
    for moved in &rewritten.moved {
        writeln!(out, "Moved {moved} too, as rebase.updateRefs asks.")?;
    }
    for left in &rewritten.left_behind {
        writeln!(out, "Warning: {}", left_behind(left))?;
    }
    if rewritten.unsigned > 0 {
        let signatures = counted(rewritten.unsigned, "signature");
        writeln!(
            out,
            "Warning: {signatures} went with the old ids; sign the commits again."
        )?;
    }
    for warning in &rewritten.warnings {
        writeln!(out, "Warning: {}", one_line(warning))?;
    }
    Ok(())
}

fn left_behind(left: &LeftBehind) -> String {
    let name = &left.name;
    let ids = first_few(left.commits.iter().map(|id| format!("{id:.11}"))).unwrap_or_default();
    let commits = format!("{} ({ids})", counted(left.commits.len(), "old commit"));
    match left.kind {
        RefKind::Branch => {
            format!("the branch {name} is left on {commits}; rebase it onto the new ones.")
        }
        RefKind::Remote => {
            format!("{name} has {commits}, already pushed; the next push needs --force-with-lease.")
        }
        RefKind::Tag => format!("the tag {name} is left on {commits}."),
        RefKind::Notes => format!(
            "the notes in {name} are left on {commits}; `git notes copy` brings them along, and so would notes.rewriteRef."
        ),
    }
}
