//! The command and environment that start a worker on one driver and one target.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use rustix::fs::{StatVfsMountFlags, statvfs};

use super::binary::Strings;
use super::library::{Driver, Home};
use super::own_copy::OwnCopies;
use super::{
    DeviceChoice, Environment, GlLibraries, GlSetup, Gpu, RealGpu, ZINK, driconf, gl_setup,
    manifest, paths_in,
};
use crate::files::{self, cache_folder};
use crate::model::{Api, Side};
use crate::process::{Scratch, no_room};

const DISABLE_CACHE: &str = "MESA_SHADER_CACHE_DISABLE";
const OLD_DISABLE_CACHE: &str = "MESA_GLSL_CACHE_DISABLE";
/// These keep Mesa's disk cache and implicit layers from touching a measurement.
const FIXED_VARIABLES: [(&str, &str); 5] = [
    (DISABLE_CACHE, "true"),
    (OLD_DISABLE_CACHE, "true"),
    ("VK_LOADER_LAYERS_DISABLE", "~implicit~"),
    ("NODEVICE_SELECT", "1"),
    ("DISABLE_FOSSILIZE", "1"),
];
/// The loader's ways to add or filter drivers.
const REMOVED_VARIABLES: [&str; 3] = [
    "VK_ADD_DRIVER_FILES",
    "VK_LOADER_DRIVERS_SELECT",
    "VK_LOADER_DRIVERS_DISABLE",
];

#[derive(Clone)]
pub struct Launch {
    pub api: Api,
    /// The driver that holds the compiler. Under Zink that is the Vulkan driver.
    pub driver: Driver,
    pub gl: Option<GlLaunch>,
    /// The file that workers load: the run's own copy of any driver but the system's.
    pub library: PathBuf,
    pub device: DeviceChoice,
    /// A folder with a `.drirc` that stands in for the user's.
    pub home: Option<PathBuf>,
    pub strings: Strings,
    /// `None` for whatever device the driver finds by itself.
    pub gpu: Option<Gpu>,
    pub shim: Option<PathBuf>,
    pub(super) wrapper: Vec<OsString>,
    /// Whether workers start under another command than they would without `--wrapper`.
    pub has_users_wrapper: bool,
    /// The workers' whole environment.
    pub(super) environment: Environment,
    /// The variables that were set here, rather than by the user.
    pub(super) managed: Vec<&'static str>,
    /// Where workers start, and so what relative paths in the configuration start from.
    pub folder: PathBuf,
    /// Holds the manifest, and the copies of the driver and its driconf files.
    pub scratch: Arc<Scratch>,
    pub copies: Arc<OwnCopies>,
}

#[derive(Clone)]
pub struct GlLaunch {
    /// The libraries as they were found.
    pub libraries: GlLibraries,
    /// What workers load for them.
    pub setup: GlSetup,
}

impl Launch {
    pub fn new(side: &Side, driver: Driver, gpu: Option<Gpu>, folder: &Path) -> Result<Self> {
        let scratch = scratch_for_libraries()?;
        let mut copies = OwnCopies::below(scratch.path())?;
        let library = match driver.home {
            Home::System => driver.library.clone(),
            _ => copies.add(&driver.library)?,
        };
        let mut device = DeviceChoice::Index(side.device.unwrap_or(0));
        if side.device.is_some()
            && gpu.is_none()
            && let Some(real) = RealGpu::chosen(side.device)?
        {
            device = DeviceChoice::RenderNode(real.minor);
        }
        let mut launch = Self {
            strings: Strings::read(&driver.library)?,
            api: side.api.unwrap_or_default(),
            gl: None,
            library,
            device,
            home: None,
            driver,
            gpu: gpu.clone(),
            shim: None,
            wrapper: side
                .wrapper_words()?
                .into_iter()
                .map(OsString::from)
                .collect(),
            has_users_wrapper: side.wrapper.is_some(),
            environment: env::vars_os().collect(),
            managed: Vec::new(),
            folder: folder.to_owned(),
            copies: Arc::new(copies),
            scratch: Arc::new(scratch),
        };
        for (name, value) in FIXED_VARIABLES {
            launch.set(name, value);
        }
        // Mesa complains about the old name wherever it knows the new one.
        if launch.strings.has(DISABLE_CACHE) {
            launch.environment.remove(OsStr::new(OLD_DISABLE_CACHE));
        }
        for (name, value) in &side.env {
            launch.environment.insert(name.into(), value.into());
        }
        launch.name_driver(side)?;
        match launch.api {
            Api::Vulkan => {}
            Api::Gl => launch.use_vendors_gl(side)?,
            Api::Zink => launch.use_zink(side)?,
        }
        launch.use_own_libraries();
        launch.use_own_driconf(side)?;
        if let Some(gpu) = &gpu {
            launch.stand_in_for(gpu)?;
        }
        Ok(launch)
    }

    /// The command for `program`, under the wrapper and in the workers' environment.
    pub fn command(&self, program: &Path) -> Command {
        let mut words = self
            .wrapper
            .iter()
            .map(OsString::as_os_str)
            .chain([program.as_os_str()]);
        let mut command = Command::new(words.next().unwrap_or_default());
        command
            .args(words)
            .env_clear()
            .envs(&self.environment)
            .current_dir(&self.folder);
        command
    }

    /// What a worker finds in its environment, unless the user's wrapper changes that.
    pub fn environment(&self) -> &Environment {
        &self.environment
    }

    /// Whether it is a RADV that cannot print machine code.
    pub fn lacks_disassembler(&self) -> bool {
        let is_radv = self.api == Api::Vulkan && self.strings.has("ACO_DEBUG");
        is_radv
            && (!self.strings.contains("amdgcn-mesa-mesa3d")
                || self.gpu.as_ref().is_some_and(Gpu::is_before_gfx8))
    }

    pub(super) fn set(&mut self, name: &'static str, value: impl Into<OsString>) {
        self.environment.insert(name.into(), value.into());
        self.managed.push(name);
    }

    /// Puts `path` first in the list that the variable `name` holds.
    pub(super) fn prepend(&mut self, name: &str, path: &Path) {
        let mut list = path.as_os_str().to_owned();
        if let Some(rest) = self.environment.get(OsStr::new(name))
            && !rest.is_empty()
        {
            list.push(":");
            list.push(rest);
        }
        self.environment.insert(name.into(), list);
    }

    /// Makes `library` the only driver that the Vulkan loader sees, and returns the manifest's path.
    pub(super) fn write_manifest(&self, library: &Path) -> Result<PathBuf> {
        let path = self.scratch.path().join("icd.json");
        fs::write(&path, manifest::text(library)).with_context(|| no_room(self.scratch.path()))?;
        Ok(path)
    }

    fn name_driver(&mut self, side: &Side) -> Result<()> {
        // Under plain OpenGL the manifest names no Vulkan driver, so that Zink cannot step in.
        let path = self.write_manifest(&self.library)?;
        for name in manifest::VARIABLES {
            ensure!(
                !side.env.contains_key(name),
                "{name} cannot be set for the workers; name the driver with --driver, --base or --head"
            );
            self.set(name, &path);
        }
        for name in REMOVED_VARIABLES {
            self.environment.remove(OsStr::new(name));
        }
        Ok(())
    }

    fn use_vendors_gl(&mut self, side: &Side) -> Result<()> {
        let loader = self.gpu.as_ref().map(Gpu::gl_loader).transpose()?;
        let file_name = files::name_of(&self.driver.library);
        let libraries = GlLibraries::find(
            super::place_of(side).as_deref(),
            loader.or(file_name.strip_suffix("_dri.so")),
        )?;
        self.gl = Some(self.set_up_gl(libraries, loader)?);
        Ok(())
    }

    fn use_zink(&mut self, side: &Side) -> Result<()> {
        // The Vulkan driver is what is measured, so the system's Zink will do.
        let libraries = GlLibraries::find(super::place_of(side).as_deref(), Some(ZINK))
            .or_else(|error| GlLibraries::find(None, Some(ZINK)).map_err(|_| error))?;
        let gl = self.set_up_gl(libraries, Some(ZINK))?;
        self.strings
            .add(Strings::read(&gl.libraries.gallium.library)?);
        self.gl = Some(gl);
        Ok(())
    }

    fn set_up_gl(&mut self, libraries: GlLibraries, loader: Option<&str>) -> Result<GlLaunch> {
        let copies =
            Arc::get_mut(&mut self.copies).expect("a launch is shared only once it is made");
        let setup = libraries.set_up_copies(self.scratch.path(), copies, loader)?;
        for (name, path) in gl_setup::search_variables(self.scratch.path()) {
            self.set(name, path);
        }
        if let Some(loader) = loader {
            self.set("MESA_LOADER_DRIVER_OVERRIDE", loader);
        }
        Ok(GlLaunch { libraries, setup })
    }

    /// Has a driver in a prefix load that prefix's libraries rather than the system's.
    fn use_own_libraries(&mut self) {
        if !matches!(self.driver.home, Home::Prefix(_)) {
            return;
        }
        let folder = self.driver.folder().to_owned();
        let Some(linker) = paths_in(&folder)
            .into_iter()
            .find(|path| is_dynamic_linker(path))
        else {
            self.prepend("LD_LIBRARY_PATH", &folder);
            return;
        };
        // A prefix with its own libc works only under its own dynamic linker.
        let own_wrapper = vec![linker.into(), "--library-path".into(), folder.into()];
        if self.wrapper.is_empty() || self.wrapper == own_wrapper {
            self.wrapper = own_wrapper;
            self.has_users_wrapper = false;
        }
    }

    /// Has the driver read copies of its own driconf files, unless the side names a folder. A folder
    /// that is inherited, as from `meson devenv`, is replaced, since it is some other build's.
    fn use_own_driconf(&mut self, side: &Side) -> Result<()> {
        if side.env.contains_key(driconf::FOLDER_VARIABLE) {
            return Ok(());
        }
        let Some(mut files) = self.driver.driconf() else {
            return Ok(());
        };
        let folder = self.scratch.path().join("drirc.d");
        fs::create_dir(&folder).with_context(|| no_room(&folder))?;
        for file in &files {
            let copy = folder.join(file.file_name().unwrap_or_default());
            fs::copy(file, copy).with_context(|| {
                format!("cannot copy {} to {}", file.display(), folder.display())
            })?;
        }
        // An older Mesa does not know the variable, but it reads `.drirc` in the home folder.
        if !files.is_empty() && !self.strings.has(driconf::FOLDER_VARIABLE) {
            files.sort_by(|one, other| one.file_name().cmp(&other.file_name()));
            if let Some(home) = self.environment.get(OsStr::new("HOME")) {
                let users = Path::new(home).join(".drirc");
                if users.is_file() {
                    files.push(users);
                }
            }
            fs::write(folder.join(".drirc"), driconf::joined(&files)?)
                .with_context(|| no_room(&folder))?;
            self.home = Some(folder.clone());
        }
        self.set(driconf::FOLDER_VARIABLE, folder);
        Ok(())
    }
}

/// The copies go into the temporary folder, or into the cache's if no code may be loaded from there.
fn scratch_for_libraries() -> Result<Scratch> {
    if !statvfs(env::temp_dir()).is_ok_and(|disk| disk.f_flag.contains(StatVfsMountFlags::NOEXEC)) {
        return Scratch::new();
    }
    let folder = cache_folder()?;
    fs::create_dir_all(&folder).with_context(|| no_room(&folder))?;
    Scratch::inside(&folder)
}

pub(super) fn is_dynamic_linker(path: &Path) -> bool {
    files::name_of(path).starts_with("ld-linux")
}
