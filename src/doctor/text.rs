//! What `doctor` prints.

use std::io::Write;

use anyhow::{Error, Result};

use super::{Checkup, ConfigurationState};
use crate::driver::{Gpu, VENDORS};
use crate::files::{self, cache_folder};
use crate::model::Provenance;
use crate::pool::without_doctor_advice;

/// Each program, what needs it, and Debian's package for it.
const TOOLS: [(&str, &str, &str); 5] = [
    ("glslangValidator", "GLSL shaders", "glslang-tools"),
    ("spirv-opt", "--spirv-opt", "spirv-tools"),
    ("git", "revisions", "git"),
    ("meson", "building revisions", "meson"),
    ("ninja", "building revisions", "ninja-build"),
];

pub fn write_checkup(checkup: &Checkup, out: &mut dyn Write) -> Result<()> {
    writeln!(out, "Drivers")?;
    for (title, all_tried) in &checkup.drivers {
        writeln!(out, "  {title}")?;
        for tried in all_tried {
            let target = tried
                .gpu
                .as_ref()
                .map_or("its own device".to_owned(), |gpu| format!("--gpu {gpu}"));
            write_result(&target, tried.result.as_ref(), out)?;
        }
    }

    if !checkup.configurations.is_empty() {
        writeln!(out, "\nConfigurations in shaderstat.toml")?;
    }
    for (name, state) in &checkup.configurations {
        match state {
            ConfigurationState::Tried(result) => write_result(name, result.as_deref(), out)?,
            ConfigurationState::FromSource(driver) => writeln!(
                out,
                "    -   {name}: not tried, since that would build {driver}"
            )?,
        }
    }

    writeln!(out, "\nOptional programs")?;
    for (program, purpose, package) in TOOLS {
        match files::on_path(program) {
            Some(_) => writeln!(out, "    ok  {program}, for {purpose}")?,
            None => writeln!(
                out,
                "    no  {program}, for {purpose}: install it ({package} on Debian and Ubuntu)"
            )?,
        }
    }

    if !checkup.needs.is_empty() {
        writeln!(out, "\nBuilding this checkout")?;
    }
    for need in &checkup.needs {
        let mark = if need.is_met { "ok" } else { "no" };
        writeln!(out, "    {mark}  {}", need.text.replace('\n', "\n        "))?;
    }
    Ok(writeln!(out, "\nCache: {}", cache_folder()?.display())?)
}

fn write_result(
    subject: &str,
    result: Result<&Provenance, &Error>,
    out: &mut dyn Write,
) -> Result<()> {
    match result {
        Ok(found) => write!(
            out,
            "    ok  {subject}: {}, {}, {}",
            found.driver, found.version, found.device
        )?,
        Err(error) => write!(
            out,
            "    no  {subject}: {}",
            without_doctor_advice(error)
                .trim_end()
                .replace('\n', "\n        ")
        )?,
    }
    if let Some(wrapper) = result.ok().and_then(|found| found.side.wrapper.as_ref()) {
        write!(out, ", under `{wrapper}`")?;
    }
    Ok(writeln!(out)?)
}

/// Lists every `--gpu`, with its drivers, its shim and the options that build them.
pub fn write_targets(out: &mut dyn Write) -> Result<()> {
    for vendor in VENDORS {
        writeln!(out, "{}: {}", vendor.name, Gpu::names_of(vendor))?;
        match &vendor.vulkan {
            Some(driver) => writeln!(
                out,
                "  Vulkan: {}, -Dvulkan-drivers={}",
                driver.name, driver.meson
            )?,
            None => writeln!(out, "  Vulkan: none")?,
        }
        match &vendor.gl {
            Some(driver) => writeln!(out, "  OpenGL: {0}, -Dgallium-drivers={0}", driver.name)?,
            None => writeln!(out, "  OpenGL: none")?,
        }
        let variable = vendor.shim_variable.map(|name| format!(", told by {name}"));
        writeln!(
            out,
            "  Shim:   {}, -Dtools={}{}",
            vendor.shim,
            vendor.meson_tools,
            variable.unwrap_or_default()
        )?;
    }
    Ok(())
}
