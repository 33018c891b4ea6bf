//! The folder to which Intel's compilers write each binary that they make, under its digest.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{env, fs, process};

use crate::driver::GlSetup;
use crate::process::locked;

static FOLDER: Mutex<Option<DumpFolder>> = Mutex::new(None);

pub struct DumpFolder {
    path: PathBuf,
    latest: Vec<Vec<u8>>,
}

impl DumpFolder {
    pub const VARIABLE: &str = "INTEL_SHADER_BIN_DUMP_PATH";

    /// Makes this process's folder below `scratch`, and returns the value for [`Self::VARIABLE`].
    /// A folder that the user has named stays theirs, and then there are no hashes.
    pub fn make(gl: Option<&GlSetup>, scratch: &Path) -> Option<PathBuf> {
        let loader = gl.and_then(|gl| gl.driver.as_deref());
        let may_be_intel = matches!(loader, None | Some("iris" | "crocus"));
        if !may_be_intel || env::var_os(Self::VARIABLE).is_some() {
            return None;
        }
        let path = scratch.join(format!("code-{}", process::id()));
        fs::create_dir_all(&path).ok()?;
        *locked(&FOLDER) = Some(Self {
            path: path.clone(),
            latest: Vec::new(),
        });
        Some(path)
    }

    /// The binaries since the last call, in no order.
    pub(super) fn take() -> Vec<Vec<u8>> {
        let Some(folder) = &mut *locked(&FOLDER) else {
            return Vec::new();
        };
        folder.latest.clear();
        folder.take_files()
    }

    /// The binaries of the shader that was compiled last. Iris makes all of a shader's widths
    /// before it gives the statistics of any.
    pub(super) fn latest() -> Vec<Vec<u8>> {
        let Some(folder) = &mut *locked(&FOLDER) else {
            return Vec::new();
        };
        let binaries = folder.take_files();
        if !binaries.is_empty() {
            folder.latest = binaries;
        }
        folder.latest.clone()
    }

    fn take_files(&self) -> Vec<Vec<u8>> {
        let mut binaries = Vec::new();
        for file in fs::read_dir(&self.path).into_iter().flatten().flatten() {
            binaries.extend(fs::read(file.path()));
            let _ = fs::remove_file(file.path());
        }
        binaries
    }
}
