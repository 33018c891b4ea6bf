//! All that makes one run: a corpus, a part of it, and a side.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::limits::size_text;
use super::side_words::split_words;
use super::{Api, Limits, Selection, Setting, Side};
use crate::files;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Recipe {
    pub paths: Vec<PathBuf>,
    /// Its shard is no part of a recipe.
    pub selection: Selection,
    pub side: Side,
    /// How often everything is compiled, if more than once.
    pub rounds: Option<u32>,
    pub limits: Limits,
}

impl Recipe {
    /// Makes its paths relative to `folder`, since stored files hold no absolute path.
    pub fn relative_to(self, folder: &Path) -> Self {
        Self {
            paths: self
                .paths
                .iter()
                .map(|path| files::relative_to(path, folder))
                .collect(),
            side: self.side.relative_to(folder),
            ..self
        }
    }

    /// Makes the paths that are relative to `folder` absolute.
    pub fn anchored_at(self, folder: &Path) -> Self {
        Self {
            paths: self
                .paths
                .iter()
                .map(|path| folder.join(path).components().collect())
                .collect(),
            side: self.side.anchored_at(folder),
            ..self
        }
    }

    /// Leaves out the driver, and what `show` does not take.
    pub fn for_one_pipeline(mut self) -> Self {
        self.selection = Selection::default();
        self.rounds = None;
        self.side.driver = None;
        self
    }

    /// The arguments of `run` or `baseline` that state it. Defaults are left out.
    pub fn words(&self) -> Vec<String> {
        let mut words: Vec<_> = self
            .paths
            .iter()
            .map(|path| files::argument(path))
            .collect();
        for key in &self.selection.only {
            words.extend(Setting::new("only", key).words());
        }
        if let Some(percent) = self.selection.sample_percent {
            words.push(format!("--sample={percent}%"));
        }
        // A corpus that has pipelines gets Vulkan without being told.
        let api = self.side.api.filter(|&api| api != Api::Vulkan);
        words.extend(
            Side {
                api,
                ..self.side.clone()
            }
            .words(),
        );
        if let Some(rounds) = self.rounds {
            words.push(format!("--repeat={rounds}"));
        }
        let usual = Limits::default();
        if self.limits.time != usual.time {
            let seconds = self.limits.time.unwrap_or_default().as_secs_f64();
            words.extend(Setting::new("timeout", seconds).words());
        }
        if self.limits.memory != usual.memory {
            let size = size_text(self.limits.memory.unwrap_or_default());
            words.extend(Setting::new("memory-limit", size).words());
        }
        words
    }

    /// Reads the `recipe` of a stored run, which holds [`Self::words`] without the limits.
    pub fn from_stored(words: &[String]) -> Result<Self> {
        let (paths, options) = split_words(words)?;
        let mut selection = Selection::default();
        let mut rounds = None;
        let mut of_side = Vec::new();
        for option in options {
            match option.name.as_str() {
                "only" => selection.only.push(option.value),
                "sample" => {
                    selection.sample_percent = Some(option.value.trim_end_matches('%').parse()?)
                }
                "repeat" => rounds = Some(option.value.parse()?).filter(|&rounds| rounds > 1),
                _ => of_side.push(option),
            }
        }
        Ok(Self {
            paths: paths.into_iter().map(PathBuf::from).collect(),
            selection,
            side: Side::from_options(of_side)?,
            rounds,
            limits: Limits::default(),
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::option::of;
    use proptest::prelude::*;

    use super::*;
    use crate::model::FileSource;
    use crate::model::side::tests::with_every_option;
    use crate::testing::seeded;

    #[test]
    fn the_first_releases_words_are_read() {
        let line = "./-a.foz b --only=x/ --sample=2.5% --driver rev:main --spirv-opt --ccp --env A=b=c --repeat=3";
        let recipe = Recipe::from_stored(&shlex::split(line).unwrap()).unwrap();
        assert_eq!(
            recipe.side.driver,
            Some(FileSource::Revision("main".into()))
        );
        assert_eq!(
            recipe.words().join(" "),
            "./-a.foz b --only x/ --sample=2.5% --driver rev:main --spirv-opt=--ccp --env A=b=c --repeat=3"
        );
    }

    proptest! {
        #![proptest_config(seeded(64))]

        #[test]
        fn a_stored_recipe_comes_back_whole(
            texts in prop::array::uniform6(of("[-=a1 ']{0,4}")),
            sample_percent in of(0.001..99.0_f64),
            rounds in of(2..9_u32),
        ) {
            let [only, gpu, wrapper, spirv_opt, value, build] = texts;
            let env = value.map(|value| ("A".to_owned(), value)).into_iter().collect();
            let recipe = Recipe {
                paths: vec!["a b".into()],
                selection: Selection { only: only.into_iter().collect(), sample_percent, ..Selection::default() },
                side: Side { gpu, wrapper, spirv_opt, env, build, ..with_every_option() },
                rounds,
                limits: Limits::default(),
            };
            prop_assert_eq!(Recipe::from_stored(&recipe.words()).unwrap(), recipe);
        }
    }
}
