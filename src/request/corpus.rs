//! Which corpus a command compiles, and which part of it.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{CorpusArguments, Request, Sides, sides, stored_commands};
use crate::files;
use crate::formats::read_keys;
use crate::model::{FileSource, Recipe, Run, Side, SideOptions};
use crate::settings::baselines;

impl Request {
    /// Takes the paths that were typed, or else those of a base that is a baseline, or else the default ones.
    pub(super) fn resolve_corpus(&mut self, arguments: &CorpusArguments) -> Result<()> {
        if arguments.is_built_in {
            return Ok(());
        }
        let of_base = self.recipe_of_base();
        if let Some(recipe) = &of_base {
            // Loose shaders are compiled as the baseline's were, unless a side overrides that.
            let mut inherited = Side::default().with_shader_options(recipe.side.shader_options());
            if let Some(command) = inherited.compiler.take() {
                ensure!(
                    self.compiled_sides().all(|side| side.compiler.is_some()),
                    "the baseline was saved with a compiler, and it may be someone else's; read the command, and if you trust it, give it yourself: {}",
                    files::shell_line(["--compiler", &command])
                );
            }
            self.change_sides(|side| inherited.clone().overridden_by(side.clone()));
            self.stated.common = inherited.overridden_by(self.stated.common.clone());
        }
        match of_base {
            _ if !arguments.paths.is_empty() => self.paths.clone_from(&arguments.paths),
            Some(recipe) => {
                self.paths = recipe
                    .paths
                    .iter()
                    .map(|path| files::relative(path))
                    .collect();
                self.selection = recipe.selection;
            }
            None => self.paths = self.settings.default_corpus(),
        }
        if self.paths.is_empty() {
            // A side that names its shaders has said where the corpus is.
            let named = self
                .compiled_sides()
                .filter_map(|side| side.shaders.clone());
            let folders: Vec<_> = named.collect();
            self.paths.extend(match &folders[..] {
                [] => None,
                [.., FileSource::Path(folder)] => Some(folder.clone()),
                [FileSource::Path(_), ..] => None,
                _ => Some(".".into()),
            });
        }
        ensure!(
            !self.paths.is_empty(),
            "no corpus is named; give the PATH of captures or shaders, or set `corpus` under [defaults] in shaderstat.toml"
        );

        self.outputs
            .refuse_if_input("list of keys", &arguments.only_from)?;
        let mut only = arguments.only.clone();
        for file in &arguments.only_from {
            only.extend(
                keys_in(file)
                    .with_context(|| format!("cannot use --only-from {}", file.display()))?,
            );
        }
        if !only.is_empty() {
            self.selection.only = only;
        }
        let sample_percent = arguments.sample_percent.or(self.selection.sample_percent);
        self.selection.sample_percent = sample_percent.filter(|&percent| percent < 100.0);
        self.selection.shard = arguments.shard;
        Ok(())
    }

    /// What made the base, with absolute paths, if the base is a baseline.
    fn recipe_of_base(&self) -> Option<Recipe> {
        let base = self.targets.first()?.base.as_ref()?.saved()?;
        baselines::name_of(&self.settings.root, base.file()?)?;
        Some(
            base.provenance()?
                .stored_recipe()?
                .anchored_at(&self.settings.root),
        )
    }

    /// Takes the corpus and the side that the baseline `name` was made from. `options` override
    /// the side, and an empty value drops a variable.
    pub(super) fn follow_stored_recipe(&mut self, name: &str, options: &SideOptions) -> Result<()> {
        let root = &self.settings.root;
        let file = baselines::existing(root, name)?;
        let advice = baselines::how_to_make(name);
        let provenance = Run::load(&file)?.provenance.unwrap_or_default();
        ensure!(
            !provenance.recipe.is_empty(),
            "{name} was taken from a saved run; give a newer one with --from, or {advice} anew"
        );
        let recipe = provenance
            .stored_recipe()
            .with_context(|| {
                format!(
                    "the recipe in {} is not valid; {advice} anew",
                    file.display()
                )
            })?
            .anchored_at(root);

        let overrides = sides::as_typed(options, &self.settings)?.anchored_at(&self.folder);
        let mut side = recipe.side.overridden_by(overrides.clone());
        side.env.retain(|_, value| !value.is_empty());
        stored_commands::refuse_unless_given(name, &side, &overrides, &self.settings)?;
        self.targets = vec![Sides {
            base: None,
            head: side.into(),
        }];
        self.paths = recipe
            .paths
            .iter()
            .map(|path| below(&self.folder, path))
            .collect();
        self.selection = recipe.selection;
        self.work.rounds = recipe.rounds;
        Ok(())
    }
}

fn keys_in(file: &Path) -> Result<Vec<String>> {
    read_keys(File::open(file)?)
}

/// Messages are to name files as the user would.
fn below(folder: &Path, path: &Path) -> PathBuf {
    match path.strip_prefix(folder) {
        Ok(rest) if rest != Path::new("") => rest.to_owned(),
        _ => path.to_owned(),
    }
}
