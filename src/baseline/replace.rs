//! The one rule for replacing a baseline: nothing drops out of it in silence.

use anyhow::{Result, bail, ensure};

use super::Baseline;
use super::losses::{Absence, losses};
use crate::gate::Check;
use crate::measure::NOTHING_COMPILED;
use crate::model::{Run, Selection};
use crate::words::{counted, first_few};

impl Baseline<'_> {
    /// Fails before the slow work if a run of `selection` could not replace the baseline.
    pub fn check_selection(&self, selection: &Selection) -> Result<()> {
        match Run::load(&self.file) {
            Ok(old) => self.check_part(&old, selection),
            Err(_) => Ok(()),
        }
    }

    /// Saves `new`, unless that loses more than `allowed` names, and gives the run that it replaces.
    pub fn replace(&self, new: &Run, allowed: &[Check]) -> Result<Option<Run>> {
        let old = self.check_replacing(new, allowed)?;
        new.save(&self.file)?;
        Ok(old)
    }

    /// The same without saving.
    pub fn check_replacing(&self, new: &Run, allowed: &[Check]) -> Result<Option<Run>> {
        ensure!(
            new.shader_count() > 0,
            "{NOTHING_COMPILED}, so that run cannot be the baseline {}",
            self.name
        );
        let old = match Run::load(&self.file) {
            Ok(old) => Some(old),
            Err(_) if !self.file.exists() || allowed.contains(&Check::UnreadableInput) => None,
            Err(error) => bail!(
                "the baseline {} stays, since it cannot be read to see what would be lost: {error:#}\n\
                 `baseline save` replaces it all the same with --allow unreadable-input",
                self.name
            ),
        };
        if let Some(old) = &old {
            self.check_part(old, &new.selection())?;
            self.check_losses(old, new, allowed)?;
        }
        Ok(old)
    }

    fn check_part(&self, old: &Run, selection: &Selection) -> Result<()> {
        let is_allowed = selection.is_whole()
            || *selection == old.selection()
            || (!old.selection().is_whole() && selection.shard.is_none());
        ensure!(
            is_allowed,
            "the baseline {} stays, since the new run is only part of the corpus ({}); make a whole \
             run (`shaderstat merge` joins shards), or save this one under another name",
            self.name,
            selection.cuts().join(", ")
        );
        Ok(())
    }

    fn check_losses(&self, old: &Run, new: &Run, allowed: &[Check]) -> Result<()> {
        let losses = losses(old, new);
        let is_refused = |loss: &Absence| !allowed.contains(&loss.rule());
        let Some((loss, apps)) = losses.iter().find(|(loss, _)| is_refused(loss)) else {
            return Ok(());
        };
        let named = first_few(apps.iter().map(|(name, count)| format!("{name} ({count})")));
        let why = match loss {
            Absence::Unreadable => "whose input is damaged or cannot be read; mend those files",
            Absence::Untried => {
                "which the new run never tried, or as a CSV has no record of; make a whole .jsonl run"
            }
            Absence::OverLimit => "which ran out of time or memory; raise the limit",
            Absence::Gone => "which are not in the new run's corpus; put them back",
        };
        bail!(
            "the baseline {} stays, since it would lose {} of {}, {why}, or drop them on purpose: \
             `baseline update` and `baseline save` take --allow {}",
            self.name,
            counted(apps.values().sum(), "shader"),
            named.unwrap_or_default(),
            loss.rule().name()
        )
    }
}
