//! How much worse a statistic may get.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result, ensure};

use super::defaults;
use crate::diff::Statistic;
use crate::model::Amount;
use crate::model::catalogue::Role;

/// Names the instruction count of every driver, whatever its reports call it.
const INSTRUCTIONS: &str = "Instrs";
const DECIMALS: usize = 6;
/// 100%, in the millionths that an [`Amount`] counts.
const WHOLE: i128 = 100_000_000;
/// Suggested percentages are rounded up to 0.01.
const PERCENT_STEP: i128 = 10_000;

/// What a limit is held against.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    Total,
    App,
    Shader,
}

impl Scope {
    pub const ALL: [Self; 3] = [Self::Total, Self::App, Self::Shader];

    pub fn option(self) -> &'static str {
        match self {
            Self::Total => "--max",
            Self::App => "--max-per-app",
            Self::Shader => "--max-per-shader",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    /// A percentage of the base's value.
    Percent(Amount),
    Units(Amount),
    Unlimited,
}

/// By how much a value got worse, and what it was before.
#[derive(Clone, Copy, Debug)]
pub struct Worsening {
    pub before: Amount,
    /// Negative where it got better.
    pub worse_by: Amount,
}

impl Worsening {
    /// It is infinite for growth from zero.
    pub fn percent(self) -> f64 {
        self.worse_by.to_f64() / self.before.abs().to_f64() * 100.0
    }
}

impl Limit {
    /// Exactly the limit passes. No percentage permits growth from zero.
    pub fn permits(self, worsening: Worsening) -> bool {
        worsening.worse_by.millionths() <= self.allowance(worsening.before)
    }

    /// Whether it lets a value that was `before` get worse than `other` does.
    pub fn is_looser_than(self, other: Self, before: Amount) -> bool {
        match (self, other) {
            (Self::Percent(own), Self::Percent(others)) => own > others,
            _ => self.allowance(before) > other.allowance(before),
        }
    }

    /// How many millionths worse a value that was `before` may get.
    fn allowance(self, before: Amount) -> i128 {
        match self {
            Self::Unlimited => i128::MAX,
            Self::Units(units) => units.millionths(),
            Self::Percent(percent) => {
                let size = before.abs().millionths();
                let percent = percent.millionths();
                // size * percent / WHOLE, in two parts so that large sums do not overflow.
                (size / WHOLE)
                    .saturating_mul(percent)
                    .saturating_add((size % WHOLE).saturating_mul(percent) / WHOLE)
            }
        }
    }

    /// A tight limit that permits all `worsenings`. It is a percentage if `self` is one and some
    /// percentage permits them.
    pub fn raised_for(self, worsenings: &[Worsening]) -> Self {
        let hurt = || {
            worsenings
                .iter()
                .filter(|worsening| worsening.worse_by > Amount::ZERO)
        };
        let percent = hurt()
            .map(|worsening| worsening.percent())
            .fold(0.0, f64::max);
        if matches!(self, Self::Percent(_)) && percent < 1e6 {
            let from_below = (percent * 100.0) as i128..;
            return from_below
                .map(|steps| Self::Percent(Amount::from_millionths(steps * PERCENT_STEP)))
                .find(|limit| hurt().all(|&worsening| limit.permits(worsening)))
                .unwrap_or(Self::Unlimited);
        }
        let units = hurt().map(|worsening| worsening.worse_by).max();
        Self::Units(units.unwrap_or_default())
    }
}

impl FromStr for Limit {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        if text.eq_ignore_ascii_case("none") {
            return Ok(Self::Unlimited);
        }
        ensure!(
            !text.starts_with('-'),
            "the limit {text:?} is negative; leave out the sign, since a limit says how much worse \
             a statistic may get, whichever way that is"
        );
        let limit = match text.strip_suffix('%') {
            Some(number) => decimal(number.trim_end()).map(Self::Percent),
            None => decimal(text).map(Self::Units),
        };
        limit.with_context(|| {
            format!(
                "{text:?} is not a limit; write a percentage such as 0.5%, a number of units such \
                 as 1200, or none (with no comma, and at most {DECIMALS} decimals)"
            )
        })
    }
}

fn decimal(text: &str) -> Option<Amount> {
    let text = text.strip_prefix('+').unwrap_or(text);
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let is_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    if !is_digits(whole) || !is_digits(fraction) || whole.len() + fraction.len() == 0 {
        return None;
    }
    let fraction = Some(fraction.trim_end_matches('0')).filter(|rest| rest.len() <= DECIMALS)?;
    let millionths = format!("{whole}{fraction:0<DECIMALS$}").parse().ok()?;
    Some(Amount::from_millionths(millionths))
}

impl fmt::Display for Limit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Percent(percent) => write!(formatter, "{percent}%"),
            Self::Units(units) => write!(formatter, "{units}"),
            Self::Unlimited => formatter.write_str("none"),
        }
    }
}

/// A part of a whole, in percent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Share(Amount);

impl Share {
    /// It is rounded down to 0.01%.
    pub fn of(part: usize, whole: usize) -> Self {
        let exact = part as i128 * WHOLE / whole.max(1) as i128;
        Self(Amount::from_millionths(exact - exact % PERCENT_STEP))
    }

    pub fn is_reached_by(self, part: usize, whole: usize) -> bool {
        part as i128 * WHOLE >= whole as i128 * self.0.millionths()
    }
}

impl FromStr for Share {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let percent = decimal(text.trim().trim_end_matches('%').trim_end());
        percent
            .filter(|percent| percent.millionths() <= WHOLE)
            .map(Self)
            .with_context(|| format!("{text:?} is not a percentage from 0 to 100, such as 95%"))
    }
}

impl fmt::Display for Share {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}%", self.0)
    }
}

/// A name for several statistics, which means the same on every driver. The widest comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Group {
    All,
    Occupancy,
    EstimatedCycles,
}

impl Group {
    pub fn named(typed: &str) -> Option<Self> {
        match typed.to_lowercase().as_str() {
            "all" => Some(Self::All),
            "occupancy" => Some(Self::Occupancy),
            "estimated-cycles" => Some(Self::EstimatedCycles),
            _ => None,
        }
    }

    fn includes(self, role: Role) -> bool {
        match self {
            Self::All => defaults::for_total(role) != Limit::Unlimited,
            Self::Occupancy => role == Role::Occupancy,
            Self::EstimatedCycles => role == Role::Cycles,
        }
    }
}

/// Whether the user means `statistic` by `typed`.
pub(super) fn names(typed: &str, statistic: &Statistic) -> bool {
    statistic.is_named(typed)
        || (statistic.role == Role::Instructions && typed.eq_ignore_ascii_case(INSTRUCTIONS))
        || Group::named(typed).is_some_and(|group| group.includes(statistic.role))
}

/// Reads `STAT=LIMIT`.
pub fn parse_limit_option(text: &str) -> Result<(String, Limit)> {
    let (name, limit) = text
        .split_once('=')
        .filter(|(name, limit)| !name.trim().is_empty() && !limit.contains('='))
        .context("expected one STAT=LIMIT, such as Instrs=0.5%; repeat the option for more")?;
    Ok((name.trim().to_owned(), limit.parse()?))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    fn limit(text: &str) -> Limit {
        text.parse().unwrap()
    }

    fn worsening(before: impl Into<i128>, worse_by: impl Into<i128>) -> Worsening {
        Worsening {
            before: Amount::whole(before),
            worse_by: Amount::whole(worse_by),
        }
    }

    #[test]
    fn limits_are_read_as_people_type_them() {
        for (typed, plain) in [
            (" +0.50 % ", "0.5%"),
            (".1%", "0.1%"),
            ("12.", "12"),
            ("0.000001000", "0.000001"),
            ("NONE", "none"),
        ] {
            assert_eq!(limit(typed).to_string(), plain);
        }
        let long = "9".repeat(40);
        for typed in [
            "",
            "%",
            ".",
            "-1%",
            "0,5%",
            "1e3",
            "nan",
            "0.0000001",
            "1%%",
            &long,
        ] {
            assert!(typed.parse::<Limit>().is_err(), "{typed}");
        }
    }

    #[test]
    fn no_percentage_permits_growth_from_zero() {
        assert!(!limit("1000000%").permits(worsening(0, 1)));
        assert!(limit("0%").permits(worsening(0, 0)));
        let raised = limit("1%").raised_for(&[worsening(0, 3), worsening(100, 7)]);
        assert_eq!(raised, limit("7"));
    }

    #[test]
    fn a_raised_limit_is_the_next_hundredth() {
        let raised = |before, by| limit("0.1%").raised_for(&[worsening(before, by)]);
        assert_eq!(raised(83_851, 787), limit("0.94%"));
        assert_eq!(raised(100, 7), limit("7%"));
    }

    proptest! {
        #![proptest_config(seeded(256))]

        #[test]
        fn the_boundary_is_exact(thousandth: u64, tenths in 0..5000_i128) {
            let limit = limit(&format!("{}.{}%", tenths / 10, tenths % 10));
            let (before, allowed) = (i128::from(thousandth) * 1000, i128::from(thousandth) * tenths);
            prop_assert!(limit.permits(worsening(before, allowed)));
            prop_assert!(!limit.permits(worsening(before, allowed + 1)));
        }

        #[test]
        fn a_raised_limit_permits_all_once_typed_again(
            pairs in prop::collection::vec((0..100_000_i64, -500..1_000_000_i64), 1..8),
        ) {
            let worsenings: Vec<_> = pairs.iter().map(|&(before, by)| worsening(before, by)).collect();
            for old in ["0", "0%"] {
                let typed = limit(&limit(old).raised_for(&worsenings).to_string());
                prop_assert!(worsenings.iter().all(|&worsening| typed.permits(worsening)));
            }
        }
    }
}
