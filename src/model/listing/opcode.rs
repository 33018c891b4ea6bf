//! Finds the opcode in a line of any driver's listing.

use std::sync::LazyLock;

use regex::Regex;

/// Mali and r600 write opcodes in capitals, perhaps after their unit. What follows a dot are modifiers.
static IN_CAPITALS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:[*+]|[xyzwt]: +)?([A-Z][A-Z0-9_]+)(?:[. ]|$)").expect("the pattern is valid")
});

/// The operations that one instruction issues: two on RDNA 3, and an addition and a multiplication on Broadcom's QPU.
pub fn operations(line: &str) -> impl Iterator<Item = &str> {
    // The other listings indent their instructions, and have comments after a semicolon.
    let is_qpu = line.starts_with(|first: char| first.is_ascii_lowercase()) && line.contains(" ; ");
    line.split(if is_qpu { "; " } else { " :: " })
}

/// Returns `None` for a label, a declaration, a comment or data.
pub fn opcode(line: &str) -> Option<&str> {
    let code = without_comment(line).trim();
    if let Some(found) = IN_CAPITALS.captures(code) {
        return Some(found.get(1)?.as_str()).filter(|name| !is_label(name));
    }
    if code.starts_with([';', '}']) || code.ends_with([':', '{']) || is_declaration(code) {
        return None;
    }
    let operation = match code.split_once(" = ") {
        Some((results, operation)) if is_results(results) => operation,
        // This is a property, such as `workgroup_size: 16`.
        _ if code.split(['(', '"']).next()?.contains(": ") => return None,
        _ => code,
    };
    let operation = without_prefixes(operation)?;
    let named = operation.trim_start_matches('@');
    let ends_name = |letter: char| !letter.is_ascii_alphanumeric() && !matches!(letter, '_' | '.');
    let (name, operands) = named.split_at(named.find(ends_name).unwrap_or(named.len()));
    let is_directive = operation.starts_with('@') && operands.starts_with('(');
    let is_data = name.len() == 8 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_name =
        name.starts_with(|first: char| first.is_ascii_lowercase()) || name.starts_with("Op");
    (is_name && !is_directive && !is_data).then_some(name)
}

/// NIR's variables, Midgard's constants, and the header of a Bifrost clause.
fn is_declaration(code: &str) -> bool {
    ["decl_", "uconstants ", "fconstants ", "ds("]
        .iter()
        .any(|start| code.starts_with(start))
}

/// ACO's blocks, and the lines that frame Intel's, are in capitals too.
fn is_label(name: &str) -> bool {
    ["START", "END"].contains(&name) || name.starts_with("BB") || name.starts_with("SIMD")
}

fn without_comment(line: &str) -> &str {
    let start = ["//", "/*", " ; "]
        .into_iter()
        .filter_map(|opening| line.find(opening))
        .min();
    &line[..start.unwrap_or(line.len())]
}

/// Skips what may stand before an opcode. Returns `None` if a bracket is not closed.
fn without_prefixes(mut operation: &str) -> Option<&str> {
    loop {
        // Turnip's flags, NIR's texture types and Intel's predicates are in brackets.
        if operation.starts_with('(') {
            let (_, rest) = operation.split_once(')')?;
            operation = rest.trim_start();
        } else if let Some((word, rest)) = operation.split_once(' ')
            && (word == "intrinsic" || is_predicate(word))
        {
            operation = rest;
        } else {
            return Some(operation);
        }
    }
}

/// Whether what precedes ` = ` is an instruction's results, rather than part of an operand.
fn is_results(text: &str) -> bool {
    text.matches('(').count() == text.matches(')').count() && !text.contains('"')
}

/// Whether `word` is one of NAK's predicates, such as `@p0` or `@!up1`.
fn is_predicate(word: &str) -> bool {
    let number = word
        .strip_prefix('@')
        .map(|rest| rest.trim_start_matches(['!', 'u', 'p']));
    number.is_some_and(|number| number.parse::<u8>().is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_opcode_in_each_drivers_syntax() {
        for (line, expected) in [
            (
                "    buffer_load_dword v1, s[4:7], 0 offset:4",
                "buffer_load_dword",
            ),
            (
                "s2: %3:s[0-1], s1: (kill)%7:scc = s_and_b64 %1, %0:exec",
                "s_and_b64",
            ),
            (
                "v_lshrrev_b64 v[0:1], 0, s[3:4] ; Warning: odd",
                "v_lshrrev_b64",
            ),
            ("p_cbranch_z %0:exec BB2, BB1", "p_cbranch_z"),
            ("con 32 %27 = load_const (0x4 = 4)", "load_const"),
            ("@store_ssbo (%1, %2 (0x4 = 4)) (wrmask=x)", "store_ssbo"),
            ("vec1 32 ssa_2 = intrinsic load_ubo (ssa_1)", "load_ubo"),
            ("32x4 %5 = (float32)txl %4 (coord)", "txl"),
            ("(sy)(nop2) mad.f32 r7.y, c20.y", "mad.f32"),
            ("@!p0 bra pT L3 // delay=1", "bra"),
            ("r4 p0 = lop3.LUT[0x3c] r0 r1 // delay=4", "lop3.LUT"),
            ("   FMA.f32.wait0126 r4, r5^, r0^, 0x0.neg", "FMA"),
            ("    +BLEND r48:t1, r60, @r0", "BLEND"),
            ("x: MUL_IEEE R1.x, R0.y, R1.x", "MUL_IEEE"),
            ("%12 = OpFMul %float %1 %2", "OpFMul"),
            ("OpName %a \"x = y: z\"", "OpName"),
        ] {
            assert_eq!(opcode(line), Some(expected), "{line}");
        }
        for line in [
            "BB0:",
            "BB7",
            "   START B0 (12 cycles)",
            "/* logical preds: BB6, */",
            "be800000 3f800000",
            "ray queries: 0",
            "uconstants 0x7, 0x1C, 0xC, 0x0",
            "ds(0) nbb r_uncond ncph",
            "decl_var ubo UBO ubo (~0, 0, 2)",
            "con block b3: // preds: b1",
            "if %40 {",
            "} -> [13]",
            "@in(r0.x) in0",
            "; CL prog 18/1: 196 instr",
            "(invalid instruction) ; f8000010",
        ] {
            assert_eq!(opcode(line), None, "{line}");
        }
    }
}
