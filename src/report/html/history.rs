//! The page of a history store. Only its list of steps shows without the script.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::{Context, Result};
use askama::Template;
use serde::Serialize;

use super::{STYLE, hash_of, packed};
use crate::report::history::{Drawn, History, Loss, Mark, Quantity, SumPoint};
use crate::words::counted;

const SCRIPT: &str = concat!(
    include_str!("page/common.js"),
    include_str!("page/address.js"),
    include_str!("page/dialog.js"),
    include_str!("page/table.js"),
    include_str!("page/history/store.js"),
    include_str!("page/history/comparison.js"),
    include_str!("page/history/blocks.js"),
    include_str!("page/history/plot.js"),
    include_str!("page/history/charts.js"),
    include_str!("page/history/step.js"),
    include_str!("page/history/lists.js"),
    include_str!("page/history/two_points.js"),
    include_str!("page/history/main.js"),
);

#[derive(Template)]
#[template(
    path = "history/page.html",
    config = "src/report/html/page/askama.toml"
)]
struct HistoryPage<'a> {
    headline: String,
    panels: Vec<TargetPanel<'a>>,
}

struct TargetPanel<'a> {
    history: &'a History,
    drawn: &'a Drawn,
    /// Its [`Overview`], packed.
    base64: String,
}

/// All that the page needs when it opens.
#[derive(Serialize)]
struct Overview<'a, Losses> {
    heading: &'a str,
    folder: &'a str,
    marks: &'a [Mark],
    quantities: &'a [Quantity],
    apps: Vec<&'a str>,
    sums: &'a BTreeMap<usize, Vec<SumPoint>>,
    losses: Losses,
    paragraphs: Option<&'a [(usize, String)]>,
}

pub fn write_history(histories: &[History], out: &mut dyn Write) -> Result<()> {
    let page = HistoryPage {
        headline: match histories {
            [only] => format!("{}: {}", only.name(), only.outcome()),
            _ => format!("The history of {}", counted(histories.len(), "target")),
        },
        panels: histories
            .iter()
            .map(TargetPanel::new)
            .collect::<Result<_>>()?,
    };
    Ok(page.write_into(out)?)
}

impl<'a> TargetPanel<'a> {
    fn new(history: &'a History) -> Result<Self> {
        let drawn = history
            .page
            .as_ref()
            .context("the history was summed up without its page")?;
        let overview = Overview {
            heading: &history.heading,
            folder: &history.folder,
            marks: &history.marks,
            quantities: &drawn.quantities,
            apps: drawn.apps.iter().map(|app| app.name.as_str()).collect(),
            sums: &drawn.sums,
            losses: Loss::for_page(history.losses()),
            paragraphs: drawn.paragraphs.as_deref(),
        };
        Ok(Self {
            history,
            drawn,
            base64: packed(&serde_json::to_vec(&overview)?)?,
        })
    }

    /// A line for each commit that was stepped over, with the reason.
    fn unusable(&self) -> Vec<String> {
        let marks = &self.history.marks;
        let mut lines = Vec::new();
        for row in &self.history.summary.rows {
            // The start of a segment has a row with a `problem` too.
            if let Some(problem) = row.problem
                && !marks.iter().any(|mark| mark.segment == Some(problem))
            {
                lines.push(format!("{}: {problem}", row.label));
            }
        }
        lines
    }
}
