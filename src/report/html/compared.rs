//! The table of what was compared.

use super::Report;

use crate::model::{Provenance, Run};

const UNKNOWN: &str = "not recorded in a CSV";
/// Stands where only the other side has something to say.
const ABSENT: &str = "–";

/// One row of the table.
pub struct Fact {
    pub name: &'static str,
    pub base: String,
    pub head: String,
}

impl Fact {
    /// There is no row if neither side has something to say.
    fn new(name: &'static str, base: Option<String>, head: Option<String>) -> Option<Self> {
        if base.is_none() && head.is_none() {
            return None;
        }
        Some(Self {
            name,
            base: base.unwrap_or_else(|| ABSENT.to_owned()),
            head: head.unwrap_or_else(|| ABSENT.to_owned()),
        })
    }

    pub fn is_unknown(&self) -> bool {
        self.base == UNKNOWN && self.head == UNKNOWN
    }
}

pub fn facts(report: &Report) -> Vec<Fact> {
    let base = report.comparison.base;
    let head = report.comparison.head;
    let of_runs = |name, describe: fn(&Run) -> String| {
        Fact::new(name, Some(describe(base)), Some(describe(head)))
    };
    let recorded = |name, describe: fn(&Provenance) -> Option<String>| {
        let of_base = base.provenance.as_ref().and_then(describe);
        let of_head = head.provenance.as_ref().and_then(describe);
        Fact::new(name, of_base, of_head)
    };
    let [base_file, head_file] = &report.files;
    let facts = [
        Fact::new("Run", base_file.clone(), head_file.clone()),
        of_runs("Driver", driver),
        of_runs("Build", build),
        recorded("Commit", commit),
        recorded("Target", |provenance| Some(provenance.gpu.clone())),
        recorded("Device", device),
        recorded("Options", options),
        recorded("Source", |provenance| provenance.remarks.shaders.clone()),
        recorded("Front end", |provenance| {
            let remarks = &provenance.remarks;
            lines(
                &remarks
                    .compilers
                    .iter()
                    .chain(&remarks.options)
                    .cloned()
                    .collect::<Vec<_>>(),
            )
        }),
        recorded("spirv-opt", |provenance| provenance.side.spirv_opt.clone()),
        recorded("Driconf", driconf),
        recorded("Only", |provenance| lines(&provenance.selection.only)),
        of_runs("Apps", |run| run.apps().len().to_string()),
        of_runs("Shaders", |run| run.shader_count().to_string()),
    ];
    facts.into_iter().flatten().collect()
}

fn driver(run: &Run) -> String {
    match &run.provenance {
        Some(provenance) => format!("{}, {}", provenance.driver, provenance.version),
        None => run
            .driver()
            .map_or(UNKNOWN, |driver| driver.name())
            .to_owned(),
    }
}

fn build(run: &Run) -> String {
    match &run.provenance {
        Some(provenance) => format!("{:.12}", provenance.build),
        None => UNKNOWN.to_owned(),
    }
}

fn commit(provenance: &Provenance) -> Option<String> {
    Some(format!("{:.12}", provenance.revision.as_ref()?))
}

fn device(provenance: &Provenance) -> Option<String> {
    (provenance.device != provenance.gpu).then(|| provenance.device.clone())
}

fn options(provenance: &Provenance) -> Option<String> {
    let options: Vec<String> = provenance
        .side
        .env
        .iter()
        .map(|(name, value)| format!("{name}={value}"))
        .collect();
    Some(lines(&options).unwrap_or_else(|| "none".to_owned()))
}

fn driconf(provenance: &Provenance) -> Option<String> {
    let files: Vec<String> = provenance
        .driconf
        .as_ref()?
        .iter()
        .map(|(name, hash)| format!("{name} ({hash})"))
        .collect();
    lines(&files)
}

fn lines(texts: &[String]) -> Option<String> {
    (!texts.is_empty()).then(|| texts.join("\n"))
}
