//! The first pass, or else the first listing, at which two sides differ.

pub(super) mod aco;
mod dumps;
mod partings;

use anyhow::Result;

use super::{Capture, Specimen, View, diff, stage};
use crate::diff::WhichRun;
use crate::model::listing::ACO_IR;
use crate::model::listing::clean::{self, Cleaning};
use crate::model::{Listing, PipelineKind, without_width};
use crate::report::{AcoParting, Explanation, Passes, ShownParting};
use dumps::{Trace, renumbered};

const VARIABLE: &str = "NIR_DEBUG";
/// Each stage's key, and Mesa's name for it in flags such as `print_vs`.
const PRINTABLE: [(&str, &str); 8] = [
    ("vs", "vs"),
    ("tcs", "tcs"),
    ("tes", "tes"),
    ("gs", "gs"),
    ("fs", "fs"),
    ("task", "ts"),
    ("mesh", "ms"),
    ("cs", "cs"),
];

impl View {
    /// Explains each shader that `typed` names. `captures` are those of `specimens`, with the base first.
    pub fn explain(
        &self,
        specimens: [Specimen; 2],
        typed: &str,
        captures: &[Capture],
    ) -> Result<Vec<Explanation>> {
        let [base, head] = specimens;
        let key = head.key();
        let kind = head.engine.corpus().pipelines[head.pipeline].id.kind;
        let silent = [base.side, head.side]
            .into_iter()
            .find(|side| side.workers.launch.strings.nir_passes().is_empty());
        let mut explanations = Vec::new();
        for stage in stage::choose(&key, typed, &Capture::stages(captures))? {
            let passes = match silent {
                Some(side) => Passes::NotPrinted(side.label.clone()),
                None => {
                    let flags = print_flags(kind, stage);
                    let base_log = base.printed(&[(VARIABLE, &flags)])?;
                    let head_log = head.printed(&[(VARIABLE, &flags)])?;
                    self.compare_passes(&Trace::read(&base_log), &Trace::read(&head_log), captures)
                }
            };
            let is_listed = captures.iter().all(|capture| {
                let shader = capture.shader(stage);
                shader.is_some_and(|shader| !shader.listings.is_empty())
            });
            let listing = self.first_differing_listing(captures, stage);
            let mut aco = None;
            if listing
                .as_ref()
                .is_some_and(|(name, _)| !name.contains("NIR"))
            {
                aco = self.parting_in_aco(specimens, stage, captures)?;
            }
            explanations.push(Explanation {
                key: format!("{key}/{stage}"),
                passes,
                aco,
                listing,
                is_listed,
            });
        }
        Ok(explanations)
    }

    /// Gives `None` unless both sides print ACO's programs, and some of those differ.
    fn parting_in_aco(
        &self,
        [base, head]: [Specimen; 2],
        stage: &str,
        captures: &[Capture],
    ) -> Result<Option<AcoParting>> {
        if !["radv", "radeonsi"].contains(&head.side.provenance.driver.as_str()) {
            return Ok(None);
        }
        let base_log = base.printed(&aco::SWITCHES)?;
        let head_log = head.printed(&aco::SWITCHES)?;
        let mut equal_after = None;
        let mut passes = Vec::new();
        for step in &aco::STEPS {
            let program = |log: &str, capture: &Capture| match step.heading {
                Some(heading) => aco::programs(log, heading, stage),
                None => Some(capture.shader(stage)?.listing(ACO_IR)?.text.clone()),
            };
            passes.extend(Some(step.passes).filter(|passes| !passes.is_empty()));
            let (Some(base), Some(head)) = (
                program(&base_log, &captures[0]),
                program(&head_log, &captures[1]),
            ) else {
                continue;
            };
            if renumbered(&base) != renumbered(&head) {
                return Ok(Some(AcoParting {
                    step: step.name,
                    equal_after,
                    passes: passes.join("; "),
                    diff: self.nir_diff(&base, &head),
                }));
            }
            equal_after = Some(step.name);
            passes.clear();
        }
        Ok(None)
    }

    fn compare_passes(&self, base: &Trace, head: &Trace, captures: &[Capture]) -> Passes {
        for (trace, capture) in [base, head].into_iter().zip(captures) {
            if trace.states.is_empty() {
                return Passes::NotPrinted(capture.label.to_owned());
            }
        }
        // What the other side did after one had failed is no difference between them.
        let (capture, failed, other) = match &captures[0].failure {
            Some(_) => (&captures[0], base, head),
            None => (&captures[1], head, base),
        };
        if capture.failure.is_some() && failed.is_start_of(other) {
            let last_pass = failed.last_pass().unwrap_or_default();
            return Passes::EqualUntilFailure(capture.label.to_owned(), last_pass.to_owned());
        }

        let mut shown = Vec::new();
        for parting in partings::partings(base, head) {
            let is_skipped = match parting.side {
                Some(WhichRun::Base) => head.skipped.contains(&parting.pass),
                Some(WhichRun::Head) => base.skipped.contains(&parting.pass),
                None => false,
            };
            // The first parting is what was asked for, and a lasting one is why the code differs.
            let diff = if shown.is_empty() || parting.meeting.is_none() {
                self.nir_diff(parting.base_text, parting.head_text)
            } else {
                Vec::new()
            };
            shown.push(ShownParting {
                pass: parting.pass.to_owned(),
                side: parting.side,
                is_skipped,
                is_first: parting.is_first,
                meeting: parting.meeting.map(|passes| passes.map(str::to_owned)),
                diff,
            });
        }
        Passes::Parted(shown)
    }

    /// Diffs with Mesa's numbers or with fresh ones, whichever is shorter. Mesa's mostly agree,
    /// whereas numbering afresh shifts everything after a removed value.
    fn nir_diff(&self, base: &str, head: &str) -> Vec<String> {
        let as_printed = self.diff(base, head);
        let afresh = diff::unified(&renumbered(base), &renumbered(head), self.context);
        [as_printed, afresh]
            .into_iter()
            .filter(|lines| !lines.is_empty())
            .min_by_key(Vec::len)
            .unwrap_or_default()
    }

    /// Returns the listing's name and its diff.
    fn first_differing_listing(
        &self,
        captures: &[Capture],
        stage: &str,
    ) -> Option<(String, Vec<String>)> {
        let base_shader = captures[0].shader(stage)?;
        let head_shader = captures[1].shader(stage)?;
        for listing in &base_shader.listings {
            let name = &listing.name;
            let head_code = head_shader.listing(name).and_then(Listing::code);
            let (Some(base), Some(head)) = (listing.code(), head_code) else {
                continue;
            };
            if name.contains("NIR") {
                if renumbered(base) != renumbered(head) {
                    return Some((name.clone(), self.nir_diff(base, head)));
                }
            } else if clean::lines(base, Cleaning::Code) != clean::lines(head, Cleaning::Code) {
                return Some((name.clone(), self.diff(base, head)));
            }
        }
        None
    }
}

/// The flags of `NIR_DEBUG` that print the stages that a shader is made from, or else all stages.
fn print_flags(kind: PipelineKind, stage: &str) -> String {
    const ALL_STAGES: &str = "print";
    if kind == PipelineKind::RayTracing {
        return ALL_STAGES.to_owned();
    }
    let mut flags = Vec::new();
    for part in without_width(stage::without_number(stage)).split('_') {
        match PRINTABLE.iter().find(|(key, _)| *key == part) {
            Some((_, name)) => flags.push(format!("print_{name}")),
            None => return ALL_STAGES.to_owned(),
        }
    }
    flags.join(",")
}
