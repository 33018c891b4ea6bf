//! One shader's code: compiling it alone, and diffing its listings.

mod capture;
mod debugger;
mod describe;
mod diff;
mod grep;
mod illustrate;
mod instability;
mod listing;
mod opcodes;
mod pipeline;
mod source;
pub mod spirv;
pub mod stage;
mod why;

pub use capture::{Capture, LiveSide, Specimen};
pub use debugger::debugger_command;
pub use describe::View;
pub use grep::CodeSearch;
pub use illustrate::illustrate;
pub use listing::Representation;
pub use opcodes::add_opcodes;
pub use pipeline::OnePipeline;
pub use source::source_listings;
