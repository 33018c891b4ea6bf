//! The corpus, opened once for each way in which the sides take and compile its loose shaders.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::{Rc, Weak};

use anyhow::{Context, Result, bail, ensure};

use super::CorpusView;
use crate::build::{DriverBuilder, Repository, ShaderTree};
use crate::engine::{Engine, Picks, WorkOptions};
use crate::files;
use crate::model::{Api, FileSource, Selection, Side};
use crate::request::{Purpose, Request};
use crate::settings::ShaderTable;
use crate::shaders::{CorpusSource, Mirror};

/// One corpus, and the parts of it that have been read.
pub(super) struct Opened {
    pub engine: Rc<Engine>,
    parts: Vec<(Selection, Picks)>,
    /// Workers read programs from there, so it lasts as long as the engine is in use.
    _tree: Option<Rc<ShaderTree>>,
}

pub(super) struct Corpora<'a> {
    request: &'a Request,
    options: WorkOptions,
    apis: Vec<Option<Api>>,
    selections: Vec<Selection>,
    // A corpus that no plan has any more is closed, since a history opens one for each commit.
    opened: RefCell<Vec<Weak<Opened>>>,
    trees: RefCell<Vec<Weak<ShaderTree>>>,
}

impl Opened {
    pub fn view(self: &Rc<Self>, selection: &Selection, api: Api) -> CorpusView {
        let (_, picks) = self
            .parts
            .iter()
            .find(|(known, _)| known == selection)
            .expect("every selection is read");
        CorpusView {
            engine: Rc::clone(&self.engine),
            picks: self.engine.of_kind(picks, api.input_kind()),
            _opened: Rc::clone(self),
        }
    }

    /// The pipeline of a command that takes one, unless this side lacks it.
    pub fn only_pipeline(&self) -> Option<usize> {
        self.parts[0].1.pipelines.first().copied()
    }
}

/// The one of `list` that is still in use and `is_wanted`.
fn find<T>(list: &RefCell<Vec<Weak<T>>>, is_wanted: impl Fn(&T) -> bool) -> Option<Rc<T>> {
    let mut list = list.borrow_mut();
    list.retain(|item| item.strong_count() > 0);
    list.iter()
        .filter_map(Weak::upgrade)
        .find(|item| is_wanted(item))
}

impl<'a> Corpora<'a> {
    pub fn new(
        request: &'a Request,
        options: &WorkOptions,
        apis: Vec<Option<Api>>,
        selections: Vec<Selection>,
    ) -> Self {
        Self {
            request,
            options: options.clone(),
            apis,
            selections,
            opened: RefCell::default(),
            trees: RefCell::default(),
        }
    }

    pub fn open(&self, side: &Side, builder: &DriverBuilder) -> Result<Rc<Opened>> {
        let tree = match &side.shaders {
            Some(FileSource::Revision(revision)) => Some(self.tree_of(revision, builder)?),
            _ => None,
        };
        let source = self.source_for(side, tree.as_deref())?;
        if let Some(opened) = find(&self.opened, |opened| {
            opened.engine.corpus().source == source
        }) {
            return Ok(opened);
        }
        let mut engine = Engine::open(&source, &self.apis, self.options.clone())?;
        let mut parts: Vec<(Selection, Picks)> = Vec::new();
        for selection in &self.selections {
            if parts.iter().all(|(known, _)| known != selection) {
                let picks = match &self.request.purpose {
                    // The other side may have it. The command tells if neither does.
                    Purpose::Pipeline(key) => engine
                        .select_one(engine.corpus().identify(key).ok().map(|(found, _)| found)),
                    _ => engine.select(selection.clone())?,
                };
                parts.push((selection.clone(), picks));
            }
        }
        let opened = Rc::new(Opened {
            engine: Rc::new(engine),
            parts,
            _tree: tree,
        });
        self.opened.borrow_mut().push(Rc::downgrade(&opened));
        Ok(opened)
    }

    fn tree_of(&self, revision: &str, builder: &DriverBuilder) -> Result<Rc<ShaderTree>> {
        let paths = &self.request.paths;
        let holds_corpus =
            |repository: &Repository| paths.iter().any(|path| repository.holds(path));
        let repository = match builder.repository() {
            Ok(repository) if holds_corpus(repository) => repository.clone(),
            Ok(_) if self.request.stated.names_only_revisions() || self.request.varies_shaders => {
                bail!(
                    "the corpus is outside the repository in {}, which is not Mesa's, so its revisions change nothing; \
                 name shaders that it holds, or say how to build a driver from it with --build",
                    builder.folder.display()
                )
            }
            _ => Repository::around(
                paths
                    .first()
                    .context("the built-in shaders have no revisions")?,
            )?,
        };
        let commit = repository.commit(revision)?;
        if let Some(tree) = find(&self.trees, |tree| tree.commit == commit) {
            return Ok(tree);
        }
        let tree = Rc::new(ShaderTree::of(&repository, &commit)?);
        self.trees.borrow_mut().push(Rc::downgrade(&tree));
        Ok(tree)
    }

    fn source_for(&self, side: &Side, tree: Option<&ShaderTree>) -> Result<CorpusSource> {
        let mirror = match (tree, &side.shaders) {
            (Some(tree), _) => Some(Mirror {
                original: tree.root.clone(),
                copy: tree.folder(),
            }),
            (None, Some(FileSource::Path(folder))) => mirror_in(folder, &self.request.paths)?,
            _ => None,
        };
        let mut source = self
            .request
            .corpus_for(side, &self.tables_in(mirror.as_ref(), tree.is_some())?)?;
        source.mirror = mirror;
        if let Some(tree) = tree {
            source.origin = Some(FileSource::Revision(tree.commit.short_id().to_owned()));
        }
        Ok(source)
    }

    /// A commit may change a constant or a define in the settings, so each side has its own tables.
    /// Settings that git does not track serve every revision.
    fn tables_in(&self, mirror: Option<&Mirror>, is_revision: bool) -> Result<Vec<ShaderTable>> {
        let settings = &self.request.settings;
        let own = settings.file();
        let is_tracked = || Repository::around(&own).is_ok_and(|found| found.has_committed(&own));
        match mirror.and_then(|mirror| mirror.copy_of(&own)) {
            Some(file) if file.is_file() => settings.shader_tables_in(&file),
            Some(_) if is_revision && is_tracked() => Ok(Vec::new()),
            _ => Ok(settings.shader_tables.clone()),
        }
    }
}

/// `folder` stands for the working folder if it has the same `paths` below it, and else for the folder that holds them.
fn mirror_in(folder: &Path, paths: &[PathBuf]) -> Result<Option<Mirror>> {
    ensure!(
        folder.is_dir(),
        "{} is no folder of shaders; name a folder, rev:REV or worktree",
        folder.display()
    );
    let standing_for = |original: &Path| Mirror {
        original: files::without_dots(original),
        copy: files::resolved(folder),
    };
    let of_project = standing_for(Path::new("."));
    let has_copy = |path: &PathBuf| of_project.copy_of(path).is_some_and(|copy| copy.exists());
    let mirror = if paths.iter().any(has_copy) {
        of_project
    } else {
        let absolute: Vec<_> = paths.iter().map(|path| files::without_dots(path)).collect();
        let first = absolute
            .first()
            .context("the built-in shaders have no folder")?;
        let holds_all = |folder: &&Path| {
            folder.is_dir() && absolute.iter().all(|path| path.starts_with(folder))
        };
        standing_for(first.ancestors().find(holds_all).unwrap_or(first))
    };
    Ok(Some(mirror).filter(|mirror| !files::is_same_file(&mirror.original, &mirror.copy)))
}
