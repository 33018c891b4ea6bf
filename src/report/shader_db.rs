//! The text of shader-db's `report.py`.

use std::io::{Result, Write};

use super::detail::{inconclusive, percentage, write_intervals, write_sizes};
use super::notices::has_one_sided_shaders;
use super::{Format, Notation, Report, blocks, text_of};
use crate::diff::{Change, Comparison, Conclusion, Measurement, Pair, Spread, Statistic, WhichRun};
use crate::formats::log::line::scheduler_mode;
use crate::model::InputKind;
use crate::model::{Run, Shader};
use crate::words::one_line;

/// For these, the script prints neither a distribution nor the remark on spilling.
const SPILLING: [&str; 2] = ["spills", "fills"];
const LABEL_WIDTH: usize = 50;

#[derive(Clone, Copy, Debug, Default)]
pub struct ShaderDbOptions {
    pub summary_only: bool,
    pub changes_only: bool,
    pub ignores_loops: bool,
}

pub fn write(reports: &[Report], out: &mut dyn Write) -> anyhow::Result<()> {
    for (index, report) in reports.iter().enumerate() {
        if index > 0 {
            writeln!(out)?;
        }
        if reports.len() > 1 {
            writeln!(out, "{}", report.heading())?;
        }
        report.write_opening(out)?;
        let comparison = &report.comparison;
        write_body(comparison, report.options.shader_db, out)?;
        let time = from_to(comparison.base.cpu_seconds, comparison.head.cpu_seconds);
        writeln!(out, "\nTotal CPU time (seconds): {time}")?;

        let mut rest = Vec::new();
        for block in blocks::further(report, Notation::ReportFossil) {
            writeln!(rest, "{}", block.text)?;
        }
        report.write_notices(Format::Commit, &mut rest)?;
        if !rest.is_empty() {
            writeln!(out, "\n{}", String::from_utf8_lossy(&rest).trim_end())?;
        }
    }
    Ok(())
}

/// What `report.py -s -c` prints, without the time. Every line ends with a newline.
pub fn block(comparison: &Comparison, options: ShaderDbOptions) -> String {
    let options = ShaderDbOptions {
        summary_only: true,
        changes_only: true,
        ..options
    };
    let text = text_of(|out| write_body(comparison, options, out));
    format!("{}\n", text.trim_end())
}

/// Whether a shader is lost, gained, helped or hurt.
pub fn has_changes(comparison: &Comparison, options: ShaderDbOptions) -> bool {
    has_one_sided_shaders(comparison)
        || comparison
            .measurements(options.ignores_loops)
            .iter()
            .any(has_moved)
}

fn has_moved(measurement: &Measurement) -> bool {
    !measurement.helped.is_empty() || !measurement.hurt.is_empty()
}

fn write_body(
    comparison: &Comparison,
    options: ShaderDbOptions,
    out: &mut dyn Write,
) -> Result<()> {
    let mut measurements = comparison.measurements(options.ignores_loops);
    if !options.summary_only {
        for measurement in &mut measurements {
            measurement.sort();
            write_changed_shaders(comparison, measurement, out)?;
        }
        write_one_sided_shaders(comparison, WhichRun::Base, "LOST:   ", out)?;
        write_one_sided_shaders(comparison, WhichRun::Head, "GAINED: ", out)?;
    }
    for measurement in &measurements {
        if has_moved(measurement) || !options.changes_only {
            write_paragraph(measurement, out)?;
        }
    }
    let lost = comparison.only_in(WhichRun::Base).count();
    let gained = comparison.only_in(WhichRun::Head).count();
    if lost + gained > 0 || !options.changes_only {
        writeln!(out, "LOST:   {lost}\nGAINED: {gained}")?;
    } else if !measurements.iter().any(has_moved) {
        writeln!(out, "No changes.")?;
    }
    Ok(())
}

fn write_changed_shaders(
    comparison: &Comparison,
    measurement: &Measurement,
    out: &mut dyn Write,
) -> Result<()> {
    let name = paragraph_name(measurement.statistic);
    for (word, changes) in [("helped", &measurement.helped), ("HURT", &measurement.hurt)] {
        for &(pair, change) in changes {
            let label = label(comparison, WhichRun::Base, pair.app(), pair.base) + ": ";
            write!(
                out,
                "{name} {word}:   {label:<LABEL_WIDTH$}{}",
                sums(change)
            )?;
            if !SPILLING.contains(&name.as_str())
                && let Some(remark) = spilling_remark(comparison, pair)
            {
                write!(out, " ({remark})")?;
            }
            if let Some(remark) = scheduler_remark(comparison, pair) {
                write!(out, " ({remark})")?;
            }
            writeln!(out)?;
        }
        if !changes.is_empty() {
            writeln!(out)?;
        }
    }
    Ok(())
}

fn write_one_sided_shaders(
    comparison: &Comparison,
    side: WhichRun,
    prefix: &str,
    out: &mut dyn Write,
) -> Result<()> {
    let mut labels: Vec<String> = comparison
        .only_in(side)
        .map(|(app, shader)| label(comparison, side, app, shader))
        .collect();
    if labels.is_empty() {
        return Ok(());
    }
    labels.sort();
    for label in labels {
        writeln!(out, "{prefix}{label}")?;
    }
    writeln!(out)
}

fn write_paragraph(measurement: &Measurement, out: &mut dyn Write) -> Result<()> {
    let name = paragraph_name(measurement.statistic);
    let detail = &measurement.detail;
    let helped = measurement.helped.len();
    let hurt = measurement.hurt.len();
    writeln!(
        out,
        "total {name} in shared programs: {}",
        sums(measurement.all)
    )?;
    writeln!(out, "{name} in affected programs: {}", sums(detail.changed))?;
    writeln!(out, "helped: {helped}\nHURT: {hurt}")?;
    if SPILLING.contains(&name.as_str()) {
        return writeln!(out);
    }
    if let Some(sizes) = detail.helped
        && (helped > 2 || hurt > 0)
    {
        write_sizes("helped", sizes, printed_median(sizes.absolute), out)?;
    }
    if let Some(sizes) = detail.hurt
        && (hurt > 2 || helped > 0)
    {
        write_sizes("HURT", sizes, printed_median(sizes.absolute), out)?;
    }
    if detail.value_interval.is_some() && detail.percent_interval.is_some() {
        write_intervals(&name, detail, out)?;
        match detail.conclusion {
            Conclusion::Helped => writeln!(out, "{} are helped.", capitalized(&name))?,
            Conclusion::Hurt => writeln!(out, "{} are HURT.", capitalized(&name))?,
            other => writeln!(out, "{}", inconclusive(other))?,
        }
    }
    writeln!(out)
}

/// The script cuts a median to a whole number. That would turn the median of a statistic with
/// fractions into 0, so such a median keeps its decimals.
fn printed_median(spread: Spread) -> f64 {
    if spread.min.fract() == 0.0 && spread.max.fract() == 0.0 {
        spread.median.trunc()
    } else {
        (spread.median * 1e6).round() / 1e6
    }
}

/// Does what Python's `str.capitalize` does.
fn capitalized(name: &str) -> String {
    let mut letters = name.chars();
    match letters.next() {
        Some(first) => format!(
            "{}{}",
            first.to_uppercase(),
            letters.as_str().to_lowercase()
        ),
        None => String::new(),
    }
}

pub fn paragraph_name(statistic: &Statistic) -> String {
    match statistic.base.name() {
        "inst" => "instructions".to_owned(),
        name => one_line(name),
    }
}

/// The script names a program's shader by its file. It knows no pipelines, which keep their keys.
fn label(comparison: &Comparison, side: WhichRun, app: usize, shader: &Shader) -> String {
    let run = comparison.run(side);
    match run.input_kind() {
        InputKind::Pipelines => comparison.key_in(side, app, shader),
        InputKind::Programs => {
            let mut label = format!("{} {}", run.file_of(shader), run.executable(shader));
            if shader.occurrence > 1 {
                label += &format!(":{}", shader.occurrence);
            }
            one_line(&label)
        }
    }
}

/// The script remarks on a shader that spilled in the base, if its spills or fills changed.
fn spilling_remark(comparison: &Comparison, pair: &Pair) -> Option<String> {
    let spills = change_in_column(comparison, pair, "spills")?;
    let fills = change_in_column(comparison, pair, "fills")?;
    let did_spill = spills.before.min(fills.before).millionths() > 0;
    (did_spill && (spills.differs() || fills.differs()))
        .then(|| format!("spills: {}; fills: {}", sums(spills), sums(fills)))
}

fn change_in_column(comparison: &Comparison, pair: &Pair, name: &str) -> Option<Change> {
    let value = |run: &Run, shader: &Shader| {
        let column = run
            .columns_of(shader)
            .find(|column| column.name() == name)?;
        column.amount(shader)
    };
    Some(Change {
        before: value(comparison.base, pair.base)?,
        after: value(comparison.head, pair.head)?,
    })
}

/// Intel's drivers say which mode of their scheduler they used.
fn scheduler_remark(comparison: &Comparison, pair: &Pair) -> Option<String> {
    let base = scheduler_mode(comparison.base.line_of(pair.base))?;
    let remark = match scheduler_mode(comparison.head.line_of(pair.head)) {
        Some(head) if head != base => format!("scheduled: {base} -> {head}"),
        _ => format!("scheduled: {base}"),
    };
    Some(one_line(&remark))
}

fn sums(change: Change) -> String {
    from_to(change.before.to_f64(), change.after.to_f64())
}

/// Such as `120 -> 180 (50.00%)`.
fn from_to(base: f64, head: f64) -> String {
    let text = format!("{} -> {}", number(base), number(head));
    if base == 0.0 || head == 0.0 {
        text
    } else {
        format!("{text} ({})", percentage((head / base - 1.0) * 100.0))
    }
}

fn number(value: f64) -> String {
    if value - value.floor() < 0.01 {
        value.floor().to_string()
    } else {
        format!("{value:.2}")
    }
}
