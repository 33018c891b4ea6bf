//! What can be told of a shell script without running it.

use std::env;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::files;

const SHELLS: [&str; 5] = ["sh", "bash", "dash", "ksh", "zsh"];
/// After these, a word may name a file that no other word shows.
const OPAQUE_WORDS: [&str; 9] = [
    ".", "source", "cd", "pushd", "eval", "find", "xargs", "read", "for",
];

fn is_shell(program: &str) -> bool {
    SHELLS.contains(&files::name_of(Path::new(program)).as_str())
}

/// `line` is the first of a script, such as `#!/usr/bin/env bash`.
fn names_shell(line: &str) -> bool {
    line.split([' ', '/']).any(is_shell)
}

/// Whether `words` start as `sh -c` does.
pub fn is_inline_script(words: &[String]) -> bool {
    let takes_text = |option: &String| option.starts_with('-') && option.ends_with('c');
    is_shell(&words[0]) && words.get(1).is_some_and(takes_text)
}

/// The text of the shell's script that `words` run in `folder`, if they run one.
pub fn script_run_by(words: &[String], folder: &Path) -> Option<String> {
    if is_inline_script(words) {
        return words.get(2).cloned();
    }
    if is_shell(&words[0]) {
        return files::script_text(&folder.join(words.get(1)?));
    }
    let text = files::script_text(Path::new(&words[0]))?;
    names_shell(text.lines().next()?).then_some(text)
}

/// The lines that are no comments.
pub fn commands(script: &str) -> impl Iterator<Item = &str> {
    let lines = script.lines();
    lines.filter(|line| !line.trim_start().starts_with('#'))
}

/// Whether every file that `script` reads stands in it as a word, or is one of its arguments.
pub fn names_all_files(script: &str) -> bool {
    /// The script's own folder, and arguments that are whole words.
    static PLAIN: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#"\$\(dirname "?\$0"?\)|[\s="]\$([0-9@*#?]|\{[0-9@]\})"?([\s;)]|$)"#;
        Regex::new(pattern).expect("the pattern is valid")
    });
    let interpreter = script
        .lines()
        .next()
        .and_then(|line| line.strip_prefix("#!"));
    if interpreter.is_some_and(|line| !names_shell(line)) {
        return false;
    }
    commands(script).all(|line| {
        // Two arguments in a row share the space between them.
        let spaced = line.replace(' ', "  ").replace("dirname  ", "dirname ");
        let rest = PLAIN.replace_all(&spaced, " ");
        let is_inherited = |after_sign: &str| {
            let name = variable_at(after_sign).0;
            !name.is_empty()
                && !name.starts_with(|letter: char| letter.is_ascii_digit())
                && !script.contains(&format!("{name}="))
                && (env::var_os(name).is_some() || after_sign.contains(":-"))
        };
        let mut words = rest.split([' ', '\t', ';', '&', '|', '(']);
        !rest.contains(['*', '?', '`'])
            && rest.split('$').skip(1).all(is_inherited)
            && !words.any(|word| OPAQUE_WORDS.contains(&word))
    })
}

/// Whether `script` can get at arguments after its source and its output.
pub fn takes_further_arguments(script: &str) -> bool {
    let signs = [
        "$@", "$*", "${@", "${*", "shift", "getopts", "$3", "$4", "${3", "${4",
    ];
    commands(script).any(|line| signs.iter().any(|sign| line.contains(sign)))
}

/// Splits what follows a `$` into the variable's name and the rest.
pub fn variable_at(text: &str) -> (&str, &str) {
    let text = text.trim_start_matches('{');
    let end = text.find(|letter: char| !letter.is_alphanumeric() && letter != '_');
    text.split_at(end.unwrap_or(text.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_script_that_works_out_no_name_is_understood() {
        for plain in [
            "#!/bin/sh\n# all *.wgsl\nexec glslc -O \"$@\"",
            "cat lib/k.wgsl \"$1\" >both.wgsl && naga both.wgsl $2",
            "glslc -I\"$(dirname \"$0\")/lib\" $1 $3 -o ${2}",
            "$HOME/bin/glslc ${LEVEL:--O} \"$@\"",
        ] {
            assert!(names_all_files(plain), "{plain}");
        }
        for opaque in [
            "cat lib/*.wgsl \"$1\"",
            "LIB=lib; cat $LIB/k.wgsl",
            "glslc $(cat flags) $1",
            "glslc @\"$1.flags\"",
            "glslc \"$1\".pre",
            "glslc ${1%.comp}.glsl",
            ". cfg/env\nglslc $1",
            "cd lib; glslc $1",
            "#!/usr/bin/env python3\nprint(1)",
        ] {
            assert!(!names_all_files(opaque), "{opaque}");
        }
    }
}
