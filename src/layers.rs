//! Tests that imports point one way, as the table in docs/development/README.md says.

use std::fs;
use std::path::Path;

use regex::Regex;
use walkdir::WalkDir;

/// A module may import those in later rows, and those later in its own row.
const LAYERS: [&str; 16] = [
    "cli",
    "study history reduce inspect baseline message doctor",
    "report",
    "measure",
    "request",
    "gate diff",
    "engine",
    "pool",
    "worker backend",
    "build",
    "corpus shaders passed_over meter foz spirv",
    "cache",
    "driver settings",
    "formats",
    "events model",
    "files digest process words",
];

/// Each source file's path below `src/`, and its code without the tests.
fn sources() -> Vec<(String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut sources = Vec::new();
    for entry in WalkDir::new(&root).into_iter().map(Result::unwrap) {
        let name = entry
            .path()
            .strip_prefix(&root)
            .unwrap()
            .display()
            .to_string();
        let is_test = ["test", "stand_in", "layers"]
            .iter()
            .any(|part| name.contains(part));
        if name.ends_with(".rs") && !is_test && !["lib.rs", "main.rs"].contains(&name.as_str()) {
            let text = fs::read_to_string(entry.path()).unwrap();
            let code = text.split("mod tests {").next().unwrap_or_default();
            sources.push((name, code.to_owned()));
        }
    }
    sources
}

#[test]
fn imports_point_down_the_table() {
    let order: Vec<_> = LAYERS.iter().flat_map(|row| row.split(' ')).collect();
    let rank = |module: &str| {
        order
            .iter()
            .position(|known| *known == module)
            .unwrap_or_else(|| panic!("{module} is in no layer"))
    };
    let import = Regex::new(r"\bcrate::(\w+|\{[^}]*\})").unwrap();
    let mut upward = Vec::new();
    for (name, code) in sources() {
        let own = name.split(['/', '.']).next().unwrap();
        for found in import.captures_iter(&code) {
            for imported in found[1].trim_matches(['{', '}']).split(',').map(str::trim) {
                if !imported.is_empty() && rank(imported) < rank(own) {
                    upward.push(format!("{name} imports {imported}"));
                }
            }
        }
    }
    assert_eq!(upward, [""; 0]);
}

#[test]
fn only_the_command_line_uses_clap() {
    let mut users = sources();
    users.retain(|(name, code)| !name.starts_with("cli/") && code.contains("clap::"));
    assert_eq!(
        users.into_iter().map(|(name, _)| name).collect::<Vec<_>>(),
        [""; 0]
    );
}
