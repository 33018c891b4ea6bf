//! Tells from git alone that a commit may undo an earlier one, so that a history looks between them.

use std::collections::HashSet;

use anyhow::Result;

use super::{Commit, Repository};

/// The fewest digits with which people quote a commit.
const SHORTEST_ID: usize = 7;

/// What one commit did to one file.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Trace {
    /// The file no longer has the content of this object.
    Content { file: String, object: String },
    /// The first lines made way for the second.
    Hunk(String, String),
}

/// What a commit did, and what an earlier one must have done if this one undoes it.
#[derive(Default)]
struct Traces {
    done: Vec<Trace>,
    undone: Vec<Trace>,
}

impl Repository {
    /// The index of the first of `commits`, a line from old to new, that may undo an earlier one of them.
    ///
    /// Such a commit quotes the other's id or subject, as `Fixes:` and a revert do, reverses one of its hunks,
    /// or gives a file the content that it had before.
    pub fn first_undoing(&self, commits: &[&Commit]) -> Result<Option<usize>> {
        let mut done = HashSet::new();
        let mut earlier = String::new();
        for (index, commit) in commits.iter().enumerate() {
            let message = self.git(&["log", "-1", "--format=%B", &commit.id])?;
            let parent = format!("{}^", commit.id);
            let patch = self.git(&[
                "diff-tree",
                "-p",
                "-U0",
                "--full-index",
                &parent,
                &commit.id,
            ])?;
            let traces = traces_of(&patch);

            if earlier.lines().any(|other| quotes(&message, other))
                || traces.undone.iter().any(|trace| done.contains(trace))
            {
                return Ok(Some(index));
            }
            done.extend(traces.done);
            // A merge brings the commits of its branch along.
            earlier +=
                &self.git(&["log", "--format=%H %s", &format!("{parent}..{}", commit.id)])?;
            earlier.push('\n');
        }
        Ok(None)
    }
}

/// `commit` is an id and a subject.
fn quotes(message: &str, commit: &str) -> bool {
    let (id, subject) = commit.split_once(' ').unwrap_or((commit, ""));
    let mut words = message.split(|letter: char| !letter.is_ascii_hexdigit());
    words.any(|word| word.len() >= SHORTEST_ID && id.starts_with(word))
        || message.contains(&format!("\"{subject}\""))
}

/// `patch` has no lines of context, so each line of a file in it starts with `+` or `-`.
fn traces_of(patch: &str) -> Traces {
    let mut traces = Traces::default();
    for of_file in format!("\n{patch}").split("\ndiff --git ").skip(1) {
        let mut parts = of_file.split("\n@@ ");
        let header = parts.next().unwrap_or_default();
        let content = |object: &str| Trace::Content {
            file: header.lines().next().unwrap_or_default().to_owned(),
            object: object.to_owned(),
        };
        let objects = header.lines().find_map(|line| {
            let objects = line.strip_prefix("index ")?.split(' ').next()?;
            objects.split_once("..")
        });
        if let Some((old, new)) = objects {
            traces.done.push(content(old));
            traces.undone.push(content(new));
        }
        for hunk in parts {
            let removed = lines_marked('-', hunk);
            let added = lines_marked('+', hunk);
            // Empty lines and lone braces come and go all the time.
            if removed.contains(char::is_alphanumeric) || added.contains(char::is_alphanumeric) {
                traces
                    .done
                    .push(Trace::Hunk(removed.clone(), added.clone()));
                traces.undone.push(Trace::Hunk(added, removed));
            }
        }
    }
    traces
}

fn lines_marked(mark: char, hunk: &str) -> String {
    let lines = hunk.lines().skip(1);
    let marked: Vec<_> = lines.filter_map(|line| line.strip_prefix(mark)).collect();
    marked.join("\n")
}
