//! Looks for a pattern in the listings of a whole corpus.

use std::io;
use std::ops::Range;
use std::path::Path;

use anyhow::{Result, anyhow, ensure};

use super::listing::pick;
use super::{Representation, spirv};
use crate::cache::Packed;
use crate::digest::Digest;
use crate::engine::{Engine, Listed, Picks, StartedSide};
use crate::files::{self, FileStamp};
use crate::measure::NOTHING_COMPILED;
use crate::model::catalogue::{self, Role};
use crate::model::listing::{NO_DISASSEMBLER, Pattern, clean};
use crate::model::{Amount, Executable, InputKind, stage_keys};
use crate::words::counted;

pub struct CodeSearch<'a> {
    pub pattern: Pattern,
    pub representation: Representation,
    pub keeps_lines: bool,
    /// The folder to which the matching listings are written.
    pub folder: Option<&'a Path>,
}

/// A shader that matches. The order of the fields sorts the smallest first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Found {
    size: Option<Amount>,
    pub key: String,
    pub count: usize,
    /// The matching lines, each with its number.
    pub lines: Vec<(usize, String)>,
}

/// The result of searching some pipelines.
#[derive(Default)]
struct Searched {
    found: Vec<Found>,
    shaders: usize,
    /// How many of the shaders lack the listing.
    unlisted: usize,
    /// Whether ACO's IR took the place of any machine code.
    has_stand_in: bool,
}

impl CodeSearch<'_> {
    /// Returns the shaders that match, smallest first.
    pub fn run(&self, engine: &Engine, side: &StartedSide, picks: &Picks) -> Result<Vec<Found>> {
        let pattern_for_aco = self.pattern.with_aco_names();
        let parts = engine.examine_listings(side, &picks.pipelines, |copies, listed| {
            let is_acos = listed.listings.iter().any(|listing| listing.is_stand_in);
            let pattern = match self.representation {
                Representation::MachineCode if is_acos => &pattern_for_aco,
                _ => &self.pattern,
            };
            self.search(engine, side, pattern, copies, listed)
        })?;
        let mut all = Searched::default();
        for part in parts {
            all.found.extend(part.found);
            all.shaders += part.shaders;
            all.unlisted += part.unlisted;
            all.has_stand_in |= part.has_stand_in;
        }

        ensure!(
            all.shaders > 0,
            "{NOTHING_COMPILED}; the lines above give the reasons"
        );
        let advice = match side.input_kind() {
            InputKind::Pipelines => "; --ir spirv searches its input",
            InputKind::Programs => "",
        };
        ensure!(
            all.unlisted < all.shaders,
            "the driver ({}) offers no such listing, so nothing was searched{advice}",
            side.provenance.driver
        );
        let events = engine.events();
        if all.unlisted > 0 {
            events.warn(format_args!(
                "{} had no such listing, and went unsearched",
                counted(all.unlisted, "shader")
            ));
        }
        if all.has_stand_in {
            events.warn(format_args!(
                "{NO_DISASSEMBLER}, so ACO's own listing was searched in place of machine code. \
                 It has ACO's names for opcodes, and AMD's are found only if they are spelt out"
            ));
        }
        all.found.sort();
        Ok(all.found)
    }

    /// Searches the listings that the identical pipelines `copies` share.
    fn search(
        &self,
        engine: &Engine,
        side: &StartedSide,
        pattern: &Pattern,
        copies: &[usize],
        listed: &Listed,
    ) -> Result<Searched> {
        let mut searched = Searched::default();
        let Ok(compiled) = &listed.outcome else {
            return Ok(searched);
        };
        let name = self.listing_name(listed)?;
        for (index, stage) in stage_keys(&compiled.executables).iter().enumerate() {
            let mut own = listed
                .listings
                .iter()
                .filter(|listing| listing.executable == index);
            let text = if self.representation == Representation::Spirv {
                spirv_text(engine, side, copies[0], stage)?
            } else {
                let listing = match name {
                    Some(name) => own.find(|listing| listing.name == name),
                    None => own.find(|listing| listing.is_final),
                };
                searched.has_stand_in |=
                    name.is_none() && listing.is_some_and(|listing| listing.is_stand_in);
                listing.map(|listing| listing.text.text()).transpose()?
            };
            searched.shaders += copies.len();
            let Some(text) = text else {
                searched.unlisted += copies.len();
                continue;
            };
            let matches = pattern.lines_in(&text)?;
            if matches.is_empty() {
                continue;
            }
            let kept: &[_] = if self.keeps_lines { &matches } else { &[] };
            for &copy in copies {
                let key = format!("{}/{stage}", engine.corpus().key(copy));
                if let Some(folder) = self.folder {
                    files::write_atomically(&folder.join(file_name(&key)), |out| {
                        Ok(out.write_all(text.as_bytes())?)
                    })?;
                }
                searched.found.push(Found {
                    size: size(&compiled.executables[index]),
                    key,
                    count: matches.len(),
                    lines: numbered_lines(&text, kept),
                });
            }
        }
        Ok(searched)
    }

    /// The driver's name for the listing that `--ir` names, if it names one.
    fn listing_name<'a>(&self, listed: &'a Listed) -> Result<Option<&'a str>> {
        let Representation::Named(typed) = &self.representation else {
            return Ok(None);
        };
        let mut offered: Vec<&str> = listed
            .listings
            .iter()
            .map(|listing| listing.name.as_str())
            .collect();
        if offered.is_empty() {
            return Ok(None);
        }
        offered.sort_unstable();
        offered.dedup();
        pick(&offered, typed).map(Some)
    }
}

/// The SPIR-V of a shader, or `None` if `spirv-dis` cannot read it.
fn spirv_text(
    engine: &Engine,
    side: &StartedSide,
    pipeline: usize,
    stage: &str,
) -> Result<Option<String>> {
    let cache = &engine.options().cache;
    let corpus = engine.corpus();
    let programs = [
        files::on_path("spirv-dis"),
        side.optimizer().map(|optimizer| optimizer.program.clone()),
        Some("/proc/self/exe".into()),
    ];
    let stamps = programs.map(|path| FileStamp::of(path?).ok());
    let content = corpus.content(pipeline).map(|content| content.digest);
    let key = Digest::of([format!(
        "{stamps:?} {:?} {content:?} {stage}",
        side.provenance.side.spirv_opt
    )]);
    if let Some(bytes) = cache.listing(key)
        && let Ok(packed) = postcard::from_bytes::<Packed>(&bytes)
    {
        return Ok(Some(packed.text()?));
    }
    let bundle = corpus
        .unit(pipeline)
        .open()
        .map_err(|failure| anyhow!(failure.reason))?;
    let text = match spirv::disassemble(&bundle, stage, side.optimizer()) {
        Ok(text) => clean::text(&text),
        Err(error) if error.is::<io::Error>() => return Err(error),
        Err(_) => return Ok(None),
    };
    cache.keep_listings(&[(key, postcard::to_stdvec(&Packed::new(&text))?)]);
    Ok(Some(text))
}

/// The size of the code, or the count of instructions where the driver gives no size.
fn size(shader: &Executable) -> Option<Amount> {
    let with_role = |role| {
        let mut statistics = shader.statistics.iter();
        statistics.find(|statistic| catalogue::describe(&statistic.name).role == role)
    };
    let statistic = with_role(Role::CodeSize).or_else(|| with_role(Role::Instructions))?;
    Amount::of(statistic.value)
}

/// The key as a path, which stays inside its folder whatever the app is called.
fn file_name(key: &str) -> String {
    let parts: Vec<&str> = key
        .split('/')
        .map(|part| match part {
            "" | "." | ".." => "_",
            _ => part,
        })
        .collect();
    parts.join("/") + ".txt"
}

fn numbered_lines(text: &str, matches: &[Range<usize>]) -> Vec<(usize, String)> {
    let mut lines = Vec::new();
    let mut counted_to = 0;
    let mut number = 1;
    for range in matches {
        number += text[counted_to..range.start].matches('\n').count();
        counted_to = range.start;
        for (offset, line) in text[range.clone()].lines().enumerate() {
            lines.push((number + offset, line.to_owned()));
        }
    }
    // A match may start on the line on which the previous one ends.
    lines.dedup();
    lines
}
