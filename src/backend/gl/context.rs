//! One context: what it supports, and compiling and linking a program in it.

use std::collections::BTreeSet;
use std::ffi::{CStr, c_char, c_void};
use std::mem::transmute;

use glow::HasContext;

use super::display::Display;
use super::limits;
use crate::corpus::program::{Profile, Program};
use crate::model::{Failure, FailureKind};
use crate::words::shortened;

const PROGRAM_FORMAT_ASCII: u32 = 0x8875;
const PROGRAM_ERROR_STRING: u32 = 0x8874;
const MAX_LOG_LINES: usize = 12;
const MAX_LOG_LINE_LENGTH: usize = 300;

// The types of the functions that `glow` lacks.
type ProgramParameter = unsafe extern "system" fn(u32, u32, i32);
type GenOrDeletePrograms = unsafe extern "system" fn(i32, *mut u32);
type BindProgram = unsafe extern "system" fn(u32, u32);
type ProgramString = unsafe extern "system" fn(u32, u32, i32, *const u8);
type GetString = unsafe extern "system" fn(u32) -> *const c_char;

/// An OpenGL context. It must be the current one whenever a method is called.
pub struct Context {
    pub handle: khronos_egl::Context,
    gl: glow::Context,
    /// `glProgramParameteri`, which `glow` lacks.
    parameter: *const c_void,
    /// The highest version of GLSL, as `#version` spells it.
    glsl: u32,
}

impl Context {
    /// `listen` gets the messages that hold statistics.
    ///
    /// # Safety
    /// `handle` is current.
    pub unsafe fn new(display: &Display, handle: khronos_egl::Context, listen: fn(&str)) -> Self {
        // SAFETY: the caller's promise, and Mesa has KHR_debug in every context.
        unsafe {
            let mut gl = glow::Context::from_loader_function(|name| display.function(name));
            gl.enable(glow::DEBUG_OUTPUT);
            gl.enable(glow::DEBUG_OUTPUT_SYNCHRONOUS);
            gl.debug_message_control(
                glow::DONT_CARE,
                glow::DONT_CARE,
                glow::DONT_CARE,
                &[],
                false,
            );
            let source = glow::DEBUG_SOURCE_SHADER_COMPILER;
            let severity = glow::DEBUG_SEVERITY_NOTIFICATION;
            gl.debug_message_control(source, glow::DEBUG_TYPE_OTHER, severity, &[], true);
            gl.debug_message_callback(move |_, _, _, _, message| listen(message));
            // The oldest chips have no GLSL.
            let glsl = if gl.version().major >= 2 {
                glsl_number(&gl.get_parameter_string(glow::SHADING_LANGUAGE_VERSION))
            } else {
                0
            };
            Self {
                handle,
                gl,
                parameter: display.function("glProgramParameteri"),
                glsl,
            }
        }
    }

    /// # Safety
    /// The context is current.
    pub unsafe fn renderer_and_version(&self) -> [String; 2] {
        // SAFETY: the caller's promise.
        [glow::RENDERER, glow::VERSION].map(|name| unsafe { self.gl.get_parameter_string(name) })
    }

    /// # Safety
    /// The context is current.
    pub unsafe fn check_support(&self, program: &Program) -> Result<(), Failure> {
        if let Some(lacking) = program.lacking {
            return Err(needs(lacking));
        }
        let version = self.gl.version();
        let es = if program.profile == Profile::Es {
            " ES"
        } else {
            ""
        };
        if program.glsl > self.glsl {
            let major = program.glsl / 100;
            let minor = program.glsl % 100;
            return Err(needs(&format!("GLSL{es} {major}.{minor:02}")));
        }
        if program.gl > version.major * 10 + version.minor {
            let major = program.gl / 10;
            let minor = program.gl % 10;
            return Err(needs(&format!("OpenGL{es} {major}.{minor}")));
        }
        for &extension in &program.extensions {
            if !self.gl.supported_extensions().contains(extension) {
                return Err(needs(extension));
            }
        }
        for &extension in &program.unwanted {
            if self.gl.supported_extensions().contains(extension) {
                return Err(needs(&format!("a driver without {extension}")));
            }
        }
        for &(name, least) in &program.limits {
            // SAFETY: the caller's promise. A limit that the context does not know reads as 0.
            let value =
                limits::number_of(name).map(|limit| unsafe { self.gl.get_parameter_i32(limit) });
            if value.is_some_and(|value| value < least) {
                return Err(needs(&format!("a higher {name}")));
            }
        }
        Ok(())
    }

    /// # Safety
    /// The context is current.
    pub unsafe fn link(&self, source: &Program) -> Result<(), Failure> {
        let gl = &self.gl;
        let mut kinds: Vec<Option<u32>> = vec![None];
        if source.links_stages_apart {
            let distinct: BTreeSet<_> = source
                .shaders
                .iter()
                .map(|&(kind, ..)| Some(kind))
                .collect();
            kinds = distinct.into_iter().collect();
        }
        for kind in kinds {
            // SAFETY: the caller's promise, and every object is made here.
            unsafe {
                let program = gl
                    .create_program()
                    .map_err(|log| rejected("no program can be made", &log))?;
                let result = self.compile_and_link(program, source, kind);
                gl.delete_program(program);
                result?;
            }
        }
        Ok(())
    }

    /// Takes the shaders of one kind, or else all.
    ///
    /// # Safety
    /// The context is current, and `program` belongs to it.
    unsafe fn compile_and_link(
        &self,
        program: glow::Program,
        source: &Program,
        only: Option<u32>,
    ) -> Result<(), Failure> {
        let gl = &self.gl;
        // SAFETY: the caller's promise, and every shader is made here.
        unsafe {
            if source.is_separable && !self.parameter.is_null() {
                self.make_separable(program);
            }
            for &(kind, section, text) in &source.shaders {
                if only.is_some_and(|only| only != kind) {
                    continue;
                }
                let shader = gl
                    .create_shader(kind)
                    .map_err(|_| needs(&format!("a {section}")))?;
                gl.shader_source(shader, &source.with_version(text));
                gl.compile_shader(shader);
                let is_compiled = gl.get_shader_compile_status(shader);
                let error_log = (!is_compiled).then(|| gl.get_shader_info_log(shader));
                gl.attach_shader(program, shader);
                gl.delete_shader(shader);
                if let Some(log) = error_log {
                    return Err(rejected(&format!("the {section} does not compile"), &log));
                }
            }
            for &(name, index) in &source.attributes {
                gl.bind_attrib_location(program, index, name);
            }
            gl.link_program(program);
            if !gl.get_program_link_status(program) {
                let log = gl.get_program_info_log(program);
                return Err(rejected("the program does not link", &log));
            }
        }
        Ok(())
    }

    /// # Safety
    /// The context is current, and `program` belongs to it.
    unsafe fn make_separable(&self, program: glow::Program) {
        // SAFETY: the caller's promise, and the function has this type.
        unsafe {
            let set_parameter = transmute::<*const c_void, ProgramParameter>(self.parameter);
            set_parameter(program.0.get(), glow::PROGRAM_SEPARABLE, 1);
        }
    }

    /// Compiles a program in ARB's assembly language.
    ///
    /// # Safety
    /// The context is current, and has the compatibility profile.
    pub unsafe fn assemble(&self, display: &Display, source: &Program) -> Result<(), Failure> {
        let function = |name| {
            let address = display.function(name);
            if address.is_null() {
                return Err(needs("ARB programs"));
            }
            Ok(address)
        };
        // SAFETY: the caller's promise; the functions have these types, and the text has its length.
        unsafe {
            let make =
                transmute::<*const c_void, GenOrDeletePrograms>(function("glGenProgramsARB")?);
            let delete =
                transmute::<*const c_void, GenOrDeletePrograms>(function("glDeleteProgramsARB")?);
            let bind = transmute::<*const c_void, BindProgram>(function("glBindProgramARB")?);
            let load = transmute::<*const c_void, ProgramString>(function("glProgramStringARB")?);
            let string = transmute::<*const c_void, GetString>(function("glGetString")?);
            for &(kind, section, text) in &source.shaders {
                let text = text.trim_start();
                let mut name = 0;
                // This clears any earlier error.
                self.gl.get_error();
                make(1, &mut name);
                bind(kind, name);
                load(kind, PROGRAM_FORMAT_ASCII, text.len() as i32, text.as_ptr());
                let has_failed = self.gl.get_error() != glow::NO_ERROR;
                delete(1, &mut name);
                if has_failed {
                    let log = string(PROGRAM_ERROR_STRING)
                        .as_ref()
                        .map(|log| CStr::from_ptr(log).to_string_lossy());
                    return Err(rejected(
                        &format!("the {section} does not compile"),
                        &log.unwrap_or_default(),
                    ));
                }
            }
        }
        Ok(())
    }
}

/// Turns the driver's text, such as `OpenGL ES GLSL ES 3.20`, into a number such as 320.
fn glsl_number(version: &str) -> u32 {
    for word in version.split(' ') {
        let digits = word.get(..4).unwrap_or(word).trim_end_matches('.');
        if let Ok(number) = digits.parse::<f64>() {
            return (number * 100.0).round() as u32;
        }
    }
    0
}

fn needs(lacking: &str) -> Failure {
    Failure::new(
        FailureKind::Unsupported,
        format!("the program needs {lacking}"),
    )
}

fn rejected(reason: &str, log: &str) -> Failure {
    let mut lines: Vec<&str> = log.lines().filter(|line| !line.trim().is_empty()).collect();
    // Warnings go last, since they could otherwise crowd out the errors.
    lines.sort_by_key(|line| line.contains("warning"));
    lines.truncate(MAX_LOG_LINES);
    let lines: Vec<String> = lines
        .iter()
        .map(|line| shortened(line, MAX_LOG_LINE_LENGTH))
        .collect();
    let words = lines.join("\n");
    let mut failure = Failure::new(FailureKind::Rejected, reason);
    if !words.is_empty() {
        failure.last_words = Some(words);
    }
    failure
}
