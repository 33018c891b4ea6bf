//! Giving a branch's commits new messages. Only this file and `followers.rs` write to the user's repository.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use indexmap::IndexSet;
use serde::Serialize;

use super::followers::{LeftBehind, Rename};
use super::git::{Commit, Range, Repository, command_in, output_of, text_of};

const REFLOG_MESSAGE: &str = "shaderstat series --amend";
/// What git keeps while it waits for the user, and cannot go back on once the branch has moved.
const UNFINISHED: [&str; 4] = ["sequencer", "CHERRY_PICK_HEAD", "REVERT_HEAD", "MERGE_HEAD"];
pub(super) const BRANCHES: &str = "refs/heads/";

/// What became of a branch.
#[derive(Serialize)]
pub struct Rewritten {
    /// Like the other names, it is without `refs/heads/`.
    pub branch: String,
    pub old_tip: String,
    pub new_tip: String,
    /// How many commits lost a signature, which cannot outlast a change.
    pub unsigned: usize,
    /// The other branches that `rebase.updateRefs` has moved.
    pub moved: Vec<String>,
    pub left_behind: Vec<LeftBehind>,
    /// What failed once the branch had moved, such as a hook.
    pub warnings: Vec<String>,
}

/// A commit as git stores it.
struct CommitObject {
    /// Each of these lines has its line end.
    headers: Vec<u8>,
    message: Vec<u8>,
}

impl CommitObject {
    fn signatures(&self) -> usize {
        self.header_lines()
            .filter(|line| line.starts_with(b"gpgsig"))
            .count()
    }

    fn header_lines(&self) -> impl Iterator<Item = &[u8]> {
        self.headers.split_inclusive(|&byte| byte == b'\n')
    }

    /// The same commit with another parent and message, and without signatures.
    fn rewritten(&self, parent: &str, message: &[u8]) -> Vec<u8> {
        let mut object = Vec::new();
        let mut is_signature = false;
        for line in self.header_lines() {
            // A header goes on in the lines that start with a space.
            is_signature = line.starts_with(b"gpgsig") || (is_signature && line.starts_with(b" "));
            if line.starts_with(b"parent ") {
                object.extend(format!("parent {parent}\n").bytes());
            } else if !is_signature {
                object.extend(line);
            }
        }
        object.push(b'\n');
        object.extend(message);
        object
    }
}

impl Repository {
    pub fn refuse_merges(&self, range: &Range) -> Result<()> {
        let span = format!("{}..{}", range.start.id, range.tip().id);
        let merge = self.git(&["rev-list", "--merges", "-1", &span])?;
        ensure!(
            merge.is_empty(),
            "the range has a merge, {merge:.11}; rebase it, or start the range after that"
        );
        Ok(())
    }

    /// The authors of the commits, each once.
    pub fn authors(&self, range: &Range) -> Result<Vec<String>> {
        let span = format!("{}..{}", range.start.id, range.tip().id);
        let listed = self.git(&["rev-list", "--reverse", "--format=by %aN", &span, "--"])?;
        let names: IndexSet<&str> = listed
            .lines()
            .filter_map(|line| line.strip_prefix("by "))
            .collect();
        Ok(names.into_iter().map(str::to_owned).collect())
    }

    /// The full name of the branch whose tip `range` ends at, if that may be moved.
    pub fn branch_to_reword(&self, range: &Range) -> Result<String> {
        // At a stop of a rebase HEAD is detached, and the rebase is the cause to name.
        if range.end == "HEAD" {
            let own_folder = self.git(&["rev-parse", "--absolute-git-dir"])?;
            if let Some(branch) = rebased_from(Path::new(&own_folder)).first() {
                self.refuse_if_rebased(branch)?;
            }
        }
        let branch = self.branch_of(range)?;
        self.refuse_if_rebased(&branch)?;
        let own_folder = PathBuf::from(self.git(&["rev-parse", "--absolute-git-dir"])?);
        let is_checked_out = self
            .git(&["symbolic-ref", "--quiet", "HEAD"])
            .is_ok_and(|head| head == branch);
        ensure!(
            !is_checked_out || !UNFINISHED.iter().any(|name| own_folder.join(name).exists()),
            "a cherry-pick, revert or merge is under way on {}; finish or abort it first",
            short_name(&branch)
        );
        Ok(branch)
    }

    fn refuse_if_rebased(&self, branch: &str) -> Result<()> {
        ensure!(
            !self
                .branches_in_rebase()
                .iter()
                .any(|rebased| rebased == branch),
            "{} is being rebased in one of the work trees; finish that with `git rebase --continue`, or abort it",
            short_name(branch)
        );
        Ok(())
    }

    /// The branches that a rebase in any work tree will move when it ends.
    pub(super) fn branches_in_rebase(&self) -> Vec<String> {
        let mut branches = rebased_from(&self.common);
        let linked = fs::read_dir(self.common.join("worktrees"));
        for work_tree in linked.into_iter().flatten().flatten() {
            branches.extend(rebased_from(&work_tree.path()));
        }
        branches
    }

    fn branch_of(&self, range: &Range) -> Result<String> {
        let full_name = |name| {
            self.git(&[
                "rev-parse",
                "--verify",
                "--symbolic-full-name",
                "--end-of-options",
                name,
            ])
            .ok()
        };
        let points_at = format!("--points-at={}", range.tip().id);
        let listed = self.git(&["for-each-ref", "--format=%(refname)", &points_at, BRANCHES])?;
        let branches: Vec<_> = listed.lines().collect();
        let end = full_name(&range.end).unwrap_or_default();
        if branches.contains(&end.as_str()) {
            return Ok(end);
        }
        // A tag, a remote's branch or a detached HEAD is not ours to move. An id has no full name.
        if end.is_empty() {
            if let Some(head) = full_name("HEAD")
                && branches.contains(&head.as_str())
            {
                return Ok(head);
            }
            if let [only] = branches[..] {
                return Ok(only.to_owned());
            }
        }
        bail!(
            "the range ends at {}, which is not the tip of one branch; end it with the name of the branch to rewrite",
            range.end
        )
    }

    fn object_of(&self, commit: &Commit) -> Result<CommitObject> {
        let object = self.bytes(
            &["--no-replace-objects", "cat-file", "commit", &commit.id],
            b"",
        )?;
        let end = memchr::memmem::find(&object, b"\n\n").map_or(object.len(), |at| at + 1);
        Ok(CommitObject {
            headers: object[..end].to_vec(),
            message: object.get(end + 1..).unwrap_or_default().to_vec(),
        })
    }

    pub fn message(&self, commit: &Commit) -> Result<Vec<u8>> {
        Ok(self.object_of(commit)?.message)
    }

    pub(super) fn bytes(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        output_of(command_in(&self.folder, "git").args(arguments), input)
    }

    /// Gives each commit of `range` its message of `messages`. Returns `None` if all have those already.
    pub fn reword(
        &self,
        branch: &str,
        range: &Range,
        messages: &[Vec<u8>],
    ) -> Result<Option<Rewritten>> {
        let mut parent = range.start.id.clone();
        let mut unsigned = 0;
        let mut renames = Vec::new();
        for (commit, message) in range.commits.iter().zip(messages) {
            let old = self.object_of(commit)?;
            if renames.is_empty() && old.message == *message {
                parent = commit.id.clone();
                continue;
            }
            unsigned += old.signatures();
            let object = old.rewritten(&parent, message);
            parent =
                text_of(self.bytes(&["hash-object", "-t", "commit", "-w", "--stdin"], &object)?);
            renames.push(Rename {
                old: commit.id.clone(),
                new: parent.clone(),
            });
        }
        if renames.is_empty() {
            return Ok(None);
        }
        // The builds may have taken hours.
        self.refuse_if_rebased(branch)?;
        let old_tip = &range.tip().id;
        let mut updates = format!("update {branch} {parent} {old_tip}\n");
        let mut moved = Vec::new();
        for (follower, Rename { old, new }) in self.branches_that_follow(branch, &renames)? {
            updates += &format!("update {follower} {new} {old}\n");
            moved.push(short_name(&follower).to_owned());
        }
        let update = [
            "update-ref",
            "--create-reflog",
            "-m",
            REFLOG_MESSAGE,
            "--stdin",
        ];
        self.bytes(&update, updates.as_bytes()).with_context(|| {
            format!("{branch} is left as it is, since a branch has moved or is locked; run again")
        })?;

        // From here on nothing may fail the command, since the user must learn of the new tip.
        let mut warnings = Vec::new();
        let mut warn = |error: anyhow::Error| warnings.push(format!("{error:#}"));
        self.copy_notes(&renames).unwrap_or_else(&mut warn);
        self.run_post_rewrite(&renames).unwrap_or_else(&mut warn);
        let left_behind = self.left_behind(&renames).map_err(warn).unwrap_or_default();
        Ok(Some(Rewritten {
            branch: short_name(branch).to_owned(),
            old_tip: old_tip.clone(),
            new_tip: parent,
            unsigned,
            moved,
            left_behind,
            warnings,
        }))
    }
}

fn short_name(branch: &str) -> &str {
    branch.strip_prefix(BRANCHES).unwrap_or(branch)
}

/// The branches of the rebase, if there is one, in the work tree with this `.git` folder.
fn rebased_from(git_folder: &Path) -> Vec<String> {
    let mut branches = Vec::new();
    for file in [
        "rebase-merge/head-name",
        "rebase-apply/head-name",
        "rebase-merge/update-refs",
    ] {
        let text = fs::read_to_string(git_folder.join(file)).unwrap_or_default();
        branches.extend(
            text.lines()
                .filter(|line| line.starts_with(BRANCHES))
                .map(str::to_owned),
        );
    }
    branches
}
