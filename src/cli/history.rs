//! `shaderstat history`: adds a range's changes to a store, and reports all that it holds.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;

use super::options::{ClusterArgs, CompileArgs};
use super::{Status, console, terminal};
use crate::formats::history::tracks;
use crate::measure::Measurer;
use crate::model::Validation;
use crate::report::SummaryFormat;
use crate::report::history::write_page;
use crate::request::{Purpose, Request};
use crate::{files, history};

#[derive(Args)]
pub struct HistoryArgs {
    /// The commits to add, as in mesa-25.0.0..main; without them, the store is only reported
    range: Option<String>,
    /// The folder that keeps the history, which is made if need be
    #[arg(long, value_name = "DIR")]
    store: PathBuf,
    /// Compile the whole corpus at every Nth commit, and before each that reverts or fixes a recent one
    #[arg(long, value_name = "N", default_value_t = 16, requires = "range", value_parser = clap::value_parser!(u32).range(1..))]
    every: u32,
    /// Also write the history as one page
    #[arg(short, long, value_name = "PAGE.html")]
    output: Option<PathBuf>,
    /// The format of the steps on stdout
    #[arg(long, value_enum, default_value = "text", ignore_case = true)]
    format: SummaryFormat,
    #[command(flatten)]
    compile: CompileArgs,
    #[command(flatten)]
    cluster: ClusterArgs,
}

pub fn execute(args: &HistoryArgs) -> Result<Status> {
    ensure!(
        args.output
            .iter()
            .all(|page| files::has_suffix(page, "html") || files::has_suffix(page, "htm")),
        "-o writes a page, so its name must end in .html; to save the steps, redirect stdout"
    );
    let mut arguments = args.compile.arguments(match &args.range {
        Some(range) => Purpose::Commits(range.clone()),
        None => Purpose::NoSide("reports the whole store unless it is given a range"),
    })?;
    ensure!(
        arguments.corpus.shard.is_none() && arguments.corpus.again.is_none(),
        "a history is of the same pipelines every time, so it takes neither --shard nor --again; --slurm spreads the work"
    );
    arguments.work.cluster_shards = args.cluster.slurm;
    arguments.work.usual_validation = Validation::Affected;
    arguments.outputs.extend(args.output.clone());
    arguments.takes_several_targets = true;
    let request = Request::new(arguments)?;
    let mut notices = Vec::new();
    if args.range.is_some() {
        let extend =
            |measurer: &Measurer| history::extend(measurer, &args.store, args.every as usize);
        notices = Measurer::with(&request, console::events_of(&request), extend)?;
    }

    let mut histories = Vec::new();
    for track in tracks(&args.store)? {
        let mut history = history::sum_up(&track, args.output.is_some())?;
        history.summary.add_notices(notices.clone());
        histories.push(history);
    }
    if let Some(page) = &args.output {
        files::write_atomically(page, |out| write_page(&histories, out))?;
    }
    files::write_stdout(|out| {
        if args.format == SummaryFormat::Json {
            let summaries: Vec<_> = histories
                .into_iter()
                .map(|history| history.summary)
                .collect();
            return args.format.write(&summaries, terminal::palette(), out);
        }
        for (index, history) in histories.iter().enumerate() {
            if index > 0 {
                writeln!(out)?;
            }
            history.write_text(terminal::palette(), out)?;
        }
        Ok(())
    })?;
    Ok(Status::Success)
}
