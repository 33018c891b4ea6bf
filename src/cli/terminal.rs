//! Messages for the user on stderr. A closed stderr is ignored, where `eprintln!` would panic.

use std::collections::HashSet;
use std::env;
use std::fmt::Display;
use std::io::{IsTerminal, Write};
use std::sync::Mutex;

use anstyle::{AnsiColor, Style};

use crate::process::locked;
use crate::report::Palette;
use crate::words::without_middle;

/// An error may quote a line of its input, which may be megabytes long.
const MAX_ERROR_LINE: usize = 4000;

/// Only a watch keeps them.
static REMARKS: Mutex<Option<Remarks>> = Mutex::new(None);

#[derive(Default)]
struct Remarks {
    last_turn: HashSet<String>,
    this_turn: HashSet<String>,
}

/// The colours that stdout takes.
pub fn palette() -> Palette {
    let is_on = std::io::stdout().is_terminal()
        && env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && env::var_os("TERM").is_none_or(|name| name != "dumb");
    Palette { is_on }
}

pub fn say(message: impl Display) {
    let _ = writeln!(anstream::stderr(), "{message}");
}

pub fn note(message: impl Display) {
    remark(AnsiColor::Cyan, "note", message.to_string());
}

pub fn warn(message: impl Display) {
    remark(AnsiColor::Yellow, "warning", message.to_string());
}

/// From now on, a note or a warning is not repeated for as long as every turn has it.
pub fn begin_turn() {
    let mut remarks = locked(&REMARKS);
    let last_turn = remarks.take().unwrap_or_default().this_turn;
    *remarks = Some(Remarks {
        last_turn,
        this_turn: HashSet::new(),
    });
}

fn remark(colour: AnsiColor, label: &str, message: String) {
    if let Some(remarks) = &mut *locked(&REMARKS) {
        let is_first_in_turn = remarks.this_turn.insert(message.clone());
        if !is_first_in_turn || remarks.last_turn.contains(&message) {
            return;
        }
    }
    labelled(colour, label, message);
}

pub fn error(message: impl Display) {
    let message = message.to_string();
    let lines: Vec<_> = message
        .split('\n')
        .map(|line| without_middle(line, MAX_ERROR_LINE))
        .collect();
    labelled(AnsiColor::Red, "error", lines.join("\n"));
}

fn labelled(colour: AnsiColor, label: &str, message: impl Display) {
    let style = Style::new().bold().fg_color(Some(colour.into()));
    say(format_args!("{style}{label}:{style:#} {message}"));
}
