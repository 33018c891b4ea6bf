//! `pack`: loose shaders to a `.foz`.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};

use super::{Console, Status, terminal};
use crate::cache::Cache;
use crate::corpus::{find_files, foz, loose};
use crate::files::{self, Outputs};
use crate::words::counted;

#[derive(clap::Args)]
pub struct Args {
    /// GLSL files (a.vert, a.frag.glsl, ...), .spv files, and folders of them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// The archive to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,

    /// Exit with status 1 if a file is left out
    #[arg(long)]
    strict: bool,
}

pub fn execute(args: Args, console: &Console) -> Result<Status> {
    ensure!(
        !loose::is_shader(&args.output),
        "{} is the name of a shader; give -o a name that ends in .foz",
        args.output.display()
    );
    let outputs = Outputs::new([&args.output])?;
    let events = console.events(true);
    let (shaders, others): (Vec<_>, Vec<_>) = find_files(&args.paths, &events)?
        .into_iter()
        .partition(|file| loose::is_shader(file));
    if let Some(named) = others.iter().find(|file| args.paths.contains(file)) {
        bail!(
            "{} is not a loose shader; name a folder, a .spv file, or GLSL such as a.frag",
            named.display()
        );
    }
    for file in others
        .iter()
        .filter(|file| !file.is_file() && !crate::corpus::program::is_program(file))
    {
        terminal::warn(format_args!(
            "left out {}, which cannot be read",
            file.display()
        ));
    }
    outputs.spare("shader", &shaders)?;
    let packed = loose::pack(&shaders, &Cache::off(&events))?;
    for problem in &packed.problems {
        terminal::warn(format_args!("left out {problem}"));
    }
    let pipelines = packed
        .entries
        .iter()
        .filter_map(|entry| entry.id.pipeline());
    let count = pipelines.count();
    ensure!(
        count > 0 || !packed.problems.is_empty(),
        "found no loose shaders; they are .spv files, and GLSL named like a.frag or a.frag.glsl"
    );
    ensure!(count > 0, "nothing to pack; mend the files named above");
    files::write_atomically(&args.output, |sink| Ok(foz::write(sink, &packed.entries)?))?;
    terminal::say(format_args!(
        "Packed {} into {}",
        counted(count, "pipeline"),
        args.output.display()
    ));
    Ok(match args.strict && !packed.problems.is_empty() {
        true => Status::Failed,
        false => Status::Success,
    })
}
