//! The totals that one shader makes most of.

use std::cmp::Reverse;

use serde::Serialize;

use super::{Change, Comparison};
use crate::model::Amount;
use crate::model::catalogue::Role;

/// With fewer affected shaders, it goes without saying.
const LEAST_AFFECTED: usize = 3;

#[derive(Serialize)]
pub struct Dominant {
    pub statistic: String,
    pub key: String,
    pub change: Change,
    /// The change in the total.
    pub total: Amount,
}

impl Comparison<'_> {
    /// The shaders that make over half of the change in a main total, and more than twice as much as any other.
    pub fn dominant_shaders(&self) -> Vec<Dominant> {
        let mut found = Vec::new();
        if self.affected_count() < LEAST_AFFECTED {
            return found;
        }
        for (statistic, total) in self.totals() {
            if !total.all.differs() || matches!(statistic.role, Role::Other | Role::Counter) {
                continue;
            }
            let mut leaders = Vec::new();
            for entry in self.changes_in(statistic) {
                leaders.push(entry);
                leaders.sort_by_key(|(_, change)| Reverse(change.delta().abs()));
                leaders.truncate(2);
            }
            let Some(&(pair, change)) = leaders.first() else {
                continue;
            };
            let own = change.delta().millionths();
            let next = leaders
                .get(1)
                .map_or(0, |(_, next)| next.delta().millionths());
            let net = total.all.delta().millionths();
            if own.signum() == net.signum()
                && 2 * own.abs() > net.abs()
                && own.abs() > 2 * next.abs()
            {
                found.push(Dominant {
                    statistic: statistic.name.to_owned(),
                    key: self.key(pair),
                    change,
                    total: total.all.delta(),
                });
            }
        }
        found
    }
}
