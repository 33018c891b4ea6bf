//! Collects the driver's debug messages, shader by shader.

use std::mem;
use std::sync::Mutex;

use super::code_hash::{self, Sighting};
use crate::backend::log;
use crate::formats::log::line;
use crate::model::Executable;
use crate::process::locked;

/// What the driver has said since the current program began to compile.
static HEARD: Mutex<Heard> = Mutex::new(Heard {
    shaders: Vec::new(),
    other_messages: Vec::new(),
});

struct Heard {
    shaders: Vec<ReportedShader>,
    /// Those since the last shader's statistics.
    other_messages: Vec<String>,
}

/// A shader whose statistics the driver has given.
pub struct ReportedShader {
    pub executable: Executable,
    /// The messages since the previous shader's statistics.
    pub earlier_messages: Vec<String>,
    /// The size of the worker's log when the statistics came, which places them among printed text.
    pub log_size: u64,
    pub sighting: Sighting,
}

/// The driver's debug callback.
pub fn note(message: &str) {
    let mut heard = locked(&HEARD);
    let Some(executable) = line::executable(message) else {
        heard.other_messages.push(message.to_owned());
        return;
    };
    let earlier_messages = mem::take(&mut heard.other_messages);
    heard.shaders.push(ReportedShader {
        executable,
        earlier_messages,
        log_size: log::size(),
        sighting: code_hash::sight(),
    });
}

/// The shaders since the last call.
pub fn take() -> Vec<ReportedShader> {
    let mut heard = locked(&HEARD);
    heard.other_messages.clear();
    mem::take(&mut heard.shaders)
}
