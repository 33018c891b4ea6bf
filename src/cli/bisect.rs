//! `shaderstat bisect`: the first commit that fails the gate.

use anyhow::Result;
use clap::Args;

use super::gate_args::GateArgs;
use super::options::{ConfigurationArgs, CorpusArgs, WorkArgs};
use super::report_args::stdout_takes_colour;
use super::{Console, Status};
use crate::config::Settings;
use crate::diff::{Comparison, Filter};
use crate::files::{self, Outputs};
use crate::report::{self, Options, Palette, Report, VerdictText};
use crate::study::{self, Culprit, Workbench};

#[derive(Args)]
pub struct BisectArgs {
    /// The commits, as in main..HEAD
    range: String,
    /// Always on; accepted as `series` spells it.
    #[arg(long = "gate", hide = true)]
    _gate: bool,
    #[command(flatten)]
    limits: GateArgs,
    #[command(flatten)]
    configuration: ConfigurationArgs,
    #[command(flatten)]
    corpus: CorpusArgs,
    #[command(flatten)]
    work: WorkArgs,
}

pub fn execute(args: &BisectArgs, console: &Console) -> Result<Status> {
    let settings = Settings::load()?;
    let configuration = args.configuration.single(&settings)?;
    let policy = args.limits.policy(&settings)?;
    let options = args.work.options(console)?;
    let revisions = args.configuration.revisions(&settings, &options);
    let range = revisions.range(&args.range)?;
    let (engine, picks) = args.corpus.open(options, &Outputs::new([])?)?;
    let bench = Workbench {
        engine,
        picks,
        revisions,
    };
    let found = study::bisect(&bench, &range, &configuration, &policy)?;

    files::write_stdout(|out| {
        let Some(Culprit {
            commit,
            unbuilt,
            start,
            run,
        }) = &found
        else {
            return Ok(writeln!(
                out,
                "No commit is at fault: the end of {} passes the gate against its start.",
                args.range
            )?);
        };
        let options = Options {
            palette: Palette {
                is_on: stdout_takes_colour(),
            },
            ..Options::default()
        };
        let mut report = Report::new(Comparison::new(start, run, &Filter::default())?, options)?;
        report.verdict = Some(VerdictText::new(&policy.judge(&report.comparison)?, None));
        writeln!(out, "{} against {}:\n", commit.short_id(), range.start)?;
        report::write_changes(&report, out)?;
        writeln!(out)?;
        for commit in *unbuilt {
            writeln!(
                out,
                "Just before it, and so perhaps at fault, but does not build: {commit}"
            )?;
        }
        Ok(writeln!(
            out,
            "First commit that fails the gate: {} {}",
            commit.id, commit.subject
        )?)
    })?;
    Ok(Status::Success)
}
