//! The names that `--gpu` takes.

use anyhow::{Context, Result, bail};

use super::vendors::{ADRENO, AMD, Chip, MALI, NVIDIA, POWERVR, V3D, VENDORS, VIVANTE, Vendor};
use crate::model::Api;

pub const DEFAULT_GPU: &str = AMD.example;
/// With this before it, any name is taken for a family of AMD's, even one that is not listed here.
const AMD_PREFIX: &str = "amd:";
/// The first of NVIDIA's chips that Mesa 26.1's shim cannot be.
const ADA: u32 = 0x180;

/// Turnip takes Adreno's models from this one on.
const FIRST_FOR_TURNIP: &str = "600";
/// The listed chips that have OpenGL alone, though their vendor has a Vulkan driver.
const WITHOUT_VULKAN: &str = "t720 t760 t820 t860 t880 g57 brw g4x ilk snb nv30 nv40 g80 g84 g92 gt200 gt215 \
    gf100 gf104 gf106 gf108 gf110 gf114 gf116 gf117 gf119";

/// AMD's families, oldest first. A build knows only some of them.
const AMD_FAMILIES: &str = "tahiti pitcairn verde oland hainan bonaire kaveri kabini mullins hawaii \
    tonga iceland carrizo fiji stoney polaris10 polaris11 polaris12 vegam vega10 vega12 vega20 raven \
    raven2 renoir arcturus aldebaran mi100 mi200 gfx940 navi10 navi12 navi14 gfx1013 navi21 navi22 navi23 navi24 vangogh rembrandt yellow_carp \
    raphael_mendocino navi31 navi32 navi33 phoenix phoenix2 strix1 strix_halo krackan1 gfx1036 gfx1100 \
    gfx1101 gfx1102 gfx1103_r1 gfx1103_r2 gfx1150 gfx1151 gfx1152 gfx1153 gfx1200 gfx1201";

/// Families that Mesa has renamed. A build knows one name of each pair.
pub const AMD_RENAMES: [[&str; 2]; 7] = [
    ["navi21", "sienna_cichlid"],
    ["navi22", "navy_flounder"],
    ["navi23", "dimgrey_cavefish"],
    ["navi24", "beige_goby"],
    ["navi31", "gfx1100"],
    ["navi32", "gfx1101"],
    ["navi33", "gfx1102"],
];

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
    /// The name is in lower case.
    pub name: String,
    pub vendor: &'static Vendor,
    /// The value of the shim's variable.
    pub id: String,
}

impl Gpu {
    pub fn parse(text: &str) -> Result<Self> {
        let name = text.trim().to_ascii_lowercase();
        if name.is_empty() {
            bail!("the GPU's name is empty; {}", other_vendors());
        }
        let (vendor, id) = if let Some((vendor, chip)) = listed_chip(&name) {
            (vendor, chip.id.to_owned())
        } else if let Some(model) = adreno_model(&name) {
            (&ADRENO, model.to_owned())
        } else if let Some(chipset) = nvidia_chipset(&name) {
            (&NVIDIA, format!("{chipset:x}"))
        } else if is_amd_family(&name) || name.starts_with(AMD_PREFIX) {
            (&AMD, name.trim_start_matches(AMD_PREFIX).to_owned())
        } else {
            let guess = match nearest_name(&name) {
                Some(nearest) => format!(" Did you mean {nearest}?"),
                None => String::new(),
            };
            bail!(
                "unknown GPU `{name}`.{guess} AMD's families are {}, and {AMD_PREFIX}NAME names a newer one; {}",
                AMD_FAMILIES.replace(' ', ", "),
                other_vendors()
            );
        };
        Ok(Self { name, vendor, id })
    }

    /// Whether `name` is a chip's.
    pub fn is_known(name: &str) -> bool {
        listed_chip(name).is_some()
            || adreno_model(name).is_some()
            || nvidia_chipset(name).is_some()
            || is_amd_family(name)
    }

    /// The names of the vendor's chips, with spaces between them. `N` stands for any digit.
    pub fn names_of(vendor: &Vendor) -> String {
        let mut names: Vec<_> = vendor.chips().map(|chip| chip.name.to_owned()).collect();
        if *vendor == AMD {
            names.push(AMD_FAMILIES.to_owned());
        } else if *vendor == ADRENO {
            names.push("aNNN".to_owned());
        } else if *vendor == NVIDIA {
            for (prefix, _) in NVIDIA_GENERATIONS {
                names.push(format!("{prefix}N"));
            }
        }
        names.join(" ")
    }

    pub(super) fn gl_loader(&self) -> Result<&'static str> {
        self.vendor.gl_loader().with_context(|| {
            format!(
                "Mesa has no OpenGL driver for {}; use --api zink",
                self.name
            )
        })
    }

    /// Whether Mesa has a driver of `api` for this chip.
    pub fn has_driver(&self, api: Api) -> bool {
        match api {
            Api::Gl => self.vendor.gl.is_some(),
            Api::Vulkan | Api::Zink => self.vendor.vulkan.is_some() && !self.has_opengl_alone(),
        }
    }

    /// Whether its vendor's Vulkan driver leaves this chip out.
    fn has_opengl_alone(&self) -> bool {
        let is_early_adreno = self.vendor == &ADRENO && self.id.as_str() < FIRST_FOR_TURNIP;
        is_early_adreno || WITHOUT_VULKAN.split(' ').any(|name| name == self.name)
    }

    /// Whether `device` can be the name that a driver gives this chip. The shims of the vendors
    /// that are checked here stand in for another chip if they do not know the one asked for.
    pub fn may_be_named(&self, device: &str) -> bool {
        let part = if self.vendor == &V3D {
            let (major, minor) = self.id.split_at(1);
            format!("v3d {major}.{minor}")
        } else if self.vendor == &VIVANTE {
            format!("{} ", self.name.trim_end_matches('l'))
        } else if self.vendor == &MALI || self.vendor == &POWERVR {
            self.name.clone()
        } else {
            return true;
        };
        device.to_lowercase().contains(&part)
    }

    pub fn is_amd(&self) -> bool {
        self.vendor == &AMD
    }

    /// Whether it is one of AMD's first two generations, which LLVM cannot disassemble.
    pub(super) fn is_before_gfx8(&self) -> bool {
        amd_families()
            .take_while(|&family| family != "tonga")
            .any(|family| family == self.id)
    }

    pub(super) fn is_past_nvidia_shim(&self) -> bool {
        self.vendor == &NVIDIA
            && u32::from_str_radix(&self.id, 16).is_ok_and(|chipset| chipset >= ADA)
    }
}

fn listed_chip(name: &str) -> Option<(&'static Vendor, Chip)> {
    VENDORS.into_iter().find_map(|vendor| {
        let chip = vendor.chips().find(|chip| chip.name == name)?;
        Some((vendor, chip))
    })
}

/// The name that `misspelt` is most likely meant to be.
fn nearest_name(misspelt: &str) -> Option<&'static str> {
    let distance = |name: &&str| strsim::osa_distance(name, misspelt);
    let chips = VENDORS.iter().flat_map(|vendor| vendor.chips());
    amd_families()
        .chain(chips.map(|chip| chip.name))
        .min_by_key(distance)
        .filter(|name| distance(name) <= 2)
}

pub(super) fn amd_families() -> impl Iterator<Item = &'static str> {
    AMD_FAMILIES.split(' ')
}

fn is_amd_family(name: &str) -> bool {
    let is_numbered = |start| {
        name.strip_prefix(start)
            .is_some_and(|rest| rest.starts_with(|first: char| first.is_ascii_digit()))
    };
    is_numbered("navi")
        || is_numbered("gfx")
        || amd_families().any(|family| family == name)
        || AMD_RENAMES.as_flattened().contains(&name)
}

fn adreno_model(name: &str) -> Option<&str> {
    let model = name.strip_prefix('a')?;
    (model.len() == 3 && model.bytes().all(|digit| digit.is_ascii_digit())).then_some(model)
}

fn nvidia_chipset(name: &str) -> Option<u32> {
    NVIDIA_GENERATIONS.iter().find_map(|(prefix, base)| {
        let chip = name.strip_prefix(prefix).filter(|digit| digit.len() == 1)?;
        Some(base + chip.parse::<u32>().ok()?)
    })
}

pub(super) fn other_vendors() -> String {
    let examples: Vec<_> = VENDORS
        .iter()
        .filter(|vendor| **vendor != &AMD)
        .map(|vendor| vendor.example)
        .collect();
    format!(
        "other targets are named like {}, and `shaderstat doctor --targets` lists them all",
        examples.join(", ")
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
            ("m1", "Apple", "m1"),
            ("adl", "Intel", "adl"),
        ] {
            let gpu = Gpu::parse(text).unwrap();
            assert_eq!((gpu.vendor.name, gpu.id.as_str()), (vendor, id), "{text}");
        }
    }
}
