//! What is known of the drivers' statistics: short names, print order, direction and meaning.

mod drivers;
mod figure;
pub mod fixed_columns;
mod glossary;
mod known;

use known::{KNOWN, RENAMED, plain};

pub use super::stage::stage_key;
pub use drivers::KnownDriver;
pub use figure::Figure;
pub use glossary::Glossary;

/// Our names for two figures that Intel's OpenGL driver gives in a sentence, without a name.
pub const PROMOTED: &str = "promoted constants";
pub const COMPACTED: &str = "compacted bytes";

/// The column that Vulkan gives beside the driver's own statistics.
pub const SUBGROUP_SIZE: &str = "Subgroup size";

/// What a statistic measures, for the few that the gate or a report treats specially.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Other,
    Instructions,
    CodeSize,
    Spills,
    Fills,
    Scratch,
    /// The compiler gives up threads to avoid spilling, so a loss is as bad as a spill.
    Threads,
    /// How much of a shader the GPU can run at once.
    Occupancy,
    /// The compiler's estimate of latency or of inverse throughput.
    Cycles,
    /// Not a quantity: never summed, but a change makes the shader affected.
    Fingerprint,
    /// A hash of the driver's build or of its input, which changes though the code does not.
    Ignored,
    /// The lines that `--count` or `--count-output` matches. It is neither better nor worse to have
    /// more, though a limit on it holds back its growth.
    Counter,
}

/// How reports treat one statistic.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Description<'a> {
    /// The driver's name for it.
    pub column: &'a str,
    /// The name that reports print.
    pub name: &'a str,
    pub role: Role,
    pub more_is_better: bool,
}

fn all_known() -> impl Iterator<Item = Description<'static>> {
    KNOWN.iter().flat_map(|table| table.statistics).copied()
}

/// The drivers' names of all known statistics.
pub fn columns() -> impl Iterator<Item = &'static str> {
    all_known().map(|known| known.column)
}

/// The place of a known column in the print order.
pub fn position(column: &str) -> Option<usize> {
    // NVK's `Instruction count` differs from Turnip's only in case.
    let exact = columns().position(|known| known == column);
    exact.or_else(|| columns().position(|known| known.eq_ignore_ascii_case(column)))
}

/// Looks a column up among all drivers'. An unknown one keeps its name, and less of it counts as
/// better. To name a run's statistics, use its [`Glossary`].
pub fn describe(column: &str) -> Description<'_> {
    let Some(known) = position(column).and_then(|index| all_known().nth(index)) else {
        return plain(column, guess_role(column));
    };
    // A user's count and an OpenGL driver's `fma` keep their spelling, though Mali has an `FMA`.
    let keeps_spelling = known.name == known.column && !column.contains(char::is_uppercase);
    if keeps_spelling {
        Description {
            column,
            name: column,
            ..known
        }
    } else {
        known
    }
}

fn has_word(column: &str, wanted: &str) -> bool {
    let mut words = column.split(|letter: char| !letter.is_alphanumeric());
    words.any(|word| word.eq_ignore_ascii_case(wanted))
}

/// Whether `column` changes whenever the code does. Other fingerprints, such as ANV's scheduler
/// mode, only sometimes do.
pub fn is_hash_of_code(column: &str) -> bool {
    describe(column).role == Role::Fingerprint && has_word(column, "hash")
}

fn guess_role(column: &str) -> Role {
    let name = column.to_lowercase();
    if has_word(column, "hash") {
        let is_of_input = ["source", "input", "pipeline"]
            .iter()
            .any(|word| has_word(column, word));
        if is_of_input {
            Role::Ignored
        } else {
            Role::Fingerprint
        }
    } else if name.contains("spill") {
        Role::Spills
    } else if name.contains("scratch") {
        Role::Scratch
    } else {
        Role::Other
    }
}

/// The known statistics that `name`, in any letter case, is the short or the driver's name of.
pub fn named(name: &str) -> impl Iterator<Item = Description<'static>> {
    all_known().filter(move |known| known.is_named(name))
}

impl Description<'_> {
    pub fn is_named(&self, name: &str) -> bool {
        if self.name.eq_ignore_ascii_case(name) || self.column.eq_ignore_ascii_case(name) {
            return true;
        }
        // NVK prints its count under another name, but one option should serve every driver.
        self.role == Role::Instructions
            && (name.eq_ignore_ascii_case("instrs") || name.eq_ignore_ascii_case("instructions"))
    }

    /// Whether it has a sum.
    pub fn is_quantity(&self) -> bool {
        !matches!(self.role, Role::Fingerprint | Role::Ignored)
    }
}

/// A name that is the same for every spelling of one column, also across a renaming.
pub fn identity(column: &str) -> String {
    let lower = column.to_lowercase();
    match RENAMED.iter().find(|(old, _)| *old == lower) {
        Some((_, new)) => (*new).to_owned(),
        None => lower,
    }
}

/// Whether a change in this statistic makes a shader affected.
pub fn is_compared(column: &str) -> bool {
    describe(column).role != Role::Ignored
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_match_in_any_case_but_the_exact_one_wins() {
        assert_eq!(describe("SPILLED SGPRS").name, "SpillSGPRs");
        assert_eq!(describe("Instruction Count").name, "Instrs");
        assert_eq!(describe("Instruction count").name, "Instruction count");
        assert!(describe("Instruction count").is_named("instrs"));
        assert_eq!(describe("Instruction count").role, Role::Instructions);
        assert_eq!(describe("cat0 instructions").role, Role::Other);
    }

    #[test]
    fn unknown_statistics_pass_through_and_hashes_are_not_summed() {
        assert_eq!(describe("Hashed loads"), plain("Hashed loads", Role::Other));
        assert!(!describe("Binary hash").is_quantity());
        assert!(is_compared("Binary hash"));
        assert!(!is_compared("Driver pipeline hash"));
        assert!(!is_compared("Input hash"));
        assert!(is_hash_of_code("Hash") && !is_hash_of_code("Scheduler mode"));
    }
}
