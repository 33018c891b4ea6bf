//! `pack`: loose shaders to a `.foz`.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};

use super::options::{ShaderArgs, SideArgs};
use super::{Status, console, terminal};
use crate::cache::Cache;
use crate::corpus::find_files;
use crate::files::{self, cache_folder};
use crate::foz;
use crate::request::{Arguments, CorpusArguments, Purpose, Request};
use crate::shaders::{self, ShaderFile};
use crate::words::counted;

#[derive(clap::Args)]
pub struct PackArgs {
    /// Shader sources (a.vert, a.wgsl, ...), .spv files, and folders of them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// The archive to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,

    /// Exit with status 1 if a file is left out
    #[arg(long)]
    strict: bool,

    #[command(flatten)]
    shaders: ShaderArgs,
}

pub fn execute(args: &PackArgs) -> Result<Status> {
    ensure!(
        ShaderFile::of(&args.output).is_none(),
        "{} is the name of a shader; give -o a name that ends in .foz",
        args.output.display()
    );
    let request = Request::new(Arguments {
        purpose: Purpose::Pack,
        sides: SideArgs::default().options(&args.shaders),
        corpus: CorpusArguments {
            paths: args.paths.clone(),
            ..CorpusArguments::default()
        },
        outputs: vec![args.output.clone()],
        ..Arguments::default()
    })?;
    ensure!(
        request.stated.common.shaders.is_none(),
        "--shaders has no effect, since `pack` takes the files that it is given; drop it"
    );
    let outputs = &request.outputs;
    let corpus = request.corpus_for(&request.stated.common, &request.settings.shader_tables)?;
    let events = console::events_without_bar();
    let notices = crate::events::NoticeLog::new(&events);
    let mut found = find_files(&corpus, &notices)?;
    if let Some(named) = found
        .others
        .iter()
        .chain(&found.programs)
        .find(|file| args.paths.contains(file))
    {
        bail!(
            "{} is not a loose shader; name a folder, a .spv file, or GLSL such as a.frag (compile other languages to .spv first)",
            named.display()
        );
    }
    for file in found.others.iter().filter(|file| !file.is_file()) {
        terminal::warn(format_args!(
            "left out {}, which cannot be read",
            file.display()
        ));
    }
    outputs.refuse_if_input("shader", found.shaders.iter().map(|shader| &shader.path))?;
    let cache = Cache::open(&cache_folder()?, Cache::limit()?, &events);
    let mut maker = shaders::Maker::new(&corpus, &cache, &notices, &mut found.passed_over);
    let packed = shaders::pack(found.shaders, &mut maker)?;
    outputs.refuse_if_input("included file", &packed.included)?;
    found
        .passed_over
        .note()
        .into_iter()
        .for_each(terminal::note);
    for (_, problem) in &packed.problems {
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
    Ok(if args.strict && !packed.problems.is_empty() {
        Status::Failed
    } else {
        Status::Success
    })
}
