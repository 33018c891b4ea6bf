//! Which changed lines the corpus ran, in words and in Cobertura's XML.

use std::collections::BTreeMap;
use std::io::{Result, Write};

use super::junit::escaped;
use crate::gate::Share;
use crate::model::{CoveredLine, Hunk, LineCoverage, Obstacle, Unmeasured};
use crate::words::{counted, one_line, shortened};

const RULE_LENGTH: usize = 120;

/// Such as `12 of 15 changed lines`.
pub(super) fn share(coverage: &LineCoverage) -> String {
    let ran = coverage.lines().filter(|line| line.ran()).count();
    format!(
        "{ran} of {}",
        counted(coverage.lines().count(), "changed line")
    )
}

pub(super) fn text(coverage: &LineCoverage) -> String {
    let ran = coverage.lines().filter(|line| line.ran()).count();
    let mut text = match coverage.lines().count() {
        0 => "Coverage: no changed line could be measured\n".to_owned(),
        lines => format!(
            "Coverage: the corpus ran {} ({})\n",
            share(coverage),
            Share::of(ran, lines)
        ),
    };
    let mut add = |heading: &str, lines: Vec<String>| {
        if !lines.is_empty() {
            text += heading;
        }
        for line in lines {
            text += &format!("  {}\n", one_line(&line));
        }
    };
    add("", coverage.hunks.iter().flat_map(what_ran).collect());
    add(
        "Never ran:\n",
        coverage.hunks.iter().flat_map(never_ran).collect(),
    );
    add(
        "Not measured:\n",
        coverage.unmeasured.iter().map(not_measured).collect(),
    );
    if coverage.unfinished > 0 {
        let pipelines = counted(coverage.unfinished, "pipeline");
        text += &format!("{pipelines} ran out of time or memory, and might have run more.\n");
    }
    text
}

fn what_ran(hunk: &Hunk) -> Vec<String> {
    let path = &hunk.path;
    let ran: Vec<_> = hunk.lines.iter().filter(|line| line.ran()).collect();
    if hunk.lines[0].rule.is_some() {
        let fired = |line: &CoveredLine| {
            let pipelines = counted(line.pipelines, "pipeline");
            let smallest = line
                .smallest
                .as_deref()
                .unwrap_or("one of the driver's own");
            format!(
                "{path}, line {}: fired in {pipelines}, such as {smallest}:{}",
                line.number,
                rule(line)
            )
        };
        return ran.into_iter().map(fired).collect();
    }
    let Some(most) = ran.iter().map(|line| line.pipelines).max() else {
        return Vec::new();
    };
    // The line that the fewest pipelines reach is the one that the change is there for.
    let in_pipelines = ran.iter().filter(|line| line.pipelines > 0);
    let reach = match in_pipelines.min_by_key(|line| line.pipelines) {
        None => "as the driver started".to_owned(),
        Some(rarest) => {
            let least = if rarest.pipelines < most {
                format!("{} to ", rarest.pipelines)
            } else {
                String::new()
            };
            format!(
                "in {least}{}; the smallest to reach line {} is {}",
                counted(most, "pipeline"),
                rarest.number,
                rarest.smallest.as_deref().unwrap_or_default()
            )
        }
    };
    let numbers: Vec<_> = hunk.lines.iter().map(|line| line.number).collect();
    let span = match numbers[..] {
        [first, .., last] => format!("lines {first} to {last}"),
        _ => format!("line {}", numbers[0]),
    };
    vec![format!(
        "{path}, {span}: {} of {} ran, {reach}",
        ran.len(),
        numbers.len()
    )]
}

/// Each as `PATH:LINE` or `PATH:FIRST-LAST`, which editors and terminals can open.
fn never_ran(hunk: &Hunk) -> Vec<String> {
    let are_alike =
        |one: &CoveredLine, next: &CoveredLine| one.ran() == next.ran() && one.rule.is_none();
    let describe = |lines: &[CoveredLine]| match lines {
        [first, .., last] => format!("{}:{}-{}", hunk.path, first.number, last.number),
        _ => format!("{}:{}{}", hunk.path, lines[0].number, rule(&lines[0])),
    };
    let stretches = hunk.lines.chunk_by(are_alike);
    stretches
        .filter(|lines| !lines[0].ran())
        .map(describe)
        .collect()
}

fn rule(line: &CoveredLine) -> String {
    let text = line.rule.as_ref().map(|text| shortened(text, RULE_LENGTH));
    text.map(|text| format!(" {text}")).unwrap_or_default()
}

fn not_measured(
    Unmeasured {
        path,
        lines,
        reason,
    }: &Unmeasured,
) -> String {
    let why = match reason {
        Obstacle::NoSource => "it is no source of the compiler",
        Obstacle::OtherLanguage => "only C, C++ and algebraic rules can be measured",
        Obstacle::DoesNotBuild => "the driver does not build with probes for it",
        Obstacle::NotInDriver => "this driver has no code from it",
        Obstacle::NoLineTables => "the driver has no line tables; build it with -g1 or more",
        Obstacle::NoCode => {
            "no code of their own in this driver, as with declarations, macros and tables"
        }
    };
    let stretches = lines.chunk_by(|one, next| one + 1 == *next);
    let stretches: Vec<_> = stretches
        .map(|stretch| match stretch {
            [first, .., last] => format!("{first} to {last}"),
            _ => stretch[0].to_string(),
        })
        .collect();
    match lines.len() {
        0 => format!("{path}: {why}"),
        1 => format!("{path}, line {}: {why}", lines[0]),
        _ => format!("{path}, lines {}: {why}", stretches.join(", ")),
    }
}

/// Writes one document for all targets, in which a line's hits are their sum.
pub fn write_cobertura(coverages: &[&LineCoverage], out: &mut dyn Write) -> Result<()> {
    let mut files: BTreeMap<&str, BTreeMap<u32, usize>> = BTreeMap::new();
    for hunk in coverages.iter().flat_map(|coverage| &coverage.hunks) {
        for line in &hunk.lines {
            let hits = files
                .entry(&hunk.path)
                .or_default()
                .entry(line.number)
                .or_default();
            *hits += line.pipelines.max(usize::from(line.ran_at_start));
        }
    }
    let all: Vec<usize> = files
        .values()
        .flat_map(|lines| lines.values().copied())
        .collect();
    let covered = |hits: &[usize]| hits.iter().filter(|&&hits| hits > 0).count();
    let rates = |hits: &[usize]| {
        let rate = covered(hits) as f64 / hits.len().max(1) as f64;
        format!(r#"line-rate="{rate:.4}" branch-rate="0" complexity="0""#)
    };
    writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
    writeln!(
        out,
        r#"<coverage {} lines-covered="{}" lines-valid="{}" branches-covered="0" branches-valid="0" version="1" timestamp="0">"#,
        rates(&all),
        covered(&all),
        all.len()
    )?;
    writeln!(out, "  <packages>")?;
    writeln!(out, r#"    <package name="changed lines" {}>"#, rates(&all))?;
    writeln!(out, "      <classes>")?;
    for (path, lines) in files {
        let path = escaped(path);
        let rates = rates(&lines.values().copied().collect::<Vec<_>>());
        writeln!(
            out,
            r#"        <class name="{path}" filename="{path}" {rates}>"#
        )?;
        writeln!(out, "          <methods/>\n          <lines>")?;
        for (number, hits) in lines {
            writeln!(
                out,
                r#"            <line number="{number}" hits="{hits}"/>"#
            )?;
        }
        writeln!(out, "          </lines>\n        </class>")?;
    }
    writeln!(
        out,
        "      </classes>\n    </package>\n  </packages>\n</coverage>"
    )
}
