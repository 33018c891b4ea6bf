//! What each step did to each shader, with the steps that were undone taken out.

use std::cmp::Reverse;
use std::collections::HashMap;

/// One shader's change in one statistic. A year of Mesa has millions, so it is kept small.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Moved {
    pub statistic: u32,
    pub shader: u32,
    /// In millionths. It is negative for a gain.
    pub worsening: i64,
}

impl Moved {
    fn undone(self) -> Self {
        Self {
            worsening: self.worsening.saturating_neg(),
            ..self
        }
    }

    fn place(self) -> (u32, u32) {
        (self.statistic, self.shader)
    }
}

#[derive(Default)]
pub struct Effect {
    /// It is sorted, and empty once the step is undone.
    moves: Vec<Moved>,
    /// Steps with this same effect. Each was taken for undone, where it may have been this one.
    pub rivals: Vec<usize>,
    /// The step that this one reverts by its subject. Only the difference of the two is left here.
    pub reverts: Option<usize>,
}

impl Effect {
    pub fn in_statistic(&self, statistic: u32) -> &[Moved] {
        let end = |last| self.moves.partition_point(|moved| moved.statistic < last);
        &self.moves[end(statistic)..end(statistic + 1)]
    }

    /// Whether it moves every shader back by just what `earlier` moved it.
    fn undoes(&self, earlier: &Self) -> bool {
        // A large regression may well take back a small gain by chance, and must keep its cost.
        let is_telling = self.moves.len() == earlier.moves.len()
            || earlier.moves.iter().any(|moved| moved.worsening > 0);
        let is_undone = |moved: &Moved| self.moves.binary_search(&moved.undone()).is_ok();
        !earlier.moves.is_empty() && earlier.moves.iter().all(is_undone) && is_telling
    }

    fn absorb(&mut self, earlier: &mut Self) {
        self.moves.extend(std::mem::take(&mut earlier.moves));
        self.moves.sort();
        self.moves.dedup_by(|next, kept| {
            let is_same_place = next.place() == kept.place();
            if is_same_place {
                kept.worsening = kept.worsening.saturating_add(next.worsening);
            }
            is_same_place
        });
        self.moves.retain(|moved| moved.worsening != 0);
        self.moves.shrink_to_fit();
    }
}

#[derive(Default)]
pub struct Effects {
    pub steps: Vec<Effect>,
    by_subject: HashMap<String, Vec<usize>>,
    /// A step that undoes another has the opposite of its first move, so few need to be tried.
    by_first_move: HashMap<Moved, Vec<usize>>,
}

impl Effects {
    /// Adds the next step, and cancels it against those that it undoes.
    pub fn add(&mut self, subject: &str, mut moves: Vec<Moved>) {
        moves.sort_unstable();
        let mut effect = Effect {
            moves,
            ..Effect::default()
        };
        if let Some(named) = self.named_by(subject, &effect) {
            effect.absorb(&mut self.steps[named]);
            effect.reverts = Some(named);
        }
        self.cancel_exact_opposites(&mut effect);

        let index = self.steps.len();
        if let Some(&first) = effect.moves.first() {
            self.by_first_move.entry(first).or_default().push(index);
        }
        let namesakes = self.by_subject.entry(subject.to_owned()).or_default();
        namesakes.push(index);
        self.steps.push(effect);
    }

    /// The standing step that `subject` claims to revert. Subjects repeat, so the effect chooses.
    fn named_by(&self, subject: &str, effect: &Effect) -> Option<usize> {
        let namesakes = self.by_subject.get(reverted_subject(subject)?)?.iter();
        let standing = namesakes.filter(|&&index| !self.steps[index].moves.is_empty());
        standing
            .copied()
            .max_by_key(|&index| effect.undoes(&self.steps[index]))
    }

    fn cancel_exact_opposites(&mut self, effect: &mut Effect) {
        let opposites = effect.moves.iter().map(|moved| moved.undone());
        let mut candidates: Vec<usize> = opposites
            .filter_map(|moved| self.by_first_move.get(&moved))
            .flatten()
            .copied()
            .collect();
        // A step may hold all the moves of a smaller one, so the largest is tried first.
        candidates.sort_by_key(|&index| Reverse((self.steps[index].moves.len(), index)));
        for &index in &candidates {
            if !effect.undoes(&self.steps[index]) {
                continue;
            }
            for &other in candidates.iter().filter(|&&other| other != index) {
                if self.steps[other].moves == self.steps[index].moves {
                    self.steps[other].rivals.push(index);
                }
            }
            effect.absorb(&mut self.steps[index]);
        }
    }
}

/// The subject inside the one that `git revert` writes.
fn reverted_subject(subject: &str) -> Option<&str> {
    subject.strip_prefix("Revert \"")?.strip_suffix('"')
}
