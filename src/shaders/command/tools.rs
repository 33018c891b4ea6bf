//! The programs, libraries and files that a compiler's command names, also through its scripts.
//!
//! The command is not interpreted. Every word that could name a file is taken for one, since a file
//! too many costs only a compile. Nothing is kept of a script that works out a name as it runs.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::shell;
use crate::cache::{Cache, Topic};
use crate::digest::Digest;
use crate::files::{self, FileStamp};

/// These run code that their command line does not name.
const BUILD_TOOLS: [&str; 14] = [
    "bazel", "cargo", "cmake", "deno", "docker", "dotnet", "go", "make", "ninja", "node", "npm",
    "npx", "podman", "zig",
];

pub(super) struct Tools {
    pub digest: Digest,
    /// The folders that the command names, in which it may look for what a source includes.
    pub folders: Vec<PathBuf>,
    /// Whether the digest holds all that the command runs.
    pub is_complete: bool,
    pub scripts: Vec<PathBuf>,
}

struct Search<'a> {
    folder: &'a Path,
    cache: &'a Cache,
    seen: BTreeSet<PathBuf>,
    digests: Vec<Digest>,
    folders: Vec<PathBuf>,
    scripts: Vec<PathBuf>,
    is_complete: bool,
}

impl Tools {
    /// `folder` is where the command runs.
    pub fn named_by(words: &[String], folder: &Path, cache: &Cache) -> Self {
        let mut search = Search {
            folder,
            cache,
            seen: BTreeSet::new(),
            digests: Vec::new(),
            folders: Vec::new(),
            scripts: Vec::new(),
            is_complete: true,
        };
        for word in words {
            search.take_word(word, folder);
            if word.contains(char::is_whitespace) {
                search.read_script(word, folder);
            }
        }
        Self {
            digest: Digest::of(search.digests),
            folders: search.folders,
            is_complete: search.is_complete,
            scripts: search.scripts,
        }
    }
}

/// Splits `-Ilib` and `--file=a` into the option and what may be a path.
pub(super) fn split_option(word: &str) -> (&str, &str) {
    let length = match word.find('=') {
        _ if word.starts_with("-I") => 2,
        Some(sign) if word.starts_with('-') => sign + 1,
        _ => 0,
    };
    word.split_at(length)
}

impl Search<'_> {
    /// `beside` is the folder of the script that has the word.
    fn take_word(&mut self, word: &str, beside: &Path) {
        let (_, name) = split_option(word);
        if name.is_empty()
            || ["/dev/", "/proc/", "/sys/"]
                .iter()
                .any(|start| name.starts_with(start))
        {
            return;
        }
        // A file of further options may name others.
        self.is_complete &= name == "@" || !name.starts_with('@');
        self.is_complete &= !BUILD_TOOLS.contains(&files::name_of(name.as_ref()).as_str());
        // A script names its neighbours as in `$(dirname "$0")/other.sh`.
        for path in [
            self.folder.join(name),
            beside.join(name.trim_start_matches('/')),
        ] {
            if path.is_dir() {
                self.folders.push(path);
            } else {
                self.take_file(&path);
            }
        }
        if !name.contains('/')
            && let Some(program) = files::on_path(name)
        {
            self.take_file(&program);
        }
    }

    fn take_file(&mut self, path: &Path) {
        let file = files::resolved(path);
        if !file.is_file() || !self.seen.insert(file.clone()) {
            return;
        }
        if let Some(text) = files::script_text(&file) {
            self.digests.push(Digest::of([&text]));
            self.is_complete &= !files::has_suffix(&file, "py");
            self.scripts.push(file.clone());
            return self.read_script(&text, &file.with_file_name(""));
        }
        // slangc and dxc are small programs in front of large libraries.
        for file in [file.clone()].into_iter().chain(self.libraries_of(&file)) {
            let topic = topic("digest", &file);
            match self.cache.remembered(topic, || Digest::of_file(&file)) {
                Ok(digest) => self.digests.push(digest),
                Err(_) => self.is_complete = false,
            }
        }
    }

    fn read_script(&mut self, text: &str, beside: &Path) {
        // A module of Python's is found by a search that is not followed here.
        self.is_complete &= shell::names_all_files(text) && !text.contains("import ");
        let lines = shell::commands(text);
        let mut is_written = false;
        for word in lines
            .flat_map(|line| line.split_inclusive(|letter| " \t\"'`;&|()<>=,}".contains(letter)))
        {
            let name = word.trim_end_matches(|letter| " \t\"'`;&|()<>=,}".contains(letter));
            if !name.is_empty() && !std::mem::take(&mut is_written) {
                let name = self.expanded(name);
                self.take_word(&name, beside);
            }
            is_written |= word.ends_with('>');
        }
    }

    /// `word` with the value of the variable that it starts with, which then counts too.
    fn expanded(&mut self, word: &str) -> String {
        let Some(rest) = word.strip_prefix('$') else {
            return word.to_owned();
        };
        let (name, rest) = shell::variable_at(rest);
        let value = env::var(name).unwrap_or_default();
        self.digests.push(Digest::of([&value]));
        value + rest.trim_start_matches(":-")
    }

    fn libraries_of(&self, program: &Path) -> Vec<PathBuf> {
        let list = || {
            let listed = Command::new("ldd")
                .arg(program)
                .stdin(Stdio::null())
                .output()?;
            let text = String::from_utf8_lossy(&listed.stdout);
            let paths = text
                .lines()
                .filter_map(|line| line.split_once("=> ")?.1.rsplit_once(" ("));
            Ok::<_, std::io::Error>(paths.map(|(path, _)| PathBuf::from(path)).collect())
        };
        let name = format!("libraries {:?}", env::var_os("LD_LIBRARY_PATH"));
        self.cache
            .remembered(topic(&name, program), list)
            .unwrap_or_default()
    }
}

fn topic(name: &str, file: &Path) -> Option<Topic> {
    Topic::new(name, vec![FileStamp::of(file.to_owned()).ok()?])
}
