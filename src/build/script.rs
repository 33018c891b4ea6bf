//! How a checkout becomes a driver.

use std::path::{Component, PathBuf};
use std::{env, fs};

use anyhow::{Result, bail, ensure};

use crate::config::{DEFAULT_GPU, Gpu, RevisionSettings, VENDORS, Vendor};
use crate::digest::Digest;

/// Assertions stay on: they catch what a change breaks, and `NIR_SKIP` needs them.
const MESON_OPTIONS: &str = "-Dbuildtype=plain -Doptimization=1 -Db_ndebug=false -Dgallium-drivers= -Dplatforms= \
    -Dopengl=false -Dgles1=disabled -Dgles2=disabled -Degl=disabled -Dgbm=disabled -Dglx=disabled";
/// A version manager's Python often hides the system's, which has Mesa's modules.
const FIND_PYTHON: &str = "python3 -c 'import mako' 2>/dev/null || PATH=/usr/bin:$PATH";
const BUILD_FOLDER: &str = "build";
const TOOLCHAIN_VARIABLES: [&str; 7] = [
    "CC",
    "CXX",
    "CFLAGS",
    "CXXFLAGS",
    "CPPFLAGS",
    "LDFLAGS",
    "PKG_CONFIG_PATH",
];

pub(super) struct Script {
    /// For `sh -c`, in the checkout.
    pub command: String,
    /// Where in the checkout the driver then lies.
    pub built: PathBuf,
}

impl Script {
    pub fn new(settings: &RevisionSettings, gpu: Option<&str>) -> Result<Self> {
        let command = match &settings.build {
            Some(command) => command.clone(),
            None => meson(vendor_for(gpu)?),
        };
        let built = match (&settings.build, &settings.built) {
            (_, Some(built)) => built.clone(),
            (None, None) => BUILD_FOLDER.into(),
            (Some(_), None) => bail!(
                "--build needs --built: where in the checkout the driver lies once it is built"
            ),
        };
        ensure!(
            built
                .components()
                .all(|part| matches!(part, Component::Normal(_) | Component::CurDir)),
            "--built {} leaves the checkout; give a path inside it, such as {BUILD_FOLDER}",
            built.display()
        );
        Ok(Self { command, built })
    }

    /// Differs between scripts that may build different drivers from one tree.
    pub fn digest(&self) -> Digest {
        let toolchain = TOOLCHAIN_VARIABLES.map(|name| env::var_os(name).unwrap_or_default());
        let parts = [self.command.as_ref(), self.built.as_os_str()]
            .into_iter()
            .chain(toolchain.iter().map(|value| value.as_os_str()));
        Digest::of(parts.map(|part| part.as_encoded_bytes()))
    }
}

fn meson(vendor: &Vendor) -> String {
    let Vendor {
        meson_driver,
        meson_tools,
        ..
    } = vendor;
    let llvm = if vendor.needs_llvm {
        "enabled"
    } else {
        "disabled"
    };
    format!(
        "{FIND_PYTHON}\n\
         test -f {BUILD_FOLDER}/build.ninja || meson setup {BUILD_FOLDER} {MESON_OPTIONS} \
         -Dvulkan-drivers={meson_driver} -Dtools={meson_tools} -Dllvm={llvm} || exit\n\
         ninja -C {BUILD_FOLDER}"
    )
}

/// The vendor of the target, else of this machine's GPU, else of the default target.
fn vendor_for(gpu: Option<&str>) -> Result<&'static Vendor> {
    let devices = fs::read_dir("/sys/class/drm")
        .into_iter()
        .flatten()
        .flatten();
    let kernel_drivers: Vec<_> = devices
        .filter_map(|device| fs::read_link(device.path().join("device/driver")).ok())
        .collect();
    let is_present = |vendor: &&Vendor| {
        vendor
            .kernel_drivers
            .iter()
            .any(|name| kernel_drivers.iter().any(|found| found.ends_with(name)))
    };
    match VENDORS
        .into_iter()
        .find(is_present)
        .filter(|_| gpu.is_none())
    {
        Some(vendor) => Ok(vendor),
        None => Ok(Gpu::parse(gpu.unwrap_or(DEFAULT_GPU))?.vendor),
    }
}
