//! What `show --why` prints.

use std::io::{Result, Write};

use super::Palette;
use super::code::write_diff;
use crate::diff::WhichRun;

pub struct Explanation {
    pub key: String,
    pub passes: Passes,
    /// The name and the diff of the first listing that differs.
    pub listing: Option<(String, Vec<String>)>,
    /// Whether both sides have listings of it.
    pub is_listed: bool,
}

pub enum Passes {
    /// By the side of this label.
    NotPrinted(String),
    /// A side's label, and the last pass that it began.
    EqualUntilFailure(String, String),
    /// Each time that the sides part, which may be never.
    Parted(Vec<ShownParting>),
}

pub struct ShownParting {
    pub pass: String,
    /// The one side on which the pass changed the shader, unless it did on both.
    pub side: Option<WhichRun>,
    /// By the other side.
    pub is_skipped: bool,
    pub is_first: bool,
    /// The pass of each side after which they are equal again.
    pub meeting: Option<[String; 2]>,
    pub diff: Vec<String>,
}

impl Explanation {
    pub fn write(&self, palette: Palette, out: &mut dyn Write) -> Result<()> {
        writeln!(out, "{}\n", palette.heading(&self.key))?;
        let mut is_explained = false;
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
                is_explained = partings.iter().any(|it| it.meeting.is_none());
                for (index, parting) in partings.iter().enumerate() {
                    writeln!(out, "{}", parting.sentences(index > 0))?;
                }
                for parting in partings.iter().filter(|it| !it.diff.is_empty()) {
                    writeln!(out)?;
                    write_diff(
                        &format!("NIR after {}", parting.pass),
                        &parting.diff,
                        palette,
                        out,
                    )?;
                }
                writeln!(out)?;
            }
        }
        match &self.listing {
            _ if is_explained => return Ok(()),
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

impl ShownParting {
    fn sentences(&self, is_again: bool) -> String {
        let label = |side: WhichRun| ["base", "head"][side as usize];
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
