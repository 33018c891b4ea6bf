//! What else points at rewritten commits: other branches, notes and hooks. Each is treated as
//! `git rebase` would treat it, and what stays behind is named.

use std::collections::{HashMap, HashSet};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use anyhow::{Context, Result, anyhow};
use serde::Serialize;

use super::branch::BRANCHES;
use super::git::{Repository, command_in, git, output_of};

/// A commit's id before and after it was rewritten.
pub(super) struct Rename {
    pub old: String,
    pub new: String,
}

/// Something that still has old commits.
#[derive(Serialize)]
pub struct LeftBehind {
    pub kind: RefKind,
    pub name: String,
    /// The ids of the old commits, oldest first.
    pub commits: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum RefKind {
    Branch,
    /// A remote-tracking branch, whose commits have been pushed.
    Remote,
    Tag,
    Notes,
}

impl Repository {
    /// The branches beside `rewritten` that `rebase.updateRefs` moves. Like git, it spares those that
    /// a work tree has checked out or is rebasing.
    pub(super) fn branches_that_follow<'r>(
        &self,
        rewritten: &str,
        renames: &'r [Rename],
    ) -> Result<Vec<(String, &'r Rename)>> {
        let setting = self.git(&[
            "config",
            "--type=bool",
            "--default=false",
            "rebase.updateRefs",
        ])?;
        if setting != "true" {
            return Ok(Vec::new());
        }
        let by_old_id: HashMap<&str, &Rename> = renames
            .iter()
            .map(|rename| (rename.old.as_str(), rename))
            .collect();
        let in_rebase = self.branches_in_rebase();
        let format = "--format=%(objectname) %(refname) %(symref)%(worktreepath)";
        let mut followers = Vec::new();
        for line in self.git(&["for-each-ref", format, BRANCHES])?.lines() {
            if let [id, name, ""] = line.splitn(3, ' ').collect::<Vec<_>>()[..]
                && let Some(&rename) = by_old_id.get(id)
                && name != rewritten
                && !in_rebase.iter().any(|branch| branch == name)
            {
                followers.push((name.to_owned(), rename));
            }
        }
        Ok(followers)
    }

    /// Git copies the notes that `notes.rewriteRef` names, and no others.
    pub(super) fn copy_notes(&self, renames: &[Rename]) -> Result<()> {
        self.bytes(
            &["notes", "copy", "--for-rewrite=rebase"],
            as_lines(renames).as_bytes(),
        )
        .context("the notes were not copied")?;
        Ok(())
    }

    /// `git hook run` cannot give a hook its input before git 2.40.
    pub(super) fn run_post_rewrite(&self, renames: &[Rename]) -> Result<()> {
        let root = self.root()?.canonicalize()?;
        let hook = root.join(git(
            &root,
            &["rev-parse", "--git-path", "hooks/post-rewrite"],
        )?);
        if !hook
            .metadata()
            .is_ok_and(|file| file.permissions().mode() & 0o111 != 0)
        {
            return Ok(());
        }
        // Like git, the shell also runs a script that has no `#!` line.
        let mut command = command_in(&root, "sh");
        command.args(["-c", r#""$0" rebase"#]).arg(&hook);
        command.stdout(io::stderr()).stderr(Stdio::inherit());
        output_of(&mut command, as_lines(renames).as_bytes())
            .map_err(|_| anyhow!("the hook {} failed", hook.display()))?;
        Ok(())
    }

    /// `renames` are oldest first, and there is at least one.
    pub(super) fn left_behind(&self, renames: &[Rename]) -> Result<Vec<LeftBehind>> {
        let mut left = Vec::new();
        let contains = format!("--contains={}", renames[0].old);
        let old_tip = &renames[renames.len() - 1].old;
        for (kind, prefix) in [
            (RefKind::Branch, BRANCHES),
            (RefKind::Remote, "refs/remotes/"),
            (RefKind::Tag, "refs/tags/"),
        ] {
            let listed = self.git(&[
                "for-each-ref",
                "--format=%(refname) %(symref)",
                &contains,
                prefix,
            ])?;
            for name in listed.lines().filter_map(|line| line.strip_suffix(' ')) {
                let newest = self.common_ancestor(name, old_tip);
                let last = renames
                    .iter()
                    .position(|rename| Some(&rename.old) == newest.as_ref());
                left.push(LeftBehind {
                    kind,
                    name: name[prefix.len()..].to_owned(),
                    commits: renames[..=last.unwrap_or(0)]
                        .iter()
                        .map(|rename| rename.old.clone())
                        .collect(),
                });
            }
        }
        for name in self
            .git(&["for-each-ref", "--format=%(refname)", "refs/notes/"])?
            .lines()
        {
            let listed = self.git(&["notes", "--ref", name, "list"])?;
            let annotated: HashSet<&str> = listed
                .lines()
                .filter_map(|line| line.split(' ').nth(1))
                .collect();
            let commits: Vec<String> = renames
                .iter()
                .filter(|rename| {
                    annotated.contains(rename.old.as_str())
                        && !annotated.contains(rename.new.as_str())
                })
                .map(|rename| rename.old.clone())
                .collect();
            if !commits.is_empty() {
                left.push(LeftBehind {
                    kind: RefKind::Notes,
                    name: name.to_owned(),
                    commits,
                });
            }
        }
        Ok(left)
    }
}

/// The form in which git hands rewritten commits to notes and hooks.
fn as_lines(renames: &[Rename]) -> String {
    renames
        .iter()
        .map(|Rename { old, new }| format!("{old} {new}\n"))
        .collect()
}
