//! One job: the side's `spirv-opt` passes, the backend, and then the statistics of matching lines.

use std::collections::{HashMap, hash_map};

use anyhow::Result;

use super::last_words;
use super::protocol::{Answer, Setup};
use crate::backend::{Backend, Extras, log};
use crate::digest::Digest;
use crate::driver::spirv_opt::{Optimizer, Refused};
use crate::foz::{Bundle, Entry, Object, Tag};
use crate::model::listing::{Count, Counted, Pattern, clean, machine_code};
use crate::model::{Compiled, Failure, FailureKind, Listing, ReportedStatistic, Value};

const MAX_REMEMBERED_MODULES: usize = 1024;

pub(super) struct Compiler<Api> {
    pub backend: Api,
    optimizer: Option<Optimizer>,
    /// The modules after the passes, by their digest before them.
    optimized: HashMap<Digest, Entry>,
    counts: Vec<Counter>,
}

struct Counter {
    count: Count,
    pattern: Pattern,
    /// The pattern for the code of a driver that cannot disassemble.
    pattern_for_aco: Pattern,
}

impl<Api: Backend> Compiler<Api> {
    pub fn new(backend: Api, setup: &Setup) -> Result<Self> {
        let mut counts = Vec::new();
        for count in &setup.counts {
            let pattern: Pattern = count.pattern.parse()?;
            counts.push(Counter {
                count: count.clone(),
                pattern_for_aco: pattern.with_aco_names(),
                pattern,
            });
        }
        Ok(Self {
            backend,
            optimizer: setup.optimizer.clone(),
            optimized: HashMap::new(),
            counts,
        })
    }

    pub fn counts_lines_of(&self, source: Counted) -> bool {
        self.counts.iter().any(|counter| counter.count.of == source)
    }

    pub fn answer(&mut self, bundle: Bundle, extras: Extras) -> Answer {
        let mut answer = match self.compile_and_count(bundle, extras) {
            Ok(answer) => answer,
            Err(mut failure) => {
                if failure.kind == FailureKind::Rejected && failure.last_words.is_none() {
                    failure.last_words = log::own().and_then(|log| last_words(&log));
                }
                Answer::from(failure)
            }
        };
        if extras.output {
            answer.output = log::text_from(0);
        }
        answer
    }

    fn compile_and_count(&mut self, bundle: Bundle, extras: Extras) -> Result<Answer, Failure> {
        let needed = Extras {
            listings: extras.listings || self.counts_lines_of(Counted::Code),
            library_output: self.counts_lines_of(Counted::Output),
            // A twin that is not compiled prints nothing, and has no listings.
            may_share: extras.may_share && self.counts.is_empty() && !extras.output,
            ..extras
        };
        let (mut compiled, mut listings) = self.compile(bundle, needed)?;
        self.add_counts(&mut compiled, &listings)?;
        if !extras.listings {
            listings.clear();
        }
        Ok(Answer {
            outcome: Ok(compiled),
            listings,
            output: String::new(),
            false_hit: self.backend.false_hit(),
        })
    }

    pub fn compile(
        &mut self,
        mut bundle: Bundle,
        extras: Extras,
    ) -> Result<(Compiled, Vec<Listing>), Failure> {
        if let Some(optimizer) = &self.optimizer {
            if self.optimized.len() > MAX_REMEMBERED_MODULES {
                self.optimized.clear();
            }
            let objects = bundle.dependencies.iter_mut();
            for module in objects.filter(|object| object.entry.id.tag == Tag::Module) {
                module.entry = match self.optimized.entry(module.digest) {
                    hash_map::Entry::Occupied(known) => known.get().clone(),
                    hash_map::Entry::Vacant(place) => {
                        place.insert(optimize(optimizer, module)?).clone()
                    }
                };
            }
        }
        self.backend.compile(&bundle, extras)
    }

    /// Nothing says which shader a printed line is about, so a pipeline's last shader holds them all,
    /// and reports sum them by pipeline.
    fn add_counts(&mut self, compiled: &mut Compiled, listings: &[Listing]) -> Result<(), Failure> {
        let not_tried = |reason: String| Err(Failure::new(FailureKind::NotTried, reason));
        let output = if self.counts_lines_of(Counted::Output) {
            self.backend.library_output() + &log::text_since_mark()
        } else {
            String::new()
        };
        if output.contains(log::CUT) {
            return not_tried(
                "the driver printed too much for --count-output to count; print less".to_owned(),
            );
        }
        let is_acos = listings.iter().any(Listing::lacks_disassembly);
        let shaders = compiled.executables.len();
        for (index, shader) in compiled.executables.iter_mut().enumerate() {
            let code = if self.counts_lines_of(Counted::Code) {
                let own = listings
                    .iter()
                    .filter(|listing| listing.executable == index);
                machine_code(own).and_then(Listing::code).map(clean::text)
            } else {
                None
            };
            for counter in &self.counts {
                let Count { name, of, .. } = &counter.count;
                let is_taken = shader
                    .statistics
                    .iter()
                    .any(|statistic| statistic.name.eq_ignore_ascii_case(name));
                if is_taken {
                    return not_tried(format!(
                        "the driver has a statistic `{name}` already; give the count another name"
                    ));
                }
                let text = match of {
                    Counted::Code => code.as_deref(),
                    Counted::Output if index + 1 == shaders => Some(output.as_str()),
                    Counted::Output => Some(""),
                };
                let pattern = match of {
                    Counted::Code if is_acos => &counter.pattern_for_aco,
                    _ => &counter.pattern,
                };
                if let Some(text) = text {
                    let lines = pattern.lines_in(text).map_err(|error| {
                        Failure::new(FailureKind::NotTried, format!("{name}: {error}"))
                    })?;
                    shader.statistics.push(ReportedStatistic {
                        name: name.clone(),
                        value: Value::Unsigned(lines.len() as u64),
                    });
                }
            }
        }
        Ok(())
    }
}

/// The module after the passes, under its old hash.
pub fn optimize(optimizer: &Optimizer, module: &Object) -> Result<Entry, Failure> {
    let id = module.entry.id;
    let words = module.entry.payload().and_then(|payload| payload.spirv());
    let words =
        words.map_err(|damage| Failure::new(FailureKind::Damaged, format!("{id} {damage}")))?;
    let optimized = optimizer.apply(&words).map_err(|error| {
        let kind = if error.is::<Refused>() {
            FailureKind::Rejected
        } else {
            FailureKind::NotTried
        };
        Failure::new(kind, format!("{error:#}"))
    })?;
    Ok(Entry::from_spirv(id.hash, &optimized))
}
