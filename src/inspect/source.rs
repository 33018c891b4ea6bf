//! Which source line each instruction comes from, and how many registers are live there.
//!
//! Debug information changes the code, so this compiles the shader apart from any run.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result, anyhow, bail, ensure};
use indexmap::IndexMap;
use regex::Regex;
use spirv::Op;

use super::why::aco;
use super::{Capture, Specimen, stage};
use crate::engine::{Engine, StartedSide, WorkOptions};
use crate::events::Events;
use crate::files;
use crate::model::{Api, InputKind};
use crate::report::{SourceLine, SourceListing};
use crate::shaders::CorpusSource;
use crate::spirv::{instructions, string};

const SWITCH: &str = "nirdebuginfo";
const SWITCHES: [(&str, &str); 2] = [
    ("RADV_DEBUG", "nirdebuginfo,shaders"),
    ("ACO_DEBUG", "liveinfo"),
];
/// ACO prints its demand for registers in this program alone.
const HEADING: &str = "After Spilling:";
const NO_LINE: &str = "(no line)";

static PLACE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^// (?:0x[0-9a-f]+ )?(.*):([0-9]+):[0-9]+$").expect("the pattern is valid")
});
static INSTRUCTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\( *([0-9]+) vgpr, *([0-9]+) sgpr\) +(.*)$").expect("the pattern is valid")
});

/// A file's name in the SPIR-V, and a line counted from 1.
type Place<'a> = Option<(&'a str, usize)>;

/// What keeps `side` from telling source lines.
pub(super) fn obstacle(side: &StartedSide) -> Option<String> {
    let provenance = &side.provenance;
    let driver = format!("{}, {}", provenance.driver, provenance.version);
    if side.input_kind() == InputKind::Programs {
        Some(
            "an OpenGL program has no SPIR-V to carry its source lines; give it as loose shaders"
                .to_owned(),
        )
    } else if provenance.driver != "radv" {
        Some(format!(
            "the driver ({driver}) prints no live registers beside source lines, which only RADV does; add --gpu navi31"
        ))
    } else if !side.workers.launch.strings.has(SWITCH) {
        Some(format!(
            "this RADV ({driver}) has no RADV_DEBUG={SWITCH}, which keeps source lines; use Mesa 26, which `scripts/install.sh drivers` gets"
        ))
    } else {
        None
    }
}

/// A listing for each shader that `typed` names.
pub fn source_listings(specimen: Specimen, typed: &str) -> Result<Vec<SourceListing>> {
    if let Some(obstacle) = obstacle(specimen.side) {
        bail!("--source is not possible, since {obstacle}");
    }
    let key = specimen.key();
    let reopened = with_lines(specimen)?;
    let specimen = match &reopened {
        Some((engine, pipeline)) => Specimen {
            engine,
            pipeline: *pipeline,
            ..specimen
        },
        None => specimen,
    };
    let captures = Capture::compile(&[specimen])?;
    if let Some(failure) = &captures[0].failure {
        bail!(
            "{key} {}; `shaderstat show` without --source tells more",
            failure.summary()
        );
    }
    let log = specimen.printed(&SWITCHES)?;
    let texts = source_texts(specimen)?;
    let mut listings = Vec::new();
    for stage in stage::choose(&key, typed, &Capture::stages(&captures))? {
        let program = aco::programs(&log, HEADING, stage).with_context(|| {
            format!(
                "the driver printed no program of ACO's for {key}/{stage}; is it set to use LLVM?"
            )
        })?;
        let lines = lines_of(&program);
        ensure!(
            lines.keys().any(Option::is_some),
            "the SPIR-V of {key}/{stage} names no source lines; give its source, or compile it with -g"
        );
        listings.push(SourceListing {
            key: format!("{key}/{stage}"),
            label: specimen.side.label.clone(),
            lines: with_texts(lines, &texts, &specimen.engine.corpus().source),
            left_out: 0,
        });
    }
    Ok(listings)
}

/// The same loose shaders with debug information, and the pipeline's index among them.
fn with_lines(
    Specimen {
        engine, pipeline, ..
    }: Specimen,
) -> Result<Option<(Engine, usize)>> {
    let corpus = engine.corpus();
    if !corpus.is_loose(pipeline) {
        return Ok(None);
    }
    let source = CorpusSource {
        has_lines: true,
        ..corpus.input_of(pipeline)
    };
    // All that could be told of these shaders has been told.
    let options = WorkOptions {
        events: Events::to(|_| {}),
        ..engine.options().clone()
    };
    let mut reopened = Engine::open(&source, &[Some(Api::Vulkan)], options)
        .context("the shader does not compile with debug information (-g)")?;
    let index = reopened.corpus().counterpart(corpus, pipeline);
    let index = index.context("the shader does not compile with debug information (-g)")?;
    reopened.select_one(Some(index));
    Ok(Some((reopened, index)))
}

/// The instructions and the demand of each line, in the order in which they first occur.
fn lines_of(program: &str) -> IndexMap<Place<'_>, SourceLine> {
    let mut lines: IndexMap<Place, SourceLine> = IndexMap::new();
    let mut place = None;
    for text in program.lines().map(str::trim) {
        if text.starts_with("BB") {
            place = None;
        } else if let Some(found) = PLACE.captures(text) {
            let (_, [file, number]) = found.extract();
            place = number
                .parse()
                .ok()
                .filter(|&number| number > 0)
                .map(|number| (file, number));
        } else if let Some(found) = INSTRUCTION.captures(text) {
            let (_, [vgprs, sgprs, code]) = found.extract();
            let line = lines.entry(place).or_default();
            line.vgprs = line.vgprs.max(vgprs.parse().unwrap_or(0));
            line.sgprs = line.sgprs.max(sgprs.parse().unwrap_or(0));
            let operation = code
                .rsplit_once(" = ")
                .map_or(code, |(_, operation)| operation);
            // Most pseudo-instructions only name values, and become nothing.
            if !operation.starts_with("p_")
                || operation.starts_with("p_spill")
                || operation.starts_with("p_reload")
            {
                line.code
                    .push(code.replace("(kill)", "").replace("(lateKill)", ""));
            }
        }
    }
    lines
}

/// The text of each file that the SPIR-V names. A capture can name any path, so only the corpus's own files are read.
fn source_texts(
    Specimen {
        engine, pipeline, ..
    }: Specimen,
) -> Result<HashMap<String, String>> {
    let corpus = engine.corpus();
    let bundle = corpus
        .unit(pipeline)
        .open()
        .map_err(|failure| anyhow!(failure.reason))?;
    let own_files: Vec<_> = corpus.files().map(|file| files::resolved(file)).collect();
    let as_text = |words: &[u32]| String::from_utf8_lossy(&string(words)).into_owned();
    let mut texts = HashMap::new();
    for object in bundle.objects() {
        let Some(words) = object
            .entry
            .payload()
            .ok()
            .and_then(|payload| payload.spirv().ok())
        else {
            continue;
        };
        let mut names = HashMap::new();
        let mut last = String::new();
        for instruction in instructions(&words).flatten() {
            match (instruction.op, instruction.operands) {
                (Some(Op::String), [id, name @ ..]) => drop(names.insert(*id, as_text(name))),
                (Some(Op::Source), [_, _, file, text @ ..]) => {
                    last = names.get(file).cloned().unwrap_or_default();
                    texts.insert(last.clone(), as_written(&as_text(text)));
                }
                (Some(Op::SourceContinued), text) => {
                    *texts.entry(last.clone()).or_default() += &as_text(text)
                }
                _ => {}
            }
        }
        for name in names.into_values() {
            if own_files.contains(&files::resolved(Path::new(&name))) {
                texts.insert(
                    name.clone(),
                    String::from_utf8_lossy(&fs::read(&name)?).into_owned(),
                );
            }
        }
    }
    Ok(texts)
}

/// glslang puts comments on its options, and then `#line 1`, before the text that it embeds.
fn as_written(embedded: &str) -> String {
    match embedded.split_once("#line 1\n") {
        Some((start, text)) if start.starts_with("// OpModuleProcessed") => text.to_owned(),
        _ => embedded.to_owned(),
    }
}

fn with_texts(
    lines: IndexMap<Place, SourceLine>,
    texts: &HashMap<String, String>,
    source: &CorpusSource,
) -> Vec<SourceLine> {
    let peak = lines.values().map(|line| line.vgprs).max();
    let texts: HashMap<_, Vec<_>> = texts
        .iter()
        .map(|(file, text)| (file.as_str(), text.lines().collect()))
        .collect();
    let mut lines: Vec<_> = lines.into_iter().collect();
    lines.retain(|(_, line)| !line.code.is_empty() || Some(line.vgprs) == peak);
    lines.sort_by_key(|(place, _)| (place.is_none(), *place));
    let finished = |(place, line): (Place, SourceLine)| {
        let text = place.and_then(|(file, number)| texts.get(file)?.get(number - 1));
        SourceLine {
            place: place.map_or(NO_LINE.to_owned(), |(file, number)| {
                format!(
                    "{}:{number}",
                    files::relative(&files::without_dots(&source.original_of(Path::new(file))))
                        .display()
                )
            }),
            text: text.map_or("", |text| text.trim()).to_owned(),
            is_peak: Some(line.vgprs) == peak,
            ..line
        }
    };
    lines.into_iter().map(finished).collect()
}
