//! The names that authors give to GPUs, to their generations and to their makers.

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::driver::gpu::AMD_RENAMES;
use crate::driver::{Gpu, VENDORS, Vendor};
use crate::model::InputKind;

/// Names without their spaces and punctuation, and the `--gpu` names that they stand for. The first
/// chip is the one that a review measures.
const OTHER_NAMES: &[(&str, &str)] = &[
    ("gfx6", "pitcairn tahiti verde oland hainan"),
    ("gfx7", "bonaire kaveri kabini mullins hawaii"),
    (
        "gfx8",
        "polaris10 polaris11 polaris12 tonga iceland carrizo fiji stoney vegam",
    ),
    ("polaris", "polaris10 polaris11 polaris12"),
    ("gfx9", "vega10 vega12 vega20 raven raven2 renoir"),
    ("vega", "vega10 vega12 vega20"),
    // In Mesa's log, a bare "Navi" is the first generation.
    (
        "gfx10 gfx101 rdna rdna1 navi navi1 navi1x",
        "navi10 navi12 navi14",
    ),
    (
        "gfx103 rdna2",
        "navi21 navi22 navi23 navi24 vangogh rembrandt raphael_mendocino gfx1036",
    ),
    ("navi2 navi2x", "navi21 navi22 navi23 navi24"),
    (
        "gfx11 rdna3",
        "navi31 navi32 navi33 phoenix phoenix2 gfx1103_r1 gfx1103_r2",
    ),
    ("navi3 navi3x", "navi31 navi32 navi33"),
    ("gfx115 rdna35", "gfx1150 gfx1151 gfx1152 gfx1153"),
    ("gfx12 rdna4 navi4 navi4x", "gfx1201 gfx1200"),
    ("rx470 rx480 rx570 rx580 rx590", "polaris10"),
    ("vega56 vega64 rxvega56 rxvega64", "vega10"),
    ("radeonvii", "vega20"),
    ("gfx1010 rx5600 rx5700", "navi10"),
    ("gfx1012 rx5500", "navi14"),
    ("gfx1030 sienna rx6800 rx6900 rx6950", "navi21"),
    ("gfx1031 rx6700 rx6750", "navi22"),
    ("gfx1032 rx6600 rx6650", "navi23"),
    ("gfx1034 rx6400 rx6500", "navi24"),
    ("gfx1033 vangogh steamdeck", "vangogh"),
    ("gfx1035 yellowcarp", "rembrandt"),
    ("raphael mendocino raphaelmendocino", "raphael_mendocino"),
    ("rx7900", "navi31"),
    ("rx7700 rx7800", "navi32"),
    ("rx7600", "navi33"),
    ("gfx1103r1", "gfx1103_r1"),
    ("gfx1103r2", "gfx1103_r2"),
    ("strix1 strixpoint", "gfx1150"),
    ("strixhalo", "gfx1151"),
    ("krackan1 krackan", "gfx1152"),
    ("navi44 rx9060", "gfx1200"),
    ("navi48 rx9070", "gfx1201"),
    ("gm45", "g4x"),
    ("ironlake", "ilk"),
    ("sandybridge", "snb"),
    ("ivybridge", "ivb"),
    ("baytrail", "byt"),
    ("haswell", "hsw"),
    ("cherryview braswell", "chv"),
    ("broadwell", "bdw"),
    ("skylake", "skl"),
    ("broxton apollolake", "bxt"),
    ("kabylake", "kbl"),
    ("geminilake", "glk"),
    ("coffeelake", "cfl"),
    ("cometlake", "cml"),
    ("icelake", "icl"),
    ("elkhartlake", "ehl"),
    ("jasperlake", "jsl"),
    ("tigerlake", "tgl"),
    ("rocketlake", "rkl"),
    ("alderlake", "adl"),
    ("raptorlake", "rpl"),
    ("alchemist arca380 arca580 arca750 arca770", "dg2"),
    ("meteorlake", "mtl"),
    ("arrowlake", "arl"),
    ("lunarlake", "lnl"),
    ("battlemage arcb570 arcb580", "bmg"),
    ("pantherlake xe3", "ptl"),
    ("gen7 gen75", "hsw ivb byt"),
    ("gen8", "bdw chv"),
    ("gen9", "skl bxt kbl aml glk cfl whl cml"),
    ("gen11", "icl ehl jsl"),
    ("gen12 xelp", "tgl rkl dg1 adl sg1 rpl"),
    ("gfx125 xehp xehpg", "dg2 mtl arl"),
    ("xe2", "lnl bmg"),
    ("a6xx", "a630 a618 a619 a640 a650 a660 a690"),
    ("a7xx", "a740 a730 a750"),
    ("kepler", "gk104 gk106 gk107 gk110 gk208"),
    ("maxwell", "gm204 gm107 gm200 gm206"),
    ("pascal", "gp104 gp102 gp106 gp107"),
    ("turing", "tu104 tu102 tu106 tu116 tu117"),
    ("ampere", "ga102 ga104 ga106 ga107"),
    ("ada", "ad102 ad103 ad104 ad106 ad107"),
    ("rtx3080 rtx3090", "ga102"),
    ("rtx4090", "ad102"),
    ("midgard", "t860 t720 t760 t820 t880"),
    ("bifrost", "g52 g31 g72 g76"),
    ("valhall", "g57 g610 g310"),
    ("rpi4 pi4 v3d42", "v3d"),
    ("rpi5 pi5", "v3d71"),
    ("rpi3 pi3", "vc4"),
];

/// These follow the number of a card without changing its chip.
const CARD_SUFFIXES: [&str; 4] = ["xtx", "xt", "gre", "ti"];

/// Compilers, brands and Mesa's folders, each with the vendor or the driver that it belongs to.
const OTHER_MAKERS: &[(&str, &str)] = &[
    ("aco radeon", "amd"),
    ("brw", "intel"),
    ("elk", "crocus"),
    ("tu", "turnip"),
    ("ir3 qualcomm", "adreno"),
    ("nak geforce nvc0 nv50", "nvidia"),
    ("agx", "apple"),
    ("pan", "mali"),
    ("pvr pco", "powervr"),
    // No target has these drivers.
    ("softpipe llvmpipe lavapipe i915 i915g i965 virgl", "none"),
];

static CHIPS_BY_NAME: LazyLock<HashMap<String, &str>> = LazyLock::new(|| {
    let mut table = HashMap::new();
    for [chip, other_name] in AMD_RENAMES {
        table.insert(other_name.replace('_', ""), chip);
    }
    for (names, chips) in OTHER_NAMES {
        for name in names.split(' ') {
            table.insert(name.to_owned(), *chips);
        }
    }
    table
});

/// The name of a chip, or of a generation of them.
pub struct GpuName {
    /// There is at least one.
    pub chips: Vec<String>,
}

impl GpuName {
    /// The most words that a name takes, as in `RX 7900 XTX`.
    pub const MAX_WORDS: usize = 3;

    /// Reads `words`, which are in lower case, as one name.
    pub fn of(words: &[String]) -> Option<Self> {
        let name = words.concat().replace('.', "");
        let card = CARD_SUFFIXES
            .iter()
            .find_map(|suffix| name.strip_suffix(suffix));
        let listed = CHIPS_BY_NAME.get(&name).or_else(|| {
            let card = card.filter(|card| card.ends_with('0'))?;
            CHIPS_BY_NAME
                .get(card)
                .or(CHIPS_BY_NAME.get(&format!("rx{card}")))
        });
        if let Some(chips) = listed {
            let chips = chips.split(' ').map(str::to_owned).collect();
            return Some(Self { chips });
        }
        let is_number = |word: &str| word.bytes().all(|byte| byte.is_ascii_digit());
        let chip = match words {
            [maker, number] if maker == "adreno" => format!("a{number}"),
            [family, number] if !family.ends_with(char::is_numeric) && is_number(number) => name,
            // `--gpu` takes anything after AMD's prefixes, which would let in `gfx9+`.
            [word] if word.chars().all(char::is_alphanumeric) => name,
            _ => return None,
        };
        let is_chip = chip.starts_with(char::is_alphabetic) && Gpu::is_known(&chip);
        is_chip.then(|| Self { chips: vec![chip] })
    }

    pub fn covers(&self, chip: &str) -> bool {
        self.chips.iter().any(|covered| covered == chip)
    }
}

/// The name of a vendor or of a driver, in lower case.
pub struct Maker(String);

impl Maker {
    pub fn of(word: &str) -> Option<Self> {
        for (words, maker) in OTHER_MAKERS {
            if words.split(' ').any(|known| known == word) {
                return Some(Self((*maker).to_owned()));
            }
        }
        let maker = Self(word.to_owned());
        // Some drivers are named after their first chip, and then the chip is meant.
        let is_maker = VENDORS.iter().any(|vendor| maker.is_of(vendor)) && !Gpu::is_known(word);
        is_maker.then_some(maker)
    }

    /// Whether it is `vendor` or any of its drivers.
    pub fn is_of(&self, vendor: &Vendor) -> bool {
        self.compiles(vendor, InputKind::Pipelines) || self.compiles(vendor, InputKind::Programs)
    }

    /// Whether it is `vendor`, or its driver for this kind of input.
    pub fn compiles(&self, vendor: &Vendor, input_kind: InputKind) -> bool {
        let driver = match input_kind {
            InputKind::Pipelines => vendor.vulkan.as_ref().map(|driver| driver.name),
            InputKind::Programs => vendor.gl.as_ref().map(|driver| driver.name),
        };
        self.0.eq_ignore_ascii_case(vendor.name)
            || driver.is_some_and(|name| self.0.eq_ignore_ascii_case(name))
    }
}
