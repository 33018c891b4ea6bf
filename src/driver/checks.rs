//! The variables that make a driver check its own work more, or less, or in another heap.

use std::collections::BTreeMap;
use std::ffi::OsStr;

use super::Launch;

pub type Variables = BTreeMap<String, String>;

/// A variable, and its flags under the names of all releases. A driver gets those that it knows.
type Switch = (&'static str, &'static [&'static str]);

/// These are off even in a build with assertions.
const DEEPER_VALIDATORS: [Switch; 3] = [
    (
        "ACO_DEBUG",
        &[
            "validateir",
            "validatera",
            "validate-livevars",
            "validateopt",
        ],
    ),
    (
        "NIR_DEBUG",
        &["extended_validation", "validate_ssa_dominance"],
    ),
    // It has LLVM verify what radeonsi gives it.
    ("AMD_DEBUG", &["checkir"]),
];

const NO_VALIDATION: [Switch; 5] = [
    ("NIR_DEBUG", &["novalidate"]),
    ("ACO_DEBUG", &["novalidate", "novalidateir"]),
    ("AGX_MESA_DEBUG", &["novalidate"]),
    ("BIFROST_MESA_DEBUG", &["novalidate"]),
    ("PCO_DEBUG", &["val_skip"]),
];

const TUNABLES: &str = "GLIBC_TUNABLES";

impl Launch {
    pub fn deeper_validators(&self) -> Variables {
        self.switched(&DEEPER_VALIDATORS)
    }

    /// It is empty for a driver without assertions, which validates nothing as it is.
    pub fn no_validation(&self) -> Variables {
        if self.strings.has_assertions() {
            self.switched(&NO_VALIDATION)
        } else {
            Variables::new()
        }
    }

    /// Whether the user's own variables turn some of the driver's validation off.
    pub fn is_told_not_to_validate(&self) -> bool {
        let is_set = |(name, flags): &Switch| {
            let own = self.environment.get(OsStr::new(name));
            let own = own.map(|own| own.to_string_lossy()).unwrap_or_default();
            self.strings.has_variable(name)
                && own.split([',', ' ']).any(|flag| flags.contains(&flag))
        };
        self.strings.has_assertions() && NO_VALIDATION.iter().any(is_set)
    }

    pub(super) fn validates(&self) -> bool {
        self.strings.has_assertions() && !self.is_told_not_to_validate()
    }

    /// Has malloc give other addresses in another order, and memory with other leftovers. Each
    /// `layout` differs from the others and from the usual one.
    pub fn other_heap(&self, layout: usize) -> Variables {
        // Blocks of this size and more are mapped, from the top down, while the heap grows upwards.
        let mapped_from = 4096 << (layout % 4);
        let filler = 0xa5 ^ (layout * 37 % 128);
        self.heap(&format!(
            "glibc.malloc.mmap_threshold={mapped_from}:glibc.malloc.perturb={filler}"
        ))
    }

    /// Has malloc give memory that is zero, since it fills it with the complement of this number.
    pub fn zeroed_heap(&self) -> Variables {
        self.heap("glibc.malloc.perturb=255")
    }

    fn heap(&self, tunables: &str) -> Variables {
        // The cache of each thread would hand out blocks without the filler.
        let tunables = format!("glibc.malloc.tcache_count=0:{tunables}");
        [(TUNABLES.to_owned(), self.added_to(TUNABLES, ':', &tunables))].into()
    }

    /// The same launch, from the same copy of the driver, with these variables.
    pub fn with_variables(&self, variables: &Variables) -> Self {
        let mut launch = self.clone();
        for (name, value) in variables {
            launch.environment.insert(name.into(), value.into());
        }
        launch
    }

    fn switched(&self, switches: &[Switch]) -> Variables {
        let mut variables = Variables::new();
        for (name, flags) in switches {
            let mut flags = flags.to_vec();
            flags.retain(|flag| self.strings.has(flag));
            if self.strings.has_variable(name) && !flags.is_empty() {
                variables.insert(name.to_string(), self.added_to(name, ',', &flags.join(",")));
            }
        }
        variables
    }

    /// The user's own value of the variable, and then `more`.
    fn added_to(&self, name: &str, separator: char, more: &str) -> String {
        match self.environment.get(OsStr::new(name)) {
            Some(own) if !own.is_empty() => format!("{}{separator}{more}", own.display()),
            _ => more.to_owned(),
        }
    }
}
