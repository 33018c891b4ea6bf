//! What each step did to each shader, with the steps that were undone taken out.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use crate::model::Amount;

/// One shader's change in one statistic. A year of Mesa has millions, so it is kept small.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Moved {
    pub statistic: u32,
    pub shader: u32,
    /// In millionths. It is negative for a gain.
    pub worsening: i64,
}

impl Moved {
    pub fn new(statistic: usize, shader: usize, worsening: Amount) -> Self {
        let millionths = worsening.millionths();
        Self {
            statistic: statistic as u32,
            shader: shader as u32,
            worsening: millionths.clamp(i64::MIN.into(), i64::MAX.into()) as i64,
        }
    }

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
    rivals: Vec<usize>,
    /// The step that reverts this one by its subject. Only what that did not take back is left here.
    pub reverted_by: Option<usize>,
}

impl Effect {
    pub fn in_statistic(&self, statistic: u32) -> &[Moved] {
        let end = |last| self.moves.partition_point(|moved| moved.statistic < last);
        &self.moves[end(statistic)..end(statistic + 1)]
    }

    pub fn stands(&self) -> bool {
        !self.moves.is_empty()
    }

    /// Whether it moves every shader back by just what `earlier` moved it.
    fn undoes(&self, earlier: &Self) -> bool {
        // A large regression may well take back a small gain by chance, and must keep its cost.
        let is_telling = self.moves.len() == earlier.moves.len()
            || earlier.moves.iter().any(|moved| moved.worsening > 0);
        let is_undone = |moved: &Moved| self.moves.binary_search(&moved.undone()).is_ok();
        earlier.stands() && earlier.moves.iter().all(is_undone) && is_telling
    }

    /// Takes out of both steps whatever this one moves back. Each keeps the rest of its own moves.
    fn cancel_against(&mut self, earlier: &mut Self) {
        for before in &mut earlier.moves {
            let found = self
                .moves
                .binary_search_by_key(&before.place(), |moved| moved.place());
            let Ok(index) = found else { continue };
            let after = &mut self.moves[index];
            let back = after.undone().worsening;
            let taken = back.clamp(before.worsening.min(0), before.worsening.max(0));
            before.worsening -= taken;
            after.worsening = after.worsening.saturating_add(taken);
        }
        for effect in [self, earlier] {
            effect.moves.retain(|moved| moved.worsening != 0);
            effect.moves.shrink_to_fit();
        }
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
        let index = self.steps.len();
        if let Some(named) = self.named_by(subject, &effect) {
            effect.cancel_against(&mut self.steps[named]);
            self.steps[named].reverted_by = Some(index);
            if let Some(&first) = self.steps[named].moves.first() {
                self.by_first_move.entry(first).or_default().push(named);
            }
        }
        self.cancel_exact_opposites(&mut effect);

        if let Some(&first) = effect.moves.first() {
            self.by_first_move.entry(first).or_default().push(index);
        }
        let namesakes = self.by_subject.entry(subject.to_owned()).or_default();
        namesakes.push(index);
        self.steps.push(effect);
    }

    /// The sets of steps that have one effect, of which some were undone and some stand. Nothing
    /// tells which are which. Each set starts with a step that was taken to stand.
    pub fn rivalries(&self) -> Vec<Vec<usize>> {
        let mut by_undone: BTreeMap<&[usize], Vec<usize>> = BTreeMap::new();
        for (index, effect) in self.steps.iter().enumerate() {
            if effect.stands() && !effect.rivals.is_empty() {
                by_undone.entry(&effect.rivals).or_default().push(index);
            }
        }
        let sets = by_undone.into_iter();
        sets.map(|(undone, standing)| [&standing[..], undone].concat())
            .collect()
    }

    /// The standing step that `subject` claims to revert. Subjects repeat, so the effect chooses.
    fn named_by(&self, subject: &str, effect: &Effect) -> Option<usize> {
        let namesakes = self.by_subject.get(reverted_subject(subject)?)?.iter();
        let standing = namesakes.filter(|&&index| self.steps[index].stands());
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
        candidates.dedup();
        for &index in &candidates {
            if !effect.undoes(&self.steps[index]) {
                continue;
            }
            for &other in candidates.iter().filter(|&&other| other != index) {
                if self.steps[other].moves == self.steps[index].moves {
                    self.steps[other].rivals.push(index);
                }
            }
            effect.cancel_against(&mut self.steps[index]);
        }
    }
}

/// The subject inside the one that `git revert` writes.
fn reverted_subject(subject: &str) -> Option<&str> {
    subject.strip_prefix("Revert \"")?.strip_suffix('"')
}
