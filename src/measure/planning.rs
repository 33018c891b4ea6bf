//! Opens the corpus for each side of a request, and settles what only the corpus can tell.

use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};

use super::corpora::{Corpora, Opened};
use super::plan::target_name;
use super::{CorpusView, LastComparison, NothingToRepeat, Plan, Plans};
use crate::build::DriverBuilder;
use crate::driver::Gpu;
use crate::engine::WorkOptions;
use crate::model::{Api, Notice, Selection, Side};
use crate::request::{Purpose, Request, Sides, Source};

/// One target, while its corpus is opened.
struct Draft<'a> {
    sides: &'a Sides,
    selection: Selection,
    last_comparison: Option<LastComparison>,
}

/// The plans of each target that has something to compile, and a note on each of the others.
pub(super) fn plan<'a>(
    request: &'a Request,
    builder: &DriverBuilder,
    options: &WorkOptions,
) -> Result<(Corpora<'a>, Vec<Plans>, Vec<Notice>)> {
    let mut notices = Vec::new();
    if request.purpose == Purpose::CheckDrivers {
        return Ok((
            Corpora::new(request, options, Vec::new(), Vec::new()),
            Vec::new(),
            notices,
        ));
    }
    let drafts = drafts(request)?;
    if drafts.len() < request.targets.len() {
        notices.push(Notice::note(
            "the GPUs on which --again finds no pipeline are left out",
        ));
    }
    let selections = drafts.iter().map(|draft| draft.selection.clone()).collect();
    let corpora = Corpora::new(request, options, apis_of(&drafts, request), selections);
    let of_saved_runs = Side::default().with_shader_options(request.stated.common.shader_options());

    let mut targets = Vec::new();
    for draft in drafts {
        let open = |source: &Source| {
            let side = source.side().or(draft.sides.last_compiled());
            corpora.open(side.unwrap_or(&of_saved_runs), builder)
        };
        let opened: Vec<_> = draft.sides.sources().map(open).collect::<Result<_>>()?;
        let api = api_of(&draft, &opened, request)?;
        let evidence = Rc::default();
        let plan = |label: &str, source: &Source, opened: &Rc<Opened>| -> Result<Plan> {
            let mut view = opened.view(&draft.selection, api);
            view.picks.first = draft
                .last_comparison
                .iter()
                .flat_map(LastComparison::affected)
                .collect();
            let side = source.side().map(|side| Side {
                api: Some(api),
                ..side.clone()
            });
            Ok(Plan {
                label: label.to_owned(),
                commit: side
                    .as_ref()
                    .map(|side| builder.commit_of(side))
                    .transpose()?
                    .flatten(),
                source: side.map_or_else(|| source.clone(), Source::from),
                view,
                lacks_own_view: false,
                selection: draft.selection.clone(),
                varies_shaders: request.varies_shaders,
                limits: options.limits,
                only: None,
                evidence: Rc::clone(&evidence),
            })
        };
        let base = draft
            .sides
            .base
            .as_ref()
            .map(|base| plan("base", base, &opened[0]))
            .transpose()?;
        let head = plan(
            if base.is_some() { "head" } else { "" },
            &draft.sides.head,
            &opened[opened.len() - 1],
        )?;
        if request.targets.len() > 1 && !has_work(&head.view, api) {
            let name = head.side().map(target_name).unwrap_or_default();
            notices.push(Notice::note(format_args!(
                "{name} is left out, since there are no {} to compile",
                api.input_kind()
            )));
            continue;
        }
        if request.stated.takes_both_apis && has_only_other_api(&head, api) {
            let gpu = head.side().and_then(|side| side.gpu.as_deref());
            let api = if api == Api::Gl { "OpenGL" } else { "Vulkan" };
            notices.push(Notice::note(format_args!(
                "{} on {api} is left out, since Mesa has no such driver",
                gpu.unwrap_or_default()
            )));
            continue;
        }
        targets.push(Plans {
            base,
            head,
            last_comparison: draft.last_comparison,
        });
    }
    ensure!(
        !targets.is_empty(),
        "the corpus has nothing for that --api; leave it out"
    );
    Ok((corpora, targets, notices))
}

/// Leaves out the targets on which `--again` finds nothing.
fn drafts(request: &Request) -> Result<Vec<Draft<'_>>> {
    let mut drafts = Vec::new();
    for sides in &request.targets {
        let last_comparison = sides
            .last_compiled()
            .and_then(|side| LastComparison::of(&request.paths, side).ok());
        let selection = match &request.again {
            Some(again) => last_comparison
                .as_ref()
                .context("--again needs a side that is compiled, and a folder for the cache")?
                .narrow(&request.selection, again)?,
            None => Some(request.selection.clone()),
        };
        if let Some(selection) = selection {
            drafts.push(Draft {
                sides,
                selection,
                last_comparison,
            });
        }
    }
    match &request.again {
        Some(again) if drafts.is_empty() => bail!(NothingToRepeat::NoneFound(again.participle())),
        _ => Ok(drafts),
    }
}

/// Whether the plan's GPU lacks a driver of `api`, and is measured on the other API all the same.
fn has_only_other_api(plan: &Plan, api: Api) -> bool {
    let other = if api == Api::Gl { Api::Vulkan } else { Api::Gl };
    let gpu = plan
        .side()
        .and_then(|side| Gpu::parse(side.gpu.as_ref()?).ok());
    gpu.is_some_and(|gpu| !gpu.has_driver(api))
        && !plan.view.corpus().apps_of(other.input_kind()).is_empty()
}

fn has_work(view: &CorpusView, api: Api) -> bool {
    // A shard may be empty.
    let is_shard =
        view.picks.selection.shard.is_some() && !view.corpus().apps_of(api.input_kind()).is_empty();
    is_shard || !view.picks.pipelines.is_empty()
}

fn apis_of(drafts: &[Draft], request: &Request) -> Vec<Option<Api>> {
    let named = drafts.iter().map(|draft| draft.sides.last_compiled()?.api);
    let apis: Vec<_> = named.collect();
    // Unless an API is named, the key tells.
    if matches!(request.purpose, Purpose::Pipeline(_)) && apis == [None] {
        return vec![Some(Api::Vulkan), Some(Api::Gl)];
    }
    apis
}

/// The API that a side names, or else the one that the corpus or the key calls for. `opened` has each side's corpus.
fn api_of(draft: &Draft, opened: &[Rc<Opened>], request: &Request) -> Result<Api> {
    let corpus = opened[opened.len() - 1].engine.corpus();
    let of_key =
        |opened: &Rc<Opened>| Some(opened.engine.corpus().input_kind(opened.only_pipeline()?));
    let usual = match &request.purpose {
        Purpose::Pipeline(key) => match opened.iter().rev().find_map(of_key) {
            Some(kind) => kind.usual_api(),
            None => corpus.input_kind(corpus.identify(key)?.0).usual_api(),
        },
        _ => corpus.usual_api,
    };
    let Some(side) = draft.sides.last_compiled() else {
        return Ok(usual);
    };
    // The request has held a named API against the saved run, which leaves only Vulkan to differ.
    if side.api.is_none() && usual != Api::Vulkan {
        let saved = draft
            .sides
            .sources()
            .find_map(|source| source.saved()?.provenance());
        match (saved, &draft.sides.head) {
            (Some(saved), Source::Compiled(_)) => bail!(Api::mismatch(saved.api(), usual)),
            (Some(saved), Source::Saved(_)) => bail!(Api::mismatch(usual, saved.api())),
            (None, _) => {}
        }
    }
    Ok(side.api.unwrap_or(usual))
}
