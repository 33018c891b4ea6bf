//! Shared by the unit tests.

use proptest::test_runner::{Config, RngSeed};

use crate::cache::Cache;
use crate::events::Events;

/// Property tests run the same cases every time.
pub fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(0x5eed),
        failure_persistence: None,
        ..Config::default()
    }
}

pub fn silence() -> Events {
    Events::to(|_| {})
}

pub fn no_cache() -> Cache {
    Cache::off(&silence())
}
