//! Families of pipelines that share work, and how they are dealt out to shards.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use super::app::PipelineSource;
use super::{Content, Corpus};
use crate::model::Shard;

/// What any pipeline costs beyond its SPIR-V, in bytes of SPIR-V.
const BASE_WEIGHT: u64 = 1000;

/// Sorts `picks` into families that share work: identical pipelines, and libraries with their
/// links. Within a family a library comes just before the links in which it is the largest.
fn families(corpus: &Corpus, picks: &[usize]) -> Vec<Vec<usize>> {
    let mut leaders: Vec<usize> = (0..picks.len()).collect();
    let mut first_with: HashMap<u64, usize> = HashMap::new();
    for (position, &pipeline) in picks.iter().enumerate() {
        let Some(&own) = corpus.content(pipeline) else {
            continue;
        };
        for content in [own].into_iter().chain(shader_libraries(corpus, pipeline)) {
            let first = *first_with.entry(content.digest.short()).or_insert(position);
            let left = leader(&mut leaders, first);
            let right = leader(&mut leaders, position);
            leaders[left.max(right)] = left.min(right);
        }
    }
    let mut families = vec![Vec::new(); picks.len()];
    for (position, &pipeline) in picks.iter().enumerate() {
        families[leader(&mut leaders, position)].push(pipeline);
    }
    families.retain(|family| !family.is_empty());
    for family in &mut families {
        family.sort_by_cached_key(|&pipeline| {
            let largest = shader_libraries(corpus, pipeline)
                .into_iter()
                .max_by_key(|library| library.weight);
            let is_link = largest.is_some();
            let leading = largest.or(corpus.content(pipeline).copied());
            (leading.map(|content| content.digest), is_link)
        });
    }
    families
}

/// The same, with twins in one family too: pipelines that have the same shader modules. Shards do
/// not heed those, since one shader with many variants would leave the shards uneven.
pub fn families_with_twins(corpus: &Corpus, picks: &[usize]) -> Vec<Vec<usize>> {
    let mut joined: Vec<Vec<usize>> = Vec::new();
    let mut first_with = HashMap::new();
    for family in families(corpus, picks) {
        let modules = match (corpus.source_of(family[0]), corpus.content(family[0])) {
            (PipelineSource::Archive { part, .. }, Some(content)) if family.len() == 1 => {
                Some(part.graph.modules(content))
            }
            _ => None,
        };
        let next = joined.len();
        match joined.get_mut(modules.map_or(next, |key| *first_with.entry(key).or_insert(next))) {
            Some(twins) => twins.extend(family),
            None => joined.push(family),
        }
    }
    joined
}

/// The root of a disjoint-set forest, halving the path on the way.
fn leader(leaders: &mut [usize], mut member: usize) -> usize {
    while leaders[member] != member {
        leaders[member] = leaders[leaders[member]];
        member = leaders[member];
    }
    member
}

/// The libraries of a pipeline that hold shaders. Those without are cheap, and nearly every link
/// shares them.
fn shader_libraries(corpus: &Corpus, pipeline: usize) -> Vec<Content> {
    match (corpus.source_of(pipeline), corpus.content(pipeline)) {
        (PipelineSource::Archive { part, .. }, Some(content)) => {
            let libraries = part.graph.libraries(content);
            libraries.filter(|library| library.weight > 0).collect()
        }
        _ => Vec::new(),
    }
}

/// The picks that fall to `shard`. Each family, heaviest first, goes to the shard that has least so far.
pub fn share_of(shard: Shard, corpus: &Corpus, picks: &[usize]) -> Vec<usize> {
    let mut weighed: Vec<_> = families(corpus, picks)
        .into_iter()
        .map(|family| (Reverse(weight_of(corpus, &family)), family))
        .collect();
    weighed.sort();
    let mut loads: BinaryHeap<_> = (1..=shard.count).map(|index| Reverse((0, index))).collect();
    let mut share = Vec::new();
    for (Reverse(weight), family) in weighed {
        let Some(Reverse((load, index))) = loads.pop() else {
            break;
        };
        loads.push(Reverse((load + weight, index)));
        if index == shard.index {
            share.extend(family);
        }
    }
    share.sort_unstable();
    share
}

/// Identical pipelines are compiled once, so they count once.
fn weight_of(corpus: &Corpus, family: &[usize]) -> u64 {
    let distinct: HashMap<_, _> = family
        .iter()
        .filter_map(|&pipeline| corpus.content(pipeline))
        .map(|content| (content.digest, content.weight))
        .collect();
    let total: u64 = distinct.values().map(|weight| weight + BASE_WEIGHT).sum();
    total.max(1)
}
