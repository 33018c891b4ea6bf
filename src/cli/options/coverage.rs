//! The options that ask which changed lines the corpus runs.

use std::path::PathBuf;

use anyhow::Result;

use crate::files;
use crate::gate::Share;
use crate::model::LineCoverage;
use crate::report::write_cobertura;
use crate::request::Arguments;

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Coverage")]
pub struct CoverageArgs {
    /// Say which of the driver's changed lines the corpus runs
    #[arg(long)]
    coverage: bool,
    /// Fail the gate unless the corpus runs this share of the changed lines
    #[arg(long, value_name = "PERCENT", overrides_with = "min_coverage")]
    min_coverage: Option<Share>,
    /// Write the coverage in Cobertura's format, with which GitLab marks the lines of a diff
    #[arg(long, value_name = "FILE.xml")]
    pub coverage_report: Option<PathBuf>,
}

impl CoverageArgs {
    /// The gate's other options and the other outputs must be in `arguments` already.
    pub fn add_to(&self, arguments: &mut Arguments) {
        arguments.asks_coverage =
            self.coverage || self.min_coverage.is_some() || self.coverage_report.is_some();
        arguments.outputs.extend(self.coverage_report.clone());
        if self.min_coverage.is_some() {
            arguments.gate.get_or_insert_default();
        }
        if let Some(gate) = &mut arguments.gate {
            gate.min_coverage = self.min_coverage;
            gate.judges_coverage = true;
        }
    }

    pub fn write<'a>(&self, coverages: impl Iterator<Item = &'a LineCoverage>) -> Result<()> {
        let coverages: Vec<_> = coverages.collect();
        match &self.coverage_report {
            Some(path) => {
                files::write_atomically(path, |out| Ok(write_cobertura(&coverages, out)?))
            }
            None => Ok(()),
        }
    }
}
