//! Holds the figures that a block claims against the measured ones.

use super::blocks::{Claimed, ClaimedStatistic};
use super::effect::{Effect, MeasuredStatistic};
use super::lines::Sum;
use crate::diff::Change;
use crate::model::Amount;
use crate::report::review::{BlockVerdict, Direction, StatisticReview};

/// A corpus of more than this many times our size has figures that ours cannot replace.
const MUCH_LARGER: f64 = 10.0;
/// shader-db does not count its shaders, and a rebase moves its totals. Within this share of ours,
/// they are taken for those of the same corpus.
const DRIFT: f64 = 0.02;
/// Below this percentage, two corpora often differ in the sign of an honest change.
const SLIGHT_PERCENT: f64 = 0.5;
/// The scripts list every statistic that moves, so a block that lacks one which gets this many percent worse hides it.
const GLARING_PERCENT: f64 = 10.0;
/// The scripts print two decimals.
const ROUNDING: f64 = 0.0101;

#[derive(Clone, Copy, PartialEq)]
pub enum CorpusSize {
    Same,
    Other,
    MuchLarger,
}

/// How the corpus behind a block compares with ours.
pub fn corpus_size(claimed: &Claimed, effect: &Effect) -> CorpusSize {
    let (theirs, ours, drift) = if let Some(share) = claimed.share {
        (share.matched as f64, effect.share.matched as f64, 0.0)
    } else if let Some((theirs, ours)) = largest_total(claimed, effect) {
        (theirs.to_f64(), ours.to_f64(), DRIFT)
    } else {
        return CorpusSize::Other;
    };
    if theirs > ours * MUCH_LARGER {
        CorpusSize::MuchLarger
    } else if (theirs - ours).abs() <= ours * drift {
        CorpusSize::Same
    } else {
        CorpusSize::Other
    }
}

/// The largest claimed sum over all shaders before the commit, and ours of the same statistic.
fn largest_total(claimed: &Claimed, effect: &Effect) -> Option<(Amount, Amount)> {
    let totals = claimed.statistics.iter().filter_map(|(name, statistic)| {
        Some((
            statistic.all?.change.before,
            effect.statistic(name)?.all.before,
        ))
    });
    totals.max()
}

/// Whether the block has the measured figures, in whatever order, spelling and layout.
pub fn is_up_to_date(claimed: &Claimed, effect: &Effect) -> bool {
    let mut unclaimed: Vec<&MeasuredStatistic> = effect
        .statistics
        .iter()
        .filter(|statistic| statistic.is_in_block)
        .collect();
    for (name, statistic) in &claimed.statistics {
        let Some(measured) = effect
            .statistic(name)
            .filter(|measured| statistic.matches(measured))
        else {
            return false;
        };
        unclaimed.retain(|other| other.column != measured.column);
    }
    unclaimed.is_empty()
        && claimed.share.is_none_or(|share| share == effect.share)
        && (claimed.lost, claimed.gained) == (effect.lost, effect.gained)
}

impl ClaimedStatistic<'_> {
    fn matches(&self, measured: &MeasuredStatistic) -> bool {
        self.all
            .is_none_or(|sum| sum.matches(measured.all, measured.split))
            && self
                .affected
                .is_none_or(|sum| sum.matches(measured.affected, measured.split))
            && self.helped.is_none_or(|shaders| shaders == measured.helped)
            && self.hurt.is_none_or(|shaders| shaders == measured.hurt)
    }
}

impl Sum {
    fn matches(&self, measured: Change, split: [Amount; 2]) -> bool {
        let is_close = |one: Amount, other: Amount| (one - other).abs().to_f64() <= ROUNDING;
        let before = measured.before;
        let split_matches = |percents: [f64; 2]| {
            let mut parts = percents.into_iter().zip(split);
            parts.all(|(percent, delta)| {
                is_percent_of(
                    percent,
                    Change {
                        before,
                        after: before + delta,
                    },
                )
            })
        };
        is_close(self.change.before, before)
            && is_close(self.change.after, measured.after)
            && self
                .percent
                .is_none_or(|percent| is_percent_of(percent, measured))
            && self.split.is_none_or(split_matches)
    }
}

fn is_percent_of(percent: f64, change: Change) -> bool {
    // report-fossil.py calls a change from or to zero infinite.
    if percent.is_infinite() {
        return change.before == Amount::ZERO || change.after == Amount::ZERO;
    }
    (percent - change.percent()).abs() <= ROUNDING
}

/// The claimed statistics beside the measured ones, and then the main ones that only we saw move.
pub fn side_by_side(claimed: &Claimed, effect: &Effect) -> Vec<StatisticReview> {
    let is_same_corpus = corpus_size(claimed, effect) == CorpusSize::Same;
    let is_main = |name: &&str| {
        effect
            .statistic(name)
            .is_some_and(|measured| measured.is_main)
    };
    let has_main = claimed.statistics.keys().any(is_main);
    let mut unclaimed: Vec<&MeasuredStatistic> = effect.statistics.iter().collect();
    let mut rows = Vec::new();
    for (name, statistic) in &claimed.statistics {
        let (Some(measured), Some(sum)) =
            (effect.statistic(name), statistic.affected.or(statistic.all))
        else {
            continue;
        };
        unclaimed.retain(|other| other.column != measured.column);
        let ours = if statistic.affected.is_some() {
            measured.affected
        } else {
            measured.all
        };
        let is_judged = (measured.is_main || !has_main) && sum.change.differs();
        rows.push(StatisticReview {
            name: (*name).to_owned(),
            claimed: Some(sum.change),
            claimed_percent: sum.percent.filter(|percent| percent.is_finite()),
            measured: ours,
            direction: is_judged.then(|| direction(sum.change, ours, is_same_corpus)),
        });
    }
    // A block that was cut down to one measure of size hides nothing if that one shows the growth.
    let admits_growth = rows.iter().any(|row| {
        let is_size = effect
            .statistic(&row.name)
            .is_some_and(|measured| measured.is_size);
        is_size
            && row
                .claimed
                .is_some_and(|change| change.after > change.before)
    });
    for measured in unclaimed {
        if measured.is_in_block && (measured.is_main || is_same_corpus) {
            let is_glaring = measured.is_size
                && !admits_growth
                && measured.affected.percent() >= GLARING_PERCENT
                && claimed.share.is_some();
            rows.push(StatisticReview {
                name: measured.name.clone(),
                claimed: None,
                claimed_percent: None,
                measured: measured.affected,
                direction: is_glaring.then_some(Direction::Disagrees),
            });
        }
    }
    rows
}

fn direction(claimed: Change, measured: Change, is_same_corpus: bool) -> Direction {
    let is_slight = |change: Change| change.percent().abs() < SLIGHT_PERCENT;
    if claimed.after.cmp(&claimed.before) == measured.after.cmp(&measured.before) {
        Direction::Agrees
    } else if is_same_corpus {
        Direction::Disagrees
    } else if !measured.differs() {
        Direction::NotReached
    } else if is_slight(claimed) && is_slight(measured) {
        Direction::TooSlight
    } else {
        Direction::Disagrees
    }
}

/// `rows` are those of [`side_by_side`]. Only a block that `--amend` can renew is called stale.
pub fn verdict(
    claimed: &Claimed,
    effect: &Effect,
    rows: &[StatisticReview],
    is_ours: bool,
) -> BlockVerdict {
    if is_up_to_date(claimed, effect) {
        return BlockVerdict::UpToDate;
    }
    if is_ours && corpus_size(claimed, effect) == CorpusSize::Same {
        return if effect.needs_block {
            BlockVerdict::Stale
        } else {
            BlockVerdict::Needless
        };
    }
    let has = |direction| rows.iter().any(|row| row.direction == Some(direction));
    let contradicts_itself = |sum: Sum| {
        let percent = sum
            .percent
            .filter(|percent| percent.is_finite() && percent.abs() >= SLIGHT_PERCENT);
        sum.change.before > Amount::ZERO
            && percent.is_some_and(|percent| percent * sum.change.percent() < 0.0)
    };
    let mut sums = claimed
        .statistics
        .values()
        .flat_map(|statistic| [statistic.all, statistic.affected])
        .flatten();
    if sums.any(contradicts_itself) {
        return BlockVerdict::Inconsistent;
    }
    if claimed.share.is_some_and(|share| share.affected == 0) {
        return if effect.needs_block {
            BlockVerdict::Disagrees
        } else {
            BlockVerdict::Agrees
        };
    }
    // Such a block claims only that the code of some shaders changes.
    let claims_no_figure = claimed.share.is_some() && claimed.statistics.is_empty();
    if has(Direction::Disagrees) {
        BlockVerdict::Disagrees
    } else if has(Direction::Agrees) || (claims_no_figure && effect.needs_block) {
        BlockVerdict::Agrees
    } else if has(Direction::TooSlight) {
        BlockVerdict::TooSlight
    } else {
        BlockVerdict::NotReached
    }
}
