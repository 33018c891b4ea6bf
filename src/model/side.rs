//! A side: all that decides a result, as the user states it.
//!
//! This one value is a `[config.NAME]` table, the options in a stored recipe, part of a run's
//! provenance, and the source of the cache's key. Each of these follows from its fields.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::listing::Count;
use super::{Api, BuildSettings, FileSource, ShaderOptions, WorkgroupSize, written};
use crate::files;

/// A field's name is that of its option. It is written as text, a number, or a list of texts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Side {
    #[serde(
        alias = "defines",
        deserialize_with = "written::read_defines",
        serialize_with = "written::write_assignments"
    )]
    pub define: BTreeMap<String, String>,
    #[serde(
        alias = "includes",
        deserialize_with = "written::read_paths",
        serialize_with = "written::write_paths"
    )]
    pub include: Vec<PathBuf>,
    #[serde(
        alias = "specs",
        deserialize_with = "written::read_specs",
        serialize_with = "written::write_assignments"
    )]
    pub spec: BTreeMap<u32, String>,
    pub compiler: Option<String>,
    pub workgroup_size: Option<WorkgroupSize>,
    /// Without this, the loose shaders are taken from where they are named.
    pub shaders: Option<FileSource>,

    /// Without one, the system's driver is used.
    pub driver: Option<FileSource>,
    /// Without one, the corpus decides.
    pub api: Option<Api>,
    /// Until a request has resolved it, this may list several, with commas between them.
    pub gpu: Option<String>,
    /// Which of the machine's GPUs, counted from 0.
    #[serde(deserialize_with = "written::read_index")]
    pub device: Option<u32>,
    /// This follows the GPU in headings, as in `(navi31, wave32)`.
    pub label: Option<String>,
    pub wrapper: Option<String>,
    #[serde(alias = "spirv_opt")]
    pub spirv_opt: Option<String>,
    #[serde(
        deserialize_with = "written::read_variables",
        serialize_with = "written::write_assignments"
    )]
    pub env: BTreeMap<String, String>,
    #[serde(
        deserialize_with = "written::read_code_counts",
        serialize_with = "written::write_counts"
    )]
    pub count: Vec<Count>,
    #[serde(
        deserialize_with = "written::read_output_counts",
        serialize_with = "written::write_counts"
    )]
    pub count_output: Vec<Count>,

    #[serde(serialize_with = "written::write_path")]
    pub repo: Option<PathBuf>,
    pub build: Option<String>,
    #[serde(serialize_with = "written::write_path")]
    pub built: Option<PathBuf>,
    #[serde(deserialize_with = "written::read_joined")]
    pub meson_options: Option<String>,
}

impl Side {
    /// Whatever `other` sets takes precedence.
    pub fn overridden_by(mut self, other: Self) -> Self {
        let shaders = self.shader_options().overridden_by(&other.shader_options());
        let other_counts = other.counts();
        let is_kept = |own: &Count| other_counts.iter().all(|count| count.name != own.name);
        self.count.retain(is_kept);
        self.count_output.retain(is_kept);
        Self {
            define: shaders.defines,
            include: shaders.includes,
            spec: shaders.specs,
            compiler: shaders.compiler,
            workgroup_size: shaders.workgroup_size,
            shaders: other.shaders.or(self.shaders),
            driver: other.driver.or(self.driver),
            api: other.api.or(self.api),
            gpu: other.gpu.or(self.gpu),
            device: other.device.or(self.device),
            label: other.label.or(self.label),
            wrapper: other.wrapper.or(self.wrapper),
            spirv_opt: other.spirv_opt.or(self.spirv_opt),
            env: self.env.into_iter().chain(other.env).collect(),
            count: [self.count, other.count].concat(),
            count_output: [self.count_output, other.count_output].concat(),
            repo: other.repo.or(self.repo),
            build: other.build.or(self.build),
            built: other.built.or(self.built),
            meson_options: other.meson_options.or(self.meson_options),
        }
    }

    /// What decides a result, given the driver's files and the pipeline, which are known by their content.
    ///
    /// The cache's key, the provenance and a history's segments all start from this. It takes fields
    /// away rather than listing them, so that a new field counts unless someone decides otherwise.
    pub fn compiler_settings(&self) -> Self {
        let rest = self.clone().with_shader_options(ShaderOptions::default());
        Self {
            shaders: None,
            driver: None,
            label: None,
            ..rest.with_build_settings(BuildSettings::default())
        }
    }

    /// The options that run a command or load a library of their author's choice. Like
    /// [`Self::compiler_settings`], it takes fields away, so that a new one counts.
    pub fn running_code(&self) -> Self {
        let mut rest = self.clone().with_shader_options(ShaderOptions::default());
        rest.env.retain(|name, value| may_load_code(name, value));
        if !self.is_from_source() {
            rest = rest.with_build_settings(BuildSettings::default());
        }
        Self {
            compiler: self.compiler.clone(),
            shaders: None,
            driver: None,
            api: None,
            gpu: None,
            device: None,
            label: None,
            spirv_opt: None,
            count: Vec::new(),
            count_output: Vec::new(),
            repo: None,
            built: None,
            ..rest
        }
    }

    /// How this side compiles the loose shaders of the corpus.
    pub fn shader_options(&self) -> ShaderOptions {
        ShaderOptions {
            defines: self.define.clone(),
            includes: self.include.clone(),
            specs: self.spec.clone(),
            compiler: self.compiler.clone(),
            workgroup_size: self.workgroup_size,
            ..ShaderOptions::default()
        }
    }

    /// The fields that decide what its corpus holds.
    pub fn shader_settings(&self) -> Self {
        Self {
            shaders: self.shaders.clone(),
            ..Self::default().with_shader_options(self.shader_options())
        }
    }

    pub fn with_shader_options(self, options: ShaderOptions) -> Self {
        Self {
            define: options.defines,
            include: options.includes,
            spec: options.specs,
            compiler: options.compiler,
            workgroup_size: options.workgroup_size,
            ..self
        }
    }

    pub fn build_settings(&self) -> BuildSettings {
        BuildSettings {
            repo: self.repo.clone(),
            build: self.build.clone(),
            built: self.built.clone(),
            meson_options: self.meson_options.clone(),
        }
    }

    pub fn with_build_settings(self, settings: BuildSettings) -> Self {
        Self {
            repo: settings.repo,
            build: settings.build,
            built: settings.built,
            meson_options: settings.meson_options,
            ..self
        }
    }

    /// The statistics that are not the driver's own.
    pub fn counts(&self) -> Vec<Count> {
        [self.count.clone(), self.count_output.clone()].concat()
    }

    /// The system's driver has no path, and neither has a revision until it is built.
    pub fn driver_path(&self) -> Option<&Path> {
        match self.driver.as_ref()? {
            FileSource::Path(path) => Some(path),
            FileSource::Revision(_) | FileSource::Worktree => None,
        }
    }

    /// Whether its driver has to be built.
    pub fn is_from_source(&self) -> bool {
        self.driver.is_some() && self.driver_path().is_none()
    }

    pub fn wrapper_words(&self) -> Result<Vec<String>> {
        let wrapper = self.wrapper.as_deref().unwrap_or_default();
        shlex::split(wrapper)
            .with_context(|| format!("the wrapper `{wrapper}` has an open quote; close it"))
    }

    /// Makes its paths relative to `folder`, since stored files hold no absolute path.
    pub fn relative_to(&self, folder: &Path) -> Self {
        let rewrite = |path: &Path| files::relative_to(path, folder);
        self.clone()
            .with_paths(rewrite)
            .with_paths_in_text(folder, rewrite)
    }

    /// Makes the paths that are relative to `folder` absolute.
    pub fn anchored_at(&self, folder: &Path) -> Self {
        let rewrite = |path: &Path| folder.join(path).components().collect();
        let mut side = self.clone();
        side.driver = side.driver.map(|driver| driver.seen_from(folder));
        side.with_paths(rewrite).with_paths_in_text(folder, rewrite)
    }

    /// Rewrites the fields that are paths. `built` stays, since it is relative to a checkout.
    pub fn with_paths(mut self, rewrite: impl Fn(&Path) -> PathBuf) -> Self {
        for source in self.driver.iter_mut().chain(&mut self.shaders) {
            if let FileSource::Path(path) = source {
                *path = rewrite(path);
            }
        }
        for path in self.include.iter_mut().chain(&mut self.repo) {
            *path = rewrite(path);
        }
        self
    }

    /// Rewrites those parts of the variables and of the commands that name files, as seen from `folder`.
    fn with_paths_in_text(mut self, folder: &Path, rewrite: impl Fn(&Path) -> PathBuf) -> Self {
        let in_piece = |piece: &str| {
            if !piece.contains('/') || !folder.join(piece).exists() {
                return piece.to_owned();
            }
            let path = rewrite(Path::new(piece)).display().to_string();
            // A name with no slash would be looked up in a search path.
            if path.contains('/') {
                path
            } else {
                format!("./{path}")
            }
        };
        let in_list = |list: &String| list.split(':').map(in_piece).collect::<Vec<_>>().join(":");
        for value in self.env.values_mut() {
            *value = in_list(value);
        }
        for command in self.wrapper.iter_mut().chain(&mut self.compiler) {
            if let Some(words) = shlex::split(command) {
                *command = files::shell_line(words.iter().map(in_list));
            }
        }
        self
    }
}

/// Whether a loader, a shell or a driver may take the variable for the name of a file to load.
fn may_load_code(variable: &str, value: &str) -> bool {
    const STARTS: [&str; 4] = ["LD_", "XDG_", "BASH_", "GCONV_"];
    const PARTS: [&str; 8] = [
        "LAYER",
        "PATH",
        "_FILE",
        "_DIR",
        "LIBRAR",
        "LIBNAME",
        "_DRIVER_OVERRIDE",
        "HOME",
    ];
    value.contains('/')
        || value.contains(".so")
        || STARTS.iter().any(|start| variable.starts_with(start))
        || PARTS.iter().any(|part| variable.contains(part))
}

/// Reads `NAME=VALUE`.
pub fn parse_variable(text: &str) -> Result<(String, String)> {
    let (name, value) = text
        .split_once('=')
        .filter(|(name, _)| !name.trim().is_empty())
        .with_context(|| format!("`{text}` is not NAME=VALUE, such as ACO_DEBUG=nosched"))?;
    Ok((name.trim().to_owned(), value.to_owned()))
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use crate::model::listing::Counted;
    use crate::model::{Provenance, Recipe};

    /// Names every field, so that a new one does not compile until the tests cover it.
    pub fn with_every_option() -> Side {
        Side {
            define: [("A".into(), "-b = c".into())].into(),
            include: vec!["z".into(), "a".into()],
            spec: [(3, "-1".into())].into(),
            compiler: Some("glslc {in} -o {out}".into()),
            workgroup_size: Some(WorkgroupSize([8, 4, 1])),
            shaders: Some(FileSource::Revision("main".into())),
            driver: Some(FileSource::Path("-build".into())),
            api: Some(Api::Zink),
            gpu: Some("navi21".into()),
            device: Some(1),
            label: Some("wave32".into()),
            wrapper: Some("nice".into()),
            spirv_opt: Some("--ccp".into()),
            env: [("A".into(), "b=c".into())].into(),
            count: vec![Count::parse("fma=v_fma", Counted::Code).unwrap()],
            count_output: vec![Count::parse("hit=a = b", Counted::Output).unwrap()],
            repo: Some("../mesa".into()),
            build: Some("make".into()),
            built: Some("out".into()),
            meson_options: Some("-Da=b".into()),
        }
    }

    #[test]
    fn only_what_is_known_by_content_and_the_label_are_left_out_of_the_key() {
        let side = with_every_option();
        let in_key = side.compiler_settings().options();
        let mut left_out: Vec<_> = side
            .options()
            .into_iter()
            .filter(|option| !in_key.contains(option))
            .map(|option| option.name)
            .collect();
        left_out.dedup();
        assert_eq!(
            left_out,
            [
                "define",
                "include",
                "spec",
                "compiler",
                "workgroup-size",
                "shaders",
                "driver",
                "label",
                "repo",
                "build",
                "built",
                "meson-options"
            ]
        );
    }

    #[test]
    fn every_option_overrides_and_is_kept() {
        let side = with_every_option();
        assert_eq!(Side::default().overridden_by(side.clone()), side);
        assert_eq!(side.clone().overridden_by(Side::default()), side);
        assert_eq!(side.clone().overridden_by(side.clone()), side);
    }

    #[test]
    fn every_option_survives_a_table_a_recipe_and_a_provenance() {
        let side = with_every_option();
        assert_eq!(
            toml::from_str::<Side>(&toml::to_string(&side).unwrap()).unwrap(),
            side
        );

        let recipe = Recipe {
            side: side.clone(),
            ..Recipe::default()
        };
        assert_eq!(Recipe::from_stored(&recipe.words()).unwrap(), recipe);

        let provenance = Provenance {
            side,
            ..Provenance::default()
        };
        let stored = serde_json::to_string(&provenance).unwrap();
        assert_eq!(
            serde_json::from_str::<Provenance>(&stored).unwrap(),
            provenance
        );
    }
}
