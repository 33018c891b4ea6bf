//! What is particular to sides that differ in their shaders.

use std::collections::HashSet;

use anyhow::{Context, Result};

use super::{Measured, Measurer, Plan, Unusable};
use crate::diff::{Comparison, Filter};
use crate::model::Notice;
use crate::process::{Cancelled, is_shortage};
use crate::words::first_few;

impl Measurer<'_> {
    /// `plan` with the corpus of its own shaders.
    pub fn with_own_view(&self, plan: &Plan) -> Result<Plan> {
        let Some(side) = plan.side().filter(|_| plan.lacks_own_view) else {
            return Ok(plan.clone());
        };
        let opened = self
            .corpora
            .open(side, &self.builder)
            .with_context(|| plan.label.clone())?;
        Ok(Plan {
            view: opened.view(&plan.selection, side.api.unwrap_or_default()),
            lacks_own_view: false,
            // Any shader may be edited, come or go, and the cache has the others.
            only: None,
            ..plan.clone()
        })
    }

    /// The same for one side of many, which may be stepped over.
    pub(super) fn try_own_view(&self, plan: &Plan) -> Result<Result<Plan, Unusable>> {
        match self.with_own_view(plan) {
            Err(error) if !is_shortage(&error) && !error.is::<Cancelled>() => {
                self.events()
                    .warn(format_args!("{error:#}\nStepping over it."));
                Ok(Err(Unusable::CompilesNothing))
            }
            other => other.map(Ok),
        }
    }

    /// An edit may be in code that only the application's constants turn on.
    pub(super) fn note_default_constants(
        &self,
        base: &Measured,
        head: &mut Measured,
    ) -> Result<()> {
        let corpus = head.view.corpus();
        if corpus
            .apps
            .iter()
            .all(|app| app.default_constants.is_empty())
        {
            return Ok(());
        }
        let comparison = Comparison::new(&base.run, &head.run, &Filter::default())?;
        let edited: HashSet<_> = comparison.edited_in_vain().collect();
        let described = corpus.apps.iter().filter_map(|app| {
            let constants = app.default_constants.join(", ");
            (edited.contains(&app.paths.path) && !constants.is_empty())
                .then(|| format!("{constants} in {}", app.name))
        });
        if let Some(constants) = first_few(described) {
            let notice = Notice::note(format_args!(
                "the shaders changed and their code did not, perhaps because these constants are at their defaults: {constants}"
            ));
            let notice = notice
                .with_advice("give the application's values with --spec or in a [[shaders]] table");
            self.events().tell(&notice);
            head.run.notices.push(notice);
        }
        Ok(())
    }
}
