//! Chooses which of a shader's listings to show, the same one for every side.

use std::convert::Infallible;
use std::io;
use std::str::FromStr;

use anyhow::{Result, anyhow, bail};

use super::capture::{Capture, Specimen};
use super::spirv;
use crate::corpus::Corpus;
use crate::engine::StartedSide;
use crate::model::listing::{ACO_IR, HARDWARE_INSTRUCTIONS, NO_DISASSEMBLER, machine_code};
use crate::model::{InputKind, Listing};

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Representation {
    #[default]
    MachineCode,
    Spirv,
    /// Part of the name of a listing that the driver offers.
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

/// One listing of one shader, on each side that has it.
#[derive(Default)]
pub(super) struct Listings {
    pub name: String,
    pub texts: Vec<LabelledText>,
    /// Why a listing is missing, or is not the one that was asked for.
    pub remarks: Vec<String>,
}

pub(super) struct LabelledText {
    /// The label of the side that it comes from.
    pub label: String,
    pub text: String,
}

/// What takes the place of machine code where a RADV cannot disassemble.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum StandIn {
    /// ACO's IR of the final code, which newer versions print in place of the assembly.
    FinalIr,
    /// The listing `ACO IR`, which is the last that all sides have in one form.
    EarlyIr,
}

impl Representation {
    /// Finds this listing of the shader `stage` in each of `captures`.
    pub(super) fn listings(&self, captures: &[Capture], stage: &str) -> Result<Listings> {
        let mut listings = Listings::default();
        let stand_in = StandIn::needed_for(captures, stage);
        if *self == Self::MachineCode
            && let Some(stand_in) = stand_in
        {
            listings.remarks.push(stand_in.remark());
        }
        for capture in captures {
            let Some(Specimen {
                engine,
                side,
                pipeline,
            }) = capture.specimen
            else {
                listings.remarks.push(format!(
                    "The {0} is a saved run, which holds no code; for a diff, give --{0} a driver, a configuration or rev:REV.",
                    capture.label
                ));
                continue;
            };
            let corpus = engine.corpus();
            if *self == Self::Spirv {
                listings.add_spirv(side, stage, corpus, pipeline)?;
                continue;
            }
            let Some(shader) = capture.shader(stage) else {
                continue;
            };
            let name = match self {
                Self::Named(typed) => find_named(capture, typed)?,
                _ if stand_in == Some(StandIn::EarlyIr) => Some(ACO_IR),
                _ => machine_code(shader.listings.iter()).map(|listing| listing.name.as_str()),
            };
            match name.and_then(|name| shader.listing(name)) {
                Some(listing) => listings.add(&listing.name, side, listing.text.clone()),
                None => {
                    let remark = not_offered(side, name, corpus.input_kind(pipeline));
                    listings.remarks.push(remark);
                }
            }
        }
        listings.remarks.dedup();
        Ok(listings)
    }
}

impl Listings {
    fn add(&mut self, name: &str, side: &StartedSide, text: String) {
        self.name = name.to_owned();
        let label = side.label.clone();
        self.texts.push(LabelledText { label, text });
    }

    fn add_spirv(
        &mut self,
        side: &StartedSide,
        stage: &str,
        corpus: &Corpus,
        pipeline: usize,
    ) -> Result<()> {
        let bundle = corpus
            .unit(pipeline)
            .open()
            .map_err(|failure| anyhow!(failure.reason))?;
        match spirv::disassemble(&bundle, stage, side.optimizer()) {
            Ok(text) => self.add("SPIR-V", side, text),
            Err(error) if error.is::<io::Error>() => return Err(error),
            // A module that crashes a driver may well be unreadable, and the rest still helps.
            Err(error) => self.remarks.push(side.labelled(format_args!("{error:#}"))),
        }
        Ok(())
    }
}

impl StandIn {
    /// Returns `None` if every side can disassemble the shader.
    fn needed_for(captures: &[Capture], stage: &str) -> Option<Self> {
        let shaders: Vec<_> = captures
            .iter()
            .filter_map(|capture| capture.shader(stage))
            .collect();
        let mut listings = shaders.iter().flat_map(|shader| &shader.listings);
        if !listings.any(Listing::lacks_disassembly) {
            return None;
        }
        let all_print_final_ir = shaders
            .iter()
            .all(|shader| shader.listing(HARDWARE_INSTRUCTIONS).is_some());
        Some(if all_print_final_ir {
            Self::FinalIr
        } else {
            Self::EarlyIr
        })
    }

    fn remark(self) -> String {
        let what = match self {
            Self::FinalIr => "these are ACO's final instructions",
            Self::EarlyIr => "this is ACO's IR from before register allocation",
        };
        format!("{NO_DISASSEMBLER}. In place of machine code, {what}.")
    }
}

/// Says that the driver lacks the listing `name`, or has none at all.
fn not_offered(side: &StartedSide, name: Option<&str>, kind: InputKind) -> String {
    let what = name.map_or("listing".to_owned(), |name| format!("`{name}`"));
    let advice = match kind {
        InputKind::Pipelines => "; `show --ir spirv` prints its input",
        InputKind::Programs => "",
    };
    format!(
        "The driver ({}, {}) offers no {what} for this shader{advice}.",
        side.provenance.driver, side.provenance.version
    )
}

/// The full name of the listing that `typed` names, or `None` if the driver offers no listing at all.
fn find_named<'a>(capture: &'a Capture, typed: &str) -> Result<Option<&'a str>> {
    let mut offered: Vec<&str> = Vec::new();
    for listing in capture.shaders.iter().flat_map(|shader| &shader.listings) {
        if !offered.contains(&listing.name.as_str()) {
            offered.push(&listing.name);
        }
    }
    if offered.is_empty() {
        return Ok(None);
    }
    pick(&offered, typed).map(Some)
}

/// Picks the one name among `offered` that `typed` is, or is a part of.
pub(super) fn pick<'a>(offered: &[&'a str], typed: &str) -> Result<&'a str> {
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
}
