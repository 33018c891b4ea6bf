//! A commit's tree with another value for one `#define`.

use anyhow::{Context, Result, bail, ensure};
use memchr::memmem;

use super::git::{Commit, Edits, Repository, text_of};
use super::overlay::Overlay;

const NOT_CODE: [&str; 5] = [":!*.rst", ":!*.md", ":!*.txt", ":!*.patch", ":!*.diff"];
const MAX_LISTED: usize = 10;

/// Where a macro is defined.
struct Definition {
    path: String,
    /// Lines are counted from 1.
    line: usize,
}

impl Definition {
    /// Reads `TREE:PATH\0LINE\0TEXT`, as `git grep -nz` prints it.
    fn parse(found: &str) -> Option<Self> {
        let (_, rest) = found.split_once(':')?;
        let mut fields = rest.split('\0');
        Some(Self {
            path: fields.next()?.to_owned(),
            line: fields.next()?.parse().ok()?,
        })
    }
}

/// A copy of `commit` for each of `values`, in which the macro `name` has that value.
pub(super) fn with_values(
    repository: &Repository,
    commit: &Commit,
    name: &str,
    values: &[&str],
) -> Result<Vec<Commit>> {
    ensure!(
        !name.is_empty()
            && name
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_'),
        "`{name}` is not the name of a macro; write --try-define NAME=VALUE"
    );
    let root = repository.root()?;
    let overlay = Overlay::new(repository, &root)?;
    repository.fetch_missing_files(&commit.id)?;
    let Definition { path, line } = find(&overlay, commit, name)?;
    let text = overlay.read_file(&commit.tree, &path)?;
    let mut commits = Vec::new();
    for value in values {
        let edited = redefined(&text, line - 1, name, value).with_context(|| {
            format!("{name} takes arguments in {path}; --try-define sets only a plain value")
        })?;
        commits.push(Commit {
            tree: overlay.with_files(&commit.tree, &[(&path, &edited)])?,
            edits: Some(Edits::Define(format!("{name}={value}"))),
            ..commit.clone()
        });
    }
    Ok(commits)
}

/// Fails unless `name` is defined in exactly one place.
fn find(overlay: &Overlay, commit: &Commit, name: &str) -> Result<Definition> {
    let pattern = format!("^[[:space:]]*#[[:space:]]*define[[:space:]]+{name}([^[:alnum:]_]|$)");
    let search = [
        "-c",
        "grep.column=false",
        "grep",
        "-InzE",
        "--no-color",
        &pattern,
        &commit.tree,
        "--",
        ".",
    ];
    // Git fails if nothing matches.
    let found = overlay
        .git(&[&search[..], &NOT_CODE].concat(), b"")
        .unwrap_or_default();
    let mut definitions: Vec<_> = text_of(found)
        .lines()
        .filter_map(Definition::parse)
        .collect();
    match definitions.len() {
        0 => bail!(
            "{commit} has no `#define {name}`; check its spelling, or use --try for a variable"
        ),
        1 => Ok(definitions.remove(0)),
        count => {
            let listed: String = definitions
                .iter()
                .take(MAX_LISTED)
                .map(|Definition { path, line }| format!("\n  {path}:{line}"))
                .collect();
            bail!(
                "{name} is defined in {count} places, and --try-define needs one; give yours a name of its own:{listed}"
            )
        }
    }
}

/// `text` with another value for the macro whose definition starts in the line of index `first`.
///
/// It keeps the number of lines, and a comment that may go on below. It returns `None` for a macro with arguments.
fn redefined(text: &[u8], first: usize, name: &str, value: &str) -> Option<Vec<u8>> {
    let lines: Vec<_> = text.split_inclusive(|&byte| byte == b'\n').collect();
    if memmem::find(lines[first], format!("{name}(").as_bytes()).is_some() {
        return None;
    }
    let continued = lines[first..]
        .iter()
        .take_while(|line| line.trim_ascii_end().ends_with(b"\\"));
    let last = (first + continued.count()).min(lines.len() - 1);

    let mut edited = lines[..first].concat();
    edited.extend(format!("#define {name} {value} ").bytes());
    edited.extend(b"\\\n".repeat(last - first));
    match memmem::find(lines[last], b"/*") {
        Some(comment) => edited.extend(&lines[last][comment..]),
        None => edited.push(b'\n'),
    }
    edited.extend(lines[last + 1..].concat());
    Some(edited)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_value_changes() {
        let with_7 = |text: &str| {
            redefined(text.as_bytes(), 1, "N", "7").map(|bytes| String::from_utf8(bytes).unwrap())
        };
        assert_eq!(
            with_7("a\n #  define N (1 + M)\nb").unwrap(),
            "a\n#define N 7 \nb"
        );
        assert_eq!(
            with_7("a\n#define N \\\n 1 /* x\n */").unwrap(),
            "a\n#define N 7 \\\n/* x\n */"
        );
        assert_eq!(with_7("a\n#define N(x) x"), None);
    }
}
