//! Finds the files, programs and variables that a build command names, also through the scripts that it runs.
//!
//! The command is not interpreted. Every word that could name an input is taken for one, since an
//! input too many costs only a build.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::inputs::BuildInput;
use crate::driver::is_harmless;
use crate::files;

/// The system's programs are left out, so that an upgrade of the system does not cost every kept driver.
const SYSTEM_PROGRAMS: [&str; 4] = ["/usr/bin", "/usr/sbin", "/bin", "/sbin"];
/// The files in these folders differ from one read to the next.
const KERNEL_FOLDERS: [&str; 3] = ["/dev", "/proc", "/sys"];

/// The target of a redirection, or the arguments of `tee`. The build writes these files.
static OUTPUT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#">+\|?\s*("[^"]*"|'[^']*'|[^\s;&|)"'])+|\btee\s[^;&|]*"#)
        .expect("the pattern is valid")
});
/// `$NAME`, `${NAME}`, or `${NAME:-default}` up to its default.
static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)(?:\}|:?-)?)").expect("the pattern is valid")
});

/// The inputs from outside `tree` that `command` names when it runs there.
pub(super) fn named_by(command: &str, tree: &Path) -> BTreeSet<BuildInput> {
    let mut search = InputSearch {
        tree: files::resolved(tree),
        inputs: BTreeSet::new(),
        seen: BTreeSet::new(),
    };
    search.read_text(command, tree);
    search.inputs
}

struct InputSearch {
    tree: PathBuf,
    inputs: BTreeSet<BuildInput>,
    /// The files that have been looked into, since scripts may name each other.
    seen: BTreeSet<PathBuf>,
}

impl InputSearch {
    /// `folder` is where the script lies whose `text` this is.
    fn read_text(&mut self, text: &str, folder: &Path) {
        let mut words = BTreeSet::new();
        for line in text
            .lines()
            .filter(|line| !line.trim_start().starts_with('#'))
        {
            let line = self.expand_variables(&OUTPUT.replace_all(line, " "));
            // A quoted word may be one path with spaces, or a command with several.
            let separated = line.replace([';', '&', '|', '(', ')', '<', '='], " ");
            words.extend(shlex::split(&separated).unwrap_or_default());
            words.extend(
                separated
                    .split([' ', '\t', '"', '\'', '`', ',', ':', '}'])
                    .map(str::to_owned),
            );
        }
        for word in words.iter().filter(|word| !word.is_empty()) {
            self.take_word(word, folder);
        }
    }

    fn expand_variables(&mut self, line: &str) -> String {
        let value = |found: &Captures| {
            let name = found
                .get(1)
                .or(found.get(2))
                .map_or("", |name| name.as_str());
            if !is_harmless(name) {
                self.inputs.insert(BuildInput::Variable(name.to_owned()));
            }
            match name {
                // The build runs in the tree, and not in our working folder.
                "PWD" => ".".to_owned(),
                _ => env::var(name).unwrap_or_default(),
            }
        };
        VARIABLE.replace_all(line, value).into_owned()
    }

    fn take_word(&mut self, word: &str, folder: &Path) {
        let path = match (word.strip_prefix("~/"), env::home_dir()) {
            (Some(rest), Some(home)) => home.join(rest),
            _ => PathBuf::from(word),
        };
        if KERNEL_FOLDERS.iter().any(|folder| path.starts_with(folder)) {
            return;
        }
        if path.is_absolute() {
            self.inputs.insert(BuildInput::File(path.clone()));
        }
        self.take_file(&self.tree.join(path));

        if word.contains('/') {
            // A script names its neighbours as in `$(dirname "$0")/other.sh`.
            self.take_file(&folder.join(word.trim_start_matches('/')));
        } else if let Some(program) = files::on_path(word)
            && !is_system_program(&program)
        {
            self.inputs.insert(BuildInput::Program(word.to_owned()));
            self.take_file(&program);
        }
    }

    /// Takes `path` as an input if it is a file outside the tree, and reads it if it is a script.
    fn take_file(&mut self, path: &Path) {
        let Ok(file) = path.canonicalize() else {
            return;
        };
        if !file.is_file() || is_system_program(&file) || !self.seen.insert(file.clone()) {
            return;
        }
        // Our own files, such as the build's log, lie beside the tree.
        if !file.starts_with(self.tree.parent().unwrap_or(&self.tree)) {
            self.inputs.insert(BuildInput::File(file.clone()));
        }
        if let Some(text) = files::script_text(&file) {
            self.read_text(&text, &file.with_file_name(""));
        }
    }
}

fn is_system_program(path: &Path) -> bool {
    SYSTEM_PROGRAMS
        .iter()
        .any(|folder| path.starts_with(folder))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_read_counts_and_what_is_written_does_not() {
        let folder = tempfile::tempdir().unwrap();
        let names = |command: &str| {
            named_by(command, &folder.path().join("tree"))
                .contains(&BuildInput::File("/a/b c".into()))
        };
        for command in [
            "sh '/a/b c'",
            "x --file='/a/b c';y",
            "patch <\"/a/b c\" >log",
            "make | tee log; . /a/b\\ c",
        ] {
            assert!(names(command), "{command}");
        }
        for command in [
            "make >'/a/b c'",
            "make 2>> \"/a/b c\"",
            "make | tee -a '/a/b c'",
            "# '/a/b c'",
        ] {
            assert!(!names(command), "{command}");
        }
    }
}
