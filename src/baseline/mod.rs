//! Runs kept under a name, each with the recipe that makes it again.

mod accept;
mod losses;
mod replace;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::measure::{Measurer, Plan};
use crate::model::{Provenance, Run, Side};
use crate::settings::{Settings, baselines};

pub struct Baseline<'a> {
    pub name: &'a str,
    /// It need not exist yet.
    pub file: PathBuf,
    settings: &'a Settings,
}

impl<'a> Baseline<'a> {
    pub fn named(name: &'a str, settings: &'a Settings) -> Result<Self> {
        let file = baselines::path(&settings.root, name)?;
        Ok(Self {
            name,
            file,
            settings,
        })
    }

    /// The baseline that lies in `file`, if one does.
    pub fn in_file(file: &'a Path, settings: &'a Settings) -> Option<Self> {
        Self::named(baselines::name_of(&settings.root, file)?, settings).ok()
    }

    pub fn load(&self) -> Result<Run> {
        Run::load(&baselines::existing(&self.settings.root, self.name)?)
    }

    /// The name that each target of the request is saved under. It is `name` itself only for one GPU.
    pub fn names_for(name: &str, measurer: &Measurer) -> Result<Vec<String>> {
        let root = &measurer.request.settings.root;
        if measurer.targets.len() == 1 && baselines::parts(root, name).is_empty() {
            return Ok(vec![name.to_owned()]);
        }
        ensure!(
            !baselines::path(root, name)?.exists(),
            "the baseline {name} is of one GPU; name that alone with --gpu, or save several under another name"
        );
        let mut names = Vec::new();
        for plans in &measurer.targets {
            let gpu = plans.head.side().and_then(|side| side.gpu.as_deref());
            let gpu = gpu.with_context(|| {
                format!("the baseline {name} has several GPUs; name one with --gpu")
            })?;
            let part = baselines::part_name(name, gpu);
            ensure!(
                !names.contains(&part),
                "a baseline is of one API; save each under its own name"
            );
            names.push(part);
        }
        Ok(names)
    }

    /// Compiles `plan`, and gives the run with its recipe.
    pub fn make(&self, measurer: &Measurer, plan: &Plan) -> Result<Run> {
        self.check_selection(&plan.view.picks.selection)?;
        let measured = measurer.run(plan)?;
        let side = measured.side_as_run(plan.side().context("a baseline's side is compiled")?);
        let mut run = measured.run;
        if let Some(provenance) = &mut run.provenance {
            provenance.recipe = measurer.request.stored_recipe(side)?.words();
        }
        Ok(run)
    }

    /// The run in `file`, with a recipe that makes it again from the baseline's corpus and driver.
    pub fn take(&self, file: &Path) -> Result<Run> {
        let old = self.load()?;
        let mut run = Run::load(file)?;
        ensure!(
            run.selection().is_whole()
                || old.selection().is_whole()
                || run.selection() == old.selection(),
            "{} is another part of the corpus than the baseline {}; save it under another name",
            file.display(),
            self.name
        );
        self.pass_on_recipe(&old, &mut run)?;
        Ok(run)
    }

    /// Fails unless `new` is of the GPU and API of `old`, since later comparisons rely on those.
    fn pass_on_recipe(&self, old: &Run, new: &mut Run) -> Result<()> {
        let Some(old) = &old.provenance else {
            return Ok(());
        };
        let name = self.name;
        let new = new.provenance.as_mut().with_context(|| {
            format!("the baseline {name} stays, since a CSV or a log does not say which GPU it is of; give a .jsonl run")
        })?;
        ensure!(
            old.has_target_of(new),
            "the baseline {name} stays, since it is of {} on {}, and the new run of {} on {}; save that under another name",
            old.api(),
            old.gpu,
            new.api(),
            new.gpu
        );
        new.recipe = recipe_after(old, new);
        Ok(())
    }
}

/// The recipe of `old`, with the options of `new`. It is empty if they cannot be told.
fn recipe_after(old: &Provenance, new: &Provenance) -> Vec<String> {
    let recipe = old.stored_recipe();
    let Some(mut recipe) = recipe.filter(|_| old.remarks.options == new.remarks.options) else {
        return Vec::new();
    };
    recipe.selection = new.selection.clone();
    if old.side != new.side {
        let stored = recipe.side;
        let side = new
            .side
            .clone()
            .with_build_settings(stored.build_settings());
        recipe.side = Side {
            driver: stored.driver.clone(),
            api: stored.api,
            gpu: stored.gpu.clone(),
            ..side.with_shader_options(stored.shader_options())
        };
    }
    recipe.words()
}

/// Saves `run` to a file that may be a baseline's.
pub fn save_run(run: &Run, file: &Path, settings: &Settings) -> Result<()> {
    let Some((root, name)) = baselines::behind(&settings.root, file) else {
        return run.save(file);
    };
    let baseline = Baseline {
        name: &name,
        file: baselines::path(&root, &name)?,
        settings,
    };
    let mut run = run.clone();
    if let Ok(old) = Run::load(&baseline.file) {
        baseline.pass_on_recipe(&old, &mut run)?;
    }
    baseline.replace(&run, &[]).map(drop)
}
