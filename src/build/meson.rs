//! The default build: one Meson build folder that holds every driver of a command.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use super::crates;
use super::driver_set::{DriverSet, Member};
use super::llvm::{InstalledLlvm, Llvm};
use super::tools::{self, NATIVE_FILE, Overrides};
use crate::driver::LlvmUse;
use crate::files;

/// Assertions stay on: they catch what a change breaks, and `NIR_SKIP` needs them. LLVM in the
/// draw module serves only to run shaders on the CPU.
const OPTIONS: &str =
    "-Dbuildtype=plain -Doptimization=2 -Db_ndebug=false -Dplatforms= -Ddraw-use-llvm=false";
const WITHOUT_GL: &str =
    "-Dopengl=false -Dgles1=disabled -Dgles2=disabled -Degl=disabled -Dgbm=disabled -Dglx=disabled";
const WITH_GL: &str =
    "-Dopengl=true -Dgles1=disabled -Dgles2=enabled -Degl=enabled -Dgbm=enabled -Dglx=disabled";
const WITHOUT_LLVM: &str = "-Dllvm=disabled";
/// Mesa turns this into `enabled` wherever a driver cannot do without.
const WITH_LLVM: &str = "-Dllvm=auto";
const WITH_LLVM_BUT_FOR_AMD: &str = "-Dllvm=auto -Damd-use-llvm=false";
/// Picks the shared libraries and the driconf files from Ninja's targets, which leaves out Mesa's many tools.
const TARGET_FILTER: &str = r"sed -n -E 's/^(src\/[^ :]*\.(so[.0-9]*|conf)): .*/\1/p'";

/// The paths start in the checkout.
#[derive(Clone, Copy)]
pub(super) struct MesonFolders {
    pub build: &'static str,
    tools: &'static str,
}

impl MesonFolders {
    pub const FOR_BUILDING: Self = Self {
        build: "build",
        tools: "tools",
    };
    /// These are for asking Meson what it lacks, which must not disturb the build.
    pub const FOR_ASKING: Self = Self {
        build: "../trial",
        tools: "trial-tools",
    };
}

pub(super) struct MesonBuild {
    pub drivers: DriverSet,
    llvm: Option<Llvm>,
    /// The user's own options, quoted for the shell.
    extra: String,
}

impl MesonBuild {
    /// `mesa_version` is the text of the file `VERSION`.
    pub fn new(
        drivers: DriverSet,
        extra: &str,
        installed: &InstalledLlvm,
        mesa_version: &str,
    ) -> Result<Self> {
        let words = shlex::split(extra)
            .with_context(|| format!("meson-options has an open quote: {extra}"))?;
        let compiles_kernels = drivers.uses_llvm_for(LlvmUse::Kernels);
        let uses_llvm = compiles_kernels || drivers.uses_llvm_for(LlvmUse::Disassembly);
        let llvm = installed.choose(mesa_version, compiles_kernels);
        Ok(Self {
            llvm: llvm.filter(|_| uses_llvm).cloned(),
            drivers,
            extra: files::shell_line(words),
        })
    }

    /// The options about LLVM, and those to fall back on if Meson refuses them.
    fn llvm_options(&self) -> (&'static str, Option<&'static str>) {
        let disassembles = self.drivers.uses_llvm_for(LlvmUse::Disassembly);
        let compiles_kernels = self.drivers.uses_llvm_for(LlvmUse::Kernels);
        match (disassembles, compiles_kernels, self.llvm.is_some()) {
            (false, false, _) | (true, false, false) => (WITHOUT_LLVM, None),
            (false, true, _) => (WITH_LLVM, None),
            (true, false, true) => (WITH_LLVM, Some(WITHOUT_LLVM)),
            (true, true, true) => (WITH_LLVM, Some(WITH_LLVM_BUT_FOR_AMD)),
            (true, true, false) => (WITHOUT_LLVM, Some(WITH_LLVM_BUT_FOR_AMD)),
        }
    }

    /// The shell's words that set up the build folder afresh.
    pub fn setup_command(&self, folders: MesonFolders) -> String {
        let MesonFolders { build, tools } = folders;
        let gallium = self.drivers.gallium_drivers();
        let gl = if gallium.is_empty() {
            WITHOUT_GL
        } else {
            WITH_GL
        };
        // A setup that was interrupted leaves a folder that Meson will neither use nor redo.
        let attempt = |llvm: &str| {
            format!(
                "{{ rm -rf {build} && meson setup {build} --native-file ../{tools}/{NATIVE_FILE} {OPTIONS} {gl} \
                 -Dgallium-drivers={gallium} -Dvulkan-drivers={} -Dtools={} {llvm} {}; }}",
                self.drivers.vulkan_drivers(),
                self.drivers.tools(),
                self.extra
            )
        };
        match self.llvm_options() {
            (first, None) => attempt(first),
            (first, Some(second)) => format!("{} || {}", attempt(first), attempt(second)),
        }
    }

    pub fn build_command(&self) -> String {
        let build = MesonFolders::FOR_BUILDING.build;
        // A later commit may ask for a newer LLVM than the one that the folder was set up with.
        let fallback = match self.llvm_options() {
            (_, Some(llvm)) => format!(
                "meson setup --reconfigure {build} {llvm} {} || ",
                self.extra
            ),
            (_, None) => String::new(),
        };
        format!(
            "export CFLAGS=\"-g1 $CFLAGS\" CXXFLAGS=\"-g1 $CXXFLAGS\"\n\
             test -f {build}/build.ninja || {} || exit\n\
             ninja -C {build} build.ninja || {fallback}exit\n\
             ninja -C {build} $(ninja -C {build} -t targets all | {TARGET_FILTER})",
            self.setup_command(MesonFolders::FOR_BUILDING)
        )
    }

    /// Readies `checkout` and `command` for one of the two commands above.
    pub fn prepare(
        &self,
        command: &mut Command,
        checkout: &Path,
        folders: MesonFolders,
    ) -> Result<()> {
        let folder = std::path::absolute(checkout.with_file_name(folders.tools))?;
        let is_set_up = checkout.join(folders.build).join("build.ninja").exists();
        if !is_set_up {
            let overrides = Overrides {
                llvm_config: self.llvm_config(),
                c23_compiler: self
                    .needs_other_compiler()
                    .then(tools::other_compiler_for_c23)
                    .flatten(),
            };
            tools::write_folder(&folder, &overrides)?;
        }
        if self.drivers.has("NVK") {
            crates::provide_for_nvk(checkout);
        }
        tools::use_folder(command, &folder);
        Ok(())
    }

    /// Whether it has a driver that may hold C23, which the usual compiler does not know.
    pub fn needs_other_compiler(&self) -> bool {
        (self.drivers.has("ANV") || self.drivers.has("iris")) && !tools::usual_compiler_knows_c23()
    }

    pub fn llvm_config(&self) -> Option<&Path> {
        self.llvm.as_ref().map(|llvm| llvm.config.as_path())
    }

    /// What decides how `member` compiles, apart from the sources and the user's settings. The
    /// other drivers of the build do not.
    pub fn identity_of(&self, member: &Member) -> String {
        let llvm = self.llvm_config().filter(|_| member.llvm != LlvmUse::None);
        format!("{} {llvm:?} {OPTIONS}", member.name)
    }
}
