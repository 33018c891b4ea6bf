//! Shader folders as projects keep them, with the system's glslang and with a current one.

use std::fs;

use crate::archive::Archive;
use crate::support::{
    Finished, Row, Sandbox, finish, mesa26, shared, small_shader, unpacked, unpacked_libraries,
};

const FRAGMENT: &str = "#version 450\nlayout(location = 0) out vec4 colour;\n";
const HLSL: &str = "float4 main(float4 place : SV_Position) : SV_Target { return place * 0.25; }";

struct Project {
    sandbox: Sandbox,
}

impl Project {
    fn with_system_glslang() -> Self {
        Self {
            sandbox: Sandbox::new(),
        }
    }

    fn with_recent_glslang() -> Self {
        let prefix = unpacked("glslang");
        let libraries = unpacked_libraries("glslang");
        let loader = format!("{libraries}/ld-linux-x86-64.so.2 --library-path {libraries}");
        let sandbox = Sandbox::new();
        sandbox.write_script(
            "bin/glslangValidator",
            &format!("exec {loader} {prefix}/bin/glslang \"$@\""),
        );
        Self { sandbox }
    }

    /// One project for each glslang. They are made on demand, so that the system's glslang is tested
    /// even where the recent one is missing.
    fn each() -> impl Iterator<Item = Self> {
        [Self::with_system_glslang, Self::with_recent_glslang]
            .into_iter()
            .map(|make| make())
    }

    fn run(&self, arguments: &str) -> Finished {
        let mut command = self
            .sandbox
            .command(&format!("run {arguments} --gpu navi21 --strict -o out.csv"));
        finish(command.env("PATH", self.sandbox.search_path(&["bin"])))
    }

    #[track_caller]
    fn gives(&self, arguments: &str, shaders: usize) -> Finished {
        let finished = self.run(arguments).exits(0);
        assert_eq!(self.sandbox.rows("out.csv").len(), shaders, "{arguments}");
        finished
    }

    fn instructions_of_fragment_shader(&self) -> u32 {
        let is_fragment = |row: &Row| row["Executable name"].starts_with("Fragment");
        let row = self.sandbox.rows("out.csv").into_iter().find(is_fragment);
        row.unwrap()["Instructions"].parse().unwrap()
    }
}

/// Compiles `source` to `output` with the system's glslang.
fn compile(sandbox: &Sandbox, source: &str, output: &str) {
    finish(
        sandbox
            .program("glslangValidator")
            .args(["-V", source, "-o", output]),
    )
    .exits(0);
}

/// Writes one folder for each way of keeping shaders that needs special care.
fn write_usable_folders(sandbox: &Sandbox) {
    let vertex = "#version 450\nlayout(location = 0) out vec4 shade;\n\
        void main() { gl_Position = shade = vec4(gl_VertexIndex); }";
    let fragment = format!(
        "{FRAGMENT}layout(location = 0) in vec4 shade;\nvoid main() {{ colour = sqrt(shade); }}"
    );

    sandbox.write(
        "needs-define/a.comp",
        small_shader(0).replace("float", "ELEMENT"),
    );

    sandbox.write("include-root/lib/half.glsl", "const float HALF = 0.5;\n");
    sandbox.write(
        "include-root/passes/a.frag",
        format!("{FRAGMENT}#include \"lib/half.glsl\"\nvoid main() {{ colour = vec4(HALF); }}"),
    );

    sandbox.write(
        "spec-default/reduce.comp",
        small_shader(0).replace("local_size_x = 64", "local_size_x_id = 0"),
    );

    sandbox.write("counted-twice/shader.vert", vertex);
    sandbox.write("counted-twice/shader.frag", &fragment);
    compile(
        sandbox,
        "counted-twice/shader.vert",
        "counted-twice/vert.spv",
    );
    compile(
        sandbox,
        "counted-twice/shader.frag",
        "counted-twice/frag.spv",
    );

    sandbox.write("hlsl-hides-spv/a.frag", HLSL);
    compile(
        sandbox,
        "counted-twice/shader.frag",
        "hlsl-hides-spv/a.frag.spv",
    );

    sandbox.write("mismatched-link/a.vert", vertex);
    sandbox.write(
        "mismatched-link/a.frag",
        fragment.replace("location = 0) in", "location = 2) in"),
    );

    sandbox.write("passed-over/a.vs", vertex);
    sandbox.write("passed-over/a.fs", &fragment);
    sandbox.write("passed-over/b.vsh", vertex);
    sandbox.write("passed-over/b.fsh", fragment.replace("sqrt", "exp"));
    sandbox.write("passed-over/c.comp", small_shader(0));

    sandbox.write("opengl-glsl/a.frag", "#version 330 core\nuniform float gain;\nin vec4 shade;\nout vec4 colour;\nvoid main() { colour = gain * shade; }");

    // Steam keeps the newest pipelines in one archive, and what they refer to in another.
    let mut whole = Archive::good();
    sandbox.write(
        "steam-side-files/steam_pipeline_cache.foz",
        whole.to_bytes(),
    );
    let newest = Archive {
        entries: vec![whole.entries.pop().unwrap()],
    };
    sandbox.write("steam-split/steam_pipeline_cache.foz", whole.to_bytes());
    sandbox.write("steam-split/steamapp_pipeline_cache.foz", newest.to_bytes());

    // A replay cache lists pipelines by their hashes, in entries that have no content.
    let mut listed = newest;
    listed.entries[0].clear();
    sandbox.write(
        "steam-side-files/replay_cache.0123456789abcdef0123456789abcdef.1.foz",
        listed.to_bytes(),
    );
}

/// Writes one folder for each fault that has a message of its own.
fn write_faulty_folders(sandbox: &Sandbox) {
    sandbox.write(
        "needs-define/a.comp",
        small_shader(0).replace("float", "ELEMENT"),
    );
    sandbox.write("wrong-advice/fill.slang", HLSL);
    sandbox.write(
        "lost-glsl-error/dim.frag",
        format!("{FRAGMENT}void main() {{ colour = undeclared; }}"),
    );
    sandbox.write("float-atomic/a.comp", "#version 450\n#extension GL_EXT_shader_atomic_float : require\n\
        layout(binding = 0) buffer Total { float total; };\nvoid main() { atomicAdd(total, 0.25); }");

    sandbox.write("library.spvasm", "OpCapability Shader\nOpCapability Linkage\nOpMemoryModel Logical GLSL450\n%void = OpTypeVoid\n");
    fs::create_dir(sandbox.path("no-entry-point")).unwrap();
    let mut assembler = sandbox.program("spirv-as");
    finish(assembler.args(["library.spvasm", "-o", "no-entry-point/library.spv"])).exits(0);
}

#[test]
fn each_kind_of_folder_gives_its_shaders() {
    for project in Project::each() {
        write_usable_folders(&project.sandbox);
        for (arguments, shaders, words) in [
            ("needs-define -D ELEMENT=float", 1, ""),
            ("include-root", 1, ""),
            (
                "spec-default",
                1,
                "reduce.comp (ID 0); set it with --workgroup-size X,Y,Z or --spec",
            ),
            ("hlsl-hides-spv", 1, "the .spv is read instead"),
            ("counted-twice", 2, "its source is read instead"),
            ("mismatched-link", 2, "compiled apart"),
            ("passed-over", 5, ""),
            ("opengl-glsl", 1, ""),
            ("steam-split", 3, ""),
            ("steam-side-files", 3, "it holds no pipelines"),
        ] {
            project.gives(arguments, shaders).says(words);
        }
        project
            .gives("spec-default --spec 0=256", 1)
            .omits("workgroup");
    }
}

#[test]
fn each_kind_of_fault_is_named() {
    for project in Project::each() {
        write_faulty_folders(&project.sandbox);
        for (folder, words) in [
            ("needs-define", "give them with -D"),
            ("wrong-advice", "compile it to .spv first"),
            ("wrong-advice/fill.slang", "compile it to .spv first"),
            ("lost-glsl-error", "ERROR: dim.frag:"),
            ("no-entry-point", "no entry point"),
            ("float-atomic", "1 unsupported"),
        ] {
            project.run(folder).exits(2).says(words);
        }
    }
}

#[test]
fn a_stage_that_disagrees_with_its_neighbour_is_what_it_is_alone() {
    let project = Project::with_system_glslang();
    let vertex = "#version 450\nlayout(location = 0) out vec4 a;\nvoid main() { gl_Position = a = vec4(gl_VertexIndex); }";
    project.sandbox.write("a.vert", vertex);
    project.sandbox.write(
        "a.frag",
        format!(
            "{FRAGMENT}layout(location = 3) in vec4 b;\nvoid main() {{ colour = sin(b) / b.wzyx; }}"
        ),
    );
    project.gives("a.frag", 1);
    let alone = project.instructions_of_fragment_shader();
    project
        .gives("a.vert a.frag", 2)
        .says("a.frag reads location 3, which a.vert does not write");
    assert_eq!(project.instructions_of_fragment_shader(), alone);
    assert!(alone > 15);
}

#[test]
fn stages_written_for_opengl_link_by_name() {
    for project in Project::each() {
        let vertex = "#version 330 core\nin vec4 p; out vec2 uv; out vec4 tint; uniform mat4 m;\n\
            void main() { gl_Position = m * p; uv = p.xy; tint = p * p; }";
        project.sandbox.write("in/a.vs", vertex);
        let mut counts = Vec::new();
        for inputs in ["in vec2 uv; in vec4 tint;", "in vec4 tint; in vec2 uv;"] {
            let body =
                "uniform sampler2D s; out vec4 c; void main() { c = texture(s, uv) * tint; }";
            project
                .sandbox
                .write("in/a.fs", format!("#version 330 core\n{inputs}\n{body}"));
            project.gives("in", 2).omits("compiled apart");
            counts.push(project.instructions_of_fragment_shader());
        }
        assert_eq!(counts[0], counts[1]);
    }
}

#[test]
fn a_sampler_in_a_struct_never_reaches_the_driver_as_invalid_code() {
    for project in Project::each() {
        project.sandbox.write(
            "a.fs",
            "#version 330 core\nstruct M { sampler2D map; float k; }; uniform M m;\n\
            in vec2 uv; out vec4 c; void main() { c = texture(m.map, uv) * m.k; }",
        );
        let finished = project.run("a.fs").omits("crashed");
        if finished.status != Some(0) {
            finished.says("put a newer glslang on PATH");
        }
    }
}

#[test]
fn the_stage_may_come_from_the_name_or_from_a_pragma() {
    let project = Project::with_system_glslang();
    let body = format!("{FRAGMENT}void main() {{ colour = gl_FragCoord; }}");
    project.sandbox.write("in/a_frag.glsl", &body);
    project.sandbox.write("in/B.FSH", &body);
    project.sandbox.write(
        "in/c.glsl",
        body.replace("void", "#pragma shader_stage(fragment)\nvoid"),
    );
    project.sandbox.write("in/d.glsl", &body);
    project
        .sandbox
        .write("in/Program.cs", "class Program { static void Main() {} }");
    project.sandbox.write("in/e.metal", "");
    project.sandbox.write("in/f.metal", "");
    project
        .gives("in", 3)
        .says("passed over 3 files")
        .says("2 are like in/e.metal")
        .says("1 is GLSL of no known stage (in/d.glsl)");
}

#[test]
fn glsl_is_compiled_again_only_when_something_that_it_depends_on_changes() {
    let project = Project {
        sandbox: Sandbox::with_shaders(3),
    };
    let sandbox = &project.sandbox;
    let counting = format!(
        "test \"$1\" = --version || echo >>{}\nPATH=${{PATH#*:}} exec glslangValidator \"$@\"",
        sandbox.path("starts").display()
    );
    let install = |text: &str| {
        sandbox.write_script("bin/glslangValidator", text);
        // A program that changed a moment ago is not trusted to stay as it is.
        std::thread::sleep(std::time::Duration::from_millis(100));
    };
    let starts = |arguments: &str| {
        sandbox.write("starts", "");
        project.gives(&format!("shaders {arguments}"), 3);
        sandbox.read("starts").lines().count()
    };
    sandbox.write(
        "shaders/s0.comp",
        small_shader(0).replace("void", "#include <k.h>\nvoid"),
    );
    sandbox.write("shaders/k.h", "const int k = 1;");
    install(&counting);
    assert_eq!([starts(""), starts("")], [3, 0]);
    sandbox.write("shaders/k.h", "const int k = 2;");
    assert_eq!(starts(""), 1);
    assert_eq!([starts("-D k2=1"), starts("-D k2=1")], [3, 0]);
    install(&format!("{counting} # another"));
    assert_eq!(starts(""), 3);
}

#[test]
fn the_shared_inputs_of_each_kind_give_their_shaders() {
    for project in Project::each() {
        for (folder, options, shaders, words) in [
            ("vkrunner-script", "", None, ""),
            (
                "no-workgroup-size",
                "",
                Some(1),
                "set it with --workgroup-size",
            ),
            ("dynamic-broadcast", "", Some(1), ""),
            (
                "source-needs-its-build",
                "",
                Some(1),
                "read in place of their sources",
            ),
            ("steam-split", "", Some(2), ""),
            ("wrong-advice", "", Some(1), ""),
        ] {
            let arguments = format!("{} {options}", shared(&format!("inputs/{folder}")));
            project.run(&arguments).exits(0).says(words);
            let rows = project.sandbox.rows("out.csv").len();
            assert!(
                shaders.map_or(rows > 0, |count| count == rows),
                "{folder}: {rows}"
            );
        }
        project.run(&shared("inputs/test-scripts")).says("Amber");
        let sized = format!(
            "{} --workgroup-size 8,8",
            shared("inputs/no-workgroup-size")
        );
        project.gives(&sized, 1).omits("workgroup size of 1");
    }
}

#[test]
fn a_flatpak_is_searched_and_a_last_use_file_displaces_nothing() {
    let project = Project::with_system_glslang();
    let folder =
        "com.valvesoftware.Steam/.local/share/Steam/steamapps/shadercache/70/fozpipelinesv6";
    let whole = Archive::good();
    let mut last_use = Archive::good();
    last_use.entries.drain(..whole.entries.len() - 1);
    last_use.entries[0].store_raw(1_700_000_000_u64.to_le_bytes().to_vec());
    project
        .sandbox
        .write(&format!("{folder}/a_last_use.foz"), last_use.to_bytes());
    project.sandbox.write(
        &format!("{folder}/steam_pipeline_cache.foz"),
        whole.to_bytes(),
    );
    project.gives("com.valvesoftware.Steam", 3);
}

#[test]
fn reduce_drops_debug_information_first() {
    let sandbox = Sandbox::new();
    let module = shared("inputs/reduce-debug-info/gather.spv");
    let options = "--gpu navi21 --head-env ACO_DEBUG=nosched --keep Latency -o small.spv";
    sandbox
        .run(&format!("reduce gather {module} {} {options}", mesa26()))
        .exits(0);
    let listing = finish(sandbox.program("spirv-dis").arg("small.spv")).exits(0);
    let instructions = listing
        .stdout
        .lines()
        .filter(|line| line.contains("Op"))
        .count();
    assert!(instructions < 70, "{instructions}");
    listing.omits("DebugInfo");
}
