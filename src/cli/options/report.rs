//! The options of every command that prints a report.

use std::io::{IsTerminal, Write};
use std::path::PathBuf;

use anyhow::Result;
use clap::ValueEnum;

use crate::cli::terminal;
use crate::diff::Filter;
use crate::files;
use crate::model::{Side, SideOptions};
use crate::report::{Format, Options, Palette, Report, ReportNotice, table_of_targets};
use crate::request::{Arguments, Purpose};
use crate::study::Study;

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Report")]
pub struct ReportArgs {
    /// The report's format [default: what the suffix of -o says, else text]
    #[arg(long, value_enum, ignore_case = true)]
    pub format: Option<Format>,
    /// Write the report to a file
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Consider only these apps, named as the table prints them
    #[arg(long, value_name = "NAME", num_args = 1..)]
    apps: Vec<String>,
    /// Consider only these statistics, and print them in this order
    #[arg(long, value_name = "STAT", num_args = 0.., value_delimiter = ',')]
    stats: Vec<String>,
    /// Consider only this stage, such as fs or compute; repeat it or use commas for more
    #[arg(short = 'S', long, value_name = "STAGE", value_delimiter = ',')]
    stage: Vec<String>,
    /// Add helped and hurt counts, confidence intervals and a verdict for each statistic, and
    /// the table by stage
    #[arg(long)]
    detail: bool,
    /// Add a table by stage
    #[arg(long)]
    by_stage: bool,
    /// Add a table of each changed shader on each GPU, with its main figures on both sides
    #[arg(long)]
    by_shader: bool,
    /// List the largest relative changes [default: of every statistic that moved]
    #[arg(long, value_name = "STAT", num_args = 0.., value_delimiter = ',')]
    rel_changes: Option<Vec<String>>,
    /// List the largest absolute changes
    #[arg(long, value_name = "STAT", num_args = 0.., value_delimiter = ',')]
    abs_changes: Option<Vec<String>>,
    /// List the largest relative changes for the size of the code
    #[arg(long, value_name = "STAT", num_args = 0.., value_delimiter = ',')]
    rel_small_changes: Option<Vec<String>>,
    /// List the smallest affected shaders
    #[arg(long)]
    affected: bool,
    /// List the apps in which some total changed
    #[arg(long)]
    affected_apps: bool,
    /// List the worst shaders of the first run [default: in every statistic]
    #[arg(long, value_name = "STAT", num_args = 0.., value_delimiter = ',')]
    worst: Option<Vec<String>>,
    /// List the best shaders of the first run
    #[arg(long, value_name = "STAT", num_args = 0.., value_delimiter = ',')]
    best: Option<Vec<String>>,
    /// List every shader that only one side has, and every failure
    #[arg(long)]
    list_unmatched: bool,
    /// Count the changes of shaders that `run --repeat` marked as unstable
    #[arg(long)]
    include_unstable: bool,
    /// Leave out the table by app
    #[arg(long)]
    hide_table: bool,
    /// For --format shader-db: leave out the line for each shader
    #[arg(short, long)]
    summary_only: bool,
    /// For --format shader-db: leave out the statistics that did not change
    #[arg(short, long)]
    changes_only: bool,
    /// As --stats, with commas between the names
    #[arg(short, long, value_name = "STAT", value_delimiter = ',')]
    measurements: Vec<String>,
    /// In shader-db's paragraphs, also count the shaders whose number of loops changed
    #[arg(long)]
    ignore_loops: bool,
}

impl ReportArgs {
    pub fn format(&self) -> Format {
        let by_suffix = || {
            let suffix = self.output.as_ref()?.extension()?.to_str()?;
            Format::from_str(suffix, true).ok()
        };
        let by_flags = (self.summary_only || self.changes_only).then_some(Format::ShaderDb);
        self.format
            .or_else(by_suffix)
            .or(by_flags)
            .unwrap_or_default()
    }

    pub fn filter(&self) -> Filter {
        Filter {
            apps: self.apps.clone(),
            statistics: [&self.stats[..], &self.measurements].concat(),
            stages: self.stage.clone(),
            include_unstable: self.include_unstable,
        }
    }

    pub fn options(&self) -> Options {
        let is_on = self.output.is_none()
            && matches!(self.format(), Format::Text | Format::Commit)
            && terminal::palette().is_on;
        Options {
            rel_changes: self.rel_changes.clone(),
            abs_changes: self.abs_changes.clone(),
            rel_small_changes: self.rel_small_changes.clone(),
            worst: self.worst.clone(),
            best: self.best.clone(),
            affected: self.affected,
            affected_apps: self.affected_apps,
            hide_table: self.hide_table,
            detail: self.detail,
            by_stage: self.by_stage || self.detail,
            by_shader: self.by_shader,
            list_unmatched: self.list_unmatched,
            palette: Palette { is_on },
            is_for_terminal: self.output.is_none() && std::io::stdout().is_terminal(),
            may_end_with_summary: false,
            shader_db: crate::report::ShaderDbOptions {
                summary_only: self.summary_only,
                changes_only: self.changes_only,
                ignores_loops: self.ignore_loops,
            },
        }
    }

    pub fn study(&self) -> Study {
        Study {
            filter: self.filter(),
            options: self.options(),
            shows_code: self.format() == Format::Html,
            ..Study::default()
        }
    }

    /// Writes all `reports` as one document, and their notices to stderr.
    pub fn emit(&self, reports: &[Report]) -> Result<()> {
        self.write(|out| self.format().write(reports, out))?;
        // These formats are for pasting, so the table goes beside them.
        if matches!(self.format(), Format::Commit | Format::ShaderDb)
            && let Some(table) = table_of_targets(reports, Palette::default())
        {
            terminal::say(format_args!("\n{}", table.trim_end()));
        }
        for report in reports {
            let left_out = self.format().left_out(report)?;
            if !left_out.is_empty() {
                let title = (reports.len() > 1).then(|| format!("Beside {}\n", report.heading()));
                terminal::say(format_args!(
                    "\n{}{}",
                    title.unwrap_or_default(),
                    left_out.trim_end()
                ));
            }
            // A terminal need not show them twice.
            let is_terminal = self.output.is_none() && std::io::stdout().is_terminal();
            let is_shown = |notice: &ReportNotice| {
                notice.is_told || (is_terminal && report.prints(notice, self.format()))
            };
            for ReportNotice { notice, .. } in
                report.notices.iter().filter(|notice| !is_shown(notice))
            {
                match report.gpu.as_ref().filter(|_| reports.len() > 1) {
                    Some(gpu) => terminal::warn(format_args!("{gpu}: {notice}")),
                    None => terminal::warn(notice),
                }
            }
        }
        Ok(())
    }

    /// Sends what `fill` writes to the file of `-o`, or else to stdout.
    pub fn write(&self, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        files::write_output(self.output.as_deref(), fill)
    }
}

#[derive(clap::Args)]
pub struct SavedArgs {
    /// The GPU that headings name, which a CSV does not record; in a history, the one to take
    #[arg(long, value_name = "NAME")]
    gpu: Option<String>,
    /// The git repository of the REV in history:DIR@REV [default: the one around the working folder]
    #[arg(long, value_name = "DIR")]
    repo: Option<PathBuf>,
}

impl SavedArgs {
    /// The arguments of a command that reads the runs of these `names`.
    pub fn arguments(&self, names: Vec<PathBuf>) -> Arguments {
        let common = Side {
            gpu: self.gpu.clone(),
            repo: self.repo.clone(),
            ..Side::default()
        };
        Arguments {
            purpose: Purpose::ReadRuns(names),
            sides: SideOptions {
                common,
                ..SideOptions::default()
            },
            ..Arguments::default()
        }
    }
}
