//! Compiles everything several times, to find shaders that differ between identical compiles.

use std::collections::HashMap;
use std::iter::zip;

use anyhow::Result;

use super::record::{Copies, Record};
use super::{Engine, Order, Picks, StartedSide};
use crate::model::{Executable, Marks, Outcome, Run, catalogue};
use crate::pool::Done;
use crate::words::counted;

/// How many unstable shaders are named on the terminal.
const MAX_NAMED: usize = 20;

impl Engine {
    /// The run of one side. With `rounds`, each pipeline is compiled that often, in new workers.
    pub fn run_alone(&self, picks: &Picks, side: &StartedSide, rounds: Option<u32>) -> Result<Run> {
        let run = match rounds {
            None => self.run(picks, &[side], None)?.remove(0),
            Some(rounds) => self.run_in_rounds(picks, side, rounds)?,
        };
        self.announce_failures(&[(side, &run)]);
        Ok(run)
    }

    /// Compiles each pipeline `rounds` times, whatever the cache holds, and names what is unstable.
    pub fn run_in_rounds(&self, picks: &Picks, side: &StartedSide, rounds: u32) -> Result<Run> {
        let run = match self.cluster_for(picks) {
            Some(cluster) => cluster.run(self, picks, &[side], Some(rounds))?.remove(0),
            None => self.run_repeatedly(picks, side, rounds)?,
        };
        self.announce_differences(picks, side, &run, rounds);
        Ok(run)
    }

    fn run_repeatedly(&self, picks: &Picks, side: &StartedSide, rounds: u32) -> Result<Run> {
        let copies = Copies::among(&self.corpus, &picks.pipelines);
        let order = Order {
            sides: &[side],
            pipelines: &copies.originals,
            in_new_workers: true,
            ..Order::default()
        };
        // Outcomes are kept encoded, in a third of the memory.
        let mut seen: HashMap<usize, (Vec<u8>, Marks)> = HashMap::new();
        let encode =
            |outcome: &Outcome| postcard::to_stdvec(outcome).expect("an outcome can be encoded");
        let decode =
            |bytes: &[u8]| postcard::from_bytes::<Outcome>(bytes).expect("it was encoded here");
        let mut note = |done: Done| {
            let (kept, marks) = seen
                .entry(done.id)
                .or_insert_with(|| (encode(&done.outcome), Marks::default()));
            let earlier = decode(kept);
            marks.flaky |= done.is_flaky || earlier.is_ok() != done.outcome.is_ok();
            match (&earlier, &done.outcome) {
                (Ok(earlier), Ok(later)) => {
                    mark_differences(marks, &earlier.executables, &later.executables)
                }
                (Err(_), Ok(_)) => *kept = encode(&done.outcome),
                (_, Err(_)) => {}
            }
        };
        side.catch_up();
        side.listen_for_changes();
        (0..rounds).try_for_each(|_| self.compile(order, &mut note))?;
        self.ensure_steady(side)?;

        let mut record = Record::new(&self.corpus, picks, &copies, side);
        for (pipeline, (kept, marks)) in seen {
            record.add(pipeline, &decode(&kept), &marks);
        }
        Ok(record.finish())
    }

    fn announce_differences(&self, picks: &Picks, side: &StartedSide, run: &Run, rounds: u32) {
        let shaders = run.shaders().iter();
        let unstable: Vec<_> = shaders.filter(|shader| shader.unstable).collect();
        self.events().step(side.labelled(format_args!(
            "{} compiled {rounds} times: {}, {}",
            counted(picks.pipelines.len(), "pipeline"),
            counted(unstable.len(), "unstable shader"),
            counted(run.flaky().count(), "flaky pipeline")
        )));
        let apps = run.app_names();
        for shader in unstable.iter().take(MAX_NAMED) {
            self.events().warn(side.labelled(format_args!(
                "{}/{}/{} is unstable: it differs between identical compiles",
                apps[shader.app()],
                run.name_of(shader.hash),
                run.numbered_stage(shader)
            )));
        }
        if unstable.len() > MAX_NAMED {
            self.events().note(side.labelled(format_args!(
                "{} more are unstable; `shaderstat report --list-unmatched` on a saved run lists all",
                unstable.len() - MAX_NAMED
            )));
        }
    }
}

fn mark_differences(marks: &mut Marks, earlier: &[Executable], later: &[Executable]) {
    let compared = |executable: &Executable| {
        let mut statistics = executable.statistics.clone();
        statistics.retain(|statistic| catalogue::is_compared(&statistic.name));
        statistics
    };
    // A width or a variant that comes and goes leaves no way to tell which shader is which.
    let is_same_shape = earlier.len() == later.len()
        && zip(earlier, later).all(|(one, other)| one.name == other.name);
    for (index, executable) in earlier.iter().enumerate() {
        let differs = !is_same_shape || compared(executable) != compared(&later[index]);
        if differs && !marks.unstable.contains(&index) {
            marks.unstable.push(index);
        }
    }
}
