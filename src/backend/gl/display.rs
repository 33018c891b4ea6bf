//! EGL on a render node, through GBM, with contexts that have no surface.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::fs::File;
use std::os::fd::IntoRawFd;

use anyhow::{Context as _, Result, anyhow, ensure};
use khronos_egl as egl;
use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};

use crate::corpus::program::Profile;
use crate::driver::{DeviceChoice, GlSetup};

const PLATFORM_GBM: egl::Enum = 0x31d7;
const FIRST_RENDER_NODE: u32 = 128;

/// An EGL display. It is never freed, since a worker is killed when it is no longer needed.
pub struct Display {
    egl: egl::DynamicInstance<egl::EGL1_5>,
    display: egl::Display,
    config: egl::Config,
}

fn load(library: impl AsRef<std::ffi::OsStr>) -> Result<&'static Library> {
    // SAFETY: loading Mesa runs its initialisers, which is what a worker is for.
    let loaded = unsafe { Library::open(Some(library), RTLD_NOW | RTLD_GLOBAL) };
    Ok(Box::leak(Box::new(
        loaded.map_err(|error| anyhow!("{error}"))?,
    )))
}

impl Display {
    pub fn open(device: DeviceChoice, setup: &GlSetup) -> Result<Self> {
        crate::backend::shim_repairs::expect_driver(setup.driver.as_deref().unwrap_or_default());
        for library in &setup.libraries {
            load(library)?;
        }
        let node = match device {
            DeviceChoice::Index(index) => format!(
                "/dev/dri/renderD{}",
                FIRST_RENDER_NODE.saturating_add(index)
            ),
            DeviceChoice::RenderNode(minor) => format!("/dev/dri/renderD{minor}"),
        };
        let file = File::options().read(true).write(true).open(&node);
        let file = file.with_context(|| format!("cannot open {node}"))?;
        // SAFETY: the function has this type in gbm.h, and keeps the descriptor, which is never closed.
        let gbm = unsafe {
            let create = load(GlSetup::GBM)?
                .get::<unsafe extern "C" fn(c_int) -> *mut c_void>(b"gbm_create_device\0")?;
            create(file.into_raw_fd())
        };
        let driver = setup.driver.as_deref().unwrap_or("any driver");
        ensure!(
            !gbm.is_null(),
            "GBM cannot load {driver} for {node}; check that this Mesa was built with it"
        );
        // SAFETY: the library is EGL's, and the display is a live GBM device.
        let (egl, display) = unsafe {
            let egl =
                egl::DynamicInstance::<egl::EGL1_5>::load_required_from_filename(GlSetup::EGL)
                    .map_err(|error| {
                        anyhow!(
                            "cannot load EGL ({error}); install it (libegl1 on Debian and Ubuntu)"
                        )
                    })?;
            let display = egl.get_platform_display(PLATFORM_GBM, gbm, &[egl::ATTRIB_NONE])?;
            (egl, display)
        };
        egl.initialize(display)
            .with_context(|| format!("EGL does not start on {driver}"))?;
        let config =
            egl.choose_first_config(display, &[egl::RENDERABLE_TYPE, egl::OPENGL_BIT, egl::NONE])?;
        Ok(Self {
            config: config.context("EGL offers no configuration for OpenGL")?,
            egl,
            display,
        })
    }

    pub fn function(&self, name: &str) -> *const c_void {
        self.egl
            .get_proc_address(name)
            .map_or(std::ptr::null(), |function| function as *const c_void)
    }

    pub fn handle(&self) -> *mut c_void {
        self.display.as_ptr()
    }

    pub fn has_extension(&self, name: &str) -> bool {
        let extensions = self.egl.query_string(Some(self.display), egl::EXTENSIONS);
        extensions.is_ok_and(|list| list.to_string_lossy().split(' ').any(|own| own == name))
    }

    /// The loader's name for the driver that it has loaded.
    pub fn driver(&self) -> Option<String> {
        let function = self.egl.get_proc_address("eglGetDisplayDriverName")?;
        // SAFETY: it has this type in EGL_MESA_query_driver, and gives null or a lasting C string.
        unsafe {
            let function: unsafe extern "system" fn(*mut c_void) -> *const c_char =
                std::mem::transmute(function);
            let name = function(self.display.as_ptr());
            (!name.is_null()).then(|| CStr::from_ptr(name).to_string_lossy().into_owned())
        }
    }

    /// Asks for the lowest version of `profile`, and the driver gives the highest that it has.
    pub fn new_context(&self, profile: Profile) -> Option<egl::Context> {
        use egl::{CONTEXT_MAJOR_VERSION as MAJOR, CONTEXT_MINOR_VERSION as MINOR};
        let tries: &[&[egl::Int]] = match profile {
            Profile::Compatibility => &[&[egl::NONE]],
            Profile::Es => &[&[MAJOR, 2, egl::NONE]],
            Profile::Core => &[
                &[
                    egl::CONTEXT_OPENGL_PROFILE_MASK,
                    egl::CONTEXT_OPENGL_CORE_PROFILE_BIT,
                    MAJOR,
                    3,
                    MINOR,
                    2,
                    egl::NONE,
                ],
                &[MAJOR, 3, MINOR, 1, egl::NONE],
            ],
        };
        self.bind(profile).ok()?;
        tries.iter().find_map(|attributes| {
            self.egl
                .create_context(self.display, self.config, None, attributes)
                .ok()
        })
    }

    pub fn make_current(&self, profile: Profile, context: egl::Context) -> Result<(), egl::Error> {
        self.bind(profile)?;
        self.egl
            .make_current(self.display, None, None, Some(context))
    }

    fn bind(&self, profile: Profile) -> Result<(), egl::Error> {
        self.egl.bind_api(if profile == Profile::Es {
            egl::OPENGL_ES_API
        } else {
            egl::OPENGL_API
        })
    }
}
