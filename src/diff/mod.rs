//! Two runs to a comparison: pure arithmetic.

mod apps;
mod comparison;
mod compile_time;
mod coverage;
mod detail;
mod failures;
mod hits;
mod interval;
mod matching;
mod programs;
mod statistic;
mod tally;
#[cfg(test)]
mod tests;

pub use comparison::{AppComparison, Comparison, Filter};
pub use compile_time::{CompileTime, PipelineTimes, Slowed};
pub use coverage::Coverage;
pub use detail::{Conclusion, Detail, Sizes, Spread};
pub use failures::{FailedPipeline, Trend};
pub use hits::Hits;
pub use interval::{Interval, confidence_interval};
pub use matching::{Pair, WhichRun};
pub use programs::Measurement;
pub use statistic::{Change, Statistic, check_name, compared_columns};
pub use tally::{Tally, Total};
