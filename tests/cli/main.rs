//! Tests that run the real binary, on real drivers.

// This replaces the built-in `#[test]` in every module.
#[macro_use]
extern crate test_attribute;

mod amend;
mod archive;
mod archive_format;
mod baselines;
mod browser;
mod cache;
mod captures;
mod cases;
mod causes;
mod code_hash;
mod compare;
mod configurations;
mod coverage;
mod default_build;
mod faults;
mod findings;
mod formats;
mod gate;
mod harness;
mod history;
mod history_page;
mod html;
mod index;
mod inputs;
mod long_history;
mod loose;
mod manual;
mod merge;
mod opengl;
mod packed_corpus;
mod passes;
mod peers;
mod piglit;
mod reference;
mod report;
mod review;
mod revisions;
mod saved_files;
mod second_look;
mod shader_options;
mod shader_sides;
mod show;
mod slurm;
mod support;
mod sweep;
mod targets;
mod terminal;
mod turns;
mod twins;
mod validation;
mod watch;
mod workers;
mod worktree;

fn main() -> std::process::ExitCode {
    harness::run_all()
}
