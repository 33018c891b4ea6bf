//! Picks the few lines of a worker's log that explain a failure.

use std::fs::File;
use std::os::unix::fs::FileExt;

use crate::model::ACO_ERROR;
use crate::process;
use crate::words::shortened;

const LAST_WORDS_LINES: usize = 12;
const MAX_SEARCHED: u64 = 16 << 20;
const MAX_LINE_LENGTH: usize = 300;
/// The place in the source, the message, and the two instructions that it may be about.
const ACO_ERROR_LINES: usize = 5;
const GAP: &str = "...\n";

/// The first line of a log, its first error with the line before it, and its end.
///
/// Mesa names a fault on the first line, and then dumps the shader with each error under the
/// instruction that it is about.
pub fn last_words(log: &File) -> Option<String> {
    let end = process::tail(log, LAST_WORDS_LINES)?;
    let mut start = vec![0; log.metadata().ok()?.len().min(MAX_SEARCHED) as usize];
    let length = log.read_at(&mut start, 0).ok()?;
    let start = String::from_utf8_lossy(&start[..length]);
    let lines: Vec<&str> = start
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty())
        .collect();
    let first_line_of_end = if length as u64 == MAX_SEARCHED {
        usize::MAX
    } else {
        lines.len().saturating_sub(end.lines().count())
    };

    let mut wanted = vec![0];
    if let Some(error) = lines.iter().position(|line| line.starts_with("error: ")) {
        wanted.extend([error.saturating_sub(1), error]);
    }
    if let Some(error) = lines.iter().position(|line| line.starts_with(ACO_ERROR)) {
        let further = lines[error + 1..].iter().take(ACO_ERROR_LINES);
        let length = further
            .take_while(|line| !line.starts_with(ACO_ERROR))
            .count();
        wanted.extend(error..=error + length);
    }
    wanted.sort_unstable();
    wanted.dedup();
    wanted.retain(|&index| index < first_line_of_end && index < lines.len());

    let mut words = String::new();
    let mut next = 0;
    for index in wanted {
        if index > next {
            words += GAP;
        }
        words += &shortened(lines[index], MAX_LINE_LENGTH);
        words.push('\n');
        next = index + 1;
    }
    if next < first_line_of_end {
        words += GAP;
    }
    Some(words + &end)
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn words(text: &str) -> Option<String> {
        let mut log = tempfile::tempfile().unwrap();
        log.write_all(text.as_bytes()).unwrap();
        last_words(&log)
    }

    #[test]
    fn a_long_dump_keeps_the_line_that_names_the_fault() {
        let dump = format!("\nNIR validation failed\n{}end\n", "ssa\n".repeat(5000));
        let expected = format!(
            "NIR validation failed\n...\n{}end",
            "ssa\n".repeat(LAST_WORDS_LINES - 1)
        );
        assert_eq!(words(&dump), Some(expected));
        assert_eq!(words("one\n\ntwo\n").as_deref(), Some("one\ntwo"));
        assert_eq!(words("\n"), None);
    }

    #[test]
    fn the_first_error_of_a_validation_is_kept_with_its_instruction() {
        let filler = "32 %1 = load_const\n".repeat(40);
        let text = format!(
            "NIR validation failed after nir_opt_cse\n{filler}    16 %7 = fadd %1, %2\nerror: bits == 32 (nir_validate.c:9)\n\n\
             {filler}error: second\n{filler}"
        );
        let start = "NIR validation failed after nir_opt_cse\n...\n16 %7 = fadd %1, %2\nerror: bits == 32 (nir_validate.c:9)\n...\n";
        assert_eq!(
            words(&text).unwrap(),
            start.to_owned() + "32 %1 = load_const\n".repeat(12).trim_end()
        );
    }
}
