//! What the hashes of the code show.

use super::matching::PairStatus;
use super::{Comparison, Pair, Statistic};
use crate::model::catalogue;

impl<'a> Comparison<'a> {
    /// The affected shaders, and those whose code alone changed.
    pub fn changed(&self) -> impl Iterator<Item = &Pair<'a>> {
        self.matched().filter(|pair| pair.has_changed())
    }

    /// The shaders whose code changed while no statistic did. If the hash that shows it is the
    /// driver's own, they are among the affected ones.
    pub fn code_only(&self) -> impl Iterator<Item = &Pair<'a>> {
        let others: Vec<&Statistic> = (self.measures.all())
            .filter(|statistic| !catalogue::is_hash_of_code(statistic.head.name()))
            .collect();
        self.changed()
            .filter(move |pair| !others.iter().any(|statistic| statistic.differs_in(pair)))
    }

    /// How many shaders have other code, and yet do not count as affected.
    pub fn unaffected_with_other_code(&self) -> usize {
        let pairs = self.matched();
        pairs
            .filter(|pair| pair.status == PairStatus::CodeOnly)
            .count()
    }

    /// Whether the runs have hashes that shaderstat took, and that can be compared.
    pub fn has_own_hashes(&self) -> bool {
        !self.measures.code_hashes.is_empty()
    }

    /// Whether a hash shows changed code even where no quantity moves.
    pub fn sees_code(&self) -> bool {
        self.hashes().next().is_some()
    }

    /// How many matched shaders lack a hash on either side.
    pub fn statistics_only(&self) -> usize {
        let hashes: Vec<&Statistic> = self.hashes().collect();
        let pairs = self.matched();
        pairs
            .filter(|pair| hashes.iter().all(|hash| hash.change(pair).is_none()))
            .count()
    }

    fn hashes(&self) -> impl Iterator<Item = &Statistic<'a>> {
        let fingerprints = self.measures.fingerprints.iter();
        fingerprints
            .filter(|statistic| catalogue::is_hash_of_code(statistic.head.name()))
            .chain(&self.measures.code_hashes)
    }
}
