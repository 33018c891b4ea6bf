//! Asking work on other threads to stop.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// Its own flag, then those of the larger pieces of work that it is part of. Clones share them.
#[derive(Clone)]
pub struct Cancel(Vec<Arc<AtomicBool>>);

#[derive(Debug, thiserror::Error)]
#[error("the work was cancelled")]
pub struct Cancelled;

impl Default for Cancel {
    fn default() -> Self {
        Self(vec![Arc::default()])
    }
}

impl Cancel {
    /// For a part of the work, which can be cancelled alone.
    pub fn part(&self) -> Self {
        Self([Self::default().0, self.0.clone()].concat())
    }

    pub fn set(&self) {
        self.0[0].store(true, Ordering::Relaxed);
    }

    pub fn is_set(&self) -> bool {
        self.0.iter().any(|flag| flag.load(Ordering::Relaxed))
    }

    pub fn check(&self) -> Result<(), Cancelled> {
        if self.is_set() {
            Err(Cancelled)
        } else {
            Ok(())
        }
    }
}
