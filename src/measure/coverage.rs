//! Finds out which of the lines that the head changes in the driver the corpus runs.
//!
//! It takes a build of its own, whose statistics are not used.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};

use super::{Measured, Measurer, Plan, Plans};
use crate::build::Commit;
use crate::build::probes::{self, ChangedFile, Language};
use crate::engine::StartedSide;
use crate::model::{CoveredLine, Hunk, LineCoverage, Obstacle, Unmeasured};
use crate::words::counted;
use crate::worker::breakpoints::{Breakpoints, WatchedLibrary};

const NEEDS_SOURCES: &str =
    "--coverage needs to know the source of both sides; name them as rev:REV or worktree";
/// If the driver does not build with probes in all files, it may with those in fewer kinds.
const ATTEMPTS: [&[Language]; 3] = [
    &[Language::Source, Language::Header, Language::Rules],
    &[Language::Source, Language::Rules],
    &[Language::Source],
];

/// For each file, the index of each of its changed lines that has code.
type LineIndices = Vec<BTreeMap<u32, usize>>;

impl Measurer<'_> {
    /// Fails before the slow work if coverage is asked for and cannot be measured.
    pub(super) fn check_coverage(&self, plans: &Plans) -> Result<()> {
        if !self.request.asks_coverage {
            return Ok(());
        }
        let may_have_source = |plan: &Plan| plan.commit.is_some() || plan.side().is_none();
        ensure!(
            plans.head.commit.is_some() && plans.all().all(may_have_source),
            NEEDS_SOURCES
        );
        Ok(())
    }

    /// Adds the coverage to the head's run if it is wanted, and else suggests it where it would help.
    pub fn add_coverage(&self, plan: &Plan, base: &Measured, head: &mut Measured) -> Result<()> {
        let policy = self.request.policy.as_ref();
        let is_wanted = self.request.asks_coverage
            || policy.is_some_and(|policy| policy.min_coverage.is_some());
        if is_wanted {
            if !self.request.work.is_first_glance {
                head.run.second_look.coverage = self.coverage(plan, base, head)?;
            }
        } else if let (Some(earlier), Some(later)) = (&base.commit, &head.commit)
            && earlier.tree != later.tree
            && head
                .run
                .second_look
                .code
                .as_ref()
                .is_some_and(|changes| changes.is_empty())
            && !self.has_suggested_coverage.replace(true)
        {
            self.events().note(format_args!(
                "{later} affects no shader; --coverage tells whether the corpus ran its changed lines at all"
            ));
        }
        Ok(())
    }

    /// `plan` is for the head's target. Gives `None` if a side's source is unknown, and only the settings ask.
    pub fn coverage(
        &self,
        plan: &Plan,
        base: &Measured,
        head: &Measured,
    ) -> Result<Option<LineCoverage>> {
        let (Some(earlier), Some(later)) = (self.source_of(base), &head.commit) else {
            ensure!(!self.request.asks_coverage, NEEDS_SOURCES);
            return Ok(None);
        };
        ensure!(
            Breakpoints::ARE_POSSIBLE,
            "coverage can be measured only on x86-64; the compilers of all GPUs run there"
        );
        let files = probes::changed_files(self.builder.repository()?, &earlier, later)?;
        let mut coverage = LineCoverage::default();
        let mut measured: &[Language] = &[];
        let mut tried = 0;
        for languages in ATTEMPTS {
            let chosen: Vec<_> = files
                .iter()
                .filter(|file| languages.contains(&file.language))
                .collect();
            if chosen.is_empty() || std::mem::replace(&mut tried, chosen.len()) == chosen.len() {
                continue;
            }
            if let Some(side) = self.start_with_probes(plan, later, &chosen)? {
                coverage = self.watch(plan, &side, &chosen)?;
                measured = languages;
                break;
            }
        }
        for file in files
            .iter()
            .filter(|file| !measured.contains(&file.language))
        {
            let reason = match file.language {
                Language::None => Obstacle::NoSource,
                Language::Other => Obstacle::OtherLanguage,
                Language::Source | Language::Header | Language::Rules => Obstacle::DoesNotBuild,
            };
            coverage
                .unmeasured
                .push(unmeasured(file, Vec::new(), reason));
        }
        Ok(Some(coverage))
    }

    /// A saved run may name the commit that it was made of.
    fn source_of(&self, measured: &Measured) -> Option<Commit> {
        if measured.commit.is_some() {
            return measured.commit.clone();
        }
        let provenance = measured
            .run
            .provenance
            .as_ref()
            .filter(|known| known.edits.is_none())?;
        let repository = self.builder.repository().ok()?;
        repository.commit(provenance.revision.as_ref()?).ok()
    }

    fn start_with_probes(
        &self,
        plan: &Plan,
        head: &Commit,
        files: &[&ChangedFile],
    ) -> Result<Option<StartedSide>> {
        let Some(commit) = probes::with_probes(self.builder.repository()?, head, files)? else {
            return Ok(None);
        };
        let side = plan.side().context(NEEDS_SOURCES)?.clone();
        let plan = plan.varied("coverage".to_owned(), side, Some(commit));
        Ok(self.try_start(&plan)?.ok())
    }

    fn watch(
        &self,
        plan: &Plan,
        side: &StartedSide,
        files: &[&ChangedFile],
    ) -> Result<LineCoverage> {
        let mut coverage = LineCoverage::default();
        let Some(sites) = Sites::find(side, files)? else {
            let all = files
                .iter()
                .map(|file| unmeasured(file, Vec::new(), Obstacle::NoLineTables));
            coverage.unmeasured.extend(all);
            return Ok(coverage);
        };
        let view = &plan.view;
        let mut hits = Vec::new();
        if sites.count > 0 {
            let lines = counted(sites.count, "changed line");
            self.events()
                .step(side.labelled(format_args!("watching {lines}")));
            let watched =
                view.engine
                    .watch_lines(side, &view.picks, sites.libraries, sites.count)?;
            coverage.unfinished = watched.unfinished;
            hits = watched.lines;
        }
        for (index, file) in files.iter().enumerate() {
            if !sites.is_in_driver[index] && file.language != Language::Rules {
                coverage
                    .unmeasured
                    .push(unmeasured(file, Vec::new(), Obstacle::NotInDriver));
                continue;
            }
            let mut without_code = Vec::new();
            for numbers in file.telling_lines() {
                let mut lines = Vec::new();
                for number in numbers {
                    let rule = file.rules.iter().find(|rule| rule.lines.contains(&number));
                    match sites.indices[index].get(&number).map(|&line| &hits[line]) {
                        Some(hits) => lines.push(CoveredLine {
                            number,
                            pipelines: hits.pipelines,
                            smallest: hits.smallest.map(|pipeline| view.corpus().key(pipeline)),
                            ran_at_start: hits.ran_at_start,
                            rule: rule.map(|rule| rule.text.clone()),
                        }),
                        None if rule.is_some() => {}
                        None => without_code.push(number),
                    }
                }
                if !lines.is_empty() {
                    let path = file.path.clone();
                    coverage.hunks.push(Hunk { path, lines });
                }
            }
            if !without_code.is_empty() {
                coverage
                    .unmeasured
                    .push(unmeasured(file, without_code, Obstacle::NoCode));
            }
        }
        Ok(coverage)
    }
}

/// Where the changed lines are in a side's libraries.
struct Sites {
    libraries: Vec<WatchedLibrary>,
    indices: LineIndices,
    count: usize,
    is_in_driver: Vec<bool>,
}

impl Sites {
    /// Gives `None` if no library has line tables.
    fn find(side: &StartedSide, files: &[&ChangedFile]) -> Result<Option<Self>> {
        let launch = &side.workers.launch;
        launch.copies.make()?;
        let mut libraries = launch
            .gl
            .as_ref()
            .map_or_else(Vec::new, |gl| gl.setup.libraries.clone());
        if !libraries.contains(&launch.library) {
            libraries.push(launch.library.clone());
        }
        let paths: Vec<_> = files.iter().map(|file| file.path.as_str()).collect();
        let mut sites = Self {
            libraries: Vec::new(),
            indices: vec![BTreeMap::new(); files.len()],
            count: 0,
            is_in_driver: vec![false; files.len()],
        };
        let mut has_tables = false;
        for path in libraries {
            let tables = probes::line_addresses(&path, &paths)?;
            has_tables |= tables.is_some();
            let mut addresses = Vec::new();
            for (index, table) in tables.iter().flatten().enumerate() {
                sites.is_in_driver[index] |= !table.is_empty();
                for number in files[index].telling_lines().into_iter().flatten() {
                    let Some(starts) = table.get(&number) else {
                        continue;
                    };
                    let line = *sites.indices[index].entry(number).or_insert(sites.count);
                    sites.count = sites.count.max(line + 1);
                    addresses.extend(starts.iter().map(|&address| (address, line)));
                }
            }
            sites.libraries.push(WatchedLibrary { path, addresses });
        }
        Ok(has_tables.then_some(sites))
    }
}

fn unmeasured(file: &ChangedFile, lines: Vec<u32>, reason: Obstacle) -> Unmeasured {
    let path = file.path.clone();
    Unmeasured {
        path,
        lines,
        reason,
    }
}
