//! Takes the targets of a review from the messages themselves.

use anyhow::Result;

use super::Message;
use super::ownership::{naming_of, naming_part};
use super::series::refuse_part_of_corpus;
use super::wording::{Target, Wording};
use crate::measure::{Circumstances, Measurer};
use crate::model::{Api, InputKind, Side, SideOptions};
use crate::report::review::UnmeasuredTarget;
use crate::request::{Request, Sides};

/// A name in a message that could be checked.
struct Wanted {
    /// Any of these chips would do, and the first is the usual one.
    chips: Vec<String>,
    input_kind: InputKind,
}

/// Unless the user has chosen a GPU, gives `request` those that the messages of `range` name.
///
/// Returns `None` if it leaves the choice to the user, and otherwise the targets that do not work.
/// The usual targets stay if the messages name none that does.
pub fn aim_at_named_targets(
    request: &mut Request,
    range: &str,
    circumstances: &Circumstances,
) -> Result<Option<Vec<UnmeasuredTarget>>> {
    let typed = request.heads_for(&SideOptions {
        ignores_defaults: true,
        ..request.stated.clone()
    })?;
    let usual: Vec<Side> = request.compiled_sides().cloned().collect();
    let is_chosen = typed
        .iter()
        .any(|side| side.gpu.is_some() || side.device.is_some());
    let Some(template) = usual.first().filter(|_| !is_chosen) else {
        return Ok(None);
    };
    let label = template
        .label
        .clone()
        .or((template.api == Some(Api::Zink)).then(|| "zink".to_owned()));
    let builder = circumstances.builder(request);
    let repository = builder.repository()?;
    let mut wanted = Vec::new();
    let range = repository.range(range)?;
    repository.refuse_merges(&range)?;
    for commit in &range.commits {
        let text = repository.message(commit)?;
        wanted.extend(wanted_by(
            &Message::read(&String::from_utf8_lossy(&text)),
            label.as_deref(),
        ));
    }

    let usual_targets = std::mem::take(&mut request.targets);
    let mut working = Vec::new();
    let mut unmeasured = Vec::new();
    for (chip, input_kind) in choose(wanted, &usual) {
        let mut apis = usual
            .iter()
            .map(|side| side.api.unwrap_or(input_kind.usual_api()));
        let Some(api) = apis.find(|api| api.input_kind() == input_kind) else {
            continue;
        };
        let side = Side {
            gpu: Some(chip.clone()),
            api: Some(api),
            ..template.clone()
        };
        request.targets = vec![Sides {
            base: None,
            head: side.into(),
        }];
        // One GPU that cannot be built here must not end the review of the others. The cache keeps this run.
        let trial = Measurer::with(request, circumstances.clone(), |measurer| {
            refuse_part_of_corpus(measurer)?;
            measurer.run(&measurer.only_target().head.at(&range.start))
        });
        match trial {
            Ok(_) => working.append(&mut request.targets),
            Err(error) => unmeasured.push(UnmeasuredTarget {
                gpu: chip,
                api: api.to_string(),
                reason: format!("{error:#}"),
            }),
        }
    }
    request.targets = if working.is_empty() {
        usual_targets
    } else {
        working
    };
    Ok(Some(unmeasured))
}

fn wanted_by(message: &Message, label: Option<&str>) -> Vec<Wanted> {
    let target = |chip: &str, input_kind| Target::new(chip, label.map(str::to_owned), input_kind);
    let mut wanted = Vec::new();
    for block in message
        .blocks
        .iter()
        .filter(|block| !message.is_quoted(block))
    {
        let (text, _) = naming_part(&block.heading);
        let names = Wording::read(text, label).gpus;
        if let Some(input_kind) = block.input_kind
            && let Some(name) = names.into_iter().min_by_key(|name| name.chips.len())
            && naming_of(&block.heading, &target(&name.chips[0], input_kind)).is_ok()
        {
            wanted.push(Wanted {
                chips: name.chips,
                input_kind,
            });
        }
    }
    for claim in &message.claims {
        let wording = claim.wording(label);
        for name in &wording.gpus {
            for &input_kind in &wording.corpora {
                if claim.concerns(&target(&name.chips[0], input_kind)).is_ok() {
                    wanted.push(Wanted {
                        chips: name.chips.clone(),
                        input_kind,
                    });
                }
            }
        }
    }
    wanted
}

/// A generation gets a chip that another message names, or else one of the `usual` sides' if it can.
fn choose(mut wanted: Vec<Wanted>, usual: &[Side]) -> Vec<(String, InputKind)> {
    wanted.sort_by_key(|name| name.chips.len());
    let mut chosen = Vec::new();
    for Wanted { chips, input_kind } in wanted {
        if chips
            .iter()
            .any(|chip| chosen.contains(&(chip.clone(), input_kind)))
        {
            continue;
        }
        let is_usual = |chip: &&String| usual.iter().any(|side| side.gpu.as_ref() == Some(chip));
        chosen.push((
            chips.iter().find(is_usual).unwrap_or(&chips[0]).clone(),
            input_kind,
        ));
    }
    chosen
}
