//! `report`: compares saved runs.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::report_args::ReportArgs;
use super::{Status, outputs, terminal};
use crate::baseline;
use crate::config::Settings;
use crate::diff::Comparison;
use crate::files::is_same_file;
use crate::report::{Format, Notice, Report, SummaryFormat};
use crate::run::Run;
use crate::study::side_by_side;

#[derive(clap::Args)]
pub struct Args {
    /// A run's file (.jsonl or .csv, gzipped or not) or a baseline's name
    before: PathBuf,
    /// The same, after the change; several give a table with one row for each
    after: Vec<PathBuf>,
    /// The GPU that headings name, which a CSV does not record
    #[arg(long, value_name = "NAME")]
    gpu: Option<String>,
    #[command(flatten)]
    report: ReportArgs,
}

pub fn execute(args: Args) -> Result<Status> {
    let outputs = outputs::for_reports(&args.report.output, &Settings::unread()?)?;
    let before = locate(&args.before)?;
    let mut after: Vec<_> = args
        .after
        .iter()
        .map(|it| locate(it))
        .collect::<Result<_>>()?;
    outputs.spare("run", after.iter().chain([&before]))?;
    if after.len() > 1 {
        return tabulate(&args, &before, &after);
    }
    let Some(after) = after.pop() else {
        let run = Run::load(&before)?;
        let comparison = Comparison::new(&run, &run, &args.report.filter())?;
        let report = Report::of_one_run(comparison, args.report.options())?;
        let format = args.report.format();
        args.report.write(|out| format.write_single(&report, out))?;
        report.all_notices().iter().for_each(terminal::warn);
        return Ok(Status::Success);
    };
    let runs = load_both(&before, &after)?;
    let report = of_files(&args.report, &runs, [before, after], args.gpu)?;
    args.report.emit(&[report])?;
    Ok(Status::Success)
}

/// What `sweep` prints, from saved runs.
fn tabulate(args: &Args, base: &Path, others: &[PathBuf]) -> Result<Status> {
    let format = match args.report.format() {
        Format::Text | Format::Commit => SummaryFormat::Text,
        Format::Json => SummaryFormat::Json,
        _ => bail!("a table of several runs is text or json; name two runs for this format"),
    };
    let load = |(typed, file): (&PathBuf, &PathBuf)| {
        Ok((typed.display().to_string(), Ok(Run::load(file)?)))
    };
    let tried: Vec<_> = args
        .after
        .iter()
        .zip(others)
        .map(load)
        .collect::<Result<_>>()?;
    let mut summary = side_by_side("Run", &Run::load(base)?, &tried, &args.report.filter())?;
    summary.gpu = args.gpu.clone().unwrap_or(summary.gpu);
    args.report
        .write(|out| format.write(&[summary], args.report.options().palette, out))?;
    Ok(Status::Success)
}

/// The file that an argument stands for: itself, whatever its name, or else a baseline.
pub fn locate(argument: &Path) -> Result<PathBuf> {
    if argument.exists() && !argument.is_dir() {
        return Ok(argument.to_owned());
    }
    let (root, text) = (Settings::unread()?.root, argument.to_string_lossy());
    if let Some(baseline) = baseline::find(&root, &text) {
        return Ok(baseline);
    }
    ensure!(
        !argument.is_dir(),
        "{text} is a folder, not a run; `shaderstat compare` compiles a folder of captures"
    );
    match baseline::list(&root)?.join(", ").as_str() {
        "" => bail!("there is no file or baseline {text}; make a run with `shaderstat run`"),
        names => bail!("there is no file or baseline {text}; the baselines are {names}"),
    }
}

/// Reads two runs at once.
pub fn load_both(before: &Path, after: &Path) -> Result<[Run; 2]> {
    let (before, after) = rayon::join(|| Run::load(before), || Run::load(after));
    Ok([before?, after?])
}

/// The report on `runs`, which were read from `files`. `gpu` names the GPU in its headings.
pub fn of_files<'a>(
    args: &ReportArgs,
    runs: &'a [Run; 2],
    files: [PathBuf; 2],
    gpu: Option<String>,
) -> Result<Report<'a>> {
    let mut report = args.report(&runs[0], &runs[1])?;
    report.gpu = gpu.or(report.gpu);
    if is_same_file(&files[0], &files[1]) {
        (report.notices).push(Notice::new("both sides are the same file".to_owned()));
    }
    report.files = files.map(Some);
    Ok(report)
}
