//! `shaderstat show`: one shader's code under one side or two, or its pipeline as an archive.

use std::env;
use std::io::{self, IsTerminal, Seek, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, anyhow, bail, ensure};
use clap::Args;

use super::options::{ConfigurationArgs, SideArgs, WorkArgs, corpus_or_default};
use super::report_args::stdout_takes_colour;
use super::{Console, Status, terminal};
use crate::baseline;
use crate::config::Settings;
use crate::engine::Engine;
use crate::files::{self, Outputs};
use crate::report::Palette;
use crate::run::Run;
use crate::study::code::{Capture, Detail, Representation, View};
use crate::study::{self, Plan};
use crate::words::counted;

#[derive(Args)]
pub struct ShowArgs {
    /// A key as a report prints it (app/hash/stage, or app/hash for all stages), or a unique start
    /// of one
    key: String,
    /// Captures (.foz), shaders (.spv, .comp, .frag, ...) and folders of them
    /// [default: as for `compare`]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The listing: part of a name that the driver offers, such as nir or aco, or spirv
    /// [default: the machine code]
    #[arg(long, value_name = "NAME")]
    ir: Option<Representation>,
    /// Keep addresses and encodings: the listing as the driver prints it
    #[arg(long)]
    raw: bool,
    /// Hide the numbers of registers, values and labels, so that the real change stands out
    #[arg(long, conflicts_with = "raw")]
    hide_registers: bool,
    /// Unchanged lines to show around each change
    #[arg(short = 'U', long, value_name = "N", default_value_t = 3)]
    context: usize,
    /// Print to a terminal without a pager
    #[arg(long)]
    no_pager: bool,
    /// Compile nothing; write the pipeline and all that it needs to this archive
    #[arg(short, long, value_name = "FILE.foz")]
    output: Option<PathBuf>,
    #[command(flatten)]
    sides: SideArgs,
    #[command(flatten)]
    configuration: ConfigurationArgs,
    #[command(flatten)]
    work: WorkArgs,
}

pub fn execute(args: &ShowArgs, console: &Console) -> Result<Status> {
    if let Some(output) = &args.output {
        extract(args, output, console)?;
        return Ok(Status::Success);
    }
    let (text, has_compiled) = describe(args, console)?;
    if has_compiled && !args.no_pager && io::stdout().is_terminal() {
        page(&text)?;
    }
    files::write_stdout(|out| Ok(out.write_all(&text)?))?;
    ensure!(
        has_compiled,
        "the pipeline did not compile; with -o FILE.foz, `show` writes it out for a bug report"
    );
    Ok(Status::Success)
}

fn extract(args: &ShowArgs, output: &Path, console: &Console) -> Result<()> {
    ensure!(
        output
            .extension()
            .is_some_and(|suffix| suffix.eq_ignore_ascii_case("foz")),
        "-o writes the pipeline as an archive, so {} must end in .foz; to save the listing, redirect stdout",
        output.display()
    );
    let (engine, pipeline, _) = open(args, &Settings::load()?, console)?;
    let key = engine.corpus().key(pipeline);
    let bundle = engine.corpus().unit(pipeline).open();
    let bundle =
        bundle.map_err(|failure| anyhow!("{key} is {}; capture it again", failure.summary()))?;
    files::write_atomically(output, |out| Ok(bundle.write_archive(out)?))?;
    let (objects, output) = (
        counted(bundle.dependencies.len(), "object"),
        output.display(),
    );
    terminal::say(format_args!(
        "wrote {key} and the {objects} that it needs to {output}"
    ));
    Ok(())
}

/// The corpus, the pipeline that the key names, and the stage as it was typed.
fn open(
    args: &ShowArgs,
    settings: &Settings,
    console: &Console,
) -> Result<(Engine, usize, String)> {
    let base = args.sides.or_defaults(&args.configuration, settings).base;
    let base = base.and_then(|text| baseline::find(&settings.root, &text));
    let corpus = corpus_or_default(&args.paths, base.as_deref(), settings)?;
    let mut engine = Engine::open(
        &corpus.paths,
        args.work.options(Outputs::new(&args.output)?, console)?,
    )?;
    let (pipeline, stage) = engine.corpus().identify(&args.key)?;
    engine.select_one(pipeline);
    Ok((engine, pipeline, stage))
}

/// The text to print, and whether any side compiled the pipeline.
fn describe(args: &ShowArgs, console: &Console) -> Result<(Vec<u8>, bool)> {
    let settings = Settings::load()?;
    let plans = match args.sides.tell_sides_apart(&args.configuration, &settings) {
        true => Vec::from_iter(
            ["base", "head"].into_iter().zip(
                args.configuration
                    .one(args.sides.plans(&args.configuration, &settings)?, &settings)?,
            ),
        ),
        false => vec![("", Plan::Compiled(args.configuration.single(&settings)?))],
    };
    let (engine, pipeline, stage) = open(args, &settings, console)?;
    let (mut captures, mut stated) = (Vec::new(), Vec::new());
    for (label, plan) in plans {
        match plan {
            Plan::Compiled(configuration) => stated.push((label, configuration)),
            Plan::Saved(path) => {
                let run = Run::load(&path)?;
                captures.push(Capture::saved(label, &run, engine.corpus(), pipeline));
            }
        }
    }
    if stated.is_empty() {
        bail!(
            "both sides are saved runs, which hold no code; name a driver, a configuration or rev:REV"
        );
    }
    let stated: Vec<_> = stated
        .iter()
        .map(|(label, stated)| (*label, stated))
        .collect();
    let revisions = args.configuration.revisions(&settings, engine.options());
    let sides = study::start_sides(&stated, &revisions, engine.options())?;
    let compiled = Capture::compile(&engine, &Vec::from_iter(&sides), &[pipeline])?;
    captures.extend(compiled.into_values().flatten());
    captures.sort_by_key(|capture| capture.label);

    let view = View {
        representation: args.ir.clone().unwrap_or_default(),
        detail: match (args.raw, args.hide_registers) {
            (true, _) => Detail::Raw,
            (_, true) => Detail::WithoutRegisters,
            _ => Detail::Code,
        },
        context: args.context,
    };
    let (mut text, is_on) = (Vec::new(), stdout_takes_colour());
    let shown = view.describe(engine.corpus(), pipeline, &stage, &captures)?;
    shown.write(Palette { is_on }, &mut text)?;
    Ok((
        text,
        captures.iter().any(|capture| capture.failure.is_none()),
    ))
}

/// Becomes the pager, so that Ctrl-C is the pager's alone. Returns if there is none.
fn page(text: &[u8]) -> Result<()> {
    let pager = env::var("PAGER").unwrap_or_else(|_| "less".to_owned());
    let words = shlex::split(&pager).unwrap_or_default();
    let Some((program, arguments)) = words.split_first() else {
        return Ok(());
    };
    let mut input = tempfile::tempfile()?;
    input.write_all(text)?;
    input.rewind()?;
    // As for git: keep colours, leave at once if the text fits, and leave it on the screen.
    let options = env::var_os("LESS").unwrap_or_else(|| "FRX".into());
    let error = Command::new(program)
        .args(arguments)
        .env("LESS", options)
        .stdin(input)
        .exec();
    if env::var_os("PAGER").is_some() {
        terminal::warn(format_args!("cannot start the PAGER, {program}: {error}"));
    }
    Ok(())
}
