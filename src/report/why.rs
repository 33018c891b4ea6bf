//! What `show --why` prints.

use std::io::{Result, Write};

use super::Palette;
use super::code::write_diff;
use crate::diff::WhichRun;

pub struct Explanation {
    pub key: String,
    pub passes: Passes,
    pub aco: Option<AcoParting>,
    /// The name and the diff of the first listing that differs.
    pub listing: Option<(String, Vec<String>)>,
    /// Whether both sides have listings of the shader.
    pub is_listed: bool,
}

pub enum Passes {
    /// The side with this label prints no passes.
    NotPrinted(String),
    /// The label of the side that failed, and the last pass that it began.
    EqualUntilFailure(String, String),
    /// Each time that the sides part, which may be never.
    Parted(Vec<ShownParting>),
}

/// The first of the programs that ACO prints in which the sides differ.
pub struct AcoParting {
    pub step: &'static str,
    /// The step before it that was printed.
    pub equal_after: Option<&'static str>,
    /// What runs between the two.
    pub passes: String,
    pub diff: Vec<String>,
}

impl AcoParting {
    fn write(&self, palette: Palette, out: &mut dyn Write) -> Result<()> {
        let Self { step, passes, .. } = self;
        match self.equal_after {
            Some(earlier) => writeln!(
                out,
                "In ACO the sides are equal after {earlier}, and differ after {step}.\nBetween them run {passes}.\n"
            )?,
            None => writeln!(out, "In ACO the sides differ after {step} already.\n")?,
        }
        write_diff(&format!("ACO after {step}"), &self.diff, palette, out)?;
        writeln!(out)
    }
}

pub struct ShownParting {
    pub pass: String,
    /// The one side on which the pass changed the shader, unless it did on both.
    pub side: Option<WhichRun>,
    /// Whether the other side skips the pass.
    pub is_skipped: bool,
    /// Whether it is the first pass that is printed.
    pub is_first: bool,
    /// The pass of each side after which they are equal again.
    pub meeting: Option<[String; 2]>,
    pub diff: Vec<String>,
}

impl Explanation {
    pub fn write(&self, palette: Palette, out: &mut dyn Write) -> Result<()> {
        writeln!(out, "{}\n", palette.heading(&self.key))?;
        match &self.passes {
            Passes::NotPrinted(label) => writeln!(
                out,
                "The {label} prints no NIR passes, as only builds with assertions do (rev: and worktree are such builds)."
            )?,
            Passes::EqualUntilFailure(label, pass) => writeln!(
                out,
                "NIR is the same on both sides until the {label} fails. The last pass that it began is {pass}."
            )?,
            Passes::Parted(partings) if partings.is_empty() => {
                writeln!(out, "NIR is the same on both sides after every pass.")?;
            }
            Passes::Parted(partings) => {
                write_partings(partings, palette, out)?;
                // NIR that stays different explains the change, so the listings add nothing.
                if partings.iter().any(|parting| parting.meeting.is_none()) {
                    return Ok(());
                }
            }
        }
        if let Some(parting) = &self.aco {
            return parting.write(palette, out);
        }
        match &self.listing {
            Some((name, diff)) => {
                writeln!(out, "The first listing that differs is {name}.\n")?;
                write_diff(name, diff, palette, out)?;
            }
            None if self.is_listed => writeln!(out, "Every listing is the same on both sides.")?,
            None => writeln!(out, "There are no listings of both sides to compare.")?,
        }
        writeln!(out)
    }
}

fn write_partings(partings: &[ShownParting], palette: Palette, out: &mut dyn Write) -> Result<()> {
    for (index, parting) in partings.iter().enumerate() {
        writeln!(out, "{}", parting.sentences(index > 0))?;
    }
    for parting in partings {
        if !parting.diff.is_empty() {
            writeln!(out)?;
            let name = format!("NIR after {}", parting.pass);
            write_diff(&name, &parting.diff, palette, out)?;
        }
    }
    writeln!(out)
}

fn label(side: WhichRun) -> &'static str {
    match side {
        WhichRun::Base => "base",
        WhichRun::Head => "head",
    }
}

impl ShownParting {
    fn sentences(&self, is_again: bool) -> String {
        let how = match self.side {
            _ if self.is_first => {
                "the first pass that is printed, so their input may differ already".to_owned()
            }
            Some(side) if self.is_skipped => format!("which the {} skips", label(side.other())),
            Some(side) => format!("which changes the shader only on the {}", label(side)),
            None => "which changes the shader differently on each".to_owned(),
        };
        let meeting = match &self.meeting {
            None => "They are never equal again.".to_owned(),
            Some([base, head]) if base == head => format!("They are equal again after {base}."),
            Some([base, head]) => {
                format!("They are equal again after {base} on the base and {head} on the head.")
            }
        };
        let opening = if is_again {
            "They differ once more"
        } else {
            "The sides first differ"
        };
        format!("{opening} after {}, {how}.\n{meeting}", self.pass)
    }
}
