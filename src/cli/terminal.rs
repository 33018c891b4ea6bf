//! Messages for the user on stderr. A closed stderr is ignored, where `eprintln!` would panic.

use std::fmt::Display;
use std::io::Write;

use anstyle::{AnsiColor, Style};

pub fn say(message: impl Display) {
    let _ = writeln!(anstream::stderr(), "{message}");
}

pub fn note(message: impl Display) {
    labelled(AnsiColor::Cyan, "note", message);
}

pub fn warn(message: impl Display) {
    labelled(AnsiColor::Yellow, "warning", message);
}

pub fn error(message: impl Display) {
    labelled(AnsiColor::Red, "error", message);
}

fn labelled(colour: AnsiColor, label: &str, message: impl Display) {
    let style = Style::new().bold().fg_color(Some(colour.into()));
    say(format_args!("{style}{label}:{style:#} {message}"));
}
