//! What the script reads: the affected shaders and their code, as gzipped JSON in base64.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io::Write;

use anyhow::Result;
use base64::{Engine, engine::general_purpose::STANDARD as BASE64};
use flate2::{Compression, write::GzEncoder};
use serde::Serialize;

use super::{Report, ShaderCode, keys_to_illustrate};
use crate::diff::{Comparison, Pair, Statistic};
use crate::model::Amount;

/// The bytes of the page that the tables of all GPUs may take together.
pub const PAGE_BUDGET: usize = 6_000_000;
/// More rows would keep a browser busy for too long, however well they compress.
const MAX_ROWS: usize = 100_000;

pub struct PackedRows {
    pub base64: String,
    /// The count of affected shaders that it holds.
    pub kept: usize,
}

/// It is stored by column, which compresses well and is quick to parse.
#[derive(Serialize)]
struct AffectedTable<'a> {
    apps: Vec<&'a str>,
    /// For each row, an index into `apps`.
    app: Vec<usize>,
    /// For each row, what follows the app in its key: `hash/stage`.
    shader: Vec<String>,
    statistics: Vec<StatisticColumn<'a>>,
    code: &'a [ShaderCode],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct StatisticColumn<'a> {
    name: &'a str,
    /// A counter has no direction.
    more_is_better: Option<bool>,
    before: Vec<Option<Amount>>,
    delta: Vec<Option<Amount>>,
}

/// An affected shader, with its place in the order of keys.
#[derive(Clone, Copy)]
struct PlacedPair<'a> {
    place: usize,
    pair: &'a Pair<'a>,
}

/// Keeps every affected shader if they fit in `budget` bytes, and else those that changed most.
pub fn pack(report: &Report, budget: usize) -> Result<PackedRows> {
    let mut shaders: Vec<PlacedPair> = report
        .comparison
        .changed()
        .enumerate()
        .map(|(place, pair)| PlacedPair { place, pair })
        .collect();
    let mut kept = shaders.len().min(MAX_ROWS);
    // Ranking is slow, so it waits until some shaders have to go.
    let mut required = None;
    loop {
        if kept < shaders.len() {
            let least = *required.get_or_insert_with(|| rank(report, &mut shaders));
            kept = kept.max(least);
        }
        let mut rows = shaders[..kept].to_vec();
        rows.sort_unstable_by_key(|row| row.place);
        let pairs: Vec<&Pair> = rows.into_iter().map(|row| row.pair).collect();
        let base64 = encode(report, &pairs)?;
        if base64.len() <= budget || kept <= required.unwrap_or(0) {
            return Ok(PackedRows { base64, kept });
        }
        kept = (kept as f64 * budget as f64 / base64.len() as f64 * 0.95) as usize;
    }
}

/// Puts first the shaders that the page names elsewhere, and returns their count. The others follow
/// in the order of their largest relative change.
fn rank(report: &Report, shaders: &mut [PlacedPair]) -> usize {
    let comparison = &report.comparison;
    let named: HashSet<String> = keys_to_illustrate(report).into_iter().collect();
    shaders.sort_by_cached_key(|shader| {
        let is_named = named.contains(&comparison.key(shader.pair));
        // Floats that are not negative sort as their bits do.
        let size = largest_change(comparison, shader.pair).to_bits();
        std::cmp::Reverse((is_named, size))
    });
    named.len()
}

fn largest_change(comparison: &Comparison, pair: &Pair) -> f64 {
    comparison
        .statistics()
        .iter()
        .filter_map(|statistic| statistic.change(pair))
        .map(|change| change.percent().abs())
        .fold(0.0, f64::max)
}

fn column<'a>(statistic: &Statistic<'a>, pairs: &[&Pair]) -> StatisticColumn<'a> {
    let mut column = StatisticColumn {
        name: statistic.name,
        more_is_better: (!statistic.is_counter()).then_some(statistic.more_is_better),
        before: Vec::with_capacity(pairs.len()),
        delta: Vec::with_capacity(pairs.len()),
    };
    for pair in pairs {
        let change = statistic.change(pair);
        column.before.push(change.map(|change| change.before));
        column.delta.push(change.map(|change| change.delta()));
    }
    column
}

fn encode(report: &Report, pairs: &[&Pair]) -> Result<String> {
    let comparison = &report.comparison;
    let name = |app: usize| comparison.apps()[app].name.as_str();
    let apps: BTreeSet<usize> = pairs.iter().map(|pair| pair.app()).collect();
    let places: HashMap<usize, usize> = apps.iter().copied().zip(0..).collect();
    let statistics = comparison
        .statistics()
        .iter()
        .map(|statistic| column(statistic, pairs));
    let table = AffectedTable {
        apps: apps.iter().map(|&app| name(app)).collect(),
        app: pairs.iter().map(|pair| places[&pair.app()]).collect(),
        shader: pairs
            .iter()
            .map(|pair| comparison.key(pair).split_off(name(pair.app()).len() + 1))
            .collect(),
        statistics: statistics.collect(),
        code: &report.code,
    };
    packed(&serde_json::to_vec(&table)?)
}

/// Compresses `json` for the script's `unpack`.
pub fn packed(json: &[u8]) -> Result<String> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(json)?;
    Ok(BASE64.encode(encoder.finish()?))
}

#[cfg(test)]
mod tests {
    use flate2::read::GzDecoder;
    use serde_json::Value;

    use super::*;
    use crate::diff::Filter;
    use crate::formats::testing::table;
    use crate::report::Options;

    #[test]
    fn past_its_budget_it_keeps_the_largest_changes_and_the_featured_shaders() {
        let run = |value: fn(u64) -> u64| {
            let rows: Vec<String> = (1..=2000)
                .map(|index| format!("a,{index:x},vertex,{}", value(index)))
                .collect();
            table(
                "Instructions",
                &rows.iter().map(String::as_str).collect::<Vec<_>>(),
            )
        };
        // The first is the only one that is helped, and so is featured though it changes least.
        let base = run(|_| 1000);
        let head = run(|index| if index == 1 { 999 } else { 1000 + index });
        let comparison = Comparison::new(&base, &head, &Filter::default()).unwrap();
        let report = Report::new(comparison, Options::default()).unwrap();
        assert_eq!(pack(&report, PAGE_BUDGET).unwrap().kept, 2000);
        assert_eq!(
            pack(&report, 0).unwrap().kept,
            keys_to_illustrate(&report).len()
        );

        let PackedRows { base64, kept } = pack(&report, 3000).unwrap();
        assert!(base64.len() <= 3000 && (100..2000).contains(&kept));
        let zipped = BASE64.decode(base64).unwrap();
        let table: Value = serde_json::from_reader(GzDecoder::new(&zipped[..])).unwrap();
        let expected = [-1].into_iter().chain(2002 - kept as i64..=2000);
        assert_eq!(table["statistics"][0]["delta"], Value::from_iter(expected));
    }
}
