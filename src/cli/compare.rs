//! `shaderstat compare`: both runs on one pool of workers, then the report.

use anyhow::Result;
use clap::Args;

use super::options::{
    ClusterArgs, CompileArgs, CoverageArgs, GateArgs, PairArgs, RepeatArgs, ReportArgs, VerdictArgs,
};
use super::watch::{self, Pass};
use super::{Status, console, terminal};
use crate::files;
use crate::measure::{Circumstances, Measurer};
use crate::report::{Format, Report};
use crate::request::{Purpose, Request};
use crate::study::{Compared, Study};

#[derive(Args)]
pub struct CompareArgs {
    /// Compare again whenever the checkout changes, starting with what was affected last time
    #[arg(long, conflicts_with_all = ["compile_time", "slurm"])]
    watch: bool,
    /// Also measure how long each side takes to compile, afresh and several times
    #[arg(long)]
    compile_time: bool,
    /// Also sum the change in each opcode over the affected shaders
    #[arg(long)]
    opcodes: bool,
    /// Exit 1 if a pipeline fails or a file is damaged
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    repeat: RepeatArgs,
    #[command(flatten)]
    pair: PairArgs,
    #[command(flatten)]
    compile: CompileArgs,
    /// Judge the change, and exit 1 if it may not merge; the other options here imply it
    #[arg(long, help_heading = "Gate")]
    gate: bool,
    #[command(flatten)]
    limits: GateArgs,
    #[command(flatten)]
    verdict: VerdictArgs,
    #[command(flatten)]
    coverage: CoverageArgs,
    #[command(flatten)]
    report: ReportArgs,
    #[command(flatten)]
    cluster: ClusterArgs,
}

pub fn execute(args: &CompareArgs) -> Result<Status> {
    let mut arguments = args.compile.arguments(if args.watch {
        Purpose::Watch
    } else {
        Purpose::Compare
    })?;
    args.pair.add_to(&mut arguments.sides);
    arguments.work.cluster_shards = args.cluster.slurm;
    arguments.work.rounds = args.repeat.rounds();
    arguments.gate = args
        .limits
        .arguments_if(args.gate || args.verdict.junit.is_some());
    arguments.outputs = args.verdict.outputs_with(args.report.output.as_ref());
    args.coverage.add_to(&mut arguments);
    arguments.takes_several_targets = true;
    if args.watch {
        return watch::execute(&arguments, |request, circumstances, pass| {
            compare(args, request, circumstances, pass)
        });
    }
    let request = Request::new(arguments)?;
    compare(
        args,
        &request,
        console::events_of(&request).into(),
        Pass::Report,
    )
}

fn compare(
    args: &CompareArgs,
    request: &Request,
    circumstances: Circumstances,
    pass: Pass,
) -> Result<Status> {
    let mut report_args = args.report.clone();
    if args.watch && report_args.output.is_none() {
        report_args.format.get_or_insert(Format::Commit);
    }
    let mut study = Study {
        measures_compile_time: args.compile_time,
        counts_opcodes: args.opcodes,
        ..report_args.study()
    };
    study.options.may_end_with_summary = true;
    Measurer::with(request, circumstances, |measurer| {
        let compared = study.compare(measurer)?;
        let reports = study.reports(measurer, &compared, &console::typed_words())?;
        // A turn that a save has overtaken must not print its figures.
        measurer.options.cancel.check()?;
        if pass == Pass::Check {
            let has_news = compared.iter().any(Compared::has_faults_of_head);
            terminal::say(if has_news {
                "\nvalidation and a second look have found this:"
            } else {
                "validation and a second look have found nothing"
            });
            // A file, a verdict and the coverage must not stay as they were before the checks.
            let is_asked =
                report_args.output.is_some() || request.policy.is_some() || request.asks_coverage;
            if !has_news && !is_asked {
                return Ok(Status::Success);
            }
        }
        if !request.work.is_first_glance {
            args.coverage
                .write(reports.iter().filter_map(Report::line_coverage))?;
        }
        let verdict = args.verdict.emit(&reports, &report_args)?;
        if args.watch && report_args.output.is_some() {
            files::write_stdout(|out| Format::Commit.write(&reports, out))?;
        }
        let has_faults = compared
            .iter()
            .any(|target| target.base.run.has_faults() || target.head.run.has_faults());
        Ok(if args.strict && has_faults {
            Status::Failed
        } else {
            verdict
        })
    })
}
