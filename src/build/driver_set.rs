//! The drivers that one build is to make.

use std::collections::BTreeSet;

use anyhow::{Context, Result};

use crate::driver::{DEFAULT_GPU, Gpu, LlvmUse, RealGpu, Vendor, ZINK};
use crate::model::{Api, Side};

/// One value of `-Dvulkan-drivers` or of `-Dgallium-drivers`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Member {
    pub is_gallium: bool,
    /// Its name in that option.
    pub option: &'static str,
    /// What users call it.
    pub name: &'static str,
    pub llvm: LlvmUse,
    /// What `-Dtools` must hold for its shim.
    tools: &'static str,
    vendor: &'static str,
}

#[derive(Clone, Default, PartialEq)]
pub(super) struct DriverSet(BTreeSet<Member>);

impl DriverSet {
    /// It fails if Mesa has no driver for one of `sides`.
    pub fn of<'a>(sides: impl IntoIterator<Item = &'a Side>) -> Result<Self> {
        let mut set = Self::default();
        for side in sides {
            let vendor = vendor_for(side)?;
            let api = side.api.unwrap_or_default();
            let gpu = side.gpu.as_deref().map(Gpu::parse).transpose()?;
            let added = set
                .add(vendor, api)
                .filter(|()| gpu.is_none_or(|gpu| gpu.has_driver(api)));
            added.with_context(|| {
                format!(
                    "Mesa has no driver of that API for {}; try another --api",
                    side.gpu.as_deref().unwrap_or(vendor.example)
                )
            })?;
        }
        Ok(set)
    }

    fn add(&mut self, vendor: &Vendor, api: Api) -> Option<()> {
        let gallium = |name, llvm| Member {
            is_gallium: true,
            option: name,
            name,
            llvm,
            tools: vendor.meson_tools,
            vendor: vendor.name,
        };
        if api == Api::Gl {
            let driver = vendor.gl.as_ref()?;
            self.0.insert(gallium(driver.name, driver.llvm));
            return Some(());
        }
        let driver = vendor.vulkan.as_ref()?;
        self.0.insert(Member {
            is_gallium: false,
            option: driver.meson,
            ..gallium(driver.name, driver.llvm)
        });
        if api == Api::Zink {
            self.0.insert(gallium(ZINK, LlvmUse::None));
        }
        Some(())
    }

    pub fn members(&self) -> impl Iterator<Item = &Member> {
        self.0.iter()
    }

    pub fn uses_llvm_for(&self, purpose: LlvmUse) -> bool {
        self.members().any(|member| member.llvm == purpose)
    }

    pub fn has(&self, name: &str) -> bool {
        self.members().any(|member| member.name == name)
    }

    /// The value of `-Dvulkan-drivers`.
    pub fn vulkan_drivers(&self) -> String {
        let vulkan = self.members().filter(|member| !member.is_gallium);
        each_once(vulkan.map(|member| member.option), ",")
    }

    /// The value of `-Dgallium-drivers`.
    pub fn gallium_drivers(&self) -> String {
        let gallium = self.members().filter(|member| member.is_gallium);
        each_once(gallium.map(|member| member.option), ",")
    }

    /// The value of `-Dtools`.
    pub fn tools(&self) -> String {
        each_once(
            self.members().flat_map(|member| member.tools.split(',')),
            ",",
        )
    }

    /// Such as `ANV, RADV`.
    pub fn names(&self) -> String {
        each_once(self.members().map(|member| member.name), ", ")
    }

    /// The vendors as `scripts/install.sh` takes them.
    pub fn vendors(&self) -> String {
        each_once(self.members().map(|member| member.vendor), " ").to_lowercase()
    }
}

fn each_once<'a>(names: impl Iterator<Item = &'a str>, separator: &str) -> String {
    let sorted: BTreeSet<_> = names.collect();
    sorted.into_iter().collect::<Vec<_>>().join(separator)
}

/// The vendor of the target, else of this machine's GPU, else of the default target.
pub(super) fn vendor_for(side: &Side) -> Result<&'static Vendor> {
    if let Some(name) = &side.gpu {
        return Ok(Gpu::parse(name)?.vendor);
    }
    match RealGpu::chosen(side.device)?.and_then(|gpu| gpu.vendor) {
        Some(vendor) => Ok(vendor),
        None => Ok(Gpu::parse(DEFAULT_GPU)?.vendor),
    }
}
