//! How a checkout becomes a driver.

use std::env;
use std::path::{Component, PathBuf};

use anyhow::{Result, bail, ensure};

use crate::config::{Configuration, DEFAULT_GPU, Gpu, RealGpu, RevisionSettings, Vendor};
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
    pub fn new(settings: &RevisionSettings, configuration: &Configuration) -> Result<Self> {
        let command = match &settings.build {
            Some(command) => command.clone(),
            None => meson(vendor_for(configuration)?),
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
fn vendor_for(configuration: &Configuration) -> Result<&'static Vendor> {
    let real = match &configuration.gpu {
        Some(name) => return Ok(Gpu::parse(name)?.vendor),
        None => RealGpu::chosen(configuration.device)?,
    };
    Ok(real
        .and_then(|gpu| gpu.vendor)
        .unwrap_or(Gpu::parse(DEFAULT_GPU)?.vendor))
}
