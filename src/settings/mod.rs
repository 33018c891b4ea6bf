//! `shaderstat.toml`, found in the working folder or the nearest one above it.

pub mod baselines;
mod gate;
mod shaders;
mod trust;
mod variants;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

pub use gate::{LimitTable, WaiverSettings};
pub use shaders::{FittingTables, ShaderTable};

use crate::files;
use crate::model::{BuildSettings, Names};
use crate::model::{Defaults, Side};
use gate::GateSettings;
use shaders::WrittenTable;

const FILE_NAME: &str = "shaderstat.toml";
const MAX_FILE_MIB: u64 = 4;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The file's folder, or the working folder where there is no file. It holds `baselines/`.
    #[serde(skip)]
    pub root: PathBuf,
    config: BTreeMap<String, Side>,
    defaults: DefaultsTable,
    pub revisions: BuildSettings,
    pub gate: GateSettings,
    shaders: Vec<toml::Spanned<WrittenTable>>,
    #[serde(skip)]
    pub shader_tables: Vec<ShaderTable>,
    /// Where each line of the file ends.
    #[serde(skip)]
    line_ends: Vec<usize>,
}

/// What a command takes where its options do not say.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct DefaultsTable {
    corpus: Option<Names>,
    #[serde(alias = "gpus")]
    gpu: Option<Names>,
    base: Option<String>,
    head: Option<String>,
}

impl Settings {
    /// Finds their place, and reads nothing. That is enough for a command that they do not steer.
    pub fn locate() -> Result<Self> {
        let here = env::current_dir().context("the working folder is gone; change to another")?;
        let root = here
            .ancestors()
            .find(|folder| folder.join(FILE_NAME).is_file());
        if let Some(root) = root {
            trust::refuse_if_foreign(&root.join(FILE_NAME))?;
        }
        Ok(Self {
            root: root.unwrap_or(&here).to_owned(),
            ..Self::default()
        })
    }

    pub fn load() -> Result<Self> {
        let located = Self::locate()?;
        let path = located.file();
        if !path.is_file() {
            return Ok(located);
        }
        Self::read(&path, &located.root)
    }

    fn read(path: &Path, root: &Path) -> Result<Self> {
        ensure!(
            fs::metadata(path)?.len() <= MAX_FILE_MIB << 20,
            "{} is over the limit of {MAX_FILE_MIB} MiB; a waiver's key can have a * for many shaders",
            path.display()
        );
        let text = fs::read_to_string(path)
            .with_context(|| format!("cannot read {} (it must be UTF-8 text)", path.display()))?;
        Self::parse(&text, root).with_context(|| {
            format!(
                "{} is not valid; mend it as docs/reference/configurations.md, docs/reference/gate.md and docs/reference/shader-options.md show",
                path.display()
            )
        })
    }

    pub fn parse(text: &str, root: &Path) -> Result<Self> {
        let mut settings: Self = toml::from_str(text)?;
        settings.root = root.to_owned();
        settings.line_ends = text.match_indices('\n').map(|(end, _)| end).collect();
        settings.revisions.repo = settings
            .revisions
            .repo
            .take()
            .map(|path| settings.resolve(&path));
        let check = |table: &toml::Spanned<WrittenTable>| {
            let checked = table.get_ref().checked(&|path| settings.resolve(path));
            checked.with_context(|| format!("[[shaders]] in {}", settings.place(table)))
        };
        settings.shader_tables = settings.shaders.iter().map(check).collect::<Result<_>>()?;
        Ok(settings)
    }

    /// The file and line of `value`, for a message.
    pub fn place<T>(&self, value: &toml::Spanned<T>) -> String {
        let line = 1 + self
            .line_ends
            .partition_point(|&end| end < value.span().start);
        format!("{}, line {line}", files::relative(&self.file()).display())
    }

    /// The `[[shaders]]` tables of another state of the file, such as that of a commit.
    pub fn shader_tables_in(&self, file: &Path) -> Result<Vec<ShaderTable>> {
        Ok(Self::read(file, &self.root)?.shader_tables)
    }

    /// It need not exist.
    pub fn file(&self) -> PathBuf {
        self.root.join(FILE_NAME)
    }

    /// A path in the file is relative to the file's folder, or to the home folder after `~/`.
    fn resolve(&self, path: &Path) -> PathBuf {
        match (path.strip_prefix("~"), env::home_dir()) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => self.root.join(path),
        }
    }

    /// The default paths, as they would be typed in the working folder.
    pub fn default_corpus(&self) -> Vec<PathBuf> {
        let written = self.defaults.corpus.iter().flat_map(Names::as_slice);
        written
            .map(|path| self.typed_here(Path::new(path)))
            .collect()
    }

    /// The default GPUs, with commas between them.
    pub fn default_gpus(&self) -> Option<String> {
        Some(self.defaults.gpu.as_ref()?.as_slice().join(",")).filter(|list| !list.is_empty())
    }

    pub fn default_base(&self) -> Option<String> {
        Some(self.side_typed_here(self.defaults.base.as_deref()?))
    }

    pub fn default_head(&self) -> Option<String> {
        Some(self.side_typed_here(self.defaults.head.as_deref()?))
    }

    /// Whether a command that names no side or GPU would get one from here.
    pub fn side_defaults(&self) -> Defaults {
        let defaults = &self.defaults;
        if defaults.base.is_some() || defaults.head.is_some() || defaults.gpu.is_some() {
            Defaults::Present
        } else {
            Defaults::Absent
        }
    }

    /// A side of the file, as it would be typed in the working folder.
    fn side_typed_here(&self, text: &str) -> String {
        let text = text.trim();
        let path = self.resolve(Path::new(text));
        let is_baseline = baselines::path(&self.root, text).is_ok_and(|file| file.exists());
        if path.exists() && !self.has_configuration(text) && !is_baseline {
            files::argument(&path)
        } else {
            text.to_owned()
        }
    }

    /// A path of the file, as it would be typed in the working folder.
    fn typed_here(&self, path: &Path) -> PathBuf {
        if path.is_absolute() || path.starts_with("~") {
            self.resolve(path)
        } else {
            files::relative(&self.resolve(path))
        }
    }

    pub fn has_configuration(&self, name: &str) -> bool {
        self.config.contains_key(name)
    }

    pub fn configuration_names(&self) -> Vec<&str> {
        self.config.keys().map(String::as_str).collect()
    }

    pub fn configuration(&self, name: &str) -> Result<Side> {
        let Some(named) = self.config.get(name) else {
            let known = match self.configuration_names().join(", ") {
                names if names.is_empty() => String::new(),
                names => format!(", or use one of: {names}"),
            };
            bail!("no configuration is named `{name}`; add [config.{name}] to {FILE_NAME}{known}");
        };
        let mut side = named.clone();
        side.driver = side.driver.map(|driver| driver.seen_from(&self.root));
        let compiler = Side {
            compiler: side.compiler.take(),
            ..Side::default()
        };
        Ok(side
            .with_paths(|path| self.resolve(path))
            .overridden_by(compiler.anchored_at(&self.root)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::FileSource;

    fn parse(text: &str) -> Result<Settings> {
        Settings::parse(text, Path::new("/project"))
    }

    #[test]
    fn variables_are_a_table_or_a_list() {
        let table = parse("[config.a]\nenv = { A = 'x=y', B = 1 }").unwrap();
        let list = parse("\u{feff}[config.a]\r\nenv = ['A=x=y', 'B=1']\r\n").unwrap();
        let expected = BTreeMap::from([("A".into(), "x=y".into()), ("B".into(), "1".into())]);
        assert_eq!(table.configuration("a").unwrap().env, expected);
        assert_eq!(list.configuration("a").unwrap().env, expected);
    }

    #[test]
    fn paths_are_relative_to_the_file() {
        let settings = parse("[config.a]\ndriver = 'build'\n[revisions]\nrepo = 'mesa'").unwrap();
        assert_eq!(
            settings.configuration("a").unwrap().driver,
            Some(FileSource::Path("/project/build".into()))
        );
        assert_eq!(settings.revisions.repo, Some("/project/mesa".into()));
    }

    #[test]
    fn a_misspelt_key_is_named() {
        let message = parse("[config.a]\ndrvier = 'x'").unwrap_err().to_string();
        assert!(
            message.contains("line 2") && message.contains("drvier"),
            "{message}"
        );
    }
}
