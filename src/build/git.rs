//! Reading the user's repository. Nothing here writes to its checkout, index or refs.

use std::fmt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};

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
    pub subject: String,
}

impl Commit {
    pub fn short_id(&self) -> &str {
        self.id.get(..11).unwrap_or(&self.id)
    }
}

impl fmt::Display for Commit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.short_id(), self.subject)
    }
}

/// A line of commits, oldest first, and the parent of the first.
pub struct Range {
    pub start: Commit,
    pub commits: Vec<Commit>,
}

pub struct Repository {
    folder: PathBuf,
    /// The `.git` folder that all of its work trees share.
    pub(super) common: PathBuf,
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
    let output = command_in(folder, "git")
        .args(arguments)
        .output()
        .context("cannot run git; install it")?;
    ensure!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(String::from_utf8_lossy(&output.stdout)
        .trim_end_matches('\n')
        .to_owned())
}

impl Repository {
    pub fn open(folder: &Path) -> Result<Self> {
        let advice = || {
            format!(
                "{} is not in a git repository; run this in a Mesa checkout, or name one with --repo",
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

    pub fn commit(&self, revision: &str) -> Result<Commit> {
        let unknown = || {
            format!(
                "`{revision}` names no commit in {}; check it with `git log`, or fetch it",
                self.folder.display()
            )
        };
        // Two steps, since `:/text` would swallow a suffix.
        let verify = |name: &str| {
            self.git(&["rev-parse", "--verify", "--quiet", "--end-of-options", name])
                .ok()
        };
        let id = verify(revision)
            .and_then(|object| verify(&format!("{object}^{{commit}}")))
            .with_context(unknown)?;
        self.log(&["-1", &id])?.pop().with_context(unknown)
    }

    pub(super) fn has_edits_on(&self, commit: &Commit) -> bool {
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

    /// `A..B`, or `A` for `A..HEAD`, along first parents.
    pub fn range(&self, text: &str) -> Result<Range> {
        let (from, to) = text
            .split_once("...")
            .or_else(|| text.split_once(".."))
            .unwrap_or((text, ""));
        let end = |name: &str| {
            self.commit(
                name.strip_prefix("rev:")
                    .or(Some(name))
                    .filter(|name| !name.is_empty())
                    .unwrap_or("HEAD"),
            )
        };
        let span = format!("{}..{}", end(from)?.id, end(to)?.id);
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
        let start = self
            .commit(&format!("{}^", first.id))
            .with_context(|| format!("the ends of {text} have no history in common"))?;
        Ok(Range { start, commits })
    }

    fn log(&self, selection: &[&str]) -> Result<Vec<Commit>> {
        let lines = self.git(&[&["rev-list", "--format=%H %T %s"], selection, &["--"]].concat())?;
        let commit = |line: &str| {
            let mut fields = line.splitn(3, ' ').map(str::to_owned);
            Some(Commit {
                id: fields.next()?,
                tree: fields.next()?,
                subject: fields.next()?.replace(char::is_control, " "),
            })
        };
        // Each commit's line follows one of `commit ID`, which has too few fields.
        Ok(lines.split('\n').filter_map(commit).collect())
    }

    /// Has a partial clone fetch the files of `commit`, which a borrower of its objects cannot do.
    pub(super) fn fetch_missing_files(&self, commit: &Commit) -> Result<()> {
        if self
            .git(&["config", "--get-regexp", r"^remote\..*\.promisor$"])
            .is_ok()
        {
            let empty_tree = self.git(&["hash-object", "-t", "tree", "--stdin"])?;
            self.git(&["diff-tree", "-r", "--shortstat", &empty_tree, &commit.tree])?;
        }
        Ok(())
    }
}
