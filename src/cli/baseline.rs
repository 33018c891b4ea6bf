//! `shaderstat baseline`: saving, updating and listing baselines.

use std::path::{Path, PathBuf};

use anstyle::Style;
use anyhow::Result;
use clap::{Args, Subcommand};

use super::options::{CompileArgs, RepeatArgs, ShaderArgs, SideArgs, WorkArgs};
use super::{Status, console, terminal};
use crate::baseline::Baseline;
use crate::diff::{Comparison, Filter, Trend};
use crate::files;
use crate::formats::is_run_name;
use crate::gate::Check;
use crate::measure::Measurer;
use crate::model::Run;
use crate::report::{self, Grid};
use crate::request::{Arguments, Purpose, Request};
use crate::settings::baselines;
use crate::words::{counted, first_few};

#[derive(Subcommand)]
pub enum BaselineCommand {
    /// Compile a corpus, or take a saved run, and keep it as baselines/NAME.jsonl
    Save(Box<SaveArgs>),
    /// Make a baseline again as it was saved; options override the saved ones
    Update(Box<UpdateArgs>),
    /// Show the baselines and what made them
    List,
}

#[derive(Args)]
pub struct SaveArgs {
    /// The baseline's name
    name: String,
    #[command(flatten)]
    repeat: RepeatArgs,
    #[command(flatten)]
    losses: LossArgs,
    #[command(flatten)]
    compile: CompileArgs,
}

#[derive(Args)]
pub struct UpdateArgs {
    /// The baseline's name
    name: String,
    /// Take this saved run instead of compiling
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    #[command(flatten)]
    shaders: ShaderArgs,
    #[command(flatten)]
    losses: LossArgs,
    #[command(flatten)]
    side: SideArgs,
    #[command(flatten)]
    work: WorkArgs,
}

#[derive(Args)]
struct LossArgs {
    /// Replace the baseline although it loses shaders to unreadable-input, as lost-shaders that
    /// are gone or were never tried, or as new-failures that ran out of time or memory
    #[arg(
        long,
        value_name = "RULE",
        value_delimiter = ',',
        ignore_case = true,
        hide_possible_values = true
    )]
    allow: Vec<Check>,
}

const TAKES_SAVED_RUN: Purpose = Purpose::NoSide("takes a saved run, and compiles nothing");

pub fn execute(command: &BaselineCommand) -> Result<Status> {
    match command {
        BaselineCommand::Save(args) => save(args)?,
        BaselineCommand::Update(args) => update(args)?,
        BaselineCommand::List => list()?,
    }
    Ok(Status::Success)
}

fn save(args: &SaveArgs) -> Result<()> {
    let mut arguments = args
        .compile
        .arguments(Purpose::SaveBaseline(args.name.clone()))?;
    arguments.work.rounds = args.repeat.rounds();
    let saved: Option<&Path> = match &args.compile.corpus.paths[..] {
        [file] if is_run_name(file) => Some(file),
        _ => None,
    };
    if saved.is_some() {
        arguments.purpose = TAKES_SAVED_RUN;
        arguments.corpus.paths.clear();
    }
    let request = Request::new(arguments)?;
    let baseline = Baseline::named(&args.name, &request.settings)?;
    let run = match saved {
        Some(file) => Run::load(file)?,
        None => compile(&baseline, &request)?,
    };
    replace(&baseline, &run, &args.losses)
}

fn update(args: &UpdateArgs) -> Result<()> {
    let request = Request::new(Arguments {
        purpose: if args.from.is_some() {
            TAKES_SAVED_RUN
        } else {
            Purpose::UpdateBaseline(args.name.clone())
        },
        sides: args.side.options(&args.shaders),
        work: args.work.arguments(),
        ..Arguments::default()
    })?;
    let baseline = Baseline::named(&args.name, &request.settings)?;
    let run = match &args.from {
        Some(file) => baseline.take(file)?,
        None => {
            let recipe = Run::provenance_in(&baseline.file)
                .unwrap_or_default()
                .recipe;
            terminal::say(format_args!(
                "{} was saved with: {}",
                args.name,
                files::shell_line(recipe)
            ));
            compile(&baseline, &request)?
        }
    };
    replace(&baseline, &run, &args.losses)
}

fn compile(baseline: &Baseline, request: &Request) -> Result<Run> {
    Measurer::with(request, console::events_of(request), |measurer| {
        baseline.make(measurer)
    })
}

/// Saves `run`, and tells how it differs from the baseline that it replaces.
fn replace(baseline: &Baseline, run: &Run, losses: &LossArgs) -> Result<()> {
    let old = baseline.replace(run, &losses.allow)?;
    let shaders = counted(run.shader_count(), "shader");
    terminal::say(format_args!(
        "wrote {shaders} to {}",
        files::relative(&baseline.file).display()
    ));
    if let Some(old) = &old
        && let Ok(comparison) = Comparison::new(old, run, &Filter::default())
    {
        terminal::say(format_args!(
            "Against the baseline that it replaces:\n{}",
            report::affected_block(&comparison).trim_end()
        ));
        let failing = comparison
            .failures()
            .iter()
            .filter(|failed| failed.trend == Trend::NewlyFailing);
        let named = failing.map(|failed| {
            let key = comparison.pipeline_key(failed.app, failed.id.hash);
            format!("{key} ({})", failed.failure.kind)
        });
        if let Some(list) = first_few(named) {
            terminal::warn(format_args!(
                "the baseline has {} in place of {}, since these pipelines no longer compile: {list}",
                run.shader_count(),
                counted(old.shader_count(), "shader")
            ));
        }
    }
    Ok(())
}

fn list() -> Result<()> {
    let request = Request::new(Arguments {
        purpose: Purpose::NoSide("lists the baselines"),
        ..Arguments::default()
    })?;
    let names = baselines::list(&request.settings.root)?;
    if names.is_empty() {
        terminal::note(
            "there are no baselines here; `shaderstat baseline save NAME PATH...` makes one",
        );
    }
    let mut grid = Grid::default();
    grid.text_from = Some(1);
    for name in names {
        match Baseline::named(&name, &request.settings)?.load() {
            Ok(run) => {
                let origin = run
                    .provenance
                    .as_ref()
                    .map_or("from a CSV".to_owned(), ToString::to_string);
                let shaders = counted(run.shader_count(), "shader");
                grid.add_in(Style::new(), [name, format!("{shaders}, {origin}")]);
            }
            Err(error) => terminal::warn(format_args!("{error:#}")),
        }
    }
    files::write_stdout(|out| Ok(grid.write(out)?))
}
