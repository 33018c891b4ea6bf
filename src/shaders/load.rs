//! One file of a group to its shaders: compiled if it is a source, specialized and reflected.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};

use super::command::Compilers;
use super::group::{GroupMember, ShaderGroup};
use super::language::Language;
use super::link::{Dialect, ShaderInFile};
use super::reflect::{self, NoEntryPoint, ReflectedShader};
use super::sources::Sources;
use super::specialize::specialize;
use super::stage::Stage;
use super::{BuiltGroup, glslang, interface, lines, read_file, script, workgroup};
use crate::cache::Cache;
use crate::digest::Digest;
use crate::files::{self, name_of};
use crate::process::{Scratch, no_room};

/// SPIR-V as its compiler made it.
struct Module {
    bytes: Vec<u8>,
    digest: Digest,
    dialect: Dialect,
    /// Only GLSL has one here.
    stage: Option<Stage>,
    /// Whether its source says how large a workgroup is, even if that is 1.
    states_workgroup: bool,
}

impl Module {
    fn new(bytes: Vec<u8>, dialect: Dialect) -> Self {
        Self {
            digest: Digest::of([&bytes]),
            bytes,
            dialect,
            stage: None,
            states_workgroup: dialect != Dialect::SpirV,
        }
    }
}

impl BuiltGroup {
    pub(super) fn load_all(
        &mut self,
        group: &ShaderGroup,
        compilers: &Compilers,
        cache: &Cache,
    ) -> Vec<ShaderInFile> {
        let mut shaders = Vec::new();
        for member in &group.members {
            let loaded = match self.compile(member, compilers, cache) {
                Ok(modules) => self.reflect_all(member, &member.file.path, modules),
                Err(error) => self.fall_back(group, member, error),
            };
            match loaded {
                Ok(loaded) => shaders.extend(loaded),
                Err(error) => {
                    let path = &member.file.path;
                    let message = format!("{}: {error:#}", name_of(path));
                    self.problems.push((path.clone(), message));
                }
            }
        }
        shaders
    }

    /// Reads the compiled copy of a source that needs more of its build than we were told.
    fn fall_back(
        &mut self,
        group: &ShaderGroup,
        member: &GroupMember,
        error: anyhow::Error,
    ) -> Result<Vec<ShaderInFile>> {
        let Some(copy) = &member.fallback else {
            return Err(error);
        };
        let first_line = format!("{error:#}")
            .lines()
            .next()
            .unwrap_or_default()
            .to_owned();
        self.fallbacks.push((copy.clone(), first_line));
        if group.files().contains(copy) {
            return Ok(Vec::new());
        }
        let module = Module::new(read_file(copy)?, Dialect::SpirV);
        self.reflect_all(member, copy, vec![module])
    }

    fn compile(
        &mut self,
        member: &GroupMember,
        compilers: &Compilers,
        cache: &Cache,
    ) -> Result<Vec<Module>> {
        let file = &member.file;
        if file.is_spirv() {
            return Ok(vec![Module::new(read_file(&file.path)?, Dialect::SpirV)]);
        }
        if file.language == Some(Language::VkRunner) {
            return self.compile_script(member, cache);
        }
        if let Some(command) = compilers.for_member(member) {
            let inputs = command.inputs_of(member)?;
            self.included.extend(inputs.included.iter().cloned());
            self.used_defines
                .extend(inputs.used_defines.iter().cloned());
            self.used_specs
                .extend(command.overrides(member, &inputs).map(|(id, _)| id));
            let module = Module {
                states_workgroup: file.stage.is_none() || inputs.mention("local_size"),
                ..Module::new(command.compile(member, &inputs, cache)?, Dialect::Source)
            };
            return Ok(vec![module]);
        }
        let stage = file.stage.with_context(|| {
            let language = file.language.unwrap_or(Language::Unknown).name();
            format!(
                "it is in {language}; {}",
                crate::passed_over::NEEDS_COMPILER
            )
        })?;
        let text = read_file(&file.path)?;
        Ok(vec![self.compile_glsl(
            member,
            stage,
            &String::from_utf8_lossy(&text),
            cache,
        )?])
    }

    fn compile_script(&mut self, member: &GroupMember, cache: &Cache) -> Result<Vec<Module>> {
        let text = read_file(&member.file.path)?;
        let mut modules = Vec::new();
        for section in script::vulkan_shaders(&String::from_utf8_lossy(&text))? {
            modules.push(if section.is_assembly {
                Module::new(assemble(&section.text)?, Dialect::Source)
            } else {
                self.compile_glsl(member, section.stage, &section.text, cache)?
            });
        }
        Ok(modules)
    }

    fn compile_glsl(
        &mut self,
        member: &GroupMember,
        stage: Stage,
        text: &str,
        cache: &Cache,
    ) -> Result<Module> {
        let sources = self.sources(member, text)?;
        let defines = &member.options.defines;
        let mut compiled = glslang::compile(&sources, stage, defines, member.has_lines, cache)?;
        if member.has_lines {
            compiled.module = lines::with_real_names(&compiled.module, &sources);
        }
        Ok(Module {
            bytes: compiled.module,
            digest: sources.digest,
            dialect: if compiled.is_for_opengl {
                Dialect::OpenGlGlsl
            } else {
                Dialect::Source
            },
            stage: Some(stage),
            states_workgroup: sources
                .copies
                .values()
                .any(|text| text.contains("local_size")),
        })
    }

    fn sources(&mut self, member: &GroupMember, text: &str) -> Result<Sources> {
        let options = &member.options;
        let mut sources = Sources::default();
        let folders: Vec<_> = options.includes.iter().chain(&member.above).collect();
        // What was read before an error still counts as included.
        let read = sources.read(&member.file.path, text, &folders);
        for included in sources.files.iter().skip(1) {
            self.included.insert(included.real.clone());
        }
        let used = member
            .above
            .iter()
            .filter(|folder| sources.used_folders.contains(folder));
        self.folders_above.extend(used.cloned());
        let is_mentioned = |name: &&String| {
            let name = name.split('(').next().unwrap_or_default();
            sources.copies.values().any(|text| text.contains(name))
        };
        self.used_defines
            .extend(options.defines.keys().filter(is_mentioned).cloned());
        read.map(|()| sources)
    }

    fn reflect_all(
        &mut self,
        member: &GroupMember,
        path: &Path,
        modules: Vec<Module>,
    ) -> Result<Vec<ShaderInFile>> {
        let mut shaders = Vec::new();
        for module in modules {
            for shader in self.reflect(member, &module)? {
                shaders.push(ShaderInFile {
                    file: name_of(path),
                    digest: module.digest,
                    shader,
                    dialect: module.dialect,
                });
            }
        }
        Ok(shaders)
    }

    fn reflect(&mut self, member: &GroupMember, module: &Module) -> Result<Vec<ReflectedShader>> {
        let advised = |error: anyhow::Error| {
            if error.is::<NoEntryPoint>() {
                error
            } else {
                anyhow!("{error:#}; compile it again, or ask spirv-val what is wrong")
            }
        };
        let mut words = reflect::words(&module.bytes).map_err(advised)?;
        if let (Dialect::OpenGlGlsl, Some(stage)) = (module.dialect, module.stage) {
            interface::separate_bindings(&mut words, stage);
        }
        let file = name_of(&member.file.path);
        let mut specs = member.options.specs.clone();
        let is_open = !module.states_workgroup && workgroup::is_one(&words);
        match member.options.workgroup_size {
            Some(size) => {
                self.uses_workgroup_size |= workgroup::set(&mut words, size, is_open, &mut specs)?
            }
            None if is_open => self.unset_workgroups.push(file.clone()),
            None => {}
        }
        let specialized = specialize(&mut words, &specs)?;
        self.used_specs.extend(specialized.used);
        self.default_constants.extend(specialized.at_default);
        if let Some(id) = specialized.unset_sides.first() {
            self.unset_workgroups.push(format!("{file} (ID {id})"));
        }
        let shaders = ReflectedShader::all_in_words(&words).map_err(advised)?;
        ensure!(
            module.dialect != Dialect::OpenGlGlsl
                || !shaders.iter().any(interface::has_sampler_in_struct),
            "it has a sampler inside a struct, of which this glslang makes invalid SPIR-V; put a newer glslang on PATH"
        );
        Ok(shaders)
    }
}

fn assemble(text: &str) -> Result<Vec<u8>> {
    let program = files::on_path("spirv-as")
        .context("it has SPIR-V assembly, which needs spirv-as; install spirv-tools")?;
    let scratch = Scratch::new()?;
    let source = scratch.path().join("shader.spvasm");
    fs::write(&source, text).with_context(|| no_room(scratch.path()))?;
    let output = std::process::Command::new(program)
        .args(["--target-env", "vulkan1.2", "-o", "-"])
        .arg(source)
        .output()?;
    ensure!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(output.stdout)
}
