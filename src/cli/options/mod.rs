//! The options that several commands share.

mod cluster;
mod configuration;
mod sides;
mod summary;
mod work;

pub use cluster::ClusterArgs;
pub use configuration::{ConfigurationArgs, only};
pub use sides::SideArgs;
pub use summary::{SummaryArgs, add_notices};
pub use work::{CorpusArgs, WorkArgs};
