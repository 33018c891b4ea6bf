//! Compares shader statistics between two builds or settings of a Vulkan driver.
//!
//! The interface is the `shaderstat` command. This library exports only its entry point.

mod backend;
mod build;
mod cli;
mod config;
mod corpus;
mod diff;
mod digest;
mod files;
mod gate;
mod process;

mod report;
mod run;
mod runner;
mod study;
mod terminal;
#[cfg(test)]
mod testing;

pub use cli::main;
