//! The options that tell the two sides of a comparison apart.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use clap::Args;

use super::ConfigurationArgs;
use crate::baseline;
use crate::cli::terminal;
use crate::config::{Configuration, REVISION_PREFIX, Settings, parse_variable};
use crate::study::Plan;

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Sides")]
pub struct SideArgs {
    /// The side to compare against: a configuration's name, a driver's path, a saved run, a baseline's name or rev:REV
    #[arg(long, value_name = "SIDE")]
    pub base: Option<String>,
    /// The side with the change, named as for --base
    #[arg(long, value_name = "SIDE")]
    pub head: Option<String>,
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
}

impl SideArgs {
    /// Whether any option concerns one side alone.
    pub fn tell_sides_apart(&self) -> bool {
        [
            &self.base,
            &self.head,
            &self.base_spirv_opt,
            &self.head_spirv_opt,
        ]
        .into_iter()
        .any(Option::is_some)
            || !self.base_env.is_empty()
            || !self.head_env.is_empty()
    }

    /// The base and the head, for each GPU.
    pub fn plans(&self, common: &ConfigurationArgs, settings: &Settings) -> Result<Vec<[Plan; 2]>> {
        let own = |env: &[(String, String)], spirv_opt: &Option<String>| Configuration {
            env: env.iter().cloned().collect(),
            spirv_opt: spirv_opt.clone(),
            ..Configuration::default()
        };
        let mut bases = side(
            "base",
            self.base.as_deref(),
            own(&self.base_env, &self.base_spirv_opt),
            common,
            settings,
        )?;
        let mut heads = side(
            "head",
            self.head.as_deref(),
            own(&self.head_env, &self.head_spirv_opt),
            common,
            settings,
        )?;
        take_gpus(&mut bases, &heads);
        take_gpus(&mut heads, &bases);
        ensure!(
            bases.len() == heads.len(),
            "the base has {} GPUs and the head {}; a saved run has one, so compare one GPU at a time",
            bases.len(),
            heads.len()
        );
        Ok(bases.into_iter().zip(heads).map(Into::into).collect())
    }
}

/// A side that names no GPU takes those of the other.
fn take_gpus(plans: &mut Vec<Plan>, others: &[Plan]) {
    if let [Plan::Compiled(only @ Configuration { gpu: None, .. })] = &plans[..] {
        let with_gpu = |other: &Plan| match other {
            Plan::Compiled(Configuration { gpu, .. }) => Plan::Compiled(Configuration {
                gpu: gpu.clone(),
                ..only.clone()
            }),
            Plan::Saved(_) => Plan::Compiled(only.clone()),
        };
        *plans = others.iter().map(with_gpu).collect();
    }
}

fn side(
    label: &str,
    text: Option<&str>,
    mut own: Configuration,
    common: &ConfigurationArgs,
    settings: &Settings,
) -> Result<Vec<Plan>> {
    let mut named = Configuration::default();
    match text {
        None => {}
        Some(text) if text.starts_with(REVISION_PREFIX) => {
            own.driver = Some(OsString::from(text).into())
        }
        Some(text) if settings.has_configuration(text) => {
            if let Some(file) = baseline::find(&settings.root, text) {
                terminal::note(format_args!(
                    "`{text}` is taken as the configuration; for the baseline, name {}",
                    file.display()
                ));
            }
            named = settings.configuration(text)?;
        }
        Some(text) => match baseline::find(&settings.root, text) {
            Some(file) => return saved(label, file, &own),
            None if Path::new(text).exists() => own.driver = Some(OsString::from(text).into()),
            None => bail!("--{label} {text} is {}", choices(settings)?),
        },
    }
    Ok(common
        .each(settings, named)?
        .into_iter()
        .map(|each| Plan::Compiled(each.overridden_by(own.clone())))
        .collect())
}

fn saved(label: &str, file: PathBuf, own: &Configuration) -> Result<Vec<Plan>> {
    ensure!(
        *own == Configuration::default(),
        "{} is a saved run, which --{label}-env and --{label}-spirv-opt cannot change; drop one or the other",
        file.display()
    );
    Ok(vec![Plan::Saved(file)])
}

fn choices(settings: &Settings) -> Result<String> {
    let listed = |names: String| {
        if names.is_empty() {
            names
        } else {
            format!(" ({names})")
        }
    };
    Ok(format!(
        "not a configuration in shaderstat.toml{}, a baseline{}, a saved run or a driver's path; \
         a git revision is written rev:REV",
        listed(settings.configuration_names().join(", ")),
        listed(baseline::list(&settings.root)?.join(", "))
    ))
}
