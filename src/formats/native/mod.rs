//! The native run file: JSON Lines, sorted, one shader a line. See docs/reference/run-files.md.

mod read;
mod template;
mod write;

use serde::{Deserialize, Serialize};

use crate::model::Provenance;

pub use read::read;
pub use write::write;

const FORMAT: &str = "shaderstat-run";
const VERSION: u64 = 1;

/// Whether a file that starts with `text` is meant as a native run, even if something precedes
/// its header.
pub fn is_opening(text: &[u8]) -> bool {
    let quoted_format = format!("\"{FORMAT}\"");
    text.trim_ascii_start().starts_with(b"{")
        || memchr::memmem::find(text, quoted_format.as_bytes()).is_some()
}

/// The first line.
#[derive(Serialize, Deserialize)]
pub struct RunHeader {
    format: String,
    version: u64,
    pub provenance: Option<Provenance>,
}

/// Whether a problem leaves its file readable, judged by its wording. Stored runs may lack the key
/// `unreadable`, and then the format lets the wording decide.
fn sounds_harmless(problem: &str) -> bool {
    [
        "inside the entry",
        "inside an entry",
        "holds no pipelines",
        "so the device may differ",
    ]
    .iter()
    .any(|words| problem.contains(words))
}
