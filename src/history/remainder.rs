//! What is left of a loss once later gains have won back a part of it.

use crate::model::Amount;

/// The bounds of what is left of a loss. They differ where it cannot be told.
#[derive(Clone, Copy, Default)]
pub struct Remainder {
    pub least: Amount,
    pub most: Amount,
    /// Whether a later gain may have won back this loss or another step's.
    pub shares_gains: bool,
    /// Whether a part of it is in shaders that have since left the corpus.
    pub is_out_of_sight: bool,
}

impl Remainder {
    pub fn of(amount: Amount) -> Self {
        Self {
            least: amount,
            most: amount,
            ..Self::default()
        }
    }

    pub fn add(&mut self, other: Self) {
        self.least += other.least;
        self.most += other.most;
        self.shares_gains |= other.shares_gains;
        self.is_out_of_sight |= other.is_out_of_sight;
    }

    /// The shader may have gone for good, or live on under another name.
    pub fn out_of_sight(self) -> Self {
        Self {
            least: Amount::ZERO,
            is_out_of_sight: true,
            ..self
        }
    }
}

/// One shader's losses in one statistic.
#[derive(Clone, Default)]
pub struct OpenLosses {
    total: Amount,
    pub by_step: Vec<(usize, Remainder)>,
}

impl OpenLosses {
    pub fn add(&mut self, step: usize, loss: Amount) {
        self.total += loss;
        self.by_step.push((step, Remainder::of(loss)));
    }

    pub fn win_back(&mut self, gain: Amount) {
        self.total = (self.total - gain).max(Amount::ZERO);
        for (_, left) in &mut self.by_step {
            left.least = (left.least - gain).max(Amount::ZERO);
            left.most = left.most.min(self.total);
            left.shares_gains = left.least != left.most;
        }
        self.by_step.retain(|(_, left)| left.most > Amount::ZERO);
    }
}
