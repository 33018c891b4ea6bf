//! Shrinks one pipeline for as long as its failure, or its loss in a statistic, remains.

mod attempt;
mod goal;
mod module;
mod state;
mod tools;

use std::cmp::Reverse;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};

use attempt::{Attempt, ModuleCode, ModuleId};
pub use goal::Goal;
use tools::{Reply, Rules, Tools};

use crate::diff::Change;
use crate::driver::spirv_opt::Optimizer;
use crate::engine::{Engine, Isolation, StartedSide};
use crate::events::Progress;
use crate::foz::{Bundle, Entry, Object};
use crate::model::Outcome;
use crate::process::no_room;
use crate::{files, inspect, shaders, spirv};

/// Removing dead code must save more instructions than this to be worth restarting `spirv-reduce`.
const WORTH_A_RESTART: usize = 20;
/// How many steps dead code is left alone after it has turned out to matter.
const PAUSE: usize = 20;

pub struct Reduction<'a> {
    engine: &'a Engine,
    sides: Vec<&'a StartedSide>,
    tools: Tools,
    /// The file that always holds the best pipeline so far.
    output: &'a Path,
    pub goal: Goal,
    best: Attempt,
    /// The count of instructions in `best`.
    instructions: usize,
    tries: usize,
    /// The modules that are invalid from the start, and so cannot be reduced.
    invalid_modules: Vec<ModuleId>,
}

pub struct Reduced {
    pub original: Extent,
    pub result: Extent,
    pub tries: usize,
    /// GLSL that shows the fault too, if there is any.
    pub glsl: Option<Glsl>,
}

/// How large a pipeline is, and how large its loss.
pub struct Extent {
    pub instructions: usize,
    /// This is `None` if the goal is a failure.
    pub loss: Option<Change>,
}

pub struct Glsl {
    /// The suffix that names its stage, such as `frag`.
    pub suffix: &'static str,
    pub text: String,
}

/// What every smaller form of one module must keep to.
struct Constraints {
    id: ModuleId,
    /// The strictest rules that the module met at the start.
    rules: Rules,
    max_undefined_handles: usize,
}

/// Whether a result of this name is one module, rather than an archive.
pub fn is_module(output: &Path) -> Result<bool> {
    let has_suffix = |suffix| {
        let extension = output.extension();
        extension.is_some_and(|extension| extension.eq_ignore_ascii_case(suffix))
    };
    ensure!(
        has_suffix("spv") || has_suffix("foz"),
        "{} must end in .foz or, for one module, in .spv",
        output.display()
    );
    Ok(has_suffix("spv"))
}

impl<'a> Reduction<'a> {
    pub fn new(
        engine: &'a Engine,
        sides: Vec<&'a StartedSide>,
        bundle: Bundle,
        goal: Goal,
        output: &'a Path,
    ) -> Result<Self> {
        let best = Attempt::of_pipeline(bundle);
        Ok(Self {
            engine,
            sides,
            tools: Tools::new()?,
            output,
            goal,
            instructions: best.instruction_count(),
            best,
            tries: 0,
            invalid_modules: Vec::new(),
        })
    }

    /// `outcomes` are those of the original pipeline.
    pub fn run(&mut self, outcomes: Vec<Outcome>) -> Result<Reduced> {
        let original = self.extent(&outcomes);
        if !self.try_each_module_alone()? {
            ensure!(
                !is_module(self.output)?,
                "no module shows it without the rest of its pipeline; give -o a name that ends in .foz"
            );
            self.save()?;
        }
        loop {
            let instructions_at_start = self.instructions;
            self.simplify_state()?;
            for code in self.modules_in_order() {
                self.shrink(code)?;
            }
            if !self.try_each_module_alone()? && self.instructions >= instructions_at_start {
                break;
            }
        }
        let glsl = self.glsl()?;
        // A lone module has been given partner stages, which it may not need either.
        if !is_module(self.output)? {
            self.accept(Attempt::of_pipeline(self.best.bundle.clone()))?;
            self.simplify_state()?;
        }
        self.engine.events().progress(Progress::Over);
        let outcomes =
            self.engine
                .try_bundle(&self.sides, &self.best.bundle, Isolation::NewWorkers)?;
        ensure!(
            self.goal.is_met(&outcomes),
            "{} does not show it in a new worker, so the fault comes and goes; try `shaderstat debug KEY -- valgrind`",
            self.output.display()
        );
        Ok(Reduced {
            original,
            result: self.extent(&outcomes),
            tries: self.tries,
            glsl,
        })
    }

    /// `outcomes` are those of the best pipeline so far.
    fn extent(&self, outcomes: &[Outcome]) -> Extent {
        Extent {
            instructions: self.instructions,
            loss: self.goal.change(outcomes),
        }
    }

    /// The shader that loses goes first, since the stages around it can shrink only once it has.
    /// The others follow from the largest down.
    fn modules_in_order(&self) -> Vec<ModuleCode> {
        let losing = match &self.goal {
            Goal::Loss { stage, .. } => {
                inspect::spirv::modules(&self.best.bundle, stage).unwrap_or_default()
            }
            Goal::Failure { .. } => Vec::new(),
        };
        let mut modules = self.best.modules();
        modules.sort_by_key(|code| {
            let is_losing = losing
                .iter()
                .any(|object| code.id == ModuleId::InPipeline(object.entry.id.hash));
            Reverse((is_losing, code.words.len()))
        });
        modules
    }

    fn shows_fault(&mut self, bundle: &Bundle) -> Result<bool> {
        self.tries += 1;
        self.engine.events().progress(Progress::Reducing {
            instructions: self.instructions,
            tries: self.tries,
        });
        let outcomes = self
            .engine
            .try_bundle(&self.sides, bundle, Isolation::Forks)?;
        Ok(self.goal.is_met(&outcomes))
    }

    fn accept(&mut self, attempt: Attempt) -> Result<()> {
        self.instructions = attempt.instruction_count();
        self.best = attempt;
        self.save()
    }

    fn save(&self) -> Result<()> {
        files::write_atomically(self.output, |out| match &self.best.lone_module {
            Some(words) if is_module(self.output)? => {
                let bytes: Vec<u8> = spirv::bytes(words).collect();
                Ok(out.write_all(&bytes)?)
            }
            _ => Ok(self.best.bundle.write_archive(out)?),
        })
    }

    /// Drops all other stages and all state at once, if one module is enough. Tells whether it did.
    fn try_each_module_alone(&mut self) -> Result<bool> {
        for code in self.modules_in_order() {
            if code.id != ModuleId::Lone
                && let Some(attempt) = Attempt::of_module(code.words)
                && self.shows_fault(&attempt.bundle)?
            {
                self.accept(attempt)?;
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Drops stages and state for as long as the fault remains. A lone module has none of its own.
    fn simplify_state(&mut self) -> Result<()> {
        if self.best.lone_module.is_none() {
            while let Some(simpler) = self.find_simpler_state()? {
                self.accept(Attempt::of_pipeline(simpler))?;
            }
        }
        Ok(())
    }

    fn find_simpler_state(&mut self) -> Result<Option<Bundle>> {
        let bundle = self.best.bundle.clone();
        for Object { entry, .. } in bundle.objects() {
            if entry.id.pipeline().is_none() {
                continue;
            }
            let payload = entry
                .payload()
                .map_err(|damage| anyhow!("{} {damage}", entry.id))?;
            for info in state::simpler(&payload.info) {
                if let Some(simpler) = bundle.with(Entry::from_info(entry.id, info))
                    && self.shows_fault(&simpler)?
                {
                    return Ok(Some(simpler));
                }
            }
        }
        Ok(None)
    }

    fn shrink(&mut self, code: ModuleCode) -> Result<()> {
        let ModuleCode { id, mut words } = code;
        if self.invalid_modules.contains(&id) {
            return Ok(());
        }
        let stripped = module::without_debug_information(&words);
        if stripped.len() < words.len()
            && self.tools.validate(&stripped, Rules::Spirv)?.is_none()
            && let Some(attempt) = self.best.with_module(id, &stripped)
            && self.shows_fault(&attempt.bundle)?
        {
            self.accept(attempt)?;
            words = stripped;
        }
        if let Some(complaint) = self.tools.validate(&words, Rules::Spirv)? {
            self.invalid_modules.push(id);
            self.engine.events().warn(format_args!(
                "a module is not valid SPIR-V, which may be the fault, and so stays as it is: {complaint}"
            ));
            return Ok(());
        }
        let rules = match self.tools.validate(&words, Rules::Vulkan)? {
            None => Rules::Vulkan,
            Some(_) => Rules::Spirv,
        };
        let constraints = Constraints {
            id,
            rules,
            max_undefined_handles: module::undefined_handles(&words),
        };
        let words = self.shrink_with_spirv_opt(&constraints, words)?;
        self.shrink_with_spirv_reduce(&constraints, words)
    }

    /// Accepts `words` as the module's new code if they show the fault. Tells whether it did.
    fn try_module(&mut self, constraints: &Constraints, words: &[u32]) -> Result<bool> {
        if module::undefined_handles(words) <= constraints.max_undefined_handles
            && let Some(attempt) = self.best.with_module(constraints.id, words)
            && self.shows_fault(&attempt.bundle)?
            && self.tools.validate(words, constraints.rules)?.is_none()
        {
            self.accept(attempt)?;
            return Ok(true);
        }
        Ok(false)
    }

    /// Returns the smallest code that was accepted.
    fn shrink_with_spirv_opt(
        &mut self,
        constraints: &Constraints,
        mut words: Vec<u32>,
    ) -> Result<Vec<u32>> {
        for passes in module::PASS_LISTS {
            // An older spirv-opt lacks some passes, and any may fail on a module.
            if let Ok(optimized) =
                Optimizer::new(passes).and_then(|optimizer| optimizer.apply(&words))
                && module::is_smaller(&optimized, &words)
                && self.try_module(constraints, &optimized)?
            {
                words = optimized;
            }
        }
        Ok(words)
    }

    /// `spirv-reduce` takes one try for each link of a chain that it has made dead, where
    /// `spirv-opt` takes one for all. So it is restarted whenever much dead code can go.
    fn shrink_with_spirv_reduce(
        &mut self,
        constraints: &Constraints,
        words: Vec<u32>,
    ) -> Result<()> {
        let dead_code_remover = Optimizer::new(module::DEAD_CODE)?;
        let mut pause = 0_usize;
        let mut next_start = Some(words);
        while let Some(start) = next_start.take() {
            Tools::new()?.reduce(&start, |offered| {
                if !self.try_module(constraints, &offered)? {
                    return Ok(Reply::Reject);
                }
                pause = pause.saturating_sub(1);
                if pause == 0
                    && let Ok(live) = dead_code_remover.apply(&offered)
                    && is_worth_a_restart(&live, &offered)
                {
                    if self.try_module(constraints, &live)? {
                        next_start = Some(live);
                        return Ok(Reply::Stop);
                    }
                    pause = PAUSE;
                }
                Ok(Reply::Accept)
            })?;
        }
        Ok(())
    }

    /// Decompiles a lone module, and returns the GLSL if that shows the fault too.
    fn glsl(&self) -> Result<Option<Glsl>> {
        let Some(words) = &self.best.lone_module else {
            return Ok(None);
        };
        let bytes: Vec<u8> = spirv::bytes(words).collect();
        let (Some(suffix), Some(text)) = (shaders::glsl_suffix(&bytes), self.tools.glsl(words))
        else {
            return Ok(None);
        };
        let file = self.tools.folder().join(format!("test.{suffix}"));
        fs::write(&file, &text).with_context(|| no_room(&file))?;
        let Some(bundle) = shaders::bundle_in(&file, &self.engine.options().cache) else {
            return Ok(None);
        };
        let outcomes = self
            .engine
            .try_bundle(&self.sides, &bundle, Isolation::Forks)?;
        Ok(self.goal.is_met(&outcomes).then_some(Glsl { suffix, text }))
    }
}

fn is_worth_a_restart(live: &[u32], whole: &[u32]) -> bool {
    let whole_count = module::instruction_count(whole);
    let least_gain = WORTH_A_RESTART.max(whole_count / 10);
    module::instruction_count(live) + least_gain < whole_count
}
