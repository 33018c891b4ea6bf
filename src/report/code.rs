//! What `show` prints: each shader's statistics, its opcodes, and its listing or their diff.

use std::io::{Result, Write};

use anstyle::Style;

use super::{Grid, OpcodeCount, Palette, percent};
use crate::diff::Change;
use crate::model::catalogue::{Description, Role};
use crate::model::{Amount, Failure};
use crate::words::one_line;

/// One pipeline on the only side, or on the base and the head.
pub struct ShownPipeline<'a> {
    /// `app/hash`.
    pub key: String,
    /// Each side's label, and its failure if it has one.
    pub sides: Vec<(&'a str, Option<&'a Failure>)>,
    pub shaders: Vec<ShownShader<'a>>,
    /// The SPIR-V of a pipeline that has no shaders, if it was asked for.
    pub input: Option<ShownCode>,
}

pub struct ShownShader<'a> {
    pub stage: &'a str,
    pub statistics: Vec<ShownStatistic<'a>>,
    pub code: ShownCode,
}

pub struct ShownStatistic<'a> {
    pub description: Description<'a>,
    /// Its value on each side.
    pub values: Vec<Option<Amount>>,
}

pub struct ShownCode {
    /// The listing's name, such as `Assembly`.
    pub name: String,
    /// Why a listing is missing, or is not the one that was asked for.
    pub remarks: Vec<String>,
    pub body: Option<CodeBody>,
}

pub enum CodeBody {
    /// The label of the one side that has it, and its lines.
    Listing(String, Vec<String>),
    Same,
    SameButNumbering,
    SameButEncodings,
    /// The lines of a unified diff, and the opcodes whose count changed.
    Diff(Vec<String>, Vec<OpcodeCount>),
}

impl ShownPipeline<'_> {
    pub fn write(&self, palette: Palette, out: &mut dyn Write) -> Result<()> {
        self.write_failures(palette, out)?;
        self.write_shaders(palette, out)
    }

    pub fn write_failures(&self, palette: Palette, out: &mut dyn Write) -> Result<()> {
        for (label, failure) in &self.sides {
            let Some(failure) = failure else { continue };
            let side = side_phrase("on", label);
            let mut text = one_line(&format!("{}{side}: {}", self.key, failure.summary()));
            for line in failure.last_words.as_deref().unwrap_or_default().lines() {
                text += &format!("\n  | {}", one_line(line));
            }
            for lead in failure.leads() {
                text += &format!("\n  {}", one_line(&lead));
            }
            writeln!(out, "{}\n", palette.judged(false, text))?;
        }
        Ok(())
    }

    fn write_shaders(&self, palette: Palette, out: &mut dyn Write) -> Result<()> {
        let key = &self.key;
        if self.shaders.is_empty() && self.sides.iter().all(|(_, failure)| failure.is_none()) {
            writeln!(
                out,
                "{key} compiles to no shader of its own, as a library may; name a pipeline that links it."
            )?;
        }
        if let Some(input) = &self.input {
            input.write(palette, out)?;
        }
        for (index, shader) in self.shaders.iter().enumerate() {
            if index > 0 {
                writeln!(out)?;
            }
            let title = palette.heading(format_args!("{key}/{}", shader.stage));
            writeln!(out, "{title}\n")?;
            self.statistics_grid(shader, palette).write(out)?;
            writeln!(out)?;
            shader.code.write(palette, out)?;
        }
        Ok(())
    }

    fn statistics_grid(&self, shader: &ShownShader, palette: Palette) -> Grid {
        let mut titles = vec!["Statistic".to_owned()];
        titles.extend(self.sides.iter().map(|(label, _)| label.to_string()));
        let mut grid = Grid::default();
        grid.add_in(Style::new(), titles);
        for ShownStatistic {
            description: statistic,
            values,
        } in &shader.statistics
        {
            let mut cells = vec![statistic.name.to_owned()];
            for value in values {
                cells.push(value.map_or("-".to_owned(), |value| value.to_string()));
            }
            let mut style = Style::new();
            if let [Some(base), Some(head)] = values[..]
                && base != head
            {
                if statistic.role == Role::Fingerprint {
                    cells.push("differs".to_owned());
                } else {
                    let change = Change {
                        before: base,
                        after: head,
                    };
                    cells.push(format!("{:+}", change.delta()));
                    cells.push(percent(change));
                    if statistic.role != Role::Counter {
                        style = palette.for_news((head > base) == statistic.more_is_better);
                    }
                }
            }
            grid.add_in(style, cells);
        }
        grid
    }
}

impl ShownCode {
    fn write(&self, palette: Palette, out: &mut dyn Write) -> Result<()> {
        for remark in &self.remarks {
            writeln!(out, "{remark}")?;
            if self.body.is_some() {
                writeln!(out)?;
            }
        }
        let Some(body) = &self.body else {
            return Ok(());
        };
        let name = &self.name;
        let same = format!("{name}: the same on both sides");
        match body {
            CodeBody::Same => writeln!(out, "{same}.")?,
            CodeBody::SameButNumbering => writeln!(out, "{same}, but for the numbering.")?,
            CodeBody::SameButEncodings => writeln!(
                out,
                "{same}, but for encodings or spacing; --raw shows encodings."
            )?,
            CodeBody::Listing(label, lines) => {
                let title = format!("{name}{}:", side_phrase("of", label));
                writeln!(out, "{}", palette.heading(title))?;
                for line in lines {
                    writeln!(out, "{line}")?;
                }
            }
            CodeBody::Diff(lines, opcodes) => {
                write_opcodes(opcodes, out)?;
                writeln!(out)?;
                write_diff(name, lines, palette, out)?;
            }
        }
        Ok(())
    }
}

/// A shader whose code differs between two compiles on one side.
pub struct Instability {
    pub key: String,
    pub label: String,
    pub diff: Vec<String>,
}

impl Instability {
    pub fn write(&self, palette: Palette, out: &mut dyn Write) -> Result<()> {
        let side = side_phrase("on", &self.label);
        let fact = format!(
            "{} is unstable{side}: two compiles give different code.",
            self.key
        );
        writeln!(out, "{}\n", palette.judged(false, fact))?;
        for title in ["--- one compile", "+++ a compile in another heap"] {
            writeln!(out, "{}", palette.heading(title))?;
        }
        write_diff_lines(&self.diff, palette, out)?;
        writeln!(out)
    }
}

/// `lines` are those of a unified diff.
pub(super) fn write_diff(
    name: &str,
    lines: &[String],
    palette: Palette,
    out: &mut dyn Write,
) -> Result<()> {
    for side in ["--- base", "+++ head"] {
        writeln!(out, "{}", palette.heading(format_args!("{side}: {name}")))?;
    }
    write_diff_lines(lines, palette, out)
}

fn write_diff_lines(lines: &[String], palette: Palette, out: &mut dyn Write) -> Result<()> {
    for line in lines {
        match line.chars().next() {
            Some('@') => writeln!(out, "{}", palette.heading(line))?,
            Some('+') => writeln!(out, "{}", palette.judged(true, line))?,
            Some('-') => writeln!(out, "{}", palette.judged(false, line))?,
            _ => writeln!(out, "{line}")?,
        }
    }
    Ok(())
}

pub(super) fn write_opcodes(opcodes: &[OpcodeCount], out: &mut dyn Write) -> Result<()> {
    if opcodes.is_empty() {
        return writeln!(out, "No opcode's count changed.");
    }
    let mut grid = Grid::default();
    grid.add_in(Style::new(), ["Opcode", "base", "head"].map(String::from));
    for count in opcodes {
        let delta = count.after as i64 - count.before as i64;
        let cells = [
            count.opcode.clone(),
            count.before.to_string(),
            count.after.to_string(),
            format!("{delta:+}"),
        ];
        grid.add_in(Style::new(), cells);
    }
    grid.write(out)
}

/// Such as ` of the head`. It is empty for the only side, which has no label.
fn side_phrase(preposition: &str, label: &str) -> String {
    match label {
        "" => String::new(),
        _ => format!(" {preposition} the {label}"),
    }
}
