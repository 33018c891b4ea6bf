//! The command in hand: the words that it was typed as, and its events, which go to stderr.

use std::sync::Mutex;

use super::progress::Bar;
use super::{failures, terminal};
use crate::events::{Counts, Event, Events, Progress};
use crate::process::locked;
use crate::words::{counted, labelled};

pub struct Console {
    /// With the program's name.
    pub typed: Vec<String>,
}

impl Console {
    /// With `is_plain`, progress takes whole lines even on a terminal.
    pub fn events(&self, is_plain: bool) -> Events {
        let shown = Mutex::new(None::<Bar>);
        Events::to(move |event| match (event, &mut *locked(&shown)) {
            (Event::Progress(Progress::Over), bar) => *bar = None,
            (Event::Progress(progress), bar) => {
                (bar.get_or_insert_with(|| Bar::new(&progress, is_plain))).show(progress);
            }
            (Event::Interim(runs), Some(bar)) => bar.compare(runs),
            (event, Some(bar)) => bar.around(|| print(event)),
            (event, None) => print(event),
        })
    }
}

fn print(event: Event) {
    match event {
        Event::Step(text) => terminal::say(text),
        Event::Notice(notice) if notice.is_warning => terminal::warn(notice.text),
        Event::Notice(notice) => terminal::note(notice.text),
        Event::Compiled(counts) => terminal::say(summary(&counts)),
        Event::Failed(sides) => failures::print(sides),
        Event::Progress(_) | Event::Interim(_) => {}
    }
}

fn summary(counts: &Counts) -> String {
    let Counts {
        compiled, reused, ..
    } = counts;
    let (label, each) = match counts.labels[..] {
        [only] => (only, ""),
        _ => ("", " a side"),
    };
    let text = format!(
        "{}{each}: {compiled} compiled, {reused} reused from the cache, {}, in {:.1} s",
        counted(counts.pipelines, "pipeline"),
        counted(counts.duplicates, "duplicate"),
        counts.time.as_secs_f64()
    );
    labelled(label, text)
}
