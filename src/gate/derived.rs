//! The statistics that the gate judges, and no driver reports.

use std::collections::HashMap;

use anyhow::Result;

use super::{Policy, widths};
use crate::diff::{Comparison, WhichRun};
use crate::model::Run;
use crate::model::listing::Effect;

/// Each counts the effects of one kind that a shader has lost, or those of any kind.
pub(super) const LOST_EFFECTS: [(&str, Option<Effect>); 6] = [
    ("lost-effects", None),
    ("lost-stores", Some(Effect::Store)),
    ("lost-atomics", Some(Effect::Atomic)),
    ("lost-barriers", Some(Effect::Barrier)),
    ("lost-exports", Some(Effect::Export)),
    ("lost-waits", Some(Effect::Wait)),
];

/// Copies of the base and the head with those statistics. Gives `None` if none is of use.
pub(super) fn with_derived_statistics(
    given: &Comparison,
    policy: &Policy,
) -> Result<Option<[Run; 2]>> {
    let mut limited = LOST_EFFECTS.to_vec();
    limited.retain(|(name, _)| {
        let mut stated = policy.limits.iter();
        given.head.second_look.code.is_some()
            && stated.any(|limit| limit.statistic.eq_ignore_ascii_case(name))
    });
    let has_widths = widths::has_widths(given);
    if limited.is_empty() && !has_widths {
        return Ok(None);
    }
    let unfiltered = given.unfiltered()?;
    let whole = unfiltered.as_ref().unwrap_or(given);
    let mut base = whole.base.clone();
    let mut head = whole.head.clone();
    if has_widths {
        widths::add_dispatch_widths(whole, WhichRun::Base, &mut base);
        widths::add_dispatch_widths(whole, WhichRun::Head, &mut head);
    }
    for (name, effect) in limited {
        // A shader whose code could not be read has no figure, which a limit does not let pass.
        let losses: HashMap<_, _> = whole
            .code_changes()
            .map(|(pair, change)| (pair.head.slot, change.map(|change| change.losses(effect))))
            .collect();
        base.table.fill_column(name, |_| Some(0));
        head.table
            .fill_column(name, |shader| match losses.get(&shader.slot) {
                Some(&count) => u32::try_from(count?).ok(),
                None => Some(0),
            });
    }
    Ok(Some([base, head]))
}
