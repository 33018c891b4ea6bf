//! `shaderstat compare`: both runs on one pool of workers, then the report.

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::gate_args::{GateArgs, VerdictArgs};
use super::options::{ClusterArgs, ConfigurationArgs, CorpusArgs, SideArgs, WorkArgs};
use super::report_args::ReportArgs;
use super::{Console, Status, outputs};
use crate::baseline::{Baseline, Judged};
use crate::config::{Configuration, Recipe, Settings};
use crate::engine::WorkOptions;
use crate::report::Format;
use crate::study::{self, Acceptance, Compared, Plan, Workbench};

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

pub fn execute(args: &CompareArgs, console: &Console) -> Result<Status> {
    let settings = Settings::load()?;
    let outputs = outputs::for_reports(
        args.report.output.iter().chain(&args.verdict.junit),
        &settings,
    )?;
    let is_gated = args.gate || args.limits.is_given() || args.verdict.junit.is_some();
    let policy = is_gated
        .then(|| args.limits.policy(&settings))
        .transpose()?;
    let plans = args.sides.plans(&args.configuration, &settings)?;
    let saved = Vec::from_iter(plans.iter().flatten().filter_map(Plan::file));
    outputs.spare("run", &saved)?;
    ensure!(
        !args.compile_time || saved.is_empty(),
        "--compile-time measures both sides now, and a saved run holds no times; name its driver instead"
    );
    let options = args.cluster.options(&args.work, console)?;
    let revisions = args.configuration.revisions(&settings, &options);
    let (engine, picks) = args.corpus.open(options, outputs)?;
    let bench @ Workbench { engine, picks, .. } = &Workbench {
        engine,
        picks,
        revisions,
    };
    let about_corpus = console.take_notices();
    if let Some(policy) = &policy {
        study::check_names(bench, policy, &plans)?;
        console.take_notices();
    }
    let (mut compared, mut notices) = (Vec::new(), Vec::new());
    for plans in &plans {
        compared.push(study::compare(bench, picks, plans)?);
        notices.push([about_corpus.clone(), console.take_notices()].concat());
    }

    let mut reports = Vec::new();
    for (
        Compared {
            runs: [base, head],
            sides,
        },
        notices,
    ) in compared.iter().zip(notices)
    {
        let mut report = args.report.report(base, head)?;
        report.add_told(notices);
        if args.compile_time {
            let both = sides[0]
                .as_ref()
                .zip(sides[1].as_ref())
                .context("a side is a saved run")?;
            report.compile_time = Some(study::measure_compile_time(engine, picks, both.into())?);
        }
        reports.push(report);
    }
    if let Some(policy) = &policy {
        let update = baseline_update(args, &settings, engine.options(), &plans[0], &compared[0]);
        let typed = &console.typed;
        study::judge(policy, &mut reports, &Acceptance { typed, update })?;
    }
    if args.report.format() == Format::Html {
        for (report, compared) in reports.iter_mut().zip(&compared) {
            study::code::illustrate(engine, &compared.sides, report);
            report.add_told(console.take_notices());
        }
    }
    let verdict = args.verdict.emit(&reports, &args.report)?;
    let runs: Vec<_> = compared.iter().flat_map(|pair| &pair.runs).collect();
    match super::run::status(&runs, args.strict)? {
        Status::Success => Ok(verdict),
        failed => Ok(failed),
    }
}

/// The arguments that make the base agree with the head, if the base is a baseline.
fn baseline_update(
    args: &CompareArgs,
    settings: &Settings,
    options: &WorkOptions,
    plans: &[Plan; 2],
    compared: &Compared,
) -> Option<Vec<String>> {
    let baseline = Baseline::in_file(plans[0].file()?, settings)?;
    let [base, head] = &compared.runs;
    let judged = Judged {
        baseline,
        base,
        head,
    };
    let stated = match &plans[1] {
        Plan::Saved(file) => return judged.update_from(file),
        Plan::Compiled(stated) => stated,
    };
    let recipe = Recipe {
        paths: args.corpus.paths.clone(),
        configuration: Configuration {
            // A revision stays one, rather than the path that it was built to.
            driver: stated.driver.clone(),
            ..compared.sides[1].as_ref()?.configuration.clone()
        },
        revisions: args.configuration.revision_settings(),
        limits: options.limits,
        ..Recipe::default()
    };
    judged.update_as(recipe, &options.folder)
}
