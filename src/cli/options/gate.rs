//! The options of every command that judges a change.

use std::path::PathBuf;

use anyhow::Result;

use super::ReportArgs;
use crate::cli::{Status, terminal};
use crate::files;
use crate::gate::{Check, Limit, Scope, Share, parse_limit_option};
use crate::report::{Format, Palette, Report, Suite, write_junit};
use crate::request::GateArguments;

/// What the command line changes in the policy.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Gate")]
pub struct GateArgs {
    /// How much worse a total may get, in percent (Instrs=0.5%) or units (SpillVGPRs=8), or none
    /// for no limit [default: 0.1% for Instrs and CodeSize, 0.5% for occupancy and
    /// estimated-cycles, 0 for spills and scratch]
    #[arg(long, value_name = "STAT=LIMIT", value_parser = parse_limit_option)]
    max: Vec<(String, Limit)>,
    /// How much worse each app's sum may get [default: 10% for Instrs, occupancy and
    /// estimated-cycles, and no app may begin to spill]
    #[arg(long, value_name = "STAT=LIMIT", value_parser = parse_limit_option)]
    max_per_app: Vec<(String, Limit)>,
    /// How much worse each shader may get
    #[arg(long, value_name = "STAT=LIMIT", value_parser = parse_limit_option)]
    max_per_shader: Vec<(String, Limit)>,
    /// The worst value that any shader of the head may have, new ones included, as in Registers=128
    /// or Scratch=0
    #[arg(long, value_name = "STAT=N", value_parser = parse_limit_option)]
    budget: Vec<(String, Limit)>,
    /// Fail unless this share of the pipelines compiles on both sides
    #[arg(long, value_name = "PERCENT", overrides_with = "min_compiled")]
    min_compiled: Option<Share>,
    /// Report what breaks this rule, and let it pass
    #[arg(long, value_name = "RULE", value_delimiter = ',', ignore_case = true)]
    allow: Vec<Check>,
}

impl GateArgs {
    pub fn arguments(&self) -> GateArguments {
        let mut limits = Vec::new();
        for (scope, list) in
            Scope::ALL
                .into_iter()
                .zip([&self.max, &self.max_per_app, &self.max_per_shader])
        {
            limits.extend(
                list.iter()
                    .map(|(statistic, limit)| (scope, statistic.clone(), *limit)),
            );
        }
        GateArguments {
            limits,
            budgets: self.budget.clone(),
            min_compiled: self.min_compiled,
            allowed: self.allow.clone(),
            ..GateArguments::default()
        }
    }

    /// For a command that gates only if it is asked to. Any of these options asks.
    pub fn arguments_if(&self, is_asked: bool) -> Option<GateArguments> {
        Some(self.arguments()).filter(|arguments| is_asked || !arguments.is_empty())
    }
}

/// Where the verdict goes besides the report.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Gate")]
pub struct VerdictArgs {
    /// Write the verdict as JUnit XML, which GitLab shows in a merge request
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
}

impl VerdictArgs {
    /// The files to write: the `report`, if it has one, and the verdict's own.
    pub fn outputs_with(&self, report: Option<&PathBuf>) -> Vec<PathBuf> {
        report.into_iter().chain(&self.junit).cloned().collect()
    }

    /// Writes `reports`, which have their verdicts, and the JUnit file.
    pub fn emit(&self, reports: &[Report], options: &ReportArgs) -> Result<Status> {
        if let Some(path) = &self.junit {
            let suites: Vec<_> = reports.iter().filter_map(Suite::of).collect();
            files::write_atomically(path, |out| Ok(write_junit(&suites, out)?))?;
        }
        options.emit(reports)?;
        // The log of a failed job must say why. The commit format has done so already.
        let is_unseen = match options.format() {
            Format::Commit => false,
            Format::Text | Format::Markdown => options.output.is_some(),
            _ => true,
        };
        let mut status = Status::Success;
        for (report, verdict) in reports
            .iter()
            .filter_map(|one| Some((one, one.verdict.as_ref()?)))
        {
            if is_unseen {
                let mut text = Vec::new();
                verdict.write_text(Palette::default(), &mut text)?;
                let gpu = report.gpu.as_ref().filter(|_| reports.len() > 1);
                let gpu = gpu.map(|gpu| format!("{gpu}: ")).unwrap_or_default();
                terminal::say(format_args!("{gpu}{}", String::from_utf8(text)?.trim_end()));
            }
            if !verdict.passed() {
                status = Status::Failed;
            }
        }
        Ok(status)
    }
}
