//! The variants of a `[[shaders]]` table: those that it lists, and the product of its matrix.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use crate::model::ShaderOptions;

/// ggml, which has the most that we know of, makes about 2,000 from all its files together.
const MAX_VARIANTS: usize = 20_000;

pub(super) type Variants = BTreeMap<String, ShaderOptions>;

fn is_plain(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || matches!(letter, '_' | '-')
}

pub(super) fn check_name(name: &str) -> Result<()> {
    ensure!(
        !name.is_empty() && name.chars().all(is_plain),
        "`{name}` goes into keys, so name the variant with letters, digits, _ and -"
    );
    Ok(())
}

/// The name of the variant in which the macro or constant `subject` has `value`.
pub(super) fn name_for(subject: &str, value: &str) -> String {
    format!("{subject}_{value}").replace(|letter| !is_plain(letter), "_")
}

/// Each way of taking one variant from every axis. A later axis overrides an earlier one.
pub(super) fn product(axes: Vec<Variants>) -> Result<Variants> {
    let count = axes
        .iter()
        .map(Variants::len)
        .fold(1, usize::saturating_mul);
    ensure!(
        count <= MAX_VARIANTS,
        "its matrix is over the limit of {MAX_VARIANTS} variants; split the table, or shorten an axis"
    );
    let mut axes = axes.into_iter();
    let mut variants = axes.next().unwrap_or_default();
    for axis in axes {
        let mut longer = Variants::new();
        for (start, options) in &variants {
            for (end, more) in &axis {
                let name = format!("{start}-{end}");
                let twin = longer.insert(name.clone(), options.clone().overridden_by(more));
                ensure!(
                    twin.is_none(),
                    "two of its variants are named {name}; rename one"
                );
            }
        }
        variants = longer;
    }
    Ok(variants)
}
