//! Says whether a change comes from the shaders' input, from glslang or from an unstable compiler.

use crate::diff::Comparison;
use crate::model::{Notice, Provenance};
use crate::words::first_few;

/// With one driver and the same options on both sides, only an edit or chance can change a shader.
/// This notice names the apps that were edited.
pub fn edited_with_same_driver(
    comparison: &Comparison,
    base: &Provenance,
    head: &Provenance,
) -> Option<Notice> {
    Some(Notice::note(format!(
        "both sides are the same driver with the same options, and {}",
        edits(comparison, base, head)?
    )))
}

/// Warns that an edit is mixed up with the change of driver or of options.
pub fn edited_with_other_driver(
    comparison: &Comparison,
    base: &Provenance,
    head: &Provenance,
) -> Option<Notice> {
    let notice = Notice::warning(format!(
        "the figures are not the driver's alone, since {}",
        edits(comparison, base, head)?
    ));
    Some(notice.with_advice("compile both sides from the same shaders"))
}

fn edits(comparison: &Comparison, base: &Provenance, head: &Provenance) -> Option<String> {
    let apps = first_few(comparison.affected_inputs().edited)?;
    let text = match (&base.remarks.glslang, &head.remarks.glslang) {
        (Some(base), Some(head)) if base != head => {
            format!(
                "the SPIR-V, which glslang {base} made for the base and {head} for the head, changed in {apps}"
            )
        }
        _ => format!("the shaders changed in {apps}"),
    };
    Some(text)
}

/// The warnings about changes that no edit explains, for one driver with the same options.
pub fn unexplained(comparison: &Comparison) -> Vec<Notice> {
    let inputs = comparison.affected_inputs();
    let mut facts = Vec::new();
    if let Some(apps) = first_few(inputs.same) {
        facts.push(format!(
            "the compiler is not deterministic: the driver, its options and the input are the same, \
             but shaders differ in {apps}"
        ));
    }
    // A history of shaders has one driver at all its commits.
    let revisions = [comparison.base, comparison.head].map(|run| {
        run.provenance
            .as_ref()
            .and_then(|made| made.revision.as_ref())
    });
    if !inputs.unknown.is_empty() && revisions[0] == revisions[1] {
        facts.push(
            "both sides are the same driver with the same options, so either the shaders changed \
             or the compiler is not deterministic"
                .to_owned(),
        );
    }
    let advice = "`shaderstat run --repeat 3` marks unstable shaders";
    facts
        .into_iter()
        .map(|fact| Notice::warning(fact).with_advice(advice))
        .collect()
}
