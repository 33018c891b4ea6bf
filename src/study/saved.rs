//! The report on two saved runs.

use anyhow::{Result, ensure};

use super::Study;
use crate::diff::Comparison;
use crate::driver::Gpu;
use crate::model::{CommandLine, Defaults, FileSource, Notice, Recipe, Run, SideOptions};
use crate::report::{Report, ReportNotice};
use crate::request::Request;

/// `base` and `head` are the request's two saved runs.
pub fn report_on_saved<'a>(
    request: &Request,
    study: &Study,
    base: &'a Run,
    head: &'a Run,
) -> Result<Report<'a>> {
    let mut report = Report::new(
        Comparison::new(base, head, &study.filter)?,
        study.options.clone(),
    )?;
    if let Some(gpu) = &request.stated.common.gpu {
        if let Some(provenance) = head.provenance.as_ref().or(base.provenance.as_ref()) {
            // A real device's own name is long, and may be given its short one.
            ensure!(
                !Gpu::is_known(&provenance.gpu) || provenance.gpu.eq_ignore_ascii_case(gpu.trim()),
                "--gpu {gpu} would put another GPU's name above figures of {}; drop it",
                provenance.gpu
            );
        }
        report.gpu = Some(gpu.clone());
    }
    if let [of_base, of_head] = &request.saved_runs[..] {
        if of_base.is_same_file(of_head) {
            report.notices.push(ReportNotice::new(Notice::warning(
                "both sides are the same file",
            )));
        }
        report.files = [Some(of_base.argument()), Some(of_head.argument())];
    }
    if study.shows_code {
        report.show_arguments = show_arguments(request, base, head);
    }
    Ok(report)
}

/// What makes `show` compile both runs again. Only baselines and the runs of a history say how they were made.
fn show_arguments(request: &Request, base: &Run, head: &Run) -> Option<Vec<String>> {
    let base = recipe_from_here(request, base)?;
    let head = recipe_from_here(request, head).filter(|head| head.paths == base.paths)?;
    let sides = SideOptions {
        ignores_defaults: request.settings.side_defaults() == Defaults::Present,
        ..SideOptions::of_pair(base.side, head.side)?
    };
    Some(CommandLine::corpus_and_sides(&head.paths, &sides))
}

fn recipe_from_here(request: &Request, run: &Run) -> Option<Recipe> {
    let provenance = run.provenance.as_ref()?;
    let mut recipe = provenance.stored_recipe()?;
    if let Some(revision) = provenance
        .revision
        .as_ref()
        .filter(|_| provenance.edits.is_none())
    {
        recipe.side.driver = Some(FileSource::Revision(revision.clone()));
    }
    Some(
        recipe
            .anchored_at(&request.settings.root)
            .relative_to(&request.folder),
    )
}
