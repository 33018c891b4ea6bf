//! Any front end: a command that turns one source into SPIR-V.

mod inputs;
mod shell;
mod tools;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use rustix::process::Resource;

use super::group::{GroupMember, ShaderGroup};
use super::language::{Language, stage_in_name};
use super::{CorpusSource, glslang, read_file};
use crate::cache::{Cache, Topic};
use crate::digest::Digest;
use crate::files::{self, FileStamp, name_of};
use crate::process::Scratch;
use inputs::Inputs;
use tools::Tools;

const INPUT: &str = "{in}";
const OUTPUT: &str = "{out}";
const STAGE: &str = "{stage}";
const MAX_CPU_SECONDS: u64 = 300;
const MAX_MESSAGE_LINES: usize = 12;

/// The compilers of one corpus, by their command and the folder that it was stated in.
#[derive(Default)]
pub struct Compilers(HashMap<(String, PathBuf), Compiler>);

pub struct Compiler {
    /// The program is a path, and the other paths lead to the files of this side.
    words: Vec<String>,
    /// Where it runs.
    folder: PathBuf,
    tools: Tools,
    /// Stands for the command and for all that it runs.
    digest: Digest,
    /// Whether it is a shell's script that does not look at what is added to the command.
    drops_options: bool,
}

impl Compilers {
    /// Fails for a command that could compile nothing.
    pub fn of(groups: &[ShaderGroup], corpus: &CorpusSource, cache: &Cache) -> Result<Self> {
        let mut compilers = HashMap::new();
        for member in groups.iter().flat_map(|group| &group.members) {
            if let Some(stated) = stated_for(member)
                && !compilers.contains_key(&stated)
            {
                let (command, folder) = &stated;
                let compiler = Compiler::new(command, folder, corpus, cache)
                    .with_context(|| format!("cannot use the compiler `{command}`"))?;
                compilers.insert(stated, compiler);
            }
        }
        Ok(Self(compilers))
    }

    /// GLSL has none, unless the user names one.
    pub fn for_member(&self, member: &GroupMember) -> Option<&Compiler> {
        self.0.get(&stated_for(member)?)
    }

    pub fn scripts(&self) -> impl Iterator<Item = &PathBuf> {
        self.0.values().flat_map(|compiler| &compiler.tools.scripts)
    }

    /// Such as `naga (build 1a2b3c4d)`.
    pub fn described(&self) -> BTreeSet<String> {
        let describe = |compiler: &Compiler| {
            format!(
                "{} (build {:.8})",
                compiler.name(),
                compiler.tools.digest.to_string()
            )
        };
        self.0.values().map(describe).collect()
    }
}

fn stated_for(member: &GroupMember) -> Option<(String, PathBuf)> {
    let file = &member.file;
    if file.is_spirv() || file.language == Some(Language::VkRunner) {
        return None;
    }
    match &member.options.compiler {
        Some(command) => Some((command.clone(), member.compiler_folder.clone())),
        None => Some((file.language?.usual_command(&file.path)?, ".".into())),
    }
}

impl Compiler {
    fn new(command: &str, stated_in: &Path, corpus: &CorpusSource, cache: &Cache) -> Result<Self> {
        let typed = shlex::split(command).context("it has an open quote; close it")?;
        ensure!(
            command.contains(INPUT) && command.contains(OUTPUT),
            "it needs the words {INPUT} and {OUTPUT} for the source and the SPIR-V, as in `glslc {INPUT} -o {OUTPUT}`"
        );
        let stated_in = files::resolved(&Path::new(".").join(stated_in));
        let folder = corpus.copy_or_original(&stated_in);
        let mut words: Vec<_> = typed
            .iter()
            .map(|word| on_this_side(word, &stated_in, corpus))
            .collect();
        let name = words.first().context("it is empty")?;
        let program = if name.contains('/') {
            Some(folder.join(name)).filter(|program| program.is_file())
        } else {
            files::on_path(name)
        };
        let program = program
            .with_context(|| format!("there is no program {name}; install it, or give its path"))?;
        words[0] = std::path::absolute(program)?.display().to_string();
        let tools = Tools::named_by(&words, &folder, cache);
        let drops_options = shell::script_run_by(&words, &folder)
            .is_some_and(|script| !shell::takes_further_arguments(&script));
        if shell::is_inline_script(&words) && words.len() == 3 {
            // The shell takes the first word after its script for `$0`.
            words.push(words[0].clone());
        }
        Ok(Self {
            drops_options,
            digest: Digest::of([Digest::of(&typed), tools.digest]),
            words,
            folder,
            tools,
        })
    }

    fn name(&self) -> String {
        name_of(Path::new(&self.words[0]))
    }

    fn is_naga(&self) -> bool {
        self.name().starts_with("naga")
    }

    pub fn inputs_of(&self, member: &GroupMember) -> Result<Inputs> {
        Inputs::of(member, &self.tools.folders)
    }

    /// The constants that naga must be given, since it leaves none in its SPIR-V.
    pub fn overrides<'a>(
        &'a self,
        member: &'a GroupMember,
        inputs: &'a Inputs,
    ) -> impl Iterator<Item = (u32, &'a str)> {
        let specs = member.options.specs.iter();
        specs
            .filter(|(id, _)| self.is_naga() && inputs.mention(&format!("@id({id})")))
            .map(|(&id, value)| (id, value.as_str()))
    }

    pub fn compile(&self, member: &GroupMember, inputs: &Inputs, cache: &Cache) -> Result<Vec<u8>> {
        if let Some(name) = inputs.used_defines.first() {
            ensure!(
                !self.drops_options,
                "the compiler's script would not get -D{name}, which is added to its command; have it pass \"$@\" on"
            );
        }
        let options = self.options(member, inputs);
        // Debug information holds the path of the source.
        let is_known = inputs.is_complete && self.tools.is_complete && !member.has_lines;
        let name = format!(
            "compile {} {} {}",
            self.digest,
            inputs.digest,
            Digest::of(&options)
        );
        let own_program = FileStamp::of("/proc/self/exe".into())?;
        let topic = Topic::new(&name, vec![own_program]).filter(|_| is_known);
        let module = cache.remembered(topic, || {
            self.run(member, &options).map(serde_bytes::ByteBuf::from)
        })?;
        Ok(module.into_vec())
    }

    /// What follows the command, short of the folders to search.
    fn options(&self, member: &GroupMember, inputs: &Inputs) -> Vec<String> {
        let mut options = Vec::new();
        if member.file.language != Some(Language::Wgsl) {
            let defines = member.options.defines.iter();
            options.extend(defines.map(|(name, value)| format!("-D{name}={value}")));
        }
        for (id, value) in self.overrides(member, inputs) {
            options.extend(["--override".to_owned(), format!("{id}={value}")]);
        }
        if member.has_lines {
            let flag = match self.name().as_str() {
                "slangc" => "-g1",
                "dxc" => "-fspv-debug=line",
                _ => "-g",
            };
            options.push(flag.to_owned());
        }
        options
    }

    fn run(&self, member: &GroupMember, options: &[String]) -> Result<Vec<u8>> {
        let file = &member.file;
        let scratch = Scratch::new()?;
        let output = scratch.path().join("output.spv");
        let source = std::path::absolute(&file.path)?;
        let stage = file.stage.or_else(|| stage_in_name(&file.path));
        ensure!(
            stage.is_some() || !self.words.iter().any(|word| word.contains(STAGE)),
            "its name tells no {STAGE}; name it like a.frag.hlsl"
        );
        // A script for `sh -c` is one word, in which a file's name must stay a name.
        let in_word = |word: &str, path: &Path| {
            let text = path.to_string_lossy();
            if word.contains(char::is_whitespace) {
                files::shell_line([text])
            } else {
                text.into_owned()
            }
        };
        let filled = |word: &String| {
            word.replace(STAGE, stage.map_or("", |stage| stage.extension()))
                .replace(OUTPUT, &in_word(word, &output))
                .replace(INPUT, &in_word(word, &source))
        };
        let mut command = Command::new(&self.words[0]);
        command
            .args(self.words[1..].iter().map(filled))
            .args(options);
        if !self.is_naga() {
            for folder in &member.options.includes {
                command.arg(format!("-I{}", std::path::absolute(folder)?.display()));
            }
        }
        let child = command
            .current_dir(&self.folder)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .with_context(|| format!("cannot start {}", self.words[0]))?;
        glslang::limit(&child, Resource::Cpu, MAX_CPU_SECONDS);
        let ended = child.wait_with_output()?;
        scratch.ensure_room()?;
        if !ended.status.success() || !output.is_file() {
            let printed = [ended.stdout, ended.stderr].concat();
            let printed =
                anstream::adapter::strip_str(&String::from_utf8_lossy(&printed)).to_string();
            let printed = printed.replace(&*source.to_string_lossy(), &name_of(&source));
            let lines = printed.lines().filter(|line| !line.trim().is_empty());
            let message = lines.take(MAX_MESSAGE_LINES).collect::<Vec<_>>().join("\n");
            bail!(
                "{} made no SPIR-V ({})\n{message}",
                self.name(),
                ended.status
            );
        }
        read_file(&output)
    }
}

/// `word`, with the paths in it leading to this side's copies of the files, where it has them.
fn on_this_side(word: &str, stated_in: &Path, corpus: &CorpusSource) -> String {
    let copy_in = |word: &str| {
        let (option, path) = tools::split_option(word);
        let original = stated_in.join(path);
        let is_path = corpus.mirror.is_some() && path.contains('/') && original.exists();
        is_path.then(|| format!("{option}{}", corpus.copy_or_original(&original).display()))
    };
    // A script for `sh -c` is one word.
    let in_script = |word: &str| match copy_in(word) {
        Some(copy) if word.contains(&*stated_in.to_string_lossy()) => files::shell_line([copy]),
        _ => word.to_owned(),
    };
    copy_in(word).unwrap_or_else(|| word.split(' ').map(in_script).collect::<Vec<_>>().join(" "))
}
