//! The options of the commands that print a table of many comparisons.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueEnum};

use crate::cli::terminal;
use crate::diff::Filter;
use crate::files;
use crate::report::{Palette, Summary, SummaryFormat};

#[derive(Args)]
#[command(next_help_heading = "Report")]
pub struct SummaryArgs<F: ValueEnum + Send + Sync + 'static = SummaryFormat> {
    /// The report's format
    #[arg(long, value_enum, default_value = "text", ignore_case = true)]
    pub format: F,
    /// Write the report to a file
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Consider only these statistics, and print them in this order
    #[arg(long, value_name = "STAT", num_args = 1.., value_delimiter = ',')]
    pub stats: Vec<String>,
}

impl SummaryArgs {
    pub fn emit(&self, summaries: &[Summary]) -> Result<()> {
        self.write(|out| self.format.write(summaries, self.palette(), out))
    }
}

impl<F: ValueEnum + Send + Sync + 'static> SummaryArgs<F> {
    pub fn filter(&self) -> Filter {
        Filter {
            statistics: self.stats.clone(),
            ..Filter::default()
        }
    }

    pub fn palette(&self) -> Palette {
        if self.output.is_none() {
            terminal::palette()
        } else {
            Palette::default()
        }
    }

    pub fn write(&self, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        files::write_output(self.output.as_deref(), fill)
    }
}
