//! Chooses which of a shader's listings to show, the same one for every side.

use std::convert::Infallible;
use std::io;
use std::str::FromStr;

use anyhow::{Result, anyhow, bail};

use super::capture::{Capture, Shader};
use super::spirv;
use crate::corpus::Corpus;

/// How ACO's `Assembly` starts where RADV has no disassembler. Newer versions go on with ACO's IR.
const NO_DISASSEMBLER: &str = "Shader disassembly is not supported";
const ACO_IR: &str = "ACO IR";

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Representation {
    #[default]
    MachineCode,
    Spirv,
    /// Part of the name of one that the driver offers.
    Named(String),
}

impl FromStr for Representation {
    type Err = Infallible;

    fn from_str(name: &str) -> Result<Self, Infallible> {
        Ok(match simplified(name).as_str() {
            "spirv" | "spv" => Self::Spirv,
            "asm" | "isa" | "assembly" => Self::MachineCode,
            _ => Self::Named(name.to_owned()),
        })
    }
}

#[derive(Default)]
pub(super) struct Listings {
    pub name: String,
    /// One for each capture that has it, with the capture's label.
    pub texts: Vec<(String, String)>,
    /// Why a listing is missing, or is not the one that was asked for.
    pub remarks: Vec<String>,
}

impl Representation {
    pub(super) fn of(
        &self,
        captures: &[Capture],
        stage: &str,
        corpus: &Corpus,
        pipeline: usize,
    ) -> Result<Listings> {
        let mut listings = Listings::default();
        let shaders = captures.iter().filter_map(|capture| capture.shader(stage));
        let cannot_disassemble = shaders
            .clone()
            .any(|shader| shader.text("Assembly").is_some_and(is_apology));
        let all_fall_back = shaders
            .filter_map(|shader| shader.text("Assembly"))
            .all(|text| after_apology(text).is_some());
        if *self == Self::MachineCode && cannot_disassemble {
            listings.remarks.push(format!(
                "RADV has no disassembler here: it was built without LLVM, or the GPU is older than GFX8. \
                 In place of machine code, this is ACO's IR {}.",
                if all_fall_back { "of it" } else { "from before register allocation" }
            ));
        }
        for capture in captures {
            let Some(side) = capture.side else {
                listings.remarks.push(format!(
                    "The {0} is a saved run, which holds no code; for a diff, give --{0} a driver, a configuration or rev:REV.",
                    capture.label
                ));
                continue;
            };
            let (name, text) = match (self, capture.shader(stage)) {
                (Self::Spirv, _) => {
                    let bundle = corpus
                        .unit(pipeline)
                        .open()
                        .map_err(|failure| anyhow!(failure.reason))?;
                    match spirv::disassemble(&bundle, stage, side.optimizer()) {
                        Ok(text) => ("SPIR-V", text),
                        Err(error) if error.is::<io::Error>() => return Err(error),
                        // A module that crashes a driver may well be unreadable, and the rest still helps.
                        Err(error) => {
                            listings
                                .remarks
                                .push(side.labelled(format_args!("{error:#}")));
                            continue;
                        }
                    }
                }
                (_, None) => continue,
                (_, Some(shader)) => {
                    let name = match self {
                        Self::Named(typed) => find_named(capture, typed)?,
                        _ if cannot_disassemble && !all_fall_back => Some(ACO_IR),
                        _ => machine_code(shader),
                    };
                    let Some((name, text)) = name.and_then(|name| Some((name, shader.text(name)?)))
                    else {
                        let what = name.map_or("listing".to_owned(), |name| format!("`{name}`"));
                        listings.remarks.push(format!(
                            "The driver ({}, {}) offers no {what} for this shader; `show --ir spirv` prints its input.",
                            side.provenance.driver, side.provenance.version
                        ));
                        continue;
                    };
                    (name, after_apology(text).unwrap_or(text).to_owned())
                }
            };
            listings.name = name.to_owned();
            listings.texts.push((capture.label.to_owned(), text));
        }
        listings.remarks.dedup();
        Ok(listings)
    }
}

impl Shader {
    fn text(&self, name: &str) -> Option<&str> {
        let listing = self.listings.iter().find(|listing| listing.name == name)?;
        Some(&listing.text)
    }
}

fn is_apology(text: &str) -> bool {
    text.starts_with(NO_DISASSEMBLER)
}

fn after_apology(text: &str) -> Option<&str> {
    let (first, rest) = text.split_once('\n')?;
    (is_apology(first) && !rest.trim().is_empty()).then_some(rest)
}

/// Drivers list their representations in the order of compiling, which ends in machine code.
fn machine_code(shader: &Shader) -> Option<&str> {
    let mut names = shader.listings.iter().map(|listing| listing.name.as_str());
    let is_assembly = |name: &&str| simplified(name).contains("assembly");
    names
        .clone()
        .rfind(is_assembly)
        .or_else(|| names.next_back())
}

/// Nothing if the driver offers no listing at all.
fn find_named<'a>(capture: &'a Capture, typed: &str) -> Result<Option<&'a str>> {
    let mut offered: Vec<&str> = Vec::new();
    for listing in capture.shaders.iter().flat_map(|shader| &shader.listings) {
        if !offered.contains(&listing.name.as_str()) {
            offered.push(&listing.name);
        }
    }
    (!offered.is_empty())
        .then(|| pick(&offered, typed))
        .transpose()
}

fn pick<'a>(offered: &[&'a str], typed: &str) -> Result<&'a str> {
    let wanted = simplified(typed);
    // Turnip and ANV offer NIR at two points, of which the final one is what `nir` means.
    let whole = [wanted.clone(), format!("final{wanted}")];
    if let Some(name) = offered
        .iter()
        .find(|name| whole.contains(&simplified(name)))
    {
        return Ok(name);
    }
    let mut fitting = offered.to_vec();
    fitting.retain(|name| simplified(name).contains(&wanted));
    match fitting[..] {
        [only] => Ok(only),
        [] => bail!(
            "the driver offers no listing named `{typed}`; --ir takes {}, or spirv",
            offered.join(", ")
        ),
        _ => bail!("--ir {typed} fits {}; name one of them", fitting.join(", ")),
    }
}

fn simplified(name: &str) -> String {
    name.to_lowercase()
        .replace(|letter: char| !letter.is_alphanumeric(), "")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_any_unique_part_in_any_case() {
        let radv = ["NIR Shader(s)", "ACO IR", "Assembly"];
        assert_eq!(pick(&radv, "nir").unwrap(), "NIR Shader(s)");
        assert_eq!(pick(&radv, "aco_ir").unwrap(), "ACO IR");
        assert!(
            pick(&radv, "ir")
                .unwrap_err()
                .to_string()
                .contains("fits NIR Shader(s), ACO IR;")
        );
        assert!(
            pick(&radv, "llvm")
                .unwrap_err()
                .to_string()
                .contains("Assembly, or spirv")
        );
        let turnip = ["NIR from SPIRV", "Final NIR", "IR3 Assembly"];
        assert_eq!(pick(&turnip, "NIR").unwrap(), "Final NIR");
        assert_eq!("SPIR-V".parse(), Ok(Representation::Spirv));
    }

    #[test]
    fn the_ir_that_follows_an_apology_is_kept() {
        let apology = format!("{NO_DISASSEMBLER} in the current configuration.\n");
        assert_eq!(after_apology(&apology), None);
        assert_eq!(after_apology(&format!("{apology}BB0\n")), Some("BB0\n"));
        assert_eq!(after_apology("BB0:\n\ts_endpgm\n"), None);
    }
}
