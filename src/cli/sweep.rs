//! `shaderstat sweep`: one row for each value of a variable, a macro or a constant.

use anyhow::Result;
use clap::{ArgGroup, Args};

use super::options::{CompileArgs, PairArgs, SummaryArgs};
use super::{Status, console};
use crate::measure::Measurer;
use crate::model::Validation;
use crate::model::{parse_spec, parse_variable};
use crate::request::{Purpose, Request};
use crate::study::Sweep;

#[derive(Args)]
#[command(group(ArgGroup::new("values").required(true).multiple(true)))]
pub struct SweepArgs {
    /// A variable's value to try on the head; repeat it, or list numbers as in K=1,2,4
    #[arg(long = "try", value_name = "K=V", value_parser = parse_variable, group = "values")]
    variables: Vec<(String, String)>,
    /// The same for a macro of the shaders or, in Mesa, for the one #define of this name
    #[arg(long = "try-define", value_name = "NAME=V", value_parser = parse_variable, group = "values")]
    defines: Vec<(String, String)>,
    /// The same for the specialization constant with this constant_id
    #[arg(long = "try-spec", value_name = "ID=V", value_parser = parse_spec, group = "values")]
    specs: Vec<(u32, String)>,
    #[command(flatten)]
    pair: PairArgs,
    #[command(flatten)]
    compile: CompileArgs,
    #[command(flatten)]
    summary: SummaryArgs,
}

pub fn execute(args: &SweepArgs) -> Result<Status> {
    let mut arguments = args.compile.arguments(Purpose::Sweep {
        tries_macros: !args.defines.is_empty(),
    })?;
    args.pair.add_to(&mut arguments.sides);
    arguments.work.usual_validation = Validation::Affected;
    arguments.outputs.extend(args.summary.output.clone());
    arguments.takes_several_targets = true;
    let request = Request::new(arguments)?;
    let sweep = Sweep {
        variables: each_value(&args.variables),
        defines: each_value(&args.defines),
        specs: each_value(&args.specs),
        filter: args.summary.filter(),
    };
    Measurer::with(&request, console::events_of(&request), |measurer| {
        let summaries = measurer
            .targets
            .iter()
            .map(|plans| sweep.tabulate(measurer, plans));
        args.summary.emit(&summaries.collect::<Result<Vec<_>>>()?)
    })?;
    Ok(Status::Success)
}

/// A list of numbers is several values. Any other list is one, as that of `ACO_DEBUG` is.
fn each_value<Name: Clone>(typed: &[(Name, String)]) -> Vec<(Name, String)> {
    let mut values = Vec::new();
    for (name, value) in typed {
        let parts = value.split(',').map(str::trim);
        if parts.clone().all(|part| part.parse::<f64>().is_ok()) {
            values.extend(parts.map(|part| (name.clone(), part.to_owned())));
        } else {
            values.push((name.clone(), value.clone()));
        }
    }
    values
}
