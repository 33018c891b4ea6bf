//! Probes for the rules of NIR's algebraic passes, which are data and have no code of their own.
//!
//! A changed rule gets a number, which its condition notes down. When a rule fires, `nir_search.c`
//! calls a function for that number, whose line table names the rule's own file and line.

use std::collections::BTreeMap;
use std::ops::Range;

use super::ChangedFile;

const GENERATOR: &str = "src/compiler/nir/nir_algebraic.py";
const SEARCH: &str = "src/compiler/nir/nir_search.c";
/// More than the conditions that any pass has.
const MAX_CONDITIONS: usize = 16_384;

const CONDITION_IN_GENERATOR: &str = "if self.condition not in condition_list:";
const CONDITION_IN_TEMPLATE: &str = "condition_flags[${index}] = ${condition};";
const CONDITION_IN_SEARCH: &str = "condition_flags[xform->condition_offset] &&";

pub struct Rule {
    /// Its changed lines, of which the first stands for it.
    pub lines: Vec<u32>,
    /// Its text on one line.
    pub text: String,
    bytes: Range<usize>,
}

/// A bracket that is still open.
struct Bracket {
    start: usize,
    line: u32,
    /// Whether the tuples directly inside it may be rules.
    holds_rules: bool,
    commas: usize,
}

/// The rules in the Python `text` that have a line in `hunks`. A rule is a tuple that starts with no
/// string or number, and is an item of a list or the argument of `append`.
pub(super) fn rules_in(text: &str, hunks: &[Range<u32>]) -> Vec<Rule> {
    let mut rules = Vec::new();
    let mut open: Vec<Bracket> = Vec::new();
    for (at, line, letter) in code_letters(text) {
        match letter {
            b'(' | b'[' | b'{' => {
                let before = text[..at].trim_end();
                let is_list = letter == b'[' && !before.ends_with(" in");
                open.push(Bracket {
                    start: at,
                    line,
                    holds_rules: is_list || before.ends_with(".append"),
                    commas: 0,
                });
            }
            b',' => {
                if let Some(bracket) = open.last_mut() {
                    bracket.commas += 1;
                }
            }
            b')' | b']' | b'}' => {
                let Some(bracket) = open.pop() else { continue };
                let is_changed = |number: &u32| hunks.iter().any(|hunk| hunk.contains(number));
                if letter != b')' || !is_rule(text, &bracket, open.last()) {
                    continue;
                }
                let lines: Vec<_> = (bracket.line..=line).filter(is_changed).collect();
                let bytes = bracket.start..at + 1;
                // What seemed to be rules inside this one are its parts.
                rules.retain(|inner: &Rule| inner.bytes.start < bytes.start);
                if !lines.is_empty() {
                    let words: Vec<_> = text[bytes.clone()].split_whitespace().collect();
                    let text = words.join(" ");
                    rules.push(Rule { lines, text, bytes });
                }
            }
            _ => {}
        }
    }
    rules
}

fn is_rule(text: &str, tuple: &Bracket, around: Option<&Bracket>) -> bool {
    let is_call =
        text[..tuple.start].ends_with(|last: char| last.is_alphanumeric() || "_)]".contains(last));
    let first = text[tuple.start + 1..].trim_start();
    let starts_with_value =
        first.starts_with(|first: char| first.is_ascii_digit() || "'\"-".contains(first));
    around.is_some_and(|bracket| bracket.holds_rules)
        && tuple.commas > 0
        && !is_call
        && !starts_with_value
}

/// Each byte outside strings and comments, after its offset and its line.
fn code_letters(text: &str) -> Vec<(usize, u32, u8)> {
    let bytes = text.as_bytes();
    let mut letters = Vec::new();
    let mut line = 1;
    // What ends the string or the comment that is being passed over.
    let mut closing: Option<&[u8]> = None;
    let mut at = 0;
    while let Some(&letter) = bytes.get(at) {
        let rest = &bytes[at..];
        let mut length = 1;
        match closing {
            Some(end) if rest.starts_with(end) => {
                length = end.len();
                closing = None;
            }
            Some(end) if letter == b'\\' && end != b"\n" => length = rest.len().min(2),
            Some(_) => {}
            None if letter == b'#' => closing = Some(b"\n"),
            None if letter == b'\'' || letter == b'"' => {
                length = if rest.starts_with(&[letter; 3]) { 3 } else { 1 };
                closing = Some(&rest[..length]);
            }
            None => letters.push((at, line, letter)),
        }
        line += rest[..length].iter().filter(|&&byte| byte == b'\n').count() as u32;
        at += length;
    }
    letters
}

/// Adds to `edited` the files with probes for the rules of `files`. `read` gives a file that is not
/// there yet. Gives `None` if Mesa's generator is not as expected.
pub(super) fn add_probes<'a>(
    files: &[&'a ChangedFile],
    edited: &mut BTreeMap<&'a str, String>,
    read: impl Fn(&str) -> Option<String>,
) -> Option<()> {
    let mut functions = String::new();
    let mut count = 0;
    for file in files.iter().filter(|file| !file.rules.is_empty()) {
        let mut text = String::new();
        let mut copied = 0;
        for rule in &file.rules {
            count += 1;
            text += &file.text[copied..rule.bytes.start];
            // It stays a tuple of the same items, whatever the script does with it.
            text += &format!(
                "type('Rule', (tuple,), {{'probe': {count}}})({})",
                &file.text[rule.bytes.clone()]
            );
            copied = rule.bytes.end;
            functions += &format!(
                "#line {} {:?}\nstatic __attribute__((noinline)) void shaderstat_rule_{count}(void) \
                 {{ __asm__ volatile(\"\" : : \"i\"({count})); }}\n",
                rule.lines[0], file.path
            );
        }
        edited.insert(&file.path, text + &file.text[copied..]);
    }
    if count > 0 {
        let search = edited.remove(SEARCH).or_else(|| read(SEARCH))?;
        edited.insert(SEARCH, with_calls(&search, &functions, count)?);
        edited.insert(GENERATOR, with_notes(&read(GENERATOR)?)?);
    }
    Some(())
}

fn with_notes(generator: &str) -> Option<String> {
    let start = generator.find(CONDITION_IN_GENERATOR)?;
    let indent = generator[..start].rsplit('\n').next()?;
    let numbering = format!(
        "if hasattr(transform, 'probe'): self.condition = \
         '(shaderstat_rule = %d, (%s))' % (transform.probe, self.condition)\n{indent}{CONDITION_IN_GENERATOR}"
    );
    let noting = format!(
        "{{ extern __thread unsigned short shaderstat_rules[]; unsigned short shaderstat_rule = 0; \
         {CONDITION_IN_TEMPLATE} STATIC_ASSERT(${{index}} < {MAX_CONDITIONS}); shaderstat_rules[${{index}}] = shaderstat_rule; }}"
    );
    generator.contains(CONDITION_IN_TEMPLATE).then(|| {
        let numbered = generator.replace(CONDITION_IN_GENERATOR, &numbering);
        numbered.replace(CONDITION_IN_TEMPLATE, &noting)
    })
}

/// The call goes on the line that opens the block for a rule that fired, so that no line moves.
fn with_calls(search: &str, functions: &str, count: usize) -> Option<String> {
    let test = search.find(CONDITION_IN_SEARCH)?;
    let (before, after) = search.split_at(test + search[test..].find('{')? + 1);
    let cases: String = (1..=count)
        .map(|number| format!("case {number}: shaderstat_rule_{number}(); break;\n"))
        .collect();
    Some(format!(
        "void shaderstat_fired(unsigned condition);\n#line 1\n\
         {before} shaderstat_fired(xform->condition_offset);{after}\n{functions}#line 1 \"probes\"\n\
         __thread unsigned short shaderstat_rules[{MAX_CONDITIONS}];\n\
         __attribute__((noinline)) void shaderstat_fired(unsigned condition) {{\n\
         switch (shaderstat_rules[condition]) {{\n{cases}}}\n}}\n"
    ))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    #[test]
    fn rules_are_told_from_other_tuples() {
        let text = "rules = [\n\
            (('iadd', a, 0), a), # (('not', a), rule)\n\
            (('fadd(is_used_once)', a, ')'),\n\
            ('ffma', [(x, 1)][0], b), 'options->fuse'),\n\
            ]\n\
            for op, size in [(first, 8), ('second', 16)]:\n\
            \trules.append((ldexp(op), call(a, b)))\n\
            names = [('a', 1), call(b, c)]\n";
        let found = |hunk: Range<u32>| {
            let rules = rules_in(text, &[hunk]).into_iter();
            rules.map(|rule| rule.lines).collect::<Vec<_>>()
        };
        assert_eq!(found(1..9), [vec![2], vec![3, 4], vec![7]]);
        assert_eq!(found(4..5), [[4]]);
    }

    proptest! {
        #![proptest_config(seeded(512))]

        #[test]
        fn rules_never_overlap(text in "[\\[\\](),'\"#\\\\aé\n ]{0,40}") {
            let rules = rules_in(&text, std::slice::from_ref(&(1..50)));
            prop_assert!(rules.is_sorted_by(|one, next| one.bytes.end <= next.bytes.start));
        }
    }
}
