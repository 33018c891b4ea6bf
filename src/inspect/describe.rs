//! Works out what `show` prints of one pipeline.

use anyhow::Result;

use super::listing::LabelledText;
use super::{Capture, Representation, diff, opcodes, stage};
use crate::model::CodeHash;
use crate::model::catalogue::{self, Glossary, Role};
use crate::model::listing::clean::{self, Cleaning};
use crate::report::{CodeBody, ShownCode, ShownPipeline, ShownShader, ShownStatistic};

pub struct View {
    pub representation: Representation,
    pub detail: Cleaning,
    /// The count of unchanged lines around each change.
    pub context: usize,
}

impl View {
    /// `captures` are the only side, or the base and the head. `typed` is a stage, or empty for all.
    pub fn describe<'a>(
        &self,
        key: String,
        typed: &str,
        captures: &'a [Capture],
    ) -> Result<ShownPipeline<'a>> {
        let code_of = |stage: &str| -> Result<ShownCode> {
            let listings = self.representation.listings(captures, stage)?;
            Ok(ShownCode {
                body: self.body(&listings.texts),
                name: listings.name,
                remarks: listings.remarks,
            })
        };
        let mut shaders = Vec::new();
        for stage in stage::choose(&key, typed, &Capture::stages(captures))? {
            shaders.push(ShownShader {
                stage,
                statistics: statistics(captures, stage),
                code: code_of(stage)?,
            });
        }
        // A pipeline that does not compile has no shaders, but its SPIR-V can still be shown.
        let input = if shaders.is_empty() && self.representation == Representation::Spirv {
            Some(code_of(&stage::normalized(typed))?)
        } else {
            None
        };
        let sides = captures
            .iter()
            .map(|capture| (capture.label, capture.failure.as_ref()))
            .collect();
        Ok(ShownPipeline {
            key,
            sides,
            shaders,
            input,
        })
    }

    fn body(&self, texts: &[LabelledText]) -> Option<CodeBody> {
        if let [base, head] = texts {
            return Some(self.difference(&base.text, &head.text));
        }
        let only = texts.first()?;
        let lines = clean::lines(&only.text, self.detail);
        Some(CodeBody::Listing(only.label.clone(), lines))
    }

    fn difference(&self, base: &str, head: &str) -> CodeBody {
        if base == head {
            return CodeBody::Same;
        }
        let lines = self.diff(base, head);
        if lines.is_empty() {
            return match self.detail {
                Cleaning::WithoutRegisters => CodeBody::SameButNumbering,
                Cleaning::Raw | Cleaning::Code => CodeBody::SameButEncodings,
            };
        }
        let opcodes = opcodes::changes(
            &clean::lines(base, Cleaning::Code),
            &clean::lines(head, Cleaning::Code),
        );
        CodeBody::Diff(lines, opcodes)
    }

    /// The unified diff of two listings, in the detail and with the context that were asked for.
    pub(super) fn diff(&self, base: &str, head: &str) -> Vec<String> {
        let base = clean::lines(base, self.detail);
        let head = clean::lines(head, self.detail);
        diff::unified(&base, &head, self.context)
    }
}

/// Each statistic that some side has, in the order of reports.
fn statistics<'a>(captures: &'a [Capture], stage: &str) -> Vec<ShownStatistic<'a>> {
    let mut rows: Vec<ShownStatistic> = Vec::new();
    for (side, capture) in captures.iter().enumerate() {
        let Some(shader) = capture.shader(stage) else {
            continue;
        };
        let columns = shader.statistics.iter().map(|(column, _)| column.as_str());
        let counts = capture.side().map(|side| side.resolved.counts());
        let glossary = Glossary::new(columns, counts.unwrap_or_default());
        for (column, value) in &shader.statistics {
            let identity = catalogue::identity(column);
            let known = rows
                .iter_mut()
                .find(|row| catalogue::identity(row.description.column) == identity);
            if let Some(row) = known {
                row.values[side] = Some(*value);
            } else {
                let mut values = vec![None; captures.len()];
                values[side] = Some(*value);
                let description = glossary.describe(column);
                rows.push(ShownStatistic {
                    description,
                    values,
                });
            }
        }
    }
    rows.retain(|row| row.description.role != Role::Ignored);
    // Our own hash says only whether two sides have the same code.
    rows.retain(|row| {
        !CodeHash::is_column(row.description.column) || matches!(row.values[..], [Some(_), Some(_)])
    });
    rows.sort_by_key(|row| catalogue::position(row.description.column).unwrap_or(usize::MAX));
    rows
}
