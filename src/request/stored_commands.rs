//! A baseline may come from a stranger's merge request, so its recipe alone runs no code.

use std::env;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::files;
use crate::model::{FileSource, Setting, Side};
use crate::settings::Settings;

/// Fails if `side`, which follows the baseline `name`, runs code that the user has not asked for
/// in `typed`, in the settings or in the environment.
pub(super) fn refuse_unless_given(
    name: &str,
    side: &Side,
    typed: &Side,
    settings: &Settings,
) -> Result<()> {
    let mut guarded = side.running_code();
    if side.driver_path().is_some_and(is_committed) || builds_hidden_commit(side, settings) {
        guarded.driver.clone_from(&side.driver);
    }
    if side.is_from_source() && side.repo.as_deref().is_some_and(is_committed) {
        guarded.repo.clone_from(&side.repo);
    }
    guarded
        .env
        .retain(|variable, value| env::var(variable).as_ref() != Ok(value));

    let mut given = typed.options();
    given.extend(
        Side::default()
            .with_build_settings(settings.revisions.clone())
            .options(),
    );
    for configuration in settings.configuration_names() {
        let own = settings.configuration(configuration)?;
        given.extend(own.anchored_at(&settings.root).options());
    }

    let mut missing = guarded.options();
    missing.retain(|option| !given.contains(option));
    ensure!(
        missing.is_empty(),
        "the baseline {name} was saved with options that run a command or load a library, and it may be \
         someone else's; read them, and if you trust them, give them to `baseline update {name}` yourself: {}",
        files::shell_line(missing.iter().flat_map(Setting::words))
    );
    Ok(())
}

/// A driver or a repository that git tracks may have come with the baseline, unlike the user's own.
fn is_committed(path: &Path) -> bool {
    let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
        return false;
    };
    Command::new("git")
        .current_dir(folder)
        .args(["--literal-pathspecs", "ls-files", "--error-unmatch", "--"])
        .arg(name)
        .output()
        .is_ok_and(|listed| listed.status.success())
}

/// The tip of a branch is there for a reviewer to read, but `HEAD~1` or an id may hold what no diff shows.
fn builds_hidden_commit(side: &Side, settings: &Settings) -> bool {
    let Some(FileSource::Revision(revision)) = &side.driver else {
        return false;
    };
    let repo = side.repo.as_ref().or(settings.revisions.repo.as_ref());
    Command::new("git")
        .current_dir(repo.unwrap_or(&settings.root))
        .args([
            "rev-parse",
            "--verify",
            "--symbolic-full-name",
            "--end-of-options",
            revision,
        ])
        .output()
        .is_ok_and(|named| named.status.success() && named.stdout.is_empty())
}
