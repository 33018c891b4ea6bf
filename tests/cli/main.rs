//! Tests that run the real binary, on real drivers.

mod baselines;
mod browser;
mod cache;
mod cases;
mod compare;
mod configurations;
mod faults;
mod formats;
mod gate;
mod html;
mod index;
mod loose;
mod merge;
mod passes;
mod reference;
mod report;
mod revisions;
mod saved_files;
mod show;
mod slurm;
mod support;
mod validation;
mod workers;
