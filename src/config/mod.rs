//! Resolving a configuration into the way to start a worker, and into its identity.

mod advice;
mod binary;
mod configuration;
mod device;
mod driconf;
mod driver;
mod gate_settings;
mod gpu;
mod gpu_names;
mod identity;
mod launch;
mod limits;
mod manifest;
mod own_copy;
mod recipe;
mod revision_settings;
mod settings;
pub mod spirv_opt;
mod staleness;

pub use advice::unknown_options;
pub use configuration::{Configuration, REVISION_PREFIX, StatedDriver, WORKTREE, parse_variable};
pub use device::{DeviceChoice, RealGpu};
pub use driconf::driconf_in_checkout;
pub use driver::{Driver, Home, files_below, is_driver_name, is_meson_build};
pub use gate_settings::{LimitTable, Names, WaiverSettings};
pub use gpu::{DEFAULT_GPU, Gpu, VENDORS, Vendor};
pub use gpu_names::{Closeness, GpuMentions};
pub use identity::{Environment, driconf_places, is_harmless, named_files, steering_variables};
pub use launch::Launch;
pub use limits::{Limits, parse_size};
pub use manifest::text as manifest_text;
pub use recipe::Recipe;
pub use revision_settings::RevisionSettings;
pub use settings::{Settings, cache_folder};
pub use staleness::stale_build;
