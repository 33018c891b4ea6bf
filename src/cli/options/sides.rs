//! The options that tell the two sides of a comparison apart.

use clap::Args;

use crate::model::{
    FileSource, OwnOptions, Side, SideOptions, parse_define, parse_spec, parse_variable,
};

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Sides")]
pub struct PairArgs {
    /// The side to compare against: a configuration's name, a driver's path, a saved run, a baseline's name, rev:REV, worktree or history:DIR@REV
    #[arg(long, value_name = "SIDE")]
    base: Option<String>,
    /// The side with the change, named as for --base
    #[arg(long, value_name = "SIDE")]
    head: Option<String>,
    /// A variable for the base side alone
    #[arg(long, value_name = "K=V", value_parser = parse_variable)]
    base_env: Vec<(String, String)>,
    /// A variable for the head side alone
    #[arg(long, value_name = "K=V", value_parser = parse_variable)]
    head_env: Vec<(String, String)>,
    /// spirv-opt passes for the base side alone
    #[arg(long, value_name = "PASSES", allow_hyphen_values = true)]
    base_spirv_opt: Option<String>,
    /// spirv-opt passes for the head side alone
    #[arg(long, value_name = "PASSES", allow_hyphen_values = true)]
    head_spirv_opt: Option<String>,
    /// Where the base's loose shaders come from: rev:REV, worktree or a folder
    #[arg(long, value_name = "SOURCE")]
    base_shaders: Option<FileSource>,
    /// Where the head's loose shaders come from: rev:REV, worktree or a folder
    #[arg(long, value_name = "SOURCE")]
    head_shaders: Option<FileSource>,
    /// -D for the base alone
    #[arg(long, value_name = "NAME[=V]", value_parser = parse_define)]
    base_define: Vec<(String, String)>,
    /// -D for the head alone
    #[arg(long, value_name = "NAME[=V]", value_parser = parse_define)]
    head_define: Vec<(String, String)>,
    /// --spec for the base alone
    #[arg(long, value_name = "ID=V", value_delimiter = ',', value_parser = parse_spec)]
    base_spec: Vec<(u32, String)>,
    /// --spec for the head alone
    #[arg(long, value_name = "ID=V", value_delimiter = ',', value_parser = parse_spec)]
    head_spec: Vec<(u32, String)>,
    /// --compiler for the base alone
    #[arg(long, value_name = "CMD")]
    base_compiler: Option<String>,
    /// --compiler for the head alone
    #[arg(long, value_name = "CMD")]
    head_compiler: Option<String>,
}

impl PairArgs {
    pub fn add_to(&self, options: &mut SideOptions) {
        options.base = OwnOptions {
            name: self.base.clone(),
            side: Side {
                env: self.base_env.iter().cloned().collect(),
                spirv_opt: self.base_spirv_opt.clone(),
                shaders: self.base_shaders.clone(),
                define: self.base_define.iter().cloned().collect(),
                spec: self.base_spec.iter().cloned().collect(),
                compiler: self.base_compiler.clone(),
                ..Side::default()
            },
        };
        options.head = OwnOptions {
            name: self.head.clone(),
            side: Side {
                env: self.head_env.iter().cloned().collect(),
                spirv_opt: self.head_spirv_opt.clone(),
                shaders: self.head_shaders.clone(),
                define: self.head_define.iter().cloned().collect(),
                spec: self.head_spec.iter().cloned().collect(),
                compiler: self.head_compiler.clone(),
                ..Side::default()
            },
        };
    }
}
