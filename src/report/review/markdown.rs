//! A review as a comment for a merge request.

use std::io::{Result, Write};

use super::{BlockReview, Review, sentences};
use crate::report::markdown::{escaped, fenced, write_folded};

/// `series` is the text of the table of all commits, and of the gate's verdict.
pub fn write(review: &Review, series: &str, out: &mut dyn Write) -> Result<()> {
    writeln!(out, "### Review of the figures in the commit messages\n")?;
    writeln!(out, "{}\n", escaped(&sentences::scope(review)))?;
    for message in &review.messages {
        let mut body = Vec::new();
        for block in &message.findings.blocks {
            write_block(block, &mut body)?;
        }
        write_list(&sentences::remarks(message), &mut body)?;
        if !body.is_empty() {
            writeln!(out, "#### {}\n", escaped(&message.label))?;
            out.write_all(&body)?;
        }
    }
    write_folded("All commits, as measured", &fenced(series), out)?;
    writeln!(out, "#### Account\n\n{}\n", sentences::account(review))?;
    let not_checked = sentences::not_checked(review);
    let items: Vec<String> = not_checked
        .iter()
        .map(|item| format!("not checked: {item}"))
        .collect();
    write_list(&items, out)?;
    writeln!(out, "**{}**", sentences::conclusion(review))
}

fn write_block(block: &BlockReview, out: &mut dyn Write) -> Result<()> {
    let Some(verdict) = sentences::block_verdict(block) else {
        return Ok(());
    };
    writeln!(out, "{}\n", escaped(&verdict))?;
    writeln!(
        out,
        "| {} |\n|:--|--:|--:|:--|",
        sentences::COLUMNS.join(" | ")
    )?;
    for row in sentences::rows(block) {
        writeln!(out, "| {} |", row.map(|cell| escaped(&cell)).join(" | "))?;
    }
    writeln!(out)
}

fn write_list(items: &[String], out: &mut dyn Write) -> Result<()> {
    for item in items {
        writeln!(out, "- {}", escaped(item))?;
    }
    if !items.is_empty() {
        writeln!(out)?;
    }
    Ok(())
}
