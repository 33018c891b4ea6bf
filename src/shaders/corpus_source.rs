//! Where a corpus lies, and how its loose shaders are compiled.

use std::path::{Path, PathBuf};

use crate::files;
use crate::model::{FileSource, ShaderOptions};
use crate::settings::{FittingTables, ShaderTable};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct CorpusSource {
    /// No paths stand for the built-in shaders.
    pub paths: Vec<PathBuf>,
    /// These apply to all loose shaders, and override the tables.
    pub shaders: ShaderOptions,
    pub shader_tables: Vec<ShaderTable>,
    /// Where the compilers of the tables run.
    pub root: PathBuf,
    /// The place that the side names for its shaders, if it names one.
    pub origin: Option<FileSource>,
    /// Where the shaders of that place lie, unless they are at `paths`.
    pub mirror: Option<Mirror>,
    /// Whether the SPIR-V is to name its source lines, which changes the statistics.
    pub has_lines: bool,
}

/// A folder that stands in for another, such as a revision's files for the checkout.
#[derive(Clone, Debug, PartialEq)]
pub struct Mirror {
    /// Both are absolute, and have no links.
    pub original: PathBuf,
    pub copy: PathBuf,
}

impl Mirror {
    /// The copy of `path`, which need not exist. A path outside the original folder has none.
    pub fn copy_of(&self, path: &Path) -> Option<PathBuf> {
        let absolute = files::without_dots(path);
        let below = |path: &Path| Some(self.copy.join(path.strip_prefix(&self.original).ok()?));
        let copy = below(&absolute).or_else(|| below(&files::resolved(path)))?;
        Some(copy.components().collect())
    }
}

impl CorpusSource {
    pub fn of(paths: impl IntoIterator<Item = PathBuf>) -> Self {
        Self {
            paths: paths.into_iter().collect(),
            ..Self::default()
        }
    }

    /// Where this side reads `path`, which need not exist there.
    pub fn copy_of(&self, path: &Path) -> PathBuf {
        let copy = self.mirror.as_ref().and_then(|mirror| mirror.copy_of(path));
        copy.unwrap_or_else(|| path.to_owned())
    }

    /// The same for what a build may have made, which no revision holds.
    pub(super) fn copy_or_original(&self, path: &Path) -> PathBuf {
        let copy = self.copy_of(path);
        if copy.exists() { copy } else { path.to_owned() }
    }

    /// The path by which the user knows a file that this side reads.
    pub fn original_of(&self, file: &Path) -> PathBuf {
        if self.mirror.is_some() {
            for path in &self.paths {
                let copy = self.copy_of(path);
                match file.strip_prefix(&copy) {
                    Ok(rest) if rest == Path::new("") => return path.clone(),
                    Ok(rest) => return path.join(rest),
                    // A stem lies beside the file that was named.
                    Err(_) if file.parent() == copy.parent() => {
                        return path.with_file_name(file.file_name().unwrap_or_default());
                    }
                    Err(_) => {}
                }
            }
        }
        let below =
            |mirror: &Mirror| Some(mirror.original.join(file.strip_prefix(&mirror.copy).ok()?));
        match self.mirror.as_ref().and_then(below) {
            Some(original) => files::relative(&original),
            None => file.to_owned(),
        }
    }

    pub(super) fn tables_for(&self, file: &Path) -> FittingTables<'_> {
        if self.shader_tables.is_empty() {
            return FittingTables::default();
        }
        FittingTables::of(&self.original_of(file), &self.shader_tables)
    }

    /// Whether a table makes `file` a shader by naming a compiler for it.
    pub fn claims(&self, file: &Path) -> bool {
        self.tables_for(file).claim(file)
    }
}
