//! `shaderstat compare`: both runs on one pool of workers, then the report.

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::Status;
use super::accept::{Compilation, Outdated};
use super::gate_args::{GateArgs, VerdictArgs, judge};
use super::options::{ClusterArgs, ConfigurationArgs, CorpusArgs, SideArgs, WorkArgs};
use super::report_args::ReportArgs;
use crate::build::Revisions;
use crate::config::{Configuration, Settings};
use crate::gate::Policy;
use crate::report::Format;
use crate::runner::Runner;
use crate::study::{self, Compared, Plan};
use crate::terminal;

/// How many pipelines are compiled to learn the names of a driver's statistics.
const PROBE_SIZE: usize = 8;

#[derive(Args)]
pub struct CompareArgs {
    /// Also measure how long each side takes to compile, afresh and several times
    #[arg(long)]
    compile_time: bool,
    /// Exit 1 if a pipeline fails or a file is damaged
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    sides: SideArgs,
    #[command(flatten)]
    configuration: ConfigurationArgs,
    #[command(flatten)]
    corpus: CorpusArgs,
    /// Judge the change, and exit 1 if it may not merge; the other options here imply it
    #[arg(long, help_heading = "Gate")]
    gate: bool,
    #[command(flatten)]
    limits: GateArgs,
    #[command(flatten)]
    verdict: VerdictArgs,
    #[command(flatten)]
    report: ReportArgs,
    #[command(flatten)]
    work: WorkArgs,
    #[command(flatten)]
    cluster: ClusterArgs,
}

pub fn execute(args: &CompareArgs) -> Result<Status> {
    args.report.check()?;
    args.verdict.check(&args.report)?;
    let settings = Settings::load()?;
    let is_gated = args.gate || args.limits.is_given() || args.verdict.junit.is_some();
    let policy = is_gated
        .then(|| args.limits.policy(&settings))
        .transpose()?;
    let plans = args.sides.plans(&args.configuration, &settings)?;
    ensure!(
        !args.compile_time
            || plans
                .iter()
                .flatten()
                .all(|plan| matches!(plan, Plan::Compiled(_))),
        "--compile-time measures both sides now, and a saved run holds no times; name its driver instead"
    );
    let mut runner = args.cluster.runner(&args.corpus, &args.work)?;
    let revisions = args.configuration.revisions(&settings);
    if let Some(policy) = &policy {
        check_names(policy, &mut runner, &revisions, &plans)?;
    }
    let compared: Vec<Compared> = plans
        .iter()
        .map(|plans| study::compare(&mut runner, &revisions, plans))
        .collect::<Result<_>>()?;

    let mut reports = Vec::new();
    for Compared {
        runs: [base, head],
        sides,
    } in &compared
    {
        let mut report = args.report.report(base, head)?;
        if args.compile_time {
            let both = sides[0]
                .as_ref()
                .zip(sides[1].as_ref())
                .context("a side is a saved run")?;
            report.compile_time = Some(study::measure_compile_time(&mut runner, both.into())?);
        }
        reports.push(report);
    }
    if let Some(policy) = &policy {
        judge(
            policy,
            &mut reports,
            baseline_update(args, &settings, &plans[0], &compared[0]),
        )?;
    }
    if args.report.format() == Format::Html {
        for (report, compared) in reports.iter_mut().zip(&compared) {
            study::code::illustrate(&mut runner, &compared.sides, report);
        }
    }
    let verdict = args.verdict.emit(&reports, &args.report)?;
    let runs: Vec<_> = compared.iter().flat_map(|pair| &pair.runs).collect();
    match super::run::status(&runs, args.strict)? {
        Status::Success => Ok(verdict),
        failed => Ok(failed),
    }
}

/// Refuses a misspelt statistic before the long compile. Only the drivers can say whether a name
/// that the catalogue lacks is one of theirs, so for such a name a few pipelines go first.
fn check_names(
    policy: &Policy,
    runner: &mut Runner,
    revisions: &Revisions,
    plans: &[[Plan; 2]],
) -> Result<()> {
    if policy.check_names(&[]).is_ok() || runner.picks.len() <= PROBE_SIZE {
        return Ok(());
    }
    terminal::note(
        "compiling a few pipelines first, to learn the names of the driver's statistics",
    );
    let few = runner
        .picks
        .iter()
        .copied()
        .step_by(runner.picks.len().div_ceil(PROBE_SIZE));
    let few = few.collect();
    let all = std::mem::replace(&mut runner.picks, few);
    let probes = plans
        .iter()
        .map(|plans| study::compare(runner, revisions, plans));
    let probes: Vec<Compared> = probes.collect::<Result<_>>()?;
    runner.picks = all;
    let runs = || probes.iter().flat_map(|probe| &probe.runs);
    if runs().any(|run| run.shader_count() == 0) {
        return Ok(());
    }
    let columns = runs().flat_map(|run| run.columns());
    policy.check_names(&columns.map(|column| column.name()).collect::<Vec<_>>())
}

/// The arguments that make the base agree with the head, if the base is a baseline.
fn baseline_update(
    args: &CompareArgs,
    settings: &Settings,
    plans: &[Plan; 2],
    compared: &Compared,
) -> Option<Vec<String>> {
    let [Plan::Saved(base), head] = plans else {
        return None;
    };
    let baseline = Outdated::new(settings, base, compared.runs.each_ref())?;
    match head {
        Plan::Saved(file) => baseline.update_from(file),
        Plan::Compiled(stated) => Some(baseline.update_as(&Compilation {
            configuration: Configuration {
                // A revision stays one, rather than the path that it was built to.
                driver: stated.driver.clone(),
                ..compared.sides[1].as_ref()?.configuration.clone()
            },
            options: &args.configuration,
            corpus: &args.corpus,
            limits: args.work.options().limits,
        })),
    }
}
