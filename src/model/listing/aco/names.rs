//! ACO calls an opcode the same on every GPU, while AMD's manuals and LLVM rename many.

/// Parts of the names of instructions that read or write memory, and what ACO has for them.
const MEMORY_PARTS: &[(&str, &str)] = &[
    ("_d16_hi_b16", "_short_d16_hi"),
    ("_d16_hi_b8", "_byte_d16_hi"),
    ("_d16_hi_u8", "_ubyte_d16_hi"),
    ("_d16_hi_i8", "_sbyte_d16_hi"),
    ("_d16_b16", "_short_d16"),
    ("_d16_u8", "_ubyte_d16"),
    ("_d16_i8", "_sbyte_d16"),
    ("_d16_format", "_format_d16"),
    ("_b512", "_dwordx16"),
    ("_b256", "_dwordx8"),
    ("_b128", "_dwordx4"),
    ("_b96", "_dwordx3"),
    ("_b64", "_dwordx2"),
    ("_b32", "_dword"),
    ("_b16", "_short"),
    ("_b8", "_byte"),
    ("_u16", "_ushort"),
    ("_i16", "_sshort"),
    ("_u8", "_ubyte"),
    ("_i8", "_sbyte"),
];
const ATOMIC_PARTS: &[(&str, &str)] = &[
    ("_min_u", "_umin_u"),
    ("_max_u", "_umax_u"),
    ("_min_i", "_smin_i"),
    ("_max_i", "_smax_i"),
    ("_min_f", "_fmin_u"),
    ("_max_f", "_fmax_u"),
    ("_b32", ""),
    ("_u32", ""),
    ("_i32", ""),
    ("_b64", "_x2"),
    ("_u64", "_x2"),
    ("_i64", "_x2"),
];
const OTHER_PARTS: &[(&str, &str)] = &[
    ("_e32", ""),
    ("_e64", ""),
    ("_dpp", ""),
    ("_sdwa", ""),
    ("v_add_co_ci", "v_addc_co"),
    ("v_sub_co_ci", "v_subb_co"),
    ("v_subrev_co_ci", "v_subbrev_co"),
    ("s_add_co_ci", "s_addc"),
    ("s_sub_co_ci", "s_subb"),
    ("s_add_co", "s_add"),
    ("s_addk_co", "s_addk"),
    ("s_sub_co", "s_sub"),
    ("v_mad_co", "v_mad"),
    ("v_addc_u32", "v_addc_co_u32"),
    ("v_subb_u32", "v_subb_co_u32"),
    ("v_subbrev_u32", "v_subbrev_co_u32"),
    ("_nc", ""),
    ("_num_", "_"),
    ("_ne_", "_lg_"),
    ("_and_not1", "_andn2"),
    ("_or_not1", "_orn2"),
    ("_and_not0", "_andn1"),
    ("_or_not0", "_orn1"),
    ("v_clz_i32_u32", "v_ffbh_u32"),
    ("v_cls_i32", "v_ffbh_i32"),
    ("v_ctz_i32_b32", "v_ffbl_b32"),
    ("s_clz_i32_u", "s_flbit_i32_b"),
    ("s_cls_i32", "s_flbit_i32"),
    ("s_ctz_i32", "s_ff1_i32"),
    ("_dx9_zero", "_legacy"),
    ("v_cvt_pk_rtz", "v_cvt_pkrtz"),
    ("v_cvt_pk_norm", "v_cvt_pknorm"),
    ("v_cvt_floor", "v_cvt_flr"),
    ("v_cvt_nearest", "v_cvt_rpi"),
    ("ds_param_load", "lds_param_load"),
    ("ds_direct_load", "lds_direct_load"),
    ("ds_load_2addr_stride64", "ds_read2st64"),
    ("ds_store_2addr_stride64", "ds_write2st64"),
    ("ds_load_2addr", "ds_read2"),
    ("ds_store_2addr", "ds_write2"),
    ("ds_storexchg", "ds_wrxchg"),
    ("ds_cmpstore", "ds_cmpst"),
    ("ds_load", "ds_read"),
    ("ds_store", "ds_write"),
    ("s_wait_alu", "s_waitcnt_depctr"),
];
const MEMORY_STARTS: [&str; 7] = [
    "buffer_",
    "tbuffer_",
    "global_",
    "flat_",
    "scratch_",
    "s_load",
    "s_buffer_",
];

/// ACO's name for an opcode, or for the start of one, that LLVM spells `name`.
pub fn aco_name(name: &str) -> String {
    let is_memory = MEMORY_STARTS.iter().any(|start| name.starts_with(start));
    let parts = if name.starts_with("lds_") {
        &[]
    } else if !is_memory {
        OTHER_PARTS
    } else if name.contains("_atomic_") {
        ATOMIC_PARTS
    } else {
        MEMORY_PARTS
    };
    let mut renamed = name.to_owned();
    for (llvm, aco) in parts {
        renamed = renamed.replace(llvm, aco);
    }
    renamed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_names_of_every_generation_lead_to_acos() {
        for (llvm, aco) in [
            ("v_add_nc_u32_e32", "v_add_u32"),
            ("v_add_nc", "v_add"),
            ("v_cmp_ne_u32_e64", "v_cmp_lg_u32"),
            ("s_buffer_load_b128", "s_buffer_load_dwordx4"),
            ("global_atomic_max_u64", "global_atomic_umax_x2"),
            ("ds_store_2addr_b32", "ds_write2_b32"),
            ("s_and_not1_b64", "s_andn2_b64"),
            ("lds_param_load", "lds_param_load"),
            ("v_and_b32", "v_and_b32"),
        ] {
            assert_eq!(aco_name(llvm), aco);
        }
    }
}
