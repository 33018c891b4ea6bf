//! Programs and command lines, as a shell sees them.

use std::path::{Path, PathBuf};

use super::paths::relative;

/// `path` for a stored command line: relative, and not to be taken for an option.
pub fn argument(path: &Path) -> String {
    let text = relative(path).display().to_string();
    if text.starts_with('-') {
        format!("./{text}")
    } else {
        text
    }
}

/// The file that a shell would run for `program`.
pub fn on_path(program: &str) -> Option<PathBuf> {
    let folders = std::env::var_os("PATH")?;
    std::env::split_paths(&folders)
        .map(|folder| folder.join(program))
        .find(|path| path.is_file())
}

/// A command line that a shell splits back into `words`.
pub fn shell_line(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let quoted: Vec<String> = words.into_iter().map(|word| quote(word.as_ref())).collect();
    quoted.join(" ")
}

fn quote(word: &str) -> String {
    // The quoter would also wrap `NAME=a,b`, which needs no quotes as an argument.
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "_-+./:=,%@".contains(letter);
    if matches!(word, "{in}" | "{out}") || (!word.is_empty() && word.chars().all(is_plain)) {
        return word.to_owned();
    }
    shlex::Quoter::new()
        .allow_nul(true)
        .quote(word)
        .expect("only NUL can fail, and it is allowed")
        .into_owned()
}

/// Returns `None` unless `file` is a script.
pub fn script_text(file: &Path) -> Option<String> {
    const SUFFIXES: [&str; 4] = ["sh", "bash", "py", "mk"];
    const MAX_SIZE: u64 = 1 << 18;
    if std::fs::metadata(file).ok()?.len() > MAX_SIZE {
        return None;
    }
    let text = std::fs::read_to_string(file).ok()?;
    let has_suffix = SUFFIXES
        .iter()
        .any(|suffix| super::has_suffix(file, suffix));
    (has_suffix || text.starts_with("#!")).then_some(text)
}
