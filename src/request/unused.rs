//! An option is used or refused, never ignored.

use anyhow::{Result, bail, ensure};

use super::{Arguments, Purpose, Request, Source};
use crate::formats::SavedRun;
use crate::model::{Side, SideOptions, Validation};

/// These pick the track of a history.
const TRACK_OPTIONS: [&str; 5] = ["--gpu", "--api", "--label", "--config", "--repo"];
const BUILD_OPTIONS: [&str; 3] = ["--build", "--built", "--meson-options"];

/// Fails if one of the `arguments` has had no effect on `request`, and can have none later.
pub(super) fn refuse(arguments: &Arguments, request: &Request) -> Result<()> {
    let typed = &arguments.sides.common;
    let mut of_sides = side_options(&arguments.sides);
    if let Some(repo) = &typed.repo {
        ensure!(
            repo.is_dir(),
            "--repo {} is no folder; name a git checkout",
            repo.display()
        );
    }
    ensure!(
        arguments.work.validation != Some(Validation::Affected) || compares(arguments),
        "--validate affected needs a base that tells what is affected; give all or none"
    );
    match &arguments.purpose {
        Purpose::NoSide(deed) => {
            let others = [arguments.corpus.given(), arguments.work.given()].concat();
            of_sides.extend(others.into_iter().map(String::from));
            refuse_all(&of_sides, &format!("this only {deed}"))
        }
        Purpose::ReadRuns(_) | Purpose::Pack => Ok(()),
        Purpose::Commits(_) if request.varies_shaders => Ok(()),
        Purpose::Commits(range) => {
            ensure!(
                typed.driver.is_none(),
                "--driver has no effect, since each commit of {range} is built; drop it, or say how to build with --build and --built"
            );
            Ok(())
        }
        _ if request.compiled_sides().next().is_none() => {
            let picks_track = request
                .sources()
                .any(|source| matches!(source, Source::Saved(SavedRun::History(_))));
            of_sides.retain(|name| !(picks_track && TRACK_OPTIONS.contains(&name.as_str())));
            of_sides.extend(arguments.work.rounds.map(|_| "--repeat".to_owned()));
            of_sides.extend(arguments.work.validation.map(|_| "--validate".to_owned()));
            refuse_all(&of_sides, "both sides are saved runs")
        }
        purpose => {
            if let Some(driver) = &typed.driver {
                let own_names = [&request.stated.base.name, &request.stated.head.name];
                let is_overridden = own_names.iter().all(|name| name.is_some())
                    && request
                        .compiled_sides()
                        .all(|side| side.driver.as_ref() != Some(driver));
                ensure!(
                    !is_overridden,
                    "--driver has no effect, since each side has a driver of its own; drop it"
                );
            }
            let builds = request.compiled_sides().any(Side::is_from_source)
                || *purpose == Purpose::CheckDrivers;
            of_sides.retain(|name| !builds && BUILD_OPTIONS.contains(&name.as_str()));
            refuse_all(
                &of_sides,
                "no side is `worktree` or rev:REV, and so none is built",
            )
        }
    }
}

fn compares(arguments: &Arguments) -> bool {
    arguments.work.usual_validation == Validation::Affected
        || matches!(
            arguments.purpose,
            Purpose::Compare | Purpose::Watch | Purpose::Commits(_)
        )
}

/// The names of the options for both sides that were given.
fn side_options(options: &SideOptions) -> Vec<String> {
    let mut names: Vec<_> = options
        .common
        .options()
        .iter()
        .map(|option| format!("--{}", option.name))
        .collect();
    if options.config.is_some() {
        names.push("--config".to_owned());
    }
    if options.takes_both_apis {
        names.push("--api".to_owned());
    }
    names.dedup();
    names
}

fn refuse_all(options: &[String], reason: &str) -> Result<()> {
    match options {
        [] => Ok(()),
        [only] => bail!("{only} has no effect, since {reason}; drop it"),
        several => bail!(
            "{} have no effect, since {reason}; drop them",
            several.join(", ")
        ),
    }
}
