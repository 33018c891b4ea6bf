//! The part of a cache key that stands for a side.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::Side;
use crate::cache::{Cache, FileStamp, Topic};
use crate::config;
use crate::digest::Digest;

/// The digest of all that decides a side's results, short of the pipeline.
pub(super) fn of(side: &Side, cache: &Cache) -> Result<Digest> {
    let mut stamps = side.workers.greeting.libraries.clone();
    let optimizer = side.optimizer().map(|it| FileStamp::of(it.program.clone()));
    stamps.extend(optimizer.transpose()?);
    let digest = |stamp: &FileStamp| match stamp.path == side.workers.launch.driver.library {
        true => Ok(side.workers.build),
        false => cache.remembered(Topic::new("digest", vec![stamp.clone()]), || hash(stamp)),
    };
    // By content alone: a driver that was moved or built twice is the same driver.
    let mut libraries = stamps.par_iter().map(digest).collect::<Result<Vec<_>>>()?;
    libraries.sort();

    let configuration = &side.configuration;
    let paths = config::identity_files(configuration, &side.workers.launch, &configuration.env);
    let files: Vec<_> = paths.iter().map(|path| content_of(path)).collect();
    let provenance = &side.provenance;
    let settings = (
        &provenance.gpu,
        &provenance.device,
        &configuration.env,
        &configuration.wrapper,
        &provenance.spirv_opt,
    );
    Ok(Digest::of([postcard::to_stdvec(&(
        libraries, files, settings,
    ))?]))
}

fn hash(stamp: &FileStamp) -> Result<Digest> {
    let path = stamp.path.display();
    let digest = Digest::of_file(&stamp.path)
        .with_context(|| format!("cannot read {path} for the cache key; try --no-cache"))?;
    ensure!(
        FileStamp::of(stamp.path.clone()).is_ok_and(|now| now.looks_like(stamp)),
        "{path} changed during the run; run again once its build is done"
    );
    Ok(digest)
}

/// Nothing if there is no such file or folder.
fn content_of(path: &Path) -> Option<Digest> {
    match path.is_file() {
        true => Digest::of_file(path).ok(),
        false => Digest::of_folder(path).ok(),
    }
}
