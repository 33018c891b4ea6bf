//! Which outcomes the cache may keep.

use crate::run::{Failure, FailureKind, Outcome};

/// Whether the same input is sure to end the same way. Limits and the state of the machine are
/// not part of the key.
pub fn is_lasting(outcome: &Outcome) -> bool {
    const OWN_FAULTS: [&str; 6] = [
        "SIGSEGV", "SIGABRT", "SIGILL", "SIGFPE", "SIGTRAP", "SIGSYS",
    ];
    let Err(Failure {
        kind,
        signal,
        last_words,
        reason,
        ..
    }) = outcome
    else {
        return true;
    };
    let lacked_memory = last_words
        .as_deref()
        .is_some_and(|words| words.contains("bad_alloc") || words.contains("memory allocation"));
    match kind {
        FailureKind::Unsupported => true,
        FailureKind::Rejected => !reason.contains("spirv-opt"),
        FailureKind::Crashed => {
            signal
                .as_deref()
                .is_some_and(|signal| OWN_FAULTS.contains(&signal))
                && !lacked_memory
        }
        FailureKind::TimedOut | FailureKind::OutOfMemory | FailureKind::Damaged => false,
    }
}
