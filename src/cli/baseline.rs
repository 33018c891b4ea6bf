//! `shaderstat baseline`: saving, updating and listing baselines.

use std::path::{Path, PathBuf};

use anstyle::Style;
use anyhow::{Context, Result};
use clap::{Args, Subcommand};

use super::options::{CompileArgs, RepeatArgs, ShaderArgs, SideArgs, WorkArgs};
use super::{Status, console, terminal};
use crate::baseline::Baseline;
use crate::diff::{Comparison, Filter, Trend};
use crate::files;
use crate::formats::is_run_name;
use crate::gate::Check;
use crate::measure::Measurer;
use crate::model::{Provenance, Run};
use crate::report::{self, Grid};
use crate::request::{Arguments, Purpose, Request};
use crate::settings::{Settings, baselines};
use crate::words::{counted, first_few};

#[derive(Subcommand)]
pub enum BaselineCommand {
    /// Compile a corpus, or take a saved run, and keep it in baselines/, for one GPU or several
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
    // A baseline of one GPU stays one, whatever the default GPUs are.
    let is_single = baselines::path(&Settings::locate()?.root, &args.name)?.exists();
    arguments.takes_several_targets = !is_single || arguments.sides.common.gpu.is_some();
    let request = Request::new(arguments)?;
    let runs = match saved {
        Some(file) => {
            let run = Run::load(file)?;
            vec![(name_for_saved(&args.name, &run, &request.settings)?, run)]
        }
        None => compile(&args.name, &request)?,
    };
    replace_all(&runs, &request.settings, &args.losses)
}

fn update(args: &UpdateArgs) -> Result<()> {
    let settings = Settings::locate()?;
    let mut arguments = Arguments {
        purpose: TAKES_SAVED_RUN,
        sides: args.side.options(&args.shaders),
        work: args.work.arguments(),
        ..Arguments::default()
    };
    if let Some(file) = &args.from {
        let request = Request::new(arguments)?;
        let name = name_for_saved(&args.name, &Run::load(file)?, &settings)?;
        let run = Baseline::named(&name, &request.settings)?.take(file)?;
        return replace_all(&[(name, run)], &settings, &args.losses);
    }

    let mut names = baselines::parts(&settings.root, &args.name);
    if names.is_empty() {
        names.push(args.name.clone());
    } else if let Some(gpus) = arguments.sides.common.gpu.take() {
        let part = |gpu: &str| baselines::part_name(&args.name, &gpu.trim().to_lowercase());
        names = gpus.split(',').map(part).collect();
    }
    let mut runs = Vec::new();
    for name in names {
        arguments.purpose = Purpose::UpdateBaseline(name.clone());
        let request = Request::new(arguments.clone())?;
        let file = baselines::path(&settings.root, &name)?;
        let recipe = Run::provenance_in(&file).unwrap_or_default().recipe;
        terminal::say(format_args!(
            "{name} was saved with: {}",
            files::shell_line(recipe)
        ));
        runs.extend(compile(&name, &request)?);
    }
    replace_all(&runs, &settings, &args.losses)
}

/// In a baseline of several GPUs, a saved run takes the place of its own GPU's.
fn name_for_saved(name: &str, run: &Run, settings: &Settings) -> Result<String> {
    if baselines::parts(&settings.root, name).is_empty() {
        return Ok(name.to_owned());
    }
    let gpu = run.provenance.as_ref().and_then(Provenance::stand_in);
    let gpu = gpu.with_context(|| {
        format!("the baseline {name} has several GPUs, and that run names none of them; give a .jsonl run that was made with --gpu")
    })?;
    Ok(baselines::part_name(name, &gpu))
}

/// The run of each target, with the name to save it under.
fn compile(name: &str, request: &Request) -> Result<Vec<(String, Run)>> {
    Measurer::with(request, console::events_of(request), |measurer| {
        let mut runs = Vec::new();
        for (name, plans) in Baseline::names_for(name, measurer)?
            .into_iter()
            .zip(&measurer.targets)
        {
            let run = Baseline::named(&name, &request.settings)?.make(measurer, &plans.head)?;
            runs.push((name, run));
        }
        Ok(runs)
    })
}

/// Saves none unless all may be saved, so that the GPUs of a baseline stay of one state.
fn replace_all(runs: &[(String, Run)], settings: &Settings, losses: &LossArgs) -> Result<()> {
    for (name, run) in &runs[1..] {
        Baseline::named(name, settings)?.check_replacing(run, &losses.allow)?;
    }
    for (name, run) in runs {
        replace(&Baseline::named(name, settings)?, run, losses)?;
    }
    Ok(())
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
