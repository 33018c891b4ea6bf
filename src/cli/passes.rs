//! `shaderstat passes`: what each compiler pass is worth.

use anyhow::Result;
use clap::Args;

use super::options::{ConfigurationArgs, CorpusArgs, SummaryArgs, WorkArgs, add_notices};
use super::{Console, Status, outputs};
use crate::config::{Configuration, Settings};
use crate::report::{SummaryFormat, write_summaries_as_json};
use crate::study::{self, Ablation};

#[derive(Args)]
pub struct PassesArgs {
    /// Only these passes: names, parts of names or patterns such as 'nir_opt_*'
    #[arg(
        long,
        value_name = "PASS",
        visible_alias = "pass",
        allow_hyphen_values = true
    )]
    filter: Vec<String>,
    #[command(flatten)]
    configuration: ConfigurationArgs,
    #[command(flatten)]
    corpus: CorpusArgs,
    #[command(flatten)]
    summary: SummaryArgs,
    #[command(flatten)]
    work: WorkArgs,
}

pub fn execute(args: &PassesArgs, console: &Console) -> Result<Status> {
    let settings = Settings::load()?;
    let outputs = outputs::for_reports(&args.summary.output, &settings)?;
    let configurations = args
        .configuration
        .each(&settings, Configuration::default())?;
    let (engine, picks) = args.corpus.open(args.work.options(console)?, outputs)?;
    let revisions = args.configuration.revisions(&settings, engine.options());
    let ablation = Ablation {
        patterns: &args.filter,
        filter: args.summary.filter(),
        keeps_time_limit: args.work.timeout.is_some(),
    };
    let mut summaries = Vec::new();
    for configuration in &configurations {
        let side = study::start_side(configuration, &revisions, engine.options())?;
        summaries.push(ablation.tabulate(&engine, &picks, &side)?);
    }
    add_notices(&mut summaries, console);
    args.summary.write(|out| {
        if args.summary.format == SummaryFormat::Json {
            return write_summaries_as_json(&summaries, out);
        }
        for (index, summary) in summaries.iter().enumerate() {
            out.write_all(if index == 0 { b"" } else { b"\n" })?;
            summary.write_table(args.summary.palette(), out)?;
        }
        Ok(())
    })?;
    Ok(Status::Success)
}
