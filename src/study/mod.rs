//! Work made of several runs.

mod bisect;
mod checkup;
pub mod code;
mod commits;
mod compile_time;
mod judge;
#[cfg(test)]
mod model;
mod pair;
mod passes;
mod series;
mod sides;

pub use bisect::{Bisection, Culprit, bisect};
pub use checkup::{Checkup, Finding};
pub use commits::Unusable;
pub use compile_time::measure_compile_time;
pub use judge::{Acceptance, judge};
pub use pair::{Compared, Plan, check_names, compare};
pub use passes::Ablation;
pub use series::{Series, Step};
pub use sides::{Workbench, start_side, start_sides};
