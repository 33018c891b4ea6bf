//! `shaderstat passes`: what each compiler pass is worth.

use anyhow::Result;
use clap::Args;

use super::options::{CompileArgs, SummaryArgs};
use super::{Status, console};
use crate::measure::Measurer;
use crate::model::Validation;
use crate::request::{Purpose, Request};
use crate::study::Ablation;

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
    compile: CompileArgs,
    #[command(flatten)]
    summary: SummaryArgs,
}

pub fn execute(args: &PassesArgs) -> Result<Status> {
    let mut arguments = args.compile.arguments(Purpose::Run)?;
    arguments.work.usual_validation = Validation::Affected;
    arguments.outputs.extend(args.summary.output.clone());
    arguments.takes_several_targets = true;
    let request = Request::new(arguments)?;
    let ablation = Ablation {
        patterns: &args.filter,
        filter: args.summary.filter(),
    };
    Measurer::with(&request, console::events_of(&request), |measurer| {
        let summaries = measurer
            .targets
            .iter()
            .map(|plans| ablation.tabulate(measurer, &plans.head));
        args.summary.emit(&summaries.collect::<Result<Vec<_>>>()?)
    })?;
    Ok(Status::Success)
}
