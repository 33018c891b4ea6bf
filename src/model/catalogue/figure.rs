//! The few figures that every vendor has in some form, for tables and budgets that span vendors.

use super::Role;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Figure {
    Instructions,
    Registers,
    Spills,
    Scratch,
    Occupancy,
    Cycles,
    /// The instructions that go to memory or to another shared unit.
    Memory,
}

/// The short names of the statistics that count a thread's main registers.
const REGISTERS: [&str; 9] = [
    "VGPRs",
    "Max live registers",
    "Full",
    "Number of GPRs",
    "GPRs",
    "Registers",
    "Temp count",
    "gpr",
    "temps",
];
const MEMORY: [&str; 5] = ["VMEM", "SENDs", "Send messages", "Cat6", "Load/store"];

impl Figure {
    pub const ALL: [Self; 7] = [
        Self::Instructions,
        Self::Registers,
        Self::Spills,
        Self::Scratch,
        Self::Occupancy,
        Self::Cycles,
        Self::Memory,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Instructions => "Instrs",
            Self::Registers => "Registers",
            Self::Spills => "Spills",
            Self::Scratch => "Scratch",
            Self::Occupancy => "Occupancy",
            Self::Cycles => "Cycles",
            Self::Memory => "Memory",
        }
    }

    pub fn named(typed: &str) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|figure| figure.name().eq_ignore_ascii_case(typed))
    }

    /// Whether the statistic with this short name and role is of this kind.
    pub fn includes(self, name: &str, role: Role) -> bool {
        let is_among = |names: &[&str]| {
            role == Role::Other && names.iter().any(|known| known.eq_ignore_ascii_case(name))
        };
        match self {
            Self::Instructions => role == Role::Instructions,
            Self::Registers => is_among(&REGISTERS),
            // NVK moves values between kinds of registers in most shaders, and Mali's cost is no count.
            Self::Spills => {
                role == Role::Spills && !["Spills to reg", "Spill cost"].contains(&name)
            }
            Self::Scratch => role == Role::Scratch,
            Self::Occupancy => matches!(role, Role::Occupancy | Role::Threads),
            Self::Cycles => role == Role::Cycles,
            Self::Memory => is_among(&MEMORY),
        }
    }
}
