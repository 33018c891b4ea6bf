//! `shaderstat reduce`: the smallest pipeline that still shows a failure or a loss.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Args;

use super::options::PipelineArgs;
use super::{Status, console, terminal};
use crate::engine::{Isolation, StartedSide};
use crate::files;
use crate::inspect::OnePipeline;
use crate::measure::Measurer;
use crate::model::{CommandLine, InputKind, ShaderOptions};
use crate::process::Cleanup;
use crate::reduce::{self, Goal, Reduction};
use crate::request::Request;
use crate::shaders::CorpusSource;

/// This starts the GLSL, and tells a file that may be replaced from one of the user's.
const GLSL_MARK: &str = "// Reduced by shaderstat.\n";

#[derive(Args)]
pub struct ReduceArgs {
    /// The result: a .foz or, for one module, a .spv. It always holds the best so far
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The statistic in which the head must stay worse than the base [default: the one that lost most]
    #[arg(long, value_name = "STAT")]
    keep: Option<String>,
    #[command(flatten)]
    pipeline: PipelineArgs,
}

pub fn execute(args: &ReduceArgs) -> Result<Status> {
    reduce::is_module(&args.output)?;
    let request = Request::new(args.pipeline.arguments(Some(&args.output)))?;
    let text = Measurer::with(&request, console::events_of(&request), |measurer| {
        shrink(args, measurer)
    })?;
    files::write_stdout(|out| Ok(out.write_all(text.as_bytes())?))?;
    Ok(Status::Success)
}

/// Gives the text to print.
fn shrink(args: &ReduceArgs, measurer: &Measurer) -> Result<String> {
    let pipeline = OnePipeline::new(measurer, &args.pipeline.key)?;
    let key = pipeline.key();
    let bundle = pipeline.bundle()?;
    ensure!(
        pipeline.input_kind() == InputKind::Pipelines,
        "{key} is an OpenGL program, and reduce needs SPIR-V"
    );
    ensure!(
        pipeline.has_one_corpus(),
        "reduce shrinks one shader for both sides; give both the same shaders, defines, constants and compiler"
    );
    let started = pipeline.start()?;
    if pipeline.has_saved_side() {
        terminal::note(
            "a saved run cannot compile the smaller pipelines, so only the other side is used",
        );
    }
    let sides: Vec<_> = started.iter().collect();
    let outcomes = pipeline
        .engine
        .try_bundle(&sides, &bundle, Isolation::Forks)?;
    let counts = started[started.len() - 1].resolved.counts();
    let goal = Goal::of(
        &key,
        &outcomes,
        &pipeline.stage,
        args.keep.as_deref(),
        counts,
    )?;
    terminal::say(format_args!("reducing {key}, and keeping {goal}"));
    let output = args.output.clone();
    let _farewell = Cleanup::on_interrupt(move || {
        if output.exists() {
            terminal::say(format_args!("\nthe best so far is in {}", output.display()));
        }
    });
    let mut reduction = Reduction::new(pipeline.engine, sides, bundle, goal, &args.output)?;
    let reduced = reduction.run(outcomes)?;

    let at_first = reduced.original.instructions;
    let at_last = reduced.result.instructions;
    let mut text = format!(
        "{}: {at_last} SPIR-V instructions, from {at_first}, after {} tries\n",
        args.output.display(),
        reduced.tries
    );
    writeln!(text, "It still shows {}.", reduction.goal)?;
    if let (Some(old), Some(new)) = (reduced.original.loss, reduced.result.loss) {
        writeln!(
            text,
            "That was {} -> {}, and is now {} -> {}.",
            old.before, old.after, new.before, new.after
        )?;
    }
    writeln!(
        text,
        "To see it: {}",
        command_to_see(&args.output, measurer.request, &started)
    )?;
    text += &match reduced.glsl {
        Some(glsl) => {
            let file = args.output.with_extension(glsl.suffix);
            keep_glsl(&file, &glsl.text, measurer.request)?
        }
        None if files::on_path("spirv-cross").is_none() => {
            "With spirv-cross installed, there may be GLSL too.\n".to_owned()
        }
        None => "There is no GLSL that shows it.\n".to_owned(),
    };
    Ok(text)
}

fn command_to_see(output: &Path, request: &Request, started: &[StartedSide]) -> CommandLine {
    let head = &started[started.len() - 1];
    let result = CorpusSource::of([output.to_owned()]);
    if started.len() == 1 {
        let mut recipe = head.recipe_for(result);
        recipe.limits = request.work.limits();
        return CommandLine::repeat(&recipe, request.settings.side_defaults());
    }
    let mut sides = request.stated.clone();
    // The result is SPIR-V, in which the defines and constants have done their work.
    sides.common = sides.common.with_shader_options(ShaderOptions::default());
    sides.common.gpu.clone_from(&head.resolved.gpu);
    CommandLine::compare(&result.paths, &sides)
}

/// Saves `glsl` unless `file` is the user's own or an input, and gives the text to print.
fn keep_glsl(file: &Path, glsl: &str, request: &Request) -> Result<String> {
    let is_users = fs::read(file).is_ok_and(|old| !old.starts_with(GLSL_MARK.as_bytes()));
    if is_users || request.has_in_corpus(file) {
        return Ok(format!(
            "This GLSL shows it too ({} exists, and was left alone):\n{glsl}",
            file.display()
        ));
    }
    files::write_atomically(file, |out| Ok(write!(out, "{GLSL_MARK}{glsl}")?))?;
    Ok(format!("GLSL that shows it too: {}\n", file.display()))
}
