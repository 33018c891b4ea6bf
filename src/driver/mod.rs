//! Finding a driver, launching workers on it, and the table of vendors.

mod advice;
mod binary;
mod candidates;
mod checks;
mod debugging;
mod device;
mod driconf;
mod gl;
mod gl_setup;
pub mod gpu;
mod launch;
mod library;
mod manifest;
mod own_copy;
mod search;
pub mod spirv_opt;
mod staleness;
mod stand_in;
mod variables;
mod vendors;

pub use advice::unknown_options;
pub use candidates::{Candidate, candidates};
pub use checks::Variables;
pub use device::{DeviceChoice, RealGpu, may_find_device};
pub use driconf::driconf_in_checkout;
pub use gl::{GlLibraries, is_gl_library_name};
pub use gl_setup::GlSetup;
pub use gpu::{DEFAULT_GPU, Gpu};
pub use launch::Launch;
pub use library::{Driver, Home, is_driver_name, is_meson_build};
pub use manifest::text as manifest_text;
pub use search::{files_below, files_in, paths_in};
pub use staleness::stale_build;
pub use variables::{Environment, driconf_places, inherited_variables, is_harmless, named_files};
pub use vendors::{LlvmUse, VENDORS, Vendor, ZINK};
