//! `shaderstat compare --watch`: a turn after every save.

use anyhow::Result;

use super::{Status, console, terminal};
use crate::build::{Save, Saves};
use crate::corpus::find_files;
use crate::events::{Events, NoticeLog};
use crate::measure::{Circumstances, NothingToRepeat};
use crate::model::{Side, Validation};
use crate::process::Cancelled;
use crate::request::{Again, Arguments, Request};

const WAITING: &str = "\nwatching for the next save; Ctrl-C ends";

/// What a comparison is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Pass {
    Report,
    /// It checks figures that are printed already, and prints only if it has something to add.
    Check,
}

/// Calls `compare` for each turn. It returns only for an error that no edit can mend.
pub fn execute(
    arguments: &Arguments,
    compare: impl Fn(&Request, Circumstances, Pass) -> Result<Status>,
) -> Result<Status> {
    let mut watched = Request::new(arguments.clone())?;
    let mut saves = watch(&watched)?;
    terminal::begin_turn();
    while let Some(save) = saves.next() {
        // The settings may have been saved too, so each turn resolves its request anew.
        let ended = match save.and_then(|save| Ok((Request::new(arguments.clone())?, save))) {
            Ok((request, _)) if request.build_defaults.repo != watched.build_defaults.repo => {
                match watch(&request) {
                    Ok(of_other_repository) => {
                        saves = of_other_repository;
                        watched = request;
                        continue;
                    }
                    Err(error) => Err(error),
                }
            }
            Ok((request, save)) => take_turn(request, save, &compare),
            Err(error) => Err(error),
        };
        match ended {
            Err(error) if error.is::<Cancelled>() => {
                terminal::say("\nthe checkout has changed, so this turn starts over");
                continue;
            }
            Err(error) => {
                terminal::error(format_args!("{error:#}"));
                terminal::say(WAITING);
            }
            // A turn that ends early has not had all its warnings, so it counts as part of the next.
            Ok(()) => terminal::begin_turn(),
        }
    }
    Ok(Status::Success)
}

/// Fails if a path or a revision is misspelt, which waiting would not mend.
fn watch(request: &Request) -> Result<Saves> {
    if let Some(side) = request.compiled_sides().last() {
        let corpus = request.corpus_for(side, &request.settings.shader_tables)?;
        find_files(&corpus, &NoticeLog::new(&Events::to(|_| {})))?;
    }
    let builder = Circumstances::from(console::events_of(request)).builder(request);
    for side in request.compiled_sides() {
        builder.commit_of(side)?;
    }
    Saves::watch(builder.worktree()?, request.settings.file())
}

/// Compares what was affected last time first, since that is quick and tells the most. The driver's
/// validation and the second look come last, while the user reads the figures.
fn take_turn(
    mut request: Request,
    save: Save,
    compare: impl Fn(&Request, Circumstances, Pass) -> Result<Status>,
) -> Result<()> {
    let circumstances = Circumstances {
        events: console::events_of(&request),
        cancel: save.cancel,
        snapshot: Some(save.snapshot),
    };
    let thorough = request.work.clone();
    request.work.usual_validation = Validation::None;
    request.work.is_first_glance = true;
    // An edit of a shader leaves all others to the cache, so there is nothing to take first.
    if request.again.is_none() && request.compiled_sides().any(Side::is_from_source) {
        request.again = Some(Again::Affected);
        match compare(&request, circumstances.clone(), Pass::Report) {
            Ok(_) => terminal::say("\ngoing on to the whole corpus"),
            Err(error) if error.is::<NothingToRepeat>() => {}
            Err(error) => return Err(error),
        }
        request.again = None;
    }
    compare(&request, circumstances.clone(), Pass::Report)?;
    terminal::say(WAITING);

    request.work = thorough;
    let in_silence = Circumstances {
        events: Events::to(|_| {}),
        ..circumstances
    };
    match compare(&request, in_silence, Pass::Check) {
        Err(error) if !error.is::<Cancelled>() => Err(error),
        _ => Ok(()),
    }
}
