//! Counts how often each opcode occurs on either side.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use anyhow::{Result, anyhow};

use super::LiveSide;
use super::listing::StandIn;
use crate::diff::{Comparison, WhichRun};
use crate::engine::{Engine, Listed};
use crate::model::listing::{ACO_IR, Census, NO_DISASSEMBLER, OpcodeCount};
use crate::model::{Notice, stage_keys};
use crate::process::locked;
use crate::report::Report;

/// The opcodes whose count differs between two cleaned listings, with the largest change first.
pub fn changes(base: &[String], head: &[String]) -> Vec<OpcodeCount> {
    Census::of(base).opcodes_against(&Census::of(head))
}

/// Adds to `report` the opcodes whose count changed over all its affected shaders.
pub fn add_opcodes([base_side, head_side]: [LiveSide; 2], report: &mut Report) -> Result<()> {
    let in_base = affected_stages(base_side.engine, WhichRun::Base, &report.comparison);
    let in_head = affected_stages(head_side.engine, WhichRun::Head, &report.comparison);
    let counted = count_on(base_side, &in_base, Choice::Last)
        .and_then(|base| Ok((base, count_on(head_side, &in_head, Choice::Last)?)));
    let (mut base, mut head) = match counted {
        // The rest of the report stands, and so do those of the other GPUs.
        Err(error) if error.is::<NoCode>() => {
            let notice = Notice::warning(format_args!("--opcodes is left out: {error}"));
            head_side.engine.events().tell(&notice);
            report.add_told_notice(&notice);
            return Ok(());
        }
        other => other?,
    };
    let stand_ins: BTreeSet<_> = base.stand_ins.union(&head.stand_ins).copied().collect();
    let mut stand_in = stand_ins.last().copied().flatten();
    // Listings of different forms spell opcodes differently, so all take the one form that they share.
    if stand_ins.len() > 1 {
        base = count_on(base_side, &in_base, Choice::EarlyIr)?;
        head = count_on(head_side, &in_head, Choice::EarlyIr)?;
        stand_in = Some(StandIn::EarlyIr);
    }
    if let Some(stand_in) = stand_in {
        let origin = match stand_in {
            StandIn::FinalIr => "of the final code",
            StandIn::EarlyIr => "from before register allocation, which shows no waits or copies",
        };
        let notice = Notice::note(format_args!(
            "{NO_DISASSEMBLER}, so the opcodes are those of ACO's IR {origin}"
        ));
        head_side.engine.events().tell(&notice);
        report.add_told_notice(&notice);
    }
    report.opcodes = Some(base.census.opcodes_against(&head.census));
    Ok(())
}

/// Which of a shader's listings is counted.
#[derive(Clone, Copy)]
enum Choice {
    /// The machine code, or the nearest to it that the driver prints.
    Last,
    EarlyIr,
}

/// The key of a shader that has no listing.
#[derive(Debug, thiserror::Error)]
#[error("the driver offers no code of {0}")]
struct NoCode(String);

/// The opcodes of one side's affected shaders.
#[derive(Default)]
struct SideOpcodes {
    census: Census,
    /// The forms of the listings that were counted. `None` stands for machine code.
    stand_ins: BTreeSet<Option<StandIn>>,
}

/// For each pipeline's index in the corpus, the stages of its affected shaders.
type AffectedStages = BTreeMap<usize, Vec<String>>;

fn affected_stages(engine: &Engine, side: WhichRun, comparison: &Comparison) -> AffectedStages {
    let mut affected = AffectedStages::new();
    for pair in comparison.changed() {
        if let Some(app) = comparison.apps()[pair.app()].index_in(side)
            && let Some(pipeline) = engine.corpus().find(app, pair.head.pipeline())
        {
            let stage = comparison.head.numbered_stage(pair.head).into_owned();
            affected.entry(pipeline).or_default().push(stage);
        }
    }
    affected
}

fn count_on(
    LiveSide { engine, started }: LiveSide,
    affected: &AffectedStages,
    choice: Choice,
) -> Result<SideOpcodes> {
    if affected.is_empty() {
        return Ok(SideOpcodes::default());
    }
    let pipelines: Vec<usize> = affected.keys().copied().collect();
    let opcodes = Mutex::new(SideOpcodes::default());
    engine.examine_listings(
        started,
        &pipelines,
        |copies, Listed { outcome, listings }| {
            let key = engine.corpus().key(copies[0]);
            let compiled = outcome.as_ref().map_err(|failure| {
                anyhow!(
                    "{key} {} when asked for its code; run without --opcodes",
                    failure.summary()
                )
            })?;
            for (shader, stage) in stage_keys(&compiled.executables).iter().enumerate() {
                let times = copies
                    .iter()
                    .filter(|copy| affected[copy].contains(stage))
                    .count();
                if times == 0 {
                    continue;
                }
                let mut own = listings
                    .iter()
                    .filter(|listing| listing.executable == shader);
                let listing = match choice {
                    Choice::Last => own.find(|listing| listing.is_final),
                    Choice::EarlyIr => own.find(|listing| listing.name == ACO_IR),
                };
                let listing = listing.ok_or_else(|| NoCode(format!("{key}/{stage}")))?;
                let text = listing.text.text()?;
                let stand_in = match listing.name.as_str() {
                    ACO_IR => Some(StandIn::EarlyIr),
                    _ => listing.is_stand_in.then_some(StandIn::FinalIr),
                };
                let mut opcodes = locked(&opcodes);
                opcodes.census.add(text.lines(), times);
                opcodes.stand_ins.insert(stand_in);
            }
            Ok(())
        },
    )?;
    Ok(std::mem::take(&mut *locked(&opcodes)))
}
