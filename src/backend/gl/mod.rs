//! OpenGL programs, which are linked and never drawn with. Statistics come as debug messages.

mod code;
mod code_hash;
mod context;
mod display;
mod dumps;
mod limits;
mod messages;

use std::collections::HashMap;

use std::time::Instant;

use anyhow::{Context as _, anyhow, bail};

use super::{Backend, DeviceInfo, Extras, cpu_time, log};
use crate::corpus::program::{Profile, Program};
use crate::driver::{DeviceChoice, GlSetup, VENDORS};

use crate::foz::{Bundle, Object};
use crate::model::{CodeHash, Compiled, Failure, FailureKind, Listing, Timing};
use code::Prelude;

use context::Context;
use display::Display;

pub struct Gl {
    display: Display,
    /// A context is made when a program first needs it. It is `None` if the driver lacks the profile.
    contexts: HashMap<Profile, Option<Context>>,
    current: Option<Profile>,
    prints_code: bool,
}

impl Gl {
    /// Returns the context for `profile`, and makes it the current one.
    fn context(&mut self, profile: Profile) -> Result<(&Context, &Display), Failure> {
        let lacking = || {
            Failure::new(
                FailureKind::Unsupported,
                format!("the program needs a context of the {profile:?} profile"),
            )
        };
        let unusable = |error| {
            Failure::new(
                FailureKind::NotTried,
                format!("the OpenGL context cannot be used: {error}"),
            )
        };
        if self.current != Some(profile) {
            let handle = match self.contexts.get(&profile) {
                Some(known) => known.as_ref().map(|context| context.handle),
                None => self.display.new_context(profile),
            };
            let known = self.contexts.entry(profile).or_default();
            let handle = handle.ok_or_else(lacking)?;
            self.display
                .make_current(profile, handle)
                .map_err(unusable)?;
            self.current = Some(profile);

            // SAFETY: it has just been made current.
            known.get_or_insert_with(|| unsafe {
                Context::new(&self.display, handle, messages::note)
            });
        }
        Ok((
            self.contexts[&profile].as_ref().ok_or_else(lacking)?,
            &self.display,
        ))
    }
}

/// AMD's drivers end their name with the kernel's version, which is no part of a result.
fn without_kernel(renderer: &str) -> String {
    let name = renderer
        .split("DRM ")
        .next()
        .unwrap_or(renderer)
        .trim_end_matches([' ', ',', '(']);
    let is_open = name.matches('(').count() > name.matches(')').count();
    if is_open {
        format!("{name})")
    } else {
        name.to_owned()
    }
}

impl Backend for Gl {
    fn open(device: DeviceChoice, setup: Option<&GlSetup>) -> anyhow::Result<(Self, DeviceInfo)> {
        let setup = setup.context("the worker is not set up for OpenGL")?;
        let display = Display::open(device, setup)?;
        let loader = display.driver().unwrap_or_default();
        code_hash::watch(&loader, &display);
        let mut gl = Self {
            display,
            contexts: HashMap::new(),
            current: None,
            prints_code: setup.prints_code,
        };
        let (context, _) = gl
            .context(Profile::Compatibility)
            .map_err(|failure| anyhow!(failure.reason))?;
        // SAFETY: it is current.
        let [renderer, version] = unsafe { context.renderer_and_version() };
        let is_software = ["llvmpipe", "softpipe", "swrast"]
            .iter()
            .any(|name| renderer.contains(name) || loader.contains(name));
        match &setup.driver {
            Some(wanted) if is_software || *wanted != loader => {
                bail!(
                    "{wanted} was asked for, but Mesa loaded {loader} ({renderer}); check that it was built with that driver"
                )
            }
            None if is_software || loader == "zink" => bail!(
                "Mesa loaded {loader} ({renderer}), which has no statistics of its own; name a --gpu"
            ),
            _ => {}
        }
        let mut driver = loader.clone();
        let mut vendor_id = 0;
        for vendor in VENDORS.iter() {
            if let Some(known) = &vendor.gl
                && known.loader == loader
            {
                driver = known.name.to_owned();
                vendor_id = vendor.id;
                break;
            }
        }
        let mesa_starts = version.find("Mesa").unwrap_or(0);
        let info = DeviceInfo {
            driver,
            version: version[mesa_starts..].to_owned(),
            device: without_kernel(&renderer),
            vendor_id,
            has_statistics: true,
        };
        Ok((gl, info))
    }

    fn prepare(&mut self, _: Option<&Object>) -> Result<(), Failure> {
        Ok(())
    }

    fn compile(
        &mut self,
        bundle: &Bundle,
        extras: Extras,
    ) -> Result<(Compiled, Vec<Listing>), Failure> {
        let text = String::from_utf8_lossy(bundle.pipeline.entry.stored());
        let program = Program::parse(&text)
            .map_err(|error| Failure::new(FailureKind::Damaged, format!("{error:#}")))?;
        let wants_code = extras.listings && self.prints_code;
        let (context, display) = self.context(program.profile)?;
        // SAFETY: the context is current.
        unsafe { context.check_support(&program) }?;
        // A new context compiles shaders of its own.
        messages::take();
        code_hash::begin_program();
        log::mark();
        let started = Instant::now();
        let cpu_before = cpu_time();
        let mut log_read = log::size();
        // SAFETY: the context is current, and of the program's profile.
        let linked = unsafe {
            if program.glsl == 0 {
                context.assemble(display, &program)
            } else {
                context.link(&program)
            }
        };
        code_hash::end_program();
        match linked {
            Err(failure)
                if program.is_meant_not_to_link && failure.kind == FailureKind::Rejected => {}
            linked => linked?,
        }
        let timing = Timing {
            wall: started.elapsed().as_nanos() as u64,
            cpu: cpu_time() - cpu_before,
            feedback: 0,
        };

        let mut executables = Vec::new();
        let mut preludes = Vec::new();
        for shader in messages::take() {
            // A fork lacks the driver's threads, one of which may have to hand over the code.
            let hash = if extras.in_copy {
                None
            } else {
                code_hash::hash(&shader)
            };
            let mut executable = shader.executable;
            executable.statistics.extend(hash.map(CodeHash::statistic));
            executables.push(executable);
            if wants_code {
                preludes.push(Prelude {
                    messages: shader.earlier_messages,
                    printed: log::text_between(log_read, shader.log_size),
                });
                log_read = shader.log_size;
            }
        }
        let compiled = Compiled {
            executables,
            timing,
        };
        let rest = wants_code.then(|| log::text_from(log_read));
        Ok((
            compiled,
            code::listings(&preludes, &rest.unwrap_or_default()),
        ))
    }
}
