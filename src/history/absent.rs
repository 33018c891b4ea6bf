//! The shaders that have failed or left the corpus, with what they were when last seen.

use std::collections::HashMap;

use crate::model::Amount;

#[derive(Default)]
pub struct Absent {
    by_shader: HashMap<usize, LastSeen>,
}

pub struct LastSeen {
    /// The commit from which on the shader was missing.
    pub until: String,
    /// By statistic.
    pub values: Vec<(usize, Amount)>,
}

impl Absent {
    pub fn add(&mut self, shader: usize, last_seen: LastSeen) {
        self.by_shader.insert(shader, last_seen);
    }

    pub fn take(&mut self, shader: usize) -> Option<LastSeen> {
        self.by_shader.remove(&shader)
    }

    pub fn has(&self, shader: usize) -> bool {
        self.by_shader.contains_key(&shader)
    }

    /// Figures from before the start of a segment cannot be compared with later ones.
    pub fn forget_values(&mut self) {
        for last_seen in self.by_shader.values_mut() {
            last_seen.values = Vec::new();
        }
    }
}
