//! The paragraph on compile time.

use crate::diff::{CompileTime, Interval, Slowed};
use crate::words::counted;

/// Its lines, each ended.
pub fn text(time: &CompileTime) -> String {
    let CompileTime {
        before_seconds,
        after_seconds,
        rounds,
        ..
    } = time;
    let Interval { low, mean, high } = time.percent;
    let verdict = match time.percent.straddles_zero() {
        true => "The change is within the noise.",
        false if mean > 0.0 => "Compiling is slower.",
        false => "Compiling is faster.",
    };
    let mut text = format!(
        "Compile time (CPU) of {}, over {rounds} rounds:\n\
         {before_seconds:.3} s -> {after_seconds:.3} s ({mean:+.2}%); 95% confidence interval: {low:+.2}%, {high:+.2}%\n\
         {verdict}\n",
        counted(time.pipelines, "distinct pipeline")
    );
    if !time.slowed.is_empty() {
        text += "Slowed most, and in every round:\n";
    }
    for Slowed {
        key,
        before_seconds,
        after_seconds,
    } in &time.slowed
    {
        let percent = (after_seconds / before_seconds - 1.0) * 100.0;
        text += &format!(
            "  {key}: {:.2} ms -> {:.2} ms ({percent:+.2}%)\n",
            before_seconds * 1e3,
            after_seconds * 1e3
        );
    }
    text
}
