//! Which of the machine's LLVMs the default build takes.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::tools::{printed_by, programs_named};

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Llvm {
    /// The path of its `llvm-config`.
    pub config: PathBuf,
    major: u32,
}

#[derive(Default)]
pub(super) struct InstalledLlvm {
    /// The one that `LLVM_CONFIG` names, which goes before any other.
    named: Option<Llvm>,
    /// Those on `PATH` that have their headers, newest first.
    found: Vec<Llvm>,
    /// The release of LLVM that the SPIR-V translator is made for.
    translator: Option<u32>,
}

impl InstalledLlvm {
    pub fn find() -> Self {
        let mut found: Vec<_> = programs_named("llvm-config")
            .into_iter()
            .filter_map(with_headers)
            .collect();
        found.sort_by_key(|llvm| std::cmp::Reverse(llvm.major));
        let translator =
            printed_by(Command::new("pkg-config").args(["--modversion", "LLVMSPIRVLib"]));
        Self {
            named: env::var_os("LLVM_CONFIG").and_then(|path| with_headers(path.into())),
            found,
            translator: translator.and_then(|version| major_of(&version)),
        }
    }

    /// The newest that Mesa can be built with, where `mesa_version` is the text of its file
    /// `VERSION`. Meson refuses one that is too old, but one that is too new fails only to compile.
    pub fn choose(&self, mesa_version: &str, compiles_kernels: bool) -> Option<&Llvm> {
        let newest = newest_known_to(mesa_version).unwrap_or(u32::MAX);
        let required = self.translator.filter(|_| compiles_kernels);
        let suits =
            |llvm: &&Llvm| llvm.major <= newest && required.is_none_or(|major| major == llvm.major);
        self.named.as_ref().or(self.found.iter().find(suits))
    }
}

/// Debian packages `llvm-config` apart from the headers.
fn with_headers(config: PathBuf) -> Option<Llvm> {
    let printed = printed_by(Command::new(&config).args(["--version", "--includedir"]))?;
    let (version, headers) = printed.split_once('\n')?;
    let major = major_of(version)?;
    let has_headers = Path::new(headers).join("llvm-c/Core.h").exists();
    has_headers.then_some(Llvm { config, major })
}

fn major_of(version: &str) -> Option<u32> {
    version.split('.').next()?.parse().ok()
}

/// The last LLVM that came out before a release of Mesa. Mesa has four releases a year and LLVM
/// two, and LLVM 15 came before Mesa 22.3.
fn newest_known_to(mesa_version: &str) -> Option<u32> {
    let (year, rest) = mesa_version.split_once('.')?;
    let year = u32::from(year.parse::<u8>().ok()?);
    (2 * year + major_of(rest)?.div_ceil(2)).checked_sub(31)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_choice_is_the_newest_that_mesa_and_the_translator_know() {
        let llvm = |major| Llvm {
            config: PathBuf::new(),
            major,
        };
        let installed = InstalledLlvm {
            named: None,
            found: [22, 19, 15].map(llvm).into(),
            translator: Some(19),
        };
        for (version, compiles_kernels, major) in [
            ("26.1.6", false, Some(22)),
            ("26.2.0-devel\n", true, Some(19)),
            ("26.0.0", false, Some(19)),
            ("24.3.4", false, Some(19)),
            ("24.2.8", false, Some(15)),
            ("22.3.6", false, Some(15)),
            ("22.3.6", true, None),
            ("22.2.0", false, None),
            ("", false, Some(22)),
        ] {
            let chosen = installed.choose(version, compiles_kernels);
            assert_eq!(chosen.map(|llvm| llvm.major), major, "{version}");
        }
    }
}
