//! The run model, its file formats, and the catalogue of known statistics.

mod amount;
mod api;
mod app;
pub mod catalogue;
mod cause;
mod csv;
mod file;
pub mod history;
mod json_value;
mod key;
mod key_list;
mod lines;
pub mod listing;
pub mod log;
mod merge;
mod model;
mod native;
mod outcome;
mod provenance;
mod remarks;
mod selection;
mod stage;
mod table;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;

pub use amount::Amount;
pub use api::Api;
pub use app::{App, Problem, app_names, common_folder};
pub use cause::by_cause;
pub use file::{check_output_name, decoded};
pub use key::{ALL_HASHES, Fit, Key, Match};
pub use key_list::read_keys;
pub use listing::Listing;
pub use model::{Marks, Origin, Run, RunBuilder};
pub use outcome::{
    Compiled, Executable, Failure, FailureKind, Hash, Outcome, PipelineId, PipelineKind, Statistic,
    Timing, Value,
};
pub use provenance::Provenance;
pub use remarks::Remarks;
pub use selection::{Picker, Selection, Shard};
pub use stage::{stage_keys, without_width};
pub use table::{Column, Shader};
