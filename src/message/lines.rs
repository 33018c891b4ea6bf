//! The lines that report-fossil.py and shader-db's report.py print. Each must match as a whole.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::diff::Change;
use crate::model::{Amount, Value};

pub enum Line<'a> {
    /// `Totals:`. The tail is what follows the word, such as ` (GFX10):`.
    Totals {
        tail: &'a str,
    },
    /// `Totals from N (P% of M) affected shaders:`. The tail is what follows `shaders`.
    Affected {
        share: Option<(usize, usize)>,
        tail: &'a str,
    },
    /// `Instrs: 12 -> 10 (-16.67%)`
    Figure(&'a str, Sum),
    /// The end of a figure that an editor has wrapped.
    RestOfFigure,
    /// `total instructions in shared programs: 12 -> 10 (-16.67%)`
    InShared(&'a str, Sum),
    InAffected(&'a str, Sum),
    Counts {
        helped: Option<usize>,
        hurt: Option<usize>,
    },
    Lost(usize),
    Gained(usize),
    /// One of report.py's lines on the spread of the changes, with the statistic if it names one.
    Spread(Option<&'a str>),
    Blank,
    Other,
}

/// A sum on both sides, with the percentages that are written after it.
#[derive(Clone, Copy)]
pub struct Sum {
    pub change: Change,
    pub percent: Option<f64>,
    pub split: Option<[f64; 2]>,
}

struct Patterns {
    totals: Regex,
    affected: Regex,
    figure: Regex,
    rest_of_figure: Regex,
    counts: Regex,
    one_sided: Regex,
    spread: Regex,
}

static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| {
    let whole = |pattern: &str| {
        let pattern = pattern
            .replace("NUMBER", r"(?:[-+]?(?:<?[0-9]*\.?[0-9]+|inf|nan|NaN))")
            .replace(' ', " +");
        Regex::new(&format!("^(?:{pattern})$")).expect("the patterns are valid")
    };
    Patterns {
        totals: whole(r"Totals(\s*(?:\(.*\))?:\s*(?:\(.*\))?)"),
        affected: whole(
            r"Totals from (?:([0-9]+) \(NUMBER% of ([0-9]+)\) )?affected shaders(.*:.*|.*\)|)",
        ),
        figure: whole(
            r"([^:]+):\s*(NUMBER) -> (NUMBER)(?: \((NUMBER)%\))?(?:;(?: split:(?: (NUMBER)%,(?: (NUMBER)%)?)?)?)?",
        ),
        rest_of_figure: whole(r"(?:\s*(?:\(?NUMBER%\)?[;,]?|split:))+"),
        counts: whole(r"helped: ([0-9]+)(?:\s*[/,]?\s*HURT: ([0-9]+))?|HURT: ([0-9]+)"),
        one_sided: whole(r"(LOST|GAINED): ([0-9]+)"),
        spread: whole(concat!(
            r"(?:helped|HURT) stats \((?:abs|rel)\) min: NUMBER%? max: NUMBER%?(?: x\S*: NUMBER%?){2}",
            r"|95% mean confidence interval for (.+) (?:value|%-change): NUMBER%? NUMBER%?",
            r"|(.+) are (?:helped|HURT)\.",
            r"|Inconclusive result \((?:too few shaders changed",
            r"|(?:value|%-change) mean confidence interval includes 0",
            r"|value mean confidence interval and %-change mean confidence interval disagree)\)\.",
        )),
    }
});

impl<'a> Line<'a> {
    pub fn read(line: &'a str) -> Self {
        let line = line.trim();
        if line.is_empty() {
            return Self::Blank;
        }
        Self::read_known(line).unwrap_or(Self::Other)
    }

    fn read_known(line: &'a str) -> Option<Self> {
        let patterns = &*PATTERNS;
        if line.contains(" -> ") {
            return Self::of_figure(&patterns.figure.captures(line)?);
        }
        if let Some(found) = patterns.totals.captures(line) {
            return Some(Self::Totals {
                tail: text(&found, 1)?,
            });
        }
        if let Some(found) = patterns.affected.captures(line) {
            let share = count(&found, 1).zip(count(&found, 2));
            return Some(Self::Affected {
                share,
                tail: text(&found, 3)?,
            });
        }
        if let Some(found) = patterns.counts.captures(line) {
            let hurt = count(&found, 2).or(count(&found, 3));
            return Some(Self::Counts {
                helped: count(&found, 1),
                hurt,
            });
        }
        if let Some(found) = patterns.one_sided.captures(line) {
            let shaders = count(&found, 2)?;
            return Some(if &found[1] == "LOST" {
                Self::Lost(shaders)
            } else {
                Self::Gained(shaders)
            });
        }
        if let Some(found) = patterns.spread.captures(line) {
            return Some(Self::Spread(text(&found, 1).or(text(&found, 2))));
        }
        patterns
            .rest_of_figure
            .is_match(line)
            .then_some(Self::RestOfFigure)
    }

    fn of_figure(found: &Captures<'a>) -> Option<Self> {
        // report.py writes a tiny percentage as `<.01`.
        let number = |group| text(found, group)?.replace('<', "").parse::<f64>().ok();
        let amount = |group| Amount::of(Value::Float(number(group)?));
        let sum = Sum {
            change: Change {
                before: amount(2)?,
                after: amount(3)?,
            },
            percent: number(4),
            split: number(5).zip(number(6)).map(Into::into),
        };
        let name = text(found, 1)?.trim_end();
        let total = name.strip_prefix("total ");
        if let Some(name) = total.and_then(|rest| rest.strip_suffix(" in shared programs")) {
            Some(Self::InShared(name, sum))
        } else if let Some(name) = name.strip_suffix(" in affected programs") {
            Some(Self::InAffected(name, sum))
        } else {
            Some(Self::Figure(name, sum))
        }
    }

    pub fn is_title(&self) -> bool {
        matches!(self, Self::Totals { .. } | Self::Affected { .. })
    }

    /// Whether one of report.py's paragraphs starts with it.
    pub fn opens_paragraph(&self) -> bool {
        matches!(self, Self::InShared(..) | Self::Lost(_))
    }
}

fn text<'a>(found: &Captures<'a>, group: usize) -> Option<&'a str> {
    Some(found.get(group)?.as_str())
}

fn count(found: &Captures, group: usize) -> Option<usize> {
    text(found, group)?.parse().ok()
}
