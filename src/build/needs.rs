//! What the default build of a Mesa tree lacks here, as Meson itself tells it.

use std::fs;
use std::path::Path;

use anyhow::Result;
use serde::Deserialize;

use super::checkout::Checkout;
use super::failure::BuildFailure;
use super::git::Commit;
use super::meson::{MesonBuild, MesonFolders};
use super::script::supervised;
use super::tools::{C23_SOURCES, other_compiler_for_c23};
use crate::driver::LlvmUse;
use crate::events::Events;
use crate::process::Cancel;

const LIBDRM_FALLBACK: &str = "-Dallow-fallback-for=libdrm";

/// One finding about a build, in words.
pub struct Need {
    pub is_met: bool,
    pub text: String,
}

impl Need {
    pub fn unmet(text: String) -> Self {
        Self {
            is_met: false,
            text,
        }
    }
}

/// An entry of Meson's `intro-dependencies.json`.
#[derive(Deserialize)]
struct Dependency {
    name: String,
    version: String,
}

/// Has Meson set up `build` of `commit`, which `checkout` holds, in a folder that is removed again.
pub(super) fn ask_meson(
    build: &MesonBuild,
    checkout: &Checkout,
    commit: &Commit,
    events: &Events,
    cancel: &Cancel,
) -> Result<Vec<Need>> {
    let tree = &checkout.folder;
    let folders = MesonFolders::FOR_ASKING;
    let folder = tree.join(folders.build);
    let _ = fs::remove_dir_all(&folder);
    let mut command = supervised(&build.setup_command(folders), tree);
    build.prepare(&mut command, tree, folders)?;
    let needs = match checkout.run(command, commit, events, cancel)? {
        Ok(()) => after_setup(build, tree, &folder),
        Err(failure) => vec![Need::unmet(format!(
            "Meson cannot set up {}:\n{}\n{}",
            build.drivers.names(),
            failure.excerpt,
            remedy(build, &failure.excerpt)
        ))],
    };
    let _ = fs::remove_dir_all(&folder);
    Ok(needs)
}

/// Adds to `failure` what to install, if the machine is at fault rather than the sources in `tree`.
pub(super) fn advise(failure: &mut BuildFailure, build: &MesonBuild, tree: &Path) {
    if failure.is_of_setup() {
        failure.add_advice(&remedy(build, &failure.excerpt));
    } else if let Some(advice) = lacking_compiler(build, tree) {
        failure.add_advice(&advice);
    }
}

/// The findings on a build that Meson has set up in `folder`, for the sources in `tree`.
fn after_setup(build: &MesonBuild, tree: &Path, folder: &Path) -> Vec<Need> {
    let names = build.drivers.names();
    let text = match llvm_version(folder) {
        Some(version) => format!("Meson sets up {names}, with LLVM {version}"),
        None if build.drivers.uses_llvm_for(LlvmUse::Disassembly) => format!(
            "Meson sets up {names}, but with no LLVM to disassemble AMD's machine code; {}",
            install_advice(build)
        ),
        None => format!("Meson sets up {names}"),
    };
    let mut needs = vec![Need { is_met: true, text }];
    needs.extend(lacking_compiler(build, tree).map(Need::unmet));
    needs
}

fn llvm_version(folder: &Path) -> Option<String> {
    let listed = fs::read(folder.join("meson-info/intro-dependencies.json")).ok()?;
    let dependencies: Vec<Dependency> = serde_json::from_slice(&listed).ok()?;
    let llvm = dependencies
        .into_iter()
        .find(|dependency| dependency.name.eq_ignore_ascii_case("llvm"))?;
    Some(llvm.version)
}

/// Meson does not check for a compiler that knows C23.
fn lacking_compiler(build: &MesonBuild, tree: &Path) -> Option<String> {
    let is_lacking = tree.join(C23_SOURCES).exists()
        && build.needs_other_compiler()
        && other_compiler_for_c23().is_none();
    is_lacking.then(|| {
        format!(
            "{C23_SOURCES} needs a compiler that knows C23, such as GCC 13 or clang 19; {}",
            install_advice(build)
        )
    })
}

/// What to do about `error`, with which Meson refused to set up `build`.
fn remedy(build: &MesonBuild, error: &str) -> String {
    let mut remedy = format!(
        "If something is missing or too old, install it; {}",
        install_advice(build)
    );
    if error.contains("libdrm") {
        remedy += &format!(
            ". With --meson-options={LIBDRM_FALLBACK}, Meson downloads and builds its own libdrm"
        );
    }
    remedy + "."
}

fn install_advice(build: &MesonBuild) -> String {
    format!(
        "on Debian, `scripts/install.sh mesa {}` installs what Mesa 26.1 needs",
        build.drivers.vendors()
    )
}
