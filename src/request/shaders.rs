//! Where the sides' loose shaders come from, and which tables apply to them.

use std::path::Path;

use anyhow::{Context, Result, bail};

use super::Request;
use crate::build::Repository;
use crate::driver::{DEFAULT_GPU, Gpu, RealGpu, VENDORS};
use crate::model::Side;
use crate::settings::{Settings, ShaderTable};
use crate::shaders::CorpusSource;

/// Whether `rev:REV` and `worktree` stand for shaders on `side`. They do in a repository that is not
/// Mesa's, unless something says how to build a driver from it.
pub(super) fn revisions_are_shaders(side: &Side, settings: &Settings) -> bool {
    let build = side.build_settings().or(settings.revisions.clone());
    let repository = || Repository::open(build.repo.as_deref().unwrap_or(Path::new(".")));
    build.build.is_none()
        && build.built.is_none()
        && build.meson_options.is_none()
        && repository().is_ok_and(|repository| !repository.is_mesa())
}

/// Those of `tables` that are for the GPU of `side`.
fn tables_for(side: &Side, tables: &[ShaderTable]) -> Result<Vec<ShaderTable>> {
    if tables.iter().all(|table| table.gpus.is_empty()) {
        return Ok(tables.to_vec());
    }
    let own_names = names_of_gpu(side)?;
    let mut fitting = Vec::new();
    for table in tables {
        let mut fits = table.gpus.is_empty();
        for name in &table.gpus {
            let is_vendor = VENDORS
                .iter()
                .any(|vendor| vendor.name.eq_ignore_ascii_case(name));
            if !is_vendor && Gpu::parse(name).is_err() {
                let mut vendors: Vec<_> = VENDORS.iter().map(|vendor| vendor.name).collect();
                vendors.sort_unstable();
                vendors.dedup();
                bail!(
                    "a [[shaders]] table is for the GPU `{name}`, which is unknown; name a chip as --gpu does, or one of {}",
                    vendors.join(", ")
                );
            }
            fits |= own_names.contains(name);
        }
        if fits {
            fitting.push(table.clone());
        }
    }
    Ok(fitting)
}

/// Its chip and its vendor, in lower case. Only the vendor of a real GPU is known before its driver starts.
fn names_of_gpu(side: &Side) -> Result<Vec<String>> {
    if side.gpu.is_none()
        && let Some(real) = RealGpu::chosen(side.device)?
    {
        let vendor = real.vendor.context("[[shaders]] has tables for some GPUs, and this machine's is of no known vendor; name one with --gpu")?;
        return Ok(vec![vendor.name.to_lowercase()]);
    }
    let gpu = Gpu::parse(side.gpu.as_deref().unwrap_or(DEFAULT_GPU))?;
    Ok(vec![gpu.vendor.name.to_lowercase(), gpu.name])
}

impl Request {
    /// The corpus as `side` sees it under `tables`, short of where its shaders lie.
    pub fn corpus_for(&self, side: &Side, tables: &[ShaderTable]) -> Result<CorpusSource> {
        Ok(CorpusSource {
            paths: self.paths.clone(),
            shaders: side.shader_options(),
            shader_tables: tables_for(side, tables)?,
            root: self.settings.root.clone(),
            origin: side.shaders.clone(),
            mirror: None,
            has_lines: false,
        })
    }
}
