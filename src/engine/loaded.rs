//! Checks that a worker has loaded the driver that was asked for, and no other.

use std::path::Path;

use anyhow::{Result, bail, ensure};

use crate::driver::Launch;
use crate::files;
use crate::worker::protocol::Greeting;

pub(super) fn check_driver(launch: &Launch, greeting: &Greeting) -> Result<()> {
    let device = &greeting.device;
    let library = launch.driver.library.display();
    let mut loaded = greeting.libraries.iter().map(|stamp| &stamp.path);
    ensure!(
        loaded.clone().any(|path| *path == launch.library),
        "{library} was asked for, but the worker loaded {} ({}); check what the wrapper does to VK_DRIVER_FILES",
        device.driver,
        device.version
    );
    if let Some(gl) = &launch.gl
        && let Some(other) = loaded.find(|path| is_gallium(path) && **path != gl.setup.gallium)
    {
        bail!(
            "{} was asked for, but the worker also loaded {}; build EGL and GBM together with the driver",
            gl.libraries.gallium.library.display(),
            other.display()
        );
    }
    if let Some(gpu) = &launch.gpu {
        ensure!(
            gpu.may_be_named(&device.device),
            "--gpu {} was asked for, but the shim stood in for {}; this Mesa does not know that chip, so use a newer one",
            gpu.name,
            device.device
        );
    }
    ensure!(
        device.has_statistics,
        "{} ({library}) reports no statistics: it lacks VK_KHR_pipeline_executable_properties; \
         use a hardware driver, which needs no GPU, as in --gpu navi21",
        device.driver
    );
    Ok(())
}

fn is_gallium(library: &Path) -> bool {
    let name = files::name_of(library);
    name.starts_with("libgallium") || name.ends_with("_dri.so")
}
