//! The table of targets: for each line of chips, Mesa's drivers and what stands in for the hardware.

use crate::model::Api;

/// Zink's name in `-Dgallium-drivers`, and for Mesa's loader.
pub const ZINK: &str = "zink";

#[derive(Debug, PartialEq)]
pub struct Vendor {
    pub name: &'static str,
    /// The PCI vendor id, or 0.
    pub id: u32,
    pub vulkan: Option<VulkanDriver>,
    pub gl: Option<GlDriver>,
    /// The drm-shim's file name.
    pub shim: &'static str,
    /// The variable that tells the shim which GPU to be.
    pub shim_variable: Option<&'static str>,
    /// The variables, with their values, without which a driver refuses some of these chips.
    pub unlocks: &'static [(&'static str, &'static str)],
    /// What `-Dtools` must hold for the shim to be built.
    pub meson_tools: &'static str,
    /// The kernel's drivers for these GPUs.
    pub kernel_drivers: &'static [&'static str],
    /// The chip that stands for the whole line.
    pub example: &'static str,
    /// The chips that no rule in `gpu.rs` covers. Each is `NAME`, or `NAME=ID` if the shim knows it by another id.
    chips: &'static str,
}

#[derive(Debug, PartialEq)]
pub struct VulkanDriver {
    pub name: &'static str,
    /// Its file name.
    pub library: &'static str,
    /// A string that its binary holds and no other vendor's does.
    pub marker: &'static str,
    /// Its name in `-Dvulkan-drivers`.
    pub meson: &'static str,
    pub llvm: LlvmUse,
}

/// What a driver's build takes LLVM for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LlvmUse {
    None,
    /// With LLVM it prints machine code, and it can do without.
    Disassembly,
    /// Its build compiles kernels that are written in OpenCL C.
    Kernels,
}

#[derive(Debug, PartialEq)]
pub struct GlDriver {
    /// Its name in `-Dgallium-drivers`.
    pub name: &'static str,
    /// Its name for Mesa's loader.
    pub loader: &'static str,
    pub llvm: LlvmUse,
    /// The variables, and the flags in them, that make it print its code.
    pub prints_code: &'static [(&'static str, &'static str)],
}

pub struct Chip {
    /// What `--gpu` calls it.
    pub name: &'static str,
    /// The value of the shim's variable.
    pub id: &'static str,
}

impl Vendor {
    pub fn chips(&self) -> impl Iterator<Item = Chip> + use<> {
        self.chips.split_whitespace().map(|text| {
            let (name, id) = text.split_once('=').unwrap_or((text, text));
            Chip { name, id }
        })
    }

    /// The Vulkan driver that compiles for `api`, if one does.
    pub fn vulkan_driver(&self, api: Api) -> Option<&VulkanDriver> {
        match api {
            Api::Vulkan | Api::Zink => self.vulkan.as_ref(),
            Api::Gl => None,
        }
    }

    /// The name by which Mesa's loader knows the vendor's own OpenGL driver.
    pub fn gl_loader(&self) -> Option<&'static str> {
        self.gl.as_ref().map(|driver| driver.loader)
    }
}

pub const VENDORS: [&Vendor; 15] = [
    &AMD,
    &ADRENO,
    &NVIDIA,
    &APPLE,
    &INTEL,
    &BROADWELL,
    &OLDER_INTEL,
    &R600,
    &R300,
    &MALI,
    &LIMA,
    &V3D,
    &VC4,
    &POWERVR,
    &VIVANTE,
];

pub(super) const AMD: Vendor = Vendor {
    name: "AMD",
    id: 0x1002,
    vulkan: Some(VulkanDriver {
        name: "RADV",
        library: "libvulkan_radeon.so",
        marker: "RADV_PERFTEST",
        meson: "amd",
        llvm: LlvmUse::Disassembly,
    }),
    gl: Some(GlDriver {
        name: "radeonsi",
        loader: "radeonsi",
        llvm: LlvmUse::Disassembly,
        prints_code: &[("radeonsi_debug_disassembly", "true")],
    }),
    shim: "libamdgpu_noop_drm_shim.so",
    shim_variable: Some("AMDGPU_GPU_ID"),
    unlocks: &[],
    meson_tools: "drm-shim",
    kernel_drivers: &["amdgpu"],
    example: "navi21",
    chips: "",
};
pub(super) const ADRENO: Vendor = Vendor {
    name: "Adreno",
    id: 0x5143,
    vulkan: Some(VulkanDriver {
        name: "Turnip",
        library: "libvulkan_freedreno.so",
        marker: "TU_DEBUG",
        meson: "freedreno",
        llvm: LlvmUse::None,
    }),
    gl: Some(GlDriver {
        name: "freedreno",
        loader: "msm",
        llvm: LlvmUse::None,
        prints_code: &[("IR3_SHADER_DEBUG", "disasm")],
    }),
    shim: "libfreedreno_noop_drm_shim.so",
    shim_variable: Some("FD_GPU_ID"),
    unlocks: &[],
    meson_tools: "drm-shim",
    kernel_drivers: &["msm", "msm_dpu", "adreno"],
    example: "a740",
    chips: "",
};
pub(super) const NVIDIA: Vendor = Vendor {
    name: "NVIDIA",
    id: 0x10de,
    vulkan: Some(VulkanDriver {
        name: "NVK",
        library: "libvulkan_nouveau.so",
        marker: "NVK_",
        meson: "nouveau",
        llvm: LlvmUse::Kernels,
    }),
    gl: Some(GlDriver {
        name: "nouveau",
        loader: "nouveau",
        llvm: LlvmUse::None,
        prints_code: &[],
    }),
    shim: "libnouveau_noop_drm_shim.so",
    shim_variable: Some("NOUVEAU_CHIPSET"),
    unlocks: &[("NVK_I_WANT_A_BROKEN_VULKAN_DRIVER", "1")],
    meson_tools: "drm-shim",
    kernel_drivers: &["nouveau"],
    example: "ga102",
    chips: "nv30=30 nv40=40 g80=50 g84=84 g92=92 gt200=a0 gt215=a3 gf100=c0 gf104=c4 gf106=c3 \
        gf108=c1 gf110=c8 gf114=ce gf116=cf gf117=d7 gf119=d9 gk110=f0 gk208=108 tu116=168",
};
const APPLE: Vendor = Vendor {
    name: "Apple",
    id: 0x106b,
    vulkan: Some(VulkanDriver {
        name: "Honeykrisp",
        library: "libvulkan_asahi.so",
        marker: "HK_PERFTEST",
        meson: "asahi",
        llvm: LlvmUse::Kernels,
    }),
    gl: Some(GlDriver {
        name: "asahi",
        loader: "asahi",
        llvm: LlvmUse::Kernels,
        prints_code: &[("AGX_MESA_DEBUG", "shaders")],
    }),
    shim: "libasahi_noop_drm_shim.so",
    shim_variable: None,
    unlocks: &[],
    meson_tools: "drm-shim",
    kernel_drivers: &["asahi"],
    example: "m1",
    chips: "m1",
};
const INTEL: Vendor = Vendor {
    name: "Intel",
    id: 0x8086,
    vulkan: Some(VulkanDriver {
        name: "ANV",
        library: "libvulkan_intel.so",
        marker: "INTEL_DEBUG",
        meson: "intel",
        llvm: LlvmUse::Kernels,
    }),
    gl: Some(GlDriver {
        name: "iris",
        loader: "iris",
        llvm: LlvmUse::Kernels,
        prints_code: &[("INTEL_DEBUG", "vs,tcs,tes,gs,fs,cs")],
    }),
    shim: "libintel_noop_drm_shim.so",
    shim_variable: Some("INTEL_STUB_GPU_PLATFORM"),
    unlocks: &[("INTEL_FORCE_PROBE", "*")],
    meson_tools: "drm-shim,intel",
    kernel_drivers: &["i915", "xe"],
    example: "tgl",
    chips: "skl bxt kbl aml glk cfl whl cml icl ehl jsl tgl rkl dg1 adl sg1 rpl dg2 mtl arl lnl bmg \
        ptl nvl nvl-u",
};
const BROADWELL: Vendor = Vendor {
    vulkan: Some(VulkanDriver {
        name: "HasVK",
        library: "libvulkan_intel_hasvk.so",
        marker: "INTEL_DEBUG",
        meson: "intel_hasvk",
        llvm: LlvmUse::Kernels,
    }),
    kernel_drivers: &[],
    example: "bdw",
    chips: "bdw",
    ..INTEL
};
const OLDER_INTEL: Vendor = Vendor {
    name: "Intel",
    id: 0x8086,
    vulkan: Some(VulkanDriver {
        name: "HasVK",
        library: "libvulkan_intel_hasvk.so",
        marker: "INTEL_DEBUG",
        meson: "intel_hasvk",
        llvm: LlvmUse::Kernels,
    }),
    gl: Some(GlDriver {
        name: "crocus",
        loader: "crocus",
        llvm: LlvmUse::Kernels,
        prints_code: &[("INTEL_DEBUG", "vs,tcs,tes,gs,fs,cs")],
    }),
    shim: "libintel_noop_drm_shim.so",
    shim_variable: Some("INTEL_STUB_GPU_PLATFORM"),
    unlocks: &[],
    meson_tools: "drm-shim,intel",
    kernel_drivers: &[],
    example: "hsw",
    chips: "brw g4x ilk snb ivb byt hsw chv",
};
const R600: Vendor = Vendor {
    name: "AMD",
    id: 0x1002,
    vulkan: None,
    gl: Some(GlDriver {
        name: "r600",
        loader: "r600",
        llvm: LlvmUse::None,
        prints_code: &[("R600_DEBUG", "vs,tcs,tes,gs,ps,cs")],
    }),
    shim: "libradeon_noop_drm_shim.so",
    shim_variable: Some("RADEON_GPU_ID"),
    unlocks: &[],
    meson_tools: "drm-shim",
    kernel_drivers: &["radeon"],
    example: "cayman",
    chips: "r600 rv610 rv630 rv670 rv620 rv635 rs780 rs880 rv770 rv730 rv710 rv740 cedar redwood \
        juniper cypress hemlock palm sumo sumo2 barts turks caicos cayman aruba",
};
const R300: Vendor = Vendor {
    name: "AMD",
    id: 0x1002,
    vulkan: None,
    gl: Some(GlDriver {
        name: "r300",
        loader: "r300",
        llvm: LlvmUse::None,
        prints_code: &[("RADEON_DEBUG", "vp,fp")],
    }),
    shim: "libradeon_noop_drm_shim.so",
    shim_variable: Some("RADEON_GPU_ID"),
    unlocks: &[],
    meson_tools: "drm-shim",
    kernel_drivers: &[],
    example: "rv515",
    chips: "r300=0x4144 r350=0x4e48 rv350=0x4150 rv370=0x5460 rv380=0x3150 r420=0x4a48 r423=0x5548 \
        r430=0x554c r480=0x5d4c r481=0x4b48 rv410=0x564a rs400=0x5a41 rc410=0x5a61 rs480=0x5954 \
        rs600=0x793f rs690=0x791e rs740=0x796c r520=0x7100 rv515=0x7140 rv530=0x71c0 \
        rv560=0x7281 rv570=0x7280 r580=0x7240",
};
pub(super) const MALI: Vendor = Vendor {
    name: "Mali",
    id: 0x13b5,
    vulkan: Some(VulkanDriver {
        name: "PanVK",
        library: "libvulkan_panfrost.so",
        marker: "PANVK_DEBUG",
        meson: "panfrost",
        llvm: LlvmUse::Kernels,
    }),
    gl: Some(GlDriver {
        name: "panfrost",
        loader: "panfrost",
        llvm: LlvmUse::Kernels,
        prints_code: &[
            ("BIFROST_MESA_DEBUG", "shaders"),
            ("MIDGARD_MESA_DEBUG", "shaders"),
        ],
    }),
    shim: "libpanfrost_noop_drm_shim.so",
    shim_variable: Some("PAN_GPU_ID"),
    unlocks: &[("PAN_I_WANT_A_BROKEN_VULKAN_DRIVER", "1")],
    meson_tools: "drm-shim",
    kernel_drivers: &["panfrost", "panthor"],
    example: "g610",
    chips: "t720=720 t760=750 t820=820 t860=860 t880=880 g72=6221 g31=7093 g76=7211 g52=7212 \
        g57=9093 g610=a867 g310=ac04:4 g720=c800:4 g725=d800:4",
};
const LIMA: Vendor = Vendor {
    name: "Mali",
    id: 0x13b5,
    vulkan: None,
    gl: Some(GlDriver {
        name: "lima",
        loader: "lima",
        llvm: LlvmUse::None,
        prints_code: &[("LIMA_DEBUG", "gp,pp")],
    }),
    shim: "liblima_noop_drm_shim.so",
    shim_variable: None,
    unlocks: &[],
    meson_tools: "drm-shim",
    kernel_drivers: &["lima"],
    example: "mali450",
    chips: "mali450",
};
pub(super) const V3D: Vendor = Vendor {
    name: "Broadcom",
    id: 0x14e4,
    vulkan: Some(VulkanDriver {
        name: "V3DV",
        library: "libvulkan_broadcom.so",
        marker: "V3D_DEBUG",
        meson: "broadcom",
        llvm: LlvmUse::None,
    }),
    gl: Some(GlDriver {
        name: "v3d",
        loader: "v3d",
        llvm: LlvmUse::None,
        prints_code: &[("V3D_DEBUG", "qpu")],
    }),
    shim: "libv3d_noop_drm_shim.so",
    shim_variable: Some("V3D_GPU_ID"),
    unlocks: &[],
    meson_tools: "drm-shim",
    kernel_drivers: &["v3d"],
    example: "v3d",
    chips: "v3d=42 v3d42=42 rpi4=42 v3d71=71 rpi5=71",
};
const VC4: Vendor = Vendor {
    name: "Broadcom",
    id: 0x14e4,
    vulkan: None,
    gl: Some(GlDriver {
        name: "vc4",
        loader: "vc4",
        llvm: LlvmUse::None,
        prints_code: &[("VC4_DEBUG", "qpu")],
    }),
    shim: "libvc4_noop_drm_shim.so",
    shim_variable: None,
    unlocks: &[],
    meson_tools: "drm-shim",
    kernel_drivers: &["vc4"],
    example: "vc4",
    chips: "vc4 rpi3",
};
pub(super) const POWERVR: Vendor = Vendor {
    name: "PowerVR",
    id: 0x1010,
    vulkan: Some(VulkanDriver {
        name: "PowerVR",
        library: "libvulkan_powervr_mesa.so",
        marker: "PVR_DEBUG",
        meson: "imagination",
        llvm: LlvmUse::Kernels,
    }),
    gl: None,
    shim: "libpowervr_noop_drm_shim.so",
    shim_variable: Some("PVR_SHIM_DEVICE_BVNC"),
    unlocks: &[("PVR_I_WANT_A_BROKEN_VULKAN_DRIVER", "1")],
    meson_tools: "drm-shim",
    kernel_drivers: &["powervr"],
    example: "bxs-4-64",
    chips: "axe-1-16m=33.15.11.3 bxs-4-64=36.53.104.796 gx6250=4.40.2.51",
};
pub(super) const VIVANTE: Vendor = Vendor {
    name: "Vivante",
    id: 0,
    vulkan: None,
    gl: Some(GlDriver {
        name: "etnaviv",
        loader: "etnaviv",
        llvm: LlvmUse::None,
        prints_code: &[("ETNA_MESA_DEBUG", "dump_shaders")],
    }),
    shim: "libetnaviv_noop_drm_shim.so",
    shim_variable: Some("ETNA_SHIM_GPU"),
    unlocks: &[],
    meson_tools: "drm-shim",
    kernel_drivers: &["etnaviv"],
    example: "gc2000",
    chips: "gc400=400:4652:70001:100 gc2000=2000:5108 gc3000=3000:5450 gc7000l=7000:6214:70002:30",
};
