//! A fresh folder to run the binary in, and the shared material and drivers that tests need.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::harness::cannot_run_without;

pub const BINARY: &str = env!("CARGO_BIN_EXE_shaderstat");

/// What Git leaves in place of a file that Git LFS has not fetched.
pub const LFS_POINTER: &str = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n";

/// No option of a compiler changes its code.
pub const EMPTY_SHADER: &str = "#version 450\nlayout(local_size_x = 64) in;\nvoid main() {}";

/// A file of the project.
pub fn project(path: &str) -> String {
    format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))
}

/// A path in `../shared`. Without that folder the test is ignored.
pub fn shared(path: &str) -> String {
    let Ok(root) = fs::canonicalize(project("../shared")) else {
        cannot_run_without("../shared");
    };
    root.join(path).display().to_string()
}

/// The prefix of something that `make test` unpacks. Without it the test is ignored.
pub fn unpacked(name: &str) -> String {
    let folder =
        std::env::var("SHADERSTAT_TEST_DRIVERS").unwrap_or_else(|_| project("target/drivers"));
    let Ok(prefix) = fs::canonicalize(format!("{folder}/{name}/usr")) else {
        cannot_run_without(&format!("{name}, which `make test` unpacks"));
    };
    prefix.display().to_string()
}

/// The folder that holds the libraries of something that `make test` unpacks.
pub fn unpacked_libraries(name: &str) -> String {
    format!("{}/lib/x86_64-linux-gnu", unpacked(name))
}

/// The options that select `mesa22` (the system's), `mesa25` or `mesa26`.
pub fn driver(mesa: &str) -> Vec<String> {
    if mesa == "mesa22" {
        return Vec::new();
    }
    let mut options = vec!["--driver".to_owned(), unpacked(mesa)];
    if mesa == "mesa26" {
        let libraries = unpacked_libraries(mesa);
        options.push("--wrapper".to_owned());
        options.push(format!(
            "{libraries}/ld-linux-x86-64.so.2 --library-path {libraries}"
        ));
    }
    options
}

/// The option that selects Mesa 26, as part of a line. Unlike [`driver`], it names no wrapper.
pub fn mesa26() -> String {
    shlex::try_join(["--driver", &unpacked("mesa26")]).unwrap()
}

/// Debian packages no shim for Intel's GPUs, so this links the one in `../shared` into Mesa 26.
pub fn link_intel_shim() {
    let name = "libintel_noop_drm_shim.so";
    let shim = shared(&format!("drivers/{name}"));
    let link = format!("{}/{name}", unpacked_libraries("mesa26"));
    // This fails if another test has made the link, which is as good.
    let _ = std::os::unix::fs::symlink(shim, link);
}

pub type Row = std::collections::HashMap<String, String>;

/// An empty working folder, with a home and a cache of its own.
pub struct Sandbox {
    root: TempDir,
}

impl Sandbox {
    pub fn new() -> Self {
        let root = TempDir::new().unwrap();
        for folder in ["work", "home"] {
            fs::create_dir(root.path().join(folder)).unwrap();
        }
        Self { root }
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.path().join("work").join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn write_script(&self, name: &str, body: &str) {
        self.write(name, format!("#!/bin/sh\n{body}"));
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// `PATH`, with these folders first.
    pub fn search_path(&self, folders: &[&str]) -> String {
        let own = folders
            .iter()
            .map(|folder| format!("{}:", self.path(folder).display()));
        own.collect::<String>() + &std::env::var("PATH").unwrap()
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The rows of a CSV, by column name.
    pub fn rows(&self, name: &str) -> Vec<Row> {
        let mut reader = csv::Reader::from_path(self.path(name)).unwrap();
        reader.deserialize().map(Result::unwrap).collect()
    }

    /// Any program, set up to run here with nothing inherited but `PATH`.
    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path("")).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap());
        command.env("HOME", self.root.path().join("home"));
        command.env("SHADERSTAT_CACHE_DIR", self.root.path().join("cache"));
        command
    }

    /// The binary with the arguments in `line`, which is split like a shell's words.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(BINARY);
        command.args(shlex::split(line).unwrap());
        command
    }

    /// Runs a line that starts with `shaderstat` in a shell, as a user who pastes it does.
    pub fn paste(&self, line: &str) -> Finished {
        let folder = Path::new(BINARY).parent().unwrap().to_str().unwrap();
        finish(
            self.program("sh")
                .args(["-c", line])
                .env("PATH", self.search_path(&[folder])),
        )
    }

    /// Runs the binary on a terminal without colours. Both of its streams are in `stdout`.
    pub fn on_terminal(&self, line: &str) -> Finished {
        let mut script = self.program("script");
        script.args(["-qec", &format!("\"$BINARY\" {line}"), "/dev/null"]);
        let mut finished = finish(script.env("BINARY", BINARY).env("TERM", "dumb"));
        finished.stdout = finished.stdout.replace('\r', "");
        finished
    }

    /// Runs git in `folder`, and gives what it printed.
    pub fn git(&self, folder: &str, line: &str) -> String {
        let mut command = self.program("git");
        command.args([
            "-C",
            folder,
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.invalid",
        ]);
        let finished = finish(command.args(shlex::split(line).unwrap())).exits(0);
        finished.stdout.trim().to_owned()
    }

    pub fn run(&self, line: &str) -> Finished {
        finish(&mut self.command(line))
    }
}

pub struct Finished {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

pub fn finish(command: &mut Command) -> Finished {
    let Output {
        status,
        stdout,
        stderr,
    } = command.output().unwrap();
    Finished {
        status: status.code(),
        stdout: String::from_utf8_lossy(&stdout).into_owned(),
        stderr: String::from_utf8_lossy(&stderr).into_owned(),
    }
}

impl Finished {
    /// The arguments of the first command on stderr that repeats a failure.
    #[track_caller]
    pub fn repeat_arguments(&self) -> &str {
        let rest = self
            .stderr
            .split("to repeat it: shaderstat ")
            .nth(1)
            .unwrap();
        rest.lines().next().unwrap()
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(
            self.status,
            Some(status),
            "stdout:\n{}\nstderr:\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    /// Asserts that stdout holds `text`.
    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text),
            "no {text:?} in stdout:\n{}\nstderr:\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    /// Asserts that neither stream holds `text`.
    #[track_caller]
    pub fn omits(self, text: &str) -> Self {
        let both = format!("{}\n{}", self.stdout, self.stderr);
        assert!(!both.contains(text), "{text:?} is in:\n{both}");
        self
    }

    /// Asserts that stderr holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stderr.contains(text),
            "no {text:?} in stderr:\n{}",
            self.stderr
        );
        self
    }
}

/// A compute shader that compiles in a moment. Shaders with different `factor`s are distinct.
pub fn small_shader(factor: u32) -> String {
    format!(
        "#version 450
        layout(local_size_x = 64) in;
        layout(binding = 0) buffer Data {{ float values[]; }};
        void main() {{
            uint index = gl_GlobalInvocationID.x;
            values[index] = values[index] * {factor}.5 + abs(values[index + 1]);
        }}"
    )
}

impl Sandbox {
    /// A sandbox whose folder `shaders` holds `count` small shaders, `s0.comp` and so on.
    pub fn with_shaders(count: u32) -> Self {
        let sandbox = Self::new();
        for index in 0..count {
            sandbox.write(&format!("shaders/s{index}.comp"), small_shader(index));
        }
        sandbox
    }
}

/// The installed RADV.
pub fn system_radv() -> String {
    format!(
        "/usr/lib/{}-linux-gnu/libvulkan_radeon.so",
        std::env::consts::ARCH
    )
}

#[track_caller]
pub fn wait_until(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(
            start.elapsed() < Duration::from_secs(60),
            "it never happened"
        );
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// A wrapper that runs `setup` first in those workers, counted from 1, for which `condition` holds.
pub fn wrapper(sandbox: &Sandbox, condition: &str, setup: &str) -> &'static str {
    sandbox.write("wrapper.sh", format!("test \"$FAULTY\" && echo >>count && n=$(wc -l <count) && test {condition} && {{ {setup}; }}\nexec \"$@\""));
    "--gpu navi21 -j1 --wrapper 'sh wrapper.sh'"
}

/// Printing a shader then passes the limit on file size, which kills the process.
pub const CRASH: &str = "ulimit -f 1; export RADV_DEBUG=shaders";

impl Sandbox {
    /// `shaders/s0.comp` as SPIR-V, and the same with an opcode that crashes Mesa.
    pub fn good_and_crashing_module(&self) -> [Vec<u8>; 2] {
        const MULTIPLY: [u8; 4] = [133, 0, 5, 0];
        const UNKNOWN_OPCODE: [u8; 2] = [0xf0, 0x7f];
        finish(
            self.program("glslangValidator")
                .args(["-V", "shaders/s0.comp", "-o", "good.spv"]),
        )
        .exits(0);
        let good = fs::read(self.path("good.spv")).unwrap();
        let mut bad = good.clone();
        let place = good.chunks(4).position(|word| word == MULTIPLY).unwrap() * 4;
        bad[place..place + 2].copy_from_slice(&UNKNOWN_OPCODE);
        [good, bad]
    }
}

/// Whether the process of this id is gone, or only waits to be reaped.
pub fn has_ended(id: &str) -> bool {
    let state = fs::read_to_string(format!("/proc/{id}/stat")).ok();
    state.is_none_or(|state| state.contains(") Z "))
}
