//! The targets that `--gpu` names, and what each vendor's Mesa driver needs to stand in for one.

use anyhow::{Result, bail};

pub const DEFAULT_GPU: &str = "navi21";

#[derive(Debug, PartialEq)]
pub struct Vendor {
    pub name: &'static str,
    pub driver_name: &'static str,
    /// The driver's file name.
    pub library: &'static str,
    /// A string that this driver's binary holds and no other's does.
    pub marker: &'static str,
    /// The drm-shim's file name.
    pub shim: &'static str,
    /// The variable that tells the shim which GPU to be.
    pub shim_variable: Option<&'static str>,
    /// Mesa's name for the driver in `-Dvulkan-drivers`.
    pub meson_driver: &'static str,
    /// What `-Dtools` must hold for the shim to be built.
    pub meson_tools: &'static str,
    /// Whether the build compiles OpenCL C, or otherwise cannot do without LLVM.
    pub needs_llvm: bool,
    /// The kernel's drivers for the vendor's GPUs.
    pub kernel_drivers: &'static [&'static str],
    pub example: &'static str,
}

const AMD: Vendor = Vendor {
    name: "AMD",
    driver_name: "RADV",
    library: "libvulkan_radeon.so",
    marker: "RADV_PERFTEST",
    shim: "libamdgpu_noop_drm_shim.so",
    shim_variable: Some("AMDGPU_GPU_ID"),
    meson_driver: "amd",
    meson_tools: "drm-shim",
    needs_llvm: false,
    kernel_drivers: &["amdgpu"],
    example: DEFAULT_GPU,
};
const ADRENO: Vendor = Vendor {
    name: "Adreno",
    driver_name: "Turnip",
    library: "libvulkan_freedreno.so",
    marker: "TU_DEBUG",
    shim: "libfreedreno_noop_drm_shim.so",
    shim_variable: Some("FD_GPU_ID"),
    meson_driver: "freedreno",
    meson_tools: "drm-shim",
    needs_llvm: false,
    kernel_drivers: &["msm", "msm_dpu", "adreno"],
    example: "a740",
};
const NVIDIA: Vendor = Vendor {
    name: "NVIDIA",
    driver_name: "NVK",
    library: "libvulkan_nouveau.so",
    marker: "NVK_",
    shim: "libnouveau_noop_drm_shim.so",
    shim_variable: Some("NOUVEAU_CHIPSET"),
    meson_driver: "nouveau",
    meson_tools: "drm-shim",
    needs_llvm: true,
    kernel_drivers: &["nouveau"],
    example: "ga102",
};
const APPLE: Vendor = Vendor {
    name: "Apple",
    driver_name: "Honeykrisp",
    library: "libvulkan_asahi.so",
    marker: "Honeykrisp",
    shim: "libasahi_noop_drm_shim.so",
    shim_variable: None,
    meson_driver: "asahi",
    meson_tools: "drm-shim",
    needs_llvm: true,
    kernel_drivers: &["asahi"],
    example: "m1",
};
const INTEL: Vendor = Vendor {
    name: "Intel",
    driver_name: "ANV",
    library: "libvulkan_intel.so",
    marker: "INTEL_DEBUG",
    shim: "libintel_noop_drm_shim.so",
    shim_variable: Some("INTEL_STUB_GPU_PLATFORM"),
    meson_driver: "intel",
    meson_tools: "drm-shim,intel",
    needs_llvm: true,
    kernel_drivers: &["i915", "xe"],
    example: "tgl",
};

pub const VENDORS: [&Vendor; 5] = [&AMD, &ADRENO, &NVIDIA, &APPLE, &INTEL];

/// Only for listing in an error those that a build knows. Any name is passed on to RADV.
pub(super) const AMD_FAMILIES: &str = "tahiti pitcairn verde oland hainan bonaire kaveri kabini hawaii \
    tonga iceland carrizo fiji stoney polaris10 polaris11 polaris12 vegam vega10 vega12 vega20 raven \
    raven2 renoir navi10 navi12 navi14 gfx1013 navi21 navi22 navi23 navi24 vangogh rembrandt \
    raphael_mendocino navi31 navi32 navi33 phoenix phoenix2 strix1 strix_halo krackan1 gfx1036 gfx1100 \
    gfx1101 gfx1102 gfx1103_r1 gfx1103_r2 gfx1150 gfx1151 gfx1152 gfx1153 gfx1200 gfx1201";

/// Families that Mesa has renamed. A build knows one name of each pair.
pub(super) const AMD_RENAMES: [[&str; 2]; 7] = [
    ["navi21", "sienna_cichlid"],
    ["navi22", "navy_flounder"],
    ["navi23", "dimgrey_cavefish"],
    ["navi24", "beige_goby"],
    ["navi31", "gfx1100"],
    ["navi32", "gfx1101"],
    ["navi33", "gfx1102"],
];

/// The platforms of Mesa's `intel_device_info.c` that ANV drives.
const INTEL_PLATFORMS: &str = "skl bxt kbl aml glk cfl whl cml icl ehl jsl tgl rkl dg1 adl sg1 rpl dg2 mtl arl lnl bmg ptl nvl-u";

/// A generation's chips are numbered from its base: GA102 is chipset 0x172.
const NVIDIA_GENERATIONS: [(&str, u32); 10] = [
    ("gk10", 0xe0),
    ("gm10", 0x110),
    ("gm20", 0x120),
    ("gp10", 0x130),
    ("gv10", 0x140),
    ("tu10", 0x160),
    ("tu11", 0x160),
    ("ga10", 0x170),
    ("ad10", 0x190),
    ("gb20", 0x1b0),
];

#[derive(Clone, Debug, PartialEq)]
pub struct Gpu {
    /// In lower case.
    pub name: String,
    pub vendor: &'static Vendor,
    /// The value of the vendor's variable.
    pub id: String,
}

impl Gpu {
    pub fn parse(text: &str) -> Result<Self> {
        let name = text.trim().to_ascii_lowercase();
        if name.is_empty() {
            bail!("the GPU's name is empty; {}", other_vendors());
        }
        let (vendor, id) = if let Some(model) = adreno_model(&name) {
            (&ADRENO, model.to_owned())
        } else if let Some(chipset) = nvidia_chipset(&name) {
            (&NVIDIA, format!("{chipset:x}"))
        } else if name == APPLE.example {
            (&APPLE, String::new())
        } else if INTEL_PLATFORMS.split(' ').any(|platform| platform == name) {
            (&INTEL, name.clone())
        } else {
            (&AMD, name.clone())
        };
        Ok(Self { name, vendor, id })
    }

    /// Whether `name` is a chip's. [`Self::parse`] takes any other for a new one of AMD's.
    pub(super) fn is_known(name: &str) -> bool {
        Self::parse(name).is_ok_and(|gpu| !gpu.is_amd())
            || AMD_FAMILIES
                .split(' ')
                .chain(AMD_RENAMES.into_iter().flatten())
                .any(|it| it == name)
    }

    pub fn is_amd(&self) -> bool {
        self.vendor == &AMD
    }
}

fn adreno_model(name: &str) -> Option<&str> {
    let model = name.strip_prefix('a')?;
    (model.len() == 3 && model.bytes().all(|digit| digit.is_ascii_digit())).then_some(model)
}

fn nvidia_chipset(name: &str) -> Option<u32> {
    // These two break the rule.
    match name {
        "tu116" => return Some(0x168),
        "gk110" => return Some(0xf0),
        _ => {}
    }
    NVIDIA_GENERATIONS.iter().find_map(|(prefix, base)| {
        let chip = name.strip_prefix(prefix).filter(|digit| digit.len() == 1)?;
        Some(base + chip.parse::<u32>().ok()?)
    })
}

pub(super) fn other_vendors() -> String {
    format!(
        "other vendors' targets are Adreno models (a630, a740, ...), NVIDIA chips (tu102, ga102, ad102, ...), \
         Apple's m1, and Intel's {}",
        INTEL_PLATFORMS.replace(' ', ", ")
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_pick_the_vendor_and_its_id() {
        for (text, vendor, id) in [
            ("NAVI21", "AMD", "navi21"),
            ("gfx1999", "AMD", "gfx1999"),
            ("a740", "Adreno", "740"),
            ("GA102", "NVIDIA", "172"),
            ("tu116", "NVIDIA", "168"),
            ("tu117", "NVIDIA", "167"),
            ("gb202", "NVIDIA", "1b2"),
            ("m1", "Apple", ""),
            ("adl", "Intel", "adl"),
        ] {
            let gpu = Gpu::parse(text).unwrap();
            assert_eq!((gpu.vendor.name, gpu.id.as_str()), (vendor, id), "{text}");
        }
    }
}
