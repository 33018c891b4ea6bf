//! The instructions that act beyond their own result. A shader that loses one gets better statistics.

use std::sync::LazyLock;

use regex::{Regex, RegexSet};
use serde::Serialize;

use super::opcode::opcode;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    Store,
    Atomic,
    Barrier,
    Export,
    Wait,
}

impl Effect {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Store => "store",
            Self::Atomic => "atomic",
            Self::Barrier => "barrier",
            Self::Export => "export",
            Self::Wait => "wait",
        }
    }
}

/// The opcodes of every vendor, in any letter case. The first pattern that fits decides.
const OPCODES: [(Effect, &str); 5] = [
    (
        Effect::Atomic,
        r"atomic|^(su)?atom|^(su)?red\b|^a?(cmp)?xchg|^a(add|and|or|xor|min|max)\b|^ds_(add|r?sub|inc|dec|min|max|and|or|xor|mskor|cmpst|wrxchg|storexchg|append|consume|pk_add)",
    ),
    (
        Effect::Barrier,
        r"barrier|^(mem)?bar\b|^fence|^ccinv|^cctl|^buffer_(gl[01]_inv|wbinvl1)|^global_(inv|wb)",
    ),
    (
        Effect::Export,
        r"^exp(ort)?$|^s_sendmsg$|^ast\b|^out\b|^st_(var|tile)|^uvs_store|^zs_emit|^blend\b|^stvpm|^export_done",
    ),
    (
        Effect::Store,
        r"store|^ds_write|^image_write|^(su)?st\b|^st(g|l|lw|p|ib|gb)\b|^st_(cvt|image|\d)|^mem_rat|^imgw|^smp_write",
    ),
    (
        Effect::Wait,
        r"^s_waitcnt(_[a-z]+cnt)?$|^s_wait_[a-z_]+cnt$|^wait|^tmuwt",
    ),
];

/// Intel has one opcode for all of these, and describes the message on a line of its own.
const MESSAGES: [(Effect, &str, &str); 6] = [
    (Effect::Atomic, "atomic", "send (atomic)"),
    (Effect::Barrier, "fence", "send (fence)"),
    (Effect::Barrier, "barrier", "send (barrier)"),
    (Effect::Export, "RT write", "send (render target write)"),
    (
        Effect::Export,
        "urb MsgDesc.*(write|store)",
        "send (URB write)",
    ),
    (Effect::Store, "write|store", "send (store)"),
];
/// Adreno's waits are flags of the instruction that needs the result.
const WAIT_FLAGS: [&str; 2] = ["(sy)", "(ss)"];

/// Each effect in a line of any driver's listing, with the name of what makes it.
pub(super) fn effects_in(line: &str) -> Vec<(Effect, &str)> {
    static OF_OPCODE: LazyLock<RegexSet> = LazyLock::new(|| {
        let patterns = OPCODES.map(|(_, pattern)| format!("(?i-u){pattern}"));
        RegexSet::new(patterns).expect("the patterns are valid")
    });
    static OF_MESSAGE: LazyLock<[Regex; MESSAGES.len()]> = LazyLock::new(|| {
        MESSAGES.map(|(_, pattern, _)| Regex::new(pattern).expect("the pattern is valid"))
    });

    if line.contains(" MsgDesc:") {
        let found = OF_MESSAGE.iter().position(|pattern| pattern.is_match(line));
        let message = found.map(|index| MESSAGES[index]);
        return message
            .map(|(effect, _, name)| (effect, name))
            .into_iter()
            .collect();
    }
    let Some(name) = opcode(line) else {
        return Vec::new();
    };
    let flags = WAIT_FLAGS.into_iter().filter(|flag| line.contains(flag));
    let mut effects: Vec<_> = flags.map(|flag| (Effect::Wait, flag)).collect();
    if ["s_waitcnt_depctr", "s_wait_alu"].contains(&name) {
        effects.extend(waits_for_memory(line).then_some((Effect::Wait, name)));
    } else if let Some(index) = OF_OPCODE.matches(name).iter().next() {
        let effect = OPCODES[index].0;
        let times = if name.starts_with("s_wait") {
            counters_waited_for(line)
        } else {
            1
        };
        effects.extend(std::iter::repeat_n((effect, name), times));
    } else if line.contains(" tmud,") {
        // Broadcom's stores and atomics are plain instructions that write their data to this register.
        effects.push((Effect::Store, "tmud"));
    }
    effects
}

/// One `s_waitcnt` may name several counters. A counter at its maximum is not waited for, and LLVM
/// names all three only if that is so for each.
fn counters_waited_for(line: &str) -> usize {
    if line.contains("expcnt(7)") || line.ends_with(" 0x3f") || line.ends_with("imm:63") {
        return 0;
    }
    line.matches("cnt(").count().max(1) - line.matches("cnt(63)").count()
}

/// How much one of AMD's stores or exports writes, and the name of that amount.
pub(super) fn amount_written(effect: Effect, line: &str) -> Option<(&'static str, usize)> {
    let name = opcode(line)?;
    match effect {
        Effect::Export if name == "exp" => {
            let unused = line.split([' ', ',']).filter(|&word| word == "off").count();
            let has_channels = line.matches(',').count() >= 3;
            has_channels.then(|| ("exported channels", 4_usize.saturating_sub(unused)))
        }
        Effect::Store if !name.starts_with("scratch_") => {
            let bytes = name.split('_').find_map(|part| match part {
                "byte" => Some(1),
                "short" => Some(2),
                "dword" => Some(4),
                _ => match part.strip_prefix("dwordx") {
                    Some(dwords) => Some(dwords.parse::<usize>().ok()? * 4),
                    None => Some(part.strip_prefix('b')?.parse::<usize>().ok()? / 8),
                },
            })?;
            let is_double = name.contains("_2addr") || name.contains("write2");
            Some(("stored bytes", if is_double { 2 * bytes } else { bytes }))
        }
        _ => None,
    }
}

/// Of AMD's dependency counters, only `vm_vsrc` is about memory, and a barrier may rest on it. The waits
/// between ALU instructions come and go with every change.
fn waits_for_memory(line: &str) -> bool {
    const VM_VSRC: u16 = 0b1_1100;
    let mask = line
        .rsplit_once("0x")
        .and_then(|(_, digits)| u16::from_str_radix(digits.trim(), 16).ok());
    line.contains("vm_vsrc") || mask.is_some_and(|mask| mask & VM_VSRC != VM_VSRC)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_vendors_effects_are_known() {
        use Effect::*;
        for (line, expected) in [
            ("ds_store_b32 v0, v1", &[Store][..]),
            ("ds_add_u32 v0, v1", &[Atomic]),
            ("exp mrt0 v0, v1, off, off done", &[Export]),
            ("v_exp_f32_e32 v0, v1", &[]),
            ("s_wait_loadcnt 0x0", &[Wait]),
            ("s_wait_loadcnt 0x3f", &[]),
            ("s_waitcnt vmcnt(63) expcnt(7) lgkmcnt(63)", &[]),
            ("s_waitcnt vmcnt(15) expcnt(7) lgkmcnt(15)", &[]),
            ("s_waitcnt vmcnt(15) lgkmcnt(0)", &[Wait, Wait]),
            ("mov tmud, r3", &[Store]),
            ("add tmua, rf3, rf5", &[]),
            ("ST_IMAGE.s32 AL0.yyyy, 0.x, AL0.u32.z", &[Store]),
            ("AADD.32 R0.~~~~, AL1.u64.x + AL0.u32.x, AL0.y", &[Atomic]),
            ("imgw r4_r5_r6_r7, ts1, ^r2, 0, 2d", &[Store]),
            ("@smp_write_pco (%58, %52, %54) (range=7)", &[Store]),
            ("s_waitcnt_depctr 0xfff", &[]),
            ("s_waitcnt_depctr 0xffe3", &[Wait]),
            ("s_waitcnt_depctr vm_vsrc(0)", &[Wait]),
            ("s_wait_alu depctr_va_vdst(0)", &[]),
            ("(sy)stl.u32 l[r1.y], r1.x, 1", &[Wait, Store]),
            ("bary.f r0.x, 0, r0.y", &[]),
            ("bar.g", &[Barrier]),
            ("   STORE.i32.slot0.wait0 @r2, r4^, offset:0", &[Store]),
            ("   LD_VAR_IMM.slot0.v2.f32.center.store @r0:r1, r61^", &[]),
            ("   ATOM_RETURN.i32.slot0.aadd @r1, @r1, r2^", &[Atomic]),
            ("barrierid syncb", &[Barrier]),
            ("st.global.a64.strong.b32 [r0..2] r2 // delay=1", &[Store]),
            (" slm MsgDesc: ( store, a32, d32, V1 )", &[Store]),
            (" ugm MsgDesc: ( load, a32, d32, V1 )", &[]),
            (" urb MsgDesc: offset 0 SIMD8 write mlen 1", &[Export]),
        ] {
            let found: Vec<_> = effects_in(line)
                .into_iter()
                .map(|(effect, _)| effect)
                .collect();
            assert_eq!(found, expected, "{line}");
        }
    }
}
