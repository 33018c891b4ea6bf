//! Takes out of a listing what changes without the code changing, or hides the change that matters.

use std::collections::HashMap;

use super::aco;

/// A run of equal instructions that is said to be longer stays folded.
const MAX_REPEATS: usize = 100_000;
/// What the numbered registers, values and labels start with, in any of the drivers' listings.
const NUMBERED: &[&str] = &[
    "%", "BB", "L", "b", "block_", "g", "hr", "l", "p", "r", "s", "ssa_", "up", "ur", "v",
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Cleaning {
    /// As the driver prints it.
    Raw,
    /// Without addresses, encodings and padding.
    #[default]
    Code,
    /// Like `Code`, and without the numbers of registers, values and labels.
    WithoutRegisters,
}

pub fn lines(listing: &str, cleaning: Cleaning) -> Vec<String> {
    // Names in a shader reach its listing, and must not steer the terminal.
    let listing = anstream::adapter::strip_str(listing).to_string();
    let is_hidden = |letter: char| letter.is_control() && !matches!(letter, '\t' | '\n');
    let listing = listing.replace(is_hidden, "");
    let printed = || listing.trim_end().lines().map(str::to_owned).collect();
    if cleaning == Cleaning::Raw {
        return printed();
    }
    let raw = aco::plain_instructions(&listing).unwrap_or_else(printed);
    let mut lines: Vec<String> = Vec::new();
    for line in raw {
        if let Some(count) = repeats(&line)
            && let Some(last) = lines.last()
        {
            lines.extend(vec![last.clone(); count]);
        } else if !line.trim().is_empty() && !is_r300_leftover(&line) {
            lines.push(tidied(&line));
        }
    }
    if listing.starts_with("Native code for") {
        tidy_ir3(&mut lines);
    } else {
        lines = without_amd_padding(lines);
    }
    if cleaning == Cleaning::WithoutRegisters {
        for line in &mut lines {
            *line = without_numbers(line);
        }
    }
    lines
}

/// What patterns are looked for in: the lines as `show` prints them by default.
pub fn text(listing: &str) -> String {
    let lines = lines(listing, Cleaning::Code);
    lines.iter().flat_map(|line| [line, "\n"]).collect()
}

/// r300 prints where a constant came from out of memory that it has not set.
fn is_r300_leftover(line: &str) -> bool {
    line.starts_with("CONST[") && line.contains("{CONST[")
}

/// The count in the line with which ACO folds a run of equal instructions.
fn repeats(line: &str) -> Option<usize> {
    let count = line
        .trim()
        .strip_prefix("(then repeated ")?
        .strip_suffix(" times)")?;
    count.parse().ok().filter(|&count| count <= MAX_REPEATS)
}

/// Drops a line's address, encoding and padding. Columns are as wide as a listing's longest entry,
/// so with padding one changed line would move them all.
fn tidied(line: &str) -> String {
    let code = without_encoding(without_address(line));
    let words: Vec<&str> = code.split_whitespace().collect();
    let margin = &code[..code.len() - code.trim_start().len()];
    let margin = if code.contains(NAK_SCHEDULE) {
        "    ".to_owned()
    } else {
        margin.replace('\t', "    ")
    };
    margin + &words.join(" ")
}

/// Opens the comment in which NAK gives an instruction's delay and scoreboards.
const NAK_SCHEDULE: &str = "// delay=";

/// Drops the `[000032] ` before a row of ACO's constant data.
fn without_address(line: &str) -> &str {
    let split = line
        .strip_prefix('[')
        .and_then(|rest| rest.split_once("] "));
    match split {
        Some((address, rest)) if is_number(address) => rest,
        _ => line,
    }
}

/// Drops the `; d7460000 04010806` after an AMD instruction.
fn without_encoding(line: &str) -> &str {
    let is_dword =
        |word: &str| word.len() == 8 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    match line.rsplit_once(" ; ") {
        // The encoding is all that is known of what the disassembler cannot read.
        Some((code, words)) if words.split(' ').all(is_dword) && !code.contains("(invalid") => code,
        _ => line,
    }
}

/// ACO's assembler aligns a loop, and each part of a ray-tracing shader, with `s_nop 0`. Those are
/// not among the shader's instructions. A no-op that avoids a hazard stands right before the
/// instruction that needs it, so it neither ends a block nor follows a jump.
fn without_amd_padding(lines: Vec<String>) -> Vec<String> {
    const JUMPS: [&str; 3] = ["s_setpc_b64", "s_endpgm", "s_branch"];
    let is_nop = |line: &str| line.trim_start() == "s_nop 0";
    let is_jump = |line: &str| JUMPS.iter().any(|jump| line.trim_start().starts_with(jump));
    let mut kept: Vec<String> = Vec::with_capacity(lines.len());
    for line in lines {
        if is_nop(&line) && kept.last().is_some_and(|last| is_jump(last)) {
            continue;
        }
        if line.starts_with("BB") && line.ends_with(':') {
            while kept.last().is_some_and(|last| is_nop(last)) {
                kept.pop();
            }
        }
        kept.push(line);
    }
    kept
}

/// Turnip's listing opens with a hash of the code, pads its end, and names labels by address.
fn tidy_ir3(lines: &mut Vec<String>) {
    lines.remove(0);
    if let Some(end) = lines.iter().rposition(|line| line.ends_with("end")) {
        let padding = lines[end + 1..]
            .iter()
            .take_while(|line| *line == "nop")
            .count();
        lines.drain(end + 1..=end + padding);
    }
    let address = |line: &String| {
        let digits = line.strip_prefix('l')?.strip_suffix(':')?;
        is_number(digits).then(|| digits.to_owned())
    };
    let labels: HashMap<String, usize> = lines.iter().filter_map(address).zip(1..).collect();
    for line in lines {
        if let Some(address) = address(line) {
            *line = format!("l{}:", labels[&address]);
        } else if let Some((jump, address)) = line.rsplit_once("#l")
            && let Some(number) = labels.get(address)
        {
            *line = format!("{jump}#l{number}");
        }
    }
}

fn without_numbers(line: &str) -> String {
    // NAK numbers its blocks bare, and its scoreboards are allocated as registers are.
    if line.starts_with("block") || line.starts_with("} -> [") {
        return digits_hidden(line);
    }
    let mut rest = line.split(NAK_SCHEDULE).next().unwrap_or(line).trim_end();
    let is_in_word = |letter: char| letter.is_alphanumeric() || matches!(letter, '_' | '%');
    let mut hidden = String::with_capacity(line.len());
    while let Some(start) = rest.find(is_in_word) {
        hidden += &rest[..start];
        rest = &rest[start..];
        let word = take_while(&mut rest, is_in_word);
        let prefix = word.trim_end_matches(|letter: char| letter.is_ascii_digit());
        let is_amd = matches!(prefix, "s" | "v");
        let has_number = prefix != word;
        // `.b32` is a type, and `v2: ` is the size of a value in ACO's IR.
        if !NUMBERED.contains(&prefix)
            || hidden.ends_with('.')
            || (is_amd && rest.starts_with(": "))
        {
            hidden += word;
            continue;
        }
        let range = if has_number && rest.starts_with("..") {
            take_while(&mut rest, |letter| letter == '.' || letter.is_ascii_digit())
        } else if is_amd && !has_number && rest.starts_with('[') {
            take_while(&mut rest, |letter| letter != ']')
        } else {
            ""
        };
        hidden += &digits_hidden(&[word, range].concat());
        // Each component is a register of its own in Turnip.
        if has_number && matches!(prefix, "r" | "hr") && rest.starts_with('.') {
            rest = rest[1..].strip_prefix(['x', 'y', 'z', 'w']).unwrap_or(rest);
        }
    }
    hidden + rest
}

/// Removes the leading letters that pass `test` from `text`, and returns them.
fn take_while<'a>(text: &mut &'a str, test: impl Fn(char) -> bool) -> &'a str {
    let end = text.find(|letter| !test(letter)).unwrap_or(text.len());
    let (taken, rest) = text.split_at(end);
    *text = rest;
    taken
}

fn digits_hidden(text: &str) -> String {
    let mut hidden = String::new();
    for letter in text.chars() {
        if !letter.is_ascii_digit() {
            hidden.push(letter);
        } else if !hidden.ends_with('#') {
            hidden.push('#');
        }
    }
    hidden
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    #[test]
    fn amd_listings_lose_encodings_and_addresses() {
        let listing = "BB0:\n\ts_nop 0      ; bf800000\n\t(then repeated 2 times)\n\
                       (invalid instruction)    ; f8000010\n\n/* constant data */\n[000032] 3f800000\n";
        assert_eq!(
            lines(listing, Cleaning::Code).join("|"),
            "BB0:|    s_nop 0|    s_nop 0|    s_nop 0|(invalid instruction) ; f8000010|/* constant data */|3f800000"
        );
        assert_eq!(lines(listing, Cleaning::Raw).join("\n"), listing.trim_end());
    }

    #[test]
    fn only_the_no_ops_that_align_code_are_dropped() {
        let listing = "v_readlane_b32 s0\ns_nop 0\nv_mov_b32 v0\ns_nop 0\ns_nop 0\nBB1:\n\
                       s_nop 0\ns_setpc_b64 s[0:1]\ns_nop 0\n(then repeated 4 times)\ns_endpgm";
        assert_eq!(
            lines(listing, Cleaning::Code).join("|"),
            "v_readlane_b32 s0|s_nop 0|v_mov_b32 v0|BB1:|s_nop 0|s_setpc_b64 s[0:1]|s_endpgm"
        );
    }

    #[test]
    fn turnips_labels_do_not_move_with_the_code() {
        let listing = "Native code for unnamed FRAG shader with sha1 71ab:\nbr p0.x, #l144\nl144:\n(ss)end\nnop\nnop\n; FRAG: outputs:";
        assert_eq!(
            lines(listing, Cleaning::Code),
            ["br p0.x, #l1", "l1:", "(ss)end", "; FRAG: outputs:"]
        );
    }

    #[test]
    fn only_the_numbers_of_registers_values_and_labels_are_hidden() {
        for (line, expected) in [
            (
                "v_add_f32_e32 v12, 0x40, -|s3|",
                "v_add_f32_e32 v#, 0x40, -|s#|",
            ),
            (
                "s_load_b128 s[4:7], s[0:1], 16",
                "s_load_b128 s[#:#], s[#:#], 16",
            ),
            ("exp mrt0 v0, v1, off, off", "exp mrt0 v#, v#, off, off"),
            ("s_cbranch_execz BB6", "s_cbranch_execz BB#"),
            (
                "s2: %11:s[0-1] = p_x (kill)%9",
                "s2: %#:s[#-#] = p_x (kill)%#",
            ),
            ("div 32 %35 = ffma %31.z, 2", "div 32 %# = ffma %#.z, 2"),
            ("vec1 32 ssa_2 = fneg ssa_39", "vec1 32 ssa_# = fneg ssa_#"),
            (
                "sel.b32 r10.z, c20.y, (r)hr7.x",
                "sel.b32 r#, c20.y, (r)hr#",
            ),
            (
                "@!p0 r0 = ld.a64.b32 [r4..6] // delay=1 wr:0",
                "@!p# r# = ld.a64.b32 [r#..#]",
            ),
            ("block 5 L12 [4] -> {", "block # L# [#] -> {"),
            (
                "%12 = OpFMul %v4float %float_2",
                "%# = OpFMul %v4float %float_2",
            ),
        ] {
            assert_eq!(without_numbers(line), expected);
        }
    }

    proptest! {
        #![proptest_config(seeded(256))]

        #[test]
        fn any_text_becomes_lines_that_cannot_steer_a_terminal(
            listing in "(Native code for)?([ \t\n\r\u{1b}\u{9b}é.:;%#\\[\\]lrsvx01]|end|nop){0,60}"
        ) {
            for cleaning in [Cleaning::Raw, Cleaning::Code, Cleaning::WithoutRegisters] {
                let text = lines(&listing, cleaning).concat();
                prop_assert!(!text.contains(|letter: char| letter.is_control() && letter != '\t'));
            }
        }
    }
}
