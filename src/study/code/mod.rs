//! One shader's code: compiling it alone, and diffing its listings.

mod capture;
mod clean;
mod describe;
mod diff;
mod illustrate;
mod listing;
mod opcodes;
mod spirv;
mod stage;

pub use capture::Capture;
pub use clean::Detail;
pub use describe::View;
pub use illustrate::illustrate;
pub use listing::Representation;
