//! Programs in the dialect of piglit's `shader_runner`.

use crate::support::{Sandbox, mesa26};

const FRAGMENT: &str =
    "[fragment shader]\nout vec4 colour;\nvoid main() { colour = vec4(1u << 2); }";

#[test]
fn a_test_is_compiled_as_its_runner_would_or_is_unsupported() {
    let sandbox = Sandbox::new();
    let write = |name: &str, needs: &str, shaders: &str, commands: &str| {
        let text = format!(
            "[require]\nGLSL >= 1.30\n{needs}\n{shaders}\n{FRAGMENT}\n[test]\n{commands}\n"
        );
        sandbox.write(&format!("tests/{name}.shader_test"), text);
    };
    let passthrough = "[vertex shader passthrough]";
    write(
        "plain",
        "GL_MAX_VERTEX_ATTRIBS >= 16\nSIZE 1 1",
        passthrough,
        "link success",
    );
    write("limit", "INT GL_MAX_VERTEX_ATTRIBS >= 999", passthrough, "");
    write("without", "!GL_ARB_vertex_program", passthrough, "");
    write(
        "spirv",
        "SPIRV ONLY",
        "[vertex shader spirv]\nOpCapability Shader",
        "",
    );
    write(
        "no_main",
        "",
        "[vertex shader]\nfloat unused;",
        "link error",
    );
    let run = format!("run tests {} --gpu navi21 --strict -o run.txt", mesa26());
    sandbox
        .run(&run)
        .exits(0)
        .says("wrote 2 shaders")
        .says("a higher GL_MAX_VERTEX_ATTRIBS")
        .says("a driver without GL_ARB_vertex_program")
        .says("shaders in SPIR-V");
    write(
        "no_main",
        "",
        "[vertex shader]\nfloat unused;",
        "link success",
    );
    sandbox.run(&run).exits(1).says("does not link");
}
