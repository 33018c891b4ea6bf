//! Reading the user's repository. Nothing in this file writes to its checkout, index or refs.

use std::ffi::OsStr;
use std::fmt;
use std::io::{Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow, bail, ensure};

/// Hooks and `git rebase --exec` set these, and they would redirect git from the folder it is given.
const REPOSITORY_VARIABLES: [&str; 6] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
];
const MAX_COMMITS: usize = 100_000;

#[derive(Clone, Debug, PartialEq)]
pub struct Commit {
    pub id: String,
    pub tree: String,
    /// The committer's date, such as `2024-07-31`.
    pub date: String,
    pub subject: String,
    /// What `tree` has that the commit of `id` lacks.
    pub edits: Option<Edits>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Edits {
    Uncommitted,
    /// Another value for a macro, written as `NAME=VALUE`.
    Define(String),
    /// What lets the changed lines be watched.
    Probes,
}

impl fmt::Display for Edits {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Uncommitted => "uncommitted edits",
            Self::Define(define) => define,
            Self::Probes => "probes for coverage",
        })
    }
}

impl Commit {
    pub fn short_id(&self) -> &str {
        self.id.get(..11).unwrap_or(&self.id)
    }
}

impl fmt::Display for Commit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.edits {
            None => write!(formatter, "{} {}", self.short_id(), self.subject),
            Some(Edits::Uncommitted) => formatter.write_str("the worktree"),
            Some(edits) => write!(formatter, "{} with {edits}", self.short_id()),
        }
    }
}

/// A line of commits, oldest first, and the parent of the first.
#[derive(Clone)]
pub struct Range {
    pub start: Commit,
    pub commits: Vec<Commit>,
    /// The end, as it was typed.
    pub(super) end: String,
}

impl Range {
    pub(super) fn tip(&self) -> &Commit {
        self.commits.last().unwrap_or(&self.start)
    }
}

#[derive(Clone)]
pub struct Repository {
    pub(super) folder: PathBuf,
    /// The `.git` folder that all of its work trees share.
    pub(super) common: PathBuf,
}

/// An entry of a tree or of an index that is not a plain file.
pub(super) struct TreeEntry {
    pub kind: EntryKind,
    pub id: String,
    pub path: PathBuf,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum EntryKind {
    Link,
    Submodule,
}

impl TreeEntry {
    /// Reads `MODE TYPE ID\tPATH` from `ls-tree -z`, or `MODE ID STAGE\tPATH` from `ls-files -z --stage`.
    /// Returns `None` for a plain file.
    pub fn parse(line: &[u8]) -> Option<Self> {
        let kind = match line.first_chunk()? {
            b"120000" => EntryKind::Link,
            b"160000" => EntryKind::Submodule,
            _ => return None,
        };
        let tab = memchr::memchr(b'\t', line)?;
        let fields = str::from_utf8(&line[..tab]).ok()?.split(' ');
        Some(Self {
            kind,
            id: fields.max_by_key(|field| field.len())?.to_owned(),
            path: OsStr::from_bytes(&line[tab + 1..]).into(),
        })
    }
}

/// A command that runs in `folder` and sees no other repository.
pub(super) fn command_in(folder: &Path, program: &str) -> Command {
    let mut command = Command::new(program);
    command.current_dir(folder).stdin(Stdio::null());
    for name in REPOSITORY_VARIABLES {
        command.env_remove(name);
    }
    command
}

pub(super) fn git(folder: &Path, arguments: &[&str]) -> Result<String> {
    output_of(command_in(folder, "git").args(arguments), b"").map(text_of)
}

pub(super) fn text_of(output: Vec<u8>) -> String {
    String::from_utf8_lossy(&output)
        .trim_end_matches('\n')
        .to_owned()
}

/// Runs a git command with `input` as its stdin.
pub(super) fn output_of(command: &mut Command, input: &[u8]) -> Result<Vec<u8>> {
    if !input.is_empty() {
        let mut file = tempfile::tempfile()?;
        file.write_all(input)?;
        file.rewind()?;
        command.stdin(file);
    }
    let output = command.output().context("cannot run git; install it")?;
    ensure!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(output.stdout)
}

impl Repository {
    pub fn open(folder: &Path) -> Result<Self> {
        let advice = || {
            format!(
                "{} is not in a git repository; run this in a checkout of Mesa or of your shaders, or name one with --repo",
                folder.display()
            )
        };
        ensure!(folder.is_dir(), advice());
        let common = git(folder, &["rev-parse", "--git-common-dir"]).with_context(advice)?;
        Ok(Self {
            folder: folder.to_owned(),
            common: folder.join(common).canonicalize()?,
        })
    }

    pub(super) fn git(&self, arguments: &[&str]) -> Result<String> {
        git(&self.folder, arguments)
    }

    /// The top of the user's checkout.
    pub(super) fn root(&self) -> Result<PathBuf> {
        Ok(self.folder.join(self.git(&["rev-parse", "--show-cdup"])?))
    }

    fn advice_if_shallow(&self) -> Option<&'static str> {
        let advice = "this clone is shallow, so fetch more of it with `git fetch --deepen=100` or `git fetch --unshallow`";
        self.common.join("shallow").exists().then_some(advice)
    }

    pub fn commit(&self, revision: &str) -> Result<Commit> {
        let unknown = || {
            format!(
                "`{revision}` names no commit in {}; {}",
                self.folder.display(),
                self.advice_if_shallow()
                    .unwrap_or("check it with `git log`, or fetch it")
            )
        };
        // This takes two steps, since a revision such as `:/text` would swallow the suffix.
        let verify = |name: &str| {
            self.git(&["rev-parse", "--verify", "--quiet", "--end-of-options", name])
                .ok()
        };
        let id = verify(revision)
            .and_then(|object| verify(&format!("{object}^{{commit}}")))
            .with_context(unknown)?;
        self.log(&["-1", &id])?.pop().with_context(unknown)
    }

    /// The newest commit that both have. Returns `None` if this clone cannot tell.
    pub fn common_ancestor(&self, one: &str, other: &str) -> Option<String> {
        self.git(&["merge-base", "--end-of-options", one, other])
            .ok()
    }

    /// Whether `commit` is checked out, and tracked files differ from it.
    pub fn has_edits_on(&self, commit: &Commit) -> bool {
        let status = [
            "--no-optional-locks",
            "status",
            "--porcelain",
            "--untracked-files=no",
        ];
        self.git(&["rev-parse", "HEAD"])
            .is_ok_and(|head| head == commit.id)
            && self.git(&status).is_ok_and(|edits| !edits.is_empty())
    }

    /// Reads `A..B`, or `A` for `A..HEAD`. The range follows first parents.
    pub fn range(&self, text: &str) -> Result<Range> {
        let (from, to) = text
            .split_once("...")
            .or_else(|| text.split_once(".."))
            .unwrap_or((text, ""));
        let from = revision_or_head(from);
        let to = revision_or_head(to);
        let span = format!("{}..{}", self.commit(from)?.id, self.commit(to)?.id);
        let commits = self.log(&[
            "--reverse",
            "--first-parent",
            &format!("-{}", MAX_COMMITS + 1),
            &span,
        ])?;
        ensure!(
            commits.len() <= MAX_COMMITS,
            "{text} is over the limit of {MAX_COMMITS} commits; name a shorter range"
        );
        let Some(first) = commits.first() else {
            bail!("{text} holds no commits; write the older end first, as in main..HEAD")
        };
        let start = self.commit(&format!("{}^", first.id)).map_err(|_| {
            let advice = self
                .advice_if_shallow()
                .unwrap_or("name two commits of one history");
            anyhow!("the ends of {text} have no history in common; {advice}")
        })?;
        Ok(Range {
            start,
            commits,
            end: to.to_owned(),
        })
    }

    fn log(&self, selection: &[&str]) -> Result<Vec<Commit>> {
        let lines =
            self.git(&[&["rev-list", "--format=%H %T %cs %s"], selection, &["--"]].concat())?;
        let commit = |line: &str| {
            let mut fields = line.splitn(4, ' ').map(str::to_owned);
            Some(Commit {
                id: fields.next()?,
                tree: fields.next()?,
                date: fields.next()?,
                subject: fields.next()?.replace(char::is_control, " "),
                edits: None,
            })
        };
        // Each commit's line follows one of `commit ID`, which has too few fields.
        Ok(lines.split('\n').filter_map(commit).collect())
    }

    /// Has a partial clone fetch the files of `commit`, which a borrower of its objects cannot do.
    pub(super) fn fetch_missing_files(&self, commit: &str) -> Result<()> {
        let is_partial = self
            .git(&["config", "--get-regexp", r"^remote\..*\.promisor$"])
            .is_ok();
        if !is_partial {
            return Ok(());
        }
        // Counting the lines of every file makes git fetch all that it lacks at once.
        let empty_tree = self.git(&["hash-object", "-t", "tree", "--stdin"])?;
        let tree = format!("{commit}^{{tree}}");
        self.git(&["diff-tree", "-r", "--shortstat", &empty_tree, &tree])
            .context(
                "this partial clone lacks some of its files, and its remote does not give them; \
         go online, or clone without --filter",
            )?;
        Ok(())
    }
}

/// One end of a range, which may be empty or be written like a side.
fn revision_or_head(name: &str) -> &str {
    match name.strip_prefix("rev:").unwrap_or(name) {
        "" => "HEAD",
        revision => revision,
    }
}
