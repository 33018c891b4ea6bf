//! Finding a driver's library, and the shim and driconf files that belong with it.

use std::env::{self, consts::ARCH};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::binary::is_native;
use super::manifest;
use super::search::{files_below, files_in};
use super::{Gpu, Vendor};
use crate::files;
use crate::model::Api;

pub(super) const SYSTEM_PREFIX: &str = "/usr";

/// What a driver's library is part of.
#[derive(Clone, Debug, PartialEq)]
pub enum Home {
    System,
    /// An install prefix, with `lib/` and `share/`.
    Prefix(PathBuf),
    /// A Meson build folder.
    Build(PathBuf),
    /// A library that is part of none of these.
    Alone,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Driver {
    /// The path is absolute and has no links.
    pub library: PathBuf,
    pub home: Home,
}

impl Driver {
    /// The drivers at `path`, or else those that the Vulkan loader would see. It fails if there is none.
    pub fn find(path: Option<&Path>) -> Result<Vec<Self>> {
        let libraries = match path {
            Some(path) => libraries_at(path)?,
            None => default_libraries()?,
        };
        let mut drivers: Vec<Self> = Vec::new();
        for library in libraries {
            let library = fs::canonicalize(&library).with_context(|| {
                format!(
                    "the driver {} is missing; build or install it",
                    library.display()
                )
            })?;
            if drivers.iter().all(|known| known.library != library) {
                drivers.push(Self {
                    home: home_of(&library),
                    library,
                });
            }
        }
        if drivers.len() > 1 && drivers.iter().any(|driver| is_native(&driver.library)) {
            drivers.retain(|driver| is_native(&driver.library));
        }
        Ok(drivers)
    }

    /// The one of `drivers` that is meant for `gpu`.
    pub fn choose<'a>(drivers: &'a [Self], gpu: &Gpu) -> Result<&'a Self> {
        let wanted = gpu
            .vendor
            .vulkan
            .as_ref()
            .filter(|_| gpu.has_driver(Api::Vulkan))
            .with_context(|| {
                format!(
                    "Mesa has no Vulkan driver for {}; it takes OpenGL programs, with --api gl",
                    gpu.name
                )
            })?;
        if let [only] = drivers {
            return Ok(only);
        }
        if let Some(driver) = drivers.iter().find(|driver| driver.is_for(gpu.vendor)) {
            return Ok(driver);
        }
        let found: Vec<_> = drivers
            .iter()
            .map(|driver| driver.library.display().to_string())
            .collect();
        bail!(
            "--gpu {} needs {} ({}), which is not among {}; name a Mesa that has it with --driver, or get one with `scripts/install.sh drivers`",
            gpu.name,
            wanted.name,
            wanted.library,
            found.join(", ")
        )
    }

    /// Whether it has the name of the vendor's Vulkan driver.
    pub fn is_for(&self, vendor: &Vendor) -> bool {
        let name = files::name_of(&self.library);
        vendor
            .vulkan
            .as_ref()
            .is_some_and(|driver| name.starts_with(driver.library))
    }

    pub fn folder(&self) -> &Path {
        folder_of(&self.library)
    }

    /// The drm-shim of this name that was built or installed with the driver.
    pub fn shim(&self, file_name: &str) -> Option<PathBuf> {
        let beside = self.folder().join(file_name);
        if beside.is_file() {
            return Some(beside);
        }
        match &self.home {
            Home::Build(root) => files_below(root, |name| name == file_name)
                .into_iter()
                .next(),
            Home::Prefix(root) => in_library_folders(root, Path::new(file_name)),
            Home::System | Home::Alone => None,
        }
    }
}

pub fn is_driver_name(name: &str) -> bool {
    name.starts_with("libvulkan_") && name.ends_with(".so")
}

pub fn is_meson_build(folder: &Path) -> bool {
    folder.join("meson-info").is_dir() || folder.join("build.ninja").is_file()
}

pub(super) fn meson_source(build: &Path) -> Option<PathBuf> {
    let info: serde_json::Value =
        serde_json::from_slice(&fs::read(build.join("meson-info/meson-info.json")).ok()?).ok()?;
    Some(info["directories"]["source"].as_str()?.into())
}

pub(super) fn library_folders(prefix: impl AsRef<Path>) -> [PathBuf; 3] {
    let prefix = prefix.as_ref();
    [
        prefix.join(format!("lib/{ARCH}-linux-gnu")),
        prefix.join("lib64"),
        prefix.join("lib"),
    ]
}

fn in_library_folders(prefix: &Path, file_name: &Path) -> Option<PathBuf> {
    library_folders(prefix)
        .into_iter()
        .map(|folder| folder.join(file_name))
        .find(|path| path.is_file())
}

/// Before Mesa 24.2, an installed OpenGL driver lies one step below the other libraries.
fn folder_of(library: &Path) -> &Path {
    let folder = library.parent().unwrap_or(Path::new("/"));
    match folder.parent() {
        Some(parent) if folder.ends_with("dri") => parent,
        _ => folder,
    }
}

pub(super) fn home_of(library: &Path) -> Home {
    let folder = folder_of(library);
    // `lib/x86_64-linux-gnu` has the prefix two steps up, and `lib` one.
    let prefix = folder
        .ancestors()
        .skip(1)
        .take(2)
        .find(|root| library_folders(root).iter().any(|known| known == folder));
    match prefix {
        Some(root) if root == Path::new(SYSTEM_PREFIX) || root == Path::new("/") => Home::System,
        Some(root) => Home::Prefix(root.to_owned()),
        None => folder
            .ancestors()
            .find(|root| is_meson_build(root))
            .map_or(Home::Alone, |root| Home::Build(root.to_owned())),
    }
}

fn libraries_at(path: &Path) -> Result<Vec<PathBuf>> {
    const KINDS: &str =
        "--driver takes an ICD manifest, a driver .so, a Meson build folder or an install prefix";
    ensure!(
        path.exists(),
        "the driver {} does not exist; {KINDS}",
        path.display()
    );
    if path.is_file() {
        if files::has_suffix(path, "json") {
            return Ok(vec![manifest_library(path, false)?]);
        }
        return Ok(vec![path.to_owned()]);
    }
    let libraries = if is_meson_build(path) {
        files_below(path, is_driver_name)
    } else {
        prefix_libraries(path)?
    };
    ensure!(
        !libraries.is_empty(),
        "{} holds no Vulkan driver (libvulkan_*.so); build it first, or name a folder of shaders with --base-shaders. {KINDS}",
        path.display()
    );
    Ok(libraries)
}

/// The drivers inside a prefix. A manifest there that points elsewhere is not followed.
fn prefix_libraries(path: &Path) -> Result<Vec<PathBuf>> {
    let root = fs::canonicalize(path)?;
    let mut libraries = Vec::new();
    for prefix in prefixes_in(&root) {
        for manifest in files_in(&prefix.join("share/vulkan/icd.d"), "json") {
            if let Ok(library) = manifest_library(&manifest, false)
                && library.starts_with(&root)
                && library.is_file()
            {
                libraries.push(library);
            }
        }
        for folder in library_folders(&prefix).iter().chain([&prefix]) {
            let mut found = files_in(folder, "so");
            found.retain(|file| is_driver_name(&files::name_of(file)));
            libraries.extend(found);
        }
    }
    Ok(libraries)
}

/// An unpacked package, or an install under DESTDIR, has its prefix further down.
pub(super) fn prefixes_in(root: &Path) -> [PathBuf; 3] {
    [root.to_owned(), root.join("usr"), root.join("usr/local")]
}

fn default_libraries() -> Result<Vec<PathBuf>> {
    let libraries: Vec<_> = match manifest::named_by_environment() {
        Some((variable, manifests)) => manifests
            .iter()
            .map(|manifest| manifest_library(manifest, manifest.starts_with("/etc")))
            .collect::<Result<_>>()
            .with_context(|| format!("{variable} names a driver that cannot be used"))?,
        None => manifest::installed()
            .iter()
            .filter_map(|manifest| manifest_library(manifest, true).ok())
            .filter(|library| library.is_file())
            .collect(),
    };
    ensure!(
        !libraries.is_empty(),
        "no Vulkan driver is installed; install Mesa's (mesa-vulkan-drivers on Debian and Ubuntu), or name one with --driver"
    );
    Ok(libraries)
}

/// The library that a manifest means. For a bare file name the loader would take the system's
/// copy without a word, which is right only for a manifest that is itself installed.
fn manifest_library(manifest: &Path, is_installed: bool) -> Result<PathBuf> {
    let named = manifest::library_path(manifest)?;
    let folder = fs::canonicalize(manifest)?
        .parent()
        .map(Path::to_owned)
        .unwrap_or_default();
    let prefix = folder
        .ancestors()
        .nth(3)
        .filter(|_| folder.ends_with("share/vulkan/icd.d"));
    if let Ok(from_root) = named.strip_prefix("/") {
        // A package that was unpacked, or installed under DESTDIR, still names its final place.
        let unpacked = prefix
            .into_iter()
            .flat_map(Path::ancestors)
            .map(|root| root.join(from_root))
            .find(|path| path.is_file());
        return Ok(unpacked.unwrap_or(named));
    }
    if named.components().count() > 1 {
        return Ok(folder.join(named));
    }
    let search_path = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let mut folders = Vec::new();
    if let Some(prefix) = prefix {
        folders.extend(library_folders(prefix));
    }
    folders.push(folder);
    folders.extend(env::split_paths(&search_path));
    if is_installed {
        folders.extend(library_folders(SYSTEM_PREFIX));
    }
    let found = folders
        .iter()
        .map(|folder| folder.join(&named))
        .find(|path| path.is_file());
    found.with_context(|| format!(
    "{} names {}, which is neither in its prefix nor beside it; name the library itself with --driver",
    manifest.display(),
    named.display()
))
}
