//! Warnings about options that a driver would ignore without a word.

use std::collections::BTreeMap;

use super::binary::Strings;
use crate::model::Notice;

/// Variables that the system, the loader or a shim reads, rather than the driver.
const FOREIGN_PREFIXES: [&str; 7] = [
    "LD_",
    "VK_",
    "GLIBC_",
    "MALLOC_",
    "DRM_SHIM_",
    "INTEL_STUB_",
    "NOUVEAU_",
];
const FOREIGN_NAMES: [&str; 2] = ["AMDGPU_GPU_ID", "FD_GPU_ID"];
/// Variables whose value is a list of flags.
const LIST_SUFFIXES: [&str; 4] = ["_DEBUG", "_PERFTEST", "_EXPERIMENTAL", "NIR_SKIP"];
/// Mesa's parsers take these in any list.
const UNIVERSAL_FLAGS: [&str; 2] = ["all", "help"];

/// A warning for each variable, and each flag in one, that is not among the driver's `strings`.
pub fn unknown_options(options: &BTreeMap<String, String>, strings: &Strings) -> Vec<Notice> {
    let suggestion = |text: &str| match strings.nearest(text) {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None => "check its spelling and the driver's version".to_owned(),
    };
    let mut warnings = Vec::new();
    for (name, value) in options {
        let is_foreign = FOREIGN_PREFIXES
            .iter()
            .any(|prefix| name.starts_with(prefix))
            || FOREIGN_NAMES.contains(&name.as_str());
        // NAK is written in Rust, whose strings have no terminator to find.
        if is_foreign || (name.starts_with("NAK_") && strings.contains(name)) {
            continue;
        }
        if !strings.has_variable(name) {
            let next_step = if name.starts_with("NIR_") {
                "only builds with assertions read it".to_owned()
            } else {
                suggestion(name)
            };
            let fact =
                format!("this driver does not know the variable {name}, so it has no effect");
            warnings.push(Notice::warning(fact).with_advice(next_step));
        } else if LIST_SUFFIXES.iter().any(|suffix| name.ends_with(suffix)) {
            for flag in flags(value).filter(|flag| !strings.has(flag)) {
                let fact =
                    format!("this driver does not know the option `{flag}` in {name}={value}");
                warnings.push(Notice::warning(fact).with_advice(suggestion(flag)));
            }
        }
    }
    warnings
}

/// The words of `list` that the driver must know by name.
fn flags(list: &str) -> impl Iterator<Item = &str> {
    let words = list
        .split([',', ' ', '\n'])
        .map(|word| word.trim_start_matches(['+', '-']));
    words.filter(|word| {
        word.starts_with(|letter: char| !letter.is_ascii_digit()) && !UNIVERSAL_FLAGS.contains(word)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn warnings(name: &str, value: &str) -> Vec<String> {
        let strings = Strings::from("\0ACO_DEBUG\0nosched\0noopt\0RADV_TEX_ANISO\0");
        let options = BTreeMap::from([(name.to_owned(), value.to_owned())]);
        unknown_options(&options, &strings)
            .iter()
            .map(ToString::to_string)
            .collect()
    }

    #[test]
    fn known_options_pass() {
        for (name, value) in [
            ("ACO_DEBUG", "nosched, -noopt,all"),
            ("ACO_DEBUG", ""),
            ("RADV_TEX_ANISO", "x"),
            ("LD_PRELOAD", "a"),
        ] {
            assert_eq!(warnings(name, value), [""; 0]);
        }
    }

    #[test]
    fn misspellings_get_a_suggestion() {
        assert!(warnings("ACO_DEBUG", "noopt,noschde")[0].ends_with("did you mean `nosched`?"));
        assert!(warnings("ACO_DEBUG", "NOSCHED")[0].ends_with("did you mean `nosched`?"));
        assert!(warnings("ACO_DEBU", "nosched")[0].ends_with("did you mean `ACO_DEBUG`?"));
        assert!(
            warnings("NIR_SKIP", "nir_opt_cse")[0].ends_with("only builds with assertions read it")
        );
    }
}
