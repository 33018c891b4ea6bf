//! Tests on a stand-in driver, for what no capture at hand holds and no driver at hand lacks.
//! Real drivers are tested in tests/cli.

mod capture;
pub mod driver;
mod lifetime;
mod refusals;
mod structs;
