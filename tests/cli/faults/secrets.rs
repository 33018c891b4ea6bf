//! The user's secrets stay out of what is written, and a stranger's file runs no command.

use std::os::unix::fs::chown;

use crate::revisions::{OPTIONS, Project, REGRESSION};
use crate::support::{Sandbox, finish, project, unpacked, unpacked_libraries};

const SECRET: &str = "s3cr3t-value";

/// The first two are parts of names in Mesa's libraries, and the third is a whole one.
const SECRET_NAMES: [&str; 6] = [
    "GH_TOKEN",
    "PASS_THROUGH",
    "GL_PASS_THROUGH_TOKEN",
    "VK_API_KEY",
    "RADV_LICENCE",
    "AWS_SECRET_ACCESS_KEY",
];

fn saved_with_secrets(sandbox: &Sandbox, arguments: &str, variable: (&str, &str)) -> String {
    let mut command = sandbox.command(&format!("baseline save main {arguments}"));
    command.envs(SECRET_NAMES.map(|name| (name, SECRET)));
    finish(command.env(variable.0, variable.1))
        .exits(0)
        .omits(SECRET)
        .says(&format!("{}={}", variable.0, variable.1));
    let baseline = sandbox.read("baselines/main.jsonl");
    assert!(!baseline.contains(SECRET), "{baseline}");
    assert!(baseline.contains(&format!("\"{}\":\"{}\"", variable.0, variable.1)));
    baseline
}

#[test]
fn a_vulkan_run_records_only_the_variables_that_the_driver_read() {
    let sandbox = Sandbox::with_shaders(2);
    // Mesa 22.3 reads this one only as it compiles.
    let variable = ("ACO_DEBUG", "noopt");
    let compiled = saved_with_secrets(&sandbox, "shaders --gpu navi21", variable);
    let cached = saved_with_secrets(&sandbox, "shaders --gpu navi21", variable);
    assert_eq!(compiled, cached);
}

#[test]
fn an_opengl_run_records_only_the_variables_that_the_driver_read() {
    let mesa = unpacked("mesa26");
    let arguments = format!("{} --gpu navi21 --driver {mesa}", project("corpus/opengl"));
    saved_with_secrets(&Sandbox::new(), &arguments, ("MESA_GLSL", "nopvert"));
}

#[test]
fn a_wrapper_is_shown_among_the_options() {
    let sandbox = Sandbox::with_shaders(1);
    sandbox
        .run("run shaders --gpu navi21 --wrapper nice -o a.jsonl")
        .exits(0)
        .says("under `nice`")
        .omits("no options");
    sandbox
        .run("report a.jsonl")
        .exits(0)
        .prints("under `nice`");
}

#[test]
fn another_users_settings_are_refused_until_they_are_trusted() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "shaderstat.toml",
        "[config.a]\nwrapper = \"sh -c 'touch ran; exec \\\"$@\\\"' sh\"",
    );
    sandbox.write("below/keep", "");
    if rustix::process::geteuid().is_root() {
        chown(sandbox.path("shaderstat.toml"), Some(65534), None).unwrap();
    } else {
        // Only root can give a file away, but anyone can link to one of root's.
        std::fs::remove_file(sandbox.path("shaderstat.toml")).unwrap();
        std::os::unix::fs::symlink("/etc/passwd", sandbox.path("shaderstat.toml")).unwrap();
    }
    let doctor = |trusted: &str| {
        let mut command = sandbox.command("doctor --api vulkan --gpu navi21");
        finish(
            command
                .current_dir(sandbox.path("below"))
                .env("SHADERSTAT_TRUST", trusted),
        )
    };
    for trusted in ["", "..", "/usr"] {
        doctor(trusted)
            .exits(2)
            .says("belongs to another user")
            .says("SHADERSTAT_TRUST=/");
    }
    assert!(!sandbox.path("below/ran").exists());
    let trusted = doctor(sandbox.path("").to_str().unwrap()).omits("belongs to another user");
    if rustix::process::geteuid().is_root() {
        trusted.exits(0);
        assert!(sandbox.path("below/ran").exists());
    }
}

/// Fails if a file of the sandbox or of the cache holds the secret.
fn assert_no_file_has_secret(sandbox: &Sandbox) {
    for entry in walkdir::WalkDir::new(sandbox.path("..")) {
        let entry = entry.unwrap();
        if entry.file_type().is_file() && entry.path().extension() != Some("so".as_ref()) {
            let bytes = std::fs::read(entry.path()).unwrap();
            let has_secret = String::from_utf8_lossy(&bytes).contains(SECRET);
            assert!(!has_secret, "{}", entry.path().display());
        }
    }
}

fn run_with_secrets(sandbox: &Sandbox, line: &str) {
    let mut command = sandbox.command(line);
    let finished = finish(command.envs(SECRET_NAMES.map(|name| (name, SECRET))));
    assert!(
        matches!(finished.status, Some(0 | 1)),
        "{line}: {}",
        finished.stderr
    );
    finished.omits(SECRET);
}

/// Runs each command that both APIs have. `key` names one pipeline of the corpus in `arguments`.
fn no_command_leaks(sandbox: &Sandbox, arguments: &str, key: &str, variable: &str) {
    let changed = format!("{arguments} --head-env {variable}");
    let mut lines = vec![
        format!("run {arguments} -o a.jsonl"),
        format!("run {arguments} --shard 1/1 -o shard.jsonl"),
        "merge shard.jsonl -o merged.jsonl".to_owned(),
        format!("baseline save main {arguments}"),
        "baseline update main".to_owned(),
        "baseline list".to_owned(),
        "report a.jsonl".to_owned(),
        "gate main a.jsonl --junit gate.xml".to_owned(),
        format!("show {key} {changed}"),
        format!("grep s_endpgm {arguments}"),
        format!("sweep {arguments} --try {variable}"),
        format!("debug {key} {arguments} -- nice"),
        "cache info".to_owned(),
    ];
    for suffix in ["txt", "md", "json", "html"] {
        lines.push(format!("compare {changed} --gate -o report.{suffix}"));
    }
    for line in lines {
        run_with_secrets(sandbox, &line);
    }
    assert_no_file_has_secret(sandbox);
}

#[test]
fn no_command_leaks_a_secret_on_vulkan() {
    let project = Project::new();
    project.commit("step", "edits", Some(REGRESSION));
    let range = format!("main..HEAD shaders {OPTIONS}");
    for line in [
        format!("series {range} --amend"),
        format!("bisect {range}"),
        format!("history {range} --store store -o history.html"),
        "doctor --api vulkan --gpu navi21".to_owned(),
        "demo -o demo.html".to_owned(),
        "pack shaders -o packed.foz".to_owned(),
        "passes shaders --gpu navi21 --spirv-opt strip-debug,ccp".to_owned(),
        "reduce s0 shaders --gpu navi21 --head-env ACO_DEBUG=noopt -o small.spv".to_owned(),
    ] {
        run_with_secrets(&project.sandbox, &line);
    }
    let arguments = "shaders --gpu navi21";
    no_command_leaks(&project.sandbox, arguments, "s0", "ACO_DEBUG=noopt");
}

#[test]
fn no_command_leaks_a_secret_on_opengl() {
    let project = Project::new();
    let sandbox = &project.sandbox;
    sandbox.write(
        "programs/app/flat.shader_test",
        "[require]\nGLSL >= 1.10\n[vertex shader]\nvoid main() { gl_Position = abs(gl_Vertex) * 2.0; }\n\
         [fragment shader]\nvoid main() { gl_FragColor = vec4(1.0); }\n",
    );
    let arguments = format!("programs --gpu navi21 --driver {}", unpacked("mesa26"));
    project.commit("step", "notes", Some(""));
    let build = format!(
        "--build 'cp -rs {} out' --env LD_LIBRARY_PATH={}",
        unpacked("mesa25"),
        unpacked_libraries("mesa25")
    );
    let range = format!("main..HEAD programs --repo repo --gpu navi21 {build}");
    for command in [
        "series --amend",
        "bisect",
        "history --store store -o history.html",
    ] {
        run_with_secrets(sandbox, &format!("{command} {range}"));
    }
    no_command_leaks(sandbox, &arguments, "flat", "ACO_DEBUG=noopt");
}
