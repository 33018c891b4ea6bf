//! The options that several commands share.

mod cluster;
mod configuration;
mod corpus;
mod pipeline;
mod saved;
mod shaders;
mod sides;
mod summary;
mod work;

pub use cluster::ClusterArgs;
pub use configuration::ConfigurationArgs;
pub use corpus::{CorpusArgs, corpus_or_default};
pub use pipeline::{Chosen, PipelineArgs};
pub use saved::SavedArgs;
pub use shaders::ShaderArgs;
pub use sides::SideArgs;
pub use summary::{SummaryArgs, add_notices};
pub use work::WorkArgs;
