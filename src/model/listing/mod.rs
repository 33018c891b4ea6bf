//! The text of a shader's code, as its driver offers it.

pub mod aco;
mod census;
pub mod clean;
mod effect;
mod opcode;
mod pattern;

use serde::{Deserialize, Serialize};

pub use census::{Census, CodeChange, OpcodeCount};
pub use effect::Effect;
pub use pattern::{Count, Counted, Pattern};

pub const NO_DISASSEMBLER: &str =
    "RADV has no disassembler here: it was built without LLVM, or the GPU is older than GFX8";
pub const ACO_IR: &str = "ACO IR";
/// Our name for the final listing that ACO prints in place of a disassembly.
pub const HARDWARE_INSTRUCTIONS: &str = "Hardware instructions";

/// One internal representation of one executable, such as its assembly.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Listing {
    /// The index into [`Compiled::executables`].
    pub executable: usize,
    pub name: String,
    pub text: String,
}

impl Listing {
    pub fn new(executable: usize, name: &str, text: String) -> Self {
        let name = match aco::final_listing(&text) {
            Some(_) => HARDWARE_INSTRUCTIONS,
            None => name,
        };
        Self {
            executable,
            name: name.to_owned(),
            text,
        }
    }

    /// Whether the driver offers it as the machine code.
    pub fn is_assembly(&self) -> bool {
        let name = self.name.to_lowercase();
        // V3DV's is `QPU`.
        name.contains("assembly") || name.starts_with("qpu") || self.name == HARDWARE_INSTRUCTIONS
    }

    /// Whether RADV says here that it cannot disassemble.
    pub fn lacks_disassembly(&self) -> bool {
        self.text.starts_with(aco::NO_DISASSEMBLY)
    }

    /// The text, or `None` if it only says that RADV cannot disassemble.
    pub fn code(&self) -> Option<&str> {
        let is_empty = self.lacks_disassembly() && self.name != HARDWARE_INSTRUCTIONS;
        (!is_empty).then_some(&self.text)
    }
}

/// Of one shader's listings, the machine code, or else the last that the driver can print.
/// Drivers list them in the order of compiling.
pub fn machine_code<'a>(
    listings: impl DoubleEndedIterator<Item = &'a Listing> + Clone,
) -> Option<&'a Listing> {
    let mut readable = listings.filter(|listing| listing.code().is_some());

    readable
        .clone()
        .rfind(|listing| listing.is_assembly())
        .or_else(|| readable.next_back())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn without_a_disassembler_the_code_is_the_last_ir_that_there_is() {
        let name_of_code = |assembly: &str| {
            let listings = [
                Listing::new(0, ACO_IR, "early\n".to_owned()),
                Listing::new(0, "Assembly", assembly.to_owned()),
            ];
            machine_code(listings.iter()).unwrap().name.clone()
        };
        let refusal = format!("{} here.\n", aco::NO_DISASSEMBLY);
        assert_eq!(name_of_code("s_endpgm\n"), "Assembly");
        assert_eq!(name_of_code(&refusal), ACO_IR);
        assert_eq!(name_of_code(&(refusal + "late\n")), HARDWARE_INSTRUCTIONS);
    }
}
