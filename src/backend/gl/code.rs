//! Finds each shader's code in what an OpenGL driver prints.

use super::dumps;
use crate::model::Listing;

const ASSEMBLY: &str = "Assembly";
/// Opens the code of Intel's drivers and of freedreno.
const NATIVE: &str = "Native code for";
const FINAL_NIR: &str = "NIR (final form) for";

/// What the driver said after the previous shader's statistics and before this one's.
pub struct Prelude {
    /// The debug messages that held no statistics.
    pub messages: Vec<String>,
    pub printed: String,
}

/// `rest` is what the driver printed after the last shader's statistics.
pub fn listings(preludes: &[Prelude], rest: &str) -> Vec<Listing> {
    let printed = preludes.iter().map(|prelude| prelude.printed.as_str());
    let lines: Vec<&str> = printed.chain([rest]).flat_map(lines_of).collect();
    let starts_where = |is_start: fn(&str) -> bool| -> Vec<usize> {
        (0..lines.len())
            .filter(|&index| is_start(lines[index]))
            .collect()
    };
    let native_starts = starts_where(|line| line.starts_with(NATIVE));
    let qpu_starts = starts_where(|line| line.ends_with(" QPU:"));

    let mut listings = Vec::new();
    for (executable, prelude) in preludes.iter().enumerate() {
        let mut add = |name: &str, text: String| {
            listings.push(Listing::new(executable, name, text));
        };
        if let Some(code) = disassembly(&prelude.messages) {
            add(ASSEMBLY, code);
        } else if native_starts.len() == preludes.len() {
            // Freedreno prints all of a stage's variants before the statistics of any, so the
            // code is matched to the shaders by its order.
            let (before, rest) = lines.split_at(native_starts[executable]);
            if let Some(nir) = last_final_nir(before) {
                add("Final NIR", nir);
            }
            add(ASSEMBLY, first_paragraph(rest));
        } else if qpu_starts.len() == preludes.len() {
            // VC4 prints a shader's code after its statistics, so the order decides here too.
            let end = qpu_starts
                .get(executable + 1)
                .copied()
                .unwrap_or(lines.len());
            if let Some(code) = dumps::machine_code(&lines[qpu_starts[executable]..end]) {
                add(ASSEMBLY, code);
            }
        } else if native_starts.is_empty()
            && qpu_starts.is_empty()
            && !prelude.printed.trim().is_empty()
        {
            add("Compiler's dump", prelude.printed.clone());
            if let Some(code) = dumps::machine_code(&lines_of(&prelude.printed).collect::<Vec<_>>())
            {
                add(ASSEMBLY, code);
            }
        }
    }
    listings
}

fn lines_of(printed: &str) -> impl Iterator<Item = &str> {
    let lines = printed.lines();
    lines.map(|line| line.strip_prefix("MESA: info: ").unwrap_or(line))
}

/// The code that RadeonSI sends as debug messages, one for each line.
pub fn disassembly(messages: &[String]) -> Option<String> {
    let begin = messages
        .iter()
        .position(|message| message == "Shader Disassembly Begin")?;
    let lines = &messages[begin + 1..];
    if lines.is_empty() {
        return None;
    }
    let code = lines
        .iter()
        .take_while(|line| *line != "Shader Disassembly End");
    Some(code.flat_map(|line| [line, "\n"]).collect())
}

fn last_final_nir(lines: &[&str]) -> Option<String> {
    let title = lines.iter().rposition(|line| line.starts_with(FINAL_NIR))?;
    let body = &lines[title + 1..];
    let length = match body.iter().position(|line| *line == "}") {
        Some(brace) => brace + 1,
        None => body.len(),
    };
    Some(body[..length].join("\n"))
}

fn first_paragraph(lines: &[&str]) -> String {
    let paragraph = lines.iter().take_while(|line| !line.trim().is_empty());
    paragraph.flat_map(|line| [*line, "\n"]).collect()
}
