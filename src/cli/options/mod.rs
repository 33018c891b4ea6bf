//! The options that several commands share, and the arguments of a request that they become.

mod corpus;
mod coverage;
mod gate;
mod pipeline;
mod report;
mod side;
mod sides;
mod summary;
mod values;
mod work;

use anyhow::Result;
use clap::Args;

pub use corpus::CorpusArgs;
pub use coverage::CoverageArgs;
pub use gate::{GateArgs, VerdictArgs};
pub use pipeline::PipelineArgs;
pub use report::{ReportArgs, SavedArgs};
pub use side::{ShaderArgs, SideArgs};
pub use sides::PairArgs;
pub use summary::SummaryArgs;
pub use work::{ClusterArgs, RepeatArgs, WorkArgs};

use crate::request::{Arguments, Purpose};

/// The options of every command that compiles a corpus.
#[derive(Args)]
pub struct CompileArgs {
    #[command(flatten)]
    side: SideArgs,
    #[command(flatten)]
    pub corpus: CorpusArgs,
    #[command(flatten)]
    shaders: ShaderArgs,
    #[command(flatten)]
    work: WorkArgs,
}

impl CompileArgs {
    pub fn arguments(&self, purpose: Purpose) -> Result<Arguments> {
        Ok(Arguments {
            purpose,
            sides: self.side.options(&self.shaders),
            corpus: self.corpus.arguments()?,
            work: self.work.arguments(),
            ..Arguments::default()
        })
    }
}
