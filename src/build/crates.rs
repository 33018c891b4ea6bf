//! Gets the Rust crates of NVK's build through Cargo, which knows the user's mirror and keeps them
//! for every work tree. Meson downloads any that this misses, and checks the digests of all.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use super::tools::printed_by;
use crate::driver::{files_in, paths_in};

/// Mesa has further crates for drivers that are never built here.
const NVK_CRATES: [&str; 6] = [
    "paste",
    "proc-macro2",
    "quote",
    "rustc-hash",
    "syn",
    "unicode-ident",
];

/// A crate that one of Meson's wrap files asks for.
struct WrappedCrate<'a> {
    name: &'a str,
    version: &'a str,
    /// The name under which Meson looks for it.
    archive: &'a str,
}

pub(super) fn provide_for_nvk(checkout: &Path) {
    let subprojects = checkout.join("subprojects");
    let archives = subprojects.join("packagecache");
    for wrap in files_in(&subprojects, "wrap") {
        let text = fs::read_to_string(wrap).unwrap_or_default();
        let Some(wanted) = WrappedCrate::parse(&text) else {
            continue;
        };
        let archive = archives.join(wanted.archive);
        if !NVK_CRATES.contains(&wanted.name) || archive.exists() {
            continue;
        }
        // Without a network, each further crate would fail as slowly.
        let Some(file) = wanted.in_cargos_cache().or_else(|| wanted.download()) else {
            return;
        };
        let _ = fs::create_dir_all(&archives).and_then(|()| fs::copy(file, archive));
    }
}

impl<'a> WrappedCrate<'a> {
    fn parse(wrap: &'a str) -> Option<Self> {
        let value_of = |key: &str| {
            let mut pairs = wrap.lines().filter_map(|line| line.split_once('='));
            Some(pairs.find(|(name, _)| name.trim() == key)?.1.trim())
        };
        let (_, path) = value_of("source_url")?.rsplit_once("/crates/")?;
        let (name, version) = path.strip_suffix("/download")?.split_once('/')?;
        let archive = value_of("source_filename").filter(|name| !name.contains('/'))?;
        Some(Self {
            name,
            version,
            archive,
        })
    }

    fn in_cargos_cache(&self) -> Option<PathBuf> {
        let home = env::var_os("CARGO_HOME").map(PathBuf::from);
        let home = home.or_else(|| Some(env::home_dir()?.join(".cargo")))?;
        let name = format!("{}-{}.crate", self.name, self.version);
        let registries = paths_in(&home.join("registry/cache"));
        let mut files = registries.iter().map(|registry| registry.join(&name));
        files.find(|file| file.is_file())
    }

    fn download(&self) -> Option<PathBuf> {
        let package = format!("{}@{}", self.name, self.version);
        printed_by(
            Command::new("cargo")
                .args(["info", &package])
                .current_dir("/"),
        )?;
        self.in_cargos_cache()
    }
}
