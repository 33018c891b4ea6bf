//! Tries drivers and targets by compiling one pipeline on each.

use anyhow::{Context, Result, anyhow, ensure};

use crate::config::{Configuration, Driver, Gpu, Launch, VENDORS};
use crate::engine::{Engine, Order, Side, WorkOptions};
use crate::run::{PipelineKind, Provenance, Selection};

pub struct Checkup {
    engine: Engine,
    probe: usize,
}

pub struct Finding {
    /// `None` for whatever device the driver finds by itself.
    pub gpu: Option<String>,
    pub result: Result<Provenance>,
}

impl Checkup {
    pub fn new(options: WorkOptions) -> Result<Self> {
        let mut engine = Engine::open(&[], options)?;
        engine.select(Selection::default())?;
        let corpus = engine.corpus();
        let compute = (0..corpus.pipelines.len())
            .filter(|&index| corpus.pipelines[index].id.kind == PipelineKind::Compute);
        let probe =
            compute.min_by_key(|&index| corpus.content(index).map(|content| content.weight));
        let probe = probe.context("the built-in corpus has no compute shader")?;
        Ok(Self { engine, probe })
    }

    /// The named target; without one, the real device and an example of the driver's stand-ins.
    pub fn try_driver(
        &self,
        configuration: &Configuration,
        driver: &Driver,
    ) -> Result<Vec<Finding>> {
        let example = VENDORS
            .iter()
            .find(|vendor| driver.is_named(vendor.library))
            .map(|vendor| vendor.example);
        let stand_in = configuration
            .gpu
            .as_deref()
            .or(example)
            .map(Gpu::parse)
            .transpose()?;
        let tries_real =
            stand_in.is_none() || (configuration.gpu.is_none() && Launch::may_find_device());
        let targets = tries_real
            .then_some(None)
            .into_iter()
            .chain(stand_in.map(Some));
        let findings = targets.map(|gpu| Finding {
            gpu: gpu.as_ref().map(|gpu| gpu.name.clone()),
            result: Side::start_on(
                "",
                configuration,
                driver.clone(),
                gpu,
                self.engine.options(),
            )
            .and_then(|side| self.probe(&side)),
        });
        Ok(findings.collect())
    }

    pub fn try_configuration(&self, configuration: &Configuration) -> Result<Provenance> {
        self.probe(&Side::start("", configuration, self.engine.options())?)
    }

    fn probe(&self, side: &Side) -> Result<Provenance> {
        let order = Order {
            sides: &[side],
            pipelines: &[self.probe],
            ..Order::default()
        };
        let mut outcome = Ok(Default::default());
        self.engine.compile(order, |done| outcome = done.outcome)?;
        let compiled =
            outcome.map_err(|it| anyhow!("a small compute shader was {}", it.summary()))?;
        ensure!(
            compiled
                .executables
                .iter()
                .any(|it| !it.statistics.is_empty()),
            "it gave no statistics for a small compute shader"
        );
        Ok(side.provenance.clone())
    }
}
