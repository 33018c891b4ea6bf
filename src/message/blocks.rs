//! Finds the blocks of statistics in a message, whoever's they are, and reads what they claim.

use std::ops::Range;

use indexmap::IndexMap;

use super::lines::{Line, Sum};
use super::trailers::is_trailer;
use super::{ends_sentence, is_blank};
use crate::model::InputKind;
use crate::report::review::Share;

pub struct Block<'a> {
    /// Pipelines have fossil-db's block, and programs have shader-db's paragraphs. Figures in any
    /// other form have no kind.
    pub input_kind: Option<InputKind>,
    pub lines: Range<usize>,
    /// This is empty if the block has no heading.
    pub heading_lines: Range<usize>,
    /// The heading on one line, with what the titles add to it, such as `(GFX11)`.
    pub heading: String,
    pub claimed: Claimed<'a>,
}

#[derive(Default)]
pub struct Claimed<'a> {
    /// What follows the words of each title that the block has.
    pub totals_tail: Option<&'a str>,
    pub affected_tail: Option<&'a str>,
    pub share: Option<Share>,
    pub statistics: IndexMap<&'a str, ClaimedStatistic<'a>>,
    pub lost: usize,
    pub gained: usize,
    /// The first line that no script prints in such a block.
    pub stray_line: Option<&'a str>,
}

#[derive(Default)]
pub struct ClaimedStatistic<'a> {
    /// The first line that names it.
    pub line: &'a str,
    pub all: Option<Sum>,
    pub affected: Option<Sum>,
    pub helped: Option<usize>,
    pub hurt: Option<usize>,
}

pub fn find<'a>(text: &[&'a str]) -> Vec<Block<'a>> {
    let lines: Vec<Line> = text.iter().map(|line| Line::read(line)).collect();
    let mut blocks = Vec::new();
    // The first line is the subject.
    let mut previous_end = 1;
    let mut start = 1;
    while let Some(line) = lines.get(start) {
        let input_kind = match line {
            _ if line.is_title() => Some(InputKind::Pipelines),
            _ if line.opens_paragraph() => Some(InputKind::Programs),
            Line::Figure(_, sum) | Line::InAffected(_, sum) if sum.percent.is_some() => None,
            Line::Other if text[start].contains(" -> ") && text[start].contains("%)") => None,
            _ => {
                start += 1;
                continue;
            }
        };
        let end = end_of_block(text, &lines, start);
        if end == start + 1 && matches!(line, Line::Totals { .. }) {
            start += 1;
            continue;
        }
        let mut claimed = Claimed::default();
        for index in start..end {
            if !claimed.take(&lines[index], text[index].trim(), input_kind) {
                claimed.stray_line.get_or_insert(text[index].trim());
            }
        }
        let heading_lines = heading_among(text, previous_end..start);
        blocks.push(Block {
            input_kind,
            lines: start..end,
            heading: heading_text(&text[heading_lines.clone()], &claimed),
            heading_lines,
            claimed,
        });
        previous_end = end;
        start = end;
    }
    blocks
}

/// A block takes whole paragraphs, so that a remark in one of them is part of it. Only a trailer or
/// the next block's heading ends it sooner.
fn end_of_block(text: &[&str], lines: &[Line], start: usize) -> usize {
    let is_of_programs = lines[start].opens_paragraph();
    let is_loose = !is_of_programs && !lines[start].is_title();
    let mut awaits_affected = matches!(lines[start], Line::Totals { .. });
    let mut end_of_figures = start + 1;
    for index in start + 1..lines.len() {
        let line = &lines[index];
        match line {
            Line::Blank => {
                let goes_on = match lines.get(index + 1) {
                    Some(Line::Affected { .. }) => awaits_affected,
                    Some(Line::Figure(..)) => lines[index - 1].is_title(),
                    next => is_of_programs && next.is_some_and(Line::opens_paragraph),
                };
                if !goes_on {
                    return index;
                }
            }
            Line::Other if is_trailer(text[index]) => return index,
            Line::Other => continue,
            _ if line.is_title() || line.opens_paragraph() => {
                if is_loose || end_of_figures < index {
                    return end_of_figures;
                }
                awaits_affected = false;
            }
            _ => {}
        }
        end_of_figures = index + 1;
    }
    lines.len()
}

/// Whatever stands `above` a block is its heading, unless it is a sentence that has ended and a blank
/// line follows it. A heading reaches back to the start of its sentence.
fn heading_among(text: &[&str], above: Range<usize>) -> Range<usize> {
    let last = above.clone().rfind(|&index| !is_blank(text[index]));
    let Some(last) = last.filter(|&last| last + 1 == above.end || !ends_sentence(text[last]))
    else {
        return above.end..above.end;
    };
    let before =
        (above.start..last).rfind(|&index| is_blank(text[index]) || ends_sentence(text[index]));
    before.map_or(above.start, |index| index + 1)..last + 1
}

fn heading_text(lines: &[&str], claimed: &Claimed) -> String {
    let mut parts: Vec<&str> = lines.iter().map(|line| line.trim()).collect();
    for tail in [claimed.totals_tail, claimed.affected_tail]
        .into_iter()
        .flatten()
    {
        let remark = tail.trim_matches([' ', ':']);
        if !remark.is_empty() && !parts.contains(&remark) {
            parts.push(remark);
        }
    }
    parts.join(" ")
}

impl<'a> Claimed<'a> {
    /// Takes in the block's next line. Returns `false` if that has no place there.
    fn take(&mut self, line: &Line<'a>, text: &'a str, input_kind: Option<InputKind>) -> bool {
        if input_kind == Some(InputKind::Programs) {
            self.take_of_programs(line, text)
        } else {
            self.take_of_pipelines(line, text)
        }
    }

    fn take_of_pipelines(&mut self, line: &Line<'a>, text: &'a str) -> bool {
        match *line {
            Line::Totals { tail } => {
                self.totals_tail.replace(tail).is_none() && self.affected_tail.is_none()
            }
            Line::Affected { share, tail } => {
                self.share = share.map(|(affected, matched)| Share { affected, matched });
                self.affected_tail.replace(tail).is_none() && share.is_some()
            }
            Line::Figure(name, sum) if self.affected_tail.is_some() => {
                self.statistic(name, text).affected.replace(sum).is_none()
            }
            Line::Figure(name, sum) => self.statistic(name, text).all.replace(sum).is_none(),
            Line::RestOfFigure | Line::Blank => true,
            _ => false,
        }
    }

    fn take_of_programs(&mut self, line: &Line<'a>, text: &'a str) -> bool {
        match *line {
            Line::InShared(name, sum) => self.statistic(name, text).all.replace(sum).is_none(),
            Line::InAffected(name, sum) => {
                self.statistic(name, text).affected.replace(sum).is_none()
            }
            Line::Counts { helped, hurt } => {
                let Some((_, statistic)) = self.statistics.last_mut() else {
                    return false;
                };
                statistic.helped = helped.or(statistic.helped);
                statistic.hurt = hurt.or(statistic.hurt);
                true
            }
            Line::Lost(shaders) => {
                self.lost = shaders;
                true
            }
            Line::Gained(shaders) => {
                self.gained = shaders;
                true
            }
            // "Many games are helped." is the author's.
            Line::Spread(Some(name)) => {
                let last = self.statistics.last();
                last.is_some_and(|(known, _)| known.eq_ignore_ascii_case(name))
            }
            Line::Spread(None) | Line::RestOfFigure | Line::Blank => true,
            _ => false,
        }
    }

    fn statistic(&mut self, name: &'a str, line: &'a str) -> &mut ClaimedStatistic<'a> {
        self.statistics.entry(name).or_insert(ClaimedStatistic {
            line,
            ..ClaimedStatistic::default()
        })
    }
}
