//! The drivers of revisions that were built, copied out of the work tree.

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use walkdir::WalkDir;

use super::driver_set::vendor_for;
use super::folders::Shelf;
use super::git::Repository;
use super::inputs::InputRecord;
use crate::digest::Digest;
use crate::driver::{
    Driver, GlLibraries, Home, VENDORS, ZINK, driconf_in_checkout, manifest_text, paths_in,
};
use crate::files;
use crate::model::{Api, Side};
use crate::process::Scratch;

pub const MAX_KEPT_DRIVERS: usize = 64;
/// This folder holds a kept driver's manifests. It exists even if there are none.
pub(super) const MANIFESTS: &str = "share/vulkan/icd.d";
const DRICONF: &str = "share/drirc.d";
/// This folder has an empty file for each driver of a default build, named by the driver's digest.
const CONTENTS: &str = "contents";

/// What some sides need of a build.
#[derive(Default)]
pub(super) struct Built {
    vulkan: Vec<Driver>,
    gl: Option<GlLibraries>,
}

impl Built {
    pub fn find(path: &Path, sides: &[&Side]) -> Result<Self> {
        let path = Some(path);
        let mut built = Self::default();
        for side in sides {
            let api = side.api.unwrap_or_default();
            if api != Api::Gl && built.vulkan.is_empty() {
                built.vulkan = Driver::find(path)?;
            }
            if built.gl.is_none() {
                built.gl = match api {
                    Api::Vulkan => None,
                    Api::Gl => Some(GlLibraries::find(path, vendor_for(side)?.gl_loader())?),
                    // The system's Zink will do if the build has none.
                    Api::Zink => GlLibraries::find(path, Some(ZINK)).ok(),
                };
            }
        }
        Ok(built)
    }

    /// Copies the drivers into the new folder `prefix`, with what they need of `checkout`.
    fn copy_to(&self, prefix: &Path, checkout: &Path) -> Result<()> {
        let checkout = checkout.canonicalize()?;
        let manifests = prefix.join(MANIFESTS);
        fs::create_dir_all(&manifests)?;
        if let Some(gl) = &self.gl {
            let gallium = prefix.join(copy_driver(&gl.gallium, &checkout, prefix)?);
            for file in &gl.others {
                let copy = gallium.with_file_name(files::name_of(file));
                if !copy.exists() {
                    fs::copy(file, copy)?;
                }
            }
        }
        for (index, driver) in self.vulkan.iter().enumerate() {
            let library = copy_driver(driver, &checkout, prefix)?;
            let manifest = manifest_text(&Path::new("../../..").join(library));
            fs::write(manifests.join(format!("kept-{index}.json")), manifest)?;
        }
        Ok(())
    }
}

/// The inputs of the driver in `place`, if there is one and they are unchanged. It then counts as used now.
pub(super) fn reusable(place: &Path, side: &Side, repository: &Repository) -> Option<InputRecord> {
    let inputs = InputRecord::load(place)?;
    if Built::find(place, &[side]).is_err() || inputs.changed(repository).next().is_some() {
        return None;
    }
    let _ = File::open(place).and_then(|folder| folder.set_modified(SystemTime::now()));
    Some(inputs)
}

/// The kept builds that have a driver for each of `digests`.
pub(super) fn holding(digests: &[Digest]) -> Result<Vec<PathBuf>> {
    let mut places = Shelf::Drivers.folders()?;
    places.retain(|place| {
        digests
            .iter()
            .all(|&digest| entry_for(digest, place).exists())
    });
    places.sort();
    Ok(places)
}

fn entry_for(digest: Digest, prefix: &Path) -> PathBuf {
    prefix
        .join(CONTENTS)
        .join(format!("{:016x}", digest.short()))
}

/// Makes `place` a prefix that holds what was `built` from `inputs`, and what that needs of `checkout`.
/// [`holding`] then finds it by `digests`.
pub(super) fn keep(
    built: &Built,
    digests: &[Digest],
    inputs: &InputRecord,
    checkout: &Path,
    place: &Path,
) -> Result<()> {
    let shelf = place.parent().unwrap_or(place);
    let fill = || -> Result<()> {
        fs::create_dir_all(shelf)?;
        let scratch = Scratch::inside(shelf)?;
        let prefix = scratch.path().join("prefix");
        built.copy_to(&prefix, checkout)?;
        inputs.save(&prefix)?;
        fs::create_dir(prefix.join(CONTENTS))?;
        for &digest in digests {
            File::create(entry_for(digest, &prefix))?;
        }
        let _ = fs::remove_dir_all(place);
        Ok(fs::rename(prefix, place)?)
    };
    fill().with_context(|| {
        format!(
            "cannot keep the driver in {}; check the space there",
            place.display()
        )
    })?;
    let mut kept = Shelf::Drivers.folders()?;
    kept.sort_by_cached_key(|place| fs::metadata(place).ok()?.modified().ok());
    for old in kept.iter().rev().skip(MAX_KEPT_DRIVERS) {
        let _ = fs::remove_dir_all(old);
    }
    Ok(())
}

/// Copies `driver` with its shim, driconf files and support libraries. Returns its path within `prefix`.
fn copy_driver(driver: &Driver, checkout: &Path, prefix: &Path) -> Result<PathBuf> {
    let copy_into = |folder: &str, file: &Path| -> Result<PathBuf> {
        let place = Path::new(folder).join(file.file_name().unwrap_or_default());
        fs::create_dir_all(prefix.join(folder))?;
        // The drivers of one build share their shims and driconf files.
        if !prefix.join(&place).exists() {
            fs::copy(file, prefix.join(&place))?;
        }
        Ok(place)
    };
    if let Home::Prefix(root) = &driver.home
        && root.starts_with(checkout)
    {
        let library = driver.library.strip_prefix(root)?;
        let libraries = library.iter().next().unwrap_or_default();
        copy_tree(&root.join(libraries), &prefix.join(libraries))?;
        copy_tree(&root.join(DRICONF), &prefix.join(DRICONF))?;
        return Ok(library.to_owned());
    }
    let own_driconf = driver.driconf();
    let mut driconf = own_driconf.clone().unwrap_or_default();
    if driconf.is_empty() {
        driconf = driconf_in_checkout(checkout);
    }
    for file in &driconf {
        copy_into(DRICONF, file)?;
    }
    // A driver outside `lib` is not taken for part of a prefix, and so reads the system's driconf.
    let folder = if own_driconf.is_none() && driconf.is_empty() {
        ""
    } else {
        "lib"
    };
    for file in paths_in(driver.folder()) {
        if file.starts_with(checkout) && file.is_file() && is_support_library(&file) {
            copy_into(folder, &file)?;
        }
    }
    for vendor in VENDORS {
        if !prefix.join(folder).join(vendor.shim).exists()
            && let Some(shim) = driver.shim(vendor.shim)
        {
            copy_into(folder, &shim)?;
        }
    }
    copy_into(folder, &driver.library)
}

fn is_support_library(file: &Path) -> bool {
    let name = files::name_of(file);
    !name.starts_with("libvulkan_")
        && !name.starts_with("libgallium")
        && (name.ends_with(".so") || name.contains(".so."))
}

fn copy_tree(from: &Path, to: &Path) -> Result<()> {
    if !from.exists() || to.exists() {
        return Ok(());
    }
    for entry in WalkDir::new(from) {
        let entry = entry?;
        let copy = to.join(entry.path().strip_prefix(from)?);
        if entry.file_type().is_dir() {
            fs::create_dir_all(copy)?;
        } else if entry.file_type().is_symlink() {
            symlink(fs::read_link(entry.path())?, copy)?;
        } else {
            fs::copy(entry.path(), copy)?;
        }
    }
    Ok(())
}
