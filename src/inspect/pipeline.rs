//! The one pipeline that `show`, `debug` and `reduce` work on.

use anyhow::{Result, anyhow, ensure};

use super::{Capture, Specimen};
use crate::corpus::Corpus;
use crate::engine::{Engine, StartedSide};
use crate::formats::SavedRun;
use crate::foz::Bundle;
use crate::measure::{Measurer, Plan};
use crate::model::InputKind;

pub struct OnePipeline<'a> {
    measurer: &'a Measurer<'a>,
    typed: &'a str,
    /// That of the last side which has the pipeline.
    pub engine: &'a Engine,
    /// Its index in the corpus.
    pub index: usize,
    /// The stage as it was typed. It is empty for all stages.
    pub stage: String,
    /// The sides that have it and are not saved runs, with the base first.
    pub compiled: Vec<&'a Plan>,
}

impl<'a> OnePipeline<'a> {
    pub fn new(measurer: &'a Measurer, key: &'a str) -> Result<Self> {
        let plans = measurer.only_target();
        let mut compiled: Vec<_> = plans.all().filter(|plan| plan.side().is_some()).collect();
        let has_it = |plan: &&Plan| plan.view.corpus().identify(key).is_ok();
        if compiled.iter().any(has_it) {
            for lacking in compiled.extract_if(.., |plan| !has_it(plan)) {
                measurer
                    .events()
                    .note(format_args!("the {} has no such shader", lacking.label));
            }
        }
        let view = &compiled.last().copied().unwrap_or(&plans.head).view;
        let (index, stage) = view.corpus().identify(key)?;
        Ok(Self {
            measurer,
            typed: key,
            engine: &view.engine,
            index,
            stage,
            compiled,
        })
    }

    pub fn corpus(&self) -> &Corpus {
        self.engine.corpus()
    }

    pub fn key(&self) -> String {
        self.corpus().key(self.index)
    }

    pub fn input_kind(&self) -> InputKind {
        self.corpus().input_kind(self.index)
    }

    pub fn bundle(&self) -> Result<Bundle> {
        let bundle = self.corpus().unit(self.index).open();
        bundle
            .map_err(|failure| anyhow!("{} is {}; capture it again", self.key(), failure.summary()))
    }

    pub fn has_saved_side(&self) -> bool {
        self.measurer
            .only_target()
            .all()
            .any(|plan| plan.side().is_none())
    }

    pub fn has_one_corpus(&self) -> bool {
        self.compiled
            .iter()
            .all(|plan| std::ptr::eq(&*plan.view.engine, self.engine))
    }

    /// The pipeline on each of `started`, which [`Self::start`] gave.
    pub fn specimens<'b>(&'b self, started: &'b [StartedSide]) -> Result<Vec<Specimen<'b>>> {
        let mut specimens = Vec::new();
        for (plan, side) in self.compiled.iter().zip(started) {
            specimens.push(Specimen {
                engine: &plan.view.engine,
                side,
                pipeline: plan.view.corpus().identify(self.typed)?.0,
            });
        }
        Ok(specimens)
    }

    /// Starts the sides in [`Self::compiled`].
    pub fn start(&self) -> Result<Vec<StartedSide>> {
        ensure!(
            !self.compiled.is_empty(),
            "both sides are saved runs, which hold no code; name a driver, a configuration or rev:REV"
        );
        self.measurer.start(&self.compiled)
    }

    /// Returns what each side that is a saved run has recorded of the pipeline.
    pub fn saved_captures(&self) -> Result<Vec<Capture<'a>>> {
        let mut captures = Vec::new();
        for plan in self.measurer.only_target().all() {
            if let Some(saved) = plan.source.saved() {
                let run = SavedRun::load_all(&[saved])?.remove(0);
                captures.push(Capture::saved(&plan.label, &run, self.corpus(), self.index));
            }
        }
        Ok(captures)
    }
}
