//! A started side again, on the same copy of its driver, with checks turned on or off.

use std::sync::Mutex;
use std::sync::atomic::Ordering;

use super::StartedSide;
use super::surroundings::Surroundings;
use crate::driver::Variables;
use crate::model::Validation;

impl StartedSide {
    /// The side that the user would get by adding `variables`, so its failures can be repeated.
    pub fn with_variables(&self, variables: &Variables) -> Self {
        let mut side = self.copy_under(variables);
        side.label = format!("{} again", self.label).trim().to_owned();
        for stated in [
            &mut side.resolved,
            &mut side.lasting,
            &mut side.provenance.side,
        ] {
            stated.env.extend(variables.clone());
        }
        *side.surroundings() = Surroundings::read(&side.resolved, &side.workers);
        side
    }

    /// The side under `validation`. Its results are the same, so its options stay as they are.
    pub fn validating(mut self, validation: Validation) -> Self {
        if validation.is_all() {
            if self.workers.launch.is_told_not_to_validate() {
                self.provenance.validation = Validation::None;
            }
            return self;
        }
        let variables = self.workers.launch.no_validation();
        if variables.is_empty() {
            return self;
        }
        self.workers.dismiss();
        let mut side = self.copy_under(&variables);
        side.provenance.validation = validation;
        side.validated = Some(Box::new(self));
        side
    }

    /// The same side with all the checks that its driver makes by itself.
    pub fn as_validated(&self) -> &Self {
        self.validated.as_deref().unwrap_or(self)
    }

    fn copy_under(&self, variables: &Variables) -> Self {
        let workers = self.workers.with_variables(variables);
        Self {
            label: self.label.clone(),
            resolved: self.resolved.clone(),
            provenance: self.provenance.clone(),
            lasting: self.lasting.clone(),
            defaults: self.defaults,
            unread: self.unread.clone(),
            surroundings: Mutex::new(Surroundings::read(&self.resolved, &workers)),
            is_default_target: self.is_default_target,
            starting_time: Mutex::default(),
            validated: None,
            has_false_hits: self.has_false_hits.load(Ordering::Relaxed).into(),
            workers,
        }
    }
}
