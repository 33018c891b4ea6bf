//! Whether the shaders that changed were compiled from the same input on both sides.

use super::{AppComparison, Comparison, Pair, WhichRun};

/// The names of the apps that have an affected shader, by what is known of their input.
#[derive(Default)]
pub struct AffectedInputs<'a> {
    pub edited: Vec<&'a str>,
    pub same: Vec<&'a str>,
    /// One of the runs has no digest of these.
    pub unknown: Vec<&'a str>,
}

impl Comparison<'_> {
    pub fn affected_inputs(&self) -> AffectedInputs<'_> {
        let mut inputs = AffectedInputs::default();
        let has_changed = |app: &&AppComparison| app.matches.pairs.iter().any(Pair::has_changed);
        for app in self.apps().iter().filter(has_changed) {
            let base = self.input_digest(app, WhichRun::Base);
            let head = self.input_digest(app, WhichRun::Head);
            let list = match (base, head) {
                (Some(base), Some(head)) if base == head => &mut inputs.same,
                (Some(_), Some(_)) => &mut inputs.edited,
                _ => &mut inputs.unknown,
            };
            list.push(&app.name);
        }
        inputs
    }

    /// The head's path of each app whose input differs, though none of its shaders does.
    pub fn edited_in_vain(&self) -> impl Iterator<Item = &String> {
        self.apps().iter().filter_map(|app| {
            let pairs = &app.matches.pairs;
            let is_edited = self.input_digest(app, WhichRun::Base)?
                != self.input_digest(app, WhichRun::Head)?;
            let path = &self.head.apps()[app.index_in(WhichRun::Head)?].path;
            (is_edited && !pairs.is_empty() && !pairs.iter().any(Pair::has_changed)).then_some(path)
        })
    }

    fn input_digest(&self, app: &AppComparison, side: WhichRun) -> Option<&String> {
        let run = self.run(side);
        let path = &run.apps()[app.index_in(side)?].path;
        run.input_digests.get(path)
    }
}
