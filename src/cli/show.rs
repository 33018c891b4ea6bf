//! `shaderstat show`: one shader's code under one side or two, or its pipeline as an archive.

use std::env;
use std::io::{self, IsTerminal, Seek, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use clap::Args;

use super::options::PipelineArgs;
use super::{Status, console, terminal};
use crate::files;
use crate::inspect::{Capture, OnePipeline, Representation, View, source_listings};
use crate::measure::Measurer;
use crate::model::InputKind;
use crate::model::listing::clean::Cleaning;
use crate::request::Request;
use crate::words::counted;

#[derive(Args)]
pub struct ShowArgs {
    /// Find the first NIR pass, or else the first listing, at which the sides differ
    #[arg(long, conflicts_with_all = ["ir", "output"])]
    why: bool,
    /// Give the instructions and live registers of each source line, and mark the peak
    #[arg(long, conflicts_with_all = ["why", "ir", "raw", "hide_registers", "output"])]
    source: bool,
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
    pipeline: PipelineArgs,
}

pub fn execute(args: &ShowArgs) -> Result<Status> {
    if let Some(output) = &args.output {
        ensure!(
            files::has_suffix(output, "foz"),
            "-o writes the pipeline as an archive, so {} must end in .foz; to save the listing, redirect stdout",
            output.display()
        );
    }
    let request = Request::new(args.pipeline.arguments(args.output.as_ref()))?;
    let events = console::events_of(&request);
    let key = &args.pipeline.key;
    if let Some(output) = &args.output {
        Measurer::with(&request, events, |measurer| {
            extract(&OnePipeline::new(measurer, key)?, output)
        })?;
        return Ok(Status::Success);
    }

    let mut text = Vec::new();
    let has_compiled = Measurer::with(&request, events, |measurer| {
        describe(args, &OnePipeline::new(measurer, key)?, &mut text)
    })?;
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

fn extract(pipeline: &OnePipeline, output: &Path) -> Result<()> {
    let key = pipeline.key();
    let bundle = pipeline.bundle()?;
    ensure!(
        pipeline.input_kind() == InputKind::Pipelines,
        "{key} is an OpenGL program, and its own file is all that a bug report needs: {}",
        pipeline.corpus().input_of(pipeline.index).paths[0].display()
    );
    files::write_atomically(output, |out| Ok(bundle.write_archive(out)?))?;
    let objects = counted(bundle.dependencies.len(), "object");
    terminal::say(format_args!(
        "wrote {key} and the {objects} that it needs to {}",
        output.display()
    ));
    Ok(())
}

/// Writes what there is to show, and tells whether any side compiled the pipeline.
fn describe(args: &ShowArgs, pipeline: &OnePipeline, text: &mut Vec<u8>) -> Result<bool> {
    ensure!(
        !args.why || pipeline.compiled.len() == 2,
        "--why compiles two sides, and a saved run is none; name them with --base and --head, or add --head-env"
    );
    let sides = pipeline.start()?;
    let specimens = pipeline.specimens(&sides)?;
    if args.source {
        for specimen in specimens {
            for listing in source_listings(specimen, &pipeline.stage)? {
                listing.write(terminal::palette(), text)?;
            }
        }
        return Ok(true);
    }
    let mut captures = pipeline.saved_captures()?;
    captures.extend(Capture::compile(&specimens)?);
    captures.sort_by_key(|capture| capture.label);

    let view = View {
        representation: args.ir.clone().unwrap_or_default(),
        detail: if args.raw {
            Cleaning::Raw
        } else if args.hide_registers {
            Cleaning::WithoutRegisters
        } else {
            Cleaning::Code
        },
        context: args.context,
    };
    let palette = terminal::palette();
    let shown = view.describe(pipeline.key(), &pipeline.stage, &captures)?;
    // What differs from itself would be taken for an effect of the change, so it is told first.
    if let [_, head] = &captures[..] {
        for instability in view.instabilities(head, &pipeline.stage)? {
            instability.write(palette, text)?;
        }
    }
    match specimens[..] {
        [base, head] if args.why => {
            shown.write_failures(palette, text)?;
            for explanation in view.explain([base, head], &pipeline.stage, &captures)? {
                explanation.write(palette, text)?;
            }
        }
        _ => shown.write(palette, text)?,
    }
    Ok(captures.iter().any(|capture| capture.failure.is_none()))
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
