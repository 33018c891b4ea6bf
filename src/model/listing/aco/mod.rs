//! ACO's final listing, which a driver without LLVM prints in place of a disassembly.

mod names;

pub use names::aco_name;

/// How that listing starts. Mesa 22.3 prints nothing after this line.
pub(super) const NO_DISASSEMBLY: &str = "Shader disassembly is not supported";
/// What ACO knows of an instruction and the hardware does not.
const ANNOTATIONS: [&str; 4] = ["storage:", "semantics:", "scope:", "disable_wqm"];

/// What follows the line that says that there is no disassembler, if anything does.
pub(super) fn final_listing(text: &str) -> Option<&str> {
    let (_, rest) = text.strip_prefix(NO_DISASSEMBLY)?.split_once('\n')?;
    (!rest.trim().is_empty()).then_some(rest)
}

/// The lines of such a listing as an assembler would write them, or `None` for any other listing.
pub fn plain_instructions(text: &str) -> Option<Vec<String>> {
    let mut lines = Vec::new();
    for line in final_listing(text)?.lines() {
        if let Some(instruction) = line.strip_prefix('\t') {
            let halves: Vec<String> = instruction.split(" ::").map(plain_operation).collect();
            lines.push(format!("\t{}", halves.join(" :: ")));
        } else if line.starts_with("BB") {
            lines.push(format!("{line}:"));
        } else if line.starts_with('[') || line == "/* constant data */" {
            lines.push(line.to_owned());
        }
    }
    Some(lines)
}

/// Turns `v1: %211:v[144] = v_max_f32 0, -%203:v[142]` into `v_max_f32 v144, 0, -v142`.
fn plain_operation(operation: &str) -> String {
    let (results, rest) = operation.split_once(" = ").unwrap_or(("", operation));
    let mut words = rest.split_whitespace();
    let mut plain = words.next().unwrap_or_default().to_owned();
    let mut separator = " ";
    // An assembler does not name the condition code, which most scalar instructions write.
    for result in results.split_whitespace().filter(|word| word.contains('%')) {
        let result = result.trim_end_matches(',');
        if !result.ends_with(":scc") {
            plain += separator;
            push_operand(&mut plain, result);
            separator = ", ";
        }
    }
    for word in words {
        let is_register_class = word.ends_with(':');
        if !is_register_class && !ANNOTATIONS.iter().any(|start| word.starts_with(start)) {
            plain += separator;
            push_operand(&mut plain, word);
            separator = " ";
        }
    }
    plain
}

/// Adds `word` without its value's flags and number, and with the register as in `v1` or `s[0:3]`.
fn push_operand(plain: &mut String, word: &str) {
    let Some((mut prefix, value)) = word.split_once('%') else {
        return plain.push_str(word);
    };
    while let Some((before_flag, _)) = prefix
        .strip_suffix(')')
        .and_then(|flags| flags.rsplit_once('('))
    {
        prefix = before_flag;
    }
    plain.push_str(prefix);
    let register = value
        .split_once(':')
        .map_or(value, |(_, register)| register);
    let numbered = register
        .split_once('[')
        .and_then(|(file, rest)| Some((file, rest.split_once(']')?)));
    let Some((file @ ("v" | "s"), (numbers, suffix))) = numbered else {
        return plain.push_str(register);
    };
    match numbers.split_once('-') {
        Some((first, last)) => plain.extend([file, "[", first, ":", last, "]", suffix]),
        None => plain.extend([file, numbers, suffix]),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    #[test]
    fn instructions_lose_all_that_the_hardware_does_not_see() {
        for (printed, plain) in [
            (
                " v1: %211:v[144] = v_max_f32 0, -%203:v[142]",
                "v_max_f32 v144, 0, -v142",
            ),
            (
                " s2: %0:exec,  s1: %37:scc = s_wqm_b64 %0:exec",
                "s_wqm_b64 exec, exec",
            ),
            (
                " v2b: (precise)(NaNPreserve)%1:v[7][0:16] = v_add_f16 -|hi((is16bit)%3:v[2][16:32])|, neg(1.0)",
                "v_add_f16 v7[0:16], -|hi(v2[16:32])|, neg(1.0)",
            ),
            (
                "buffer_store_dword %1:s[4-7],  v1: undef, 0, %2:v[0] offset:4 storage:buffer",
                "buffer_store_dword s[4:7], undef, 0, v0 offset:4",
            ),
            (
                " v1: %1:v[0] = v_dual_mov_b32 0 :: v1: %2:v[1] = v_dual_mov_b32 %3:s[2]",
                "v_dual_mov_b32 v0, 0 :: v_dual_mov_b32 v1, s2",
            ),
            ("s_waitcnt vmcnt(0)", "s_waitcnt vmcnt(0)"),
        ] {
            let text = format!(
                "{NO_DISASSEMBLY}.\n\nAfter RA:\nBB0\n/* kind: top-level */\n\t{printed}\n"
            );
            assert_eq!(
                plain_instructions(&text).unwrap(),
                ["BB0:".to_owned(), format!("\t{plain}")]
            );
        }
    }

    proptest! {
        #![proptest_config(seeded(256))]

        #[test]
        fn no_line_panics(line in "([ %:()\\[\\],évs1-]| = | ::){0,30}") {
            plain_instructions(&format!("{NO_DISASSEMBLY}\n\t{line}"));
        }
    }
}
