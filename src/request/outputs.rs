//! What no output may replace, as far as that is known before a corpus is read.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::{Arguments, Purpose, Request};
use crate::corpus;
use crate::files::{self, Outputs};
use crate::formats::history::Track;
use crate::settings::{Settings, baselines};

/// Fails now, rather than after the slow work, if an output cannot be written or must not be.
pub(super) fn checked(arguments: &Arguments, settings: &Settings) -> Result<Outputs> {
    for path in &arguments.outputs {
        ensure!(
            baselines::behind(&settings.root, path).is_none(),
            "the output would replace the baseline {}; give the report another name",
            path.display()
        );
    }
    let run_output = match &arguments.purpose {
        Purpose::SaveBaseline(name) | Purpose::UpdateBaseline(name) => {
            Some(baselines::path(&settings.root, name)?)
        }
        _ => arguments.run_output.clone(),
    };
    let outputs = Outputs::new(arguments.outputs.iter().chain(&run_output))?;
    outputs.refuse_if_input("settings file", [settings.file()])?;
    for path in &outputs.0 {
        ensure!(
            !is_of_some_corpus(path, &arguments.purpose),
            "the output would replace the shader or capture {}; give it another name",
            path.display()
        );
        ensure!(
            !is_in_store(path),
            "the output would replace {}, which is part of a history store; give it another name",
            path.display()
        );
    }
    Ok(outputs)
}

impl Request {
    /// Whether `file` is a capture or a shader below the paths, even one that the command passes over.
    pub fn has_in_corpus(&self, file: &Path) -> bool {
        let file = files::resolved(file);
        let holds_file = |root: &PathBuf| file.starts_with(files::resolved(root));
        file.exists() && corpus::is_input(&file) && self.paths.iter().any(holds_file)
    }
}

/// An output that names such a file is a slip, wherever the corpus is, unless the command makes that kind.
fn is_of_some_corpus(path: &Path, purpose: &Purpose) -> bool {
    let is_binary = files::has_suffix(path, "foz") || files::has_suffix(path, "spv");
    let is_made_here = is_binary && matches!(purpose, Purpose::Pack | Purpose::Pipeline(_));
    path.is_file() && !is_made_here && (corpus::is_input(path) || files::has_suffix(path, "glsl"))
}

fn is_in_store(path: &Path) -> bool {
    let file = files::resolved(path);
    let is_stored_kind = files::has_suffix(&file, "jsonl") || files::has_suffix(&file, "txt");
    is_stored_kind && file.exists() && file.parent().is_some_and(Track::is_in)
}
