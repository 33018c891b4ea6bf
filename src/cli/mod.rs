//! The command line: one file per command, each of which parses, calls and prints.

mod baseline;
mod bisect;
mod cache;
mod compare;
mod console;
mod debug;
mod demo;
mod doctor;
mod failures;
mod gate;
mod grep;
mod help;
mod history;
mod manual;
mod merge;
mod options;
mod pack;
mod passes;
mod progress;
mod reduce;
mod report;
mod run;
mod series;
mod show;
mod sweep;
mod terminal;
mod watch;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::backend::Chosen;
use crate::process;
use crate::worker;

/// Compare shader statistics between two builds or settings of a Vulkan or OpenGL driver, with no GPU
#[derive(Parser)]
#[command(name = "shaderstat", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Compare two configurations on the shaders that are built in
    Demo(Box<demo::DemoArgs>),
    /// Compile a corpus under two configurations, and report what changed
    Compare(Box<compare::CompareArgs>),
    /// Compile a corpus under one configuration, and save the statistics
    Run(Box<run::RunArgs>),
    /// Compare saved runs, or describe one
    Report(report::ReportCommandArgs),
    /// Keep runs under a name in baselines/
    #[command(subcommand)]
    Baseline(baseline::BaselineCommand),
    /// Judge two saved runs, and exit 1 if the change may not merge
    Gate(gate::GateCommandArgs),
    /// Show one shader's code as a diff, or write its pipeline to a small archive
    Show(Box<show::ShowArgs>),
    /// List the shaders whose code matches a pattern
    Grep(Box<grep::GrepArgs>),
    /// Compile one pipeline in the foreground, under gdb or another debugger
    Debug(Box<debug::DebugArgs>),
    /// Shrink a pipeline while its failure, or its loss in a statistic, remains
    Reduce(Box<reduce::ReduceArgs>),
    /// Print each commit's block against its parent, then a table of the series
    Series(Box<series::SeriesArgs>),
    /// Find the first commit that fails the gate against the start of a range
    Bisect(Box<bisect::BisectArgs>),
    /// Find each commit of a range that changed a shader, and keep what it did in a store
    History(Box<history::HistoryArgs>),
    /// Leave out each compiler pass in turn, and tabulate what it is worth
    Passes(Box<passes::PassesArgs>),
    /// Try several values of a variable, a macro or a constant, and tabulate them
    Sweep(Box<sweep::SweepArgs>),
    /// Join the shards of a run
    Merge(merge::MergeArgs),
    /// Turn loose shaders into a .foz archive
    Pack(pack::PackArgs),
    /// Show or empty the cache
    #[command(subcommand)]
    Cache(cache::CacheCommand),
    /// Try the drivers and GPUs here, and tell how to mend what does not work
    Doctor(Box<doctor::DoctorArgs>),
    /// Print a shell's completion script
    Completions {
        /// The shell to complete for
        shell: clap_complete::Shell,
    },
    /// Print the man page
    Man,
    #[command(name = worker::COMMAND, hide = true)]
    Worker,
    #[command(name = worker::alone::COMMAND, hide = true)]
    CompileAlone { file: std::path::PathBuf },
}

/// How a command that met no error ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Status {
    Success,
    /// A failed gate, or failures under `--strict`.
    Failed,
}

impl Status {
    fn failed_if(has_failed: bool) -> Self {
        if has_failed {
            Self::Failed
        } else {
            Self::Success
        }
    }
}

/// Runs the command that the process's arguments name.
///
/// The process must be the `shaderstat` binary, which starts copies of itself as workers.
pub fn main() -> ExitCode {
    let is_short = std::env::args_os().any(|word| word == "-h");
    let matches = help::arranged(Cli::command(), is_short).get_matches();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    match execute(cli.command) {
        Ok(Status::Success) => ExitCode::SUCCESS,
        Ok(Status::Failed) => ExitCode::from(1),
        Err(error) => {
            terminal::error(format_args!("{error:#}"));
            ExitCode::from(2)
        }
    }
}

fn execute(command: Command) -> Result<Status> {
    if !matches!(command, Command::Worker | Command::CompileAlone { .. }) {
        process::handle_interrupts()?;
    }
    match command {
        Command::Demo(args) => demo::execute(&args),
        Command::Compare(args) => compare::execute(&args),
        Command::Baseline(command) => baseline::execute(&command),
        Command::Doctor(args) => doctor::execute(&args),
        Command::Completions { shell } => manual::completions(shell, Cli::command()),
        Command::Man => manual::man(Cli::command()),
        Command::Series(args) => series::execute(&args),
        Command::Bisect(args) => bisect::execute(&args),
        Command::History(args) => history::execute(&args),
        Command::Passes(args) => passes::execute(&args),
        Command::Sweep(args) => sweep::execute(&args),
        Command::Run(args) => run::execute(&args),
        Command::Cache(command) => cache::execute(&command),
        Command::Worker => worker::serve::<Chosen>().map(|()| Status::Success),
        Command::Report(args) => report::execute(&args),
        Command::Gate(args) => gate::execute(&args),
        Command::Show(args) => show::execute(&args),
        Command::Grep(args) => grep::execute(&args),
        Command::Debug(args) => debug::execute(&args),
        Command::CompileAlone { file } => debug::compile_alone(&file),
        Command::Reduce(args) => reduce::execute(&args),
        Command::Merge(args) => merge::execute(&args),
        Command::Pack(args) => pack::execute(&args),
    }
}
