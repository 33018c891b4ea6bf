//! Spreads the sides over the GPUs and APIs that they name, or take from each other.

use anyhow::{Context, Result, bail, ensure};

use super::{Arguments, Sides, Source, saved};
use crate::formats::SavedRun;
use crate::formats::history::HistoryName;
use crate::model::{Api, Provenance, Side};
use crate::settings::Settings;

/// A side whose name has been looked up, and whose GPUs and APIs are still open.
pub(super) enum Named<'a> {
    Side(Side),
    File(SavedRun),
    /// The baseline of this name has a run for each of several GPUs.
    Baseline(&'a str, Vec<SavedRun>),
    /// The side holds the options that pick a track.
    History(HistoryName<'a>, Side),
}

impl Named<'_> {
    pub fn side(&self) -> Option<&Side> {
        match self {
            Self::Side(side) => Some(side),
            Self::File(_) | Self::Baseline(..) | Self::History(..) => None,
        }
    }

    /// The GPUs of a baseline that has several, with commas between them.
    fn gpus(&self) -> Option<String> {
        let Self::Baseline(_, runs) = self else {
            return None;
        };
        let gpus: Vec<_> = runs
            .iter()
            .filter_map(|run| Some(run.provenance()?.gpu))
            .collect();
        Some(gpus.join(","))
    }
}

/// What a side takes where it names no GPU or no API of its own.
struct Fallback {
    gpus: Option<String>,
    apis: Vec<Option<Api>>,
}

pub(super) fn spread(
    base: Option<Named>,
    head: Named,
    default_gpus: Option<String>,
    arguments: &Arguments,
    settings: &Settings,
) -> Result<Vec<Sides>> {
    let both = || base.iter().chain([&head]);
    let compiled = || both().filter_map(Named::side);
    let mut fallback = Fallback {
        gpus: compiled()
            .find_map(|side| side.gpu.clone())
            .or_else(|| {
                both().find_map(|named| match named {
                    Named::File(run) if both().any(|other| other.gpus().is_some()) => {
                        run.provenance()?.stand_in()
                    }
                    _ => None,
                })
            })
            .or_else(|| both().find_map(Named::gpus)),
        apis: if arguments.sides.takes_both_apis {
            vec![Some(Api::Vulkan), Some(Api::Gl)]
        } else {
            vec![compiled().find_map(|side| side.api)]
        },
    };

    let mut saved = Vec::new();
    for named in both().filter(|named| named.side().is_none()) {
        saved.extend(sources(named, &fallback, arguments, settings)?);
    }
    let provenance = saved.iter().find_map(|source| source.saved()?.provenance());
    if fallback.gpus.is_none() && compiled().all(|side| side.device.is_none()) {
        let takes_one = !arguments.takes_several_targets || !saved.is_empty();
        fallback.gpus = match &provenance {
            Some(provenance) => provenance.stand_in(),
            None if takes_one => gpu_names(default_gpus.as_deref()).swap_remove(0),
            None => default_gpus,
        };
    }
    let saved_api = provenance.as_ref().map(Provenance::api);
    if fallback.apis == [None] {
        // Vulkan is left to the corpus, which then tells of the programs that it leaves out.
        fallback.apis = vec![saved_api.filter(|&api| api != Api::Vulkan)];
    }

    let heads = sources(&head, &fallback, arguments, settings)?;
    let bases = match &base {
        Some(base) => sources(base, &fallback, arguments, settings)?
            .into_iter()
            .map(Some)
            .collect(),
        None => vec![None; heads.len()],
    };
    ensure!(
        bases.len() == heads.len(),
        "the base has {} GPUs and the head {}; a saved run has one, so compare one GPU at a time",
        bases.len(),
        heads.len()
    );
    ensure!(
        heads.len() == 1 || arguments.takes_several_targets,
        "this command takes one GPU and one API; run it once for each (`compare` takes a list)"
    );
    let targets: Vec<_> = bases
        .into_iter()
        .zip(heads)
        .map(|(base, head)| Sides { base, head })
        .collect();
    for sides in &targets {
        check_one_api(sides, saved_api)?;
    }
    Ok(targets)
}

/// One source for each GPU and API. A file stays one.
fn sources(
    named: &Named,
    fallback: &Fallback,
    arguments: &Arguments,
    settings: &Settings,
) -> Result<Vec<Source>> {
    let on_each_target = |side: &Side| {
        let apis = match side.api {
            Some(api) if !arguments.sides.takes_both_apis => vec![Some(api)],
            _ => fallback.apis.clone(),
        };
        let mut sides = Vec::new();
        for gpu in gpu_names(side.gpu.as_deref().or(fallback.gpus.as_deref())) {
            for &api in &apis {
                sides.push(Side {
                    gpu: gpu.clone(),
                    api,
                    ..side.clone()
                });
            }
        }
        sides
    };
    match named {
        Named::File(file) => Ok(vec![Source::Saved(file.clone())]),
        Named::Baseline(name, runs) => {
            let of_gpu = |side: Side| {
                let is_of_gpu =
                    |run: &&SavedRun| run.provenance().map(|found| found.gpu) == side.gpu;
                let run = runs.iter().find(is_of_gpu).with_context(|| {
                    format!(
                        "the baseline {name} is of {}, and not of {gpu}; `shaderstat baseline save {name} PATH... --gpu {gpu}` adds that",
                        named.gpus().unwrap_or_default(),
                        gpu = side.gpu.as_deref().unwrap_or_default(),
                    )
                })?;
                Ok(Source::Saved(run.clone()))
            };
            on_each_target(&Side::default())
                .into_iter()
                .map(of_gpu)
                .collect()
        }
        Named::Side(side) => Ok(on_each_target(side).into_iter().map(Source::from).collect()),
        Named::History(name, side) => {
            let locate = |side: &Side| saved::in_history(name, side, settings).map(Source::Saved);
            on_each_target(side).iter().map(locate).collect()
        }
    }
}

/// Each name in a list once, or one `None` for no list. An empty name stays, to be refused as unknown.
fn gpu_names(list: Option<&str>) -> Vec<Option<String>> {
    let Some(list) = list else {
        return vec![None];
    };
    let mut names = Vec::new();
    for name in list.split(',').map(|name| name.trim().to_ascii_lowercase()) {
        let is_wanted = !name.is_empty() || names.is_empty();
        if is_wanted && !names.contains(&name) {
            names.push(name);
        }
    }
    names.into_iter().map(Some).collect()
}

fn check_one_api(sides: &Sides, saved_api: Option<Api>) -> Result<()> {
    let api_of = |source: &Source| match source {
        Source::Compiled(side) => side.api,
        Source::Saved(_) => saved_api,
    };
    if let Some(base) = sides.base.as_ref().and_then(api_of)
        && let Some(head) = api_of(&sides.head)
        && base != head
    {
        bail!(Api::mismatch(base, head));
    }
    Ok(())
}
