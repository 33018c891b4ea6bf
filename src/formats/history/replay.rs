//! Walks along a track, and knows the results at each point.

use anyhow::Result;

use super::{Snapshot, Track, changes};
use crate::model::Provenance;

#[derive(Clone, Default)]
pub struct Replay {
    pub snapshot: Snapshot,
    /// The provenance of the last commit that was built.
    pub provenance: Provenance,
}

impl Replay {
    pub fn at(track: &Track, index: usize) -> Result<Self> {
        let mut replay = Self::default();
        let path = track.path_to(index);
        let last_whole_run = path
            .iter()
            .rposition(|&point| track.points[point].run.is_some());
        for &index in &path[last_whole_run.unwrap_or(0)..] {
            replay.advance(track, index, None)?;
        }
        Ok(replay)
    }

    /// Goes on to the next point, and gives every app with the pipelines that changed there: as
    /// they were, and as they are. Returns `None` if none did.
    pub fn step(&mut self, track: &Track, index: usize) -> Result<Option<[Snapshot; 2]>> {
        let point = &track.points[index];
        if point.run.is_some() {
            let old = std::mem::take(&mut self.snapshot);
            self.advance(track, index, None)?;
            return Ok(Some([
                old.beyond(&self.snapshot),
                self.snapshot.beyond(&old),
            ]));
        }
        if point.changes.is_none() {
            self.advance(track, index, None)?;
            return Ok(None);
        }
        let mut touched = [self.snapshot.without_pipelines(), Snapshot::default()];
        self.advance(track, index, Some(&mut touched))?;
        let [old, mut new] = touched;
        for (path, app) in &self.snapshot.apps {
            new.apps.entry(path.clone()).or_default().is_unreadable = app.is_unreadable;
        }
        Ok(Some([old, new]))
    }

    pub(super) fn advance(
        &mut self,
        track: &Track,
        index: usize,
        touched: Option<&mut [Snapshot; 2]>,
    ) -> Result<()> {
        let point = &track.points[index];
        if point.run.is_some() {
            self.snapshot = Snapshot::default();
        }
        if let Some(name) = point.file() {
            track.with_file(name, |text| {
                self.provenance = changes::provenance(text)?;
                changes::apply(text, &mut self.snapshot, touched)
            })?;
        }
        if let Some([version, build]) = point.driver.clone() {
            self.provenance.version = version;
            self.provenance.build = build;
            self.provenance.revision = Some(point.commit.clone());
        }
        Ok(())
    }
}
