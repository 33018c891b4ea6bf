//! Reviews the messages of a series as its figures come in, and rewrites them at the end.

use anyhow::{Result, ensure};

use super::effect::Effect;
use super::examine::{self, Rules};
use crate::build::{Range, Repository};
use crate::measure::Measurer;
use crate::report::Report;
use crate::report::review::{Findings, MessageReview, NoFigures, Review};
use crate::report::series::CommitReports;

#[derive(Clone, Copy, PartialEq)]
pub enum Task {
    Check,
    Amend,
}

pub struct Messages {
    repository: Repository,
    range: Range,
    rules: Rules,
    /// The variables that the user has stated, as opposed to those that the shell has left.
    stated_variables: Vec<String>,
    has_typed_label: bool,
    /// The branch to rewrite, unless the messages are only checked.
    branch: Option<String>,
    /// Each message so far, as it is to be.
    texts: Vec<Vec<u8>>,
    review: Review,
}

impl Messages {
    /// Fails at once if the messages cannot be rewritten, so that no time is spent on builds first.
    pub fn new(measurer: &Measurer, typed_range: &str, task: Task, rules: Rules) -> Result<Self> {
        refuse_part_of_corpus(measurer)?;
        let repository = measurer.builder.repository()?.clone();
        let range = measurer.range().clone();
        repository.refuse_merges(&range)?;
        let branch = (task == Task::Amend)
            .then(|| repository.branch_to_reword(&range))
            .transpose()?;
        let sides = measurer.request.compiled_sides();
        Ok(Self {
            review: Review {
                range: with_both_ends(typed_range),
                authors: repository.authors(&range)?,
                is_amending: task == Task::Amend,
                ..Review::default()
            },
            stated_variables: sides.flat_map(|side| side.env.keys().cloned()).collect(),
            has_typed_label: measurer.request.stated.common.label.is_some(),
            repository,
            range,
            rules,
            branch,
            texts: Vec::new(),
        })
    }

    /// Takes in the next commit of the range.
    pub fn take(&mut self, step: &CommitReports) -> Result<()> {
        for report in &step.reports {
            self.refuse_leftover_variables(report)?;
        }
        let effects: Vec<Effect> = step.reports.iter().map(Effect::of).collect();
        if !effects.is_empty() {
            self.review.targets = effects.iter().map(Effect::name).collect();
        }
        let old = self.repository.message(step.commit)?;
        let no_figures = why_no_figures(step);
        let (new, findings) = with_text(&old, |text| {
            // A block would become the subject of a message that has none.
            if no_figures.is_some() || (text.trim().is_empty() && self.branch.is_some()) {
                (text.to_owned(), examine::unchecked(text))
            } else if self.branch.is_some() {
                examine::amended(text, &effects, self.rules)
            } else {
                (
                    text.to_owned(),
                    examine::reviewed(text, &effects, self.rules),
                )
            }
        });
        self.review.messages.push(MessageReview {
            commit: step.commit.id.clone(),
            label: step.commit.to_string(),
            no_figures,
            is_changed: new != old,
            findings,
        });
        self.texts.push(new);
        Ok(())
    }

    /// Rewrites the branch, if that is the task and a message has changed.
    pub fn finish(mut self) -> Result<Review> {
        if let Some(branch) = &self.branch {
            self.review.rewritten = self.repository.reword(branch, &self.range, &self.texts)?;
        }
        Ok(self.review)
    }

    /// A heading promises the stated settings. Only a driver that has run tells which others it reads.
    fn refuse_leftover_variables(&self, report: &Report) -> Result<()> {
        // A configuration's label was chosen before this shell was, so it must show the setting.
        let label = report.label().unwrap_or_default().to_lowercase();
        let is_in_label = |text: &str| label.contains(&text.to_lowercase());
        let runs = [report.comparison.base, report.comparison.head];
        for provenance in runs.iter().filter_map(|run| run.provenance.as_ref()) {
            for (name, value) in &provenance.side.env {
                let is_meant = self.has_typed_label
                    || self.stated_variables.contains(name)
                    || is_in_label(name)
                    || (value.contains(char::is_alphabetic) && is_in_label(value));
                ensure!(
                    is_meant,
                    "the driver reads {name} from this shell, so these are not the figures of `{}`; unset it, or name the setting with --label",
                    report.heading()
                );
            }
        }
        Ok(())
    }
}

fn with_both_ends(range: &str) -> String {
    if range.ends_with("..") {
        format!("{range}HEAD")
    } else if range.contains("..") {
        range.to_owned()
    } else {
        format!("{range}..HEAD")
    }
}

pub fn refuse_part_of_corpus(measurer: &Measurer) -> Result<()> {
    let view = &measurer.only_target().head.view;
    let mut cuts = view.picks.selection.cuts();
    let mut apps = view.corpus().apps.iter();
    if let Some(app) = apps.find(|app| app.problems.iter().any(|problem| problem.is_unreadable)) {
        cuts.push(format!("{} cannot be read", app.paths.database));
    }
    ensure!(
        cuts.is_empty(),
        "a commit message must have the figures of the whole corpus, and this is a partial one ({})",
        cuts.join(", ")
    );
    ensure!(
        measurer.targets.len() == measurer.request.targets.len(),
        "the corpus has nothing for one of the two APIs, so its blocks cannot be checked; name the other with --api"
    );
    Ok(())
}

fn why_no_figures(step: &CommitReports) -> Option<NoFigures> {
    if let Some(why) = step.unusable {
        Some(NoFigures::Unusable(why))
    } else if !step.also_covers.is_empty() {
        Some(NoFigures::Shared(step.also_covered_ids()))
    } else if step
        .reports
        .iter()
        .any(|report| report.comparison.matched_count() == 0)
    {
        Some(NoFigures::NothingMatched)
    } else {
        None
    }
}

/// A message in another encoding keeps its bytes, since each passes through `work` as one character.
fn with_text(message: &[u8], work: impl FnOnce(&str) -> (String, Findings)) -> (Vec<u8>, Findings) {
    if let Ok(text) = str::from_utf8(message) {
        let (text, findings) = work(text);
        return (text.into_bytes(), findings);
    }
    let text: String = message.iter().copied().map(char::from).collect();
    let (text, findings) = work(&text);
    let bytes = text
        .chars()
        .map(|letter| u8::try_from(letter).unwrap_or(b'?'))
        .collect();
    (bytes, findings)
}
