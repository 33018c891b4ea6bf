//! The options that state a side.

use std::path::PathBuf;

use clap::Args;

use crate::model::listing::{Count, Counted};
use crate::model::{
    Api, FileSource, Side, SideOptions, WorkgroupSize, parse_define, parse_spec, parse_variable,
};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Apis {
    Vulkan,
    #[value(alias = "opengl")]
    Gl,
    Both,
    Zink,
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Configuration")]
pub struct SideArgs {
    /// An ICD manifest, a driver .so, a Meson build folder, an install prefix, rev:REV or worktree
    /// [default: VK_DRIVER_FILES, else the system's]
    #[arg(long, value_name = "PATH")]
    driver: Option<FileSource>,
    /// A target that need not be present: navi21, polaris10, a740, ga102, m1, ...
    /// [default: the real GPU, else navi21]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    gpu: Vec<String>,
    /// Which part of the corpus to compile, and how; zink sends OpenGL programs to the Vulkan driver
    /// [default: vulkan, or gl for a corpus of .shader_test files]
    #[arg(long, value_enum, ignore_case = true)]
    api: Option<Apis>,
    /// Which of the machine's GPUs, counted from 0
    #[arg(long, value_name = "INDEX", visible_alias = "device-index")]
    device: Option<u32>,
    /// A variable for the driver, such as ACO_DEBUG=nosched
    #[arg(long, value_name = "K=V", value_parser = parse_variable)]
    env: Vec<(String, String)>,
    /// A command to start the workers under, split like a shell's words
    #[arg(long, value_name = "CMD")]
    wrapper: Option<String>,
    /// spirv-opt passes to run on each module first
    #[arg(long, value_name = "PASSES", allow_hyphen_values = true)]
    spirv_opt: Option<String>,
    /// What follows the GPU in headings, such as wave32
    #[arg(long, value_name = "TEXT")]
    label: Option<String>,
    /// A statistic of the lines of machine code that match a regular expression
    #[arg(long, value_name = "NAME=PATTERN", value_parser = |text: &str| Count::parse(text, Counted::Code))]
    count: Vec<Count>,
    /// The same for the lines that the driver prints
    #[arg(long, value_name = "NAME=PATTERN", value_parser = |text: &str| Count::parse(text, Counted::Output))]
    count_output: Vec<Count>,
    /// A configuration from shaderstat.toml; other options override it
    #[arg(long, value_name = "NAME")]
    config: Option<String>,
    /// Take no base, head or GPU from [defaults] in shaderstat.toml
    #[arg(long)]
    no_defaults: bool,
    /// The git repository of rev:REV [default: the one around the working folder]
    #[arg(long, value_name = "DIR", help_heading = "Revisions")]
    repo: Option<PathBuf>,
    /// The shell command that builds a checkout [default: Meson, for the one driver needed]
    #[arg(long, value_name = "CMD", help_heading = "Revisions")]
    build: Option<String>,
    /// Where in the checkout the driver lies once it is built
    #[arg(long, value_name = "PATH", help_heading = "Revisions")]
    built: Option<PathBuf>,
    /// Options to add to the default build's, such as -Dllvm=enabled
    #[arg(
        long,
        value_name = "OPTIONS",
        allow_hyphen_values = true,
        help_heading = "Revisions"
    )]
    meson_options: Option<String>,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Loose shaders")]
pub struct ShaderArgs {
    /// Define a macro for the shaders; without a value it is 1
    #[arg(short = 'D', long, value_name = "NAME[=V]", value_parser = parse_define)]
    define: Vec<(String, String)>,
    /// Look for included files in this folder too
    #[arg(short = 'I', long, value_name = "DIR")]
    include: Vec<PathBuf>,
    /// Set the specialization constant with this constant_id
    #[arg(long, value_name = "ID=V", value_delimiter = ',', value_parser = parse_spec)]
    spec: Vec<(u32, String)>,
    /// The command that turns a source into SPIR-V, as in 'glslc -O {in} -o {out}'
    /// [default: glslang, naga, slangc or dxc, by the language]
    #[arg(long, value_name = "CMD")]
    compiler: Option<String>,
    /// The workgroup of the shaders that leave its size to the application
    #[arg(long, value_name = "X,Y,Z")]
    workgroup_size: Option<WorkgroupSize>,
    /// Take the shaders of the corpus from rev:REV, worktree or a folder
    #[arg(long, value_name = "SOURCE")]
    shaders: Option<FileSource>,
}

impl SideArgs {
    pub fn options(&self, shaders: &ShaderArgs) -> SideOptions {
        let common = Side {
            define: shaders.define.iter().cloned().collect(),
            include: shaders.include.clone(),
            spec: shaders.spec.iter().cloned().collect(),
            compiler: shaders.compiler.clone(),
            workgroup_size: shaders.workgroup_size,
            shaders: shaders.shaders.clone(),
            driver: self.driver.clone(),
            api: match self.api {
                Some(Apis::Vulkan) => Some(Api::Vulkan),
                Some(Apis::Gl) => Some(Api::Gl),
                Some(Apis::Zink) => Some(Api::Zink),
                Some(Apis::Both) | None => None,
            },
            gpu: (!self.gpu.is_empty()).then(|| self.gpu.join(",")),
            device: self.device,
            label: self.label.clone(),
            wrapper: self.wrapper.clone(),
            spirv_opt: self.spirv_opt.clone(),
            env: self.env.iter().cloned().collect(),
            count: self.count.clone(),
            count_output: self.count_output.clone(),
            repo: self.repo.clone(),
            build: self.build.clone(),
            built: self.built.clone(),
            meson_options: self.meson_options.clone(),
        };
        SideOptions {
            common,
            config: self.config.clone(),
            takes_both_apis: self.api == Some(Apis::Both),
            ignores_defaults: self.no_defaults,
            ..SideOptions::default()
        }
    }
}
