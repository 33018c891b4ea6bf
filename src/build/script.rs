//! How a checkout becomes a driver.

use std::collections::BTreeSet;
use std::env;
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail, ensure};

use super::driver_set::DriverSet;
use super::git::command_in;
use super::inputs::BuildInput;
use super::meson::{MesonBuild, MesonFolders};
use super::named_inputs::named_by;
use crate::digest::Digest;
use crate::model::BuildSettings;

const TOOLCHAIN_VARIABLES: [&str; 12] = [
    "CC",
    "CXX",
    "CFLAGS",
    "CXXFLAGS",
    "CPPFLAGS",
    "LDFLAGS",
    "PKG_CONFIG_PATH",
    "CC_LD",
    "CXX_LD",
    "LLVM_CONFIG",
    "RUSTC",
    "RUSTFLAGS",
];

/// Runs the build command, which is `$1`, so that nothing of it outlives shaderstat unnoticed.
///
/// Its stdin is a pipe that closes when shaderstat dies, even of SIGKILL. A watcher then ends the
/// build's process group. Its stdout is the work tree's lock, which every process of the build
/// inherits as descriptor 9, so the tree stays locked until the last has ended. Its stderr is the log.
const SUPERVISOR: &str = r#"exec 8<&0 9>&1 </dev/null >&2
( (read -r line <&8; kill -TERM 0) >/dev/null 2>&1 9>&- & )
exec sh -c "$1" 8<&-"#;

pub(super) enum Method {
    /// `sh -c` runs this in the checkout.
    UsersCommand(String),
    Default(MesonBuild),
}

pub(super) struct Script {
    method: Method,
    /// The part of the command that the user wrote.
    users_part: String,
    /// Where in the checkout the driver then lies.
    pub built: PathBuf,
}

impl Script {
    pub fn new(settings: &BuildSettings, method: Method) -> Result<Self> {
        let usual_folder = MesonFolders::FOR_BUILDING.build;
        let built = match (&settings.build, &settings.built) {
            (_, Some(built)) => built.clone(),
            (None, None) => usual_folder.into(),
            (Some(_), None) => bail!(
                "--build needs --built: where in the checkout the driver lies once it is built"
            ),
        };
        ensure!(
            built
                .components()
                .all(|part| matches!(part, Component::Normal(_) | Component::CurDir)),
            "--built {} leaves the checkout; give a path inside it, such as {usual_folder}",
            built.display()
        );
        Ok(Self {
            method,
            users_part: settings
                .build
                .clone()
                .or(settings.meson_options.clone())
                .unwrap_or_default(),
            built,
        })
    }

    /// Returns `None` if the user's own command builds the checkout.
    pub fn meson(&self) -> Option<&MesonBuild> {
        match &self.method {
            Method::Default(build) => Some(build),
            Method::UsersCommand(_) => None,
        }
    }

    /// What the script names outside `checkout`, which must hold the commit to build.
    pub fn named_inputs(&self, checkout: &Path) -> BTreeSet<BuildInput> {
        // These may name files too, such as a wrapper of the compiler.
        let toolchain = TOOLCHAIN_VARIABLES
            .map(|name| format!("${name}"))
            .join("\n");
        named_by(&format!("{}\n{toolchain}", self.users_part), checkout)
    }

    fn text(&self) -> String {
        match &self.method {
            Method::UsersCommand(command) => command.clone(),
            Method::Default(build) => build.build_command(),
        }
    }

    /// The command that builds `checkout`, as [`supervised`] makes it.
    pub fn command_in(&self, checkout: &Path) -> Result<Command> {
        let mut command = supervised(&self.text(), checkout);
        if let Some(build) = self.meson() {
            build.prepare(&mut command, checkout, MesonFolders::FOR_BUILDING)?;
        }
        Ok(command)
    }

    /// A digest that differs between scripts which may build different drivers from one tree.
    pub fn digest(&self) -> Digest {
        match self.meson().and_then(MesonBuild::llvm_config) {
            Some(llvm) => self.digest_with(format!("{} {}", self.text(), llvm.display())),
            None => self.digest_with(self.text()),
        }
    }

    /// A digest for each of `drivers` as the default build makes it of `tree`. It is the same
    /// whatever other drivers that build has.
    pub fn driver_digests(&self, drivers: &DriverSet, tree: &str) -> Vec<Digest> {
        let Some(build) = self.meson() else {
            return Vec::new();
        };
        let digest = |member| {
            let identity = build.identity_of(member);
            self.digest_with(format!("{tree} {identity} {}", self.users_part))
        };
        drivers.members().map(digest).collect()
    }

    fn digest_with(&self, text: String) -> Digest {
        let mut parts = vec![OsString::from(text), OsString::from(&self.built)];
        for name in TOOLCHAIN_VARIABLES {
            parts.push(env::var_os(name).unwrap_or_default());
        }
        Digest::of(parts.iter().map(|part| part.as_encoded_bytes()))
    }
}

/// Runs `text` in `checkout`. The caller must set the three streams as [`SUPERVISOR`] expects them.
pub(super) fn supervised(text: &str, checkout: &Path) -> Command {
    let mut command = command_in(checkout, "sh");
    // Without Mesa's stamp, commits that leave the driver alone give the same bytes, and so reuse results.
    command
        .args(["-c", SUPERVISOR, "sh", text])
        .env("MESA_GIT_SHA1_OVERRIDE", "");
    command
}
