//! The options that say how much of the machine to use.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;

use crate::model::{Shard, Validation, parse_size};
use crate::request::WorkArguments;

const MAX_JOBS: i64 = 4096;
const MIN_MEMORY: u64 = 1 << 20;

#[derive(Args, Clone)]
#[command(next_help_heading = "Workers")]
pub struct WorkArgs {
    /// Pipelines to compile at once [default: one for each core]
    #[arg(short, long, value_name = "N", alias = "num-threads", value_parser = clap::value_parser!(u16).range(1..=MAX_JOBS))]
    jobs: Option<u16>,
    /// The time that one pipeline may take; 0 for no limit [default: 180]
    #[arg(long, value_name = "SECONDS", alias = "timeout-seconds", value_parser = parse_seconds)]
    timeout: Option<Duration>,
    /// The memory that one worker may hold; 0 for no limit [default: 4G]
    #[arg(long, value_name = "SIZE", value_parser = parse_memory)]
    memory_limit: Option<u64>,
    /// Go on with a side even if it fails on everything
    #[arg(long)]
    keep_going: bool,
    /// Which pipelines a driver with assertions validates, which takes half its time [default: all;
    /// affected for sweep, passes and history]
    #[arg(long, value_name = "WHICH", ignore_case = true)]
    validate: Option<Validation>,
    /// Neither read nor write the result cache
    #[arg(long)]
    no_cache: bool,
    /// Pass on what the driver prints, with the key of its pipeline before each line
    #[arg(short, long)]
    verbose: bool,
    /// Always on; accepted as fossilize-replay spells it.
    #[arg(long = "enable-pipeline-stats", hide = true)]
    _statistics: bool,
}

impl WorkArgs {
    pub fn arguments(&self) -> WorkArguments {
        WorkArguments {
            jobs: self.jobs,
            timeout: self.timeout,
            memory_limit: self.memory_limit,
            keeps_going: self.keep_going,
            skips_cache: self.no_cache,
            verbose: self.verbose,
            validation: self.validate,
            ..WorkArguments::default()
        }
    }
}

#[derive(Args)]
pub struct ClusterArgs {
    /// Compile in N shards, as a Slurm job array; -j then sets the cores of each task
    #[arg(long, value_name = "N", conflicts_with = "shard", help_heading = "Workers",
        value_parser = clap::value_parser!(u32).range(1..=i64::from(Shard::MAX_COUNT)))]
    pub slurm: Option<u32>,
}

#[derive(Args)]
pub struct RepeatArgs {
    /// Compile everything N times, and mark the shaders that differ between the compiles
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=1000))]
    repeat: u32,
}

impl RepeatArgs {
    pub fn rounds(&self) -> Option<u32> {
        Some(self.repeat).filter(|&rounds| rounds > 1)
    }
}

fn parse_seconds(text: &str) -> Result<Duration> {
    let seconds = text
        .trim()
        .trim_end_matches('s')
        .parse::<f32>()
        .ok()
        .filter(|&seconds| seconds < 1e9);
    let milliseconds = seconds
        .filter(|&seconds| seconds >= 0.0)
        .map(|seconds| (seconds * 1000.0).ceil() as u64);
    milliseconds
        .map(Duration::from_millis)
        .context("expected a number of seconds, such as 60")
}

fn parse_memory(text: &str) -> Result<u64> {
    let bytes = parse_size(text)?;
    ensure!(
        bytes == 0 || bytes >= MIN_MEMORY,
        "no worker fits in {bytes} bytes; add a unit, as in 512M or 4G"
    );
    Ok(bytes)
}
