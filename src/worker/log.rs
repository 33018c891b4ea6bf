//! The file that takes a worker's stderr, which holds what was printed over the pipeline in hand.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use crate::process;

const LAST_WORDS_LINES: usize = 12;

pub(super) fn size() -> i64 {
    rustix::fs::fstat(io::stderr()).map_or(0, |found| found.st_size)
}

pub(super) fn empty() {
    if size() > 0 {
        let _ = rustix::fs::ftruncate(io::stderr(), 0);
    }
}

/// The end of a log, after its first line: Mesa names a fault first, and then dumps the shader.
pub fn last_words(log: &File) -> Option<String> {
    let end = process::tail(log, LAST_WORDS_LINES)?;
    let mut start = [0; 300];
    let length = log.read_at(&mut start, 0).ok()?;
    let start = String::from_utf8_lossy(&start[..length]);
    let first = start.trim_start().lines().next()?.trim_end();
    Some(if end.trim_start().starts_with(first) {
        end
    } else {
        format!("{first}\n...\n{end}")
    })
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
}
