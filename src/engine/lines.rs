//! Compiles pipelines under breakpoints, to learn which of them run each of some lines.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufReader, Read};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::identity::Identity;
use super::record::Copies;
use super::{Engine, Order, Picks, StartedSide};
use crate::digest::Digest;
use crate::driver::Variables;
use crate::model::FailureKind;
use crate::process::no_room;
use crate::worker::breakpoints::{Breakpoints, WatchedLibrary};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct LineHits {
    pub pipelines: usize,
    /// The index of the smallest of them in the corpus.
    pub smallest: Option<usize>,
    pub ran_at_start: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Hits {
    pub lines: Vec<LineHits>,
    /// How many pipelines were stopped, or never begun, for a cause outside the compiler.
    pub unfinished: usize,
}

impl Engine {
    /// The addresses in `libraries` belong to lines with an index below `lines`.
    pub fn watch_lines(
        &self,
        side: &StartedSide,
        picks: &Picks,
        libraries: Vec<WatchedLibrary>,
        lines: usize,
    ) -> Result<Hits> {
        let cache = &self.options.cache;
        side.catch_up();
        side.workers.dismiss();
        let mut identity = Identity::of(side, cache)?;
        let addresses: Vec<_> = libraries.iter().map(|library| &library.addresses).collect();
        let contents: Vec<_> = picks
            .pipelines
            .iter()
            .map(|&pipeline| (pipeline, self.digest(pipeline)))
            .collect();
        let question = Digest::of([postcard::to_stdvec(&(addresses, lines, contents))?]);
        if let Some(identity) = &identity
            && let Some(bytes) = cache.listing(identity.key_of(question))
            && let Ok((conditions, hits)) = postcard::from_bytes::<(Vec<&[u8]>, Hits)>(&bytes)
            && conditions.into_iter().all(identity.condition_test())
        {
            return Ok(hits);
        }

        let scratch = side.workers.launch.scratch.path();
        let map = tempfile::NamedTempFile::new_in(scratch).with_context(|| no_room(scratch))?;
        let row_size = lines.div_ceil(8);
        map.as_file()
            .set_len(((self.corpus.pipelines.len() + 1) * row_size) as u64)?;
        let mut watched = side.with_variables(&Variables::new());
        watched.workers.setup.breakpoints = Some(Breakpoints {
            libraries,
            map: map.path().to_owned(),
            row_size,
        });
        let copies = Copies::among(&self.corpus, &picks.pipelines);
        let order = Order {
            sides: &[&watched],
            pipelines: &copies.originals,
            ..Order::default()
        };
        let mut unfinished = 0;
        let mut conditions = Some(BTreeSet::new());
        side.listen_for_changes();
        self.compile(order, |done| {
            let kind = done.outcome.err().map(|failure| failure.kind);
            if let Some(FailureKind::TimedOut | FailureKind::OutOfMemory | FailureKind::NotTried) =
                kind
            {
                unfinished += 1;
            }
            match (&mut conditions, identity.as_mut().zip(done.exposure)) {
                (Some(known), Some((identity, exposure))) => {
                    known.insert(identity.condition(&exposure));
                }
                _ => conditions = None,
            }
        })?;

        let hits = Hits {
            lines: self.read_map(map.as_file(), &copies, lines)?,
            unfinished,
        };
        if self.ensure_steady(side)?
            && let Some((identity, conditions)) = identity.zip(conditions)
        {
            let value = postcard::to_stdvec(&(conditions, &hits))?;
            cache.keep_listings(&[(identity.key_of(question), value)]);
        }
        Ok(hits)
    }

    fn read_map(&self, map: &File, copies: &Copies, lines: usize) -> Result<Vec<LineHits>> {
        let mut map = BufReader::new(map);
        let mut row = vec![0; lines.div_ceil(8)];
        let mut hits = vec![LineHits::default(); lines];
        let weight = |pipeline: usize| self.corpus.content(pipeline).map(|content| content.weight);
        for pipeline in [None]
            .into_iter()
            .chain((0..self.corpus.pipelines.len()).map(Some))
        {
            map.read_exact(&mut row)?;
            for line in (0..lines).filter(|line| row[line / 8] & (1 << (line % 8)) != 0) {
                let hits = &mut hits[line];
                let Some(pipeline) = pipeline else {
                    hits.ran_at_start = true;
                    continue;
                };
                hits.pipelines += copies.of(pipeline).count();
                if hits
                    .smallest
                    .is_none_or(|known| weight(pipeline) < weight(known))
                {
                    hits.smallest = Some(pipeline);
                }
            }
        }
        Ok(hits)
    }
}
