//! Finds the machine code in the dump of a compiler that prints all its stages in one stream.

use std::sync::LazyLock;

use regex::Regex;

/// These compilers print an address or an encoding before each instruction, and before nothing else.
static ENCODED: LazyLock<Regex> = LazyLock::new(|| {
    let openings = [
        // v3d and vc4
        r"0x[0-9a-f]{16} ",
        // asahi
        r" *[0-9a-f]+: [0-9a-f]+ +",
        // etnaviv
        r"\d+ \[[0-9a-f ]{35}\] ",
        // r600, with the number of a group of ALU instructions
        r" ?\d{4}(?: [0-9A-F]{8}){2,3} +(?:\d+ )?",
    ];
    pattern(&format!(r"^(?:{})([a-zA-Z].*)", openings.join("|")))
});
/// Lima's last section, for fragment and for vertex shaders.
static LIMA_START: LazyLock<Regex> = LazyLock::new(|| pattern(r"^=+ppir codegen=+$|^000:\t"));
static LIMA_ADDRESS: LazyLock<Regex> = LazyLock::new(|| pattern(r"^=.*|^\d+ \(@.*|^\d+:"));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

pub fn machine_code(dump: &[&str]) -> Option<String> {
    let lines = lima(dump)
        .or_else(|| encoded(dump))
        .or_else(|| panfrost(dump))?;
    Some(lines.iter().flat_map(|line| [line, "\n"]).collect())
}

fn encoded(dump: &[&str]) -> Option<Vec<String>> {
    let code = dump
        .iter()
        .filter_map(|line| Some(ENCODED.captures(line)?[1].to_owned()));
    Some(code.collect::<Vec<_>>()).filter(|lines| !lines.is_empty())
}

fn lima(dump: &[&str]) -> Option<Vec<String>> {
    let start = dump.iter().rposition(|line| LIMA_START.is_match(line))?;
    let code = dump[start..]
        .iter()
        .map(|line| LIMA_ADDRESS.replace(line, "").into_owned());
    Some(code.filter(|line| !line.is_empty()).collect())
}

/// A vertex shader may be compiled as two programs, for the position and for the varyings.
fn panfrost(dump: &[&str]) -> Option<Vec<String>> {
    let programs = dump.split(|line| line.starts_with("shader: MESA_"));
    let code: Vec<String> = programs.filter_map(panfrost_program).flatten().collect();
    (!code.is_empty()).then_some(code)
}

/// The disassembly follows the last block of the compiler's own IR. Only Bifrost's has braces itself.
fn panfrost_program(dump: &[&str]) -> Option<Vec<String>> {
    let last_block = dump.iter().rposition(|line| line.starts_with("block"))?;
    let rest = &dump[last_block..];
    let start = match rest.iter().position(|line| line.starts_with("clause_")) {
        Some(first_clause) => first_clause,
        None => rest.iter().position(|line| line.starts_with('}'))? + 1,
    };
    let code = rest[start..].iter().filter(|line| !line.trim().is_empty());
    Some(code.map(ToString::to_string).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_instructions_of_each_compilers_dump_are_kept() {
        let nir =
            "shader: MESA_SHADER_FRAGMENT\ninputs: 1\nimpl main {\n    32 %1 = fmul %0, %0\n}\n";
        for (dump, code) in [
            (
                "0x3c0031873583e30f vfpack tlb, rf12, rf15 ; nop",
                "vfpack tlb, rf12, rf15 ; nop\n",
            ),
            (
                "block0 {\n   r4 = fmul ^r4, $r2\n}\n  1e: 1a95ca422800    fmul r5, ^r5, $r2",
                "fmul r5, ^r5, $r2\n",
            ),
            (
                "FRAG\n001 [07811003 39002804 000000c0 00000000] mul t1, t2\nnum loops: 0",
                "mul t1, t2\n",
            ),
            (
                " 0024 00002400 00200110     2 x:  MUL_IEEE R1.x\n0008 00000000 88000000  CF_END @0",
                "x:  MUL_IEEE R1.x\nCF_END @0\n",
            ),
            (
                "====ppir codegen====\n001 (@     0): 02300083 30003c20\nload.v $0.xy 0.xy",
                "load.v $0.xy 0.xy\n",
            ),
            (
                "000: b4080a01 43800ab5\n000:\tnop\n001:\tmov.a0 ^30 ^24\n\tmul.m0 ^32",
                "\tnop\n\tmov.a0 ^30 ^24\n\tmul.m0 ^32\n",
            ),
            (
                "block0 {\n  r1 = MOV.i32 r2\n}\n\n   MOV.i32 r1, r2^",
                "   MOV.i32 r1, r2^\n",
            ),
            (
                "block0 {\n}\nslot 0 reads: r0\nclause_0:\n{\n  *NOP t0\n}",
                "clause_0:\n{\n  *NOP t0\n}\n",
            ),
            (
                "block2: {\n} from { block1 }\n\nFMUL.f32 R0, TA0",
                "FMUL.f32 R0, TA0\n",
            ),
        ] {
            let whole = format!("{nir}{dump}");
            let lines: Vec<_> = whole.lines().collect();
            assert_eq!(machine_code(&lines).as_deref(), Some(code), "{dump}");
        }
        assert_eq!(machine_code(&nir.lines().collect::<Vec<_>>()), None);
    }
}
