//! The default build, with the real Meson, of a small project that has Mesa's options and copies real drivers.

use crate::support::{Finished, Sandbox, finish, unpacked_libraries};

const PROJECT: &str = "project(\n  'mesa',\n)\n";
/// Like some of Mesa's scripts, this starts through `env`.
const COPIER: &str =
    "#!/usr/bin/env python3\nimport mako, shutil, sys\nshutil.copy(sys.argv[1], sys.argv[2])\n";
const TARGETS: &str = "
files = {
  'amd': ['libvulkan_radeon.so', 'libamdgpu_noop_drm_shim.so'],
  'freedreno': ['libvulkan_freedreno.so', 'libfreedreno_noop_drm_shim.so'],
}
foreach driver : get_option('vulkan-drivers').split(',')
  foreach name : files[driver]
    custom_target(output: name, command: [find_program('copy.py'), libraries / name, '@OUTPUT@'])
  endforeach
endforeach
custom_target(output: 'unwanted-tool', command: ['false'], build_by_default: true)
";
const OPTIONS: &str = "platforms opengl gles1 gles2 egl gbm glx gallium-drivers vulkan-drivers tools llvm \
    draw-use-llvm amd-use-llvm extra";

/// A repository whose `meson.build` has the lines of `checks`.
fn mesa_with(checks: &str) -> Sandbox {
    let sandbox = Sandbox::with_shaders(1);
    let libraries = unpacked_libraries("mesa26");
    sandbox.write(
        "repo/meson.build",
        format!("{PROJECT}{checks}\nlibraries = '{libraries}'\nsubdir('src')\n"),
    );
    sandbox.write("repo/src/meson.build", TARGETS);
    sandbox.write_script("repo/src/copy.py", "");
    sandbox.write("repo/src/copy.py", COPIER);
    let options = OPTIONS.split_whitespace();
    let options = options.map(|name| format!("option('{name}', type: 'string')\n"));
    sandbox.write("repo/meson_options.txt", options.collect::<String>());
    sandbox.write("repo/VERSION", "26.1.6\n");
    let commit = "cd repo && git init -q && git add . && git -c user.name=a -c user.email=a@example.org commit -qm a";
    finish(sandbox.program("sh").args(["-c", commit])).exits(0);
    // A version manager's Python, which lacks mako.
    sandbox.write_script("bin/python3", "exit 1");
    sandbox
}

fn run(sandbox: &Sandbox, line: &str) -> Finished {
    let libraries = unpacked_libraries("mesa26");
    let line = format!(
        "{line} --repo repo --wrapper '{libraries}/ld-linux-x86-64.so.2 --library-path {libraries}'"
    );
    finish(
        sandbox
            .command(&line)
            .env("PATH", sandbox.search_path(&["bin"])),
    )
}

/// Gives the sandbox an `llvm-config` of this release.
fn add_llvm(sandbox: &Sandbox, major: u32) {
    sandbox.write("include/llvm-c/Core.h", "");
    sandbox.write_script(
        &format!("bin/llvm-config-{major}"),
        &format!(
            "echo {major}.1.0; echo {}",
            sandbox.path("include").display()
        ),
    );
}

#[test]
fn one_build_serves_all_vendors_and_then_each_of_them() {
    let sandbox = mesa_with("");
    let both = run(
        &sandbox,
        "compare shaders --base rev:HEAD --head rev:HEAD --head-env ACO_DEBUG=noopt --gpu navi21,a740",
    )
    .exits(0);
    assert_eq!(both.stderr.matches("building ").count(), 1);
    let table: Vec<Vec<_>> = both
        .stdout
        .lines()
        .map(|line| line.split_whitespace().take(4).collect())
        .collect();
    assert_eq!(table[0], ["Target", "Shaders", "Affected", "Instrs"]);
    assert_eq!(table[1], ["fossil-db", "(navi21)", "1", "1"]);
    assert_eq!(table[2], ["fossil-db", "(a740)", "1", "0"]);

    let alone = "run shaders --driver rev:HEAD --gpu a740 -o run.csv";
    assert!(!run(&sandbox, alone).exits(0).stderr.contains("building "));
    run(&sandbox, &format!("{alone} --meson-options=-Dextra=1"))
        .exits(0)
        .says("building ");
}

#[test]
fn radv_takes_the_newest_llvm_that_its_mesa_knows_and_the_users_options_come_last() {
    let sandbox = mesa_with(
        "error(get_option('extra'), get_option('llvm'), find_program('llvm-config').full_path())",
    );
    add_llvm(&sandbox, 22);
    add_llvm(&sandbox, 90);
    run(
        &sandbox,
        "run shaders --driver rev:HEAD --gpu navi21 -o run.csv --meson-options=\"'-Dextra=a b' -Dllvm=enabled\"",
    )
    .exits(2)
    .says(&format!("a b enabled {}", sandbox.path("bin/llvm-config-22").display()));
}

#[test]
fn radv_is_built_without_an_llvm_that_meson_refuses() {
    let sandbox = mesa_with("assert(get_option('llvm') == 'disabled', 'LLVM is too old')");
    add_llvm(&sandbox, 22);
    run(
        &sandbox,
        "run shaders --driver rev:HEAD --gpu navi21 -o run.csv",
    )
    .exits(0)
    .says("wrote 1 shader");
    run(&sandbox, "doctor --gpu navi21 --api vulkan")
        .exits(0)
        .prints("ok  Meson sets up RADV, but with no LLVM");
}

#[test]
fn doctor_and_a_failed_setup_give_mesons_own_words() {
    let sandbox = mesa_with(
        "message('Compiler for C supports arguments -Wno-error: YES')\n\
         if get_option('vulkan-drivers') == 'amd'\n\
         dependency('libdrm_of_tomorrow', version: '>=2.4.' + '933')\n\
         endif",
    );
    let doctor = run(&sandbox, "doctor --gpu navi21").prints("no  Meson cannot set up RADV:");
    let build = run(
        &sandbox,
        "run shaders --gpu navi21 --driver rev:HEAD -o run.csv",
    )
    .exits(2);
    for text in [doctor.stdout, build.stderr] {
        for wanted in [
            "libdrm_of_tomorrow",
            "install.sh mesa amd",
            "-Dallow-fallback-for=libdrm",
        ] {
            assert!(text.contains(wanted), "no {wanted} in:\n{text}");
        }
        assert!(!text.contains("-Wno-error"), "{text}");
    }
    // The system has no Turnip.
    run(&sandbox, "doctor --gpu a740")
        .exits(0)
        .prints("no  --gpu a740: ")
        .prints("ok  Meson sets up Turnip\n");
    assert!(!sandbox.path("repo/build").exists());
}
