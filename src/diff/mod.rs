//! Two runs to a comparison: pure arithmetic.

mod apps;
mod by_shader;
mod code;
mod code_changes;
mod comparable;
mod comparison;
mod compile_time;
mod coverage;
mod detail;
mod differing;
mod dominance;
mod failures;
mod filter;
mod hits;
mod inputs;
mod interval;
mod matching;
mod pipelines;
mod programs;
mod statistic;
mod tally;
#[cfg(test)]
mod tests;
mod which_run;

pub use by_shader::{ShaderRow, changed_pipelines};
pub use code_changes::{LikeChange, LostEffect};
pub use comparison::{AppComparison, Comparison};
pub use compile_time::{CompileTime, PipelineTimes, Slowed};
pub use coverage::Coverage;
pub use detail::{Conclusion, Detail, Sizes, Spread};
pub use differing::differing_pipelines;
pub use dominance::Dominant;
pub use failures::{FailedPipeline, Trend};
pub use filter::Filter;
pub use hits::Hits;
pub use interval::{Interval, confidence_interval};
pub use matching::Pair;
pub use pipelines::{Fate, PipelinePair};
pub use programs::Measurement;
pub use statistic::{Change, Statistic, check_name, compared_columns};
pub use tally::{Tally, Total};
pub use which_run::WhichRun;
