//! `shaderstat baseline`: runs kept under a name, with the arguments that make them again.

use std::path::{Path, PathBuf};
use std::{env, path};

use anyhow::{Context, Result, ensure};
use clap::{Args, Parser, Subcommand};

use super::Status;
use super::options::{ConfigurationArgs, CorpusArgs, WorkArgs};
use super::run::RepeatArgs;
use crate::build::Revisions;
use crate::config::{Configuration, RevisionSettings, Settings};
use crate::diff::{Comparison, Filter};
use crate::run::{self, Run, baselines};
use crate::terminal::counted;
use crate::{files, report, study, terminal};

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
    recipe: Recipe,
    #[command(flatten)]
    work: WorkArgs,
}

#[derive(Args)]
pub struct UpdateArgs {
    /// The baseline's name
    name: String,
    /// Take this saved run instead of compiling
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    #[command(flatten)]
    configuration: ConfigurationArgs,
    #[command(flatten)]
    work: WorkArgs,
}

// What a baseline stores of its command line.
#[derive(Parser)]
#[command(no_binary_name = true)]
pub(super) struct Recipe {
    #[command(flatten)]
    pub repeat: RepeatArgs,
    #[command(flatten)]
    pub corpus: CorpusArgs,
    #[command(flatten)]
    pub configuration: ConfigurationArgs,
}

pub fn execute(command: BaselineCommand) -> Result<Status> {
    let settings = Settings::load()?;
    match command {
        BaselineCommand::Save(args) => save(*args, &settings)?,
        BaselineCommand::Update(args) => update(*args, &settings)?,
        BaselineCommand::List => list(&settings.root)?,
    }
    Ok(Status::Success)
}

fn save(
    SaveArgs {
        name,
        mut recipe,
        work,
    }: SaveArgs,
    settings: &Settings,
) -> Result<()> {
    let file = baselines::path(&settings.root, &name)?;
    files::check_writable(&file)?;
    let run = match &recipe.corpus.paths[..] {
        [saved] if run::check_output_name(saved).is_ok() => Run::load(saved)?,
        _ => {
            recipe.corpus.paths = recipe
                .corpus
                .paths
                .iter()
                .map(path::absolute)
                .collect::<Result<_, _>>()?;
            let configuration = recipe.configuration.single(settings)?.absolute();
            let revisions = recipe.configuration.revision_settings().absolute();
            make(recipe, &configuration, revisions, &work, settings)?
        }
    };
    replace(&file, &run)
}

fn update(args: UpdateArgs, settings: &Settings) -> Result<()> {
    let name = &args.name;
    let file = baselines::path(&settings.root, name)?;
    let save_again = format!("`shaderstat baseline save {name} PATH...` makes it");
    ensure!(
        file.exists(),
        "there is no baseline {name} in {}; {save_again}",
        settings.root.display()
    );
    let words = Run::load(&file)?
        .provenance
        .map(|provenance| provenance.recipe)
        .unwrap_or_default();
    if let Some(saved) = &args.from {
        let mut run = Run::load(saved)?;
        run.provenance
            .iter_mut()
            .for_each(|provenance| provenance.recipe = words.clone());
        return replace(&file, &run);
    }
    ensure!(
        !words.is_empty(),
        "{name} was taken from a saved run; give a newer one with --from, or {save_again} anew"
    );
    let recipe = Recipe::try_parse_from(&words).ok().with_context(|| {
        format!(
            "the recipe in {} is not valid; {save_again} anew",
            file.display()
        )
    })?;
    terminal::say(format_args!(
        "{name} was saved with: {}",
        files::shell_line(&words)
    ));
    let overrides = args.configuration.single(settings)?.absolute();
    let revisions = args
        .configuration
        .revision_settings()
        .absolute()
        .or(recipe.configuration.revision_settings());
    let mut configuration = recipe
        .configuration
        .single(settings)?
        .overridden_by(overrides);
    configuration.env.retain(|_, value| !value.is_empty());
    replace(
        &file,
        &make(recipe, &configuration, revisions, &args.work, settings)?,
    )
}

/// Runs in the project's root, so that a baseline's paths are the same from whichever folder it is made.
fn make(
    mut recipe: Recipe,
    configuration: &Configuration,
    revisions: RevisionSettings,
    work: &WorkArgs,
    settings: &Settings,
) -> Result<Run> {
    env::set_current_dir(&settings.root)?;
    recipe.corpus.paths = recipe
        .corpus
        .paths
        .iter()
        .map(|path| files::relative(path))
        .collect();
    ensure!(
        recipe.corpus.shard.is_none(),
        "a baseline is not a shard; `merge` the shards, and save the merged run"
    );
    let mut runner = recipe.corpus.runner(work)?;
    let side = study::start_side(
        configuration,
        &Revisions::new(revisions.clone().or(settings.revisions.clone())),
        runner.options,
    )?;
    let mut run = recipe.repeat.run(&mut runner, &side)?;
    let used = Configuration {
        driver: configuration.driver.clone(),
        ..side.configuration.clone()
    };
    let words = [
        recipe.corpus.arguments(),
        used.portable().arguments(),
        revisions.arguments(),
        recipe.repeat.arguments(),
    ];
    run.provenance
        .iter_mut()
        .for_each(|provenance| provenance.recipe = words.concat());
    Ok(run)
}

/// Saves `run`, and tells how it differs from the baseline that it replaces.
fn replace(file: &Path, run: &Run) -> Result<()> {
    super::run::status(&[run], false)?;
    let old = Run::load(file).ok();
    run.save(file)?;
    let (shaders, file) = (counted(run.shader_count(), "shader"), files::relative(file));
    terminal::say(format_args!("wrote {shaders} to {}", file.display()));
    if let Some(comparison) = old
        .as_ref()
        .and_then(|old| Comparison::new(old, run, &Filter::default()).ok())
    {
        terminal::say(format_args!(
            "Against the baseline that it replaces:\n{}",
            report::affected_block(&comparison).trim_end()
        ));
    }
    Ok(())
}

fn list(root: &Path) -> Result<()> {
    let names = baselines::list(root)?;
    if names.is_empty() {
        terminal::note(
            "there are no baselines here; `shaderstat baseline save NAME PATH...` makes one",
        );
    }
    let width = names
        .iter()
        .map(|name| name.chars().count())
        .max()
        .unwrap_or(0);
    files::write_stdout(|out| {
        for name in &names {
            match Run::load(&baselines::path(root, name)?) {
                Ok(run) => {
                    let origin = run
                        .provenance
                        .as_ref()
                        .map_or("from a CSV".to_owned(), ToString::to_string);
                    writeln!(
                        out,
                        "{name:width$}  {}, {origin}",
                        counted(run.shader_count(), "shader")
                    )?;
                }
                Err(error) => terminal::warn(format_args!("{error:#}")),
            }
        }
        Ok(())
    })
}
