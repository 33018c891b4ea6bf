//! Warnings that keep a report's figures from being misread.

use std::collections::{BTreeSet, HashSet};
use std::io::{self, Write};

use super::{Format, Options, Report, inputs};
use crate::diff::{Comparison, Filter, WhichRun};
use crate::model::{Notice, Origin, Provenance, Run};
use crate::words::{counted, labelled, one_line};

/// A notice, with what decides where a report shows it.
pub struct ReportNotice {
    pub notice: Notice,
    /// Whether stderr had it while the runs were made.
    pub is_told: bool,
    kind: NoticeKind,
}

#[derive(Clone, Copy)]
enum NoticeKind {
    General,
    /// One of the warnings that a run's provenance holds about its driver.
    DriverWarning,
    /// The user's own edit of the shaders, which is no news to a commit message.
    EditedShaders,
    /// The count of shaders that one side lacks. The text format lists them instead.
    OneSidedShaders,
    /// An archive that was read as far as it goes. A verdict has its own note on it.
    IncompleteInput,
    /// The corpus has inputs for another API. Beside plain text, stderr and a verdict say so.
    OtherApi,
}

impl ReportNotice {
    /// A notice that stderr has not had yet.
    pub fn new(notice: Notice) -> Self {
        Self::of_kind(NoticeKind::General, notice)
    }

    pub(super) fn told(notice: Notice) -> Self {
        Self {
            is_told: true,
            ..Self::new(notice)
        }
    }

    fn of_kind(kind: NoticeKind, notice: Notice) -> Self {
        Self {
            notice,
            is_told: false,
            kind,
        }
    }

    /// The reader of a page cannot run a command, so the page leaves advice out. A driver's warning
    /// stays whole, because a saved run holds it as one sentence and must give the same page.
    pub(super) fn for_page(&self) -> String {
        match self.kind {
            NoticeKind::DriverWarning => self.notice.to_string(),
            _ => self.notice.fact.clone(),
        }
    }
}

impl Report<'_> {
    /// Adds a notice that stderr has had already.
    pub fn add_told_notice(&mut self, notice: &Notice) {
        self.notices.push(ReportNotice::told(notice.clone()));
    }

    pub fn all_notices(&self) -> Vec<&Notice> {
        self.notices.iter().map(|entry| &entry.notice).collect()
    }

    /// Whether `format` prints `notice`. Plain text stays what report-fossil.py prints for two CSVs,
    /// and for a corpus whose only fault is an archive that is cut short, as many are.
    pub fn prints(&self, notice: &ReportNotice, format: Format) -> bool {
        match (format, notice.kind) {
            (Format::Markdown | Format::Json | Format::Html, _) => true,
            (_, NoticeKind::OtherApi) => false,
            _ if self.is_peers_text() => false,
            (Format::Commit, NoticeKind::IncompleteInput) => self.verdict.is_some(),
            (Format::Commit, NoticeKind::OneSidedShaders) => !self.block_counts_one_sided_shaders(),
            (Format::Commit, NoticeKind::EditedShaders) => false,
            (Format::Text, NoticeKind::IncompleteInput | NoticeKind::OneSidedShaders) => false,
            _ => true,
        }
    }

    pub(super) fn write_notices(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        let printed: Vec<Notice> = self
            .notices
            .iter()
            .filter(|entry| self.prints(entry, format))
            .map(|entry| entry.notice.clone())
            .collect();
        write_notices(&printed, out)
    }
}

/// Writes each notice on a line of its own, and an empty line after the last.
pub fn write_notices(notices: &[Notice], out: &mut dyn Write) -> io::Result<()> {
    if notices.is_empty() {
        return Ok(());
    }
    write_notice_lines(notices, out)?;
    writeln!(out)
}

pub(super) fn write_notice_lines(notices: &[Notice], out: &mut dyn Write) -> io::Result<()> {
    for notice in notices {
        let text = notice.to_string();
        let words: Vec<_> = text.split_whitespace().collect();
        writeln!(out, "Warning: {}", one_line(&words.join(" ")))?;
    }
    Ok(())
}

/// The notices of a report that compares two runs.
pub(super) fn of_comparison(comparison: &Comparison, options: &Options) -> Vec<ReportNotice> {
    let mut notices = labelled_driver_warnings(comparison);
    let mut misleading = Vec::new();
    misleading.extend(different_gpus(comparison));
    misleading.extend(different_driconf(comparison));
    misleading.extend(different_patterns(comparison));
    misleading.extend(different_loose_shaders(comparison));
    misleading.extend(lone_shards(comparison));
    misleading.extend(unmatched_names(comparison, options));
    notices.extend(misleading.into_iter().map(ReportNotice::new));
    notices.extend(damaged_files(comparison));
    notices.extend(other_api(comparison));
    for notice in one_sided_statistics(comparison) {
        notices.push(ReportNotice::new(notice));
    }
    if let Some(notice) = one_sided_shaders(comparison, options) {
        notices.push(ReportNotice::of_kind(NoticeKind::OneSidedShaders, notice));
    }
    if let Some(notice) = surprising_count(comparison) {
        notices.push(ReportNotice::new(notice));
    }
    notices.extend(about_inputs(comparison, options));
    // Two runs of one corpus share the notices about it.
    let mut seen = HashSet::new();
    for side in WhichRun::BOTH {
        for notice in &comparison.run(side).notices {
            if seen.insert(notice) {
                notices.push(ReportNotice::told(notice.clone()));
            }
        }
    }
    notices
}

/// The notices of a report that describes one run, which `comparison` has on both sides.
pub(super) fn of_single_run(comparison: &Comparison, options: &Options) -> Vec<ReportNotice> {
    let mut notices = unmatched_names(comparison, options);
    notices.extend_from_slice(driver_warnings(comparison.head));
    notices.into_iter().map(ReportNotice::new).collect()
}

/// The notices about one of many comparisons with one base.
pub fn notices_of_row(comparison: &Comparison) -> Vec<Notice> {
    let mut notices = driver_warnings(comparison.head).to_vec();
    notices.extend(different_gpus(comparison));
    notices.extend(one_sided_statistics(comparison));
    notices.extend(different_loose_shaders(comparison));
    notices
}

/// The warnings about a run's driver, what is wrong with its files, and what was told while it was
/// made.
pub fn notices_of_run(run: &Run) -> Vec<Notice> {
    let mut notices = driver_warnings(run).to_vec();
    let names = run.app_names();
    for (app, problem) in run.problems() {
        notices.push(Notice::warning(labelled(&names[app], problem)));
    }
    notices.extend_from_slice(&run.notices);
    notices
}

fn driver_warnings(run: &Run) -> &[Notice] {
    match &run.provenance {
        Some(provenance) => &provenance.warnings,
        None => &[],
    }
}

fn labelled_driver_warnings(comparison: &Comparison) -> Vec<ReportNotice> {
    let mut notices = Vec::new();
    for (run, label) in [(comparison.base, "base"), (comparison.head, "head")] {
        for warning in driver_warnings(run) {
            notices.push(ReportNotice {
                notice: warning.labelled(label),
                is_told: run.origin() == Origin::Compiler,
                kind: NoticeKind::DriverWarning,
            });
        }
    }
    notices
}

/// The base's and the head's, unless one is a CSV, which has none.
fn provenances<'a>(comparison: &Comparison<'a>) -> Option<(&'a Provenance, &'a Provenance)> {
    let base = comparison.base.provenance.as_ref()?;
    let head = comparison.head.provenance.as_ref()?;
    Some((base, head))
}

/// Between two builds, only the user's own files count: the builds' files are part of the change.
fn different_driconf(comparison: &Comparison) -> Option<Notice> {
    let (base, head) = provenances(comparison)?;
    let mut names = base.differing_driconf(head);
    names.retain(|name| base.build == head.build || name.starts_with('~'));
    if names.is_empty() {
        return None;
    }
    let names = names.join(", ");
    Some(Notice::warning(format!(
        "the sides have different driconf: {names}"
    )))
}

fn different_patterns(comparison: &Comparison) -> Option<Notice> {
    let (base, head) = provenances(comparison)?;
    let count = head.side.counts().into_iter().find(|own| {
        base.side
            .counts()
            .iter()
            .any(|other| other.name == own.name && other != own)
    })?;
    Some(Notice::warning(format!(
        "the runs count different patterns as {}, so its change means nothing",
        count.name
    )))
}

/// Whether both sides were just compiled on one driver, so that they differ in their shaders on purpose.
fn is_about_shaders(comparison: &Comparison) -> bool {
    let is_compiled = |side| comparison.run(side).origin() == Origin::Compiler;
    WhichRun::BOTH.into_iter().all(is_compiled)
        && provenances(comparison).is_some_and(|(base, head)| base.same_configuration(head))
}

/// Runs that differ may do so because their loose shaders were linked or compiled differently.
fn different_loose_shaders(comparison: &Comparison) -> Vec<Notice> {
    if is_about_shaders(comparison)
        || (comparison.changed().next().is_none() && !has_one_sided_shaders(comparison))
    {
        return Vec::new();
    }
    let remarks = |run: &Run| match &run.provenance {
        Some(provenance) => provenance.remarks.clone(),
        None => Default::default(),
    };
    let base = remarks(comparison.base);
    let head = remarks(comparison.head);
    let mut sentences = base.beyond(&head, "base");
    sentences.extend(head.beyond(&base, "head"));
    sentences.into_iter().map(Notice::warning).collect()
}

pub(super) fn has_one_sided_shaders(comparison: &Comparison) -> bool {
    WhichRun::BOTH
        .into_iter()
        .any(|side| comparison.only_in(side).next().is_some())
}

fn different_gpus(comparison: &Comparison) -> Option<Notice> {
    let (base, head) = provenances(comparison)?;
    // The device's name would not do, since it is the same for every chip under NVK's shim.
    if base.gpu == head.gpu {
        return None;
    }
    Some(Notice::warning(format!(
        "the runs are for different GPUs, {} and {}, so the figures compare the targets too",
        base.gpu, head.gpu
    )))
}

fn other_api(comparison: &Comparison) -> Option<ReportNotice> {
    let count = comparison.inputs_of_other_api();
    let is_compiled = |side| comparison.run(side).origin() == Origin::Compiler;
    (count > 0).then(|| ReportNotice {
        notice: super::account::other_api(comparison.input_kind(), count),
        is_told: WhichRun::BOTH.into_iter().any(is_compiled),
        kind: NoticeKind::OtherApi,
    })
}

fn lone_shards(comparison: &Comparison) -> Vec<Notice> {
    let mut notices = Vec::new();
    for side in WhichRun::BOTH {
        if let Some(shard) = comparison.run(side).selection().shard {
            let fact = format!("'{side}' is only shard {shard} of a run");
            notices.push(Notice::warning(fact).with_advice("`shaderstat merge` joins the shards"));
        }
    }
    notices
}

/// The report itself lists only the damage that one run has and the other lacks.
fn damaged_files(comparison: &Comparison) -> Vec<ReportNotice> {
    let unreadable: BTreeSet<usize> = comparison
        .unreadable()
        .into_iter()
        .map(|(app, ..)| app)
        .collect();
    let kind = |is_unreadable| {
        if is_unreadable {
            NoticeKind::General
        } else {
            NoticeKind::IncompleteInput
        }
    };
    let compiled_side = WhichRun::BOTH
        .into_iter()
        .find(|&side| comparison.run(side).origin() == Origin::Compiler);
    let mut notices = Vec::new();
    if let Some(side) = compiled_side {
        for (app, problem) in comparison.problems(side) {
            notices.push(ReportNotice {
                notice: Notice::warning(labelled(&comparison.apps()[app].name, problem)),
                is_told: true,
                kind: kind(unreadable.contains(&app)),
            });
        }
    } else if let Some(notice) = damage_in_saved_runs(comparison) {
        notices.push(ReportNotice::of_kind(kind(!unreadable.is_empty()), notice));
    }
    notices
}

fn damage_in_saved_runs(comparison: &Comparison) -> Option<Notice> {
    let mut names = BTreeSet::new();
    for side in WhichRun::BOTH {
        let listed = comparison.problems_only_in(side);
        for problem @ (app, _) in comparison.problems(side) {
            if listed.binary_search(&problem).is_err() {
                names.insert(&comparison.apps()[app].name);
            }
        }
    }
    let first = names.first()?;
    let others = match names.len() - 1 {
        0 => String::new(),
        count => format!(" and {}", counted(count, "other app")),
    };
    let fact = format!("pipelines may be missing from {first}{others}, whose input was damaged");
    Some(Notice::warning(fact).with_advice("`shaderstat report` on the native run alone says how"))
}

/// Names on the command line that select nothing.
fn unmatched_names(comparison: &Comparison, options: &Options) -> Vec<Notice> {
    let filter = &comparison.filter;
    let mut notices = Vec::new();
    for name in &filter.apps {
        let alias = comparison.aliases.other(name);
        let apps = comparison.apps();
        if !apps
            .iter()
            .any(|app| app.name == *name || app.name == alias)
        {
            let notice = Notice::warning(format!("no app is named {name:?}"));
            notices.push(notice.with_advice("--apps takes names as the table prints them"));
        }
    }
    let mut stages: BTreeSet<&str> = BTreeSet::new();
    stages.extend(comparison.base.stages());
    stages.extend(comparison.head.stages());
    for name in &filter.stages {
        if !stages.iter().any(|key| Filter::names_stage(name, key)) {
            let stages: Vec<&str> = stages.iter().copied().collect();
            let fact = format!(
                "no stage is named {name:?}; there are {}",
                stages.join(", ")
            );
            notices.push(Notice::warning(fact));
        }
    }
    let statistics = comparison.statistics();
    for name in filter.statistics.iter().chain(options.statistic_names()) {
        if !statistics.iter().any(|statistic| statistic.is_named(name)) {
            let fact = format!("{name} is not among the statistics compared");
            notices.push(Notice::warning(fact));
        }
    }
    notices
}

fn one_sided_statistics(comparison: &Comparison) -> Vec<Notice> {
    let mut notices = Vec::new();
    if comparison.matched_count() == 0 || !comparison.filter.statistics.is_empty() {
        return notices;
    }
    for side in WhichRun::BOTH {
        let names = comparison.statistics_only_in(side).join(", ");
        if !names.is_empty() {
            let fact = format!("statistics that only '{side}' has are left out: {names}");
            notices.push(Notice::warning(fact));
        }
    }
    notices
}

fn one_sided_shaders(comparison: &Comparison, options: &Options) -> Option<Notice> {
    let lost = comparison.only_in(WhichRun::Base).count();
    let gained = comparison.only_in(WhichRun::Head).count();
    if lost + gained == 0 {
        return None;
    }
    let notice = Notice::warning(format!(
        "the totals leave out {} only in 'before' and {gained} only in 'after'",
        counted(lost, "shader")
    ));
    if options.list_unmatched {
        Some(notice)
    } else {
        Some(notice.with_advice("--list-unmatched lists them"))
    }
}

fn about_inputs(comparison: &Comparison, options: &Options) -> Vec<ReportNotice> {
    let Some((base, head)) = provenances(comparison) else {
        return Vec::new();
    };
    if !base.same_configuration(head) {
        let warning = inputs::edited_with_other_driver(comparison, base, head);
        return warning.into_iter().map(ReportNotice::new).collect();
    }
    let mut notices: Vec<_> = inputs::unexplained(comparison)
        .into_iter()
        .map(ReportNotice::new)
        .collect();
    if let Some(note) = inputs::edited_with_same_driver(comparison, base, head)
        .filter(|_| !is_about_shaders(comparison) && !options.by_shader)
    {
        notices.push(ReportNotice::of_kind(NoticeKind::EditedShaders, note));
    }
    notices
}

/// The reason, where one is known, that nothing changed.
fn surprising_count(comparison: &Comparison) -> Option<Notice> {
    if comparison.matched_count() == 0 {
        let fact = if comparison.fixed().is_empty() && comparison.newly_failing().is_empty() {
            "the runs have no shader in common, so nothing was compared"
        } else {
            "no shader compiles on both sides, so there are no totals"
        };
        return Some(Notice::warning(fact));
    }
    let is_same = provenances(comparison).is_some_and(|(base, head)| base.same_configuration(head));
    if comparison.changed().next().is_some() {
        return None;
    }
    if is_same && comparison.edited_in_vain().next().is_none() {
        let names_shaders =
            provenances(comparison).is_some_and(|(base, head)| base.remarks != head.remarks);
        return (!has_one_sided_shaders(comparison) || !names_shaders).then(|| {
            Notice::warning(if names_shaders {
                "0 shaders are affected because both sides have the same SPIR-V, driver and options"
            } else {
                "0 shaders are affected because both sides are the same driver with the same options"
            })
        });
    }
    let unhashed = comparison.statistics_only();
    if !comparison.filter.statistics.is_empty() {
        return None;
    }
    if unhashed == 0 {
        let (_, head) = provenances(comparison)?;
        let is_adreno = ["turnip", "freedreno"].contains(&head.driver.as_str());
        return is_adreno.then(|| {
            Notice::note(
                "before the A750, Adreno keeps most constants beside the code, where a change in them alone goes unseen",
            )
        });
    }
    let which = if comparison.sees_code() {
        format!(" of {}", counted(unhashed, "shader"))
    } else {
        String::new()
    };
    Some(Notice::warning(format!(
        "0 shaders are affected, but only statistics were compared: these runs hold no hash of \
         the code{which}, so changed code with equal statistics goes unseen"
    )))
}
