//! Work made of several runs.

mod amend;
mod bisect;
mod checkup;
pub mod code;
mod commits;
mod compile_time;
pub mod history;
mod judge;
mod message;
#[cfg(test)]
mod model;
mod pair;
mod passes;
pub mod reduce;
mod series;
mod sides;
mod sweep;
mod turns;

use crate::run::history::Unusable;
pub use amend::{Messages, Review};
pub use bisect::{Bisection, Culprit, bisect};
pub use checkup::{Checkup, Finding};
pub use compile_time::measure_compile_time;
pub use judge::{Acceptance, judge};
pub use message::Flaw;
pub use pair::{Compared, Plan, check_names, compare};
pub use passes::Ablation;
pub use series::{Series, Step};
pub use sides::{Workbench, start_side, start_sides};
pub use sweep::{Sweep, side_by_side};
pub use turns::{Again, Turns, forget_turns};
