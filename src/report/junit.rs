//! Verdicts as JUnit XML: a suite for each GPU, and a test case for each rule.
//!
//! GitLab shows a case's `classname`, its `name` and the text inside `<failure>`, and drops a case
//! whose names repeat another's. So the class names the GPU, and the text holds every detail.

use std::io::{Result, Write};

use super::{Report, VerdictText, ViolationText};
use crate::model::Notice;

const SUITE: &str = "shaderstat";

pub struct Suite<'a> {
    /// The GPU, and in a series the commit.
    pub name: Option<String>,
    pub verdict: VerdictText,
    pub notices: Vec<&'a Notice>,
}

impl<'a> Suite<'a> {
    /// A report without a verdict has no suite.
    pub fn of(report: &'a Report) -> Option<Self> {
        Some(Self {
            name: report.gpu.clone(),
            verdict: report.verdict.clone()?,
            notices: report.all_notices(),
        })
    }
}

pub fn write_junit(suites: &[Suite], out: &mut dyn Write) -> Result<()> {
    writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
    writeln!(out, r#"<testsuites name="{SUITE}" {}>"#, counts(suites))?;
    for suite in suites {
        write_suite(suite, out)?;
    }
    writeln!(out, "</testsuites>")
}

fn write_suite(suite: &Suite, out: &mut dyn Write) -> Result<()> {
    let verdict = &suite.verdict;
    let name = match &suite.name {
        Some(name) => format!("{SUITE}.{}", escaped(name)),
        None => SUITE.to_owned(),
    };
    let counts = counts(std::slice::from_ref(suite));
    writeln!(out, r#"  <testsuite name="{name}" {counts}>"#)?;
    let attributes = |rule| format!(r#"classname="{name}" name="{}" time="0""#, escaped(rule));
    for violation in &verdict.violations {
        writeln!(out, "    <testcase {}>", attributes(&violation.rule))?;
        write_failure(violation, verdict, out)?;
        writeln!(out, "    </testcase>")?;
    }
    for rule in &verdict.kept {
        writeln!(out, "    <testcase {}/>", attributes(rule))?;
    }
    writeln!(out, "    <system-out>{}</system-out>", system_out(suite))?;
    writeln!(out, "  </testsuite>")
}

fn write_failure(
    violation: &ViolationText,
    verdict: &VerdictText,
    out: &mut dyn Write,
) -> Result<()> {
    let message = escaped(&violation.message);
    writeln!(out, r#"      <failure message="{message}">{message}"#)?;
    for contributor in &violation.contributors {
        let key = escaped(&contributor.key);
        writeln!(out, "  {key}: {}", escaped(&contributor.detail))?;
    }
    for (purpose, command) in verdict.advice() {
        writeln!(out, "{purpose}: {}", escaped(command))?;
    }
    writeln!(out, "</failure>")
}

/// The headline, the notes and the notices, escaped.
fn system_out(suite: &Suite) -> String {
    let mut lines = Vec::new();
    // A commit that has no driver has compared nothing, and gets no headline.
    if suite.verdict.coverage.pipelines > 0 {
        lines.push(escaped(&suite.verdict.headline()));
    }
    for warning in &suite.verdict.warnings {
        lines.push(escaped(&format!("{}: {}", warning.rule, warning.message)));
        for example in &warning.contributors {
            lines.push(escaped(&format!("  {}: {}", example.key, example.detail)));
        }
    }
    for note in &suite.verdict.notes {
        lines.push(escaped(&note.to_string()));
    }
    for notice in &suite.notices {
        lines.push(escaped(&format!("Warning: {notice}").replace('\n', " ")));
    }
    lines.join("\n")
}

fn counts(suites: &[Suite]) -> String {
    let mut kept = 0;
    let mut failures = 0;
    for suite in suites {
        kept += suite.verdict.kept.len();
        failures += suite.verdict.violations.len();
    }
    let tests = kept + failures;
    format!(r#"tests="{tests}" failures="{failures}" errors="0""#)
}

/// `text` as one line of XML. XML 1.0 has no way to write most control characters, or U+FFFE and U+FFFF.
pub(super) fn escaped(text: &str) -> String {
    let is_forbidden =
        |letter: char| letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}');
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
        .replace(is_forbidden, "\u{fffd}")
}
