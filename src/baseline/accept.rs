//! The `baseline` command that makes a baseline agree with the head that was judged against it.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::Baseline;
use super::losses::{Absence, losses};
use crate::files;
use crate::formats::SavedRun;
use crate::model::{Api, CommandLine, FileSource, Recipe, Run, Side};
use crate::request::Request;

impl Baseline<'_> {
    /// The command for a head that is `saved`.
    pub fn command_to_take(&self, saved: &SavedRun, base: &Run, head: &Run) -> Option<CommandLine> {
        let is_same_target = match (&base.provenance, &head.provenance) {
            (Some(old), Some(new)) => old.has_target_of(new),
            (Some(_), None) => false,
            (None, _) => true,
        };
        if !is_same_target {
            return None;
        }
        accepting(
            CommandLine::update_baseline_from(self.name, saved.argument()),
            base,
            head,
        )
    }

    /// The command for a head that `request` compiled on `side`. That is `update` with what the head
    /// does differently, or `save` where `update` cannot say it.
    pub fn command_to_remake(
        &self,
        request: &Request,
        side: Side,
        base: &Run,
        head: &Run,
    ) -> Option<CommandLine> {
        accepting(self.remaking(request, side, base), base, head)
    }

    fn remaking(&self, request: &Request, side: Side, base: &Run) -> CommandLine {
        let mut wanted = Recipe {
            paths: request.paths.clone(),
            side,
            // What fails only under the head's limits must fail in the new baseline too.
            limits: request.work.limits(),
            ..Recipe::default()
        }
        .relative_to(&request.folder);
        let stored = base
            .provenance
            .as_ref()
            .and_then(|provenance| provenance.stored_recipe());
        if let Some(stored) = stored.map(|stored| {
            stored
                .anchored_at(&self.settings.root)
                .relative_to(&request.folder)
        }) {
            wanted.rounds = stored.rounds;
            if real_paths(&stored) == real_paths(&wanted) {
                if let Some(side) = changes(&stored.side, wanted.side.clone()) {
                    let changes = Recipe {
                        side,
                        limits: wanted.limits,
                        ..Recipe::default()
                    };
                    return CommandLine::update_baseline(self.name, &changes);
                }
                wanted.selection = stored.selection;
            }
        }
        CommandLine::save_baseline(self.name, &wanted, self.settings.side_defaults())
    }
}

/// `command`, if `head` can become the baseline and would then pass the gate against itself.
fn accepting(command: CommandLine, base: &Run, head: &Run) -> Option<CommandLine> {
    // A shard or a sample says nothing of the rest, which the command would accept unseen.
    let selection = head.selection();
    if !selection.is_whole() && selection != base.selection() {
        return None;
    }
    let is_readable = !(0..head.apps().len()).any(|app| head.is_unreadable(app));
    let losses = losses(base, head);
    let is_a_result = |absence: &Absence| matches!(absence, Absence::Gone | Absence::OverLimit);
    if head.shader_count() == 0 || !is_readable || !losses.keys().all(is_a_result) {
        return None;
    }
    let rules: Vec<_> = losses.keys().map(|absence| absence.rule().name()).collect();
    let allow = format!("--allow={}", rules.join(","));
    Some(command.with_flag(&allow, !rules.is_empty()))
}

fn real_paths(recipe: &Recipe) -> BTreeSet<PathBuf> {
    recipe
        .paths
        .iter()
        .map(|path| files::resolved(path))
        .collect()
}

/// The options that turn the `stored` side into the `wanted` one, short of what only looks different.
fn changes(stored: &Side, mut wanted: Side) -> Option<Side> {
    if let Some((old, new)) = stored.driver_path().zip(wanted.driver_path())
        && files::is_same_file(old, new)
    {
        wanted.driver.clone_from(&stored.driver);
    }
    if stored.api.is_none() && wanted.api == Some(Api::Vulkan) {
        wanted.api = None;
    }
    // The corpus where it is named is the worktree's.
    if stored.shaders.is_none() {
        wanted
            .shaders
            .take_if(|source| *source == FileSource::Worktree);
    } else {
        wanted.shaders.get_or_insert(FileSource::Worktree);
    }
    if !wanted.is_from_source() {
        wanted = wanted.with_build_settings(stored.build_settings());
    }
    // `update` runs a stored command only if it is given again.
    Some(
        wanted
            .changes_from(stored)?
            .overridden_by(wanted.running_code()),
    )
}
