//! A commit's tree in which the lines that it changes can be watched as the driver runs.
//!
//! The changed files are compiled without optimisation, so that the line tables say exactly which
//! instructions are a line's. That is asked for inside the files, and so works with any build command.

mod changes;
mod line_tables;
mod rules;

use std::collections::BTreeMap;

use anyhow::Result;

pub use changes::{ChangedFile, Language};
pub use line_tables::line_addresses;

use super::git::{Commit, Edits, Repository};
use super::overlay::Overlay;

/// Kernels in OpenCL C share headers with the driver, and must stay as they are.
const OPENING: &str = "#if defined(__OPENCL_C_VERSION__)
#elif defined(__clang__)
#pragma clang optimize off
#elif defined(__GNUC__)
#pragma GCC push_options
#pragma GCC optimize(\"O0\")
#endif
#line 1
";
/// Templates are instantiated after the end of a source file, so only a header gets this.
const CLOSING: &str = "
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC pop_options
#endif
";

/// The files in which `head` adds or alters lines of `base`.
pub fn changed_files(
    repository: &Repository,
    base: &Commit,
    head: &Commit,
) -> Result<Vec<ChangedFile>> {
    let root = repository.root()?;
    repository.fetch_missing_files(&base.id)?;
    repository.fetch_missing_files(&head.id)?;
    changes::between(&Overlay::new(repository, &root)?, &base.tree, &head.tree)
}

/// `head` with probes for `files`. Gives `None` if its generator of algebraic passes cannot take them.
pub fn with_probes(
    repository: &Repository,
    head: &Commit,
    files: &[&ChangedFile],
) -> Result<Option<Commit>> {
    let root = repository.root()?;
    let overlay = Overlay::new(repository, &root)?;
    let mut edited: BTreeMap<&str, String> = BTreeMap::new();
    for file in files {
        let text = &file.text;
        match file.language {
            Language::Source => edited.insert(&file.path, format!("{OPENING}{text}")),
            Language::Header => edited.insert(&file.path, format!("{OPENING}{text}{CLOSING}")),
            Language::Rules | Language::Other | Language::None => None,
        };
    }
    let read = |path: &str| {
        let bytes = overlay.read_file(&head.tree, path).ok()?;
        String::from_utf8(bytes).ok()
    };
    if rules::add_probes(files, &mut edited, read).is_none() {
        return Ok(None);
    }
    let contents: Vec<_> = edited
        .iter()
        .map(|(path, text)| (*path, text.as_bytes()))
        .collect();
    Ok(Some(Commit {
        tree: overlay.with_files(&head.tree, &contents)?,
        edits: Some(Edits::Probes),
        ..head.clone()
    }))
}
