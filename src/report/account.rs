//! The gate's account in words: the counts, and a note on each reason for not judging.

use crate::diff::Coverage;
use crate::gate::{Account, Reason, Standings, Unjudged};
use crate::model::{InputKind, Notice};
use crate::words::{counted, one_line};

/// Such as `7 of 9 pipelines judged, 2 not judged; 12 of 12 shaders judged (10% sample)`.
pub(super) fn counts(account: &Account, coverage: &Coverage) -> String {
    let mut remarks = coverage.cuts.clone();
    if coverage.unreadable > 0 {
        let apps = counted(coverage.unreadable, "app");
        remarks.push(format!("{apps} unreadable"));
    }
    if account.vulkan_files > 0 {
        let files = counted(account.vulkan_files, "Vulkan file");
        remarks.push(format!("{files} left out"));
    }
    let pipelines = counts_of(&account.pipelines, "pipeline");
    let shaders = counts_of(&account.shaders, "shader");
    if remarks.is_empty() {
        format!("{pipelines}; {shaders}")
    } else {
        format!("{pipelines}; {shaders} ({})", remarks.join(", "))
    }
}

fn counts_of(counts: &Standings, noun: &str) -> String {
    let mut text = format!(
        "{} of {} judged",
        counts.judged,
        counted(counts.total, noun)
    );
    if counts.waived > 0 {
        text += &format!(", {} waived", counts.waived);
    }
    if counts.not_judged > 0 {
        text += &format!(", {} not judged", counts.not_judged);
    }
    text
}

pub(super) fn notes(account: &Account) -> Vec<Notice> {
    let mut notes: Vec<Notice> = account.reasons.iter().filter_map(note).collect();
    if account.vulkan_files > 0 {
        notes.push(other_api(InputKind::Programs, account.vulkan_files));
    }
    notes
}

/// Says that runs of `kind` leave out `count` inputs of the other kind.
pub(super) fn other_api(kind: InputKind, count: usize) -> Notice {
    let inputs = match kind {
        InputKind::Pipelines => counted(count, "OpenGL program"),
        InputKind::Programs => counted(count, "Vulkan file"),
    };
    Notice::note(format_args!("{inputs} of the corpus left out"))
        .with_advice("--api both compiles the inputs of both APIs")
}

/// A reason that breaks a rule has no note, since the rule speaks of it.
fn note(unjudged: &Unjudged) -> Option<Notice> {
    let pipelines = |why| (unjudged.pipelines, "pipeline", why);
    let shaders = |why| (unjudged.shaders, "shader", why);
    let (count, noun, why) = match unjudged.reason {
        Reason::NewlyFailing | Reason::Lost | Reason::NewlyUnstable | Reason::LostStatistic => {
            return None;
        }
        Reason::OtherApi => return Some(other_api(InputKind::Pipelines, unjudged.pipelines)),
        Reason::LeftOut => pipelines("left out by --only or --sample"),
        Reason::New => pipelines("not in the base, and so not compared"),
        Reason::NewAndUnsupported => pipelines("not in the base, and unsupported or damaged"),
        Reason::NotTriedInBase => pipelines("not tried in the base, and so not compared"),
        Reason::Unsupported => pipelines("unsupported on both sides"),
        Reason::FailsInBase => pipelines("failing on both sides"),
        Reason::MayFailInBase => pipelines(
            "failing, and perhaps in the base too, which is a CSV or a partial run and cannot say",
        ),
        Reason::Fixed => pipelines("fixed, and not compared, since the base has no figures"),
        Reason::UnstableInBase => shaders(
            "unstable in the base (differing between identical compiles), and so not compared",
        ),
    };
    let mut text = format!("{} {why}", counted(count, noun));
    if let Some(key) = &unjudged.example {
        text += &format!(": {key}");
    }
    if let Some(kind) = unjudged
        .failure
        .filter(|_| unjudged.reason != Reason::Unsupported)
    {
        text += &format!(" ({kind})");
    }
    if count > 1 {
        text += ", ...";
    }
    Some(Notice::note(one_line(&text)))
}
