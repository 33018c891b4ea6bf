//! The values that the rest of the crate speaks in: sides, keys, outcomes, runs and statistics.

mod amount;
mod api;
pub mod app;
mod build_settings;
pub mod catalogue;
mod cause;
mod code_hash;
mod command;
mod file_source;
mod key;
mod key_index;
mod limits;
mod line_coverage;
pub mod listing;
mod merge;
mod notice;
mod outcome;
mod provenance;
mod recipe;
mod remarks;
mod run;
mod second_look;
mod selection;
mod shader_options;
mod side;
mod side_options;
mod side_words;
pub mod stage;
mod stored_provenance;
pub mod table;
#[cfg(test)]
pub mod testing;
mod validation;
mod written;

pub use amount::Amount;
pub use api::{Api, InputKind};
pub use app::{Aliases, App, Naming, Problem, app_names, common_folder};
pub use build_settings::BuildSettings;
pub use cause::{ACO_ERROR, SelfCheck, by_cause};
pub use code_hash::{CodeForm, CodeHash};
pub use command::{CommandLine, Defaults};
pub use file_source::{FileSource, REVISION_PREFIX, WORKTREE};
pub use key::{ALL_HASHES, Fit, Key, MAX_PATTERNS, Match, PROGRAM_SUFFIX, TypedKey};
pub use key_index::KeyIndex;
pub use limits::{Limits, parse_size};
pub use line_coverage::{CoveredLine, Hunk, LineCoverage, Obstacle, Unmeasured};
pub use listing::Listing;
pub use notice::{Notice, Severity};
pub use outcome::{
    Compiled, Executable, Failure, FailureKind, Hash, Outcome, PipelineId, PipelineKind,
    ReportedStatistic, Timing, Value,
};
pub use provenance::Provenance;
pub use recipe::Recipe;
pub use remarks::Remarks;
pub use run::{Marks, Origin, Run, RunBuilder};
pub use second_look::{CodeChanges, CpuSeconds, SecondLook, Slowdown, TimeFinding};
pub use selection::{CorpusNamings, Picker, Selection, Shard};
pub use shader_options::{Robustness, ShaderOptions, WorkgroupSize, parse_define, parse_spec};
pub use side::{Side, parse_variable};
pub use side_options::{OwnOptions, SideOptions};
pub use side_words::Setting;
pub use stage::{stage_keys, without_width};
pub use table::{Column, Shader};
pub use validation::Validation;
pub use written::{Assignments, Names};
