//! Having a driver compile for a GPU that the machine lacks, through a drm-shim or RADV's null device.

use std::ffi::OsStr;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::binary::Strings;
use super::gpu::{AMD_RENAMES, Gpu, amd_families, other_vendors};
use super::launch::{Launch, is_dynamic_linker};
use super::own_copy::in_real_folder;
use super::vendors::VIVANTE;
use crate::model::Api;
use crate::process::no_room;

pub(super) const FORCE_FAMILY: &str = "RADV_FORCE_FAMILY";
/// The name of the device that `RADV_FORCE_FAMILY` makes. Later builds keep the variable's name
/// only to refuse it.
const NULL_DEVICE: &str = "Null hardware";
/// A shim for Vivante that has this text takes a chip's numbers. Up to Mesa 26.2 it took the chip's name.
const TAKES_NUMBERS: &str = "model:revision";

impl Launch {
    pub(super) fn stand_in_for(&mut self, gpu: &Gpu) -> Result<()> {
        if let Some(vulkan) = gpu.vendor.vulkan_driver(self.api) {
            ensure!(
                self.strings.contains(vulkan.marker),
                "--gpu {} needs Mesa's {}, and {} is another driver; name the right one with --driver \
                 (software drivers such as lavapipe report no statistics)",
                gpu.name,
                vulkan.name,
                self.driver.library.display()
            );
        }
        let has_null_device = match self.api {
            Api::Vulkan => gpu.is_amd() && self.strings.contains(NULL_DEVICE),
            // OpenGL opens a render node, which only a shim provides.
            Api::Gl | Api::Zink => false,
        };
        if !has_null_device {
            return self.use_shim(gpu);
        }
        let family = amd_family(gpu, |family| self.driver_knows(family))?;
        self.set(FORCE_FAMILY, family);
        Ok(())
    }

    fn driver_knows(&self, family: &str) -> bool {
        self.strings.has(&family.to_ascii_uppercase())
    }

    fn use_shim(&mut self, gpu: &Gpu) -> Result<()> {
        let vendor = gpu.vendor;
        let Some(shim) = self.driver.shim(vendor.shim) else {
            bail!(
                "--gpu {} needs {} beside {}; build Mesa with -Dtools={}, or install your distribution's \
                 mesa-drm-shim if it has that file",
                gpu.name,
                vendor.shim,
                self.driver.library.display(),
                vendor.meson_tools
            );
        };
        let mut id = gpu.id.as_str();
        if gpu.is_amd() {
            let strings = Strings::read(&shim)?;
            id = amd_family(gpu, |family| strings.has(family))?;
            self.environment.remove(OsStr::new(FORCE_FAMILY));
        }
        if *vendor == VIVANTE && !Strings::read(&shim)?.contains(TAKES_NUMBERS) {
            id = &gpu.name;
        }
        if let Some(variable) = vendor.shim_variable {
            self.set(variable, id);
        }
        for &(variable, value) in vendor.unlocks {
            self.set(variable, value);
        }
        self.preload(&shim)?;
        self.shim = Some(shim);
        Ok(())
    }

    /// Spaces and colons separate preloaded libraries, so the shim's own path may not do.
    fn shim_link(&self) -> PathBuf {
        self.scratch.path().join("shim.so")
    }

    pub fn has_users_preloads(&self) -> bool {
        let list = self.environment.get(OsStr::new("LD_PRELOAD"));
        list.is_some_and(|list| !list.is_empty() && *list != self.shim_link())
    }

    fn preload(&mut self, shim: &Path) -> Result<()> {
        let copies =
            Arc::get_mut(&mut self.copies).expect("a launch is shared only once it is made");
        let copy = copies.add(&in_real_folder(shim)?)?;
        let link = self.shim_link();
        symlink(copy, &link).with_context(|| no_room(self.scratch.path()))?;
        match self
            .wrapper
            .iter()
            .position(|word| is_dynamic_linker(Path::new(word)))
        {
            // Programs earlier in the wrapper may not be able to load a shim made for another libc.
            Some(linker) => {
                self.wrapper.insert(linker + 1, "--preload".into());
                self.wrapper.insert(linker + 2, link.into());
            }
            None => self.prepend("LD_PRELOAD", &link),
        }
        Ok(())
    }

    /// Advice for a target that is newer than the shim may be.
    pub fn shim_limit(&self) -> Option<&'static str> {
        let advice =
            "Mesa 26.1's shim stops at Ampere, so use ga102 or an older chip, or a newer Mesa";
        self.gpu.as_ref()?.is_past_nvidia_shim().then_some(advice)
    }

    /// Names the targets that would do, if the driver may have failed to start because it does not know this one.
    pub fn known_targets(&self) -> Option<String> {
        if let Some(limit) = self.shim_limit() {
            return Some(limit.to_owned());
        }
        let gpu = self.gpu.as_ref()?;
        if !gpu.is_amd() || amd_families().any(|family| family == gpu.id) {
            return None;
        }
        if let Some(shim) = &self.shim
            && let Ok(strings) = Strings::read(shim)
        {
            return Some(list_targets(|family| strings.has(family)));
        }
        Some(list_targets(|family| self.driver_knows(family)))
    }
}

/// The name by which a build knows the family.
fn amd_family(gpu: &Gpu, is_known: impl Fn(&str) -> bool) -> Result<&str> {
    let mut names = vec![gpu.id.as_str()];
    for pair in AMD_RENAMES {
        if pair.contains(&gpu.id.as_str()) {
            names.extend(pair);
        }
    }
    let known = names.into_iter().find(|name| is_known(name));
    known.with_context(|| format!("unknown GPU `{}`. {}", gpu.name, list_targets(&is_known)))
}

fn list_targets(is_known: impl Fn(&str) -> bool) -> String {
    let families: Vec<_> = amd_families().filter(|family| is_known(family)).collect();
    format!(
        "This driver knows the AMD families {}; {}",
        families.join(", "),
        other_vendors()
    )
}
