//! Work made of several runs.

mod bisect;
mod checkup;
pub mod code;
mod compile_time;
mod history;
mod pair;
mod passes;
mod series;
mod sides;

pub use bisect::{Culprit, bisect};
pub use checkup::{Checkup, Finding};
pub use compile_time::measure_compile_time;
pub use history::History;
pub use pair::{Compared, Plan, compare};
pub use passes::Ablation;
pub use series::{Series, Step};
pub use sides::{start_side, start_sides};
