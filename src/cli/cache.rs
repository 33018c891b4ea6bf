//! `shaderstat cache`: the size of the cache, and emptying it.

use anyhow::Result;
use bytesize::ByteSize;
use clap::Subcommand;

use super::Status;
use crate::build::{self as revisions, MAX_KEPT_DRIVERS};
use crate::config::cache_folder;
use crate::runner::Cache;
use crate::terminal::counted;
use crate::{files, terminal};

#[derive(Subcommand)]
pub enum CacheCommand {
    /// Show where the cache is and what it holds
    Info,
    /// Remove all results, and the drivers and work trees of revisions
    Clear,
}

pub fn execute(command: &CacheCommand) -> Result<Status> {
    let folder = cache_folder()?;
    let mut cache = Cache::open(&folder)?;
    let usage = cache.usage();
    let results = counted(usage.results as usize, "result");
    match command {
        CacheCommand::Info => files::write_stdout(|out| {
            writeln!(out, "Folder: {}", folder.display())?;
            writeln!(
                out,
                "Results: {} of {}",
                usage.results,
                counted(usage.sides as usize, "configuration")
            )?;
            writeln!(
                out,
                "Size: {}, at most {}",
                ByteSize(usage.bytes),
                ByteSize(Cache::limit()?)
            )?;
            let kept = revisions::usage()?;
            writeln!(
                out,
                "Revisions: {} (at most {MAX_KEPT_DRIVERS}) and {}, {}",
                counted(kept.drivers, "driver"),
                counted(kept.trees, "work tree"),
                ByteSize(kept.bytes)
            )?;
            Ok(())
        })?,
        CacheCommand::Clear => {
            cache.clear()?;
            let drivers = counted(revisions::usage()?.drivers, "built driver");
            revisions::clear()?;
            terminal::say(format_args!(
                "removed {results} and {drivers} from {}",
                folder.display()
            ));
        }
    }
    Ok(Status::Success)
}
