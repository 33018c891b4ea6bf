//! Gives the HTML page the code of the shaders that it features.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use rayon::prelude::*;

use super::listing::Listings;
use super::{Capture, LiveSide, Representation, Specimen, diff, opcodes, source};
use crate::model::Notice;
use crate::model::listing::clean::{self, Cleaning};
use crate::report::{Report, ShaderCode, SourceListing, UnifiedDiff, keys_to_illustrate};
use crate::words::counted;

const CONTEXT: usize = 3;
/// The limit on one diff. It keeps a page with two diffs for each of two dozen shaders small.
const MAX_DIFF_BYTES: usize = 100_000;

/// The limit on one side's source and code, which the page holds beside each diff.
const MAX_SOURCE_BYTES: usize = 100_000;

/// Compiles the featured shaders again, with listings, and adds their code to `report`.
pub fn illustrate(sides: [LiveSide; 2], report: &mut Report) {
    let events = sides[1].engine.events();
    // A failure here must not lose the comparison, which is already done.
    match compile(sides, report) {
        Ok(code) => report.code = code,
        Err(error) => {
            let notice = Notice::warning(format_args!("the page has no code diffs: {error:#}"));
            events.tell(&notice);
            report.add_told_notice(&notice);
        }
    }
}

fn compile([base, head]: [LiveSide; 2], report: &Report) -> Result<Vec<ShaderCode>> {
    let corpus = head.engine.corpus();
    let mut featured = Vec::new();
    // For each pipeline of the head's corpus, its index in the base's.
    let mut pipelines = BTreeMap::new();
    for key in keys_to_illustrate(report) {
        let (pipeline, stage) = corpus.identify(&key)?;
        if let Some(in_base) = base.engine.corpus().counterpart(corpus, pipeline) {
            pipelines.insert(pipeline, in_base);
            featured.push((key, pipeline, stage));
        }
    }
    if pipelines.is_empty() {
        return Ok(Vec::new());
    }
    let count = counted(pipelines.len(), "pipeline");
    head.engine.events().step(format_args!(
        "compiling {count} again, for the page's code diffs"
    ));
    let capture = |LiveSide { engine, started }, pipelines: Vec<usize>| {
        let specimen = |pipeline| Specimen {
            engine,
            side: started,
            pipeline,
        };
        let captures = Capture::compile(&pipelines.into_iter().map(specimen).collect::<Vec<_>>());
        started.workers.dismiss();
        captures
    };
    let in_base = capture(base, pipelines.values().copied().collect())?;
    let in_head = capture(head, pipelines.keys().copied().collect())?;
    let pairs = in_base.into_iter().zip(in_head).map(<[Capture; 2]>::from);
    let captures: HashMap<_, _> = pipelines.into_keys().zip(pairs).collect();
    featured
        .into_par_iter()
        .map(|(key, pipeline, stage)| {
            let captures = &captures[&pipeline];
            let mut listings = Representation::MachineCode.listings(captures, &stage)?;
            for capture in captures {
                if let Some(failure) = &capture.failure {
                    listings.remarks.push(format!(
                        "The {} failed when asked for its code: {}.",
                        capture.label, failure.reason
                    ));
                }
            }
            Ok(ShaderCode {
                source: captures
                    .iter()
                    .filter_map(|capture| source_of(capture.specimen?, &stage))
                    .collect(),
                ..shader_code(key, &listings)
            })
        })
        .collect()
}

/// `show --source` tells why a shader has none.
fn source_of(specimen: Specimen, stage: &str) -> Option<SourceListing> {
    let corpus = specimen.engine.corpus();
    if !corpus.is_loose(specimen.pipeline) || source::obstacle(specimen.side).is_some() {
        return None;
    }
    let mut listing = source::source_listings(specimen, stage).ok()?.pop()?;
    let mut bytes = 0;
    let fitting = listing.lines.iter().take_while(|line| {
        bytes += line.text.len() + line.code.iter().map(String::len).sum::<usize>();
        bytes <= MAX_SOURCE_BYTES
    });
    let kept = fitting.count();
    listing.left_out = listing.lines.len() - kept;
    listing.lines.truncate(kept);
    Some(listing)
}

fn shader_code(key: String, listings: &Listings) -> ShaderCode {
    let remark = listings.remarks.join(" ");
    let [base, head] = &listings.texts[..] else {
        return ShaderCode {
            key,
            remark,
            ..ShaderCode::default()
        };
    };
    let base_code = clean::lines(&base.text, Cleaning::Code);
    let head_code = clean::lines(&head.text, Cleaning::Code);
    let diff_without_registers = limited_diff(
        &clean::lines(&base.text, Cleaning::WithoutRegisters),
        &clean::lines(&head.text, Cleaning::WithoutRegisters),
    );
    ShaderCode {
        key,
        remark: format!("{}: − before, + after. {remark}", listings.name),
        opcodes: opcodes::changes(&base_code, &head_code),
        diff: Some(limited_diff(&base_code, &head_code)),
        diff_without_registers: Some(diff_without_registers),
        source: Vec::new(),
    }
}

fn limited_diff(base: &[String], head: &[String]) -> UnifiedDiff {
    let mut lines = diff::unified(base, head, CONTEXT);
    let mut bytes = 0;
    let mut kept = 0;
    for line in &lines {
        bytes += line.len();
        if bytes > MAX_DIFF_BYTES {
            break;
        }
        kept += 1;
    }
    let left_out = lines.len() - kept;
    lines.truncate(kept);
    UnifiedDiff { lines, left_out }
}
