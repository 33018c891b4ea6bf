//! Having a worker load just the OpenGL libraries that were found, and compile as shader-db's `run` does.

use std::collections::BTreeSet;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::gl::{EGL, GBM, GBM_BACKEND, GLAPI, GlLibraries};
use super::library::Home;
use super::own_copy::OwnCopies;
use super::{VENDORS, ZINK};
use crate::process::no_room;

/// This folder in the scratch folder has a link for each name under which Mesa looks for a library.
const LINKS: &str = "gl";
const EGL_MANIFEST: &str = "egl.json";

/// shader-db's `run` sets these, so that linking a program compiles it. The last is for the hash of the code.
const SWITCHES: [(&str, &str); 7] = [
    ("shader_precompile", "true"),
    ("allow_glsl_extension_directive_midshader", "true"),
    ("allow_glsl_builtin_variable_redeclaration", "true"),
    ("allow_glsl_120_subset_in_110", "true"),
    ("allow_glsl_compat_shaders", "true"),
    ("GALLIUM_THREAD", "0"),
    ("radeonsi_debug_disassembly", "true"),
];
/// These serve the same end, and are added to the user's own flags.
const FLAGS: [(&str, &str); 9] = [
    ("ST_DEBUG", "precompile"),
    ("R600_DEBUG", "precompile"),
    ("V3D_DEBUG", "precompile"),
    ("PAN_MESA_DEBUG", "precompile"),
    ("LIMA_DEBUG", "precompile"),
    ("VC4_DEBUG", "shaderdb"),
    ("FD_MESA_DEBUG", "shaderdb"),
    ("ETNA_MESA_DEBUG", "shaderdb"),
    ("ZINK_DEBUG", "shaderdb"),
];

/// Without this, asahi compiles no shader that reads the framebuffer. With it, asahi uses no cache, and
/// so gives no hash of its code.
const PRECOMPILE_ON_ASAHI: (&str, &str) = ("ASAHI_MESA_DEBUG", "precompile");

/// What a worker needs to open OpenGL.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GlSetup {
    /// A worker loads these in order. After that, a search by name finds them and not the system's.
    pub libraries: Vec<PathBuf>,
    /// The Gallium library among them.
    pub gallium: PathBuf,
    /// The loader's name for the driver that must be loaded, if one is asked for.
    pub driver: Option<String>,
    /// Whether the driver is to print its code.
    pub prints_code: bool,
    /// Whether the worker is for programs that read the framebuffer, on a driver that needs one for them.
    pub is_for_framebuffer_fetch: bool,
}

impl GlLibraries {
    /// Sets up the run's own copies below `scratch`. The system's libraries are not copied.
    pub(super) fn set_up_copies(
        &self,
        scratch: &Path,
        copies: &mut OwnCopies,
        loader: Option<&str>,
    ) -> Result<GlSetup> {
        if self.gallium.home == Home::System {
            return self.set_up_originals(scratch, loader);
        }
        let gallium = copies.add(&self.gallium.library)?;
        let others = self
            .others
            .iter()
            .map(|file| copies.add(file))
            .collect::<Result<_>>()?;
        self.set_up(scratch, loader, gallium, others)
    }

    pub(super) fn set_up_originals(&self, scratch: &Path, loader: Option<&str>) -> Result<GlSetup> {
        self.set_up(
            scratch,
            loader,
            self.gallium.library.clone(),
            self.others.clone(),
        )
    }

    /// `gallium` and `others` are the files that a worker is to load for the fields of those names.
    fn set_up(
        &self,
        scratch: &Path,
        loader: Option<&str>,
        gallium: PathBuf,
        others: Vec<PathBuf>,
    ) -> Result<GlSetup> {
        let index_of = |name| self.others.iter().position(|file| file.ends_with(name));
        let gbm_backend = index_of(GBM_BACKEND).map(|index| &others[index]);
        make_links(&scratch.join(LINKS), &gallium, gbm_backend, others.last())
            .with_context(|| no_room(scratch))?;

        // Gallium needs glapi, and the other libraries need Gallium.
        let place = index_of(GLAPI).map_or(0, |index| index + 1);
        let mut libraries = others;
        libraries.insert(place, gallium.clone());
        Ok(GlSetup {
            libraries,
            gallium,
            driver: loader.map(str::to_owned),
            prints_code: false,
            is_for_framebuffer_fetch: false,
        })
    }
}

fn make_links(
    folder: &Path,
    gallium: &Path,
    gbm_backend: Option<&PathBuf>,
    egl: Option<&PathBuf>,
) -> io::Result<()> {
    let _ = fs::remove_dir_all(folder);
    fs::create_dir(folder)?;
    let mut loaders: BTreeSet<_> = VENDORS
        .iter()
        .filter_map(|vendor| vendor.gl_loader())
        .collect();
    loaders.insert(ZINK);
    for loader in loaders {
        symlink(gallium, folder.join(format!("{loader}_dri.so")))?;
    }
    if let Some(backend) = gbm_backend {
        symlink(backend, folder.join(GBM_BACKEND))?;
    }
    let egl = egl.map(|library| library.to_string_lossy());
    let manifest = json!({"file_format_version": "1.0.0", "ICD": {"library_path": egl}});
    fs::write(folder.join(EGL_MANIFEST), manifest.to_string())
}

/// The variables that lead Mesa's own searches to the libraries that were set up in `scratch`.
pub(super) fn search_variables(scratch: &Path) -> [(&'static str, PathBuf); 3] {
    let links = scratch.join(LINKS);
    [
        ("LIBGL_DRIVERS_PATH", links.clone()),
        ("GBM_BACKENDS_PATH", links.clone()),
        ("__EGL_VENDOR_LIBRARY_FILENAMES", links.join(EGL_MANIFEST)),
    ]
}

impl GlSetup {
    pub const EGL: &str = EGL;
    pub const GBM: &str = GBM;

    /// The variables to set, in order. A worker sets them itself, so that a run records the user's own values.
    pub fn variables(
        &self,
        current: impl Fn(&str) -> Option<String>,
    ) -> Vec<(&'static str, String)> {
        let mut variables = Vec::new();
        for (name, value) in SWITCHES {
            if current(name).is_none() {
                variables.push((name, value.to_owned()));
            }
        }
        for (name, flags) in self.flags() {
            let earlier = match variables.iter().rfind(|(known, _)| *known == name) {
                Some((_, value)) => value.clone(),
                None => current(name).unwrap_or_default(),
            };
            // A switch is no list, so nothing can be added to it.
            if earlier.is_empty() || flags == "true" {
                variables.push((name, flags.to_owned()));
            } else {
                variables.push((name, format!("{earlier},{flags}")));
            }
        }
        variables
    }

    /// Each variable that gets more flags, with those flags.
    fn flags(&self) -> Vec<(&'static str, &'static str)> {
        let mut flags = FLAGS.to_vec();
        if self.is_for_framebuffer_fetch {
            flags.push(PRECOMPILE_ON_ASAHI);
        }
        for driver in VENDORS.iter().filter_map(|vendor| vendor.gl.as_ref()) {
            let may_be_loaded = self
                .driver
                .as_ref()
                .is_none_or(|loader| loader == driver.loader);
            if self.prints_code && may_be_loaded {
                flags.extend(driver.prints_code);
            }
        }
        flags
    }
}
