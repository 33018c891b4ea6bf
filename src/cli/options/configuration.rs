//! The options that state a configuration.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;

use crate::build::Revisions;
use crate::config::{
    Configuration, Recipe, RevisionSettings, Settings, StatedDriver, parse_variable,
};
use crate::engine::WorkOptions;

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Configuration")]
pub struct ConfigurationArgs {
    /// An ICD manifest, a driver .so, a Meson build folder, an install prefix or rev:REV
    /// [default: VK_DRIVER_FILES, else the system's]
    #[arg(long, value_name = "PATH")]
    driver: Option<StatedDriver>,
    /// A target that need not be present: navi21, polaris10, a740, ga102, m1, ...
    /// [default: the real GPU, else navi21]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    gpu: Vec<String>,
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
    /// A configuration from shaderstat.toml; other options override it
    #[arg(long, value_name = "NAME")]
    pub config: Option<String>,
    /// The git repository of rev:REV [default: the one around the working folder]
    #[arg(long, value_name = "DIR", help_heading = "Revisions")]
    repo: Option<PathBuf>,
    /// The shell command that builds a checkout [default: Meson, for the one driver needed]
    #[arg(long, value_name = "CMD", help_heading = "Revisions")]
    build: Option<String>,
    /// Where in the checkout the driver lies once it is built
    #[arg(long, value_name = "PATH", help_heading = "Revisions")]
    built: Option<PathBuf>,
}

impl ConfigurationArgs {
    /// One configuration for each GPU that is named: `--config`, then `named`, then the options.
    pub fn each(&self, settings: &Settings, named: Configuration) -> Result<Vec<Configuration>> {
        let common = self
            .config
            .as_deref()
            .map(|name| settings.configuration(name))
            .transpose()?;
        let stated = common
            .unwrap_or_default()
            .overridden_by(named)
            .overridden_by(Configuration {
                driver: self.driver.clone(),
                gpu: Some(self.gpu.join(",")).filter(|_| !self.gpu.is_empty()),
                device: self.device,
                env: self.env.iter().cloned().collect(),
                wrapper: self.wrapper.clone(),
                spirv_opt: self.spirv_opt.clone(),
            });
        let Some(list) = &stated.gpu else {
            return Ok(vec![stated]);
        };
        let mut names: Vec<String> = Vec::new();
        for name in list.split(',').map(|name| name.trim().to_ascii_lowercase()) {
            if !names.contains(&name) && (!name.is_empty() || names.is_empty()) {
                names.push(name);
            }
        }
        Ok(names
            .into_iter()
            .map(|name| Configuration {
                gpu: Some(name),
                ..stated.clone()
            })
            .collect())
    }

    pub fn revision_settings(&self) -> RevisionSettings {
        RevisionSettings {
            repo: self.repo.clone(),
            build: self.build.clone(),
            built: self.built.clone(),
        }
    }

    pub fn revisions(&self, settings: &Settings, options: &WorkOptions) -> Revisions {
        let settings = self.revision_settings().or(settings.revisions.clone());
        Revisions::new(settings, &options.folder, &options.events)
    }

    /// The part of a recipe that these options state, for one GPU.
    pub fn recipe(&self, settings: &Settings) -> Result<Recipe> {
        Ok(Recipe {
            configuration: self.single(settings)?,
            revisions: self.revision_settings(),
            ..Recipe::default()
        })
    }

    pub fn single(&self, settings: &Settings) -> Result<Configuration> {
        only(self.each(settings, Configuration::default())?)
    }
}

/// The one configuration, or pair of them, of a command that takes one GPU.
pub fn only<T>(mut each: Vec<T>) -> Result<T> {
    match each.pop() {
        Some(only) if each.is_empty() => Ok(only),
        _ => bail!("this command takes one GPU; run it once for each (`compare` takes a list)"),
    }
}
