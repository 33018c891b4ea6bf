//! The regressions of a history that were never won back, as data and as text.

use std::cmp::Ordering;
use std::io::{Result, Write};

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

use super::Palette;
use crate::model::Amount;
use crate::words::one_line;

/// What stands for a statistic's name where the loss is of pipelines that still fail.
pub const FAILURES: &str = "Failures";

/// What is left today of what a step cost in one statistic.
#[derive(Serialize)]
pub struct Loss {
    #[serde(skip)]
    pub mark: usize,
    pub commit: String,
    pub label: String,
    pub statistic: String,
    /// The most that may be left. It is negative where more is better.
    pub amount: Amount,
    pub at_least: Amount,
    /// The share that `amount` has of the corpus's sum before the step, without a sign. Failures
    /// have none, and nor has a loss from zero.
    pub percent: Option<f64>,
    /// Why the blame is not certain.
    pub doubts: Vec<String>,
}

impl Loss {
    pub fn largest_first(&self, other: &Self) -> Ordering {
        let is_failure = |loss: &Self| loss.statistic == FAILURES;
        let share = |loss: &Self| loss.percent.unwrap_or(f64::INFINITY);
        (is_failure(other).cmp(&is_failure(self)))
            .then(share(other).total_cmp(&share(self)))
            .then(other.amount.abs().cmp(&self.amount.abs()))
    }

    /// A page holds very many of them, so each is an array, and names its step by its mark.
    pub fn for_page(losses: &[Self]) -> impl Serialize {
        let rows = losses.iter().map(|loss| {
            let size = (loss.amount, loss.at_least, loss.percent);
            (loss.mark, &loss.statistic, size, &loss.doubts)
        });
        rows.collect::<Vec<_>>()
    }

    /// Such as `Instrs +10 (0.57%)`, or `Instrs 0 to +4 (0.21%)`.
    fn figures(&self) -> String {
        let most = format!("{:+}", self.amount);
        let amount = if self.at_least == self.amount {
            most
        } else if self.at_least == Amount::ZERO {
            format!("0 to {most}")
        } else {
            format!("{:+} to {most}", self.at_least)
        };
        let share = match self.percent {
            Some(..0.005) => " (<0.01%)".to_owned(),
            Some(percent) => format!(" ({percent:.2}%)"),
            None => String::new(),
        };
        format!("{} {amount}{share}", self.statistic)
    }
}

/// Writes each step once, in the order of its largest loss.
pub fn write(losses: &[Loss], palette: Palette, out: &mut dyn Write) -> Result<()> {
    if losses.is_empty() {
        return writeln!(out, "Never won back: nothing");
    }
    let mut by_step: IndexMap<usize, Vec<&Loss>> = IndexMap::new();
    for loss in losses {
        by_step.entry(loss.mark).or_default().push(loss);
    }
    writeln!(out, "{}", palette.heading("Never won back:"))?;
    for of_step in by_step.values() {
        let figures: Vec<_> = of_step.iter().map(|loss| loss.figures()).collect();
        writeln!(out, "  {}", of_step[0].label)?;
        writeln!(out, "    {}", one_line(&figures.join(", ")))?;
        let doubts: IndexSet<_> = of_step.iter().flat_map(|loss| &loss.doubts).collect();
        for doubt in doubts {
            writeln!(out, "    note: {doubt}")?;
        }
    }
    Ok(())
}
